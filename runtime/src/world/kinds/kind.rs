//! An actor type with its Rust type erased.

use std::any::{Any, TypeId};
use std::marker::PhantomData;

use foldhash::HashMap;

use super::actor::Cast;
use crate::prediction::SendTime;
use crate::replication::PartType;
use crate::schema::{Erased, FieldMask, Settings};
use crate::smoothing::{AnyTrack, Projection, Track};
use crate::state::StructCodec;
use crate::wire::{Malformed, Shape};
use crate::world::moves::record_rewind;
use crate::world::{Actor, Casts, Cx, Entry, Event, HookInfo, Incoming, RpcInfo};

/// Calls into one type's generated code.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch {
    pub(in crate::world) hook: fn(&mut Erased, &mut Cx, usize),
    pub(in crate::world) is_in_state: fn(&Erased, usize) -> bool,
    pub(in crate::world) rpc:
        fn(&mut Erased, &mut Cx, usize, &mut Incoming) -> Result<(), Malformed>,
    pub(in crate::world) notify: fn(&mut Erased, &mut Cx, usize, Box<dyn Any>),
    pub(crate) validate: fn(&mut Erased, &mut Cx, usize, &dyn Any) -> bool,
    pub(in crate::world) record_rewind: fn(&mut Entry, Option<f64>, &SendTime),
    track: fn(Option<f64>) -> Box<dyn AnyTrack>,
}

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// Orders two types that share a name and a description.
    pub(in crate::world) path: &'static str,
    pub(in crate::world) type_id: TypeId,
    pub(crate) settings: Settings,
    pub(crate) codec: StructCodec,
    pub(crate) rpcs: Vec<RpcInfo>,
    pub(in crate::world) hooks: Vec<HookInfo>,
    pub(in crate::world) has_states: bool,
    /// It has a predicted RPC.
    pub(crate) has_moves: bool,
    pub(crate) dispatch: Dispatch,
    casts: HashMap<TypeId, Box<Erased>>,
    /// All that two builds must agree on, as names and their descriptions.
    pub(super) description: Vec<(String, String)>,
}

fn typed<A: 'static>(actor: &mut Erased) -> &mut A {
    actor.downcast_mut().expect("a kind is given only its own type's actors")
}

impl Kind {
    pub(super) fn of<A: Actor>() -> Self {
        let mut casts = Casts { by_trait: HashMap::default(), actor: PhantomData };
        A::casts(&mut casts);
        let codec = StructCodec::of::<A>();
        let has_moves = A::METHODS.rpcs.iter().any(|rpc| rpc.info.is_predicted);
        let mut kind = Self {
            name: A::NAME,
            path: std::any::type_name::<A>(),
            type_id: TypeId::of::<A>(),
            settings: A::SETTINGS,
            codec,
            rpcs: A::METHODS.rpcs.iter().map(|rpc| rpc.info).collect(),
            hooks: A::METHODS.hooks.iter().map(|hook| hook.info).collect(),
            has_states: A::METHODS.hooks.iter().any(|hook| hook.state.is_some()),
            has_moves,
            dispatch: Dispatch {
                hook: |actor, cx, index| {
                    let hook = &A::METHODS.hooks[index];
                    (hook.run)(typed(actor), &mut cx.retype().admitting(hook.info.name));
                },
                is_in_state: |actor, index| {
                    let state = A::METHODS.hooks[index].state;
                    state.zip(actor.downcast_ref()).is_none_or(|(matches, actor)| matches(actor))
                },
                rpc: |actor, cx, index, call| {
                    (A::METHODS.rpcs[index].run)(typed(actor), &mut cx.retype(), call)
                },
                notify: |actor, cx, field, old| {
                    A::notify(typed(actor), &mut cx.retype(), field, old)
                },
                validate: |actor, cx, field, new| {
                    A::validate(typed(actor), &mut cx.retype(), field, new)
                },
                record_rewind: record_rewind::<A>,
                track: |snap| {
                    Box::new(Track::new(|actor| actor.downcast_ref().map(A::View::of), snap))
                },
            },
            casts: casts.by_trait,
            description: Vec::new(),
        };
        kind.description = kind.describe();
        kind
    }

    #[inline]
    pub(crate) fn part_type(&self) -> PartType<'_> {
        PartType { name: self.name, codec: &self.codec, has_moves: self.has_moves }
    }

    /// Such as `Pawn.health`.
    pub(crate) fn field_name(&self, field: usize) -> String {
        format!("{}.{}", self.name, self.codec.descriptor().names[field])
    }

    /// Such as `Pawn::fire`.
    pub(crate) fn rpc_name(&self, rpc: usize) -> String {
        format!("{}::{}", self.name, self.rpcs[rpc].name)
    }

    /// The fields that an owner changes ahead of the server.
    pub(crate) fn steered(&self) -> FieldMask {
        let descriptor = self.codec.descriptor();
        descriptor.from_owner | if self.has_moves { descriptor.predicted } else { 0 }
    }

    pub(crate) fn new_track(&self) -> Box<dyn AnyTrack> {
        (self.dispatch.track)(self.codec.descriptor().snap)
    }

    /// The seconds between two updates of an actor that keeps changing, as far as a client can know.
    pub(crate) fn update_interval(&self, send_interval: f64) -> f64 {
        self.settings
            .update_rate
            .map_or(send_interval, |rate| send_interval.max(1.0 / f64::from(rate)))
    }

    pub(in crate::world) fn has_hooks(&self, event: Event) -> bool {
        self.hooks.iter().any(|hook| hook.event == event)
    }

    pub(in crate::world) fn cast<T: ?Sized + 'static>(&self) -> Option<&dyn Cast<T>> {
        self.casts.get(&TypeId::of::<T>())?.downcast_ref::<Box<dyn Cast<T>>>().map(|cast| &**cast)
    }

    fn describe(&self) -> Vec<(String, String)> {
        let descriptor = self.codec.descriptor();
        let fields = descriptor
            .names
            .iter()
            .zip(&descriptor.shapes)
            .map(|(name, shape)| (format!("{}.{name}", self.name), shape.clone()));
        let rpcs = self.rpcs.iter().map(|rpc| {
            let mut shape = Shape::default();
            let reliability = match (rpc.is_predicted, rpc.is_reliable) {
                (true, _) => "predicted",
                (_, true) => "reliable",
                _ => "unreliable",
            };
            shape.push(format!("{:?} {reliability} ", rpc.target).to_lowercase());
            (rpc.describe)(&mut shape);
            (format!("{}::{}", self.name, rpc.name), shape.text)
        });
        std::iter::once((self.name.to_owned(), "an actor".to_owned()))
            .chain(fields)
            .chain(rpcs)
            .collect()
    }
}
