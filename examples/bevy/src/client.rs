//! The client's app: a bot that walks to the nearest apple.

use bevy::prelude::*;
use netrole::{Client, Id};

use crate::mirror::{self, Entities, Mirrors, MirrorsAny, Owned};
use crate::rules::{Apple, Picker};

#[derive(Resource, Deref, DerefMut)]
pub struct Net(Client);

/// Systems run once a frame and moves once a tick, so the input waits among the client's resources.
struct Heading(Option<(Id<Picker>, Vec3)>);

fn make_move(client: &mut Client) {
    if let Some(&Heading(Some((picker, direction)))) = client.resource() {
        let _ = client.with(picker, |picker, cx| picker.walk(cx, direction));
    }
}

fn update(
    mut client: ResMut<Net>,
    time: Res<Time<Real>>,
    mut entities: ResMut<Entities>,
    mut commands: Commands,
) {
    client.update(time.delta());
    entities.follow(client.scene(), client.changes(), &mut commands);
}

fn steer(
    mut client: ResMut<Net>,
    me: Single<(&Mirrors<Picker>, &Transform), With<Owned>>,
    apples: Query<&Transform, With<Mirrors<Apple>>>,
) {
    let (Mirrors(picker), place) = *me;
    let nearest = apples
        .iter()
        .map(|apple| apple.translation - place.translation)
        .min_by(|a, b| a.length().total_cmp(&b.length()));
    client.insert_resource(Heading(nearest.map(|way| (*picker, way.normalize_or_zero()))));
}

fn place(client: Res<Net>, entities: Query<(&MirrorsAny, &mut Transform)>) {
    mirror::place(entities, |id| client.view_location(id));
}

fn turn(client: Res<Net>, mut apples: Query<(&Mirrors<Apple>, &mut Transform)>) {
    for (Mirrors(id), mut transform) in &mut apples {
        if let Some(view) = client.view(*id) {
            transform.rotation = view.rotation;
        }
    }
}

pub fn app(mut client: Client) -> App {
    client.before_tick(make_move);
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin))
        .insert_resource(Net(client))
        .init_resource::<Entities>()
        // Bevy propagates transforms in `PostUpdate`, and draws one that is written later a frame late.
        .add_systems(PreUpdate, (update, place, turn).chain())
        .add_systems(Update, steer);
    app
}
