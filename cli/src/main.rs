//! Reads replays, saves and schemas, without the game that wrote them.

mod dump;
mod input;
mod profile;
mod schema;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Reads what a netrole game has recorded, saved or exported.
///
/// The exit status is 0 on success, 1 if a change of schema is not safe, and 2 for any error.
#[derive(Parser)]
#[command(name = "netrole", version)]
enum Command {
    /// Shows where a replay's bytes went, by type, field and RPC, and how to spend fewer.
    Profile {
        /// A file from `Client::record` or `Server::record`.
        replay: PathBuf,
        /// Also writes a page with a chart: to FILE, or beside the replay.
        #[arg(long, value_name = "FILE")]
        html: Option<Option<PathBuf>>,
    },
    /// Prints each spawn, update, call and close of a replay, or each item of a save, as a line of JSON.
    Dump {
        /// A file from `record`, `save` or `save_actor`.
        file: PathBuf,
    },
    /// Works with the text of `Schema::export`.
    #[command(subcommand)]
    Schema(SchemaCommand),
}

#[derive(Subcommand)]
enum SchemaCommand {
    /// Says whether a change is safe, and fails if old clients cannot join or old saves lose data.
    Diff {
        /// An exported schema, or a replay.
        old: PathBuf,
        /// Another.
        new: PathBuf,
    },
}

fn run(command: Command, out: &mut impl Write) -> Result<ExitCode> {
    let is_fine = match command {
        Command::Profile { replay, html } => profile::run(&replay, html, out).map(|()| true),
        Command::Dump { file } => dump::run(&file, out).map(|()| true),
        Command::Schema(SchemaCommand::Diff { old, new }) => schema::diff(&old, &new, out),
    }?;
    out.flush()?;
    Ok(if is_fine { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn main() -> ExitCode {
    let command = Command::parse();
    // A reader such as `head` may stop early, but that must not turn a difference into a success.
    let may_be_cut = !matches!(command, Command::Schema(_));
    run(command, &mut BufWriter::new(io::stdout().lock())).unwrap_or_else(|error| {
        if may_be_cut
            && error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("netrole: {error:#}");
        ExitCode::from(2)
    })
}
