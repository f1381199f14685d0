//! Writes a key frame of what a client has, from what it has acknowledged. Nothing is decoded for it.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Sender;
use super::client::{HandleSet, LastState};
use super::riders::Riders;
use crate::interest::{ClientIndex, Handle};
use crate::replication::key_frame::KeyFrameWriter;
use crate::replication::{Host, Identity, Timing};
use crate::schema::{AnyId, FieldMask, Origin};
use crate::state::{Row, RowCodec, RowRef};
use crate::transport::Disconnect;

struct HiddenFields {
    id: AnyId,
    row: Row,
    fields: FieldMask,
}

impl HiddenFields {
    fn blank(id: AnyId, codec: &RowCodec) -> Self {
        Self { id, row: codec.default_row().clone(), fields: 0 }
    }

    fn keep<'a>(&mut self, codec: &RowCodec, row: impl Into<RowRef<'a>>, fields: FieldMask) {
        codec.copy(row, &mut self.row, fields);
        self.fields |= fields;
    }
}

/// The values that a client keeps and that its baselines may not have. Only key frames need them, so
/// a sender does not keep them for every client.
#[derive(Default)]
pub(crate) struct HiddenValues {
    /// Of fields whose conditions have turned false, such as `net.initial`.
    by_handle: HashMap<Handle, HiddenFields>,
    /// All that it was sent of each level actor, which outlasts the handle.
    placed: BTreeMap<AnyId, HiddenFields>,
    riders: Riders,
}

impl HiddenValues {
    fn of_placed(&mut self, id: AnyId, codec: &RowCodec) -> &mut HiddenFields {
        self.placed.entry(id).or_insert_with(|| HiddenFields::blank(id, codec))
    }

    /// Starts afresh if the handle has passed to another object.
    fn entry(&mut self, handle: Handle, id: AnyId, codec: &RowCodec) -> &mut HiddenFields {
        let blank = || HiddenFields::blank(id, codec);
        if id.origin() == Origin::Level {
            return self.of_placed(id, codec);
        }
        let kept = self.by_handle.entry(handle).or_insert_with(blank);
        if kept.id != id {
            *kept = blank();
        }
        kept
    }

    fn get(&self, handle: Handle, id: AnyId) -> Option<&HiddenFields> {
        self.placed.get(&id).or_else(|| self.by_handle.get(&handle).filter(|kept| kept.id == id))
    }
}

impl Sender {
    /// Comes after each send, for a client that acknowledges each before the next.
    pub(crate) fn note_hidden(
        &mut self,
        host: &impl Host,
        index: ClientIndex,
        hidden: &mut HiddenValues,
    ) {
        let client = &mut self.clients[index];
        // All are of one level.
        if hidden.placed.keys().next().is_some_and(|id| id.level_epoch() != host.level_epoch()) {
            hidden.placed.clear();
        }
        // What was placed anew starts afresh, and what was not must take no room.
        if self.levels.has_unloaded_any() {
            hidden.placed.retain(|id, _| !self.levels.has_unloaded(*id));
        }
        for LastState { identity, row, fields, base } in client.placements.take_last_states() {
            let Identity { kind, id } = identity;
            if id.level_epoch() == host.level_epoch() && !self.levels.has_unloaded(id) {
                let codec = host.part_type(kind).codec;
                hidden.of_placed(id, codec).keep(codec, &row, fields);
                hidden.riders.note_sent(id, base);
            }
        }
        // The next oversized message may leave out a field before any update says that it is hidden.
        for handle in client.oversized.active().iter() {
            let Some(sent) = client.oversized.sent(handle) else { continue };
            let slot = client.handles.slot(handle);
            let (id, codec) = (host.object(slot).id, host.type_of(slot).codec);
            let fields = match id.origin() {
                Origin::Level => sent.fields,
                _ => sent.fields & codec.descriptor().conditional & !codec.descriptor().reset,
            };
            if fields != 0 {
                hidden.entry(handle, id, codec).keep(codec, &sent.row, fields);
            }
        }
        let with_past = client.visibilities.with_past();
        let mut sent = HandleSet::default();
        client.acks.add_all_in_flight(&mut sent);
        sent.add_all(client.oversized.blocked());
        for handle in sent.iter().filter(|handle| client.handles.opened().contains(*handle)) {
            let slot = client.handles.slot(handle);
            let id = host.object(slot).id;
            if id.origin() != Origin::Level && !with_past.contains(handle) {
                continue;
            }
            let (state, acked) = client.next_update(&self.sources, handle, host.clock());
            let codec = host.type_of(slot).codec;
            if id.origin() == Origin::Level {
                let kept = hidden.entry(handle, id, codec);
                kept.keep(codec, state.snapshot.row, state.visibility.carried());
                hidden.riders.note_sent(id, state.snapshot.links.base);
                continue;
            }
            let Some(base) = acked.base else { continue };
            let lost =
                base.visibility.fields & !state.visibility.fields & !codec.descriptor().reset;
            if lost == 0 {
                continue;
            }
            let kept = hidden.entry(handle, id, codec);
            codec.copy(base.snapshot.row, &mut kept.row, lost & base.visibility.carried());
            if let Some(sent) = client.oversized.sent(handle) {
                codec.copy(
                    &sent.row,
                    &mut kept.row,
                    lost & base.visibility.oversized & sent.fields,
                );
            }
            kept.fields |= lost;
        }
        hidden.riders.follow(host, client, |slot, origin| {
            if let Some(kept) = hidden.placed.get_mut(&host.object(slot).id) {
                host.detach(slot, &mut kept.row, origin);
            }
        });
    }

    /// Reads a client's acknowledgements of the send that has just been made. `None` if it lacks any of
    /// what it was sent.
    pub(crate) fn key_frame<'a, H: Host>(
        &'a mut self,
        host: &'a H,
        index: ClientIndex,
        hidden: &HiddenValues,
    ) -> Result<Option<KeyFrameWriter<'a, H>>, Disconnect> {
        let (client, clock) = (&mut self.clients[index], host.clock());
        client.outbox.channel_mut().receive(|_, _| Ok(()))?;
        client.take_acks(clock);
        if !client.outbox.channel().is_idle() {
            return Ok(None);
        }
        let (client, mut writer) = (
            &*client,
            KeyFrameWriter::new(host, clock, client.outbox.clocks(), client.together.told()),
        );
        for (block, masks) in client.acks.all_masks().enumerate() {
            writer.masks(block, masks, &[]);
        }
        for (id, kept) in &hidden.placed {
            let Some(slot) = host.find(*id) else { continue };
            let handle = host.watchers().handle_of(slot, index);
            if !handle.is_some_and(|handle| client.acks.has_base(handle)) {
                let identity = Identity { kind: host.object(slot).kind, id: *id };
                writer.resting(identity, &kept.row, kept.fields);
            }
        }
        for handle in client.handles.opened().iter() {
            let object = host.object(client.handles.slot(handle));
            let identity = Identity { kind: object.kind, id: object.id };
            if client.acks.has_base(handle) {
                let (state, acked) = client.next_update(&self.sources, handle, clock);
                // If the base is forgotten, the next update builds on nothing.
                let base = acked.base.unwrap_or(state);
                let states = [acked.older.unwrap_or(base), base].map(|state| (0, state));
                let is_moving =
                    base.tick == clock.tick || client.motion.reckoned().contains(handle);
                let timing =
                    if is_moving { client.motion.timing(handle, clock) } else { Timing::RESTING };
                let states = states.into_iter().skip(acked.older.is_none().into());
                writer.baselines(handle, identity, states, Timing { age: 0, ..timing });
                if let Some(kept) = hidden.get(handle, object.id) {
                    let in_bulk = client.oversized.sent(handle).map_or(0, |sent| sent.fields);
                    let given = base.visibility.carried() | base.visibility.fields & in_bulk;
                    writer.hidden(handle, identity, &kept.row, kept.fields & !given);
                }
            }
            if let Some(sent) = client.oversized.sent(handle) {
                writer.oversized(handle, object.kind, (&sent.row, sent.fields, sent.tick));
            }
        }
        Ok(Some(writer))
    }
}
