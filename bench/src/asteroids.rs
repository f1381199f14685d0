//! `asteroids`: the bytes on the wire for rigid bodies that drift, spin and collide in a sphere.

use std::time::Duration;

use anyhow::{Result, ensure};
use glam::{Quat, Vec3};
use netrole::prelude::*;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};

use crate::relay::Way;
use crate::relayed::Relayed;
use crate::rng::Rng;

const BODIES: usize = 250;
const RADIUS: f32 = 30.0;
const WARM_UP: Duration = Duration::from_secs(2);
/// Half a step on each axis, and the same for the rotation.
const TOLERANCE: (f32, f32) = (0.0051, 0.001);

#[derive(clap::Args)]
pub struct Arguments {
    /// How long to measure.
    #[arg(long, value_name = "N", default_value = "20", value_parser = crate::arguments::seconds)]
    seconds: Duration,
    /// The round trip, in milliseconds.
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..=1000))]
    rtt: u64,
}

#[derive(Actor, Default)]
struct Asteroid {
    #[replicate(location, quantize(step = 0.01))]
    position: Vec3,
    /// Steps of 0.0007.
    #[replicate(quantize(rotation, bits = 11))]
    rotation: Quat,
}

struct Space {
    world: PhysicsWorld,
    bodies: Vec<(RigidBodyHandle, Id<Asteroid>)>,
    is_frozen: bool,
    /// Steps in which a body's velocity was changed by another.
    knocks: u64,
}

impl Space {
    fn new(server: &mut Server) -> Self {
        let (mut world, mut rng) = (PhysicsWorld::new(), Rng::new(1));
        world.gravity = [0.0; 3].into();
        world.integration_parameters.dt = 1.0 / 30.0;
        let bodies = (0..BODIES).map(|_| {
            let mut within = |limit: f32| [(); 3].map(|()| (2.0 * rng.fraction() - 1.0) * limit);
            let body = RigidBodyBuilder::dynamic()
                .translation(within(RADIUS * 0.57).into())
                .linvel(within(5.0).into())
                .angvel(within(1.5).into())
                .can_sleep(false);
            let [x, y, z] = within(0.4).map(|change| 0.9 + change);
            let collider = ColliderBuilder::cuboid(x, y, z).restitution(1.0).friction(0.0);
            (world.insert(body, collider).0, server.spawn(Asteroid::default()))
        });
        let bodies = bodies.collect();
        Self { world, bodies, is_frozen: false, knocks: 0 }
    }

    fn step(&mut self) -> Vec<(Id<Asteroid>, Asteroid)> {
        let before: Vec<_> =
            self.bodies.iter().map(|(handle, _)| self.world.bodies[*handle].linvel()).collect();
        self.world.step();
        let states = self.bodies.iter().zip(before).map(|((handle, id), before)| {
            let body = &mut self.world.bodies[*handle];
            let (position, velocity) = (body.translation(), body.linvel());
            self.knocks += u64::from(velocity.distance(before) > 0.01);
            if position.length() > RADIUS && position.dot(velocity) > 0.0 {
                body.set_linvel(velocity.reflect(position.normalize()), true);
            }
            // rapier has a glam of its own.
            (
                *id,
                Asteroid {
                    position: position.to_array().into(),
                    rotation: Quat::from_array(body.rotation().to_array()),
                },
            )
        });
        states.collect()
    }
}

fn space(server: &mut Server) -> &mut Space {
    server.resource_mut().expect("it is inserted at the start")
}

fn step(server: &mut Server) {
    if !space(server).is_frozen {
        for (id, state) in space(server).step() {
            *server.get_mut(id).expect("none is ever destroyed") = state;
        }
    }
}

pub fn run(&Arguments { seconds, rtt }: &Arguments) -> Result<String> {
    let schema = Schema::new("asteroids").with::<Asteroid>();
    let mut server = Server::new(&schema, ServerConfig::default());
    let start = Space::new(&mut server);
    server.insert_resource(start);
    server.before_tick(step);
    let delay = Duration::from_millis(rtt) / 2;
    let mut game = Relayed::new(
        &schema,
        server,
        &netrole_quic::QuicConfig::default(),
        Way { delay, ..Way::default() },
    )?;
    game.run_for(WARM_UP)?;

    let counts = |game: &mut Relayed| {
        let (down, up) = (*game.relay.down(), *game.relay.up());
        [
            down.bytes,
            down.packets,
            up.bytes,
            game.client.stats().bytes_received,
            space(&mut game.server).knocks,
        ]
    };
    let before = counts(&mut game);
    game.run_for(seconds)?;
    let after = counts(&mut game);
    let [down, packets, up, own, knocks] =
        std::array::from_fn(|index| (after[index] - before[index]) as f64 / seconds.as_secs_f64());
    let speeds = space(&mut game.server)
        .world
        .bodies
        .iter()
        .map(|(_, body)| (body.linvel().length(), body.angvel().length()));
    let (speed, spin) = speeds.fold((0.0, 0.0), |sum, (speed, spin)| (sum.0 + speed, sum.1 + spin));

    space(&mut game.server).is_frozen = true;
    game.run_for(Duration::from_secs(1) + 4 * delay)?;
    for (id, truth) in game.server.iter::<Asteroid>() {
        let is_right = game.client.get(id).is_some_and(|copy| {
            let rotation = copy.rotation * copy.rotation.dot(truth.rotation).signum();
            copy.position.abs_diff_eq(truth.position, TOLERANCE.0)
                && rotation.abs_diff_eq(truth.rotation, TOLERANCE.1)
        });
        ensure!(is_right, "the run is void: the client differs in {id:?}");
    }
    Ok(format!(
        "scene        {BODIES} bodies at {:.1} m/s and {:.1} rad/s, {knocks:.0} knocks a second\n\
         on the wire  {down:.0} B/s down in {packets:.0} packets, {up:.0} B/s up\n\
         netrole's    {own:.0} B/s down\n",
        speed / BODIES as f32,
        spin / BODIES as f32,
    ))
}
