//! The server's end of one client's files.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read};

use super::frame::{Frame, Report};
use super::{FRAME_COST, Transfer, TransferError, WINDOW_BYTES};
use crate::channel::{Channel, MAX_FRAME_BYTES};
use crate::wire::Malformed;

/// Smaller frames would be mostly header.
const MIN_FRAME_BYTES: usize = 512;

struct Source {
    transfer: Transfer,
    reader: Box<dyn Read + Send + Sync>,
    /// Once it has begun: the serial of its start, and the bytes still to be read.
    started: Option<(u64, u64)>,
}

struct Unreported {
    bytes: Vec<u8>,
    transfer: Transfer,
    start: u64,
    content_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Sender {
    waiting: VecDeque<Source>,
    unreported: VecDeque<Unreported>,
    /// How many of those the present connection has been given.
    handed_over: usize,
    reported: Report,
    spent: u64,
}

impl Sender {
    pub(crate) fn push(
        &mut self,
        name: &str,
        size: u64,
        reader: Box<dyn Read + Send + Sync>,
    ) -> Transfer {
        let transfer = Transfer::new(name, size);
        self.waiting.push_back(Source { transfer: transfer.clone(), reader, started: None });
        transfer
    }

    /// What was on the old connection's stream may be lost.
    pub(crate) fn rewind(&mut self) {
        self.handed_over = 0;
    }

    pub(crate) fn take_report(&mut self, report: Report) -> Result<(), Malformed> {
        let arrived = report
            .arrived
            .checked_sub(self.reported.arrived)
            .filter(|arrived| *arrived <= self.unreported.len() as u64);
        let arrived = arrived.filter(|_| report.released <= self.spent);
        let arrived =
            arrived.ok_or(Malformed("a client reports files that it was never sent"))? as usize;
        if let Some(declined) =
            report.declined.filter(|_| report.declined != self.reported.declined)
        {
            let unreported =
                self.unreported.iter().map(|frame| (Some(frame.start), &frame.transfer));
            let current = self
                .waiting
                .front()
                .map(|source| (source.started.map(|(start, _)| start), &source.transfer));
            unreported
                .chain(current)
                .filter(|(start, _)| *start == Some(declined))
                .for_each(|(_, transfer)| transfer.cancel());
        }
        self.unreported
            .drain(..arrived)
            .for_each(|frame| frame.transfer.advance(frame.content_bytes));
        (self.handed_over, self.reported) = (self.handed_over.saturating_sub(arrived), report);
        Ok(())
    }

    pub(crate) fn send(&mut self, channel: &mut Channel) {
        while let room @ 1.. = channel.room_for_files()
            && (self.handed_over < self.unreported.len() || self.read_frame(room))
        {
            channel.send_file_frame(&self.unreported[self.handed_over].bytes);
            self.handed_over += 1;
        }
        channel.set_has_files(!self.waiting.is_empty() || !self.unreported.is_empty());
    }

    /// Says whether there was another frame to make.
    fn read_frame(&mut self, room: usize) -> bool {
        let is_void =
            |source: &mut Source| source.started.is_none() && source.transfer.outcome().is_some();
        while self.waiting.pop_front_if(is_void).is_some() {}
        let Some(Source { transfer, reader, started }) = self.waiting.front_mut() else {
            return false;
        };
        let serial = self.reported.arrived + self.unreported.len() as u64;
        // A client that claims to have freed frames that it has not reported gains nothing.
        let is_full = self.spent - self.reported.released >= WINDOW_BYTES
            || self.unreported.iter().map(|frame| frame.content_bytes + FRAME_COST).sum::<u64>()
                >= WINDOW_BYTES;
        let mut buffer = Vec::new();
        let frame = match *started {
            Some(_) if transfer.outcome().is_some() => Frame::Cancelled,
            _ if is_full => return false,
            None => Frame::Start { size: transfer.size(), name: transfer.name() },
            Some((_, left)) => {
                buffer.resize(
                    left.min(room.clamp(MIN_FRAME_BYTES, MAX_FRAME_BYTES) as u64) as usize,
                    0,
                );
                match reader.read(&mut buffer) {
                    Ok(length @ 1..) => Frame::Data(&buffer[..length]),
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::WouldBlock | ErrorKind::Interrupted
                        ) =>
                    {
                        return false;
                    }
                    failure => {
                        let reason = failure.map_or_else(
                            |error| error.to_string(),
                            |_| format!("it ended {left} bytes early"),
                        );
                        transfer.end(Err(TransferError::Unreadable(reason)));
                        Frame::Unreadable
                    }
                }
            }
        };
        let content_bytes = if let Frame::Data(bytes) = frame { bytes.len() as u64 } else { 0 };
        let (start, left) = started.get_or_insert((serial, transfer.size()));
        *left -= content_bytes;
        self.spent += content_bytes + FRAME_COST;
        let (bytes, transfer) = (frame.to_bytes(serial), transfer.clone());
        self.unreported.push_back(Unreported { bytes, transfer, start: *start, content_bytes });
        if *left == 0 || matches!(frame, Frame::Cancelled | Frame::Unreadable) {
            self.waiting.pop_front();
        }
        true
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        let transfers = self.unreported.iter().map(|frame| &frame.transfer);
        for transfer in transfers.chain(self.waiting.iter().map(|source| &source.transfer)) {
            transfer.end(Err(TransferError::Disconnected));
        }
    }
}
