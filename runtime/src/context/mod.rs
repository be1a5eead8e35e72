//! One device, and all that is built and allocated for it.

mod options;

use std::{fmt, sync::Arc};

use bamako_core::DeviceInfo;
use cl_sys::{cl_command_queue, cl_context};

pub use options::ContextOptions;

use crate::{
    Allocator, Device, Error, Programs, Result, Scheduler, SchedulerOptions,
    driver::{ClContext, Queue},
    memory::SharedWeights,
};

/// Every OpenCL device, the best first. With none, [`Error::NoDevice`] lists each library tried and why it failed.
pub fn devices() -> Result<Vec<Device>> {
    ContextOptions::default().devices()
}

/// One device, with a scheduler and the programs built for it.
///
/// Clones are the same context, and can be used from any thread. Two contexts share nothing.
///
/// ```
/// let context = bamako::Context::new()?;
/// println!("running on {}", context.device().name);
/// # Ok::<(), bamako::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    shared: Arc<Shared>,
    scheduler: Scheduler,
}

struct Shared {
    cl: Arc<ClContext>,
    programs: Programs,
    allocator: Option<Arc<dyn Allocator>>,
    weights: SharedWeights,
}

impl Context {
    /// A context on the best device: a Mali, another GPU, or any OpenCL device.
    pub fn new() -> Result<Self> {
        Self::with_options(&ContextOptions::default())
    }

    /// A context as `options` describe it.
    pub fn with_options(options: &ContextOptions) -> Result<Self> {
        let cl = ClContext::new(options.choose_device()?, options.timeout, options.printf)?;
        Self::assemble(options.scheduler.new_queue(&cl)?, options)
    }

    /// Works in the application's own `cl_context`, on the best of its devices and on a new queue. It is retained.
    ///
    /// # Safety
    /// `context` must be a live context of the first library in which `options` find a device. An application that
    /// links OpenCL gets that with the feature `linked`.
    #[expect(unsafe_code)]
    pub unsafe fn from_raw(context: cl_context, options: &ContextOptions) -> Result<Self> {
        let mut devices = options.find_devices()?;
        let first = devices.first().cloned();
        devices.retain(|device| first.as_ref().is_some_and(|first| first.shares_library_with(device)));
        // SAFETY: the caller's promise.
        let cl = unsafe { ClContext::adopt(context, options::ranked(devices), options.timeout) }?;
        Self::assemble(options.scheduler.new_queue(&cl)?, options)
    }

    /// Joins the application's own OpenCL code: takes the context and device of `queue`, and enqueues on it.
    /// Bamako takes references of its own, so the caller's may be released at any time.
    ///
    /// # Safety
    /// `queue` must be a live queue of the first library in which `options` find a device. An application that links
    /// OpenCL gets that with the feature `linked`.
    #[expect(unsafe_code)]
    pub unsafe fn from_raw_queue(queue: cl_command_queue, options: &ContextOptions) -> Result<Self> {
        // SAFETY: the caller's promise.
        let queue =
            unsafe { Queue::adopt(&ClContext::of_queue(queue, options.find_devices()?, options.timeout)?, queue) }?;
        Self::assemble(queue, options)
    }

    fn assemble(queue: Arc<Queue>, options: &ContextOptions) -> Result<Self> {
        let cl = queue.context.clone();
        let shared = Shared {
            programs: Programs::new(&cl, options.cache.clone()),
            allocator: options.allocator.clone(),
            weights: SharedWeights::default(),
            cl,
        };
        Ok(Self { shared: Arc::new(shared), scheduler: Scheduler::new(queue, &options.scheduler)? })
    }

    /// This context with a new queue of its own. Programs and tensors are shared with `self`; networks and functions
    /// made from the result run on the new queue.
    ///
    /// ```
    /// use bamako::{Context, Priority, SchedulerOptions};
    ///
    /// let context = Context::new()?;
    /// let background = context.with_scheduler(&SchedulerOptions::default().priority(Priority::Low))?;
    /// assert_eq!(background.as_raw(), context.as_raw());
    /// # Ok::<(), bamako::Error>(())
    /// ```
    pub fn with_scheduler(&self, options: &SchedulerOptions) -> Result<Self> {
        Ok(Self { shared: self.shared.clone(), scheduler: self.scheduler.sibling(options)? })
    }

    /// What the device is and what it can do.
    pub fn device(&self) -> &DeviceInfo {
        self.driver().info()
    }

    /// The device as its driver describes it.
    pub fn driver(&self) -> &Device {
        &self.shared.cl.device
    }

    /// The scheduler that its networks and functions run on.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// The programs built so far.
    pub fn programs(&self) -> &Programs {
        &self.shared.programs
    }

    /// The `cl_context`, which stays ours.
    pub fn as_raw(&self) -> cl_context {
        self.shared.cl.as_raw()
    }

    pub(crate) fn cl(&self) -> &Arc<ClContext> {
        &self.shared.cl
    }

    pub(crate) fn mapping_queue(&self) -> &Arc<Queue> {
        self.scheduler.mapping_queue()
    }

    pub(crate) fn shared_weights(&self) -> &SharedWeights {
        &self.shared.weights
    }

    pub(crate) fn allocator(&self) -> Option<&dyn Allocator> {
        self.shared.allocator.as_deref()
    }

    /// Refuses `what` unless its context, `other`, is this one.
    pub(crate) fn check_owns(&self, other: &Self, what: &'static str) -> Result<()> {
        if self.as_raw() == other.as_raw() { Ok(()) } else { Err(Error::ForeignObject(what)) }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.device().name).finish()
    }
}
