//! A Bevy game whose client takes a walk, and then tells the server what it sees.

use std::time::Duration;

use bevy::app::ScheduleRunnerPlugin;
use bevy::prelude::*;
use netrole::transport::Connection;
use netrole_bevy::prelude::*;

/// For how many ticks the client walks.
pub const STEPS: u32 = 30;
/// What the server gives each walker to carry.
pub const ITEM: &str = "lantern";

/// What the client sees. The server keeps the latest.
#[derive(Resource, Wire, Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Those that it has predicted.
    pub steps: u32,
    /// Where its walker is.
    pub position: Vec3,
    /// The name of its walker's child.
    pub item: String,
}

#[derive(Component, Wire, Default)]
struct Walking(bool);

#[derive(Component, Replicate, Default)]
struct Item(#[replicate] String);

#[derive(Resource, Default)]
struct Steps(u32);

/// The plugin of both ends.
pub fn game(app: &mut App) {
    app.add_plugins(NetrolePlugin::new("walkers"))
        .replicate_transform()
        .replicate::<Item>()
        .add_input::<Walking>()
        .add_call::<Report>(To::Server, Delivery::Unreliable)
        .init_resource::<Steps>()
        .add_observer(spawn_walker)
        .add_observer(keep_report)
        .add_systems(FixedUpdate, (steer, report))
        .add_systems(Simulate, walk);
}

/// Starts a client. In a browser it returns at once, and timers run the frames.
pub fn join(connection: impl Connection + 'static) {
    let frames = ScheduleRunnerPlugin::run_loop(Duration::from_millis(8));
    App::new()
        .add_plugins((MinimalPlugins.set(frames), game))
        .insert_resource(Connect::new(ClientConfig::default(), connection))
        .run();
}

fn spawn_walker(joined: On<Add, ClientInfo>, mut commands: Commands) {
    commands
        .spawn((Replicated, OwnedBy(joined.entity), Transform::default(), Walking(false)))
        .with_child((Replicated, Item(ITEM.to_owned())));
}

fn keep_report(report: On<FromClient<Report>>, mut commands: Commands) {
    commands.insert_resource(report.call.clone());
}

fn steer(steps: Res<Steps>, mut walking: Single<&mut Walking, With<Owned>>) {
    walking.0 = steps.0 < STEPS;
}

fn walk(
    tick: Res<NetTick>,
    mut steps: ResMut<Steps>,
    mut walkers: Query<(&Walking, &mut Transform), With<Simulated>>,
) {
    for (_, mut transform) in walkers.iter_mut().filter(|(walking, _)| walking.0) {
        transform.translation.x += 1.0;
        steps.0 += u32::from(!tick.is_replaying());
    }
}

fn report(
    steps: Res<Steps>,
    walker: Single<(&Transform, &Children), With<Owned>>,
    items: Query<&Item>,
    mut commands: Commands,
) {
    let (transform, children) = *walker;
    let item = items.iter_many(children).map(|item| item.0.as_str()).collect();
    commands.call(Report { steps: steps.0, position: transform.translation, item });
}
