//! What a layer is lowered into, kept.

use std::fmt;

use bamako_core::{
    Argument, Choice, DeviceInfo, KernelDescriptor, Slot,
    plan::{Action, HostCall, MAX_HOST_OPERANDS, Named, Port, Program, Region, Step},
};
use bamako_kernels::{Emitter, Layer};

use crate::{
    Context, Result,
    pipeline::{Binding, OwnedDescriptor, Pipeline, Recipe},
};

#[derive(Default)]
pub(crate) struct Lowered {
    steps: Vec<Emitted>,
    /// The contents of the slots after the output's. They are empty in an outline.
    pub constants: Vec<Vec<u8>>,
    pub constant_bytes: usize,
    parameters: Vec<(String, Vec<u8>)>,
    first_constant: u32,
    packs: bool,
}

#[derive(PartialEq)]
enum Emitted {
    Launch { source: String, options: String, kernel: OwnedDescriptor },
    Host { operator: String, version: u32, settings: Vec<u8> },
}

impl Lowered {
    pub fn new(layer: &Layer, device: &DeviceInfo, choice: Option<&Choice>) -> Result<Self> {
        Self { packs: true, ..Self::default() }.lower(layer, device, choice)
    }

    /// The steps alone, without the work of packing weights.
    pub fn outline(layer: &Layer, device: &DeviceInfo, choice: Option<&Choice>) -> Result<Self> {
        Self::default().lower(layer, device, choice)
    }

    fn lower(mut self, layer: &Layer, device: &DeviceInfo, choice: Option<&Choice>) -> Result<Self> {
        self.first_constant = layer.output_slot().0 + 1;
        layer.lower(device, choice, &mut self)?;
        Ok(self)
    }

    pub fn launches(&self) -> impl Iterator<Item = (Program<'_>, &OwnedDescriptor)> {
        self.steps.iter().filter_map(|step| match step {
            Emitted::Launch { source, options, kernel } => Some((Program::new(source, options), kernel)),
            Emitted::Host { .. } => None,
        })
    }

    /// Whether there are steps, and all of them are launches.
    pub fn is_all_launches(&self) -> bool {
        !self.steps.is_empty() && self.launches().count() == self.steps.len()
    }

    pub fn has_the_steps_of(&self, other: &Self) -> bool {
        self.steps == other.steps
    }

    pub fn uses(&self, slot: Slot) -> bool {
        self.steps.iter().any(|step| match step {
            Emitted::Launch { kernel, .. } => kernel.outline.arguments.contains(&Argument::Buffer(slot)),
            Emitted::Host { .. } => true,
        })
    }

    /// # Safety
    /// Whenever the pipeline runs, each slot that it uses must hold its tensor of `layer`, or its constant.
    pub unsafe fn pipeline(&self, context: &Context, layer: &Layer, slots: Vec<Binding>) -> Result<Pipeline> {
        let name = layer.key().to_string();
        let output = Port::new("", Region { slot: layer.output_slot(), info: *layer.output() });
        let (mut steps, mut kernels) = (Vec::new(), Vec::new());
        for step in &self.steps {
            let action = match step {
                Emitted::Launch { source, options, kernel } => {
                    // SAFETY: there is no binary.
                    let built =
                        unsafe { context.programs().kernels(&Program::new(source, options), &[&kernel.entry], false) }?;
                    kernels.push(built.kernels);
                    Action::Launch(kernels.len() as u32 - 1, kernel.borrow())
                }
                Emitted::Host { operator, version, settings } => {
                    if layer.operands().count() > MAX_HOST_OPERANDS {
                        return Err(bamako_kernels::Error::InputCount(layer.operands().count()).into());
                    }
                    let inputs =
                        (0..).zip(layer.operands()).map(|(slot, input)| Region { slot: Slot(slot), info: input.info });
                    Action::Host(HostCall::new(operator, *version, settings, inputs.collect()))
                }
            };
            steps.push(Step::new(&name, layer.operator().name(), output, action));
        }
        if let Some(first) = steps.first_mut() {
            (first.operations, first.traffic) = (layer.operations(), layer.traffic());
        }
        let parameters: Vec<_> = self.parameters.iter().map(|(name, value)| Named { name, value }).collect();
        // SAFETY: `Operator` is sealed, so these are Bamako's kernels, lowered for these tensors.
        unsafe {
            Pipeline::new(context, Recipe { steps: &steps, kernels, slots, parameters: &parameters, group: None })
        }
    }
}

impl Emitter for Lowered {
    fn constant(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Slot {
        let mut contents = Vec::new();
        if self.packs {
            contents = vec![0; bytes];
            fill(&mut contents);
        }
        self.constant_bytes = self.constant_bytes.saturating_add(bytes);
        self.constants.push(contents);
        Slot(self.first_constant + self.constants.len() as u32 - 1)
    }

    fn launch(&mut self, source: &dyn fmt::Display, options: &str, kernel: &KernelDescriptor) {
        let (source, options, kernel) = (source.to_string(), options.into(), OwnedDescriptor::new(kernel));
        self.steps.push(Emitted::Launch { source, options, kernel });
    }

    fn host(&mut self, operator: &str, version: u32, settings: &[u8]) {
        self.steps.push(Emitted::Host { operator: operator.into(), version, settings: settings.into() });
    }

    fn parameter(&mut self, name: &str, first_value: &[u8]) -> u32 {
        self.parameters.push((name.into(), first_value.into()));
        self.parameters.len() as u32 - 1
    }
}

/// Lets a lowering do its checks, and keeps nothing.
pub(super) struct Discard;

impl Emitter for Discard {
    fn constant(&mut self, _: usize, _: &mut dyn FnMut(&mut [u8])) -> Slot {
        Slot(u32::MAX)
    }

    fn launch(&mut self, _: &dyn fmt::Display, _: &str, _: &KernelDescriptor) {}

    fn host(&mut self, _: &str, _: u32, _: &[u8]) {}

    fn parameter(&mut self, _: &str, _: &[u8]) -> u32 {
        0
    }
}
