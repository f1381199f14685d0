//! The authority over a world, as a value in the game's own loop.

mod admission;
mod config;
mod drain;
mod inputs;
#[cfg(feature = "metrics")]
mod metrics;
mod mode;
mod observer;
mod pending;
mod resume;
mod saves;
mod standstill;
mod totals;
mod versions;

use std::collections::{BTreeMap, VecDeque};
use std::fmt::{self, Debug};
use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

pub use admission::ConnectionEvent;
pub use config::ServerConfig;
pub use inputs::Stats;
pub use mode::{Admission, GameMode};
pub use totals::Totals;

use crate::channel::MAX_STEP;
use crate::client::{Client, ClientConfig};
use crate::files::{MAX_NAME_BYTES, Transfer};
use crate::insight::Explanation;
use crate::interest::Sighting;
use crate::memory;
use crate::replication::{Candidate, FieldNow, Pacing, Sender};
use crate::save::Spare;
use crate::schema::{AnyId, ClientId, Id, NetMode, bit};
use crate::session::{TickHooks, Ticker, insight_access, tick_hooks};
use crate::transport::{Cause, ClosingThreads, Disconnect, Listener};
use crate::world::{
    Actor, Error, Scene, Schema, ServerRules, SpawnOptions, World, authority_access, clients,
    entities, read_access, write_access,
};

/// One update of a server, between its steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// How many fixed ticks are due.
    pub ticks: u64,
    dt: Duration,
    is_standstill: bool,
}

/// Owns the actors, and keeps each client's copies of them up to date.
///
/// Dropping it disconnects its clients with [`Cause::Shutdown`].
pub struct Server {
    pub(crate) world: World,
    pub(crate) sender: Sender,
    inputs: inputs::Inputs,
    pub(crate) config: ServerConfig,
    versions: versions::Versions,
    ticker: Ticker,
    standstill: standstill::Standstill,
    hooks: TickHooks<Self>,
    closing_threads: ClosingThreads,
    listeners: Vec<Box<dyn Listener>>,
    has_local_player: bool,
    shutdown: Option<Disconnect>,
    drain: Option<drain::Drain>,
    identity: saves::WorldIdentity,
    spare: Spare,
    connections: u64,
    pending: Vec<pending::PendingConnection>,
    /// Where each admitted client came from.
    origins: BTreeMap<ClientId, IpAddr>,
    pub(crate) sessions: resume::Sessions,
    /// The one that is recording, and those that take over from it.
    observers: VecDeque<observer::Observer>,
    mode: Option<Box<dyn GameMode>>,
    events: VecDeque<ConnectionEvent>,
    /// The counts of events, and of the clients that have gone.
    past_totals: Totals,
    #[cfg(feature = "metrics")]
    publisher: Option<metrics::Publisher>,
    /// That of the client whose `login` and `post_login` are running.
    login_data: Option<(ClientId, pending::LoginData)>,
    /// The tick of the last send.
    pub(crate) sent_in: u64,
}

impl Server {
    /// A server with an empty world, which nobody can reach yet.
    ///
    /// # Panics
    ///
    /// If anything in the schema has a `since` above the schema's [version](Schema::version).
    #[track_caller]
    pub fn new(schema: &Schema, config: ServerConfig) -> Self {
        let rules = ServerRules {
            first_tick: config.first_tick,
            tick_rate: config.tick_rate,
            send_interval: config.tick_rate.div_ceil(config.send_rate),
            max_rewind: config.max_rewind,
            max_client_message_bytes: config.max_message_bytes,
            decode_limits: config.decode_limits(),
        };
        let world = World::for_server(schema, &rules);
        let allowances = inputs::Allowances {
            bytes_per_second: config.bandwidth,
            calls_per_second: config.max_calls_per_second,
            max_outage: config.limits().timeout.saturating_add(config.resume_grace),
        };
        let pacing = Pacing {
            is_parallel: config.parallel,
            relevancy_timeout: world.ticks_in(config.relevancy_timeout),
            scan_interval: world.ticks_in(config.relevancy_interval).max(1),
        };
        Self {
            sender: Sender::new(pacing, world.tick()),
            inputs: inputs::Inputs::new(allowances),
            sent_in: world.tick(),
            world,
            config,
            versions: versions::Versions::new(schema),
            ticker: Ticker::default(),
            standstill: standstill::Standstill::default(),
            hooks: TickHooks::default(),
            closing_threads: ClosingThreads::default(),
            listeners: Vec::new(),
            has_local_player: false,
            shutdown: None,
            drain: None,
            identity: saves::WorldIdentity::random(),
            spare: Spare::default(),
            connections: 0,
            pending: Vec::new(),
            origins: BTreeMap::new(),
            sessions: resume::Sessions::default(),
            observers: VecDeque::new(),
            mode: None,
            events: VecDeque::new(),
            past_totals: Totals::default(),
            #[cfg(feature = "metrics")]
            publisher: None,
            login_data: None,
        }
    }

    /// Takes connections from one more listener.
    pub fn listen(&mut self, listener: impl Listener) {
        self.listeners.push(Box::new(listener));
        self.revise_net_mode();
    }

    /// A client for the host's own player, over the [`memory`] driver. It logs in and is updated
    /// like any other. The server becomes standalone, or a listen server if it has a listener.
    pub fn connect_local(&mut self, config: ClientConfig) -> Client {
        let connection = self.local_connection();
        Client::new(self.world.schema(), config, connection)
    }

    pub(crate) fn local_connection(&mut self) -> memory::MemoryConnection {
        let (server_end, client_end) = memory::MemoryConnection::pair();
        self.take_connection(Box::new(server_end));
        self.has_local_player = true;
        self.revise_net_mode();
        client_end
    }

    fn revise_net_mode(&mut self) {
        let net_mode = match (self.has_local_player, self.listeners.is_empty()) {
            (false, _) => NetMode::DedicatedServer,
            (true, true) => NetMode::Standalone,
            (true, false) => NetMode::ListenServer,
        };
        self.world.set_net_mode(net_mode);
    }

    /// Reads packets, runs the fixed ticks that `dt` makes due, and sends. It never blocks.
    ///
    /// Pass the true `dt`, by which clients' clocks are judged. After a stall, `update` runs at
    /// most one second of ticks and drops the rest. To pause, use [`Self::set_paused`].
    ///
    /// # Panics
    ///
    /// A panic in a method, a timer, a tick hook or the game mode is raised when the update is
    /// otherwise complete, so a host that catches it can carry on. After a panic anywhere else,
    /// such as in a condition, clients are disconnected and calls give [`Error::Broken`].
    pub fn update(&mut self, dt: Duration) {
        #[cfg(feature = "metrics")]
        self.guard_update(|server| server.measure(dt, |server| server.advance(dt)));
        #[cfg(not(feature = "metrics"))]
        self.guard_update(|server| server.advance(dt));
    }

    /// Tells clients, and whoever connects later, that a panic has broken the world.
    fn break_off(&mut self) {
        if self.shutdown.is_none() {
            self.shut_down("the server has failed");
        }
        self.accept_connections();
        self.attend_to_pending(Duration::ZERO);
    }

    fn advance(&mut self, dt: Duration) {
        let frame = self.begin_frame(dt);
        for ticks_to_come in (0..frame.ticks).rev() {
            self.begin_tick(ticks_to_come);
            self.run_tick();
        }
        self.end_frame(frame);
    }

    /// Reads packets, and admits clients.
    pub(crate) fn begin_frame(&mut self, dt: Duration) -> Frame {
        self.world.diagnostics_mut().revise();
        self.world.batch(|_| ());
        let is_standstill = self.standstill.note(dt);
        let ended = self.inputs.receive(&mut self.world, &mut self.sender, dt, is_standstill);
        for (client, reason) in ended {
            self.lose_connection(client, reason);
        }
        for client in self.inputs.take_loaded() {
            // The game may have changed the level on hearing of an earlier one.
            if self.world.has_loaded(client) {
                self.note(ConnectionEvent::Loaded(client));
                self.ask_mode(|mode, server| mode.level_loaded(server, client));
            }
        }
        self.accept_connections();
        self.attend_to_pending(dt);
        self.expire_sessions(dt.min(MAX_STEP));
        self.log_out_if_notice_is_over();
        Frame { ticks: self.ticker.advance(dt, self.config.tick_rate), dt, is_standstill }
    }

    /// Runs the clients' moves for a new tick. `ticks_to_come` are those that follow in this frame.
    pub(crate) fn begin_tick(&mut self, ticks_to_come: u64) {
        self.world.time_mut().begin_tick();
        self.world.time_mut().set_phase(Duration::ZERO);
        for client in self.inputs.run_moves(&mut self.world, &mut self.sender, ticks_to_come) {
            self.note(ConnectionEvent::TooFast(client));
        }
    }

    /// Sends, if that is due.
    pub(crate) fn end_frame(&mut self, Frame { dt, is_standstill, .. }: Frame) {
        let is_idle_tick = is_standstill && self.world.has_unsent_changes();
        if is_idle_tick {
            self.world.begin_idle_tick();
        }

        let phase = self.phase();
        self.world.time_mut().set_phase(phase);
        let round = |tick: u64| self.config.sends_until(tick);
        let is_send_due = is_idle_tick
            || self.world.tick() > self.sent_in && round(self.world.tick()) > round(self.sent_in);
        if is_send_due {
            self.send();
        }
        self.update_observer(dt, is_send_due);
        if self.shutdown.is_some() {
            self.finish_recording();
        }
        self.world.diagnostics_mut().flush();
        self.world.publish_changes();
    }

    pub(crate) fn has_shut_down(&self) -> bool {
        self.shutdown.is_some()
    }

    /// How far the server is into its tick.
    pub(crate) fn phase(&self) -> Duration {
        Duration::from_secs_f64(self.ticker.fraction()) / self.config.tick_rate
    }

    /// Returns the clients whose connections have failed.
    fn publish(&mut self) -> Vec<(ClientId, Disconnect)> {
        self.sent_in = self.world.tick();
        self.drain_ending_observer();
        self.inputs.forward(&self.world, &mut self.sender);
        let phase = self.phase();
        let failures = self.sender.send(&mut self.world, phase);
        entities::end_send(&mut self.world);
        failures
    }

    /// What has still to happen before clients are up to date. Call it straight after a send.
    pub(crate) fn outstanding(&self) -> Option<&'static str> {
        let world = &self.world;
        if world.has_outgoing() || world.has_unreviewed() || world.server().has_kicked() {
            return Some("the server has yet to send its last tick");
        }
        self.sender
            .outstanding(world)
            .or(self.inputs.has_waiting_moves().then_some("moves wait to be run"))
    }

    fn send(&mut self) {
        let kicked = self.world.server_mut().take_kicked();
        let kicks = kicked
            .into_iter()
            .map(|(client, message)| (client, Disconnect::new(Cause::Kicked, message)));
        for (client, reason) in kicks.chain(self.publish()) {
            self.lose_connection(client, reason);
        }
    }

    /// Disconnects everybody, and whoever connects later, with a message that they can read. What
    /// has not reached a client by now is not sent again.
    pub fn shut_down(&mut self, message: impl Into<String>) {
        let reason = Disconnect::new(Cause::Shutdown, message);
        for pending in &mut self.pending {
            pending.channel.close(&reason);
        }
        for index in self
            .world
            .server()
            .members()
            .clients()
            .filter_map(|client| self.world.index_of(client).ok())
        {
            self.sender.channel_mut(index).close(&reason);
        }
        self.shutdown = Some(reason);
        // An engine's entities can be read only in a frame, so their recording ends with the next, or as it stands.
        if !self.world.is_updating() && entities::ecs(&self.world).is_none() {
            self.finish_recording();
        }
    }

    /// Adds an actor and runs its `begin_play`. Clients get it with the next send.
    pub fn spawn<A: Actor>(&mut self, actor: A) -> Id<A> {
        self.world.spawn(actor, None)
    }

    /// [`Self::spawn`], with the owner, groups, base and settings in place before `begin_play`. See
    /// [`SpawnOptions`] for an example.
    ///
    /// # Errors
    ///
    /// If the owner, the base or a client is not there, or the settings make no sense. Nothing is
    /// spawned then.
    pub fn spawn_with<A: Actor>(
        &mut self,
        actor: A,
        options: SpawnOptions,
    ) -> Result<Id<A>, Error> {
        options.add_to(&mut self.world, |world| Ok(world.spawn(actor, None)))
    }

    /// Sends `size` bytes from `reader` to a client, after any files before, with the bandwidth
    /// that the game leaves. The client finds it in [`Client::drain_downloads`].
    ///
    /// `update` reads a little at a time, so the reader should be quick or give `WouldBlock`.
    ///
    /// # Errors
    ///
    /// If the client is not connected, or the name is over 1,024 bytes.
    pub fn send_file(
        &mut self,
        client: ClientId,
        name: &str,
        size: u64,
        reader: impl Read + Send + Sync + 'static,
    ) -> Result<Transfer, Error> {
        self.world.panics().check()?;
        if name.len() > MAX_NAME_BYTES {
            return Err(Error::BadSettings("a file's name may have 1,024 bytes at most"));
        }
        let index = self.world.index_of(client)?;
        self.sender.channel_mut(index).set_has_files(true);
        Ok(self.sender.files(index).push(name, size, Box::new(reader)))
    }

    /// Why a client has, or lacks, the value that a field has now. Ask between updates.
    ///
    /// # Errors
    ///
    /// If the actor or the client is not here, or the actor's type replicates no such field.
    pub fn explain(
        &self,
        actor: impl Into<AnyId>,
        field: &str,
        client: ClientId,
    ) -> Result<Explanation, Error> {
        let (world, actor) = (&self.world, actor.into());
        let (slot, index) = (world.slot(actor)?, world.index_of(client)?);
        let (type_name, descriptor) = (world.kind(slot).name, world.codec(slot).descriptor());
        // The fields that say which components an entity lacks come last, and are not the game's.
        let names =
            &descriptor.names[..descriptor.names.len() - descriptor.absences.count_ones() as usize];
        let number = names.iter().position(|name| name == field);
        let number = number.ok_or_else(|| Error::NoSuchField {
            type_name,
            name: field.to_owned(),
            fields: names.to_vec(),
        })?;
        let (codec, entry) = (world.codec(slot), world.entry(slot));
        let mut row = codec.default_row().clone();
        let value = codec
            .capture(&world.fields(slot), &mut row, bit(number))
            .pop()
            .map_or(Ok(row), |(_, why)| Err(why));
        let now = FieldNow { field: number, value, is_flushed: entry.is_flushed() };
        let reason = self.sender.explain(world, index, slot, now);
        Ok(Explanation { actor, field: format!("{type_name}.{field}"), client, reason })
    }

    /// Whether a client has acknowledged every change and call so far, but for those that an update
    /// rate or dormancy holds back. Wait for it before a kick or a shutdown, with a time limit: it
    /// may never be true while actors keep changing. It is true of a client that has gone.
    pub fn is_flushed(&self, client: ClientId) -> bool {
        self.world.index_of(client).map_or(true, |index| {
            !self.world.has_unsent_changes() && self.sender.has_sent_everything(index)
        })
    }

    /// The counts for an admitted client.
    pub fn stats(&self, client: ClientId) -> Option<Stats> {
        let index = self.world.index_of(client).ok()?;
        let (link, actors) = (self.sender.channel(index).stats(), self.sender.object_count(index));
        Some(Stats { link, actors, ..self.inputs.counts(index)? })
    }

    /// Sets the game's own test of relevancy, such as line of sight. It is asked about actors that
    /// have a location and are within their cull distance, once per relevancy interval.
    pub fn set_sight_test(
        &mut self,
        test: impl Fn(&Scene, &Sighting) -> bool + Send + Sync + 'static,
    ) {
        clients::set_sight_test(&mut self.world, Box::new(test));
    }

    /// Sets how much an actor counts for a client whose budget is short: twice the result is twice
    /// the updates.
    pub fn set_priority_function(
        &mut self,
        function: impl Fn(&Scene, &Candidate) -> f32 + Send + Sync + 'static,
    ) {
        self.world.server_mut().set_priority_function(Box::new(function));
    }

    read_access!();
    write_access!();
    authority_access!();
    tick_hooks!();
    insight_access!();
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shut_down("");
    }
}

impl Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clients = self.world.server().members().count();
        f.debug_struct("Server")
            .field("tick", &self.world.tick())
            .field("clients", &clients)
            .finish_non_exhaustive()
    }
}
