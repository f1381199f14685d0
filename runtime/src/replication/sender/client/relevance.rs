//! Applies the rules of relevancy to one client, and lists what is to be opened and closed.
//!
//! An object or a client is judged at once when the game changes something that the rules depend on.
//! Distance and sight change without notice, so each client is also scanned at an interval.

use foldhash::HashSet;

use super::{Column, HandleSet, Handles};
use crate::interest::{
    ClientIndex, Fetch, Grid, Handle, Relation, Rules, Slot, SpatialIndex, Verdict, VerdictCache,
};
use crate::replication::list::{handles_in, locate};
use crate::schema::AnyId;
use crate::tables::prefetch;

/// Scratch buffers for scans, reused to avoid allocating in each.
#[derive(Default)]
pub(crate) struct Scanner {
    /// By slot: whether it is in range and has yet to be found among the handles. None is between scans.
    is_new: Vec<bool>,
    in_range: Vec<Slot>,
    doubtful: Vec<Handle>,
}

/// What a client is judged against.
pub(crate) struct Case<'a, G> {
    pub(crate) game: &'a G,
    pub(crate) handles: &'a Handles,
    pub(crate) tick: u64,
}

pub(crate) struct Relevance {
    index: ClientIndex,
    /// In ticks: how long a client keeps an object that is out of range or sight.
    timeout: u64,
    /// Those that need a periodic check, those of them that fail it, and since when.
    ungranted: HandleSet,
    failing: HandleSet,
    failing_since: Column<u64>,
    /// Its last viewer and that one's first coordinate, when objects were last looked for.
    last_eye: Option<(Slot, i64)>,
    /// Decided in this send. Each is sorted before it is carried out: the order in which objects were
    /// found depends on others that the client may not know of, and handles must not reveal it.
    opening: Vec<(AnyId, usize, Slot, bool)>,
    closing: Vec<Handle>,
    torn_off: Vec<Handle>,
    /// For this send: verdicts along chains, and the new bases whose riders have been judged.
    verdicts: VerdictCache,
    descended: HashSet<Slot>,
}

impl Relevance {
    pub(crate) fn new(index: ClientIndex, timeout: u64) -> Self {
        Self {
            index,
            timeout,
            ungranted: HandleSet::default(),
            failing: HandleSet::default(),
            failing_since: Column::default(),
            last_eye: None,
            opening: Vec::new(),
            closing: Vec::new(),
            torn_off: Vec::new(),
            verdicts: VerdictCache::default(),
            descended: HashSet::default(),
        }
    }

    pub(crate) fn set_granted(&mut self, handle: Handle, is_granted: bool) {
        self.ungranted.set(handle, !is_granted);
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        self.ungranted.remove(handle);
        self.failing.remove(handle);
    }

    /// Prefetches for [`Self::scan`].
    pub(crate) fn prefetch(&self, game: &impl Rules) {
        prefetch(&game.members()[self.index].viewers[..]);
        if let Some((viewer, _)) = self.last_eye {
            game.prefetch(viewer, Fetch::Record);
        }
        self.ungranted.prefetch();
        self.failing.prefetch();
    }

    #[inline]
    pub(crate) fn easting(&self) -> i64 {
        self.last_eye.map_or(0, |(_, easting)| easting)
    }

    pub(crate) fn is_any_failing(&self) -> bool {
        !self.failing.is_empty()
    }

    pub(crate) fn judge_held(&mut self, case: &Case<impl Rules>, handle: Handle) {
        let (game, slot) = (case.game, case.handles.slot(handle));
        let verdict = game.verdict(slot, self.index, &mut self.verdicts);
        self.ungranted.set(handle, verdict != Verdict::Granted);
        let was_failing = self.failing.remove(handle);
        let since = if was_failing { self.failing_since.get(handle) } else { case.tick };
        let has_expired = verdict == Verdict::Fails && case.tick - since >= self.timeout;
        if verdict == Verdict::Fails && !has_expired {
            self.failing.insert(handle);
            self.failing_since.set(handle, since);
        }
        if game.object(slot).is_torn_off
            && game.may_see_last_state(slot, self.index, &mut self.verdicts)
        {
            self.torn_off.push(handle);
        } else if verdict.is_denied() || has_expired {
            self.closing.push(handle);
        }
    }

    /// For an object that the client does not have. Says whether it is relevant.
    fn admit(&mut self, game: &impl Rules, slot: Slot) -> bool {
        let verdict = game.verdict(slot, self.index, &mut self.verdicts);
        if verdict.is_relevant()
            && !game.watchers().finished(slot).contains(&game.members()[self.index].id)
        {
            let object = game.object(slot);
            self.opening.push((object.id, object.kind, slot, verdict == Verdict::Granted));
        }
        verdict.is_relevant()
    }

    /// Judges an object unless the client has it, and what is attached to it if it is new.
    #[inline]
    pub(crate) fn judge_unheld(&mut self, case: &Case<impl Rules>, slot: Slot) {
        if !case.game.watchers().contains(slot, self.index)
            && self.admit(case.game, slot)
            && case.game.relations().has_any(Relation::AttachedTo(case.game.object(slot).id))
            && self.descended.insert(slot)
        {
            self.judge_attached(case, slot);
        }
    }

    /// Judges what is attached to a base, and what is attached to any of those that is new.
    pub(crate) fn judge_attached(&mut self, case: &Case<impl Rules>, base: Slot) {
        let game = case.game;
        let attached = |base: Slot| game.relations().of(Relation::AttachedTo(game.object(base).id));
        let mut slots: Vec<_> = attached(base).collect();
        while let Some(slot) = slots.pop() {
            if let Some(handle) = game.watchers().handle_of(slot, self.index) {
                self.judge_held(case, handle);
            } else if self.admit(game, slot) && self.descended.insert(slot) {
                slots.extend(attached(slot));
            }
        }
    }

    #[inline]
    fn find_in_range(&mut self, game: &impl Rules, grid: &Grid, found: &mut Vec<Slot>) {
        if !grid.is_empty() {
            for (viewer, eye) in game.eyes(self.index) {
                self.last_eye = Some((viewer, eye[0] as i64));
                grid.reaching(eye, found);
            }
        }
    }

    /// Judges those of `grid` that are in range.
    pub(crate) fn judge_near(
        &mut self,
        case: &Case<impl Rules>,
        grid: &Grid,
        scanner: &mut Scanner,
    ) {
        self.find_in_range(case.game, grid, &mut scanner.in_range);
        for slot in scanner.in_range.drain(..) {
            self.judge_unheld(case, slot);
        }
    }

    /// Asks the rules only about what has come into range or left it. For the rest, nothing that
    /// they depend on has changed, or the object would have been reviewed.
    #[inline]
    pub(crate) fn scan(&mut self, case: &Case<impl Rules>, grid: &Grid, scanner: &mut Scanner) {
        if grid.is_empty() && self.ungranted.is_empty() {
            return;
        }
        let Scanner { is_new, in_range, doubtful } = scanner;
        self.failing
            .blocks()
            .for_each(|(block, mask)| self.failing_since.prefetch_block(block, mask));
        is_new.resize(case.game.slot_count(), false);
        self.find_in_range(case.game, grid, in_range);
        in_range.iter().for_each(|slot| is_new[slot.index()] = true);
        let needs_sight = case.game.has_sight_test();
        for (block, held) in self.ungranted.blocks() {
            let near =
                case.handles.select(block, held, |slot| std::mem::take(&mut is_new[slot.index()]));
            let failing = self.failing.block(block);
            let waiting = handles_in(block, held & failing & !near)
                .filter(|handle| case.tick - self.failing_since.get(*handle) < self.timeout)
                .fold(0, |all, handle| all | locate(handle).1);
            let passing = if needs_sight { 0 } else { near & !failing };
            doubtful.extend(handles_in(block, held & !passing & !waiting));
        }
        in_range.retain(|slot| std::mem::take(&mut is_new[slot.index()]));
        let judged = doubtful.iter().map(|handle| case.handles.slot(*handle));
        let judged = judged.chain(in_range.iter().copied());
        for slot in judged.clone() {
            case.game.prefetch(slot, Fetch::Record);
            case.game.watchers().prefetch(slot);
        }
        for slot in judged {
            case.game.prefetch(slot, Fetch::Rules);
            prefetch(case.game.watchers().of(slot));
        }
        for handle in doubtful.drain(..) {
            self.judge_held(case, handle);
        }
        for slot in in_range.drain(..) {
            self.judge_unheld(case, slot);
        }
    }

    /// Judges all that a client has or may get, after its groups or viewers have changed.
    pub(crate) fn scan_all(&mut self, case: &Case<impl Rules>, index: &SpatialIndex) {
        for handle in case.handles.opened().iter() {
            self.judge_held(case, handle);
        }
        let mut candidates = case.game.related_to(self.index);
        self.find_in_range(case.game, index.grid(), &mut candidates);
        for slot in candidates.into_iter().chain(index.everywhere()) {
            self.judge_unheld(case, slot);
        }
    }

    #[inline]
    pub(crate) fn has_decisions(&self) -> bool {
        !(self.opening.is_empty() && self.closing.is_empty() && self.torn_off.is_empty())
    }

    pub(crate) fn take_closing(&mut self) -> Vec<Handle> {
        self.closing.sort_unstable();
        self.closing.dedup();
        std::mem::take(&mut self.closing)
    }

    pub(crate) fn take_torn_off(&mut self) -> Vec<Handle> {
        std::mem::take(&mut self.torn_off)
    }

    /// Comes after the closing. Each is given with whether it is granted.
    pub(crate) fn take_opening(&mut self, game: &impl Rules) -> Vec<(Slot, bool)> {
        self.opening.sort_unstable();
        // It may have qualified only through a base that has just been closed.
        let opening = std::mem::take(&mut self.opening).into_iter().filter(|(_, _, slot, _)| {
            game.object(*slot).links.base.is_none()
                || game.verdict(*slot, self.index, &mut self.verdicts).is_relevant()
        });
        opening.map(|(_, _, slot, is_granted)| (slot, is_granted)).collect()
    }

    #[inline]
    pub(crate) fn end_send(&mut self) {
        self.verdicts.clear();
        self.descended.clear();
    }
}
