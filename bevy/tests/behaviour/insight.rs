//! Explanations, profiles and diagnostics.

use bevy::diagnostic::DiagnosticsStore;
use netrole_bevy::{NetDiagnosticsPlugin, explain};

use crate::support::*;

#[test]
fn explain_says_why_a_client_lacks_a_value() {
    let (mut sim, ann, bob) = game(slow(), |app| app);
    let bag = spawn_for(&mut sim, ann, (Health(1), OwnerOnly));
    sim.settle().unwrap();
    let why = |sim: &mut Sim, client| {
        let client = sim.client_entity(client);
        format!("{:?}", explain::<Health>(sim.server_mut(), bag, "0", client).unwrap().reason)
    };
    assert_eq!([ann, bob].map(|id| why(&mut sim, id)), ["UpToDate", "NotRelevant(OwnerOnly)"]);
    sim.server_mut().entity_mut(bag).insert(Health(2));
    assert_eq!(why(&mut sim, ann), "AboutToBeSent");
    sim.run(1);
    assert_eq!(why(&mut sim, ann), "AwaitingAck");
    let client = sim.client_entity(ann);
    let error = explain::<Health>(sim.server_mut(), bag, "hp", client).unwrap_err().to_string();
    assert!(error.contains("Health.0") && !error.contains("absent"), "{error}");
}

#[test]
fn the_profile_names_fields_and_the_diagnostics_have_the_ping() {
    let (mut sim, ann, _) = game(slow(), |app| app.add_plugins(NetDiagnosticsPlugin::default()));
    sim.server_mut().resource_mut::<NetServer>().set_profiling(true);
    spawn(&mut sim, Health(77));
    sim.run(100);
    let profile = format!("{:?}", sim.server().resource::<NetServer>().profile().unwrap());
    assert!(profile.contains("Health.0"), "{profile}");
    let value = |world: &World, path| {
        world.resource::<DiagnosticsStore>().get(&path).unwrap().value().unwrap()
    };
    assert!((190.0..240.0).contains(&value(sim.client(ann), NetDiagnosticsPlugin::PING)));
    assert_eq!(value(sim.server(), NetDiagnosticsPlugin::CLIENTS), 2.0);
}
