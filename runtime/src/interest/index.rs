//! Files each object where the clients that may need it will look.

use std::collections::BTreeSet;

use super::{Grid, Rules, Slot};
use crate::schema::Point;

/// Neighbouring slots are far apart in the grid, so this many are prefetched before any is moved.
const SHIFT_BATCH: usize = 64;

/// How a client comes to an object, if it has no tie to it such as owning it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Filing {
    /// It does not.
    Nowhere,
    /// By having its base.
    WithBase,
    /// By being within `reach` of it.
    At {
        location: Point,
        reach: f64,
    },
    /// By being in one of its groups.
    InGroups,
    Everywhere,
}

impl Filing {
    pub(crate) fn of(game: &impl Rules, slot: Slot) -> Self {
        let object = game.object(slot);
        let settings = object.settings;
        if !game.is_shared(slot) {
            return Self::Nowhere;
        }
        if !settings.always_relevant {
            if settings.owner_only {
                return Self::Nowhere;
            } else if object.links.base.is_some() {
                return Self::WithBase;
            } else if game.is_imperceptible(slot) {
                return Self::Nowhere;
            } else if let Some((location, reach)) = object.offset.zip(game.reach(slot)) {
                return Self::At { location, reach };
            }
        }
        if object.groups.is_empty() { Self::Everywhere } else { Self::InGroups }
    }
}

#[derive(Default)]
pub(crate) struct SpatialIndex {
    grid: Grid,
    everywhere: BTreeSet<Slot>,
    shifts: Vec<(Slot, Point)>,
}

impl SpatialIndex {
    pub(crate) fn file(&mut self, slot: Slot, filing: Filing) {
        self.grid.remove(slot);
        self.everywhere.remove(&slot);
        match filing {
            Filing::At { location, reach } => self.grid.insert(slot, location, reach),
            Filing::Everywhere => _ = self.everywhere.insert(slot),
            Filing::Nowhere | Filing::WithBase | Filing::InGroups => {}
        }
    }

    /// Comes some time before [`Self::shift`].
    #[inline(always)]
    pub(crate) fn prefetch(&self, slot: Slot) {
        self.grid.prefetch_home(slot);
    }

    /// Moves an object, if it is filed by its place. It takes effect by [`Self::end_shifts`].
    #[inline]
    pub(crate) fn shift(&mut self, slot: Slot, location: Point) {
        if !self.grid.is_empty() {
            self.shifts.push((slot, location));
        }
        if self.shifts.len() == SHIFT_BATCH {
            self.end_shifts();
        }
    }

    pub(crate) fn end_shifts(&mut self) {
        self.shifts.iter().for_each(|(slot, _)| self.grid.prefetch_resident(*slot));
        self.shifts.drain(..).for_each(|(slot, location)| self.grid.shift(slot, location));
    }

    pub(crate) fn grid(&self) -> &Grid {
        &self.grid
    }

    pub(crate) fn everywhere(&self) -> impl Iterator<Item = Slot> {
        self.everywhere.iter().copied()
    }
}
