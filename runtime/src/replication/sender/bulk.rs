//! Sends one client the state that is too large for a packet, by priority and as the stream has room.

use super::cache::{Cache, FieldsKey};
use super::client::{ClientState, Contender, Prioritiser, SentFields};
use super::encode::Encoder;
use super::sources::Sources;
use super::transmit::{asks_the_game, note_update};
use crate::channel::Lane;
use crate::interest::Handle;
use crate::replication::list::{Cursor, locate, max_prefix_bits};
use crate::replication::update::as_known;
use crate::replication::{Down, Host, Identity, kinds};
use crate::schema::{FieldMask, bit, write_subset};
use crate::state::{Baseline, Baselines, Delta};
use crate::wire::BitWriter;

/// About what a message takes besides its body.
const HEADER_BITS: usize = 40;

/// The most that one update may take in a packet.
pub(super) fn max_update_bits(host: &impl Host, client: &ClientState) -> usize {
    client.outbox.channel().capacity_bits().saturating_sub(max_prefix_bits(host))
}

/// The fields of an object's next update that are each too large for a packet.
pub(super) fn large_fields(
    host: &impl Host,
    sources: &Sources,
    client: &ClientState,
    handle: Handle,
) -> FieldMask {
    let (state, acked) = client.next_update(sources, handle, host.clock());
    let codec = client.type_of(host, client.handles.slot(handle)).codec;
    let sizes = as_known(codec, (&state, &acked), |state, acked| {
        let delta = Delta::new(codec, &acked.baselines(state.tick));
        delta.measure(state.snapshot.row, state.visibility.carried())
    });
    let large = sizes.iter().filter(|(_, bits)| *bits > max_update_bits(host, client));
    large.fold(0, |all, (field, _)| all | bit(*field))
}

pub(super) struct BulkSend<'a, H> {
    host: &'a H,
    sources: &'a Sources,
    cache: &'a mut Cache,
}

impl<'a, H: Host> BulkSend<'a, H> {
    pub(super) fn new(host: &'a H, sources: &'a Sources, cache: &'a mut Cache) -> Self {
        Self { host, sources, cache }
    }

    /// `updates` are the chosen ones that no packet has room for, in ascending order. No more is
    /// written than the stream will soon send, so that a value is not out of date before it leaves.
    pub(super) fn run(&mut self, client: &mut ClientState, updates: &[Handle]) {
        let room_bits = client.outbox.channel().bulk_room_bytes() * 8;
        // A whole update waits for its baseline to stop moving.
        let updates: Vec<_> =
            updates.iter().copied().filter(|handle| !client.acks.is_in_flight(*handle)).collect();
        let fields: Vec<_> = client
            .oversized
            .due()
            .filter(|handle| !self.awaits_placement(client, *handle))
            .collect();
        let has = |list: &[Handle], handle| list.binary_search(&handle).is_ok();
        let last_sent = asks_the_game(self.host, client).then_some(&client.last_sent);
        let mut prioritiser = Prioritiser::new(self.host, client.index, last_sent);
        let handles = updates.iter().chain(fields.iter().filter(|handle| !has(&updates, **handle)));
        let contenders = handles.filter(|_| room_bits > 0).map(|&handle| Contender {
            handle,
            priority: prioritiser.priority(handle, client.handles.slot(handle)),
            urgency: client.oversized.need(handle).or(client.needs.get(handle)),
        });
        let contenders: Vec<_> = contenders.collect();
        let mut scheduler = std::mem::take(&mut client.bulk_scheduler);
        scheduler.choose(contenders.into_iter(), room_bits, self.host.clock(), |handle| {
            let update_bits =
                if has(&updates, handle) { self.send_update(client, handle) } else { 0 };
            let field_bits =
                if has(&fields, handle) { self.send_fields(client, handle) } else { 0 };
            HEADER_BITS + update_bits + field_bits
        });
        client.bulk_scheduler = scheduler;
    }

    /// A client can do nothing with a level actor until it has placed it, and its word on that may
    /// spare sending the fields whole.
    fn awaits_placement(&self, client: &ClientState, handle: Handle) -> bool {
        let (slot, placements) = (client.handles.slot(handle), &client.placements);
        let (Some(loaded), id) = (self.sources.loaded(slot), self.host.object(slot).id) else {
            return false;
        };
        if placements.is_verified(id, loaded) {
            // Until the answer to an unloading arrives, the client builds on the values that it had before.
            let end = placements.unloaded().answer_end(id);
            return end.is_some_and(|end| !client.outbox.channel().has_delivered(Lane::Main, end));
        }
        placements.distrusted(id) != FieldMask::MAX && !placements.has_overflowed()
    }

    /// Returns its size.
    fn send_update(&mut self, client: &mut ClientState, handle: Handle) -> usize {
        let (tick, mut body) = (self.host.clock().tick, BitWriter::default());
        if !client.acks.has_base(handle) {
            let object = self.host.object(client.handles.slot(handle));
            let identity = Identity { kind: object.kind, id: object.id };
            Cursor::default().write_identity(
                identity,
                (self.host, Some(&client.dialect)),
                &mut body,
            );
        }
        let code = Encoder::new(self.host, self.sources, client, self.cache).encode(handle);
        self.cache.write(code, &mut body);
        if self.host.diagnostics().is_on {
            self.host.diagnostics().compressed(self.sources.compressor().ratio(&body), || {
                note_update(self.host, self.sources, client, handle, self.cache.len_bits(code));
            });
        }
        let message = Down::OversizedUpdate { handle, tick };
        let (end, bits) =
            client.outbox.send_state(Lane::Bulk, (&message, &body), self.sources.compressor());
        client.oversized.note_update_sent(handle, tick, end);
        // It may take longer to arrive than the history lasts.
        if client.private.ahead(handle).is_none() {
            client.private.pin(
                handle,
                tick,
                self.sources.current(client.handles.slot(handle)).to_snapshot(),
            );
        }
        let (block, bit) = locate(handle);
        client.note_sent(block, bit, tick);
        bits
    }

    /// Returns their size.
    fn send_fields(&mut self, client: &mut ClientState, handle: Handle) -> usize {
        let (slot, tick) = (client.handles.slot(handle), self.host.clock().tick);
        let (object, codec) = (self.host.object(slot), client.type_of(self.host, slot).codec);
        let (visibility, row) =
            (client.visibilities.get(handle), client.snapshot(self.sources, handle).row);
        let (fields, sent) =
            (visibility.fields & visibility.oversized, client.oversized.sent(handle));
        // The first message about a level actor builds on what both ends have loaded.
        let loaded = self
            .sources
            .loaded(slot)
            .filter(|loaded| sent.is_none() && client.placements.is_verified(object.id, loaded));
        let placed = loaded.map(|loaded| Baseline {
            row: loaded.row().into(),
            fields: fields & codec.shared_fields() & !client.placements.distrusted(object.id),
            tick: 0,
        });
        let placed = placed.filter(|placed| placed.fields != 0);
        let base = sent
            .map(|sent| Baseline { row: (&sent.row).into(), fields: sent.fields, tick: sent.tick })
            .or(placed);
        let known_base = base.map(|base| codec.as_known(base.row, base.fields));
        let base =
            base.zip(known_base.as_ref()).map(|(base, it)| Baseline { row: it.row(), ..base });
        let (from, known) =
            (Baselines { base, tick, ..Baselines::default() }, codec.as_known(row, fields));
        let is_shared = client.private.ahead(handle).is_none();
        let base = base.map_or((0, 0), |base| (base.tick, base.fields));
        let key = FieldsKey { slot, fields, base, revision: client.dialect.revision() };
        let key = (is_shared && sent.is_none_or(|sent| sent.is_shared)).then_some(key);
        let code = self.cache.store_fields(key, |writer| {
            write_subset(fields, codec.descriptor().all, writer);
            if let Some(placed) = placed {
                write_subset(placed.fields, fields, writer);
            }
            Delta::new(codec, &from).write_whole(known.row(), fields, writer);
        });
        let mut body = BitWriter::default();
        kinds::write_components(self.host, object.kind, &mut body);
        self.cache.write(code, &mut body);
        if self.host.diagnostics().is_on {
            let subject = self.host.subject(slot, Some(client.id));
            subject.diagnostics.compressed(self.sources.compressor().ratio(&body), || {
                subject.note_state((known.row(), fields), &from, false, body.len_bits());
            });
        }
        let message = Down::OversizedFields {
            handle,
            tick,
            kind: kinds::number((self.host, Some(&client.dialect)), object.kind),
            placed: placed.map(|_| object.id),
        };
        let together = client.snapshot(self.sources, handle).links.together;
        let is_together = together > sent.map_or(0, |sent| sent.tick);
        let sent = SentFields { row: row.to_row(), fields, tick, is_shared };
        // An update that is no older tells the client that it was the owner when these were sent, and so
        // may have written them since.
        if visibility.is_owned && fields & codec.descriptor().from_owner != 0 {
            client.pending.hold(handle);
            client.pending.release(handle);
        }
        if is_together {
            client.outbox.send(Lane::Bulk, &Down::TogetherInBulk { handle, tick: together }, None);
        }
        let (end, bits) =
            client.outbox.send_state(Lane::Bulk, (&message, &body), self.sources.compressor());
        client.oversized.note_fields_sent(handle, sent, end);
        bits
    }
}
