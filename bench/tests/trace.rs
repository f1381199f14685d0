//! The `trace` command, as it is run from a shell.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Command;

fn trace(file: &[u8], arguments: &[&str]) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("motion.csv");
    std::fs::write(&path, file).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_netrole-bench"))
        .arg("trace")
        .arg(path)
        .args(arguments)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn figure(report: &str, label: &str) -> f64 {
    report
        .lines()
        .find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
        .unwrap()
}

/// Eight entities on circles, one of which comes and goes.
fn circles(ticks: u32) -> Vec<u8> {
    let mut text = "tick,id,x,y,z,yaw\n".to_owned();
    for (tick, id) in (0..ticks)
        .flat_map(|tick| (0..8).map(move |id| (tick, id)))
        .filter(|(tick, id)| *id > 0 || tick % 50 < 40)
    {
        let (sin, cos) = (f64::from(tick) / 40.0 + f64::from(id)).sin_cos();
        writeln!(text, "{tick},{id},{},{},0.5,0", 10.0 * sin, 10.0 * cos).unwrap();
    }
    text.into_bytes()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn smooth_motion_takes_few_bits_and_stays_within_half_a_step() {
    let report = trace(&circles(600), &["--step", "0.02"]).unwrap();
    assert_eq!(figure(&report, "played"), 4680.0);
    assert!((5.0..18.0).contains(&figure(&report, "bits per row")), "{report}");
    assert!((0.009..=0.01).contains(&figure(&report, "largest error")), "{report}");
    assert_eq!(trace(&gzip(&circles(600)), &["--step", "0.02"]).unwrap(), report);
}

#[test]
fn a_spreadsheets_way_of_saving_the_file_gives_the_same_report() {
    let plain = String::from_utf8(circles(20)).unwrap();
    for delimiter in [";", "\t"] {
        let saved = format!("\u{feff}{}  \n,,,,,\n", plain.to_uppercase())
            .replace(',', delimiter)
            .replace('\n', "\r\n");
        assert_eq!(trace(saved.as_bytes(), &[]).unwrap(), trace(plain.as_bytes(), &[]).unwrap());
    }
}

#[test]
fn it_converges_on_a_bad_link_and_over_quic() {
    assert!(
        trace(&circles(300), &["--rtt", "300", "--loss", "0.25"]).unwrap().contains("converged")
    );
    let report = trace(&circles(300), &["--quic", "--hz", "100", "--seconds", "0.3"]).unwrap();
    assert_eq!(figure(&report, "played"), 240.0);
}

#[test]
fn a_position_that_cannot_be_carried_is_a_failure() {
    let error = trace(b"tick,id,x,y,z\n0,4,1e30,0,0\n", &[]).unwrap_err();
    assert!(error.contains("client 1 has entity 4"), "{error}");
}

#[test]
fn a_bad_file_gets_an_error_with_its_line() {
    for (rows, expected) in [
        ("0,1,0,0,0\n1,1,zero,0,0\n", "line 3: `x` is \"zero\""),
        ("0,1,0,0,0\r\n\r\n\r\n1,1,0,0\r\n", "line 5: the row has 4 columns"),
        ("5,1,0,0,0\n4,1,0,0,0\n", "line 3: tick 4 comes after tick 5"),
        ("0,1,0,0,0\n0,1,0,0,0\n", "line 3: id 1 is in tick 0 twice"),
        ("0,1,0,NaN,0\n", "line 2: `y` is not finite"),
        ("0,1,0,0,0\n99999999999,1,0,0,0\n", "line 3: tick 99999999999 is over"),
        ("0,\x1b[2J,0,0,0\n", "line 2: `id` is \"\\u{1b}[2J\""),
        ("", "line 2: there are no rows"),
    ] {
        let error = trace(format!("tick,id,x,y,z\n{rows}").as_bytes(), &[]).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert!(
        trace(b"tick,x,y,z\n", &[])
            .unwrap_err()
            .contains("line 1: the header needs one column `id`")
    );
    assert!(
        trace(&gzip(&circles(600))[..5000], &[]).unwrap_err().contains("the gzip data is damaged")
    );
}
