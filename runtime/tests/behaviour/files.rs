//! Files from the server to a client.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Download, Transfer, TransferError};

use crate::common::*;

#[derive(Actor, Default)]
struct Clock {
    #[replicate]
    tick: u64,
}

/// Endless, and counts what is read.
struct CountingReader(Arc<AtomicU64>);

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.fetch_add(buffer.len() as u64, Ordering::Relaxed);
        Ok(buffer.len())
    }
}

fn start(link: Link, seed: u64) -> (Sim, ClientId) {
    let mut sim =
        Sim::new(Server::new(&Schema::new("test").with::<Clock>(), ServerConfig::default()), seed);
    let ann = sim.dial_resumable(link, ClientConfig::default());
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
    sim.settle().unwrap();
    (sim, ann)
}

fn send(sim: &mut Sim, client: ClientId, name: &str, bytes: &[u8]) -> Transfer {
    sim.server_mut()
        .send_file(client, name, bytes.len() as u64, Cursor::new(bytes.to_vec()))
        .unwrap()
}

fn send_endless(sim: &mut Sim, client: ClientId) -> (Transfer, Download, Arc<AtomicU64>) {
    let read = Arc::default();
    let transfer = sim
        .server_mut()
        .send_file(client, "level", 100_000_000, CountingReader(Arc::clone(&read)))
        .unwrap();
    sim.run(30);
    (transfer, sim.client_mut(client).drain_downloads().next().unwrap(), read)
}

fn take_all(download: &mut Download) -> Vec<u8> {
    std::iter::from_fn(|| download.next_chunk()).flatten().collect()
}

#[test]
fn files_arrive_whole_and_in_order_over_a_terrible_link_that_breaks() {
    for seed in seeds(6) {
        let ((mut sim, ann), mut rng) = (start(terrible(), seed), Rng::new(seed));
        let files = [("empty", 0), ("large", 300_000), ("tiny", 1)]
            .map(|(name, size)| (name.to_owned(), rng.bytes(size)));
        let transfers = files.each_ref().map(|(name, bytes)| send(&mut sim, ann, name, bytes));
        sim.run(40);
        sim.break_connection(ann);
        sim.settle().unwrap();
        let mut downloads: Vec<_> = sim.client_mut(ann).drain_downloads().collect();
        let arrived: Vec<_> = downloads
            .iter_mut()
            .map(|download| (download.name().to_owned(), take_all(download)))
            .collect();
        assert!(arrived == files);
        for transfer in transfers.iter().chain(downloads.iter().map(|download| &**download)) {
            assert_eq!((transfer.outcome(), transfer.done()), (Some(Ok(())), transfer.size()));
        }
    }
}

#[test]
fn a_large_file_fills_the_link_without_delaying_the_game() {
    let link = Link::new().rtt(ms(100)).bandwidth(1_000_000).queue(ms(5000));
    let (mut sim, ann) = start(link, 0);
    let clock = sim.server_mut().spawn(Clock::default());
    let (transfer, mut download, read) = send_endless(&mut sim, ann);
    let mut ages = Vec::new();
    for _ in 0..30 * 30 {
        let tick = sim.server().tick() + 1;
        edit(&mut sim, clock).tick = tick;
        sim.run(1);
        ages.extend(
            Some(copy(&sim, ann, clock).tick).filter(|seen| *seen > 0).map(|seen| tick - seen),
        );
        while download.next_chunk().is_some() {}
        assert!(read.load(Ordering::Relaxed) - transfer.done() < 1_000_000);
    }
    ages.sort_unstable();
    // The link alone takes two ticks.
    assert!(
        ages[ages.len() / 2] == 2 && ages[ages.len() - 1] <= 6,
        "{:?}",
        &ages[ages.len() - 100..]
    );
    assert!(transfer.done() > 22_000_000, "{}", transfer.done());
}

#[test]
fn the_server_waits_for_a_game_that_does_not_take_its_bytes() {
    let (mut sim, ann) = start(Link::new(), 0);
    let (_, mut download, read) = send_endless(&mut sim, ann);
    sim.run(300);
    assert!((3_000_000..4_300_000).contains(&read.load(Ordering::Relaxed)));
    take_all(&mut download);
    sim.run(300);
    assert!(read.load(Ordering::Relaxed) > 7_000_000);
}

#[test]
fn either_end_can_cancel_and_the_next_file_follows() {
    for way in 0..3 {
        let (mut sim, ann) = start(Link::new().rtt(ms(60)), 0);
        let (transfer, download, _) = send_endless(&mut sim, ann);
        let (skipped, next) =
            (send(&mut sim, ann, "skipped", b"no"), send(&mut sim, ann, "next", b"yes"));
        sim.run(300);
        skipped.cancel();
        let seen = Transfer::clone(&download);
        match way {
            0 => transfer.cancel(),
            1 => download.cancel(),
            _ => drop(download),
        }
        sim.settle().unwrap();
        assert_eq!(
            [transfer.outcome(), seen.outcome()],
            [const { Some(Err(TransferError::Cancelled)) }; 2]
        );
        let rest: Vec<_> = sim
            .client_mut(ann)
            .drain_downloads()
            .map(|mut download| take_all(&mut download))
            .collect();
        assert_eq!((rest, next.outcome()), (vec![b"yes".to_vec()], Some(Ok(()))));
    }
}

#[test]
fn a_short_reader_and_a_kick_each_end_it_at_both_ends() {
    let (mut sim, ann) = start(Link::new(), 0);
    let short = sim.server_mut().send_file(ann, "short", 10, &b"four"[..]).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        short.outcome(),
        Some(Err(TransferError::Unreadable("it ended 6 bytes early".to_owned())))
    );
    let download = sim.client_mut(ann).drain_downloads().next().unwrap();
    assert!(matches!(download.outcome(), Some(Err(TransferError::Unreadable(_)))));

    let (transfer, download, _) = send_endless(&mut sim, ann);
    sim.server_mut().kick(ann, "").unwrap();
    sim.run(3);
    assert_eq!(
        [transfer.outcome(), download.outcome()],
        [const { Some(Err(TransferError::Disconnected)) }; 2]
    );
    assert!(sim.server_mut().send_file(ann, "late", 0, io::empty()).is_err());
}
