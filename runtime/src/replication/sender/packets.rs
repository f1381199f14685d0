//! Packs one client's chosen updates into packets.

use super::cache::{Cache, Code, RunId};
use super::client::{ClientState, Handles};
use super::encode::{Encoded, Encoder};
use crate::channel::Payload;
use crate::interest::Handle;
use crate::replication::list::{AckedMasks, Cursor, handles_in, locate, max_prefix_bits, ones};
use crate::replication::{Host, Identity};
use crate::schema::Dialect;
use crate::wire::BitWriter;

/// Estimates. The budget is charged the real size, and the next send makes up the difference.
pub(super) const HANDLE_BITS: usize = 4;
pub(super) const IDENTITY_BITS: usize = 10;
/// A block that takes under this share of a packet waits for the next rather than being split, which
/// would spoil the prediction of its mask.
const UNSPLIT_SHARE: usize = 8;

/// The chosen updates of one block.
#[derive(Clone, Copy)]
struct Run {
    block: usize,
    mask: u64,
    /// Those without a base, which name their objects.
    first: u64,
    acked: AckedMasks,
    /// How many `mask` has.
    count: usize,
    /// Of the updates alone.
    bits: usize,
    /// Where the cache has just these updates, if it does.
    cached: Option<RunId>,
}

impl Run {
    /// Takes out its lowest updates, which are those of `mask` and have `codes`.
    #[inline]
    fn split_off(&mut self, mask: u64, codes: &[Code], cache: &Cache) -> Self {
        let bits = codes.iter().map(|code| cache.len_bits(*code)).sum();
        self.mask ^= mask;
        self.bits -= bits;
        self.count -= codes.len();
        self.cached = None;
        Self { mask, count: codes.len(), bits, ..*self }
    }
}

/// A client's updates for one send, encoded and in the order of their handles until they are sent.
#[derive(Default)]
pub(super) struct Batch {
    runs: Vec<Run>,
    codes: Vec<Code>,
    /// About what they will take.
    bits: usize,
    /// Those that no packet has room for.
    oversized: Vec<Handle>,
    /// What the packets have carried: blocks with their masks, and a zero mask after each packet.
    carried: Vec<(usize, u64)>,
}

impl Batch {
    pub(super) fn clear(&mut self) {
        self.runs.clear();
        self.codes.clear();
        self.oversized.clear();
        self.bits = 0;
    }

    /// Starts afresh with the updates of `blocks`, and says whether they fit in `allowance_bits`. If
    /// not, it stops early.
    pub(super) fn fill<H: Host>(
        &mut self,
        client: &ClientState,
        encoder: &mut Encoder<H>,
        blocks: impl Iterator<Item = (usize, u64)>,
        allowance_bits: usize,
    ) -> bool {
        self.clear();
        let capacity_bits = client.outbox.channel().capacity_bits();
        for (block, mask) in blocks.filter(|(_, mask)| *mask != 0) {
            let start = self.codes.len();
            let Encoded { mut bits, are_short, run: cached } =
                encoder.encode_block(block, mask, &mut self.codes);
            if !are_short {
                let codes = handles_in(block, mask).zip(&self.codes[start..]);
                for (handle, code) in codes.filter(|(_, code)| code.short().is_none()) {
                    let own = encoder.len_bits(*code);
                    bits += own.min(capacity_bits);
                    if own + max_prefix_bits(encoder.host()) > capacity_bits {
                        self.oversized.push(handle);
                    }
                }
            }
            let (first, acked) = (mask & !client.acks.based(block), client.acks.masks(block));
            self.runs.push(Run {
                block,
                mask,
                first,
                acked,
                count: self.codes.len() - start,
                bits,
                cached,
            });
            self.bits += bits + 2 + ones(first).count() * IDENTITY_BITS;
            self.bits += ones(mask ^ acked.prediction()).take(16).count() * HANDLE_BITS;
            if self.bits > allowance_bits {
                return false;
            }
        }
        true
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = (usize, u64)> {
        self.runs.iter().map(|run| (run.block, run.mask))
    }

    pub(super) fn updates(&self) -> impl Iterator<Item = (Handle, Code)> {
        self.blocks()
            .flat_map(|(block, mask)| handles_in(block, mask))
            .zip(self.codes.iter().copied())
    }

    pub(super) fn oversized(&self) -> &[Handle] {
        &self.oversized
    }

    /// Puts the updates from `handle` on before the others.
    fn start_with(&mut self, handle: Handle, cache: &Cache) {
        let (block, bit) = locate(handle);
        let reaches = |run: &Run| run.block > block || run.block == block && run.mask >= bit;
        let Some(mut place) = self.runs.iter().position(reaches) else { return };
        let mut start = self.runs[..place].iter().map(|run| run.count).sum();
        let run = self.runs[place];
        let below = if run.block == block { run.mask & (bit - 1) } else { 0 };
        if below != 0 {
            let codes = &self.codes[start..][..below.count_ones() as usize];
            let lowest = self.runs[place].split_off(below, codes, cache);
            self.runs.insert(place, lowest);
            (place, start) = (place + 1, start + codes.len());
        }
        self.runs.rotate_left(place);
        self.codes.rotate_left(start);
    }

    /// Sends the updates, after the client's messages. Any that find no packet stay pending.
    pub(super) fn transmit(&mut self, host: &impl Host, cache: &Cache, client: &mut ClientState) {
        if let Some(handle) = client.rotation.next_start()
            && self.bits > client.outbox.channel().capacity_bits()
        {
            self.start_with(handle, cache);
        }
        let tick = host.clock().tick;
        let mut packer = Packer {
            host,
            cache,
            handles: &client.handles,
            dialect: &client.dialect,
            runs: &mut self.runs,
            codes: &self.codes,
            remaining_bits: self.bits,
            carried: &mut self.carried,
        };
        let channel = client.outbox.channel_mut();
        if let Err(reason) =
            channel.transmit(tick, &mut packer).and_then(|()| channel.check_health())
        {
            client.outbox.fail(reason);
        }
        for (block, mask) in self.carried.drain(..) {
            if mask == 0 {
                client.acks.end_packet(tick);
            } else {
                client.acks.note_sent(block, mask, tick);
                client.note_sent(block, mask, tick);
            }
        }
        self.clear();
    }
}

struct Packer<'a, H> {
    host: &'a H,
    cache: &'a Cache,
    handles: &'a Handles,
    dialect: &'a Dialect,
    /// Those that are still to be written.
    runs: &'a mut [Run],
    codes: &'a [Code],
    remaining_bits: usize,
    carried: &'a mut Vec<(usize, u64)>,
}

impl<H: Host> Packer<'_, H> {
    fn write_identity(&self, handle: Handle, cursor: &mut Cursor, packet: &mut BitWriter) {
        let object = self.host.object(self.handles.slot(handle));
        let identity = Identity { kind: object.kind, id: object.id };
        cursor.write_identity(identity, (self.host, Some(self.dialect)), packet);
    }

    /// Writes the updates of `mask`, which are the lowest of the run's, and returns how many they are.
    #[inline]
    fn write_updates(
        &self,
        run: &Run,
        mask: u64,
        cursor: &mut Cursor,
        packet: &mut BitWriter,
    ) -> usize {
        cursor.write_block(run.block, mask, run.acked, packet);
        let count = if mask == run.mask { run.count } else { mask.count_ones() as usize };
        let mut codes = &self.codes[..count];
        if run.first & mask == 0 {
            if mask == run.mask && run.cached.is_some_and(|id| self.cache.write_run(id, packet)) {
                return count;
            }
            while let Some((long, rest)) =
                codes[packet.write_all(codes.iter().map_while(|code| code.short()))..].split_first()
            {
                self.cache.write(*long, packet);
                codes = rest;
            }
            return count;
        }
        for (bit, code) in ones(mask).zip(codes) {
            if run.first >> bit & 1 == 1 {
                self.write_identity(run.block as Handle * 64 + bit, cursor, packet);
            }
            self.cache.write(*code, packet);
        }
        count
    }

    /// The lowest of a run's updates that fit in `room_bits`, were there no mask.
    fn fitting(&self, run: &Run, mut cursor: Cursor, room_bits: usize) -> u64 {
        let (mut mask, mut bits, mut identities) = (0, 0, BitWriter::default());
        for (bit, code) in ones(run.mask).zip(self.codes) {
            if run.first >> bit & 1 == 1 {
                self.write_identity(run.block as Handle * 64 + bit, &mut cursor, &mut identities);
            }
            bits += self.cache.len_bits(*code);
            if bits + identities.len_bits() > room_bits {
                break;
            }
            mask |= 1 << bit;
        }
        mask
    }

    /// Writes as much of the next run as fits, and returns the mask of that.
    #[inline]
    fn write_run(
        &mut self,
        cursor: &mut Cursor,
        packet: &mut BitWriter,
        limit_bits: usize,
        is_empty: bool,
    ) -> u64 {
        let (run, start) = (&self.runs[0], packet.len_bits());
        let room_bits = limit_bits.saturating_sub(start);
        let mut mask = run.mask;
        let mut may_be_whole = run.bits < room_bits;
        loop {
            if !may_be_whole {
                if !is_empty && run.first == 0 && run.bits < limit_bits / UNSPLIT_SHARE {
                    return 0;
                }
                mask &= self.fitting(run, *cursor, room_bits);
                if mask == 0 {
                    return 0;
                }
            }
            let mut moved = *cursor;
            let count = self.write_updates(run, mask, &mut moved, packet);
            if packet.len_bits() <= limit_bits {
                let written;
                (written, self.codes) = self.codes.split_at(count);
                if mask != run.mask {
                    self.runs[0].split_off(mask, written, self.cache);
                }
                *cursor = moved;
                return mask;
            }
            packet.truncate(start);
            (mask, may_be_whole) = (mask ^ 1 << mask.ilog2(), false);
        }
    }
}

impl<H: Host> Payload for Packer<'_, H> {
    fn remaining_bytes(&self) -> usize {
        if self.runs.is_empty() { 0 } else { self.remaining_bits / 8 + 1 }
    }

    fn write(&mut self, packet: &mut BitWriter, limit_bits: usize) -> bool {
        let (start, mut cursor, mut is_empty) = (packet.len_bits(), Cursor::default(), true);
        while let Some(&Run { block, mask: whole, .. }) = self.runs.first() {
            let mask = self.write_run(&mut cursor, packet, limit_bits, is_empty);
            if mask != 0 {
                self.carried.push((block, mask));
                is_empty = false;
            }
            if mask != whole {
                break;
            }
            self.runs.split_off_first_mut();
            // The blocks of a packet ascend.
            if self.runs.first().is_some_and(|next| next.block <= block) {
                break;
            }
        }
        self.remaining_bits = self.remaining_bits.saturating_sub(packet.len_bits() - start);
        if !is_empty {
            self.carried.push((0, 0));
        }
        !is_empty
    }
}
