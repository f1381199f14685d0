//! Takes in what a client writes to `from = owner` fields.

use super::client::ClientState;
use super::sources::Sources;
use crate::interest::Slot;
use crate::replication::Host;
use crate::replication::message::WriteStamp;
use crate::schema::{FieldMask, read_subset};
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
    let codec = client.type_of(host, slot).codec;
    let fields = read_subset(codec.descriptor().from_owner, &mut reader)?;
    let row = Delta::from_default(codec).read_whole(fields, &mut reader)?;
    reader.finish()?;
    // An older owner repeats the fallback that it was sent, and that must not replace the value.
    let changed = codec.diff(&row, codec.as_known(values.believed(), fields).row(), fields & fresh);
    values.note_proposal(codec, &row, changed);
    let overwritten = host.changed(slot, values.accepted()) & !refused;
    Ok(Some(Proposal { row, fields: changed & !overwritten }))
}
