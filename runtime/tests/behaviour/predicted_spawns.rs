//! What a move spawns is there at once, and becomes the server's or goes.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Gun {
    #[replicate(predict)]
    ammo: u8,
    #[replicate(predict)]
    last_mine: Option<Id<Mine>>,
    /// Only the server knows these.
    is_jammed: bool,
    plan: Vec<u8>,
}

#[methods]
impl Gun {
    #[rpc(server, predicted)]
    fn fire(&mut self, cx: &mut Cx<Self>, count: u8, range: u16) {
        if self.ammo > 0 && !self.is_jammed {
            self.ammo -= 1;
            let colour = u8::from(cx.authority().is_some());
            (0..count).for_each(|_| _ = cx.spawn(Bullet { flown: 0, range, colour }));
        }
    }

    #[rpc(server, predicted)]
    fn lay(&mut self, cx: &mut Cx<Self>) {
        if self.is_jammed {
            cx.spawn(Bullet { range: 1000, ..Bullet::default() });
        } else {
            self.last_mine = Some(cx.spawn(Mine { plan: self.plan.clone(), ..Mine::default() }));
        }
    }
}

#[derive(Actor, Default)]
#[actor(temporary)]
struct Bullet {
    #[replicate]
    flown: u16,
    #[replicate]
    range: u16,
    #[replicate]
    colour: u8,
}

#[methods]
impl Bullet {
    #[simulated]
    #[on(begin_play)]
    fn appear(&mut self, cx: &mut Cx<Self>) {
        note(cx, "bullet");
    }

    #[simulated]
    #[on(tick)]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        self.flown += 1;
        if self.flown >= self.range {
            cx.destroy(cx.id()).unwrap();
        }
    }
}

#[derive(Actor, Default)]
struct Mine {
    #[replicate]
    is_armed: bool,
    #[replicate]
    plan: Vec<u8>,
    #[replicate(if = "self.is_armed")]
    charge: Vec<u8>,
}

fn armed(link: Link, seed: u64) -> (Sim, [ClientId; 2], Id<Gun>) {
    let schema = Schema::new("test").with::<Gun>().with::<Bullet>().with::<Mine>();
    let (mut sim, clients) = game_with(&schema, ServerConfig::default(), link, seed);
    let gun = spawn_for(&mut sim, clients[0], Gun { ammo: 200, ..Gun::default() });
    sim.settle().unwrap();
    (sim, clients, gun)
}

fn ids<A: Actor>(sim: &Sim, client: ClientId) -> Vec<Id<A>> {
    let mut ids: Vec<_> = sim.client(client).iter().map(|(id, _)| id).collect();
    ids.sort();
    ids
}

#[test]
fn there_is_one_bullet_whatever_comes_first_and_whatever_is_rolled_back() {
    for seed in seeds(18) {
        let link = [Link::new(), Link::new().rtt(ms(300)), terrible()][seed as usize % 3].clone();
        let ((mut sim, [ann, bob], gun), mut rng) = (armed(link, seed), Rng::new(seed));
        for shots in 1..=40 {
            edit(&mut sim, gun).ammo += u8::from(rng.one_in(4));
            sim.client_mut(ann).with(gun, |gun, cx| gun.fire(cx, 1, 60_000)).unwrap();
            assert_eq!(ids::<Bullet>(&sim, ann).len(), shots);
            sim.run(1 + rng.below(3) as u32);
        }
        sim.settle().unwrap();
        assert!(sim.client(ann).prediction_stats().corrections > 0);
        assert_eq!(ids::<Bullet>(&sim, ann), ids(&sim, bob));
        assert_eq!(log(&mut sim, ann), ["bullet"; 40]);
    }
}

#[test]
fn a_bullet_keeps_its_head_start_and_takes_the_servers_other_fields() {
    let (mut sim, [ann, _], gun) = armed(Link::new().rtt(ms(300)), 0);
    sim.client_mut(ann).with(gun, |gun, cx| gun.fire(cx, 1, 1000)).unwrap();
    let bullet = ids::<Bullet>(&sim, ann)[0];
    assert_eq!(sim.client(ann).instigator_of(bullet), Some(gun.any()));
    sim.run(30);
    assert_eq!((copy(&sim, ann, bullet).flown, copy(&sim, ann, bullet).colour), (30, 1));
    assert_eq!(sim.client(ann).instigator_of(bullet), Some(gun.any()));
    assert!(sim.server().contains(bullet));
}

#[test]
fn a_refused_bullet_goes() {
    for seed in seeds(12) {
        let (mut sim, [ann, bob], gun) = armed(terrible(), seed);
        edit(&mut sim, gun).is_jammed = true;
        sim.client_mut(ann).with(gun, |gun, cx| gun.fire(cx, 3, 60_000)).unwrap();
        assert_eq!(ids::<Bullet>(&sim, ann).len(), 3);
        sim.settle().unwrap();
        assert_eq!((ids::<Bullet>(&sim, ann), ids::<Bullet>(&sim, bob)), (vec![], vec![]));
        assert_eq!(copy(&sim, ann, gun).ammo, 200);
    }
}

#[test]
fn a_bullet_goes_if_its_gun_has_gone() {
    let (mut sim, [ann, _], gun) = armed(Link::new().rtt(ms(300)), 0);
    sim.server_mut().destroy(gun).unwrap();
    sim.client_mut(ann).with(gun, |gun, cx| gun.fire(cx, 1, 60_000)).unwrap();
    sim.settle().unwrap();
    assert_eq!(ids::<Bullet>(&sim, ann), []);
}

#[test]
fn a_bullet_that_has_already_ended_does_not_come_back() {
    for range in [1, 3] {
        let (mut sim, [ann, _], gun) = armed(Link::new().rtt(ms(300)), 0);
        sim.client_mut(ann).with(gun, |gun, cx| gun.fire(cx, 1, range)).unwrap();
        sim.settle().unwrap();
        assert_eq!(log(&mut sim, ann), ["bullet"]);
    }
}

#[test]
fn spawns_beyond_the_limit_of_one_move_come_from_the_server() {
    let (mut sim, [ann, bob], gun) = armed(Link::new().rtt(ms(300)), 0);
    sim.client_mut(ann).with(gun, |gun, cx| gun.fire(cx, 70, 60_000)).unwrap();
    assert_eq!(ids::<Bullet>(&sim, ann).len(), 64);
    sim.settle().unwrap();
    assert_eq!((ids::<Bullet>(&sim, ann).len(), ids::<Bullet>(&sim, ann)), (70, ids(&sim, bob)));
}

#[test]
fn a_lasting_actor_keeps_its_id_and_then_replicates() {
    let (mut sim, [ann, _], gun) = armed(Link::new().rtt(ms(300)), 0);
    sim.client_mut(ann).with(gun, |gun, cx| gun.lay(cx)).unwrap();
    let mine = copy(&sim, ann, gun).last_mine.unwrap();
    assert!(sim.client_mut(ann).destroy(mine).is_err());
    sim.settle().unwrap();
    assert_eq!(sim.client(ann).prediction_stats().corrections, 0);
    edit(&mut sim, mine).is_armed = true;
    sim.settle().unwrap();
    assert!(copy(&sim, ann, mine).is_armed);
    sim.server_mut().destroy(mine).unwrap();
    sim.settle().unwrap();
    assert_eq!(ids::<Mine>(&sim, ann), []);
}

#[test]
fn an_actor_of_another_type_replaces_the_predicted_one() {
    let (mut sim, [ann, _], gun) = armed(Link::new().rtt(ms(300)), 0);
    edit(&mut sim, gun).is_jammed = true;
    sim.client_mut(ann).with(gun, |gun, cx| gun.lay(cx)).unwrap();
    sim.settle().unwrap();
    assert_eq!((ids::<Mine>(&sim, ann).len(), ids::<Bullet>(&sim, ann).len()), (0, 1));
}

#[derive(Actor, Default)]
struct Shell {
    #[replicate]
    tag: u8,
}

#[derive(Actor, Default)]
struct Turret {
    shells: Vec<Id<Shell>>,
}

#[methods]
impl Turret {
    /// Each way to spawn on the server alone is followed by a spawn that both ends make.
    #[rpc(server, predicted)]
    fn salvo(&mut self, cx: &mut Cx<Self>, own: Id<Self>, foreign: Id<Self>) {
        let secretly = |_: &mut Self, cx: &mut Cx<Self>| _ = cx.spawn(Shell::default());
        if let Some(mut cx) = cx.authority() {
            Cx::with(&mut cx, own, secretly).unwrap();
            cx.with(own, |turret, cx| turret.reload(cx)).unwrap();
        }
        self.shells.push(cx.spawn(Shell { tag: 1 }));
        // On the owner, this is a simulated proxy, and the method is skipped.
        cx.with(foreign, |turret, cx| turret.reload(cx)).unwrap();
        self.shells.push(cx.spawn(Shell { tag: 2 }));
        self.shells.push(cx.with(own, |_, cx| cx.spawn(Shell { tag: 3 })).unwrap());
    }

    fn reload(&mut self, cx: &mut Cx<Self>) {
        cx.spawn(Shell::default());
    }
}

#[test]
fn spawns_that_only_the_server_makes_in_a_nested_call_shift_no_predicted_id() {
    let schema = Schema::new("test").with::<Turret>().with::<Shell>();
    let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), Link::new().rtt(ms(100)), 0);
    let [turret, own] = [(); 2].map(|()| spawn_for(&mut sim, ann, Turret::default()));
    let foreign = sim.server_mut().spawn(Turret::default());
    sim.settle().unwrap();
    sim.client_mut(ann).with(turret, |turret, cx| turret.salvo(cx, own, foreign)).unwrap();
    sim.settle().unwrap();
    let shells = &copy(&sim, ann, turret).shells;
    assert_eq!(*shells, sim.server().get(turret).unwrap().shells);
    assert_eq!(
        shells.iter().map(|shell| copy(&sim, ann, *shell).tag).collect::<Vec<_>>(),
        [1, 2, 3]
    );
    assert_eq!(sim.client(ann).iter::<Shell>().count(), 6);
}

#[test]
fn a_spawn_goes_if_it_is_destroyed_while_the_servers_large_fields_are_on_their_way() {
    // During the first transfer, and during the second.
    for wait in [10, 200] {
        let ((mut sim, [ann, _], gun), mut rng) = (armed(Link::new().rtt(ms(100)), 0), Rng::new(0));
        sim.client_mut(ann).set_bandwidth(8000);
        sim.run(60);
        edit(&mut sim, gun).plan = rng.bytes(30_000);
        sim.client_mut(ann).with(gun, |gun, cx| gun.lay(cx)).unwrap();
        let mine = ids::<Mine>(&sim, ann)[0];
        ticks_until(&mut sim, |sim| sim.server().contains(mine));
        sim.run(20);
        edit(&mut sim, mine).charge = rng.bytes(50_000);
        edit(&mut sim, mine).is_armed = true;
        sim.run(wait);
        assert!(copy(&sim, ann, mine).plan.is_empty());
        sim.server_mut().destroy(mine).unwrap();
        sim.run(1200);
        assert_eq!(ids::<Mine>(&sim, ann), []);
    }
}
