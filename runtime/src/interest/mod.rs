//! Who should have which object: the rules of relevancy, and the tables that spare most questions.
//!
//! It knows nothing of fields or packets, and reads a game only through [`Population`].

mod grid;
mod index;
mod members;
mod reasons;
mod relations;
mod rules;
mod watchers;

pub use rules::Sighting;

pub(crate) use grid::Grid;
pub(crate) use index::{Filing, SpatialIndex};
pub(crate) use members::{ClientIndex, Member, Members};
pub(crate) use reasons::irrelevance;
pub(crate) use relations::{Relation, Relations};
pub(crate) use rules::{LocationCache, Rules, Verdict, VerdictCache};
pub(crate) use watchers::{Handle, Watcher, Watchers};

use crate::schema::{AnyId, ClientId, Links, Point, Quaternion, Settings};

/// Where a host keeps an object: an actor or an entity. Slots are reused, so only ids are kept across ticks
/// without care.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(pub(crate) u32);

impl Slot {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An object as the rules see it.
#[derive(Clone, Copy)]
pub(crate) struct Object<'a> {
    pub(crate) id: AnyId,
    /// Its type, as an index into its host's.
    pub(crate) kind: usize,
    pub(crate) settings: &'a Settings,
    pub(crate) links: &'a Links,
    /// The client at the top of the owner chain.
    pub(crate) owner: Option<ClientId>,
    /// No move of its owner's up to this one is still to run on it.
    pub(crate) last_move: u64,
    pub(crate) groups: &'a [u64],
    pub(crate) overrides: &'a [(ClientId, bool)],
    pub(crate) subscribers: &'a [ClientId],
    /// Its location as last looked at; relative, if there is a base.
    pub(crate) offset: &'a Option<Point>,
    /// The same for its rotation.
    pub(crate) rotation: &'a Option<Quaternion>,
    pub(crate) facing: &'a Option<Box<Point>>,
    /// It was destroyed or removed, and is kept until its last state has been sent.
    pub(crate) is_gone: bool,
    pub(crate) is_torn_off: bool,
    /// Its base was torn off since the last send.
    pub(crate) is_leaving_base: bool,
}

/// What is about to be asked of an object. A record comes first, since it may lead to the others.
#[derive(Clone, Copy)]
pub(crate) enum Fetch {
    Record,
    /// Its settings, links and groups.
    Rules,
    Fields,
}

/// The objects and clients of a server.
pub(crate) trait Population: Sync {
    /// The slot of a live object.
    fn find(&self, id: AnyId) -> Option<Slot>;
    fn object(&self, slot: Slot) -> Object<'_>;
    /// May prefetch some of what is kept about an object.
    fn prefetch(&self, _slot: Slot, _stage: Fetch) {}
    /// One more than the highest slot.
    fn slot_count(&self) -> usize;
    /// Every object that is not gone.
    fn live_slots(&self) -> impl Iterator<Item = Slot>;
    /// Whether clients know the type.
    fn is_registered(&self, kind: usize) -> bool;
    fn relations(&self) -> &Relations;
    fn members(&self) -> &Members;
    fn watchers(&self) -> &Watchers;
    fn has_sight_test(&self) -> bool;
    /// The answer of the game's sight test, if it has one.
    fn is_in_sight(&self, sighting: &Sighting) -> bool;
}
