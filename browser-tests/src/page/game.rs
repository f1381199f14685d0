//! The shooter's server with native bots, and a page that has joined them.

use std::net::UdpSocket;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use arcade::{Facts, Game as _, Host, Ports, Site, difference};
use example_settings::Settings;
use netrole::prelude::*;
use netrole::sim::Link;
use netrole::transport::Path;
use netrole::{ConnectionEvent, LinkStats};
use netrole_quic::Identity;
use serde_json::Value;
use shooter::Shooter;

use crate::devtools::Tab;
use crate::until;

const BOTS: u32 = 3;
/// Keeps all that the page has said in `statuses`.
const WATCH_STATUS: &str = "
    window.statuses = [];
    new MutationObserver(() => statuses.push(document.getElementById('status')?.textContent))
        .observe(document, { childList: true, subtree: true });";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Open,
    /// The browser lacks it.
    NoWebTransport,
    /// The page's datagrams are answered by ICMP.
    UdpClosed,
    /// They get no answer at all.
    UdpDropped,
}

struct Shared {
    host: Mutex<Host<Shooter>>,
    are_bots_playing: AtomicBool,
    is_over: AtomicBool,
}

pub struct Game {
    pub tab: Tab,
    client: Option<ClientId>,
    events: Vec<ConnectionEvent>,
    shared: Arc<Shared>,
    hosting: Option<JoinHandle<Result<()>>>,
    site: Site,
    _deaf: Option<UdpSocket>,
}

pub fn await_status(tab: &mut Tab, words: &str) -> Result<()> {
    let mut status = Value::Null;
    let outcome = until(words, || {
        status = tab.evaluate("document.getElementById('status').innerText")?;
        Ok(status.as_str().is_some_and(|status| status.contains(words)).then_some(()))
    });
    outcome.with_context(|| format!("the page says {status}"))
}

fn host_until_over(shared: &Shared) -> Result<()> {
    while !shared.is_over.load(Ordering::Relaxed) {
        let is_resting = !shared.are_bots_playing.load(Ordering::Relaxed);
        shared.host.lock().expect("a panic ends the run").frame(is_resting)?;
        // So that the test gets the lock.
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

impl Game {
    /// Every player's link has a round trip of 60 ms and 2% loss.
    pub fn join(network: Network, timeout: Option<Duration>) -> Result<Self> {
        let config =
            timeout.map_or(Shooter::config(), |timeout| Shooter::config().timeout(timeout));
        let quic = netrole_quic::listen("127.0.0.1:0", &Identity::self_signed()?)?;
        let websockets = netrole_websocket::listen_unencrypted("127.0.0.1:0")?;
        let deaf = UdpSocket::bind("127.0.0.1:0")?;
        let udp = match network {
            Network::Open | Network::NoWebTransport => quic.local_address(),
            Network::UdpClosed | Network::UdpDropped => deaf.local_addr()?,
        };
        let ports =
            Ports { webtransport: udp.port(), websocket: websockets.local_address().port() };
        let site = Site::serve::<Shooter>(
            ([127, 0, 0, 1], 0).into(),
            ports,
            quic.self_sign_for_browsers()?,
        )?;

        let link = Link::new().rtt(Duration::from_millis(60)).loss(0.02);
        let mut host = Host::new(&Settings::load(config, None)?, quic, link.clone(), BOTS)?;
        host.listen(websockets, link);
        let shared = Arc::new(Shared {
            host: host.into(),
            are_bots_playing: false.into(),
            is_over: false.into(),
        });
        let hosted = Arc::clone(&shared);
        let hosting = Some(std::thread::spawn(move || host_until_over(&hosted)));

        let deaf = (network == Network::UdpDropped).then_some(deaf);
        let removal =
            if network == Network::NoWebTransport { "delete window.WebTransport;" } else { "" };
        let tab = Tab::open(
            &format!("{}?name=Browser", site.url()),
            &format!("{removal}{WATCH_STATUS}"),
        )?;
        let mut game =
            Self { tab, client: None, events: Vec::new(), shared, hosting, site, _deaf: deaf };
        let is_a_browser = |server: &Server, client| {
            server.stats(client).is_some_and(|stats| stats.link.path != Path::QuicDatagrams)
        };
        game.client = Some(until("the page to join", || {
            game.tab.evaluate("0")?;
            Ok(game.with_server(|server| {
                server.clients().find(|client| is_a_browser(server, *client))
            }))
        })?);
        game.converge()?;
        game.with_server(|server| server.drain_connection_events().for_each(drop));
        Ok(game)
    }

    fn with_server<T>(&self, work: impl FnOnce(&mut Server) -> T) -> T {
        let mut host = self.shared.host.lock().expect("a panic ends the run");
        work(host.server_mut().expect("it is this process's"))
    }

    pub fn url(&self) -> String {
        self.site.url()
    }

    pub fn set_bots_playing(&self, are_playing: bool) {
        self.shared.are_bots_playing.store(are_playing, Ordering::Relaxed);
    }

    /// All that the server has said about any connection since the page joined.
    pub fn events(&mut self) -> Vec<ConnectionEvent> {
        let new: Vec<_> = self.with_server(|server| server.drain_connection_events().collect());
        self.events.extend(new);
        self.events.clone()
    }

    pub fn kick(&self, message: &str) -> Result<()> {
        let client = self.client.context("not joined")?;
        Ok(self.with_server(|server| server.kick(client, message))?)
    }

    fn inspect(&mut self) -> Result<Value> {
        let json = self.tab.evaluate("inspect()")?;
        Ok(serde_json::from_str(json.as_str().context("the page has no client")?)?)
    }

    /// At the page's end, and at the server's.
    pub fn paths(&mut self) -> Result<[Path; 2]> {
        let link: LinkStats = serde_json::from_value(self.inspect()?["link"].take())?;
        let stats = self.with_server(|server| server.stats(self.client?)).context("it has left")?;
        Ok([link.path, stats.link.path])
    }

    fn server_facts(&self) -> Facts {
        self.with_server(|server| Shooter::facts(server.scene()))
    }

    /// The name of the page's pawn among the facts, if it is alive. Only its owner knows its ammo.
    fn own_pawn(&mut self) -> Result<Option<String>> {
        let facts = self.inspect()?["facts"].take();
        let mut names = facts.as_object().context("no facts")?.keys();
        Ok(names.find_map(|name| Some(name.strip_prefix("the ammo of ")?.to_owned())))
    }

    /// Lets the bots rest, and waits until the page has a living pawn and agrees with the server.
    pub fn converge(&mut self) -> Result<()> {
        self.set_bots_playing(false);
        let mut last = None;
        let outcome = until("the page to agree with the server", || {
            ensure!(
                self.hosting.as_ref().is_some_and(|thread| !thread.is_finished()),
                "a bot was lost"
            );
            let facts: Facts = serde_json::from_value(self.inspect()?["facts"].take())?;
            last = difference(&self.server_facts(), &facts);
            Ok(self.own_pawn()?.filter(|_| last.is_none()))
        });
        outcome.map(drop).with_context(|| format!("{last:?}"))
    }

    /// Fails unless a key moves the page's pawn on the server, and a click spends its ammo there.
    pub fn check_input(&mut self) -> Result<()> {
        let pawn = until("a pawn", || self.own_pawn())?;
        let read = |game: &Self, name: &str| -> Result<f64> {
            let fact = serde_json::to_value(game.server_facts())?[name][0][0].as_f64();
            fact.with_context(|| format!("the server has lost {name}"))
        };
        let ammo = format!("the ammo of {pawn}");
        let (x, bullets) = (read(self, &pawn)?, read(self, &ammo)?);
        self.tab.set_left_button(true)?;
        until("a shot", || Ok((read(self, &ammo)? != bullets).then_some(())))?;
        self.tab.set_left_button(false)?;
        // A wall may be in the way of either.
        let mut keys = ["KeyA", "KeyD"].into_iter().cycle();
        until("the pawn to move", || {
            let key = keys.next().context("they repeat")?;
            self.tab.set_key(key, true)?;
            std::thread::sleep(Duration::from_millis(600));
            self.tab.set_key(key, false)?;
            Ok(((read(self, &pawn)? - x).abs() > 0.5).then_some(()))
        })
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Ordering::Relaxed);
        if let Some(Ok(Err(error))) = self.hosting.take().map(JoinHandle::join) {
            eprintln!("the host: {error}");
        }
    }
}
