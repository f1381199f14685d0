//! One direction of a simulated link, and the driver that two of them make.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use super::Link;
use crate::schema::fingerprint;
use crate::sync::lock;
use crate::transport::{Connection, Disconnect};

/// A close is repeated at this interval until it gets through, as a real driver's is.
const CLOSE_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Pipe {
    pub(super) link: Link,
    pub(super) now: Duration,
    random: Pcg32,
    /// By time of arrival, then in the order of sending.
    packets: BTreeMap<(Duration, u64), Bytes>,
    copies_sent: u64,
    busy_until: Duration,
    /// How far into the link's schedule the queue reaches, in bytes.
    chances_used: u128,
    outage_until: Duration,
    closing: Option<Closing>,
    pub(super) last_packet_age: Duration,
    pub(super) bytes_sent: u64,
    pub(super) packets_sent: u64,
    pub(super) digest: u64,
}

struct Closing {
    reason: Disconnect,
    next_attempt: Duration,
    arrival: Option<Duration>,
}

impl Pipe {
    /// Each pipe has random numbers of its own, so traffic on one has no effect on another.
    pub(super) fn new(link: Link, now: Duration, seed: u64, number: u64) -> Self {
        Self {
            link,
            now,
            random: Pcg32::new(
                fingerprint([seed, number].map(u64::to_le_bytes).iter().map(|part| &part[..])),
                number,
            ),
            packets: BTreeMap::new(),
            copies_sent: 0,
            busy_until: now,
            chances_used: 0,
            outage_until: now,
            closing: None,
            last_packet_age: Duration::ZERO,
            bytes_sent: 0,
            packets_sent: 0,
            digest: 0,
        }
    }

    /// For the next connection over the same link.
    pub(super) fn successor(&self) -> Self {
        let (link, random) = (self.link.clone(), self.random.clone());
        Self { link, random, packets: BTreeMap::new(), closing: None, ..*self }
    }

    /// Has both ends find that the connection has failed. What is on its way is lost.
    pub(super) fn fail(&mut self, reason: Disconnect) {
        self.packets.clear();
        self.closing.get_or_insert(Closing {
            reason,
            next_attempt: self.now,
            arrival: Some(self.now),
        });
    }

    pub(super) fn has_arrivals(&self) -> bool {
        self.packets.first_key_value().is_some_and(|((arrival, _), _)| *arrival <= self.now)
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.closing.is_some() && self.is_empty()
    }

    fn fraction(&mut self) -> f64 {
        f64::from(self.random.next_u32()) / (1u64 << 32) as f64
    }

    fn happens(&mut self, chance: f64) -> bool {
        chance > 0.0 && self.fraction() < chance
    }

    /// How long a packet that is sent now takes, unless it is lost.
    fn delay(&mut self) -> Option<Duration> {
        if self.now >= self.outage_until && self.happens(self.link.burst.0) {
            self.outage_until = self.now.saturating_add(self.link.burst.1);
        }
        if self.now < self.outage_until || self.happens(self.link.loss) {
            return None;
        }
        let recorded =
            self.link.trace.as_ref().map_or(Some(Duration::ZERO), |(interval, samples)| {
                samples
                    [(self.now.as_nanos() / interval.as_nanos() % samples.len() as u128) as usize]
            })?;
        let held =
            if self.happens(self.link.reorder.0) { self.link.reorder.1 } else { Duration::ZERO };
        let jitter = self.link.jitter.mul_f64(self.fraction());
        Some(self.link.latency.saturating_add(recorded).saturating_add(held).saturating_add(jitter))
    }

    /// When a packet has left the queue, unless that is full.
    fn departure(&mut self, bytes: usize) -> Option<Duration> {
        if let Some(schedule) = &self.link.schedule {
            let first = self.chances_used.max(schedule.bytes_before(self.now));
            let departure = Some(schedule.moment_of(first + bytes as u128))
                .filter(|departure| departure.saturating_sub(self.now) <= self.link.queue)?;
            (self.chances_used, self.busy_until) = (first + bytes as u128, departure);
            return Some(departure);
        }
        let Some(rate) = self.link.bytes_per_second else { return Some(self.now) };
        let start = Some(self.busy_until.max(self.now))
            .filter(|start| *start - self.now <= self.link.queue)?;
        self.busy_until =
            start.saturating_add(Duration::from_secs(bytes as u64).checked_div(rate)?);
        Some(self.busy_until)
    }

    pub(super) fn send(&mut self, packet: &[u8]) {
        assert!(
            packet.len() <= self.link.max_packet_size,
            "netrole sent a packet over the driver's limit"
        );
        self.bytes_sent += packet.len() as u64;
        self.packets_sent += 1;
        self.digest = fingerprint([&self.digest.to_le_bytes()[..], packet]);
        let Some(departure) = self.departure(packet.len()) else { return };
        let Some(delay) = self.delay() else { return };
        let second = self.happens(self.link.duplicate).then(|| self.delay()).flatten();
        for delay in std::iter::once(delay).chain(second) {
            self.copies_sent += 1;
            let arrival = departure.saturating_add(delay);
            self.packets.insert((arrival, self.copies_sent), Bytes::copy_from_slice(packet));
        }
    }

    pub(super) fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        while let Some(packet) =
            self.packets.first_entry().filter(|packet| packet.key().0 <= self.now)
        {
            self.last_packet_age = self.now - packet.key().0;
            let packet = packet.remove();
            if packet.len() <= self.link.max_packet_size {
                return Ok(Some(packet));
            }
        }
        self.attempt_close();
        match &self.closing {
            Some(Closing { reason, arrival: Some(arrival), .. }) if *arrival <= self.now => {
                Err(reason.clone())
            }
            _ => Ok(None),
        }
    }

    /// Takes the packets that are still on their way.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = Bytes> + use<> {
        std::mem::take(&mut self.packets).into_values()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    fn attempt_close(&mut self) {
        if let Some(mut closing) = self
            .closing
            .take_if(|closing| closing.arrival.is_none() && closing.next_attempt <= self.now)
        {
            closing.arrival =
                self.delay().map(|delay| self.busy_until.max(self.now).saturating_add(delay));
            closing.next_attempt = self.now + CLOSE_INTERVAL;
            self.closing = Some(closing);
        }
    }
}

pub(super) struct End {
    pub(super) inbound: Arc<Mutex<Pipe>>,
    pub(super) outbound: Arc<Mutex<Pipe>>,
}

impl Connection for End {
    fn send(&mut self, packet: &[u8]) {
        let mut pipe = lock(&self.outbound);
        if pipe.closing.is_none() {
            pipe.send(packet);
        }
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        if let Some(closing) = &lock(&self.outbound).closing {
            return Err(closing.reason.clone());
        }
        lock(&self.inbound).receive()
    }

    fn max_packet_size(&self) -> usize {
        lock(&self.outbound).link.max_packet_size
    }

    fn last_packet_age(&self) -> Duration {
        lock(&self.inbound).last_packet_age
    }

    fn close(&mut self, reason: &Disconnect) {
        let mut pipe = lock(&self.outbound);
        let closing = Closing { reason: reason.clone(), next_attempt: pipe.now, arrival: None };
        pipe.closing.get_or_insert(closing);
        pipe.attempt_close();
    }
}
