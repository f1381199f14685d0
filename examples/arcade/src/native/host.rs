//! A server and its bots, in real time. Each bot is a client with a QUIC connection of its own.

use std::fmt::Write;
use std::fs::File;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use example_settings::Settings;
use netrole::Cause;
use netrole::prelude::*;
use netrole::sim::{Impaired, Link};
use netrole::transport::{Connection, Listener};
use netrole_quic::QuicListener;

use super::dial::{Destination, dial, explain};
use super::saves::SaveFile;
use super::signals;
use crate::{Game, Rng, difference, view};

const FRAME: Duration = Duration::from_millis(2);
/// How long clients get to agree with the server once the bots rest.
const GRACE: Duration = Duration::from_secs(30);
const FAREWELL: &str = "its host is closing it";

/// Puts a bad link on every connection.
struct ImpairedListener<L> {
    listener: L,
    link: Link,
    accepted: u64,
}

impl<L: Listener> Listener for ImpairedListener<L> {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        let (connection, start) = (self.listener.accept()?, Instant::now());
        self.accepted += 1;
        Some(Box::new(Impaired::new(connection, self.link.clone(), self.accepted, move || {
            start.elapsed()
        })))
    }
}

/// A game that this process runs.
pub struct Host<G> {
    /// Before the server, so that they leave while it can hear them.
    bots: Vec<(Client, Rng)>,
    /// `None` if it is somebody else's.
    server: Option<Server>,
    save_file: Option<SaveFile>,
    /// Whether the warning of somebody else's server has been printed.
    is_warned: bool,
    last_frame: Instant,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> Host<G> {
    /// A server on `listener`, with `link` on every connection.
    ///
    /// # Errors
    ///
    /// If the bots cannot dial it.
    pub fn new(settings: &Settings, listener: QuicListener, link: Link, bots: u32) -> Result<Self> {
        Self::of_server(G::server(settings.server.clone()), None, settings, listener, link, bots)
    }

    pub(super) fn of_server(
        mut server: Server,
        save_file: Option<SaveFile>,
        settings: &Settings,
        listener: QuicListener,
        link: Link,
        bots: u32,
    ) -> Result<Self> {
        let destination = Destination::of(&listener);
        server.listen(ImpairedListener { listener, link, accepted: 0 });
        let bots = (1..=bots).map(|number| {
            let client = dial::<G>(
                &G::schema(),
                settings,
                &destination,
                &format!("Bot {number}"),
                Link::new(),
            )?;
            Ok((client, Rng::new(number.into())))
        });
        Ok(Self {
            bots: bots.collect::<Result<_>>()?,
            server: Some(server),
            save_file,
            is_warned: false,
            last_frame: Instant::now(),
            game: PhantomData,
        })
    }

    /// Takes connections from another listener too.
    pub fn listen(&mut self, listener: impl Listener, link: Link) {
        if let Some(server) = &mut self.server {
            server.listen(ImpairedListener { listener, link, accepted: 0 });
        }
    }

    /// The server, unless it is somebody else's.
    pub fn server_mut(&mut self) -> Option<&mut Server> {
        self.server.as_mut()
    }

    pub(super) fn of_one_bot(client: Client) -> Self {
        Self {
            bots: vec![(client, Rng::new(0))],
            server: None,
            save_file: None,
            is_warned: false,
            last_frame: Instant::now(),
            game: PhantomData,
        }
    }

    /// Has the server record everything, if there is a file for that.
    pub(super) fn record(&mut self, file: Option<File>) -> Result<()> {
        self.server.as_mut().zip(file).map_or(Ok(()), |(server, file)| Ok(server.record(file)?))
    }

    /// Waits a moment, and updates the server and the bots.
    ///
    /// # Errors
    ///
    /// If a bot has been disconnected.
    pub fn frame(&mut self, is_resting: bool) -> Result<()> {
        std::thread::sleep(FRAME);
        let now = Instant::now();
        let dt = now - std::mem::replace(&mut self.last_frame, now);
        if let Some(server) = &mut self.server {
            server.update(dt);
            server
                .drain_errors()
                .for_each(|error| eprintln!("{}: on the server, {error}", G::NAME));
            // The last save is intact, and the next may succeed, so the players play on.
            if let Some(Err(error)) = self.save_file.as_mut().map(|file| file.save_if_due(server)) {
                eprintln!("{}: {error:#}", G::NAME);
            }
        }
        for (client, rng) in &mut self.bots {
            client.update(dt);
            G::think(client, rng, is_resting);
            if let Some(warning) = client.shutdown_warning()
                && !std::mem::replace(&mut self.is_warned, true)
            {
                eprintln!("{}", view::describe(warning));
            }
        }
        if self.server.is_some() {
            // A player who takes a bot's name takes its account, and the game goes on without the bot.
            self.bots.retain(|(client, _)| {
                client.disconnect_reason().is_none_or(|reason| reason.cause() != Cause::Kicked)
            });
        }
        match self.bots.iter().find_map(|(client, _)| client.disconnect_reason()) {
            Some(reason) => bail!("{}", explain(reason)),
            None => Ok(()),
        }
    }

    /// `goes_on` is given the time played so far. A signal ends it too.
    pub(super) fn run_while(&mut self, goes_on: impl Fn(Duration) -> bool) -> Result<()> {
        let start = Instant::now();
        while goes_on(start.elapsed()) && signals::count() == 0 {
            self.frame(false)?;
        }
        Ok(())
    }

    /// Saves the server, and first drains it if a signal has asked it to stop.
    pub(super) fn stop(mut self, notice: Duration) -> Result<()> {
        if signals::count() > 0 {
            self.drain(notice)?;
        }
        match self.server.as_ref().zip(self.save_file.as_mut()) {
            Some((server, file)) => file.save_now(server),
            None => Ok(()),
        }
    }

    /// A second signal cuts the notice short.
    fn drain(&mut self, notice: Duration) -> Result<()> {
        // Otherwise a server would wait out the notice for its own bots.
        self.bots.clear();
        let mut given = None;
        while let Some(server) = self.server.as_mut().filter(|server| !server.is_drained()) {
            let notice = if signals::count() == 1 { notice } else { Duration::ZERO };
            if given.replace(notice) != Some(notice) {
                server.drain(notice, FAREWELL);
            }
            self.frame(true)?;
        }
        Ok(())
    }

    fn divergence(&self) -> Option<String> {
        let facts = G::facts(self.server.as_ref()?.scene());
        (1..).zip(&self.bots).find_map(|(number, (client, _))| {
            Some(format!("on bot {number}, {}", difference(&facts, &G::facts(client.scene()))?))
        })
    }

    /// Plays, lets the game come to rest, and fails unless every bot then agrees with the server.
    pub(super) fn play_and_check(&mut self, time: Duration) -> Result<String> {
        while !self.bots.iter().all(|(client, _)| client.is_connected()) {
            self.frame(true)?;
        }
        self.run_while(|played| played < time)?;
        let mut report = format!("{} played for {time:?}\n", G::NAME);
        for (number, (client, _)) in (1..).zip(&self.bots) {
            let (link, moves) = (client.stats(), client.prediction_stats());
            let [down, up] = [link.bytes_received, link.bytes_sent]
                .map(|bytes| bytes as f64 / time.as_secs_f64());
            let ping = link.ping.as_millis();
            writeln!(
                report,
                "bot {number}: ping {ping} ms, {down:.0} B/s down, {up:.0} B/s up, {} corrections in {} moves",
                moves.corrections, moves.moves
            )?;
        }
        for line in self.bots.first().map(|(client, _)| G::score(client)).unwrap_or_default() {
            writeln!(report, "{}", line.escape_debug())?;
        }
        let start = Instant::now();
        while let Some(divergence) = self.divergence() {
            if signals::count() > 0 {
                return Ok(
                    report + "it was stopped before the bots were compared with the server\n"
                );
            }
            if start.elapsed() > GRACE {
                bail!("diverged: {divergence}");
            }
            self.frame(true)?;
        }
        match self.server {
            Some(_) => writeln!(report, "all {} bots agree with the server", self.bots.len())?,
            None => writeln!(report, "the server is elsewhere, so nothing was compared with it")?,
        }
        Ok(report)
    }
}
