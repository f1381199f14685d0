//! Captures the objects that have changed, and marks them for their watchers.

use super::assess::{Assessment, Occasion};
use super::clients::Clients;
use super::conditions::Outcomes;
use super::marks::Marks;
use super::passes::for_each_share;
use super::sources::{Changes, Freshness, Sources};
use crate::interest::{ClientIndex, Fetch, Handle, Slot, Watcher};
use crate::replication::Host;
use crate::schema::{Descriptor, FieldMask};
use crate::state::{Draft, Drafts};
use crate::tables::{LEAD, ahead, prefetch};

pub(super) struct Capturer<'a, H> {
    pub(super) host: &'a H,
    pub(super) sources: &'a mut Sources,
    pub(super) clients: &'a mut Clients,
}

impl<H: Host> Capturer<'_, H> {
    fn assess(&mut self, index: ClientIndex, handle: Handle) -> Assessment<'_, H> {
        Assessment::new(self.host, self.sources, &mut self.clients[index], handle)
    }

    /// For an object whose rules have changed.
    pub(super) fn review(&mut self, slot: Slot) {
        for &Watcher { index, handle } in self.host.watchers().of(slot) {
            self.assess(index, handle).reassess();
        }
        self.capture(slot, Occasion::Early);
    }

    /// Assesses the handles that await it, and returns those that may be sent something as a result.
    pub(super) fn reassess(&mut self) -> Vec<(ClientIndex, Handle)> {
        let (mut revised, mut handles) = (Vec::new(), Vec::new());
        for client in self.clients.iter_mut().filter(|client| client.facts.has_unassessed()) {
            client.facts.drain_unassessed(&mut handles);
            for handle in handles.drain(..) {
                if Assessment::new(self.host, self.sources, client, handle).reassess() {
                    revised.push((client.index, handle));
                }
            }
        }
        revised
    }

    /// Brings one client up to date with an object whose changes may not be due.
    pub(super) fn capture_for(&mut self, index: ClientIndex, handle: Handle) {
        let client = &self.clients[index];
        let slot = client.handles.slot(handle);
        match self.sources.freshness(slot) {
            Freshness::Unwatched => self.capture(slot, Occasion::Early),
            Freshness::Fresh if client.private.ahead(handle).is_none() => {}
            Freshness::Fresh | Freshness::Stale => self.assess(index, handle).capture_privately(),
        }
    }

    /// Lets out the changes that an update rate or a tolerance has held back from a client.
    pub(super) fn release_held(&mut self, index: ClientIndex) {
        for handle in self.clients[index].handles.opened().iter().collect::<Vec<_>>() {
            if self.host.object(self.clients[index].handles.slot(handle)).settings.dormant {
                continue;
            }
            self.capture_for(index, handle);
            let client = &mut self.clients[index];
            if client.motion.reckoned().contains(handle) {
                client.pending.hold(handle);
            }
            client.release(handle);
        }
    }

    /// Captures an object for all, and looks at each watcher.
    pub(super) fn capture(&mut self, slot: Slot, occasion: Occasion) {
        if self.host.watchers().of(slot).is_empty() {
            return self.sources.note_unwatched(slot);
        }
        let changes = self.sources.capture(self.host, slot, None, false);
        self.tell_each(slot, changes, occasion);
    }

    /// Quantises objects on several threads, for [`Self::capture_due`].
    pub(super) fn draft(&self, slots: &mut [Slot], drafts: &mut Vec<Drafts>) {
        let (host, sources) = (self.host, &*self.sources);
        for_each_share(slots, true, drafts, |slots, drafts| {
            for (index, slot) in slots.iter().enumerate() {
                prefetch_heads(host, sources, slots, index);
                prefetch_fields(host, sources, slots, index);
                let is_wanted = sources.is_captured(*slot) && !host.watchers().of(*slot).is_empty();
                let row = is_wanted.then(|| sources.current(*slot).row);
                drafts.push(row, |row| host.capture(*slot, row));
            }
        });
    }

    /// As [`Self::capture`] for objects that are due. `drafts` are those of all of them, or none.
    pub(super) fn capture_due(&mut self, slots: &[Slot], drafts: &[Drafts], marks: &mut Marks) {
        let mut drafts = drafts.iter().flat_map(Drafts::iter);
        for (index, slot) in slots.iter().enumerate() {
            let draft = drafts.next();
            prefetch_heads(self.host, self.sources, slots, index);
            if draft.is_none() {
                prefetch_fields(self.host, self.sources, slots, index);
            }
            self.prefetch_watchers(slots, index);
            self.capture_and_mark(*slot, draft.flatten(), marks);
        }
    }

    #[inline(always)]
    fn prefetch_watchers(&self, slots: &[Slot], index: usize) {
        for slot in ahead(slots, index, 2 * LEAD) {
            if self.sources.outcomes(*slot).is_some() {
                self.host.prefetch(*slot, Fetch::Rules);
                prefetch(self.host.watchers().of(*slot));
            }
        }
        ahead(slots, index, LEAD)
            .filter_map(|slot| self.sources.outcomes(*slot))
            .for_each(Outcomes::prefetch);
        for owner in ahead(slots, index, 1).filter_map(|slot| self.owner_among_watchers(*slot)) {
            self.clients[owner.index].prefetch_for_assessing(owner.handle);
        }
    }

    /// Mostly a change means the same for all but the owner, and then it is only marked for them.
    #[inline]
    fn capture_and_mark(&mut self, slot: Slot, draft: Option<Draft>, marks: &mut Marks) {
        let (watchers, part) = (self.host.watchers().of(slot), self.host.type_of(slot));
        if watchers.is_empty() {
            return self.sources.note_unwatched(slot);
        }
        let (changes, descriptor) =
            (self.sources.capture(self.host, slot, draft, true), part.codec.descriptor());
        let Some(seen) = self.seen_alike(slot, descriptor, changes) else {
            return self.tell_each(slot, changes, Occasion::Due);
        };
        let is_owner_apart = descriptor.conditional | descriptor.from_owner != 0 || part.has_moves;
        let owner = is_owner_apart.then(|| self.owner_among_watchers(slot)).flatten();
        if seen != 0 {
            marks.mark((slot, watchers.len()), seen & descriptor.smoothed != 0, owner);
        }
        if let Some(Watcher { index, handle }) = owner {
            self.assess(index, handle).note_shared_changes(changes, Occasion::Due);
        }
    }

    #[inline]
    fn owner_among_watchers(&self, slot: Slot) -> Option<Watcher> {
        let index = self.host.members().index_of(self.host.object(slot).owner?)?;
        Some(Watcher { index, handle: self.host.watchers().handle_of(slot, index)? })
    }

    /// Changed fields that every watcher but the owner sees, if the rest make no difference to any.
    #[inline]
    fn seen_alike(
        &self,
        slot: Slot,
        descriptor: &Descriptor,
        changes: Changes,
    ) -> Option<FieldMask> {
        let needs_a_look = changes.links
            || changes.diverged
            || descriptor.reads_dirty
            || descriptor.tolerance.is_some()
            || self.sources.has_special_watcher(slot);
        if needs_a_look {
            return None;
        }
        if descriptor.conditional | descriptor.from_owner == 0 {
            return Some(changes.fields);
        }
        let (all, any) = match self.sources.outcomes(slot) {
            Some(outcomes) => outcomes.confirm(self.host, slot)?,
            None => (FieldMask::MAX, 0),
        };
        let by_any = changes.fields & (any | !descriptor.conditional);
        let by_all = by_any & (all | !descriptor.conditional);
        let is_alike = |fields: FieldMask| (by_all & fields != 0) == (by_any & fields != 0);
        let is_alike = is_alike(FieldMask::MAX) && is_alike(descriptor.smoothed);
        (is_alike && changes.fields & self.sources.lost(slot) == 0).then_some(by_all)
    }

    fn tell_each(&mut self, slot: Slot, changes: Changes, occasion: Occasion) {
        self.sources.forget_watchers(slot);
        let mut never_carried = FieldMask::MAX;
        for &Watcher { index, handle } in self.host.watchers().of(slot) {
            self.assess(index, handle).note_shared_changes(changes, occasion);
            let client = &self.clients[index];
            if !client.pending.unsent().contains(handle) {
                never_carried &= client.visibilities.get(handle).oversized;
            }
        }
        if changes.fields != 0 && never_carried != 0 {
            self.sources.discard_old_values(slot, self.host.type_of(slot).codec, never_carried);
        }
    }
}

/// Prefetches what every loop over `slots` reads, as it reaches `index`.
#[inline(always)]
fn prefetch_heads(host: &impl Host, sources: &Sources, slots: &[Slot], index: usize) {
    for slot in ahead(slots, index, 3 * LEAD) {
        sources.prefetch(*slot);
        host.prefetch(*slot, Fetch::Record);
        host.watchers().prefetch(*slot);
    }
    ahead(slots, index, 2 * LEAD).for_each(|slot| sources.prefetch_state(*slot));
}

/// Comes with [`prefetch_heads`] in a loop that quantises.
#[inline(always)]
fn prefetch_fields(host: &impl Host, sources: &Sources, slots: &[Slot], index: usize) {
    for slot in ahead(slots, index, 2 * LEAD) {
        host.prefetch(*slot, Fetch::Fields);
        sources.history().prefetch_value_list(slot.index());
    }
    ahead(slots, index, LEAD).for_each(|slot| sources.history().prefetch_values(slot.index()));
}
