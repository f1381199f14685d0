//! The messages of the reliable and unreliable channels.
//!
//! These are the headers. Where a variant says so, a body follows that only the actor's type can
//! decode.

use std::time::Duration;

use super::update::{Handle, MAX_HANDLES};
use crate::channel::{MAX_SERVER_MESSAGE_BYTES, MIN_MESSAGE_BYTES, Token};
use crate::files::Report;
use crate::schema::{AnyId, ClientId};
use crate::wire::{BitReader, BitWriter, Malformed};

const TAG_BITS: u32 = 4;
const HANDLE_ORDER: u32 = 3;
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_PAIRS: usize = 1 << 16;
const MAX_TICK: u64 = 1 << 62;
pub(crate) const MAX_TICK_RATE: u32 = 1000;

/// Why a client is no longer told about an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// It was destroyed or is no longer relevant; the client is not told which.
    Gone,
    TornOff,
    /// It is temporary, and the client's from here on.
    Released,
}

const ENDINGS: [Ending; 3] = [Ending::Gone, Ending::TornOff, Ending::Released];

/// The ticks that a client's copy must have reached before a message about it is acted on. Zero
/// asks only that the copy exists.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Need {
    pub(super) tick: u64,
    pub(super) annex_tick: u64,
}

/// From the server to a client.
#[derive(Debug)]
pub(crate) enum Down {
    Welcome {
        client: ClientId,
        tick_rate: u32,
        /// The most ticks between two sends.
        send_interval: u32,
        epoch: u32,
        level: String,
        max_message_bytes: usize,
    },
    /// With this the client may resume, for so long after losing its connection.
    Resumable {
        token: Token,
        grace: Duration,
    },
    /// The fingerprints differ, and the server wants to say where.
    Describe,
    /// The arguments follow.
    Call {
        handle: Handle,
        need: Need,
        rpc: usize,
        ticket: Option<u64>,
    },
    /// It may overtake anything, so it names its actor in full. The arguments follow.
    UnreliableCall {
        actor: AnyId,
        rpc: usize,
    },
    /// The result follows, unless the call was refused.
    Answer {
        ticket: u64,
        is_refused: bool,
    },
    /// The values of `from = owner` fields follow.
    Correct {
        handle: Handle,
        need: Need,
    },
    /// An identity and a whole update follow if `has_state`.
    Close {
        handle: Handle,
        tick: u64,
        ending: Ending,
        ticks_to_live: Option<u64>,
        has_state: bool,
    },
    Level {
        epoch: u32,
        name: String,
    },
    LevelActorDestroyed(AnyId),
    /// The client will not be sent an actor that it predicted.
    Refused(AnyId),
    /// An update that is too large for a packet follows.
    Parcel {
        handle: Handle,
        tick: u64,
    },
    /// The fields that are too large for a packet follow, against the annex before.
    Annex {
        handle: Handle,
        tick: u64,
        kind: usize,
    },
}

/// What tells a stale write of `from = owner` fields from a fresh one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WriteStamp {
    pub(super) serial: u64,
    /// How many corrections the client has seen.
    pub(super) corrections: u64,
    /// The tick of its copy, which may be from an earlier stay of the actor.
    pub(super) tick: u64,
}

/// From a client to the server.
#[derive(Debug)]
pub(crate) enum Up {
    Hello {
        fingerprint: u64,
        bandwidth: u32,
        can_resume: bool,
        options: Vec<(String, String)>,
    },
    Files(Report),
    Description(Vec<(String, String)>),
    Bandwidth(u32),
    /// The caller's last move, its viewpoint and the arguments follow.
    Call {
        actor: AnyId,
        rpc: usize,
        ticket: Option<u64>,
    },
    /// The result follows, unless the call was refused.
    Answer {
        ticket: u64,
        is_refused: bool,
    },
    /// The values of `from = owner` fields follow.
    Write {
        actor: AnyId,
        stamp: WriteStamp,
    },
}

/// A stream is ordered, so each tick in it is coded against the one before, which is `clock`.
fn write_tick(tick: u64, clock: &mut u64, writer: &mut BitWriter) {
    if writer.flag(tick != 0) {
        writer.write_signed(tick.wrapping_sub(std::mem::replace(clock, tick)).cast_signed(), 1);
    }
}

fn read_tick(clock: &mut u64, reader: &mut BitReader) -> Result<u64, Malformed> {
    if !reader.flag()? {
        return Ok(0);
    }
    let tick = clock.checked_add_signed(reader.read_signed(1)?).filter(|tick| *tick < MAX_TICK);
    *clock = tick.ok_or(Malformed("a tick is out of range"))?;
    Ok(*clock)
}

fn write_optional(number: Option<u64>, writer: &mut BitWriter) {
    writer.flag(number.is_some());
    number.into_iter().for_each(|number| writer.write_golomb(number, 4));
}

fn read_optional(reader: &mut BitReader) -> Result<Option<u64>, Malformed> {
    reader.flag()?.then(|| reader.read_golomb(4)).transpose()
}

fn read_text(reader: &mut BitReader) -> Result<String, Malformed> {
    String::from_utf8(reader.read_blob(MAX_TEXT_BYTES)?)
        .map_err(|_| Malformed("a text is not UTF-8"))
}

fn write_pairs(pairs: &[(String, String)], writer: &mut BitWriter) {
    writer.write_length(pairs.len());
    for (key, value) in pairs {
        writer.write_blob(key.as_bytes());
        writer.write_blob(value.as_bytes());
    }
}

fn read_pairs(reader: &mut BitReader) -> Result<Vec<(String, String)>, Malformed> {
    (0..reader.read_length(MAX_PAIRS)?)
        .map(|_| Ok((read_text(reader)?, read_text(reader)?)))
        .collect()
}

fn read_handle(reader: &mut BitReader) -> Result<Handle, Malformed> {
    Ok(reader.read_up_to(MAX_HANDLES - 1, HANDLE_ORDER)? as Handle)
}

fn read_index(reader: &mut BitReader) -> Result<usize, Malformed> {
    reader.read_up_to(u16::MAX.into(), 1)
}

fn read_need(clock: &mut u64, reader: &mut BitReader) -> Result<Need, Malformed> {
    Ok(Need { tick: read_tick(clock, reader)?, annex_tick: read_tick(clock, reader)? })
}

fn tagged(tag: u64) -> BitWriter {
    let mut writer = BitWriter::default();
    writer.write(tag, TAG_BITS);
    writer
}

fn about(tag: u64, handle: Handle, ticks: &[u64], clock: &mut u64) -> BitWriter {
    let mut writer = tagged(tag);
    writer.write_golomb(handle.into(), HANDLE_ORDER);
    ticks.iter().for_each(|tick| write_tick(*tick, clock, &mut writer));
    writer
}

fn answer(tag: u64, ticket: u64, is_refused: bool) -> BitWriter {
    let mut writer = tagged(tag);
    writer.write_golomb(ticket, 4);
    writer.flag(is_refused);
    writer
}

const UNKNOWN: Malformed = Malformed("an unknown kind of message");

impl Down {
    pub(crate) fn header(&self, clock: &mut u64) -> BitWriter {
        let mut writer;
        match *self {
            Self::Welcome {
                client,
                tick_rate,
                send_interval,
                epoch,
                ref level,
                max_message_bytes,
            } => {
                writer = tagged(0);
                writer.write_golomb(client.0, 8);
                writer.write_golomb((tick_rate - 1).into(), 5);
                writer.write_golomb((send_interval - 1).into(), 0);
                writer.write_sized(epoch.into(), u32::BITS);
                writer.write_blob(level.as_bytes());
                writer.write_golomb((max_message_bytes / MIN_MESSAGE_BYTES - 1) as u64, 11);
            }
            Self::Resumable { token, grace } => {
                writer = tagged(12);
                token.0.into_iter().for_each(|word| writer.write(word, u64::BITS));
                writer.write(grace.as_millis().min(u32::MAX.into()) as u64, u32::BITS);
            }
            Self::Describe => writer = tagged(1),
            Self::Call { handle, need, rpc, ticket } => {
                writer = about(2, handle, &[need.tick, need.annex_tick], clock);
                writer.write_golomb(rpc as u64, 1);
                write_optional(ticket, &mut writer);
            }
            Self::UnreliableCall { actor, rpc } => {
                writer = tagged(3);
                actor.write_to(&mut writer);
                writer.write_golomb(rpc as u64, 1);
            }
            Self::Answer { ticket, is_refused } => writer = answer(4, ticket, is_refused),
            Self::Correct { handle, need } => {
                writer = about(5, handle, &[need.tick, need.annex_tick], clock)
            }
            Self::Close { handle, tick, ending, ticks_to_live, has_state } => {
                writer = about(6, handle, &[tick], clock);
                writer.write_choice(ending as usize, ENDINGS.len());
                write_optional(ticks_to_live, &mut writer);
                writer.flag(has_state);
            }
            Self::Level { epoch, ref name } => {
                writer = tagged(7);
                writer.write(epoch.into(), u32::BITS);
                writer.write_blob(name.as_bytes());
            }
            Self::LevelActorDestroyed(actor) => {
                writer = tagged(8);
                actor.write_to(&mut writer);
            }
            Self::Refused(actor) => {
                writer = tagged(11);
                actor.write_to(&mut writer);
            }
            Self::Parcel { handle, tick } => writer = about(9, handle, &[tick], clock),
            Self::Annex { handle, tick, kind } => {
                writer = about(10, handle, &[tick], clock);
                writer.write_golomb(kind as u64, 1);
            }
        }
        writer
    }

    pub(crate) fn read(clock: &mut u64, reader: &mut BitReader) -> Result<Self, Malformed> {
        Ok(match reader.read(TAG_BITS)? {
            0 => Self::Welcome {
                client: ClientId(reader.read_golomb(8)?),
                tick_rate: reader.read_up_to(MAX_TICK_RATE as usize - 1, 5)? as u32 + 1,
                send_interval: reader.read_up_to(MAX_TICK_RATE as usize - 1, 0)? as u32 + 1,
                epoch: reader.read_sized(u32::BITS)? as u32,
                level: read_text(reader)?,
                max_message_bytes: (reader
                    .read_up_to(MAX_SERVER_MESSAGE_BYTES / MIN_MESSAGE_BYTES, 11)?
                    + 1)
                    * MIN_MESSAGE_BYTES,
            },
            1 => Self::Describe,
            2 => Self::Call {
                handle: read_handle(reader)?,
                need: read_need(clock, reader)?,
                rpc: read_index(reader)?,
                ticket: read_optional(reader)?,
            },
            3 => {
                Self::UnreliableCall { actor: AnyId::read_from(reader)?, rpc: read_index(reader)? }
            }
            4 => Self::Answer { ticket: reader.read_golomb(4)?, is_refused: reader.flag()? },
            5 => Self::Correct { handle: read_handle(reader)?, need: read_need(clock, reader)? },
            6 => Self::Close {
                handle: read_handle(reader)?,
                tick: read_tick(clock, reader)?,
                ending: ENDINGS[reader.read_choice(ENDINGS.len())?],
                ticks_to_live: read_optional(reader)?,
                has_state: reader.flag()?,
            },
            7 => Self::Level { epoch: reader.read(u32::BITS)? as u32, name: read_text(reader)? },
            8 => Self::LevelActorDestroyed(AnyId::read_from(reader)?),
            9 => Self::Parcel { handle: read_handle(reader)?, tick: read_tick(clock, reader)? },
            10 => Self::Annex {
                handle: read_handle(reader)?,
                tick: read_tick(clock, reader)?,
                kind: read_index(reader)?,
            },
            11 => Self::Refused(AnyId::read_from(reader)?),
            12 => Self::Resumable {
                token: Token([reader.read(u64::BITS)?, reader.read(u64::BITS)?]),
                grace: Duration::from_millis(reader.read(u32::BITS)?),
            },
            _ => return Err(UNKNOWN),
        })
    }
}

impl Up {
    pub(crate) fn header(&self) -> BitWriter {
        let mut writer;
        match *self {
            Self::Hello { fingerprint, bandwidth, can_resume, ref options } => {
                writer = tagged(0);
                writer.write(fingerprint, u64::BITS);
                writer.write(bandwidth.into(), u32::BITS);
                writer.flag(can_resume);
                write_pairs(options, &mut writer);
            }
            Self::Files(report) => {
                writer = tagged(6);
                report.write(&mut writer);
            }
            Self::Description(ref lines) => {
                writer = tagged(1);
                write_pairs(lines, &mut writer);
            }
            Self::Bandwidth(bandwidth) => {
                writer = tagged(2);
                writer.write(bandwidth.into(), u32::BITS);
            }
            Self::Call { actor, rpc, ticket } => {
                writer = tagged(3);
                actor.write_to(&mut writer);
                writer.write_golomb(rpc as u64, 1);
                write_optional(ticket, &mut writer);
            }
            Self::Answer { ticket, is_refused } => writer = answer(4, ticket, is_refused),
            Self::Write { actor, stamp: WriteStamp { serial, corrections, tick } } => {
                writer = tagged(5);
                actor.write_to(&mut writer);
                writer.write_sized(serial, u64::BITS);
                writer.write_golomb(corrections, 0);
                writer.write_sized(tick, u64::BITS);
            }
        }
        writer
    }

    pub(crate) fn read(reader: &mut BitReader) -> Result<Self, Malformed> {
        Ok(match reader.read(TAG_BITS)? {
            0 => Self::Hello {
                fingerprint: reader.read(u64::BITS)?,
                bandwidth: reader.read(u32::BITS)? as u32,
                can_resume: reader.flag()?,
                options: read_pairs(reader)?,
            },
            1 => Self::Description(read_pairs(reader)?),
            2 => Self::Bandwidth(reader.read(u32::BITS)? as u32),
            3 => Self::Call {
                actor: AnyId::read_from(reader)?,
                rpc: read_index(reader)?,
                ticket: read_optional(reader)?,
            },
            4 => Self::Answer { ticket: reader.read_golomb(4)?, is_refused: reader.flag()? },
            5 => Self::Write {
                actor: AnyId::read_from(reader)?,
                stamp: WriteStamp {
                    serial: reader.read_sized(u64::BITS)?,
                    corrections: reader.read_golomb(0)?,
                    tick: reader.read_sized(u64::BITS)?,
                },
            },
            6 => Self::Files(Report::read(reader)?),
            _ => return Err(UNKNOWN),
        })
    }
}
