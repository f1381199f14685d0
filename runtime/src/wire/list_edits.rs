//! Chooses the edits that turn one list into another, in about linear time.
//!
//! A greedy pass with a short lookahead finds small edits. If its result is costly, windows of
//! elements are matched by their hashes, as in a patience diff, and the greedy pass runs again
//! between those *anchors*. That finds an element however far it has moved.

use std::ops::Range;

/// How far ahead the greedy pass looks for the place where two lists agree again.
const LOOKAHEAD: usize = 64;
/// Equal elements in a row that count as agreeing; fewer match by chance in lists of small numbers.
const AGREEMENT: usize = 3;

/// Hashing takes time for every element, so the greedy edits stand if they cost one element in
/// this many at most, and that within the bounds below.
const ELEMENTS_PER_TOLERATED_COST: usize = 256;
const MIN_TOLERATED_COST: usize = 16;
const MAX_TOLERATED_COST: usize = 256;

/// In lists of this length, one window in `2^SAMPLING_BITS` is enough to match.
const SAMPLED_LEN: usize = 256;
const SAMPLING_BITS: u32 = 4;
/// Odd, and with well-mixed bits: 2^64 over the golden ratio.
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// One search for anchors.
struct Pass {
    /// The elements in a window.
    width: usize,
    /// Whether a window that recurs is matched too, each occurrence with that of the same rank.
    matches_repeats: bool,
}

/// Each searches the gaps that those before it left, so the most reliable comes first. Wide
/// windows are unique even in a list of flags, and narrow ones fit between close changes. The
/// last is repeated for the short gaps that sampling leaves.
const PASSES: [Pass; 5] = [
    Pass { width: 32, matches_repeats: false },
    Pass { width: 32, matches_repeats: true },
    Pass { width: 6, matches_repeats: false },
    Pass { width: 1, matches_repeats: false },
    Pass { width: 1, matches_repeats: false },
];

/// What happens to the next so many elements.
#[derive(Clone, Copy)]
pub(super) enum Edit {
    Keep(usize),
    Patch(usize),
    Insert(usize),
    Remove(usize),
}

/// The edits from `old` to `new`. `hash` must be the same on every platform.
pub(super) fn choose_edits<R: Eq>(
    old: &[R],
    new: &[R],
    mut hash: impl FnMut(&R) -> u64,
) -> Vec<Edit> {
    let (head, tail) = shared_ends(old, new);
    let (old, new) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    let mut greedy = Script::default();
    greedy.push(Edit::Keep(head));
    greedy.push_greedily(old, new);

    let tolerated =
        (new.len() / ELEMENTS_PER_TOLERATED_COST).clamp(MIN_TOLERATED_COST, MAX_TOLERATED_COST);
    let growth = new.len().saturating_sub(old.len());
    if greedy.cost <= growth + tolerated {
        return greedy.edits;
    }
    let hashes = [old, new].map(|list| list.iter().map(&mut hash).collect());
    let mut anchored = Script::default();
    anchored.push(Edit::Keep(head));
    let mut lists = Lists { old, new, hashes, search: Search::default(), anchors: Vec::new() };
    lists.align(0..old.len(), 0..new.len(), &PASSES, &mut anchored);
    // A small gain comes from chance matches, which spoil the patches between them: those would
    // be taken against unrelated elements.
    if anchored.cost < greedy.cost - greedy.cost / 8 { anchored.edits } else { greedy.edits }
}

/// The lengths of what two lists share at their start and, in what is left, at their end.
pub(super) fn shared_ends<R: Eq>(old: &[R], new: &[R]) -> (usize, usize) {
    let head = shared_start(old, new);
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev());
    (head, tail.take_while(|(a, b)| a == b).count())
}

fn shared_start<R: Eq>(old: &[R], new: &[R]) -> usize {
    old.iter().zip(new).take_while(|(a, b)| a == b).count()
}

#[derive(Default)]
struct Script {
    edits: Vec<Edit>,
    /// The elements that are sent, and one more for each insertion or removal.
    cost: usize,
}

impl Script {
    fn push(&mut self, edit: Edit) {
        self.cost += match edit {
            Edit::Keep(_) => 0,
            Edit::Patch(count) => count,
            Edit::Insert(count) => count + 1,
            Edit::Remove(_) => 1,
        };
        match (self.edits.last_mut(), edit) {
            (_, Edit::Keep(0)) => {}
            (Some(Edit::Keep(count)), Edit::Keep(more))
            | (Some(Edit::Patch(count)), Edit::Patch(more)) => *count += more,
            _ => self.edits.push(edit),
        }
    }

    fn push_greedily<R: Eq>(&mut self, mut old: &[R], mut new: &[R]) {
        let mut patches_in_a_row = 0usize;
        loop {
            let kept = shared_start(old, new);
            self.push(Edit::Keep(kept));
            (old, new) = (&old[kept..], &new[kept..]);
            if old.is_empty() && new.is_empty() {
                return;
            }
            patches_in_a_row = if kept == 0 { patches_in_a_row + 1 } else { 1 };
            // Searching at every element would be slow for a list in which everything changed.
            let edit = next_edit(old, new, patches_in_a_row.is_power_of_two());
            self.push(edit);
            (old, new) = match edit {
                Edit::Keep(count) | Edit::Patch(count) => (&old[count..], &new[count..]),
                Edit::Insert(count) => (old, &new[count..]),
                Edit::Remove(count) => (&old[count..], new),
            };
        }
    }
}

/// Chooses the edit for two lists that differ at their start.
fn next_edit<R: Eq>(old: &[R], new: &[R], search: bool) -> Edit {
    if old.is_empty() {
        return Edit::Insert(new.len());
    }
    if new.is_empty() {
        return Edit::Remove(old.len());
    }
    let agree = |old: &[R], new: &[R]| old.iter().zip(new).take(AGREEMENT).all(|(a, b)| a == b);
    if !search || (old.len().min(new.len()) > 1 && agree(&old[1..], &new[1..])) {
        return Edit::Patch(1);
    }
    // The difference in length is where a single large edit ends.
    for shift in (1..=LOOKAHEAD).chain([old.len().abs_diff(new.len())]) {
        if shift < old.len() && agree(&old[shift..], new) {
            return Edit::Remove(shift);
        }
        if shift < new.len() && agree(old, &new[shift..]) {
            return Edit::Insert(shift);
        }
    }
    Edit::Patch(1)
}

struct Lists<'a, R> {
    old: &'a [R],
    new: &'a [R],
    /// Of each element of the two. They only suggest matches, so a collision costs only bytes.
    hashes: [Vec<u64>; 2],
    search: Search,
    /// A stack of those that are still to be reached, by any pass. The next is on top.
    anchors: Vec<(usize, usize)>,
}

/// Scratch buffers, reused because two unlike lists have a gap to search for every few elements.
#[derive(Default)]
struct Search {
    windows: [Vec<(u64, usize)>; 2],
    /// Where equal windows start in the two lists, in the order of the old one.
    matches: Vec<(usize, usize)>,
    /// For each length, the match that ends a chain of that length earliest in the new list.
    ends: Vec<usize>,
    /// For each match, the one before it in its chain.
    previous: Vec<Option<usize>>,
}

impl<R: Eq> Lists<'_, R> {
    /// Adds the edits from one range of the old list to one of the new.
    fn align(
        &mut self,
        old: Range<usize>,
        new: Range<usize>,
        passes: &[Pass],
        script: &mut Script,
    ) {
        let (head, tail) = shared_ends(&self.old[old.clone()], &self.new[new.clone()]);
        let [mut old, mut new] = [old, new].map(|range| range.start + head..range.end - tail);
        script.push(Edit::Keep(head));
        match passes.split_first() {
            Some((pass, later)) if !old.is_empty() && !new.is_empty() => {
                let (old_start, new_start) = (old.start, new.start);
                let outer = self.anchors.len();
                let gaps = [&self.hashes[0][old.clone()], &self.hashes[1][new.clone()]];
                self.search.find_matches(pass, gaps);
                self.anchors.extend(self.search.longest_chain());
                // An anchor starts the next gap, whose shared start then takes in the window.
                while self.anchors.len() > outer
                    && let Some((in_old, in_new)) = self.anchors.pop()
                {
                    let (in_old, in_new) = (old_start + in_old, new_start + in_new);
                    self.align(old.start..in_old, new.start..in_new, later, script);
                    (old.start, new.start) = (in_old, in_new);
                }
                self.align(old, new, later, script);
            }
            _ => script.push_greedily(&self.old[old], &self.new[new]),
        }
        script.push(Edit::Keep(tail));
    }
}

impl Search {
    fn find_matches(&mut self, pass: &Pass, [old, new]: [&[u64]; 2]) {
        let Self { windows: [old_windows, new_windows], matches, .. } = self;
        matches.clear();
        let shorter = old.len().min(new.len());
        if shorter < pass.width {
            return;
        }
        let sampling_bits = if shorter < SAMPLED_LEN { 0 } else { SAMPLING_BITS };
        pass.sort_windows(old, sampling_bits, old_windows);
        pass.sort_windows(new, sampling_bits, new_windows);
        let mut new_groups = new_windows.chunk_by(|a, b| a.0 == b.0).peekable();
        for in_old in old_windows.chunk_by(|a, b| a.0 == b.0) {
            let hash = in_old[0].0;
            while new_groups.next_if(|group| group[0].0 < hash).is_some() {}
            if let Some(in_new) = new_groups.next_if(|group| group[0].0 == hash)
                && (pass.matches_repeats || (in_old.len() == 1 && in_new.len() == 1))
            {
                matches.extend(in_old.iter().zip(in_new).map(|(old, new)| (old.1, new.1)));
            }
        }
        matches.sort_unstable();
    }

    /// The most matches that are in order in both lists, since edits cannot reorder: a longest
    /// increasing subsequence, by patience sorting. The last comes first.
    fn longest_chain(&mut self) -> impl Iterator<Item = (usize, usize)> {
        let Self { matches, ends, previous, .. } = self;
        ends.clear();
        previous.clear();
        for (index, (_, in_new)) in matches.iter().enumerate() {
            let length = ends.partition_point(|end| matches[*end].1 < *in_new);
            previous.push(ends[..length].last().copied());
            match ends.get_mut(length) {
                Some(end) => *end = index,
                None => ends.push(index),
            }
        }
        let backwards = std::iter::successors(ends.last().copied(), |index| previous[*index]);
        backwards.map(|index| matches[index])
    }
}

impl Pass {
    /// Lists the rolling hash and the start of each sampled window. Sampling goes by the hash, so both
    /// lists pick the same windows wherever those lie.
    fn sort_windows(&self, hashes: &[u64], sampling_bits: u32, windows: &mut Vec<(u64, usize)>) {
        let oldest_factor = HASH_FACTOR.wrapping_pow(self.width as u32);
        windows.clear();
        // Twice what sampling picks on average.
        windows.reserve(hashes.len().min((2 * hashes.len()) >> sampling_bits));
        let mut rolling = 0u64;
        for (index, hash) in hashes.iter().enumerate() {
            rolling = rolling.wrapping_add(*hash).wrapping_mul(HASH_FACTOR);
            if let Some(start) = (index + 1).checked_sub(self.width) {
                if rolling.leading_zeros() >= sampling_bits {
                    windows.push((rolling, start));
                }
                rolling = rolling.wrapping_sub(hashes[start].wrapping_mul(oldest_factor));
            }
        }
        windows.sort_unstable();
    }
}
