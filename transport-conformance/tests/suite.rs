//! The suite passes a poor link, and fails a driver that breaks a rule.

use std::time::{Duration, Instant};

use netrole::memory::{Hub, MemoryConnection};
use netrole::sim::{Impaired, Link};
use netrole::transport::Connection;
use netrole::{Bytes, Cause, Disconnect};
use netrole_conformance::check;

#[test]
fn loss_and_repeats_are_allowed() {
    let (start, link) =
        (Instant::now(), Link::new().rtt(Duration::from_millis(4)).loss(0.1).duplicate(0.1));
    check(|| {
        let (hub, link) = (Hub::new(), link.clone());
        (hub.listener(), move || {
            Impaired::new(hub.dial(), link.clone(), 1, move || start.elapsed())
        })
    })
    .unwrap();
}

struct Faulty {
    inner: MemoryConnection,
    truncates: bool,
}

impl Connection for Faulty {
    fn send(&mut self, packet: &[u8]) {
        self.inner
            .send(&packet[..packet.len().min(if self.truncates { 1000 } else { usize::MAX })]);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        self.inner.receive()
    }

    fn max_packet_size(&self) -> usize {
        1200
    }

    fn close(&mut self, _: &Disconnect) {
        self.inner.close(&Disconnect::new(Cause::Transport, "closed"));
    }
}

#[test]
fn cutting_packets_or_losing_the_reason_is_not() {
    let failed = |truncates| {
        let open = || {
            let hub = Hub::new();
            (hub.listener(), move || Faulty { inner: hub.dial(), truncates })
        };
        check(open).unwrap_err().test
    };
    assert_eq!(failed(true), "packets of every size arrive unchanged");
    assert_eq!(failed(false), "a reason reaches the server behind a backlog");
}
