//! Feeds a replay to a client, at any speed.

use std::fmt::{self, Debug};
use std::iter::Peekable;
use std::time::Duration;

use super::{Replay, ReplayError};
use crate::client::{Client, ClientConfig};
use crate::recording::{Kept, Record};
use crate::world::Schema;

/// The most time in one update of the client, so that its ticks and the packets stay in step.
const STEP: Duration = Duration::from_millis(50);
/// Played after the last packet, so that views arrive at its state.
const CODA: Duration = Duration::from_millis(500);
/// After so long without a packet, the rest of the silence passes in one update.
const SILENCE: Duration = Duration::from_secs(5);
/// The packets that the client is given at once.
const BATCH_BYTES: usize = 1 << 20;
const MAX_SPEED: f32 = 1000.0;

type Packets = Peekable<Box<dyn Iterator<Item = (Duration, Kept)> + Send + Sync>>;

/// A [`Client`] that a replay drives. Update this in place of the client.
///
/// The client runs the game's code as a spectator's would. Its calls to the server go nowhere, and
/// the actors that it owned are simulated proxies.
pub struct Playback {
    replay: Replay,
    new_client: Box<dyn FnMut() -> Client + Send + Sync>,
    client: Client,
    packets: Packets,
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
    /// hooks and level actors. It gets another after each seek backwards.
    ///
    /// # Errors
    ///
    /// If the replay was recorded with another schema.
    pub fn play(
        &self,
        schema: &Schema,
        config: ClientConfig,
        mut prepare: impl FnMut(&mut Client) + Send + Sync + 'static,
    ) -> Result<Playback, ReplayError> {
        if let Some(difference) = self.schema.differences(&schema.export()).into_iter().next() {
            return Err(ReplayError::OtherSchema(difference));
        }
        let (schema, protocol) = (schema.clone(), self.protocol);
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
            packets: self.packets(),
            position,
            heard_at: position,
            goal: position,
            speed: 1.0,
            is_paused: false,
        })
    }

    fn packets(&self) -> Packets {
        let packets = self.records().filter_map(|(time, record)| {
            if let Record::Packet(kept) = record { Some((time, kept)) } else { None }
        });
        (Box::new(packets) as Box<dyn Iterator<Item = _> + Send + Sync>).peekable()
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
    /// Going back starts a new client and plays it from the beginning, so it takes time in
    /// proportion to `time`. A seek stops where the level changes, and goes on in the next update that
    /// is not paused.
    pub fn seek(&mut self, time: Duration) {
        if time < self.position {
            (self.client, self.packets, self.position) =
                ((self.new_client)(), self.replay.packets(), Duration::ZERO);
            self.heard_at = Duration::ZERO;
        }
        self.goal = time.min(self.length());
        self.skip_to_goal();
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
            let next = self.packets.peek().map_or(time, |(next, _)| time.min(*next));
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
        let mut bytes = 0;
        while let Some((time, kept)) = self.packets.next_if(|(time, _)| *time <= self.position) {
            (self.heard_at, bytes) = (time, bytes + kept.weight());
            self.client.recorded.push(kept.unpack(time));
            if bytes > BATCH_BYTES {
                self.client.update(std::mem::take(&mut dt));
                bytes = 0;
            }
        }
        self.client.update(dt);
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
