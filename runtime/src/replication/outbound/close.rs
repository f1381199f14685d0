//! Ends a client's record of an actor.

use super::{Shared, Subscriber};
use crate::channel::Lane;
use crate::replication::Down;
use crate::replication::message::Ending;
use crate::replication::update::{
    Cursor, Handle, Identity, Known, State, Timing, View, write_update,
};
use crate::wire::BitWriter;
use crate::world::World;

impl Subscriber {
    /// Closes the records that first had to see this tick's state or calls.
    pub(super) fn close_last(&mut self, world: &mut World, shared: &mut Shared) {
        let mut closing = std::mem::take(&mut self.closing_last);
        closing.sort_unstable_by_key(|(handle, _)| *handle);
        for (handle, ending) in closing {
            self.close(world, shared, handle, ending);
        }
    }

    pub(super) fn close(
        &mut self,
        world: &mut World,
        shared: &Shared,
        handle: Handle,
        ending: Ending,
    ) {
        let records = &self.records;
        if !records.open.contains(handle) {
            return;
        }
        let (slot, was_sent) = (records[handle].slot, !records.unsent.contains(handle));
        let annex = records.extras(handle).and_then(|extras| Some((extras, extras.annex?)));
        let holds_up_a_call = records.awaited(handle, &shared.versions).is_some()
            || annex.is_some_and(|(extras, _)| extras.annex_need > 0);
        let is_current = was_sent
            && !records.is_unconfirmed(handle)
            && !records.has_news(handle)
            && !records.reckoned.contains(handle)
            && shared.views[records[handle].view()].annexed == 0;
        let has_state = holds_up_a_call || (ending != Ending::Gone && !is_current);
        // A client that was never sent anything about the actor has nothing to be told.
        if has_state || was_sent || annex.is_some() {
            let body = has_state.then(|| self.whole_state(world, shared, handle));
            let expiry = world.entries[slot].expiry.filter(|_| ending != Ending::Gone);
            let ticks_to_live = expiry.map(|(tick, _)| tick.saturating_sub(world.tick));
            let close = Down::Close { handle, tick: world.tick, ending, ticks_to_live, has_state };
            self.send(Lane::Main, &close, body.as_ref());
            world.note_close(world.subject(slot, Some(self.client)));
        }
        self.records.close(handle);
        for set in [&mut self.bulky, &mut self.unassessed, &mut self.uncorrected] {
            set.remove(handle);
        }
        self.closed.push((handle, self.stream_ends));
        world.entries[slot].watchers.remove(self.seat);
    }

    /// The actor's identity and all that the client may see of it, built on nothing.
    fn whole_state(&self, world: &World, shared: &Shared, handle: Handle) -> BitWriter {
        let record = self.records[handle];
        let (entry, (state, _)) =
            (&world.entries[record.slot], shared.next_update(world, &self.records, handle));
        let mut writer = BitWriter::default();
        let identity = Identity { kind: entry.kind, id: entry.id };
        Cursor::default().write_identity(identity, world.schema.kinds().len(), &mut writer);
        let state = State { view: &View { annexed: 0, ..*state.view }, ..state };
        let start = writer.len_bits();
        write_update(
            world.kind(record.slot),
            &state,
            Timing::RESTING,
            &Known::default(),
            &mut writer,
        );
        if world.tap.is_on {
            let (subject, from) = (
                world.subject(record.slot, Some(self.client)),
                Known::default().baselines(world.tick),
            );
            world.note_state(
                subject,
                (state.snapshot.into(), state.view.fields),
                &from,
                true,
                writer.len_bits() - start,
            );
        }
        writer
    }

    /// Leaves a temporary actor to the client, or gives up on an optional one, for good.
    pub(super) fn finish_with(
        &mut self,
        world: &mut World,
        shared: &Shared,
        handle: Handle,
        ending: Ending,
    ) {
        world.entries[self.records[handle].slot].done_with.push(self.client);
        self.close(world, shared, handle, ending);
    }
}
