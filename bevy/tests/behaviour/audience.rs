use crate::support::*;

#[test]
fn distance_sight_groups_and_overrides_decide_who_has_an_entity() {
    let (mut sim, ann, bob) = game(lossy(), |app| app);
    let [anns, bobs] = [ann, bob].map(|id| sim.client_entity(id));
    spawn(&mut sim, (Transform::default(), ViewerOf(anns)));
    let eye = spawn(&mut sim, (Transform::from_xyz(100.0, 0.0, 0.0), ViewerOf(bobs)));
    let wolf = spawn(&mut sim, (Transform::from_xyz(5.0, 0.0, 0.0), CullDistance(20.0)));
    sim.server_mut()
        .resource_mut::<NetServer>()
        .set_sight_test(|world, sight| world.get::<Shield>(sight.entity).is_none());
    let mut after = |change: &dyn Fn(&mut World)| {
        change(sim.server_mut());
        sim.run(200);
        sim.settle().unwrap();
        [ann, bob].map(|id| sim.copy_of(wolf, id).is_some())
    };
    assert_eq!(after(&|_| ()), [true, false]);
    assert_eq!(
        after(&|world| _ = world.entity_mut(eye).insert(Transform::default())),
        [true, true]
    );
    assert_eq!(after(&|world| _ = world.entity_mut(wolf).insert(Groups(vec![1]))), [false, false]);
    assert_eq!(after(&|world| _ = world.entity_mut(bobs).insert(Groups(vec![1]))), [false, true]);
    assert_eq!(
        after(&|world| _ = world.entity_mut(wolf).insert(VisibleTo(vec![anns]))),
        [true, true]
    );
    assert_eq!(after(&|world| _ = world.entity_mut(wolf).insert(Shield(1))), [true, false]);
    assert_eq!(
        after(&|world| _ = world.entity_mut(wolf).insert(HiddenFrom(vec![anns]))),
        [false, false]
    );
    assert_eq!(after(&|world| _ = world.entity_mut(wolf).insert(AlwaysRelevant)), [false, true]);
}

#[test]
fn a_bad_number_is_reported_and_leaves_a_secret_entity_secret() {
    let (mut sim, ann, bob) = game(slow(), |app| app);
    let bag = spawn_for(&mut sim, ann, (OwnerOnly, Priority(f32::NAN)));
    sim.run(1);
    assert_eq!(errors(sim.server_mut()).len(), 1);
    sim.settle().unwrap();
    assert_eq!([ann, bob].map(|id| sim.copy_of(bag, id).is_some()), [true, false]);
}

#[test]
fn an_update_rate_limits_the_changes_that_a_client_sees() {
    let (mut sim, ann, _) = game(slow(), |app| app);
    let wolf = spawn(&mut sim, (Health(0), UpdateRate(2.0)));
    let mut values = std::collections::BTreeSet::new();
    let start = sim.elapsed();
    for tick in 0.. {
        sim.server_mut().entity_mut(wolf).insert(Health(tick));
        sim.run(1);
        values.extend(seen(&sim, wolf, ann).map(|Health(health)| health));
        if sim.elapsed() - start > Duration::from_secs(5) {
            break;
        }
    }
    assert!((9..=11).contains(&values.len()), "{values:?}");
}

#[test]
fn a_change_of_audience_survives_a_command_while_the_server_is_out_of_its_world() {
    let (mut sim, ann, _) = game(slow(), |app| app);
    let bag = spawn(&mut sim, Health(1));
    sim.settle().unwrap();
    sim.server_mut().entity_mut(bag).insert(OwnerOnly);
    sim.server_mut().resource_scope(|world, _: Mut<NetServer>| world.send_together([bag]));
    sim.settle().unwrap();
    assert_eq!(sim.copy_of(bag, ann), None);
}

#[test]
fn an_entity_that_the_game_has_disabled_in_its_own_way_keeps_its_changes_and_its_secrets() {
    #[derive(Component)]
    struct Pooled;
    let game = |app: &mut App| {
        app.world_mut().register_disabling_component::<Pooled>();
        base(app).replicate::<Cards>();
    };
    let mut sim = Sim::new(game, ServerConfig::default(), 7);
    let (ann, bob) = (sim.connect(slow()).unwrap(), sim.connect(slow()).unwrap());
    let bag = spawn_for(&mut sim, ann, (Cards(1), Health(1), Burning));
    sim.settle().unwrap();
    copy(&mut sim, bag, bob).insert(Pooled);
    let bobs = OwnedBy(sim.client_entity(bob));
    sim.server_mut().entity_mut(bag).insert(Pooled).insert((bobs, Health(2))).remove::<Burning>();
    let late = spawn(&mut sim, (Health(3), Pooled));
    sim.run(5);
    for entity in [bag, late] {
        sim.server_mut().entity_mut(entity).remove::<Pooled>();
    }
    sim.server_mut().entity_mut(bag).insert(Cards(99));
    sim.run(60);
    assert_eq!([ann, bob].map(|id| seen(&sim, bag, id)), [Some(Cards(0)), Some(Cards(99))]);
    assert_eq!([bag, late].map(|it| seen(&sim, it, bob)), [Some(Health(2)), Some(Health(3))]);
    assert!(!has::<Burning>(&sim, bag, bob));
}
