//! Short runs of the commands that check robustness. They fail by themselves if a promise breaks.

use std::process::{Command, Output};

fn bench(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_netrole-bench")).args(arguments).output().unwrap()
}

#[track_caller]
fn report(arguments: &[&str]) -> String {
    let output = bench(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn random_games_keep_every_promise() {
    let report = report(&["soak", "--seeds", "60"]);
    assert!(report.starts_with("60 seeds passed") && !report.contains(" 0 "), "{report}");
}

#[test]
fn a_servers_recording_is_under_twice_a_clients_traffic() {
    let report = report(&["recording", "--seconds", "1", "--minutes", "1"]);
    let file = report.lines().find(|line| line.starts_with("file")).unwrap();
    let ratio: f64 = file.split_whitespace().nth_back(1).unwrap().parse().unwrap();
    assert!(ratio < 2.0 && report.contains("6 key frames"), "{report}");
}

#[test]
fn quic_clients_come_go_and_converge() {
    assert!(
        report(&["load", "--clients", "30", "--seconds", "1", "--churn", "10"])
            .contains("all 30 clients agree")
    );
}

#[test]
fn adapting_keeps_state_fresher_on_a_recorded_link_and_a_bad_line_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    std::fs::write(path, (1..400).map(|packet| format!("{}\r\n", packet * 50)).collect::<String>())
        .unwrap();
    let report = report(&["link", path]);
    let median = |row: &str| {
        report
            .lines()
            .find_map(|line| line.strip_prefix(row)?.split_whitespace().next()?.parse::<u32>().ok())
            .unwrap()
    };
    assert!(median("adapting") < 250 && median("at a fixed rate") > 2000, "{report}");

    std::fs::write(path, "send_ms,rtt_ms\n0,20\n50,fast").unwrap();
    assert!(String::from_utf8_lossy(&bench(&["link", path]).stderr).contains("line 3"));
}
