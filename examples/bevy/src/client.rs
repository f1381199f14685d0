//! The client's app: a bot that walks to the nearest apple.

use bevy::prelude::*;
use netrole::{Client, Id};

use crate::mirror::{Entities, Mirrors, Owned};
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

type AnyActor<'a> = AnyOf<(&'a Mirrors<Picker>, &'a Mirrors<Apple>)>;

/// Views move in every frame, also in one that has no change in the feed.
fn smooth(client: Res<Net>, mut entities: Query<(&mut Transform, AnyActor)>) {
    for (mut transform, (picker, apple)) in &mut entities {
        if let Some(view) = picker.and_then(|Mirrors(id)| client.view(*id)) {
            transform.translation = view.position;
        }
        if let Some(view) = apple.and_then(|Mirrors(id)| client.view(*id)) {
            transform.rotation = view.rotation;
        }
    }
}

pub fn app(mut client: Client) -> App {
    client.before_tick(make_move);
    let mut app = App::new();
    app.add_plugins(MinimalPlugins)
        .insert_resource(Net(client))
        .init_resource::<Entities>()
        .add_systems(PreUpdate, update)
        .add_systems(Update, steer)
        .add_systems(PostUpdate, smooth);
    app
}
