//! Which clients get which actors.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use netrole::Settings;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Body {
    #[replicate(location)]
    position: [f32; 2],
}

#[methods]
impl Body {
    #[rpc(multicast, reliable)]
    fn wave(&mut self, _cx: &mut Cx<Self>) {}

    #[simulated]
    #[on(begin_play)]
    #[on(end_play)]
    fn came_or_went(&mut self, cx: &mut Cx<Self>) {
        note(cx, "came or went");
    }
}

const NEAR: f32 = 50.0;
const FAR: f32 = 500.0;

fn at(x: f32) -> Body {
    Body { position: [x, 0.0] }
}

/// Ann looks from the origin.
fn scene() -> (Sim, ClientId, Id<Body>) {
    let (mut sim, [ann]) = game::<Body, 1>();
    let eye = spawn_for(&mut sim, ann, at(0.0));
    sim.server_mut().set_viewer(ann, eye).unwrap();
    sim.settle().unwrap();
    log(&mut sim, ann);
    (sim, ann, eye)
}

fn has(sim: &mut Sim, client: ClientId, body: Id<Body>) -> bool {
    sim.settle().unwrap();
    sim.client(client).contains(body)
}

#[test]
fn the_rules_apply_in_their_order() {
    type Tie = fn(&mut Server, Id<Body>, ClientId, Id<Body>);
    let untied: Tie = |_, _, _, _| ();
    let owned: Tie = |server, body, ann, _| server.set_owner(body, ann).unwrap();
    let viewed: Tie = |server, body, ann, eye| server.set_viewers(ann, [eye, body]).unwrap();
    let instigated: Tie = |server, body, _, eye| server.set_instigator(body, eye).unwrap();
    let on_the_eye: Tie = |server, body, _, eye| server.attach(body, eye).unwrap();
    let on_a_far_base: Tie = |server, body, _, _| {
        let base = server.spawn(at(FAR));
        server.attach(body, base).unwrap();
    };
    type Case = (f32, fn(&mut Settings), Tie, bool);
    let cases: [Case; 21] = [
        (NEAR, |_| (), untied, true),
        (100.0, |_| (), untied, true),
        (100.1, |_| (), untied, false),
        (FAR, |s| s.cull_distance = None, untied, true),
        (NEAR, |s| (s.remote_role, s.always_relevant) = (Role::None, true), owned, false),
        (FAR, |s| s.hidden = true, on_the_eye, true),
        (NEAR, |s| s.owner_only = true, on_the_eye, false),
        (-FAR, |_| (), on_a_far_base, false),
        (-FAR, |s| s.always_relevant = true, on_a_far_base, true),
        (FAR, |s| (s.always_relevant, s.owner_only, s.hidden) = (true, true, true), untied, true),
        (NEAR, |s| s.owner_only = true, instigated, false),
        (FAR, |s| s.owner_only = true, owned, true),
        (FAR, |s| s.hidden = true, owned, true),
        (FAR, |s| s.hidden = true, viewed, true),
        (FAR, |s| s.hidden = true, instigated, true),
        (NEAR, |s| s.hidden = true, untied, false),
        (NEAR, |s| (s.hidden, s.blocks_players) = (true, true), untied, true),
        (FAR, |s| (s.hidden, s.blocks_players) = (true, true), untied, false),
        (NEAR, |s| (s.hidden, s.audible_radius) = (true, Some(60.0)), untied, true),
        (NEAR, |s| (s.hidden, s.audible_radius) = (true, Some(40.0)), untied, false),
        (f32::NAN, |_| (), untied, false),
    ];
    for (number, (x, settings, tie, expected)) in cases.into_iter().enumerate() {
        let (mut sim, ann, eye) = scene();
        let body = sim.server_mut().spawn(at(x));
        sim.server_mut().configure(body, settings).unwrap();
        tie(sim.server_mut(), body, ann, eye);
        assert_eq!(has(&mut sim, ann, body), expected, "case {number}");
    }
}

#[test]
fn an_actor_stays_for_the_timeout_after_it_last_qualified() {
    let (mut sim, ann, _) = scene();
    let body = sim.server_mut().spawn(at(NEAR));
    sim.settle().unwrap();
    for _ in 0..3 {
        edit(&mut sim, body).position[0] = FAR;
        sim.run(140);
        assert_eq!(copy(&sim, ann, body).position[0], FAR);
        edit(&mut sim, body).position[0] = NEAR;
        sim.run(10);
    }
    assert_eq!(log(&mut sim, ann).len(), 1);
    edit(&mut sim, body).position[0] = FAR;
    assert!((150..=162).contains(&ticks_until(&mut sim, |sim| !sim.client(ann).contains(body))));
}

#[test]
fn losing_one_of_two_reasons_changes_nothing() {
    let (mut sim, ann, _) = scene();
    let body = spawn_for(&mut sim, ann, at(NEAR));
    sim.settle().unwrap();
    sim.server_mut().clear_owner(body).unwrap();
    sim.run(300);
    assert!(has(&mut sim, ann, body));
    assert_eq!(log(&mut sim, ann).len(), 1);
}

#[test]
fn a_client_is_sent_nothing_about_an_actor_that_is_never_relevant() {
    let traffic = |has_stranger: bool| {
        let (mut sim, ann, _) = scene();
        let stranger = has_stranger.then(|| sim.server_mut().spawn(at(FAR)));
        sim.run(20);
        stranger.into_iter().for_each(|body| edit(&mut sim, body).position[1] = 7.0);
        sim.run(20);
        stranger.into_iter().for_each(|body| sim.server_mut().destroy(body).unwrap());
        sim.run(20);
        sim.traffic(ann)
    };
    assert_eq!(traffic(true), traffic(false));
}

#[test]
fn the_games_own_test_is_asked_rarely_and_only_about_what_is_in_range() {
    let (mut sim, clients) = game::<Body, 6>();
    let (eye, asked) = (sim.server_mut().spawn(at(0.0)), Arc::new(AtomicU32::new(0)));
    let counter = Arc::clone(&asked);
    sim.server_mut().insert_resource(30.0f32);
    sim.server_mut().set_sight_test(move |scene, sighting| {
        counter.fetch_add(1, Ordering::Relaxed);
        sighting.location[0] < *scene.resource::<f32>().unwrap()
    });
    clients.iter().for_each(|client| sim.server_mut().set_viewer(*client, eye).unwrap());
    let [before_wall, behind_wall] = [20.0, 40.0].map(|x| sim.server_mut().spawn(at(x)));
    (0..1000).for_each(|index| _ = sim.server_mut().spawn(at(FAR + index as f32)));
    assert!(has(&mut sim, clients[0], before_wall) && !has(&mut sim, clients[0], behind_wall));
    for _ in 0..12 {
        asked.store(0, Ordering::Relaxed);
        sim.run(1);
        assert_eq!(asked.load(Ordering::Relaxed), 2, "one client's two actors a tick");
    }
    sim.server_mut().insert_resource(99.0f32);
    assert!(has(&mut sim, clients[0], behind_wall));
}

#[test]
fn groups_and_overrides_take_effect_at_once() {
    let (mut sim, ann, _) = scene();
    let body = sim.server_mut().spawn(at(NEAR));
    type Step<'a> = &'a dyn Fn(&mut Server) -> Result<(), netrole::Error>;
    let steps: [(Step, bool); 7] = [
        (&|server| server.add_to_group(body, 4u8), false),
        (&|server| server.join_group(ann, 4u8), true),
        (&|server| server.override_relevancy(ann, body, Some(false)), false),
        (&|server| server.override_relevancy(ann, body, None), true),
        (&|server| server.leave_group(ann, 4u8), false),
        (&|server| server.override_relevancy(ann, body, Some(true)), true),
        (
            &|server| {
                server.override_relevancy(ann, body, None).and(server.remove_from_group(body, 4u8))
            },
            true,
        ),
    ];
    for (number, (step, expected)) in steps.into_iter().enumerate() {
        step(sim.server_mut()).unwrap();
        sim.run(1);
        assert_eq!(sim.client(ann).contains(body), expected, "step {number}");
    }
}

#[test]
fn a_client_with_several_viewers_gets_what_any_of_them_sees() {
    let (mut sim, ann, eye) = scene();
    let [second_eye, body] = [FAR, FAR + NEAR].map(|x| sim.server_mut().spawn(at(x)));
    assert!(!has(&mut sim, ann, body));
    sim.server_mut().set_viewers(ann, [eye, second_eye]).unwrap();
    assert!(has(&mut sim, ann, body));
    let bob = sim.connect(Link::new()).unwrap();
    assert!(!has(&mut sim, bob, body), "a client without a viewer is near nothing");
}

#[test]
fn what_is_attached_comes_with_a_base_that_a_call_brought() {
    let (mut sim, ann, _) = scene();
    let [base, rider] = [FAR, 0.0].map(|x| sim.server_mut().spawn(at(x)));
    sim.server_mut().attach(rider, base).unwrap();
    let [far_eye, hat] = [FAR, 0.0].map(|x| sim.server_mut().spawn(at(x)));
    sim.server_mut().attach(hat, rider).unwrap();
    sim.settle().unwrap();
    sim.server_mut().set_viewer(ann, far_eye).unwrap();
    sim.server_mut().with(base, |base, cx| base.wave(cx)).unwrap();
    assert!(has(&mut sim, ann, rider) && has(&mut sim, ann, hat));
}

#[test]
fn what_a_new_viewer_instigated_arrives_even_if_the_viewer_goes_in_that_tick() {
    let (mut sim, ann, _) = scene();
    let [gunner, rocket] = [(); 2].map(|()| sim.server_mut().spawn(at(FAR)));
    sim.server_mut().set_instigator(rocket, gunner).unwrap();
    assert!(!has(&mut sim, ann, rocket));
    sim.server_mut().set_viewer(ann, gunner).unwrap();
    sim.server_mut().destroy(gunner).unwrap();
    assert!(has(&mut sim, ann, rocket));
}

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Walker {
    #[replicate(location, interpolate, quantize(step = 1))]
    position: [f32; 2],
}

#[test]
fn scenery_among_moving_actors_adds_nothing_to_their_updates() {
    let bytes = |scenery| {
        let schema = Schema::new("test").with::<Body>().with::<Walker>();
        let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), Link::new(), 0);
        let eye = spawn_for(&mut sim, ann, at(0.0));
        sim.server_mut().set_viewer(ann, eye).unwrap();
        let mut spawn = |_| {
            (0..scenery).for_each(|_| _ = sim.server_mut().spawn(at(NEAR)));
            sim.server_mut().spawn(Walker::default())
        };
        let walkers = [(); 30].map(&mut spawn);
        sim.settle().unwrap();
        cost(&mut sim, ann, |sim| {
            for _ in 0..50 {
                walkers.iter().for_each(|walker| edit(sim, *walker).position[0] += 1.0);
                sim.run(1);
            }
        })
    };
    let (alone, among_scenery) = (bytes(0), bytes(60));
    // Each packet may spend a byte on skipping blocks.
    assert!(among_scenery <= alone + 60, "{among_scenery} against {alone}");
}

#[methods]
impl Walker {
    #[simulated]
    #[on(begin_play)]
    fn came(&mut self, cx: &mut Cx<Self>) {
        note(cx, "walker");
    }
}

#[test]
fn actors_that_arrive_together_begin_in_the_order_of_their_spawns() {
    let schema = Schema::new("test").with::<Body>().with::<Walker>();
    let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), Link::new(), 0);
    let eye = spawn_for(&mut sim, ann, at(0.0));
    sim.server_mut().set_viewer(ann, eye).unwrap();
    sim.settle().unwrap();
    log(&mut sim, ann);
    for _ in 0..2 {
        sim.server_mut().spawn(Walker::default());
        sim.server_mut().spawn(at(NEAR));
    }
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["walker", "came or went"].repeat(2));
}
