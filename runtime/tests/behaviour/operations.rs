//! What an operator needs: draining, totals and metrics, and what an admission passes on to `login`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim, SimError};
use netrole::{Admission, Cause, Disconnect, Error, GameMode, Options};

use crate::common::*;

const NOTICE: Duration = Duration::from_secs(20);
const MESSAGE: &str = "Back at noon";

#[derive(Actor, Default)]
struct Hero {
    #[replicate]
    gold: u32,
}

#[methods]
impl Hero {
    fn is_modest(&self, _: &mut Authority<Self>, gold: &u32) -> bool {
        *gold <= 10
    }

    #[rpc(server, reliable, validate = is_modest)]
    fn earn(&mut self, _: &mut Authority<Self>, gold: u32) {
        self.gold += gold;
    }

    #[rpc(client, reliable)]
    fn read(&mut self, cx: &mut Cx<Self>, scroll: Vec<u8>) {
        note(cx, scroll.len());
    }
}

/// The gold with which a new hero starts.
struct Purse(u32);

/// A client's name is its account, and some names say what `pre_login` does.
#[derive(Default)]
struct Inn {
    asked: Vec<ClientId>,
    logouts: Vec<(ClientId, Disconnect)>,
}

impl GameMode for Inn {
    fn pre_login(
        &mut self,
        server: &mut Server,
        client: ClientId,
        options: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        self.asked.push(client);
        match options.get("name") {
            Some("slow") => return Admission::Defer,
            Some("rich") => server.set_login_data(client, Purse(500)).unwrap(),
            Some("janitor") => server.drain(NOTICE, MESSAGE),
            _ => {}
        }
        Admission::Accept
    }

    fn login(&mut self, server: &mut Server, client: ClientId, options: &Options) -> Option<AnyId> {
        assert!(server.take_login_data::<String>(client).is_none());
        let gold = server.take_login_data(client).map_or(0, |Purse(gold)| gold);
        let returning = server.set_account(client, options.get("name")?).unwrap().pop();
        Some(returning.unwrap_or_else(|| server.spawn(Hero { gold }).any()))
    }

    fn logout(&mut self, _: &mut Server, client: ClientId, reason: &Disconnect) {
        self.logouts.push((client, reason.clone()));
    }
}

fn schema() -> Schema {
    Schema::new("inn").with::<Hero>()
}

fn open(mut server: Server, seed: u64) -> Sim {
    server.set_game_mode(Inn::default(), &Options::new());
    Sim::new(server, seed)
}

fn new_inn(seed: u64) -> Sim {
    open(Server::new(&schema(), ServerConfig::default()), seed)
}

fn inn(sim: &Sim) -> &Inn {
    sim.server().game_mode().unwrap()
}

fn named(name: &str) -> ClientConfig {
    ClientConfig::default().options(Options::new().with("name", name))
}

fn hero_of(sim: &mut Sim, client: ClientId) -> Id<Hero> {
    sim.run_until(|sim| sim.client(client).owned::<Hero>().next().is_some()).unwrap();
    sim.client(client).owned().next().unwrap()
}

fn join(sim: &mut Sim, link: Link, name: &str) -> (ClientId, Id<Hero>) {
    let client = sim.dial_resumable(link, named(name));
    (client, hero_of(sim, client))
}

fn deferred(sim: &mut Sim, link: Link) -> ClientId {
    let client = sim.dial(link, named("slow"));
    sim.run_until(|sim| inn(sim).asked.contains(&client)).unwrap();
    client
}

fn earn(sim: &mut Sim, (client, hero): (ClientId, Id<Hero>), gold: u32) {
    sim.client_mut(client).with(hero, |hero, cx| hero.earn(cx, gold)).unwrap();
}

fn ending_of(sim: &mut Sim, client: ClientId) -> Disconnect {
    sim.run_until(|sim| sim.client(client).disconnect_reason().is_some()).unwrap();
    sim.client(client).disconnect_reason().unwrap().clone()
}

fn shutdown() -> Disconnect {
    Disconnect::new(Cause::Shutdown, MESSAGE)
}

#[track_caller]
fn assert_is_warned(sim: &mut Sim, client: ClientId, deadline: Duration) {
    sim.run_until(|sim| sim.client(client).shutdown_warning().is_some()).unwrap();
    let warning = sim.client(client).shutdown_warning().unwrap();
    assert_eq!(warning.message, MESSAGE);
    assert!(warning.time_left.abs_diff(deadline - sim.elapsed()) < ms(300), "{warning:?}");
}

#[test]
fn players_are_warned_play_on_and_are_logged_out_with_their_actors_kept() {
    for seed in seeds(12) {
        let mut sim = new_inn(seed);
        let players = ["ann", "bob"].map(|name| join(&mut sim, terrible(), name));
        assert_eq!(sim.client(players[0].0).shutdown_warning(), None);
        let deadline = sim.elapsed() + NOTICE;
        sim.server_mut().drain(NOTICE, MESSAGE);
        for player in players {
            assert_is_warned(&mut sim, player.0, deadline);
            earn(&mut sim, player, 7);
        }
        sim.run(150);
        assert_is_warned(&mut sim, players[0].0, deadline);

        sim.run_until(|sim| sim.server().is_drained()).unwrap();
        assert!((deadline - ms(1)..deadline + ms(100)).contains(&sim.elapsed()));
        assert_eq!(inn(&sim).logouts, players.map(|(client, _)| (client, shutdown())));
        for (client, _) in players {
            assert_eq!(ending_of(&mut sim, client), shutdown());
            assert_eq!(sim.client(client).shutdown_warning(), None);
        }

        let mut file = Vec::new();
        sim.server().save(&mut file).unwrap();
        let mut sim =
            open(Server::restore(&schema(), ServerConfig::default(), &file[..]).unwrap(), seed);
        let (bob, hero) = join(&mut sim, terrible(), "bob");
        assert_eq!((hero, copy(&sim, bob, hero).gold), (players[1].1, 7));
    }
}

#[test]
fn a_server_is_drained_as_soon_as_its_last_player_has_left() {
    let mut sim = new_inn(0);
    assert!(!sim.server().is_drained());
    let (ann, _) = join(&mut sim, Link::new(), "ann");
    sim.server_mut().drain(Duration::MAX, MESSAGE);
    sim.run(100);
    assert!(sim.client(ann).shutdown_warning().unwrap().time_left > Duration::from_secs(1 << 40));
    assert!(!sim.server().is_drained());
    sim.client_mut(ann).disconnect();
    sim.run(2);
    assert!(sim.server().is_drained());
    assert_eq!(inn(&sim).logouts, [(ann, Disconnect::new(Cause::Left, ""))]);
}

#[test]
fn nobody_new_is_admitted_however_far_their_login_had_come() {
    for seed in seeds(12) {
        let mut sim = new_inn(seed);
        let [waiting, admitted] = [(); 2].map(|()| deferred(&mut sim, terrible()));
        let dialling = sim.dial(terrible(), named("ann"));
        sim.server_mut().admit(admitted).unwrap();
        sim.server_mut().drain(NOTICE, MESSAGE);
        let late = sim.dial_resumable(terrible(), named("bob"));
        for client in [waiting, admitted, dialling, late] {
            assert_eq!(ending_of(&mut sim, client), shutdown());
        }
        assert_eq!(inn(&sim).asked, [waiting, admitted]);
        assert_eq!(sim.server_mut().admit(waiting), Err(Error::NoSuchClient(waiting)));
        let totals = sim.server().totals();
        assert_eq!((totals.joins, totals.refusals[&Cause::Shutdown]), (0, 4));
    }
}

#[test]
fn a_client_whose_pre_login_begins_the_drain_is_refused_too() {
    let refusal = new_inn(0).connect_with(Link::new(), named("janitor"));
    assert!(matches!(refusal, Err(SimError::NotAdmitted(reason)) if reason == shutdown()));
}

#[test]
fn a_player_who_was_cut_off_resumes_and_learns_the_true_time_left() {
    for seed in seeds(12) {
        let mut sim = new_inn(seed);
        let (ann, hero) = join(&mut sim, terrible(), "ann");
        sim.settle().unwrap();
        sim.set_link(ann, cut());
        sim.break_connection(ann);
        let deadline = sim.elapsed() + NOTICE;
        sim.server_mut().drain(NOTICE, MESSAGE);
        sim.run(120);
        assert!(sim.server().is_interrupted(ann) && !sim.server().is_drained());
        sim.set_link(ann, terrible());
        assert_is_warned(&mut sim, ann, deadline);

        sim.break_connection(ann);
        earn(&mut sim, (ann, hero), 3);
        sim.run_until(|sim| copy(sim, ann, hero).gold == 3).unwrap();
        assert_is_warned(&mut sim, ann, deadline);
    }
}

#[test]
fn a_player_who_is_back_only_after_the_notice_is_told_why_it_is_over() {
    let mut sim = new_inn(0);
    let (ann, hero) = join(&mut sim, Link::new(), "ann");
    sim.set_link(ann, cut());
    sim.break_connection(ann);
    sim.server_mut().drain(ms(2000), MESSAGE);
    assert!(sim.run_until(|sim| sim.server().is_drained()).unwrap() < ms(2100));
    assert_eq!(sim.server().kept_for("ann").collect::<Vec<_>>(), [hero.any()]);
    sim.set_link(ann, Link::new());
    assert_eq!(ending_of(&mut sim, ann), shutdown());
}

#[test]
fn another_call_replaces_the_notice_which_runs_on_in_a_pause() {
    let mut sim = new_inn(0);
    let (ann, _) = join(&mut sim, Link::new(), "ann");
    sim.server_mut().set_paused(true);
    sim.server_mut().drain(NOTICE, "€".repeat(1000));
    sim.run(5);
    assert_eq!(sim.client(ann).shutdown_warning().unwrap().message, "€".repeat(333));

    let deadline = sim.elapsed() + ms(1000);
    sim.server_mut().drain(ms(1000), MESSAGE);
    sim.run(5);
    assert_is_warned(&mut sim, ann, deadline);
    assert_eq!(ending_of(&mut sim, ann), shutdown());
    assert!(sim.elapsed() < deadline + ms(150));
}

#[test]
fn what_an_admission_has_found_out_reaches_that_clients_login() {
    for seed in seeds(4) {
        let mut sim = new_inn(seed);
        let slow = deferred(&mut sim, terrible());
        let [rich, poor] = ["rich", "poor"].map(|name| join(&mut sim, terrible(), name));
        sim.server_mut().admit_with(slow, Purse(40)).unwrap();
        assert_eq!(sim.server_mut().admit_with(slow, Purse(41)), Err(Error::NoSuchClient(slow)));
        let heroes = [hero_of(&mut sim, slow), rich.1, poor.1];
        assert_eq!(heroes.map(|hero| sim.server().get(hero).unwrap().gold), [40, 500, 0]);
        assert_eq!(sim.server_mut().set_login_data(slow, Purse(1)), Err(Error::NoSuchClient(slow)));
    }
}

#[test]
fn login_data_that_nobody_takes_is_dropped() {
    let (mut sim, data) = (new_inn(0), Arc::new(()));
    let [admitted, refused] = [(); 2].map(|()| deferred(&mut sim, Link::new()));
    sim.server_mut().admit_with(admitted, Arc::clone(&data)).unwrap();
    sim.server_mut().set_login_data(refused, Arc::clone(&data)).unwrap();
    sim.server_mut().refuse(refused, "no").unwrap();
    assert_eq!(Arc::strong_count(&data), 3);
    sim.run(1);
    assert_eq!(Arc::strong_count(&data), 1);
}

#[test]
fn totals_say_who_is_there_and_what_waits_for_them() {
    let mut sim = new_inn(0);
    let [(ann, hero), _] = ["ann", "bob"].map(|name| join(&mut sim, terrible(), name));
    sim.settle().unwrap();
    deferred(&mut sim, Link::new());
    sim.set_link(ann, cut());
    sim.break_connection(ann);
    sim.server_mut().with(hero, |hero, cx| hero.read(cx, Rng::new(0).bytes(5000))).unwrap();
    sim.run(5);
    let totals = sim.server().totals();
    assert_eq!([totals.clients, totals.interrupted, totals.pending, totals.actors], [2, 1, 1, 2]);
    assert!((5000..5100).contains(&totals.backlog_bytes), "{totals:?}");

    sim.set_link(ann, terrible());
    sim.run_until(|sim| sim.server().totals().backlog_bytes == 0).unwrap();
    assert_eq!(sim.server().totals().interrupted, 0);
    assert_eq!(log(&mut sim, ann), ["5000"]);
}

#[test]
fn counts_never_fall_through_resumes_and_departures() {
    for seed in seeds(4) {
        let mut sim = new_inn(seed);
        let [ann, bob] = ["ann", "bob"].map(|name| join(&mut sim, terrible(), name));
        earn(&mut sim, ann, 1000);
        sim.settle().unwrap();
        let mut last = sim.server().totals();
        let stats = [ann.0, bob.0].map(|client| sim.server().stats(client).unwrap().link);
        assert_eq!(last.bytes_sent, stats[0].bytes_sent + stats[1].bytes_sent);
        assert_eq!(last.bytes_received, stats[0].bytes_received + stats[1].bytes_received);
        for tick in 0..300 {
            match tick {
                10 => sim.break_connection(ann.0),
                200 => sim.server_mut().kick(ann.0, "enough").unwrap(),
                250 => sim.server_mut().drain(Duration::ZERO, MESSAGE),
                _ => {}
            }
            sim.run(1);
            let totals = sim.server().totals();
            assert!(
                totals.bytes_sent >= last.bytes_sent
                    && totals.bytes_received >= last.bytes_received
            );
            last = totals;
        }
        assert_eq!((last.clients, last.joins, last.rejected), (0, 2, 1));
        assert_eq!(last.departures, [(Cause::Kicked, 1), (Cause::Shutdown, 1)].into());
    }
}

#[test]
#[cfg(feature = "metrics")]
fn a_recorder_gets_each_servers_ticks_and_totals() {
    let recorder = metrics_exporter_prometheus::PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        let [mut busy, mut idle, mut unnamed] = [0, 1, 2].map(new_inn);
        busy.server_mut().publish_metrics("busy");
        idle.server_mut().publish_metrics("idle");
        let ann = join(&mut busy, terrible(), "ann");
        earn(&mut busy, ann, 1000);
        let refused = deferred(&mut busy, Link::new());
        busy.server_mut().refuse(refused, "no").unwrap();
        busy.settle().unwrap();
        busy.run(40);
        idle.run(10);
        idle.run_frame(ms(500));
        unnamed.run(40);
    });
    let text = recorder.handle().render();
    let value = |series: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix(series));
        line.unwrap_or_else(|| panic!("no {series} in {text}")).trim().parse::<f64>().unwrap()
    };
    assert_eq!(value(r#"netrole_clients{server="busy"}"#), 1.0);
    assert_eq!(value(r#"netrole_clients{server="idle"}"#), 0.0);
    assert_eq!(value(r#"netrole_refusals_total{server="busy",cause="Refused"}"#), 1.0);
    assert_eq!(value(r#"netrole_refused_calls_total{server="busy",reason="rejected"}"#), 1.0);
    assert!(value(r#"netrole_sent_bytes_total{server="busy"}"#) > 0.0);
    assert_eq!(value(r#"netrole_ticks_total{server="idle"}"#), 25.0);
    assert_eq!(value(r#"netrole_tick_seconds_count{server="idle"}"#), 25.0);
    assert!(value(r#"netrole_tick_seconds_sum{server="idle"}"#) > 0.0);
    assert_eq!(text.matches("\nnetrole_ticks_total").count(), 2);
}
