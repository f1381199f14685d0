//! One player's part of a server's world, as a value in the game's own loop.

mod clock;
mod config;
mod mirror;
mod pace;
mod record;
mod resume;
mod shutdown;
mod timeline;
mod views;

use std::fmt::{self, Debug};
use std::time::Duration;

pub use config::ClientConfig;
pub use shutdown::ShutdownWarning;

use mirror::Mirror;
use record::Source;

use crate::channel::{Channel, Lane, LinkStats, MAX_HITCH, MAX_STEP, Messages, Packet};
use crate::files::{Download, Receiver, TransferError};
use crate::insight::{Correction, Rollback};
use crate::prediction::PredictionStats;
use crate::replication::{Host, Up};
use crate::schema::{AnyId, ClientId, Id};
use crate::session::{TickHooks, Ticker, insight_access, tick_hooks};
use crate::transport::{Cause, ClosingThreads, Connection, Disconnect};
use crate::world::moves::Reconciliation;
use crate::world::{Actor, Cx, Error, Schema, World, copies, moves, read_access, write_access};

/// Holds copies of the actors that are relevant to one player, and runs the game's code on them.
///
/// When the connection ends, the actors stay as they were. Dropping it leaves with [`Cause::Left`].
pub struct Client {
    pub(crate) world: World,
    pub(crate) mirror: Mirror,
    pub(crate) channel: Channel,
    ended: Option<Disconnect>,
    redial: Option<resume::Redial>,
    files: Receiver,
    source: Source,
    clock: clock::Clock,
    pace: pace::Pace,
    timeline: timeline::Timeline,
    views: views::Views,
    ticker: Ticker,
    hooks: TickHooks<Self>,
    closing_threads: ClosingThreads,
}

impl Client {
    /// Starts to join the server at the other end of `connection`. Updates do the rest.
    pub fn new(schema: &Schema, config: ClientConfig, connection: impl Connection) -> Self {
        Self::start(&schema.current(), config, Box::new(connection), None)
    }

    /// `schema` has nothing that is later than its version.
    fn start(
        schema: &Schema,
        config: ClientConfig,
        connection: Box<dyn Connection>,
        redial: Option<resume::Redial>,
    ) -> Self {
        let (mut channel, delay) = (Channel::dial(connection, config.limits()), config.delay());
        let mut world = World::for_client(schema);
        *world.moves_mut().timeline_mut() = config.timeline(schema);
        let hello = Up::Hello {
            fingerprint: schema.introduction().fingerprint(),
            version: schema.own_version(),
            bandwidth: config.bandwidth,
            can_resume: redial.is_some(),
            options: config.options.0,
        };
        channel.send_reliable(Lane::Main, &hello.header().to_bytes());
        Self {
            world,
            mirror: Mirror::default(),
            channel,
            ended: None,
            redial,
            files: Receiver::default(),
            source: Source::Server { recorder: None },
            clock: clock::Clock::default(),
            pace: pace::Pace::default(),
            timeline: timeline::Timeline::new(delay),
            views: views::Views::default(),
            ticker: Ticker::default(),
            hooks: TickHooks::default(),
            closing_threads: ClosingThreads::default(),
        }
    }

    /// Reads packets, runs the fixed ticks that `dt` makes due, and sends. It never blocks.
    ///
    /// What arrived takes effect in this order: state, `begin_play`, notifies, RPCs, `end_play`.
    /// Ticks start once the client is admitted. Pass the true `dt`, which the clock needs. After a
    /// stall, `update` runs at most one second of ticks and drops the rest.
    ///
    /// # Panics
    ///
    /// A panic in a method, a timer or a tick hook is raised when the update is
    /// otherwise complete, so a game that catches it can carry on. After a panic anywhere else,
    /// such as in an `Interpolate`, the client leaves and calls give [`Error::Broken`].
    pub fn update(&mut self, dt: Duration) {
        self.guard_update(|client| client.advance(dt));
    }

    /// Tells the server that a panic has broken the world.
    fn break_off(&mut self) {
        self.redial = None;
        self.while_open(|_| Err(Disconnect::new(Cause::Left, "the client has failed")));
    }

    fn advance(&mut self, dt: Duration) {
        self.begin_frame(dt);
        let ticks = self.take_due_ticks(dt);
        for _ in 0..ticks {
            self.world.time_mut().begin_tick();
            self.run_tick();
            self.end_tick();
        }
        self.transmit(ticks > 0);
        self.advance_views();
        self.end_frame();
    }

    /// Reads packets, and applies what has arrived.
    pub(crate) fn begin_frame(&mut self, dt: Duration) {
        self.advance_time(dt);
        copies::note_all_writes(&mut self.world);
        self.world.diagnostics_mut().revise();
        self.while_open(|client| client.receive(dt.min(MAX_STEP)));
        self.while_open(Self::attend_to_outage);
        self.while_open(|Self { mirror, world, views, .. }| {
            Ok(mirror.undo_side_effects(world, |id| views.is_chosen(id))?)
        });
    }

    /// Ends a reconciliation whose ticks an engine has run.
    pub(crate) fn end_reconciliation(&mut self, reconciliation: Reconciliation) {
        match reconciliation.finish(&mut self.world) {
            Ok(corrected) => self.mirror.note_corrected(&self.world, &corrected),
            Err(malformed) => self.while_open(|_| Err(malformed.into())),
        }
    }

    pub(crate) fn end_tick(&mut self) {
        moves::finish_tick(&mut self.world);
        self.views.follow(&mut self.world, &mut self.mirror);
        self.views.record(&self.world);
    }

    pub(crate) fn transmit(&mut self, has_ticked: bool) {
        self.while_open(|client| client.send(has_ticked));
    }

    /// Comes last in an update, so that a call made in the next is judged by the frame that the player saw.
    pub(crate) fn end_frame(&mut self) {
        if let Some(shown) = self.views.shown_time() {
            moves::note_viewpoint(&mut self.world, shown, self.timeline.newest_tick);
        }
        self.flush_recording();
        self.world.diagnostics_mut().flush();
        self.world.publish_changes();
    }

    /// How far the client is into its tick, from 0 to 1.
    pub(crate) fn tick_fraction(&self) -> f64 {
        self.ticker.fraction()
    }

    /// A suspension counts as one second, as it does for a server that slept too. If the server ran
    /// on, its next packet moves the clock forward; a clock that had leapt could not go back.
    fn advance_time(&mut self, dt: Duration) {
        if dt > MAX_HITCH && matches!(self.source, Source::Server { .. }) {
            self.channel.wake();
            self.timeline.forget_arrivals();
        } else {
            self.channel.advance(dt);
        }
    }

    /// Comes after all of a frame's corrections.
    pub(crate) fn take_due_ticks(&mut self, dt: Duration) -> u64 {
        self.views.follow(&mut self.world, &mut self.mirror);
        let dt = dt.min(MAX_STEP);
        let (wall, has_ended) = (self.channel.wall(), self.ended.is_some());
        let link = self.clock.link_times(wall, has_ended, self.channel.stats());
        let Some((time, link)) = self.clock.advance(wall, has_ended).zip(link) else {
            return 0;
        };
        let time = Duration::try_from_secs_f64(time).unwrap_or(self.world.time().now());
        let (passed, clock) = (self.world.time_mut().follow(time), self.world.clock());
        let send_interval = clock.seconds_in(self.mirror.send_interval());
        let timeline = self.world.moves_mut().timeline_mut();
        let led = timeline.adjust(dt, (clock, self.ticker.fraction()), link, send_interval);
        if led.is_some() {
            self.channel.ping_eagerly();
        }
        self.ticker.advance(led.unwrap_or_else(|| self.pace.adjust(dt, passed)), clock.rate)
    }

    pub(crate) fn advance_views(&mut self) {
        let wall = self.channel.wall().as_secs_f64();
        let Some(buffered) =
            self.timeline.advance(wall, self.world.seconds_at(self.mirror.send_interval()))
        else {
            return;
        };
        self.views.advance(&mut self.world, buffered, wall, self.ticker.fraction());
    }

    pub(crate) fn are_views_settled(&self) -> bool {
        self.views.are_settled()
    }

    fn while_open(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Disconnect>) {
        if self.ended.is_none()
            && let Err(reason) = work(self).or_else(|reason| self.survive(reason))
        {
            self.files.fail(TransferError::Disconnected);
            self.channel.close(&reason);
            copies::cut_off(&mut self.world);
            self.ended = Some(reason);
        }
    }

    fn receive(&mut self, dt: Duration) -> Result<(), Disconnect> {
        let (mut recorder, replayed) = match &mut self.source {
            Source::Server { recorder } => (recorder.as_mut(), Vec::new()),
            Source::Replay { packets } => (None, std::mem::take(packets)),
        };
        let mut read = |channel: &mut Channel, packet: &Packet, messages: Messages| {
            if let Some(recorder) = &mut recorder {
                for known in self.mirror.known_in(&self.world, &messages) {
                    recorder.push_known(channel.age(), &known);
                }
                recorder.push_packet(channel.age(), channel.wall(), packet, &messages);
            }
            self.mirror.read_packet(&mut self.world, channel, packet, messages)?;
            if self.world.client().id().is_some() {
                self.clock.learn(channel, packet, self.world.tick_rate());
                self.timeline.note(packet, self.world.seconds_at(packet.tick));
            }
            Ok(())
        };
        replayed
            .into_iter()
            .try_for_each(|(packet, messages)| read(&mut self.channel, &packet, messages))?;
        let ending = self.channel.receive(|channel, packet| {
            let messages = channel.take_messages()?;
            read(channel, packet, messages)
        });
        // What arrived before the end of a connection still counts.
        let applied = self.mirror.apply(&mut self.world, dt);
        if let Some(report) = self.files.receive(&mut self.channel)? {
            self.channel.send_reliable(Lane::Main, &Up::Files(report).header().to_bytes());
        }
        match ending {
            // A new connection would not mend what could not be applied.
            Err(reason) if reason.cause().is_accident() => applied.and(Err(reason)),
            ending => ending.and(applied),
        }
    }

    fn send(&mut self, has_ticked: bool) -> Result<(), Disconnect> {
        copies::unmark_all(&mut self.world);
        if let Source::Replay { .. } = self.source {
            self.world.take_outgoing();
            return Ok(());
        }
        self.mirror.send(&mut self.world, &mut self.channel, has_ticked)?;
        self.channel.check_health()
    }

    /// Leaves the server. Calls that are still waiting are sent once, and not again if lost.
    pub fn disconnect(&mut self) {
        if self.world.panics().is_broken() {
            return self.break_off();
        }
        self.redial = None;
        self.while_open(|client| client.send(false).and(Err(Disconnect::new(Cause::Left, ""))));
    }

    /// Whether the server has every reliable call made so far. Wait for it before leaving.
    pub fn is_flushed(&self) -> bool {
        !self.world.has_outgoing() && self.channel.backlog_bytes(Lane::Main) == 0
    }

    /// Whether the client has been admitted and the connection has not ended.
    pub fn is_connected(&self) -> bool {
        self.world.client().id().is_some() && self.ended.is_none()
    }

    /// Why the connection ended, once it has.
    pub fn disconnect_reason(&self) -> Option<&Disconnect> {
        self.ended.as_ref()
    }

    /// The id by which the server knows this client, once it has been admitted.
    pub fn id(&self) -> Option<ClientId> {
        self.world.client().id()
    }

    /// What has passed over the connection, and how well.
    pub fn stats(&self) -> LinkStats {
        self.channel.stats()
    }

    /// How prediction has gone.
    pub fn prediction_stats(&self) -> PredictionStats {
        self.world.moves().stats()
    }

    /// Takes the fields that were mispredicted, each with both values. The last 256 are kept.
    pub fn drain_corrections(&mut self) -> impl Iterator<Item = Correction> + use<> {
        std::mem::take(&mut self.world.diagnostics_mut().corrections).into_iter()
    }

    /// What began the last rollback, and how deep that was.
    #[doc(alias = "explain")]
    pub fn explain_rollback(&self) -> Option<&Rollback> {
        self.world.diagnostics().last_rollback.as_ref()
    }

    /// Says whether this client predicts one of the server's actors, from the next update on and for as
    /// long as it has it. Its `predict` fields then run ahead of the server by its tick methods, its
    /// forwarded moves and the [`Physics`](crate::Physics). An actor that the client owns, or whose type
    /// is `predicted`, is predicted whatever this says.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// # use netrole::glam::Vec2;
    /// #[derive(Actor, Default)]
    /// struct Car {
    ///     #[replicate(location, predict, interpolate)]
    ///     position: Vec2,
    /// }
    ///
    /// fn predict_nearby_cars(client: &mut Client, here: Vec2) -> Result<(), netrole::Error> {
    ///     let cars: Vec<_> = client.iter::<Car>().map(|(id, car)| (id, car.position)).collect();
    ///     for (id, position) in cars {
    ///         // A car that is predicted stays so for a little further, or it would come and go.
    ///         let reach = if client.is_predicted(id) { 30.0 } else { 20.0 };
    ///         client.set_predicted(id, position.distance(here) < reach)?;
    ///     }
    ///     Ok(())
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the actor is not here, or has no `predict` field.
    pub fn set_predicted(&mut self, id: impl Into<AnyId>, is_predicted: bool) -> Result<(), Error> {
        moves::set_named(&mut self.world, id.into(), is_predicted)
    }

    /// Changes [`ClientConfig::bandwidth`].
    pub fn set_bandwidth(&mut self, bytes_per_second: u32) {
        self.channel
            .send_reliable(Lane::Main, &Up::Bandwidth(bytes_per_second).header().to_bytes());
    }

    /// Adds a local actor: one over which this client has authority, and that exists nowhere else.
    pub fn spawn<A: Actor>(&mut self, actor: A) -> Id<A> {
        self.world.spawn(actor, None)
    }

    /// Loads a level actor, with the key that the server gave to its own `place`. If the values
    /// differ, the server sends its own. If the server has already destroyed it, it is not added.
    ///
    /// # Errors
    ///
    /// If the key is taken in this level, or the type is not in the schema.
    pub fn place<A: Actor>(&mut self, key: u32, actor: A) -> Result<Id<A>, Error> {
        self.world.place(key, actor)
    }

    /// Runs a level actor's `end_play` and removes it from this client alone. The server stops
    /// sending it. After [`Self::place`] with the same key, it gets the server's values again.
    ///
    /// Until the server has heard of that, its calls on the actor are dropped and its requests fail.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// #[derive(Actor, Default)]
    /// struct Chunk {
    ///     column: i32,
    ///     #[replicate]
    ///     cells: Vec<u8>,
    /// }
    ///
    /// fn unload_far_chunks(client: &mut Client, here: i32) -> Result<(), netrole::Error> {
    ///     let far = client.iter::<Chunk>().filter(|(_, chunk)| chunk.column.abs_diff(here) > 4);
    ///     let far: Vec<_> = far.map(|(id, _)| id).collect();
    ///     far.into_iter().try_for_each(|id| client.unload(id))
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the actor is not here, or was spawned.
    pub fn unload(&mut self, id: impl Into<AnyId>) -> Result<(), Error> {
        let id = self.world.entry(self.world.placed_slot(id.into())?).id;
        self.adopt_placed();
        self.mirror.unload(&mut self.world, id);
        self.world.unload(id)
    }

    /// Says that this client has loaded the present level. Once the server has all that was placed
    /// before this, it gives [`ConnectionEvent::Loaded`](crate::ConnectionEvent::Loaded) and calls
    /// [`GameMode::level_loaded`](crate::GameMode::level_loaded). Only the first call in a level counts.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// # #[derive(Actor, Default)]
    /// # struct Gate;
    /// fn each_frame(client: &mut Client) -> Result<(), netrole::Error> {
    ///     if client.take_level_change().is_some() {
    ///         client.place(0, Gate)?;
    ///         client.finish_loading();
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub fn finish_loading(&mut self) {
        self.adopt_placed();
        self.mirror.finish_loading(&self.world);
    }

    /// Has what the game has placed reported ahead of whatever follows.
    fn adopt_placed(&mut self) {
        if let Err(malformed) = self.mirror.adopt_placed(&mut self.world) {
            self.while_open(|_| Err(malformed.into()));
        }
    }

    /// The name of the level to load, once after each change. The old level's actors are gone.
    pub fn take_level_change(&mut self) -> Option<String> {
        self.mirror.take_level_change().then(|| self.world.level().name().to_owned())
    }

    /// Runs `call` on an actor, with that actor's context. This is how input reaches an RPC.
    ///
    /// # Errors
    ///
    /// If the actor is not here.
    pub fn with<A: Actor, R>(
        &mut self,
        id: Id<A>,
        call: impl FnOnce(&mut A, &mut Cx<A>) -> R,
    ) -> Result<R, Error> {
        self.world.with(id, false, call)
    }

    /// The actors of one type that the server has given to this client.
    pub fn owned<A: Actor>(&self) -> impl Iterator<Item = Id<A>> {
        self.iter().map(|(id, _)| id).filter(|id| self.owner_of(*id).is_some())
    }

    /// Takes the files that the server has begun to send, in its order.
    pub fn drain_downloads(&mut self) -> impl Iterator<Item = Download> + use<> {
        self.files.drain()
    }

    /// Takes the events of one type that game code has given to [`Cx::emit`], oldest first.
    pub fn drain_events<E: 'static>(&mut self) -> impl Iterator<Item = E> + use<E> {
        self.world.client_mut().events_mut().take().into_iter()
    }

    read_access!();
    write_access!();
    tick_hooks!();
    insight_access!();
}

impl Drop for Client {
    fn drop(&mut self) {
        self.disconnect();
    }
}

impl Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("id", &self.world.client().id())
            .field("ended", &self.ended)
            .finish_non_exhaustive()
    }
}
