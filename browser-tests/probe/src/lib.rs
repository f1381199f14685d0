//! What a test and the page that it steers say to each other, and games that both can play.

pub mod seeded;
pub mod walkers;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// What to do with the connection or the game that has the number beside it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    /// Dials a URL, by WebTransport if there are fingerprints.
    Dial(String, Option<String>),
    /// `Connection::send`.
    Send(ByteBuf),
    /// `Connection::flush`.
    Flush,
    /// `Connection::close`.
    Close(ByteBuf),
    /// Drops the connection.
    Drop,
    /// Plays [`seeded::transcript`] with the number for its seed.
    Play,
    /// Dials as [`Command::Dial`] does, and gives the connection to [`walkers::join`].
    Walk(String, Option<String>),
}

/// What became of it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// From `Connection::receive`.
    Packet(ByteBuf),
    /// From `Connection::receive_from_stream`.
    Streamed(ByteBuf),
    /// `Connection::max_packet_size` has changed.
    MaxPacketSize(usize),
    /// The connection has ended.
    Ended(ByteBuf),
    /// The answer to [`Command::Play`].
    Transcript(Vec<ByteBuf>),
}

/// One message of the WebSocket between the two.
pub fn encode<T: Serialize>(batch: &[(u32, T)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(batch, &mut bytes).expect("memory takes any bytes");
    bytes
}

/// Reads [`encode`].
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Vec<(u32, T)> {
    ciborium::from_reader(bytes).expect("both ends are of one build")
}
