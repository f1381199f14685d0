//! The targets for hiding latency, on short runs of the commands that measure them.

use std::fmt::Write;
use std::process::Command;

fn bench(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_netrole-bench"))
        .args(arguments)
        .args(["--seeds", "4"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The numbers after `label` in the last line that starts with it.
fn figures(report: &str, label: &str) -> Vec<f64> {
    let line = report.lines().rev().find_map(|line| line.trim().strip_prefix(label)).unwrap();
    line.split([' ', '%']).filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn a_pawn_moves_at_once_and_recovers_from_a_shove_within_a_round_trip_and_two_ticks() {
    let report = bench(&["prediction"]);
    assert_eq!(figures(&report, "moved at once"), [4.0, 4.0]);
    assert_eq!(figures(&report, "corrections")[0], 0.0);
    assert!((1.0..=11.0).contains(&figures(&report, "after a shove")[0]), "{report}");
}

#[test]
fn the_clock_is_within_its_bounds() {
    let report = bench(&["clock"]);
    assert!(
        figures(&report, "steady")[2] <= 2.0 && figures(&report, "40 ms jitter")[2] <= 10.0,
        "{report}"
    );
}

#[test]
fn shots_hit_only_with_rewinding() {
    let report = bench(&["rewind"]);
    assert!(
        figures(&report, "steady")[0] >= 99.0 && figures(&report, "steady")[1] < 20.0,
        "{report}"
    );
}

#[test]
fn views_beat_a_plain_buffer() {
    let mut text = "tick,id,x,y,z\n".to_owned();
    for tick in 0..900 {
        let (sin, cos) = (f64::from(tick) / 20.0).sin_cos();
        writeln!(text, "{tick},1,{},{},0", 4.0 * sin, 3.0 * cos).unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let report = bench(&["smoothing", file.path().to_str().unwrap()]);
    let [baseline, fixed, adaptive] =
        ["baseline", "fixed", "adaptive"].map(|label| figures(&report, label));
    assert!((0..3).all(|column| fixed[column] <= baseline[column]), "{report}");
    assert!(baseline[2] > 0.0 && adaptive[2] <= baseline[2] / 5.0, "{report}");
}

#[test]
fn a_predicted_ball_meets_its_targets() {
    // The command fails if it misses one.
    let report = bench(&["rollback"]);
    assert_eq!(figures(&report, "touch")[..2], [4.0, 4.0]);
    assert!(figures(&report, "contest")[0] >= 1.0, "{report}");
    assert!((9.0..=11.0).contains(&figures(&report, "cost")[1]), "{report}");
}
