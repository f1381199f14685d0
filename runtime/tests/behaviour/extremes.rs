//! Each setting at its least and its greatest: the game works, or ends for the stated reason.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Cause, Reply, Settings};

use crate::common::*;

const NANO: Duration = Duration::from_nanos(1);
const TIMES: [Duration; 3] = [Duration::ZERO, NANO, Duration::MAX];

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Pawn {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.01))]
    position: [f32; 2],
    #[replicate]
    score: u32,
}

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn walk(&mut self, _cx: &mut Cx<Self>) {
        self.position[0] += 1.0;
    }

    #[rpc(server, reliable, timeout = 1e300)]
    fn shoot(&mut self, cx: &mut Authority<Self>) -> u32 {
        let _ = cx.rewound(cx.id());
        self.score += 1;
        self.score
    }

    #[rpc(server, reliable, timeout = 1e-300)]
    fn hurry(&mut self, _cx: &mut Authority<Self>) -> u32 {
        0
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Pawn>()
}

#[derive(Clone, Debug, Default)]
struct Setup {
    server: ServerConfig,
    client: ClientConfig,
    link: Link,
}

/// Runs until `is_done`, or until the client's connection ends.
fn until(
    sim: &mut Sim,
    client: ClientId,
    mut is_done: impl FnMut(&Client) -> bool,
) -> Result<(), Cause> {
    let is_over = |client: &Client| client.disconnect_reason().is_some();
    sim.run_until(|sim| is_over(sim.client(client)) || is_done(sim.client(client))).unwrap();
    sim.client(client).disconnect_reason().map_or(Ok(()), |reason| Err(reason.cause()))
}

impl Setup {
    /// A login, a move, a call with a result, changed state, a file and a few more ticks.
    fn play(self) -> Result<(), Cause> {
        let mut sim = Sim::new(Server::new(&schema(), self.server), 0);
        let ann = sim.dial_resumable(self.link, self.client);
        until(&mut sim, ann, Client::is_connected)?;
        let pawn = spawn_for(&mut sim, ann, Pawn::default());
        let other = sim.server_mut().spawn(Pawn::default());
        _ = sim.server_mut().set_viewer(ann, pawn);
        _ = sim.server_mut().send_file(ann, "map", 300, &[7; 300][..]);
        until(&mut sim, ann, |client| client.get(pawn).and(client.get(other)).is_some())?;
        let act = |pawn: &mut Pawn, cx: &mut Cx<Pawn>| {
            pawn.walk(cx);
            pawn.shoot(cx)
        };
        let mut reply: Reply<u32> = sim.client_mut(ann).with(pawn, act).unwrap();
        let mut result = None;
        until(&mut sim, ann, |client| {
            result = result.or(reply.poll());
            result.is_some() && client.view(other).is_some() && client.get(pawn).unwrap().score == 1
        })?;
        assert_eq!(result, Some(Ok(1)));
        let mut download = sim.client_mut(ann).drain_downloads().next();
        for _ in 0..5000 {
            sim.run(1);
            download = download.or(sim.client_mut(ann).drain_downloads().next());
            while download.as_mut().and_then(|download| download.next_chunk()).is_some() {}
            if download.as_ref().is_some_and(|download| download.outcome().is_some()) {
                break;
            }
        }
        sim.run(40);
        until(&mut sim, ann, |_| true)?;
        assert!(download.unwrap().outcome().unwrap().is_ok());
        assert_eq!(sim.server().get(pawn).unwrap().position[0], 1.0);
        Ok(())
    }
}

/// Plays every case before it fails, so that one run shows all that are wrong.
#[track_caller]
fn assert_outcomes(cases: impl IntoIterator<Item = (Setup, Result<(), Cause>)>) {
    let mut wrong = String::new();
    for (index, (setup, expected)) in cases.into_iter().enumerate() {
        let outcome = catch_unwind(AssertUnwindSafe(|| setup.clone().play())).ok();
        if outcome != Some(expected) {
            wrong += &format!("case {index}: {outcome:?}, not {expected:?}, with {setup:?}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

fn server() -> ServerConfig {
    ServerConfig::default()
}

fn on_server(server: ServerConfig) -> Setup {
    Setup { server, ..Setup::default() }
}

fn greatest_server() -> ServerConfig {
    server()
        .tick_rate(1000)
        .send_rate(u32::MAX)
        .first_tick(1 << 40)
        .bandwidth(u32::MAX)
        .file_bandwidth(u32::MAX)
        .max_clients(usize::MAX)
        .max_pending_logins(usize::MAX)
        .max_connections_per_address(usize::MAX)
        .max_packets_per_second(u32::MAX)
        .max_calls_per_second(u32::MAX)
        .max_message_bytes(usize::MAX)
        .max_collection_len(u32::MAX)
        .max_depth(u32::MAX)
        .max_backlog_bytes(usize::MAX)
        .max_partial_messages(usize::MAX)
        .resume_grace(Duration::MAX)
        .relevancy_timeout(Duration::MAX)
        .relevancy_interval(Duration::MAX)
        .max_rewind(Duration::MAX)
        .timeout(Duration::MAX)
        .login_timeout(Duration::MAX)
}

fn greatest_client() -> ClientConfig {
    ClientConfig::default().upload(u32::MAX).view_delay(Duration::MAX).timeout(Duration::MAX)
}

#[test]
fn a_game_works_at_any_rates_from_any_first_tick() {
    let mut cases = Vec::new();
    for tick_rate in [1, 30, 1000] {
        for send_rate in [1, 7, u32::MAX] {
            for first_tick in [0, 1, 1 << 40] {
                let config =
                    server().tick_rate(tick_rate).send_rate(send_rate).first_tick(first_tick);
                cases.push((on_server(config), Ok(())));
            }
        }
    }
    assert_outcomes(cases);
}

#[test]
fn a_game_works_with_extreme_settings() {
    let mut servers = vec![
        greatest_server(),
        server().adapt_to_congestion(false),
        // A simulated client has no address.
        server().max_connections_per_address(0),
    ];
    let mut clients = vec![greatest_client(), ClientConfig::default().adaptive_view_delay()];
    for time in TIMES {
        servers.extend([
            server().resume_grace(time),
            server().relevancy_timeout(time),
            server().relevancy_interval(time),
            server().max_rewind(time),
        ]);
        clients.push(ClientConfig::default().view_delay(time));
    }
    for number in [0, 1, u32::MAX] {
        servers.extend([
            server().bandwidth(number),
            server().file_bandwidth(number),
            server().max_message_bytes(number as usize),
            server().max_collection_len(number),
            server().max_depth(number),
            server().max_partial_messages(number as usize),
            server().max_clients(number.max(1) as usize),
            server().max_pending_logins(number.max(1) as usize),
            server().max_calls_per_second(number.max(1)),
        ]);
        clients.push(ClientConfig::default().bandwidth(number));
        clients.push(ClientConfig::default().upload(number));
    }
    let mut setups: Vec<_> = servers.into_iter().map(on_server).collect();
    for client in clients {
        setups.push(Setup { client: client.clone(), ..Setup::default() });
        setups.push(Setup { client, ..on_server(greatest_server().tick_rate(30)) });
    }
    assert_outcomes(setups.into_iter().map(|setup| (setup, Ok(()))));
}

#[test]
fn a_limit_of_zero_lets_nothing_through_and_says_why() {
    let slow = |server| Setup { link: Link::new().rtt(ms(100)), ..on_server(server) };
    let impatient = ClientConfig::default().timeout(Duration::ZERO);
    assert_outcomes([
        (on_server(server().max_clients(0)), Err(Cause::Full)),
        (on_server(server().max_pending_logins(0)), Err(Cause::Full)),
        (on_server(server().max_packets_per_second(0)), Err(Cause::OverLimit)),
        (on_server(server().max_calls_per_second(0)), Err(Cause::OverLimit)),
        (on_server(server().max_backlog_bytes(0)), Err(Cause::Overloaded)),
        (slow(server().timeout(Duration::ZERO)), Err(Cause::TimedOut)),
        (slow(server().login_timeout(Duration::ZERO)), Err(Cause::TimedOut)),
        (Setup { client: impatient, ..slow(server()) }, Err(Cause::TimedOut)),
    ]);
}

#[test]
fn whatever_the_builders_make_can_be_saved_and_loaded() {
    let least = server()
        .bandwidth(0)
        .file_bandwidth(0)
        .max_message_bytes(0)
        .max_partial_messages(0)
        .timeout(NANO);
    for config in [least, greatest_server()] {
        let text = serde_json::to_string(&config).unwrap();
        assert_eq!(serde_json::from_str::<ServerConfig>(&text).unwrap(), config);
    }
    for config in [ClientConfig::default().bandwidth(0).upload(0), greatest_client()] {
        let text = serde_json::to_string(&config).unwrap();
        assert_eq!(serde_json::from_str::<ClientConfig>(&text).unwrap(), config);
    }
}

#[test]
fn an_extreme_link_carries_the_game_or_times_out() {
    let (link, never) = (Link::new, Duration::MAX);
    let passable = [
        link().rtt(NANO).jitter(NANO).duplicate(1.0).reorder(1.0, NANO),
        link().reorder(0.1, never),
        link().burst_loss(1.0, Duration::ZERO),
        link().bandwidth(u32::MAX).queue(never),
        link().bandwidth(u32::MAX).queue(Duration::ZERO),
        link().max_packet_size(128),
        link().max_packet_size(usize::MAX),
        link().schedule(1, [NANO]).rtt(ms(3000)),
        link().schedule(u32::MAX, [NANO]).rtt(ms(3000)),
        link().trace(NANO, [Some(NANO)]),
        link().trace(never, [Some(NANO), None]),
    ];
    let impassable = [
        link().rtt(never),
        link().jitter(never),
        link().reorder(1.0, never),
        link().rtt(never).jitter(never).reorder(1.0, never).duplicate(1.0),
        link().burst_loss(1.0, never),
        link().bandwidth(0),
        link().bandwidth(1).queue(never),
        link().schedule(1, [never]).queue(never),
        link().trace(NANO, [Some(never)]),
    ];
    let over = |link| Setup { link, ..Setup::default() };
    let mut cases = Vec::from(passable.map(|link| (over(link), Ok(()))));
    cases.extend(impassable.map(|link| (over(link), Err(Cause::TimedOut))));
    for size in [0, 1, 127] {
        cases.push((over(link().max_packet_size(size)), Err(Cause::Transport)));
    }
    assert_outcomes(cases);
}

#[test]
fn an_actor_is_replicated_with_extreme_settings() {
    let tiny = f32::from_bits(1);
    let changes: [fn(&mut Settings, f32); 4] = [
        |settings, number| settings.priority = number,
        |settings, number| settings.cull_distance = Some(number),
        |settings, number| (settings.hidden, settings.audible_radius) = (true, Some(number)),
        |settings, number| settings.update_rate = Some(number.max(1.0)),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        for number in [tiny, 1.0, 1e12, f32::MAX] {
            let config = server().first_tick(1 << 40);
            let (mut sim, [ann]) = game_with(&schema(), config, Link::new(), 0);
            let [viewer, pawn] = [(); 2].map(|()| sim.server_mut().spawn(Pawn::default()));
            sim.server_mut().set_viewer(ann, viewer).unwrap();
            sim.server_mut().configure(pawn, |settings| change(settings, number)).unwrap();
            for score in 1..=3 {
                edit(&mut sim, pawn).score = score;
                sim.run(40);
                assert_eq!(copy(&sim, ann, pawn).score, score, "setting {index} at {number}");
            }
            for bad in [0.0, -1.0, f32::NAN, f32::INFINITY].into_iter().filter(|_| index < 3) {
                assert!(sim.server_mut().configure(pawn, |it| change(it, bad)).is_err());
            }
        }
    }
}

#[test]
fn a_simulation_settles_although_relevancy_is_never_checked_again() {
    let config = server().tick_rate(1).relevancy_interval(Duration::MAX);
    let mut sim = Sim::new(Server::new(&schema(), config), 0);
    sim.server_mut().before_tick(|server| assert!(server.tick() < 10_000, "it never ends"));
    sim.settle().unwrap();
}

#[test]
fn the_shortest_timers_take_a_tick_and_the_longest_never_end() {
    let config = greatest_server().relevancy_interval(ms(200));
    let (mut sim, [ann]) = game_with(&schema(), config, Link::new().rtt(ms(50)), 0);
    let pawn = spawn_for(&mut sim, ann, Pawn::default());
    sim.run(100);
    let mut reply = sim.client_mut(ann).with(pawn, |pawn, cx| pawn.hurry(cx)).unwrap();
    // Between two ticks, a timer's delay is added to the time since the last.
    sim.run_frame(Duration::from_micros(300));
    let mortals = TIMES.map(|time| {
        let id = sim.server_mut().spawn(Pawn::default());
        sim.server_mut().configure(id, |settings| settings.lifespan = Some(time)).unwrap();
        sim.server_mut().with(pawn, |_, cx| cx.after(time, |pawn, _| pawn.score += 1)).unwrap();
        id
    });
    sim.run(1);
    assert_eq!(reply.poll(), Some(Err(netrole::ReplyError::TimedOut)));
    for _ in 0..2 {
        assert_eq!(mortals.map(|id| sim.server().get(id).is_some()), [false, false, true]);
        assert_eq!(sim.server().get(pawn).unwrap().score, 2);
        sim.run_frame(Duration::MAX);
    }
}
