//! Replication with a host that is not `World`: a store of entities, each a set of parts.

mod model;
pub(super) mod parts;
mod replica;
mod rig;
mod steady;
mod store;
mod work;

use crate::schema::{AnyId, ClientId};
use parts::{HEALTH, Health, NAME, Name, POSITION, Part, Position};
use rig::{RELEVANCY_TIMEOUT, Rig};

fn position(x: f32) -> Part {
    Part::Position(Position([x, 0.0]))
}

fn health(points: u32, armour: u32) -> Part {
    Part::Health(Health { points, armour })
}

fn name(text: &str) -> Part {
    Part::Name(Name(text.into()))
}

/// The parts of one entity that a client has once all is sent.
fn settled(rig: &mut Rig, client: ClientId, id: AnyId) -> Vec<Part> {
    rig.settle();
    let parts = rig.replica(client).parts().range((id, POSITION)..=(id, NAME));
    parts.map(|(_, part)| part.clone()).collect()
}

/// A client that looks through an entity at `x`.
fn join_at(rig: &mut Rig, x: f32) -> (ClientId, AnyId) {
    let (client, viewer) = (rig.join(), rig.store().spawn([position(x)]));
    rig.store().set_viewer(client, viewer);
    (client, viewer)
}

#[test]
fn an_entity_is_spawned_changed_and_despawned() {
    let mut rig = Rig::new(0);
    let (ann, _) = join_at(&mut rig, 0.0);
    let id = rig.store().spawn([position(1.0), health(10, 0), name("orc")]);
    assert_eq!(settled(&mut rig, ann, id), [position(1.0), health(10, 0), name("orc")]);
    rig.store().set(id, health(7, 0));
    rig.store().set(id, position(2.5));
    assert_eq!(settled(&mut rig, ann, id), [position(2.5), health(7, 0), name("orc")]);
    rig.store().despawn(id);
    assert_eq!(settled(&mut rig, ann, id), []);
}

#[test]
fn parts_come_and_go_and_leave_the_others_alone() {
    let mut rig = Rig::new(0);
    let (ann, _) = join_at(&mut rig, 0.0);
    let id = rig.store().spawn([health(10, 0)]);
    rig.settle();
    let spawns = rig.replica(ann).spawns();
    rig.store().set(id, name("orc"));
    rig.store().set(id, position(1.0));
    assert_eq!(settled(&mut rig, ann, id), [position(1.0), health(10, 0), name("orc")]);
    rig.store().remove(id, POSITION);
    rig.store().remove(id, HEALTH);
    assert_eq!(settled(&mut rig, ann, id), [name("orc")]);
    assert_eq!(rig.replica(ann).spawns(), spawns + 2);
}

#[test]
fn a_part_that_is_removed_and_added_between_two_sends_is_a_new_one() {
    let mut rig = Rig::new(0);
    let ann = rig.join();
    let id = rig.store().spawn([health(10, 0), name("orc")]);
    rig.settle();
    rig.store().remove(id, HEALTH);
    rig.store().set(id, health(3, 0));
    assert_eq!(settled(&mut rig, ann, id), [health(3, 0), name("orc")]);
    assert_eq!(rig.replica(ann).spawns(), 3);
}

#[test]
fn a_hidden_field_follows_the_owner() {
    let mut rig = Rig::new(0);
    let [ann, bob] = [rig.join(), rig.join()];
    let id = rig.store().spawn([health(10, 5)]);
    for (owner, other) in [(ann, bob), (bob, ann)] {
        rig.store().tie(id, |ties| ties.owner = Some(owner));
        assert_eq!(settled(&mut rig, owner, id), [health(10, 5)]);
        assert_eq!(settled(&mut rig, other, id), [health(10, 0)]);
    }
}

#[test]
fn changes_to_a_hidden_field_cost_others_nothing() {
    let [still, changing] = [0, 1].map(|step| {
        let mut rig = Rig::new(0);
        let [ann, bob] = [rig.join(), rig.join()];
        let id = rig.store().spawn([health(10, 0)]);
        rig.store().tie(id, |ties| ties.owner = Some(ann));
        for tick in 0..60 {
            rig.store().set(id, health(10, tick * step));
            rig.run(1);
        }
        [ann, bob].map(|client| rig.bytes_received(client))
    });
    assert!(changing[0] > still[0] && changing[1] == still[1], "{still:?} {changing:?}");
}

#[test]
fn all_parts_are_relevant_where_the_entity_is() {
    let mut rig = Rig::new(0);
    let ((ann, viewer), (bob, _)) = (join_at(&mut rig, 0.0), join_at(&mut rig, 200.0));
    let id = rig.store().spawn([position(10.0), name("orc")]);
    assert_eq!([ann, bob].map(|client| settled(&mut rig, client, id).len()), [2, 0]);
    rig.store().set(id, position(190.0));
    rig.run(RELEVANCY_TIMEOUT / 2);
    assert!(rig.replica(ann).parts().contains_key(&(id, NAME)));
    assert_eq!([ann, bob].map(|client| settled(&mut rig, client, id).len()), [0, 2]);
    rig.store().set(viewer, position(180.0));
    assert_eq!(settled(&mut rig, ann, id), [position(190.0), name("orc")]);
}

#[test]
fn a_client_gets_all_parts_of_a_hidden_viewer() {
    let mut rig = Rig::new(0);
    let ann = rig.join();
    let id = rig.store().spawn([position(0.0), name("camera")]);
    rig.store().tie(id, |ties| ties.settings.hidden = true);
    assert_eq!(settled(&mut rig, ann, id), []);
    rig.store().set_viewer(ann, id);
    assert_eq!(settled(&mut rig, ann, id), [position(0.0), name("camera")]);
}

#[test]
fn a_rider_follows_its_base_whichever_parts_that_has() {
    let mut rig = Rig::new(0);
    let ([ann, bob], group) = ([rig.join(), rig.join()], 7);
    rig.store().join_group(ann, group);
    let base = rig.store().spawn([health(1, 0), name("cart")]);
    let rider = rig.store().spawn([health(2, 0), name("orc")]);
    rig.store().tie(base, |ties| ties.group = Some(group));
    rig.store().tie(rider, |ties| ties.links.base = Some(base));
    assert_eq!([ann, bob].map(|client| settled(&mut rig, client, rider).len()), [2, 0]);
    rig.store().remove(base, HEALTH);
    assert_eq!([ann, bob].map(|client| settled(&mut rig, client, rider).len()), [2, 0]);
    rig.store().join_group(bob, group);
    assert_eq!(settled(&mut rig, bob, rider).len(), 2);
    assert_eq!(rig.replica(ann).spawns(), 4);
}

#[test]
fn a_late_joiner_gets_the_present_parts() {
    let mut rig = Rig::new(0);
    rig.join();
    let [id, gone] = [(); 2].map(|()| rig.store().spawn([health(10, 0), name("orc")]));
    rig.settle();
    let saga = name(&"long ago ".repeat(1000));
    rig.store().despawn(gone);
    rig.store().remove(id, HEALTH);
    rig.store().set(id, saga.clone());
    rig.run(100);
    let late = rig.join();
    assert_eq!(settled(&mut rig, late, id), [saga]);
    assert_eq!(rig.replica(late).spawns(), 1);
}
