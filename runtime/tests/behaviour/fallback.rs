//! A client that races several transports.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::sim::{Impaired, Link};
use netrole::transport::{Connection, Fallback, Path};
use netrole::{Bytes, Cause, ConnectionEvent, Disconnect};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use crate::common::*;

const FRAME_MS: u64 = 10;
const PATHS: [Path; 3] = [Path::QuicDatagrams, Path::WebSocket, Path::PlainUdp];

/// What becomes of a dial, after so many milliseconds.
#[derive(Clone, Copy)]
enum Outcome {
    Answers(u64),
    Fails(u64, Cause),
}
use Outcome::*;

const SILENT: Outcome = Fails(5000, Cause::Unreachable);

#[derive(Clone, Default)]
struct Network {
    hub: Hub,
    link: Link,
    clock: Arc<AtomicU64>,
    /// The index of each transport that was dialled, and when.
    dials: Arc<Mutex<Vec<(usize, u64)>>>,
    is_to_break: Arc<AtomicBool>,
}

/// Like a real driver, it would deliver what was sent while it was dialled.
struct Transport {
    inner: Impaired<MemoryConnection>,
    network: Network,
    index: usize,
    outcome: Outcome,
    dialled_at: u64,
}

impl Network {
    fn now(&self) -> u64 {
        self.clock.load(Ordering::Relaxed)
    }

    fn dial(&self, index: usize, outcome: Outcome) -> Transport {
        self.dials.lock().unwrap().push((index, self.now()));
        let hub = if matches!(outcome, Answers(_)) { self.hub.clone() } else { Hub::new() };
        let (link, clock) =
            (self.link.clone().max_packet_size([1200, 400, 900][index]), self.clone());
        let inner = Impaired::new(hub.dial(), link, self.now(), move || ms(clock.now()));
        Transport { inner, network: self.clone(), index, outcome, dialled_at: self.now() }
    }

    fn list(&self, outcomes: [Outcome; 3]) -> Fallback {
        (1..3).fold(Fallback::first(self.dial(0, outcomes[0])), |list, index| {
            let network = self.clone();
            list.then(move || Ok::<_, Infallible>(network.dial(index, outcomes[index])))
        })
    }

    fn frame(&self, server: &mut Server, client: &mut Client) {
        self.clock.fetch_add(FRAME_MS, Ordering::Relaxed);
        server.update(ms(FRAME_MS));
        client.update(ms(FRAME_MS));
    }
}

impl Transport {
    fn age(&self) -> u64 {
        self.network.now() - self.dialled_at
    }
}

impl Connection for Transport {
    fn send(&mut self, packet: &[u8]) {
        self.inner.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        match self.outcome {
            Fails(after, cause) if self.age() >= after => {
                Err(Disconnect::new(cause, self.index.to_string()))
            }
            _ if self.dialling_for().is_some() => Ok(None),
            _ if self.network.is_to_break.swap(false, Ordering::Relaxed) => {
                Err(Disconnect::new(Cause::Transport, "broken"))
            }
            _ => self.inner.receive(),
        }
    }

    fn max_packet_size(&self) -> usize {
        self.inner.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.inner.close(reason);
    }

    fn dialling_for(&self) -> Option<Duration> {
        let is_answered = matches!(self.outcome, Answers(after) if self.age() >= after);
        (!is_answered).then(|| ms(self.age()))
    }

    fn path(&self) -> Path {
        PATHS[self.index]
    }
}

#[derive(Actor, Default)]
struct Echo {
    heard: Vec<u32>,
}

#[methods]
impl Echo {
    #[rpc(server, reliable)]
    fn call(&mut self, cx: &mut Authority<Self>, serial: u32, padding: Vec<u8>) {
        self.answer(cx, serial, padding);
    }

    #[rpc(client, reliable)]
    fn answer(&mut self, _cx: &mut Cx<Self>, serial: u32, _padding: Vec<u8>) {
        self.heard.push(serial);
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Echo>()
}

/// The index of the transport that was used or why none was, and the dials that were made.
fn race(
    outcomes: [Outcome; 3],
    head_start: Option<Duration>,
) -> (Result<usize, Disconnect>, Vec<(usize, u64)>) {
    let (network, mut server) =
        (Network::default(), Server::new(&schema(), ServerConfig::default()));
    server.listen(network.hub.listener());
    let list = network.list(outcomes);
    let list = match head_start {
        Some(head_start) => list.head_start(head_start),
        None => list,
    };
    let mut client = Client::new(&schema(), ClientConfig::default(), list);
    (0..900).for_each(|_| network.frame(&mut server, &mut client));
    let joins = server
        .drain_connection_events()
        .filter(|event| matches!(event, ConnectionEvent::Joined(_)));
    assert_eq!(joins.count(), usize::from(client.is_connected()));
    let used = PATHS.iter().position(|path| *path == client.stats().path);
    let result = client.disconnect_reason().cloned().map_or_else(|| Ok(used.unwrap()), Err);
    (result, network.dials.lock().unwrap().clone())
}

#[test]
fn the_next_transport_starts_after_a_silence_or_a_failure() {
    let quick = Answers(100);
    assert_eq!(race([Answers(900), quick, quick], None), (Ok(0), vec![(0, 0)]));
    assert_eq!(race([SILENT, quick, quick], None), (Ok(1), vec![(0, 0), (1, 1000)]));
    assert_eq!(
        race([SILENT, SILENT, quick], Some(ms(300))),
        (Ok(2), vec![(0, 0), (1, 300), (2, 600)])
    );
    assert_eq!(
        race([Fails(50, Cause::Unreachable), quick, quick], None),
        (Ok(1), vec![(0, 0), (1, 50)])
    );
    assert_eq!(race([SILENT, quick, quick], Some(Duration::MAX)), (Ok(1), vec![(0, 0), (1, 5000)]));
}

#[test]
fn an_earlier_transport_may_still_win_and_only_one_reaches_the_server() {
    assert_eq!(race([Answers(1200), Answers(500), SILENT], None).0, Ok(0));
    assert_eq!(race([Answers(1500), Answers(500), SILENT], None).0, Ok(0));
    assert_eq!(race([Answers(1600), Answers(500), SILENT], None).0, Ok(1));
}

#[test]
fn a_bad_certificate_rules_out_every_later_transport() {
    let (bad, quick) = (|after| Fails(after, Cause::Untrusted), Answers(100));
    let untrusted = |index| Err(Disconnect::new(Cause::Untrusted, index));
    assert_eq!(race([bad(100), quick, quick], None), (untrusted("0"), vec![(0, 0)]));
    assert_eq!(race([bad(1050), quick, quick], None).0, untrusted("0"));
    assert_eq!(race([SILENT, bad(100), quick], None), (untrusted("1"), vec![(0, 0), (1, 1000)]));
    // A proxy that breaks TLS on TCP need not keep a slow QUIC from connecting.
    assert_eq!(race([Answers(3000), bad(100), quick], None).0, Ok(0));
}

#[test]
fn a_server_that_nothing_reaches_is_reported_with_every_failure() {
    let all = Disconnect::new(Cause::Unreachable, "0; then 1; then 2");
    assert_eq!(race([SILENT, Fails(10, Cause::Unreachable), SILENT], None).0, Err(all));
}

#[test]
fn a_session_loses_nothing_as_it_resumes_from_one_transport_to_another() {
    let mut paths = Vec::new();
    for seed in seeds(12) {
        let network = Network { link: terrible(), ..Network::default() };
        let mut server = Server::new(&schema(), ServerConfig::default().bandwidth(8000));
        server.listen(network.hub.listener());
        let (dialler, mut rng) = (network.clone(), Pcg32::new(seed, 1));
        let dial = move || {
            let mut outcome =
                |may_fail| match (rng.next_u32() % 3, u64::from(rng.next_u32() % 2000)) {
                    (0, _) if may_fail => SILENT,
                    (1, after) if may_fail => Fails(after, Cause::Unreachable),
                    (_, after) => Answers(after),
                };
            Ok::<_, Infallible>(dialler.list([true, true, false].map(&mut outcome)))
        };
        let Ok(mut client) = Client::resumable(&schema(), ClientConfig::default(), dial);
        (0..800).for_each(|_| network.frame(&mut server, &mut client));
        let (id, echo) = (client.id().unwrap(), server.spawn(Echo::default()));
        server.set_owner(echo, id).unwrap();
        (0..300).for_each(|_| network.frame(&mut server, &mut client));
        for serial in 0..200 {
            client.with(echo, |echo, cx| echo.call(cx, serial, vec![0; 600])).unwrap();
            if serial % 40 == 20 {
                paths.push(client.stats().path);
                network.is_to_break.store(true, Ordering::Relaxed);
            }
            (0..20).for_each(|_| network.frame(&mut server, &mut client));
        }
        (0..3000).for_each(|_| network.frame(&mut server, &mut client));
        assert!(client.get(echo).unwrap().heard.iter().copied().eq(0..200));
        assert!(server.clients().eq([id]));
    }
    assert!(PATHS.iter().all(|path| paths.contains(path)));
}

#[test]
fn a_resume_that_never_gets_through_says_why_its_dials_failed() {
    let network = Network::default();
    let mut server = Server::new(&schema(), ServerConfig::default().resume_grace(ms(2000)));
    server.listen(network.hub.listener());
    let (dialler, mut outcome) = (network.clone(), Answers(0));
    let dial = move || {
        let first = std::mem::replace(&mut outcome, Fails(10, Cause::Unreachable));
        Ok::<_, Infallible>(dialler.list([first, outcome, outcome]))
    };
    let Ok(mut client) = Client::resumable(&schema(), ClientConfig::default(), dial);
    (0..100).for_each(|_| network.frame(&mut server, &mut client));
    network.is_to_break.store(true, Ordering::Relaxed);
    (0..300).for_each(|_| network.frame(&mut server, &mut client));
    let message = "not resumed within 2s, after: broken; the last dial: 0; then 1; then 2";
    assert_eq!(client.disconnect_reason(), Some(&Disconnect::new(Cause::Expired, message)));
}
