//! One actor's update on the wire, and the list of them that fills a packet.

use std::sync::Arc;

use crate::schema::{
    AnyId, Baseline, Baselines, Codec, Erased, FieldMask, Layout, Origin, Role, read_subset,
    write_subset,
};
use crate::wire::{BitReader, BitWriter, Malformed, golomb_bits};
use crate::world::{Kind, Links};

/// The number by which one client knows one actor while it has it. They are small and reused.
pub(super) type Handle = u32;

/// The most actors that one client can hold.
pub(super) const MAX_HANDLES: usize = 1 << 22;
const PROXY_ROLES: [Role; 3] = [Role::SimulatedProxy, Role::AutonomousProxy, Role::DumbProxy];
/// The most that comes before an update: a handle, a kind and an id.
pub(super) const MAX_PREFIX_BITS: usize = 34 + 16 + 76;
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
    fn usual(layout: &Layout, changed: FieldMask, known: &Known) -> Self {
        Self { age: 0, is_resting: known.base.is_none() || changed & layout.smoothed() == 0 }
    }
}

/// An actor as one client is told of it in one tick.
#[derive(Clone, Copy)]
pub(super) struct State<'a> {
    pub(super) snapshot: &'a Erased,
    pub(super) view: &'a View,
    pub(super) links: Links,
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
    fn baselines(&self, tick: u64) -> Baselines<'a> {
        let baseline = |state: State<'a>| Baseline {
            snapshot: state.snapshot,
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

    /// What changed last time is what will probably change again.
    fn likely_changes(&self, codec: &dyn Codec, base: &State) -> FieldMask {
        let fields = base.view.carried();
        match self.older {
            Some(older) if fields.count_ones() > 1 => {
                codec.diff(base.snapshot, older.snapshot, fields & older.view.carried())
            }
            _ => fields,
        }
    }
}

pub(super) fn write_update(
    kind: &Kind,
    state: &State,
    timing: Timing,
    known: &Known,
    writer: &mut BitWriter,
) {
    let codec = &*kind.codec;
    let (fields, from) = (state.view.carried(), known.baselines(state.tick));
    let changed = codec.news(state.snapshot, fields, &from);
    let same_frame = known.base.filter(|base| (base.view, base.links) == (state.view, state.links));
    let has_timing = codec.layout().interpolated != 0;
    let is_unusual = has_timing && timing != Timing::usual(codec.layout(), changed, known);
    let is_routine =
        !is_unusual && same_frame.is_some_and(|base| changed == known.likely_changes(codec, &base));
    if known.base.is_none() || !writer.flag(is_routine) {
        if known.base.is_none() || writer.flag(same_frame.is_none()) {
            write_frame(codec.layout(), state.view, state.links, writer);
        }
        write_subset(changed, fields, writer);
        if has_timing && writer.flag(is_unusual) {
            writer.flag(timing.is_resting);
            writer.write_golomb(timing.age.into(), 0);
        }
    }
    if kind.has_moves && state.view.is_owned {
        writer.write_signed(
            state.last_move.wrapping_sub(known.likely_last_move(state.tick)).cast_signed(),
            0,
        );
    }
    codec.write(state.snapshot, fields, changed, &from, writer);
}

/// An actor's state as one update gave it.
#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) snapshot: Arc<Erased>,
    pub(crate) view: View,
    pub(crate) links: Links,
    pub(super) last_move: u64,
    pub(crate) tick: u64,
    pub(crate) timing: Timing,
}

impl Version {
    pub(super) fn state(&self) -> State<'_> {
        let Self { links, last_move, tick, .. } = *self;
        State { snapshot: &*self.snapshot, view: &self.view, links, last_move, tick }
    }
}

pub(super) fn read_update(
    kind: &Kind,
    tick: u64,
    known: &Known,
    reader: &mut BitReader,
) -> Result<Version, Malformed> {
    let codec = &*kind.codec;
    let is_routine = known.base.is_some() && reader.flag()?;
    let (view, links, changed) = match known.base {
        Some(base) if is_routine => (*base.view, base.links, known.likely_changes(codec, &base)),
        Some(base) if !reader.flag()? => {
            (*base.view, base.links, read_subset(base.view.carried(), reader)?)
        }
        _ => {
            let (view, links) = read_frame(codec.layout(), reader)?;
            (view, links, read_subset(view.carried(), reader)?)
        }
    };
    let timing = match !is_routine && codec.layout().interpolated != 0 && reader.flag()? {
        true => Timing {
            is_resting: reader.flag()?,
            age: reader.read_up_to(u16::MAX.into(), 0)? as u16,
        },
        false => Timing::usual(codec.layout(), changed, known),
    };
    let last_move = match kind.has_moves && view.is_owned {
        true => known.likely_last_move(tick).wrapping_add_signed(reader.read_signed(0)?),
        false => 0,
    };
    let snapshot = codec.read(view.carried(), changed, &known.baselines(tick), reader)?;
    Ok(Version { snapshot, view, links, last_move, tick, timing })
}

/// The bits that each of `state`'s fields would take.
pub(super) fn field_bits(
    codec: &dyn Codec,
    state: &State,
    known: &Known,
    field: FieldMask,
) -> usize {
    let (mut writer, from) = (BitWriter::default(), known.baselines(state.tick));
    codec.write(
        state.snapshot,
        field,
        codec.news(state.snapshot, field, &from),
        &from,
        &mut writer,
    );
    writer.len_bits()
}

fn usually_hidden(layout: &Layout) -> FieldMask {
    layout.conditional | layout.from_owner
}

fn write_frame(layout: &Layout, view: &View, links: Links, writer: &mut BitWriter) {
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

fn read_frame(layout: &Layout, reader: &mut BitReader) -> Result<(View, Links), Malformed> {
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
    Ok((view, links))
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
    last_id: u64,
}

impl Cursor {
    /// What [`Self::write_handle`] would take.
    #[inline]
    pub(super) fn skip_to(&mut self, handle: Handle) -> usize {
        golomb_bits(self.gap_to(handle), 0)
    }

    #[inline]
    fn gap_to(&mut self, handle: Handle) -> u64 {
        u64::from(handle - std::mem::replace(&mut self.next_handle, handle + 1))
    }

    #[inline]
    pub(super) fn write_handle(&mut self, handle: Handle, writer: &mut BitWriter) {
        writer.write_golomb(self.gap_to(handle), 0);
    }

    /// The list needs no end mark: each handle has a set bit, and a packet's padding has none.
    pub(super) fn read_handle(
        &mut self,
        reader: &mut BitReader,
    ) -> Result<Option<Handle>, Malformed> {
        if reader.finish().is_ok() {
            return Ok(None);
        }
        self.next_handle += reader.read_up_to(MAX_HANDLES, 0)? as Handle + 1;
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
        match AnyId(self.last_id) {
            id if id.origin() == Origin::Client => Err(Malformed("an actor has a client's id")),
            id => Ok(Identity { kind, id }),
        }
    }
}
