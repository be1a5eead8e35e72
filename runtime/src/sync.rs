//! Locks and threads.

use std::{
    num::NonZero,
    panic,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

/// For a few loads and stores. It yields under contention, and is never held across a call to the driver.
pub(crate) type SpinLock<T> = spin::mutex::SpinMutex<T, spin::relax::Yield>;

/// Our locks guard nothing that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `items` on all cores, keeping their order.
pub(crate) fn parallel_map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let pending = Mutex::new(items.iter().zip(&mut results));
    let next = || lock(&pending).next();
    on_threads(items.len(), &|| {
        while let Some((item, result)) = next() {
            *result = Some(work(item));
        }
    });
    results.into_iter().flatten().collect()
}

fn on_threads(most: usize, worker: &(dyn Fn() + Sync)) {
    // Drivers' compilers recurse deeply, and expect a main thread's stack.
    const STACK_BYTES: usize = 8 << 20;
    let threads = if most > 1 { most.min(thread::available_parallelism().map_or(1, NonZero::get)) } else { 1 };
    thread::scope(|scope| {
        // This thread works too, so a failure to start others only makes it slower.
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        worker();
        others.into_iter().for_each(|other| other.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
    });
}
