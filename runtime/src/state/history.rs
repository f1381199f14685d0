//! Each object's current state, and the states that it had in the recent past.
//!
//! A change overwrites the current row, and appends the old lanes to one log that all objects share.
//! Memory therefore follows the rate of change, writes are sequential, and nothing is counted or
//! freed for each row: the log is dropped from its old end.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::row::Stored;
use super::{Captured, LanesAt, RowCodec, RowRef, RowTarget, Snapshot, SnapshotRef, Values};
use crate::schema::{FieldMask, Links};
use crate::tables::{grow_by, prefetch, prefetch_if_any};

/// In lanes. The widest row fits in one.
const CHUNK: usize = 1 << 13;
/// An entry of the log has these before its lanes: the tick from which it held, its `last_move`, and
/// how far back the object's two earlier entries lie.
const HEADER: usize = 3;
/// The second link leads to every this-many'th entry, which shortens a long way back.
const SKIP: u8 = 4;
/// Of a [`Walk`]. A longer way back is mostly skipped.
const MAX_STEPS: u8 = 10;

/// What seldom changes, as it was before the tick `until`.
struct Retired {
    until: u64,
    values: Values,
    links: Links,
}

/// What few objects need.
#[derive(Default)]
struct Cold {
    links: Links,
    /// Oldest first.
    retired: VecDeque<Retired>,
}

/// An object's current state, in one line of the processor's cache.
#[repr(align(64))]
struct Head {
    /// Where its lanes are among the [`CurrentLanes`].
    start: u32,
    len: u16,
    values: Values,
    last_move: u64,
    /// The tick from which the row has held.
    since: u64,
    /// Positions in the log: of the state before, and of the last that a skip leads to. Zero is none.
    previous: u64,
    skip: u64,
    entries: u8,
    cold: Option<Box<Cold>>,
}

/// One state on the way back through an object's log.
struct Place<'a> {
    lanes: &'a [i64],
    since: u64,
    last_move: u64,
    previous: u64,
    skip: u64,
}

impl Head {
    #[inline(always)]
    fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.len)
    }

    #[inline(always)]
    fn place<'a>(&self, current: &'a CurrentLanes) -> Place<'a> {
        let Self { since, last_move, previous, skip, .. } = *self;
        Place { lanes: &current.lanes[self.range()], since, last_move, previous, skip }
    }
}

/// The lanes of all current rows, side by side, so that a pass over the objects reads little else.
#[derive(Default)]
struct CurrentLanes {
    lanes: Vec<i64>,
    /// By length, the starts of the rows that were forgotten.
    free: HashMap<u16, Vec<u32>>,
}

impl CurrentLanes {
    /// Returns where the row starts.
    fn insert(&mut self, row: &[i64]) -> u32 {
        if let Some(start) = self.free.get_mut(&(row.len() as u16)).and_then(Vec::pop) {
            self.lanes[start as usize..][..row.len()].copy_from_slice(row);
            return start;
        }
        let start = self.lanes.len();
        grow_by(&mut self.lanes, row.len());
        self.lanes.extend_from_slice(row);
        u32::try_from(start).expect("the current rows take under 32 GB")
    }
}

/// The prefetching of one object's log.
struct Walk {
    position: u64,
    /// The tick to which it goes back.
    oldest: u64,
    len: u16,
    steps: u8,
}

/// Each entry says where the next is, so many objects go back in step, and their waits overlap.
#[derive(Default)]
pub(crate) struct Walks(Vec<Walk>);

struct Chunk {
    lanes: Vec<i64>,
    /// None of its entries held in this tick or later.
    until: u64,
}

/// Objects are numbered by the caller.
#[derive(Default)]
pub(crate) struct History {
    heads: Vec<Option<Head>>,
    current: CurrentLanes,
    chunks: VecDeque<Chunk>,
    /// How many chunks have been dropped.
    dropped: u64,
    spare: Vec<Vec<i64>>,
    /// Each [`Retired`] in the order of its tick, with its object.
    expiries: VecDeque<(u64, usize)>,
}

const NOT_STARTED: &str = "an object is captured before its state is used";

impl History {
    #[inline]
    pub(crate) fn contains(&self, object: usize) -> bool {
        self.heads.get(object).is_some_and(Option::is_some)
    }

    /// Gives an object its first state.
    pub(crate) fn start(&mut self, object: usize, Snapshot { row, links, last_move }: Snapshot) {
        if let Some(lacking) = (object + 1).checked_sub(self.heads.len()) {
            grow_by(&mut self.heads, lacking);
            self.heads.resize_with(object + 1, || None);
        }
        self.heads[object] = Some(Head {
            start: self.current.insert(&row.lanes),
            len: row.lanes.len() as u16,
            values: row.values,
            last_move,
            since: 0,
            previous: 0,
            skip: 0,
            entries: 0,
            cold: (links != Links::NONE).then(|| Box::new(Cold { links, ..Cold::default() })),
        });
    }

    pub(crate) fn forget(&mut self, object: usize) {
        if let Some(head) = self.heads.get_mut(object).and_then(Option::take) {
            self.current.free.entry(head.len).or_default().push(head.start);
        }
    }

    #[inline]
    pub(crate) fn current(&self, object: usize) -> SnapshotRef<'_> {
        let head = self.heads[object].as_ref().expect(NOT_STARTED);
        let links = head.cold.as_ref().map_or(&Links::NONE, |cold| &cold.links);
        let row = RowRef::new(&self.current.lanes[head.range()], &head.values);
        SnapshotRef { row, links, last_move: head.last_move }
    }

    #[inline(always)]
    fn head(&self, object: usize) -> Option<&Head> {
        self.heads.get(object)?.as_ref()
    }

    /// Comes some time before any other prefetching for an object.
    #[inline(always)]
    pub(crate) fn prefetch_head(&self, object: usize) {
        prefetch_if_any(self.heads.get(object));
    }

    /// Prefetches for [`Self::advance`].
    #[inline(always)]
    pub(crate) fn prefetch_row(&self, object: usize) {
        if let Some(head) = self.head(object) {
            prefetch(&self.current.lanes[head.range()]);
            prefetch(&*head.values);
        }
    }

    /// Comes some time after [`Self::prefetch_row`].
    #[inline(always)]
    pub(crate) fn prefetch_values(&self, object: usize) {
        if let Some(head) = self.head(object) {
            head.values.iter().for_each(Stored::prefetch);
        }
    }

    /// Starts to prefetch for [`Self::lanes`], for each object back to a tick.
    #[inline]
    pub(crate) fn start_walks(
        &self,
        objects: impl Iterator<Item = (usize, u64)>,
        walks: &mut Walks,
    ) {
        walks.0.clear();
        for (object, oldest) in objects {
            let Some(head) = self.head(object) else { continue };
            prefetch(&self.current.lanes[head.range()]);
            if head.since > oldest {
                let walk = Walk { position: head.previous, oldest, len: head.len, steps: 0 };
                self.prefetch_entry(&walk);
                walks.0.push(walk);
            }
        }
    }

    /// Takes each walk one state further back, and says whether any goes on.
    #[inline]
    pub(crate) fn step_walks(&self, walks: &mut Walks) -> bool {
        walks.0.retain_mut(|walk| {
            let Some(&[since, _, earlier, ..]) = self.entry(walk.position) else { return false };
            let back = earlier as u32;
            (walk.position, walk.steps) = (walk.position - u64::from(back), walk.steps + 1);
            let goes_on =
                since.cast_unsigned() > walk.oldest && back != 0 && walk.steps < MAX_STEPS;
            if goes_on {
                self.prefetch_entry(walk);
            }
            goes_on
        });
        !walks.0.is_empty()
    }

    #[inline(always)]
    fn prefetch_entry(&self, walk: &Walk) {
        if let Some(entry) = self.entry(walk.position) {
            prefetch(&entry[..HEADER + usize::from(walk.len)]);
        }
    }

    /// Has `capture` bring the row up to date. If anything differs, that is the state from `tick` on.
    /// `links` are given if they have changed.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        object: usize,
        tick: u64,
        (links, last_move): (Option<&Links>, u64),
        capture: impl FnOnce(RowTarget) -> Captured,
    ) -> Captured {
        let head = self.heads[object].as_mut().expect(NOT_STARTED);
        let lanes = &mut self.current.lanes[head.range()];
        if self.chunks.back().is_none_or(|last| last.lanes.len() + HEADER + lanes.len() > CHUNK) {
            let lanes = self.spare.pop().unwrap_or_else(|| Vec::with_capacity(CHUNK));
            self.chunks.push_back(Chunk { lanes, until: tick });
        }
        let last = self.chunks.len() - 1;
        let chunk = &mut self.chunks[last];
        let start = chunk.lanes.len();
        // Positions start at one chunk, so that zero can mean none.
        let position = (self.dropped + last as u64 + 1) * CHUNK as u64 + start as u64;
        let back = |to: u64| if to == 0 { 0 } else { u32::try_from(position - to).unwrap_or(0) };
        let earlier = u64::from(back(head.previous)) | u64::from(back(head.skip)) << 32;
        // Most captures find a change, so the old lanes are logged first and taken back if not.
        chunk.lanes.extend([head.since, head.last_move, earlier].map(u64::cast_signed));
        chunk.lanes.extend_from_slice(lanes);
        let mut captured = capture(RowTarget { lanes, values: &mut head.values });

        if captured.old_values.is_some() || links.is_some() {
            let values = captured.old_values.take().unwrap_or_else(|| Arc::clone(&head.values));
            let cold = head.cold.get_or_insert_default();
            let links =
                links.map_or(cold.links, |links| std::mem::replace(&mut cold.links, *links));
            cold.retired.push_back(Retired { until: tick, values, links });
            self.expiries.push_back((tick, object));
        }
        if captured.changed == 0 && last_move == head.last_move {
            chunk.lanes.truncate(start);
            return captured;
        }
        (chunk.until, head.since, head.last_move, head.previous) =
            (tick, tick, last_move, position);
        head.entries = (head.entries + 1) % SKIP;
        if head.entries == 0 {
            head.skip = position;
        }
        captured
    }

    #[inline]
    fn entry(&self, position: u64) -> Option<&[i64]> {
        let chunk = (position / CHUNK as u64).checked_sub(self.dropped + 1)?;
        Some(&self.chunks.get(chunk as usize)?.lanes[position as usize % CHUNK..])
    }

    /// The object's state in `tick`. For a tick before the horizon it is some state between that
    /// tick and the horizon.
    #[inline]
    pub(crate) fn at(&self, object: usize, tick: u64) -> SnapshotRef<'_> {
        let head = self.heads[object].as_ref().expect(NOT_STARTED);
        let mut found = self.current(object);
        let mut place = head.place(&self.current);
        self.rewind(&mut place, tick);
        (found.row.lanes, found.last_move) = (place.lanes, place.last_move);
        if let Some(cold) = &head.cold
            && cold.retired.back().is_some_and(|last| last.until > tick)
        {
            let retired = &cold.retired[cold.retired.partition_point(|old| old.until <= tick)];
            (found.row.values, found.links) = (&retired.values, &retired.links);
        }
        found
    }

    /// The object's lanes now and in two earlier ticks, unless more than those has changed since.
    #[inline(always)]
    pub(crate) fn lanes(
        &self,
        object: usize,
        base: u64,
        older: Option<u64>,
    ) -> Option<(&[i64], LanesAt<'_>, Option<LanesAt<'_>>)> {
        let head = self.heads[object].as_ref().expect(NOT_STARTED);
        let last_retired = head.cold.as_ref().and_then(|cold| cold.retired.back());
        if last_retired.is_some_and(|last| last.until > older.unwrap_or(base)) {
            return None;
        }
        let mut place = head.place(&self.current);
        let current = place.lanes;
        self.rewind(&mut place, base);
        let base = (place.lanes, base);
        if let Some(older) = older {
            self.rewind(&mut place, older);
        }
        Some((current, base, older.map(|older| (place.lanes, older))))
    }

    #[inline(always)]
    fn rewind<'a>(&'a self, place: &mut Place<'a>, tick: u64) {
        while place.since > tick {
            let is_far = place.since - tick >= SKIP.into();
            let skipped = is_far.then(|| self.entry(place.skip)).flatten();
            let (position, entry) = match skipped {
                Some(entry) if entry[0].cast_unsigned() >= tick => (place.skip, entry),
                _ => match self.entry(place.previous) {
                    Some(entry) => (place.previous, entry),
                    None => return,
                },
            };
            let (header, lanes) = entry[..HEADER + place.lanes.len()].split_at(HEADER);
            let [since, last_move, earlier] = [0, 1, 2].map(|lane| header[lane].cast_unsigned());
            let [previous, skip] = [earlier as u32, (earlier >> 32) as u32]
                .map(|back| if back == 0 { 0 } else { position - u64::from(back) });
            *place = Place { lanes, since, last_move, previous, skip };
        }
    }

    /// Frees the values that `fields` had before the last change, if nobody will ask for them.
    pub(crate) fn discard_old_values(
        &mut self,
        object: usize,
        codec: &RowCodec,
        fields: FieldMask,
    ) {
        if let Some(Head { cold: Some(cold), .. }) = &mut self.heads[object]
            && let Some(retired) = cold.retired.back_mut()
        {
            codec.copy_values(codec.default_row().into(), &mut retired.values, fields);
        }
    }

    /// Lets go of the states that had ended by the tick `horizon`.
    pub(crate) fn trim(&mut self, horizon: u64) {
        while let Some(mut chunk) = self.chunks.pop_front_if(|chunk| chunk.until <= horizon) {
            self.dropped += 1;
            chunk.lanes.clear();
            self.spare.push(chunk.lanes);
        }
        // The horizon moves in steps, so about half of the log is free at times.
        self.spare.truncate(self.chunks.len() + 1);
        while let Some((_, object)) = self.expiries.pop_front_if(|(until, _)| *until <= horizon) {
            let Some(head) = &mut self.heads[object] else { continue };
            if let Some(cold) = &mut head.cold {
                cold.retired.pop_front_if(|retired| retired.until <= horizon);
            }
            head.cold.take_if(|cold| cold.retired.is_empty() && cold.links == Links::NONE);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::super::Row;
    use super::*;

    fn row(number: i64, value: u32) -> Row {
        Row { lanes: vec![number; 500].into(), values: [Stored::new(value)].into() }
    }

    fn write(history: &mut History, object: usize, tick: u64, (number, value): (i64, u32)) {
        history.advance(object, tick, (None, 0), |old| {
            let has_new_value = *old.values[0].get::<u32>() != value;
            let changed = FieldMask::from(old.lanes[0] != number || has_new_value);
            old.lanes.fill(number);
            let old_values = std::mem::replace(old.values, row(number, value).values);
            Captured {
                changed,
                old_values: has_new_value.then_some(old_values),
                ..Captured::default()
            }
        });
    }

    fn started(objects: usize) -> History {
        let mut history = History::default();
        for object in 0..objects {
            history.start(object, Snapshot { row: row(0, 0), links: Links::NONE, last_move: 0 });
        }
        history
    }

    #[test]
    fn it_has_every_state_back_to_the_horizon() {
        let (mut history, mut random) = (started(4), Pcg32::new(1, 1));
        let mut truth = vec![[(0, 0); 4]];
        for tick in 1..400 {
            let mut states = truth[tick - 1];
            // From an object that changes in each tick to one that is quiet for longer than is kept.
            for (object, odds) in [1, 2, 10, 60].into_iter().enumerate() {
                states[object].0 += i64::from(random.next_u32() % odds == 0);
                states[object].1 += u32::from(random.next_u32() % (5 * odds) == 0);
                write(&mut history, object, tick as u64, states[object]);
            }
            truth.push(states);
            let horizon = tick.saturating_sub(30);
            history.trim(horizon as u64);
            for (then, states) in truth.iter().enumerate().skip(horizon) {
                let found = [0, 1, 2, 3].map(|object| history.at(object, then as u64).row);
                assert_eq!(found.map(|row| (row.lanes[499], *row.values[0].get())), *states);
            }
        }
    }

    #[test]
    fn a_new_object_takes_the_room_of_one_that_was_forgotten() {
        let mut history = started(2);
        history.forget(0);
        history.start(5, Snapshot { row: row(7, 0), links: Links::NONE, last_move: 0 });
        assert_eq!([1, 5].map(|object| history.current(object).row.lanes), [[0; 500], [7; 500]]);
        assert_eq!(history.current.lanes.len(), 1000);
    }

    #[test]
    fn its_memory_follows_the_rate_of_change() {
        let mut history = started(1);
        for tick in 1..1000 {
            write(&mut history, 0, tick, (tick as i64, tick as u32));
            history.trim(tick.saturating_sub(20));
            assert!(history.chunks.len() <= 3 && history.expiries.len() <= 20);
        }
        history.trim(1000);
        assert!(history.chunks.is_empty() && history.heads[0].as_ref().unwrap().cold.is_none());
    }
}
