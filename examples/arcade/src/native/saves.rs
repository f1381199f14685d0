//! Keeps a server's world in a file.

use std::fs::{self, File, TryLockError};
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use netrole::prelude::*;
use netrole::save::{Checkpoint, SaveError};

use crate::Game;

/// The file that a server is saved to.
pub struct SaveFile {
    path: PathBuf,
    interval: Duration,
    last_begun: Instant,
    writing: Option<JoinHandle<Result<(), SaveError>>>,
    /// Two servers with one file would each undo the other's play. The system lets go of it after a kill.
    _claim: File,
}

fn claim(path: &Path) -> Result<File> {
    let file = File::create(path.with_added_extension("claim"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another server has it; give this one its own with --save")
        }
        outcome => Ok(outcome.map(|()| file)?),
    }
}

/// Only a missing file means a new world. Any other failure must not lead to a save over it.
fn restore_or_create<G: Game>(path: &Path, config: ServerConfig) -> Result<Server> {
    let resume = G::RESUME.context("this game is not saved")?;
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(G::server(config)),
        file => BufReader::new(file?),
    };
    let mut server = Server::restore(&G::schema(), config, file)
        .context("it was left as it is; move it away to start a new world")?;
    resume(&mut server);
    let losses: Vec<_> = server.drain_errors().collect();
    if !losses.is_empty() {
        let copy = path.with_added_extension("old");
        fs::copy(path, &copy)?;
        for loss in losses {
            eprintln!("{}: {loss}; {copy:?} has the save as it was", G::NAME);
        }
    }
    Ok(server)
}

fn checkpoint(server: &Server) -> Result<Checkpoint> {
    let checkpoint = server.checkpoint()?;
    for omission in checkpoint.omissions() {
        eprintln!("not saved: {omission}");
    }
    Ok(checkpoint)
}

impl SaveFile {
    /// Gives the server that the file holds, or a new one if there is no file.
    pub fn open<G: Game>(
        path: PathBuf,
        interval: Duration,
        config: ServerConfig,
    ) -> Result<(Self, Server)> {
        let open = || anyhow::Ok((claim(&path)?, restore_or_create::<G>(&path, config)?));
        let (_claim, server) = open().with_context(|| format!("cannot load {path:?}"))?;
        let mut file = Self { path, interval, last_begun: Instant::now(), writing: None, _claim };
        // After a crash, a second restore of the same file would hand out this run's ids again.
        file.save_now(&server)?;
        Ok((file, server))
    }

    /// For each frame. The tick waits only for the copy, and another thread writes that.
    pub fn save_if_due(&mut self, server: &Server) -> Result<()> {
        if self.writing.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish_writing()?;
        }
        if self.writing.is_none() && self.last_begun.elapsed() >= self.interval {
            self.begin_writing(server)?;
        }
        Ok(())
    }

    /// Returns once the world is on the disk.
    pub fn save_now(&mut self, server: &Server) -> Result<()> {
        // An older save must not land after this one. Whether it failed no longer matters.
        _ = self.finish_writing();
        self.begin_writing(server)?;
        self.finish_writing()
    }

    fn begin_writing(&mut self, server: &Server) -> Result<()> {
        self.last_begun = Instant::now();
        let checkpoint = checkpoint(server).context("cannot save the world")?;
        let path = self.path.clone();
        self.writing = Some(std::thread::spawn(move || checkpoint.write_file(path)));
        Ok(())
    }

    fn finish_writing(&mut self) -> Result<()> {
        let Some(thread) = self.writing.take() else { return Ok(()) };
        let outcome = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        outcome.with_context(|| format!("cannot save to {:?}", self.path))
    }
}
