//! Replication with a host that is not `World`: a store of objects that counts how often they are looked at.

pub(super) mod parts;
mod replica;
mod rig;
mod steady;
mod store;
mod work;

use crate::schema::{AnyId, ClientId};
use parts::{Health, Part, Position};
use rig::Rig;

fn position(x: f32) -> Part {
    Part::Position(Position([x, 0.0]))
}

fn health(points: u32, armour: u32) -> Part {
    Part::Health(Health { points, armour })
}

/// A client that looks through an entity at `x`.
fn join_at(rig: &mut Rig, x: f32) -> (ClientId, AnyId) {
    let (client, viewer) = (rig.join(), rig.store().spawn(position(x)));
    rig.store().set_viewer(client, viewer);
    (client, viewer)
}

/// What a client has of an object once all is sent.
fn settled(rig: &mut Rig, client: ClientId, id: AnyId) -> Option<Part> {
    rig.settle();
    rig.replica(client).parts().get(&id).cloned()
}

#[test]
fn a_hidden_field_follows_the_owner() {
    let mut rig = Rig::new();
    let [ann, bob] = [rig.join(), rig.join()];
    let id = rig.store().spawn(health(10, 5));
    for (owner, other) in [(ann, bob), (bob, ann)] {
        rig.store().tie(id, |ties| ties.owner = Some(owner));
        assert_eq!(settled(&mut rig, owner, id), Some(health(10, 5)));
        assert_eq!(settled(&mut rig, other, id), Some(health(10, 0)));
    }
}

#[test]
fn changes_to_a_hidden_field_cost_others_nothing() {
    let [still, changing] = [0, 1].map(|step| {
        let mut rig = Rig::new();
        let [ann, bob] = [rig.join(), rig.join()];
        let id = rig.store().spawn(health(10, 0));
        rig.store().tie(id, |ties| ties.owner = Some(ann));
        for tick in 0..60 {
            rig.store().set(id, health(10, tick * step));
            rig.run(1);
        }
        [ann, bob].map(|client| rig.bytes_received(client))
    });
    assert!(changing[0] > still[0] && changing[1] == still[1], "{still:?} {changing:?}");
}
