//! A machine sleeps, stalls or pauses, and the game carries on afterwards.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netrole::ConnectionEvent;
use netrole::memory::Hub;
use netrole::prelude::*;
use netrole::sim::{Impaired, Link};

use crate::common::*;

const FRAME: Duration = Duration::from_nanos(33_333_334);
const HOUR: Duration = Duration::from_secs(3600);
const SLEEPS: [Duration; 6] =
    [ms(1600), ms(2000), ms(4000), ms(9000), HOUR, Duration::from_secs(3 * 86_400)];

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(predict, interpolate, rewind)]
    steps: f32,
}

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn walk(&mut self, _cx: &mut Cx<Self>) {
        self.steps += 1.0;
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Pawn>()
}

/// A server and a walking client that, unlike those of a `Sim`, are updated separately.
struct Machines {
    server: Server,
    client: Client,
    pawn: Id<Pawn>,
    link_time: Arc<Mutex<Duration>>,
}

impl Machines {
    /// The round trip is 100 ms. Only the client's driver knows how long a packet lay unread.
    fn new(timeout: Duration) -> Self {
        let (hub, link_time) = (Hub::new(), Arc::<Mutex<Duration>>::default());
        let mut server = Server::new(&schema(), ServerConfig::default().timeout(timeout));
        server.listen(hub.listener());
        let time = Arc::clone(&link_time);
        let dial = move || {
            let time = Arc::clone(&time);
            let clock = move || *time.lock().unwrap();
            Ok::<_, Infallible>(Impaired::new(hub.dial(), Link::new().rtt(ms(100)), 0, clock))
        };
        let config = ClientConfig::default().timeout(timeout);
        let Ok(mut client) = Client::resumable(&schema(), config, dial);
        let pawn = server.spawn(Pawn::default());
        client.before_tick(move |client| {
            if client.owner_of(pawn).is_some() {
                _ = client.with(pawn, |pawn, cx| pawn.walk(cx));
            }
        });
        let mut machines = Self { server, client, pawn, link_time };
        machines.run(1);
        machines.server.set_owner(pawn, machines.client.id().unwrap()).unwrap();
        machines.run(10);
        machines
    }

    fn pass(&mut self, time: Duration) {
        let mut now = self.link_time.lock().unwrap();
        *now = now.saturating_add(time.min(1000 * HOUR));
    }

    fn update_client(&mut self, dt: Duration) {
        let before = self.client.server_time();
        self.client.update(dt);
        assert!(self.client.server_time() >= before);
    }

    fn frame(&mut self, dt: Duration) {
        self.pass(dt);
        self.server.update(dt);
        self.update_client(dt);
    }

    fn run(&mut self, seconds: u64) {
        for _ in 0..30 * seconds {
            self.frame(FRAME);
        }
    }

    fn run_client_alone(&mut self, time: Duration) {
        for _ in 0..time.as_millis() / 100 {
            self.pass(ms(100));
            self.update_client(ms(100));
        }
    }

    fn run_server_alone(&mut self, time: Duration) {
        for _ in 0..time.as_millis() / 100 {
            self.pass(ms(100));
            self.server.update(ms(100));
        }
    }

    /// Checks the clock, the views, both pings, the ticks and the moves.
    #[track_caller]
    fn assert_recovers_within(&mut self, seconds: u64) {
        self.run(seconds);
        let steps = |machines: &Self| machines.server.get(machines.pawn).unwrap().steps;
        let steps_before = steps(self);
        for _ in 0..30 * 5 {
            self.frame(FRAME);
            assert_in_step(&self.server, &self.client);
        }
        let walked = steps(self) - steps_before;
        assert!((145.0..=155.0).contains(&walked), "{walked} moves ran in 150 ticks");
        let mut events = self.server.drain_connection_events();
        assert!(!events.any(|event| matches!(event, ConnectionEvent::TooFast(_))));
    }
}

#[track_caller]
fn assert_in_step(server: &Server, client: &Client) {
    assert_eq!(client.disconnect_reason(), None);
    let (time, estimate, view) = (server.server_time(), client.server_time(), client.view_time());
    assert!(estimate.abs_diff(time) < ms(50), "the estimate of {time:?} is {estimate:?}");
    assert!((time - ms(300)..time).contains(&view), "views show {view:?} at {time:?}");
    for link in [client.stats(), server.stats(client.id().unwrap()).unwrap().link] {
        assert!(link.ping < ms(200) && link.jitter < ms(50), "{link:?}");
    }
}

#[test]
fn the_clocks_agree_soon_after_both_machines_sleep() {
    for sleep in SLEEPS.into_iter().chain([Duration::MAX]) {
        // Each of these frames has the pings at another stage.
        for frames in 0..30 {
            println!("{sleep:?} after {frames} frames");
            let mut machines = Machines::new(ms(10_000));
            for _ in 0..frames {
                machines.frame(FRAME);
            }
            machines.frame(sleep);
            machines.assert_recovers_within(1);
        }
    }
}

#[test]
fn packets_in_flight_during_a_sleep_move_neither_the_clock_nor_the_views() {
    for sleep in [ms(2000), HOUR, Duration::MAX] {
        let link = Link::new().rtt(ms(100));
        let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), link, 0);
        let pawn = sim.server_mut().spawn(Pawn::default());
        sim.server_mut().before_tick(move |server| server.get_mut(pawn).unwrap().steps += 1.0);
        sim.run(150);
        sim.run_frame(sleep);
        for _ in 0..90 {
            assert_in_step(sim.server(), sim.client(ann));
            sim.run(1);
        }
    }
}

#[test]
fn a_client_that_slept_alone_catches_up() {
    for sleep in &SLEEPS[..5] {
        println!("{sleep:?}");
        let mut machines = Machines::new(Duration::MAX);
        machines.run_server_alone(*sleep);
        machines.update_client(*sleep);
        machines.assert_recovers_within(1);
    }
}

#[test]
fn a_client_that_slept_alone_is_right_in_its_first_frame() {
    let link = Link::new().rtt(ms(100));
    let config = ServerConfig::default().timeout(Duration::MAX);
    let (mut sim, [ann]) = game_with(&schema(), config, link, 0);
    let pawn = sim.server_mut().spawn(Pawn::default());
    sim.server_mut().before_tick(move |server| server.get_mut(pawn).unwrap().steps += 1.0);
    sim.run(150);
    sim.set_paused(ann, true);
    sim.run(150);
    sim.set_paused(ann, false);
    for _ in 0..90 {
        sim.run(1);
        assert_in_step(sim.server(), sim.client(ann));
    }
}

#[test]
fn the_clock_runs_on_once_the_connection_has_ended() {
    let mut machines = Machines::new(ms(10_000));
    machines.client.disconnect();
    let before = machines.client.server_time();
    for _ in 0..60 {
        machines.update_client(ms(1000));
    }
    assert!((machines.client.server_time() - before).abs_diff(ms(60_000)) < ms(1000));
}

#[test]
fn a_client_waits_for_a_server_that_stalled_alone() {
    for stall in &SLEEPS[..5] {
        println!("{stall:?}");
        let mut machines = Machines::new(Duration::MAX);
        machines.run_client_alone(*stall);
        machines.server.update(*stall);
        machines.assert_recovers_within(stall.as_secs().min(10) + 4);
    }
}

#[test]
fn a_client_waits_for_a_server_that_paused() {
    let mut machines = Machines::new(Duration::MAX);
    for _ in 0..6000 {
        machines.server.update(Duration::ZERO);
        machines.run_client_alone(ms(100));
    }
    machines.run(14);
    assert_in_step(&machines.server, &machines.client);
}

#[test]
fn the_clocks_agree_after_a_sleep_during_a_resume() {
    let mut machines = Machines::new(ms(3000));
    machines.run_client_alone(ms(4000));
    assert!(machines.client.is_resuming());
    machines.pass(HOUR);
    machines.server.update(HOUR + ms(4000));
    machines.update_client(HOUR);
    machines.assert_recovers_within(8);
}
