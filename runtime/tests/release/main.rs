//! Plays replays that release 0.1.0 recorded, and compares them with what its server had.

mod expected;
mod game;
mod script;
mod values;

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use netrole::prelude::*;
use netrole::replay::{Playback, Replay};

use crate::expected::{Machine, check_log, check_state};
use crate::game::{Log, schema};
use crate::script::{STAGE_LENGTH, STAGES, Script, Stage, load_level};
use crate::values::{Exact, Quantised};

const KEPT: [(Machine, &[u8]); 2] = [
    (Machine::Ann, include_bytes!("../kept/harbour-client-1.replay")),
    (Machine::Observer, include_bytes!("../kept/harbour-server-1.replay")),
];
const FRAME: Duration = Duration::from_millis(10);

fn start(file: &'static [u8]) -> Playback {
    let prepare = |client: &mut Client| {
        client.insert_resource(Log::default());
    };
    Replay::from_bytes(file).unwrap().play(&schema(), ClientConfig::default(), prepare).unwrap()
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
    for (machine, file) in KEPT {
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
    for (machine, file) in KEPT {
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
    for (machine, file) in KEPT {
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
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    let [of_ann, of_server] = ["harbour-client.replay", "harbour-server.replay"]
        .map(|name| File::create(folder.join(name)).unwrap());
    run_script(Script::new(of_ann, of_server));
}
