use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy::time::TimeUpdateStrategy;
use netrole::replay::Replay;
use tempfile::NamedTempFile;

use crate::support::*;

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
    let file = NamedTempFile::new().unwrap();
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

#[derive(Resource, Replicate, Default, Debug, PartialEq)]
struct Round(#[replicate] u32);

fn rules(app: &mut App) -> &mut App {
    base(app).replicate::<Cards>().replicate_resource::<Round>()
}

fn recording(config: ServerConfig) -> (Sim, NamedTempFile) {
    let (mut sim, file) =
        (Sim::new(|app| _ = rules(app), config, 7), NamedTempFile::new().unwrap());
    sim.server_mut().resource_mut::<NetServer>().record(file.reopen().unwrap()).unwrap();
    (sim, file)
}

fn player(file: &NamedTempFile) -> App {
    let (mut app, replay) = (App::new(), Replay::open(file.reopen().unwrap()).unwrap());
    rules(&mut app)
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(10)))
        .insert_resource(Connect::replay(ClientConfig::default(), replay))
        .update();
    app
}

fn seek(app: &mut App, seconds: u64) -> &mut World {
    app.world_mut().resource_mut::<NetReplay>().seek(Duration::from_secs(seconds));
    app.update();
    app.world_mut()
}

#[test]
fn a_recording_that_ends_between_sends_has_the_last_changes_or_those_before_and_nothing_false() {
    for (ticks, shuts_down) in (30..33).flat_map(|ticks| [(ticks, true), (ticks, false)]) {
        let (mut sim, file) = recording(ServerConfig::default().send_rate(10));
        let wolf = spawn(&mut sim, (Health(1), Cards(7)));
        sim.run(ticks);
        sim.server_mut().entity_mut(wolf).insert(Health(2));
        spawn(&mut sim, Shield(50));
        if shuts_down {
            sim.server_mut().resource_mut::<NetServer>().shut_down("bye");
        }
        sim.run_frame(Duration::from_micros(1));
        drop(sim);
        let mut app = player(&file);
        let world = seek(&mut app, 100);
        let expected = match shuts_down {
            true => (vec![Health(2)], vec![Shield(50)], vec![Cards(7)]),
            false => (vec![Health(1)], vec![], vec![Cards(7)]),
        };
        assert_eq!((all(world), all(world), all(world)), expected);
    }
}

#[test]
fn a_sight_test_is_not_asked_without_the_world_as_a_recording_ends() {
    for ticks in 30..42 {
        let (mut sim, _file) = recording(ServerConfig::default());
        let ann = sim.connect(slow()).unwrap();
        let viewer = ViewerOf(sim.client_entity(ann));
        spawn(&mut sim, (Transform::default(), viewer));
        spawn(&mut sim, (Transform::from_xyz(1.0, 0.0, 0.0), CullDistance(50.0)));
        sim.server_mut().resource_mut::<NetServer>().set_sight_test(|world, _| {
            assert!(world.contains_resource::<Log>());
            true
        });
        sim.run(ticks);
        sim.server_mut().remove_resource::<NetServer>();
    }
}

#[test]
fn resources_and_the_tick_follow_a_seek() {
    let (mut sim, file) = recording(ServerConfig::default());
    sim.run(90);
    sim.server_mut().insert_resource(Round(9));
    sim.run(120);
    drop(sim);
    let mut app = player(&file);
    for (seconds, round) in [(1, None), (6, Some(&Round(9))), (4, Some(&Round(9))), (2, None)] {
        let world = seek(&mut app, seconds);
        assert_eq!(world.get_resource(), round, "at {seconds} s");
        let tick = world.resource::<NetTick>().number();
        assert!(tick.abs_diff(seconds * 30) <= 2, "tick {tick} at {seconds} s");
    }
}
