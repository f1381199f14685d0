//! A chat in a terminal. `rules.rs` and `door.rs` are the networked part.

mod door;
mod editor;
mod guest;
mod join;
mod rules;
mod serve;
mod terminal;
#[cfg(test)]
mod tests;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;

const FRAME: Duration = Duration::from_millis(10);

/// A chat over netrole and QUIC.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Runs a server, and prints the command that joins it.
    Serve(serve::Arguments),
    /// Joins a server.
    Join(join::Arguments),
}

/// Waits for the next frame, and returns the time since the last.
fn next_frame(last: &mut Instant) -> Duration {
    std::thread::sleep(FRAME);
    let now = Instant::now();
    now - std::mem::replace(last, now)
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(arguments) => serve::run(arguments),
        Command::Join(arguments) => join::run(arguments),
    };
    outcome.map_or_else(
        |error| {
            format!("chat: {error:#}")
                .lines()
                .for_each(|line| eprintln!("{}", terminal::harmless(line)));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
