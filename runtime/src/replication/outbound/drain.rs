//! Brings one client wholly up to date between two sends, for the end of a recording.

use std::time::Duration;

use super::Publisher;
use crate::transport::Disconnect;
use crate::world::{Seat, World};

impl Publisher {
    /// Queues the changes that an update rate or a tolerance has held back from a client.
    pub(crate) fn release_held_changes(&mut self, world: &mut World, seat: Seat) {
        for handle in self.subscribers[seat].records.open.iter().collect::<Vec<_>>() {
            if world.entries[self.subscribers[seat].records[handle].slot].settings.dormant {
                continue;
            }
            self.capture_for(world, seat, handle);
            let subscriber = &mut self.subscribers[seat];
            subscriber.records.add_news(handle, subscriber.records.reckoned.contains(handle));
            subscriber.enqueue_news(handle);
        }
    }

    /// Reads a client's acknowledgements `dt` later, and sends what they make room for. Says whether
    /// the client has everything.
    pub(crate) fn send_rest(
        &mut self,
        world: &mut World,
        seat: Seat,
        dt: Duration,
    ) -> Result<bool, Disconnect> {
        let (subscriber, shared) = (&mut self.subscribers[seat], &mut self.shared);
        subscriber.channel.advance(dt);
        subscriber.channel.receive(|_, _| Ok(()))?;
        subscriber.take_fates(&mut shared.versions);
        subscriber.take_deliveries(shared);
        if subscriber.has_everything() {
            return Ok(true);
        }
        subscriber.choose(world, shared, None);
        subscriber.transmit(world, &shared.cache.arena);
        subscriber.release_turns(&mut shared.versions);
        shared.cache.clear(&mut shared.versions);
        subscriber.failure.take().map_or(Ok(false), Err)
    }
}
