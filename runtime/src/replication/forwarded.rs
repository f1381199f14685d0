//! One move's recent arguments, as the server passes them on to the clients that predict its actor.

use super::MAX_MOVE_BYTES;
use super::message::check_tick;
use crate::wire::{BitReader, BitWriter, Malformed, SmallBytes};

pub(crate) const MAX_INPUT_CHANGES: usize = 8;

/// From one of the server's ticks on, the move has these arguments, or is not made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InputChange {
    pub(crate) tick: u64,
    pub(crate) arguments: Option<SmallBytes>,
}

/// The body of a `Down::Forwarded`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Forwarded {
    /// The tick in which it was sent, by which one that was overtaken is known.
    pub(crate) sent_in: u64,
    /// In rising order of their ticks. They replace all that was known from the first on.
    pub(crate) changes: Vec<InputChange>,
}

impl Forwarded {
    pub(crate) fn write(&self, writer: &mut BitWriter) {
        writer.write_sized(self.sent_in, u64::BITS);
        writer.write_golomb(self.changes.len() as u64 - 1, 0);
        let mut previous = self.sent_in;
        for InputChange { tick, arguments } in &self.changes {
            writer.write_after(*tick, &mut previous);
            writer.flag(arguments.is_some());
            if let Some(arguments) = arguments {
                writer.write_blob(arguments);
            }
        }
    }

    pub(crate) fn read(mut reader: BitReader) -> Result<Self, Malformed> {
        let sent_in = reader.read_sized(u64::BITS)?;
        let (mut previous, mut changes) = (sent_in, Vec::new());
        for _ in 0..=reader.read_up_to(MAX_INPUT_CHANGES - 1, 0)? {
            let tick = check_tick(reader.read_after(&mut previous)?)?;
            let arguments = reader.flag()?.then(|| reader.read_blob(MAX_MOVE_BYTES)).transpose()?;
            changes.push(InputChange { tick, arguments: arguments.map(Into::into) });
        }
        if !changes.is_sorted_by(|a, b| a.tick < b.tick) {
            return Err(Malformed("forwarded moves are out of order"));
        }
        reader.finish().map(|()| Self { sent_in, changes })
    }
}
