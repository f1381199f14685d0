//! Sends and triggers one type of call or input.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use netrole::ecs::{self, Entities, ReceivedCall};
use netrole::{AnyId, Client, Error, ReplyError, Wire};

use super::Erased;
use super::component_access::unboxed;
use crate::calls::{FromClient, FromServer, Replied, Request, To};

/// Triggers the reply to a request once that has come, and says whether it has.
pub(crate) type Poll = Box<dyn FnMut(&mut World) -> bool + Send + Sync>;
/// A call's entity, with its id.
type Callee = (Entity, AnyId);
type SwapInput = fn(&mut World, Entity, Option<Box<Erased>>) -> Option<Box<Erased>>;
type TriggerCall = fn(&mut World, Entity, Option<Entity>, Box<Erased>) -> Option<Box<Erased>>;
type SendCall =
    fn(Entities, Callee, usize, &mut Option<Box<Erased>>) -> Result<Option<Poll>, Error>;

#[derive(Clone, Copy)]
pub(crate) enum CallAccess {
    Call {
        to: To,
        /// It is given the call's index, and takes the value if a reply will be triggered with it.
        send: SendCall,
        /// For a request that has gone nowhere, since the game waits for a reply to each.
        fail: fn(Entity, Box<Erased>) -> Option<Poll>,
        /// It is given the caller's entity on the server, and returns any reply.
        trigger: TriggerCall,
        answer: fn(Entities, &ReceivedCall, &Erased),
    },
    Input {
        /// It is given the input's index.
        make_move: fn(&mut Client, &World, Callee, usize),
        /// Gives an entity's input a value or the default, and returns what it had.
        swap: SwapInput,
    },
}

fn trigger<T: Send + Sync + 'static>(
    world: &mut World,
    entity: Entity,
    client: Option<Entity>,
    call: Box<Erased>,
) -> Option<Box<Erased>> {
    let (call, reply) = (unboxed::<T>(call), None);
    let reply = match client {
        Some(client) => {
            let mut event = FromClient { entity, client, call, reply };
            world.trigger_ref(&mut event);
            event.reply
        }
        None => {
            let mut event = FromServer { entity, call, reply };
            world.trigger_ref(&mut event);
            event.reply
        }
    };
    // The next call must see what this one's observers have done.
    world.flush();
    reply
}

fn request<T: Request>(
    entities: Entities,
    (entity, id): Callee,
    index: usize,
    request: &mut Option<Box<Erased>>,
) -> Result<Option<Poll>, Error> {
    let mut reply = entities.request::<T, T::Reply>(id, index, borrowed(request))?;
    Ok(request.take().map(|request| await_reply::<T>(entity, request, move || reply.poll())))
}

fn borrowed<T: 'static>(call: &Option<Box<Erased>>) -> &T {
    call.as_deref().and_then(Erased::downcast_ref).expect("a call is looked up by its type")
}

fn await_reply<T: Request>(
    entity: Entity,
    request: Box<Erased>,
    mut poll: impl FnMut() -> Option<Result<T::Reply, ReplyError>> + Send + Sync + 'static,
) -> Poll {
    let mut request = Some(unboxed::<T>(request));
    Box::new(move |world| {
        let Some(result) = poll() else { return false };
        if let Some(request) = request.take() {
            world.trigger(Replied { entity, request, result });
            world.flush();
        }
        true
    })
}

impl CallAccess {
    pub(super) fn call<T: Wire + Send + Sync>(to: To) -> Self {
        Self::Call {
            to,
            send: |entities, (_, id), index, call| {
                entities.call(id, index, borrowed::<T>(call)).map(|()| None)
            },
            fail: |_, _| None,
            trigger: trigger::<T>,
            // Only a peer that breaks the protocol waits for an answer to this.
            answer: |entities, call, _| entities.refuse(call),
        }
    }

    pub(super) fn request<T: Request>(to: To) -> Self {
        Self::Call {
            to,
            send: request::<T>,
            fail: |entity, request| {
                Some(await_reply::<T>(entity, request, || Some(Err(ReplyError::NotSent))))
            },
            trigger: trigger::<T>,
            answer: |entities, call, reply| match reply.downcast_ref::<T::Reply>() {
                Some(reply) => entities.answer(call, reply),
                None => entities.refuse(call),
            },
        }
    }

    pub(super) fn input<I: Component<Mutability = Mutable> + Wire + Default>() -> Self {
        Self::Input {
            make_move: |client, world, (entity, id), index| {
                if let Some(input) = world.get::<I>(entity) {
                    ecs::client::make_move(client, id, index, input);
                }
            },
            swap: |world, entity, value| {
                let mut input = world.get_mut::<I>(entity)?;
                Some(Box::new(std::mem::replace(
                    &mut *input,
                    value.map_or_else(I::default, unboxed),
                )))
            },
        }
    }
}
