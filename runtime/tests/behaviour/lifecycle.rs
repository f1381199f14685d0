//! How actors come and go on clients.

use netrole::Error;
use netrole::prelude::*;
use netrole::sim::{Link, SimError};

use crate::common::*;

#[derive(Actor, Default)]
struct Thing {
    #[replicate(notify = on_size)]
    size: u8,
    #[replicate(notify = on_friend)]
    friend: Option<Id<Thing>>,
    #[replicate]
    items: Vec<u8>,
}

#[methods]
impl Thing {
    #[simulated]
    #[on(begin_play)]
    fn begin(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("begin {}", self.size));
    }

    #[simulated]
    #[on(end_play)]
    fn end(&mut self, cx: &mut Cx<Self>) {
        note(cx, "end");
    }

    #[simulated]
    #[on(torn_off)]
    fn torn(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("torn off {} {:?}", self.size, cx.role()));
    }

    fn on_size(&mut self, cx: &mut Cx<Self>, old: u8) {
        note(cx, format!("size {old} to {}", self.size));
    }

    fn on_friend(&mut self, cx: &mut Cx<Self>, _: Option<Id<Self>>) {
        note(cx, format!("friend here: {}", self.friend.is_some_and(|friend| cx.contains(friend))));
    }

    #[rpc(client, reliable)]
    fn poke(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("poke {}", self.size));
    }
}

/// Flies by itself wherever it is.
#[derive(Actor, Default)]
#[actor(temporary, lifespan = 5.0)]
struct Bullet {
    #[replicate]
    speed: u32,
    flown: u32,
}

#[methods]
impl Bullet {
    #[simulated]
    #[on(begin_play)]
    fn begin(&mut self, cx: &mut Cx<Self>) {
        note(cx, "bullet");
    }

    #[simulated]
    #[on(tick)]
    fn fly(&mut self, _cx: &mut Cx<Self>) {
        self.flown += self.speed;
    }

    #[rpc(multicast, reliable)]
    fn whistle(&mut self, cx: &mut Cx<Self>) {
        note(cx, "whistle");
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Thing>().with::<Bullet>()
}

fn sized(size: u8) -> Thing {
    Thing { size, ..Thing::default() }
}

#[test]
fn a_call_waits_for_a_delayed_spawn_and_runs_once() {
    let (mut sim, [ann]) = game::<Thing, 1>();
    sim.set_link(ann, Link::new().rtt(ms(4000)));
    let thing = spawn_for(&mut sim, ann, sized(3));
    sim.server_mut().with(thing, |thing, cx| thing.poke(cx)).unwrap();
    sim.run(1);
    sim.set_link(ann, Link::new());
    sim.settle().unwrap();
    sim.run(90);
    assert_eq!(log(&mut sim, ann), ["begin 3", "size 0 to 3", "poke 3"]);
}

#[test]
fn an_actor_spawned_called_and_destroyed_in_one_tick_still_appears() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let thing = spawn_for(sim, ann, sized(3));
        sim.server_mut().with(thing, |thing, cx| thing.poke(cx)).unwrap();
        sim.server_mut().destroy(thing).unwrap();
        sim.settle().unwrap();
        assert_eq!(log(sim, ann), ["begin 3", "size 0 to 3", "poke 3", "end"]);
    });
}

#[test]
fn a_short_lived_actor_comes_at_most_once_and_never_returns() {
    on_terrible_links(&schema(), |sim, [ann]| {
        for size in 1..40 {
            let thing = sim.server_mut().spawn(sized(size));
            sim.run(u32::from(size % 5));
            sim.server_mut().destroy(thing).unwrap();
        }
        sim.settle().unwrap();
        sim.run(30);
        let log = log(sim, ann);
        let count = |wanted: &str| log.iter().filter(|line| *line == wanted).count();
        let begins: Vec<_> = (1..40).map(|size| count(&format!("begin {size}"))).collect();
        assert_eq!(begins.iter().max(), Some(&1));
        assert_eq!(begins.iter().sum::<usize>(), count("end"));
        assert_eq!(sim.client(ann).iter::<Thing>().count(), 0);
    });
}

#[test]
fn sending_less_often_than_ticking_leaves_no_ghosts() {
    for seed in seeds(5) {
        let config = ServerConfig::default().tick_rate(120).send_rate(10);
        let (mut sim, [ann]) =
            game_with(&schema(), config, Link::new().rtt(ms(80)).loss(0.2), seed);
        let (mut rng, mut sends) = (Rng::new(seed), 0);
        // It gives every send something to say.
        let restless = sim.server_mut().spawn(sized(0));
        for _ in 0..1200 {
            edit(&mut sim, restless).size = (sim.server().tick() % 251) as u8;
            sim.server_mut().spawn(sized(1));
            let victim = rng
                .pick(sim.server().iter::<Thing>().map(|(id, _)| id).filter(|id| *id != restless))
                .filter(|_| !rng.one_in(20));
            victim.into_iter().for_each(|victim| sim.server_mut().destroy(victim).unwrap());
            let before = sim.traffic(ann).down_packets;
            sim.run(1);
            sends += u32::from(sim.traffic(ann).down_packets > before);
        }
        assert_eq!(sends, 100);
        sim.settle().unwrap();
        let ids = |things: &mut dyn Iterator<Item = (Id<Thing>, &Thing)>| {
            things.map(|(id, _)| id).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(ids(&mut sim.client(ann).iter()), ids(&mut sim.server().iter()));
    }
}

#[test]
fn a_reference_resolves_with_a_notify_each_time_that_its_target_arrives() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let player = sim.server_mut().spawn(sized(0));
        let pet = sim.server_mut().spawn(Thing { friend: Some(player), ..sized(0) });
        edit(sim, player).friend = Some(pet);
        let mut show_pet = |is_shown| {
            sim.server_mut().override_relevancy(ann, pet, Some(is_shown)).unwrap();
            sim.settle().unwrap();
            log(sim, ann)
        };
        assert_eq!(show_pet(false), ["begin 0", "friend here: false"]);
        for _ in 0..2 {
            assert_eq!(show_pet(true), ["begin 0", "friend here: true", "friend here: true"]);
            assert_eq!(show_pet(false), ["end"]);
        }
    });
}

#[test]
fn a_list_that_grows_while_a_client_joins_has_each_item_once() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let thing = sim.server_mut().spawn(sized(0));
        let bob = sim.dial(terrible(), ClientConfig::default());
        for item in 0..100 {
            edit(sim, thing).items.push(item);
            sim.run(1);
        }
        ticks_until(sim, |sim| sim.client(bob).is_connected());
        sim.settle().unwrap();
        for client in [ann, bob] {
            assert_eq!(copy(sim, client, thing).items, Vec::from_iter(0..100));
        }
    });
}

#[test]
fn a_stale_id_never_names_a_newer_actor() {
    let (mut sim, [ann]) = game::<Thing, 1>();
    let old = sim.server_mut().spawn(sized(1));
    sim.settle().unwrap();
    sim.server_mut().destroy(old).unwrap();
    sim.settle().unwrap();
    let new = sim.server_mut().spawn(sized(2));
    sim.settle().unwrap();
    assert!(sim.server().get(old).is_none() && sim.client(ann).get(old).is_none() && new != old);
    assert_eq!(sim.server_mut().destroy(old), Err(Error::NoSuchActor(old.any())));
    assert_eq!(sim.server_mut().set_owner(new, old), Err(Error::NoSuchActor(old.any())));
    assert_eq!(sim.client_mut(ann).with(old, |_, _| ()), Err(Error::NoSuchActor(old.any())));
}

#[test]
fn an_unregistered_type_is_a_clear_error() {
    let (mut sim, [_]) = game::<Thing, 1>();
    sim.server_mut().spawn(Bullet::default());
    assert_eq!(sim.settle(), Err(SimError::Game(Error::Unregistered("Bullet"))));
    let errors: Vec<_> = sim.server_mut().drain_errors().map(|error| error.to_string()).collect();
    assert_eq!(
        errors,
        ["`Bullet` is not in the schema, so it is not replicated; add `.with::<Bullet>()`"]
    );
}

#[test]
fn a_lifespan_ends_an_actor_on_time() {
    let (mut sim, [ann]) = game::<Thing, 1>();
    let thing = sim.server_mut().spawn(sized(0));
    sim.server_mut().configure(thing, |settings| settings.lifespan = Some(ms(1000))).unwrap();
    assert_eq!(ticks_until(&mut sim, |sim| !sim.server().contains(thing)), 30);
    assert!(!sim.client(ann).contains(thing));
}

#[test]
fn what_an_actor_owned_stays_only_if_its_lifespan_ends_before_its_client_is_kicked() {
    for (lifespan, stays) in [(ms(1), true), (ms(100), false)] {
        let (mut sim, [ann]) = game::<Thing, 1>();
        let pawn = spawn_for(&mut sim, ann, sized(0));
        let server = sim.server_mut();
        let weapon = server.spawn(sized(1));
        server.set_owner(weapon, pawn).unwrap();
        server.configure(pawn, |settings| settings.lifespan = Some(lifespan)).unwrap();
        server.kick(ann, "").unwrap();
        ticks_until(&mut sim, |sim| sim.server().clients().count() == 0);
        assert!(!sim.server().contains(pawn));
        assert_eq!(sim.server().contains(weapon), stays, "{lifespan:?}");
    }
}

#[test]
fn a_temporary_actor_is_sent_once_and_left_to_the_client() {
    on_terrible_links(&schema(), |sim, [ann, bob]| {
        let bullet = sim.server_mut().spawn(Bullet { speed: 2, flown: 0 });
        sim.server_mut().with(bullet, |bullet, cx| bullet.whistle(cx)).unwrap();
        sim.run(1);
        edit(sim, bullet).speed = 9;
        sim.server_mut().destroy(bullet).unwrap();
        ticks_until(sim, |sim| {
            [ann, bob].iter().all(|client| sim.client(*client).contains(bullet))
        });
        sim.run(5);
        assert!(copy(sim, ann, bullet).speed == 2 && copy(sim, ann, bullet).flown >= 10);
        sim.client_mut(bob).destroy(bullet).unwrap();
        assert!(
            ticks_until(sim, |sim| !sim.client(ann).contains(bullet)) < 150,
            "its lifespan runs on the client"
        );
        for client in [ann, bob] {
            assert_eq!(log(sim, client), ["bullet", "whistle"]);
        }
    });
}

#[test]
fn a_call_on_a_temporary_actor_that_was_sent_is_reported() {
    let (mut sim, [ann]) = game::<Bullet, 1>();
    let bullet = sim.server_mut().spawn(Bullet::default());
    sim.settle().unwrap();
    sim.server_mut().with(bullet, |bullet, cx| bullet.whistle(cx)).unwrap();
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["bullet"]);
    assert!(
        sim.server_mut()
            .drain_errors()
            .next()
            .unwrap()
            .to_string()
            .ends_with("has already been sent")
    );
}

#[test]
fn a_torn_off_actor_keeps_its_last_state_and_belongs_to_those_that_had_it() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let corpse = sim.server_mut().spawn(sized(0));
        sim.settle().unwrap();
        assert_eq!(sim.client_mut(ann).destroy(corpse), Err(Error::NotLocal(corpse.any())));
        edit(sim, corpse).size = 7;
        sim.server_mut().tear_off(corpse).unwrap();
        sim.run(1);
        edit(sim, corpse).size = 8;
        let bob = sim.connect(terrible()).unwrap();
        sim.settle().unwrap();
        assert!(!sim.client(bob).contains(corpse));
        sim.server_mut().destroy(corpse).unwrap();
        sim.settle().unwrap();
        assert_eq!(log(sim, ann), ["begin 0", "size 0 to 7", "torn off 7 Authority"]);
        sim.client_mut(ann).destroy(corpse).unwrap();
        assert_eq!(log(sim, ann), ["end"]);
    });
}

#[test]
fn an_actor_torn_off_and_destroyed_in_one_tick_stays_on_clients() {
    let (mut sim, [ann]) = game::<Thing, 1>();
    let corpse = sim.server_mut().spawn(sized(0));
    sim.settle().unwrap();
    edit(&mut sim, corpse).size = 7;
    sim.server_mut().tear_off(corpse).unwrap();
    sim.server_mut().destroy(corpse).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        (copy(&sim, ann, corpse).size, sim.client(ann).role_of(corpse)),
        (7, Role::Authority)
    );
}
