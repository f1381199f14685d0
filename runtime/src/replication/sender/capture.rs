//! Captures the objects that have changed, and marks them for their watchers.

use super::assess::{Assessment, Occasion};
use super::clients::Clients;
use super::due::{DueCaptures, Exception};
use super::marks::Marks;
use super::prefetch;
use super::sources::{Changes, Freshness, Sources};
use crate::interest::{ClientIndex, Handle, Slot, Watcher};
use crate::replication::Host;
use crate::schema::FieldMask;
use crate::tables::ahead;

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
        match self.sources[slot].freshness() {
            Freshness::Unwatched => self.capture(slot, Occasion::Early),
            Freshness::Fresh if client.private.ahead(handle).is_none() => {}
            Freshness::Fresh | Freshness::Stale => self.assess(index, handle).capture_privately(),
        }
    }

    /// Leaves only the corrections that a client needs for an object.
    pub(super) fn trim_corrections(&mut self, index: ClientIndex, handle: Handle) {
        self.assess(index, handle).trim_corrections();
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
        if let Some(changes) = self.sources.page_mut(slot).capture(self.host, slot, false) {
            self.tell_each(slot, changes, occasion);
        }
    }

    /// Passes on what capturing the due objects has found.
    pub(super) fn tell_due(&mut self, captures: &mut DueCaptures, marks: &mut Marks) {
        for (found, exceptions) in captures.findings() {
            found.drain(..).for_each(|mark| marks.insert(mark));
            for (place, &Exception { slot, changes, only }) in exceptions.iter().enumerate() {
                for owner in ahead(exceptions, place, 2).filter_map(|next| next.only) {
                    prefetch::for_assessing(&self.clients[owner.index], owner.handle);
                }
                match only {
                    Some(Watcher { index, handle }) => {
                        self.assess(index, handle).note_shared_changes(changes, Occasion::Due);
                    }
                    None => self.tell_each(slot, changes, Occasion::Due),
                }
            }
            exceptions.clear();
        }
    }

    fn tell_each(&mut self, slot: Slot, changes: Changes, occasion: Occasion) {
        self.sources[slot].forget_watchers();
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
