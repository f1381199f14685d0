//! The controls of a replay.

use std::time::Duration;

use bevy_ecs::prelude::*;
use netrole::ecs::ComponentIndex;
use netrole::ecs::client as steps;
use netrole::replay::Playback;

use crate::error::NetError;

/// Controls the replay that [`Connect::replay`](crate::Connect::replay) has started. Changes take effect in the next frame.
///
/// ```
/// # use bevy::prelude::*;
/// fn skip_ahead(mut replay: ResMut<netrole_bevy::NetReplay>) {
///     let goal = replay.position() + std::time::Duration::from_secs(10);
///     replay.seek(goal);
/// }
/// ```
#[derive(Resource, Debug)]
pub struct NetReplay {
    /// Time is stopped.
    pub is_paused: bool,
    /// 1 is real time. It is held between 0 and 1,000.
    pub speed: f32,
    position: Duration,
    length: Duration,
    goal: Option<Duration>,
    /// What has yet to be reported.
    error: Option<NetError>,
}

impl NetReplay {
    pub(super) fn of(playback: &Playback) -> Self {
        Self {
            is_paused: false,
            speed: 1.0,
            position: playback.position(),
            length: playback.length(),
            goal: None,
            error: None,
        }
    }

    /// The time from the start.
    pub fn position(&self) -> Duration {
        self.position
    }

    /// The position at which it is over.
    pub fn length(&self) -> Duration {
        self.length
    }

    /// Whether it has reached its length.
    pub fn is_over(&self) -> bool {
        self.position >= self.length
    }

    /// Goes to a time from the start. Calls on the way are not triggered. Going back, or far ahead, despawns all of the
    /// server's entities and spawns them anew.
    pub fn seek(&mut self, position: Duration) {
        self.goal = Some(position);
    }

    /// Plays one frame. If that was a seek, it returns the types of component that are no longer in use.
    pub(super) fn play(
        &mut self,
        playback: &mut Playback,
        dt: Duration,
    ) -> Option<Vec<ComponentIndex>> {
        playback.set_paused(self.is_paused);
        playback.set_speed(self.speed);
        let (goal, had_failed) = (self.goal.take(), playback.error().is_some());
        let in_use = |playback: &Playback| steps::components_in_use(playback.client());
        let before = goal.map(|_| in_use(playback));
        match goal {
            Some(goal) => playback.seek(goal),
            None => playback.update(dt),
        }
        self.position = playback.position();
        let error = playback.error().filter(|_| !had_failed);
        self.error = error.map(|error| NetError::Replay(error.to_string()));
        before.map(|before| before.difference(&in_use(playback)).copied().collect())
    }

    pub(super) fn take_error(&mut self) -> Option<NetError> {
        self.error.take()
    }
}
