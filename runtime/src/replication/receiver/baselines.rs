//! The states of one object that later updates may build on.

use super::oversized::Arrived;
use super::ring::{Ring, Stamp};
use crate::replication::list::Cursor;
use crate::replication::update::{
    Acked, Reading, State, read_routine_flag, read_steady_update, read_update, steady_fields,
};
use crate::replication::{Catalogue, Destination};
use crate::replication::{Clock, Header, Identity, PartType, Protocol, Subject, Timing};
use crate::schema::{AnyId, FieldMask};
use crate::state::{CoastingDelta, Row, RowCodec, RowRef, SnapshotRef, SteadyDelta, Values};
use crate::tables::copy_words;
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

impl Received {
    /// The fields that the update had.
    pub(super) fn into_carried(self) -> Arrived {
        Arrived { row: self.row, fields: self.header.visibility.carried(), tick: self.tick }
    }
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

/// What seldom differs between one state and the next.
#[derive(Clone)]
struct Variant {
    header: Header,
    values: Values,
    /// It differs only for the few objects that this client moves.
    last_move: u64,
}

/// Where a decoded update has been put.
#[derive(Clone, Copy)]
pub(super) struct Decoded {
    pub(super) index: usize,
    pub(super) timing: Timing,
    /// The fields in which it differs from the state before it, if that was its base.
    changed: Option<FieldMask>,
}

/// A state that [`Baselines::read_steady`] has added.
pub(super) struct Steady<'a> {
    pub(super) row: RowRef<'a>,
    /// From the state before it.
    pub(super) changes: u64,
    pub(super) timing: Timing,
}

#[derive(Default)]
pub(super) struct Baselines {
    ring: Ring,
    variants: Box<[Variant]>,
    /// The object's id and type, once `variants` has any.
    id: u64,
    kind: u16,
    /// How many states came after the base of the last steady update. The next is likely to have as many.
    lag: u16,
    /// How many of the last states have each differed from the one before only by coasting, at the least.
    /// So many share one variant, and a routine update after them has only the location.
    coasted: u16,
    /// The [`steady_fields`] of the last variant, or zero. It spares most updates a look at that.
    steady_fields: u64,
}

impl Baselines {
    #[inline]
    pub(super) fn identity(&self) -> Identity {
        Identity { kind: self.kind.into(), id: AnyId::from_bits(self.id) }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self) {
        self.ring.prefetch(self.lag);
    }

    /// The index of the state from the latest packet.
    #[inline]
    pub(super) fn last(&self) -> Option<usize> {
        self.ring.len().checked_sub(1)
    }

    #[inline(always)]
    pub(super) fn state(&self, index: usize) -> State<'_> {
        let (Stamp { variant, tick, .. }, lanes) = self.ring.get(index);
        let Variant { ref header, ref values, last_move } = self.variants[usize::from(variant)];
        let snapshot =
            SnapshotRef { row: RowRef::new(lanes, values), links: &header.links, last_move };
        State { snapshot, visibility: &header.visibility, tick }
    }

    /// The states that a packet with at least this `horizon` may build on, with their sequence numbers.
    pub(super) fn in_use(&self, horizon: u64) -> impl ExactSizeIterator<Item = (u64, State<'_>)> {
        let passed = (2..self.ring.len()).take_while(|index| self.ring.sequence(*index) <= horizon);
        (passed.count()..self.ring.len())
            .map(|index| (self.ring.sequence(index), self.state(index)))
    }

    pub(super) fn to_received(&self, index: usize, timing: Timing) -> Received {
        let State { snapshot, visibility, tick } = self.state(index);
        let header = Header { visibility: *visibility, links: *snapshot.links };
        Received { row: snapshot.row.to_row(), header, last_move: snapshot.last_move, tick, timing }
    }

    /// The fields in which a decoded state differs from the one before it, if both have one header.
    #[inline(always)]
    pub(super) fn changes(&self, game: &impl Catalogue, decoded: Decoded) -> Option<FieldMask> {
        decoded.changed.or_else(|| {
            let (old, new) = (self.state(decoded.index.checked_sub(1)?), self.state(decoded.index));
            let codec = game.part_type(self.kind.into()).codec;
            new.has_header_of(&old)
                .then(|| codec.diff(new.snapshot.row, old.snapshot.row, new.visibility.carried()))
        })
    }

    /// Drops the states that no update will build on, and counts those that the server knew to have
    /// arrived. An update does not name its baselines: they are the last two of these.
    fn resolve(&mut self, arrival: &Arrival) -> usize {
        while self.ring.pop_passed(arrival.horizon) {}
        (0..self.ring.len())
            .take_while(|index| self.ring.sequence(*index) <= arrival.resolved)
            .count()
    }

    /// As [`Self::read`] if the update is a steady one in the latest packet, and otherwise reads nothing.
    /// There must be a state before it.
    #[inline(always)]
    pub(super) fn read_steady(
        &mut self,
        codec: &RowCodec,
        (arrival, sequence): (&Arrival, u64),
        reader: &mut BitReader,
    ) -> Result<Option<Steady<'_>>, Malformed> {
        if self.steady_fields == 0 || self.ring.len() == MAX_STATES {
            return Ok(None);
        }
        let (clock, variant) = (arrival.clock, self.variants.len() as u16 - 1);
        let (states, vacancy) = self.ring.open(arrival.horizon);
        let (last, last_lanes) = states.get(0).expect("there is a state");
        let follows_base = last.sequence <= arrival.resolved;
        let (lag, (base, base_lanes)) = match follows_base {
            true => (0, (last, last_lanes)),
            false => match states.lag_of(arrival.resolved, self.lag) {
                Some(lag) => (lag, states.get(lag).expect("it has been found")),
                None => return Ok(None),
            },
        };
        self.lag = lag;
        let older = states.get(lag + 1).filter(|(older, _)| {
            clock.tick.saturating_sub(older.tick) <= clock.prediction_window()
        });
        let is_alike = base.variant == variant
            && last.variant == variant
            && older.is_none_or(|(older, _)| older.variant == variant);
        if !is_alike || last.sequence > sequence {
            return Ok(None);
        }
        let from = ((base_lanes, base.tick), older.map(|(older, lanes)| (lanes, older.tick)));
        let fields = (self.steady_fields, base.changes);
        let Some(delta) = SteadyDelta::new(codec, fields, from, (clock.tick, clock.rate)) else {
            return Ok(None);
        };
        copy_words(vacancy.lanes, base_lanes);
        let start = reader.position();
        let Some((changed, timing)) =
            read_steady_update(codec.descriptor(), &delta, vacancy.lanes, reader)?
        else {
            reader.rewind(start);
            return Ok(None);
        };
        let changes = if follows_base { changed } else { delta.diff(vacancy.lanes, last_lanes) };
        self.coasted = if delta.is_coasting(changes) { self.coasted.saturating_add(1) } else { 0 };
        let lanes = vacancy.fill(Stamp { sequence, variant, tick: clock.tick, changes });
        let row = RowRef::new(lanes, &self.variants[self.variants.len() - 1].values);
        Ok(Some(Steady { row, changes, timing }))
    }

    /// Whether the next update is likely to be for [`Self::read_coasting`].
    #[inline(always)]
    pub(super) fn is_coasting(&self) -> bool {
        self.coasted > self.lag
    }

    /// A shorter [`Self::read_steady`], for an object that [is coasting](Self::is_coasting). It reads nothing
    /// unless the update is routine, and its base lags as the last one's did.
    #[inline(always)]
    pub(super) fn read_coasting(
        &mut self,
        delta: &CoastingDelta,
        (arrival, sequence): (&Arrival, u64),
        reader: &mut BitReader,
    ) -> Result<Option<(RowRef<'_>, u64)>, Malformed> {
        let Some(older) = self.ring.len().checked_sub(usize::from(self.lag) + 2) else {
            return Ok(None);
        };
        let (clock, base) = (arrival.clock, self.ring.stamp(older + 1));
        let is_base = base.sequence <= arrival.resolved
            && match self.lag {
                0 => base.sequence <= sequence,
                _ => {
                    self.ring.sequence(older + 2) > arrival.resolved
                        && self.ring.sequence(self.ring.len() - 1) <= sequence
                }
            };
        let is_recent =
            clock.tick.saturating_sub(self.ring.stamp(older).tick) <= clock.prediction_window();
        if !is_base || !is_recent || self.ring.len() == MAX_STATES || !read_routine_flag(reader) {
            return Ok(None);
        }
        let last = (self.lag > 0).then(|| delta.location(self.ring.get(self.ring.len() - 1).1));
        let vacancy = self.ring.open_copy(self.lag, arrival.horizon);
        let has_moved = delta.read(vacancy.lanes, (base.tick, clock.tick), reader)?;
        let has_moved = last.map_or(has_moved, |last| last != delta.location(vacancy.lanes));
        let changes = if has_moved { delta.changes() } else { 0 };
        self.coasted = if has_moved { self.coasted.saturating_add(1) } else { 0 };
        let lanes = vacancy.fill(Stamp { sequence, tick: clock.tick, changes, ..base });
        Ok(Some((RowRef::new(lanes, &self.variants[usize::from(base.variant)].values), changes)))
    }

    /// Where [`Self::read_steady`] or [`Self::read_coasting`] has just put a state.
    pub(super) fn steady_place(&self, (changed, timing): (u64, Timing)) -> Decoded {
        Decoded { index: self.ring.len() - 1, timing, changed: Some(changed.into()) }
    }

    /// Decodes any update.
    #[inline(never)]
    pub(super) fn read(
        &mut self,
        game: &mut impl Destination,
        arrival: &Arrival,
        (cursor, scratch): (&mut Cursor, &mut Vec<i64>),
        reader: &mut BitReader,
    ) -> Result<Decoded, Malformed> {
        self.coasted = 0;
        let resolved = self.resolve(arrival);
        if resolved == 0 {
            self.read_identity(game, cursor, reader)?;
        }
        let Clock { tick, rate } = arrival.clock;
        let past = |back| Some(self.state(resolved.checked_sub(back)?));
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
        let (part, start) = (game.part_type(self.kind.into()), reader.position());
        let reading = read_update((part, arrival.protocol), scratch, tick, &mut acked, reader)?;
        if game.diagnostics().is_on {
            let visibility = reading.header.as_deref().map(|header| &header.visibility);
            let fields =
                visibility.or(acked.base.map(|base| base.visibility)).map_or(0, |it| it.carried());
            let subject = Subject {
                diagnostics: game.diagnostics(),
                part,
                actor: self.identity().id,
                client: None,
            };
            subject.note_state(
                (reading.row.as_ref(), fields),
                &acked.baselines(tick),
                resolved == 0,
                reader.position() - start,
            );
        }
        let Reading { row, changed, header, last_move, timing } = reading;
        let values = row.into_new_values();
        let base = acked.base.map(|_| self.ring.get(resolved - 1).0.variant);
        let follows_base = header.is_none() && resolved == self.ring.len();
        let keeps_move = acked.base.is_some_and(|base| base.snapshot.last_move == last_move);
        let variant = match base {
            Some(variant) if header.is_none() && values.is_none() && keeps_move => variant,
            _ => self.add_variant(base, (header, values, last_move), part)?,
        };
        let sequence = arrival
            .sequence
            .unwrap_or_else(|| self.last().map_or(0, |last| self.ring.sequence(last)));
        if self.ring.len() == MAX_STATES {
            return Err(Malformed("an actor has too many unacknowledged updates"));
        }
        let index = self.ring.insert(Stamp { sequence, variant, tick, changes: 0 }, scratch);
        Ok(Decoded { index, timing, changed: follows_base.then_some(changed) })
    }

    fn read_identity(
        &mut self,
        game: &mut impl Destination,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let identity = cursor.read_identity(game, reader)?;
        if !self.variants.is_empty() && identity != self.identity() {
            return Err(Malformed("one handle names two actors"));
        }
        self.kind =
            u16::try_from(identity.kind).map_err(|_| Malformed("there are too many types"))?;
        self.id = identity.id.0;
        Ok(())
    }

    /// Returns the variant that is `base` with what is new, and drops those that no state has.
    #[inline(never)]
    fn add_variant(
        &mut self,
        base: Option<u16>,
        (header, values, last_move): (Option<Box<Header>>, Option<Values>, u64),
        part: PartType,
    ) -> Result<u16, Malformed> {
        let base = base.map(|base| &self.variants[usize::from(base)]);
        let header = header.map(|header| *header).or(base.map(|base| base.header));
        let header = header.ok_or(Malformed("an update has no header"))?;
        let default = RowRef::from(part.codec.default_row());
        let values =
            values.unwrap_or_else(|| base.map_or(default.values(), |base| &base.values).clone());
        let mut old: Vec<_> = std::mem::take(&mut self.variants).into_iter().map(Ok).collect();
        let mut kept = Vec::with_capacity(old.len() + 1);
        for index in 0..self.ring.len() {
            let variant = &mut old[usize::from(self.ring.get(index).0.variant)];
            let number = variant.as_ref().err().copied().unwrap_or(kept.len() as u16);
            if let Ok(variant) = std::mem::replace(variant, Err(number)) {
                kept.push(variant);
            }
            self.ring.set_variant(index, number);
        }
        kept.push(Variant { header, values, last_move });
        self.variants = kept.into();
        self.steady_fields = steady_fields(part, &header.visibility).unwrap_or(0);
        Ok(self.variants.len() as u16 - 1)
    }
}
