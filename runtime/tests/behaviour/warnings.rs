//! Mistakes of the game's that would make clients differ or flicker in silence are reported, once.

use netrole::Error;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(dormant)]
struct Wall {
    #[replicate]
    health: u8,
    polished: u32,
}

fn errors(sim: &mut Sim) -> Vec<String> {
    sim.server_mut().drain_errors().map(|error| error.to_string()).collect()
}

const UNFLUSHED: &str =
    "dormant actor #1, a `Wall`, was changed and its clients were not told; call `flush`";

fn wall() -> (Sim, Id<Wall>) {
    let (mut sim, [_]) = game::<Wall, 1>();
    let wall = sim.server_mut().spawn(Wall::default());
    sim.settle().unwrap();
    (sim, wall)
}

#[test]
fn a_dormant_actor_that_is_changed_and_never_flushed_is_reported_once() {
    let (mut sim, wall) = wall();
    for _ in 0..3 {
        edit(&mut sim, wall).health += 1;
        sim.run(35);
    }
    assert_eq!(errors(&mut sim), [UNFLUSHED]);
}

#[test]
fn it_is_reported_by_settle_and_also_if_a_late_joiner_got_the_change() {
    let (mut sim, wall) = wall();
    edit(&mut sim, wall).health += 1;
    sim.connect(Link::new()).unwrap();
    sim.settle().unwrap();
    assert_eq!(errors(&mut sim), [UNFLUSHED]);
}

#[test]
fn a_dormant_actor_that_is_only_borrowed_or_is_flushed_soon_is_not_reported() {
    let (mut sim, wall) = wall();
    for tick in 0..600 {
        edit(&mut sim, wall).polished += 1;
        edit(&mut sim, wall).health += u8::from(tick < 200);
        if tick % 10 == 9 && tick < 200 {
            sim.server_mut().flush(wall).unwrap();
        }
        sim.run(1);
    }
    sim.settle().unwrap();
    assert_eq!(errors(&mut sim), NOTHING);
}

#[derive(Actor, Default)]
struct Runner {
    #[replicate(predict)]
    steps: u32,
    #[replicate]
    laps: u32,
    #[replicate]
    score: u32,
    #[replicate(from = owner)]
    aim: u32,
}

#[methods]
impl Runner {
    #[rpc(server, predicted)]
    fn step(&mut self, cx: &mut Cx<Self>, counts_a_lap: bool) {
        self.steps += 1;
        self.aim = 7;
        self.score += u32::from(cx.authority().is_some());
        self.laps += u32::from(counts_a_lap);
    }
}

#[test]
fn a_move_that_writes_a_field_without_predict_is_reported_once() {
    let (mut sim, [ann]) = game::<Runner, 1>();
    let runner = spawn_for(&mut sim, ann, Runner::default());
    sim.settle().unwrap();
    let mut run = |counts_a_lap| {
        for _ in 0..14 {
            sim.client_mut(ann).with(runner, |runner, cx| runner.step(cx, counts_a_lap)).unwrap();
            sim.run(1);
        }
        sim.client_mut(ann).drain_errors().collect::<Vec<_>>()
    };
    assert_eq!(run(false), []);
    assert_eq!(run(true), [Error::Unpredicted("Runner.laps".to_owned())]);
}
