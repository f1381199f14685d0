//! Packs the chosen updates into packets, and records what each packet carried.

use std::collections::VecDeque;

use super::record::{HandleSet, Sent};
use super::schedule::Turn;
use super::{Record, Shared};
use crate::channel::Payload;
use crate::replication::update::{Cursor, Handle, Identity};
use crate::wire::BitWriter;
use crate::world::World;

pub(super) struct Updates<'a> {
    pub(super) world: &'a World,
    pub(super) shared: &'a mut Shared,
    /// In the order of their handles. Any that find no packet stay in the queue.
    pub(super) turns: &'a [Turn],
    pub(super) remaining_bits: usize,
    pub(super) records: &'a mut [Record],
    pub(super) queue: &'a mut HandleSet,
    pub(super) sent: &'a mut VecDeque<(Handle, Sent)>,
    pub(super) packets: &'a mut VecDeque<usize>,
}

impl Payload for Updates<'_> {
    fn remaining_bytes(&self) -> usize {
        if self.turns.is_empty() { 0 } else { self.remaining_bits / 8 + 1 }
    }

    fn write(&mut self, packet: &mut BitWriter, limit_bits: usize) -> bool {
        let (tick, start) = (self.world.tick, packet.len_bits());
        let (mut cursor, mut count) = (Cursor::default(), 0);
        for Turn { handle, bits } in self.turns {
            let (record, before) = (&mut self.records[*handle as usize], packet.len_bits());
            cursor.write_handle(*handle, packet);
            if record.base.is_none() {
                let entry = &self.world.entries[record.slot];
                cursor.write_identity(
                    Identity { kind: entry.kind, id: entry.id },
                    self.world.schema.kinds().len(),
                    packet,
                );
            }
            if packet.len_bits() + bits.bits > limit_bits {
                packet.truncate(before);
                break;
            }
            packet.append_range(&self.shared.cache.arena, *bits);
            let version = self.shared.current(record);
            self.sent.push_back((
                *handle,
                Sent { version: self.shared.versions.hold(version), view: record.view, tick },
            ));
            record.in_flight += 1;
            record.note_sent(tick);
            self.queue.remove(*handle);
            count += 1;
        }
        self.turns = &self.turns[count..];
        self.remaining_bits = self.remaining_bits.saturating_sub(packet.len_bits() - start);
        self.packets.extend((count > 0).then_some(count));
        count > 0
    }
}
