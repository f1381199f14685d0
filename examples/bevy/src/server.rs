//! The server's app. Its rules are Bevy systems, which query entities and write to actors.

use bevy::prelude::*;
use netrole::{ConnectionEvent, Server};

use crate::mirror::{self, Entities, Mirrors, MirrorsAny};
use crate::rules::{Apple, Basket, Picker};

pub const APPLES: u8 = 5;
pub const BASKET_OFFSET: Vec3 = Vec3::new(0.5, 1.0, 0.0);
const REACH: f32 = 0.5;

#[derive(Resource, Deref, DerefMut)]
pub struct Net(Server);

fn plant(mut server: ResMut<Net>) {
    for number in (1..=APPLES).map(f32::from) {
        server
            .spawn(Apple { position: Quat::from_rotation_y(number) * Vec3::X * 3.0, ..default() });
    }
}

fn update(
    mut server: ResMut<Net>,
    time: Res<Time<Real>>,
    mut entities: ResMut<Entities>,
    mut commands: Commands,
) {
    server.update(time.delta());
    entities.follow(server.scene(), server.changes(), &mut commands);
}

fn place(server: Res<Net>, entities: Query<(&MirrorsAny, &mut Transform)>) {
    mirror::place(entities, |id| server.location_of(id));
}

fn welcome(mut server: ResMut<Net>) -> Result {
    for event in server.drain_connection_events() {
        if let ConnectionEvent::Joined(client) = event {
            let picker = server.spawn(Picker::default());
            server.set_owner(picker, client)?;
            let basket = server.spawn(Basket { position: BASKET_OFFSET });
            server.attach(basket, picker)?;
        }
    }
    Ok(())
}

fn spin(mut server: ResMut<Net>, time: Res<Time>, apples: Query<&Mirrors<Apple>>) {
    for Mirrors(id) in apples {
        if let Some(apple) = server.get_mut(*id) {
            apple.rotation = Quat::from_rotation_y(time.elapsed_secs());
        }
    }
}

fn pick(
    mut server: ResMut<Net>,
    pickers: Query<(&Mirrors<Picker>, &Transform)>,
    apples: Query<(&Mirrors<Apple>, &Transform)>,
) -> Result {
    for (Mirrors(apple), place) in apples {
        if let Some((Mirrors(picker), _)) =
            pickers.iter().find(|(_, hand)| hand.translation.distance(place.translation) < REACH)
        {
            server.with(*picker, |picker, _| picker.apples += 1)?;
            server.destroy(*apple)?;
        }
    }
    Ok(())
}

pub fn app(server: Server) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin))
        .insert_resource(Net(server))
        .init_resource::<Entities>()
        .add_systems(Startup, plant)
        .add_systems(PreUpdate, (update, place).chain())
        .add_systems(Update, (welcome, spin, pick));
    app
}
