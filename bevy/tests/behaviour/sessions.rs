use std::sync::mpsc;

use bevy::time::TimeUpdateStrategy;
use netrole::transport::{Connection, Listener};

use crate::support::*;

fn lobby(app: &mut App) -> &mut App {
    app.add_observer(|mut login: On<Login>| match login.options.get("pass") {
        Some("wrong") => login.refuse("wrong password"),
        Some("later") => login.defer(),
        _ => {}
    })
    .add_observer(|joined: On<Add, ClientInfo>, mut commands: Commands| {
        commands.spawn((Replicated, Health(9), OwnedBy(joined.entity)));
    })
    .add_observer(|_: On<ClientLeft>, mut log: ResMut<Log>| log.add("left"))
    .add_systems(OnEnter(ClientState::Connecting), |mut log: ResMut<Log>| log.add("connecting"))
    .add_systems(OnEnter(ClientState::Connected), |mut log: ResMut<Log>| log.add("connected"))
}

fn with_pass(pass: &str) -> ClientConfig {
    ClientConfig::default().options(Options::new().with("pass", pass))
}

#[test]
fn a_login_can_be_refused_or_deferred() {
    let (mut sim, ..) = game(slow(), lobby);
    let refusal = sim.connect_with(slow(), with_pass("wrong")).unwrap_err().to_string();
    assert!(refusal.contains("wrong password"), "{refusal}");
    let cy = sim.dial(slow(), with_pass("later"));
    sim.run(60);
    assert_eq!(log(sim.client_mut(cy)), ["connecting"]);
    sim.server_mut().resource_mut::<NetServer>().admit(cy).unwrap();
    sim.settle().unwrap();
    assert_eq!(log(sim.client_mut(cy)), ["connected"]);
    assert_eq!(count::<Health>(sim.client_mut(cy)), 3);
}

#[test]
fn a_client_that_leaves_or_is_kicked_takes_what_it_owns_along() {
    let (mut sim, ann, bob) = game(slow(), lobby);
    sim.settle().unwrap();
    sim.client_mut(ann).remove_resource::<NetClient>();
    sim.run(30);
    assert_eq!([ann, bob].map(|id| count::<Health>(sim.client_mut(id))), [0, 1]);
    let bobs = sim.client_entity(bob);
    sim.server_mut().entity_mut(bobs).kick("bed time");
    sim.run(30);
    assert_eq!(log(sim.server_mut()), ["left", "left"]);
    assert_eq!(count::<Health>(sim.server_mut()), 0);
    assert_eq!(*sim.client(bob).resource::<State<ClientState>>(), ClientState::Disconnected);
    assert!(
        sim.client(bob)
            .resource::<NetClient>()
            .disconnect_reason()
            .unwrap()
            .to_string()
            .contains("bed time")
    );
}

#[test]
fn a_client_resumes_with_the_same_entities() {
    let (mut sim, ..) = game(slow(), |app| app);
    let (cy, wolf) =
        (sim.dial_resumable(slow(), ClientConfig::default()), spawn(&mut sim, Health(1)));
    sim.settle().unwrap();
    let (before, client) = (sim.copy_of(wolf, cy), sim.client_entity(cy));
    sim.break_connection(cy);
    sim.server_mut().entity_mut(wolf).insert(Shield(2));
    sim.run(2);
    assert!(sim.server().get::<netrole_bevy::Interrupted>(client).is_some());
    sim.settle().unwrap();
    assert!(sim.server().get::<netrole_bevy::Interrupted>(client).is_none());
    assert_eq!((sim.copy_of(wolf, cy), seen(&sim, wolf, cy)), (before, Some(Shield(2))));
}

fn app(role: impl Resource) -> App {
    let mut app = App::new();
    lobby(base(&mut app)).insert_resource(role);
    app
}

#[test]
fn a_host_plays_as_a_remote_client_does_and_can_host_again() {
    let hosting =
        || Connect::host(ClientConfig::default(), app(Serve::new(ServerConfig::default())));
    let mut host = app(TimeUpdateStrategy::ManualDuration(Duration::from_millis(16)));
    for _ in 0..2 {
        host.insert_resource(hosting());
        (0..30).for_each(|_| host.update());
        let world = host.world_mut();
        assert_eq!(log(world), ["connecting", "connected"]);
        assert_eq!(
            world.query_filtered::<&Health, (With<Owned>, With<Remote>)>().single(world).unwrap(),
            &Health(9)
        );
        assert_eq!(count::<ClientInfo>(world.resource_mut::<LocalServer>().world_mut()), 1);
        world.remove_resource::<NetClient>();
        host.update();
        assert_eq!(count::<Health>(host.world_mut()), 0);
        assert!(!host.world().contains_resource::<LocalServer>());
    }
}

#[test]
fn a_server_that_replaces_another_at_once_starts_with_a_new_level() {
    let serve = || Serve::new(ServerConfig::default());
    let mut server = app(serve());
    server.add_systems(OnEnter(ServerState::Running), |mut commands: Commands| {
        commands.spawn((Replicated, Shield(0), DespawnOnExit(ServerState::Running)));
    });
    for is_removed in [false, true, false] {
        (0..3).for_each(|_| server.update());
        let world = server.world_mut();
        assert!(world.contains_resource::<NetServer>());
        let mut level = world.query::<&mut Shield>().single_mut(world).unwrap();
        assert_eq!(std::mem::replace(&mut level.0, 1), 0);
        if is_removed {
            world.remove_resource::<NetServer>();
        }
        world.insert_resource(serve());
    }
}

#[test]
fn a_client_that_replaces_another_at_once_enters_its_own_states() {
    let mut host = app(TimeUpdateStrategy::ManualDuration(Duration::from_millis(16)));
    for frames in [30, 1, 30] {
        let server = app(Serve::new(ServerConfig::default()));
        host.insert_resource(Connect::host(ClientConfig::default(), server));
        (0..frames).for_each(|_| host.update());
    }
    let states = ["connecting", "connected", "connecting", "connecting", "connected"];
    assert_eq!(log(host.world_mut()), states);
}

#[test]
fn a_host_that_stops_lets_its_server_see_the_players_go() {
    let (mut server, (sender, notes)) = (app(Serve::new(ServerConfig::default())), mpsc::channel());
    let other = sender.clone();
    server
        .add_observer(move |_: On<Remove, ClientInfo>| sender.send("gone").unwrap())
        .add_systems(OnExit(ServerState::Running), move || other.send("stopped").unwrap());
    let mut host = app(TimeUpdateStrategy::ManualDuration(Duration::from_millis(16)));
    host.insert_resource(Connect::host(ClientConfig::default(), server));
    (0..30).for_each(|_| host.update());
    host.world_mut().remove_resource::<NetClient>();
    host.update();
    assert_eq!(Vec::from_iter(notes.try_iter()), ["gone", "stopped"]);
}

#[test]
fn the_fixed_timestep_is_the_games_own_again_after_a_stop() {
    let serve = || Serve::new(ServerConfig::default());
    for mut app in [app(serve()), app(Connect::host(ClientConfig::default(), app(serve())))] {
        app.insert_resource(Time::<Fixed>::from_hz(50.0))
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(16)));
        let step = |app: &App| app.world().resource::<Time<Fixed>>().timestep().as_millis();
        (0..30).for_each(|_| app.update());
        assert_eq!(step(&app), 33);
        app.world_mut().remove_resource::<NetServer>();
        app.world_mut().remove_resource::<NetClient>();
        app.update();
        assert_eq!(step(&app), 20);
    }
}

fn join_over(listener: impl Listener, connection: impl Connection) {
    let mut server = app(Serve::new(ServerConfig::default()).listen(listener));
    let mut client = app(Connect::new(ClientConfig::default(), connection));
    let start = std::time::Instant::now();
    while count::<Health>(client.world_mut()) == 0 {
        assert!(start.elapsed() < Duration::from_secs(30), "nothing has arrived");
        server.update();
        client.update();
        std::thread::yield_now();
    }
}

#[test]
fn each_native_driver_carries_a_game() {
    let quic = netrole_quic::listen_self_signed("127.0.0.1:0").unwrap();
    let connection = netrole_quic::connect(
        &quic.local_address().to_string(),
        netrole_quic::Trust::Pinned(quic.fingerprint()),
    );
    join_over(quic, connection.unwrap());
    let udp = netrole_udp::listen_unencrypted("127.0.0.1:0").unwrap();
    let connection = netrole_udp::connect_unencrypted(&udp.local_address().to_string());
    join_over(udp, connection.unwrap());
    let websocket = netrole_websocket::listen_unencrypted("127.0.0.1:0").unwrap();
    let connection =
        netrole_websocket::connect_unencrypted(&format!("ws://{}", websocket.local_address()));
    join_over(websocket, connection.unwrap());
}

#[test]
fn bevy_drops_old_messages_during_a_pause() {
    #[derive(Message)]
    struct Note;
    let (mut sim, ann, _) = game(slow(), |app| {
        app.add_message::<Note>()
            .add_systems(Update, |mut notes: MessageWriter<Note>| _ = notes.write(Note))
    });
    sim.server_mut().resource_mut::<NetServer>().set_paused(true);
    sim.run(200);
    for world in [sim.server(), sim.client(ann)] {
        assert!(world.resource::<Messages<Note>>().len() < 10);
    }
}
