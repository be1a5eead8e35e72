//! A device with its GL context.

use std::{env, fmt, path::PathBuf, rc::Rc, time::Duration};

use bamako::{DeviceInfo, Plan, backend::Backend, core::Target};

use crate::{
    Device, Error, Network, Platform, Programs, Result, Scheduler,
    driver::{Driver, candidates},
    programs::ProgramCache,
    scheduler::Queue,
};

/// How to make a [`Context`]. What is not set here is taken from the environment, where named.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextOptions {
    device: Option<String>,
    platform: Option<Platform>,
    target: Option<Target>,
    cache_dir: Option<PathBuf>,
    timeout: Option<Duration>,
}

impl ContextOptions {
    /// Takes the best device with this text in its name or vendor, in either case. Also `BAMAKO_DEVICE`.
    pub fn device(self, text: impl Into<String>) -> Self {
        Self { device: Some(text.into()), ..self }
    }

    /// Looks only at this kind of display. By default, the first kind that has a device is used.
    pub fn platform(self, platform: Platform) -> Self {
        Self { platform: Some(platform), ..self }
    }

    /// Gives the device the defaults and the work-group limit of another target.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Keeps built programs in this folder, which is created if need be. Failing to write there is not an error.
    ///
    /// The folder holds code that the GPU will run, so only the application's own user should be able to write to it.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// Ends every wait for the device with a timeout error after this long. By default, waits have no end.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// A context on each device, the best first: Malis, other GPUs, then software renderers.
    fn open_all(&self) -> Result<Vec<(Driver, Device)>> {
        let (mut found, mut attempts) = (Vec::new(), Vec::new());
        for platform in Platform::ALL.into_iter().filter(|&it| self.platform.is_none_or(|wanted| wanted == it)) {
            let displays = candidates(platform)?;
            if displays.is_empty() {
                attempts.push(format!("the platform {platform:?}: it has no display"));
            }
            for display in displays {
                match Driver::headless(&display).and_then(|driver| described(driver, display.to_string())) {
                    Ok(opened) => found.push(opened),
                    Err(cause) => attempts.push(format!("{display}: {cause}")),
                }
            }
            if !found.is_empty() {
                found.sort_by_key(|(_, device)| (!device.info.target.is_mali(), device.is_software()));
                return Ok(found);
            }
        }
        Err(Error::NoDevice(attempts))
    }
}

fn described(driver: Driver, display: String) -> Result<(Driver, Device)> {
    let device = Device::describe(&driver.enter()?, display);
    Ok((driver, device))
}

/// Every device, the best first: Malis, other GPUs, then software renderers.
pub fn devices() -> Result<Vec<Device>> {
    Ok(ContextOptions::default().open_all()?.into_iter().map(|(_, device)| device).collect())
}

/// One device, with its built programs and its queued work. Clones are the same context.
///
/// It belongs to one thread, as does everything that is made from it:
///
/// ```compile_fail,E0277
/// let context = bamako_gles::Context::new().unwrap();
/// std::thread::spawn(move || drop(context));
/// ```
///
/// Once nothing else uses it, it can be [released](Self::release) to another.
#[derive(Clone)]
pub struct Context(pub(crate) Rc<Shared>);

pub(crate) struct Shared {
    pub driver: Driver,
    pub device: Device,
    pub programs: ProgramCache,
    pub queue: Queue,
}

/// A context between two threads, with the programs that it has built.
///
/// ```
/// let released = bamako_gles::Context::new()?.release()?;
/// let worker = std::thread::spawn(move || released.acquire().device().name.to_string());
/// assert!(!worker.join().unwrap().is_empty());
/// # Ok::<(), bamako_gles::Error>(())
/// ```
pub struct ReleasedContext(Box<Shared>);

// SAFETY: this is the only owner of a GL context that is current nowhere, and EGL lets any thread take such a one.
#[expect(unsafe_code)]
unsafe impl Send for ReleasedContext {}

impl Context {
    /// A headless context on the best device.
    pub fn new() -> Result<Self> {
        Self::with_options(&ContextOptions::default())
    }

    /// A headless context as `options` describe it.
    pub fn with_options(options: &ContextOptions) -> Result<Self> {
        let found = options.open_all()?;
        let wanted = options.device.clone().or_else(|| env::var("BAMAKO_DEVICE").ok()).unwrap_or_default();
        let available = found.iter().map(|(_, device)| device.to_string()).collect();
        let matches = |(_, device): &(Driver, Device)| {
            format!("{device}\n{}", device.vendor()).to_lowercase().contains(&wanted.to_lowercase())
        };
        let chosen = found.into_iter().find(matches);
        Ok(Self::over(chosen.ok_or(bamako::Error::NoSuchDevice { wanted, available })?, options))
    }

    /// Uses the application's own OpenGL ES context, which is current on this thread. `options` cannot choose a device.
    ///
    /// Each call puts back the program and the buffers that were bound. It may clear an error that GL had pending.
    ///
    /// # Safety
    /// The GL context must outlive the result and all that is made from it, and be current on no other thread while they
    /// are used. The application must not change or delete the objects that Bamako makes in it.
    #[expect(unsafe_code)]
    pub unsafe fn borrow_current(options: &ContextOptions) -> Result<Self> {
        // SAFETY: the caller's promise.
        let driver = unsafe { Driver::borrowed() }?;
        Ok(Self::over(described(driver, "the application's context".into())?, options))
    }

    fn over((driver, mut device): (Driver, Device), options: &ContextOptions) -> Self {
        if let Some(target) = options.target {
            device.info.target = target;
            device.info.group_limits = device.info.clone().under_gles().group_limits;
        }
        let (programs, queue) = (ProgramCache::new(options.cache_dir.clone()), Queue::new(options.timeout));
        Self(Rc::new(Shared { driver, device, programs, queue }))
    }

    /// The device, as the compiler sees it.
    pub fn device(&self) -> &DeviceInfo {
        &self.0.device.info
    }

    /// The device, as its driver describes it.
    pub fn driver(&self) -> &Device {
        &self.0.device
    }

    /// What queues its work.
    pub fn scheduler(&self) -> Scheduler<'_> {
        Scheduler(self)
    }

    /// Its built programs.
    pub fn programs(&self) -> Programs<'_> {
        Programs(self)
    }

    /// Gives the context up, so that another thread can [acquire](ReleasedContext::acquire) it.
    ///
    /// It fails for a borrowed context, and while a clone, a tensor, a network or anything else of it exists.
    pub fn release(self) -> Result<ReleasedContext> {
        if self.0.driver.is_borrowed() {
            return Err(Error::InUse("it is the application's"));
        }
        let shared = Rc::into_inner(self.0).ok_or(Error::InUse("something that was made from it still exists"))?;
        shared.driver.leave_thread().map(|()| ReleasedContext(Box::new(shared)))
    }

    /// Fails unless `other`, which is the context of a `what`, is this one.
    pub(crate) fn check_owns(&self, other: &Self, what: &'static str) -> Result<()> {
        if Rc::ptr_eq(&self.0, &other.0) { Ok(()) } else { Err(bamako::Error::ForeignObject(what).into()) }
    }
}

impl ReleasedContext {
    /// Makes it this thread's.
    pub fn acquire(self) -> Context {
        Context(Rc::new(*self.0))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // A context of our own takes its programs with it.
        if let Some(Ok(gl)) = self.driver.is_borrowed().then(|| self.driver.enter()) {
            self.programs.delete_all(&gl);
        }
    }
}

impl Backend for Context {
    type Network = Network;

    fn device(&self) -> &DeviceInfo {
        self.device()
    }

    #[expect(unsafe_code)]
    unsafe fn load(&self, plan: &Plan) -> Result<Network, Box<dyn std::error::Error + Send + Sync>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Network::load(self, plan) }?)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.device().name).finish()
    }
}

impl fmt::Debug for ReleasedContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReleasedContext").field(&self.0.device.info.name).finish()
    }
}
