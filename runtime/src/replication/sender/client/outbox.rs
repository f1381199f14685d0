//! One client's connection, and the reliable messages that are written to it.

use crate::channel::{Channel, Lane, MAX_SERVER_MESSAGE_BYTES};
use crate::files;
use crate::replication::Down;
use crate::replication::sender::compressor::Compressor;
use crate::transport::{Cause, Disconnect};
use crate::wire::BitWriter;

pub(crate) struct Outbox {
    channel: Channel,
    /// For the main and the bulk stream: the last tick written, and where it ends.
    clocks: [u64; 2],
    ends: [u64; 2],
    files: Option<Box<files::Sender>>,
    failure: Option<Disconnect>,
}

impl Outbox {
    pub(crate) fn new(channel: Channel) -> Self {
        Self { channel, clocks: [0; 2], ends: [0; 2], files: None, failure: None }
    }

    #[inline]
    pub(crate) fn channel(&self) -> &Channel {
        &self.channel
    }

    #[inline]
    pub(crate) fn channel_mut(&mut self) -> &mut Channel {
        &mut self.channel
    }

    /// Returns the position in the stream at which the message ends.
    pub(crate) fn send(&mut self, lane: Lane, message: &Down, body: Option<&BitWriter>) -> u64 {
        let mut writer = message.header(&mut self.clocks[lane as usize]);
        if let Some(body) = body {
            writer.append(body);
        }
        self.write(lane, &writer)
    }

    /// [`Self::send`] for a state, which is compressed if that pays. Also returns the bits that its body took.
    pub(crate) fn send_state(
        &mut self,
        lane: Lane,
        (message, body): (&Down, &BitWriter),
        compressor: &Compressor,
    ) -> (u64, usize) {
        // The limit is on what the client unpacks.
        let is_within_limit = body.len_bits() <= MAX_SERVER_MESSAGE_BYTES * 8;
        let Some(packed) = is_within_limit.then(|| compressor.pack(body)).flatten() else {
            return (self.send(lane, message, Some(body)), body.len_bits());
        };
        let writer = message.with_compressed(&mut self.clocks[lane as usize], &packed);
        (self.write(lane, &writer), packed.len() * 8)
    }

    fn write(&mut self, lane: Lane, message: &BitWriter) -> u64 {
        let bytes = message.to_bytes();
        if bytes.len() > MAX_SERVER_MESSAGE_BYTES {
            let limit = MAX_SERVER_MESSAGE_BYTES >> 20;
            let message = format!("one actor's state takes over {limit} MiB");
            self.fail(Disconnect::new(Cause::Overloaded, message));
        } else {
            self.ends[lane as usize] = self.channel.send_reliable(lane, &bytes);
        }
        self.ends[lane as usize]
    }

    pub(crate) fn files(&mut self) -> &mut files::Sender {
        self.files.get_or_insert_default()
    }

    #[inline]
    pub(crate) fn send_files(&mut self) {
        if let Some(files) = &mut self.files {
            files.send(&mut self.channel);
        }
    }

    /// Carries on over the connection of `claimant`.
    pub(crate) fn resume(&mut self, claimant: Channel) {
        let reason =
            Disconnect::new(Cause::Transport, "the session has moved to another connection");
        self.channel.close(&reason);
        self.channel.take_over(claimant);
        if let Some(files) = &mut self.files {
            files.rewind();
        }
    }

    pub(crate) fn clocks(&self) -> [u64; 2] {
        self.clocks
    }

    pub(crate) fn stream_ends(&self) -> [u64; 2] {
        self.ends
    }

    pub(crate) fn has_delivered(&self, [main, bulk]: [u64; 2]) -> bool {
        self.channel.has_delivered(Lane::Main, main) && self.channel.has_delivered(Lane::Bulk, bulk)
    }

    /// The first reason is the one that counts.
    pub(crate) fn fail(&mut self, reason: Disconnect) {
        self.failure.get_or_insert(reason);
    }

    #[inline]
    pub(crate) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    #[inline]
    pub(crate) fn take_failure(&mut self) -> Option<Disconnect> {
        self.failure.take()
    }
}
