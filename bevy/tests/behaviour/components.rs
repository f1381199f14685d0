use crate::support::*;

#[test]
fn a_copy_keeps_its_entity_and_its_own_components_through_insertions_and_removals() {
    let (mut sim, ann, _) = game(lossy(), |app| app);
    let wolf = spawn(&mut sim, Health(3));
    sim.settle().unwrap();
    let first = copy(&mut sim, wolf, ann).insert(Name::new("local")).id();
    for round in 0..3 {
        sim.server_mut().entity_mut(wolf).insert((Shield(round), Burning)).remove::<Health>();
        sim.settle().unwrap();
        assert_eq!(
            (seen::<Health>(&sim, wolf, ann), seen(&sim, wolf, ann)),
            (None, Some(Shield(round)))
        );
        sim.server_mut().entity_mut(wolf).insert(Health(round)).remove::<(Shield, Burning)>();
        sim.settle().unwrap();
        assert_eq!(
            (seen(&sim, wolf, ann), has::<Burning>(&sim, wolf, ann)),
            (Some(Health(round)), false)
        );
    }
    assert_eq!(sim.copy_of(wolf, ann), Some(first));
    assert!(has::<Name>(&sim, wolf, ann));
    sim.server_mut().despawn(wolf);
    sim.settle().unwrap();
    assert!(sim.client(ann).get_entity(first).is_err());
}

#[test]
fn a_client_sees_only_whole_ticks_of_an_entity_and_sees_them_in_order() {
    let (mut sim, ann, _) = game(lossy(), |app| app);
    let wolf = spawn(&mut sim, Health(0));
    let mut sightings = vec![0];
    for tick in 1..400 {
        let mut entity = sim.server_mut().entity_mut(wolf);
        entity.insert(Health(tick));
        _ = if tick % 3 == 1 { entity.insert(Shield(tick)) } else { entity.remove::<Shield>() };
        _ = if tick % 50 > 30 { entity.insert(Burning) } else { entity.remove::<Burning>() };
        sim.run(1);
        if let Some(Health(tick)) = seen(&sim, wolf, ann) {
            assert_eq!(seen(&sim, wolf, ann), (tick % 3 == 1).then_some(Shield(tick)));
            assert_eq!(has::<Burning>(&sim, wolf, ann), tick % 50 > 30);
            sightings.push(tick);
        }
    }
    sightings.dedup();
    assert!(sightings.is_sorted() && sightings.len() > 150, "{sightings:?}");
}

#[test]
fn only_what_has_changed_is_marked_as_changed_and_idle_entities_send_nothing() {
    fn note(
        health: Query<(), Changed<Health>>,
        shields: Query<(), Changed<Shield>>,
        mut log: ResMut<Log>,
    ) {
        health.iter().for_each(|()| log.add("health"));
        shields.iter().for_each(|()| log.add("shield"));
    }
    let (mut sim, ann, _) = game(slow(), |app| app.add_systems(Update, note));
    let wolves: Vec<_> =
        (0..200).map(|number| spawn(&mut sim, (Health(number), Shield(1)))).collect();
    sim.settle().unwrap();
    assert_eq!(log(sim.client_mut(ann)).len(), 400);
    sim.server_mut().entity_mut(wolves[5]).insert(Health(900));
    sim.server_mut().entity_mut(wolves[6]).insert(Burning);
    sim.settle().unwrap();
    assert_eq!(log(sim.client_mut(ann)), ["health"]);
    let received = |sim: &Sim| sim.client(ann).resource::<NetClient>().stats().bytes_received;
    let before = received(&sim);
    sim.run(100);
    assert!(received(&sim) - before < 200);
}

#[test]
fn an_observer_of_remote_finds_all_that_the_entity_came_with() {
    fn note(
        added: On<Add, Remote>,
        all: Query<(&Health, Has<Burning>, Has<Owned>)>,
        mut log: ResMut<Log>,
    ) {
        all.get(added.entity).into_iter().for_each(|all| log.add(format!("{all:?}")));
    }
    let (mut sim, ann, _) = game(lossy(), |app| app.add_observer(note));
    spawn_for(&mut sim, ann, (Health(3), Burning));
    sim.settle().unwrap();
    assert_eq!(log(sim.client_mut(ann)), ["(Health(3), true, true)"]);
}

#[derive(Component, Replicate, Default, Clone, Debug, PartialEq)]
struct Hand {
    #[replicate(if = "net.owner", reset)]
    cards: Vec<u8>,
    #[replicate(from = owner)]
    cursor: u8,
    #[replicate(quantize(step = 0.5))]
    bet: f32,
    unsent: u8,
}

#[test]
fn fields_have_the_options_of_an_actor() {
    let (mut sim, ann, bob) = game(lossy(), |app| app.replicate::<Hand>());
    let hand = spawn_for(&mut sim, ann, Hand { cards: vec![1, 2], cursor: 0, bet: 1.4, unsent: 9 });
    sim.settle().unwrap();
    copy(&mut sim, hand, ann).get_mut::<Hand>().unwrap().cursor = 4;
    // The write crosses the entity's first insertion of a component.
    sim.server_mut().entity_mut(hand).insert(Burning);
    sim.settle().unwrap();
    assert_eq!(sim.server().get::<Hand>(hand).unwrap().cursor, 4);
    let public = Hand { cards: vec![], cursor: 4, bet: 1.5, unsent: 0 };
    let private = Hand { cards: vec![1, 2], ..public.clone() };
    assert_eq!(
        [ann, bob].map(|id| seen(&sim, hand, id)),
        [Some(private.clone()), Some(public.clone())]
    );
    let owner = OwnedBy(sim.client_entity(bob));
    sim.server_mut().entity_mut(hand).insert(owner);
    sim.settle().unwrap();
    assert_eq!([ann, bob].map(|id| seen(&sim, hand, id)), [Some(public), Some(private)]);
}

#[derive(Component, Replicate, Default, Clone, Debug, PartialEq)]
struct Terrain(#[replicate(max_len = 20000)] Vec<u32>);

#[test]
fn a_large_value_arrives_though_its_entity_gains_components_on_the_way() {
    let (mut sim, ann, _) = game(lossy(), |app| app.replicate::<Terrain>());
    let terrain = Terrain((0..9000u32).map(|cell| cell.wrapping_mul(2_654_435_761)).collect());
    let land = spawn(&mut sim, terrain.clone());
    sim.run(4);
    sim.server_mut().entity_mut(land).insert(Burning);
    sim.settle().unwrap();
    assert!(seen(&sim, land, ann) == Some(terrain.clone()));
    sim.server_mut().entity_mut(land).insert(Health(1));
    for _ in 0..100 {
        sim.run(1);
        assert!(seen(&sim, land, ann) == Some(terrain.clone()));
    }
    sim.settle().unwrap();
}

#[derive(Component, Replicate, Wire, Default, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
enum Team {
    #[default]
    Red,
    Blue(u8),
}

#[derive(Resource, Replicate, Default, Debug, PartialEq)]
struct Score(#[replicate] u32);

#[test]
fn immutable_enums_and_resources_come_change_and_go() {
    let (mut sim, ann, _) =
        game(lossy(), |app| app.replicate::<Team>().replicate_resource::<Score>());
    let wolf = spawn(&mut sim, ());
    for round in 1..4 {
        for step in [round, round + 10] {
            sim.server_mut().insert_resource(Score(step.into()));
            sim.server_mut().entity_mut(wolf).insert(Team::Blue(step));
            sim.settle().unwrap();
            assert_eq!(sim.client(ann).get_resource(), Some(&Score(step.into())));
            assert_eq!(seen(&sim, wolf, ann), Some(Team::Blue(step)));
        }
        sim.server_mut().remove_resource::<Score>();
        sim.settle().unwrap();
        assert_eq!(sim.client(ann).get_resource::<Score>(), None);
    }
}

#[test]
fn the_order_of_registration_does_not_matter_and_a_missing_component_is_named() {
    let built = std::cell::Cell::new(0);
    let game = move |app: &mut App| {
        app.add_plugins(NetrolePlugin::new("test"));
        match built.replace(built.get() + 1) {
            0 => app.replicate::<Health>().replicate::<Shield>(),
            1 => app.replicate::<Shield>().replicate::<Health>().replicate::<Shield>(),
            _ => app.replicate::<Health>(),
        };
    };
    let mut sim = Sim::new(game, ServerConfig::default(), 1);
    let (ann, wolf) = (sim.connect(slow()).unwrap(), spawn(&mut sim, (Health(1), Shield(2))));
    sim.settle().unwrap();
    assert_eq!(seen(&sim, wolf, ann), Some(Shield(2)));
    let refusal = sim.connect(slow()).unwrap_err().to_string();
    assert!(refusal.contains("Shield"), "{refusal}");
}

#[test]
fn settling_names_a_component_that_a_client_has_changed() {
    let (mut sim, ann, _) = game(slow(), |app| app);
    let wolf = spawn(&mut sim, Health(3));
    sim.settle().unwrap();
    copy(&mut sim, wolf, ann).insert(Health(4));
    let error = sim.settle().unwrap_err().to_string();
    assert!(error.contains("Health"), "{error}");
}

#[test]
fn entities_that_are_sent_together_change_in_one_frame() {
    let (mut sim, ann, _) = game(lossy(), |app| app);
    let wolves: Vec<_> = (0..400).map(|_| spawn(&mut sim, Health(0))).collect();
    sim.settle().unwrap();
    let pair = [wolves[0], wolves[399]];
    for tick in 1..100u32 {
        for (wolf, number) in wolves.iter().zip(1u32..) {
            let value = if pair.contains(wolf) {
                tick
            } else {
                (tick * number).wrapping_mul(2_654_435_761)
            };
            sim.server_mut().entity_mut(*wolf).insert(Health(value));
        }
        if tick == 50 {
            sim.server_mut().entity_mut(pair[0]).insert(Burning);
        }
        sim.server_mut().send_together(pair);
        sim.run(1);
        assert_eq!(seen::<Health>(&sim, pair[0], ann), seen(&sim, pair[1], ann));
    }
    sim.settle().unwrap();
}

#[test]
fn an_owner_gets_a_new_component_with_the_servers_values_and_loses_no_write_as_others_follow() {
    let (mut sim, ann, _) = game(slow(), |app| app.replicate::<Hand>());
    let hand = spawn_for(&mut sim, ann, ());
    sim.settle().unwrap();
    sim.server_mut().entity_mut(hand).insert(Hand { cursor: 35, ..default() });
    for (write, expected) in [(None, 35), (Some(36), 36)] {
        if let Some(cursor) = write {
            copy(&mut sim, hand, ann).get_mut::<Hand>().unwrap().cursor = cursor;
            sim.server_mut().entity_mut(hand).insert(Health(0));
        }
        // The new type's first state and later ones arrive in one frame.
        for _ in 0..4 {
            sim.run(1);
            sim.server_mut().get_mut::<Hand>(hand).unwrap().bet += 1.0;
        }
        sim.run_frame(Duration::from_millis(300));
        sim.settle().unwrap();
        assert_eq!(seen::<Hand>(&sim, hand, ann).unwrap().cursor, expected);
    }
}

#[test]
fn a_client_lacks_a_required_component_that_the_server_has_removed() {
    #[derive(Component, Replicate, Default)]
    #[require(Shield)]
    struct Knight;
    let (mut sim, ann, _) = game(slow(), |app| app.replicate::<Knight>());
    let mut all = vec![spawn(&mut sim, Health(1))];
    for _ in 0..2 {
        sim.settle().unwrap();
        all.push(spawn(&mut sim, ()));
        for entity in &all {
            sim.server_mut().entity_mut(*entity).insert(Knight).remove::<Shield>();
        }
        sim.settle().unwrap();
        for entity in all.clone() {
            assert!(has::<Knight>(&sim, entity, ann) && !has::<Shield>(&sim, entity, ann));
            sim.server_mut().entity_mut(entity).remove::<Knight>();
        }
    }
}
