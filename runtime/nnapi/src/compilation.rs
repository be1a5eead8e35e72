//! A model as stages that can run.

use std::{collections::HashSet, ops::Range, sync::Arc};

use crate::{
    device,
    error::{Code, Result, require},
    model::{Definition, Model},
    operations::Mapping,
    stage::{DeviceStage, Values},
};

/// `ANeuralNetworksCompilation`.
pub struct Compilation {
    model: Arc<Definition>,
    program: Option<Arc<Program>>,
}

/// A finished compilation. Executions share it, and may outlive the handle.
pub struct Program {
    pub model: Arc<Definition>,
    stages: Vec<Stage>,
}

enum Stage {
    Device(DeviceStage),
    /// One operation, by its place in the model.
    Host(usize),
}

impl Compilation {
    pub(crate) fn new(model: &Model) -> Result<Self> {
        Ok(Self { model: model.finished()?, program: None })
    }

    /// All three preferences get the same code.
    pub(crate) fn set_preference(&self, preference: i32) -> Result {
        self.check_open()?;
        require((0..=2).contains(&preference), format_args!("{preference} is no preference"))
    }

    pub(crate) fn finish(&mut self) -> Result {
        self.check_open()?;
        let mut stages = Vec::new();
        for range in split(&self.model) {
            stages.push(match self.model.operations[range.start].mapping {
                Mapping::Host(_) => Stage::Host(range.start),
                _ => Stage::Device(DeviceStage::new(&self.model, range)?),
            });
        }
        self.program = Some(Arc::new(Program { model: self.model.clone(), stages }));
        Ok(())
    }

    pub(crate) fn program(&self) -> Result<Arc<Program>> {
        self.program.clone().ok_or_else(|| Code::BadState.because("the compilation is not finished"))
    }

    fn check_open(&self) -> Result {
        if self.program.is_none() { Ok(()) } else { Err(Code::BadState.because("the compilation is finished")) }
    }
}

impl Program {
    /// Adds the model's outputs to `values`, which holds its inputs.
    pub fn run(&self, values: &mut Values) -> Result {
        self.stages.iter().try_for_each(|stage| match stage {
            Stage::Device(stage) => stage.run(&self.model, values),
            Stage::Host(place) => self.model.operations[*place].run_on_host(&self.model, values),
        })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        device::write_trace();
    }
}

/// Cuts the operations around each that runs on the host, and before each whose weights or settings the device must
/// compute first. Most models stay in one piece.
fn split(model: &Definition) -> Vec<Range<usize>> {
    let mut stages: Vec<Range<usize>> = Vec::new();
    // The present stage's results, and those of them that are folded from constants.
    let (mut computed, mut folded) = (HashSet::new(), HashSet::new());
    let mut after_host = false;
    for (place, operation) in model.operations.iter().enumerate() {
        let on_host = matches!(operation.mapping, Mapping::Host(_));
        let must_wait = operation.fixed_inputs().any(|index| computed.contains(&index) && !folded.contains(&index));
        match stages.last_mut() {
            Some(stage) if !(on_host || after_host || must_wait) => stage.end += 1,
            _ => {
                stages.push(place..place + 1);
                computed.clear();
                folded.clear();
            }
        }
        if operation.inputs.iter().all(|index| !model.is_variable(*index) || folded.contains(index)) {
            folded.extend(operation.outputs.iter().copied());
        }
        computed.extend(operation.outputs.iter().copied());
        after_host = on_host;
    }
    stages
}
