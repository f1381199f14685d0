//! A connection that damages what passes through it.

use std::collections::VecDeque;

use netrole::memory::MemoryConnection;
use netrole::transport::Connection;
use netrole::{Bytes, Disconnect};

/// Which packets may be damaged.
#[derive(Clone, Copy)]
pub struct Aim {
    pub up: bool,
    pub down: bool,
    /// So many packets in those directions pass first.
    pub spared_packets: u8,
    /// The start of a packet that stays as it is, so that the damage reaches what follows the header.
    pub spared_bytes: usize,
}

/// Each edit in the input is a count of packets to spare, an action, a place, a length and bytes.
pub struct Mutator {
    inner: MemoryConnection,
    aim: Aim,
    edits: VecDeque<u8>,
    /// The last packet each way, which an edit can put in place of a later one.
    last: [Vec<u8>; 2],
}

impl Mutator {
    pub fn new(inner: MemoryConnection, aim: Aim, input: &[u8]) -> Self {
        Self { inner, aim, edits: input.iter().copied().collect(), last: Default::default() }
    }

    fn spoil(&mut self, packet: &[u8], is_up: bool) -> Vec<u8> {
        let mut packet = packet.to_vec();
        if !(if is_up { self.aim.up } else { self.aim.down }) {
            return packet;
        }
        let last = std::mem::replace(&mut self.last[usize::from(is_up)], packet.clone());
        if let Some(left) = self.aim.spared_packets.checked_sub(1) {
            self.aim.spared_packets = left;
            return packet;
        }
        while self.edits.len() >= 4 && self.edits[0].is_multiple_of(32) {
            let [_, action, place, length] =
                [(); 4].map(|()| usize::from(self.edits.pop_front().unwrap_or(0)));
            let bytes: Vec<_> = self.edits.drain(..(length % 64).min(self.edits.len())).collect();
            let start = self.aim.spared_bytes.min(packet.len());
            let at = start + (place + (action / 8) * 256) % (packet.len() - start + 1);
            match action % 8 {
                0..=2 => {
                    packet[at..].iter_mut().zip(bytes).for_each(|(byte, flips)| *byte ^= flips)
                }
                3 => drop(packet.splice(at..at, bytes)),
                4 | 5 => drop(packet.splice(at.., bytes)),
                6 => packet.clone_from(&last),
                _ => packet.clear(),
            }
        }
        self.edits.front_mut().into_iter().for_each(|count| *count = count.wrapping_sub(1));
        packet
    }
}

impl Connection for Mutator {
    fn send(&mut self, packet: &[u8]) {
        let packet = self.spoil(packet, true);
        // An empty one stands for a loss.
        if !packet.is_empty() {
            self.inner.send(&packet);
        }
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let packet = self.inner.receive()?.map(|packet| self.spoil(&packet, false));
        Ok(packet.filter(|packet| !packet.is_empty()).map(Bytes::from))
    }

    fn max_packet_size(&self) -> usize {
        // Small, so that small values are already fragmented.
        300
    }

    fn close(&mut self, reason: &Disconnect) {
        self.inner.close(reason);
    }
}
