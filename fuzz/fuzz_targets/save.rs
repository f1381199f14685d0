//! A save's head and items, and the server that is made of them.

#![no_main]

use std::io::Read;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

#[path = "../../runtime/tests/behaviour/saves/game.rs"]
mod game;

const HEAD_BYTES: usize = 32;

/// An honest save of a world, of a pawn with its bag and of a plant with its timers.
static HONEST: LazyLock<[Vec<u8>; 5]> = LazyLock::new(|| {
    let game::Island { sim, ann, bag, raft, gate, plant } = game::island();
    let actors = [None, Some(ann.any()), Some(plant.any()), Some(gate.any()), Some(raft.any())];
    assert!(sim.server().contains(bag));
    actors.map(|actor| {
        let mut file = Vec::new();
        match actor {
            Some(actor) => sim.server().save_actor(actor, &mut file),
            None => sim.server().save(&mut file),
        }
        .expect("it can be saved");
        file
    })
});

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).expect("it is in memory");
    bytes
}

/// An honest file whose items have had `edits`, with right checksums. Each edit is a place, a kind and a byte.
fn edited(honest: &[u8], edits: &[u8]) -> Vec<u8> {
    let mut items = read_all(DeflateDecoder::new(&honest[HEAD_BYTES..]));
    for &[low, high, kind, byte] in edits.as_chunks().0.iter().take(64) {
        let place = usize::from(u16::from_le_bytes([low, high])) % items.len();
        match kind % 4 {
            0 => items.insert(place, byte),
            1 => _ = items.remove(place),
            _ => items[place] = byte,
        }
    }
    let body = read_all(DeflateEncoder::new(&items[..], Compression::none()));
    let (len, checksum) = ((body.len() as u64).to_le_bytes(), crc32fast::hash(&body).to_le_bytes());
    let head = [&honest[..16], &len, &checksum].concat();
    [&head[..], &crc32fast::hash(&head).to_le_bytes(), &body].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, rest)) = input.split_first() else { return };
    let honest = HONEST.get(usize::from(*choice % 8));
    let file = honest.map_or_else(|| rest.to_vec(), |honest| edited(honest, rest));
    netrole::save::contents(&file[..]).into_iter().flatten().for_each(drop);
    let restore = |file: &[u8]| Server::restore(&game::schema(), ServerConfig::default(), file);
    let mut server = restore(&file).unwrap_or_else(|_| game::server());
    server.insert_resource(game::Log::default());
    let before = server.totals().actors;
    if server.load_actor(&file[..]).is_err() {
        assert_eq!(server.totals().actors, before, "half an actor was loaded");
    }
    if server.totals().actors > 0 {
        let mut sim = Sim::new(server, 1);
        let client = sim.connect(Link::new()).expect("a restored server admits a client");
        sim.server_mut().set_account(client, "ann").expect("it is there");
        sim.run(4);
        assert_eq!(sim.client(client).disconnect_reason(), None);
        let mut again = Vec::new();
        sim.server().save(&mut again).expect("what was loaded can be saved");
        restore(&again).expect("what was saved can be loaded");
    }
});
