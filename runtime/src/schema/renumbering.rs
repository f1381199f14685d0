//! Gives stored ids the numbers that their actors get as they are loaded.
//!
//! serde has no way to pass a context, and an id may lie anywhere in a `serde` field. So the map is
//! set for the thread.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{AnyId, Origin};

/// What becomes of the ids in one save.
pub(crate) struct Renumbering {
    pub(crate) ids: HashMap<AnyId, AnyId>,
    /// The save is of this world, so its ids of other actors mean what they did.
    pub(crate) keeps_others: bool,
    /// If this world is in the level that the save was made in: that level's epoch then, and now.
    pub(crate) epochs: Option<(u32, u32)>,
}

thread_local! {
    static CURRENT: RefCell<Option<Renumbering>> = const { RefCell::new(None) };
}

struct Reset;

impl Drop for Reset {
    fn drop(&mut self) {
        CURRENT.set(None);
    }
}

impl Renumbering {
    pub(crate) fn during<R>(self, load: impl FnOnce() -> R) -> R {
        CURRENT.set(Some(self));
        let _reset = Reset;
        load()
    }

    fn of(&self, id: AnyId) -> AnyId {
        match (self.ids.get(&id), self.epochs) {
            (Some(new), _) => *new,
            // A level actor's key means the same in any world that is in its level.
            (None, Some((then, now)))
                if id.origin() == Origin::Level && id.level_epoch() == then =>
            {
                AnyId::placed(now, id.level_key())
            }
            _ if self.keeps_others => id,
            _ => AnyId::NOBODY,
        }
    }
}

pub(super) fn renumbered(bits: u64) -> u64 {
    CURRENT.with_borrow(|current| {
        current.as_ref().map_or(bits, |map| map.of(AnyId::from_bits(bits)).0)
    })
}
