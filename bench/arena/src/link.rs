//! An in-memory driver that counts time in ticks, so that it costs the timed code next to nothing.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use netrole::transport::{Connection, Listener};
use netrole::{Bytes, Disconnect};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use crate::TICK_RATE;

/// The conditions of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    /// No latency and no loss.
    Perfect,
    /// A round trip of 100 ms.
    Far,
    /// Round trips spread evenly from 0 to 200 ms, and 2% loss each way.
    Mixed,
}

impl Network {
    /// The listener of a server, and the connections of its clients. `tick` is the link's clock.
    pub fn connect(
        self,
        clients: usize,
        tick: &Arc<AtomicU64>,
    ) -> (impl Listener + use<>, Vec<impl Connection + use<>>) {
        let pairs = (0..clients).map(|seat| self.pair(seat, clients, tick).into());
        let (arrivals, connections): (_, Vec<End>) = pairs.unzip::<End, End, _, _>();
        (Arrivals(arrivals), connections)
    }

    /// Every one.
    pub const ALL: [Self; 3] = [Self::Perfect, Self::Far, Self::Mixed];

    /// What tables and the command line call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Perfect => "perfect",
            Self::Far => "100ms",
            Self::Mixed => "mixed",
        }
    }

    /// For a command line.
    ///
    /// # Errors
    ///
    /// With the names that there are.
    pub fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|network| network.name() == name);
        found.ok_or_else(|| format!("the networks are {}", Self::ALL.map(Self::name).join(", ")))
    }

    /// The server's and the client's end for one of `count` clients.
    pub(crate) fn pair(self, client: usize, count: usize, tick: &Arc<AtomicU64>) -> [End; 2] {
        let (round_trip_ms, loss) = match self {
            Self::Perfect => (0, 0.0),
            Self::Far => (100, 0.0),
            Self::Mixed => (200 * client as u64 / count as u64, 0.02),
        };
        let delay = (round_trip_ms * u64::from(TICK_RATE)).div_ceil(2000);
        let queues = [Queue::default(), Queue::default()];
        [0, 1].map(|side| End {
            outbound: Arc::clone(&queues[side]),
            inbound: Arc::clone(&queues[1 - side]),
            tick: Arc::clone(tick),
            delay,
            loss,
            random: Pcg32::new(client as u64, (2 * client + side) as u64),
        })
    }
}

/// Each packet with the tick in which it arrives.
type Queue = Arc<Mutex<VecDeque<(u64, Bytes)>>>;

pub(crate) struct End {
    outbound: Queue,
    inbound: Queue,
    tick: Arc<AtomicU64>,
    delay: u64,
    loss: f64,
    random: Pcg32,
}

impl Connection for End {
    fn send(&mut self, packet: &[u8]) {
        if f64::from(self.random.next_u32()) >= self.loss * f64::from(u32::MAX) {
            let arrival = self.tick.load(Ordering::Relaxed) + self.delay;
            self.outbound
                .lock()
                .expect("nothing panics with it")
                .push_back((arrival, Bytes::copy_from_slice(packet)));
        }
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let mut queue = self.inbound.lock().expect("nothing panics with it");
        Ok(queue
            .pop_front_if(|(arrival, _)| *arrival <= self.tick.load(Ordering::Relaxed))
            .map(|(_, packet)| packet))
    }

    fn max_packet_size(&self) -> usize {
        1200
    }

    fn close(&mut self, _: &Disconnect) {}
}

/// Connections that are waiting to be accepted.
pub(crate) struct Arrivals(pub(crate) VecDeque<End>);

impl Listener for Arrivals {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(self.0.pop_front()?))
    }
}
