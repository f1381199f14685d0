//! Measures netrole. `docs/performance.md` and `docs/bad-links.md` have the methods and the figures.

mod arguments;
mod asteroids;
mod build_cost;
mod freshness;
mod io_cost;
mod latency;
mod load;
mod motion;
mod recording;
mod relay;
mod relayed;
mod rng;
mod rollback;
mod saves;
mod scenes;
mod soak;
mod trace;
mod usage;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Measures netrole on recorded matches and simulated links.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Measures time, bytes and memory in made-up scenes of up to 100,000 actors.
    Scenes(scenes::Arguments),
    /// Measures what a server's recording costs, and how long a seek in it takes.
    Recording(recording::Arguments),
    /// Measures how long a save holds the tick, and what writing and restoring it cost.
    Saves(saves::Arguments),
    /// Measures the bytes on the wire for 250 colliding rigid bodies, over QUIC on loopback.
    Asteroids(asteroids::Arguments),
    /// Has many QUIC clients on loopback join, send input and converge, and prints what that took.
    Load(load::Arguments),
    /// Compares what the drivers cost a server with bare quinn and a bare socket.
    Io(io_cost::Arguments),
    /// Plays random games on failing links in the simulator, and checks every promise.
    Soak(soak::Arguments),
    /// Measures the age of state over QUIC, through a relay that drops and throttles.
    Congestion(freshness::relayed::Arguments),
    /// Measures the age of state over a recorded mobile link, in the simulator.
    Link(freshness::recorded::Arguments),
    /// Sends a large file over QUIC beside a busy game.
    Download(freshness::download::Arguments),
    /// Times the build of a crate with many actor types, with and without netrole's macros.
    BuildCost(build_cost::Arguments),
    /// Plays recorded motion through a server and its clients, and prints what it cost.
    Trace(trace::Arguments),
    /// Counts a predicted pawn's corrections, and times its recovery from a shove.
    Prediction(latency::Runs),
    /// Measures touches, dribbles and contests of a predicted ball in rapier, and what a rollback costs.
    Rollback(latency::Runs),
    /// Compares a client's estimate of the server's time with the truth.
    Clock(latency::Runs),
    /// Counts the hits on a moving target, with and without lag compensation.
    Rewind(latency::Runs),
    /// Compares views of recorded motion with those of a plain buffer on the same packets.
    Smoothing(latency::smoothing::Arguments),
}

fn main() -> ExitCode {
    let report = match Command::parse() {
        Command::Scenes(arguments) => scenes::run(&arguments),
        Command::Recording(arguments) => recording::run(&arguments),
        Command::Saves(arguments) => saves::run(&arguments),
        Command::Asteroids(arguments) => asteroids::run(&arguments),
        Command::Load(arguments) => load::run(&arguments),
        Command::Io(arguments) => io_cost::run(&arguments),
        Command::Soak(arguments) => soak::run(&arguments),
        Command::Congestion(arguments) => freshness::relayed::run(&arguments),
        Command::Link(arguments) => freshness::recorded::run(&arguments),
        Command::Download(arguments) => freshness::download::run(&arguments),
        Command::BuildCost(arguments) => build_cost::run(&arguments),
        Command::Trace(arguments) => trace::run(&arguments),
        Command::Prediction(runs) => latency::prediction::run(&runs),
        Command::Rollback(runs) => rollback::run(&runs),
        Command::Clock(runs) => latency::clock::run(&runs),
        Command::Rewind(runs) => latency::rewind::run(&runs),
        Command::Smoothing(arguments) => latency::smoothing::run(&arguments),
    };
    match report.and_then(|report| Ok(io::stdout().write_all(report.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
