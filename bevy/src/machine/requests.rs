//! The requests whose replies have yet to be triggered.

use bevy_ecs::prelude::*;

use crate::registry::Poll;

/// They outlive their server or client, whose end is the reply to each.
#[derive(Resource, Default)]
pub(crate) struct Requests(Vec<Poll>);

impl Requests {
    pub(crate) fn push(&mut self, request: Poll) {
        self.0.push(request);
    }

    /// Triggers the replies that have come, in the order of their requests.
    pub(crate) fn trigger_replies(world: &mut World) {
        let mut waiting = std::mem::take(&mut world.resource_mut::<Self>().0);
        waiting.retain_mut(|poll| !poll(world));
        // An observer may have made more.
        let all = &mut world.resource_mut::<Self>().0;
        waiting.append(all);
        *all = waiting;
    }
}
