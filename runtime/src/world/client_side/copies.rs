//! How a client's world follows what the server says of the connection and of its copies.

use crate::interest::Slot;
use crate::schema::{ClientId, Erased, Links, Role};
use crate::state::StructCodec;
use crate::world::World;

impl World {
    /// Takes the terms on which the server has admitted this client.
    pub(crate) fn note_admitted(&mut self, id: ClientId, tick_rate: u32, max_message_bytes: usize) {
        self.client.id = Some(id);
        self.time.set_rate(tick_rate);
        self.max_client_message_bytes = max_message_bytes;
    }

    /// For a connection that has ended: nothing more is sent, and no reply will come.
    pub(crate) fn cut_off(&mut self) {
        self.client.is_cut_off = true;
        self.outgoing.clear();
        self.replies.fail_all_from(None);
    }

    /// Empties the dirty set, which only a server's sends read.
    pub(crate) fn unmark_all(&mut self) {
        self.dirty.unmark_all(&mut self.actors);
    }

    /// A copy's fields, for replication to write to. That does not mark it.
    #[inline]
    pub(crate) fn codec_and_copy(&mut self, slot: Slot) -> (&StructCodec, &mut Erased) {
        let entry = &mut self.actors[slot];
        (&self.kinds[entry.kind].codec, entry.at_rest_mut())
    }

    /// Notes that a copy has received the state of the server's `tick`.
    #[inline]
    pub(crate) fn note_received(&mut self, slot: Slot, tick: u64) {
        let entry = &mut self.actors[slot];
        entry.state_tick = tick;
        self.feed.note_change(entry);
        self.stack.defer_state_check(entry);
    }

    /// Takes the header of an update, all but its base: that is predicted, or set with `link_base`.
    pub(crate) fn apply_header(
        &mut self,
        slot: Slot,
        tick: u64,
        role: Role,
        is_owned: bool,
        links: Links,
    ) {
        let entry = &mut self.actors[slot];
        entry.state_tick = tick;
        entry.role = role;
        entry.client = self.client.id.filter(|_| is_owned);
        entry.links = Links { base: entry.links.base, ..links };
    }

    /// Says whether the server decides when a copy ends.
    pub(crate) fn set_replicated(&mut self, slot: Slot, is_replicated: bool) {
        self.actors[slot].is_replicated = is_replicated;
    }

    /// Leaves a level actor that is no longer relevant where it is, without an owner or links.
    pub(crate) fn put_to_rest(&mut self, slot: Slot) {
        self.actors[slot].client = None;
        self.actors[slot].role = self.resting_role(slot);
        self.detach_in_place(slot);
        self.actors[slot].links = Links::NONE;
        self.mark(slot);
        self.forget_view(slot);
        self.revise_view(slot);
    }

    fn has_view(&self, slot: Slot) -> bool {
        !self.is_server() && self.codec(slot).descriptor().interpolated != 0
    }

    /// Notes that an actor's view may need another kind of track.
    pub(crate) fn revise_view(&mut self, slot: Slot) {
        if self.has_view(slot) {
            self.client.stale_views.push(self.actors[slot].id);
        }
    }

    pub(in crate::world) fn forget_view(&mut self, slot: Slot) {
        if self.has_view(slot) {
            self.client.ended_views.push(self.actors[slot].id);
        }
    }
}
