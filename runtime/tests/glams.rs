//! Builds with different versions of glam have one schema and send the same bytes.

use std::time::Duration;

use netrole::memory::Hub;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

/// One build of the game, with what the tests need of it in types that all builds share.
struct Build {
    schema: fn() -> Schema,
    spawn: fn(&mut Server),
    /// The numbers in the client's copy of the crate.
    read: fn(&Client) -> Vec<f32>,
}

macro_rules! build {
    ($($module:ident)::+) => {{
        use $($module)::+::glam::{DVec3, IVec2, Quat, Vec2, Vec3};
        use $($module)::+::{BodyCorrection, RigidBodyState};

        #[derive(Actor, Default)]
        struct Crate {
            #[replicate(location, interpolate)]
            body: RigidBodyState,
            #[replicate(interpolate, quantize(unit, bits = 10))]
            facing: Vec2,
            #[replicate]
            exact: (DVec3, IVec2, Quat),
        }

        #[methods]
        impl Crate {
            #[on(tick)]
            fn slide(&mut self, _cx: &mut Authority<Self>) {
                if self.body.position.x < 5.0 {
                    self.body.position += Vec3::new(0.25, 0.5, -0.25);
                    self.exact.1 += IVec2::new(1, -2);
                }
            }
        }

        Build {
            schema: || Schema::new("test").with::<Crate>(),
            spawn: |server| {
                let rotation = Quat::from_xyzw(0.0, 0.6, 0.0, 0.8);
                let body = RigidBodyState { rotation, angular_velocity: Vec3::Z, ..Default::default() };
                let exact = (DVec3::splat(0.125), IVec2::ZERO, rotation);
                server.spawn(Crate { body, facing: Vec2::NEG_Y, exact });
            },
            read: |client| {
                let (id, copy) = client.iter::<Crate>().next().unwrap();
                let local = RigidBodyState { position: copy.body.position + Vec3::X, ..copy.body };
                [
                    &client.view_location::<Vec3>(id).unwrap().to_array()[..],
                    &BodyCorrection::default().apply(&local, &copy.body).position.to_array(),
                    &copy.body.rotation.to_array(),
                    &client.view(id).unwrap().facing.to_array(),
                    &copy.exact.0.as_vec3().to_array(),
                    &copy.exact.1.as_vec2().to_array(),
                ]
                .concat()
            },
        }
    }};
}

fn builds() -> [Build; 3] {
    [build!(netrole), build!(netrole::glam032), build!(netrole::glam033)]
}

#[test]
fn every_version_has_the_same_schema_text_and_sends_the_same_bytes() {
    let [current, others @ ..] = builds().map(|build| {
        let schema = (build.schema)();
        let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 1);
        let client = sim.connect(Link::new().loss(0.1)).unwrap();
        (build.spawn)(sim.server_mut());
        sim.run(60);
        (schema.export().to_string(), sim.traffic(client))
    });
    assert!(current.0.contains("RigidBodyState(position: Vec3 "), "{}", current.0);
    for other in others {
        assert_eq!(other, current);
    }
}

#[test]
fn a_server_on_one_version_talks_to_a_client_on_any_other() {
    let expected = [
        &[5.0, 10.0, -5.0][..],
        &[5.8, 10.0, -5.0],
        &[0.0, 0.6, 0.0, 0.8],
        &[0.0, -1.0],
        &[0.125; 3],
        &[20.0, -40.0],
    ]
    .concat();
    for on_server in builds() {
        for on_client in builds() {
            let hub = Hub::new();
            let mut server = Server::new(&(on_server.schema)(), ServerConfig::default());
            server.listen(hub.listener());
            (on_server.spawn)(&mut server);
            let mut client =
                Client::new(&(on_client.schema)(), ClientConfig::default(), hub.dial());
            for _ in 0..100 {
                server.update(Duration::from_millis(20));
                client.update(Duration::from_millis(20));
            }
            let numbers = (on_client.read)(&client);
            assert_eq!(numbers.len(), expected.len());
            assert!(
                numbers.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 0.002),
                "{numbers:?}"
            );
        }
    }
}
