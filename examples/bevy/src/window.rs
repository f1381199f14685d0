//! What a player sees and presses.

use std::time::Duration;

use anyhow::{Result, ensure};
use avian2d::prelude::Position;
use bevy::camera::ScalingMode;
use bevy::prelude::*;
use netrole_bevy::prelude::*;

use crate::rules::{
    self, ARENA, BALL_RADIUS, Ball, FLAT, HOLE_RADIUS, PLAYER_RADIUS, Player, Stick,
};

/// Text is laid out in pixels, so the scene is drawn at this many to the metre.
const SCALE: f32 = 50.0;

#[derive(Component)]
struct Status;

pub fn play(connect: Connect, limit: Option<Duration>) -> Result<()> {
    let window = Window { title: "bumpers".into(), ..default() };
    let stop = move |time: Res<Time<Real>>, mut exit: MessageWriter<AppExit>| {
        if limit.is_some_and(|limit| time.elapsed() >= limit) {
            exit.write(AppExit::Success);
        }
    };
    let exit = App::new()
        .add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_plugins(rules::plugin)
        .insert_resource(connect)
        .add_systems(Startup, set_stage)
        .add_systems(FixedUpdate, read_keys)
        .add_systems(Update, (place, show_scores, show_status, stop))
        .add_observer(dress)
        .run();
    ensure!(exit.is_success(), "the window has failed");
    Ok(())
}

fn set_stage(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<ColorMaterial>>,
) {
    let size = 2.0 * ARENA * SCALE;
    let scaling_mode =
        ScalingMode::AutoMin { min_width: size.x + 40.0, min_height: size.y + 100.0 };
    commands.spawn((
        Camera2d,
        Projection::from(OrthographicProjection {
            scaling_mode,
            ..OrthographicProjection::default_2d()
        }),
    ));
    commands.spawn((
        Sprite::from_color(Color::srgb(0.1, 0.24, 0.2), size),
        Transform::from_xyz(0.0, 0.0, -3.0),
    ));
    commands.spawn((
        Sprite::from_color(Color::srgb(0.13, 0.3, 0.25), 2.0 * FLAT * SCALE),
        Transform::from_xyz(0.0, 0.0, -2.0),
    ));
    let hole = (
        Mesh2d(meshes.add(Circle::new(HOLE_RADIUS * SCALE))),
        MeshMaterial2d(materials.add(Color::BLACK)),
    );
    commands.spawn((hole, Transform::from_xyz(0.0, 0.0, -1.0)));
    commands.spawn((Status, Text2d::default(), Transform::from_xyz(0.0, size.y / 2.0 + 25.0, 0.0)));
}

type Body<'a> = AnyOf<(&'a Player, &'a Ball)>;

/// Gives each of the server's bodies its looks.
fn dress(
    added: On<Add, Remote>,
    bodies: Query<(Body, Has<Owned>)>,
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<ColorMaterial>>),
    mut commands: Commands,
) {
    let Ok(((player, _), is_mine)) = bodies.get(added.entity) else { return };
    let (radius, colour) = match player {
        Some(_) if is_mine => (PLAYER_RADIUS, Color::srgb(0.9, 0.45, 0.1)),
        Some(player) => {
            (PLAYER_RADIUS, Color::hsl(190.0 + (player.number * 47 % 120) as f32, 0.5, 0.5))
        }
        None => (BALL_RADIUS, Color::WHITE),
    };
    let mut body = commands.entity(added.entity);
    body.insert((
        Mesh2d(meshes.add(Circle::new(radius * SCALE))),
        MeshMaterial2d(materials.add(colour)),
    ));
    if player.is_some() {
        body.with_child((Text2d::default(), Transform::from_xyz(0.0, 0.0, 1.0)));
    }
}

fn read_keys(keys: Res<ButtonInput<KeyCode>>, mut stick: Single<&mut Stick, With<Owned>>) {
    use KeyCode::*;
    let axis = |less, more| f32::from(keys.any_pressed(more)) - f32::from(keys.any_pressed(less));
    stick.0 = Vec2::new(
        axis([KeyA, ArrowLeft], [KeyD, ArrowRight]),
        axis([KeyS, ArrowDown], [KeyW, ArrowUp]),
    );
}

/// By `Update`, a `Position` has been smoothed for this frame.
fn place(mut bodies: Query<(&Position, &mut Transform), With<Remote>>) {
    for (position, mut transform) in &mut bodies {
        transform.translation = (position.0 * SCALE).extend(0.0);
    }
}

fn show_scores(
    players: Query<(&Player, &Children), Changed<Player>>,
    mut labels: Query<&mut Text2d>,
) {
    for (player, children) in &players {
        if let Some(mut label) = labels.iter_many_mut(children).fetch_next() {
            label.0 = player.score.to_string();
        }
    }
}

fn show_status(client: Res<NetClient>, mut status: Single<&mut Text2d, With<Status>>) {
    status.0 = match client.disconnect_reason() {
        Some(reason) => format!("Disconnected: {reason}"),
        None if !client.is_connected() => "Connecting".into(),
        None => format!(
            "You are orange. Push the balls into the hole with WASD. Ping {} ms",
            client.stats().ping.as_millis()
        ),
    };
}
