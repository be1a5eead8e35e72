//! The launch list of one layer on its own, for a function or the tuner.

use bamako_core::{
    Choice, DeviceInfo, Slot, TensorInfo,
    plan::{BufferKind, Program},
};
use bamako_kernels::Layer;

use super::{LaunchList, Packing, Planned, RecordedStep, Site, Storage};
use crate::{
    Buffer, Context, MemoryGroup, Result,
    driver::Trust,
    pipeline::{Pipeline, Recipe},
};

/// A layer lowered as a network whose inputs are the operands with unknown contents.
pub struct SingleLayer {
    list: LaunchList,
    /// The slot of each of those, and its description.
    pub inputs: Vec<(Slot, TensorInfo)>,
    /// The same for the output.
    pub output: (Slot, TensorInfo),
    pub(crate) trust: Trust,
}

impl SingleLayer {
    /// Lowers it, and packs its weights.
    pub fn new(layer: &Layer, device: &DeviceInfo, choice: Option<&Choice>) -> Result<Self> {
        Self::lower(layer, device, choice, Packing::Apart)
    }

    /// The steps alone, without the work of packing weights.
    pub(crate) fn outline(layer: &Layer, device: &DeviceInfo, choice: Option<&Choice>) -> Result<Self> {
        Self::lower(layer, device, choice, Packing::Outline)
    }

    fn lower(layer: &Layer, device: &DeviceInfo, choice: Option<&Choice>, packing: Packing) -> Result<Self> {
        let (mut operands, mut inputs) = (Vec::new(), Vec::new());
        for (index, operand) in layer.operands().enumerate() {
            operands.push(match operand.data {
                Some(data) => {
                    let contents = data.get(..operand.info.buffer_bytes());
                    Storage::Constant(contents.ok_or(bamako_kernels::Error::NotConstant(index))?)
                }
                None => {
                    inputs.push(operand.info);
                    Storage::Input(inputs.len() - 1)
                }
            });
        }
        let input_bytes = inputs.iter().map(TensorInfo::buffer_bytes).collect();
        let mut list = LaunchList::new(input_bytes, vec![layer.output().buffer_bytes()], packing);
        let site = Site {
            layer: &layer.key().to_string(),
            tensor: "",
            operands: &operands,
            output: Storage::Output(0),
            shifts: &[],
        };
        list.record(layer, site, device, choice)?;
        list.check_memory()?;
        Ok(Self {
            inputs: inputs.into_iter().enumerate().map(|(index, info)| (list.input_slot(index), info)).collect(),
            output: (list.output_slot(0), *layer.output()),
            trust: Trust::in_layer(layer),
            list,
        })
    }

    /// The programs, and the other records with each buffer apart.
    pub fn records(&self) -> (Vec<Program<'_>>, Planned<'_>) {
        (self.list.programs(), self.list.plan_apart())
    }

    /// The program and the kernel's name of each launch.
    pub(crate) fn launches(&self) -> impl Iterator<Item = (Program<'_>, &str)> {
        let programs = self.list.programs();
        self.list.steps.iter().filter_map(move |step| match step {
            RecordedStep::Launch(launch) => Some((programs[launch.program as usize], &*launch.entry)),
            RecordedStep::Host { .. } | RecordedStep::Control(_) => None,
        })
    }

    /// Whether there are steps, and all of them are launches.
    pub(crate) fn is_all_launches(&self) -> bool {
        !self.list.steps.is_empty() && self.launches().count() == self.list.steps.len()
    }

    pub(crate) fn has_the_steps_of(&self, other: &Self) -> bool {
        self.list.steps == other.list.steps && self.list.programs == other.list.programs
    }

    /// The size of its constants, packed or not.
    pub(crate) fn constant_bytes(&self) -> usize {
        self.list.weights.requested_bytes
    }

    /// A pipeline whose inputs and output are still to be bound. `upload` gives the buffer for a constant, and scratch
    /// comes from `group` if there is one.
    pub(crate) fn pipeline(
        &self,
        context: &Context,
        group: Option<&MemoryGroup>,
        upload: &mut dyn FnMut(&[u8]) -> Result<Buffer>,
    ) -> Result<Pipeline> {
        let (programs, planned) = self.records();
        let recipe = Recipe {
            programs: &programs,
            buffers: &planned.buffers(),
            parameters: &self.list.parameters(),
            steps: &planned.steps()?,
            strict: false,
            group,
            trust: self.trust,
        };
        Pipeline::new(context, &recipe, &mut |buffer| {
            (buffer.kind == BufferKind::Weights).then(|| upload(buffer.contents)).transpose()
        })
    }
}
