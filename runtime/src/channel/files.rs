//! Carries the frames of files, on the driver's stream or in packets, with what the game leaves.

use std::time::Duration;

use super::budget::Budget;
use super::stream::{Inbound, frame_length};
use super::{Channel, Lane};
use crate::wire::Malformed;

/// The most bytes of a file that one frame has.
pub(crate) const MAX_FRAME_BYTES: usize = 16 << 10;
/// What the lane's and the stream's readers accept, with room for a frame's header.
pub(super) const MAX_FRAMED_BYTES: usize = MAX_FRAME_BYTES + 64;
const BANK: Duration = Duration::from_millis(50);

/// What a connection needs only once it carries files.
pub(super) struct Files {
    pub(super) budget: Budget,
    streamed: Inbound,
}

impl Files {
    fn new() -> Box<Self> {
        Box::new(Self { budget: Budget::new(0), streamed: Inbound::new(MAX_FRAMED_BYTES) })
    }
}

impl Channel {
    /// Adds to the files' budget for the time that has passed.
    pub(super) fn refill_files(&mut self, dt: Duration) {
        let budget = &mut self.files.get_or_insert_with(Files::new).budget;
        let is_spent = budget.available_bytes() == 0;
        let ceiling = self.limits.file_bytes_per_second.into();
        let rate = self.congestion.revise_files(self.now.as_secs_f64(), is_spent, ceiling);
        budget.refill(dt, rate as u32, BANK.max(dt));
    }

    /// Says whether a file is under way, during which each send measures the link.
    pub(crate) fn set_has_files(&mut self, has_files: bool) {
        // Frames that were sent again after a change of connection may outlast their file.
        self.has_files = has_files || self.backlog_bytes(Lane::Files) > 0;
        if !self.has_files {
            self.congestion.pause_files();
        }
    }

    /// How many bytes of files to offer now.
    pub(crate) fn room_for_files(&self) -> usize {
        let Some(files) = self.files.as_ref().filter(|_| self.handshake.is_done()) else {
            return 0;
        };
        files
            .budget
            .available_bytes()
            .saturating_sub(self.outbound[Lane::Files as usize].ready_bytes())
    }

    pub(crate) fn send_file_frame(&mut self, frame: &[u8]) {
        match self.files.as_mut().filter(|_| self.connection.has_stream()) {
            Some(files) => {
                let framed: Vec<u8> =
                    frame_length(frame.len()).chain(frame.iter().copied()).collect();
                files.budget.spend(framed.len());
                self.stats.bytes_sent += framed.len() as u64;
                self.connection.send_on_stream(framed.into());
            }
            None => _ = self.send_reliable(Lane::Files, frame),
        }
    }

    pub(crate) fn next_file_frame(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        if let Some(frame) = self.next_reliable(Lane::Files)? {
            return Ok(Some(frame));
        }
        loop {
            if let Some(frame) = self
                .files
                .as_mut()
                .map(|files| files.streamed.next_message())
                .transpose()?
                .flatten()
            {
                return Ok(Some(frame));
            }
            let Some(bytes) = self.connection.receive_from_stream() else { return Ok(None) };
            self.stats.bytes_received += bytes.len() as u64;
            self.files.get_or_insert_with(Files::new).streamed.extend(&bytes);
        }
    }
}
