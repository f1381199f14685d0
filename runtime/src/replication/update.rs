//! One actor's update on the wire, and the list of them that fills a packet.

use crate::schema::Links;
use crate::schema::{AnyId, Descriptor, FieldMask, Origin, Role, read_subset, write_subset};
use crate::state::Delta;
use crate::state::Row;
use crate::state::{Baseline, Baselines, StructCodec};
use crate::wire::{BitRange, BitReader, BitWriter, Malformed, golomb_code};
use crate::world::Kind;

/// The number by which one client knows one actor while it has it. They are small and reused.
pub(super) type Handle = u32;

/// The most actors that one client can hold.
pub(super) const MAX_HANDLES: usize = 1 << 22;
const PROXY_ROLES: [Role; 3] = [Role::SimulatedProxy, Role::AutonomousProxy, Role::DumbProxy];
/// The most that comes before an update: a handle, a kind and an id.
pub(super) const MAX_PREFIX_BITS: usize = 35 + 16 + 76;
const ID_GAP_ORDER: u32 = 3;

/// What one client may know of one actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub(crate) fields: FieldMask,
    /// Fields that proved too large for a packet, and travel apart from the others.
    pub(super) annexed: FieldMask,
    pub(crate) role: Role,
    pub(crate) is_owned: bool,
}

impl View {
    pub(super) const fn blank(role: Role) -> Self {
        Self { fields: 0, annexed: 0, role, is_owned: false }
    }

    /// The fields that updates carry.
    #[inline]
    pub(crate) fn carried(&self) -> FieldMask {
        self.fields & !self.annexed
    }
}

/// When the fields that views are made of last changed. A client cannot tell from silence whether
/// they have stopped or its packets have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timing {
    /// The ticks since then, or zero if that was long ago.
    pub(crate) age: u16,
    /// They did not change when they next could have.
    pub(crate) is_resting: bool,
}

impl Timing {
    pub(super) const RESTING: Self = Self { age: 0, is_resting: true };

    /// What needs no bits of its own.
    #[inline]
    fn usual(kind: &Kind, changed: FieldMask, known: &Known) -> Self {
        Self { age: 0, is_resting: known.base.is_none() || changed & kind.smoothed == 0 }
    }
}

/// What an update says besides the values. It seldom changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Frame {
    pub(crate) view: View,
    pub(crate) links: Links,
}

/// An actor as one client is told of it in one tick.
#[derive(Clone, Copy)]
pub(super) struct State<'a> {
    pub(super) snapshot: &'a Row,
    pub(super) view: &'a View,
    pub(super) links: &'a Links,
    /// Only the owner is told.
    pub(super) last_move: u64,
    pub(super) tick: u64,
}

/// The two newest states of which both ends know that the client has them.
#[derive(Clone, Copy, Default)]
pub(super) struct Known<'a> {
    pub(super) base: Option<State<'a>>,
    pub(super) older: Option<State<'a>>,
    pub(super) tick_rate: u32,
}

impl<'a> Known<'a> {
    #[inline(always)]
    pub(super) fn baselines(&self, tick: u64) -> Baselines<'a> {
        let baseline = |state: State<'a>| Baseline {
            row: state.snapshot.into(),
            fields: state.view.carried(),
            tick: state.tick,
        };
        Baselines {
            base: self.base.map(baseline),
            older: self.older.map(baseline),
            tick,
            tick_rate: self.tick_rate,
        }
    }

    /// An owner mostly makes one move a tick.
    fn likely_last_move(&self, tick: u64) -> u64 {
        let base = self.base.filter(|base| base.view.is_owned);
        base.map_or(0, |base| base.last_move.wrapping_add(tick.wrapping_sub(base.tick)))
    }
}

/// A routine update has the frame of its base, and changes the fields that changed last time.
#[inline(always)]
pub(super) fn write_update(
    kind: &Kind,
    state: &State,
    timing: Timing,
    known: &Known,
    writer: &mut BitWriter,
) {
    let (fields, has_base) = (state.view.carried(), known.base.is_some());
    let is_same_frame = known.base.is_some_and(|base| {
        (std::ptr::eq(base.view, state.view) || base.view == state.view)
            && base.links == state.links
    });
    let announce = |changed: FieldMask, is_likely: bool, writer: &mut BitWriter| {
        let is_unusual = kind.smoothed != 0 && timing != Timing::usual(kind, changed, known);
        if has_base && writer.flag(is_same_frame && is_likely && !is_unusual) {
            return;
        }
        if !has_base || writer.flag(!is_same_frame) {
            write_frame(kind.codec.descriptor(), state.view, *state.links, writer);
        }
        write_subset(changed, fields, writer);
        if kind.smoothed != 0 && writer.flag(is_unusual) {
            writer.flag(timing.is_resting);
            writer.write_golomb(timing.age.into(), 0);
        }
    };
    let delta = Delta::new(&kind.codec, &known.baselines(state.tick));
    let changed = delta.changes(state.snapshot.into(), fields);
    announce(changed, changed == delta.likely_changes(), writer);
    delta.write(state.snapshot.into(), fields, changed, writer);
    if kind.has_moves && state.view.is_owned {
        writer.write_signed(
            state.last_move.wrapping_sub(known.likely_last_move(state.tick)).cast_signed(),
            0,
        );
    }
}

/// What an update held besides the values.
pub(super) struct Reading {
    /// `None` if it is the base's.
    pub(super) frame: Option<Box<Frame>>,
    pub(super) last_move: u64,
    pub(super) timing: Timing,
}

#[inline(always)]
pub(super) fn read_update(
    kind: &Kind,
    snapshot: &mut Row,
    tick: u64,
    known: &Known,
    reader: &mut BitReader,
) -> Result<Reading, Malformed> {
    let is_routine = known.base.is_some() && reader.flag()?;
    let mut frame = None;
    let view = match known.base {
        Some(base) if is_routine || !reader.flag()? => base.view,
        _ => &frame.insert(Box::new(read_frame(kind.codec.descriptor(), reader)?)).view,
    };
    let (mut changed, mut timing) = (None, None);
    if !is_routine {
        changed = Some(read_subset(view.carried(), reader)?);
        if kind.smoothed != 0 && reader.flag()? {
            timing = Some(Timing {
                is_resting: reader.flag()?,
                age: reader.read_up_to(u16::MAX.into(), 0)? as u16,
            });
        }
    }
    let delta = Delta::new(&kind.codec, &known.baselines(tick));
    let changed = changed.unwrap_or_else(|| delta.likely_changes());
    delta.read(snapshot, view.carried(), changed, reader)?;
    let last_move = match kind.has_moves && view.is_owned {
        true => known.likely_last_move(tick).wrapping_add_signed(reader.read_signed(0)?),
        false => 0,
    };
    Ok(Reading { frame, last_move, timing: timing.unwrap_or(Timing::usual(kind, changed, known)) })
}

/// The bits that one of `state`'s fields would take.
pub(super) fn field_bits(
    codec: &StructCodec,
    state: &State,
    known: &Known,
    field: FieldMask,
) -> usize {
    Delta::new(codec, &known.baselines(state.tick))
        .measure(state.snapshot.into(), field)
        .iter()
        .map(|it| it.1)
        .sum()
}
fn usually_hidden(layout: &Descriptor) -> FieldMask {
    layout.conditional | layout.from_owner
}

fn write_frame(layout: &Descriptor, view: &View, links: Links, writer: &mut BitWriter) {
    let mut optional = usually_hidden(layout);
    let is_partial = view.fields | optional != layout.all;
    let is_plain = *view == View { fields: view.fields, ..View::blank(Role::SimulatedProxy) };
    if writer.flag(!is_plain || is_partial || links != Links::default()) {
        let role = PROXY_ROLES.iter().position(|role| *role == view.role);
        writer.write_choice(role.unwrap_or_default(), PROXY_ROLES.len());
        writer.flag(view.is_owned);
        for link in [links.instigator, links.base] {
            writer.flag(link.is_some());
            link.into_iter().for_each(|id| id.write_to(writer));
        }
        if writer.flag(links.teleports != 0) {
            writer.write(links.teleports.into(), Links::TELEPORT_BITS);
        }
        if writer.flag(view.annexed != 0) {
            write_subset(view.annexed, layout.all, writer);
        }
        if writer.flag(is_partial) {
            optional = layout.all;
        }
    }
    write_subset(view.fields & optional, optional, writer);
}

fn read_frame(layout: &Descriptor, reader: &mut BitReader) -> Result<Frame, Malformed> {
    let (mut view, mut links) = (View::blank(Role::SimulatedProxy), Links::default());
    let mut optional = usually_hidden(layout);
    if reader.flag()? {
        view.role = PROXY_ROLES[reader.read_choice(PROXY_ROLES.len())?];
        view.is_owned = reader.flag()?;
        for link in [&mut links.instigator, &mut links.base] {
            *link = reader.flag()?.then(|| AnyId::read_from(reader)).transpose()?;
        }
        if reader.flag()? {
            links.teleports = reader.read(Links::TELEPORT_BITS)? as u8;
        }
        if reader.flag()? {
            view.annexed = read_subset(layout.all, reader)?;
        }
        if reader.flag()? {
            optional = layout.all;
        }
    }
    view.fields = layout.all & !optional | read_subset(optional, reader)?;
    Ok(Frame { view, links })
}

/// What an update names when the client has no state to build on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    pub(super) kind: usize,
    pub(super) id: AnyId,
}

/// Codes the handles and identities of one list of updates, each against the one before.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    next_handle: Handle,
    /// The last handle came straight after the one before.
    is_in_run: bool,
    last_id: u64,
}

impl Cursor {
    /// The code of the next handle, and its size. `update` is `None` if it has no baseline.
    ///
    /// In a run of handles, a routine update needs no code: its own first bit says that it is next.
    #[inline]
    pub(super) fn code_for(&mut self, handle: Handle, update: Option<BitRange>) -> (u64, u32) {
        let gap = handle - std::mem::replace(&mut self.next_handle, handle + 1);
        let was_in_run = std::mem::replace(&mut self.is_in_run, gap == 0);
        if was_in_run && gap == 0 && update.is_some_and(BitRange::starts_with_one) {
            return (0, 0);
        }
        let (code, bits) = golomb_code(gap);
        (code << u32::from(was_in_run), bits + u32::from(was_in_run))
    }

    /// The list needs no end mark: each entry has a set bit, and a packet's padding has none.
    #[inline]
    pub(super) fn read_handle(
        &mut self,
        reader: &mut BitReader,
    ) -> Result<Option<Handle>, Malformed> {
        if reader.finish().is_ok() {
            return Ok(None);
        }
        let is_implied = self.is_in_run && !reader.skip_if_zero()?;
        let gap = if is_implied { 0 } else { reader.read_up_to(MAX_HANDLES, 0)? as Handle };
        (self.next_handle, self.is_in_run) = (self.next_handle + gap + 1, gap == 0);
        if self.next_handle as usize > MAX_HANDLES {
            return Err(Malformed("there are too many actors"));
        }
        Ok(Some(self.next_handle - 1))
    }

    pub(super) fn write_identity(
        &mut self,
        identity: Identity,
        kinds: usize,
        writer: &mut BitWriter,
    ) {
        writer.write_choice(identity.kind, kinds);
        let last_id = std::mem::replace(&mut self.last_id, identity.id.0);
        writer.write_signed(identity.id.0.wrapping_sub(last_id).cast_signed(), ID_GAP_ORDER);
    }

    pub(super) fn read_identity(
        &mut self,
        kinds: usize,
        reader: &mut BitReader,
    ) -> Result<Identity, Malformed> {
        let kind = reader.read_choice(kinds)?;
        self.last_id = self.last_id.wrapping_add_signed(reader.read_signed(ID_GAP_ORDER)?);
        match AnyId::from_bits(self.last_id) {
            id if id.origin() == Origin::Client => Err(Malformed("an actor has a client's id")),
            id => Ok(Identity { kind, id }),
        }
    }
}
