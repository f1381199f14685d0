//! A server's world, as the rules of relevancy and the sender see it. Each actor has one part.

use crate::insight::{Diagnostics, DropReason};
use crate::interest::{Fetch, Members, Object, Population, Relations, Sighting, Slot, Watchers};
use crate::replication::{Call, Candidate, Catalogue, Clock, Host, Journal, Notice, PartType};
use crate::schema::{AnyId, ClientId, FieldMask, Net, Point, Pose, Role};
use crate::state::{Captured, ComponentIndex, Row, RowRef, RowTarget};
use crate::wire::Version;
use crate::world::{DirtySet, Error, Scene, World, entities, moves, rpc};

impl Population for World {
    #[inline]
    fn find(&self, id: AnyId) -> Option<Slot> {
        self.find(id)
    }

    #[inline(always)]
    fn object(&self, slot: Slot) -> Object<'_> {
        let entry = &self.actors[slot];
        Object {
            id: entry.id,
            kind: entry.kind,
            settings: &entry.settings,
            links: &entry.links,
            owner: entry.client,
            last_move: entry.last_move,
            groups: &entry.groups,
            overrides: &entry.overrides,
            subscribers: &entry.subscribers,
            offset: &entry.offset,
            rotation: &entry.rotation,
            facing: &entry.facing,
            is_gone: entry.is_gone(),
            is_torn_off: entry.is_torn_off,
            is_leaving_base: entry.is_leaving_base,
        }
    }

    #[inline(always)]
    fn prefetch(&self, slot: Slot, stage: Fetch) {
        self.actors[slot].prefetch(stage);
    }

    fn slot_count(&self) -> usize {
        self.actors.slot_count()
    }

    fn live_slots(&self) -> impl Iterator<Item = Slot> {
        self.live_slots()
    }

    #[inline]
    fn is_registered(&self, kind: usize) -> bool {
        self.is_registered(kind)
    }

    #[inline]
    fn relations(&self) -> &Relations {
        &self.relations
    }

    #[inline]
    fn members(&self) -> &Members {
        &self.server.members
    }

    #[inline]
    fn watchers(&self) -> &Watchers {
        &self.server.watchers
    }

    fn has_sight_test(&self) -> bool {
        self.server.sight_test.is_some()
    }

    #[inline]
    fn is_in_sight(&self, sighting: &Sighting) -> bool {
        self.server.sight_test.as_ref().is_none_or(|test| test(&Scene { world: self }, sighting))
    }
}

impl Catalogue for World {
    fn type_count(&self) -> usize {
        self.schema().kinds().len()
    }

    fn component_count(&self) -> usize {
        self.schema().entities().components().len()
    }

    fn components_of(&self, kind: usize) -> &[ComponentIndex] {
        self.kinds[kind].components()
    }

    #[inline]
    fn part_type(&self, kind: usize) -> PartType<'_> {
        self.kinds[kind].part_type()
    }

    #[inline]
    fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }
}

impl Host for World {
    #[inline]
    fn clock(&self) -> Clock {
        self.time.clock()
    }

    fn game_speed(&self) -> f64 {
        self.time.scale_in(self.tick()).speed()
    }

    #[inline]
    fn part_type_at(&self, kind: usize, revision: Version) -> PartType<'_> {
        self.kinds.at(kind, revision).part_type()
    }

    #[inline]
    fn level_epoch(&self) -> u32 {
        self.level.epoch()
    }

    fn has_lost(&self, id: AnyId) -> bool {
        self.level.has_lost(id)
    }

    fn members_mut(&mut self) -> &mut Members {
        &mut self.server.members
    }

    fn watchers_mut(&mut self) -> &mut Watchers {
        &mut self.server.watchers
    }

    fn take_journal(&mut self) -> Journal {
        self.detach_stranded();
        let together = std::mem::take(&mut self.server.together);
        for slot in together.iter().flatten() {
            self.actors[*slot].links.together = self.tick();
            self.flush(*slot);
        }
        Journal {
            together,
            outgrown: entities::take_outgrown(self),
            reviewed: self.dirty.take_unreviewed(&mut self.actors),
            placed: self.level.take_newly_placed(),
            outgoing: self.take_outgoing(),
        }
    }

    #[inline]
    fn take_dirty(&mut self, slots: &mut Vec<Slot>) {
        self.dirty.take_marked(slots);
    }

    #[inline]
    fn clean(&mut self, slot: Slot) -> bool {
        DirtySet::unmark(&mut self.actors[slot])
    }

    #[inline(always)]
    fn locate(&mut self, slot: Slot) -> Option<Point> {
        if !std::mem::take(&mut self.actors[slot].is_located) {
            self.refresh_offset(slot);
        }
        self.actors[slot].offset
    }

    #[inline]
    fn capture(&self, slot: Slot, row: RowTarget) -> Captured {
        match self.actors[slot].value.actor() {
            Some(actor) => self.codec(slot).capture_all(actor, row),
            None => self.codec(slot).capture_all(&entities::last_fields(self, slot), row),
        }
    }

    #[inline(always)]
    fn capture_changes(&self, slot: Slot, row: RowTarget, captured: &mut Captured) {
        match self.actors[slot].value.actor() {
            Some(actor) => self.codec(slot).capture_into(actor, (row, captured)),
            None => entities::capture_changes(self, slot, row, captured),
        }
    }

    #[inline]
    fn captures_whole(&self) -> bool {
        self.actors.ecs().is_none()
    }

    fn set_kind(&mut self, slot: Slot, kind: usize) {
        self.actors.set_kind(slot, kind);
    }

    fn changed(&self, slot: Slot, row: RowRef) -> FieldMask {
        self.codec(slot).changed(&self.fields(slot), row)
    }

    fn detach(&self, slot: Slot, row: &mut Row, base: Pose) {
        self.codec(slot).detach(row, base);
    }

    #[inline]
    fn visible(&self, slot: Slot, net: &Net) -> FieldMask {
        self.codec(slot).visible(&self.fields(slot), net)
    }

    fn release(&mut self, slot: Slot) {
        self.actors.release(slot);
    }

    fn report(&mut self, notice: Notice) {
        match notice {
            Notice::Unsendable(slot, refused) => self.report_unsendable(slot, refused),
            Notice::Unflushed(slot) => {
                self.report(Error::Unflushed {
                    actor: self.actors[slot].id,
                    type_name: self.kind(slot).name,
                });
            }
            Notice::CalledBeforeSetUp { slot, rpc, client } => {
                let (actor, rpc) = (self.actors[slot].id, self.kind(slot).rpc_name(rpc));
                self.report(Error::CalledBeforeSetUp { actor, rpc, client });
            }
            Notice::CallDropped { actor, rpc, client } => {
                let rpc = rpc::index_of(self, actor, rpc, Some(client));
                rpc::note_dropped(self, actor, rpc, Some(client), DropReason::NoBandwidth);
            }
        }
    }

    fn note_sent_states(&mut self, slots: &[Slot]) {
        moves::record_histories(self, slots);
    }

    fn note_call_sent(&self, call: &Call, client: ClientId) {
        let revision = self.revision_of(Some(client));
        rpc::note_call(
            self,
            call.slot,
            Some(client),
            call.rpc,
            (&call.shown, call.form(revision).arguments.len_bits()),
            false,
        );
    }

    fn expiry(&self, slot: Slot) -> Option<u64> {
        self.actors[slot]
            .expiry
            .map(|(due, _)| self.tick() + due.saturating_sub(self.time.game_ticks()))
    }

    fn resting_role(&self, slot: Slot) -> Role {
        self.resting_role(slot)
    }

    #[inline]
    fn has_priority_function(&self) -> bool {
        self.server.priority_function.is_some()
    }

    fn priority(&self, candidate: &Candidate) -> f32 {
        let function = self.server.priority_function.as_ref();
        function.map_or(candidate.priority, |function| function(&Scene { world: self }, candidate))
    }
}
