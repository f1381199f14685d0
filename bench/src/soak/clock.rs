//! The model's game time, which follows the script's pauses and time scales.

use std::ops::RangeInclusive;
use std::time::Duration;

use netrole::prelude::*;

use super::actors::Beats;

/// Its times are in ticks of the usual length. The script's scales make them exact.
pub struct GameClock {
    rate: f64,
    first_tick: u64,
    /// The last tick before the present pace, and the game time then.
    changed_in: u64,
    passed: f64,
    scale: f32,
    is_paused: bool,
}

impl GameClock {
    pub fn new(rate: u32, first_tick: u64) -> Self {
        let (rate, changed_in) = (rate.into(), first_tick);
        Self { rate, first_tick, changed_in, passed: 0.0, scale: 1.0, is_paused: false }
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// For a tick since the last change of pace.
    pub fn at(&self, tick: u64) -> f64 {
        let speed = if self.is_paused { 0.0 } else { f64::from(self.scale) };
        self.passed + (tick - self.changed_in) as f64 * speed
    }

    /// The times by which something that is to take `delay` from now may, and must, have happened.
    pub fn due(&self, tick: u64, delay: Duration) -> RangeInclusive<f64> {
        let end = self.at(tick) + delay.as_secs_f64() * self.rate;
        // It may begin between ticks, and both ends are rounded up to whole ones.
        let slack = if self.changed_in == self.first_tick { 2.0 } else { 5.0 };
        end.floor()..=end.floor() + slack
    }

    fn begin_pace(&mut self, tick: u64) {
        (self.passed, self.changed_in) = (self.at(tick), tick);
    }

    pub fn set_paused(&mut self, server: &mut Server, is_paused: bool) {
        let tick = server.tick();
        self.begin_pace(tick);
        self.is_paused = is_paused;
        server.set_paused(is_paused);
        server.resource_mut::<Beats>().unwrap().paused_after = is_paused.then_some(tick);
    }

    pub fn set_scale(&mut self, server: &mut Server, scale: f32) {
        self.begin_pace(server.tick());
        self.scale = scale;
        server.set_time_scale(scale).unwrap();
    }

    pub fn check_frame(&self, server: &Server) {
        let expected = self.at(server.tick()) / self.rate;
        let start = Duration::from_secs(self.first_tick) / self.rate as u32;
        let told = server.game_time().saturating_sub(start).as_secs_f64();
        assert!((told - expected).abs() < 0.001, "the game time is {told} for {expected}");
        let given = server.resource::<Beats>().unwrap().seconds;
        let is_right = given.iter().all(|it| (it - expected).abs() < 0.001);
        assert!(is_right, "hooks, tick methods and physics had {given:?} s of {expected}");
    }

    pub fn check_at_rest(&self, server: &Server, client: &Client) {
        let me = client.id().unwrap();
        let pace = (client.is_paused(), client.time_scale());
        assert_eq!(pace, (self.is_paused, self.scale), "the pace on {me}");
        let error = client.game_time().abs_diff(server.game_time());
        let allowed = if self.is_paused { 0.0 } else { 0.5 * self.scale };
        assert!(error.as_secs_f32() <= allowed, "the game time of {me} is out by {error:?}");
    }
}
