//! The packets that a playback has yet to give to its client.

use std::time::Duration;

use super::ReplayError;
use crate::recording::{Bookmark, Kept, Reader, Record, Source};
use crate::replication::KeyFrame;

pub(super) struct Feed {
    /// `None` at the end of the file, and after an error.
    reader: Option<Reader>,
    next: Option<(Duration, Kept)>,
    error: Option<ReplayError>,
}

impl Feed {
    fn new(reader: Result<Reader, ReplayError>) -> Self {
        let mut feed =
            Self { error: reader.as_ref().err().cloned(), reader: reader.ok(), next: None };
        feed.read_next();
        feed
    }

    pub(super) fn from_start(source: &Source) -> Self {
        Self::new(source.read_from_start().map(|(_, reader)| reader))
    }

    /// The packets after a key frame, and that if it can be read.
    pub(super) fn from(source: &Source, bookmark: Bookmark) -> (Self, Option<KeyFrame>) {
        let mut reader = source.read_from(bookmark);
        let error = match reader.next() {
            Ok(Some(Record::KeyFrame(key_frame))) => {
                return (Self::new(Ok(reader)), Some(key_frame));
            }
            Ok(_) => ReplayError::Io("it has changed since it was opened".to_owned()),
            Err(error) => error,
        };
        (Self::new(Err(error)), None)
    }

    fn read_next(&mut self) {
        while let Some(reader) = self.reader.as_mut().filter(|_| self.next.is_none()) {
            match reader.next() {
                Ok(Some(Record::Packet(kept))) => self.next = Some((reader.time(), kept)),
                Ok(Some(_)) => {}
                end => (self.reader, self.error) = (None, end.err()),
            }
        }
    }

    pub(super) fn next_time(&self) -> Option<Duration> {
        self.next.as_ref().map(|(time, _)| *time)
    }

    /// The next packet, if it came by `time`.
    pub(super) fn take_due(&mut self, time: Duration) -> Option<(Duration, Kept)> {
        let due = self.next.take_if(|(next, _)| *next <= time)?;
        self.read_next();
        Some(due)
    }

    pub(super) fn error(&self) -> Option<&ReplayError> {
        self.error.as_ref()
    }
}
