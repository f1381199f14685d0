//! The program, as it is run from a shell.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

fn shooter(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shooter"));
    command.args(arguments).env_remove("DISPLAY");
    command
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_it_says_so_and_checks_a_game_of_bots() {
    let output = shooter(&["--seconds", "1", "--rtt", "100", "--loss", "0.05"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8(output.stderr).unwrap().contains("no display"));
    assert!(
        String::from_utf8(output.stdout).unwrap().ends_with("all 5 bots agree with the server\n")
    );
}

#[test]
fn the_line_that_serve_prints_joins_it() {
    let mut server = shooter(&["serve", "127.0.0.1:0", "--seconds", "60"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let join: Vec<_> = line.split(" -- ").nth(1).unwrap().split(' ').collect();
    let joined =
        shooter(&join).args(["--headless", "--seconds", "1", "--name", "Ann"]).output().unwrap();
    let refused = shooter(&join).args(["--headless", "--name", ""]).output().unwrap();
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(joined.status.success() && String::from_utf8(joined.stdout).unwrap().contains("Ann"));
    assert!(
        !refused.status.success()
            && String::from_utf8(refused.stderr).unwrap().contains("a name is")
    );
}

#[test]
fn a_recording_plays_back_and_is_never_overwritten() {
    let file = format!("{}/{}.replay", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let record = || shooter(&["--headless", "--seconds", "1", "--record", &file]).output().unwrap();
    assert!(record().status.success());
    let (again, played) = (record(), shooter(&["replay", &file, "--headless"]).output().unwrap());
    std::fs::remove_file(&file).unwrap();
    assert!(String::from_utf8(again.stderr).unwrap().contains("cannot record"));
    assert!(played.status.success(), "{played:?}");
    assert!(String::from_utf8(played.stdout).unwrap().contains("Bot 5"));
}
