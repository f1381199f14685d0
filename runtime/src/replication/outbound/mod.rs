//! The server's half: who gets which actors, and what is sent to them next.
//!
//! Each actor has one current version that all clients share. Each client has a [`Record`] per
//! actor that it holds. Work follows the notes that the world took, so an idle actor costs nothing.

mod audit;
mod bulk;
mod capture;
mod close;
mod conditions;
mod dormancy;
mod drain;
mod encode;
mod explain;
mod grid;
mod motion;
mod moves;
mod payload;
mod placements;
mod posts;
mod priority;
mod receive;
mod record;
mod review;
mod scan;
mod schedule;
mod sets;
mod subscriber;
mod threads;
mod versions;
mod writes;

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::time::Duration;

pub use priority::Candidate;
pub use subscriber::Stats;

use super::Down;
use crate::channel::{Channel, Lane, Token};
use crate::files::Sender;
use crate::schema::{ClientId, FieldMask};
use crate::transport::{Cause, Disconnect};
use crate::world::{Seat, Slot, World};
use priority::PriorityFunction;

use subscriber::Subscriber;
use versions::{VersionId, Versions, Views};

/// Below this, acknowledgements and keep-alives would leave nothing for the game.
pub(crate) const MIN_BYTES_PER_SECOND: u32 = 256;

/// The server's settings, in ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pacing {
    pub(crate) bytes_per_second: u32,
    pub(crate) send_interval: u32,
    pub(crate) relevancy_timeout: u64,
    /// How often each client's distances and sight are checked.
    pub(crate) scan_interval: u64,
    /// Whether work that is one client's alone is spread over threads.
    pub(crate) is_parallel: bool,
    pub(crate) calls_per_second: u32,
    /// The longest that a client can be out of touch and keep its place.
    pub(crate) max_outage: Duration,
}

/// What replication keeps about an actor, whoever watches it.
#[derive(Default)]
struct Source {
    /// `None` until somebody needs it.
    version: Option<VersionId>,
    kind: u32,
    /// The actor may differ from its version.
    is_stale: bool,
    /// It was marked while dormant, so it may not be where the grid has it.
    is_unexamined: bool,
    /// It is in the list of those that wait for their update rate.
    is_waiting: bool,
    /// It is temporary or has a tolerance.
    is_special: bool,
    /// One of its records may be held back or have an annex.
    has_odd_watchers: bool,
    /// It is in the set of those that are relevant wherever a client is.
    is_everywhere: bool,
    first_tick: u64,
    rare: Option<Box<Rare>>,
}

/// What few actors need.
#[derive(Default)]
struct Rare {
    /// Fields whose value cannot be sent, and that have been reported.
    refused: FieldMask,
    loaded: Option<placements::Loaded>,
    owner_values: Option<writes::OwnerValues>,
}

impl Source {
    /// For a level actor.
    #[inline]
    fn loaded(&self) -> Option<&placements::Loaded> {
        self.rare.as_ref()?.loaded.as_ref()
    }
}

#[derive(Default)]
struct Sources(Vec<Source>);

impl Sources {
    fn get(&self, slot: Slot) -> Option<&Source> {
        self.0.get(slot.0 as usize)
    }
}

impl Index<Slot> for Sources {
    type Output = Source;

    #[inline]
    fn index(&self, slot: Slot) -> &Source {
        &self.0[slot.0 as usize]
    }
}

impl IndexMut<Slot> for Sources {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Source {
        &mut self.0[slot.0 as usize]
    }
}

/// What all clients share.
#[derive(Default)]
struct Shared {
    sources: Sources,
    versions: Versions,
    views: Views,
    cache: encode::Cache,
}

#[derive(Default)]
struct Subscribers(Vec<Option<Subscriber>>);

impl Subscribers {
    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Subscriber> {
        self.0.iter_mut().flatten()
    }
}

impl Index<Seat> for Subscribers {
    type Output = Subscriber;

    #[inline]
    fn index(&self, seat: Seat) -> &Subscriber {
        self.0[seat as usize].as_ref().expect("a seat is forgotten when its client leaves")
    }
}

impl IndexMut<Seat> for Subscribers {
    #[inline]
    fn index_mut(&mut self, seat: Seat) -> &mut Subscriber {
        self.0[seat as usize].as_mut().expect("a seat is forgotten when its client leaves")
    }
}

pub(crate) struct Publisher {
    pacing: Pacing,
    shared: Shared,
    subscribers: Subscribers,
    grid: grid::Grid,
    /// Actors that are relevant wherever a client is, and are in no group.
    everywhere: BTreeSet<Slot>,
    /// Actors whose changes wait for their update rate.
    waiting: Vec<Slot>,
    dormancy: dormancy::Dormancy,
    /// The kinds for which a call from `begin_play` has been reported.
    called_early: BTreeSet<usize>,
    /// Scratch buffers, reused to avoid allocating in each send.
    due: Vec<Slot>,
    turns: Vec<schedule::Turn>,
    scanner: scan::Scanner,
    /// The tick of the send before this one.
    previous_tick: u64,
    /// How far the server is into its tick.
    pub(crate) phase: Duration,
    pub(crate) priority_function: Option<PriorityFunction>,
}

impl Publisher {
    pub(crate) fn new(pacing: Pacing, tick: u64) -> Self {
        Self {
            pacing,
            shared: Shared::default(),
            subscribers: Subscribers::default(),
            grid: grid::Grid::default(),
            everywhere: BTreeSet::new(),
            waiting: Vec::new(),
            dormancy: dormancy::Dormancy::default(),
            called_early: BTreeSet::new(),
            due: Vec::new(),
            turns: Vec::new(),
            scanner: scan::Scanner::default(),
            previous_tick: tick,
            phase: Duration::ZERO,
            priority_function: None,
        }
    }

    /// Admits a client that asked for `bandwidth`, and tells it who and where it is.
    pub(crate) fn subscribe(
        &mut self,
        world: &mut World,
        client: ClientId,
        channel: Channel,
        bandwidth: u32,
    ) {
        let seats = &mut self.subscribers.0;
        let seat = seats.iter().position(Option::is_none).unwrap_or_else(|| {
            seats.push(None);
            seats.len() - 1
        });
        let subscriber = seats[seat].insert(Subscriber::new(world, client, seat as Seat, channel));
        subscriber.channel.set_rate(if client == ClientId::OBSERVER {
            bandwidth
        } else {
            self.pacing.rate_for(bandwidth)
        });
        let level = &world.level;
        let welcome = Down::Welcome {
            client,
            tick_rate: world.tick_rate,
            send_interval: self.pacing.send_interval,
            epoch: level.epoch,
            level: level.name.clone(),
            max_message_bytes: world.max_client_message_bytes,
        };
        subscriber.send(Lane::Main, &welcome, None);
        subscriber.welcome_end = subscriber.stream_ends[Lane::Main as usize];
        subscriber.level_epoch = level.epoch;
        for actor in &level.destroyed {
            subscriber.send(Lane::Main, &Down::LevelActorDestroyed(*actor), None);
        }
        world.members.admit(client, seat as Seat);
    }

    /// Tells a client how to resume.
    pub(crate) fn issue_token(&mut self, seat: Seat, token: Token, grace: Duration) {
        self.subscribers[seat].send(Lane::Main, &Down::Resumable { token, grace }, None);
    }

    /// Lets go of a client's connection, and keeps all else.
    pub(crate) fn suspend(&mut self, seat: Seat, reason: &Disconnect) {
        self.subscribers[seat].channel.sever(reason);
    }

    /// Carries on over the connection of `claimant`.
    pub(crate) fn resume(&mut self, seat: Seat, claimant: Channel) {
        let subscriber = &mut self.subscribers[seat];
        subscriber.channel.close(&Disconnect::new(
            Cause::Transport,
            "the session has moved to another connection",
        ));
        subscriber.channel.take_over(claimant);
        subscriber.files.iter_mut().for_each(|files| files.rewind());
    }

    pub(crate) fn files(&mut self, seat: Seat) -> &mut Sender {
        let subscriber = &mut self.subscribers[seat];
        subscriber.channel.set_has_files(true);
        subscriber.files.get_or_insert_default()
    }

    /// Closes a client's connection. Its records stay until [`Self::unsubscribe`].
    pub(crate) fn close_connection(&mut self, seat: Seat, reason: &Disconnect) {
        self.subscribers[seat].channel.close(reason);
    }

    /// Forgets a client, and destroys what it still owns.
    pub(crate) fn unsubscribe(&mut self, world: &mut World, seat: Seat) {
        let Some(subscriber) = self.subscribers.0[seat as usize].take() else { return };
        let client = subscriber.client;
        subscriber.dissolve(world, &mut self.shared.versions);
        world.dismiss(client);
    }

    pub(crate) fn channel(&self, seat: Seat) -> &Channel {
        &self.subscribers[seat].channel
    }

    pub(crate) fn stats(&self, seat: Seat) -> Stats {
        self.subscribers[seat].stats()
    }

    fn make_room(&mut self, world: &World) {
        let slots = world.entries.capacity();
        self.shared.sources.0.resize_with(slots, Source::default);
        self.shared.versions.make_room(slots, world.schema.kinds().len());
        self.shared.cache.make_room(slots);
        self.grid.make_room(slots);
    }

    /// Sends what the ticks since the last call produced, and returns the clients that failed.
    pub(crate) fn publish(&mut self, world: &mut World) -> Vec<(ClientId, Disconnect)> {
        world.detach_stranded();
        self.make_room(world);
        self.shared.versions.collect();

        let posts = std::mem::take(&mut world.posts);
        self.adopt_placed(world);
        let reviewed = self.take_reviewed(world);
        self.find_due(world);
        world.record_pasts(&reviewed, self.pacing.send_interval);
        world.record_pasts(&self.due, self.pacing.send_interval);

        self.report_early_calls(world, &posts);
        self.open_for_calls(world, &posts);
        // Closing comes before capturing, so that a client learns nothing after losing the right.
        self.apply_rules(world, &reviewed);
        self.capture_all(world, &reviewed);
        self.note_rests(world);
        self.send_posts(world, posts);
        for subscriber in self.subscribers.iter_mut() {
            subscriber.close_last(world, &mut self.shared);
            subscriber.placements.follow_level(world.level.epoch);
        }
        reviewed.into_iter().for_each(|slot| self.forget_if_gone(world, slot));

        self.report_unflushed(world, false);
        self.previous_tick = world.tick;
        for subscriber in self.subscribers.iter_mut() {
            subscriber.channel.phase = self.phase;
            // On one thread, clients take turns with one list, which stays in the cache.
            if !self.pacing.is_parallel {
                subscriber.turns = std::mem::take(&mut self.turns);
            }
            subscriber.choose(world, &mut self.shared, self.priority_function.as_ref());

            if !self.pacing.is_parallel {
                subscriber.transmit(world, &self.shared.cache.arena);
                subscriber.release_turns(&mut self.shared.versions);
                self.turns = std::mem::take(&mut subscriber.turns);
            }
        }
        if self.pacing.is_parallel {
            self.subscribers.each(true, &mut (), |subscriber, ()| {
                subscriber.transmit(world, &self.shared.cache.arena)
            });
        }
        self.shared.cache.clear(&mut self.shared.versions);
        let failures = self.subscribers.iter_mut().filter_map(|subscriber| {
            subscriber.release_turns(&mut self.shared.versions);
            subscriber.note_dropped_calls(world);
            Some((subscriber.client, subscriber.failure.take()?))
        });
        let failures = failures.collect();
        self.shared.versions.collect();
        failures
    }

    fn forget_if_gone(&mut self, world: &mut World, slot: Slot) {
        if world.entries[slot].is_gone() {
            debug_assert!(world.entries[slot].watchers.is_empty());
            let source = std::mem::take(&mut self.shared.sources[slot]);
            source.version.into_iter().for_each(|version| self.shared.versions.release(version));
            world.entries.release(slot);
        }
    }
}

impl Pacing {
    pub(crate) fn rate_for(&self, asked: u32) -> u32 {
        self.bytes_per_second.min(asked.max(MIN_BYTES_PER_SECOND))
    }
}
