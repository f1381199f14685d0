//! How the sender's work grows, counted in the times that it looks at an object.

use super::rig::Rig;
use super::store::{Store, Ties};
use super::{health, join_at, position};
use crate::schema::{AnyId, ClientId};

fn lookups(rig: &mut Rig, ticks: u64) -> usize {
    rig.store().take_lookups();
    rig.run(ticks);
    rig.store().take_lookups()
}

/// Ten times the links may take twelve times the work.
#[track_caller]
fn assert_linear(work: impl Fn(usize) -> usize) {
    let (short, long) = (work(100), work(1000));
    assert!(short > 100 && long < 12 * short, "100 links take {short}, and 1,000 take {long}");
}

/// From the bottom up.
fn stack(store: &mut Store, links: usize) -> Vec<AnyId> {
    let ids: Vec<_> = (0..links).map(|_| store.spawn(position(1.0))).collect();
    for pair in ids.windows(2) {
        store.tie(pair[1], |ties| ties.links.base = Some(pair[0]));
    }
    ids
}

#[test]
fn a_chain_of_attachments_comes_and_goes_in_linear_work() {
    assert_linear(|links| {
        let mut rig = Rig::new();
        let (ann, viewer) = join_at(&mut rig, 0.0);
        rig.run(60);
        let ids = stack(rig.store(), links);
        let mut work = lookups(&mut rig, 20);
        assert_eq!(rig.replica(ann).parts().len(), 1 + links);
        for (x, held) in [(-500.0, 0), (0.0, links)] {
            rig.store().set(viewer, position(x));
            work += lookups(&mut rig, 20);
            assert_eq!(rig.replica(ann).parts().len(), 1 + held);
        }
        for id in ids {
            rig.store().tie(id, |ties| ties.is_torn_off = true);
        }
        work + lookups(&mut rig, 1)
    });
}

/// A priority depends on a place, which is the sum of the offsets down the chain.
#[test]
fn a_chain_of_attachments_shares_a_short_budget_in_linear_work() {
    assert_linear(|links| {
        let mut rig = Rig::new();
        let (ann, viewer) = (rig.join_with(256), rig.store().spawn(position(0.0)));
        rig.store().set_viewer(ann, viewer);
        rig.run(60);
        stack(rig.store(), links);
        lookups(&mut rig, 10)
    });
}

#[test]
fn a_chain_of_owners_is_found_in_linear_work() {
    let work = |links| {
        let mut rig = Rig::new();
        let (ann, mut parent) = (rig.join(), None);
        for _ in 0..links {
            let id = rig.store().spawn(health(1, 0));
            rig.store().tie(id, |ties| (ties.owner, ties.parent) = (Some(ann), parent));
            parent = Some(id);
        }
        lookups(&mut rig, 1)
    };
    assert_linear(work);
}

#[test]
fn spawns_that_nobody_sees_are_no_work_for_each_client() {
    /// It is given an object that is far from everybody.
    type Hide = fn(&mut Ties, AnyId);
    let reasons: [(&str, f32, Hide); 6] = [
        ("far away", -1000.0, |_, _| ()),
        ("hidden", 0.0, |ties, _| ties.settings.hidden = true),
        ("only for an owner", 0.0, |ties, _| ties.settings.owner_only = true),
        ("on a base far away", 0.0, |ties, far| ties.links.base = Some(far)),
        ("in a group", 0.0, |ties, _| (ties.group, ties.settings.cull_distance) = (Some(7), None)),
        ("always relevant in a group", 0.0, |ties, _| {
            (ties.group, ties.settings.always_relevant) = (Some(7), true)
        }),
    ];
    for (reason, x, hide) in reasons {
        let [few, many] = [10, 100].map(|clients| {
            let mut rig = Rig::new();
            for index in 0..clients {
                join_at(&mut rig, index as f32 * 1000.0);
            }
            let far = rig.store().spawn(position(-1000.0));
            rig.settle();
            for _ in 0..2000 {
                let id = rig.store().spawn(position(x));
                rig.store().tie(id, |ties| hide(ties, far));
            }
            let work = lookups(&mut rig, 3);
            assert_eq!(rig.replica(ClientId(0)).parts().len(), 1, "{reason}");
            work
        });
        assert!(many < few * 11 / 10, "{reason}: {few} for 10 clients, and {many} for 100");
    }
}
