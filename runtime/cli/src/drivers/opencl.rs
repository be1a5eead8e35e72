use std::time::Duration;

use anyhow::Result;
use bamako::{
    Context, ContextOptions, Device, DeviceInfo, Error, Network, Plan, Profiler, SchedulerOptions, Tuner, TuningMode,
};
use indicatif::HumanBytes;
use serde_json::json;

use super::{Driver, Listed, Loaded, NoDevice, Results};
use crate::{arguments::Settings, workload::Workload};

pub fn open(settings: &Settings) -> Result<Box<dyn Driver>> {
    let options = settings.device.iter().fold(ContextOptions::default(), ContextOptions::device);
    let options = settings.cache_folder().into_iter().fold(options, ContextOptions::cache_dir);
    Ok(Box::new(Context::with_options(&options).map_err(with_advice)?))
}

pub fn list() -> Result<Vec<Listed>, NoDevice> {
    bamako::devices().map(|devices| devices.iter().map(describe).collect()).map_err(|error| {
        let attempts = if let Error::NoDevice(attempts) = &error { &attempts[..] } else { &[] };
        NoDevice { tried: attempts.iter().map(ToString::to_string).collect(), error: with_advice(error) }
    })
}

/// Points to OpenGL ES, if only that has a device.
fn with_advice(error: Error) -> anyhow::Error {
    #[cfg(feature = "gles")]
    if let Error::NoDevice(_) = error
        && let Some(device) = bamako_gles::devices().unwrap_or_default().first()
    {
        return anyhow::anyhow!("{error}\nOr try --api gles, since OpenGL ES is there: {device}");
    }
    error.into()
}

fn describe(device: &Device) -> Listed {
    let info = device.info();
    let capabilities: Vec<_> = info.capabilities.iter_names().map(|(name, _)| name).collect();
    let quirks: Vec<_> = info.quirks.iter_names().map(|(name, _)| name).collect();
    let or_none = |names: &[&str]| if names.is_empty() { "none".into() } else { names.join(" ") };
    Listed {
        name: info.name.to_string(),
        lines: vec![
            ("target", format!("{}, {} compute units", info.target, info.compute_units)),
            ("driver", format!("{} {}, {}", device.platform(), device.driver_version(), device.version())),
            ("library", device.library().display().to_string()),
            ("buffers", format!("up to {}", HumanBytes(info.max_allocation as u64))),
            ("capabilities", or_none(&capabilities)),
            ("quirks", or_none(&quirks)),
        ],
        json: json!({
            "name": info.name.as_str(),
            "target": info.target.to_string(),
            "platform": device.platform(),
            "version": device.version(),
            "driver_version": device.driver_version(),
            "library": device.library().to_string_lossy(),
            "compute_units": info.compute_units,
            "max_allocation_bytes": info.max_allocation,
            "capabilities": capabilities,
            "quirks": quirks,
        }),
    }
}

impl Driver for Context {
    fn device(&self) -> &DeviceInfo {
        self.device()
    }

    fn load(&self, plan: &Plan) -> Result<Box<dyn Loaded>> {
        // SAFETY: the trait says which plans are passed.
        Ok(Box::new(unsafe { Network::load(self, plan) }?))
    }

    fn embed(&self, plan: Vec<u8>) -> Result<Vec<u8>> {
        // SAFETY: the plan was just made from our own kernels.
        Ok(unsafe { self.programs().embed_in_place(plan) }?)
    }

    fn record_with(&mut self, profiler: &Profiler) -> Result<()> {
        *self = self.with_scheduler(&SchedulerOptions::default().profiler(profiler))?;
        Ok(())
    }

    fn tuner(&self, mode: TuningMode) -> Result<Tuner<'_>> {
        Ok(Tuner::new(self, mode))
    }
}

impl Loaded for Network {
    fn device(&self) -> &DeviceInfo {
        self.context().device()
    }

    fn stale_binaries(&self) -> usize {
        self.stale_binaries()
    }

    fn programs_built(&self) -> usize {
        self.context().programs().built_from_source()
    }

    fn prepare(&mut self, workload: &Workload) -> Result<Vec<usize>> {
        if let Some(seed) = workload.seed {
            self.set_seed(seed);
        }
        let asked: Vec<_> = self.dimensions().map(|dimension| workload.sizes.size_of(dimension.name)).collect();
        for (index, size) in asked.into_iter().enumerate() {
            size.map_or(Ok(()), |size| self.set_dimension(index, size))?;
        }
        for (index, shape) in workload.shapes.iter().enumerate() {
            shape.map_or(Ok(()), |shape| self.input(index)?.set_shape(&shape).map(drop))?;
        }
        Ok(self.dimensions().map(|dimension| dimension.size).collect())
    }

    fn run_once(&mut self, workload: &Workload, sizes: &[usize], results: &mut Results) -> Result<()> {
        // State grows in each run, and the next is to be like this one.
        sizes.iter().enumerate().try_for_each(|(index, &size)| self.set_dimension(index, size))?;
        for index in 0..workload.shapes.len() {
            let mut input = self.input(index)?;
            input.write_bytes(workload.input(index, input.name(), input.info(), input.shape())?)?;
        }
        self.run()?;
        for (index, (bytes, shape)) in results.outputs.iter_mut().zip(&mut results.shapes).enumerate() {
            self.output(index)?.read_bytes(bytes)?;
            *shape = self.output(index)?.shape()?;
        }
        results.overflow = self.overflow()?.map(String::from);
        Ok(())
    }

    fn time_on_device(&mut self, runs: usize) -> Result<Vec<Duration>> {
        Ok(self.time_on_device(runs)?)
    }
}
