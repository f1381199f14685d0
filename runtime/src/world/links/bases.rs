//! Attachment: where an actor is when its location is an offset, and how it stays there when it
//! loses its base.

use std::time::Duration;

use crate::interest::{Relation, Slot};
use crate::schema::{AnyId, FieldMask, Pose, Role};
use crate::world::{Error, World, entities};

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
        (entry.is_leaving_base, entry.has_had_ties) = (false, true);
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
        entities::note_revised(self, slot);
    }

    pub(crate) fn detach(&mut self, id: AnyId) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.soon_for(slot, Self::detach_in_place);
        Ok(())
    }

    fn attached_to(&self, base: Slot) -> Vec<Slot> {
        self.relations.of(Relation::AttachedTo(self.actors[base].id)).collect()
    }

    /// Turns an offset into a place in the world, and likewise a rotation. An actor that lacks either
    /// field passes its base's part on to those that stand on it.
    pub(in crate::world) fn detach_in_place(&mut self, slot: Slot) {
        if self.actors[slot].links.base.is_none() {
            return;
        }
        // An entity's values are its engine's to change.
        let pose = self.pose(slot).filter(|_| !self.is_entity(slot));
        self.link_base(slot, None);
        // Each actor with the pose that it had in the world, and that which its base has now.
        let mut moving = Vec::from_iter(pose.map(|pose| (slot, pose, Pose::default())));
        while let Some((next, old, base)) = moving.pop() {
            let own = self.own_pose(next);
            if own != Pose::default() {
                if next != slot && self.actors[next].is_replicated {
                    continue;
                }
                self.put_at(next, base.relative(old).limited_to(own));
                if next != slot {
                    self.teleport(next);
                }
            }
            if old.limited_to(own) != old {
                let new = base.carry(self.own_pose(next));
                let riders = self.attached_to(next).into_iter();
                moving.extend(riders.map(|rider| (rider, old.carry(self.own_pose(rider)), new)));
            }
        }
    }

    /// Gives those of an actor's location and rotation that are among `fields` the values that make
    /// `pose` in the world, if its base is known.
    pub(crate) fn keep_at(&mut self, slot: Slot, pose: Pose, fields: FieldMask) {
        let Some(base) = self.origin_of(slot) else { return };
        let (Pose { location, rotation }, descriptor) =
            (base.relative(pose), self.codec(slot).descriptor());
        let location = location.filter(|_| fields & descriptor.location != 0);
        let rotation = rotation.filter(|_| fields & descriptor.rotation != 0);
        self.put_at(slot, Pose { location, rotation });
    }

    pub(in crate::world) fn put_at(&mut self, slot: Slot, pose: Pose) {
        self.kinds[self.actors[slot].kind].codec.set_pose(&mut self.actors.fields_mut(slot), pose);
        self.refresh_offset(slot);
        self.mark(slot);
    }

    /// Detaches what stands on an actor that is being removed. A client cannot rewrite the offsets
    /// of the server's actors, so it remembers where their base was.
    pub(super) fn vacate_base(&mut self, base: Slot) {
        if !self.is_server() {
            let origin = self.pose(base);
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
        if has_lost_base && self.pose(slot).is_some_and(|pose| pose.location.is_some()) {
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

    /// An actor's fields, or if it is running, what they were before that.
    pub(in crate::world) fn own_pose(&self, slot: Slot) -> Pose {
        let entry = &self.actors[slot];
        match self.actors.try_fields(slot) {
            Some(actor) => self.codec(slot).pose(&actor),
            None => Pose { location: entry.offset, rotation: entry.rotation },
        }
    }

    /// The pose of an actor's base in the world. `None` if one of its bases is unknown.
    fn origin_of(&self, slot: Slot) -> Option<Pose> {
        let beyond = match self.actors[self.chain(slot).last()?].links.base {
            Some(base) if self.find(base).is_some() => return None,
            Some(base) => self.client.departed().origin(base)?,
            None => Pose::default(),
        };
        Some(Pose::of_chain(
            self.chain(slot).skip(1).map(|slot| self.own_pose(slot)).chain([beyond]),
        ))
    }

    /// An actor's pose in the world. `None` if one of its bases is unknown.
    pub(crate) fn pose(&self, slot: Slot) -> Option<Pose> {
        Some(self.origin_of(slot)?.carry(self.own_pose(slot)))
    }

    #[inline]
    pub(in crate::world) fn refresh_offset(&mut self, slot: Slot) {
        let codec = self.codec(slot);
        let Some(actor) = &self.actors.try_fields(slot) else { return };
        match codec.descriptor().rotation {
            0 => self.actors[slot].offset = codec.location(actor),
            _ => self.note_pose(slot, codec.pose(actor)),
        }
    }

    /// Keeps an actor's own pose for the rules of relevancy, and for the time that it is running.
    pub(in crate::world) fn note_pose(&mut self, slot: Slot, pose: Pose) {
        let entry = &mut self.actors[slot];
        (entry.offset, entry.rotation) = (pose.location, pose.rotation);
    }
}
