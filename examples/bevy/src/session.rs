//! A server and bots without a window, in real time.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bevy::prelude::*;
use netrole::sim::{Impaired, Link};
use netrole_bevy::prelude::*;
use netrole_quic::{QuicListener, Trust};

use crate::bot::{self, Resting};
use crate::check::difference;
use crate::rules::{self, Player};

const FRAME: Duration = Duration::from_micros(16_667);
/// How long the bodies get to stop and the clients to agree.
const MAX_REST: Duration = Duration::from_secs(30);

/// How a client reaches a server, on a link that is as much worse as `link` says.
#[derive(Clone)]
pub struct Route {
    pub address: String,
    pub trust: Trust,
    pub link: Link,
}

impl Route {
    pub fn connect(&self, seed: u64) -> Result<Connect> {
        let (connection, start) =
            (netrole_quic::connect(&self.address, self.trust.clone())?, Instant::now());
        let connection =
            Impaired::new(connection, self.link.clone(), seed, move || start.elapsed());
        Ok(Connect::new(ClientConfig::default(), connection))
    }
}

pub struct Session {
    server: Option<App>,
    bots: Vec<App>,
}

fn app(role: impl Resource) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, rules::plugin, bot::plugin)).insert_resource(role).finish();
    app
}

impl Session {
    /// It has a server if there is a `listener`.
    pub fn new(listener: Option<QuicListener>, route: &Route, bots: u64) -> Result<Self> {
        let server = listener.map(|listener| app(Serve::new(rules::config()).listen(listener)));
        let bots = (1..=bots).map(|seed| Ok(app(route.connect(seed)?))).collect::<Result<_>>()?;
        Ok(Self { server, bots })
    }

    /// Runs frames for as long as `goes_on`, which is given the time so far.
    pub fn run_while(&mut self, mut goes_on: impl FnMut(&Self, Duration) -> bool) -> Result<()> {
        let start = Instant::now();
        while goes_on(self, start.elapsed()) {
            let next = Instant::now() + FRAME;
            self.server.iter_mut().chain(&mut self.bots).for_each(App::update);
            if let Some(reason) = self.clients().find_map(|client| client.disconnect_reason()) {
                bail!("a bot was disconnected: {reason}");
            }
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
        }
        Ok(())
    }

    fn clients(&self) -> impl Iterator<Item = &NetClient> {
        self.bots.iter().filter_map(|bot| bot.world().get_resource())
    }

    fn fault(&self) -> Option<String> {
        if !self.clients().all(|client| client.is_connected()) {
            return Some("a bot has not connected".into());
        }
        let server = self.server.as_ref()?.world();
        let difference = self.bots.iter().find_map(|bot| difference(server, bot.world()))?;
        Some(format!("a client has diverged: {difference}"))
    }

    /// Plays, lets the world come to rest, and fails unless each bot agrees with the server, if that is here.
    pub fn play_and_check(mut self, time: Duration) -> Result<String> {
        self.run_while(|_, played| played < time)?;
        let mut report = String::new();
        for (bot, client) in self.bots.iter().zip(self.clients()) {
            let mine = bot.world().iter_entities().filter(|entity| entity.contains::<Owned>());
            let score: u32 = mine.filter_map(|entity| Some(entity.get::<Player>()?.score)).sum();
            let (link, seconds) = (client.stats(), time.as_secs_f64());
            writeln!(
                report,
                "bot: score {score}, ping {} ms, {:.0} B/s down, {:.1} rollbacks a second",
                link.ping.as_millis(),
                link.bytes_received as f64 / seconds,
                client.prediction_stats().rollbacks as f64 / seconds,
            )?;
        }
        self.bots.iter_mut().for_each(|bot| _ = bot.insert_resource(Resting));
        self.run_while(|session, rested| rested < MAX_REST && session.fault().is_some())?;
        match (self.fault(), self.server) {
            (Some(fault), _) => bail!(fault),
            (None, Some(_)) => Ok(report + "every client agrees with the server\n"),
            (None, None) => Ok(report),
        }
    }
}
