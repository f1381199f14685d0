//! The moves that fill a client's packet, and the viewpoints that moves and calls carry.
//!
//! Packets repeat the moves that are not known to have arrived, so each is coded against those
//! before it, and the first against one that has: holding a key costs a few bits a move.

use smallvec::SmallVec;

use super::MAX_TICK;
use crate::schema::{AnyId, MAX_PREDICTED_SPAWNS};
use crate::wire::{BitReader, BitWriter, Malformed, SmallBytes};

/// The most that a move's arguments may take. A packet may repeat a round trip of them.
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
    /// Its number on the wire, once the move is to be sent.
    pub(crate) rpc: usize,
    pub(crate) arguments: SmallBytes,
    /// How many actors the client predicted that it spawns.
    pub(crate) spawns: u8,
    pub(crate) viewpoint: Option<Viewpoint>,
    /// The server's tick in which it is to run, if its client is on the server's timeline.
    pub(crate) due: Option<u64>,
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

/// A call has the low bits of these.
const SERIAL_BITS: u32 = 14;
const VIEWPOINT_BITS: u32 = 21;
/// How far back a move may look for one of the same actor and method.
const MAX_REACH: usize = 8;
/// Of the difference in a byte of the arguments. An aim or a stick mostly moves a little.
const BYTE_ORDER: u32 = 3;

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
    Viewpoint { drawn, newest: (drawn / PARTS_PER_TICK).wrapping_add_signed(lead) }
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

/// What a move's viewpoint and due tick will probably be `ticks` after it.
fn expected(last: &Move, ticks: u64) -> (Option<Viewpoint>, Option<u64>) {
    let later = |old: Viewpoint| {
        with_lead(old.drawn.wrapping_add(ticks.wrapping_mul(PARTS_PER_TICK)), lead(old))
    };
    (last.viewpoint.map(later), last.due.map(|due| due.wrapping_add(ticks)))
}

/// The moves that one may be coded against, newest first.
fn recent<'a>(earlier: &'a [Move], base: Option<&'a Move>) -> impl Iterator<Item = &'a Move> {
    earlier.iter().rev().chain(base).take(MAX_REACH)
}

/// A *routine* move is the next call of the same method, a tick later, and spawns nothing.
fn is_routine(made: &Move, last: &Move) -> bool {
    (made.serial, made.tick, made.due) == (last.serial + 1, last.tick + 1, expected(last, 1).1)
        && (made.actor, made.rpc, made.spawns) == (last.actor, last.rpc, 0)
        && made.arguments.len() == last.arguments.len()
        && made.viewpoint.is_some() == last.viewpoint.is_some()
}

/// Writes a move after `earlier`, which are those of this packet. `base` is the last move of the newest
/// packet that is known to have arrived.
pub(crate) fn write_move(
    made: &Move,
    earlier: &[Move],
    base: Option<&Move>,
    writer: &mut BitWriter,
) {
    let last = recent(earlier, base).next();
    let (last_serial, last_tick) = last.map_or((0, 0), |last| (last.serial, last.tick));
    let ticks = made.tick.wrapping_sub(last_tick);
    let (viewpoint, due) = last.map_or((None, None), |last| expected(last, ticks));
    // The list needs no end mark, because each move has a set bit and a packet's padding has none.
    if let Some(last) = last.filter(|last| is_routine(made, last)) {
        writer.flag(true);
        write_changes(&last.arguments, &made.arguments, writer);
    } else {
        writer.flag(false);
        if earlier.is_empty() {
            writer.write_signed(made.serial.wrapping_sub(last_serial + 1).cast_signed(), 0);
        }
        writer.write_signed(ticks.cast_signed(), 1);
        write_call(made, recent(earlier, base), writer);
        writer.write_golomb(made.spawns.into(), 0);
        if writer.flag(made.due != due) {
            writer.write_sized(made.due.unwrap_or_default(), u64::BITS);
        }
        writer.flag(made.viewpoint.is_some());
    }
    if let Some(new) = made.viewpoint {
        let old = viewpoint.unwrap_or(with_lead(0, 0));
        writer.write_signed(new.drawn.wrapping_sub(old.drawn).cast_signed(), 0);
        writer.write_signed(lead(new).wrapping_sub(lead(old)), 0);
    }
}

fn write_call<'a>(made: &Move, recent: impl Iterator<Item = &'a Move>, writer: &mut BitWriter) {
    let model =
        recent.enumerate().find(|(_, other)| (other.actor, other.rpc) == (made.actor, made.rpc));
    if writer.flag(model.is_some()) {
        writer.write_golomb(model.map_or(0, |(reach, _)| reach as u64), 0);
    } else {
        made.actor.write_to(writer);
        writer.write_golomb(made.rpc as u64, 1);
    }
    match model.map(|(_, model)| &model.arguments) {
        Some(old) if writer.flag(old.len() == made.arguments.len()) => {
            write_changes(old, &made.arguments, writer)
        }
        _ => writer.write_blob(&made.arguments),
    }
}

/// For arguments that have as many bytes as the `old` ones.
fn write_changes(old: &[u8], new: &[u8], writer: &mut BitWriter) {
    if writer.flag(old != new) {
        for (old, new) in old.iter().zip(new) {
            if writer.flag(old != new) {
                writer.write_signed(new.wrapping_sub(*old).cast_signed().into(), BYTE_ORDER);
            }
        }
    }
}

fn read_changes(old: &[u8], reader: &mut BitReader) -> Result<SmallBytes, Malformed> {
    let mut new = SmallBytes::from_slice(old);
    if reader.flag()? {
        for byte in &mut new {
            if reader.flag()? {
                *byte = byte.wrapping_add(reader.read_signed(BYTE_ORDER)? as u8);
            }
        }
    }
    Ok(new)
}

/// `client_tick` is the packet's.
pub(crate) fn read_moves(
    base: Option<&Move>,
    client_tick: u64,
    mut reader: BitReader,
) -> Result<SmallVec<[Move; 8]>, Malformed> {
    let mut moves = SmallVec::new();
    while reader.finish().is_err() {
        let made = read_move(&moves, base, &mut reader)?;
        if made.tick > client_tick || !(1..MAX_TICK).contains(&made.serial) {
            return Err(Malformed("a move's tick or serial is out of range"));
        }
        moves.push(made);
    }
    Ok(moves)
}

fn read_move(
    earlier: &[Move],
    base: Option<&Move>,
    reader: &mut BitReader,
) -> Result<Move, Malformed> {
    let last = recent(earlier, base).next();
    let (last_serial, last_tick) = last.map_or((0, 0), |last| (last.serial, last.tick));
    let mut made = if reader.flag()? {
        let last = last.ok_or(NO_MODEL)?;
        let (arguments, (viewpoint, due)) =
            (read_changes(&last.arguments, reader)?, expected(last, 1));
        Move {
            serial: last_serial + 1,
            tick: last_tick.saturating_add(1),
            arguments,
            spawns: 0,
            viewpoint,
            due,
            ..*last
        }
    } else {
        let skipped = if earlier.is_empty() { reader.read_signed(0)? } else { 0 };
        let ticks = reader.read_signed(1)?.cast_unsigned();
        let (viewpoint, due) = last.map_or((None, None), |last| expected(last, ticks));
        let (actor, rpc, arguments) = read_call(recent(earlier, base), reader)?;
        Move {
            serial: (last_serial + 1).wrapping_add_signed(skipped),
            tick: last_tick.wrapping_add(ticks),
            actor,
            rpc,
            arguments,
            spawns: reader.read_up_to(MAX_PREDICTED_SPAWNS.into(), 0)? as u8,
            due: if reader.flag()? {
                Some(reader.read_sized(u64::BITS)?).filter(|due| *due != 0)
            } else {
                due
            },
            viewpoint: reader.flag()?.then(|| viewpoint.unwrap_or(with_lead(0, 0))),
        }
    };
    if let Some(old) = made.viewpoint {
        let drawn = old.drawn.wrapping_add_signed(reader.read_signed(0)?);
        made.viewpoint = Some(with_lead(drawn, lead(old).wrapping_add(reader.read_signed(0)?)));
    }
    Ok(made)
}

const NO_MODEL: Malformed = Malformed("a move builds on one that is not there");

fn read_call<'a>(
    mut recent: impl Iterator<Item = &'a Move>,
    reader: &mut BitReader,
) -> Result<(AnyId, usize, SmallBytes), Malformed> {
    if !reader.flag()? {
        let (actor, rpc) = (AnyId::read_from(reader)?, reader.read_up_to(u16::MAX.into(), 1)?);
        return Ok((actor, rpc, reader.read_blob(MAX_MOVE_BYTES)?.into()));
    }
    let model = recent.nth(reader.read_up_to(MAX_REACH - 1, 0)?).ok_or(NO_MODEL)?;
    let arguments = match reader.flag()? {
        true => read_changes(&model.arguments, reader)?,
        false => reader.read_blob(MAX_MOVE_BYTES)?.into(),
    };
    Ok((model.actor, model.rpc, arguments))
}
