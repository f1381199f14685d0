//! Explanations, profiles, diagnostics and replays.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy::diagnostic::DiagnosticsStore;
use bevy::time::TimeUpdateStrategy;
use netrole::replay::Replay;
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

/// A file, and whether its drive is unplugged.
struct Removable(std::fs::File, Arc<AtomicBool>);

impl Read for Removable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.1.load(Ordering::Relaxed) {
            true => Err(io::Error::other("unplugged")),
            false => self.0.read(buffer),
        }
    }
}

impl Seek for Removable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn a_recording_plays_and_seeks_in_an_app() {
    let (mut sim, ..) = game(slow(), |app| app);
    let file = tempfile::NamedTempFile::new().unwrap();
    sim.server_mut().resource_mut::<NetServer>().record(file.reopen().unwrap()).unwrap();
    let wolf = spawn(&mut sim, Health(0));
    let start = sim.elapsed();
    for second in 0..40 {
        sim.server_mut().entity_mut(wolf).insert(Health(second));
        if second == 20 {
            sim.server_mut().entity_mut(wolf).insert(Burning).with_child((Replicated, Shield(1)));
        }
        sim.run_until(|sim| sim.elapsed() - start >= Duration::from_secs(u64::from(second) + 1))
            .unwrap();
    }
    drop(sim);

    let (mut app, is_unplugged) = (App::new(), Arc::new(AtomicBool::new(false)));
    base(&mut app)
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(10)))
        .insert_resource(Connect::replay(
            ClientConfig::default(),
            Replay::open(Removable(file.reopen().unwrap(), Arc::clone(&is_unplugged))).unwrap(),
        ));
    let mut shown = |seek: Option<u64>, frames| {
        if let Some(second) = seek {
            app.world_mut()
                .resource_mut::<NetReplay>()
                .seek(Duration::from_millis(second * 1000 + 500));
        }
        (0..frames).for_each(|_| app.update());
        let world = app.world_mut();
        let (health, is_burning, has_child) =
            world.query::<(&Health, Has<Burning>, Has<Children>)>().single(world).unwrap();
        (health.0, is_burning, has_child)
    };
    assert_eq!(shown(None, 150), (1, false, false));
    assert_eq!(shown(Some(35), 1), (35, true, true));
    assert_eq!(shown(Some(19), 1), (19, false, false));
    assert_eq!(shown(None, 100), (20, true, true));
    assert!(!app.world().resource::<NetReplay>().is_over());
    app.world_mut().resource_mut::<NetReplay>().seek(Duration::MAX);
    app.update();
    assert!(app.world().resource::<NetReplay>().is_over());

    is_unplugged.store(true, Ordering::Relaxed);
    app.world_mut().resource_mut::<NetReplay>().seek(Duration::from_secs(1));
    (0..2).for_each(|_| app.update());
    let errors = errors(app.world_mut());
    assert!(errors.len() == 1 && errors[0].contains("unplugged"), "{errors:?}");
}
