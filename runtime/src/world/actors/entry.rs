//! What the world keeps about each actor.

use std::ops::{Deref, DerefMut};

use super::engine::Touched;
use crate::interest::Fetch;
use crate::prediction::{Remainder, RewindHistory};
use crate::schema::{AnyId, ClientId, Erased, Links, Point, Quaternion, Role, Settings};
use crate::state::{Composition, EntityKey};
use crate::tables::{prefetch, prefetch_if_any};
use crate::world::Owner;
use crate::world::running::TimerKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    Alive,
    /// It goes when the outermost call returns.
    Doomed,
    /// The server keeps it, out of the game's reach, until its last state has been sent.
    Gone,
}

/// How much of an actor a client runs ahead of the server, and again in a rollback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Membership {
    /// It is not in the predicted set.
    None,
    /// Its moves, and the physics step.
    Moves,
    /// Its tick methods too.
    Whole,
}

/// Where an entry's fields are.
pub(crate) enum Value {
    Actor(Box<Erased>),
    /// In the engine's entity of this name.
    Elsewhere(EntityKey),
}

impl Value {
    /// Of an entity that has gone, and of an actor while it is running, which is what lets its methods borrow the world.
    pub(in crate::world) const NONE: Self = Self::Elsewhere(EntityKey::NONE);

    #[inline]
    pub(in crate::world) fn actor(&self) -> Option<&Erased> {
        if let Self::Actor(actor) = self { Some(&**actor) } else { None }
    }

    #[inline]
    pub(in crate::world) fn actor_mut(&mut self) -> Option<&mut Erased> {
        if let Self::Actor(actor) = self { Some(&mut **actor) } else { None }
    }

    #[inline]
    pub(in crate::world) fn take_actor(&mut self) -> Option<Box<Erased>> {
        self.actor()?;
        if let Self::Actor(actor) = std::mem::replace(self, Self::NONE) {
            Some(actor)
        } else {
            None
        }
    }

    #[inline]
    pub(in crate::world) fn key(&self) -> EntityKey {
        if let Self::Elsewhere(key) = self { *key } else { EntityKey::NONE }
    }
}

/// An actor, with the bookkeeping that each tick touches. That takes two cache lines, and a client's
/// updates need only the first. The cold data is in [`Details`], to which it dereferences.
#[repr(C, align(64))]
pub(crate) struct Entry {
    pub(crate) id: AnyId,
    pub(in crate::world) value: Value,
    pub(crate) kind: usize,
    /// The last update in which the change feed named it.
    pub(super) fed_in: u64,
    /// On a client: the tick of the newest state received.
    pub(crate) state_tick: u64,
    pub(super) life: Life,
    pub(crate) role: Role,
    pub(super) is_marked: bool,
    pub(super) is_unreviewed: bool,
    /// Its changes go out next, whatever its rate or dormancy.
    pub(super) is_flushed: bool,
    pub(in crate::world) has_states: bool,
    /// On a client: the server decides when it ends.
    pub(crate) is_replicated: bool,
    pub(in crate::world) membership: Membership,
    /// The `location` field as last looked at; relative, if there is a base.
    pub(in crate::world) offset: Option<Point>,
    /// The client at the top of the owner chain. A client knows only of itself.
    pub(crate) client: Option<ClientId>,
    pub(crate) is_torn_off: bool,
    /// On the server: an entity's `offset` has been brought up to date for the next send.
    pub(in crate::world) is_located: bool,
    /// It has had an owner, a base, an instigator, a group, a facing or settings of its own. Otherwise a save need
    /// not fetch its details, which would double the time that the tick waits.
    pub(in crate::world) has_had_ties: bool,
    pub(in crate::world) touched: Touched,
    details: Box<Details>,
}

const _: () = assert!(size_of::<Entry>() == 128);

/// What the rules of relevancy read comes first, and lies together.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Details {
    pub(crate) groups: Vec<u64>,
    pub(crate) overrides: Vec<(ClientId, bool)>,
    pub(crate) links: Links,
    pub(crate) settings: Settings,
    /// On the server: its owner's moves up to this serial have all been run or refused.
    pub(in crate::world) last_move: u64,
    /// On the server: the last of those named the tick in which it was due.
    pub(in crate::world) is_on_timeline: bool,
    /// On the server: its base was torn off since the last send.
    pub(in crate::world) is_leaving_base: bool,
    /// On a client: it is listed as borrowed, so the next call takes its writes along.
    pub(in crate::world) may_have_writes: bool,
    pub(in crate::world) has_begun: bool,
    pub(in crate::world) awaits_state_check: bool,
    /// Its index in the list of the live actors of its type.
    pub(super) place_in_kind: usize,
    pub(crate) subscribers: Vec<ClientId>,
    /// The `rotation` field, as of the entry's `offset`.
    pub(in crate::world) rotation: Option<Quaternion>,
    /// Few actors have one.
    pub(in crate::world) facing: Option<Box<Point>>,
    /// On the server: the history of its `rewind` fields.
    pub(in crate::world) history: RewindHistory,
    pub(in crate::world) remainder: Option<Box<Remainder>>,
    pub(in crate::world) owner: Option<Owner>,
    pub(in crate::world) expiry: Option<TimerKey>,
    /// One bit per state hook, set while its pattern matches.
    pub(in crate::world) states: u128,
}

impl Deref for Entry {
    type Target = Details;

    #[inline]
    fn deref(&self) -> &Details {
        &self.details
    }
}

impl DerefMut for Entry {
    #[inline]
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.details
    }
}

impl Entry {
    pub(super) fn new(id: AnyId, kind: usize, value: Value, details: Box<Details>) -> Self {
        Self {
            id,
            value,
            kind,
            fed_in: 0,
            state_tick: 0,
            life: Life::Alive,
            role: Role::Authority,
            is_marked: false,
            is_unreviewed: false,
            is_flushed: false,
            has_states: false,
            is_replicated: false,
            membership: Membership::None,
            has_had_ties: false,
            offset: None,
            client: None,
            is_torn_off: false,
            is_located: false,
            touched: Touched::all(),
            details,
        }
    }

    /// Takes an entity's pose from one of its components, if that has it.
    #[inline]
    pub(in crate::world) fn locate(
        &mut self,
        composition: &Composition,
        component: (usize, &Erased),
    ) {
        let set_rotation = |rotation| self.details.rotation = rotation;
        self.is_located |= composition.read_pose(component, &mut self.offset, set_rotation);
    }

    /// Condemns a live actor, and says whether it was alive.
    pub(in crate::world) fn doom(&mut self) -> bool {
        let was_alive = self.life == Life::Alive;
        if was_alive {
            self.life = Life::Doomed;
        }
        was_alive
    }

    /// Its changes go out next, whatever its rate or dormancy.
    pub(crate) fn is_flushed(&self) -> bool {
        self.is_flushed
    }

    /// Its audience may have changed since the last send.
    pub(crate) fn is_unreviewed(&self) -> bool {
        self.is_unreviewed
    }

    /// On a client: it is the server's, and this client owns it.
    #[inline]
    pub(in crate::world) fn is_owned_copy(&self) -> bool {
        self.is_replicated && self.client.is_some()
    }

    /// On a client: it is in the predicted set.
    #[inline]
    pub(crate) fn is_member(&self) -> bool {
        self.membership != Membership::None
    }

    pub(in crate::world) fn is_doomed(&self) -> bool {
        self.life == Life::Doomed
    }

    #[inline]
    pub(crate) fn is_gone(&self) -> bool {
        self.life == Life::Gone
    }

    /// All that a save reads besides the entry itself.
    #[inline(always)]
    pub(in crate::world) fn prefetch_saved(&self) {
        self.prefetch(Fetch::Fields);
        if self.has_had_ties {
            self.prefetch(Fetch::Rules);
            prefetch(&self.facing);
            prefetch(&self.owner);
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, stage: Fetch) {
        match stage {
            Fetch::Record => prefetch(self),
            Fetch::Rules => {
                prefetch(&self.groups);
                prefetch(&self.links);
                prefetch(&self.settings);
                prefetch(&self.last_move);
            }
            Fetch::Fields => prefetch_if_any(self.value.actor()),
        }
    }
}
