//! A client's end of its files.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;

use super::frame::{Frame, Report};
use super::{FRAME_COST, Transfer, TransferError, WINDOW_BYTES};
use crate::channel::{Channel, MAX_FRAME_BYTES};
use crate::sync::lock;
use crate::wire::Malformed;

const OUT_OF_PLACE: Malformed = Malformed("a part of a file is out of place");

/// A part of the window, which dropping it gives back.
#[derive(Debug)]
struct Lease {
    cost: u64,
    released: Arc<AtomicU64>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.released.fetch_add(self.cost, Ordering::Relaxed);
    }
}

type Chunks = Mutex<VecDeque<(Bytes, Lease)>>;

/// A file that is arriving. It derefs to its [`Transfer`], and dropping it cancels that.
///
/// The server pauses when 4 MiB wait to be taken, in this and all other downloads.
#[derive(Debug)]
pub struct Download {
    transfer: Transfer,
    chunks: Arc<Chunks>,
}

impl Download {
    /// Takes the next bytes that have arrived. The outcome is `Ok` once the last have been taken.
    pub fn next_chunk(&mut self) -> Option<Bytes> {
        let (bytes, _) = lock(&self.chunks).pop_front()?;
        self.transfer.advance(bytes.len() as u64);
        Some(bytes)
    }
}

impl Deref for Download {
    type Target = Transfer;

    fn deref(&self) -> &Transfer {
        &self.transfer
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.transfer.cancel();
    }
}

struct Arriving {
    start: u64,
    left: u64,
    transfer: Transfer,
    chunks: Weak<Chunks>,
}

#[derive(Default)]
pub(crate) struct Receiver {
    /// Those that the game has yet to hear of.
    announced: Vec<(Download, Lease)>,
    current: Option<Arriving>,
    /// Those that have arrived and may not have been taken, in case the game cancels and keeps one.
    whole: Vec<Arriving>,
    received: u64,
    released: Arc<AtomicU64>,
    report: Report,
    reported: Report,
}

impl Receiver {
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Download> + use<> {
        std::mem::take(&mut self.announced).into_iter().map(|(download, _)| download)
    }

    /// Reads what has arrived, and returns a report if the server needs one.
    pub(crate) fn receive(&mut self, channel: &mut Channel) -> Result<Option<Report>, Malformed> {
        while let Some(bytes) = channel.next_file_frame()? {
            let (serial, frame) = Frame::read(&bytes)
                .filter(|(serial, _)| *serial <= self.report.arrived)
                .ok_or(OUT_OF_PLACE)?;
            // After a change of connection, some come twice.
            if serial == self.report.arrived {
                self.report.arrived += 1;
                self.take(serial, frame)?;
            }
        }
        if let Some(current) = self.current.as_ref().filter(|current| current.is_void()) {
            self.report.declined = Some(current.start);
        }
        self.whole.retain(|whole| !whole.is_void());
        self.report.released = self.released.load(Ordering::Relaxed);
        Ok(Some(self.report)
            .filter(|report| std::mem::replace(&mut self.reported, *report) != *report))
    }

    fn take(&mut self, serial: u64, frame: Frame) -> Result<(), Malformed> {
        let cost = FRAME_COST + if let Frame::Data(bytes) = frame { bytes.len() as u64 } else { 0 };
        self.received += cost;
        if self.received - self.released.load(Ordering::Relaxed)
            > WINDOW_BYTES + 2 * MAX_FRAME_BYTES as u64
        {
            return Err(Malformed("the server sent more of a file than there is room for"));
        }
        let lease = Lease { cost, released: Arc::clone(&self.released) };
        match (frame, &mut self.current) {
            (Frame::Start { size, name }, None) => {
                let download =
                    Download { transfer: Transfer::new(name, size), chunks: Arc::default() };
                let (transfer, chunks) =
                    (download.transfer.clone(), Arc::downgrade(&download.chunks));
                transfer.advance(0);
                self.current = Some(Arriving { start: serial, left: size, transfer, chunks });
                self.announced.push((download, lease));
            }
            (Frame::Data(bytes), Some(current)) => {
                current.left = current.left.checked_sub(bytes.len() as u64).ok_or(OUT_OF_PLACE)?;
                if let Some(chunks) = current.chunks.upgrade() {
                    lock(&chunks).push_back((Bytes::copy_from_slice(bytes), lease));
                }
            }
            (Frame::Cancelled, Some(_)) => self.fail(TransferError::Cancelled),
            (Frame::Unreadable, Some(_)) => {
                self.fail(TransferError::Unreadable("on the server".to_owned()))
            }
            _ => return Err(OUT_OF_PLACE),
        }
        self.whole.extend(self.current.take_if(|current| current.left == 0));
        Ok(())
    }

    /// Ends the file that is arriving, if there is one.
    pub(crate) fn fail(&mut self, error: TransferError) {
        if let Some(current) = self.current.take() {
            current.transfer.end(Err(error));
            current.discard();
        }
    }
}

impl Arriving {
    /// Whether it has ended. If so, what waits is dropped, so that it holds up no other file.
    fn is_void(&self) -> bool {
        self.transfer.outcome().inspect(|_| self.discard()).is_some()
    }

    fn discard(&self) {
        self.chunks.upgrade().inspect(|chunks| lock(chunks).clear());
    }
}
