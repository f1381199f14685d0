//! The game's server and clients over the in-memory link.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};
use netrole::Options;
use netrole::prelude::*;

use super::actors::{self, Creature, Effect, Grenade, Player, Rocket, Soldier, Vehicle};
use super::bot::Bot;
use super::budget::{BANDWIDTH, Budget};
use super::check::check;
use super::map;
use super::mode::{IsPlaying, Teams};
use crate::link::Arrivals;
use crate::measure::{MAX_REST_TICKS, Run};
use crate::{Network, TICK, TICK_RATE};

pub struct GameRun {
    server: Option<Server>,
    clients: Vec<Client>,
    tick: Arc<AtomicU64>,
    /// Of each client.
    budgets: Vec<Budget>,
    /// Both are summed over the clients.
    measured_ticks: u64,
    short_ticks: u64,
}

impl GameRun {
    pub fn new(count: usize, network: Network, config: ServerConfig) -> Self {
        let (schema, tick) = (actors::schema(), Arc::default());
        let mut server = Server::new(&schema, config.tick_rate(TICK_RATE).bandwidth(BANDWIDTH));
        map::populate(&mut server);
        server.set_game_mode(Teams, &Options::new());
        let (arrivals, clients) = (0..count)
            .map(|seat| {
                let [server_end, client_end] = network.pair(seat, count, &tick);
                let options = Options::new().with("seat", seat.to_string());
                let config = ClientConfig::default().options(options);
                let mut client = Client::new(&schema, config, client_end);
                let mut bot = Bot::new(seat);
                client.before_tick(move |client| bot.tick(client));
                (server_end, client)
            })
            .unzip();
        server.listen(Arrivals(arrivals));
        Self {
            server: Some(server),
            clients,
            tick,
            budgets: vec![Budget::default(); count],
            measured_ticks: 0,
            short_ticks: 0,
        }
    }

    pub fn short_share(&self) -> f64 {
        self.short_ticks as f64 / self.measured_ticks as f64
    }

    /// By a client's scoreboard, since the server is dropped to be weighed.
    pub fn deaths(&self) -> u32 {
        self.clients[0].iter::<Player>().map(|(_, player)| u32::from(player.deaths)).sum()
    }

    fn server(&self) -> &Server {
        self.server.as_ref().expect("it is dropped last")
    }

    fn server_mut(&mut self) -> &mut Server {
        self.server.as_mut().expect("it is dropped last")
    }

    fn set_playing(&mut self, is_playing: bool) {
        self.server_mut().insert_resource(IsPlaying(is_playing));
        for client in &mut self.clients {
            client.insert_resource(IsPlaying(is_playing));
        }
    }

    fn bytes_sent_to(&self, client: &Client) -> u64 {
        let stats = client.id().and_then(|id| self.server().stats(id));
        stats.map_or(0, |stats| stats.link.bytes_sent)
    }

    fn check_clients(&self) -> Result<()> {
        for (seat, client) in self.clients.iter().enumerate() {
            check(self.server(), client).with_context(|| format!("client {seat}"))?;
        }
        Ok(())
    }

    fn check_errors(&mut self) -> Result<()> {
        let on_server = self.server_mut().drain_errors();
        match on_server.chain(self.clients.iter_mut().flat_map(Client::drain_errors)).next() {
            Some(error) => bail!("netrole reported: {error}"),
            None => Ok(()),
        }
    }
}

/// Reads what a renderer would.
fn draw<A: Actor>(client: &Client) {
    for (id, _) in client.iter::<A>() {
        black_box(client.view(id));
    }
}

impl Run for GameRun {
    /// Long enough for the first deaths and respawns, so that measuring starts in the midst of play.
    const WARM_UP_TICKS: usize = 15 * TICK_RATE as usize;

    fn clients(&self) -> usize {
        self.clients.len()
    }

    fn advance(&mut self) {
        self.set_playing(true);
    }

    fn after_tick(&mut self, is_measured: bool) {
        for seat in 0..self.clients.len() {
            let bytes_sent = self.bytes_sent_to(&self.clients[seat]);
            let is_short = self.budgets[seat].record(bytes_sent);
            self.measured_ticks += u64::from(is_measured);
            self.short_ticks += u64::from(is_measured && is_short);
        }
    }

    fn server_tick(&mut self) {
        self.tick.fetch_add(1, Ordering::Relaxed);
        self.server_mut().update(TICK);
    }

    fn client_ticks(&mut self) {
        for client in &mut self.clients {
            client.update(TICK);
            black_box(client.drain_events::<Effect>().count());
            draw::<Soldier>(client);
            draw::<Creature>(client);
            draw::<Vehicle>(client);
            draw::<Rocket>(client);
            draw::<Grenade>(client);
        }
    }

    fn bytes_sent(&self) -> u64 {
        self.clients.iter().map(|client| self.bytes_sent_to(client)).sum()
    }

    /// Timers and lifespans still run at rest, so all clients must be right in the same tick.
    fn converge(&mut self) -> Result<()> {
        self.set_playing(false);
        for _ in 0..MAX_REST_TICKS {
            if self.check_clients().is_ok() {
                break;
            }
            self.server_tick();
            self.client_ticks();
            self.after_tick(false);
        }
        self.check_errors()?;
        self.check_clients()
    }

    fn drop_server(&mut self) {
        self.server = None;
    }
}
