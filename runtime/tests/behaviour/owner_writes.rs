//! `#[replicate(from = owner)]`.

use netrole::prelude::*;
use netrole::sim::Sim;

use crate::common::*;

#[derive(Actor, Default)]
struct Cursor {
    #[replicate(from = owner, validate = is_on_screen)]
    x: u32,
    #[replicate(from = owner)]
    colour: u8,
    #[replicate]
    score: u8,
}

impl Cursor {
    fn is_on_screen(&self, _cx: &Cx<Self>, x: &u32) -> bool {
        *x < 1000
    }
}

fn with_cursor(test: impl Fn(&mut Sim, [ClientId; 2], Id<Cursor>)) {
    on_terrible_links(&Schema::new("test").with::<Cursor>(), |sim, clients: [ClientId; 2]| {
        let cursor = spawn_for(sim, clients[0], Cursor { x: 5, colour: 1, score: 0 });
        sim.settle().unwrap();
        test(sim, clients, cursor);
    });
}

fn write(sim: &mut Sim, client: ClientId, cursor: Id<Cursor>) -> &mut Cursor {
    sim.client_mut(client).get_mut(cursor).unwrap()
}

#[track_caller]
fn assert_everywhere(sim: &mut Sim, cursor: Id<Cursor>, expected: (u32, u8)) {
    sim.settle().unwrap();
    let copies = sim
        .server()
        .clients()
        .map(|client| copy(sim, client, cursor))
        .chain(sim.server().get(cursor));
    assert_eq!(copies.map(|cursor| (cursor.x, cursor.colour)).collect::<Vec<_>>(), [expected; 3]);
}

#[test]
fn the_owners_writes_reach_the_others_and_are_not_echoed() {
    with_cursor(|sim, [ann, _], cursor| {
        for x in 0..60 {
            write(sim, ann, cursor).x = x;
            edit(sim, cursor).score += 1;
            sim.run(1);
            assert_eq!(copy(sim, ann, cursor).x, x);
        }
        assert_everywhere(sim, cursor, (59, 1));
    });
}

#[test]
fn a_write_that_fails_validation_is_undone_on_the_owner() {
    with_cursor(|sim, [ann, _], cursor| {
        (write(sim, ann, cursor).x, write(sim, ann, cursor).colour) = (5000, 2);
        assert_everywhere(sim, cursor, (5, 2));
        assert!(sim.server().stats(ann).unwrap().rejected > 0);
    });
}

#[test]
fn the_servers_own_write_overrules_that_field_alone() {
    with_cursor(|sim, [ann, _], cursor| {
        (write(sim, ann, cursor).x, write(sim, ann, cursor).colour) = (7, 2);
        edit(sim, cursor).x = 100;
        assert_everywhere(sim, cursor, (100, 2));
    });
}

#[test]
fn only_the_current_owner_can_write() {
    with_cursor(|sim, [ann, bob], cursor| {
        write(sim, bob, cursor).colour = 9;
        sim.settle().unwrap();
        assert_eq!(sim.server().get(cursor).unwrap().colour, 1);
        write(sim, ann, cursor).x = 8;
        sim.server_mut().set_owner(cursor, bob).unwrap();
        assert_everywhere(sim, cursor, (5, 1));
        write(sim, bob, cursor).x = 9;
        assert_everywhere(sim, cursor, (9, 1));
    });
}

#[test]
fn any_mix_of_writes_and_handovers_ends_in_agreement() {
    with_cursor(|sim, clients, cursor| {
        let mut rng = Rng::new(sim.server().tick() + sim.traffic(clients[0]).down_digest % 1000);
        for _ in 0..150 {
            let owner = clients
                .into_iter()
                .find(|client| sim.client(*client).role_of(cursor) == Role::AutonomousProxy);
            match (rng.below(12), owner) {
                (0, _) => sim.server_mut().set_owner(cursor, rng.pick(clients).unwrap()).unwrap(),
                (1, _) => edit(sim, cursor).x = rng.below(3) as u32,
                (2..6, Some(owner)) => {
                    write(sim, owner, cursor).x = rng.pick([0, 1, 2, 1000]).unwrap()
                }
                (6..9, Some(owner)) => write(sim, owner, cursor).colour = rng.below(3) as u8,
                _ => {}
            }
            sim.run(1);
        }
        sim.settle().unwrap();
        let truth = sim.server().get(cursor).map(|cursor| (cursor.x, cursor.colour)).unwrap();
        assert_everywhere(sim, cursor, truth);
    });
}
