use std::{env, path::PathBuf, sync::Arc, time::Duration};

use bamako_core::{Capabilities, DeviceKind, Target};

use crate::{
    Allocator, Device, Error, Result, SchedulerOptions, driver,
    programs::{Folder, Store},
};

/// How to make a [`Context`](crate::Context). What is not set here is taken from the environment, where named.
#[derive(Clone, Default)]
#[must_use]
pub struct ContextOptions {
    libraries: Vec<PathBuf>,
    device: Option<String>,
    target: Option<Target>,
    disabled: Capabilities,
    pub(super) cache: Option<Arc<dyn Store>>,
    pub(super) timeout: Option<Duration>,
    pub(super) printf: Option<fn(&str)>,
    pub(super) allocator: Option<Arc<dyn Allocator>>,
    pub(super) scheduler: SchedulerOptions,
}

impl ContextOptions {
    /// Searches this OpenCL library instead of the usual ones. Call it again to add more. Also `BAMAKO_OPENCL_LIBRARY`.
    pub fn library(mut self, path: impl Into<PathBuf>) -> Self {
        self.libraries.push(path.into());
        self
    }

    /// Takes the best device with this text in its name, platform or target, in either case. Also `BAMAKO_DEVICE`.
    pub fn device(self, text: impl Into<String>) -> Self {
        Self { device: Some(text.into()), ..self }
    }

    /// Gives the device the defaults of another target.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Treats the device as if it lacked these, to get round a driver's bug.
    pub fn without(self, capabilities: Capabilities) -> Self {
        Self { disabled: self.disabled | capabilities, ..self }
    }

    /// Keeps built programs in this folder, which is created if need be. Failing to write there is not an error.
    ///
    /// The folder holds code that the GPU will run, so only the application's own user should be able to write to it.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(Arc::new(Folder(folder.into()))), ..self }
    }

    /// Ends every wait for the device with [`Error::Timeout`] after this long. By default, waits have no end.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Receives what kernels `printf` on Arm's driver, which otherwise drops it. Other drivers print it themselves.
    ///
    /// The driver calls it from a thread of its own. If it panics, that text is lost and the work goes on.
    pub fn printf(self, callback: fn(&str)) -> Self {
        Self { printf: Some(callback), ..self }
    }

    /// Gets tensors, weights and arenas from this allocator.
    pub fn allocator(self, allocator: impl Allocator + 'static) -> Self {
        Self { allocator: Some(Arc::new(allocator)), ..self }
    }

    /// The options of the context's own scheduler.
    pub fn scheduler(self, scheduler: SchedulerOptions) -> Self {
        Self { scheduler, ..self }
    }

    /// Every device of the chosen libraries, the best first: Malis, other GPUs, then the rest.
    pub fn devices(&self) -> Result<Vec<Device>> {
        self.find_devices().map(ranked)
    }

    pub(super) fn find_devices(&self) -> Result<Vec<Device>> {
        let named = env::var_os("BAMAKO_OPENCL_LIBRARY").filter(|path| !path.is_empty() && self.libraries.is_empty());
        let mut devices =
            driver::find_devices(&named.map_or_else(|| self.libraries.clone(), |path| vec![path.into()]))?;
        for info in devices.iter_mut().map(|device| &mut device.info) {
            info.target = self.target.unwrap_or(info.target);
            info.capabilities -= self.disabled;
        }
        Ok(devices)
    }

    pub(super) fn choose_device(&self) -> Result<Device> {
        let devices = self.devices()?;
        let wanted = self.device.clone().or_else(|| env::var("BAMAKO_DEVICE").ok()).unwrap_or_default();
        let matches = |device: &&Device| {
            let names = format!("{}\n{}\n{}", device.info.name, device.platform(), device.info.target);
            names.to_ascii_lowercase().contains(&wanted.to_ascii_lowercase())
        };
        let available = devices.iter().map(|device| device.info.name.to_string()).collect();
        devices.iter().find(matches).cloned().ok_or(Error::NoSuchDevice { wanted, available })
    }
}

/// Malis first, and then other GPUs.
pub(super) fn ranked(found: Vec<Device>) -> Vec<Device> {
    let rank =
        |device: &Device| u8::from(!device.info.target.is_mali()) + u8::from(device.info.kind != DeviceKind::Gpu);
    (0..=2).flat_map(|best| found.iter().filter(move |device| rank(device) == best)).cloned().collect()
}
