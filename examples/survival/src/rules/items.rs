//! What survivors carry.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use netrole::prelude::*;

#[derive(Wire, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Wood,
    Stone,
    /// It is a key of `Items`, so older clients are not told of it at all.
    #[wire(since = 2, fallback = Stone)]
    Meat,
}

#[derive(Wire, Clone, Debug, Default, PartialEq)]
pub struct Items(BTreeMap<Item, u16>);

impl Items {
    pub fn count(&self, item: Item) -> u16 {
        self.0.get(&item).copied().unwrap_or(0)
    }

    pub fn add(&mut self, item: Item, count: u16) {
        self.0.insert(item, self.count(item).saturating_add(count));
    }

    /// Takes all of `count` or nothing, and says which.
    pub fn take(&mut self, item: Item, count: u16) -> bool {
        match self.count(item).checked_sub(count) {
            None => return false,
            Some(0) => self.0.remove(&item),
            Some(left) => self.0.insert(item, left),
        };
        true
    }

    pub fn add_all(&mut self, other: Self) {
        other.0.into_iter().for_each(|(item, count)| self.add(item, count));
    }
}

impl Display for Items {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stacks: Vec<_> =
            self.0.iter().map(|(item, count)| format!("{count} {item:?}")).collect();
        if stacks.is_empty() { f.write_str("empty") } else { f.write_str(&stacks.join(", ")) }
    }
}

/// It belongs to a survivor, so it waits with that for its player.
#[derive(Actor, Default)]
#[actor(owner_only)]
pub struct Bag {
    #[replicate]
    pub items: Items,
}
