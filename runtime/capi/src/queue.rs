//! Queues, each with its tuning.

use std::{ffi::c_char, mem::MaybeUninit, ptr::NonNull};

use bamako::{Profiler, SchedulerOptions};
use strum::FromRepr;

use crate::{
    arguments::{self, enum_value, invalid, non_null, nonzero},
    context::Context,
    log::{Log, LogLevel},
    status::{Handle, Status, create, destroy, get, with},
};

pub struct ClQueue;

/// An in-order queue, on which tensors, functions and networks are made and run.
pub struct Queue {
    pub inner: bamako::Context,
    pub log: Log,
    #[cfg(feature = "operators")]
    pub tuning: crate::tuning::Tuning,
}

impl Handle for Queue {
    const NAME: &str = "queue";

    fn log(&self) -> Log {
        self.log
    }
}

/// How long to search for each layer's fastest kernel.
#[repr(C)]
#[derive(FromRepr)]
pub enum TuningMode {
    /// Measures nothing, but uses the tuning file.
    None = 0,
    Rapid = 1,
    Normal = 2,
    Exhaustive = 3,
}

/// How urgent a queue's work is, next to other work on the GPU.
#[repr(C)]
#[derive(FromRepr)]
pub enum Priority {
    /// The driver gets no hint.
    Default = 0,
    Low = 1,
    Medium = 2,
    High = 3,
}

/// How to make a queue.
#[repr(C)]
pub struct QueueOptions {
    pub struct_size: usize,
    /// Keeps at most this many launches queued, so that other users of the GPU get their turn.
    pub in_flight_limit: u32,
    /// Keeps a profile of the latest events, at about 100 bytes each. A run takes one, and one for each launch.
    pub profile_events: u32,
    /// A BamakoPriority.
    pub priority: u32,
    /// A BamakoTuningMode, for the functions and models that are compiled on this queue. A plan has its own tuning.
    pub tuning_mode: u32,
    /// Is read now, if it exists, and gets each new result.
    pub tuning_file: *const c_char,
    /// Limits the tuning of each function or model to about this long.
    pub tuning_budget_ms: u64,
}

arguments::growable!(QueueOptions first ended with tuning_budget_ms: u64);

/// Makes a queue. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_queue_create(
    context: Option<&Context>,
    options: *const QueueOptions,
    queue: Option<&mut MaybeUninit<*mut Queue>>,
) -> Status {
    const MAX_EVENTS: u32 = 1 << 22;
    create(context, queue, |context| {
        // SAFETY: the contract.
        let options = unsafe { arguments::options(options) }?;
        enum_value(TuningMode::from_repr, options.tuning_mode, "tuning mode")?;
        let priority = match enum_value(Priority::from_repr, options.priority, "priority")? {
            Priority::Default => None,
            Priority::Low => Some(bamako::Priority::Low),
            Priority::Medium => Some(bamako::Priority::Medium),
            Priority::High => Some(bamako::Priority::High),
        };
        let mut scheduler = priority.into_iter().fold(SchedulerOptions::default(), SchedulerOptions::priority);
        if let Some(limit) = nonzero(options.in_flight_limit) {
            scheduler = scheduler.in_flight_limit(limit as usize);
        }
        match options.profile_events {
            0 => {}
            events @ ..=MAX_EVENTS => scheduler = scheduler.profiler(&Profiler::new(events as usize)),
            _ => return Err(invalid(format!("a profile holds at most {MAX_EVENTS} events"))),
        }
        let inner = context.inner.with_scheduler(&scheduler)?;
        if inner.scheduler().priority() != priority {
            context.log.write(LogLevel::Warning, "the device takes no priority hints");
        }
        Ok(Queue {
            inner,
            log: context.log,
            // SAFETY: the contract.
            #[cfg(feature = "operators")]
            tuning: unsafe { crate::tuning::Tuning::new(&options) }?,
        })
    })
}

/// Gets the BamakoPriority that the driver was given, which is the default on a device that takes no such hint.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_queue_priority(queue: Option<&Queue>, priority: Option<&mut MaybeUninit<u32>>) -> Status {
    get(queue, priority, |queue| {
        Ok(match queue.inner.scheduler().priority() {
            None => Priority::Default,
            Some(bamako::Priority::Low) => Priority::Low,
            Some(bamako::Priority::High) => Priority::High,
            Some(_) => Priority::Medium,
        } as u32)
    })
}

/// Waits for all work queued so far.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_queue_finish(queue: Option<&Queue>) -> Status {
    with(queue, |queue| Ok(queue.inner.scheduler().sync()?))
}

/// Gets the `cl_command_queue`, without retaining it.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_queue_cl_queue(
    queue: Option<&Queue>,
    handle: Option<&mut MaybeUninit<*mut ClQueue>>,
) -> Status {
    get(queue, handle, |queue| Ok(queue.inner.scheduler().as_raw().cast()))
}

/// Waits for the queued work, and goes on with your queue, which is retained. It must be in order, and of the same
/// context and device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_queue_set_cl_queue(queue: Option<&Queue>, handle: *mut ClQueue) -> Status {
    with(queue, |queue| {
        non_null(NonNull::new(handle), "cl_command_queue")?;
        // SAFETY: the contract.
        Ok(unsafe { queue.inner.scheduler().set_raw_queue(handle.cast()) }?)
    })
}

/// What was made on the queue goes on working.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_queue_destroy(queue: Option<Box<Queue>>) {
    destroy(queue);
}
