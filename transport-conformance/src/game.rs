//! Tests with a server and a client on top of the driver.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use netrole::prelude::*;
use netrole::transport::{Connection, Listener};
use netrole::{Bytes, Cause, Disconnect, Download};

use crate::wait::{require, until};
use crate::{Outcome, Site, Test};

pub(crate) const TESTS: [Test; 4] = [
    ("state and a burst of reliable calls arrive in order", burst),
    ("a kick's reason arrives behind a file", kick),
    ("a shutdown's reason arrives", shutdown),
    ("calls and a file outlive a connection", resume),
];

#[derive(Actor, Default)]
struct Ledger {
    #[replicate]
    blob: Bytes,
    entries: Vec<u32>,
}

#[methods]
impl Ledger {
    #[rpc(server, reliable)]
    fn add(&mut self, cx: &mut Authority<Self>, entry: u32, padding: Vec<u8>) {
        self.record(cx, entry, padding);
    }

    #[rpc(multicast, reliable)]
    fn record(&mut self, _cx: &mut Cx<Self>, entry: u32, _padding: Vec<u8>) {
        self.entries.push(entry);
    }
}

struct Boxed(Box<dyn Listener>);

impl Listener for Boxed {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        self.0.accept()
    }
}

/// A connection that fails when it is told to.
struct Brittle {
    inner: Box<dyn Connection>,
    is_to_fail: Arc<AtomicBool>,
}

impl Connection for Brittle {
    fn send(&mut self, packet: &[u8]) {
        self.inner.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        match self.is_to_fail.swap(false, Ordering::Relaxed) {
            true => Err(Disconnect::new(Cause::Transport, "broken by the test")),
            false => self.inner.receive(),
        }
    }

    fn max_packet_size(&self) -> usize {
        self.inner.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.inner.close(reason);
    }

    fn flush(&mut self) {
        self.inner.flush();
    }

    fn receive_from_stream(&mut self) -> Option<Bytes> {
        self.inner.receive_from_stream()
    }
}

struct Game {
    client: Client,
    server: Server,
    ledger: Id<Ledger>,
    is_to_fail: Arc<AtomicBool>,
    download: Option<Download>,
    downloaded: Vec<u8>,
}

fn noise(length: u32) -> Vec<u8> {
    (0..length).map(|index| (index.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect()
}

impl Game {
    fn start(Site { listener, dial }: Site) -> Outcome<(Self, ClientId)> {
        let (schema, is_to_fail) =
            (Schema::new("conformance").with::<Ledger>(), Arc::new(AtomicBool::new(false)));
        let mut server = Server::new(&schema, ServerConfig::default().tick_rate(100));
        server.listen(Boxed(listener));
        let switch = Arc::clone(&is_to_fail);
        let dial =
            move || Ok::<_, Infallible>(Brittle { inner: dial(), is_to_fail: Arc::clone(&switch) });
        let Ok(client) = Client::resumable(&schema, ClientConfig::default(), dial);
        let ledger = server.spawn(Ledger::default());
        let mut game =
            Self { client, server, ledger, is_to_fail, download: None, downloaded: Vec::new() };
        let id = game.until("the client to be admitted", |game| game.client.id())?;
        game.server.set_owner(ledger, id).map_err(|error| error.to_string())?;
        game.until("an actor", |game| game.client.owner_of(ledger))?;
        Ok((game, id))
    }

    fn until<T>(&mut self, what: &str, result: impl Fn(&Self) -> Option<T>) -> Outcome<T> {
        until(what, |dt| {
            self.server.update(dt);
            self.client.update(dt);
            self.download = self.download.take().or(self.client.drain_downloads().next());
            while let Some(chunk) = self.download.as_mut().and_then(Download::next_chunk) {
                self.downloaded.extend(chunk);
            }
            match (result(self), self.client.disconnect_reason()) {
                (None, Some(reason)) => {
                    Err(format!("the connection ended before {what}: {reason}"))
                }
                (result, _) => Ok(result),
            }
        })
    }

    /// 30 kB, where a tick's budget is 2.5 kB.
    fn call_300_times(&mut self) -> Outcome {
        let add = |ledger: &mut Ledger, cx: &mut Cx<Ledger>| {
            (0..300).for_each(|entry| ledger.add(cx, entry, vec![9; 100]))
        };
        self.client.with(self.ledger, add).map_err(|error| error.to_string())
    }

    fn check_calls(&mut self) -> Outcome {
        let entries = self.until("the calls", |game| {
            Some(game.client.get(game.ledger)?.entries.clone())
                .filter(|entries| entries.len() >= 300)
        })?;
        require(entries.into_iter().eq(0..300), "calls ran twice or out of order")
    }

    fn begin_file(&mut self, client: ClientId, file: Vec<u8>) -> Outcome {
        self.server
            .send_file(client, "level", file.len() as u64, std::io::Cursor::new(file))
            .map_err(|error| error.to_string())?;
        self.until("the start of a file", |game| game.downloaded.get(20_000).map(drop))
    }

    fn check_reason(&mut self, expected: Disconnect) -> Outcome {
        let reason = self.until("the end", |game| game.client.disconnect_reason().cloned())?;
        require(reason == expected, format!("the client read another reason: {reason}"))
    }
}

fn burst(site: Site) -> Outcome {
    let (mut game, _) = Game::start(site)?;
    let blob = Bytes::from(noise(50_000));
    game.server.get_mut(game.ledger).into_iter().for_each(|ledger| ledger.blob = blob.clone());
    game.call_300_times()?;
    game.check_calls()?;
    game.until("a large field", |game| {
        game.client.get(game.ledger).filter(|ledger| ledger.blob == blob).map(drop)
    })
}

fn kick(site: Site) -> Outcome {
    let (mut game, client) = Game::start(site)?;
    game.begin_file(client, vec![0; 20_000_000])?;
    game.server.kick(client, "no camping").map_err(|error| error.to_string())?;
    game.check_reason(Disconnect::new(Cause::Kicked, "no camping"))
}

fn shutdown(site: Site) -> Outcome {
    let (mut game, _) = Game::start(site)?;
    game.server.shut_down("back at noon");
    // The listener goes too, as it does when a process ends.
    game.server = Server::new(&Schema::new("other"), ServerConfig::default());
    game.check_reason(Disconnect::new(Cause::Shutdown, "back at noon"))
}

fn resume(site: Site) -> Outcome {
    let ((mut game, client), file) = (Game::start(site)?, noise(400_000));
    game.begin_file(client, file.clone())?;
    game.call_300_times()?;
    game.until("a call", |game| game.server.get(game.ledger)?.entries.first().map(drop))?;
    game.is_to_fail.store(true, Ordering::Relaxed);
    game.until("the failure", |game| game.client.is_resuming().then_some(()))?;
    game.check_calls()?;
    let outcome = game.until("the file", |game| game.download.as_ref()?.outcome())?;
    require(outcome.is_ok() && game.downloaded == file, "the file did not arrive whole")?;
    require(game.server.clients().eq([client]), "the server has other clients than the one")
}
