//! The lanes that rows used to have, in one log for all the objects of a history.
//!
//! Writes are sequential, and nothing is counted or freed for each row: the log is dropped from its old
//! end. Each entry points back to two earlier ones of its object.

use crate::tables::{copy_words, prefetch};

/// In lanes. The widest row fits in one.
const CHUNK: usize = 1 << 13;
/// An entry has these before its lanes: the tick from which it held, its `last_move`, and how far back
/// those two lie.
const HEADER: usize = 3;
/// The second pointer leads to every this-many'th entry, which shortens a long way back.
pub(super) const SKIP: u8 = 4;
/// Of a [`Walk`]. A longer way back is mostly skipped.
const MAX_STEPS: u8 = 10;

/// What a state has besides its lanes.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// The tick from which it has held.
    pub(super) since: u64,
    pub(super) last_move: u64,
    /// Positions in the log: of the state before, and of the last that a skip leads to. Zero is none.
    pub(super) previous: u64,
    pub(super) skip: u64,
}

/// One state on the way back through an object's entries.
pub(super) type Place<'a> = (Header, &'a [i64]);

/// The prefetching of one object's entries.
struct Walk {
    position: u64,
    /// The tick to which it goes back.
    oldest: u64,
    log: u32,
    len: u16,
    steps: u8,
}

/// Each entry says where the next is, so many objects go back in step, and their waits overlap.
#[derive(Default)]
pub(crate) struct Walks(Vec<Walk>);

impl Walks {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Starts to prefetch for [`Log::rewind`]. [`Self::step`] finds the log again by its `number`.
    #[inline(always)]
    pub(super) fn start(
        &mut self,
        (number, log): (usize, &Log),
        (header, lanes): Place,
        oldest: u64,
    ) {
        if header.since > oldest {
            let (position, len) = (header.previous, lanes.len() as u16);
            let walk = Walk { position, oldest, log: number as u32, len, steps: 0 };
            log.prefetch_entry(&walk);
            self.0.push(walk);
        }
    }

    /// Takes each one state further back, and says whether any goes on.
    #[inline]
    pub(super) fn step<'a>(&mut self, numbered: impl Fn(usize) -> &'a Log) -> bool {
        self.0.retain_mut(|walk| {
            let log = numbered(walk.log as usize);
            let Some(&[since, _, backs, ..]) = log.entry(walk.position) else { return false };
            let back = backs as u32;
            (walk.position, walk.steps) = (walk.position - u64::from(back), walk.steps + 1);
            let goes_on =
                since.cast_unsigned() > walk.oldest && back != 0 && walk.steps < MAX_STEPS;
            if goes_on {
                log.prefetch_entry(walk);
            }
            goes_on
        });
        !self.0.is_empty()
    }
}

struct Chunk {
    lanes: Box<[i64; CHUNK]>,
    /// How many of those are in use.
    len: usize,
    /// None of its entries held in this tick or later.
    until: u64,
}

#[derive(Default)]
pub(super) struct Log {
    chunks: Vec<Chunk>,
    /// How many chunks have been dropped.
    dropped: u64,
    spare: Vec<Box<[i64; CHUNK]>>,
}

impl Log {
    /// Appends a state that may end in `tick`, and returns its position. [`Self::settle`] must follow.
    #[inline(always)]
    pub(super) fn append(&mut self, (header, lanes): Place, tick: u64) -> u64 {
        if self.chunks.last().is_none_or(|last| last.len + HEADER + lanes.len() > CHUNK) {
            self.add_chunk(tick);
        }
        let last = self.chunks.len() - 1;
        let chunk = &mut self.chunks[last];
        // Positions start at one chunk, so that zero can mean none.
        let position = (self.dropped + last as u64 + 1) * CHUNK as u64 + chunk.len as u64;
        let back = |to: u64| if to == 0 { 0 } else { u32::try_from(position - to).unwrap_or(0) };
        let backs = u64::from(back(header.previous)) | u64::from(back(header.skip)) << 32;
        let (packed, own) = chunk.lanes[chunk.len..][..HEADER + lanes.len()].split_at_mut(HEADER);
        packed.copy_from_slice(&[header.since, header.last_move, backs].map(u64::cast_signed));
        copy_words(own, lanes);
        chunk.len += HEADER + lanes.len();
        position
    }

    #[cold]
    fn add_chunk(&mut self, tick: u64) {
        let new = || vec![0; CHUNK].try_into().expect("it has that length");
        let lanes = self.spare.pop().unwrap_or_else(new);
        self.chunks.push(Chunk { lanes, len: 0, until: tick });
    }

    /// Keeps the newest entry if its state has `ended` in some tick, and takes it back if not.
    #[inline]
    pub(super) fn settle(&mut self, position: u64, ended: Option<u64>) {
        let chunk = self.chunks.last_mut().expect("an entry has just been appended");
        match ended {
            Some(tick) => chunk.until = tick,
            None => chunk.len = position as usize % CHUNK,
        }
    }

    /// From a position to the end of its chunk, unless that has been dropped.
    #[inline]
    fn entry(&self, position: u64) -> Option<&[i64]> {
        let chunk = usize::try_from((position / CHUNK as u64).wrapping_sub(self.dropped + 1));
        Some(&self.chunks.get(chunk.ok()?)?.lanes[position as usize % CHUNK..])
    }

    /// Goes back to the state that held in `tick`, or to the oldest that is kept.
    #[inline(always)]
    pub(super) fn rewind<'a>(&'a self, (mut header, mut lanes): Place<'a>, tick: u64) -> Place<'a> {
        while header.since > tick {
            let is_far = header.since - tick >= SKIP.into();
            let skipped = is_far.then(|| self.entry(header.skip)).flatten();
            let (position, entry) = match skipped {
                Some(entry) if entry[0].cast_unsigned() >= tick => (header.skip, entry),
                _ => match self.entry(header.previous) {
                    Some(entry) => (header.previous, entry),
                    None => break,
                },
            };
            let packed;
            (packed, lanes) = entry[..HEADER + lanes.len()].split_at(HEADER);
            let [since, last_move, backs] = [0, 1, 2].map(|lane| packed[lane].cast_unsigned());
            let [previous, skip] = [backs as u32, (backs >> 32) as u32]
                .map(|back| if back == 0 { 0 } else { position - u64::from(back) });
            header = Header { since, last_move, previous, skip };
        }
        (header, lanes)
    }

    #[inline(always)]
    fn prefetch_entry(&self, walk: &Walk) {
        if let Some(entry) = self.entry(walk.position) {
            prefetch(&entry[..HEADER + usize::from(walk.len)]);
        }
    }

    /// Drops the chunks whose states had all ended by the tick `horizon`.
    pub(super) fn trim(&mut self, horizon: u64) {
        let ended = self.chunks.iter().take_while(|chunk| chunk.until <= horizon).count();
        self.spare.extend(self.chunks.drain(..ended).map(|chunk| chunk.lanes));
        self.dropped += ended as u64;
        // The horizon moves in steps, so about half of the log is free at times.
        self.spare.truncate(self.chunks.len() + 1);
    }

    #[cfg(test)]
    pub(super) fn count_chunks(&self) -> usize {
        self.chunks.len()
    }
}
