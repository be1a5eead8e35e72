//! The driver's one lock, its tables of objects, and the gate that counts and spoils calls.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard};

use crate::codes::*;
use crate::command_buffer::CommandBuffer;
use crate::ffi::{Handle, Result};
use crate::protocol::{Action, Device, Live, Settings, Stats};
use crate::{backend::Backend, context::Context, event::Event, kernel::Kernel};
use crate::{memory::Buffer, program::Program, queue::Queue, svm::Allocation};

pub const PLATFORM: Handle = FIRST_HANDLE - 16;
pub const DEVICE: Handle = FIRST_HANDLE - 8;
/// An unlikely value for a scalar, so that a kernel argument can be told to be a handle.
const FIRST_HANDLE: Handle = (usize::MAX / 3) & !0xff;
static NEXT_HANDLE: AtomicUsize = AtomicUsize::new(FIRST_HANDLE);

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    keep_loaded();
    Mutex::new(State { settings: read_settings(), ..State::default() })
});
/// Signalled when the settings change or a queue is flushed.
pub static CHANGED: Condvar = Condvar::new();

pub type Locked = MutexGuard<'static, State>;

#[derive(Default)]
pub struct State {
    pub settings: Settings,
    pub stats: Stats,
    pub backend: Option<Backend>,
    pub contexts: Table<Context, INVALID_CONTEXT>,
    pub queues: Table<Queue, INVALID_COMMAND_QUEUE>,
    pub buffers: Table<Buffer, INVALID_MEM_OBJECT>,
    pub programs: Table<Program, INVALID_PROGRAM>,
    pub kernels: Table<Kernel, INVALID_KERNEL>,
    pub events: Table<Event, INVALID_EVENT>,
    pub command_buffers: Table<CommandBuffer, INVALID_COMMAND_BUFFER>,
    /// By address.
    pub svm: BTreeMap<usize, Allocation>,
    pub random: u64,
}

impl State {
    pub fn device(&self) -> Result<&Device> {
        self.settings.device.as_ref().ok_or(INVALID_DEVICE)
    }

    pub fn has(&self, extension: &str) -> bool {
        self.device().is_ok_and(|device| device.has(extension))
    }

    pub fn is_version_2(&self) -> bool {
        self.device().is_ok_and(|device| !device.version.starts_with("OpenCL 1."))
    }

    /// Records a violation and fails with `code`, unless the rule holds.
    pub fn require(&mut self, holds: bool, code: i32, rule: &str) -> Result {
        if !holds {
            self.stats.violations.push(rule.into());
        }
        if holds { Ok(()) } else { Err(code) }
    }
}

/// Objects of one kind with their reference counts. `INVALID` is the error for a handle that is not among them.
pub struct Table<T, const INVALID: i32>(BTreeMap<Handle, (u32, T)>);

impl<T, const INVALID: i32> Default for Table<T, INVALID> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T, const INVALID: i32> Table<T, INVALID> {
    pub fn add(&mut self, object: T) -> Handle {
        let handle = NEXT_HANDLE.fetch_add(8, Ordering::Relaxed);
        self.0.insert(handle, (1, object));
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        self.0.get(&handle).map(|(_, object)| object).ok_or(INVALID)
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).map(|(_, object)| object).ok_or(INVALID)
    }

    pub fn references(&self, handle: Handle) -> u32 {
        self.0.get(&handle).map_or(0, |&(references, _)| references)
    }

    pub fn retain(&mut self, handle: Handle) -> Result {
        self.0.get_mut(&handle).ok_or(INVALID)?.0 += 1;
        Ok(())
    }

    pub fn release(&mut self, handle: Handle) -> Result {
        let (references, _) = self.0.get_mut(&handle).ok_or(INVALID)?;
        *references -= 1;
        if *references == 0 {
            self.0.remove(&handle);
        }
        Ok(())
    }
}

pub fn was_handle(value: usize) -> bool {
    (FIRST_HANDLE..NEXT_HANDLE.load(Ordering::Relaxed)).contains(&value)
}

pub fn lock() -> Locked {
    STATE.lock().expect("a panic in the driver aborts the process")
}

/// Counts a call, applies its faults, and runs it.
pub fn enter<T>(call: &'static str, body: impl FnOnce(Locked) -> Result<T>) -> Result<T> {
    let mut state = lock();
    let fallible = !call.starts_with("clRelease") && call != "clSVMFree";
    let (number, overall) = (state.stats.count(call), state.stats.fallible_calls);
    state.stats.calls.insert(call.into(), number + 1);
    state.stats.fallible_calls += u64::from(fallible);
    let action = |state: &State| {
        let mut faults = state.settings.faults.iter();
        let fault = faults.rfind(|fault| match &fault.call {
            Some(name) => name == call && fault.numbers.contains(&number),
            None => fallible && fault.numbers.contains(&overall),
        });
        fault.map(|fault| fault.action)
    };
    state = CHANGED.wait_while(state, |state| matches!(action(state), Some(Action::Hang))).expect("not poisoned");
    match action(&state) {
        Some(Action::Fail(code)) => return Err(code),
        Some(Action::Crash) => std::process::abort(),
        Some(Action::Delay(time)) => {
            drop(state);
            std::thread::sleep(time);
            state = lock();
        }
        _ => {}
    }
    body(state).inspect_err(|&code| {
        if let INVALID_CONTEXT
        | INVALID_COMMAND_QUEUE
        | INVALID_MEM_OBJECT
        | INVALID_PROGRAM
        | INVALID_KERNEL
        | INVALID_COMMAND_BUFFER
        | INVALID_EVENT = code
        {
            lock().stats.violations.push(format!("{call} got a released or foreign object (error {code})"));
        }
    })
}

fn own_path() -> PathBuf {
    // SAFETY: all zeros is a valid `Dl_info`, and for an address in this library `dladdr` gives its terminated path.
    let path = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        assert_ne!(libc::dladdr(own_path as *const c_void, &mut info), 0);
        CStr::from_ptr(info.dli_fname)
    };
    Path::new(OsStr::from_bytes(path.to_bytes())).into()
}

/// Threads that call back may outlive the application's `dlclose`.
fn keep_loaded() {
    // SAFETY: this library is loaded already, so no initialiser runs.
    std::mem::forget(unsafe { libloading::Library::new(own_path()) });
}

fn read_settings() -> Settings {
    let text = std::fs::read(own_path().with_file_name("settings.json")).expect("settings.json is beside the driver");
    serde_json::from_slice(&text).expect("`Fake` wrote the settings")
}

#[unsafe(no_mangle)]
extern "C" fn bamako_fake_reload() {
    lock().settings = read_settings();
    CHANGED.notify_all();
}

/// Hands the statistics to `receive`, as JSON.
#[unsafe(no_mangle)]
extern "C" fn bamako_fake_stats(receive: extern "C" fn(*mut c_void, *const u8, usize), receiver: *mut c_void) {
    let mut state = lock();
    state.stats.live = Live {
        contexts: state.contexts.0.len(),
        queues: state.queues.0.len(),
        buffers: state.buffers.0.len(),
        svm_allocations: state.svm.len(),
        programs: state.programs.0.len(),
        kernels: state.kernels.0.len(),
        events: state.events.0.len(),
        command_buffers: state.command_buffers.0.len(),
    };
    let json = serde_json::to_vec(&state.stats).expect("statistics are plain data");
    receive(receiver, json.as_ptr(), json.len());
}
