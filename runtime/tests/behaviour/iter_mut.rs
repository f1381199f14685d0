//! Changing every actor of one type in a loop.

use netrole::Change;
use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

#[derive(Actor, Default)]
struct Sheep {
    #[replicate]
    steps: u32,
}

#[derive(Wire, Default, Clone, Copy)]
enum Pose {
    #[default]
    Lying,
    Standing,
}

#[derive(Actor, Default)]
struct Dog {
    #[replicate(state)]
    pose: Pose,
}

#[methods]
impl Dog {
    #[on(enter(Pose::Standing))]
    fn bark(&mut self, cx: &mut Cx<Self>) {
        note(cx, "bark");
    }
}

fn schema() -> Schema {
    Schema::new("farm").with::<Sheep>().with::<Dog>()
}

#[test]
fn it_gives_the_actors_of_iter_in_the_same_order_and_their_changes_are_sent() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let mut random = Rng::new(1);
    for round in 1..30 {
        let server = sim.server_mut();
        for _ in 0..=random.below(4) {
            server.spawn(Sheep::default());
            server.spawn(Dog::default());
        }
        if round > 3 {
            let lost = random.pick(server.iter::<Sheep>().map(|(id, _)| id)).unwrap();
            server.destroy(lost).unwrap();
        }
        sim.settle().unwrap();

        let flock: Vec<_> = sim.server().iter::<Sheep>().map(|(id, _)| id).collect();
        let mut visited = Vec::new();
        for (id, sheep) in sim.server_mut().iter_mut::<Sheep>() {
            sheep.steps = round * 100 + visited.len() as u32;
            visited.push(id);
        }
        assert_eq!(visited, flock);
        sim.settle().unwrap();
        for (id, steps) in flock.into_iter().zip(round * 100..) {
            assert_eq!(copy(&sim, ann, id).steps, steps);
        }
    }
}

#[test]
fn stopping_early_leaves_the_other_actors_unmarked() {
    let (mut sim, []) = game::<Sheep, 0>();
    let flock = [(); 5].map(|()| sim.server_mut().spawn(Sheep::default()));
    sim.run(2);
    assert_eq!(sim.server_mut().iter_mut::<Sheep>().take(2).count(), 2);
    sim.run(1);
    assert_eq!(sim.server().changes(), [flock[0], flock[1]].map(|id| Change::Changed(id.any())));
}

#[test]
fn a_method_gets_every_actor_but_its_own() {
    let mut server = Server::new(&schema(), ServerConfig::default());
    let flock = [(); 3].map(|()| server.spawn(Sheep::default()));
    let others =
        server.with(flock[1], |_, cx| cx.iter_mut::<Sheep>().map(|(id, _)| id).collect::<Vec<_>>());
    assert_eq!(others, Ok(vec![flock[0], flock[2]]));
}

#[test]
fn a_change_of_state_runs_its_methods() {
    let (mut sim, []) = game::<Dog, 0>();
    for _ in 0..2 {
        sim.server_mut().spawn(Dog::default());
    }
    for (_, dog) in sim.server_mut().iter_mut::<Dog>() {
        dog.pose = Pose::Standing;
    }
    sim.run(1);
    assert_eq!(server_log(&mut sim), ["bark", "bark"]);
}

#[test]
fn a_type_that_the_server_has_never_seen_has_no_actors() {
    let (mut sim, []) = game::<Sheep, 0>();
    sim.server_mut().spawn(Sheep::default());
    assert_eq!(sim.server_mut().iter_mut::<Dog>().count(), 0);
}
