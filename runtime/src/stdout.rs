//! Keeps what a driver prints out of a program's results.
//!
//! Arm's driver prints a banner, and any driver may print warnings, whenever it likes. So a program whose output is
//! parsed takes its standard output away from descriptor 1, and points that at the standard error.

use std::{
    ffi::c_int,
    fs::File,
    io,
    os::fd::{AsFd, AsRawFd},
    path::{Path, PathBuf},
    sync::OnceLock,
};

const STDOUT: c_int = 1;
const STDERR: c_int = 2;
const NAMES_OF_STDOUT: [&str; 3] = ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"];

static RESERVED: OnceLock<File> = OnceLock::new();

/// The process's standard output. From the first call on, whatever else is printed there goes to the standard error.
/// Make that call before any thread or driver is started.
pub fn reserved_stdout() -> io::Result<&'static File> {
    #[expect(unsafe_code)]
    unsafe extern "C" {
        // It takes any numbers and touches no memory. No Rust object owns the standard descriptors.
        safe fn dup2(from: c_int, to: c_int) -> c_int;
    }
    if let Some(reserved) = RESERVED.get() {
        return Ok(reserved);
    }
    let original = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    if dup2(STDERR, STDOUT) < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(RESERVED.get_or_init(|| original))
}

/// Where a user who names the standard output as a file now finds it.
pub(crate) fn moved_path(path: &Path) -> Option<PathBuf> {
    let reserved = RESERVED.get().filter(|_| NAMES_OF_STDOUT.iter().any(|name| path == Path::new(name)))?;
    Some(format!("/proc/self/fd/{}", reserved.as_raw_fd()).into())
}
