//! What a client says.

use super::{
    TAG_BITS, UNKNOWN, answer, read_index, read_optional, read_text, tagged, write_optional,
};
use crate::channel::MAX_PACKET_BYTES;
use crate::files::Report;
use crate::schema::AnyId;
use crate::wire::{BitReader, BitWriter, Malformed, Version};

const MAX_PAIRS: usize = 1 << 16;
/// More than a client fits in the 64 KiB that it allows them.
const MAX_CARRIED_WRITES: usize = 1 << 13;

/// What tells a stale write of `from = owner` fields from a fresh one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WriteStamp {
    pub(crate) serial: u64,
    /// How many corrections the client has seen.
    pub(crate) corrections: u64,
    /// The tick of its copy, which may be from an earlier stay of the actor.
    pub(crate) tick: u64,
}

/// From a client to the server.
#[derive(Debug)]
pub(crate) enum Up {
    Hello {
        fingerprint: u64,
        bandwidth: u32,
        can_resume: bool,
        options: Vec<(String, String)>,
        version: Version,
    },
    Files(Report),
    Description(Vec<(String, String)>),
    Bandwidth(u32),
    /// The caller's last move, its viewpoint and the arguments follow.
    Call {
        actor: AnyId,
        rpc: usize,
        request: Option<u64>,
    },
    /// The result follows, unless the call was refused.
    Answer {
        request: u64,
        is_refused: bool,
    },
    /// The values of `from = owner` fields follow.
    Write {
        actor: AnyId,
        stamp: WriteStamp,
    },
    /// Whole `Write`s, each to another actor. A `Call` follows that must not run without them.
    WritesAndCall(Vec<Vec<u8>>),
    /// Digests of level actors follow, as the client has placed them in this level.
    Placed {
        epoch: u32,
    },
    /// The client no longer has the level actor, and ignores all about it until this is answered.
    Unloaded(AnyId),
    /// The game has finished loading this level.
    Loaded {
        epoch: u32,
    },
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

impl Up {
    pub(crate) fn header(&self) -> BitWriter {
        let mut writer;
        match *self {
            Self::Hello { fingerprint, bandwidth, can_resume, ref options, version } => {
                writer = tagged(0);
                writer.write(fingerprint, u64::BITS);
                writer.write(bandwidth.into(), u32::BITS);
                writer.flag(can_resume);
                write_pairs(options, &mut writer);
                if version != Version::FIRST {
                    writer.write(version.0.into(), u32::BITS);
                }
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
            Self::Call { actor, rpc, request } => {
                writer = tagged(3);
                actor.write_to(&mut writer);
                writer.write_golomb(rpc as u64, 1);
                write_optional(request, &mut writer);
            }
            Self::Answer { request, is_refused } => writer = answer(4, request, is_refused),
            Self::Write { actor, stamp: WriteStamp { serial, corrections, tick } } => {
                writer = tagged(5);
                actor.write_to(&mut writer);
                writer.write_sized(serial, u64::BITS);
                writer.write_golomb(corrections, 0);
                writer.write_sized(tick, u64::BITS);
            }
            Self::WritesAndCall(ref writes) => {
                writer = tagged(7);
                writer.write_length(writes.len());
                for write in writes {
                    writer.write_blob(write);
                }
            }
            Self::Placed { epoch } => {
                writer = tagged(8);
                writer.write_sized(epoch.into(), u32::BITS);
            }
            Self::Unloaded(actor) => {
                writer = tagged(9);
                actor.write_to(&mut writer);
            }
            Self::Loaded { epoch } => {
                writer = tagged(10);
                writer.write_sized(epoch.into(), u32::BITS);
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
                version: match reader.finish() {
                    Ok(()) => Version::FIRST,
                    Err(_) => Version(reader.read(u32::BITS)? as u32),
                },
            },
            1 => Self::Description(read_pairs(reader)?),
            2 => Self::Bandwidth(reader.read(u32::BITS)? as u32),
            3 => Self::Call {
                actor: AnyId::read_from(reader)?,
                rpc: read_index(reader)?,
                request: read_optional(reader)?,
            },
            4 => Self::Answer { request: reader.read_golomb(4)?, is_refused: reader.flag()? },
            5 => Self::Write {
                actor: AnyId::read_from(reader)?,
                stamp: WriteStamp {
                    serial: reader.read_sized(u64::BITS)?,
                    corrections: reader.read_golomb(0)?,
                    tick: reader.read_sized(u64::BITS)?,
                },
            },
            6 => Self::Files(Report::read(reader)?),
            7 => {
                let count = reader.read_length(MAX_CARRIED_WRITES)?;
                Self::WritesAndCall(
                    (0..count)
                        .map(|_| reader.read_blob(MAX_PACKET_BYTES))
                        .collect::<Result<_, _>>()?,
                )
            }
            8 => Self::Placed { epoch: reader.read_sized(u32::BITS)? as u32 },
            9 => Self::Unloaded(AnyId::read_from(reader)?),
            10 => Self::Loaded { epoch: reader.read_sized(u32::BITS)? as u32 },
            _ => return Err(UNKNOWN),
        })
    }
}
