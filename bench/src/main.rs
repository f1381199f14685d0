//! Measures netrole. `docs/benchmarks.md` has the methods and the figures.

mod arguments;
mod motion;
mod trace;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Measures netrole on recorded matches and simulated links.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Plays recorded motion through a server and its clients, and prints what it cost.
    Trace(trace::Arguments),
}

fn main() -> ExitCode {
    let report = match Command::parse() {
        Command::Trace(arguments) => trace::run(&arguments),
    };
    match report.and_then(|report| Ok(io::stdout().write_all(report.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
