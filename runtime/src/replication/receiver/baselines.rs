//! The states of one object that later updates may build on.

use std::collections::VecDeque;

use super::Destination;
use crate::replication::list::Cursor;
use crate::replication::update::{Acked, State, read_update};
use crate::replication::{Clock, Header, Identity, Protocol, Subject, Timing};
use crate::state::{Row, SnapshotRef};
use crate::wire::{BitReader, Malformed};

/// Four times what an honest server can make a client keep.
const MAX_STATES: usize = 512;

/// An object's state as one update gave it.
#[derive(Clone)]
pub(crate) struct Received {
    pub(crate) row: Row,
    pub(crate) header: Header,
    pub(crate) last_move: u64,
    pub(crate) tick: u64,
    pub(crate) timing: Timing,
}

/// Where an update stands among the packets.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// `None` for an oversized update, which the server sends only when nothing else is in flight.
    pub(super) sequence: Option<u64>,
    /// The server knew the delivery status of every packet up to this one.
    pub(super) resolved: u64,
    /// No update to come will have less resolved than this.
    pub(super) horizon: u64,
    pub(super) clock: Clock,
    pub(super) protocol: Protocol,
}

struct Kept {
    sequence: u64,
    tick: u64,
    last_move: u64,
    row: Row,
    /// `None` if it is the latest.
    header: Option<Box<Header>>,
}

impl Kept {
    #[inline(always)]
    fn state<'a>(&'a self, latest: &'a Header) -> State<'a> {
        let Header { visibility, links } = self.header.as_deref().unwrap_or(latest);
        let snapshot = SnapshotRef { row: (&self.row).into(), links, last_move: self.last_move };
        State { snapshot, visibility, tick: self.tick }
    }
}

/// The update that was last decoded.
pub(super) struct Decoded<'a> {
    pub(super) identity: &'a Identity,
    pub(super) row: &'a Row,
    pub(super) header: &'a Header,
    /// The header differs from that of the update decoded before.
    pub(super) has_new_header: bool,
    last_move: u64,
    pub(super) tick: u64,
    pub(super) timing: Timing,
}

impl Decoded<'_> {
    pub(super) fn to_received(&self) -> Received {
        let Self { last_move, tick, timing, .. } = *self;
        Received { row: self.row.clone(), header: *self.header, last_move, tick, timing }
    }
}

#[derive(Default)]
pub(super) struct Baselines {
    /// In the order of their packets.
    states: VecDeque<Kept>,
    /// With the header of the update that was last decoded.
    latest: Option<(Identity, Header)>,
}

impl Baselines {
    /// Decodes an update. Its baselines are not named: they are the two newest states in packets
    /// that the server knew to have arrived.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        game: &impl Destination,
        arrival: &Arrival,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<Decoded<'_>, Malformed> {
        // The row of a state that nothing can build on any more is written over.
        let mut spare = None;
        while self.states.get(2).is_some_and(|third| third.sequence <= arrival.horizon) {
            spare = self.states.pop_front().map(|kept| kept.row);
        }
        let mut resolved = self.states.len();
        while resolved > 0 && self.states[resolved - 1].sequence > arrival.resolved {
            resolved -= 1;
        }
        let Clock { tick, rate } = arrival.clock;
        let past = |back| {
            Some(self.states.get(resolved.wrapping_sub(back))?.state(&self.latest.as_ref()?.1))
        };
        let is_recent = |older: &State| {
            tick.saturating_sub(older.tick) <= arrival.clock.prediction_window()
                || arrival.protocol == Protocol::V1
        };
        let mut acked = Acked {
            base: past(1),
            older: past(2).filter(is_recent),
            is_forgotten: false,
            tick_rate: rate,
        };
        let is_first = acked.base.is_none();
        let identity = match &self.latest {
            Some((identity, _)) if !is_first => *identity,
            latest => {
                let identity = cursor.read_identity(game.kind_count(), reader)?;
                if latest.as_ref().is_some_and(|(other, _)| *other != identity) {
                    return Err(Malformed("one handle names two actors"));
                }
                identity
            }
        };
        let (part, start) = (game.part_type(identity.kind), reader.position());
        let mut row = spare.unwrap_or_else(|| part.codec.default_row().clone());
        let reading = read_update((part, arrival.protocol), &mut row, tick, &mut acked, reader)?;
        if game.diagnostics().is_on {
            let visibility = reading.header.as_deref().map(|header| &header.visibility);
            let fields =
                visibility.or(acked.base.map(|base| base.visibility)).map_or(0, |it| it.carried());
            let subject =
                Subject { diagnostics: game.diagnostics(), part, actor: identity.id, client: None };
            subject.note_state(
                ((&row).into(), fields),
                &acked.baselines(tick),
                is_first,
                reader.position() - start,
            );
        }
        let base_header = || self.states.get(resolved.wrapping_sub(1))?.header.as_deref();
        let header = reading.header.as_deref().or_else(base_header).copied();
        let has_new_header = header.is_some_and(|header| self.set_header(identity, header));
        let last = self.states.back().map_or(0, |last| last.sequence);
        let sequence = arrival.sequence.unwrap_or(last);
        let (last_move, mut place) = (reading.last_move, self.states.len());
        let kept = Kept { sequence, tick, last_move, row, header: None };
        if sequence >= last {
            self.states.push_back(kept);
        } else {
            place = self.states.partition_point(|other| other.sequence <= sequence);
            self.states.insert(place, kept);
        }
        let Some((identity, header)) =
            self.latest.as_ref().filter(|_| self.states.len() <= MAX_STATES)
        else {
            return Err(Malformed("an actor has too many unacknowledged updates"));
        };
        let row = &self.states[place].row;
        Ok(Decoded {
            identity,
            row,
            header,
            has_new_header,
            last_move,
            tick,
            timing: reading.timing,
        })
    }

    /// [`Self::read`] off the hot path, so that the decoder is inlined only there.
    #[inline(never)]
    pub(super) fn read_aside(
        &mut self,
        game: &impl Destination,
        arrival: &Arrival,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<Decoded<'_>, Malformed> {
        self.read(game, arrival, cursor, reader)
    }

    /// Makes `header` the latest, and says whether that is a change.
    #[cold]
    fn set_header(&mut self, identity: Identity, header: Header) -> bool {
        let old = self.latest.replace((identity, header)).map(|(_, old)| old);
        if let Some(old) = old.filter(|old| *old != header) {
            for kept in &mut self.states {
                kept.header.get_or_insert_with(|| Box::new(old));
            }
        }
        old != Some(header)
    }

    pub(super) fn latest_header(&self) -> Option<&Header> {
        self.latest.as_ref().map(|(_, header)| header)
    }
}
