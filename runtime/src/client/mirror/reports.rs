//! Tells the server, in order, what a client has placed and unloaded, and when it has loaded a level.

use std::collections::VecDeque;

use crate::channel::{Channel, Lane};
use crate::replication::{Placement, Up};
use crate::schema::AnyId;
use crate::wire::BitWriter;
use crate::world::World;

/// A message ends with the entry that takes it past this, and so stays below any limit on size.
const FULL_BITS: usize = 400 * 8;
/// In seconds: how long reports may hold up a reliable call, which shares their stream.
const MAX_DELAY: f32 = 0.25;

pub(super) enum Report {
    Placed(AnyId, Placement),
    Unloaded(AnyId),
    Loaded { epoch: u32 },
}

impl Report {
    fn epoch(&self) -> u32 {
        match self {
            Self::Placed(id, _) | Self::Unloaded(id) => id.level_epoch(),
            Self::Loaded { epoch } => *epoch,
        }
    }
}

/// Those that have yet to be sent.
#[derive(Default)]
pub(super) struct Reports(VecDeque<Report>);

impl Reports {
    pub(super) fn push(&mut self, report: Report) {
        self.0.push_back(report);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sends nothing until the client is admitted, because the server would refuse it.
    pub(super) fn send(&mut self, world: &World, channel: &mut Channel) {
        if self.0.is_empty() {
            return;
        }
        let epoch = world.level().epoch();
        while self.0.pop_front_if(|report| report.epoch() != epoch).is_some() {}
        let max_backlog_bytes = (channel.stats().send_limit as f32 * MAX_DELAY) as usize;
        while world.client().id().is_some()
            && channel.backlog_bytes(Lane::Main) <= max_backlog_bytes
            && let Some(message) = self.take_message(world)
        {
            channel.send_reliable(Lane::Main, &message.to_bytes());
        }
    }

    fn take_message(&mut self, world: &World) -> Option<BitWriter> {
        let message = match *self.0.front()? {
            Report::Placed(..) => return Some(self.take_placements(world)),
            Report::Unloaded(id) => Up::Unloaded(id),
            Report::Loaded { epoch } => Up::Loaded { epoch },
        };
        self.0.pop_front();
        Some(message.header())
    }

    fn take_placements(&mut self, world: &World) -> BitWriter {
        let (mut message, mut previous) = (Up::Placed { epoch: world.level().epoch() }.header(), 0);
        while message.len_bits() < FULL_BITS
            && let Some(Report::Placed(id, placement)) =
                self.0.pop_front_if(|report| matches!(report, Report::Placed(..)))
        {
            placement.write(id.level_key(), previous, world.schema().kinds().len(), &mut message);
            previous = id.level_key();
        }
        message
    }
}
