//! Updates that are too large for a packet.
//!
//! A field that is too large by itself moves to the record's *annex* for good, so that it never
//! holds up the actor's other fields. An update that is too large only in sum goes whole, as a
//! *parcel*. Both travel on the bulk stream, which nothing else waits for.

use super::record::{Annex, Sent};
use super::{Shared, Subscriber};
use crate::channel::Lane;
use crate::replication::Down;
use crate::replication::update::{Cursor, Handle, Identity, View, field_bits};
use crate::schema::{Baseline, Baselines, bit, fields_of, write_subset};
use crate::wire::{BitRange, BitWriter};
use crate::world::World;

/// With more than this waiting, newer versions would replace what is queued before it left.
const MAX_BULK_BACKLOG_BYTES: usize = 256 << 10;

impl Subscriber {
    fn has_room_for_bulk(&self) -> bool {
        self.channel.backlog_bytes(Lane::Bulk) < MAX_BULK_BACKLOG_BYTES
    }

    /// Moves to the annex each field that alone takes over `limit_bits`, and says if there was any.
    pub(super) fn annex_large_fields(
        &mut self,
        world: &World,
        shared: &mut Shared,
        handle: Handle,
        limit_bits: usize,
    ) -> bool {
        let record = &mut self.records[handle as usize];
        // The waiting call was promised these fields in the update itself.
        if record.holds_up_a_call() {
            return false;
        }
        let (codec, (state, known)) = (world.codec(record.slot), shared.next_update(world, record));
        let fields = fields_of(state.view.carried()).map(bit);
        let large = fields
            .filter(|field| field_bits(codec, &state, &known, *field) > limit_bits)
            .fold(0, |all, field| all | field);
        if large != 0 {
            record.view =
                shared.views.intern(View { annexed: state.view.annexed | large, ..*state.view });
            record.extras().annex_has_news = true;
            record.extras().annex_is_initial |= record.base.is_none();
            self.bulky.insert(handle);
        }
        large != 0
    }

    /// Sends an update as a parcel, unless it must wait for its baseline to stop moving.
    pub(super) fn send_parcel(
        &mut self,
        world: &World,
        shared: &mut Shared,
        handle: Handle,
        bits: BitRange,
    ) {
        let record = &self.records[handle as usize];
        if record.in_flight > 0 || !self.has_room_for_bulk() {
            return;
        }
        let mut body = BitWriter::default();
        if record.base.is_none() {
            let entry = &world.entries[record.slot];
            Cursor::default().write_identity(
                Identity { kind: entry.kind, id: entry.id },
                world.schema.kinds().len(),
                &mut body,
            );
        }
        body.append_range(&shared.cache.arena, bits);
        let version = shared.current(record);
        let sent =
            Sent { version: shared.versions.hold(version), view: record.view, tick: world.tick };
        self.send(Lane::Bulk, &Down::Parcel { handle, tick: world.tick }, Some(&body));
        let record = &mut self.records[handle as usize];
        record.extras().parcel = Some((sent, self.stream_ends[Lane::Bulk as usize]));
        record.note_sent(world.tick);
        self.queue.remove(handle);
        self.bulky.insert(handle);
    }

    pub(super) fn send_annex(&mut self, world: &World, shared: &mut Shared, handle: Handle) {
        let record = &self.records[handle as usize];
        let (codec, version, view) =
            (world.codec(record.slot), shared.current(record), &shared.views[record.view]);
        let (fields, previous) =
            (view.fields & view.annexed, record.extras.as_ref().and_then(|extras| extras.annex));
        let base = previous.map(|annex| Baseline {
            snapshot: &*shared.versions[annex.version].snapshot,
            fields: annex.fields,
            tick: annex.tick,
        });
        let mut body = BitWriter::default();
        write_subset(fields, codec.layout().all, &mut body);
        let from = Baselines { base, tick: world.tick, ..Baselines::default() };
        codec.write_delta(&*shared.versions[version].snapshot, fields, &from, &mut body);
        let kind = world.entries[record.slot].kind;
        self.send(Lane::Bulk, &Down::Annex { handle, tick: world.tick, kind }, Some(&body));

        let (version, stream_end) =
            (shared.versions.hold(version), self.stream_ends[Lane::Bulk as usize]);
        previous.into_iter().for_each(|annex| shared.versions.release(annex.version));
        let extras = self.records[handle as usize].extras();
        extras.annex = Some(Annex { version, fields, tick: world.tick, stream_end });
        extras.annex_has_news = false;
        self.bulky.insert(handle);
    }

    /// Notes the parcels and annexes that have arrived.
    pub(super) fn take_deliveries(&mut self, shared: &mut Shared) {
        for handle in self.bulky.iter() {
            let record = &mut self.records[handle as usize];
            let (extras, has_arrived) =
                (record.extras(), |end: u64| self.channel.has_delivered(Lane::Bulk, end));
            if extras.annex.is_some_and(|annex| has_arrived(annex.stream_end)) {
                extras.annex_need = 0;
                if std::mem::take(&mut extras.annex_is_initial) {
                    self.unassessed.insert(handle);
                }
            }
            if let Some((sent, _)) = extras.parcel.take_if(|(_, end)| has_arrived(*end))
                && record.acknowledge(sent, &mut shared.versions)
            {
                self.unassessed.insert(handle);
            }
        }
    }

    /// Sends the annexes that have news, one at a time for each actor.
    pub(super) fn send_annexes(&mut self, world: &World, shared: &mut Shared) {
        for handle in self.bulky.iter().collect::<Vec<_>>() {
            let has_room = self.has_room_for_bulk();
            let extras = self.records[handle as usize].extras();
            if extras
                .annex
                .is_some_and(|annex| !self.channel.has_delivered(Lane::Bulk, annex.stream_end))
            {
                continue;
            }
            if extras.annex_has_news && has_room {
                self.send_annex(world, shared, handle);
            } else if !extras.annex_has_news && extras.parcel.is_none() {
                self.bulky.remove(handle);
            }
        }
    }
}
