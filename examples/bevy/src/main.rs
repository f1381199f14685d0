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
    for _ in 0..frames {
        apps.iter_mut().for_each(App::update);
    }
}

/// Where a renderer would draw the actors of one type.
fn places<A: 'static>(app: &mut App) -> Vec<Vec3> {
    let mut query = app.world_mut().query_filtered::<&GlobalTransform, With<mirror::Mirrors<A>>>();
    query.iter(app.world()).map(GlobalTransform::translation).collect()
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
    use crate::rules::{Apple, Basket, Picker};
    use crate::server::BASKET_OFFSET;

    fn server(apps: &mut [App; 2]) -> Mut<'_, server::Net> {
        apps[0].world_mut().resource_mut()
    }

    fn first<A: netrole::Actor>(apps: &mut [App; 2]) -> netrole::Id<A> {
        server(apps).iter::<A>().next().unwrap().0
    }

    #[track_caller]
    fn assert_baskets_at(apps: &mut [App; 2], expected: Vec3) {
        for app in apps {
            let baskets = places::<Basket>(app);
            assert!(baskets.len() == 1 && baskets[0].distance(expected) < 0.02, "{baskets:?}");
        }
    }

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

    #[test]
    fn each_frame_draws_that_frames_view() {
        let mut apps = apps();
        play(&mut apps, 20);
        let (picker, start) = (first::<Picker>(&mut apps), places::<Picker>(&mut apps[1])[0]);
        for _ in 0..20 {
            play(&mut apps, 1);
            let view = apps[1].world().resource::<client::Net>().view(picker).unwrap();
            assert_eq!(places::<Picker>(&mut apps[1]), [view.position]);
        }
        assert!(places::<Picker>(&mut apps[1])[0].distance(start) > 0.5);
    }

    #[test]
    fn an_attached_actor_keeps_its_offset_from_a_moving_base() {
        let mut apps = apps();
        play(&mut apps, 20);
        for _ in 0..100 {
            play(&mut apps, 1);
            for app in &mut apps {
                let offset = places::<Basket>(app)[0] - places::<Picker>(app)[0];
                assert!(offset.distance(BASKET_OFFSET) < 0.001, "{offset}");
            }
        }
        assert!(places::<Picker>(&mut apps[0])[0].length() > 1.0);
    }

    #[test]
    fn an_attached_actor_neither_turns_nor_goes_with_its_base() {
        let mut apps = apps();
        play(&mut apps, 20);
        // Without its picker, nothing takes the spinning apple away.
        let (picker, basket) = (first::<Picker>(&mut apps), first::<Basket>(&mut apps));
        let apple = first::<Apple>(&mut apps);
        server(&mut apps).attach(basket, apple).unwrap();
        server(&mut apps).destroy(picker).unwrap();
        let expected = server(&mut apps).get(apple).unwrap().position + BASKET_OFFSET;
        play(&mut apps, 100);
        assert_baskets_at(&mut apps, expected);

        server(&mut apps).destroy(apple).unwrap();
        for _ in 0..50 {
            play(&mut apps, 1);
            assert_baskets_at(&mut apps, expected);
        }
        assert_eq!(places::<Apple>(&mut apps[1]).len(), usize::from(server::APPLES) - 1);
    }
}
