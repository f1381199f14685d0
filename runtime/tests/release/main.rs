//! Plays replays that release 0.1.0 recorded, and today's of the same game, and compares them with
//! what its server had.

mod expected;
mod game;
mod script;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use netrole::insight::{Action, Value};
use netrole::prelude::*;
use netrole::replay::{Entry, Playback, Replay};

use crate::expected::{Machine, check_log, check_state};
use crate::game::{Log, schema};
use crate::script::{STAGE_LENGTH, STAGES, Script, Stage, load_level};
use crate::values::{Exact, Quantised};

const KEPT: [(Machine, &[u8]); 2] = [
    (Machine::Ann, include_bytes!("../kept/harbour-client-1.replay")),
    (Machine::Observer, include_bytes!("../kept/harbour-server-1.replay")),
];
const FRAME: Duration = Duration::from_millis(10);

/// The same game in today's format.
static RECORDED: LazyLock<[(Machine, Replay); 2]> = LazyLock::new(|| {
    let [of_ann, of_server] = record_as("today").map(|path| File::open(path).unwrap());
    [(Machine::Ann, of_ann), (Machine::Observer, of_server)]
        .map(|(machine, file)| (machine, Replay::open(file).unwrap()))
});

fn kept() -> [(Machine, Replay); 2] {
    KEPT.map(|(machine, file)| (machine, Replay::from_bytes(file).unwrap()))
}

fn start(replay: Replay) -> Playback {
    let prepare = |client: &mut Client| {
        client.insert_resource(Log::default());
    };
    replay.play(&schema(), ClientConfig::default(), prepare).unwrap()
}

/// Just before the next stage begins, or the end of the file if that is sooner.
fn end_of(stage: Stage, playback: &Playback) -> Duration {
    (STAGE_LENGTH * (stage as u32 + 1) - FRAME * 10).min(playback.length())
}

fn play_frame(playback: &mut Playback) {
    playback.update(FRAME);
    load_level(playback.client_mut());
    assert_eq!(playback.client().disconnect_reason(), None);
}

#[test]
fn each_stage_ends_with_the_servers_state_and_calls() {
    for (machine, file) in kept() {
        let mut playback = start(file);
        for stage in STAGES {
            while playback.position() < end_of(stage, &playback) {
                play_frame(&mut playback);
            }
            let client = playback.client_mut();
            check_state(&client.scene(), machine, stage);
            check_log(&client.insert_resource(Log::default()).unwrap().0, machine, stage);
            assert_eq!(client.drain_errors().collect::<Vec<_>>(), []);
        }
    }
}

#[test]
fn every_update_of_every_type_and_quantiser_has_the_servers_values() {
    for (machine, file) in kept() {
        let mut playback = start(file);
        let (mut exact_steps, mut quantised_steps) = (BTreeSet::new(), BTreeSet::new());
        while playback.position() < end_of(Stage::Values, &playback) {
            play_frame(&mut playback);
            for (_, exact) in playback.client().iter::<Exact>() {
                assert_eq!(*exact, Exact::at(exact.step));
                exact_steps.insert(exact.step);
            }
            for (_, quantised) in playback.client().iter::<Quantised>() {
                quantised.check();
                quantised_steps.insert(quantised.step);
            }
        }
        // The server sent every second step, and Ann's link lost some.
        let steps = if machine == Machine::Ann { 29 } else { 31 };
        assert_eq!((exact_steps.len(), quantised_steps.len()), (steps, steps));
    }
}

#[test]
fn seeking_either_way_finds_the_servers_state() {
    for (machine, file) in kept().into_iter().chain(RECORDED.clone()) {
        let mut playback = start(file);
        for stage in STAGES.into_iter().rev().chain(STAGES) {
            let end = end_of(stage, &playback);
            playback.seek(end);
            // A seek waits wherever a level has to be loaded.
            while playback.position() < end {
                load_level(playback.client_mut());
                playback.update(Duration::ZERO);
            }
            check_state(&playback.client().scene(), machine, stage);
        }
    }
}

type Fields = BTreeMap<String, Value>;

/// Each state that an actor was in, and each call on it, as a tool without the game finds them.
fn history(replay: &Replay) -> BTreeMap<AnyId, Vec<Fields>> {
    let mut history = BTreeMap::<_, Vec<Fields>>::new();
    for entry in replay.try_entries() {
        let (_, Entry::Event(event)) = entry.unwrap() else { continue };
        let states = history.entry(event.actor).or_default();
        let mut state = states.last().cloned().unwrap_or_default();
        state.extend(event.fields().iter().map(|field| (field.name.clone(), field.value.clone())));
        // The release stored these in the order of its hasher.
        for name in ["hash_map", "hash_set"] {
            if let Some(Value::List(elements)) = state.get_mut(name) {
                elements.sort_by_cached_key(ToString::to_string);
            }
        }
        if let Action::Call(name, arguments) = event.action {
            state.insert(name, Value::List(arguments));
        }
        states.push(state);
        states.dedup();
    }
    history
}

/// Format 1 stored the values that the game's own types had decoded. Format 2 has only packets.
#[test]
fn values_of_every_type_are_decoded_without_the_game_as_the_release_stored_them() {
    let (stored, decoded) = (history(&kept()[1].1), history(&RECORDED[1].1));
    assert!(stored.keys().eq(decoded.keys()));
    for (actor, states) in stored {
        assert_eq!(states.len(), decoded[&actor].len(), "{actor}");
        for (stored, decoded) in states.iter().zip(&decoded[&actor]) {
            let mut decoded = decoded.clone();
            // Format 1 left out what a level actor had from its level.
            if actor.to_string().starts_with("#level") {
                decoded.retain(|name, _| stored.contains_key(name));
            }
            assert_eq!(*stored, decoded, "{actor}");
        }
    }
    assert!(!history(&RECORDED[0].1).is_empty());
}

/// Returns the paths of Ann's recording and of the server's.
fn record_as(name: &str) -> [PathBuf; 2] {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    let paths = ["client", "server"].map(|side| folder.join(format!("{name}-{side}.replay")));
    let [of_ann, of_server] = paths.each_ref().map(|path| File::create(path).unwrap());
    run_script(Script::new(of_ann, of_server));
    paths
}

fn run_script(mut script: Script) {
    for stage in STAGES {
        script.play(stage);
        let server = script.sim.server_mut();
        check_state(&server.scene(), Machine::Server, stage);
        check_log(&server.insert_resource(Log::default()).unwrap().0, Machine::Server, stage);
    }
}

/// This ties the expectations to a real server, and shows that the release's game still runs.
#[test]
fn the_same_game_gives_todays_server_the_same_states() {
    run_script(Script::new(io::sink(), io::sink()));
}

#[test]
#[ignore = "records the files to keep for a new protocol or format"]
fn record() {
    record_as("harbour");
}
