//! Updates that are too large for a packet.
//!
//! A field that is too large by itself moves to the record's *annex* for good, so that it never
//! holds up the actor's other fields. An update that is too large only in sum goes whole, as a
//! *parcel*. Both travel on the bulk stream, which nothing else waits for.

use super::record::Annex;
use super::schedule::Turn;
use super::{Shared, Subscriber};
use crate::channel::Lane;
use crate::replication::Down;
use crate::replication::update::{Cursor, Handle, Identity, View, field_bits};
use crate::schema::{bit, fields_of, write_subset};
use crate::state::Delta;
use crate::state::{Baseline, Baselines};
use crate::wire::BitWriter;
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
        let record = self.records[handle];
        // The waiting call was promised these fields in the update itself.
        if self.records.awaited(handle, &shared.versions).is_some() {
            return false;
        }
        let (codec, (state, known)) =
            (world.codec(record.slot), shared.next_update(world, &self.records, handle));
        let fields = fields_of(state.view.carried()).map(bit);
        let large = fields
            .filter(|field| field_bits(codec, &state, &known, *field) > limit_bits)
            .fold(0, |all, field| all | field);
        if large != 0 {
            let view = View { annexed: state.view.annexed | large, ..*state.view };
            self.records[handle].set_view(shared.views.intern(view));
            let extras = self.records.extras_mut(handle);
            extras.annex_has_news = true;
            extras.annex_is_initial |= record.base.is_none();
            shared.sources[record.slot].has_odd_watchers = true;
            self.bulky.insert(handle);
        }
        large != 0
    }

    /// Sends an update as a parcel, unless it must wait for its baseline to stop moving.
    pub(super) fn send_parcel(
        &mut self,
        world: &World,
        shared: &mut Shared,
        turn @ &Turn { handle, sent, bits, .. }: &Turn,
    ) {
        let record = self.records[handle];
        if record.in_flight() > 0 || !self.has_room_for_bulk() {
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
        if world.tap.is_on {
            self.note_turn(world, shared, turn);
        }
        self.send(Lane::Bulk, &Down::Parcel { handle, tick: world.tick }, Some(&body));
        self.records.extras_mut(handle).parcel =
            Some((shared.versions.hold_sent(sent), self.stream_ends[Lane::Bulk as usize]));
        self.records.note_sent([handle].into_iter());
        self.bulky.insert(handle);
    }

    pub(super) fn send_annex(&mut self, world: &World, shared: &mut Shared, handle: Handle) {
        let record = self.records[handle];
        let (codec, version, view) = (
            world.codec(record.slot),
            shared.current(&self.records, handle),
            &shared.views[record.view()],
        );
        let (fields, previous) = (
            view.fields & view.annexed,
            self.records.extras(handle).and_then(|extras| extras.annex),
        );
        let base = previous.map(|annex| Baseline {
            row: (&shared.versions[annex.version].snapshot).into(),
            fields: annex.fields,
            tick: annex.tick,
        });
        let mut body = BitWriter::default();
        write_subset(fields, codec.descriptor().all, &mut body);
        let from = Baselines { base, tick: world.tick, ..Baselines::default() };
        Delta::new(codec, &from).write_whole(
            (&shared.versions[version].snapshot).into(),
            fields,
            &mut body,
        );
        if world.tap.is_on {
            world.note_state(
                world.subject(record.slot, Some(self.client)),
                ((&shared.versions[version].snapshot).into(), fields),
                &from,
                false,
                body.len_bits(),
            );
        }
        let kind = world.entries[record.slot].kind;
        self.send(Lane::Bulk, &Down::Annex { handle, tick: world.tick, kind }, Some(&body));

        let (version, stream_end) =
            (shared.versions.hold(version), self.stream_ends[Lane::Bulk as usize]);
        previous.into_iter().for_each(|annex| shared.versions.release(annex.version));
        let extras = self.records.extras_mut(handle);
        extras.annex = Some(Annex { version, fields, tick: world.tick, stream_end });
        extras.annex_has_news = false;
        self.bulky.insert(handle);
    }

    /// Notes the parcels and annexes that have arrived.
    pub(super) fn take_deliveries(&mut self, shared: &mut Shared) {
        for handle in self.bulky.iter().collect::<Vec<_>>() {
            let extras = self.records.extras_mut(handle);
            let has_arrived = |end: u64| self.channel.has_delivered(Lane::Bulk, end);
            if extras.annex.is_some_and(|annex| has_arrived(annex.stream_end)) {
                extras.annex_need = 0;
                if std::mem::take(&mut extras.annex_is_initial) {
                    self.unassessed.insert(handle);
                }
            }
            if let Some((sent, _)) = extras.parcel.take_if(|(_, end)| has_arrived(*end)) {
                self.records[handle].acknowledge(sent, &mut shared.versions);
                self.note_acknowledged(handle, shared.versions[sent].tick);
            }
        }
    }

    /// Sends the annexes that have news, one at a time for each actor.
    pub(super) fn send_annexes(&mut self, world: &World, shared: &mut Shared) {
        for handle in self.bulky.iter().collect::<Vec<_>>() {
            let has_room = self.has_room_for_bulk();
            let extras = self.records.extras_mut(handle);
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
