//! Decodes a client's moves, and keeps those on which its next packets may build.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::channel::Packet;
use crate::replication::{Move, read_moves};
use crate::wire::Malformed;

/// The last move of each packet that had any, in the order of the packets' sequence numbers.
#[derive(Default)]
pub(super) struct MoveDecoder(VecDeque<(u64, Move)>);

impl MoveDecoder {
    pub(super) fn read(&mut self, packet: &Packet) -> Result<SmallVec<[Move; 8]>, Malformed> {
        while self.0.get(1).is_some_and(|(sequence, _)| *sequence <= packet.horizon) {
            self.0.pop_front();
        }
        let until = |last: u64| self.0.partition_point(|(sequence, _)| *sequence <= last);
        let base = until(packet.resolved).checked_sub(1).map(|place| &self.0[place].1);
        let moves = read_moves(base, packet.tick, packet.payload())?;
        if let Some(last) = moves.last() {
            self.0.insert(until(packet.sequence), (packet.sequence, last.clone()));
        }
        Ok(moves)
    }
}
