//! Takes in what a client says about state: its writes to `from = owner` fields, and its placements.

use super::assess::showable_fields;
use super::client::ClientState;
use super::clients::Clients;
use super::sources::{Loaded, Sources};
use crate::interest::Slot;
use crate::replication::message::WriteStamp;
use crate::replication::{Host, Placed, Placement};
use crate::schema::{AnyId, FieldMask, read_subset};
use crate::state::{Delta, Row};
use crate::wire::{BitReader, Malformed};

/// An owner's write that the game may now validate.
pub(crate) struct Proposal {
    pub(crate) row: Row,
    pub(crate) fields: FieldMask,
}

/// For an object that the client owns. `None` if the write is out of date.
pub(super) fn read_write(
    host: &impl Host,
    sources: &mut Sources,
    client: &mut ClientState,
    (slot, stamp): (Slot, WriteStamp),
    mut reader: BitReader,
) -> Result<Option<Proposal>, Malformed> {
    let handle = host.watchers().handle_of(slot, client.index);
    // Until the client is told that it owns the object, a write is from when it last did.
    let Some(handle) = handle.filter(|handle| client.visibilities.get(*handle).is_owned) else {
        return Ok(None);
    };
    let (fresh, refused) = (client.corrections.admit(handle, stamp), sources.refused(slot));
    let Some(values) = sources.owner_values_mut(slot).filter(|_| fresh != 0) else {
        return Ok(None);
    };
    let codec = host.type_of(slot).codec;
    let fields = read_subset(codec.descriptor().from_owner, &mut reader)?;
    let row = Delta::from_default(codec).read_whole(fields, &mut reader)?;
    reader.finish()?;
    let changed = values.note_proposal(codec, &row, fields & fresh);
    let overwritten = host.changed(slot, values.accepted()) & !refused;
    Ok(Some(Proposal { row, fields: changed & !overwritten }))
}

/// Compares a client's placement with the server's, and says whether the server has one.
fn verify(
    host: &impl Host,
    sources: &Sources,
    client: &mut ClientState,
    slot: Slot,
    theirs: &Placement,
) -> bool {
    let Some(loaded) = sources.loaded(slot) else { return false };
    client.placements.note_verified(loaded);
    let mismatch = loaded.placement().mismatch(theirs, host.type_of(slot).codec.descriptor());
    if mismatch != 0 {
        client.placements.distrust(host.object(slot).id, mismatch);
        // A hidden field must not change when the others are sent, or a client could test a guess at it.
        if let shown @ 1.. = mismatch & showable_fields(host, client, slot) {
            client.distrust(host, slot, shown);
        }
    }
    true
}

/// `is_gone` says whether a level actor has been destroyed.
pub(super) fn read_placements(
    host: &impl Host,
    sources: &Sources,
    client: &mut ClientState,
    (epoch, mut reader): (u32, BitReader),
    is_gone: impl Fn(AnyId) -> bool,
) -> Result<(), Malformed> {
    if epoch != client.placements.epoch() || epoch != host.level_epoch() {
        return Ok(());
    }
    let descriptor_of = |kind| host.part_type(kind).codec.descriptor();
    let mut previous = 0;
    while let Some((key, theirs)) =
        Placement::read(previous, host.type_count(), descriptor_of, &mut reader)?
    {
        previous = key;
        let id = AnyId::placed(epoch, key);
        if !host.find(id).is_some_and(|slot| verify(host, sources, client, slot, &theirs))
            && !is_gone(id)
        {
            client.placements.keep_early(id, theirs);
        }
    }
    Ok(())
}

/// Notes how the actors were loaded that the server has placed since the last send.
pub(super) fn adopt_placed(
    host: &impl Host,
    sources: &mut Sources,
    clients: &mut Clients,
    all: Vec<Placed>,
) {
    if all.is_empty() {
        return;
    }
    let mut ahead: Vec<_> =
        clients.iter_mut().filter(|client| client.placements.has_early()).collect();
    for placed in all {
        let (id, slot) = (placed.id, placed.slot);
        sources[slot].adopt(Loaded::new(host, placed));
        for client in &mut ahead {
            if let Some(theirs) = client.placements.take_early(id) {
                verify(host, sources, client, slot, &theirs);
            }
        }
    }
}
