//! Two headless Bevy apps, one with a `Server` and one with a `Client`, in made-up time.

mod client;
mod mirror;
mod rules;
mod server;

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use netrole::memory::Hub;
use netrole::{Client, ClientConfig, Server, ServerConfig};

const FRAME: Duration = Duration::from_millis(10);

/// The server's and the client's. With `netrole-quic` in place of the hub, they are two programs.
fn apps() -> [App; 2] {
    let (schema, hub) = (rules::schema(), Hub::new());
    let mut server = Server::new(&schema, ServerConfig::default());
    server.listen(hub.listener());
    let client = Client::new(&schema, ClientConfig::default(), hub.dial());
    [server::app(server), client::app(client)].map(|mut app| {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        app
    })
}

fn play(apps: &mut [App; 2], frames: u32) {
    (0..frames).for_each(|_| apps.iter_mut().for_each(App::update));
}

fn places<A: 'static>(app: &mut App) -> Vec<Vec3> {
    let mut query = app.world_mut().query_filtered::<&Transform, With<mirror::Mirrors<A>>>();
    query.iter(app.world()).map(|transform| transform.translation).collect()
}

fn main() {
    let mut apps = apps();
    for second in 1..=4 {
        play(&mut apps, 100);
        for (name, app) in ["server", "client"].into_iter().zip(&mut apps) {
            let (pickers, apples) =
                (places::<rules::Picker>(app), places::<rules::Apple>(app).len());
            println!("{second} s, {name}: {apples} apples, pickers at {pickers:.2?}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mirror::Owned;
    use crate::rules::{Apple, Picker};

    #[test]
    fn entities_come_move_change_hands_and_go_with_their_actors() {
        let mut apps = apps();
        let owned = |app: &mut App| app.world_mut().query::<&Owned>().iter(app.world()).count();
        play(&mut apps, 20);
        assert_eq!(
            apps.each_mut().map(|app| (places::<Apple>(app).len(), owned(app))),
            [(5, 1); 2]
        );

        play(&mut apps, 600);
        assert_eq!(apps.each_mut().map(|app| places::<Apple>(app).len()), [0, 0]);
        let [on_server, on_client] = apps.each_mut().map(|app| places::<Picker>(app)[0]);
        assert!(on_server.length() > 2.0 && on_server.distance(on_client) < 0.01);
        let client = apps[1].world().resource::<client::Net>();
        let (id, picker) = client.iter::<Picker>().next().unwrap();
        assert_eq!(picker.apples, server::APPLES.into());

        apps[0].world_mut().resource_mut::<server::Net>().clear_owner(id).unwrap();
        play(&mut apps, 20);
        assert_eq!(apps.each_mut().map(owned), [0, 0]);
    }
}
