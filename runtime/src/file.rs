use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    path::Path,
};

use crate::{Error, Result};

/// Writes a file so that a reader, a crash or a full disk sees either the old contents or the new.
pub fn write_atomically(path: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
    let path = path.as_ref();
    // A link keeps pointing at the file.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let temporary = target.with_file_name(format!(".bamako-{:016x}.tmp", RandomState::new().hash_one(path)));
    let write = || -> io::Result<()> {
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| !old.is_file() && !old.is_dir()) {
            // A device or a pipe must not be replaced.
            return fs::write(&target, contents);
        }
        let mut file = File::create_new(&temporary)?;
        old.filter(|old| old.is_file()).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.write_all(contents)?;
        file.sync_all()?;
        fs::rename(&temporary, &target)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&temporary);
        Error::io(path, &error)
    })
}

/// Keeps other threads and processes that call this for the same folder waiting, until the result is dropped or its
/// process dies. A folder that cannot be locked, as on some network file systems, is used without.
#[cfg(unix)]
pub(crate) fn lock_folder_of(path: &Path) -> Option<File> {
    use std::{ffi::c_int, os::fd::AsRawFd};

    #[expect(unsafe_code)]
    unsafe extern "C" {
        // The standard library has this only from Rust 1.89 on. It takes any numbers, and touches no memory.
        safe fn flock(descriptor: c_int, operation: c_int) -> c_int;
    }
    const EXCLUSIVE: c_int = 2;
    let target = fs::canonicalize(path).unwrap_or_else(|_| Path::new(".").join(path));
    let folder = File::open(target.parent()?).ok()?;
    while flock(folder.as_raw_fd(), EXCLUSIVE) != 0 && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted {
    }
    Some(folder)
}
