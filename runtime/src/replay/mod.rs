//! Plays what [`Client::record`](crate::Client::record) or [`Server::record`](crate::Server::record) wrote.
//!
//! ```no_run
//! # use std::time::Duration;
//! # let schema = netrole::Schema::new("game");
//! use netrole::replay::Replay;
//!
//! let replay = Replay::from_bytes(std::fs::read("match.replay")?)?;
//! let mut playback = replay.play(&schema, Default::default(), |client| {
//!     // Insert resources and place level actors, as for any client.
//! })?;
//! playback.seek(Duration::from_secs(60));
//! while !playback.is_over() {
//!     playback.update(Duration::from_millis(16));
//!     // Draw `playback.client()`.
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod playback;

use std::fmt::{self, Debug};
use std::time::Duration;

use bytes::Bytes;

pub use playback::Playback;

pub use crate::recording::ReplayError;

use crate::insight::{Event, ExportedSchema};
use crate::recording::{Reader, Record};
use crate::replication::Protocol;

/// A recording whose every byte has been checked. Clones share the bytes.
#[derive(Clone)]
pub struct Replay {
    file: Bytes,
    schema: ExportedSchema,
    duration: Duration,
    is_cut: bool,
    protocol: Protocol,
}

/// What [`Replay::entries`] gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Entry {
    /// A packet of so many bytes, without the driver's headers.
    Packet(u32),
    /// Something that the packets before it meant.
    Event(Event),
}

impl Replay {
    /// Takes a file's content. One that was cut short, as by a crash, lasts until the cut.
    ///
    /// # Errors
    ///
    /// If it is some other file, is from a later release, or is damaged.
    pub fn from_bytes(file: impl Into<Bytes>) -> Result<Self, ReplayError> {
        let file = file.into();
        let mut reader = Reader::new(file.clone())?;
        let Some(Record::Schema(text)) = reader.next()? else {
            return Err(ReplayError::NotAReplay);
        };
        let schema = text.parse().map_err(|_| ReplayError::NotAReplay)?;
        while reader.next()?.is_some() {}
        Ok(Self {
            file,
            schema,
            duration: reader.time,
            is_cut: reader.is_cut(),
            protocol: reader.protocol,
        })
    }

    /// That of the game that recorded it.
    pub fn schema(&self) -> &ExportedSchema {
        &self.schema
    }

    /// The time until its last packet.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Whether the file ends in the middle of a write.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// All that was received, each with its time. This needs no game.
    pub fn entries(&self) -> impl Iterator<Item = (Duration, Entry)> + use<> {
        self.records().filter_map(|(time, record)| match record {
            Record::Packet(kept) => Some((time, Entry::Packet(kept.bytes))),
            Record::Event(event) => Some((time, Entry::Event(event))),
            Record::Schema(_) | Record::Time(_) => None,
        })
    }

    fn records(&self) -> impl Iterator<Item = (Duration, Record)> + Send + Sync + use<> {
        // It has been read through once, so nothing fails.
        let mut reader = Reader::new(self.file.clone()).ok();
        std::iter::from_fn(move || {
            let reader = reader.as_mut()?;
            reader.next().ok()?.map(|record| (reader.time, record))
        })
    }
}

impl Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("duration", &self.duration).finish_non_exhaustive()
    }
}
