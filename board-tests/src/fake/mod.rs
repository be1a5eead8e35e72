//! A stand-in for a Mali's OpenCL driver.

mod devices;
#[path = "../../fake-driver/src/protocol.rs"]
mod protocol;

use std::ffi::c_void;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use libloading::Library;
pub use protocol::{Action, Device, Fault, HardwareBuffer, KernelTime, Launch, Live, Settings, Stats};
use tempfile::TempDir;

/// A private copy of the fake OpenCL library. Load [`Fake::path`] as the driver.
///
/// A child process that loads the path gets the settings as they are at that moment, and statistics of its own.
/// Dropping a `Fake` fails the test if the driver saw a broken rule that [`Fake::take_violations`] did not take.
///
/// ```
/// use bamako_board_tests::fake::{Device, Fake};
///
/// let fake = Fake::dry(Device::g610());
/// fake.fail("clCreateBuffer", -4);
/// // The code under test loads `fake.path()` here.
/// assert_eq!(fake.stats().count("clFinish"), 0);
/// fake.assert_no_leaks();
/// ```
pub struct Fake {
    folder: TempDir,
    path: PathBuf,
    library: Library,
    settings: Mutex<Settings>,
    violations_taken: Mutex<usize>,
}

impl Fake {
    /// A driver whose kernels are compiled and run by the system's driver.
    pub fn forwarding(device: Device) -> Self {
        Self::new(Settings { device: Some(device), forward: true, ..Settings::default() })
    }

    /// A driver that compiles nothing and whose kernels do nothing. Its memory still works.
    pub fn dry(device: Device) -> Self {
        Self::new(Settings { device: Some(device), ..Settings::default() })
    }

    /// A driver with no platform.
    pub fn without_platform() -> Self {
        Self::new(Settings { no_platform: true, ..Settings::default() })
    }

    /// A library with no OpenCL function.
    pub fn without_symbols() -> Self {
        Self::lacking(&["cl"], Settings::default())
    }

    /// A driver with these settings.
    pub fn new(settings: Settings) -> Self {
        Self::lacking(&[], settings)
    }

    /// A library without the functions whose names start with one of `prefixes`, such as `clSVM`.
    pub fn lacking(prefixes: &[&str], settings: Settings) -> Self {
        if settings.forward {
            // PoCL crashes if two threads start it at once. The fake cannot take the lock under which Bamako does that.
            let _ = bamako::devices();
        }
        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = folder.path().join("libOpenCL.so.1");
        let mut image = fs::read(built_library()).expect("the fake driver is readable");
        prefixes.iter().for_each(|prefix| hide_symbols(&mut image, prefix));
        fs::write(&path, image).expect("room for the fake driver");
        // SAFETY: the library is ours, and has no initialiser.
        let library = unsafe { Library::new(&path) }.expect("the fake driver loads");
        let fake = Self { folder, path, library, settings: Mutex::default(), violations_taken: Mutex::new(0) };
        fake.change(|current| *current = settings);
        fake
    }

    /// The library. It is named `libOpenCL.so.1`, and is the only one in its folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Changes the settings, at once.
    pub fn change(&self, change: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut settings);
        let json = serde_json::to_vec(&*settings).expect("settings are plain data");
        fs::write(self.folder.path().join("settings.json"), json).expect("room for the settings");
        // SAFETY: this is the function's signature.
        unsafe { self.library.get::<extern "C" fn()>(b"bamako_fake_reload") }.expect("the driver exports it")();
    }

    /// Makes every later call of a function fail with an error code.
    pub fn fail(&self, call: &str, code: i32) {
        self.inject(Some(call), 0..u64::MAX, Action::Fail(code));
    }

    /// Makes one call fail: the next for `n` = 0. Calls that release an object are not counted.
    pub fn fail_nth(&self, n: u64, code: i32) {
        self.inject(None, n..n + 1, Action::Fail(code));
    }

    /// Makes every later call of a function sleep first.
    pub fn delay(&self, call: &str, time: Duration) {
        self.inject(Some(call), 0..u64::MAX, Action::Delay(time));
    }

    /// Makes every later call of a function block until [`Fake::heal`].
    pub fn hang(&self, call: &str) {
        self.inject(Some(call), 0..u64::MAX, Action::Hang);
    }

    /// Spoils some calls of one function, or of any. They are counted from 0, from now.
    pub fn inject(&self, call: Option<&str>, numbers: Range<u64>, action: Action) {
        let stats = self.stats();
        let past = call.map_or(stats.fallible_calls, |call| stats.count(call));
        let numbers = numbers.start.saturating_add(past)..numbers.end.saturating_add(past);
        self.change(|settings| settings.faults.push(Fault { call: call.map(Into::into), numbers, action }));
    }

    /// Hangs the device: no command completes until [`Fake::heal`].
    pub fn stall(&self) {
        self.change(|settings| settings.stalled = true);
    }

    /// Takes away every fault, and lets the device go on.
    pub fn heal(&self) {
        self.change(|settings| (settings.faults, settings.stalled, settings.command_error) = (Vec::new(), false, None));
    }

    /// Sets the time of the kernels whose names contain `kernel`.
    pub fn kernel_time(&self, kernel: &str, time: Duration) {
        self.change(|settings| {
            settings.times.push(KernelTime { kernel: kernel.into(), time, ..KernelTime::default() })
        });
    }

    /// What the driver has seen in this process.
    pub fn stats(&self) -> Stats {
        type Receive = extern "C" fn(*mut c_void, *const u8, usize);
        extern "C" fn receive(json: *mut c_void, bytes: *const u8, length: usize) {
            // SAFETY: `json` is the vector below, and the driver passes a slice.
            unsafe { (*json.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(bytes, length)) }
        }
        // SAFETY: this is the function's signature.
        let stats = unsafe { self.library.get::<extern "C" fn(Receive, *mut c_void)>(b"bamako_fake_stats") };
        let mut json = Vec::<u8>::new();
        stats.expect("the driver exports it")(receive, (&raw mut json).cast());
        serde_json::from_slice(&json).expect("the driver was built from the same protocol")
    }

    /// The rules that were broken since the last call, for a test that breaks one on purpose.
    pub fn take_violations(&self) -> Vec<String> {
        let mut taken = self.violations_taken.lock().unwrap_or_else(PoisonError::into_inner);
        let new = self.stats().violations.split_off(*taken);
        *taken += new.len();
        new
    }

    /// Panics unless every OpenCL object has been released.
    #[track_caller]
    pub fn assert_no_leaks(&self) {
        assert_eq!(self.stats().live, Live::default(), "OpenCL objects were leaked");
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.heal();
        let violations = self.take_violations();
        assert!(violations.is_empty() || std::thread::panicking(), "the driver's rules were broken: {violations:#?}");
    }
}

/// Cargo puts the library in `deps`, where test programs are too; other programs are one folder up.
/// Doctests run elsewhere, but with `deps` on the library path.
fn built_library() -> PathBuf {
    let program = std::env::current_exe().expect("the program's path");
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [program.with_file_name("deps"), program.with_file_name("")];
    let folders = folders.into_iter().chain(std::env::split_paths(&search_path));
    let mut paths = folders.map(|folder| folder.join("libbamako_fake_driver.so"));
    paths.find(|path| path.exists()).expect("libbamako_fake_driver.so is beside this program")
}

/// Renames exported OpenCL functions in the dynamic string table, which comes early in the file.
fn hide_symbols(image: &mut [u8], prefix: &str) {
    let known = b"\0clGetPlatformIDs\0";
    let table = image.windows(known.len()).position(|bytes| bytes == known).unwrap_or(0);
    for start in table.saturating_sub(8192)..table + 8192 {
        let name = &image[start + 1..];
        if image[start] == 0 && name.starts_with(prefix.as_bytes()) && name[2].is_ascii_uppercase() {
            image[start + 1] = b'_';
        }
    }
}
