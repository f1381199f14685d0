//! An owner's writes beside the server's, and beside its own calls.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Runner {
    #[replicate(location, from = owner, interpolate, quantize(step = 0.01))]
    at: [f32; 2],
    #[replicate(from = owner)]
    aim: u32,
    #[replicate(from = owner)]
    sketch: Vec<u8>,
    /// For each call, the aim that its caller had written and the one that it saw.
    shots: Vec<(u32, u32)>,
}

#[methods]
impl Runner {
    #[rpc(server, reliable)]
    fn restart(&mut self, _cx: &mut Authority<Self>) {
        self.at = [-500.0, 0.0];
    }

    #[rpc(server, reliable)]
    fn fire(&mut self, _cx: &mut Authority<Self>, aim: u32) {
        self.shots.push((aim, self.aim));
    }

    #[rpc(server, unreliable)]
    fn spray(&mut self, cx: &mut Authority<Self>, aim: u32) {
        self.fire(cx, aim);
    }

    #[rpc(server, predicted)]
    fn stride(&mut self, cx: &mut Cx<Self>, aim: u32) {
        self.fire(cx, aim);
    }

    #[rpc(server, reliable)]
    fn fire_for(&mut self, cx: &mut Authority<Self>, other: Id<Self>, aim: u32) {
        self.shots.push((aim, cx.get(other).unwrap().aim));
    }
}

fn track(config: ServerConfig, link: Link, seed: u64) -> (Sim, [ClientId; 2], Id<Runner>) {
    let (mut sim, clients) = game_with(&Schema::new("test").with::<Runner>(), config, link, seed);
    let runner = spawn_for(&mut sim, clients[0], Runner::default());
    sim.settle().unwrap();
    (sim, clients, runner)
}

#[test]
fn the_servers_write_wins_wherever_it_is_made_and_at_any_rate() {
    let respawns: [fn(&mut Sim, ClientId, Id<Runner>); 3] = [
        |sim, _, id| edit(sim, id).at = [-500.0, 0.0],
        |sim, _, id| {
            _ = sim.server_mut().with(id, |_, cx| cx.after(ms(1), Runner::restart_now)).unwrap()
        },
        |sim, ann, id| sim.client_mut(ann).with(id, |runner, cx| runner.restart(cx)).unwrap(),
    ];
    for respawn in respawns {
        for (send_rate, update_rate) in [(30, None), (7, None), (30, Some(2.0))] {
            for seed in seeds(6) {
                let link = if seed % 2 == 0 { Link::new().rtt(ms(80)) } else { terrible() };
                let (mut sim, [ann, bob], runner) =
                    track(ServerConfig::default().send_rate(send_rate), link, seed);
                sim.server_mut().configure(runner, |it| it.update_rate = update_rate).unwrap();
                for tick in 0..120 {
                    sim.client_mut(ann).get_mut(runner).unwrap().at[0] += 0.1;
                    if tick == 20 + seed % 20 {
                        respawn(&mut sim, ann, runner);
                    }
                    sim.run(1);
                }
                sim.settle().unwrap();
                let places = [
                    sim.server().get(runner).unwrap(),
                    copy(&sim, ann, runner),
                    copy(&sim, bob, runner),
                ];
                let places = places.map(|runner| runner.at[0]);
                assert!(places.iter().all(|x| (-499.99..-490.0).contains(x)), "{places:?}");
            }
        }
    }
}

impl Runner {
    fn restart_now(&mut self, cx: &mut Authority<Self>) {
        self.restart(cx);
    }
}

/// Writes the aim and then calls, in every third tick, and gives what the server saw.
fn shots(
    link: Link,
    seed: u64,
    shoot: impl Fn(&mut Runner, &mut Cx<Runner>, u32),
) -> Vec<(u32, u32)> {
    let (mut sim, [ann, _], runner) = track(ServerConfig::default(), link, seed);
    for aim in (10..=400).step_by(10) {
        let act = |runner: &mut Runner, cx: &mut Cx<Runner>| {
            runner.aim = aim;
            shoot(runner, cx, aim);
        };
        sim.client_mut(ann).with(runner, act).unwrap();
        // The server overrules another field meanwhile.
        edit(&mut sim, runner).at[0] += 1.0;
        sim.run(3);
    }
    sim.settle().unwrap();
    std::mem::take(&mut edit(&mut sim, runner).shots)
}

#[test]
fn every_kind_of_call_sees_the_write_before_it_on_a_terrible_link() {
    let calls: [fn(&mut Runner, &mut Cx<Runner>, u32); 4] =
        [Runner::fire, Runner::spray, Runner::stride, |runner, cx, aim| {
            runner.sketch = vec![aim as u8; 3000];
            runner.spray(cx, aim);
        }];
    for (number, call) in calls.into_iter().enumerate() {
        for seed in seeds(4) {
            let shots = shots(terrible(), seed, call);
            assert!(
                shots.len() > 15 && shots.iter().all(|(written, seen)| seen >= written),
                "call {number}: {shots:?}"
            );
        }
    }
}

#[test]
fn a_call_does_not_see_what_was_written_after_it_in_the_same_frame() {
    let shots = shots(Link::new().rtt(ms(80)), 0, |runner, cx, aim| {
        runner.fire(cx, aim);
        runner.aim += 1;
        runner.fire(cx, aim + 1);
        runner.aim += 1;
    });
    assert!(shots.len() == 80 && shots.iter().all(|(written, seen)| seen == written), "{shots:?}");
}

#[test]
fn a_reliable_call_sees_writes_to_other_actors_even_to_one_that_is_running() {
    for seed in seeds(4) {
        let (mut sim, [ann, _], runner) = track(ServerConfig::default(), terrible(), seed);
        let gun = spawn_for(&mut sim, ann, Runner::default());
        sim.settle().unwrap();
        for aim in 1..=40 {
            let (client, fire) = (sim.client_mut(ann), |gun: &mut Runner, cx: &mut Cx<Runner>| {
                gun.fire_for(cx, runner, aim)
            });
            if aim % 2 == 0 {
                client.get_mut(runner).unwrap().aim = aim;
                client.with(gun, fire).unwrap();
            } else {
                client
                    .with(runner, |runner, cx| (runner.aim = aim, cx.with(gun, fire).unwrap()))
                    .unwrap();
            }
            sim.run(3);
        }
        sim.settle().unwrap();
        let shots = &sim.server().get(gun).unwrap().shots;
        assert!(
            shots.len() == 40 && shots.iter().all(|(written, seen)| seen >= written),
            "{shots:?}"
        );
    }
}

#[test]
fn a_write_that_arrives_while_the_actor_is_briefly_anothers_is_corrected() {
    for delay in 0..10 {
        let (mut sim, [ann, bob], runner) =
            track(ServerConfig::default().send_rate(3), Link::new(), 0);
        sim.run(delay);
        sim.server_mut().set_owner(runner, bob).unwrap();
        sim.client_mut(ann).get_mut(runner).unwrap().aim = 5;
        sim.run(4);
        sim.server_mut().set_owner(runner, ann).unwrap();
        sim.settle().unwrap();
        assert_eq!(copy(&sim, ann, runner).aim, sim.server().get(runner).unwrap().aim);
    }
}

#[test]
fn the_writes_that_calls_carry_do_not_count_against_the_call_limit() {
    for call in [Runner::fire, Runner::spray] {
        let config = ServerConfig::default().max_calls_per_second(800);
        let (mut sim, [ann, _], runner) = track(config, Link::new(), 0);
        let herd: Vec<_> = (0..20).map(|_| spawn_for(&mut sim, ann, Runner::default())).collect();
        sim.settle().unwrap();
        for frame in 0..144 * 10 {
            let client = sim.client_mut(ann);
            herd.iter().for_each(|id| client.get_mut(*id).unwrap().aim = frame);
            client.with(runner, |runner, cx| call(runner, cx, 0)).unwrap();
            sim.run_frame(std::time::Duration::from_secs(1) / 144);
        }
        assert_eq!(sim.client(ann).disconnect_reason(), None);
    }
}

#[test]
fn a_large_write_that_has_arrived_no_longer_holds_up_calls_or_small_writes() {
    let (mut sim, [ann, _], runner) = track(ServerConfig::default(), Link::new().rtt(ms(100)), 0);
    sim.client_mut(ann).get_mut(runner).unwrap().sketch = Rng::new(0).bytes(3000);
    for tick in 1..=150 {
        if tick == 60 {
            assert!(sim.traffic(ann).up_bytes < 30_000, "{:?}", sim.traffic(ann));
            sim.set_link(ann, cut());
        }
        let act =
            |runner: &mut Runner, cx: &mut Cx<Runner>| (runner.aim = tick, runner.spray(cx, tick));
        sim.client_mut(ann).with(runner, act).unwrap();
        sim.run(1);
    }
    sim.set_link(ann, Link::new());
    sim.settle().unwrap();
    let runner = sim.server().get(runner).unwrap();
    assert_eq!((runner.aim, runner.sketch.len()), (150, 3000));
    assert!(runner.shots.iter().all(|(tick, _)| !(60..140).contains(tick)), "{:?}", runner.shots);
}

#[test]
fn a_write_from_an_earlier_spell_as_owner_does_not_undo_the_servers() {
    // In one of these the write arrives just as Ann has the actor back.
    for ticks in 1..12 {
        let (mut sim, [ann, bob], runner) =
            track(ServerConfig::default(), Link::new().rtt(ms(200)), 0);
        sim.client_mut(ann).get_mut(runner).unwrap().aim = 1;
        sim.server_mut().set_owner(runner, bob).unwrap();
        edit(&mut sim, runner).aim = 2;
        sim.run(ticks);
        sim.server_mut().set_owner(runner, ann).unwrap();
        sim.settle().unwrap();
        assert_eq!(copy(&sim, ann, runner).aim, 2, "after {ticks} ticks");
    }
}

#[test]
fn a_correction_does_not_show_that_another_client_began_to_watch() {
    let [alone, watched] = [false, true].map(|is_watched| {
        let (mut sim, [ann, _], runner) = track(ServerConfig::default(), Link::new(), 0);
        sim.server_mut().configure(runner, |settings| settings.update_rate = Some(0.5)).unwrap();
        sim.settle().unwrap();
        edit(&mut sim, runner).aim = 1;
        ticks_until(&mut sim, |sim| copy(sim, ann, runner).aim == 1);

        edit(&mut sim, runner).aim = 2;
        if is_watched {
            sim.connect(Link::new()).unwrap();
        }
        ticks_until(&mut sim, |sim| copy(sim, ann, runner).aim == 2);
        sim.server().tick()
    });
    assert_eq!(alone, watched);
}
