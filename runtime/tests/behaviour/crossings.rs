//! Where two features meet, in ways that the soak has found.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Foot;

#[methods]
impl Foot {
    #[rpc(server, predicted)]
    fn kick(&mut self, cx: &mut Cx<Self>, ball: Id<Ball>) {
        if cx.authority().is_none() {
            cx.get_mut(ball).unwrap().x += 1;
        }
    }
}

#[derive(Actor, Default)]
#[actor(predicted)]
struct Ball {
    #[replicate(predict)]
    x: u32,
    #[replicate]
    colour: u8,
}

#[test]
fn a_level_actors_first_update_does_not_confirm_what_was_predicted_of_it() {
    let schema = Schema::new("pitch").with::<Foot>().with::<Ball>();
    let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), Link::new().rtt(ms(200)), 0);
    let (foot, ball) =
        (spawn_for(&mut sim, ann, Foot), sim.server_mut().place(1, Ball::default()).unwrap());
    sim.client_mut(ann).place(1, Ball::default()).unwrap();
    sim.settle().unwrap();
    sim.client_mut(ann).with(foot, |foot, cx| foot.kick(cx, ball)).unwrap();
    edit(&mut sim, ball).colour = 1;
    sim.run(90);
    assert_eq!(copy(&sim, ann, ball).x, 0);
}

#[derive(Actor, Default)]
struct Purse {
    #[replicate]
    coins: u32,
    #[replicate]
    receipts: Vec<u64>,
}

fn market() -> Schema {
    Schema::new("market").with::<Purse>()
}

fn coins(sim: &Sim, client: ClientId) -> u32 {
    sim.client(client).iter::<Purse>().map(|(_, purse)| purse.coins).sum()
}

#[test]
fn a_destroyed_member_goes_with_its_set_whatever_other_sets_are_waiting() {
    for seed in seeds(12) {
        let link = terrible().max_packet_size(200);
        let (mut sim, [ann]) = game_with(&market(), ServerConfig::default(), link, seed);
        let (mut rng, purse) = (Rng::new(seed), || Purse { coins: 10, ..Purse::default() });
        let mut purses = Vec::new();
        for key in 0..10 {
            sim.client_mut(ann).place(key, purse()).unwrap();
            purses.push(sim.server_mut().place(key, purse()).unwrap());
            purses.push(sim.server_mut().spawn(purse()));
        }
        sim.settle().unwrap();
        while purses.len() > 1 {
            let from = purses.swap_remove(rng.below(purses.len()));
            let (to, is_last) = (purses[rng.below(purses.len())], rng.one_in(2));
            edit(&mut sim, to).coins += std::mem::take(&mut edit(&mut sim, from).coins);
            edit(&mut sim, to).receipts.extend([u64::MAX / 3; 30]);
            sim.server_mut().send_together([from, to]).unwrap();
            match is_last {
                true => sim.server_mut().destroy(from).unwrap(),
                false => purses.push(from),
            }
            for _ in 0..1 + rng.below(12) {
                sim.run(1);
                assert_eq!(coins(&sim, ann), 200, "seed {seed}");
            }
        }
        sim.settle().unwrap();
    }
}

#[test]
fn a_level_actor_that_rested_on_a_turned_base_gets_its_own_rotation_back() {
    #[derive(Actor, Default)]
    struct Plank {
        #[replicate(rotation)]
        angle: f32,
    }
    let (mut sim, [ann]) = game::<Plank, 1>();
    let server = sim.server_mut();
    let (base, plank) =
        (server.spawn(Plank { angle: 1.0 }), server.place(1, Plank::default()).unwrap());
    server.attach(plank, base).unwrap();
    sim.client_mut(ann).place(1, Plank::default()).unwrap();
    for is_relevant in [true, false, true] {
        sim.server_mut().override_relevancy(ann, plank, Some(is_relevant)).unwrap();
        sim.settle().unwrap();
        assert!((sim.client(ann).rotation_of::<f32>(plank).unwrap() - 1.0).abs() < 0.001);
    }
}

#[test]
fn a_set_waits_for_the_large_field_in_a_level_actors_first_update() {
    on_terrible_links(&market(), |sim, [ann]| {
        sim.client_mut(ann).place(1, Purse::default()).unwrap();
        let to = sim.server_mut().place(1, Purse::default()).unwrap();
        let from = sim.server_mut().spawn(Purse { coins: 1, ..Purse::default() });
        sim.settle().unwrap();
        (edit(sim, from).coins, edit(sim, to).receipts) = (0, vec![u64::MAX / 3; 650]);
        sim.server_mut().send_together([from, to]).unwrap();
        ticks_until(sim, |sim| coins(sim, ann) == 0);
        assert_eq!(copy(sim, ann, to).receipts.len(), 650);
    });
}
