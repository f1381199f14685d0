//! Works out what one client may see of an object, and what a change means for it.

use super::bulk::large_fields;
use super::client::ClientState;
use super::conditions::{Facts, judge};
use super::sources::{Changes, Sources};
use crate::interest::{Handle, Slot};
use crate::replication::list::locate;
use crate::replication::{Host, Visibility};
use crate::schema::{AskedGroups, Descriptor, FieldMask, Links, Role};

/// Why an object is being captured, which decides whether its changes go out now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// Its changes are due.
    Due,
    /// Its changes are due, ahead of those of other objects.
    Flush,
    /// Its rules have changed, or a client needs it. Changed fields go out when they are due.
    Early,
}

/// What conditions know of a client and an object, with `initial` and `dirty` unset, and its groups.
fn standing<'a>(host: &'a impl Host, client: &ClientState, slot: Slot) -> (Facts, &'a [u64]) {
    let member = &host.members()[client.index];
    let (owner, replay) = (host.object(slot).owner == Some(client.id), member.is_observer());
    let subscribed = host.object(slot).subscribers.contains(&client.id);
    (Facts { owner, subscribed, initial: false, dirty: false, replay }, &member.groups)
}

/// The fields whose conditions hold for a client if `net.dirty` is `is_dirty`. Each judgement is given
/// to `note`.
pub(super) fn visible_fields(
    host: &impl Host,
    client: &ClientState,
    handle: Handle,
    is_dirty: bool,
    mut note: impl FnMut(Facts, &[u64], (FieldMask, AskedGroups)),
) -> FieldMask {
    let slot = client.handles.slot(handle);
    let known = client.type_of(host, slot).codec.descriptor().all;
    // The judgements are noted even for a client that lacks all conditional fields, since they stand for all watchers.
    if host.type_of(slot).codec.descriptor().conditional == 0 {
        return known;
    }
    let (facts, groups) = standing(host, client, slot);
    let mut judge = |initial| {
        let facts = Facts { initial, dirty: is_dirty, ..facts };
        let result = judge(host, slot, facts, groups);
        note(facts, groups, result);
        result.0 & known
    };
    let visible = judge(!client.acks.has_base(handle) || client.oversized.is_initial(handle));
    match client.facts.late_initial(handle) {
        0 => visible,
        late => visible | late & judge(true),
    }
}

/// The fields that a client may see, for any values of `net.initial` and `net.dirty`.
pub(super) fn showable_fields(host: &impl Host, client: &ClientState, slot: Slot) -> FieldMask {
    let (facts, groups) = standing(host, client, slot);
    let mut fields = 0;
    for (initial, dirty) in [(false, false), (false, true), (true, false), (true, true)] {
        fields |= judge(host, slot, Facts { initial, dirty, ..facts }, groups).0;
    }
    fields & client.type_of(host, slot).codec.descriptor().all
}

/// One object and one of its watchers.
pub(super) struct Assessment<'a, H> {
    host: &'a H,
    sources: &'a mut Sources,
    client: &'a mut ClientState,
    handle: Handle,
    slot: Slot,
    descriptor: &'a Descriptor,
    is_owner: bool,
}

impl<'a, H: Host> Assessment<'a, H> {
    #[inline]
    pub(super) fn new(
        host: &'a H,
        sources: &'a mut Sources,
        client: &'a mut ClientState,
        handle: Handle,
    ) -> Self {
        let slot = client.handles.slot(handle);
        let descriptor = host.type_of(slot).codec.descriptor();
        let is_owner = host.object(slot).owner == Some(client.id);
        Self { host, sources, client, handle, slot, descriptor, is_owner }
    }

    fn is_unsent(&self) -> bool {
        self.client.pending.unsent().contains(self.handle)
    }

    /// Oversized fields arrive after the first update.
    fn has_first_state(&self) -> bool {
        self.client.acks.has_base(self.handle) && !self.client.oversized.is_initial(self.handle)
    }

    /// The fields that `net.dirty` would show.
    fn visible_if_dirty(&self) -> FieldMask {
        visible_fields(self.host, self.client, self.handle, true, |_, _, _| ())
    }

    /// The fields of a level actor that the client does not have from its own `place`. All, of any other.
    fn unshared(&self) -> FieldMask {
        let (id, loaded) = (self.host.object(self.slot).id, self.sources.loaded(self.slot));
        loaded.map_or(FieldMask::MAX, |loaded| self.client.placements.unshared(id, loaded))
    }

    /// What the rules say that the client may know now.
    fn visibility(&mut self) -> Visibility {
        let (handle, is_owned) = (self.handle, self.is_owner);
        // Until a level actor is first sent, `net.dirty` says whether it differs from the client's own.
        // What a capture finds changed would depend on who else was watching.
        if self.descriptor.reads_dirty
            && self.is_unsent()
            && self.sources.loaded(self.slot).is_some()
        {
            let is_dirty = self.unshared() & self.visible_if_dirty() != 0;
            self.client.facts.set_dirty(handle, is_dirty);
        }
        let is_dirty = self.client.facts.is_dirty(handle);
        let mut fields =
            visible_fields(self.host, self.client, handle, is_dirty, |facts, groups, result| {
                if !is_owned {
                    self.sources[self.slot].outcomes_mut().note(facts, groups, result);
                }
            });
        fields &= self.unshared();
        let old = self.client.visibilities.get(handle);
        // The owner is sent these once: with its first state, or in the updates that make it the owner.
        if is_owned && self.has_first_state() && self.descriptor.from_owner != 0 {
            let is_new_owner = self.client.may_believe(handle, false);
            let withheld = if is_new_owner { old.oversized } else { FieldMask::MAX };
            fields &= !(self.descriptor.from_owner & withheld);
        }
        // An object that may no longer be sent still has a last update to make for its calls.
        let role = match (self.host.object(self.slot).settings.role_for(is_owned), old.role) {
            (Role::None, Role::None) => self.host.resting_role(self.slot),
            (Role::None, role) | (role, _) => role,
        };
        Visibility { fields, oversized: old.oversized, role, is_owned }
    }

    /// Has a level actor's fields sent where its present or former owner may lack their loaded values.
    fn note_unshared_with_owner(&mut self, was_owner: bool) {
        let Some(loaded) = self.sources.loaded(self.slot) else { return };
        let Descriptor { from_owner, predicted, conditional, .. } = *self.descriptor;
        let (id, placements) = (self.host.object(self.slot).id, &mut self.client.placements);
        if self.is_owner && (!was_owner || !placements.is_verified(id, loaded)) {
            // It may have loaded other values or written over them, and builds on them once it is the owner.
            placements.note_differing(id, from_owner);
        } else if was_owner && !self.is_owner {
            // It keeps its writes to hidden fields.
            placements.note_differing(id, (from_owner | predicted) & conditional);
        }
    }

    /// Gives the client its current visibility, and says whether it must be told. One that merely
    /// shrinks rides on the next update.
    fn revise_visibility(&mut self) -> bool {
        let (handle, descriptor) = (self.handle, self.descriptor);
        let mut old = *self.client.visibilities.get(handle);
        self.note_unshared_with_owner(old.is_owned);
        let new = self.visibility();
        if new == old {
            return false;
        }
        if old.role == Role::None {
            old.role = self.host.resting_role(self.slot);
        }
        self.client.visibilities.set(handle, new, self.host.clock().tick);
        self.sources[self.slot].note_lost(self.client.visibilities.lost_fields(handle));
        let (gained, lost) = (new.fields & !old.fields, old.fields & !new.fields);
        // An owner ignores messages with the fields that it writes, so a former one needs another.
        let ignored = if old.is_owned && !new.is_owned { descriptor.from_owner } else { 0 };
        if (gained | ignored & new.fields) & new.oversized != 0 {
            self.client.oversized.hold(handle);
        }
        // The new owner's copy may be behind. `trim_corrections` keeps those that it needs.
        if new.is_owned && !old.is_owned && !self.is_unsent() && descriptor.from_owner != 0 {
            self.client.corrections.open(handle, self.host.clock().tick);
            self.client.corrections.add(handle, descriptor.from_owner);
        }
        if gained & descriptor.smoothed != 0 {
            self.note_motion();
        }
        let is_dirty = gained != 0
            || lost & descriptor.reset != 0
            || lost & new.oversized != 0 && self.client.together.awaits(handle)
            || (new.role, new.is_owned) != (old.role, old.is_owned);
        if is_dirty {
            self.client.pending.hold(handle);
        }
        is_dirty
    }

    /// A correction voids what an owner writes before it comes. So one that has yet to be told of its
    /// ownership gets none for the values that it will have when it is. Until it has acknowledged
    /// that, a large value goes in a correction alone. This follows all capturing.
    pub(super) fn trim_corrections(&mut self) {
        let (handle, from_owner) = (self.handle, self.descriptor.from_owner);
        let may_know = self.client.may_believe(handle, true);
        if !self.is_owner || may_know && !self.client.may_believe(handle, false) {
            return;
        }
        let large = large_fields(self.host, self.sources, self.client, handle) & from_owner;
        let old = *self.client.visibilities.get(handle);
        // Setting them apart now keeps them from being sent twice.
        if large != 0 && self.has_first_state() {
            let new = Visibility { oversized: old.oversized | large, ..old };
            self.client.visibilities.set(handle, new, self.host.clock().tick);
            self.sources[self.slot].note_special_watcher();
            self.revise_visibility();
            self.client.corrections.add(handle, large);
        }
        if !may_know {
            let known = old.carried() & !large | self.delivered_fields();
            self.client.corrections.remove(handle, known);
        }
    }

    /// The oversized fields of which a client that does not own the object has the current values.
    fn delivered_fields(&self) -> FieldMask {
        let (client, handle) = (&*self.client, self.handle);
        let is_idle = self.has_first_state() && client.oversized.stream_end(handle).is_none();
        let Some(sent) = client.oversized.sent(handle).filter(|_| is_idle) else { return 0 };
        // A former owner has been sent anew only those that it may see.
        let shown = client.visibilities.at(handle, client.acks.ticks(handle).base).fields;
        let fields = sent.fields & shown;
        let (codec, now) =
            (self.host.type_of(self.slot).codec, client.snapshot(self.sources, handle));
        fields & !codec.diff(&sent.row, now.row, fields)
    }

    fn note_motion(&mut self) {
        // What happened before the client knew of the object is none of its business.
        if !self.is_unsent() {
            let (block, bit) = locate(self.handle);
            self.client.motion.note_moved(
                block,
                bit,
                !self.host.object(self.slot).settings.dormant,
            );
        }
    }

    /// After a change to anything that the client's visibility depends on. Says whether the client
    /// may be sent something as a result.
    pub(super) fn reassess(&mut self) -> bool {
        let object = self.host.object(self.slot);
        let is_special = object.settings.temporary || self.descriptor.tolerance.is_some();
        self.client.special.set(self.handle, is_special);
        let (is_dirty, is_unsent) = (self.revise_visibility(), self.is_unsent());
        if is_unsent && *object.links != Links::NONE {
            self.client.pending.hold(self.handle);
        }
        if is_dirty || is_unsent {
            self.client.release(self.handle);
        }
        is_dirty || is_unsent
    }

    /// Captures the object for this client alone.
    pub(super) fn capture_privately(&mut self) {
        let from = self.client.private.take_ahead(self.handle);
        let (ahead, changes) = self.sources.page_mut(self.slot).capture_privately(
            self.host,
            self.slot,
            from,
            self.is_owner,
        );
        if let Some(ahead) = ahead {
            let (id, codec) = (self.host.object(self.slot).id, self.host.type_of(self.slot).codec);
            let fields = self.sources[self.slot].newly_differing(codec, (&ahead.row).into());
            self.client.placements.note_differing(id, fields);
            self.client.private.set_ahead(self.handle, ahead);
        }
        self.note_changes(changes, Occasion::Early);
    }

    /// After a capture for all.
    pub(super) fn note_shared_changes(&mut self, mut changes: Changes, occasion: Occasion) {
        let changed = changes.fields;
        if let Some(ahead) = self.client.private.take_ahead(self.handle) {
            let (now, codec) =
                (self.sources.current(self.slot), self.host.type_of(self.slot).codec);
            changes.fields = codec.diff(&ahead.row, now.row, self.descriptor.all);
            changes.moves = ahead.last_move != now.last_move;
        }
        self.note_changes(changes, occasion);
        let lost = self.client.visibilities.lost_fields(self.handle);
        if lost & changed != 0 {
            self.client.outdated.insert(self.handle);
        } else if !self.client.outdated.contains(self.handle) {
            self.sources[self.slot].note_lost(lost);
        }
    }

    fn note_changes(&mut self, changes: Changes, occasion: Occasion) {
        let (handle, descriptor) = (self.handle, self.descriptor);
        if self.client.facts.is_conditional(handle) || self.sources.loaded(self.slot).is_some() {
            let own = if self.is_owner { descriptor.from_owner } else { 0 };
            if descriptor.reads_dirty
                && changes.fields & !own != 0
                && !self.client.facts.is_dirty(handle)
            {
                let is_dirty = changes.fields & !own & self.visible_if_dirty() != 0;
                self.client.facts.set_dirty(handle, is_dirty);
            }
            self.revise_visibility();
            if !self.is_unsent() {
                self.client.corrections.add(handle, changes.overruled & own);
            }
        }
        let visibility = *self.client.visibilities.get(handle);
        let changed = changes.fields & visibility.carried();
        let is_reckoned =
            changed != 0 && occasion != Occasion::Flush && self.try_to_reckon(changed);
        let cannot_wait = changes.links || (changes.moves && visibility.is_owned);
        if cannot_wait || (changed != 0 && !is_reckoned) {
            self.client.pending.hold(handle);
        }
        if changes.fields & visibility.fields & visibility.oversized != 0 {
            self.client.oversized.hold(handle);
        }
        if changed & descriptor.smoothed != 0 || (changes.links && descriptor.smoothed != 0) {
            self.note_motion();
        }
        let goes_out = occasion != Occasion::Early || cannot_wait || self.is_unsent();
        if goes_out {
            self.client.release(handle);
        }
        if occasion == Occasion::Flush {
            self.client.pending.flush(handle);
        }
        // Changes that are held are noticed only by a look at this watcher when they are due.
        if !goes_out || visibility.oversized != 0 {
            self.sources[self.slot].note_special_watcher();
        }
    }

    /// Whether the client's dead reckoning does as well as being told of these changes.
    fn try_to_reckon(&mut self, changed: FieldMask) -> bool {
        let Descriptor { tolerance: Some(tolerance), location, velocity, .. } = *self.descriptor
        else {
            return false;
        };
        let row = self.client.snapshot(self.sources, self.handle).row;
        let motion = self.host.type_of(self.slot).codec.motion(row, location);
        changed & !(location | velocity) == 0
            && motion.is_some_and(|(place, _)| {
                self.client.motion.try_to_reckon(self.handle, place, tolerance, self.host.clock())
            })
    }
}
