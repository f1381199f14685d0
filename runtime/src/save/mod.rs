//! Worlds that outlast their server: see [`Server::save`](crate::Server::save) and
//! [`Server::restore`](crate::Server::restore).
//!
//! A server that is being played on takes a [`Checkpoint`], and has another thread write that:
//!
//! ```no_run
//! # use netrole::prelude::*;
//! # let server = Server::new(&Schema::new("island"), ServerConfig::default());
//! let checkpoint = server.checkpoint()?;
//! let writing = std::thread::spawn(move || checkpoint.write_file("island.save"));
//! // Play on, and join the thread before starting the next.
//! writing.join().expect("it does not panic")?;
//! # Ok::<(), netrole::save::SaveError>(())
//! ```

mod atomic;
mod checkpoint;
mod contents;
mod file;

pub use atomic::replace_file;
pub use checkpoint::Checkpoint;
pub use contents::contents;

pub use crate::wire::Mismatch;
pub use crate::world::{Omission, SaveError, Stored};

pub(crate) use checkpoint::Spare;
pub(crate) use file::Reader;
