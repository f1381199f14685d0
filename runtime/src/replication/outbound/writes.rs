//! `from = owner` fields on the server: which of the owner's writes count, and when it is overruled.
//!
//! The server's own write wins. Until the next capture it is known by the actor differing from what
//! was last accepted; from then on by the correction, which the owner's stamps have to catch up with.

use super::{Shared, Subscriber};
use crate::replication::message::WriteStamp;
use crate::schema::{AnyId, FieldMask, bit, read_subset};
use crate::state::Delta;
use crate::state::Row;
use crate::state::StructCodec;
use crate::wire::{BitReader, Malformed};
use crate::world::{Slot, World};

/// Two snapshots of one actor's `from = owner` fields.
pub(super) struct OwnerValues {
    /// What the owner takes them to be.
    believed: Row,
    /// What the actor had after the last capture or write.
    accepted: Row,
    /// That of the last capture.
    base: Option<AnyId>,
}

impl OwnerValues {
    pub(super) fn new(snapshot: &Row, base: Option<AnyId>) -> Self {
        Self { believed: snapshot.clone(), accepted: snapshot.clone(), base }
    }

    /// Returns the fields of which the owner must be told.
    pub(super) fn note_capture(
        &mut self,
        codec: &StructCodec,
        snapshot: &Row,
        base: Option<AnyId>,
    ) -> FieldMask {
        let fields = codec.descriptor().from_owner;
        let mut overruled = codec.diff(snapshot, &self.believed, fields);
        // What the owner has on its way is relative to the old base.
        if std::mem::replace(&mut self.base, base) != base {
            overruled |= codec.descriptor().location & fields;
        }
        codec.copy(snapshot, &mut self.believed, overruled);
        codec.copy(snapshot, &mut self.accepted, fields);
        overruled
    }
}

/// What has passed between the server and one client about one actor's `from = owner` fields.
#[derive(Default)]
pub(super) struct WriteLog {
    opened_in: u64,
    last_serial: u64,
    corrections: u64,
    /// Each field's last correction: its number, and the fields for which it is the last.
    corrected: Vec<(u64, FieldMask)>,
}

impl WriteLog {
    pub(super) fn new(opened_in: u64) -> Self {
        Self { opened_in, ..Self::default() }
    }

    pub(super) fn note_correction(&mut self, fields: FieldMask) {
        self.corrections += 1;
        self.corrected.retain_mut(|(_, earlier)| {
            *earlier &= !fields;
            *earlier != 0
        });
        self.corrected.push((self.corrections, fields));
    }

    /// The fields in which a write is news: none if a later write has come, and none that its client
    /// wrote before hearing of their correction.
    fn admit(&mut self, stamp: WriteStamp) -> FieldMask {
        let is_latest = stamp.serial > self.last_serial && stamp.tick >= self.opened_in;
        self.last_serial = self.last_serial.max(stamp.serial);
        let unheard = self.corrected.iter().filter(|(number, _)| *number > stamp.corrections);
        unheard
            .fold(if is_latest { FieldMask::MAX } else { 0 }, |fresh, (_, fields)| fresh & !fields)
    }
}

impl Subscriber {
    /// For an actor that this client owns.
    pub(super) fn take_write(
        &mut self,
        world: &mut World,
        shared: &mut Shared,
        slot: Slot,
        stamp: WriteStamp,
        mut reader: BitReader,
    ) -> Result<(), Malformed> {
        let Some(handle) = world.entries[slot].watchers.handle_of(self.seat) else { return Ok(()) };
        // Until the client is told that it owns the actor, a write is from when it last did.
        if !shared.views[self.records[handle].view()].is_owned {
            return Ok(());
        }
        let fresh = self.records.extras_mut(handle).writes.admit(stamp);
        let Some(rare) = shared.sources[slot].rare.as_mut().filter(|_| fresh != 0) else {
            return Ok(());
        };
        let Some(OwnerValues { believed, accepted, .. }) = &mut rare.owner_values else {
            return Ok(());
        };

        let kind = world.shared_kind(slot);
        let codec = &kind.codec;
        let fields = read_subset(codec.descriptor().from_owner, &mut reader)?;
        let proposed = Delta::from_default(codec).read_whole(fields, &mut reader)?;
        reader.finish()?;
        // Only what the owner has changed, since it repeats the rest.
        let changed = codec.diff(&proposed, &*believed, fields & fresh);
        codec.copy(&proposed, &mut *believed, changed);
        let overwritten = codec.changed(world.entries[slot].at_rest(), &*accepted) & !rare.refused;
        let fields = changed & !overwritten;

        let values = codec.restore(&proposed, fields)?;
        let outcome = world.run(slot, |actor, cx| {
            let valid = values
                .iter()
                .filter(|(field, value)| (kind.dispatch.validate)(actor, cx, *field, &**value));
            let valid = valid.fold(0, |fields, (field, _)| fields | bit(*field));
            codec.apply(&proposed, actor, valid)?;
            // Quantising a restored value need not give the same integers, and that is no dispute.
            codec.capture(actor, &mut *believed, valid);
            codec.copy(&*believed, &mut *accepted, valid);
            Ok(valid)
        });
        let valid = outcome.unwrap_or(Ok(0))?;
        self.counts.rejected += u64::from(valid != fields);
        Ok(())
    }

    /// The client may get the actor back before the next send, and never learn that it had lost it.
    pub(super) fn note_unauthorised_write(&mut self, world: &World, actor: AnyId) {
        let Some(slot) = world.find(actor).filter(|slot| world.entries[*slot].is_unreviewed) else {
            return;
        };
        if let Some(handle) = world.entries[slot].watchers.handle_of(self.seat) {
            self.records.extras_mut(handle).to_correct = world.codec(slot).descriptor().from_owner;
            self.uncorrected.insert(handle);
        }
    }
}
