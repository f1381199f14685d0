//! Attachment: where an actor is when its location is an offset, and how it stays there when it
//! loses its base.

use std::time::Duration;

use crate::interest::{Relation, Slot};
use crate::schema::{AnyId, Point, Role, moved};
use crate::world::{Error, World};

fn add(a: Point, b: Point) -> Point {
    moved(a, b, 1.0)
}

impl World {
    pub(crate) fn attach(&mut self, id: AnyId, base: AnyId) -> Result<(), Error> {
        self.set_base(self.slot(id)?, Some(base))
    }

    pub(in crate::world) fn set_base(
        &mut self,
        slot: Slot,
        base: Option<AnyId>,
    ) -> Result<(), Error> {
        let id = self.actors[slot].id;
        // If nothing is attached to the actor, only attaching it to itself makes a loop. That spares
        // the walk up a long chain.
        let reach = if self.relations.has_any(Relation::AttachedTo(id)) { usize::MAX } else { 1 };
        if let Some(base) = base
            && self.chain(self.slot(base)?).take(reach).any(|above| above == slot)
        {
            return Err(Error::Cycle(id));
        }
        let is_in_own_move = self.moves.running().is_some_and(|running| running.slot() == slot);
        if self.actors[slot].role != Role::Authority && !is_in_own_move {
            return Err(Error::NotLocal(id));
        }
        self.link_base(slot, base);
        Ok(())
    }

    /// The only place that changes a base, so that what stands on an actor can always be found.
    pub(crate) fn link_base(&mut self, slot: Slot, base: Option<AnyId>) {
        let entry = &mut self.actors[slot];
        let old = std::mem::replace(&mut entry.links.base, base);
        // A move may set the same base in every tick, and each review costs a verdict for every client.
        if old == base {
            return;
        }
        entry.is_leaving_base = false;
        self.feed.note_change(entry);
        self.relations.replace(slot, old.map(Relation::AttachedTo), base.map(Relation::AttachedTo));
        if let Some(old) = old {
            self.client.departed_mut().note_use(old, self.time.now());
        }
        if self.is_server()
            && base
                .and_then(|base| self.find(base))
                .is_some_and(|base| self.actors[base].is_torn_off)
        {
            self.strand(slot);
        }
        self.review(slot);
    }

    pub(crate) fn detach(&mut self, id: AnyId) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.soon_for(slot, Self::detach_in_place);
        Ok(())
    }

    fn attached_to(&self, base: Slot) -> Vec<Slot> {
        self.relations.of(Relation::AttachedTo(self.actors[base].id)).collect()
    }

    /// Turns an offset into a place in the world. An actor without a location passes its base's on
    /// to those that stand on it.
    pub(in crate::world) fn detach_in_place(&mut self, slot: Slot) {
        if self.actors[slot].links.base.is_none() {
            return;
        }
        let place = self.live_location(slot);
        self.link_base(slot, None);
        let Some(place) = place else { return };
        if self.own_location(slot).is_some() {
            return self.put_at(slot, place);
        }
        let mut riders = self.attached_to(slot);
        while let Some(rider) = riders.pop() {
            match self.own_location(rider) {
                None => riders.extend(self.attached_to(rider)),
                Some(offset) if !self.actors[rider].is_replicated => {
                    self.put_at(rider, add(offset, place));
                    self.teleport(rider);
                }
                Some(_) => {}
            }
        }
    }

    /// Gives an actor the offset that puts it at `place` in the world, if its base is known.
    pub(crate) fn keep_at(&mut self, id: AnyId, place: Point) {
        if let Some(slot) = self.find(id)
            && let Some((offset, now)) = self.own_location(slot).zip(self.live_location(slot))
        {
            self.put_at(slot, moved(add(offset, place), now, -1.0));
        }
    }

    fn put_at(&mut self, slot: Slot, location: Point) {
        let entry = &mut self.actors[slot];
        self.kinds[entry.kind].codec.set_location(entry.at_rest_mut(), location);
        entry.offset = Some(location);
        self.mark(slot);
    }

    /// Detaches what stands on an actor that is being removed. A client cannot rewrite the offsets
    /// of the server's actors, so it remembers where their base was.
    pub(super) fn vacate_base(&mut self, base: Slot) {
        if !self.is_server() {
            let origin = self.origin(base);
            self.client.departed_mut().insert(self.actors[base].id, origin, self.time.now());
        }
        for slot in self.attached_to(base) {
            if !self.actors[slot].is_replicated {
                self.detach_in_place(slot);
            }
        }
    }

    /// On a client, for a copy that the server no longer drives. If its base has gone already, it
    /// would otherwise jump when that comes back elsewhere.
    pub(crate) fn leave_departed_base(&mut self, slot: Slot) {
        let has_lost_base =
            self.actors[slot].links.base.is_some_and(|base| self.find(base).is_none());
        if has_lost_base && self.live_location(slot).is_some() {
            self.detach_in_place(slot);
        }
    }

    /// On the server, for an actor that has just been torn off. What stands on it is detached with
    /// the next send, unless it is torn off too by then, as a corpse's sword is.
    pub(in crate::world) fn strand_riders(&mut self, base: Slot) {
        for slot in self.attached_to(base) {
            self.strand(slot);
        }
    }

    fn strand(&mut self, slot: Slot) {
        self.actors[slot].is_leaving_base = true;
        self.server.note_stranded(self.actors[slot].id);
    }

    pub(in crate::world) fn detach_stranded(&mut self) {
        for id in self.server.take_stranded() {
            if let Some(slot) = self.find(id)
                && std::mem::take(&mut self.actors[slot].is_leaving_base)
                && !self.actors[slot].is_torn_off
            {
                self.detach_in_place(slot);
            }
        }
    }

    /// On a client: forgets the bases that went before `horizon` and on which nothing stands.
    pub(crate) fn forget_departed(&mut self, horizon: Duration) {
        let is_in_use = |id| self.relations.has_any(Relation::AttachedTo(id));
        self.client.departed_mut().expire(horizon, self.time.now(), is_in_use);
    }

    /// An actor and then its bases. A client gets each link separately and can hold a loop for a
    /// moment, hence the bound.
    fn chain(&self, slot: Slot) -> impl Iterator<Item = Slot> + '_ {
        let base = |slot: &Slot| self.find(self.actors[*slot].links.base?);
        std::iter::successors(Some(slot), base).take(self.actors.live_count().max(1))
    }

    pub(crate) fn own_location(&self, slot: Slot) -> Option<Point> {
        match self.actors[slot].value.as_deref() {
            Some(actor) => self.codec(slot).location(actor),
            None => self.actors[slot].offset,
        }
    }

    /// What an actor adds to the offsets of those on it: `None` if a base is unknown, and
    /// `Some(None)` if nothing in its chain has a location.
    fn origin(&self, slot: Slot) -> Option<Option<Point>> {
        let beyond = match self.actors[self.chain(slot).last()?].links.base {
            Some(base) if self.find(base).is_some() => return None,
            Some(base) => self.client.departed().origin(base)?,
            None => None,
        };
        Some(self.chain(slot).filter_map(|slot| self.own_location(slot)).chain(beyond).reduce(add))
    }

    pub(crate) fn live_location(&self, slot: Slot) -> Option<Point> {
        self.origin(slot).flatten()
    }

    #[inline]
    pub(in crate::world) fn refresh_offset(&mut self, slot: Slot) {
        self.actors[slot].offset = self.own_location(slot);
    }
}
