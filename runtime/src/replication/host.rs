//! All that a [`Sender`](super::Sender) asks of a game.

use super::{Call, Candidate, Catalogue, Clock, Outgoing, PartType, Placed, Subject};

use crate::interest::{Members, Population, Slot, Watchers};
use crate::schema::{AnyId, ClientId, FieldMask, Net, Point, Pose, Role};
use crate::state::{Captured, Refusals, Row, RowRef, RowTarget};
use crate::wire::Version;

/// What has happened in a game since the last send, besides changes to fields.
#[derive(Default)]
pub(crate) struct Journal {
    /// Objects that have come or gone, or whose owner, links, groups, overrides or settings have changed.
    /// The sender copies settings when it finds an object here, so a new one is here before it is dirty.
    pub(crate) reviewed: Vec<Slot>,
    pub(crate) placed: Vec<Placed>,
    pub(crate) outgoing: Vec<Outgoing>,
    /// Sets of objects whose changes clients must see together. The host has flushed them, with this
    /// tick in their `Links::together`.
    pub(crate) together: Vec<Vec<Slot>>,
    /// Entities that have outgrown their types, each with the next. They are among `reviewed`.
    pub(crate) outgrown: Vec<(Slot, usize)>,
}

/// What the game's author should hear of.
pub(crate) enum Notice {
    Unsendable(Slot, Refusals),
    /// A dormant object was changed and never flushed.
    Unflushed(Slot),
    /// A call from `begin_play` reached a client from which the object was then kept.
    CalledBeforeSetUp {
        slot: Slot,
        rpc: usize,
        client: ClientId,
    },
    /// An unreliable call found no room in the budget. `rpc` is its number on the wire.
    CallDropped {
        actor: AnyId,
        rpc: usize,
        client: ClientId,
    },
}

/// A game that can be replicated. Each of its objects has an id, a slot, and a type with a descriptor.
///
/// No game code runs during a send, other than conditions, sight tests and priority functions.
pub(crate) trait Host: Population + Catalogue + Sized {
    fn clock(&self) -> Clock;

    /// The seconds of game time, in which velocities are, in a second of the clock.
    fn game_speed(&self) -> f64 {
        1.0
    }

    /// A type as the clients of a [revision](crate::schema::Dialect::revision) have it. Its rows are the same.
    #[inline]
    fn part_type_at(&self, kind: usize, _revision: Version) -> PartType<'_> {
        self.part_type(kind)
    }

    /// How often the level has changed.
    fn level_epoch(&self) -> u32;

    /// Whether a level actor was destroyed, or belongs to an earlier level.
    fn has_lost(&self, _id: AnyId) -> bool {
        false
    }

    fn members_mut(&mut self) -> &mut Members;
    fn watchers_mut(&mut self) -> &mut Watchers;

    fn take_journal(&mut self) -> Journal;
    /// Swaps the empty `slots` for the objects that may have changed, each once.
    fn take_dirty(&mut self, slots: &mut Vec<Slot>);
    /// Is called for each of those, and says whether the game has flushed it. One whose links have
    /// changed must be flushed or reviewed.
    fn clean(&mut self, slot: Slot) -> bool;
    /// Brings [`Object::offset`](crate::interest::Object) up to date, and returns it.
    fn locate(&mut self, slot: Slot) -> Option<Point>;
    /// Brings an object's row up to date.
    fn capture(&self, slot: Slot, row: RowTarget) -> Captured;
    /// [`Self::capture`] for the row that the last call of this was given. What it finds is not returned, since
    /// moving that takes a tenth of a capture's time.
    #[inline]
    fn capture_changes(&self, slot: Slot, row: RowTarget, captured: &mut Captured) {
        *captured = self.capture(slot, row);
    }

    /// Whether that looks at every field, so that all of a row is worth prefetching.
    fn captures_whole(&self) -> bool {
        true
    }

    /// For an entry of [`Journal::outgrown`], once nothing of its old type is left to be sent.
    fn set_kind(&mut self, slot: Slot, kind: usize);

    /// The fields in which an object differs from a row.
    fn changed(&self, slot: Slot, row: RowRef) -> FieldMask;
    /// Takes a row of the object's type off a base that has the pose `base`.
    fn detach(&self, slot: Slot, row: &mut Row, base: Pose);
    /// The fields whose conditions hold.
    fn visible(&self, slot: Slot, net: &Net) -> FieldMask;
    /// For an object that is gone, and that nothing will ask about again.
    fn release(&mut self, slot: Slot);
    fn report(&mut self, notice: Notice);

    /// These objects' present states are the ones that clients get from this send.
    fn note_sent_states(&mut self, _slots: &[Slot]) {}

    /// Logs a call that is sent to a client.
    fn note_call_sent(&self, _call: &Call, _client: ClientId) {}

    /// The tick in which the object's lifespan ends.
    fn expiry(&self, _slot: Slot) -> Option<u64> {
        None
    }

    /// The role of a copy whose object has had its remote role taken away since a call on it.
    fn resting_role(&self, _slot: Slot) -> Role {
        Role::DumbProxy
    }

    fn has_priority_function(&self) -> bool {
        false
    }

    fn priority(&self, candidate: &Candidate) -> f32 {
        candidate.priority
    }

    #[inline]
    fn type_of(&self, slot: Slot) -> PartType<'_> {
        self.part_type(self.object(slot).kind)
    }

    /// That of an admitted client. Anybody else has the host's own types.
    #[inline]
    fn revision_of(&self, client: Option<ClientId>) -> Version {
        let members = self.members();
        let index = client.filter(|_| members.has_older()).and_then(|it| members.index_of(it));
        index.map_or(Version::NEWEST, |index| members[index].dialect.revision())
    }

    fn subject(&self, slot: Slot, client: Option<ClientId>) -> Subject<'_> {
        let (diagnostics, object) = (self.diagnostics(), self.object(slot));
        let part = self.part_type_at(object.kind, self.revision_of(client));
        Subject { diagnostics, part, actor: object.id, client }
    }
}
