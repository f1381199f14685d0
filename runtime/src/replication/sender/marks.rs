//! The objects whose changes mean the same for all of their watchers, on the way to those.
//!
//! If few have changed, each goes to its watchers. If many have, each client looks its own objects up
//! here instead, which reads no list of watchers and takes one step for a block that is in order.

use super::client::ClientState;
use super::clients::Clients;
use super::passes::visit_all;
use crate::interest::{ClientIndex, Slot, Watcher, Watchers};
use crate::replication::list::{locate, ones};
use crate::tables::{LEAD, ahead, prefetch};

/// What the two ways cost, in about nanoseconds: for each object and each of its watchers, or for each
/// block of a client and each that is out of order.
const OBJECT_COST: usize = 30;
const WATCHER_COST: usize = 6;
const BLOCK_COST: usize = 8;
const LIST_COST: usize = 64;

/// A bit for each slot.
#[derive(Default)]
struct SlotSet(Vec<u64>);

impl SlotSet {
    #[inline]
    fn insert(&mut self, slot: Slot) {
        self.0[slot.index() / 64] |= 1 << (slot.0 % 64);
    }

    #[inline(always)]
    fn word(&self, index: u32) -> u64 {
        self.0.get(index as usize).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn bit(&self, slot: Slot) -> u64 {
        self.word(slot.0 / 64) >> (slot.0 % 64) & 1
    }

    /// The bits of the 64 slots from `first`, which may lie before slot zero.
    #[inline]
    fn window(&self, first: u32) -> u64 {
        let [low, high] =
            [0, 64].map(|ahead| u128::from(self.word(first.wrapping_add(ahead) / 64)));
        ((high << 64 | low) >> (first % 64)) as u64
    }
}

/// A change that means the same for all of an object's watchers.
pub(super) struct Mark {
    pub(super) slot: Slot,
    pub(super) watcher_count: u32,
    /// It moves the fields of views.
    pub(super) has_moved: bool,
    /// The owner, if that is assessed separately.
    pub(super) exempt: Option<Watcher>,
}

#[derive(Default)]
pub(super) struct Marks {
    /// Each with its owner, if that is assessed separately.
    marked: Vec<(Slot, Option<ClientIndex>)>,
    /// The same objects, and those of them whose changes move the fields of views.
    changed: SlotSet,
    moved: SlotSet,
    is_any_moved: bool,
    /// Those owners, with their handles.
    exempt: Vec<Watcher>,
    watcher_count: usize,
}

impl Marks {
    pub(super) fn make_room(&mut self, slots: usize) {
        self.changed.0.resize(slots.div_ceil(64), 0);
        self.moved.0.resize(slots.div_ceil(64), 0);
    }

    /// No handle may be opened or closed between this and [`Self::deliver`].
    #[inline]
    pub(super) fn insert(&mut self, Mark { slot, watcher_count, has_moved, exempt }: Mark) {
        self.marked.push((slot, exempt.map(|watcher| watcher.index)));
        self.changed.insert(slot);
        if has_moved {
            self.moved.insert(slot);
            self.is_any_moved = true;
        }
        self.exempt.extend(exempt);
        self.watcher_count += watcher_count as usize;
    }

    /// Moves the marks into the clients' own tables.
    pub(super) fn deliver(
        &mut self,
        watchers: &Watchers,
        clients: &mut Clients,
        is_parallel: bool,
    ) {
        if self.marked.is_empty() {
            return;
        }
        let cost_of = |client: &ClientState| {
            client.handles.count_blocks() * BLOCK_COST + client.handles.count_lists() * LIST_COST
        };
        let by_watchers = self.marked.len() * OBJECT_COST + self.watcher_count * WATCHER_COST;
        if by_watchers < clients.iter().map(cost_of).sum() {
            self.deliver_by_watchers(watchers, clients);
        } else {
            self.exempt.sort_unstable_by_key(|watcher| (watcher.index, watcher.handle));
            let prefetch = |client: &&mut ClientState| client.handles.prefetch_all();
            visit_all(
                &mut clients.line_up(is_parallel),
                (is_parallel, &mut Vec::new()),
                prefetch,
                |client, ()| self.deliver_to(client),
            );
        }
        for (slot, _) in self.marked.drain(..) {
            (self.changed.0[slot.index() / 64], self.moved.0[slot.index() / 64]) = (0, 0);
        }
        self.exempt.clear();
        (self.is_any_moved, self.watcher_count) = (false, 0);
    }

    fn deliver_by_watchers(&self, watchers: &Watchers, clients: &mut Clients) {
        for (index, &(slot, exempt)) in self.marked.iter().enumerate() {
            ahead(&self.marked, index, LEAD).for_each(|(slot, _)| prefetch(watchers.of(*slot)));
            for watcher in watchers.of(slot).iter().filter(|watcher| Some(watcher.index) != exempt)
            {
                let (block, bit) = locate(watcher.handle);
                note(&mut clients[watcher.index], block, bit, bit * self.moved.bit(slot));
            }
        }
    }

    #[inline(never)]
    fn deliver_to(&self, client: &mut ClientState) {
        let index = client.index;
        let start = self.exempt.partition_point(|watcher| watcher.index < index);
        let exempt = self.exempt[start..].iter().take_while(|watcher| watcher.index == index);
        let mut exempt = exempt.map(|watcher| locate(watcher.handle)).peekable();
        for block in 0..client.handles.count_blocks() {
            let mut open = client.handles.opened().block(block);
            while let Some((_, bit)) = exempt.next_if(|(own, _)| *own == block) {
                open &= !bit;
            }
            let (changed, moved) = match client.handles.list(block) {
                Some(slots) => {
                    let bits = slots.iter().rev().map(|slot| self.changed.bit(*slot));
                    let changed = bits.fold(0, |all, bit| all << 1 | bit) & open;
                    let bits = ones(if self.is_any_moved { changed } else { 0 });
                    let bits = bits.map(|bit| self.moved.bit(slots[bit as usize]) << bit);
                    (changed, bits.fold(0, |all, bit| all | bit))
                }
                None => {
                    let first = client.handles.in_order(block).1;
                    let moved = if self.is_any_moved { self.moved.window(first) } else { 0 };
                    (self.changed.window(first) & open, moved & open)
                }
            };
            note(client, block, changed, moved);
        }
    }
}

#[inline(always)]
fn note(client: &mut ClientState, block: usize, changed: u64, moved: u64) {
    client.pending.queue_block(block, changed);
    if moved != 0 {
        client.motion.note_moved(block, moved & !client.pending.unsent().block(block), true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_may_start_anywhere() {
        let mut set = SlotSet(vec![0; 2]);
        [0, 5, 63, 64, 127].into_iter().for_each(|slot| set.insert(Slot(slot)));
        for first in (-70..140).map(i32::cast_unsigned) {
            let bits = (0..64).map(|bit| set.bit(Slot(first.wrapping_add(bit))) << bit);
            assert_eq!(set.window(first), bits.sum());
        }
    }
}
