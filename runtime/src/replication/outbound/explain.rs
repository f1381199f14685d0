//! Finds what stands between one field and one client.

use super::conditions::Outcomes;
use super::versions::SentId;
use super::{Publisher, Subscriber};
use crate::channel::Lane;
use crate::insight::Reason;
use crate::replication::update::Handle;
use crate::schema::{FieldMask, bit};
use crate::state::Row;
use crate::world::{Seat, Slot, World};

impl Publisher {
    pub(crate) fn explain(&self, world: &World, slot: Slot, field: usize, seat: Seat) -> Reason {
        let (entry, codec, subscriber) =
            (&world.entries[slot], world.codec(slot), &self.subscribers[seat]);
        let (layout, records, mask) = (codec.descriptor(), &subscriber.records, bit(field));
        if entry.done_with.contains(&subscriber.client) {
            return Reason::Finished;
        }
        if !world.is_recipient(slot, seat) {
            return Reason::NotRelevant(world.irrelevance(slot, seat));
        }
        let Some(handle) = entry.watchers.handle_of(seat) else { return Reason::AboutToBeSent };
        let mut now = codec.default_row().clone();
        let refused = codec.capture(entry.at_rest(), &mut now, mask).pop();
        let is_known = self.has_acknowledged(world, subscriber, handle, &now, mask);
        // `net.dirty` is what a change makes true.
        let is_visible = |is_dirty| {
            subscriber.visible(world, handle, is_dirty, &mut Outcomes::default()) & mask != 0
        };
        if let Some(condition) = layout.conditions[field]
            .filter(|_| !is_visible(records.dirty.contains(handle)) && !is_visible(true))
        {
            return Reason::ConditionFalse(condition);
        }
        if let Some((_, why)) = refused {
            return Reason::Unsendable(why);
        }
        if entry.client == Some(subscriber.client)
            && layout.from_owner & mask != 0
            && records[handle].base.is_some()
        {
            return Reason::WrittenByOwner;
        }
        let placements = &subscriber.placements;
        if self.shared.sources[slot]
            .loaded()
            .is_some_and(|loaded| !placements.is_verified(entry.id, loaded))
            && !placements.has_overflowed()
        {
            return Reason::NotPlaced;
        }
        if is_known {
            return Reason::UpToDate;
        }
        let version = records.held_back(handle).or(self.shared.sources[slot].version);
        let is_captured = version.is_some_and(|version| {
            codec.diff(&self.shared.versions[version].snapshot, &now, mask) == 0
        });
        let is_in_view = self.shared.views[records[handle].view()].fields & mask != 0;
        let is_queued = records.queue.contains(handle);
        let is_held = !is_queued
            && !entry.is_flushed
            && (!is_captured || !is_in_view || records.has_news(handle));
        match entry.settings.update_rate {
            _ if is_held && entry.settings.dormant => Reason::Dormant,
            Some(rate) if is_held => Reason::HeldByUpdateRate(rate),
            _ if !subscriber.channel.is_established() => Reason::Interrupted,
            _ if records.starved.contains(handle) => {
                Reason::ShortOfBandwidth(world.tick + 1 - records.starved_since.value(handle))
            }
            _ if is_queued || !is_captured || !is_in_view => Reason::AboutToBeSent,
            _ if records.reckoned.contains(handle) => Reason::WithinTolerance,
            _ => Reason::AwaitingAck,
        }
    }

    /// Whether the client has this value, and no other is on its way.
    fn has_acknowledged(
        &self,
        world: &World,
        subscriber: &Subscriber,
        handle: Handle,
        now: &Row,
        field: FieldMask,
    ) -> bool {
        let (record, versions, views) =
            (subscriber.records[handle], &self.shared.versions, &self.shared.views);
        let (codec, source) = (world.codec(record.slot), &self.shared.sources[record.slot]);
        let is_same = |other: &Row| codec.diff(other, now, field) == 0;
        let id = world.entries[record.slot].id;
        if let Some(loaded) =
            source.loaded().filter(|loaded| subscriber.unshared_fields(id, loaded) & field == 0)
        {
            return is_same(loaded.snapshot());
        }
        if views[record.view()].annexed & field != 0 {
            let annex = subscriber.records.extras(handle).and_then(|extras| extras.annex);
            // An annex may arrive before its actor.
            return record.base.is_some()
                && annex.is_some_and(|annex| {
                    annex.fields & field != 0
                        && is_same(&versions[annex.version].snapshot)
                        && subscriber.channel.has_delivered(Lane::Bulk, annex.stream_end)
                });
        }
        let says_so = |sent: SentId| {
            views[versions[sent].view].fields & field != 0
                && is_same(&versions[versions[sent].version].snapshot)
        };
        let mut in_flight = subscriber.sent.iter().filter(|(other, _)| *other == handle);
        record.base.is_some_and(says_so) && in_flight.all(|(_, sent)| says_so(*sent))
    }
}
