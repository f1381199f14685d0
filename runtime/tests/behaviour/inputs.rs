//! Moves that are missing, finer than the wire, or at work on other actors.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Raft {
    #[replicate(predict, quantize(step = 0.01))]
    x: f32,
    #[replicate(predict)]
    idle_ticks: u32,
}

#[methods]
impl Raft {
    #[rpc(server, predicted, missing = repeat)]
    fn row(&mut self, cx: &mut Cx<Self>, speed: u8) {
        self.x += f32::from(speed) * cx.dt();
    }

    #[rpc(server, predicted, missing = default, wait = 0.2)]
    fn steer(&mut self, _: &mut Cx<Self>, is_steered: bool) {
        self.idle_ticks += u32::from(!is_steered);
    }
}

/// It has nothing that needs the server's timeline.
#[derive(Actor, Default)]
struct Runner {
    #[replicate(predict)]
    laps: u32,
    #[replicate(predict, quantize(range = 0.0..=100.0, bits = 8))]
    stamina: f32,
}

#[methods]
impl Runner {
    #[rpc(server, predicted)]
    fn breathe(&mut self, cx: &mut Cx<Self>, per_second: i8) {
        self.stamina = (self.stamina + f32::from(per_second) * cx.dt()).clamp(0.0, 100.0);
    }

    #[rpc(server, predicted)]
    fn push(&mut self, cx: &mut Cx<Self>, id: Id<Barrel>) {
        let is_replaying = cx.is_replaying();
        if let Some(barrel) = cx.get_mut(id).filter(|barrel| !barrel.is_bolted && !is_replaying) {
            barrel.x += 1;
        }
    }
}

#[derive(Actor, Default)]
#[actor(update_rate = 5)]
struct Barrel {
    #[replicate]
    x: u32,
    is_bolted: bool,
}

fn owning<A: Actor>(link: Link, config: ClientConfig) -> (Sim, ClientId, Id<A>) {
    let schema = Schema::new("river").with::<A>().with::<Barrel>();
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 0);
    let ann = sim.connect_with(link, config).unwrap();
    let id = spawn_for(&mut sim, ann, A::default());
    sim.run(90);
    (sim, ann, id)
}

fn afloat(link: Link) -> (Sim, ClientId, Id<Raft>) {
    owning(link, ClientConfig::default())
}

/// One that goes by its own moves, and one that an input delay has put on the server's timeline.
fn runners() -> [(Sim, ClientId, Id<Runner>); 2] {
    [0, 30].map(|delay| owning(lag(), ClientConfig::default().input_delay(ms(delay))))
}

fn lag() -> Link {
    Link::new().rtt(ms(150))
}

/// The server's steps of the raft in each of the next ticks.
fn steps(sim: &mut Sim, raft: Id<Raft>, ticks: usize) -> Vec<u32> {
    let mut next = || {
        let before = sim.server().get(raft).unwrap().x;
        sim.run(1);
        ((sim.server().get(raft).unwrap().x - before) * 5.0).round() as u32
    };
    (0..ticks).map(|_| next()).collect()
}

fn keep_rowing(sim: &mut Sim, ann: ClientId, raft: Id<Raft>) {
    sim.client_mut(ann)
        .before_tick(move |client| client.with(raft, |raft, cx| raft.row(cx, 6)).unwrap());
    sim.run(30);
}

#[test]
fn a_raft_whose_driver_stalls_stops_only_for_the_wait_and_never_jumps() {
    let (mut sim, ann, raft) = afloat(lag());
    keep_rowing(&mut sim, ann, raft);
    sim.set_paused(ann, true);
    let mut seen = steps(&mut sim, raft, 18);
    sim.set_paused(ann, false);
    seen.extend(steps(&mut sim, raft, 40));
    let count = |step| seen.iter().filter(|seen| **seen == step).count();
    assert_eq!([count(0), count(1)], [3, 55], "{seen:?}");
    let stats = sim.server().stats(ann).unwrap();
    assert!(stats.stand_ins >= 12 && stats.moves_refused == stats.stand_ins + 3, "{stats:?}");
    assert_eq!(sim.client(ann).prediction_stats().corrections, 1, "for the wait");
}

#[test]
fn moves_that_are_later_for_good_get_in_again_and_a_repeat_lasts_a_second() {
    let (mut sim, ann, raft) = afloat(lag());
    keep_rowing(&mut sim, ann, raft);
    sim.set_link(ann, Link::new().rtt(ms(900)));
    sim.run(150);
    let before = sim.server().stats(ann).unwrap();
    assert_eq!(steps(&mut sim, raft, 30), [1; 30]);
    assert_eq!(sim.server().stats(ann).unwrap().moves, before.moves + 30);
    sim.set_paused(ann, true);
    sim.run(120);
    assert_eq!(sim.server().stats(ann).unwrap().stand_ins, before.stand_ins + 30);
}

#[test]
fn withholding_moves_for_a_burst_gains_nothing() {
    let (mut sim, ann, raft) = afloat(Link::new());
    keep_rowing(&mut sim, ann, raft);
    let mut total = 0;
    for round in 0..20 {
        sim.set_paused(ann, round % 2 == 0);
        total += steps(&mut sim, raft, 25).iter().sum::<u32>();
    }
    assert!((470..=500).contains(&total), "{total}");
}

#[test]
fn a_missing_move_gets_its_default_arguments_until_the_actor_changes_hands() {
    let (mut sim, ann, raft) = afloat(Link::new());
    sim.client_mut(ann).with(raft, |raft, cx| raft.steer(cx, true)).unwrap();
    sim.run_until(|sim| sim.server().stats(ann).unwrap().moves == 1).unwrap();
    sim.run(6 + 100);
    assert_eq!(sim.server().get(raft).unwrap().idle_ticks, 100);
    sim.server_mut().clear_owner(raft).unwrap();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, raft).idle_ticks, 100);
}

#[test]
fn stamina_in_eight_bits_comes_back_at_its_own_rate() {
    for (rate, expected) in [(5, 25.0), (6, 30.0)] {
        for (mut sim, ann, id) in runners() {
            edit(&mut sim, id).stamina = 10.0;
            sim.settle().unwrap();
            for tick in 0..180 {
                let rate = if tick < 30 { -15 } else { rate };
                sim.client_mut(ann).with(id, |it, cx| it.breathe(cx, rate)).unwrap();
                sim.run(1);
            }
            sim.settle().unwrap();
            assert_eq!(sim.server().get(id).unwrap().stamina.round(), expected);
            assert_eq!(sim.client(ann).prediction_stats().corrections, 1, "for the server's 10");
        }
    }
}

#[test]
fn the_remainder_that_a_correction_loses_causes_no_more_of_them() {
    for (mut sim, ann, id) in runners() {
        for tick in 0..300 {
            sim.client_mut(ann).with(id, |it, cx| it.breathe(cx, 5)).unwrap();
            edit(&mut sim, id).laps = u32::from(tick > 20);
            sim.run(1);
        }
        sim.settle().unwrap();
        assert_eq!(sim.client(ann).prediction_stats().corrections, 1);
    }
}

#[test]
fn a_push_of_another_actor_stays_if_the_server_agrees_and_is_undone_if_not() {
    for (is_bolted, expected) in [(false, vec![0, 1]), (true, vec![0, 1, 0])] {
        for (mut sim, ann, id) in runners() {
            let barrel = sim.server_mut().spawn(Barrel { x: 0, is_bolted });
            sim.settle().unwrap();
            sim.client_mut(ann).with(id, |it, cx| it.push(cx, barrel)).unwrap();
            let mut seen = vec![0];
            seen.extend((0..90).map(|_| (sim.run(1), copy(&sim, ann, barrel).x).1));
            seen.dedup();
            assert_eq!(seen, expected);
            sim.settle().unwrap();
        }
    }
}

#[test]
fn a_held_key_costs_under_twelve_bytes_a_tick_at_a_round_trip_of_nine() {
    let (mut sim, ann, raft) = afloat(Link::new().rtt(ms(300)));
    keep_rowing(&mut sim, ann, raft);
    let before = sim.traffic(ann).up_bytes;
    sim.run(300);
    let bytes = sim.traffic(ann).up_bytes - before;
    assert!(bytes < 12 * 300, "{bytes}");
}

#[derive(Actor, Default)]
struct Tank(#[replicate(predict, quantize(range = 0.0..=100.0, bits = 8))] f32);

#[methods]
impl Tank {
    #[rpc(server, predicted)]
    fn fill(&mut self, _: &mut Cx<Self>, by: i16) {
        self.0 += f32::from(by);
    }
}

#[test]
fn no_setting_of_a_client_lifts_a_range() {
    for delay in [0, 30] {
        let config = ClientConfig::default().input_delay(ms(delay));
        let (mut sim, ann, id) = owning::<Tank>(Link::new().rtt(ms(100)), config);
        for by in [300, -60] {
            sim.client_mut(ann).with(id, |tank, cx| tank.fill(cx, by)).unwrap();
            sim.run(30);
        }
        assert_eq!([sim.server().get(id).unwrap().0, copy(&sim, ann, id).0], [40.0; 2]);
    }
}

macro_rules! walker {
    ($module:ident $(, $option:ident = $value:tt)*) => {
        mod $module {
            use netrole::prelude::*;

            #[derive(Actor, Default)]
            pub struct Walker(#[replicate(predict)] pub u32);

            #[methods]
            impl Walker {
                #[rpc(server, predicted $(, $option = $value)*)]
                pub fn aim(&mut self, _: &mut Cx<Self>) {}

                #[rpc(server, predicted)]
                pub fn walk(&mut self, _: &mut Cx<Self>) {
                    self.0 += 1;
                }

                #[rpc(server, reliable)]
                pub fn shout(&mut self, _: &mut Authority<Self>) {}
            }
        }
    };
}
walker!(honest, missing = repeat, wait = 0);
walker!(cheat);

#[test]
fn a_replaced_move_gives_the_others_of_its_tick_no_free_ride() {
    let (hub, tick) = (netrole::memory::Hub::new(), std::time::Duration::from_nanos(33_333_334));
    let mut server =
        Server::new(&Schema::new("walk").with::<honest::Walker>(), ServerConfig::default());
    server.listen(hub.listener());
    let schema = Schema::new("walk").with::<cheat::Walker>();
    let mut client = Client::new(&schema, ClientConfig::default(), hub.dial());
    let id = server.spawn(honest::Walker::default());
    for _ in 0..60 {
        client.id().map(|client| server.set_owner(id, client));
        server.update(tick);
        client.update(tick);
    }
    let own = client.owned::<cheat::Walker>().next().unwrap();
    client.before_tick(move |client| {
        _ = client.with(own, |it, cx| (it.aim(cx), it.walk(cx), it.shout(cx)));
    });
    for count in 0..300 {
        server.update(tick);
        if count % 3 == 0 {
            client.update(tick * 20);
        }
    }
    let steps = server.get(id).unwrap().0;
    assert!((1..=330).contains(&steps), "{steps}");
}
