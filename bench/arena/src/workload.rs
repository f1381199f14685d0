//! The game that every library replicates. It runs outside the timed part.

use std::f32::consts::{PI, TAU};

use anyhow::{Result, ensure};
use glam::{Vec2, Vec3};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use crate::{Scene, TICK_RATE};

const HEIGHT: f32 = 64.0;
/// Half a step, and what an `f32` loses at 4 km.
const LENGTH_TOLERANCE: f32 = 0.0056;
const YAW_TOLERANCE: f32 = TAU / 1024.0 * 0.51;
/// An actor this close to the edge of sight may be on either side of it.
const SIGHT_TOLERANCE: f32 = 0.05;

/// An actor.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Body {
    pub position: Vec3,
    pub velocity: Vec2,
    pub yaw: f32,
    pub health: u8,
    pub ammo: u16,
    pub name: String,
}

/// The true state, and what the last tick changed.
#[derive(Debug)]
pub struct Workload {
    /// What is being played.
    pub scene: Scene,
    /// Every actor, in the order of spawning.
    pub bodies: Vec<Body>,
    /// The body that each client looks through. It is a mover, while there are enough of those.
    pub viewers: Vec<usize>,
    /// Those with a new position, in ascending order: the movers, or none in a pause.
    pub moved: Vec<usize>,
    /// Those with a new velocity and yaw.
    pub turned: Vec<usize>,
    /// Those with a new health.
    pub hurt: Vec<usize>,
    movers: Vec<usize>,
    random: Pcg32,
}

pub(crate) fn fraction(random: &mut Pcg32) -> f32 {
    (random.next_u32() >> 8) as f32 / (1 << 24) as f32
}

/// Each body's place in the order of spawning, where the first `scene.movers` bodies are the movers.
///
/// A game does not spawn its movers side by side, and doing so would flatter a library that codes
/// the gaps between ids or keeps actors in arrays.
fn scatter(scene: Scene) -> Vec<usize> {
    let mut places: Vec<_> = (0..scene.actors).collect();
    // A generator of its own, so that scattering changes nobody's position or path.
    let mut random = Pcg32::new(2, 2);
    for index in 0..scene.movers {
        places.swap(index, index + random.next_u32() as usize % (scene.actors - index));
    }
    // Each kind keeps its order, so nothing changes where all or none move.
    let (movers, others) = places.split_at_mut(scene.movers);
    movers.sort_unstable();
    others.sort_unstable();
    places
}

/// A body's motion in centimetres and 1,024ths of a turn, for libraries that do not quantise.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Quantised {
    pub position: [u32; 3],
    pub velocity: [i16; 2],
    pub yaw: u16,
}

impl Quantised {
    /// What a client makes of it.
    pub fn body(self, health: u8, ammo: u16, name: &str) -> Body {
        let position = self.position.map(|length| length as f32 / 100.0).into();
        let velocity = self.velocity.map(|speed| f32::from(speed) / 100.0).into();
        Body {
            position,
            velocity,
            yaw: f32::from(self.yaw) * TAU / 1024.0,
            health,
            ammo,
            name: name.to_owned(),
        }
    }
}

impl Body {
    /// To the same steps as netrole's.
    #[inline]
    pub fn quantised(&self) -> Quantised {
        Quantised {
            position: self
                .position
                .to_array()
                .map(|length| (f64::from(length) * 100.0 + 0.5) as u32),
            velocity: self
                .velocity
                .to_array()
                .map(|speed| (speed * 100.0 + 0.5f32.copysign(speed)) as i16),
            yaw: (self.yaw / TAU * 1024.0 + 1024.5) as u16 % 1024,
        }
    }

    /// Returns whether it turned.
    fn travel(&mut self, width: f32, random: &mut Pcg32) -> bool {
        let old = self.velocity;
        if self.velocity == Vec2::ZERO || random.next_u32().is_multiple_of(30) {
            self.velocity =
                Vec2::from_angle(fraction(random) * TAU) * (1.0 + 7.0 * fraction(random));
        }
        let next = self.position.truncate() + self.velocity / TICK_RATE as f32;
        let is_outside = next.cmplt(Vec2::ZERO) | next.cmpgt(Vec2::splat(width));
        self.velocity = Vec2::select(is_outside, -self.velocity, self.velocity);
        self.position += (self.velocity / TICK_RATE as f32).extend(0.0);
        if self.velocity != old {
            // The arc tangent differs between platforms in its last bit, and the bytes must not.
            self.yaw = (self.velocity.to_angle() * 1000.0).round() / 1000.0;
        }
        self.velocity != old
    }

    fn is_copy_of(&self, truth: &Self) -> bool {
        self.position.abs_diff_eq(truth.position, LENGTH_TOLERANCE)
            && self.velocity.abs_diff_eq(truth.velocity, LENGTH_TOLERANCE)
            && ((self.yaw - truth.yaw + PI).rem_euclid(TAU) - PI).abs() <= YAW_TOLERANCE
            && (self.health, self.ammo, &self.name) == (truth.health, truth.ammo, &truth.name)
    }
}

impl Workload {
    /// The same every time.
    pub fn new(scene: Scene) -> Self {
        let mut random = Pcg32::new(1, 1);
        let places = scatter(scene);
        let mut bodies = vec![Body::default(); scene.actors];
        for (index, place) in places.iter().enumerate() {
            let position = Vec3::new(scene.width, scene.width, HEIGHT)
                * Vec3::from_array([(); 3].map(|()| fraction(&mut random)));
            let name = (0..10).map(|_| char::from(b'a' + (random.next_u32() % 26) as u8)).collect();
            let (yaw, ammo) = (fraction(&mut random) * TAU - PI, (random.next_u32() % 1000) as u16);
            let mut body = Body { position, yaw, health: 100, ammo, name, velocity: Vec2::ZERO };
            if index < scene.movers {
                body.travel(scene.width, &mut random);
            }
            bodies[*place] = body;
        }
        Self {
            scene,
            bodies,
            viewers: places[..scene.clients].to_vec(),
            moved: Vec::new(),
            turned: Vec::new(),
            hurt: Vec::new(),
            movers: places[..scene.movers].to_vec(),
            random,
        }
    }

    /// A tick in which nothing happens.
    pub fn pause(&mut self) {
        self.moved.clear();
        self.turned.clear();
        self.hurt.clear();
    }

    /// One tick.
    pub fn advance(&mut self) {
        self.pause();
        self.moved.extend(&self.movers);
        for &index in &self.movers {
            if self.bodies[index].travel(self.scene.width, &mut self.random) {
                self.turned.push(index);
            }
        }
        for _ in 0..usize::from(self.scene.has_damage) * self.bodies.len() / 100 {
            let index = self.random.next_u32() as usize % self.bodies.len();
            self.bodies[index].health = (self.random.next_u32() % 100 + 1) as u8;
            self.hurt.push(index);
        }
    }

    /// Checks that a client holds all that it should see and no more, each with the true values.
    ///
    /// # Errors
    ///
    /// With the first difference.
    pub fn check(&self, client: usize, mut held: Vec<Body>) -> Result<()> {
        held.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let eye = self.bodies[self.viewers[client]].position;
        let sight = self.scene.sight.unwrap_or(f32::INFINITY);
        let mut found = 0;
        for truth in
            self.bodies.iter().filter(|body| body.position.distance(eye) <= sight + SIGHT_TOLERANCE)
        {
            match held.binary_search_by(|copy| copy.name.cmp(&truth.name)) {
                Ok(index) => ensure!(
                    held[index].is_copy_of(truth),
                    "client {client} has {:?} for {truth:?}",
                    held[index]
                ),
                Err(_) => {
                    ensure!(
                        truth.position.distance(eye) > sight - SIGHT_TOLERANCE,
                        "client {client} lacks {truth:?}"
                    );
                    continue;
                }
            }
            found += 1;
        }
        ensure!(found == held.len(), "client {client} has {} actors too many", held.len() - found);
        Ok(())
    }
}
