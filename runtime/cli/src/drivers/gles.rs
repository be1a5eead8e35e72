use std::{ops::ControlFlow, time::Duration};

use anyhow::{Result, ensure};
use bamako::{DeviceInfo, Plan, Profiler, Tuner, TuningMode};
use bamako_gles::{Context, ContextOptions, Device, Error, Network};
use bamako_model::{Error as ModelError, Graph, LayerResult, Shape, Subject};
use indicatif::HumanBytes;
use serde_json::json;

use super::{Driver, Listed, Loaded, NoDevice, Results};
use crate::{UsageError, arguments::Settings, workload::Workload};

const NO_TUNER: UsageError = UsageError("only OpenCL's kernels can be tuned, and not the shaders of --api gles");

/// The trait and the network are other crates', so only a type of ours can join them.
struct GlesNetwork(Network);

pub fn open(settings: &Settings) -> Result<Box<dyn Driver>> {
    ensure!(!settings.is_tuning(), NO_TUNER);
    let options = settings.device.iter().fold(ContextOptions::default(), ContextOptions::device);
    let options = settings.cache_folder().into_iter().fold(options, ContextOptions::cache_dir);
    let context = Context::with_options(&options)?;
    if context.driver().is_software() {
        eprintln!("note: the shaders run on the CPU, in {}", context.driver());
    }
    Ok(Box::new(context))
}

pub fn list() -> Result<Vec<Listed>, NoDevice> {
    bamako_gles::devices().map(|devices| devices.iter().map(describe).collect()).map_err(|error| NoDevice {
        tried: if let Error::NoDevice(attempts) = &error { attempts.clone() } else { Vec::new() },
        error: error.into(),
    })
}

fn describe(device: &Device) -> Listed {
    let info = device.info();
    Listed {
        name: info.name.to_string(),
        lines: vec![
            ("target", info.target.to_string()),
            ("driver", format!("{}, {}", device.vendor(), device.version())),
            ("display", device.display().into()),
            ("buffers", format!("up to {}", HumanBytes(info.max_allocation as u64))),
        ],
        json: json!({
            "name": info.name.as_str(),
            "api": "gles",
            "software": device.is_software(),
            "target": info.target.to_string(),
            "platform": device.vendor(),
            "version": device.version(),
            "display": device.display(),
            "compute_units": info.compute_units,
            "max_allocation_bytes": info.max_allocation,
        }),
    }
}

impl Driver for Context {
    fn device(&self) -> &DeviceInfo {
        self.device()
    }

    fn load(&self, plan: &Plan) -> Result<Box<dyn Loaded>> {
        // SAFETY: the trait says which plans are passed.
        Ok(Box::new(GlesNetwork(unsafe { Network::load(self, plan) }?)))
    }

    fn embed(&self, plan: Vec<u8>) -> Result<Vec<u8>> {
        // SAFETY: the plan was just made from our own shaders.
        Ok(unsafe { self.programs().embed(plan) }?)
    }

    fn record_with(&mut self, profiler: &Profiler) -> Result<()> {
        self.scheduler().set_profiler(Some(profiler));
        Ok(())
    }

    fn tuner(&self, _: TuningMode) -> Result<Tuner<'_>> {
        Err(NO_TUNER.into())
    }
}

impl Loaded for GlesNetwork {
    fn device(&self) -> &DeviceInfo {
        self.0.context().device()
    }

    fn stale_binaries(&self) -> usize {
        self.0.stale_binaries()
    }

    fn programs_built(&self) -> usize {
        self.0.context().programs().built_from_source()
    }

    fn prepare(&mut self, _: &Workload) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    fn run_once(&mut self, workload: &Workload, _: &[usize], results: &mut Results) -> Result<()> {
        for (index, (name, info)) in self.0.inputs().enumerate() {
            self.0.input(index)?.write_bytes(workload.input(index, name, info, info.shape())?)?;
        }
        self.0.run()?;
        Ok(results
            .outputs
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, bytes)| self.0.output(index)?.read_bytes(bytes))?)
    }

    fn time_on_device(&mut self, runs: usize) -> Result<Vec<Duration>> {
        Ok(self.0.time_on_device(runs)?)
    }
}

fn of_back_end(error: Error) -> ModelError {
    ModelError::Backend(error.into())
}

impl Subject for GlesNetwork {
    fn seed(&self) -> Option<u64> {
        None
    }

    fn start_as_on_host(&mut self, _: &Graph, inputs: &[&[u8]]) -> Result<(), ModelError> {
        self.0.reset_state().map_err(of_back_end)?;
        inputs
            .iter()
            .enumerate()
            .try_for_each(|(index, bytes)| self.0.input(index)?.write_bytes(bytes))
            .map_err(of_back_end)
    }

    fn run_whole(&mut self) -> Result<(), ModelError> {
        self.0.run().map_err(of_back_end)
    }

    fn run_by_layers(
        &mut self,
        inspect: &mut dyn FnMut(LayerResult) -> Result<(), ModelError>,
    ) -> Result<(), ModelError> {
        let flow = self.0.run_layers(|layer| {
            let outcome = inspect(LayerResult {
                names: [layer.layer, layer.operator, layer.name],
                info: *layer.tensor.info(),
                read: &|info, bytes| layer.tensor.view(info).and_then(|it| it.read_bytes(bytes)).map_err(of_back_end),
                write: &|info, bytes| layer.tensor.view(info).and_then(|it| it.write_bytes(bytes)).map_err(of_back_end),
            });
            outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        flow.map_err(of_back_end)?.break_value().map_or(Ok(()), Err)
    }

    fn result(&mut self, index: usize) -> Result<(Shape, Vec<u8>), ModelError> {
        let output = self.0.output(index).map_err(of_back_end)?;
        let mut bytes = vec![0; output.info().packed_bytes()];
        output.read_bytes(&mut bytes).map(|()| (output.info().shape(), bytes)).map_err(of_back_end)
    }
}
