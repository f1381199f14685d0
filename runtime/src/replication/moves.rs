//! The moves that fill a client's packet, and the viewpoints that moves and calls carry.
//!
//! Each packet repeats the moves that are not known to have arrived, so each is coded against those
//! before it: holding a key costs a few bits a move.

use smallvec::SmallVec;

use crate::schema::{AnyId, MAX_PREDICTED_SPAWNS};
use crate::wire::{BitReader, BitWriter, Malformed, SmallBytes};

/// The most that a move's arguments may take. Each packet repeats a round trip of them.
pub(crate) const MAX_MOVE_BYTES: usize = 64;
/// The most moves of one client that may be on their way.
pub(crate) const MAX_PENDING_MOVES: usize = 4096;

/// One call.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    /// Counts a client's moves from 1.
    pub(crate) serial: u64,
    /// The client's own.
    pub(crate) tick: u64,
    pub(crate) actor: AnyId,
    pub(crate) rpc: usize,
    pub(crate) arguments: SmallBytes,
    /// How many actors the client predicted that it spawns.
    pub(crate) spawns: u8,
    pub(crate) viewpoint: Option<Viewpoint>,
}

/// The parts into which a viewpoint divides a tick.
pub(crate) const PARTS_PER_TICK: u64 = 32;

/// What a client had on its screen when it made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Viewpoint {
    /// The part of a tick in which the moment lay that its views showed.
    pub(crate) drawn: u64,
    /// The newest tick that it had heard of, which is what actors' own fields showed.
    pub(crate) newest: u64,
}

/// Serials and viewpoints are sent as their low bits.
const SERIAL_BITS: u32 = 14;
const VIEWPOINT_BITS: u32 = 21;
/// How far back a move may look for one of the same actor and method.
const MAX_REACH: usize = 8;

/// The number with these low bits that lies closest to `near`.
fn read_near(near: u64, bits: u32, reader: &mut BitReader) -> Result<u64, Malformed> {
    let spare = u64::BITS - bits;
    let difference = (reader.read(bits)?.wrapping_sub(near) << spare).cast_signed() >> spare;
    Ok(near.saturating_add_signed(difference))
}

/// The ticks by which the newest state is ahead of the views.
fn lead(viewpoint: Viewpoint) -> i64 {
    viewpoint.newest.wrapping_sub(viewpoint.drawn / PARTS_PER_TICK).cast_signed()
}

fn with_lead(drawn: u64, lead: i64) -> Viewpoint {
    Viewpoint { drawn, newest: (drawn / PARTS_PER_TICK).saturating_add_signed(lead) }
}

pub(crate) fn write_viewpoint(viewpoint: Option<Viewpoint>, writer: &mut BitWriter) {
    writer.flag(viewpoint.is_some());
    if let Some(viewpoint) = viewpoint {
        writer.write(viewpoint.drawn % (1 << VIEWPOINT_BITS), VIEWPOINT_BITS);
        writer.write_signed(lead(viewpoint), 2);
    }
}

/// `tick` is the server's.
pub(crate) fn read_viewpoint(
    tick: u64,
    reader: &mut BitReader,
) -> Result<Option<Viewpoint>, Malformed> {
    if !reader.flag()? {
        return Ok(None);
    }
    let drawn = read_near(tick * PARTS_PER_TICK, VIEWPOINT_BITS, reader)?;
    Ok(Some(with_lead(drawn, reader.read_signed(2)?)))
}

/// Where a call stands among its client's moves.
pub(crate) fn write_last_move(serial: u64, writer: &mut BitWriter) {
    if writer.flag(serial > 0) {
        writer.write(serial % (1 << SERIAL_BITS), SERIAL_BITS);
    }
}

pub(crate) fn read_last_move(near: u64, reader: &mut BitReader) -> Result<u64, Malformed> {
    if reader.flag()? { read_near(near, SERIAL_BITS, reader) } else { Ok(0) }
}

/// Where a viewpoint will probably be `ticks` later.
fn expected_drawn(viewpoint: Viewpoint, ticks: u64) -> u64 {
    viewpoint.drawn.wrapping_add(ticks.wrapping_mul(PARTS_PER_TICK))
}

/// Writes a move after `earlier`, which are those of this packet. `tick` is the packet's.
pub(crate) fn write_move(made: &Move, earlier: &[Move], tick: u64, writer: &mut BitWriter) {
    // The list needs no end mark, because a packet's padding has no set bit.
    writer.flag(true);
    match earlier.last() {
        None => {
            writer.write(made.serial % (1 << SERIAL_BITS), SERIAL_BITS);
            writer.write_golomb(tick - made.tick, 2);
        }
        Some(last) => writer.write_golomb(made.tick - last.tick, 1),
    }
    let mut recent = earlier.iter().rev().take(MAX_REACH).enumerate();
    let model = recent.find(|(_, other)| (other.actor, other.rpc) == (made.actor, made.rpc));
    if writer.flag(model.is_some()) {
        writer.write_golomb(model.map_or(0, |(reach, _)| reach as u64), 0);
    } else {
        made.actor.write_to(writer);
        writer.write_golomb(made.rpc as u64, 1);
    }
    match model.map(|(_, model)| &model.arguments) {
        Some(old) if writer.flag(old.len() == made.arguments.len()) => {
            if writer.flag(*old != made.arguments) {
                for (old, new) in old.iter().zip(&made.arguments) {
                    if writer.flag(old != new) {
                        writer.write((*new).into(), 8);
                    }
                }
            }
        }
        _ => writer.write_blob(&made.arguments),
    }
    writer.write_golomb(made.spawns.into(), 0);
    match earlier.last().and_then(|last| Some((last.viewpoint?, made.tick - last.tick))) {
        // Once a client has a viewpoint it keeps one.
        Some((old, ticks)) => {
            let new = made.viewpoint.unwrap_or(old);
            writer
                .write_signed(new.drawn.wrapping_sub(expected_drawn(old, ticks)).cast_signed(), 1);
            writer.write_signed(lead(new).wrapping_sub(lead(old)), 0);
        }
        None => write_viewpoint(made.viewpoint, writer),
    }
}

/// What the server knows when it reads a packet's moves.
pub(crate) struct MoveContext {
    pub(crate) next_serial: u64,
    pub(crate) client_tick: u64,
    pub(crate) server_tick: u64,
}

pub(crate) fn read_moves(
    context: &MoveContext,
    mut reader: BitReader,
) -> Result<SmallVec<[Move; 8]>, Malformed> {
    let mut moves = SmallVec::new();
    while reader.finish().is_err() {
        if !reader.flag()? {
            return Err(Malformed("there is data after the end"));
        }
        moves.push(read_move(context, &moves, &mut reader)?);
    }
    Ok(moves)
}

fn read_move(
    context: &MoveContext,
    earlier: &[Move],
    reader: &mut BitReader,
) -> Result<Move, Malformed> {
    let (serial, tick) = match earlier.last() {
        None => (
            read_near(context.next_serial, SERIAL_BITS, reader)?,
            context.client_tick.checked_sub(reader.read_golomb(2)?),
        ),
        Some(last) => (last.serial + 1, last.tick.checked_add(reader.read_golomb(1)?)),
    };
    let tick = tick.filter(|tick| *tick <= context.client_tick);
    let tick = tick.ok_or(Malformed("a move's tick is out of range"))?;
    let model = reader.flag()?.then(|| {
        let model = earlier.iter().nth_back(reader.read_up_to(MAX_REACH - 1, 0)?);
        model.ok_or(Malformed("a move builds on one that is not there"))
    });
    let model = model.transpose()?;
    let (actor, rpc) = match model {
        Some(model) => (model.actor, model.rpc),
        None => (AnyId::read_from(reader)?, reader.read_up_to(u16::MAX.into(), 1)?),
    };
    let arguments = match model {
        Some(model) if reader.flag()? => {
            let mut arguments = SmallBytes::from_slice(&model.arguments);
            if reader.flag()? {
                for byte in &mut arguments {
                    if reader.flag()? {
                        *byte = reader.read(8)? as u8;
                    }
                }
            }
            arguments
        }
        _ => reader.read_blob(MAX_MOVE_BYTES)?.into(),
    };
    let spawns = reader.read_up_to(MAX_PREDICTED_SPAWNS.into(), 0)? as u8;
    let viewpoint = match earlier.last().and_then(|last| Some((last.viewpoint?, tick - last.tick)))
    {
        Some((old, ticks)) => {
            let drawn = expected_drawn(old, ticks).wrapping_add_signed(reader.read_signed(1)?);
            Some(with_lead(drawn, lead(old).wrapping_add(reader.read_signed(0)?)))
        }
        None => read_viewpoint(context.server_tick, reader)?,
    };
    Ok(Move { serial, tick, actor, rpc, arguments, spawns, viewpoint })
}
