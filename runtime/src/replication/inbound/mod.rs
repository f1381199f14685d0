//! A client's half: decodes what arrives, and brings the world up to it in a fixed order.
//!
//! Decoding happens as packets come and touches no actor. Then [`Mirror::apply`] runs the game's
//! code: state, `begin_play`, notifies, RPCs, `end_play`.

mod apply;
mod audit;
mod decode;
mod history;
mod levels;
mod moves;
mod orders;
mod references;
mod replica;
mod threads;
mod writes;
mod written;

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use foldhash::HashMap;

use super::Up;
use super::moves::{write_last_move, write_viewpoint};
use super::placement::Placement;

use crate::channel::{Channel, Lane, Token};
use crate::schema::AnyId;
use crate::transport::Disconnect;
use crate::world::{Call, Post, World};
use history::Version;
use replica::{Key, Replicas};

/// A state of an actor that has a view. It need not be the newest.
pub(crate) struct Observation {
    pub(crate) id: AnyId,
    pub(crate) kind: usize,
    pub(crate) version: Version,
}

#[derive(Default)]
pub(crate) struct Mirror {
    /// The last tick read from each reliable stream.
    clocks: [u64; 2],
    threads: threads::Threads,
    replicas: Replicas,
    /// The replica that each of the server's actors in the world belongs to.
    holders: HashMap<AnyId, Key>,
    /// Replicas with state that is not yet in the world.
    fresh: Vec<Key>,
    /// Reliable messages, which are acted on in order.
    orders: VecDeque<orders::Order>,
    orders_bytes: usize,
    /// How long the first order has waited for the game to place a level actor.
    unplaced_for: Duration,
    unreliable_calls: Vec<(AnyId, usize, orders::Body)>,
    references: references::References,
    /// Level actors whose arrival is still to be notified, and those that the server has not been told of.
    newly_placed: Vec<AnyId>,
    unreported: VecDeque<(AnyId, Placement)>,
    /// Replicas with a write that the server may not have.
    writing: BTreeSet<Key>,
    writes_sent: u64,
    sending: moves::Sending,
    has_described: bool,
    /// What the client may resume with, and for how long.
    pub(crate) resumable: Option<(Token, Duration)>,
    pub(crate) level_has_changed: bool,
    /// The most ticks between two of the server's sends.
    pub(crate) send_interval: u64,
    pub(crate) observed: Vec<Observation>,
    /// Actors whose `interpolate` fields the server has written or corrected.
    pub(crate) rewritten: Vec<AnyId>,
}

impl Mirror {
    /// Runs the game's code for everything that has arrived and is ready.
    pub(crate) fn apply(&mut self, world: &mut World, dt: Duration) -> Result<(), Disconnect> {
        world.batch(|_| ());
        // An ending can free an id that a waiting replica needs, hence the loop.
        loop {
            self.adopt_placed(world);
            self.apply_states(world)?;
            let endings = self.run_orders(world)?;
            if endings.is_empty() {
                return self.check_waiting(world, dt);
            }
            endings.into_iter().try_for_each(|ending| self.end(world, ending))?;
        }
    }

    /// Whether the server is telling this client about the actor.
    pub(crate) fn holds(&self, id: AnyId) -> bool {
        self.holders.contains_key(&id)
    }

    /// For a view that starts afresh.
    pub(crate) fn observe_again(&mut self, world: &World, id: AnyId) {
        let Some(replica) = self.holders.get(&id).map(|key| &self.replicas[*key]) else { return };
        if let Some((slot, applied)) = replica.slot(world).zip(replica.applied.as_ref()) {
            let replica::Applied { frame, last_move, tick, timing, .. } = *applied;
            let version =
                Version { snapshot: applied.snapshot.clone(), frame, last_move, tick, timing };
            self.observed.push(Observation { id, kind: world.entries[slot].kind, version });
        }
    }

    /// Queues the calls and answers that game code has made, each after the writes that preceded it.
    pub(crate) fn send_posts(&mut self, world: &mut World, channel: &mut Channel) {
        for post in std::mem::take(&mut world.posts) {
            match post {
                Post::Call(call) => self.send_call(world, channel, &call),
                Post::Write { actor, values } => self.find_writes(world, actor, values.as_ref()),
                Post::Answer { ticket, result, .. } => {
                    let mut message = Up::Answer { ticket, is_refused: result.is_none() }.header();
                    if let Some(result) = result {
                        message.append(&result);
                    }
                    channel.send_reliable(Lane::Main, &message.to_bytes());
                }
                Post::Level { .. } | Post::LevelActorDestroyed(_) | Post::Predicted { .. } => {}
            }
        }
    }

    fn send_call(&mut self, world: &mut World, channel: &mut Channel, call: &Call) {
        if let Some(slot) = world.find(call.actor) {
            world.note_call(
                world.subject(slot, None),
                call.rpc,
                &call.shown,
                call.arguments.len_bits(),
                false,
            );
        }
        let mut message =
            Up::Call { actor: call.actor, rpc: call.rpc, ticket: call.ticket }.header();
        write_last_move(call.last_move, &mut message);
        write_viewpoint(call.viewpoint, &mut message);
        message.append(&call.arguments);
        self.send_after_writes(world, channel, call, message);
    }
}
