//! Packs the chosen updates into packets, and records what each packet carried.

use std::collections::VecDeque;

use super::record::Records;
use super::schedule::Turn;
use super::versions::SentId;
use super::{Subscriber, Versions};
use crate::channel::Payload;
use crate::replication::update::{Cursor, Handle, Identity};
use crate::wire::BitWriter;
use crate::world::World;

/// A list that has room for this many times what it holds gives the rest back, as after a join.
const MAX_SLACK: usize = 4;

struct Updates<'a> {
    world: &'a World,
    arena: &'a BitWriter,
    /// In the order of their handles. Any that find no packet stay in the queue.
    turns: &'a [Turn],
    remaining_bits: usize,
    records: &'a Records,
    sent: &'a mut VecDeque<(Handle, SentId)>,
    packets: &'a mut VecDeque<usize>,
}

impl Updates<'_> {
    /// Says whether it fitted.
    fn write_any(
        &self,
        turn: &Turn,
        cursor: &mut Cursor,
        packet: &mut BitWriter,
        limit_bits: usize,
    ) -> bool {
        let (before, (code, bits)) = (packet.len_bits(), turn.code(cursor));
        packet.write(code, bits);
        if turn.is_first {
            let entry = &self.world.entries[self.records[turn.handle].slot];
            cursor.write_identity(
                Identity { kind: entry.kind, id: entry.id },
                self.world.schema.kinds().len(),
                packet,
            );
        }
        let fits = packet.len_bits() + turn.bits.len_bits() <= limit_bits;
        if fits {
            packet.append_range(self.arena, turn.bits)
        } else {
            packet.truncate(before)
        }
        fits
    }
}

impl Payload for Updates<'_> {
    fn remaining_bytes(&self) -> usize {
        if self.turns.is_empty() { 0 } else { self.remaining_bits / 8 + 1 }
    }

    fn write(&mut self, packet: &mut BitWriter, limit_bits: usize) -> bool {
        let (start, mut cursor, mut count) = (packet.len_bits(), Cursor::default(), 0);
        loop {
            // Most are short and have a baseline.
            let mut ahead = cursor;
            let short = self.turns[count..].iter().map_while(|turn| {
                turn.bits.after(turn.code(&mut ahead)).filter(|_| !turn.is_first)
            });
            let written = packet.write_while_room(limit_bits, short);
            count += written;
            // The last two decide where the cursor is.
            self.turns[count - written.min(2)..count]
                .iter()
                .for_each(|turn| _ = turn.code(&mut cursor));
            if !self
                .turns
                .get(count)
                .is_some_and(|turn| self.write_any(turn, &mut cursor, packet, limit_bits))
            {
                break;
            }
            count += 1;
        }
        let (written, rest) = self.turns.split_at(count);
        self.sent.extend(written.iter().map(|turn| (turn.handle, turn.sent)));
        self.turns = rest;
        self.remaining_bits = self.remaining_bits.saturating_sub(packet.len_bits() - start);
        self.packets.extend((count > 0).then_some(count));
        count > 0
    }
}

impl Subscriber {
    /// Sends the chosen updates. It changes nothing that clients share, so it can run on any thread.
    pub(super) fn transmit(&mut self, world: &World, arena: &BitWriter) {
        if self.failure.is_some() {
            return;
        }
        self.files.iter_mut().for_each(|files| files.send(&mut self.channel));
        let Self { turns, turns_bits, records, sent, packets, .. } = self;
        let mut updates =
            Updates { world, arena, turns, remaining_bits: *turns_bits, records, sent, packets };
        self.failure = self
            .channel
            .transmit(world.tick, &mut updates)
            .and_then(|()| self.channel.check_health())
            .err();
        let written = turns.len() - updates.turns.len();
        turns[..written].iter().for_each(|turn| records[turn.handle].note_departure());
        records.note_sent(turns[..written].iter().map(|turn| turn.handle));
        turns.drain(..written);

        if sent.capacity() > MAX_SLACK * sent.len().max(64) {
            sent.shrink_to(2 * sent.len());
        }
    }

    /// Lets go of the chosen updates that found no packet.
    pub(super) fn release_turns(&mut self, versions: &mut Versions) {
        self.turns.drain(..).for_each(|turn| versions.release_sent(turn.sent));
    }
}
