//! Holds back state that the game must see together with other objects'.
//!
//! A copy keeps only its newest state, which has the changes of every set that its object has been in.
//! So one that waits for a late set also holds up the earlier ones, and with them their other copies.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::copies::{Copies, CopyKey};
use super::placed::PlacedRows;

#[derive(Default)]
pub(super) struct Together {
    /// The sets of this tick, and of all before it, are known.
    heard: u64,
    /// Those that the game has yet to get, by their tick.
    sets: BTreeMap<u64, Vec<Vec<CopyKey>>>,
    /// The copies that have changes of those sets.
    held: HashSet<CopyKey>,
    /// The closed copies of the sets that the last review has let go of.
    closed: Vec<CopyKey>,
}

impl Together {
    pub(super) fn heard(&self) -> u64 {
        self.heard
    }

    pub(super) fn hear(&mut self, tick: u64, sets: Vec<Vec<CopyKey>>) {
        self.heard = self.heard.max(tick);
        if !sets.is_empty() {
            self.sets.entry(tick).or_default().extend(sets);
        }
    }

    /// Whether a copy's newest state must wait. It is as of the last [`Self::review`].
    #[inline]
    pub(super) fn holds(&self, key: CopyKey, copies: &Copies) -> bool {
        copies[key].together() > self.heard || !self.held.is_empty() && self.held.contains(&key)
    }

    /// Whether a set of this tick is still incomplete.
    pub(super) fn awaits(&self, tick: u64) -> bool {
        self.sets.contains_key(&tick)
    }

    /// The game must lose these in the update in which it gets the rest of their sets.
    pub(super) fn take_closed(&mut self) -> Vec<CopyKey> {
        std::mem::take(&mut self.closed)
    }

    /// For a key that is about to be reused.
    pub(super) fn forget(&mut self, key: CopyKey) {
        self.held.remove(&key);
        self.closed.retain(|other| *other != key);
        for set in self.sets.values_mut().flatten() {
            set.retain(|other| *other != key);
        }
    }

    /// Lets go of the sets that are complete. The game must take their states before another packet is read.
    pub(super) fn review(&mut self, copies: &Copies, placed: &PlacedRows) {
        self.held.clear();
        if self.sets.is_empty() {
            return;
        }
        let by_tick = std::mem::take(&mut self.sets).into_iter();
        let sets: Vec<_> =
            by_tick.flat_map(|(tick, sets)| sets.into_iter().map(move |set| (tick, set))).collect();
        let mut places = HashMap::<CopyKey, Vec<usize>>::default();
        for (place, (_, set)) in sets.iter().enumerate() {
            for key in set {
                places.entry(*key).or_default().push(place);
            }
        }
        let is_incomplete = |(tick, set): &(u64, Vec<CopyKey>)| {
            set.iter().map(|key| &copies[*key]).any(|copy| {
                let is_placed = copy.identity().is_some_and(|it| placed.get(it).is_some());
                !copy.has_arrived(*tick, is_placed) || copy.together() > self.heard
            })
        };
        let mut next: Vec<_> =
            (0..sets.len()).filter(|place| is_incomplete(&sets[*place])).collect();
        let mut is_waiting = vec![false; sets.len()];
        while let Some(place) = next.pop() {
            if std::mem::replace(&mut is_waiting[place], true) {
                continue;
            }
            let (tick, set) = &sets[place];
            for key in set {
                // A close stands for the changes of all of its copy's sets.
                let has_changes =
                    copies[*key].together() >= *tick || copies[*key].ending().is_some();
                if has_changes && self.held.insert(*key) {
                    next.extend(&places[key]);
                }
            }
        }
        for ((tick, set), is_waiting) in sets.into_iter().zip(is_waiting) {
            if is_waiting {
                self.sets.entry(tick).or_default().push(set);
            } else {
                self.closed.extend(set.into_iter().filter(|key| copies[*key].ending().is_some()));
            }
        }
    }
}
