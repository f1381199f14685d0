//! No update waits for a driver's IO thread, and dropping the client or server does.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use netrole::memory::Hub;
use netrole::prelude::*;
use netrole::transport::{Connection, Fallback, Listener, join_io_thread};
use netrole::{Bytes, Cause, Disconnect};

use crate::common::*;

/// A connection whose thread runs until the test opens its [`Gate`].
struct Threaded {
    inner: Box<dyn Connection>,
    thread: Option<JoinHandle<()>>,
}

impl Connection for Threaded {
    fn send(&mut self, packet: &[u8]) {
        self.inner.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        self.inner.receive()
    }

    fn max_packet_size(&self) -> usize {
        self.inner.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.inner.close(reason);
    }
}

impl Drop for Threaded {
    fn drop(&mut self) {
        join_io_thread(self.thread.take().unwrap());
    }
}

struct Gate {
    opener: Sender<()>,
    /// How the thread's wait ended. It times out only if an update is waiting for the thread.
    outcome: Arc<Mutex<Option<Result<(), RecvTimeoutError>>>>,
}

fn threaded(inner: impl Connection) -> (Threaded, Gate) {
    let (opener, opened) = mpsc::channel();
    let gate = Gate { opener, outcome: Arc::default() };
    let outcome = Arc::clone(&gate.outcome);
    let thread = std::thread::spawn(move || {
        let result = opened.recv_timeout(Duration::from_secs(30));
        *outcome.lock().unwrap() = Some(result);
    });
    (Threaded { inner: Box::new(inner), thread: Some(thread) }, gate)
}

impl Gate {
    #[track_caller]
    fn assert_is_joined_by_dropping<T>(self, owner: T) {
        assert!(self.opener.send(()).is_ok(), "an update waited for the thread");
        drop(owner);
        assert_eq!(*self.outcome.lock().unwrap(), Some(Ok(())), "the drop did not wait");
    }
}

fn schema() -> Schema {
    Schema::new("test")
}

fn server_on(listener: impl Listener) -> Server {
    let mut server = Server::new(&schema(), ServerConfig::default());
    server.listen(listener);
    server
}

fn join(server: &mut Server, client: &mut Client) {
    for _ in 0..10 {
        server.update(ms(34));
        client.update(ms(34));
    }
    assert!(client.is_connected());
}

/// A client whose first connection has timed out.
fn resuming_client() -> (Client, Gate) {
    let hub = Hub::new();
    let mut server = server_on(hub.listener());
    let (first, gate) = threaded(hub.dial());
    let mut first = Some(Box::new(first) as Box<dyn Connection>);
    let dial = move || Ok::<_, Infallible>(first.take().unwrap_or_else(|| Box::new(hub.dial())));
    let Ok(mut client) = Client::resumable(&schema(), ClientConfig::default(), dial);
    join(&mut server, &mut client);
    for _ in 0..12 {
        client.update(ms(1000));
    }
    assert!(client.is_resuming());
    (client, gate)
}

#[test]
fn a_client_that_times_out_does_not_wait() {
    let (client, gate) = resuming_client();
    gate.assert_is_joined_by_dropping(client);
}

#[test]
fn a_fallback_does_not_wait() {
    let hub = Hub::new();
    let mut server = server_on(hub.listener());
    let nowhere = Hub::new();
    let (mut first, gate) = threaded(nowhere.dial());
    first.close(&Disconnect::new(Cause::Unreachable, ""));
    let connection = Fallback::new(first, move || Ok::<_, Infallible>(hub.dial()));
    let mut client = Client::new(&schema(), ClientConfig::default(), connection);
    join(&mut server, &mut client);
    gate.assert_is_joined_by_dropping(client);
}

/// Keeps no hold on the thread of its one connection.
struct Once(Option<Threaded>);

impl Listener for Once {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(self.0.take()?))
    }
}

#[test]
fn a_server_that_kicks_the_last_user_of_a_thread_does_not_wait() {
    let hub = Hub::new();
    let mut client = Client::new(&schema(), ClientConfig::default(), hub.dial());
    let (connection, gate) = threaded(hub.listener().accept().unwrap());
    let mut server = server_on(Once(Some(connection)));
    join(&mut server, &mut client);
    server.kick(client.id().unwrap(), "").unwrap();
    server.update(ms(34));
    assert_eq!(server.clients().count(), 0);
    gate.assert_is_joined_by_dropping(server);
}

#[test]
fn a_client_that_a_hook_updates_and_drops_leaves_the_wait_to_the_server() {
    let (client, gate) = resuming_client();
    let mut client = Some(client);
    let mut server = server_on(Hub::new().listener());
    server.before_tick(move |_| {
        if let Some(mut client) = client.take() {
            client.update(ms(34));
        }
    });
    server.update(ms(34));
    gate.assert_is_joined_by_dropping(server);
}

#[test]
fn a_drop_still_waits_after_an_update_has_panicked() {
    let mut server = server_on(Hub::new().listener());
    server.before_tick(|_| panic!("a bug in the game"));
    assert!(catch_unwind(AssertUnwindSafe(|| server.update(ms(34)))).is_err());
    let (connection, gate) = threaded(Hub::new().dial());
    gate.assert_is_joined_by_dropping(connection);
}
