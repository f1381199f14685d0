//! The queues that drivers share.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use netrole::transport::{Connection, Mailbox, Path, QueuedConnection};
use netrole::{Bytes, Cause, Disconnect};

use crate::common::*;

#[derive(Default)]
struct Counter(AtomicU64);

impl Wake for Counter {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

struct Rig {
    game: QueuedConnection,
    driver: Mailbox,
    clock: Arc<Counter>,
    wakes: Arc<Counter>,
}

impl Rig {
    fn new() -> Self {
        let clock = Arc::new(Counter::default());
        let read = Arc::clone(&clock);
        let game = QueuedConnection::new(500, move || ms(read.0.load(Ordering::Relaxed)));
        Self { driver: game.mailbox(), game, clock, wakes: Arc::default() }
    }

    fn wait(&self, milliseconds: u64) {
        self.clock.0.fetch_add(milliseconds, Ordering::Relaxed);
    }

    fn poll<T>(&self, future: impl Future<Output = T>) -> Poll<T> {
        pin!(future).poll(&mut Context::from_waker(&Waker::from(Arc::clone(&self.wakes))))
    }

    fn next(&self) -> Poll<Result<u8, Disconnect>> {
        self.poll(self.driver.next_packet()).map_ok(|packet| packet[0])
    }

    fn wakes(&self) -> u64 {
        self.wakes.0.swap(0, Ordering::Relaxed)
    }
}

#[test]
fn a_packet_goes_stale_only_behind_a_busy_driver() {
    let mut rig = Rig::new();
    rig.game.send(&[1]);
    rig.game.send(&[2]);
    // The handshake, and then a full socket.
    rig.wait(3000);
    assert_eq!(rig.next(), Poll::Ready(Ok(1)));
    rig.wait(60);
    rig.game.send(&[3]);
    rig.wait(60);
    assert_eq!([rig.next(), rig.next()], [Poll::Ready(Ok(3)), Poll::Pending]);
    // It has stopped waiting, for a write that blocks.
    rig.game.send(&[4]);
    rig.wait(500);
    let driver = rig.driver.clone();
    let mut waiting = pin!(driver.next_packet());
    assert_eq!(rig.poll(&mut waiting), Poll::Pending);
    // A long frame, during which a browser runs no task.
    rig.game.send(&[5]);
    rig.wait(500);
    assert_eq!(rig.poll(waiting), Poll::Ready(Ok(vec![5].into())));
}

#[test]
fn a_batch_wakes_the_driver_once_even_if_nobody_flushes() {
    let mut rig = Rig::new();
    for flush in [
        |game: &mut QueuedConnection| game.flush(),
        |game: &mut QueuedConnection| _ = game.receive(),
    ] {
        while rig.next().is_ready() {}
        (0..5).for_each(|number| rig.game.send(&[number]));
        assert_eq!(rig.wakes(), 0);
        flush(&mut rig.game);
        assert_eq!(rig.wakes(), 1);
    }
}

#[test]
fn each_queue_has_a_bound() {
    let mut rig = Rig::new();
    for _ in 0..5000 {
        rig.game.send(&[0]);
        rig.driver.deliver(Bytes::new());
    }
    assert_eq!((0..).take_while(|_| rig.next().is_ready()).count(), 2048);
    assert_eq!(std::iter::from_fn(|| rig.game.receive().unwrap()).count(), 2048);

    let piece = || Bytes::from(vec![0; 1 << 20]);
    assert_eq!(
        (0..9).take_while(|_| rig.poll(rig.driver.deliver_streamed(piece())).is_ready()).count(),
        3
    );
    rig.wakes();
    assert_eq!(rig.game.receive_from_stream(), Some(piece()));
    assert_eq!(rig.wakes(), 1);
}

#[test]
fn the_first_reason_comes_after_the_last_packet_at_both_ends() {
    let mut rig = Rig::new();
    let reason = Disconnect::new(Cause::Kicked, "first");
    rig.driver.deliver(Bytes::from("in"));
    rig.game.send(&[1]);
    assert_eq!(rig.poll(rig.driver.ended()), Poll::Pending);
    rig.game.close(&reason);
    assert_eq!(rig.wakes(), 1);
    rig.game.send(&[2]);
    rig.driver.end(Disconnect::new(Cause::Transport, "second"));
    assert_eq!([rig.next(), rig.next()], [Poll::Ready(Ok(1)), Poll::Ready(Err(reason.clone()))]);
    rig.wait(40);
    assert_eq!([rig.game.receive(), rig.game.receive()], [Ok(Some("in".into())), Err(reason)]);
    assert_eq!(rig.game.last_packet_age(), ms(40));
}

#[test]
fn a_route_ends_the_dialling_and_its_size_waits_for_the_next_update() {
    let mut rig = Rig::new();
    rig.wait(70);
    assert_eq!(rig.game.dialling_for(), Some(ms(70)));
    rig.driver.set_route(Path::WebSocket, 900, "[::ffff:192.0.2.1]:7".parse().ok());
    assert_eq!((rig.game.dialling_for(), rig.game.path()), (None, Path::WebSocket));
    assert_eq!(rig.game.remote_address(), "192.0.2.1:7".parse().ok());
    assert_eq!(rig.game.max_packet_size(), 500);
    rig.game.receive().unwrap();
    assert_eq!(rig.game.max_packet_size(), 900);
}
