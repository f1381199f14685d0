//! The layout: a CRC-32, a kind, the connection's id and a body. Numbers are little-endian.

/// Checksummed and not sent, so that other protocols, and other versions of this, are ignored.
const TAG: &[u8] = b"netrole-udp 1";
const HEADER_BYTES: usize = 13;
/// With IPv6's and UDP's headers, this is under the smallest MTU that IPv6 allows.
pub(crate) const MAX_DATAGRAM_BYTES: usize = 1213;
pub(crate) const MAX_PACKET_BYTES: usize = MAX_DATAGRAM_BYTES - HEADER_BYTES;
pub(super) const CHALLENGE_BYTES: usize = HEADER_BYTES + 8;
/// Makes a hello larger than the challenge that answers it.
const PADDING: [u8; 24] = [0; 24];

#[derive(Clone, Copy, Debug)]
pub(super) enum Body<'a> {
    /// Asks for a challenge.
    Hello,
    Challenge(u64),
    /// Returns a challenge to open a connection.
    Open(u64),
    /// Returns one to move a connection to a new address.
    Move(u64),
    /// Answers those two, and keeps a connection alive.
    Alive,
    Packet(&'a [u8]),
    Close(&'a [u8]),
    Closed,
}

fn checksum(rest: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(TAG);
    hasher.update(rest);
    hasher.finalize().to_le_bytes()
}

pub(super) fn write(id: u64, body: Body, buffer: &mut Vec<u8>) {
    let (kind, bytes): (u8, &[u8]) = match body {
        Body::Hello => (0, &PADDING),
        Body::Challenge(cookie) => (1, &cookie.to_le_bytes()),
        Body::Open(cookie) => (2, &cookie.to_le_bytes()),
        Body::Move(cookie) => (3, &cookie.to_le_bytes()),
        Body::Alive => (4, &[]),
        Body::Packet(packet) => (5, packet),
        Body::Close(reason) => (6, reason),
        Body::Closed => (7, &[]),
    };
    buffer.clear();
    buffer.extend([0, 0, 0, 0, kind].into_iter().chain(id.to_le_bytes()));
    buffer.extend(bytes);
    seal(buffer);
}

/// Fills in the checksum.
pub(crate) fn seal(datagram: &mut [u8]) {
    if let Some((sum, rest)) = datagram.split_first_chunk_mut() {
        *sum = checksum(rest);
    }
}

pub(super) fn read(datagram: &[u8]) -> Option<(u64, Body<'_>)> {
    let (sum, rest) =
        datagram.split_first_chunk().filter(|_| datagram.len() <= MAX_DATAGRAM_BYTES)?;
    let (kind, rest) = rest.split_first().filter(|_| *sum == checksum(rest))?;
    let (id, bytes) = rest.split_first_chunk()?;
    let cookie = || bytes.try_into().ok().map(u64::from_le_bytes);
    let body = match kind {
        0 if bytes.len() >= PADDING.len() => Body::Hello,
        1 => Body::Challenge(cookie()?),
        2 => Body::Open(cookie()?),
        3 => Body::Move(cookie()?),
        4 => Body::Alive,
        5 => Body::Packet(bytes),
        6 => Body::Close(bytes),
        7 => Body::Closed,
        _ => return None,
    };
    Some((u64::from_le_bytes(*id), body))
}
