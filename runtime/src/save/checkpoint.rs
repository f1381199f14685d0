//! A save that has been taken and has yet to be written.

use std::fmt::{self, Debug};
use std::io::Write;
use std::path::Path;

use super::{Omission, SaveError, file, replace_file};
use crate::world::saves::Image;

/// A world as it was at one moment, from [`Server::checkpoint`](crate::Server::checkpoint). It borrows
/// nothing, so any thread can write it. The [module](super) has an example.
#[must_use = "it is not saved until it is written"]
#[doc(alias("snapshot", "autosave"))]
pub struct Checkpoint(Image);

impl Checkpoint {
    pub(crate) fn new(image: Image) -> Self {
        for omission in &image.omissions {
            tracing::warn!("{omission}");
        }
        Self(image)
    }

    /// What it could not hold. Each was also logged with `tracing`.
    pub fn omissions(&self) -> &[Omission] {
        &self.0.omissions
    }

    /// Compresses it, writes it and flushes the writer.
    ///
    /// # Errors
    ///
    /// If the writer fails. Also, before anything is written, if a `serde` field cannot be read back.
    pub fn write(&self, writer: impl Write) -> Result<(), SaveError> {
        let Image { header, items, .. } = &self.0;
        for (check, range) in &items.checks {
            check(&items.bytes[range.clone()]).map_err(SaveError::Unsavable)?;
        }
        file::write(header, &items.bytes, writer)
    }

    /// [`Self::write`] through [`replace_file`], so the file has the old save or the new whatever happens.
    ///
    /// # Errors
    ///
    /// As for those two.
    pub fn write_file(&self, path: impl AsRef<Path>) -> Result<(), SaveError> {
        replace_file(path, |file| self.write(file))
    }
}

impl Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("actors", &self.0.header.actors)
            .field("omissions", &self.0.omissions)
            .finish_non_exhaustive()
    }
}
