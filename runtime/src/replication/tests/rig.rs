//! Joins a store to replicas, over connections in memory.

use std::time::Duration;

use super::replica::Replica;
use super::store::{Store, TICK_RATE};
use crate::channel::{Channel, Lane, Limits, MIN_MESSAGE_BYTES, NoPayload};
use crate::memory::MemoryConnection;
use crate::replication::{Down, Host, Pacing, Protocol, Receiver, Sender};
use crate::schema::ClientId;

const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICK_RATE as u64);
const RELEVANCY_TIMEOUT: u64 = 10;

struct Peer {
    channel: Channel,
    receiver: Receiver,
    replica: Replica,
}

pub(super) struct Rig {
    store: Store,
    sender: Sender,
    /// A client's id is its place here, and so is its index.
    peers: Vec<Peer>,
}

impl Rig {
    pub(super) fn new() -> Self {
        let pacing =
            Pacing { relevancy_timeout: RELEVANCY_TIMEOUT, scan_interval: 3, is_parallel: false };
        let mut store = Store::default();
        store.advance();
        let sender = Sender::new(pacing, store.clock().tick);
        Self { store, sender, peers: Vec::new() }
    }

    pub(super) fn store(&mut self) -> &mut Store {
        &mut self.store
    }

    pub(super) fn replica(&self, client: ClientId) -> &Replica {
        &self.peers[client.0 as usize].replica
    }

    pub(super) fn bytes_received(&self, client: ClientId) -> u64 {
        self.peers[client.0 as usize].channel.stats().bytes_received
    }

    pub(super) fn join(&mut self) -> ClientId {
        self.join_with(Limits::default().bytes_per_second)
    }

    pub(super) fn join_with(&mut self, bytes_per_second: u32) -> ClientId {
        let client = ClientId(self.peers.len() as u64);
        let (near, far) = MemoryConnection::pair();
        let limits = Limits { bytes_per_second, ..Limits::default() };
        let accepted = Channel::accept(Box::new(near), limits);
        let mut channel = Channel::dial(Box::new(far), Limits::default());
        // A client speaks first.
        channel.send_reliable(Lane::Main, b"hello");
        let welcome = Down::Welcome {
            client,
            tick_rate: TICK_RATE,
            send_interval: 1,
            epoch: 0,
            level: String::new(),
            max_message_bytes: MIN_MESSAGE_BYTES,
        };
        self.sender.add_client(
            &mut self.store,
            (client, crate::schema::Dialect::native(crate::wire::Version::FIRST)),
            accepted,
            &welcome,
        );
        let receiver = Receiver::new(Protocol::V2);
        self.peers.push(Peer { channel, receiver, replica: Replica::default() });
        client
    }

    pub(super) fn run(&mut self, ticks: u64) {
        for _ in 0..ticks {
            self.step();
        }
    }

    fn step(&mut self) {
        self.store.advance();
        self.sender.receive(
            &self.store,
            &mut vec![Some(()); self.peers.len()],
            |()| (),
            |(), channel| {
                channel.advance(TICK);
                channel.receive(|_, _| Ok(())).unwrap();
            },
        );
        assert_eq!(self.sender.send(&mut self.store, Duration::ZERO), []);
        for Peer { channel, receiver, replica } in &mut self.peers {
            channel.advance(TICK);
            let outcome = channel.receive(|channel, packet| {
                receiver.read_packet(replica, packet, channel.take_messages()?).map(drop)
            });
            outcome.unwrap();
            replica.apply(receiver);
            channel.transmit(self.store.clock().tick, &mut NoPayload).unwrap();
        }
    }

    /// Runs until the sender has nothing left to do.
    pub(super) fn settle(&mut self) {
        self.run(3);
        for _ in 0..10_000 {
            self.step();
            if self.sender.outstanding(&self.store).is_none() {
                return;
            }
        }
        panic!("{:?}", self.sender.outstanding(&self.store));
    }
}
