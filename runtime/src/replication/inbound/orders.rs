//! Acts on reliable messages in the order of sending, each once its actor is ready for it.

use std::time::Duration;

use super::{Key, Mirror};
use crate::insight::DropReason;
use crate::replication::message::{Ending, Need};
use crate::schema::{AnyId, Origin};
use crate::transport::{Cause, Disconnect};
use crate::wire::{BitReader, Malformed};
use crate::world::{ReplyError, Subject, Target, World};

const MAX_ORDERS_BYTES: usize = 64 << 20;
const MAX_DESTROYED_LEVEL_ACTORS: usize = 1 << 22;
/// The time that a game has to load a level once calls are waiting for it.
const MAX_UNPLACED_WAIT: Duration = Duration::from_secs(120);

/// The part of a message that is decoded when it is acted on.
pub(super) struct Body {
    pub(super) bytes: Vec<u8>,
    pub(super) position: usize,
}

impl Body {
    pub(super) fn reader(&self) -> BitReader<'_> {
        BitReader::resume(&self.bytes, self.position)
    }
}

pub(super) enum Order {
    Call {
        key: Key,
        need: Need,
        rpc: usize,
        ticket: Option<u64>,
        body: Body,
    },
    Correct {
        key: Key,
        need: Need,
        body: Body,
    },
    /// No body is a refusal.
    Answer {
        ticket: u64,
        body: Option<Body>,
    },
    Close {
        key: Key,
        ticks_to_live: Option<u64>,
    },
    Level {
        epoch: u32,
        name: String,
    },
    LevelActorDestroyed(AnyId),
    Refused {
        first: AnyId,
        later: u64,
    },
}

impl Order {
    fn size_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Call { body, .. }
                | Self::Correct { body, .. }
                | Self::Answer { body: Some(body), .. } => body.bytes.len(),
                Self::Close { .. } => size_of::<super::replica::Replica>(),
                Self::Level { name, .. } => name.len(),
                _ => 0,
            }
    }
}

impl Mirror {
    pub(super) fn push_order(&mut self, order: Order) -> Result<(), Disconnect> {
        self.orders_bytes += order.size_bytes();
        self.orders.push_back(order);
        if self.orders_bytes > MAX_ORDERS_BYTES {
            let message =
                format!("over {} MiB of calls wait for their actors", MAX_ORDERS_BYTES >> 20);
            return Err(Disconnect::new(Cause::Overloaded, message));
        }
        Ok(())
    }

    /// The replica that the first order is waiting for.
    fn blocker(&self) -> Option<Key> {
        let (key, need) = match *self.orders.front()? {
            Order::Call { key, need, .. } | Order::Correct { key, need, .. } => (key, need),
            Order::Close { key, .. } if self.replicas[key].ending != Some(Ending::Gone) => {
                (key, Need::default())
            }
            _ => return None,
        };
        Some(key).filter(|key| !self.replicas[*key].satisfies(need))
    }

    pub(super) fn check_waiting(&mut self, world: &World, dt: Duration) -> Result<(), Disconnect> {
        let blocker =
            self.blocker().and_then(|key| self.replicas[key].identity).map(|identity| identity.id);
        let unplaced =
            blocker.filter(|id| id.origin() == Origin::Level && world.find(*id).is_none());
        self.unplaced_for = unplaced.map_or(Duration::ZERO, |_| self.unplaced_for + dt);
        match unplaced.filter(|_| self.unplaced_for > MAX_UNPLACED_WAIT) {
            Some(id) => Err(Disconnect::new(
                Cause::Incompatible,
                format!("the client never placed level actor {id}"),
            )),
            None => Ok(()),
        }
    }

    /// Runs the calls that are ready, and returns the endings, which come after all of them.
    pub(super) fn run_orders(&mut self, world: &mut World) -> Result<Vec<Order>, Malformed> {
        let mut endings = Vec::new();
        while self.blocker().is_none()
            && let Some(order) = self.orders.pop_front()
        {
            self.orders_bytes -= order.size_bytes();
            match order {
                Order::Call { key, rpc, ticket, body, .. } => {
                    call(
                        world,
                        self.replicas[key].identity.map(|identity| identity.id),
                        rpc,
                        ticket,
                        &body,
                    )?;
                }
                Order::Correct { key, body, .. } => self.correct(world, key, body.reader())?,
                Order::Answer { ticket, body } => {
                    let mut reader = body.as_ref().map(Body::reader);
                    world.replies.complete(
                        None,
                        ticket,
                        reader.as_mut().ok_or(ReplyError::Refused),
                    )?;
                }
                ending => endings.push(ending),
            }
        }
        for (actor, rpc, body) in self.unreliable_calls.drain(..) {
            call(
                world,
                Some(actor).filter(|actor| actor.origin() != Origin::Client),
                rpc,
                None,
                &body,
            )?;
        }
        Ok(endings)
    }

    pub(super) fn end(&mut self, world: &mut World, order: Order) -> Result<(), Malformed> {
        match order {
            Order::Close { key, ticks_to_live } => self.close(world, key, ticks_to_live)?,
            Order::Refused { first, later } => {
                world.refuse_spawn(first);
                for place in (0..u64::BITS).filter(|place| later >> place & 1 == 1) {
                    world.refuse_spawn(first.later_spawn(place + 1));
                }
            }
            Order::Level { epoch, name } => self.change_level(world, epoch, name),
            Order::LevelActorDestroyed(id)
                if id.origin() == Origin::Level
                    && world.level.destroyed.len() < MAX_DESTROYED_LEVEL_ACTORS =>
            {
                world.level.destroyed.insert(id);
                self.references.forget(id, 0..=usize::MAX);
                // One that was torn off is the client's to end.
                world
                    .find(id)
                    .filter(|slot| world.entries[*slot].is_replicated)
                    .into_iter()
                    .for_each(|slot| world.doom(slot));
            }
            _ => return Err(Malformed("a level actor cannot be destroyed")),
        }
        Ok(())
    }

    fn close(
        &mut self,
        world: &mut World,
        key: Key,
        ticks_to_live: Option<u64>,
    ) -> Result<(), Malformed> {
        let replica = self.replicas.remove(key);
        if replica.is_fresh {
            self.fresh.retain(|other| *other != key);
        }
        self.writing.remove(&key);
        let Some(id) =
            replica.identity.filter(|_| replica.applied.is_some()).map(|identity| identity.id)
        else {
            return Ok(());
        };
        self.holders.remove(&id);
        replica.identity.inspect(|identity| {
            world.note_close(Subject {
                kind: &world.schema.kinds()[identity.kind],
                actor: id,
                client: None,
            })
        });
        world.moves.ledger.forget(id);
        // A level actor that is only out of range goes on naming what it named.
        if id.origin() != Origin::Level || replica.ending != Some(Ending::Gone) {
            self.references.forget(id, 0..=usize::MAX);
        }
        let (Some(slot), Some(applied)) = (replica.slot(world), &replica.applied) else {
            return Ok(());
        };
        match replica.ending {
            // It has no game code to end what is left to it.
            _ if world.is_observer && id.origin() != Origin::Level => world.doom(slot),
            Some(Ending::TornOff) => world.tear_off(slot),
            Some(Ending::Released) => world.entries[slot].is_replicated = false,
            _ if id.origin() == Origin::Level => self.let_rest(world, slot, applied)?,
            _ => world.doom(slot),
        }
        if let Some(slot) = world.find(id).filter(|_| ticks_to_live.is_some()) {
            world.set_expiry(slot, ticks_to_live);
        }
        Ok(())
    }
}

fn call(
    world: &mut World,
    actor: Option<AnyId>,
    rpc: usize,
    ticket: Option<u64>,
    body: &Body,
) -> Result<(), Malformed> {
    let Some(slot) = actor.and_then(|actor| world.find(actor)) else {
        actor.inspect(|actor| world.note_dropped(*actor, rpc, None, DropReason::NoSuchActor));
        world.answer(None, ticket, None);
        return Ok(());
    };
    if world.kind(slot).rpcs.get(rpc).is_none_or(|rpc| rpc.target == Target::Server) {
        return Err(Malformed("a call names no client or multicast RPC"));
    }
    world.deliver(slot, rpc, None, ticket, body.reader()).map(drop)
}
