//! Finds what stands between one field and one client.

use super::assess::visible_fields;
use super::client::ClientState;
use super::sources::Sources;
use crate::channel::Lane;
use crate::insight::Reason;
use crate::interest::{Handle, Rules, Slot, irrelevance};
use crate::replication::Host;
use crate::schema::{FieldMask, bit};
use crate::state::{Row, RowRef};

/// What the host knows of a field that the sender does not.
pub(crate) struct FieldNow {
    pub(crate) field: usize,
    /// A row with its present value, or else why that cannot be sent.
    pub(crate) value: Result<Row, String>,
    /// The game has flushed the object since the last send.
    pub(crate) is_flushed: bool,
}

pub(super) fn explain(
    host: &impl Host,
    sources: &Sources,
    client: &ClientState,
    slot: Slot,
    now: FieldNow,
) -> Reason {
    let (object, codec, field) = (host.object(slot), host.type_of(slot).codec, bit(now.field));
    let descriptor = codec.descriptor();
    if host.watchers().finished(slot).contains(&client.id) {
        let is_unloaded = client.placements.unloaded().contains(object.id);
        return if is_unloaded { Reason::NotPlaced } else { Reason::Finished };
    }
    if !host.is_recipient(slot, client.index) {
        return Reason::NotRelevant(irrelevance(host, slot, client.index));
    }
    if client.type_of(host, slot).codec.descriptor().all & field == 0 {
        return Reason::UnknownToVersion(client.dialect.version().0);
    }
    let Some(handle) = host.watchers().handle_of(slot, client.index) else {
        return Reason::AboutToBeSent;
    };
    // `net.dirty` is what a change makes true.
    let is_visible =
        |is_dirty| visible_fields(host, client, handle, is_dirty, |_, _, _| ()) & field != 0;
    if let Some(condition) = descriptor.conditions[now.field]
        && !is_visible(client.facts.is_dirty(handle))
        && !is_visible(true)
    {
        return Reason::ConditionFalse(condition);
    }
    let value = match now.value {
        Ok(value) => value,
        Err(why) => return Reason::Unsendable(why),
    };
    if object.owner == Some(client.id)
        && descriptor.from_owner & field != 0
        && client.acks.has_base(handle)
    {
        return Reason::WrittenByOwner;
    }
    if sources.loaded(slot).is_some_and(|loaded| !client.placements.is_verified(object.id, loaded))
        && !client.placements.has_overflowed()
    {
        return Reason::NotPlaced;
    }
    let is_same = |row: RowRef| codec.diff(row, &value, field) == 0;
    if has_acknowledged(host, sources, client, (handle, field), is_same) {
        return Reason::UpToDate;
    }
    let is_captured = sources.is_captured(slot) && is_same(client.snapshot(sources, handle).row);
    let is_shown = client.visibilities.get(handle).fields & field != 0;
    let is_queued = client.pending.queued().contains(handle);
    let is_held = !is_queued
        && !now.is_flushed
        && (!is_captured || !is_shown || client.pending.is_dirty(handle));
    let is_oversized = client.visibilities.get(handle).oversized & field != 0;
    let end = client.oversized.stream_end(handle).filter(|_| is_oversized);
    let unsent = end.map_or(0, |end| client.outbox.channel().unsent_bytes_before(Lane::Bulk, end));
    match (object.settings.update_rate, client.pending.starved_since(handle)) {
        _ if is_held && object.settings.dormant => Reason::Dormant,
        (Some(rate), _) if is_held => Reason::HeldByUpdateRate(rate),
        _ if !client.outbox.channel().is_established() => Reason::Interrupted,
        _ if unsent > 0 => Reason::InTransfer(unsent),
        (_, Some(since)) => Reason::ShortOfBandwidth(host.clock().tick + 1 - since),
        _ if is_queued || !is_captured || !is_shown => Reason::AboutToBeSent,
        _ if client.motion.reckoned().contains(handle) => Reason::WithinTolerance,
        _ => Reason::AwaitingAck,
    }
}

/// Whether the client has a value that `is_same`, and no other is on its way.
fn has_acknowledged(
    host: &impl Host,
    sources: &Sources,
    client: &ClientState,
    (handle, field): (Handle, FieldMask),
    is_same: impl Fn(RowRef) -> bool,
) -> bool {
    let slot = client.handles.slot(handle);
    if let Some(loaded) = sources.loaded(slot)
        && client.placements.unshared(host.object(slot).id, loaded) & field == 0
    {
        return is_same(loaded.row().into());
    }
    // Oversized fields may arrive before their object.
    if !client.acks.has_base(handle) {
        return false;
    }
    if client.visibilities.get(handle).oversized & field != 0 {
        let delivered = client.oversized.delivered(handle);
        return delivered
            .is_some_and(|sent| sent.fields & field != 0 && is_same((&sent.row).into()));
    }
    let says_so = |tick| {
        let state = client.sent_state(sources, handle, tick);
        state.visibility.fields & field != 0 && is_same(state.snapshot.row)
    };
    // Of a state that the history has dropped, all that is known is whether anything has followed it.
    let is_behind = client.pending.is_dirty(handle) || client.is_unconfirmed(handle);
    let mut in_flight = client.acks.ticks_in_flight(handle);
    !(is_behind && client.is_forgotten(handle))
        && says_so(client.acks.ticks(handle).base)
        && in_flight.all(|tick| tick >= client.acks.floor() && says_so(tick))
}
