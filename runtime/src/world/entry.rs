//! What the world keeps about each actor.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use super::timers::TimerKey;
use super::{Owner, Slot, grow};
use crate::schema::{AnyId, ClientId, Erased, Links, Point, Role, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Life {
    Alive,
    /// It goes when the outermost call returns.
    Doomed,
    /// The server keeps it, out of the game's reach, until its last state has been sent.
    Gone,
}

/// What each tick touches. It takes two cache lines, and a client's updates need only the first. The
/// rest is in [`Details`], to which it dereferences.
#[repr(C, align(64))]
pub(crate) struct Entry {
    pub(crate) id: AnyId,
    /// Taken out while the actor is running, which is what lets its methods borrow the world.
    pub(crate) value: Option<Box<Erased>>,
    pub(crate) kind: usize,
    /// The last update in which the change feed named it.
    pub(super) fed_in: u64,
    /// On a client: the tick of the newest state received.
    pub(crate) state_tick: u64,
    pub(crate) life: Life,
    pub(crate) role: Role,
    pub(crate) is_marked: bool,
    pub(crate) is_unreviewed: bool,
    /// Its changes go out next, whatever its rate or dormancy.
    pub(crate) is_flushed: bool,
    pub(super) has_states: bool,
    /// It is dormant or has an update rate.
    pub(crate) is_throttled: bool,
    /// On a client: the server decides when it ends.
    pub(crate) is_replicated: bool,
    /// The `location` field as last looked at; relative, if there is a base.
    pub(crate) offset: Option<Point>,
    /// The client at the top of the owner chain. A client knows only of itself.
    pub(crate) client: Option<ClientId>,
    pub(crate) is_torn_off: bool,
    details: Box<Details>,
}

#[derive(Default)]
pub(crate) struct Details {
    pub(crate) links: Links,
    pub(crate) settings: Settings,
    /// On the server: no move of its client's up to this one is still to run on it.
    pub(crate) last_move: u64,
    /// On the server: its base was torn off since the last send.
    pub(super) is_leaving_base: bool,
    /// On a client: it is among those whose writes the next call must take along.
    pub(super) may_have_writes: bool,
    pub(super) has_begun: bool,
    pub(super) awaits_state_check: bool,
    pub(super) place_in_kind: usize,
    pub(crate) facing: Option<Point>,
    /// On the server: the history of its `rewind` fields.
    pub(super) past: Option<Box<Erased>>,
    pub(super) owner: Option<Owner>,
    pub(crate) groups: Vec<u64>,
    pub(crate) overrides: Vec<(ClientId, bool)>,
    pub(crate) expiry: Option<TimerKey>,
    /// One bit per state hook, set while its pattern matches.
    pub(super) states: u128,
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
    pub(super) fn new(id: AnyId, kind: usize, value: Box<Erased>, settings: Settings) -> Self {
        Self {
            id,
            value: Some(value),
            kind,
            fed_in: 0,
            state_tick: 0,
            life: Life::Alive,
            role: Role::Authority,
            is_marked: false,
            is_unreviewed: false,
            is_flushed: false,
            has_states: false,
            is_throttled: settings.is_throttled(),
            is_replicated: false,
            offset: None,
            client: None,
            is_torn_off: false,
            details: Box::new(Details { settings, ..Details::default() }),
        }
    }

    pub(super) fn is_doomed(&self) -> bool {
        self.life == Life::Doomed
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.life == Life::Gone
    }

    /// The actor, where no game code can be running.
    #[inline]
    pub(crate) fn at_rest(&self) -> &Erased {
        self.value.as_deref().expect("replication runs between calls into game code")
    }

    pub(crate) fn at_rest_mut(&mut self) -> &mut Erased {
        self.value.as_deref_mut().expect("replication runs between calls into game code")
    }
}

#[derive(Default)]
pub(crate) struct Entries {
    entries: Vec<Entry>,
    free: Vec<Slot>,
}

impl Entries {
    pub(super) fn insert(&mut self, entry: Entry) -> Slot {
        let Some(slot) = self.free.pop() else {
            grow(&mut self.entries);
            self.entries.push(entry);
            return Slot(self.entries.len() as u32 - 1);
        };
        self[slot] = entry;
        slot
    }

    /// Drops an actor that is gone, and lets its slot be reused.
    pub(crate) fn release(&mut self, slot: Slot) {
        debug_assert!(self[slot].is_gone() && self[slot].value.is_some());
        self[slot].value = None;
        self.free.push(slot);
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [Entry] {
        &mut self.entries
    }

    /// One more than the highest slot.
    pub(crate) fn capacity(&self) -> usize {
        self.entries.len()
    }
}

impl Index<Slot> for Entries {
    type Output = Entry;

    #[inline]
    fn index(&self, slot: Slot) -> &Entry {
        &self.entries[slot.0 as usize]
    }
}

impl IndexMut<Slot> for Entries {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Entry {
        &mut self.entries[slot.0 as usize]
    }
}
