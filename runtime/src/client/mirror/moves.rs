//! Repeats the moves that may not have arrived.
//!
//! Each goes in two packets in a row, which mends a single loss at once, and then in every third.

use std::collections::VecDeque;

use crate::channel::{Channel, Payload};
use crate::insight::DropReason;
use crate::replication::{Move, Up, write_move};
use crate::transport::Disconnect;
use crate::wire::{BitReader, BitWriter};
use crate::world::{World, rpc};

const FULL_EVERY: u64 = 3;
/// From this loss on, runs of lost packets are common enough for each packet to have all moves.
const HEAVY_LOSS: f32 = 0.08;

#[derive(Default)]
pub(super) struct MoveSender {
    /// The first serial and the last move in each packet that awaits its delivery status.
    packets: VecDeque<(u64, Move)>,
    /// The last move of the newest packet that has arrived.
    base: Option<Move>,
    last_sent: u64,
    /// How many sends have had new moves, and the last serial before the latest of them.
    sends: u64,
    sent_twice: u64,
}

struct Repeats<'a> {
    moves: &'a [Move],
    allowance_bytes: usize,
    /// Whether they get a packet of their own. If not, they still go in any packet that is sent, so
    /// that no call overtakes them.
    is_due: bool,
    sending: &'a mut MoveSender,
}

impl Payload for Repeats<'_> {
    fn remaining_bytes(&self) -> usize {
        if self.is_due { self.allowance_bytes.min(2 * self.moves.len()) } else { 0 }
    }

    fn write(&mut self, packet: &mut BitWriter, limit_bits: usize) -> bool {
        let (start, mut count) = (packet.len_bits(), 0);
        while count < self.moves.len() && packet.len_bits() - start < self.allowance_bytes * 8 {
            let before = packet.len_bits();
            write_move(
                &self.moves[count],
                &self.moves[..count],
                self.sending.base.as_ref(),
                packet,
            );
            if packet.len_bits() > limit_bits {
                packet.truncate(before);
                break;
            }
            count += 1;
        }
        let (written, rest) = self.moves.split_at(count);
        self.moves = rest;
        self.allowance_bytes =
            self.allowance_bytes.saturating_sub((packet.len_bits() - start).div_ceil(8));
        if let Some((first, last)) = written.first().zip(written.last()) {
            self.sending.packets.push_back((first.serial, last.clone()));
            self.sending.last_sent = self.sending.last_sent.max(last.serial);
        }
        count > 0
    }
}

impl MoveSender {
    pub(super) fn has_new(&self, world: &World) -> bool {
        world.moves().saved().last_serial() > self.last_sent
    }

    /// Sends the client's packets. Moves get one of their own if one `is_due`.
    pub(super) fn transmit(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        is_due: bool,
    ) -> Result<(), Disconnect> {
        let (tick, has_new) = (world.tick(), self.has_new(world));
        let saved = world.moves_mut().saved_mut();
        while let Some(status) = channel.next_delivery_status() {
            if let Some((first, last)) = self.packets.pop_front().filter(|_| status.kept) {
                saved.note_delivered(first..=last.serial);
                self.base = Some(last);
            }
        }
        let mut moves = saved.undelivered();
        // A message must not overtake a move.
        let is_full = !has_new
            || self.sends.is_multiple_of(FULL_EVERY)
            || channel.has_unsent_messages()
            || channel.loss() >= HEAVY_LOSS;
        if !is_full {
            moves = &moves[moves.partition_point(|made| made.serial <= self.sent_twice)..];
        }
        let sent_before = self.last_sent;
        let allowance_bytes = if moves.is_empty() { 0 } else { channel.payload_allowance_bytes() };

        channel.transmit(tick, &mut Repeats { moves, allowance_bytes, is_due, sending: self })?;
        if self.last_sent > sent_before {
            (self.sends, self.sent_twice) = (self.sends + 1, sent_before);
        }
        for start in channel.take_dropped() {
            if let Ok(Up::Call { actor, rpc, .. }) = Up::read(&mut BitReader::new(&start)) {
                let rpc = rpc::index_of(world, actor, rpc, None);
                rpc::note_dropped(world, actor, rpc, None, DropReason::NoBandwidth);
            }
        }
        Ok(())
    }
}
