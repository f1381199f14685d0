//! Feeds a replay to a client, at any speed.

use std::fmt::{self, Debug};
use std::time::Duration;

use super::feed::Feed;
use super::{Replay, ReplayError};
use crate::client::{Client, ClientConfig};
use crate::recording::{Bookmark, Kept};
use crate::schema::SchemaDifference;
use crate::wire::Version;
use crate::world::{Schema, entities};

/// The most time in one update of the client, so that its ticks and the packets stay in step.
const STEP: Duration = Duration::from_millis(50);
/// Played after the last packet, so that views arrive at its state.
const CODA: Duration = Duration::from_millis(500);
/// After so long without a packet, the rest of the silence passes in one update.
const SILENCE: Duration = Duration::from_secs(5);
/// The packets that the client is given at once.
const BATCH_BYTES: usize = 1 << 20;
/// A seek plays at least this much after a key frame, for views and temporary actors to be in place.
const RUN_UP: Duration = Duration::from_secs(5);
const MAX_SPEED: f32 = 1000.0;

/// A [`Client`] that a replay drives. Update this in place of the client.
///
/// The client runs the game's code as a spectator's would. Its calls to the server go nowhere, and
/// the actors that it owned are simulated proxies.
pub struct Playback {
    replay: Replay,
    new_client: Box<dyn FnMut() -> Client + Send + Sync>,
    client: Client,
    feed: Feed,
    /// When the client started, by the replay's time.
    origin: Duration,
    /// The state of a key frame, which waits for the game to load its level.
    unrestored: Option<Vec<u8>>,
    position: Duration,
    /// Of the last packet that was played.
    heard_at: Duration,
    /// Of a seek that waits for the game to load a level.
    goal: Duration,
    speed: f32,
    is_paused: bool,
}

impl Replay {
    /// Starts to play. `prepare` gets the client before its first update, to give it resources,
    /// hooks and level actors. It gets another whenever a [seek](Playback::seek) starts a new client.
    ///
    /// # Errors
    ///
    /// If the replay was recorded with another schema. One of an earlier [version](Schema::version) plays, whatever
    /// [`Schema::accept_since`] says.
    pub fn play(
        &self,
        schema: &Schema,
        config: ClientConfig,
        mut prepare: impl FnMut(&mut Client) + Send + Sync + 'static,
    ) -> Result<Playback, ReplayError> {
        let (old, current) = (self.schema.version(), schema.own_version().0);
        let schema = schema.at(Version(old.min(current)));
        let is_newer = old > current && self.schema.game() == Some(schema.game());
        let too_new = is_newer.then_some(SchemaDifference::Version { old, accepted: 1..=current });
        let differences = self.schema.differences_from(&schema.introduction());
        if let Some(difference) = too_new.into_iter().chain(differences).next() {
            return Err(ReplayError::OtherSchema(difference));
        }
        let (schema, protocol) = (schema.numbered_as(&self.schema), self.source.protocol());
        let mut new_client: Box<dyn FnMut() -> Client + Send + Sync> = Box::new(move || {
            let mut client = Client::for_playback(&schema, config.clone(), protocol);
            prepare(&mut client);
            client
        });
        let (client, position) = (new_client(), Duration::ZERO);
        Ok(Playback {
            replay: self.clone(),
            new_client,
            client,
            feed: Feed::from_start(&self.source),
            origin: position,
            unrestored: None,
            position,
            heard_at: position,
            goal: position,
            speed: 1.0,
            is_paused: false,
        })
    }
}

impl Playback {
    /// Plays on for `dt` times the speed, unless it is paused or over.
    pub fn update(&mut self, dt: Duration) {
        if self.is_paused {
            return;
        }
        self.skip_to_goal();
        if self.position >= self.goal {
            self.run_until(self.position + dt.min(self.length()).mul_f64(self.speed.into()));
        }
    }

    /// Goes to a time from the start. Events that game code emits on the way are dropped.
    ///
    /// Going back, or far ahead, starts a new client from the last key frame that is five seconds or
    /// more before `time`. Like a client that joins late, that lacks what earlier calls did on it, and
    /// the temporary and torn-off actors from before. A seek stops where the level changes, and goes on
    /// in the next update that is not paused.
    pub fn seek(&mut self, time: Duration) {
        self.goal = time.min(self.length());
        let key_frames = &self.replay.key_frames;
        let earlier =
            key_frames.partition_point(|key_frame| key_frame.time() + RUN_UP <= self.goal);
        let start = key_frames[..earlier].last().copied();
        if self.goal < self.position || start.is_some_and(|start| start.time() > self.position) {
            self.restart(start);
            if self.client.world.level().epoch() > 0 {
                return self.client.world.client_mut().events_mut().clear();
            }
        }
        self.skip_to_goal();
    }

    /// Starts a new client at a key frame, or at the beginning.
    fn restart(&mut self, start: Option<Bookmark>) {
        let (feed, key_frame) = match start {
            Some(bookmark) => Feed::from(&self.replay.source, bookmark),
            None => (Feed::from_start(&self.replay.source), None),
        };
        self.origin = start.map_or(Duration::ZERO, |start| start.time());
        let mut ecs = entities::replace_ecs(&mut self.client.world, None);
        if let Some(ecs) = &mut ecs {
            ecs.clear();
        }
        (self.client, self.feed, self.unrestored) = ((self.new_client)(), feed, None);
        entities::replace_ecs(&mut self.client.world, ecs);
        (self.position, self.heard_at) = (self.origin, self.origin);
        if let Some(key_frame) = key_frame {
            let welcome = Kept::of_messages(key_frame.tick, key_frame.welcome);
            self.client.play(vec![welcome.unpack(Duration::ZERO)], Duration::ZERO);
            self.unrestored = Some(key_frame.state);
        }
    }

    fn skip_to_goal(&mut self) {
        if self.position < self.goal {
            self.run_until(self.goal);
            self.client.world.client_mut().events_mut().clear();
        }
    }

    fn run_until(&mut self, time: Duration) {
        let (time, level) = (time.min(self.length()), self.client.world.level().epoch());
        while self.position < time && self.client.world.level().epoch() == level {
            let next = self.feed.next_time().map_or(time, |next| time.min(next));
            let silence = if self.position > self.heard_at + SILENCE {
                next.saturating_sub(self.position)
            } else {
                STEP
            };
            let dt = STEP.max(silence).min(time - self.position);
            self.position += dt;
            self.step(dt);
        }
    }

    fn step(&mut self, mut dt: Duration) {
        if let Some(state) = self.unrestored.take() {
            self.client.restore(&state);
            self.client.play(Vec::new(), Duration::ZERO);
        }
        let (mut packets, mut bytes) = (Vec::new(), 0);
        while let Some((time, kept)) = self.feed.take_due(self.position) {
            (self.heard_at, bytes) = (time, bytes + kept.weight());
            packets.push(kept.unpack(time.saturating_sub(self.origin)));
            if bytes > BATCH_BYTES {
                self.client.play(std::mem::take(&mut packets), std::mem::take(&mut dt));
                bytes = 0;
            }
        }
        self.client.play(packets, dt);
    }

    /// Stops time, or lets it run again.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    /// Whether time is stopped.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// 1 is real time. It is held between 0 and 1,000, and NaN counts as 0.
    pub fn set_speed(&mut self, speed: f32) {
        self.speed = if speed > 0.0 { speed.min(MAX_SPEED) } else { 0.0 };
    }

    /// How fast it plays.
    pub fn speed(&self) -> f32 {
        self.speed
    }

    /// The time from the start.
    pub fn position(&self) -> Duration {
        self.position
    }

    /// The replay's duration, and half a second in which views come to rest.
    pub fn length(&self) -> Duration {
        self.replay.duration + CODA
    }

    /// Whether it has reached its length.
    pub fn is_over(&self) -> bool {
        self.position >= self.length()
    }

    /// Why the rest of the file cannot be read, if that has failed since it was opened. Time runs on
    /// without packets, until a seek starts a new client.
    pub fn error(&self) -> Option<&ReplayError> {
        self.feed.error()
    }

    /// The client. If it has a `disconnect_reason`, the packets made no sense to it.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The client, to drain its events or to load a level.
    pub fn client_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl Debug for Playback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Playback").field("position", &self.position).finish_non_exhaustive()
    }
}
