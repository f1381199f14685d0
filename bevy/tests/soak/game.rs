//! The components, calls and systems that the soak plays with.

use bevy::prelude::*;
use netrole_bevy::prelude::*;

/// Which of the model's nodes an entity is.
#[derive(Component, Replicate, Default)]
pub struct Tag(#[replicate] pub usize);

/// How often its node has changed.
#[derive(Component, Replicate, Default)]
pub struct Version(#[replicate] pub usize);

#[derive(Component, Replicate, Default)]
pub struct Health(#[replicate] pub u32);

#[derive(Component, Replicate, Default, Clone)]
#[component(storage = "SparseSet", immutable)]
pub struct Title(#[replicate] pub String);

#[derive(Component, Replicate, Default)]
pub struct Burning;

#[derive(Component, Replicate, Default)]
pub struct Secret(#[replicate(if = "net.owner", reset)] pub u32);

#[derive(Component, Replicate, Default)]
pub struct Friend(#[replicate] pub Option<Entity>);

#[derive(Component)]
#[relationship(relationship_target = Hunters)]
pub struct Hunts(pub Entity);

#[derive(Component)]
#[relationship_target(relationship = Hunts)]
pub struct Hunters(Vec<Entity>);

#[derive(Component, Replicate, Default)]
pub struct Cursor(#[replicate(from = owner)] pub u8);

#[derive(Component, Wire, Default)]
pub struct Stick(pub i8);

#[derive(Component, Replicate, Default)]
pub struct Place(#[replicate(predict, interpolate, quantize(step = 0.5))] pub f32);

#[derive(Component, Replicate, Default)]
#[replicate(predict)]
struct Wet;

/// A predicted spawn, with the ticks that it has left.
#[derive(Component, Replicate, Default)]
struct Spark(#[replicate(predict)] u8);

#[derive(Wire)]
pub struct Up(pub u32);

#[derive(Wire)]
pub struct Down(pub u32);

/// The calls that have come, with the sender of each on the server.
#[derive(Resource, Default)]
pub struct Heard(pub Vec<(Option<Entity>, u32)>);

fn walk(mut walkers: Query<(Entity, &Stick, &mut Place), With<Simulated>>, mut commands: Commands) {
    for (entity, stick, mut place) in walkers.iter_mut().filter(|(_, stick, _)| stick.0 != 0) {
        place.0 += f32::from(stick.0);
        let mut entity = commands.entity(entity);
        _ = if place.0 > 0.0 { entity.insert(Wet) } else { entity.remove::<Wet>() };
        if place.0 % 16.0 == 0.0 {
            entity.spawn_predicted(Spark(12));
        }
    }
}

fn fade(
    mut sparks: Query<(Entity, &mut Spark, Has<Replicated>), With<Simulated>>,
    mut commands: Commands,
) {
    for (entity, mut spark, is_original) in &mut sparks {
        spark.0 = spark.0.saturating_sub(1);
        if spark.0 == 0 && is_original {
            commands.entity(entity).despawn();
        }
    }
}

pub fn game(app: &mut App) {
    app.add_plugins(NetrolePlugin::new("soak"))
        .replicate::<Tag>()
        .replicate::<Version>()
        .replicate::<Health>()
        .replicate::<Title>()
        .replicate::<Burning>()
        .replicate::<Secret>()
        .replicate::<Friend>()
        .replicate::<Cursor>()
        .replicate::<Place>()
        .replicate::<Wet>()
        .replicate::<Spark>()
        .replicate_relationship::<Hunts>()
        .add_input::<Stick>()
        .add_call::<Up>(To::Server, Delivery::Reliable)
        .add_call::<Down>(To::Owner, Delivery::Reliable)
        .init_resource::<Heard>()
        .add_observer(|up: On<FromClient<Up>>, mut heard: ResMut<Heard>| {
            heard.0.push((Some(up.client), up.call.0))
        })
        .add_observer(|down: On<FromServer<Down>>, mut heard: ResMut<Heard>| {
            heard.0.push((None, down.call.0))
        })
        .add_systems(Simulate, (fade, walk).chain());
}
