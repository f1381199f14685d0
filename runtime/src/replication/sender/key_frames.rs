//! Writes a key frame of what a client has, from what it has acknowledged. Nothing is decoded for it.

use foldhash::HashMap;

use super::Sender;
use super::client::HandleSet;
use crate::interest::{ClientIndex, Handle};
use crate::replication::key_frame::KeyFrameWriter;
use crate::replication::list::handles_in;
use crate::replication::{Host, Identity, Timing};
use crate::schema::{AnyId, FieldMask};
use crate::state::{Row, RowCodec};
use crate::transport::Disconnect;

struct HiddenFields {
    id: AnyId,
    row: Row,
    fields: FieldMask,
}

/// The values that a client keeps of fields whose conditions have turned false, such as `net.initial`.
/// Only key frames need them, so a sender does not keep them for every client.
#[derive(Default)]
pub(crate) struct HiddenValues(HashMap<Handle, HiddenFields>);

impl HiddenValues {
    /// Starts afresh if the handle has passed to another object.
    fn entry(&mut self, handle: Handle, id: AnyId, codec: &RowCodec) -> &mut HiddenFields {
        let blank = || HiddenFields { id, row: codec.default_row().clone(), fields: 0 };
        let kept = self.0.entry(handle).or_insert_with(blank);
        if kept.id != id {
            *kept = blank();
        }
        kept
    }
}

impl Sender {
    /// Comes after each send, for a client that acknowledges each before the next.
    pub(crate) fn note_hidden(
        &self,
        host: &impl Host,
        index: ClientIndex,
        hidden: &mut HiddenValues,
    ) {
        let client = &self.clients[index];
        // The next oversized message may leave out a field before any update says that it is hidden.
        for handle in client.oversized.active().iter() {
            let Some(sent) = client.oversized.sent(handle) else { continue };
            let slot = client.handles.slot(handle);
            let codec = host.type_of(slot).codec;
            let fields = sent.fields & codec.descriptor().conditional & !codec.descriptor().reset;
            if fields != 0 {
                let kept = hidden.entry(handle, host.object(slot).id, codec);
                codec.copy(&sent.row, &mut kept.row, fields);
                kept.fields |= fields;
            }
        }
        let with_past = client.visibilities.with_past();
        if with_past.is_empty() {
            return;
        }
        let mut sent = HandleSet::default();
        client.acks.add_all_in_flight(&mut sent);
        sent.add_all(client.oversized.blocked());
        for handle in
            sent.blocks().flat_map(|(block, mask)| handles_in(block, mask & with_past.block(block)))
        {
            let (state, acked) = client.next_update(&self.sources, handle, host.clock());
            let (slot, Some(base)) = (client.handles.slot(handle), acked.base) else { continue };
            let (id, codec) = (host.object(slot).id, host.type_of(slot).codec);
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
        let (client, mut writer) =
            (&*client, KeyFrameWriter::new(host, clock, client.outbox.clocks()));
        for (block, masks) in client.acks.all_masks().enumerate() {
            writer.masks(block, masks, &[]);
        }
        for handle in client.handles.opened().iter() {
            let object = host.object(client.handles.slot(handle));
            let identity = Identity { kind: object.kind, id: object.id };
            if client.acks.has_base(handle) {
                let (state, acked) = client.next_update(&self.sources, handle, clock);
                // If the base is forgotten, the next update builds on nothing.
                let base = acked.base.unwrap_or(state);
                if let Some(kept) = hidden.0.get(&handle).filter(|kept| kept.id == object.id) {
                    let in_bulk = client.oversized.sent(handle).map_or(0, |sent| sent.fields);
                    let given = base.visibility.carried() | base.visibility.fields & in_bulk;
                    writer.hidden(handle, identity, &kept.row, kept.fields & !given);
                }
                let states = [acked.older.unwrap_or(base), base].map(|state| (0, state));
                let is_moving =
                    base.tick == clock.tick || client.motion.reckoned().contains(handle);
                let timing =
                    if is_moving { client.motion.timing(handle, clock) } else { Timing::RESTING };
                let states = states.into_iter().skip(acked.older.is_none().into());
                writer.baselines(handle, identity, states, Timing { age: 0, ..timing });
            }
            if let Some(sent) = client.oversized.sent(handle) {
                writer.oversized(handle, object.kind, (&sent.row, sent.fields, sent.tick));
            }
        }
        Ok(Some(writer))
    }
}
