//! Files that are old, cut, damaged or foreign, and writers that are killed.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use netrole::prelude::*;
use netrole::save::{Checkpoint, SaveError, contents, replace_file};
use netrole::sim::{Link, Sim};

use super::game::{self, Chest, Log, island};
use super::{assert_is_the_island, deeds, restored_with, saved};
use crate::common::{Rng, seeds};

const KEPT: &[u8] = include_bytes!("../../kept/island-1.save");
const HEAD_BYTES: usize = 32;

fn restore(file: impl Read) -> Result<Server, SaveError> {
    Server::restore(&game::schema(), ServerConfig::default(), file)
}

/// A file with right checksums around any items.
fn sealed(format: u16, items: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    DeflateEncoder::new(items, Compression::fast()).read_to_end(&mut body).unwrap();
    let (len, checksum) = ((body.len() as u64).to_le_bytes(), crc32fast::hash(&body).to_le_bytes());
    let head = [&KEPT[..14], &format.to_le_bytes(), &len, &checksum].concat();
    [&head[..], &crc32fast::hash(&head).to_le_bytes(), &body].concat()
}

fn items_of(file: &[u8]) -> Vec<u8> {
    let mut items = Vec::new();
    DeflateDecoder::new(&file[HEAD_BYTES..]).read_to_end(&mut items).unwrap();
    items
}

#[test]
fn the_kept_save_of_format_1_opens_whole() {
    let mut sim = restored_with(ServerConfig::default(), KEPT);
    assert_is_the_island(sim.server());
    sim.run(100);
    assert_eq!(
        deeds(&mut sim),
        ["restore", "grow Sack(3, None) -1", "exit Seed", "enter Tree", "wither"]
    );
}

#[test]
fn a_file_that_is_cut_anywhere_or_has_any_bit_flipped_is_refused() {
    for place in 0..KEPT.len() {
        assert!(matches!(restore(&KEPT[..place]), Err(SaveError::Cut)), "{place}");
        let mut file = KEPT.to_vec();
        file[place] ^= 1 << (place % 8);
        match restore(&file[..]) {
            Err(SaveError::NotASave) if place < 14 => {}
            Err(SaveError::Damaged(_)) if place >= 14 => {}
            other => panic!("{place}: {other:?}"),
        }
    }
}

#[test]
fn a_foreign_or_later_file_is_named_as_such() {
    let message = |file: &[u8]| restore(file).unwrap_err().to_string();
    let of = |schema: Schema| saved(&Server::new(&schema, ServerConfig::default()));
    assert!(matches!(restore(io::repeat(0)), Err(SaveError::NotASave)));
    assert_eq!(message(include_bytes!("../../kept/client-1.replay")), "it is not a netrole save");
    assert_eq!(
        message(&sealed(2, &[])),
        "it is a save of format 2, which a later release of netrole wrote"
    );
    assert_eq!(
        message(&of(Schema::new("chess\x1b"))),
        r#"it is a save of another game, "chess\u{1b}""#
    );
    assert_eq!(
        message(&of(game::schema().version(4))),
        "it was saved by version 4 of the game, and this is version 1"
    );
}

#[test]
fn a_save_may_lie_in_a_longer_stream() {
    let stream = [KEPT, b"more"].concat();
    let mut rest = &stream[..];
    restore(&mut rest).unwrap();
    assert_eq!(rest, b"more");
}

#[test]
fn changed_items_under_right_checksums_give_an_error_or_a_world_that_works() {
    let (items, mut outcomes) = (items_of(KEPT), [0; 2]);
    for seed in seeds(1500) {
        let (mut rng, mut items) = (Rng::new(seed), items.clone());
        for _ in 0..=seed % 2 {
            let place = rng.below(items.len());
            items[place] =
                if seed % 3 == 0 { rng.below(256) as u8 } else { items[place] ^ 1 << rng.below(5) };
        }
        let file = sealed(1, &items);
        contents(&file[..]).into_iter().flatten().for_each(drop);
        let server = restore(&file[..]);
        outcomes[usize::from(server.is_ok())] += 1;
        let Ok(mut server) = server else { continue };
        server.insert_resource(Log::default());
        let mut sim = Sim::new(server, seed);
        let client = sim.connect(Link::new()).unwrap();
        sim.server_mut().set_account(client, "ann").unwrap();
        sim.run(5);
        assert_eq!(sim.client(client).disconnect_reason(), None);
        let mut again = Vec::new();
        sim.server().save(&mut again).unwrap();
        restore(&again[..]).unwrap();
    }
    assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
}

#[test]
fn a_loop_of_owners_is_refused_also_when_a_second_owner_hides_it() {
    let mut server = game::server();
    let [owner, chest] = [(); 2].map(|()| server.spawn(Chest::default()));
    server.set_owner(chest, owner).unwrap();
    let items = items_of(&saved(&server));
    let bits = |id| serde_json::to_string(&id).unwrap().parse::<u8>().unwrap();
    // The save's first record, which is `Owner`, with one member: an id.
    let tie = |id| [0xd0, 0x81, 0xc9, bits(id)];
    let place = items.windows(4).position(|bytes| bytes == tie(owner)).unwrap();
    for (ties, reason) in [
        (vec![tie(chest)], "an actor is its own owner or base"),
        (vec![tie(chest), tie(owner)], "an actor has several owners or bases"),
    ] {
        let file = sealed(1, &[&items[..place], &ties.concat(), &items[place + 4..]].concat());
        assert!(matches!(restore(&file[..]), Err(SaveError::Damaged(found)) if found == reason));
    }
}

#[test]
fn each_checkpoint_has_its_own_moment_whenever_it_is_written_or_dropped() {
    let mut server = Server::new(&game::schema(), ServerConfig::default());
    let chests = |checkpoint: Checkpoint| {
        let mut file = Vec::new();
        checkpoint.write(&mut file).unwrap();
        restore(&file[..]).unwrap().iter::<Chest>().count()
    };
    let mut checkpoint_of = |count| {
        for id in Vec::from_iter(server.iter::<Chest>().map(|(id, _)| id)) {
            server.destroy(id).unwrap();
        }
        (0..count).for_each(|_| _ = server.spawn(Chest::default()));
        server.checkpoint().unwrap()
    };
    assert_eq!(chests(checkpoint_of(50)), 50);
    let [fewer, more] = [3, 200].map(&mut checkpoint_of);
    assert_eq!(chests(fewer), 3);
    let last = checkpoint_of(90);
    drop(server);
    assert_eq!([more, last].map(chests), [200, 90]);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("island.save");
    island().sim.server().checkpoint().unwrap().write_file(&path).unwrap();
    let failed = replace_file(&path, |file| {
        file.write_all(b"half").and(Err::<(), _>(io::Error::from(io::ErrorKind::StorageFull)))
    });
    assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::StorageFull);
    assert_is_the_island(&restore(fs::File::open(&path).unwrap()).unwrap());
    assert!(!folder.path().join("island.save.new").exists());
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_permissions_and_a_link_to_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["real", "link"].map(|name| folder.path().join(name));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o440)).unwrap();
    symlink(&path, &link).unwrap();
    replace_file(&link, |file| file.write_all(b"new")).unwrap();
    assert_eq!((fs::read(&path).unwrap(), link.is_symlink()), (b"new".to_vec(), true));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o440);
}

/// The test runs itself as two writers of one file, and kills both.
#[test]
fn the_file_is_whole_whenever_its_writers_are_killed() {
    const PATH: &str = "NETROLE_TEST_SAVE";
    let mut server = game::server();
    let mut rng = Rng::new(0);
    let chest = server.spawn(Chest { cells: rng.bytes(20_000), ..Chest::default() });
    if let Some(path) = std::env::var_os(PATH) {
        let file = saved(&server);
        // It ends by itself if nobody kills it.
        for _ in 0..1000 {
            // In small pieces, so that most kills come in the middle.
            replace_file(&path, |new| file.chunks(64).try_for_each(|piece| new.write_all(piece)))
                .unwrap();
            writeln!(io::stderr(), "written").unwrap();
        }
        return;
    }
    let (folder, name) =
        (tempfile::tempdir().unwrap(), std::thread::current().name().unwrap().to_owned());
    let path = folder.path().join("island.save");
    for _ in 0..20 {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--exact", &name])
            .env(PATH, &path)
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let mut writers = [(); 2].map(|()| command.spawn().unwrap());
        let mut lines = BufReader::new(writers[0].stderr.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "written");
        for _ in 0..rng.below(10) {
            restore(fs::File::open(&path).unwrap()).unwrap();
        }
        for writer in &mut writers {
            writer.kill().unwrap();
            writer.wait().unwrap();
        }
        assert_eq!(restore(fs::File::open(&path).unwrap()).unwrap().get(chest), server.get(chest));
    }
    assert!(fs::read_dir(folder.path()).unwrap().count() <= 3);
}
