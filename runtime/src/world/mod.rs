//! The actors of one machine, and everything that game code can do with them.
//!
//! Nothing here touches a packet. The world notes what has happened (dirty actors, rules to review,
//! outgoing calls), and the replication layer acts on those notes.
//!
//! [`World`] is made of parts that own their state and know nothing of each other. Its methods are
//! only what an actor's life needs, since those steps lead to each other: destroying an actor frees
//! what it owns, which runs hooks, which may spawn. The other folders have functions that use them.
//!
//! | Folder | Subject | |
//! |---|---|---|
//! | `kinds` | Actor types, as the macros describe them | Parts |
//! | `actors` | The storage of actors, and which of them have changed | Parts |
//! | `lifecycle` | Spawning, placing and destroying | Methods |
//! | `links` | Owners, instigators, groups and bases | Methods |
//! | `running` | Calls into game code: hooks, states, timers and panics | Methods |
//! | `api` | The contexts, and the ways to reach actors that they share with `Server` and `Client` | Methods |
//! | `rpc` | Routing, arguments and replies | Functions |
//! | `moves` | Runs the game's code for the `prediction` layer | Functions |
//! | `entities` | An engine's entities, which take the place of actors | Functions |
//! | `physics` | The game's engine: its step, and its past | Functions |
//! | `saves` | Copies actors into a save's items, and makes actors of those | Functions |
//! | `server_side`, `client_side` | What only one end has or does | Functions |

mod actors;
mod api;
mod client_side;
pub(crate) mod entities;
mod error;
mod kinds;
mod level;
mod lifecycle;
mod links;
pub(crate) mod moves;
pub(crate) mod physics;
mod resources;
pub(crate) mod rpc;
mod running;
pub(crate) mod saves;
mod server_side;
mod time;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub use actors::{Change, Ecs};
pub use api::{AnyActor, Authority, Cx, Scene};
pub use error::Error;
pub use kinds::{
    Actor, CallType, Casts, ComponentType, Event, Evolution, Fallback, FieldLoader, Hook, HookInfo,
    Methods, NoFieldIsMarkedState, Predicted, Reach, Replicate, Rpc, RpcInfo, Schema, StandIn,
    Stored, Target, TimerArguments, TimerMethod,
};
pub use lifecycle::SpawnOptions;
pub use links::Owner;
pub use moves::predict;
pub use physics::{Physics, PhysicsStep};
pub use rpc::{Arguments, Callee, Incoming, Reply, ReplyError, Routed, request, send, skipped};
pub use running::{Timer, start_timer};
pub use saves::{Omission, SaveError};

pub(crate) use api::{
    accounts_access, audience_access, authority_access, levels_access, links_access, read_access,
    sending_access, write_access,
};
pub(crate) use client_side::{Control, copies, owner_writes};
pub(crate) use kinds::{ENTITY, EntityTypes, Kind};
pub(crate) use running::{Panic, catch};
pub(crate) use server_side::{ServerRules, clients};

use actors::{Actors, DirtySet, Entry, Feed, Membership};
use client_side::ClientSide;
use entities::Entities;
use kinds::Kinds;
use level::Level;
use moves::Moves;
use physics::Engine;
use resources::Resources;
use rpc::PendingReplies;
use running::{CallStack, Panics, Timers};
use server_side::ServerSide;
use time::Time;

use crate::bounded::keep_newest;
use crate::channel::MIN_MESSAGE_BYTES;
use crate::insight::Diagnostics;
use crate::interest::{ClientIndex, Relations, Slot};
use crate::replication::{Down, Outgoing, TimeScale};
use crate::schema::{AnyId, ClientId, FieldMask, NetMode};
use crate::state::{Fields, Refusals, StructCodec};

/// Older ones are dropped, so a game that never looks does not grow. Each was logged.
const MAX_KEPT_ERRORS: usize = 256;

pub(crate) struct World {
    net_mode: NetMode,
    time: Time,
    kinds: Kinds,
    actors: Actors,
    entities: Entities,
    relations: Relations,
    level: Level,
    resources: Resources,

    stack: CallStack,
    timers: Timers,
    panics: Panics,
    replies: PendingReplies,
    moves: Moves,
    engine: Option<Engine>,

    dirty: DirtySet,
    feed: Feed,
    /// What is to be sent, in the order of the calls.
    outgoing: Vec<Outgoing>,
    /// The server's limit, which a client is told when it is admitted.
    max_client_message_bytes: usize,
    diagnostics: Diagnostics,
    errors: VecDeque<Error>,

    /// The part for the other end stays empty, so that shared code can use it without a branch.
    server: ServerSide,
    client: ClientSide,
}

impl World {
    pub(crate) fn for_client(schema: &Schema) -> Self {
        Self {
            net_mode: NetMode::Client,
            // The server says what the tick rate is, and nothing ticks before it has.
            time: Time::new(0, 30),
            kinds: Kinds::new(schema),
            actors: Actors::default(),
            entities: Entities::default(),
            relations: Relations::default(),
            level: Level::default(),
            resources: Resources::default(),
            stack: CallStack::default(),
            timers: Timers::default(),
            panics: Panics::default(),
            replies: PendingReplies::default(),
            moves: Moves::default(),
            engine: None,
            dirty: DirtySet::default(),
            feed: Feed::default(),
            outgoing: Vec::new(),
            max_client_message_bytes: MIN_MESSAGE_BYTES,
            diagnostics: Diagnostics::default(),
            errors: VecDeque::new(),
            server: ServerSide::default(),
            client: ClientSide::default(),
        }
    }

    pub(crate) fn for_server(schema: &Schema, rules: &ServerRules) -> Self {
        let mut world = Self {
            net_mode: NetMode::DedicatedServer,
            time: Time::new(rules.first_tick, rules.tick_rate),
            max_client_message_bytes: rules.max_client_message_bytes,
            server: ServerSide::new(rules),
            ..Self::for_client(schema)
        };
        world.kinds.add_older_revisions();
        world
    }

    pub(crate) fn net_mode(&self) -> NetMode {
        self.net_mode
    }

    /// For a server that has gained a listener or a local player.
    pub(crate) fn set_net_mode(&mut self, net_mode: NetMode) {
        debug_assert!(self.is_server() && net_mode != NetMode::Client);
        self.net_mode = net_mode;
    }

    #[inline]
    pub(crate) fn is_server(&self) -> bool {
        self.net_mode != NetMode::Client
    }

    #[inline]
    pub(crate) fn schema(&self) -> &Schema {
        self.kinds.schema()
    }

    pub(crate) fn max_client_message_bytes(&self) -> usize {
        self.max_client_message_bytes
    }

    #[inline]
    pub(crate) fn time(&self) -> &Time {
        &self.time
    }

    pub(crate) fn time_mut(&mut self) -> &mut Time {
        &mut self.time
    }

    #[inline]
    pub(crate) fn tick(&self) -> u64 {
        self.time.tick()
    }

    #[inline]
    pub(crate) fn tick_rate(&self) -> u32 {
        self.time.clock().rate
    }

    pub(crate) fn ticks_in(&self, duration: Duration) -> u64 {
        self.time.clock().ticks_in(duration)
    }

    /// The server's time at one of its ticks.
    pub(crate) fn seconds_at(&self, tick: u64) -> f64 {
        self.time.clock().seconds_in(tick)
    }

    /// On a server: changes how game time passes from the next tick on.
    pub(crate) fn rescale_time(&mut self, change: impl FnOnce(&mut TimeScale)) {
        let (old, clock) = (self.time.scale(), self.time.clock());
        let mut new = old;
        change(&mut new);
        if new != old {
            self.announce(TimeScale {
                after: clock.tick,
                game_time: old.game_time_at(clock),
                ..new
            });
        }
    }

    /// On a server: begins a tick that is only there for state to be sent in.
    pub(crate) fn begin_idle_tick(&mut self) {
        let scale = self.time.begin_idle_tick();
        self.announce(scale);
    }

    fn announce(&mut self, scale: TimeScale) {
        self.time.set_scale(scale);
        self.outgoing.push(Outgoing::TimeScale(scale));
    }

    /// What a client must be told after its welcome, and a key frame must hold.
    pub(crate) fn standing_messages(&self) -> impl Iterator<Item = Down> {
        let scale = Some(self.time.scale()).filter(|scale| *scale != TimeScale::NORMAL);
        scale
            .map(Down::TimeScale)
            .into_iter()
            .chain(self.level.destroyed().map(Down::LevelActorDestroyed))
    }

    pub(crate) fn level(&self) -> &Level {
        &self.level
    }

    pub(crate) fn level_mut(&mut self) -> &mut Level {
        &mut self.level
    }

    /// On a server: the epoch that the next level gets.
    pub(crate) fn next_level_epoch(&self) -> u32 {
        self.level.epoch().max(self.server.reserved_epochs()) + 1
    }

    pub(crate) fn resources(&self) -> &Resources {
        &self.resources
    }

    pub(crate) fn resources_mut(&mut self) -> &mut Resources {
        &mut self.resources
    }

    pub(crate) fn panics(&self) -> &Panics {
        &self.panics
    }

    pub(crate) fn panics_mut(&mut self) -> &mut Panics {
        &mut self.panics
    }

    pub(crate) fn replies_mut(&mut self) -> &mut PendingReplies {
        &mut self.replies
    }

    pub(crate) fn expire_replies(&mut self) {
        self.replies.expire(self.tick());
    }

    pub(crate) fn moves(&self) -> &Moves {
        &self.moves
    }

    pub(crate) fn moves_mut(&mut self) -> &mut Moves {
        &mut self.moves
    }

    #[inline]
    pub(crate) fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    pub(crate) fn diagnostics_mut(&mut self) -> &mut Diagnostics {
        &mut self.diagnostics
    }

    #[inline]
    pub(crate) fn server(&self) -> &ServerSide {
        &self.server
    }

    pub(crate) fn server_mut(&mut self) -> &mut ServerSide {
        &mut self.server
    }

    #[inline]
    pub(crate) fn client(&self) -> &ClientSide {
        &self.client
    }

    pub(crate) fn client_mut(&mut self) -> &mut ClientSide {
        &mut self.client
    }

    /// Other layers may read an entry, and change it only through the world's methods.
    #[inline]
    pub(crate) fn entry(&self, slot: Slot) -> &Entry {
        &self.actors[slot]
    }

    #[inline]
    pub(crate) fn kind(&self, slot: Slot) -> &Kind {
        &self.kinds[self.actors[slot].kind]
    }

    /// The values of an actor that is not running, or of an entity.
    #[inline]
    pub(crate) fn fields(&self, slot: Slot) -> Fields<'_> {
        self.actors.fields(slot)
    }

    #[inline]
    pub(crate) fn is_entity(&self, slot: Slot) -> bool {
        self.kind(slot).is_entity()
    }

    /// Whether clients know a type.
    #[inline]
    pub(crate) fn is_registered(&self, kind: usize) -> bool {
        self.kinds.is_registered(kind)
    }

    /// A type by its index.
    pub(crate) fn kind_at(&self, index: usize) -> &Kind {
        &self.kinds[index]
    }

    /// The kind without a borrow of the world, for use while game code runs.
    pub(crate) fn shared_kind(&self, slot: Slot) -> Arc<Kind> {
        self.kinds.shared(self.actors[slot].kind)
    }

    #[inline]
    pub(crate) fn codec(&self, slot: Slot) -> &StructCodec {
        &self.kind(slot).codec
    }

    #[inline]
    pub(crate) fn find(&self, id: AnyId) -> Option<Slot> {
        self.actors.slot_of(id).filter(|slot| id.suits(self.kind(*slot).path))
    }

    /// Like `find`, with the error that the game should get.
    pub(crate) fn slot(&self, id: AnyId) -> Result<Slot, Error> {
        self.panics.check()?;
        self.find(id).ok_or(Error::NoSuchActor(id))
    }

    pub(crate) fn index_of(&self, client: ClientId) -> Result<ClientIndex, Error> {
        self.server.members().index_of(client).ok_or(Error::NoSuchClient(client))
    }

    pub(crate) fn actor_count(&self) -> usize {
        self.actors.live_count()
    }

    /// Every actor that has not been destroyed, type by type.
    pub(crate) fn live_slots(&self) -> impl Iterator<Item = Slot> + '_ {
        self.actors.live_slots()
    }

    /// Notes that an actor's fields may have changed.
    #[inline]
    pub(crate) fn mark(&mut self, slot: Slot) {
        let entry = &mut self.actors[slot];
        self.feed.note_change(entry);
        self.dirty.mark(slot, entry);
        self.stack.defer_state_check(entry);
        if entry.is_owned_copy() {
            self.note_borrow(slot);
        }
    }

    /// The `from = owner` fields of an actor, if this client owns it.
    fn writable_fields(&self, slot: Slot) -> FieldMask {
        if self.actors[slot].is_owned_copy() { self.codec(slot).descriptor().from_owner } else { 0 }
    }

    /// Notes that game code on a client has, or is about to have, mutable access.
    #[inline]
    fn note_borrow(&mut self, slot: Slot) {
        if self.writable_fields(slot) != 0 {
            self.client.note_borrow(&mut self.actors[slot]);
        }
    }

    /// Notes that an actor's audience, roles or settings may have changed.
    fn review(&mut self, slot: Slot) {
        if self.is_server() {
            self.dirty.review(slot, &mut self.actors[slot]);
        }
    }

    /// Whether anything has happened that the next send must look at.
    pub(crate) fn has_unsent_changes(&self) -> bool {
        self.dirty.has_marked() || self.has_unreviewed() || self.has_outgoing()
    }

    pub(crate) fn has_unreviewed(&self) -> bool {
        self.dirty.has_unreviewed()
    }

    pub(crate) fn has_outgoing(&self) -> bool {
        !self.outgoing.is_empty()
    }

    pub(crate) fn take_outgoing(&mut self) -> Vec<Outgoing> {
        std::mem::take(&mut self.outgoing)
    }

    /// The change feed of the last update.
    pub(crate) fn changes(&self) -> &[Change] {
        self.feed.published()
    }

    pub(crate) fn publish_changes(&mut self) {
        self.feed.publish();
    }

    /// Reports a mistake of the game's that has no caller to be returned to.
    pub(crate) fn report(&mut self, error: Error) {
        tracing::warn!(tick = self.tick(), "{error}");
        keep_newest(&mut self.errors, error, MAX_KEPT_ERRORS);
    }

    pub(crate) fn report_unsendable(&mut self, slot: Slot, refused: Refusals) {
        for (field, reason) in refused {
            let name = self.kind(slot).field_name(field);
            self.report(Error::Unsendable { actor: self.actors[slot].id, name, reason });
        }
    }

    pub(crate) fn take_errors(&mut self) -> VecDeque<Error> {
        std::mem::take(&mut self.errors)
    }
}
