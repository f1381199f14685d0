//! Replaces a file so that a crash leaves the old content or the new.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Gives `path` the content that `write` writes, all at once or not at all.
///
/// The content goes to `PATH.new`, which is synced to the disk and then renamed. A kill can leave that file, and the next
/// call uses it again. Writers take turns by locking `PATH.lock`, which stays. A symbolic link is followed, and
/// the old file's permissions are kept.
///
/// ```no_run
/// # use netrole::prelude::*;
/// # let server = Server::new(&Schema::new("island"), ServerConfig::default());
/// netrole::save::replace_file("island.save", |file| server.save(file))?;
/// # Ok::<(), netrole::save::SaveError>(())
/// ```
///
/// # Errors
///
/// If `write` or the file system fails. The file then has its old content, unless only the sync of its folder failed.
pub fn replace_file<T, E: From<io::Error>>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut File) -> Result<T, E>,
) -> Result<T, E> {
    let path = fs::canonicalize(&path).or_else(|_| std::path::absolute(&path))?;
    let lock = File::create(path.with_added_extension("lock"))
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
    lock.lock()?;
    let new = path.with_added_extension("new");
    let written =
        fill(&new, &path, write).and_then(|result| Ok(fs::rename(&new, &path).map(|()| result)?));
    if written.is_err() {
        // On a full disk, it would keep the room from the next attempt.
        _ = fs::remove_file(&new);
    } else if cfg!(unix)
        && let Some(folder) = path.parent()
    {
        // The rename is in the folder, which a power cut could otherwise take back.
        File::open(folder)?.sync_all()?;
    }
    written
}

fn fill<T, E: From<io::Error>>(
    new: &Path,
    old: &Path,
    write: impl FnOnce(&mut File) -> Result<T, E>,
) -> Result<T, E> {
    // One that a kill has left may have permissions that keep it from being opened.
    _ = fs::remove_file(new);
    let mut file = File::create_new(new)?;
    if let Ok(old) = fs::metadata(old) {
        file.set_permissions(old.permissions())?;
    }
    let result = write(&mut file)?;
    file.sync_all()?;
    Ok(result)
}
