//! What the server says.

use std::time::Duration;

use super::{
    TAG_BITS, UNKNOWN, answer, read_index, read_optional, read_text, read_text_up_to, tagged,
    write_optional,
};
use crate::channel::{MAX_SERVER_MESSAGE_BYTES, MIN_MESSAGE_BYTES, Token};
use crate::interest::Handle;
use crate::replication::TimeScale;
use crate::replication::list::MAX_HANDLES;
use crate::schema::{AnyId, ClientId};
use crate::transport::Disconnect;
use crate::wire::{BitReader, BitWriter, Malformed};

const HANDLE_ORDER: u32 = 3;
/// The kinds from this one on have it as their tag, and then the rest of their number.
const LONG_TAG: u64 = 15;
/// The kind that comes before the header of a message whose body is compressed.
const COMPRESSED: u64 = 20;
pub(crate) const MAX_TICK: u64 = 1 << 62;
pub(crate) const MAX_TICK_RATE: u32 = 1000;

/// Why a client is no longer told about an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// It was destroyed or is no longer relevant; the client is not told which.
    Gone,
    TornOff,
    /// It is temporary, and the client's from here on.
    Released,
    /// It is an entity that has outgrown its type, and comes again under another handle.
    Replaced {
        /// The server disagrees with the owner's writes.
        is_overruled: bool,
    },
}

impl Ending {
    /// Whether the client keeps the object for itself, and so must have its last state.
    pub(crate) fn is_kept(self) -> bool {
        matches!(self, Self::TornOff | Self::Released)
    }

    fn write(self, writer: &mut BitWriter) {
        match self {
            Self::Gone => writer.write(0, 2),
            Self::TornOff => writer.write(1, 2),
            Self::Released => writer.write(2, 2),
            Self::Replaced { is_overruled } => {
                writer.write(3, 2);
                writer.flag(is_overruled);
            }
        }
    }

    fn read(reader: &mut BitReader) -> Result<Self, Malformed> {
        Ok(match reader.read(2)? {
            0 => Self::Gone,
            1 => Self::TornOff,
            2 => Self::Released,
            _ => Self::Replaced { is_overruled: reader.flag()? },
        })
    }
}

/// The ticks that a client's copy must have reached before a message about it is acted on. Zero
/// asks only that the copy exists.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Need {
    pub(crate) tick: u64,
    pub(crate) oversized_tick: u64,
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
    /// The server logs everybody out at this tick.
    Draining {
        deadline: u64,
        message: String,
    },
    /// The fingerprints differ, and the server wants to say where.
    Describe,
    /// The arguments follow.
    Call {
        handle: Handle,
        need: Need,
        rpc: usize,
        request: Option<u64>,
    },
    /// It may overtake anything, so it names its actor in full. The arguments follow.
    UnreliableCall {
        actor: AnyId,
        rpc: usize,
    },
    /// The result follows, unless the call was refused.
    Answer {
        request: u64,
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
    /// The same for a member of a set, whose close is the next message.
    MemberDestroyed(AnyId),
    /// Answers a client's word that it has unloaded a level actor. Each stay of the actor that began
    /// before the server heard that has been closed.
    Unloaded(AnyId),
    /// The client will not be sent these actors, which one of its moves spawned: `first`, and for each
    /// bit `n` of `later` the one `n + 1` places after it.
    Refused {
        first: AnyId,
        later: u64,
    },
    /// An update that is too large for a packet follows.
    OversizedUpdate {
        handle: Handle,
        tick: u64,
    },
    /// The fields that are too large for a packet follow, against the last such message.
    OversizedFields {
        handle: Handle,
        tick: u64,
        kind: usize,
        /// The level actor on whose loaded values they build instead, if they are the first.
        placed: Option<AnyId>,
    },
    TimeScale(TimeScale),
    /// The sets of handles whose changes of this tick are to be seen together. No earlier tick's are to come.
    Together {
        tick: u64,
        sets: Vec<Vec<Handle>>,
    },
    /// On the bulk stream: the handle's next oversized fields have changes that were sent together in this tick.
    TogetherInBulk {
        handle: Handle,
        tick: u64,
    },
    /// Unreliable. The arguments of another client's last moves follow.
    Forwarded {
        actor: AnyId,
        rpc: usize,
    },
}

fn long_tagged(tag: u64) -> BitWriter {
    let mut writer = tagged(LONG_TAG);
    writer.write_golomb(tag - LONG_TAG, 0);
    writer
}

fn read_tag(reader: &mut BitReader) -> Result<u64, Malformed> {
    match reader.read(TAG_BITS)? {
        LONG_TAG => Ok(LONG_TAG.saturating_add(reader.read_golomb(0)?)),
        tag => Ok(tag),
    }
}

fn read_time_scale(reader: &mut BitReader) -> Result<TimeScale, Malformed> {
    let after = check_tick(reader.read_sized(u64::BITS)?)?;
    let seconds = Duration::from_secs(reader.read_sized(u64::BITS)?);
    let game_time = seconds.saturating_add(Duration::from_nanos(reader.read(u32::BITS)?));
    let factor = f32::from_bits(reader.read(u32::BITS)? as u32);
    if !TimeScale::FACTORS.contains(&factor) {
        return Err(Malformed("a time scale is out of range"));
    }
    Ok(TimeScale { after, game_time, factor, is_paused: reader.flag()? })
}

fn read_sets(reader: &mut BitReader) -> Result<Vec<Vec<Handle>>, Malformed> {
    let (mut sets, mut room) = (Vec::new(), MAX_HANDLES);
    while reader.flag()? {
        let count = reader.read_up_to(room, 1)? + 1;
        room = room.checked_sub(count).ok_or(Malformed("too many actors are sent together"))?;
        sets.push((0..count).map(|_| read_handle(reader)).collect::<Result<_, _>>()?);
    }
    Ok(sets)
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
    *clock = check_tick(clock.checked_add_signed(reader.read_signed(1)?).unwrap_or(MAX_TICK))?;
    Ok(*clock)
}

pub(crate) fn check_tick(tick: u64) -> Result<u64, Malformed> {
    if tick < MAX_TICK { Ok(tick) } else { Err(Malformed("a tick is out of range")) }
}

fn read_handle(reader: &mut BitReader) -> Result<Handle, Malformed> {
    Ok(reader.read_up_to(MAX_HANDLES - 1, HANDLE_ORDER)? as Handle)
}

fn read_need(clock: &mut u64, reader: &mut BitReader) -> Result<Need, Malformed> {
    Ok(Need { tick: read_tick(clock, reader)?, oversized_tick: read_tick(clock, reader)? })
}

fn about(tag: u64, handle: Handle, ticks: &[u64], clock: &mut u64) -> BitWriter {
    let mut writer = tagged(tag);
    writer.write_golomb(handle.into(), HANDLE_ORDER);
    ticks.iter().for_each(|tick| write_tick(*tick, clock, &mut writer));
    writer
}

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
            Self::Draining { deadline, ref message } => {
                writer = long_tagged(21);
                writer.write_sized(deadline, u64::BITS);
                writer.write_blob(message.as_bytes());
            }
            Self::Describe => writer = tagged(1),
            Self::Call { handle, need, rpc, request } => {
                writer = about(2, handle, &[need.tick, need.oversized_tick], clock);
                writer.write_golomb(rpc as u64, 1);
                write_optional(request, &mut writer);
            }
            Self::UnreliableCall { actor, rpc } => {
                writer = tagged(3);
                actor.write_to(&mut writer);
                writer.write_golomb(rpc as u64, 1);
            }
            Self::Answer { request, is_refused } => writer = answer(4, request, is_refused),
            Self::Correct { handle, need } => {
                writer = about(5, handle, &[need.tick, need.oversized_tick], clock)
            }
            Self::Close { handle, tick, ending, ticks_to_live, has_state } => {
                writer = about(6, handle, &[tick], clock);
                ending.write(&mut writer);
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
            Self::Refused { first, later } => {
                writer = tagged(if later == 0 { 11 } else { 13 });
                first.write_to(&mut writer);
                if later != 0 {
                    writer.write_sized(later, u64::BITS);
                }
            }
            Self::OversizedUpdate { handle, tick } => writer = about(9, handle, &[tick], clock),
            Self::OversizedFields { handle, tick, kind, placed } => {
                writer = about(if placed.is_some() { 14 } else { 10 }, handle, &[tick], clock);
                writer.write_golomb(kind as u64, 1);
                if let Some(id) = placed {
                    id.write_to(&mut writer);
                }
            }
            Self::Forwarded { actor, rpc } => {
                writer = long_tagged(15);
                actor.write_to(&mut writer);
                writer.write_golomb(rpc as u64, 1);
            }
            Self::TimeScale(TimeScale { after, game_time, factor, is_paused }) => {
                writer = long_tagged(16);
                writer.write_sized(after, u64::BITS);
                writer.write_sized(game_time.as_secs(), u64::BITS);
                writer.write(game_time.subsec_nanos().into(), u32::BITS);
                writer.write(factor.to_bits().into(), u32::BITS);
                writer.flag(is_paused);
            }
            Self::Together { tick, ref sets } => {
                writer = long_tagged(17);
                writer.write_sized(tick, u64::BITS);
                for set in sets {
                    writer.flag(true);
                    writer.write_golomb(set.len() as u64 - 1, 1);
                    for handle in set {
                        writer.write_golomb((*handle).into(), HANDLE_ORDER);
                    }
                }
                writer.flag(false);
            }
            Self::Unloaded(actor) => {
                writer = long_tagged(19);
                actor.write_to(&mut writer);
            }
            Self::MemberDestroyed(actor) => {
                writer = long_tagged(22);
                actor.write_to(&mut writer);
            }
            Self::TogetherInBulk { handle, tick } => {
                writer = long_tagged(18);
                writer.write_golomb(handle.into(), HANDLE_ORDER);
                writer.write_sized(tick, u64::BITS);
            }
        }
        writer
    }

    /// The whole message, for a body that has been [deflated](super::deflate).
    pub(crate) fn with_compressed(&self, clock: &mut u64, packed: &[u8]) -> BitWriter {
        let mut writer = long_tagged(COMPRESSED);
        writer.append(&self.header(clock));
        writer.write_blob(packed);
        writer
    }

    /// Whether a message's body must be [inflated](super::inflate) after its header has been read.
    pub(crate) fn is_compressed(message: &[u8]) -> bool {
        read_tag(&mut BitReader::new(message)).is_ok_and(|tag| tag == COMPRESSED)
    }

    pub(crate) fn read(clock: &mut u64, reader: &mut BitReader) -> Result<Self, Malformed> {
        let tag = read_tag(reader)?;
        if tag != COMPRESSED {
            return Self::read_after(tag, clock, reader);
        }
        match Self::read_after(read_tag(reader)?, clock, reader)? {
            state @ (Self::OversizedUpdate { .. }
            | Self::OversizedFields { .. }
            | Self::Close { has_state: true, .. }) => Ok(state),
            _ => Err(Malformed("a message without state is compressed")),
        }
    }

    fn read_after(tag: u64, clock: &mut u64, reader: &mut BitReader) -> Result<Self, Malformed> {
        Ok(match tag {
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
                request: read_optional(reader)?,
            },
            3 => {
                Self::UnreliableCall { actor: AnyId::read_from(reader)?, rpc: read_index(reader)? }
            }
            4 => Self::Answer { request: reader.read_golomb(4)?, is_refused: reader.flag()? },
            5 => Self::Correct { handle: read_handle(reader)?, need: read_need(clock, reader)? },
            6 => Self::Close {
                handle: read_handle(reader)?,
                tick: read_tick(clock, reader)?,
                ending: Ending::read(reader)?,
                ticks_to_live: read_optional(reader)?,
                has_state: reader.flag()?,
            },
            7 => Self::Level { epoch: reader.read(u32::BITS)? as u32, name: read_text(reader)? },
            8 => Self::LevelActorDestroyed(AnyId::read_from(reader)?),
            9 => Self::OversizedUpdate {
                handle: read_handle(reader)?,
                tick: read_tick(clock, reader)?,
            },
            tag @ (10 | 14) => Self::OversizedFields {
                handle: read_handle(reader)?,
                tick: read_tick(clock, reader)?,
                kind: read_index(reader)?,
                placed: (tag == 14).then(|| AnyId::read_from(reader)).transpose()?,
            },
            11 => Self::Refused { first: AnyId::read_from(reader)?, later: 0 },
            12 => Self::Resumable {
                token: Token([reader.read(u64::BITS)?, reader.read(u64::BITS)?]),
                grace: Duration::from_millis(reader.read(u32::BITS)?),
            },
            13 => Self::Refused {
                first: AnyId::read_from(reader)?,
                later: reader.read_sized(u64::BITS)?,
            },
            15 => Self::Forwarded { actor: AnyId::read_from(reader)?, rpc: read_index(reader)? },
            16 => Self::TimeScale(read_time_scale(reader)?),
            17 => Self::Together { tick: reader.read_sized(u64::BITS)?, sets: read_sets(reader)? },
            18 => Self::TogetherInBulk {
                handle: read_handle(reader)?,
                tick: reader.read_sized(u64::BITS)?,
            },
            19 => Self::Unloaded(AnyId::read_from(reader)?),
            21 => Self::Draining {
                deadline: check_tick(reader.read_sized(u64::BITS)?)?,
                message: read_text_up_to(Disconnect::MAX_MESSAGE_BYTES, reader)?,
            },
            22 => Self::MemberDestroyed(AnyId::read_from(reader)?),
            _ => return Err(UNKNOWN),
        })
    }
}
