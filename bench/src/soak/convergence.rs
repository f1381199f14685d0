//! Compares a client at rest with the model.

use netrole::insight::Reason;
use netrole::prelude::*;

use super::actors::{TEAM, Unit};
use super::model::{Facts, Model};
use super::pose::Pose;
use super::versions;

/// Returns whether the client lacks a change that was made to a dormant unit.
pub fn check(model: &Model, server: &Server, client: &Client) -> bool {
    let me = client.id().unwrap();
    let error = client.server_time().abs_diff(server.server_time());
    assert!(error.as_secs_f32() < 0.5, "the clock of {me} is out by {error:?}");

    model.clock.check_at_rest(server, client);
    model.props.check_at_rest(client);
    model.terrain.check_at_rest(server, client);

    for (id, _) in client.iter::<Unit>() {
        let is_own = model.left_to_clients.contains(&id) && client.role_of(id) != Role::None;
        assert!(is_own || !model.destroyed.contains(&id), "{me} has a ghost of {id:?}");
        let places = Pose::held_and_drawn(client, id);
        assert_eq!(places[0], places[1], "{id:?} is not drawn where it is on {me}");
    }
    let mut lacks_a_change = false;
    for (id, facts) in model.units.iter().filter(|(id, _)| !model.is_exempt(**id)) {
        let is_relevant = model.standing(*id, me).is_relevant();
        assert_eq!(client.contains(*id), is_relevant || facts.is_placed, "{id:?} on {me}");
        let reason = server.explain(*id, "stamp", me).unwrap().reason;
        assert_eq!(!matches!(reason, Reason::NotRelevant(_)), is_relevant, "{id:?}: {reason:?}");
        let Some(copy) = client.get(*id) else { continue };
        if !is_relevant {
            let left = (copy.secret, copy.plan, copy.loot, client.owner_of(*id));
            assert_eq!(left, (0, 0, 0, None), "{id:?} is out of range of {me}");
        } else if facts.is_unflushed {
            lacks_a_change |= copy.stamp != server.get(*id).unwrap().stamp;
        } else {
            assert_eq!(reason, Reason::UpToDate, "{id:?} on {me}");
            check_unit(model, *id, facts, server, client);
        }
    }
    lacks_a_change
}

fn check_unit(model: &Model, id: Id<Unit>, facts: &Facts, server: &Server, client: &Client) {
    let (me, copy, truth) =
        (client.id().unwrap(), client.get(id).unwrap(), server.get(id).unwrap());
    let is_owner = model.owner(id) == Some(me);
    assert_eq!(
        (
            copy.stamp,
            copy.birth,
            Pose::of(Some(copy.position), Some(copy.angle)),
            copy.target,
            &copy.tags
        ),
        (truth.stamp, truth.birth, Some(facts.pose), truth.target, &truth.tags),
        "{id:?} on {me}"
    );
    assert!(copy.list == truth.list, "the list of {id:?} differs on {me}");
    assert!(copy.route == facts.route, "the route of {id:?} differs on {me}");
    versions::check_unit(copy, truth, model.clients[&me].version, is_owner, facts.settings.dormant);
    let is_in_team = model.clients[&me].groups.contains(&TEAM);
    // An owner's write does not flush a dormant actor.
    if !facts.settings.dormant {
        assert!(copy.aim == truth.aim, "the aim of {id:?} differs on {me}");
        assert!(copy.sketch == truth.sketch, "the sketch of {id:?} differs on {me}");
        let sees_draft = is_owner || is_in_team;
        assert!(copy.draft == truth.draft || !sees_draft, "the draft of {id:?} differs on {me}");
    }

    let secret = if is_owner { truth.secret } else { 0 };
    let plan = if is_in_team { truth.plan } else { 0 };
    let loot = if facts.subscribers.contains(&me) { truth.loot } else { 0 };
    assert_eq!(
        (copy.secret, copy.plan, copy.loot),
        (secret, plan, loot),
        "the `reset` fields of {id:?} on {me}"
    );

    let role = match facts.settings.remote_role {
        Role::AutonomousProxy if !is_owner => Role::SimulatedProxy,
        role => role,
    };
    assert_eq!(
        (client.role_of(id), client.owner_of(id), client.base_of(id), client.instigator_of(id)),
        (role, is_owner.then_some(me), facts.base.map(Id::any), facts.instigator.map(Id::any)),
        "the role and the links of {id:?} on {me}"
    );
    if let Some(target) = copy.target.and_then(|target| client.get(target)) {
        let noticed = copy.noticed.and_then(|(_, copy)| copy);
        assert_eq!(noticed, Some(target.copy), "{id:?} was not told of its target on {me}");
    }
}
