use crate::support::*;

#[derive(Wire)]
struct Bite(u32, Entity);
#[derive(Wire)]
struct Howl(u32);
#[derive(Wire)]
struct Whisper;
#[derive(Wire)]
struct Flash;
#[derive(Wire)]
struct Halve(u32);

impl Request for Halve {
    type Reply = u32;
}

fn calls(app: &mut App) -> &mut App {
    app.add_call::<Bite>(To::Server, Delivery::Reliable)
        .add_call::<Howl>(To::All, Delivery::Reliable)
        .add_call::<Whisper>(To::Owner, Delivery::Reliable)
        .add_call::<Flash>(To::AllButOwner, Delivery::Unreliable)
        .add_request::<Halve>(To::Server)
        .add_observer(|bite: On<FromClient<Bite>>, mut log: ResMut<Log>| {
            log.add(format!("{} {} {} {}", bite.client, bite.entity, bite.call.0, bite.call.1));
        })
        .add_observer(|howl: On<FromServer<Howl>>, health: Query<&Health>, mut log: ResMut<Log>| {
            log.add(format!("howl {} {:?}", howl.call.0, health.get(howl.entity).ok()));
        })
        .add_observer(|_: On<FromServer<Whisper>>, mut log: ResMut<Log>| log.add("whisper"))
        .add_observer(|_: On<FromServer<Flash>>, mut log: ResMut<Log>| log.add("flash"))
        .add_observer(|mut ask: On<FromClient<Halve>>| {
            let number = ask.call.0;
            if number.is_multiple_of(2) {
                ask.reply(number / 2);
            }
        })
        .add_observer(|it: On<Replied<Halve>>, mut log: ResMut<Log>| {
            log.add(format!("{} {:?}", it.request.0, it.result))
        })
}

#[test]
fn reliable_calls_reach_the_server_in_order_with_their_sender_and_mapped_entities() {
    let (mut sim, ann, _) = game(lossy(), calls);
    let (wolf, deer) = (spawn_for(&mut sim, ann, ()), spawn(&mut sim, Health(1)));
    sim.settle().unwrap();
    let target = copy(&mut sim, deer, ann).id();
    for number in 0..30 {
        copy(&mut sim, wolf, ann).call(Bite(number, target));
        if number == 10 {
            sim.server_mut().entity_mut(wolf).insert(Burning);
        }
        sim.run(1);
    }
    sim.settle().unwrap();
    let client = sim.client_entity(ann);
    assert_eq!(
        log(sim.server_mut()),
        Vec::from_iter((0..30).map(|number| format!("{client} {wolf} {number} {deer}")))
    );
}

#[test]
fn a_call_needs_ownership_when_it_is_made_and_when_it_arrives() {
    let (mut sim, ann, bob) = game(slow(), calls);
    let wolf = spawn_for(&mut sim, ann, ());
    sim.settle().unwrap();
    for client in [ann, bob] {
        copy(&mut sim, wolf, client).call(Bite(1, Entity::PLACEHOLDER));
    }
    sim.server_mut().entity_mut(wolf).remove::<OwnedBy>();
    sim.run(1);
    assert_eq!([ann, bob].map(|id| errors(sim.client_mut(id)).len()), [0, 1]);
    sim.settle().unwrap();
    assert_eq!(log(sim.server_mut()), [""; 0]);
}

#[test]
fn the_servers_calls_go_to_whom_they_name_and_find_their_entity() {
    let (mut sim, ann, bob) = game(slow(), calls);
    let wolf = spawn_for(&mut sim, ann, Health(4));
    sim.server_mut().entity_mut(wolf).call(Howl(1)).call(Whisper);
    sim.settle().unwrap();
    sim.server_mut().entity_mut(wolf).call(Flash);
    sim.settle().unwrap();
    sim.server_mut().entity_mut(wolf).call(Howl(2));
    sim.server_mut().despawn(wolf);
    sim.server_mut().call(Howl(3));
    sim.settle().unwrap();
    let all = |own| ["howl 1 Some(Health(4))", own, "howl 2 Some(Health(4))", "howl 3 None"];
    assert_eq!(log(sim.client_mut(ann)), all("whisper"));
    assert_eq!(log(sim.client_mut(bob)), all("flash"));
}

#[test]
fn every_request_is_replied_to() {
    let (mut sim, ann, bob) = game(slow(), calls);
    sim.client_mut(ann).call(Halve(8));
    sim.client_mut(ann).call(Halve(7));
    sim.settle().unwrap();
    sim.client_mut(ann).call(Halve(2));
    sim.client_mut(ann).remove_resource::<NetClient>();
    sim.run(2);
    assert_eq!(log(sim.client_mut(ann)), ["8 Ok(4)", "7 Err(Refused)", "2 Err(Disconnected)"]);
    sim.client_mut(ann).call(Halve(4));
    sim.client_mut(bob).spawn_empty().call(Halve(6));
    sim.run(1);
    assert_eq!(log(sim.client_mut(ann)), ["4 Err(NotSent)"]);
    assert_eq!(log(sim.client_mut(bob)), ["6 Err(NotSent)"]);

    let mut menu = App::new();
    calls(base(&mut menu)).world_mut().call(Halve(10));
    menu.update();
    assert_eq!(log(menu.world_mut()), ["10 Err(NotSent)"]);
}

#[test]
fn a_mistaken_call_is_an_error_that_says_why() {
    let (mut sim, ..) = game(slow(), |app| app.add_call::<Howl>(To::All, Delivery::Reliable));
    sim.server_mut().call(Whisper);
    let local = sim.server_mut().spawn_empty().call(Howl(1)).id();
    let unregistered = "`behaviour::calls::Whisper` is not registered; call `app.add_call`";
    assert_eq!(
        errors(sim.server_mut()),
        [unregistered.to_owned(), format!("entity {local} is not replicated")]
    );
}

#[test]
fn an_entity_that_the_server_does_not_know_fails_get_entity() {
    let (mut sim, ann, _) = game(slow(), |app| {
        app.add_call::<Bite>(To::Server, Delivery::Reliable).add_observer(
            |bite: On<FromClient<Bite>>, mut commands: Commands, mut log: ResMut<Log>| {
                log.add(commands.get_entity(bite.call.1).is_ok());
            },
        )
    });
    let deer = spawn(&mut sim, Health(1));
    sim.settle().unwrap();
    for target in [sim.copy_of(deer, ann).unwrap(), Entity::PLACEHOLDER] {
        sim.client_mut(ann).call(Bite(0, target));
    }
    sim.server_mut().despawn(deer);
    sim.settle().unwrap();
    assert_eq!(log(sim.server_mut()), ["false", "false"]);
}

#[test]
fn calls_outlive_the_clearing_of_a_level_and_bring_their_entitys_last_change() {
    let (mut sim, ann, _) = game(slow(), calls);
    let wolf = spawn(&mut sim, Health(4));
    sim.settle().unwrap();
    let world = sim.server_mut();
    world.entity_mut(wolf).insert(Health(0)).call(Howl(1));
    let mut level = world.query_filtered::<Entity, (With<Replicated>, Without<ClientInfo>)>();
    for entity in Vec::from_iter(level.iter(world)) {
        world.despawn(entity);
    }
    world.call(Howl(2));
    sim.settle().unwrap();
    assert_eq!(log(sim.client_mut(ann)), ["howl 1 Some(Health(0))", "howl 2 None"]);
}

#[test]
fn a_call_on_a_new_entity_arrives_although_the_next_ticks_insertion_overtakes_it() {
    let link = slow().loss(0.4).reorder(0.3, Duration::from_millis(150));
    let (mut sim, ann, bob) = game(link, calls);
    for number in 0..60 {
        let wolf = sim.server_mut().spawn((Replicated, Health(number))).call(Howl(number)).id();
        sim.run(1);
        sim.server_mut().entity_mut(wolf).insert(Burning);
        sim.run(10);
    }
    sim.settle().unwrap();
    let all = Vec::from_iter((0..60).map(|it| format!("howl {it} Some(Health({it}))")));
    assert_eq!([ann, bob].map(|id| log(sim.client_mut(id))), [all.clone(), all]);
}
