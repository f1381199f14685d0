//! The first packet, whose start never changes, so that any two versions can tell that they differ.

use std::fmt::{self, Debug};

use crate::transport::{Cause, Disconnect};
use crate::wire::Malformed;

/// The zero byte sets it apart from every other kind of packet.
const MAGIC: &[u8] = b"\0netrole";
pub(crate) const PROTOCOL_VERSION: u16 = 2;

/// The secret with which a client resumes its session.
#[derive(Clone, Copy)]
pub(crate) struct Token(pub(crate) [u64; 2]);

impl PartialEq for Token {
    /// Takes the same time wherever they differ.
    fn eq(&self, other: &Self) -> bool {
        std::hint::black_box((self.0[0] ^ other.0[0]) | (self.0[1] ^ other.0[1])) == 0
    }
}

impl Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token")
    }
}

/// A client's wish to carry on over a new connection.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Claim {
    pub(crate) token: Token,
    /// Counts its dials, so that one that was given up cannot displace a later one.
    pub(crate) attempt: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Handshake {
    /// A client repeats it until the server answers.
    Offered,
    /// The same, and nothing else is sent meanwhile.
    Claiming(Claim),
    /// A server reads nothing else until it comes.
    Awaited,
    /// It had a claim, so this connection is for another channel.
    Claimed(Claim),
    Done,
    /// There is no connection.
    Severed,
}

impl Handshake {
    pub(super) fn is_done(self) -> bool {
        matches!(self, Self::Done)
    }

    pub(super) fn lets_data_pass(self) -> bool {
        matches!(self, Self::Done | Self::Offered)
    }
}

pub(super) fn packet(claim: Option<Claim>) -> Vec<u8> {
    let words =
        claim.into_iter().flat_map(|Claim { token: Token([a, b]), attempt }| [a, b, attempt]);
    MAGIC
        .iter()
        .copied()
        .chain(PROTOCOL_VERSION.to_le_bytes())
        .chain(words.flat_map(u64::to_le_bytes))
        .collect()
}

pub(super) fn read(packet: &[u8]) -> Result<Option<Claim>, Disconnect> {
    let parts = packet.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
    let (version, rest) = parts.ok_or(Malformed("not a netrole packet"))?;
    match (u16::from_le_bytes(*version), rest.as_chunks()) {
        (PROTOCOL_VERSION, ([], [])) => Ok(None),
        (PROTOCOL_VERSION, (&[a, b, attempt], [])) => Ok(Some(Claim {
            token: Token([a, b].map(u64::from_le_bytes)),
            attempt: u64::from_le_bytes(attempt),
        })),
        (PROTOCOL_VERSION, _) => Err(Malformed("there is data after the end").into()),
        (other, _) => Err(Disconnect::new(
            Cause::Incompatible,
            format!("the server speaks protocol {PROTOCOL_VERSION} and the client {other}"),
        )),
    }
}
