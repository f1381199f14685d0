//! Who goes first when the budget is short.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Noisy {
    #[replicate(notify = count)]
    noise: [u8; 12],
    #[replicate(location)]
    position: [f32; 2],
    updates: u32,
}

#[methods]
impl Noisy {
    fn count(&mut self, _cx: &mut Cx<Self>, _: [u8; 12]) {
        self.updates += 1;
    }

    #[rpc(multicast, reliable)]
    fn shout(&mut self, cx: &mut Cx<Self>, _words: Vec<u8>) {
        note(cx, "shout");
    }
}

const BUDGET: u32 = 4000;

fn crowd(count: usize, link: Link) -> (Sim, ClientId, Vec<Id<Noisy>>) {
    let (mut sim, [ann]) = game_with(
        &Schema::new("test").with::<Noisy>(),
        ServerConfig::default().bandwidth(BUDGET),
        link,
        0,
    );
    let crowd = (0..count).map(|_| sim.server_mut().spawn(Noisy::default())).collect();
    sim.settle().unwrap();
    (sim, ann, crowd)
}

fn stir(sim: &mut Sim, actors: &[Id<Noisy>], ticks: u32) {
    let mut rng = Rng::new(sim.server().tick());
    for _ in 0..ticks {
        actors.iter().for_each(|id| edit(sim, *id).noise.fill_with(|| rng.below(256) as u8));
        sim.run(1);
    }
}

/// The updates that each actor gets in `ticks`, once the banked budget is spent.
fn shares(sim: &mut Sim, client: ClientId, actors: &[Id<Noisy>], ticks: u32) -> Vec<f64> {
    stir(sim, actors, 60);
    let before: Vec<_> = actors.iter().map(|id| copy(sim, client, *id).updates).collect();
    stir(sim, actors, ticks);
    actors
        .iter()
        .zip(before)
        .map(|(id, before)| f64::from(copy(sim, client, *id).updates - before))
        .collect()
}

#[test]
fn a_short_budget_is_used_and_shared_by_priority_and_nothing_starves() {
    let (mut sim, ann, crowd) = crowd(60, Link::new().rtt(ms(100)));
    let priorities = [1.0, 2.0, 4.0, 0.02].repeat(15);
    for (id, priority) in crowd.iter().zip(&priorities) {
        sim.server_mut().configure(*id, |settings| settings.priority = *priority).unwrap();
    }
    let before = sim.traffic(ann).down_bytes;
    let shares = shares(&mut sim, ann, &crowd, 1740);
    let used = (sim.traffic(ann).down_bytes - before) as f64 / f64::from(BUDGET);
    assert!((54.0..=61.1).contains(&used), "{used} seconds of budget in a minute");
    for four in shares.chunks(4) {
        assert!(
            (1.9..=2.1).contains(&(four[1] / four[0]))
                && (1.9..=2.1).contains(&(four[2] / four[1])),
            "{four:?}"
        );
        assert!(four[3] >= 1.0);
    }
}

#[test]
fn a_client_can_ask_for_less_than_the_servers_limit_but_not_more() {
    let (mut sim, _, crowd) = crowd(60, Link::new());
    let [modest, greedy] = [1000, 1_000_000].map(|asked| {
        sim.connect_with(Link::new(), ClientConfig::default().bandwidth(asked)).unwrap()
    });
    let rates = |sim: &mut Sim| {
        stir(sim, &crowd, 60);
        let before = [modest, greedy].map(|client| sim.traffic(client).down_bytes);
        stir(sim, &crowd, 300);
        [0, 1].map(|index| {
            (sim.traffic([modest, greedy][index]).down_bytes - before[index] + 500) / 1000 * 100
        })
    };
    assert_eq!(rates(&mut sim), [1000, 4000]);
    sim.client_mut(modest).set_bandwidth(2000);
    assert_eq!(rates(&mut sim), [2000, 4000]);
}

#[test]
fn nearer_actors_and_those_in_front_count_more() {
    let (mut sim, ann, crowd) = crowd(60, Link::new());
    let eye = sim.server_mut().spawn(Noisy::default());
    sim.server_mut().set_viewer(ann, eye).unwrap();
    sim.server_mut().set_facing(eye, [1.0f32, 0.0]).unwrap();
    for (id, x) in crowd.iter().zip([5.0, -5.0, 90.0].repeat(20)) {
        edit(&mut sim, *id).position[0] = x;
    }
    let shares = shares(&mut sim, ann, &crowd, 600);
    assert!(shares[0] > 1.5 * shares[1] && shares[0] > 2.0 * shares[2], "{:?}", &shares[..3]);
}

#[test]
fn the_games_function_sees_how_far_an_actor_is_from_where_it_was_sent() {
    let (mut sim, ann, crowd) = crowd(60, Link::new());
    sim.server_mut().set_priority_function(|_, candidate| {
        if candidate.displacement > Some(0.5) { 5.0 } else { candidate.priority }
    });
    let runner = crowd[0];
    sim.server_mut().before_tick(move |server| server.get_mut(runner).unwrap().position[0] += 1.0);
    let shares = shares(&mut sim, ann, &crowd, 600);
    assert!((4.5..5.5).contains(&(shares[0] / shares[1])), "{:?}", &shares[..2]);
}

#[test]
fn a_call_gets_through_a_saturated_budget_at_once() {
    let (mut sim, ann, crowd) = crowd(600, Link::new());
    stir(&mut sim, &crowd, 60);
    sim.server_mut().with(crowd[300], |noisy, cx| noisy.shout(cx, vec![])).unwrap();
    stir(&mut sim, &crowd, 2);
    assert_eq!(log(&mut sim, ann), ["shout"]);
}

#[test]
fn a_flood_of_calls_does_not_starve_state() {
    let (mut sim, ann, crowd) = crowd(20, Link::new());
    let crier = sim.server_mut().spawn(Noisy::default());
    sim.server_mut().before_tick(move |server| {
        server.with(crier, |noisy, cx| noisy.shout(cx, vec![0; 500])).unwrap()
    });
    assert!(shares(&mut sim, ann, &crowd, 300).iter().all(|share| *share >= 15.0));
    assert!(log(&mut sim, ann).len() >= 60, "calls go first");
}

#[test]
fn an_update_rate_caps_sends_and_a_flush_overrides_it() {
    let (mut sim, ann, crowd) = crowd(1, Link::new());
    sim.server_mut().configure(crowd[0], |settings| settings.update_rate = Some(8.0)).unwrap();
    assert_eq!(shares(&mut sim, ann, &crowd, 300), [80.0]);
    for value in 0..10 {
        edit(&mut sim, crowd[0]).noise = [value; 12];
        sim.server_mut().flush(crowd[0]).unwrap();
        sim.run(1);
        assert_eq!(copy(&sim, ann, crowd[0]).noise, [value; 12]);
    }
    edit(&mut sim, crowd[0]).noise = [99; 12];
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, crowd[0]).noise, [99; 12]);
}

#[test]
fn an_optional_actor_is_dropped_only_if_it_finds_no_room_in_time() {
    let (mut sim, ann, crowd) = crowd(600, Link::new());
    let spark = |sim: &mut Sim| {
        let spark = sim.server_mut().spawn(Noisy::default());
        sim.server_mut().configure(spark, |settings| settings.optional = true).unwrap();
        spark
    };
    let early = spark(&mut sim);
    sim.run(1);
    stir(&mut sim, &crowd, 60);
    let late = spark(&mut sim);
    stir(&mut sim, &crowd, 10);
    sim.settle().unwrap();
    assert!(sim.client(ann).contains(early) && !sim.client(ann).contains(late));
}

#[test]
fn a_dormant_actor_is_not_looked_at_until_it_is_flushed_or_woken() {
    let (mut sim, ann, crowd) = crowd(1, Link::new());
    let sleeper = crowd[0];
    sim.server_mut().configure(sleeper, |settings| settings.dormant = true).unwrap();
    sim.settle().unwrap();
    let mut after = |value: u8, action: fn(&mut Server, Id<Noisy>)| {
        edit(&mut sim, sleeper).noise[0] = value;
        action(sim.server_mut(), sleeper);
        sim.settle().unwrap();
        copy(&sim, ann, sleeper).noise[0]
    };
    assert_eq!(after(1, |_, _| ()), 0);
    assert_eq!(after(2, |server, id| server.flush(id).unwrap()), 2);
    assert_eq!(after(3, |_, _| ()), 2);
    assert_eq!(
        after(4, |server, id| server.configure(id, |settings| settings.dormant = false).unwrap()),
        4
    );
    assert_eq!(after(5, |_, _| ()), 5);
}

#[test]
fn traffic_falls_to_idle_after_thousands_of_actors_were_starved() {
    let (mut sim, ann, crowd) = crowd(3000, terrible());
    stir(&mut sim, &crowd, 300);
    sim.settle().unwrap();
    sim.set_link(ann, Link::new());
    assert!(cost(&mut sim, ann, |sim| sim.run(300)) < 200);
}
