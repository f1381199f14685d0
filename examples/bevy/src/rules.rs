//! The game: push the balls into the hole. The server and every client run this same plugin.

use avian2d::physics_transform::PhysicsTransformConfig;
use avian2d::prelude::*;
use bevy::prelude::*;
use netrole_bevy::prelude::*;

/// From the centre to each wall, in metres.
pub const ARENA: Vec2 = Vec2::new(12.0, 7.0);
/// The level part of the table. Around it is a bank, from which balls roll back.
pub const FLAT: Vec2 = Vec2::new(10.0, 5.0);
pub const HOLE_RADIUS: f32 = 1.0;
pub const PLAYER_RADIUS: f32 = 0.7;
pub const BALL_RADIUS: f32 = 0.45;
const THRUST: f32 = 28.0;
const BANK_PULL: f32 = 2.0;

#[derive(Component, Replicate, Default)]
#[require(
    Predicted,
    Stick,
    RigidBody::Dynamic,
    Collider::circle(PLAYER_RADIUS),
    LinearDamping(3.0)
)]
pub struct Player {
    /// Counted from 1, in the order of joining.
    #[replicate]
    pub number: u32,
    #[replicate]
    pub score: u32,
}

#[derive(Component, Replicate, Default)]
#[require(Predicted, RigidBody::Dynamic, Collider::circle(BALL_RADIUS), LinearDamping(0.9))]
pub struct Ball;

#[derive(Component, Wire, Default, PartialEq)]
pub struct Stick(#[wire(quantize(step = 0.125))] pub Vec2);

/// Declares the struct that is sent for one of avian's components.
macro_rules! sent_as {
    ($sent:ident, $component:ident, $($option:tt)*) => {
        #[derive(Replicate, Default)]
        struct $sent(#[replicate($($option)*)] Vec2);

        impl From<&$component> for $sent {
            fn from(component: &$component) -> Self {
                Self(component.0)
            }
        }

        impl From<$sent> for $component {
            fn from(sent: $sent) -> Self {
                Self(sent.0)
            }
        }
    };
}

// Exact values, since from rounded ones a client may meet the next contact a tick early or late.
sent_as!(SentPosition, Position, location, predict, interpolate);
sent_as!(SentVelocity, LinearVelocity, predict);

pub fn config() -> ServerConfig {
    ServerConfig::default().tick_rate(60).send_rate(30)
}

pub fn plugin(app: &mut App) {
    app.add_plugins((NetrolePlugin::new("bumpers"), physics))
        .replicate::<Player>()
        .replicate::<Ball>()
        .replicate_with::<Position, SentPosition>()
        .replicate_with::<LinearVelocity, SentVelocity>()
        // Each client predicts the other players too, so it needs their inputs.
        .add_input_with::<Stick>(InputOptions::default().forwarded())
        .add_systems(Startup, build_walls)
        .add_systems(OnEnter(ServerState::Running), spawn_balls)
        .add_systems(FixedUpdate, score.run_if(in_state(ServerState::Running)))
        .add_systems(Simulate, (steer, roll_off_the_bank).before(PhysicsSystems::First))
        .add_observer(spawn_player);
}

/// Sets avian up so that a step depends only on positions and velocities, which a rollback restores.
fn physics(app: &mut App) {
    let plugins = PhysicsPlugins::new(Simulate).build();
    app.add_plugins(
        plugins.disable::<IslandSleepingPlugin>().disable::<PhysicsInterpolationPlugin>(),
    )
    .register_required_components_with::<RigidBody, _>(|| LockedAxes::ROTATION_LOCKED)
    .insert_resource(Gravity::ZERO)
    .insert_resource(DefaultFriction(Friction::ZERO))
    .insert_resource(DefaultRestitution(Restitution::new(0.8)))
    .insert_resource(SubstepCount(2))
    // Each step starts without the last one's impulses. A `warm_start_coefficient` of 0 would not do,
    // since that makes contacts stick.
    .insert_resource(NarrowPhaseConfig { match_contacts: false, ..default() })
    // A `Transform` holds what was drawn, which must not find its way back.
    .insert_resource(PhysicsTransformConfig {
        propagate_before_physics: false,
        transform_to_position: false,
        position_to_transform: false,
        transform_to_collider_scale: false,
    });
}

/// Every machine has the same walls, so they are not sent.
fn build_walls(mut commands: Commands) {
    for side in [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y] {
        let size = 2.0 * ARENA;
        commands.spawn((
            RigidBody::Static,
            Collider::rectangle(size.x, size.y),
            Position(side * size),
        ));
    }
}

/// Places far apart, on a ring around the hole.
fn spot(number: u32, distance: f32) -> Position {
    const GOLDEN_ANGLE: f32 = 2.399_963;
    Position(Vec2::from_angle(number as f32 * GOLDEN_ANGLE) * ARENA * distance)
}

fn spawn_balls(mut commands: Commands) {
    commands.spawn_batch([0, 1, 2].map(|number| (Replicated, Ball, spot(number, 0.5))));
}

fn spawn_player(joined: On<Add, ClientInfo>, mut count: Local<u32>, mut commands: Commands) {
    *count += 1;
    let player = Player { number: *count, score: 0 };
    commands.spawn((Replicated, OwnedBy(joined.entity), player, spot(*count, 0.85)));
}

fn steer(time: Res<Time>, mut players: Query<(&Stick, &mut LinearVelocity), With<Simulated>>) {
    for (stick, mut velocity) in &mut players {
        // The server cannot trust the length of what a client sends.
        velocity.0 += stick.0.clamp_length_max(1.0) * THRUST * time.delta_secs();
    }
}

/// Which way a ball rolls from `position`, if that is on the bank.
pub fn downhill(position: Vec2) -> Option<Vec2> {
    (position.clamp(-FLAT, FLAT) - position).try_normalize()
}

/// No player could get behind a ball that stayed at a wall.
fn roll_off_the_bank(
    time: Res<Time>,
    mut balls: Query<(&Position, &mut LinearVelocity, &Ball), With<Simulated>>,
) {
    for (position, mut velocity, _) in &mut balls {
        if let Some(downhill) = downhill(position.0) {
            velocity.0 += downhill * BANK_PULL * time.delta_secs();
        }
    }
}

/// A ball in the hole counts for the nearest player, and comes back elsewhere.
fn score(
    balls: Query<(Entity, &Position), With<Ball>>,
    mut players: Query<(&mut Player, &Position)>,
    mut goals: Local<u32>,
    mut commands: Commands,
) {
    for (ball, _) in balls.iter().filter(|(_, position)| position.length() < HOLE_RADIUS) {
        let nearest = players.iter_mut().min_by(|(_, a), (_, b)| a.length().total_cmp(&b.length()));
        if let Some((mut player, _)) = nearest {
            player.score += 1;
        }
        *goals += 1;
        commands.entity(ball).insert((spot(*goals, 0.65), LinearVelocity::ZERO)).teleport();
    }
}
