//! The first packet, whose layout never changes, so that any two versions can tell that they differ.

use crate::transport::{Cause, Disconnect};
use crate::wire::Malformed;

/// The zero byte sets it apart from every other kind of packet.
const MAGIC: &[u8] = b"\0netrole";
const PROTOCOL_VERSION: u16 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Greeting {
    /// A client repeats it until the server answers.
    Offered,
    /// A server reads nothing else until it comes.
    Awaited,
    Done,
}

pub(super) fn packet() -> Vec<u8> {
    [MAGIC, &PROTOCOL_VERSION.to_le_bytes()].concat()
}

pub(super) fn check(packet: &[u8]) -> Result<(), Disconnect> {
    let version = packet.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk);
    match u16::from_le_bytes(*version.ok_or(Malformed("not a netrole packet"))?) {
        PROTOCOL_VERSION if packet.len() == MAGIC.len() + 2 => Ok(()),
        PROTOCOL_VERSION => Err(Malformed("there is data after the end").into()),
        other => Err(Disconnect::new(
            Cause::Incompatible,
            format!("the server speaks protocol {PROTOCOL_VERSION} and the client {other}"),
        )),
    }
}
