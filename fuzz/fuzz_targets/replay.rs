//! A replay's blocks and records in both formats, and the client that plays them.

#![no_main]

use std::io::{Read, Write};
use std::sync::LazyLock;
use std::time::Duration;

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use netrole::insight::Profile;
use netrole::prelude::*;
use netrole::replay::{Entry, Replay};
use netrole_fuzz::game;

const PREFIX_BYTES: usize = 20;
const FORMAT_1: &[u8] = include_bytes!("../../runtime/tests/kept/client-1.replay");

/// The prefix of an honest recording with a key frame, and the contents of its blocks. The first is
/// the header, unpacked.
static HONEST: LazyLock<(Vec<u8>, Vec<Vec<u8>>)> = LazyLock::new(|| {
    let (mut reader, writer) = std::io::pipe().expect("a pipe");
    let mut server = Server::new(&game::schema(), ServerConfig::default());
    server.record(writer).expect("the pipe has room");
    for pause in [9, 6] {
        for frame in 0..20 {
            game::stir(&mut server, None, frame);
            server.update(game::FRAME);
        }
        (0..pause).for_each(|_| server.update(Duration::from_secs(1)));
    }
    drop(server);
    let (mut file, mut blocks) = (Vec::new(), Vec::new());
    reader.read_to_end(&mut file).expect("the writer is gone");
    let mut rest = &file[PREFIX_BYTES..];
    while !rest.is_empty() {
        let (start, length) = match *rest {
            [255, _, a, b, c, d, ..] => (10, u32::from_le_bytes([a, b, c, d]) as usize),
            _ => (2, rest[0].into()),
        };
        blocks.push(rest[start..start + length].to_vec());
        rest = &rest[start + length + 4..];
    }
    blocks[0] = unpacked(&blocks[0]);
    assert_eq!(Replay::from_bytes(file.clone()).expect("it is honest").key_frames().count(), 1);
    (file[..PREFIX_BYTES].to_vec(), blocks)
});

static RECORDS_OF_FORMAT_1: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (mut rest, mut packed) = (&FORMAT_1[PREFIX_BYTES..], Vec::new());
    while let Some(length) = rest.first_chunk().map(|bytes| u32::from_le_bytes(*bytes) as usize) {
        packed.extend(&rest[12..12 + length]);
        rest = &rest[12 + length..];
    }
    unpacked(&packed)
});

fn unpacked(packed: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    // A stream of format 1 has no end, which is an error after its last byte.
    let _ = DeflateDecoder::new(packed).read_to_end(&mut bytes);
    assert!(bytes.len() > 1000);
    bytes
}

fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut packer = DeflateEncoder::new(Vec::new(), Compression::none());
    packer.write_all(bytes).and_then(|()| packer.finish()).expect("a `Vec` takes it all")
}

fn checked_length(content: &[u8]) -> Vec<u8> {
    let length = (content.len() as u32).to_le_bytes();
    [length, crc32fast::hash(&length).to_le_bytes()].concat()
}

fn block(content: &[u8]) -> Vec<u8> {
    let sum = (crc32fast::hash(content) | 1 << 31).to_le_bytes();
    [&[255, 0], &checked_length(content)[..], content, &sum].concat()
}

/// Each three bytes of the input are a place in the blocks and bits to flip there.
fn damage(blocks: &mut [Vec<u8>], input: &[u8]) {
    let mut bytes: Vec<_> = blocks.iter_mut().flatten().collect();
    for [low, high, flips] in input.as_chunks().0 {
        let at = usize::from(u16::from_le_bytes([*low, *high])) % bytes.len();
        *bytes[at] ^= flips;
    }
}

fn file(input: &[u8]) -> Vec<u8> {
    let (prefix, mut blocks) = HONEST.clone();
    match input {
        [0, rest @ ..] => return [&prefix, rest].concat(),
        [1, rest @ ..] => {
            let mut records = [RECORDS_OF_FORMAT_1.clone()];
            damage(&mut records, rest);
            let content = packed(&records[0]);
            let sum = crc32fast::hash(&content).to_le_bytes();
            return [&FORMAT_1[..PREFIX_BYTES], &checked_length(&content), &sum, &content].concat();
        }
        [2, rest @ ..] => damage(&mut blocks[..1], rest),
        _ => damage(&mut blocks[1..], input),
    }
    blocks[0] = packed(&blocks[0]);
    prefix.into_iter().chain(blocks.iter().flat_map(|content| block(content))).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let replay = Replay::from_bytes(file(input));
    assert!(replay.is_ok() || !matches!(input, [] | [1] | [2]));
    let Ok(replay) = replay else { return };
    let mut profile = Profile::default();
    for (_, entry) in replay.entries() {
        if let Entry::Event(event) = entry {
            profile.add(&event);
            assert!(!event.to_string().contains(char::is_control));
        }
    }
    let Ok(mut playback) = replay.play(&game::schema(), ClientConfig::default(), game::load) else {
        return;
    };
    for start in [Duration::ZERO, Duration::from_millis(15_500)] {
        playback.seek(start);
        for _ in 0..12 {
            playback.update(game::FRAME * 3);
            game::look(playback.client_mut());
        }
    }
});
