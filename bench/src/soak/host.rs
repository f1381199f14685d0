//! Sets up a game's server, and the one client that is in on its secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Admission, Disconnect, GameMode, Options, SpawnOptions};

use super::actors::{
    self, Backpack, Balloon, Beats, Carousel, Drifter, Hourglass, INSIDERS, Metronome, Referee,
    Runner, Unit,
};
use super::guest::load_level;
use super::model::is_in_sight;
use super::script::{MAX_CALLS_PER_SECOND, Setup, TIMEOUT, ms};
use super::witness::Delays;

const RELEVANCY_INTERVAL: Duration = ms(200);
/// A page has 4,096 slots.
const NEARLY_A_PAGE: usize = 4072;

/// How far the server has got, and the units that it has there.
pub struct Moment {
    pub tick: u64,
    pub units: BTreeSet<Id<Unit>>,
}

impl Moment {
    pub fn now(server: &Server) -> Self {
        Self { tick: server.tick(), units: server.iter::<Unit>().map(|(id, _)| id).collect() }
    }

    /// When `client` left, which may be in the middle of an update.
    pub fn of_departure(server: &mut Server, client: ClientId) -> Self {
        server.resource_mut::<Departures>().unwrap().0.remove(&client).unwrap()
    }
}

#[derive(Default)]
struct Departures(BTreeMap<ClientId, Moment>);

/// Makes those wait who ask to, until their guest has them admitted.
struct Doorman;

impl GameMode for Doorman {
    fn pre_login(
        &mut self,
        _: &mut Server,
        _: ClientId,
        options: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        if options.get("wait").is_some() { Admission::Defer } else { Admission::Accept }
    }

    fn login(&mut self, server: &mut Server, client: ClientId, options: &Options) -> Option<AnyId> {
        server.set_account(client, options.get("account")?).unwrap();
        None
    }

    fn logout(&mut self, server: &mut Server, client: ClientId, _: &Disconnect) {
        let now = Moment::now(server);
        server.resource_mut::<Departures>().unwrap().0.insert(client, now);
    }
}

pub fn config(setup: &Setup) -> ServerConfig {
    ServerConfig::default()
        .tick_rate(setup.tick_rate)
        .send_rate(setup.send_rate)
        .first_tick(setup.first_tick)
        .parallel(setup.is_parallel)
        .relevancy_interval(RELEVANCY_INTERVAL)
        .relevancy_timeout(setup.relevancy_timeout)
        .timeout(TIMEOUT)
        .resume_grace(setup.resume_grace)
        .max_rewind(ms(2000))
        .max_calls_per_second(MAX_CALLS_PER_SECOND)
}

/// Gives a server all that is not part of its world.
pub fn equip(server: &mut Server, setup: &Setup, beats: Beats) {
    actors::prepare_server(server);
    Metronome::count(server, beats);
    server.insert_resource(Departures::default());
    server.set_game_mode(Doorman, &Options::new());
    if setup.has_sight_test {
        let flat = |[x, y, _]: [f32; 3]| [x, y];
        server.set_sight_test(move |_, it| is_in_sight(flat(it.eye), flat(it.location)));
    }
    if setup.has_priority_function {
        server.set_priority_function(|_, it| it.priority + it.displacement.unwrap_or(1.0));
    }
}

fn server(setup: &Setup) -> Server {
    let mut server = Server::new(&actors::schema(setup.has_rink), config(setup));
    equip(&mut server, setup, Beats::default());
    for _ in 0..if setup.has_two_pages { NEARLY_A_PAGE } else { 1 } {
        server.spawn(Referee);
    }
    server.spawn(Runner::default());
    server.spawn(Drifter::default());
    Carousel::build(&mut server);
    server.spawn(Metronome);
    server.spawn(Balloon::default());
    if setup.has_rink {
        server.spawn(Hourglass::default());
    }
    server
}

/// Its account keeps its group, its viewer and its backpack over a restart.
pub fn dial_insider(sim: &mut Sim, setup: &Setup) -> ClientId {
    let config = ClientConfig::default().options(Options::new().with("account", "insider"));
    let insider = sim.dial(Link::new(), config);
    let client = sim.client_mut(insider);
    actors::prepare_client(client, setup.has_rink);
    load_level(client);
    insider
}

/// Returns the insider and its backpack too. The insider gives no input, so what it is sent cannot
/// rightly change what the guests are.
pub fn start(setup: &Setup) -> (Sim, ClientId, Id<Backpack>) {
    let mut sim = Sim::new(server(setup), setup.seed);
    let insider = dial_insider(&mut sim, setup);
    sim.run_until(|sim| sim.client(insider).is_connected()).unwrap();
    let server = sim.server_mut();
    server.drain_connection_events().for_each(drop);
    server.join_group(insider, INSIDERS).unwrap();
    let backpack =
        server.spawn_with(Backpack::default(), SpawnOptions::new().owner(insider)).unwrap();
    (sim, insider, backpack)
}

pub fn delays(setup: &Setup) -> Delays {
    let ticks = |time: Duration| (time.as_secs_f64() * f64::from(setup.tick_rate)).ceil() as u64;
    let send = u64::from(setup.tick_rate.div_ceil(setup.send_rate)) + ticks(setup.frame);
    let scan = 2 * send + ticks(RELEVANCY_INTERVAL);
    Delays { send, scan, linger: 2 * scan + ticks(setup.relevancy_timeout) }
}
