//! Large first values, which are compressed.

use netrole::insight::Profile;
use netrole::prelude::*;
use netrole::replay::{Entry, Replay};
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Wire, Clone, Copy, Default, PartialEq)]
enum Block {
    #[default]
    Air,
    Grass,
    Dirt,
    Stone,
    Ore,
}

#[derive(Actor, Clone, Default, PartialEq)]
struct Volume {
    #[replicate]
    bytes: Vec<u8>,
    #[replicate]
    words: Vec<u16>,
    #[replicate]
    blocks: Vec<Block>,
    #[replicate]
    text: String,
}

/// 32 × 32 × 32 cells of rolling hills, with ore in one stone out of fifty.
fn hills() -> Vec<Block> {
    let mut rng = Rng::new(1);
    let block = |cell: i32| {
        let (x, z, y) = (cell % 32, cell / 32 % 32, cell / 1024);
        match 14 + ((x - 9).pow(2) + (z - 20).pow(2)) / 90 + x * z % 7 / 5 - y {
            ..0 => Block::Air,
            0 => Block::Grass,
            1..4 => Block::Dirt,
            _ if rng.one_in(50) => Block::Ore,
            _ => Block::Stone,
        }
    };
    (0..32 * 1024).map(block).collect()
}

fn cost_of_spawning(volume: Volume) -> u64 {
    let (mut sim, [ann]) = game::<Volume, 1>();
    cost(&mut sim, ann, |sim| _ = sim.server_mut().spawn(volume))
}

#[test]
fn large_first_values_shrink_whatever_the_width_of_their_elements() {
    let (blocks, none) = (hills(), Volume::default);
    let cells = || blocks.iter().map(|block| *block as u8);
    let volumes = [
        Volume { bytes: cells().collect(), ..none() },
        Volume { words: cells().map(|cell| u16::from(cell) * 300).collect(), ..none() },
        Volume { blocks: blocks.clone(), ..none() },
        Volume { text: cells().map(|cell| char::from(b'a' + cell)).collect(), ..none() },
    ];
    let costs = volumes.map(cost_of_spawning);
    println!("{costs:?}");
    assert!(costs.iter().all(|bytes| *bytes < 3000), "{costs:?}");
}

#[test]
fn what_does_not_compress_does_not_grow() {
    let volume = Volume { bytes: Rng::new(0).bytes(32_768), ..Volume::default() };
    let bytes = cost_of_spawning(volume);
    println!("{bytes}");
    assert!((32_768..33_300).contains(&bytes), "{bytes}");
}

#[test]
fn the_state_that_comes_with_a_close_is_compressed() {
    let (mut sim, [ann]) = game::<Volume, 1>();
    let volume = Volume { blocks: hills(), ..Volume::default() };
    let id = sim.server_mut().spawn(Volume::default());
    sim.settle().unwrap();
    *edit(&mut sim, id) = volume.clone();
    assert!(cost(&mut sim, ann, |sim| sim.server_mut().tear_off(id).unwrap()) < 3000);
    assert!(*copy(&sim, ann, id) == volume);
}

#[test]
fn a_profile_counts_a_compressed_field_as_it_was_on_the_wire() {
    let schema = Schema::new("test").with::<Volume>();
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 0);
    let (ann, tape) = (sim.dial(Link::new(), ClientConfig::default()), Tape::default());
    sim.client_mut(ann).record(tape.clone()).unwrap();
    sim.server_mut().set_profiling(true);
    sim.server_mut().spawn(Volume { blocks: hills(), ..Volume::default() });
    sim.settle().unwrap();
    let mut replayed = Profile::default();
    for entry in Replay::from_bytes(tape.bytes()).unwrap().try_entries() {
        if let (_, Entry::Event(event)) = entry.unwrap() {
            replayed.add(&event);
        }
    }
    let sent = sim.traffic(ann).down_bytes;
    for profile in [&replayed, sim.server().profile().unwrap()] {
        let bytes = profile.types["Volume"].fields["blocks"].bits / 8;
        assert!((sent * 9 / 10..sent).contains(&bytes), "{bytes} of {sent}");
    }
}
