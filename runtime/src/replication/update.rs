//! One object's update on the wire.

use super::{PartType, Protocol};
use crate::schema::{AnyId, Descriptor, FieldMask, Links, Role, read_subset, write_subset};
use crate::state::{
    Baseline, Baselines, CoastingDelta, Delta, RowCodec, RowMut, SnapshotRef, SteadyDelta,
};
use crate::wire::{BitReader, BitWriter, Malformed};

const PROXY_ROLES: [Role; 3] = [Role::SimulatedProxy, Role::AutonomousProxy, Role::DumbProxy];

/// What one client may know of one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Visibility {
    pub(crate) fields: FieldMask,
    /// Fields that proved too large for a packet, and travel apart from the others.
    pub(crate) oversized: FieldMask,
    pub(crate) role: Role,
    pub(crate) is_owned: bool,
}

impl Visibility {
    pub(crate) const fn blank(role: Role) -> Self {
        Self { fields: 0, oversized: 0, role, is_owned: false }
    }

    /// The fields that updates carry.
    #[inline]
    pub(crate) fn carried(&self) -> FieldMask {
        self.fields & !self.oversized
    }
}

/// When the fields that views are made of last changed. A client cannot tell from silence whether
/// they have stopped or its packets have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Timing {
    /// The ticks since then, or zero if that was long ago.
    pub(crate) age: u16,
    /// They did not change when they next could have.
    pub(crate) is_resting: bool,
}

impl Timing {
    pub(crate) const RESTING: Self = Self { age: 0, is_resting: true };
    pub(super) const MOVING: Self = Self { age: 0, is_resting: false };

    /// What needs no bits of its own.
    #[inline]
    fn usual(descriptor: &Descriptor, changed: FieldMask, has_base: bool) -> Self {
        Self { age: 0, is_resting: !has_base || changed & descriptor.smoothed == 0 }
    }
}

/// What an update says besides the values. It seldom changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) visibility: Visibility,
    pub(crate) links: Links,
}

/// An object as one client is told of it in one tick.
#[derive(Clone, Copy)]
pub(super) struct State<'a> {
    pub(super) snapshot: SnapshotRef<'a>,
    pub(super) visibility: &'a Visibility,
    pub(super) tick: u64,
}

impl State<'_> {
    #[inline(always)]
    pub(super) fn has_header_of(&self, other: &State) -> bool {
        is_same(self.visibility, other.visibility)
            && is_same(self.snapshot.links, other.snapshot.links)
    }
}

/// The two newest states of which both ends know that the client has them.
#[derive(Clone, Copy, Default)]
pub(super) struct Acked<'a> {
    pub(super) base: Option<State<'a>>,
    pub(super) older: Option<State<'a>>,
    /// The client has a base, but the server no longer does.
    pub(super) is_forgotten: bool,
    pub(super) tick_rate: u32,
}

impl<'a> Acked<'a> {
    #[inline(always)]
    pub(super) fn baselines(&self, tick: u64) -> Baselines<'a> {
        let baseline = |state: State<'a>| Baseline {
            row: state.snapshot.row,
            fields: state.visibility.carried(),
            tick: state.tick,
        };
        let (base, older) = (self.base.map(baseline), self.older.map(baseline));
        Baselines { base, older, tick, tick_rate: self.tick_rate }
    }

    /// An owner mostly makes one move a tick.
    fn likely_last_move(&self, tick: u64) -> u64 {
        let base = self.base.filter(|base| base.visibility.is_owned);
        base.map_or(0, |base| base.snapshot.last_move.wrapping_add(tick.wrapping_sub(base.tick)))
    }
}

/// Does `work` with the states as a client has them whose version is that of `codec`.
#[cold]
pub(super) fn as_known<R>(
    codec: &RowCodec,
    (state, acked): (&State, &Acked),
    work: impl FnOnce(&State, &Acked) -> R,
) -> R {
    let states = [Some(*state), acked.base, acked.older];
    let rows = states
        .map(|state| state.map(|it| codec.as_known(it.snapshot.row, it.visibility.carried())));
    let [now, base, older] = std::array::from_fn(|index| {
        let (state, known) = states[index].zip(rows[index].as_ref())?;
        Some(State { snapshot: SnapshotRef { row: known.row(), ..state.snapshot }, ..state })
    });
    work(&now.unwrap_or(*state), &Acked { base, older, ..*acked })
}

#[inline(always)]
pub(super) fn write_update(
    part: PartType,
    state: &State,
    timing: Timing,
    acked: &Acked,
    writer: &mut BitWriter,
) {
    if part.codec.descriptor().downgraded != 0 {
        return write_downgraded_update(part, (state, acked), timing, writer);
    }
    write_known_update(part, state, timing, acked, writer);
}

#[inline(never)]
fn write_downgraded_update(
    part: PartType,
    states: (&State, &Acked),
    timing: Timing,
    writer: &mut BitWriter,
) {
    as_known(part.codec, states, |state, acked| {
        write_known_update(part, state, timing, acked, writer);
    });
}

/// A *routine* update has the header of its base, and changes the fields that changed last time. It
/// says so in one bit.
#[inline(always)]
fn write_known_update(
    part: PartType,
    state: &State,
    timing: Timing,
    acked: &Acked,
    writer: &mut BitWriter,
) {
    let (descriptor, fields) = (part.codec.descriptor(), state.visibility.carried());
    let delta = Delta::new(part.codec, &acked.baselines(state.tick));
    let changed = delta.changes(state.snapshot.row, fields);
    let has_base = acked.base.is_some();
    let is_unusual =
        descriptor.smoothed != 0 && timing != Timing::usual(descriptor, changed, has_base);
    let keeps_header = acked.base.is_some_and(|base| state.has_header_of(&base));
    let is_routine = keeps_header && changed == delta.likely_changes() && !is_unusual;
    let client_has_base = has_base || acked.is_forgotten;
    if !(client_has_base && writer.flag(is_routine)) {
        if client_has_base && writer.flag(!keeps_header) {
            writer.flag(acked.is_forgotten);
        }
        if !keeps_header {
            write_header(descriptor, state.visibility, state.snapshot.links, writer);
        }
        write_changes(descriptor, (changed, fields), is_unusual.then_some(timing), writer);
    }
    delta.write(state.snapshot.row, fields, changed, writer);
    if part.has_moves && state.visibility.is_owned {
        let residual = state.snapshot.last_move.wrapping_sub(acked.likely_last_move(state.tick));
        writer.write_signed(residual.cast_signed(), 0);
    }
}

/// Says which of `fields` an update that is not routine changes, and its timing if that is unusual.
fn write_changes(
    descriptor: &Descriptor,
    (changed, fields): (FieldMask, FieldMask),
    timing: Option<Timing>,
    writer: &mut BitWriter,
) {
    write_subset(changed, fields, writer);
    if descriptor.smoothed != 0
        && writer.flag(timing.is_some())
        && let Some(timing) = timing
    {
        writer.flag(timing.is_resting);
        writer.write_golomb(timing.age.into(), 0);
    }
}

fn read_changes(
    descriptor: &Descriptor,
    fields: FieldMask,
    reader: &mut BitReader,
) -> Result<(FieldMask, Option<Timing>), Malformed> {
    let (changed, mut timing) = (read_subset(fields, reader)?, None);
    if descriptor.smoothed != 0 && reader.flag()? {
        let is_resting = reader.flag()?;
        timing = Some(Timing { is_resting, age: reader.read_up_to(u16::MAX.into(), 0)? as u16 });
    }
    Ok((changed, timing))
}

/// The fields of a [`SteadyDelta`], if updates with this visibility can be one.
#[inline(always)]
pub(super) fn steady_fields(part: PartType, visibility: &Visibility) -> Option<u64> {
    let has_last_move = part.has_moves && visibility.is_owned;
    let is_plain = !has_last_move && visibility.carried() & part.codec.descriptor().downgraded == 0;
    u64::try_from(visibility.carried()).ok().filter(|fields| *fields != 0 && is_plain)
}

/// [`write_update`] for one that has the header of its baselines, and a steady delta.
#[inline(always)]
pub(super) fn write_steady_update(
    descriptor: &Descriptor,
    delta: &SteadyDelta,
    (lanes, timing): (&[i64], Timing),
    writer: &mut BitWriter,
) {
    let changed = delta.changes(lanes);
    let is_unusual =
        descriptor.smoothed != 0 && timing != Timing::usual(descriptor, changed.into(), true);
    if !writer.flag(changed == delta.likely_changes() && !is_unusual) {
        writer.flag(false);
        let masks = (changed.into(), delta.fields().into());
        write_changes(descriptor, masks, is_unusual.then_some(timing), writer);
    }
    delta.write(lanes, changed, writer);
}

/// The bits of [`write_steady_update`] and their count, if it is routine and `delta` has a code for the rows.
#[inline(always)]
pub(super) fn coasting_update(
    descriptor: &Descriptor,
    (delta, ticks): (&CoastingDelta, (u64, u64)),
    (rows, timing): ([&[i64]; 3], Timing),
) -> Option<(u64, u32)> {
    if descriptor.smoothed != 0 && timing != Timing::usual(descriptor, delta.changes().into(), true)
    {
        return None;
    }
    delta.code(rows, ticks).map(|(code, bits)| (code << 1 | 1, bits + 1))
}

/// Reads the start of an update that has a base only if that is routine, and says whether it is.
#[inline(always)]
pub(super) fn read_routine_flag(reader: &mut BitReader) -> bool {
    let start = reader.position();
    let is_routine = reader.flag() == Ok(true);
    if !is_routine {
        reader.rewind(start);
    }
    is_routine
}

/// Reads an update into `lanes`, which start as those of the base, and returns what it changed. `None`
/// if it is not steady: the reader is then to be rewound, for [`read_update`].
#[inline(always)]
pub(super) fn read_steady_update(
    descriptor: &Descriptor,
    delta: &SteadyDelta,
    lanes: &mut [i64],
    reader: &mut BitReader,
) -> Result<Option<(u64, Timing)>, Malformed> {
    let (changed, timing) = if reader.flag()? {
        (delta.likely_changes(), None)
    } else if reader.flag()? {
        return Ok(None);
    } else {
        let (changed, timing) = read_changes(descriptor, delta.fields().into(), reader)?;
        (changed as u64, timing)
    };
    if !delta.covers(changed) {
        return Ok(None);
    }
    let timing = timing.unwrap_or(Timing::usual(descriptor, changed.into(), true));
    Ok(Some((delta.read(lanes, changed, reader)?, timing)))
}

#[inline(always)]
fn is_same<T: PartialEq>(a: &T, b: &T) -> bool {
    std::ptr::eq(a, b) || a == b
}

/// What an update held.
pub(super) struct Reading<'a> {
    pub(super) row: RowMut<'a>,
    /// The fields that differ from the base, or from the default if there is none.
    pub(super) changed: FieldMask,
    /// `None` if it is the base's.
    pub(super) header: Option<Box<Header>>,
    pub(super) last_move: u64,
    pub(super) timing: Timing,
}

/// The row keeps its lanes in `scratch`. If the server has forgotten its baselines, they are taken from `acked`.
#[inline(always)]
pub(super) fn read_update<'a>(
    (part, protocol): (PartType<'a>, Protocol),
    scratch: &'a mut Vec<i64>,
    tick: u64,
    acked: &mut Acked<'a>,
    reader: &mut BitReader,
) -> Result<Reading<'a>, Malformed> {
    if protocol == Protocol::V1 {
        reader.use_protocol_1();
    }
    let descriptor = part.codec.descriptor();
    let is_routine = acked.base.is_some() && reader.flag()?;
    let mut header = None;
    let visibility = match acked.base {
        Some(base) if is_routine || !reader.flag()? => base.visibility,
        base => {
            if base.is_some() && protocol != Protocol::V1 && reader.flag()? {
                (acked.base, acked.older, acked.is_forgotten) = (None, None, true);
            }
            &header.insert(Box::new(read_header(descriptor, protocol, reader)?)).visibility
        }
    };
    let delta = Delta::new(part.codec, &acked.baselines(tick));
    let (changed, timing) = match is_routine {
        true => (delta.likely_changes(), None),
        false => read_changes(descriptor, visibility.carried(), reader)?,
    };
    let timing = timing.unwrap_or(Timing::usual(descriptor, changed, acked.base.is_some()));
    let row = delta.read(scratch, visibility.carried(), changed, reader)?;
    let last_move = match part.has_moves && visibility.is_owned {
        true => acked.likely_last_move(tick).wrapping_add_signed(reader.read_signed(0)?),
        false => 0,
    };
    Ok(Reading { row, changed, header, last_move, timing })
}

fn usually_hidden(descriptor: &Descriptor) -> FieldMask {
    descriptor.conditional | descriptor.from_owner
}

fn write_header(
    descriptor: &Descriptor,
    visibility: &Visibility,
    links: &Links,
    writer: &mut BitWriter,
) {
    let Visibility { fields, oversized, role, is_owned } = *visibility;
    let mut optional = usually_hidden(descriptor);
    let is_partial = fields | optional != descriptor.all;
    let is_plain = *visibility == Visibility { fields, ..Visibility::blank(Role::SimulatedProxy) };
    if writer.flag(!is_plain || is_partial || *links != Links::NONE) {
        let role = PROXY_ROLES.iter().position(|other| *other == role);
        writer.write_choice(role.unwrap_or_default(), PROXY_ROLES.len());
        writer.flag(is_owned);
        for link in [links.instigator, links.base] {
            writer.flag(link.is_some());
            if let Some(id) = link {
                id.write_to(writer);
            }
        }
        if writer.flag(links.teleports != 0) {
            writer.write(links.teleports.into(), Links::TELEPORT_BITS);
        }
        writer.write_sized(links.together, u64::BITS);
        writer.flag(links.is_lent);
        if writer.flag(oversized != 0) {
            write_subset(oversized, descriptor.all, writer);
        }
        if writer.flag(is_partial) {
            optional = descriptor.all;
        }
    }
    write_subset(fields & optional, optional, writer);
}

fn read_header(
    descriptor: &Descriptor,
    protocol: Protocol,
    reader: &mut BitReader,
) -> Result<Header, Malformed> {
    let (mut visibility, mut links) = (Visibility::blank(Role::SimulatedProxy), Links::NONE);
    let mut optional = usually_hidden(descriptor);
    if reader.flag()? {
        visibility.role = PROXY_ROLES[reader.read_choice(PROXY_ROLES.len())?];
        visibility.is_owned = reader.flag()?;
        for link in [&mut links.instigator, &mut links.base] {
            *link = reader.flag()?.then(|| AnyId::read_from(reader)).transpose()?;
        }
        if reader.flag()? {
            links.teleports = reader.read(Links::TELEPORT_BITS)? as u8;
        }
        if protocol != Protocol::V1 {
            links.together = reader.read_sized(u64::BITS)?;
            links.is_lent = reader.flag()?;
        }
        if reader.flag()? {
            visibility.oversized = read_subset(descriptor.all, reader)?;
        }
        if reader.flag()? {
            optional = descriptor.all;
        }
    }
    visibility.fields = descriptor.all & !optional | read_subset(optional, reader)?;
    Ok(Header { visibility, links })
}
