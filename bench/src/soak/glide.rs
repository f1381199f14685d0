//! How far a client's view of the horse may be from the path that the server rewinds along.

use std::time::Duration;

use netrole::prelude::*;

use super::actors::{Carousel, Horse};
use super::script::{Setup, ms};

/// In this time a view makes up for a state that came late.
const GLIDE: Duration = ms(150);
/// What the quantiser and the viewpoint's rounding explain.
const LEAST_LEEWAY: f32 = 0.02;

pub struct Glide {
    /// The longest time between two sends.
    gap: Duration,
    /// The server's time in the carousel's newest state.
    newest: Duration,
    /// The highest time scale since the carousel last moved.
    scale: f32,
    /// For each late state: until when the view glides, and from how far off.
    late: Vec<(Duration, f32)>,
}

impl Glide {
    pub fn new(setup: &Setup) -> Self {
        let ticks = setup.tick_rate.div_ceil(setup.send_rate);
        let gap = Duration::from_secs(ticks.into()) / setup.tick_rate + setup.frame;
        Self { gap, newest: Duration::ZERO, scale: 1.0, late: Vec::new() }
    }

    /// Comes before each frame, and returns by how much a throw may be misjudged.
    pub fn leeway(&mut self, client: &Client, server: &Server, now: Duration) -> f32 {
        self.scale = self.scale.max(server.time_scale());
        let age = client.iter::<Carousel>().next().and_then(|(id, _)| client.age_of(id));
        let newest = age.map_or(self.newest, |age| client.server_time().saturating_sub(age));
        let before = std::mem::replace(&mut self.newest, newest);
        if newest.abs_diff(before) > ms(1) {
            // The view has guessed at the part of the new step that it has already shown.
            let start = before.max(newest.saturating_sub(self.gap));
            let guessed = client.view_time().saturating_sub(start).as_secs_f32();
            self.late.push((now + GLIDE, Horse::SPEED * self.scale * guessed));
        }
        self.late.retain(|(until, _)| now < *until);
        if self.late.is_empty() && age.is_some_and(|age| age > ms(1000)) {
            self.scale = server.time_scale();
        }
        LEAST_LEEWAY + self.late.iter().map(|(_, off)| *off).fold(0.0, f32::max)
    }
}
