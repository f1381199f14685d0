//! Owners, roles, instigators and bases.

use glam::Vec2;
use netrole::Error;
use netrole::prelude::*;

use crate::common::*;

#[derive(Actor, Default)]
struct Item {
    #[replicate(location)]
    position: Vec2,
    #[replicate(if = "net.owner", reset)]
    charge: u8,
    ticks: [u32; 3],
}

#[methods]
impl Item {
    #[on(tick)]
    fn on_the_server(&mut self, _cx: &mut Authority<Self>) {
        self.ticks[0] += 1;
    }

    #[on(tick)]
    fn on_the_owner(&mut self, _cx: &mut Cx<Self>) {
        self.ticks[1] += 1;
    }

    #[simulated]
    #[on(tick)]
    fn everywhere(&mut self, _cx: &mut Cx<Self>) {
        self.ticks[2] += 1;
    }

    fn plain(&self, _: &Cx<Self>) -> u8 {
        7
    }

    #[on(owner_changed)]
    fn handed_over(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("{:?} {}", cx.role(), self.charge));
    }

    #[rpc(server, reliable)]
    fn drain(&mut self, _cx: &mut Cx<Self>) {
        self.charge = 0;
    }
}

fn at(x: f32) -> Item {
    Item { position: Vec2::new(x, 0.0), charge: 5, ticks: [0; 3] }
}

#[test]
fn roles_mirror_each_other_and_decide_what_runs() {
    let (mut sim, [ann, bob]) = game::<Item, 2>();
    let item = spawn_for(&mut sim, ann, at(0.0));
    sim.settle().unwrap();
    let facts = |item: &mut Item, cx: &mut Cx<Item>| {
        (cx.role(), cx.remote_role(), cx.owner(), item.plain(cx), item.ticks.map(|ticks| ticks > 0))
    };
    let on_server = sim.server_mut().with(item, |item, cx| facts(item, cx));
    assert_eq!(on_server, Ok((Role::Authority, Role::AutonomousProxy, Some(ann), 7, [true; 3])));
    assert_eq!(
        sim.client_mut(ann).with(item, facts),
        Ok((Role::AutonomousProxy, Role::Authority, Some(ann), 7, [false, true, true]))
    );
    assert_eq!(
        sim.client_mut(bob).with(item, facts),
        Ok((Role::SimulatedProxy, Role::Authority, None, 0, [false, false, true]))
    );
}

#[test]
fn handing_over_a_chain_updates_roles_fields_and_hooks_on_both_clients() {
    on_terrible_links(&Schema::new("test").with::<Item>(), |sim, [ann, bob, cy]| {
        let (bag, gem) = (spawn_for(sim, ann, at(0.0)), sim.server_mut().spawn(at(0.0)));
        sim.server_mut().set_owner(gem, bag).unwrap();
        sim.settle().unwrap();
        assert_eq!(
            (sim.server().owner_of(gem), copy(sim, ann, gem).charge, copy(sim, bob, gem).charge),
            (Some(ann), 5, 0)
        );
        sim.server_mut().set_owner(bag, bob).unwrap();
        sim.settle().unwrap();
        assert_eq!(log(sim, ann), ["SimulatedProxy 0"; 2]);
        assert_eq!(log(sim, bob), ["AutonomousProxy 5"; 2]);
        assert_eq!(log(sim, cy), NOTHING);
        sim.client_mut(bob).with(gem, |gem, cx| gem.drain(cx)).unwrap();
        sim.settle().unwrap();
        assert_eq!(sim.server().get(gem).unwrap().charge, 0);
    });
}

#[test]
fn a_cycle_of_owners_or_bases_is_an_error() {
    let (mut sim, []) = game::<Item, 0>();
    let server = sim.server_mut();
    let [a, b, c] = [(); 3].map(|()| server.spawn(at(0.0)));
    server
        .set_owner(b, a)
        .and(server.set_owner(c, b))
        .and(server.attach(b, a))
        .and(server.attach(c, b))
        .unwrap();
    for result in
        [server.set_owner(a, c), server.set_owner(a, a), server.attach(a, c), server.attach(a, a)]
    {
        assert_eq!(result, Err(Error::Cycle(a.any())));
    }
}

#[test]
fn the_remote_role_caps_what_a_copy_does() {
    let (mut sim, [ann]) = game::<Item, 1>();
    let [inventory, dumb, private] =
        [Role::SimulatedProxy, Role::DumbProxy, Role::None].map(|role| {
            let item = spawn_for(&mut sim, ann, at(1.0));
            sim.server_mut().configure(item, |settings| settings.remote_role = role).unwrap();
            item
        });
    sim.settle().unwrap();
    assert_eq!(
        [inventory, dumb, private].map(|id| sim.client(ann).role_of(id)),
        [Role::SimulatedProxy, Role::DumbProxy, Role::None]
    );
    assert_eq!(copy(&sim, ann, inventory).ticks.map(|ticks| ticks > 0), [false, false, true]);
    assert_eq!((copy(&sim, ann, dumb).ticks, copy(&sim, ann, dumb).position.x), ([0; 3], 1.0));
    assert_eq!(copy(&sim, ann, inventory).charge, 5, "it is still the owner's");
    sim.client_mut(ann).with(inventory, |item, cx| item.drain(cx)).unwrap();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, inventory).charge, 0);
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let (mut sim, []) = game::<Item, 0>();
    let item = sim.server_mut().spawn(at(0.0));
    assert!(matches!(
        sim.server_mut().configure(item, |settings| settings.priority = f32::NAN),
        Err(Error::BadSettings(_))
    ));
    assert_eq!(sim.server().settings_of(item).unwrap().priority, 1.0);
}

#[test]
fn an_actor_that_a_client_spawns_is_its_own_and_exists_nowhere_else() {
    let (mut sim, [ann, bob]) = game::<Item, 2>();
    let (local, shared) = (sim.client_mut(ann).spawn(at(1.0)), sim.server_mut().spawn(at(2.0)));
    sim.client_mut(ann).with(local, |item, cx| item.drain(cx)).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        (sim.client(ann).role_of(local), copy(&sim, ann, local).charge),
        (Role::Authority, 0)
    );
    assert_eq!(copy(&sim, ann, local).ticks.map(|ticks| ticks > 0), [false, true, true]);
    assert!(local != shared && !sim.server().contains(local) && !sim.client(bob).contains(local));
    sim.client_mut(ann).destroy(local).unwrap();
}

#[test]
fn clients_know_an_actors_instigator_and_spawns_inherit_it() {
    let (mut sim, [ann]) = game::<Item, 1>();
    let [pawn, rocket] = [(); 2].map(|()| sim.server_mut().spawn(at(0.0)));
    sim.server_mut().set_instigator(rocket, pawn).unwrap();
    let blast = sim.server_mut().with(rocket, |_, cx| cx.spawn(at(0.0))).unwrap();
    sim.settle().unwrap();
    assert_eq!(sim.client_mut(ann).with(blast, |_, cx| cx.instigator()), Ok(Some(pawn.any())));
}

#[test]
fn an_attached_actor_keeps_its_place_on_its_base() {
    let (mut sim, [ann]) = game::<Item, 1>();
    let [lift, rider, hat] = [10.0, 1.0, 0.5].map(|x| sim.server_mut().spawn(at(x)));
    sim.server_mut().attach(rider, lift).unwrap();
    sim.server_mut().attach(hat, rider).unwrap();
    sim.settle().unwrap();
    edit(&mut sim, lift).position.x = 20.0;
    sim.settle().unwrap();
    assert_eq!(sim.client(ann).location_of(hat), Some(Vec2::new(21.5, 0.0)));
    assert_eq!(
        (sim.client(ann).base_of(rider), copy(&sim, ann, rider).position.x),
        (Some(lift.any()), 1.0)
    );

    sim.server_mut().detach(hat).unwrap();
    sim.server_mut().destroy(lift).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        [rider, hat].map(|id| (sim.client(ann).base_of(id), copy(&sim, ann, id).position.x)),
        [(None, 21.0), (None, 21.5)]
    );
}
