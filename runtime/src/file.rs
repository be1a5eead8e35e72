//! Writing files so that nothing stored is lost.
//!
//! New contents go into a temporary file beside the target, which is then renamed. Its writer holds a lock on it, and
//! the system drops that lock however the process ends. So a temporary file that can be locked was left by a kill or a
//! power cut, and the next write into that folder removes it.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{Error, Result};

/// A temporary file has a number in hexadecimal between these.
const TEMPORARY_PREFIX: &str = ".bamako-";
const TEMPORARY_SUFFIX: &str = ".tmp";
const TEMPORARY_DIGITS: usize = 16;

/// Writes a file so that a reader, a crash or a full disk sees either the old contents or the new.
pub fn write_atomically(path: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
    let path = path.as_ref();
    replace(&resolve(path), contents).map_err(|error| Error::io(path, &error))
}

/// Keeps other threads and processes that call this for the same folder waiting, until the result is dropped or its
/// process dies. A folder that cannot be locked, as on some network file systems, is used without.
pub(crate) fn lock_folder_of(path: &Path) -> Option<File> {
    let folder = File::open(resolve(path).parent()?).ok()?;
    lock(&folder, Locking::Wait).then_some(folder)
}

/// The file behind any links, so that a link keeps pointing at it. Its parent can be opened.
fn resolve(path: &Path) -> PathBuf {
    #[cfg(unix)]
    if let Some(moved) = crate::stdout::moved_path(path) {
        return fs::canonicalize(&moved).unwrap_or(moved);
    }
    fs::canonicalize(path).unwrap_or_else(|_| Path::new(".").join(path))
}

fn replace(target: &Path, contents: &[u8]) -> io::Result<()> {
    let old = fs::metadata(target).ok();
    if old.as_ref().is_some_and(|old| !old.is_file() && !old.is_dir()) {
        // A device or a pipe must not be replaced.
        return fs::write(target, contents);
    }
    // This comes first, since it may make room on a full disk.
    remove_abandoned_beside(target);
    let (mut file, temporary) = create_temporary_beside(target)?;
    let finish = || {
        old.filter(|old| old.is_file()).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.write_all(contents)?;
        file.sync_all()?;
        fs::rename(&temporary, target)
    };
    finish().inspect_err(|_| _ = fs::remove_file(&temporary))
}

/// A new, locked file and its path.
fn create_temporary_beside(target: &Path) -> io::Result<(File, PathBuf)> {
    loop {
        let number = RandomState::new().hash_one(target);
        let path = target.with_file_name(format!("{TEMPORARY_PREFIX}{number:0TEMPORARY_DIGITS$x}{TEMPORARY_SUFFIX}"));
        let file = File::create_new(&path)?;
        // Until it is locked, another writer can take it for abandoned. Where locks do not work, none does.
        if !lock(&file, Locking::Wait) || path.try_exists()? {
            return Ok((file, path));
        }
    }
}

fn remove_abandoned_beside(target: &Path) {
    let Some(Ok(entries)) = target.parent().map(fs::read_dir) else { return };
    for entry in entries.flatten() {
        if entry.file_name().to_str().is_some_and(is_temporary_name)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && lock(&file, Locking::IfFree)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_temporary_name(name: &str) -> bool {
    let number = name.strip_prefix(TEMPORARY_PREFIX).and_then(|rest| rest.strip_suffix(TEMPORARY_SUFFIX));
    number.is_some_and(|digits| digits.len() == TEMPORARY_DIGITS && digits.bytes().all(|it| it.is_ascii_hexdigit()))
}

/// The values are those of `flock` for an exclusive lock.
#[derive(Clone, Copy)]
enum Locking {
    Wait = 2,
    IfFree = 2 | 4,
}

/// Locks a file until it is closed, and tells whether that worked.
#[cfg(unix)]
fn lock(file: &File, how: Locking) -> bool {
    use std::{ffi::c_int, os::fd::AsRawFd};

    #[expect(unsafe_code)]
    unsafe extern "C" {
        // The standard library has this only from Rust 1.89 on. It takes any numbers, and touches no memory.
        safe fn flock(descriptor: c_int, operation: c_int) -> c_int;
    }
    while flock(file.as_raw_fd(), how as c_int) != 0 {
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return false;
        }
    }
    true
}

#[cfg(not(unix))]
fn lock(_: &File, _: Locking) -> bool {
    false
}
