//! Attachment where it meets relevancy, destruction, tear-off and views.

use std::time::Duration;

use glam::Vec2;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Settings, SpawnOptions};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(cull_distance = 200.0)]
struct Thing {
    #[replicate(location, interpolate, quantize(step = 0.01))]
    at: Vec2,
}

#[methods]
impl Thing {
    #[rpc(multicast, reliable)]
    fn creak(&mut self, cx: &mut Cx<Self>) {
        note(cx, cx.any_id());
    }
}

#[derive(Actor, Default)]
struct Sailor {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    at: Vec2,
}

#[methods]
impl Sailor {
    #[rpc(server, predicted)]
    fn idle(&mut self, _cx: &mut Cx<Self>) {}
}

#[derive(Actor, Default)]
struct Swimmer {
    #[replicate(location, from = owner, interpolate, quantize(step = 0.01))]
    at: Vec2,
}

/// It has no location of its own.
#[derive(Actor, Default)]
struct Socket;

const RAFT: Vec2 = Vec2::new(100.0, 50.0);
const PLACE: Vec2 = Vec2::new(101.0, 50.0);

struct Harbour {
    sim: Sim,
    ann: ClientId,
    eye: Id<Thing>,
    raft: Id<Thing>,
}

fn harbour(link: Link, seed: u64) -> Harbour {
    let schema =
        Schema::new("test").with::<Thing>().with::<Sailor>().with::<Socket>().with::<Swimmer>();
    let config = ServerConfig::default().relevancy_timeout(ms(300));
    let (mut sim, [ann]) = game_with(&schema, config, link, seed);
    let (eye, raft) =
        (spawn_for(&mut sim, ann, Thing::default()), sim.server_mut().spawn(Thing { at: RAFT }));
    sim.server_mut().set_viewer(ann, eye).unwrap();
    Harbour { sim, ann, eye, raft }
}

impl Harbour {
    fn board(&mut self, change: fn(&mut Settings)) -> AnyId {
        let options = SpawnOptions::new().base(self.raft).configure(change);
        self.sim.server_mut().spawn_with(Thing { at: Vec2::X }, options).unwrap().any()
    }

    #[track_caller]
    fn assert_stays(&mut self, rider: AnyId, case: &str) {
        for frame in 0..240 {
            self.sim.run_frame(Duration::from_micros(16_667));
            let client = self.sim.client(self.ann);
            for place in [client.location_of::<Vec2>(rider), client.view_location(rider)] {
                assert!(
                    place.is_some_and(|at| at.distance(PLACE) < 0.01),
                    "{case}, frame {frame}: {place:?}"
                );
            }
        }
        self.sim.settle().unwrap();
    }
}

type Rider = (&'static str, fn(&mut Harbour) -> AnyId);

const PLAIN: Rider = ("plain", |harbour| harbour.board(|_| ()));
const DORMANT: Rider = ("dormant", |harbour| harbour.board(|it| it.dormant = true));
const SLOW: Rider = ("slow", |harbour| harbour.board(|it| it.update_rate = Some(0.5)));
const TEMPORARY: Rider = ("temporary", |harbour| harbour.board(|it| it.temporary = true));
const EVERYWHERE: Rider =
    ("always relevant", |harbour| harbour.board(|it| it.always_relevant = true));
const TORN_OFF: Rider = ("torn off", |harbour| {
    let rider = harbour.board(|_| ());
    harbour.sim.settle().unwrap();
    harbour.sim.server_mut().tear_off(rider).unwrap();
    rider
});
const PREDICTED: Rider = ("predicted", |Harbour { sim, ann, raft, .. }| {
    let options = SpawnOptions::new().base(*raft).owner(*ann);
    let sailor = sim.server_mut().spawn_with(Sailor { at: Vec2::X }, options).unwrap();
    let end = sim.client(*ann).tick() + 500;
    sim.client_mut(*ann).before_tick(move |client| {
        if client.tick() < end {
            _ = client.with(sailor, |sailor, cx| sailor.idle(cx));
        }
    });
    sailor.any()
});
const WRITTEN: Rider = ("written by its owner", |Harbour { sim, ann, raft, .. }| {
    let options = SpawnOptions::new().base(*raft).owner(*ann);
    sim.server_mut().spawn_with(Swimmer { at: Vec2::X }, options).unwrap().any()
});
const PLACED: Rider = ("placed", |Harbour { sim, ann, raft, .. }| {
    sim.client_mut(*ann).place(0, Thing { at: Vec2::X }).unwrap();
    sim.server_mut()
        .place_with(0, Thing { at: Vec2::X }, SpawnOptions::new().base(*raft))
        .unwrap()
        .any()
});

fn each_stays(riders: &[Rider], lose_base: fn(&mut Harbour)) {
    for (case, board) in riders {
        for seed in seeds(6) {
            let mut harbour =
                harbour(if seed == 0 { Link::new().rtt(ms(80)) } else { terrible() }, seed);
            let rider = board(&mut harbour);
            harbour.sim.run(150);
            lose_base(&mut harbour);
            harbour.assert_stays(rider, case);
        }
    }
}

const ALL: [Rider; 9] =
    [WRITTEN, PLAIN, DORMANT, SLOW, TEMPORARY, EVERYWHERE, TORN_OFF, PREDICTED, PLACED];

#[test]
fn any_kind_of_actor_stays_where_it_is_when_its_base_is_destroyed() {
    each_stays(&ALL, |harbour| harbour.sim.server_mut().destroy(harbour.raft).unwrap());
}

#[test]
fn any_kind_of_actor_stays_where_it_is_when_its_base_is_torn_off_and_then_destroyed() {
    each_stays(&ALL, |Harbour { sim, ann, raft, .. }| {
        let raft = *raft;
        sim.server_mut().tear_off(raft).unwrap();
        sim.client_mut(*ann).after_tick(move |client| _ = client.destroy(raft));
    });
}

#[test]
fn what_a_client_keeps_stays_where_it_is_when_its_base_leaves_range() {
    each_stays(&[TEMPORARY, EVERYWHERE, TORN_OFF, PREDICTED, WRITTEN, PLACED], |harbour| {
        edit(&mut harbour.sim, harbour.eye).at.x = -500.0;
    });
}

#[test]
fn a_level_actor_that_was_attached_is_right_when_it_comes_back() {
    let mut harbour = harbour(Link::new(), 0);
    let rider = PLACED.1(&mut harbour);
    for x in [0.0, -500.0, 0.0] {
        edit(&mut harbour.sim, harbour.eye).at.x = x;
        harbour.sim.settle().unwrap();
        assert_eq!(harbour.sim.client(harbour.ann).contains(harbour.raft), x == 0.0);
        harbour.assert_stays(rider, "placed");
    }
    assert_eq!(harbour.sim.client(harbour.ann).base_of(rider), Some(harbour.raft.any()));
}

#[test]
fn what_is_torn_off_together_stays_together_until_the_client_destroys_the_base() {
    let mut harbour = harbour(Link::new().rtt(ms(80)), 0);
    let (rider, raft, ann) = (PLAIN.1(&mut harbour), harbour.raft, harbour.ann);
    harbour.sim.settle().unwrap();
    harbour.sim.server_mut().tear_off(raft).unwrap();
    harbour.sim.server_mut().tear_off(rider).unwrap();
    harbour.assert_stays(rider, "together");
    assert_eq!(harbour.sim.client(ann).base_of(rider), Some(raft.any()));
    harbour.sim.client_mut(ann).destroy(raft).unwrap();
    harbour.assert_stays(rider, "alone");
    assert_eq!(harbour.sim.client(ann).base_of(rider), None);
}

#[test]
fn an_actor_without_a_location_passes_its_place_on_when_it_loses_its_base() {
    let mut harbour = harbour(Link::new().rtt(ms(80)), 0);
    let server = harbour.sim.server_mut();
    let socket = server.spawn_with(Socket, SpawnOptions::new().base(harbour.raft)).unwrap();
    let rider = server.spawn_with(Thing { at: Vec2::X }, SpawnOptions::new().base(socket)).unwrap();
    harbour.sim.settle().unwrap();
    harbour.sim.server_mut().destroy(harbour.raft).unwrap();
    assert_eq!(harbour.sim.server().location_of(rider), Some(PLACE));
    harbour.sim.settle().unwrap();
    harbour.assert_stays(rider.any(), "on a socket");
}

#[test]
fn a_rider_is_drawn_without_a_jump_when_its_moving_base_is_destroyed() {
    let mut harbour = harbour(Link::new().rtt(ms(80)), 0);
    let (rider, raft) = (PLAIN.1(&mut harbour), harbour.raft);
    let Harbour { mut sim, ann, .. } = harbour;
    sim.server_mut()
        .before_tick(move |server| _ = server.get_mut(raft).map(|raft| raft.at.y += 0.5));
    sim.run(60);
    let drawn = |sim: &Sim| sim.client(ann).view_location::<Vec2>(rider).unwrap().y;
    sim.server_mut().destroy(raft).unwrap();
    for _ in 0..30 {
        let before = drawn(&sim);
        sim.run(1);
        assert!((-0.01..0.6).contains(&(drawn(&sim) - before)), "from {before} to {}", drawn(&sim));
    }
}

#[test]
fn an_attached_owner_only_actor_goes_to_its_owner_alone() {
    let Harbour { mut sim, ann, raft, .. } = harbour(Link::new(), 0);
    let bob = sim.connect(Link::new()).unwrap();
    let bag = spawn_for(&mut sim, bob, Thing::default());
    sim.server_mut().configure(bag, |settings| settings.owner_only = true).unwrap();
    sim.server_mut().attach(bag, raft).unwrap();
    sim.settle().unwrap();
    // Bob has no viewer, so he cannot see the raft.
    let has = |client| [bag, raft].map(|id| sim.client(client).contains(id));
    assert_eq!([has(ann), has(bob)], [[false, true], [true, false]]);
    let why = sim.server().explain(bag, "at", ann).unwrap().to_string();
    assert!(why.ends_with("it is `owner_only`"), "{why}");
}

#[test]
fn no_order_of_a_spawn_an_attachment_calls_and_an_ending_panics() {
    let endings: [fn(&mut Server, Id<Thing>); 4] = [
        |server, id| server.tear_off(id).unwrap(),
        |server, id| server.destroy(id).unwrap(),
        |server, id| server.add_to_group(id, 1u8).unwrap(),
        |server, id| server.configure(id, |it| it.remote_role = Role::None).unwrap(),
    ];
    for end in endings {
        for is_base_first in [true, false] {
            let Harbour { mut sim, ann, raft: held, .. } = harbour(Link::new(), 0);
            sim.settle().unwrap();
            let server = sim.server_mut();
            let base = server.spawn(Thing::default());
            server.attach(held, base).unwrap();
            let order = if is_base_first { [base, held] } else { [held, base] };
            for id in order {
                server.with(id, |thing, cx| thing.creak(cx)).unwrap();
            }
            end(server, base);
            sim.settle().unwrap();
            assert_eq!(log(&mut sim, ann), order.map(|id| id.to_string()));
        }
    }
}

#[test]
fn a_long_chain_of_bases_and_owners_needs_no_deep_stack() {
    const LINKS: usize = 1500;
    let play = || {
        let Harbour { mut sim, ann, raft, .. } = harbour(Link::new(), 0);
        let mut last = raft;
        for _ in 0..LINKS {
            let options = SpawnOptions::new().base(last).owner(last);
            last = sim.server_mut().spawn_with(Thing { at: Vec2::X }, options).unwrap();
        }
        sim.run(30);
        let end = Some(RAFT + Vec2::X * LINKS as f32);
        assert_eq!(
            [sim.client(ann).location_of(last), sim.client(ann).view_location(last)],
            [end; 2]
        );

        sim.server_mut().add_to_group(raft, 1u8).unwrap();
        let why = sim.server().explain(last, "at", ann).unwrap().to_string();
        assert!(why.len() < 1000 && why.ends_with("none of its groups, [1]"), "{why}");
        sim.server_mut().set_owner(raft, ann).unwrap();
        sim.settle().unwrap();
        assert_eq!(sim.client(ann).owner_of(last), Some(ann));
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(play).unwrap().join().unwrap();
}

#[test]
fn an_actor_that_is_attached_to_a_torn_off_base_is_left_there_and_still_sent() {
    let mut harbour = harbour(Link::new(), 0);
    harbour.sim.server_mut().tear_off(harbour.raft).unwrap();
    harbour.sim.settle().unwrap();
    let rider = PLAIN.1(&mut harbour);
    harbour.sim.settle().unwrap();
    harbour.assert_stays(rider, "attached later");
}

#[test]
fn links_that_changed_while_nobody_watched_reach_a_client_that_gains_the_actor() {
    let Harbour { mut sim, ann, eye, raft } = harbour(Link::new(), 0);
    let rider = sim.server_mut().spawn(Thing { at: PLACE });
    sim.settle().unwrap();
    edit(&mut sim, eye).at.x = -1000.0;
    ticks_until(&mut sim, |sim| !sim.client(ann).contains(rider));
    sim.server_mut().attach(rider, raft).unwrap();
    sim.server_mut().set_instigator(rider, raft).unwrap();
    sim.settle().unwrap();
    edit(&mut sim, eye).at.x = 0.0;
    // It is due in the send that gains it, and such a capture does not usually look at links.
    for tick in 0..30 {
        edit(&mut sim, rider).at = Vec2::new(tick as f32, 0.0);
        sim.run(1);
    }
    let client = sim.client(ann);
    assert_eq!([client.base_of(rider), client.instigator_of(rider)], [Some(raft.any()); 2]);
}

#[test]
fn what_is_torn_off_after_its_base_has_left_stays_where_it_is_when_that_comes_back() {
    let mut harbour = harbour(Link::new(), 0);
    let (rider, raft, ann) = (EVERYWHERE.1(&mut harbour), harbour.raft, harbour.ann);
    harbour.sim.settle().unwrap();
    harbour.sim.server_mut().add_to_group(raft, 1u8).unwrap();
    harbour.sim.server_mut().set_owner(rider, ann).unwrap();
    harbour.sim.settle().unwrap();
    assert!(!harbour.sim.client(ann).contains(raft));
    harbour.sim.server_mut().tear_off(rider).unwrap();
    harbour.assert_stays(rider, "torn off");
    edit(&mut harbour.sim, raft).at.y = 0.0;
    harbour.sim.server_mut().remove_from_group(raft, 1u8).unwrap();
    harbour.assert_stays(rider, "with its base back");
    assert!(harbour.sim.client(ann).contains(raft));
}

#[test]
fn a_temporary_actor_that_arrives_after_its_base_has_left_stays_where_it_is() {
    let mut harbour = harbour(Link::new(), 0);
    let (raft, ann) = (harbour.raft, harbour.ann);
    harbour.sim.settle().unwrap();
    harbour.sim.server_mut().add_to_group(raft, 1u8).unwrap();
    ticks_until(&mut harbour.sim, |sim| !sim.client(ann).contains(raft));
    let options = SpawnOptions::new().base(raft).owner(ann).configure(|it| it.temporary = true);
    let rider = harbour.sim.server_mut().spawn_with(Thing { at: Vec2::X }, options).unwrap().any();
    ticks_until(&mut harbour.sim, |sim| sim.client(ann).contains(rider));
    edit(&mut harbour.sim, raft).at.y = 0.0;
    harbour.sim.server_mut().remove_from_group(raft, 1u8).unwrap();
    harbour.assert_stays(rider, "with its base back");
    assert!(harbour.sim.client(ann).contains(raft));
}

#[test]
fn a_rider_keeps_its_place_when_a_slower_link_takes_views_back_to_before_its_base_went() {
    let mut harbour = harbour(Link::new(), 0);
    let rider = harbour.board(|_| ());
    let Harbour { mut sim, ann, eye, raft } = harbour;
    sim.settle().unwrap();
    sim.server_mut().destroy(raft).unwrap();
    sim.run(1);
    sim.set_links(ann, Link::new().rtt(ms(4000)), Link::new());
    for tick in 0..120 {
        edit(&mut sim, eye).at.x += 0.1;
        sim.run(1);
        assert_eq!(sim.client(ann).view_location(rider), Some(PLACE), "tick {tick}");
    }
}
