//! What saving and restoring a large world costs.

use std::fmt::Write;
use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use glam::{Quat, Vec3};
use netrole::SpawnOptions;
use netrole::prelude::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region};

use crate::rng::Rng;

const RUNS: usize = 9;
/// More than a processor's caches hold.
const BALLAST_BYTES: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// The sizes of the worlds.
    #[arg(long, num_args = 1.., default_values_t = [10_000, 100_000, 1_000_000])]
    actors: Vec<u32>,
    /// Gives every wall an owner too.
    #[arg(long)]
    owned: bool,
}

#[derive(Wire, Clone, Copy, Default)]
enum Item {
    #[default]
    Wood,
    Stone,
    Tool {
        wear: u8,
    },
}

#[derive(Actor, Default)]
#[actor(dormant, cull_distance = 100.0)]
struct Wall {
    #[replicate(location, quantize(step = 0.01))]
    place: Vec3,
    #[replicate(rotation, quantize(angle, bits = 8))]
    angle: f32,
    #[replicate]
    material: Item,
    #[replicate]
    health: u16,
    #[persist]
    builder: Option<AnyId>,
}

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Creature {
    #[replicate(location, quantize(step = 0.01))]
    place: Vec3,
    #[replicate(velocity, quantize(step = 0.01))]
    velocity: Vec3,
    #[replicate(rotation, quantize(rotation, bits = 10))]
    turn: Quat,
    #[replicate]
    name: String,
    #[persist]
    hunger: f32,
}

#[methods]
impl Creature {
    #[on(begin_play)]
    fn start(&mut self, cx: &mut Authority<Self>) {
        self.starve_after(cx, Duration::from_secs_f32(100.0 + self.place.x.abs()));
    }

    #[on(timer)]
    fn starve(&mut self, _: &mut Authority<Self>) {
        self.hunger = 1.0;
    }
}

#[derive(Actor, Default)]
#[actor(owner_only)]
struct Bag {
    #[replicate]
    items: Vec<(Item, u16)>,
}

fn schema() -> Schema {
    Schema::new("saves").with::<Wall>().with::<Creature>().with::<Bag>()
}

/// Of every ten actors, one is a creature with a timer, one its bag of eight stacks, and the rest are walls.
fn world(actors: u32, are_owned: bool) -> Result<Server> {
    let (mut server, mut rng) = (Server::new(&schema(), ServerConfig::default()), Rng::new(1));
    let mut place = || Vec3::from_array([(); 3].map(|()| rng.below(400_000) as f32 / 97.0));
    for number in 0..actors / 10 {
        let (velocity, name) = (place() / 1000.0, format!("Creature {number}"));
        let turn = Quat::from_rotation_y(velocity.x);
        let creature = server.spawn(Creature { place: place(), velocity, turn, name, hunger: 0.3 });
        let items =
            [Item::Wood, Item::Stone, Item::Tool { wear: number as u8 }].into_iter().cycle();
        let bag = Bag { items: items.zip((0..8).map(|_| place().x as u16)).collect() };
        server.spawn_with(bag, SpawnOptions::new().owner(creature))?;
        for _ in 0..8 {
            let (place, builder) = (place(), Some(creature.any()));
            let wall = server.spawn(Wall {
                place,
                angle: place.y,
                material: Item::Stone,
                health: 1000,
                builder,
            });
            if are_owned {
                server.set_owner(wall, creature)?;
            }
        }
    }
    server.update(Duration::from_millis(100));
    Ok(server)
}

fn timed<T>(times: &mut Vec<f64>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    times.push(start.elapsed().as_secs_f64() * 1000.0);
    result
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let mut report = "actors | first checkpoint ms | later ones, median and worst | heap MB kept | write ms | file MB | restore ms\n".to_owned();
    let mut ballast = vec![0_u64; BALLAST_BYTES / 8];
    for &actors in &arguments.actors {
        let (server, mut times) = (world(actors, arguments.owned)?, [const { Vec::new() }; 3]);
        let mut file = Vec::new();
        for _ in 0..=RUNS {
            // Nothing of the world is left in the processor's cache.
            black_box(&mut ballast).iter_mut().for_each(|word| *word += 1);
            let checkpoint = timed(&mut times[0], || server.checkpoint())?;
            file.clear();
            timed(&mut times[1], || checkpoint.write(&mut file))?;
        }
        let first = times[0].remove(0);
        // While a checkpoint is out, the next has to get memory of its own.
        let (out, region) = (server.checkpoint()?, Region::new(&INSTRUMENTED_SYSTEM));
        drop(server.checkpoint()?);
        let heap = region.change().bytes_allocated - region.change().bytes_deallocated;
        drop(out);
        // Apart, or the allocator's tidying up after a dropped world would count towards the next checkpoint.
        for _ in 0..RUNS {
            let restored = timed(&mut times[2], || {
                Server::restore(&schema(), ServerConfig::default(), &file[..])
            })?;
            ensure!(restored.totals().actors == server.totals().actors, "actors were lost");
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [held, write, restore] = times.each_ref().map(|times| times[RUNS / 2]);
        let (worst, [heap, size]) =
            (times[0][RUNS - 1], [heap, file.len()].map(|bytes| bytes as f64 / 1e6));
        writeln!(
            report,
            "{actors} | {first:.2} | {held:.2}, {worst:.2} | {heap:.1} | {write:.0} | {size:.2} | {restore:.0}"
        )?;
    }
    Ok(report)
}
