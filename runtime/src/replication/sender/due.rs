//! Captures the objects whose changes are due, a page at a time, and sorts out which of their watchers
//! need a look of their own. It touches no client, so it can run on several threads.

use super::marks::Mark;
use super::passes::for_each_share;
use super::prefetch::is_dense;
use super::sources::{Changes, Page, Sources, page_of};
use crate::interest::{Fetch, Slot, Watcher};
use crate::replication::Host;
use crate::schema::{Descriptor, FieldMask};
use crate::tables::{LEAD, ahead, prefetch};
use crate::wire::Version;

/// An object for which a mark is not enough.
pub(super) struct Exception {
    pub(super) slot: Slot,
    pub(super) changes: Changes,
    /// The one watcher that needs a look, which is its owner. `None` if they all do.
    pub(super) only: Option<Watcher>,
}

/// What a pass needs to know of a type. Neighbours mostly have the same.
#[derive(Clone, Copy)]
struct Plainness {
    kind: usize,
    /// A change to it means the same for all, owner or not.
    is_plain: bool,
    smoothed: FieldMask,
    location: FieldMask,
    known_to_all: FieldMask,
}

impl Plainness {
    fn of(host: &impl Host, kind: usize) -> Self {
        let part = host.part_type(kind);
        let Descriptor {
            conditional, from_owner, reads_dirty, tolerance, smoothed, location, ..
        } = *part.codec.descriptor();
        let is_plain =
            conditional | from_owner == 0 && !reads_dirty && tolerance.is_none() && !part.has_moves;
        Self { kind, is_plain, smoothed, location, known_to_all: known_to_all(host, kind) }
    }
}

/// The fields that every client's version has. A mark for a change to none of them would give some an empty update.
#[inline]
fn known_to_all(host: &impl Host, kind: usize) -> FieldMask {
    match host.members().has_older() {
        true => host.part_type_at(kind, Version::FIRST).codec.descriptor().all,
        false => FieldMask::MAX,
    }
}

/// One page's due objects, and what capturing them found.
#[derive(Default)]
struct PageWork {
    slots: Vec<Slot>,
    marks: Vec<Mark>,
    exceptions: Vec<Exception>,
}

/// The work of each page. It is empty between sends, and is kept to avoid allocating.
#[derive(Default)]
pub(super) struct DueCaptures(Vec<PageWork>);

impl DueCaptures {
    pub(super) fn capture(
        &mut self,
        (host, sources): (&impl Host, &mut Sources),
        slots: &[Slot],
        is_parallel: bool,
    ) {
        self.0.resize_with(sources.pages_mut().len(), PageWork::default);
        for slot in slots {
            self.0[page_of(*slot)].slots.push(*slot);
        }
        let pages = sources.pages_mut().iter_mut().zip(&mut self.0);
        let mut pages: Vec<_> = pages.filter(|(_, work)| !work.slots.is_empty()).collect();
        for_each_share(&mut pages, is_parallel, &mut Vec::new(), |pages, ()| {
            pages.iter_mut().for_each(|(page, work)| work.capture(host, page));
        });
    }

    /// What [`Self::capture`] has found, page by page.
    pub(super) fn findings(
        &mut self,
    ) -> impl Iterator<Item = (&mut Vec<Mark>, &mut Vec<Exception>)> {
        self.0.iter_mut().map(|work| (&mut work.marks, &mut work.exceptions))
    }
}

impl PageWork {
    fn capture(&mut self, host: &impl Host, page: &mut Page) {
        let is_dense = is_dense(host, self.slots.len(), page.len());
        let mut last = None;
        for index in 0..self.slots.len() {
            if !is_dense {
                prefetch_ahead(host, page, &self.slots, index);
            }
            let slot = self.slots[index];
            let (kind, watcher_count) = (page[slot].kind(), host.watchers().of(slot).len() as u32);
            let Plainness { is_plain, smoothed, location, known_to_all, .. } = match last {
                Some(last @ Plainness { kind: other, .. }) if other == kind => last,
                _ => *last.insert(Plainness::of(host, kind)),
            };
            if is_plain && watcher_count > 0 && page[slot].is_ordinary() {
                let changed = page.capture_fields(host, slot, location);
                if changed & known_to_all != 0 {
                    self.marks.push(Mark {
                        slot,
                        watcher_count,
                        has_moved: changed & smoothed != 0,
                        exempt: None,
                    });
                } else if changed != 0 {
                    let changes = Changes { fields: changed, ..Changes::default() };
                    self.exceptions.push(Exception { slot, changes, only: None });
                }
            } else if let Some(changes) = page.capture(host, slot, true) {
                self.sort_out(host, page, slot, changes);
            }
        }
        self.slots.clear();
    }

    /// Mostly a change means the same for all but the owner, and then it is only marked for them.
    #[inline]
    fn sort_out(&mut self, host: &impl Host, page: &Page, slot: Slot, changes: Changes) {
        let part = host.type_of(slot);
        let descriptor = part.codec.descriptor();
        let is_seen_by_all =
            |seen: &FieldMask| *seen == 0 || seen & known_to_all(host, page[slot].kind()) != 0;
        let seen = page[slot].seen_alike((host, slot), descriptor, changes);
        let Some(seen) = seen.filter(is_seen_by_all) else {
            return self.exceptions.push(Exception { slot, changes, only: None });
        };
        let is_owner_apart = descriptor.conditional | descriptor.from_owner != 0 || part.has_moves;
        let owner = is_owner_apart.then(|| owner_among_watchers(host, slot)).flatten();
        if seen != 0 {
            let watcher_count = host.watchers().of(slot).len() as u32;
            let has_moved = seen & descriptor.smoothed != 0;
            self.marks.push(Mark { slot, watcher_count, has_moved, exempt: owner });
        }
        if owner.is_some() {
            self.exceptions.push(Exception { slot, changes, only: owner });
        }
    }
}

#[inline]
fn owner_among_watchers(host: &impl Host, slot: Slot) -> Option<Watcher> {
    let index = host.members().index_of(host.object(slot).owner?)?;
    Some(Watcher { index, handle: host.watchers().handle_of(slot, index)? })
}

#[inline(always)]
fn prefetch_ahead(host: &impl Host, page: &Page, slots: &[Slot], index: usize) {
    let is_whole = host.captures_whole();
    for slot in ahead(slots, index, 3 * LEAD) {
        page.prefetch(*slot);
        host.prefetch(*slot, Fetch::Record);
        host.watchers().prefetch(*slot);
    }
    for slot in ahead(slots, index, 2 * LEAD) {
        page.prefetch_state(*slot, is_whole);
        host.prefetch(*slot, Fetch::Fields);
        if page[*slot].outcomes().is_some() {
            host.prefetch(*slot, Fetch::Rules);
            prefetch(host.watchers().of(*slot));
        }
    }
    ahead(slots, index, LEAD).for_each(|slot| page.prefetch_values(*slot, is_whole));
}
