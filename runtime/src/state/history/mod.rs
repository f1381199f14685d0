//! Each object's current state, and the states that it had in the recent past.
//!
//! A change overwrites the current row and appends the old lanes to a log, so memory follows the rate
//! of change.

mod current;
mod log;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use log::Walks;

use super::row::Stored;
use super::{Captured, LanesAt, RowCodec, RowRef, RowTarget, Snapshot, SnapshotRef, Values};
use crate::schema::{FieldMask, Links};
use crate::tables::{grow_by, prefetch, prefetch_if_any};
use current::{CurrentLanes, Extent};
use log::{Header, Log, Place, SKIP};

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
    lanes: Extent,
    values: Values,
    header: Header,
    /// How many entries it has logged since the last that a skip leads to.
    entries: u8,
    /// For how many ticks before the header's nothing has changed but its location, at the least.
    calm: u8,
    cold: Option<Box<Cold>>,
}

const _: () = assert!(size_of::<Option<Head>>() == 64);

/// Objects are numbered by the caller.
#[derive(Default)]
pub(crate) struct History {
    heads: Vec<Option<Head>>,
    current: CurrentLanes,
    log: Log,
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
            lanes: self.current.insert(&row.lanes),
            values: row.values,
            header: Header { last_move, ..Header::default() },
            entries: 0,
            calm: 0,
            cold: (links != Links::NONE).then(|| Box::new(Cold { links, ..Cold::default() })),
        });
    }

    pub(crate) fn forget(&mut self, object: usize) {
        if let Some(head) = self.heads.get_mut(object).and_then(Option::take) {
            self.current.remove(head.lanes);
        }
    }

    #[inline]
    pub(crate) fn current(&self, object: usize) -> SnapshotRef<'_> {
        let head = self.heads[object].as_ref().expect(NOT_STARTED);
        let links = head.cold.as_ref().map_or(&Links::NONE, |cold| &cold.links);
        let row = RowRef::new(&self.current[head.lanes], &head.values);
        SnapshotRef { row, links, last_move: head.header.last_move }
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

    /// Prefetches for [`Self::advance`]: the lanes, and the shared slots too if it `is_whole`.
    #[inline(always)]
    pub(crate) fn prefetch_row(&self, object: usize, is_whole: bool) {
        if let Some(head) = self.head(object) {
            prefetch(&self.current[head.lanes]);
            if is_whole {
                prefetch(&*head.values);
            }
        }
    }

    /// Comes some time after [`Self::prefetch_row`].
    #[inline(always)]
    pub(crate) fn prefetch_values(&self, object: usize) {
        if let Some(head) = self.head(object) {
            head.values.iter().for_each(Stored::prefetch);
        }
    }

    /// Starts to prefetch for [`Self::lanes`], back to the tick `oldest`. The walks may lead through
    /// several histories, of which this has the number `own`.
    #[inline(always)]
    pub(crate) fn start_walk(&self, (own, object): (usize, usize), oldest: u64, walks: &mut Walks) {
        if let Some(head) = self.head(object) {
            prefetch(&self.current[head.lanes]);
            walks.start((own, &self.log), self.place(head), oldest);
        }
    }

    /// Takes each walk one state further back, and says whether any goes on.
    #[inline]
    pub(crate) fn step_walks<'a>(walks: &mut Walks, numbered: impl Fn(usize) -> &'a Self) -> bool {
        walks.step(|number| &numbered(number).log)
    }

    #[inline(always)]
    fn place(&self, head: &Head) -> Place<'_> {
        (head.header, &self.current[head.lanes])
    }

    /// Has `capture` bring the row up to date. If anything differs, that is the state from `tick` on.
    /// `links` are given if they have changed. `location` is the bit of that field.
    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        (object, location): (usize, FieldMask),
        tick: u64,
        (links, last_move): (Option<&Links>, u64),
        captured: &mut Captured,
        capture: impl FnOnce(RowTarget, &mut Captured),
    ) {
        let head = self.heads[object].as_mut().expect(NOT_STARTED);
        let lanes = &mut self.current[head.lanes];
        // Most captures find a change, so the old lanes are logged first and taken back if not.
        let position = self.log.append((head.header, lanes), tick);
        capture(RowTarget { lanes, values: &mut head.values }, captured);

        if captured.old_values.is_some() || links.is_some() {
            let values = captured.old_values.take().unwrap_or_else(|| Arc::clone(&head.values));
            let cold = head.cold.get_or_insert_default();
            let links =
                links.map_or(cold.links, |links| std::mem::replace(&mut cold.links, *links));
            cold.retired.push_back(Retired { until: tick, values, links });
            self.expiries.push_back((tick, object));
        }
        let has_changed = captured.changed != 0 || last_move != head.header.last_move;
        self.log.settle(position, has_changed.then_some(tick));
        if has_changed {
            let calm = tick.saturating_sub(head.header.since).saturating_add(head.calm.into());
            head.calm =
                if captured.changed & !location == 0 { calm.min(u8::MAX.into()) as u8 } else { 0 };
            head.entries = (head.entries + 1) % SKIP;
            let skip = if head.entries == 0 { position } else { head.header.skip };
            head.header = Header { since: tick, last_move, previous: position, skip };
        }
    }

    /// The object's state in `tick`. For a tick before the horizon it is some state between that
    /// tick and the horizon.
    #[inline]
    pub(crate) fn at(&self, object: usize, tick: u64) -> SnapshotRef<'_> {
        let head = self.heads[object].as_ref().expect(NOT_STARTED);
        let mut found = self.current(object);
        let (header, lanes) = self.log.rewind(self.place(head), tick);
        (found.row.lanes, found.last_move) = (lanes, header.last_move);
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
        let now = self.place(head);
        let then = self.log.rewind(now, base);
        Some((now.1, (then.1, base), older.map(|older| (self.log.rewind(then, older).1, older))))
    }

    /// Whether it is known that no field but the object's location has changed after the tick `since`.
    #[inline(always)]
    pub(crate) fn has_only_moved(&self, object: usize, since: u64) -> bool {
        self.head(object)
            .is_some_and(|head| head.header.since <= since.saturating_add(head.calm.into()))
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
        self.log.trim(horizon);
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
        history.advance((object, 0), tick, (None, 0), &mut Captured::default(), |old, captured| {
            let has_new_value = *old.values[0].get::<u32>() != value;
            let changed = FieldMask::from(old.lanes[0] != number || has_new_value);
            old.lanes.fill(number);
            let old_values = std::mem::replace(old.values, row(number, value).values);
            (captured.changed, captured.old_values) =
                (changed, has_new_value.then_some(old_values));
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
    fn its_memory_follows_the_rate_of_change() {
        let mut history = started(1);
        for tick in 1..1000 {
            write(&mut history, 0, tick, (tick as i64, tick as u32));
            history.trim(tick.saturating_sub(20));
            assert!(history.log.count_chunks() <= 3 && history.expiries.len() <= 20);
        }
        history.trim(1000);
        assert!(
            history.log.count_chunks() == 0 && history.heads[0].as_ref().unwrap().cold.is_none()
        );
    }
}
