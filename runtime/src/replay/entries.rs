//! Lists a replay's packets, and what they meant.

use std::collections::VecDeque;
use std::fmt::Display;
use std::time::Duration;

use super::ReplayError;
use super::decoder::Decoder;
use crate::insight::Event;
use crate::recording::{Reader, Record, Source};

/// An update that has more is decoded in parts.
const MAX_UPDATE_BYTES: usize = 1 << 20;

/// What [`Replay::entries`](super::Replay::entries) gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Entry {
    /// A packet of so many bytes, without the driver's headers.
    Packet(u32),
    /// Something that the packets before it meant.
    Event(Event),
}

type Item = Result<(Duration, Entry), ReplayError>;

fn undecodable(reason: impl Display) -> ReplayError {
    ReplayError::Undecodable(reason.to_string())
}

struct Walk {
    reader: Reader,
    /// `None` if the file has the events themselves.
    decoder: Option<Decoder>,
    /// Of the update that is being decoded.
    time: Duration,
    bytes: usize,
}

impl Walk {
    fn new(source: &Source) -> Result<Self, ReplayError> {
        let (header, reader) = source.read_from_start()?;
        let decoder =
            header.types.map(|types| Decoder::new(types, header.entities.unwrap_or_default()));
        let decoder = decoder.transpose().map_err(undecodable)?;
        Ok(Self { reader, decoder, time: Duration::ZERO, bytes: 0 })
    }

    /// Adds the entries of the next record, and says whether there was one.
    fn step(&mut self, ready: &mut VecDeque<Item>) -> Result<bool, ReplayError> {
        let record = self.reader.next()?;
        if record.is_none() || self.reader.time() != self.time || self.bytes > MAX_UPDATE_BYTES {
            self.decode(ready, Decoder::end_update)?;
            (self.time, self.bytes) = (self.reader.time(), 0);
        }
        match record {
            Some(Record::Packet(kept)) => {
                ready.push_back(Ok((self.time, Entry::Packet(kept.bytes))));
                self.bytes += kept.weight();
                let (packet, messages) = kept.unpack(self.time);
                self.decode(ready, |decoder| decoder.read_packet(&packet, messages))?;
            }
            Some(Record::Known(known)) => {
                self.decode(ready, |decoder| decoder.read_known(known))?
            }
            Some(Record::Event(event)) => ready.push_back(Ok((self.time, Entry::Event(event)))),
            Some(Record::KeyFrame(_)) => {}
            None => return Ok(false),
        }
        Ok(true)
    }

    fn decode<E: Display>(
        &mut self,
        ready: &mut VecDeque<Item>,
        work: impl FnOnce(&mut Decoder) -> Result<(), E>,
    ) -> Result<(), ReplayError> {
        let Some(decoder) = &mut self.decoder else { return Ok(()) };
        let outcome = work(decoder);
        ready.extend(decoder.take_events().map(|event| Ok((self.time, Entry::Event(event)))));
        outcome.map_err(undecodable)
    }
}

/// An error is the last item.
pub(super) fn of(source: &Source) -> impl Iterator<Item = Item> + use<> {
    let mut ready = VecDeque::new();
    let mut walk = Walk::new(source).map_err(|error| ready.push_back(Err(error))).ok();
    std::iter::from_fn(move || {
        while ready.is_empty() {
            let outcome = walk.as_mut()?.step(&mut ready);
            if outcome != Ok(true) {
                walk = None;
            }
            if let Err(error) = outcome {
                ready.push_back(Err(error));
            }
        }
        ready.pop_front()
    })
}
