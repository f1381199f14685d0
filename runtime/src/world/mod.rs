//! The actors of one machine, and everything that game code can do with them.
//!
//! Nothing here touches a packet. The world notes what happened (marked actors, rules to review,
//! calls to post) and the replication layer acts on those notes.

mod access;
mod actor;
mod authority;
mod bases;
mod call;
mod clients;
mod context;
mod control;
mod departed;
mod entry;
mod error;
mod feed;
mod hooks;
mod host;

mod kind;
mod ledger;
mod level;
mod lifecycle;
mod local_writes;

mod moves;
mod notes;
mod owner_writes;
mod panics;
mod provisional;
mod registry;
mod relations;

mod reply;
mod resources;
mod rewind;
mod route;
mod running;
mod spawn_options;
mod stalls;
mod states;
mod timers;
mod unpredicted;

use std::any::TypeId;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

pub use access::Scene;
pub use actor::{
    Actor, Casts, Event, Fallback, Hook, HookInfo, Methods, NoFieldIsMarkedState, Reach, Rpc,
    RpcInfo, Target,
};
pub use authority::Authority;
pub use call::{Arguments, Incoming};
pub use context::{AnyActor, Cx};
pub use error::Error;
pub use feed::Change;
pub use moves::{PredictionStats, predict};
pub use registry::Schema;
pub use relations::Owner;

pub use reply::{Reply, ReplyError};
pub use route::{Routed, request, send, skipped};
pub use spawn_options::SpawnOptions;
pub use timers::Timer;

pub(crate) use access::{read_access, write_access};
pub(crate) use authority::authority_access;

pub(crate) use control::Control;
pub(crate) use entry::Entry;
pub(crate) use kind::Kind;
pub(crate) use ledger::Ruling;

pub(crate) use panics::{Panic, catch};

use crate::bounded::keep_newest;
use crate::channel::MIN_MESSAGE_BYTES;
use crate::insight::Diagnostics;
use crate::interest::{Members, Relation, Relations, Slot, Watchers, grow};
use crate::replication::{
    Call, Clock, MAX_MOVE_BYTES, MAX_PENDING_MOVES, Move, Outgoing, Placed, Viewpoint,
};
use crate::schema::{AnyId, ClientId, NetMode};
use crate::state::StructCodec;
use crate::wire::DecodeLimits;

/// Older ones are dropped, so a game that never looks does not grow. Each was logged.
const MAX_KEPT_ERRORS: usize = 256;

pub(crate) struct World {
    pub(crate) schema: Schema,
    /// The schema's kinds, then any that the game spawned without registering.
    kinds: Vec<Arc<Kind>>,
    kind_indices: HashMap<TypeId, usize>,
    pub(crate) net_mode: NetMode,
    pub(crate) tick: u64,
    pub(crate) tick_rate: u32,
    /// The server's time, or a client's estimate of it.
    pub(crate) time: Duration,
    /// On a client, its own id.
    pub(crate) client: Option<ClientId>,
    /// On a client, the connection has ended.
    pub(crate) is_cut_off: bool,
    pub(crate) control: Control,
    pub(crate) diagnostics: Diagnostics,
    /// Kept by a client in the simulator.
    pub(crate) local_writes: Option<Box<local_writes::LocalWrites>>,
    /// The server's limits on what a client sends. A client is told the first.
    pub(crate) max_client_message_bytes: usize,
    pub(crate) decode_limits: DecodeLimits,

    pub(crate) actors: entry::Entries,
    /// By the number of the id.
    slots: HashMap<u64, Slot>,
    slots_by_kind: Vec<Vec<Slot>>,
    spawned: u64,
    pub(crate) relations: Relations,
    /// On the server: actors whose base was torn off since the last send.
    stranded: Vec<AnyId>,
    pub(crate) departed: departed::Departed,
    pub(crate) members: Members,
    pub(crate) watchers: Watchers,
    /// Clients that the game has kicked, with the message for each.
    pub(crate) kicked: Vec<(ClientId, String)>,
    pub(crate) level: level::Level,
    pub(crate) sight_test: Option<host::SightTest>,
    pub(crate) priority_function: Option<host::PriorityFunction>,
    /// On the server: the most ticks between two sends.
    pub(crate) send_interval: u32,
    pub(crate) moves: moves::Moves,
    pub(crate) provisional: HashMap<AnyId, provisional::Provisional>,
    /// What a client has on its screen: its own, or on the server that of the caller being served.
    pub(crate) viewpoint: Option<Viewpoint>,
    has_rewind: bool,
    pub(crate) max_rewind: Duration,

    /// How many calls into game code are under way.
    depth: u32,
    deferred: VecDeque<running::Task>,
    timers: timers::Timers,
    /// The server or the client is in its `update`.
    pub(crate) is_updating: bool,
    pub(crate) panics: panics::Panics,
    pub(crate) resources: resources::Resources,
    pub(crate) events: resources::Events,
    pub(crate) feed: feed::Feed,
    pub(crate) replies: reply::Awaited,
    pub(crate) errors: VecDeque<Error>,

    /// Actors that may have changed since replication last looked.
    pub(crate) marked: Vec<Slot>,
    /// Actors whose audience, roles or settings may have changed.
    pub(crate) unreviewed: Vec<Slot>,
    /// On a client: owned actors whose `from = owner` fields may have been written.
    borrowed: Vec<AnyId>,
    /// What is to be sent, in the order of the calls.
    pub(crate) outgoing: Vec<Outgoing>,
    /// On a client: actors whose view may have to be made in another way, and those whose view is
    /// to be forgotten.
    pub(crate) viewed: Vec<AnyId>,
    pub(crate) unviewed: Vec<AnyId>,
}

impl World {
    pub(crate) fn new(schema: &Schema, net_mode: NetMode, tick_rate: u32) -> Self {
        let kinds = schema.kinds().to_vec();
        Self {
            schema: schema.clone(),
            kind_indices: kinds.iter().map(|kind| kind.type_id).zip(0..).collect(),
            slots_by_kind: vec![Vec::new(); kinds.len()],
            has_rewind: kinds.iter().any(|kind| kind.codec.descriptor().rewound != 0),
            max_rewind: Duration::ZERO,
            kinds,
            net_mode,
            tick: 0,
            tick_rate,
            time: Duration::ZERO,
            client: None,
            is_cut_off: false,
            control: Control::Player,
            diagnostics: Diagnostics::default(),
            local_writes: None,
            max_client_message_bytes: MIN_MESSAGE_BYTES,
            decode_limits: DecodeLimits::default(),
            actors: entry::Entries::default(),
            slots: HashMap::default(),
            spawned: 0,
            relations: Relations::default(),
            stranded: Vec::new(),
            departed: departed::Departed::default(),
            members: Members::default(),
            watchers: Watchers::default(),
            kicked: Vec::new(),
            level: level::Level::default(),
            sight_test: None,
            priority_function: None,
            send_interval: 1,
            moves: moves::Moves::default(),
            provisional: HashMap::default(),
            viewpoint: None,
            depth: 0,
            deferred: VecDeque::new(),
            timers: timers::Timers::default(),
            is_updating: false,
            panics: panics::Panics::default(),
            resources: resources::Resources::default(),
            events: resources::Events::default(),
            feed: feed::Feed::default(),
            replies: reply::Awaited::default(),
            errors: VecDeque::new(),
            marked: Vec::new(),
            unreviewed: Vec::new(),
            borrowed: Vec::new(),
            outgoing: Vec::new(),
            viewed: Vec::new(),
            unviewed: Vec::new(),
        }
    }

    pub(crate) fn is_server(&self) -> bool {
        self.net_mode != NetMode::Client
    }

    #[inline]
    pub(crate) fn kind(&self, slot: Slot) -> &Kind {
        &self.kinds[self.actors[slot].kind]
    }

    /// For use while game code runs.
    pub(crate) fn shared_kind(&self, slot: Slot) -> Arc<Kind> {
        Arc::clone(&self.kinds[self.actors[slot].kind])
    }

    #[inline]
    pub(crate) fn codec(&self, slot: Slot) -> &StructCodec {
        &self.kind(slot).codec
    }

    #[inline]
    pub(crate) fn codec_and_entry(&mut self, slot: Slot) -> (&StructCodec, &mut Entry) {
        let entry = &mut self.actors[slot];
        (&self.kinds[entry.kind].codec, entry)
    }

    #[inline]
    pub(crate) fn kind_and_entry(&mut self, slot: Slot) -> (&Kind, &mut Entry) {
        let entry = &mut self.actors[slot];
        (&self.kinds[entry.kind], entry)
    }

    #[inline]
    pub(crate) fn find(&self, id: AnyId) -> Option<Slot> {
        self.slots.get(&id.0).copied().filter(|slot| id.suits(self.kind(*slot).path))
    }

    pub(crate) fn slot(&self, id: AnyId) -> Result<Slot, Error> {
        self.panics.check()?;
        self.find(id).ok_or(Error::NoSuchActor(id))
    }

    /// Every actor that has not been destroyed, type by type.
    pub(crate) fn live_slots(&self) -> impl Iterator<Item = Slot> + '_ {
        self.slots_by_kind.iter().flatten().copied()
    }

    pub(crate) fn ticks_in(&self, duration: Duration) -> u64 {
        Clock { tick: self.tick, rate: self.tick_rate }.ticks_in(duration)
    }

    /// Whether anything has happened that the next send must look at.
    pub(crate) fn has_unsent_changes(&self) -> bool {
        !(self.marked.is_empty() && self.outgoing.is_empty() && self.unreviewed.is_empty())
    }

    /// The server's time at one of its ticks.
    pub(crate) fn seconds_at(&self, tick: u64) -> f64 {
        tick as f64 / f64::from(self.tick_rate)
    }

    /// Notes that game code has had mutable access.
    #[inline]
    pub(crate) fn mark(&mut self, slot: Slot) {
        let entry = &mut self.actors[slot];
        self.feed.note_change(entry);
        if !std::mem::replace(&mut entry.is_marked, true) {
            self.marked.push(slot);
        }
        let is_own_copy = entry.is_replicated && entry.client.is_some();
        if entry.has_states {
            self.check_states_soon(slot);
        }
        if is_own_copy {
            self.note_borrow(slot);
        }
    }

    /// Notes that a client's copy has received state.
    #[inline]
    pub(crate) fn note_received(&mut self, slot: Slot, tick: u64) {
        let entry = &mut self.actors[slot];
        entry.state_tick = tick;
        self.feed.note_change(entry);
        if entry.has_states {
            self.check_states_soon(slot);
        }
    }

    /// Unmarks each marked actor and gives it to `visit`, which may not mark any.
    #[inline]
    pub(crate) fn drain_marked(&mut self, mut visit: impl FnMut(&mut Self, Slot)) {
        let mut marked = std::mem::take(&mut self.marked);
        for slot in marked.drain(..) {
            self.actors[slot].is_marked = false;
            visit(self, slot);
        }
        self.marked = marked;
    }

    pub(crate) fn review(&mut self, slot: Slot) {
        if self.is_server() && !std::mem::replace(&mut self.actors[slot].is_unreviewed, true) {
            self.unreviewed.push(slot);
        }
    }

    fn has_view(&self, slot: Slot) -> bool {
        !self.is_server() && self.codec(slot).descriptor().interpolated != 0
    }

    pub(crate) fn revise_view(&mut self, slot: Slot) {
        if self.has_view(slot) {
            self.viewed.push(self.actors[slot].id);
        }
    }

    pub(crate) fn forget_view(&mut self, slot: Slot) {
        if self.has_view(slot) {
            self.unviewed.push(self.actors[slot].id);
        }
    }

    /// Reports a mistake of the game's that has no caller to be returned to.
    pub(crate) fn report(&mut self, error: Error) {
        tracing::warn!(tick = self.tick, "{error}");
        keep_newest(&mut self.errors, error, MAX_KEPT_ERRORS);
    }

    fn field_name(&self, slot: Slot, field: usize) -> String {
        format!("{}.{}", self.kind(slot).name, self.codec(slot).descriptor().names[field])
    }

    pub(crate) fn report_unsendable(&mut self, slot: Slot, refused: Vec<(usize, String)>) {
        for (field, reason) in refused {
            let name = self.field_name(slot, field);
            self.report(Error::Unsendable { actor: self.actors[slot].id, name, reason });
        }
    }
}
