//! Plays what [`Client::record`](crate::Client::record) or [`Server::record`](crate::Server::record) wrote.
//!
//! ```no_run
//! # use std::time::Duration;
//! # let schema = netrole::Schema::new("game");
//! use netrole::replay::Replay;
//!
//! let replay = Replay::open(std::fs::File::open("match.replay")?)?;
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

mod catalogue;
mod decoder;
mod described;
mod entries;
mod feed;
mod playback;

use std::fmt::{self, Debug};
use std::io::{Cursor, Read, Seek};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

pub use entries::Entry;
pub use playback::Playback;

pub use crate::recording::ReplayError;

use crate::insight::ExportedSchema;
use crate::recording::{Bookmark, Record, Source};

/// A recording whose every byte has been checked. Clones share the file.
#[derive(Clone)]
pub struct Replay {
    source: Source,
    schema: ExportedSchema,
    duration: Duration,
    is_cut: bool,
    key_frames: Arc<[Bookmark]>,
}

impl Replay {
    /// Reads a file through once to check it, and then reads its parts as they are needed. One that
    /// was cut short, as by a crash, lasts until the cut.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is some other file, is from a later release, or is damaged.
    pub fn open(file: impl Read + Seek + Send + 'static) -> Result<Self, ReplayError> {
        let source = Source::new(file)?;
        let (header, mut reader) = source.read_from_start()?;
        let schema = header.schema.parse().map_err(|_| ReplayError::NotAReplay)?;
        let mut key_frames = Vec::new();
        while let Some(record) = reader.next()? {
            if let Record::KeyFrame(_) = record {
                key_frames.push(reader.bookmark());
            }
        }
        let (duration, is_cut) = (reader.time(), reader.is_cut());
        Ok(Self { source, schema, duration, is_cut, key_frames: key_frames.into() })
    }

    /// [`Self::open`] for a file's content.
    ///
    /// # Errors
    ///
    /// If it is some other file, is from a later release, or is damaged.
    pub fn from_bytes(file: impl Into<Bytes>) -> Result<Self, ReplayError> {
        Self::open(Cursor::new(file.into()))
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

    /// The times from which a [seek](Playback::seek) can start, besides zero.
    pub fn key_frames(&self) -> impl Iterator<Item = Duration> {
        self.key_frames.iter().map(Bookmark::time)
    }

    /// All that was received, each with its time. This needs no game. It ends early where
    /// [`Self::try_entries`] gives an error.
    pub fn entries(&self) -> impl Iterator<Item = (Duration, Entry)> + use<> {
        self.try_entries().map_while(Result::ok)
    }

    /// [`Self::entries`], which ends with an error if the file can no longer be read or a packet in
    /// it cannot be decoded.
    pub fn try_entries(
        &self,
    ) -> impl Iterator<Item = Result<(Duration, Entry), ReplayError>> + use<> {
        entries::of(&self.source)
    }
}

impl Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("duration", &self.duration).finish_non_exhaustive()
    }
}
