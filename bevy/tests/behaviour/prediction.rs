use crate::support::*;

#[derive(Component, Wire, Default, Clone, Debug, PartialEq)]
struct Stick {
    walk: i8,
    fires: bool,
}

/// Not sent.
#[derive(Component, Default, Clone, Debug, PartialEq)]
struct Steps(u32);

#[derive(Component, Replicate, Default)]
struct Bullet(#[replicate(predict)] u8);

#[derive(Component, Replicate, Default)]
#[replicate(predict)]
struct Swimming;

type Walker<'a> = (Entity, &'a Stick, &'a mut Transform, Option<&'a mut Steps>);

fn walk(mut walkers: Query<Walker, With<Simulated>>, mut commands: Commands) {
    for (entity, stick, mut transform, steps) in &mut walkers {
        if stick.walk != 0 {
            transform.translation.x += f32::from(stick.walk);
            steps.into_iter().for_each(|mut steps| steps.0 += 1);
            match transform.translation.x > 1000.0 {
                true => commands.entity(entity).insert(Swimming),
                false => commands.entity(entity).remove::<Swimming>(),
            };
        }
        if stick.fires {
            commands.entity(entity).spawn_predicted((Bullet(20), *transform));
        }
    }
}

fn fly(mut bullets: Query<(&mut Bullet, &mut Transform), With<Simulated>>) {
    for (mut bullet, mut transform) in bullets.iter_mut().filter(|(bullet, _)| bullet.0 > 0) {
        bullet.0 -= 1;
        transform.translation.y += 1.0;
    }
}

fn walking(link: Link) -> (Sim, ClientId, ClientId, Entity) {
    let (mut sim, ann, bob) = game(link, |app| {
        app.add_input::<Stick>().replicate::<Bullet>().replicate::<Swimming>().roll_back::<Steps>();
        app.add_systems(Simulate, (fly, walk).chain())
    });
    let pawn = spawn_for(&mut sim, ann, (Transform::default(), Stick::default()));
    sim.run(90);
    sim.settle().unwrap();
    (sim, ann, bob, pawn)
}

fn hold(sim: &mut Sim, pawn: Entity, client: ClientId, walk: i8, ticks: u32) {
    copy(sim, pawn, client).insert(Stick { walk, fires: false });
    sim.run(ticks);
}

fn x(sim: &Sim, pawn: Entity, client: ClientId) -> f32 {
    seen::<Transform>(sim, pawn, client).unwrap().translation.x
}

fn true_x(sim: &Sim, pawn: Entity) -> f32 {
    sim.server().get::<Transform>(pawn).unwrap().translation.x
}

fn rollbacks(sim: &Sim, client: ClientId) -> u64 {
    sim.client(client).resource::<NetClient>().prediction_stats().rollbacks
}

#[test]
fn an_owner_moves_at_once_and_is_never_corrected_even_as_it_gains_components() {
    let (mut sim, ann, bob, pawn) = walking(slow());
    assert_eq!([ann, bob].map(|id| has::<Simulated>(&sim, pawn, id)), [true, false]);
    hold(&mut sim, pawn, ann, 1, 3);
    assert!(x(&sim, pawn, ann) >= 2.0 && true_x(&sim, pawn) == 0.0);
    for tick in 0..60 {
        if tick == 20 {
            sim.server_mut().entity_mut(pawn).insert(Burning);
        }
        let before = x(&sim, pawn, ann);
        sim.run(1);
        assert!((0.5..1.5).contains(&(x(&sim, pawn, ann) - before)), "tick {tick}");
    }
    hold(&mut sim, pawn, ann, 0, 1);
    sim.settle().unwrap();
    assert_eq!((rollbacks(&sim, ann), x(&sim, pawn, bob)), (0, true_x(&sim, pawn)));
}

#[test]
fn a_correction_replays_the_inputs_since_and_restores_local_components() {
    let (mut sim, ann, _, pawn) = walking(slow());
    copy(&mut sim, pawn, ann).insert(Steps(0));
    hold(&mut sim, pawn, ann, 1, 20);
    sim.server_mut().get_mut::<Transform>(pawn).unwrap().translation.x += 100.0;
    sim.run(20);
    assert_eq!(seen(&sim, pawn, ann), Some(Stick { walk: 1, fires: false }));
    hold(&mut sim, pawn, ann, 0, 60);
    sim.settle().unwrap();
    assert_eq!(rollbacks(&sim, ann), 1);
    assert_eq!(seen::<Steps>(&sim, pawn, ann).unwrap().0 as f32 + 100.0, true_x(&sim, pawn));
    let why = sim.client(ann).resource::<NetClient>().explain_rollback().unwrap().to_string();
    assert!(why.contains("Transform.translation"), "{why}");
}

#[test]
fn a_predicted_insertion_stays_if_the_server_agrees_and_goes_if_it_does_not() {
    for agrees in [true, false] {
        let (mut sim, ann, _, pawn) = walking(slow());
        hold(&mut sim, pawn, ann, 100, 12);
        assert!(has::<Swimming>(&sim, pawn, ann));
        if !agrees {
            sim.server_mut().get_mut::<Transform>(pawn).unwrap().translation.x -= 900.0;
        }
        for _ in 0..40 {
            hold(&mut sim, pawn, ann, 0, 1);
            assert!(has::<Swimming>(&sim, pawn, ann) || !agrees);
        }
        sim.settle().unwrap();
        assert_eq!(has::<Swimming>(&sim, pawn, ann), agrees);
    }
}

#[test]
fn a_predicted_spawn_becomes_the_servers_or_goes() {
    for agrees in [true, false] {
        let (mut sim, ann, bob, pawn) = walking(slow());
        copy(&mut sim, pawn, ann).insert(Stick { walk: 0, fires: true });
        sim.run(1);
        if !agrees {
            sim.server_mut().entity_mut(pawn).remove::<Transform>();
        }
        hold(&mut sim, pawn, ann, 0, 1);
        let bullets = |world: &mut World| {
            Vec::from_iter(world.query_filtered::<Entity, With<Bullet>>().iter(world))
        };
        let early = bullets(sim.client_mut(ann));
        assert_eq!((early.len(), count::<Bullet>(sim.server_mut())), (1, 0));
        sim.run(60);
        sim.settle().unwrap();
        assert_eq!(bullets(sim.client_mut(ann)), if agrees { early } else { Vec::new() });
        assert_eq!(count::<Bullet>(sim.client_mut(bob)), usize::from(agrees));
    }
}

#[test]
fn others_are_drawn_smoothly_between_ticks() {
    let (mut sim, ann, bob, pawn) = walking(Link::new().rtt(Duration::from_millis(100)));
    hold(&mut sim, pawn, ann, 1, 120);
    let mut drawn = vec![x(&sim, pawn, bob)];
    for _ in 0..200 {
        sim.run_frame(Duration::from_millis(4));
        drawn.push(x(&sim, pawn, bob));
    }
    let mean = (drawn[200] - drawn[0]) / 200.0;
    assert!(
        mean > 0.1 && drawn.windows(2).all(|pair| (pair[1] - pair[0] - mean).abs() < mean / 4.0),
        "{drawn:?}"
    );
}

#[test]
fn a_target_is_rewound_to_where_the_shooter_saw_it() {
    #[derive(Wire)]
    struct Shoot(f32, Entity);
    let (mut sim, _, bob) = game(Link::new().rtt(Duration::from_millis(60)), |app| {
        app.add_call::<Shoot>(To::Server, Delivery::Reliable)
            .add_systems(FixedUpdate, |mut all: Query<&mut Transform, With<Replicated>>| {
                all.iter_mut().for_each(|mut it| it.translation.x += 1.0);
            })
            .add_observer(
                |shot: On<FromClient<Shoot>>,
                 server: Res<NetServer>,
                 all: Query<&Transform>,
                 mut log: ResMut<Log>| {
                    let (Shoot(aim, target), now) = (&shot.call, all.get(shot.call.1).unwrap());
                    let then = server.rewound(shot.client, *target, now).unwrap();
                    log.add(format!(
                        "{:?}",
                        [then, *now].map(|it| (it.translation.x - aim).abs() < 0.05)
                    ));
                },
            )
    });
    let deer = spawn(&mut sim, Transform::default());
    sim.run(120);
    let shot = Shoot(x(&sim, deer, bob), sim.copy_of(deer, bob).unwrap());
    sim.client_mut(bob).call(shot);
    sim.run(20);
    assert_eq!(log(sim.server_mut()), ["[true, false]"]);
}

#[test]
fn prediction_converges_on_a_terrible_link_and_follows_the_owner() {
    let (mut sim, ann, bob, pawn) = walking(lossy());
    for round in 0..20 {
        hold(&mut sim, pawn, ann, [120, -30][round % 2], 7);
    }
    let owner = OwnedBy(sim.client_entity(bob));
    sim.server_mut().entity_mut(pawn).insert(owner);
    sim.settle().unwrap();
    assert_eq!([ann, bob].map(|id| has::<Simulated>(&sim, pawn, id)), [false, true]);
    let before = true_x(&sim, pawn);
    hold(&mut sim, pawn, bob, -1, 30);
    hold(&mut sim, pawn, bob, 0, 60);
    sim.settle().unwrap();
    assert!((20.0..40.0).contains(&(before - true_x(&sim, pawn))));
}

#[test]
fn an_observer_on_the_server_may_use_or_despawn_a_predicted_spawn() {
    for despawns in [false, true] {
        let (mut sim, ann, _, pawn) = walking(slow());
        sim.server_mut().add_observer(move |added: On<Add, Bullet>, mut commands: Commands| {
            commands.entity(added.entity).teleport();
            if despawns {
                commands.entity(added.entity).despawn();
            }
        });
        copy(&mut sim, pawn, ann).insert(Stick { walk: 0, fires: true });
        sim.run(1);
        hold(&mut sim, pawn, ann, 0, 1);
        let world = sim.client_mut(ann);
        let early = world.query_filtered::<Entity, With<Bullet>>().single(world).unwrap();
        sim.run(60);
        sim.settle().unwrap();
        assert_eq!(sim.client(ann).get_entity(early).is_err(), despawns);
    }
}

#[test]
fn a_replayed_spawn_takes_part_in_the_rest_of_its_tick_and_starts_afresh() {
    fn age(mut bullets: Query<(&Bullet, &mut Steps), With<Simulated>>) {
        bullets.iter_mut().filter(|(it, _)| it.0 > 0).for_each(|(_, mut steps)| steps.0 += 1);
    }
    let (mut sim, ann, _) = game(slow(), |app| {
        app.register_required_components::<Bullet, Steps>();
        app.add_input::<Stick>().replicate::<Bullet>().roll_back::<Steps>();
        app.add_systems(Simulate, (walk, age, fly).chain())
    });
    let pawn = spawn_for(&mut sim, ann, (Transform::default(), Stick::default()));
    let other = spawn_for(&mut sim, ann, (Transform::default(), Stick::default()));
    sim.run(90);
    sim.server_mut().get_mut::<Transform>(other).unwrap().translation.x = 9.0;
    sim.run(2);
    copy(&mut sim, pawn, ann).insert(Stick { walk: 0, fires: true });
    sim.run(1);
    assert_eq!(rollbacks(&sim, ann), 0);
    hold(&mut sim, pawn, ann, 0, 60);
    let world = sim.client_mut(ann);
    let steps = world.query::<&Steps>().single(world).unwrap().0;
    assert_eq!((rollbacks(&sim, ann), steps), (1, 20));
}

#[test]
fn a_rollback_keeps_what_was_inserted_or_removed_outside_simulate() {
    #[derive(Resource, Clone)]
    struct Wind;
    let (mut sim, ann, _) = game(slow(), |app| {
        app.add_input::<Stick>().roll_back::<Steps>().roll_back_resource::<Wind>()
    });
    let pawn = spawn_for(&mut sim, ann, (Transform::default(), Stick::default()));
    sim.run(90);
    for (count, is_there) in [(1, true), (2, false)] {
        sim.server_mut().get_mut::<Transform>(pawn).unwrap().translation.x += 9.0;
        sim.run(2);
        assert_eq!(rollbacks(&sim, ann), count - 1);
        if is_there {
            copy(&mut sim, pawn, ann).insert(Steps(3));
            sim.client_mut(ann).insert_resource(Wind);
        } else {
            copy(&mut sim, pawn, ann).remove::<Steps>();
            sim.client_mut(ann).remove_resource::<Wind>();
        }
        sim.run(40);
        assert_eq!(rollbacks(&sim, ann), count);
        assert_eq!(seen(&sim, pawn, ann), is_there.then_some(Steps(3)));
        assert_eq!(sim.client(ann).contains_resource::<Wind>(), is_there);
    }
}

#[test]
fn a_predicted_spawn_outside_simulate_is_reported() {
    let (mut sim, ann, _, pawn) = walking(slow());
    copy(&mut sim, pawn, ann).spawn_predicted(Bullet(1));
    assert_eq!(
        errors(sim.client_mut(ann)),
        ["on a client, `spawn_predicted` works only in the `Simulate` schedule"]
    );
}

#[test]
fn an_entity_that_loses_its_input_stops_and_is_predicted_until_it_loses_its_owner() {
    let (mut sim, ann, _, pawn) = walking(slow());
    hold(&mut sim, pawn, ann, 1, 30);
    sim.server_mut().entity_mut(pawn).remove::<Stick>();
    let stop = true_x(&sim, pawn);
    sim.run(60);
    assert_eq!((true_x(&sim, pawn), x(&sim, pawn, ann)), (stop, stop));
    assert!(has::<Simulated>(&sim, pawn, ann) && !has::<Stick>(&sim, pawn, ann));
    sim.server_mut().entity_mut(pawn).remove::<OwnedBy>();
    sim.settle().unwrap();
    assert!(!has::<Simulated>(&sim, pawn, ann));
}
