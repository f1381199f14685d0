//! How many actors and clients there are, and who sees what.

use std::time::Duration;

/// Ticks a second.
pub const TICK_RATE: u32 = 30;
/// One of them, rounded up.
pub const TICK: Duration = Duration::from_nanos(33_333_334);

/// One workload.
#[derive(Clone, Copy, Debug)]
pub struct Scene {
    /// What the command line calls it.
    pub name: &'static str,
    /// How many actors there are.
    pub actors: usize,
    /// How many of them move. They are scattered among the others at random.
    pub movers: usize,
    /// How many clients there are.
    pub clients: usize,
    /// How far a client sees, in metres, unless it sees all.
    pub sight: Option<f32>,
    /// The side of the square world, in metres.
    pub width: f32,
    /// Whether one actor in a hundred gets a new health in each tick.
    pub has_damage: bool,
}

const fn scene(
    name: &'static str,
    actors: usize,
    movers: usize,
    clients: usize,
    sight: Option<f32>,
) -> Scene {
    Scene { name, actors, movers, clients, sight, width: 1024.0, has_damage: true }
}

/// All of them. The last two are `crowd` with ten times the actors and ten times the clients.
pub const SCENES: [Scene; 8] = [
    scene("crowd", 1000, 1000, 16, None),
    scene("sparse", 10_000, 1000, 100, None),
    scene("open-world", 10_000, 10_000, 100, Some(100.0)),
    Scene { has_damage: false, ..scene("idle", 10_000, 0, 100, None) },
    scene("battle-royale", 50_000, 1000, 100, Some(150.0)),
    Scene { width: 4096.0, ..scene("massive", 100_000, 20_000, 1000, Some(100.0)) },
    scene("more-actors", 10_000, 10_000, 16, None),
    scene("more-clients", 1000, 1000, 160, None),
];

impl Scene {
    /// For a command line.
    ///
    /// # Errors
    ///
    /// With the names that there are.
    pub fn named(name: &str) -> Result<Self, String> {
        let found = SCENES.into_iter().find(|scene| scene.name == name);
        found.ok_or_else(|| format!("the scenes are {}", SCENES.map(|scene| scene.name).join(", ")))
    }
}
