//! A save that has been taken and has yet to be written.

use std::fmt::{self, Debug};
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use super::{Omission, SaveError, file, replace_file};
use crate::sync::lock;
use crate::wire::Saver;
use crate::world::saves::Image;

/// Where a dropped checkpoint leaves its memory for the next. Fresh pages can take longer to get than
/// the world takes to copy, on a virtual machine many times longer.
#[derive(Default)]
pub(crate) struct Spare(Arc<Mutex<Option<Saver>>>);

impl Spare {
    pub(crate) fn take(&self) -> Option<Saver> {
        lock(&self.0).take()
    }
}

/// A world as it was at one moment, from [`Server::checkpoint`](crate::Server::checkpoint). It borrows
/// nothing, so any thread can write it. The [module](super) has an example.
///
/// Dropping it hands its memory back to the server, which makes the next checkpoint quicker.
#[must_use = "it is not saved until it is written"]
#[doc(alias("snapshot", "autosave"))]
pub struct Checkpoint {
    image: Image,
    spare: Weak<Mutex<Option<Saver>>>,
}

impl Checkpoint {
    pub(crate) fn new(image: Image, spare: Option<&Spare>) -> Self {
        for omission in &image.omissions {
            tracing::warn!("{omission}");
        }
        Self { image, spare: spare.map_or_else(Weak::new, |spare| Arc::downgrade(&spare.0)) }
    }

    /// What it could not hold. Each was also logged with `tracing`.
    pub fn omissions(&self) -> &[Omission] {
        &self.image.omissions
    }

    /// Compresses it, writes it and flushes the writer.
    ///
    /// # Errors
    ///
    /// If the writer fails. Also, before anything is written, if a `serde` field cannot be read back.
    pub fn write(&self, writer: impl Write) -> Result<(), SaveError> {
        let Image { header, items, .. } = &self.image;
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

impl Drop for Checkpoint {
    fn drop(&mut self) {
        let Some(spare) = self.spare.upgrade() else { return };
        let saver = std::mem::take(&mut self.image.items).recycle();
        // An earlier one is freed after the lock, which the tick may want.
        let earlier = lock(&spare).replace(saver);
        drop(earlier);
    }
}

impl Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("actors", &self.image.header.actors)
            .field("omissions", &self.image.omissions)
            .finish_non_exhaustive()
    }
}
