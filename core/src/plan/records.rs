//! The records of a plan. They borrow from the plan's bytes, or from the compiler that is about to write them.

use super::Control;
use crate::{Argument, KernelDescriptor, Slot, TensorInfo};

/// The most inputs that a host step can have.
pub const MAX_HOST_OPERANDS: usize = 8;

/// OpenCL C or GLSL source, and optionally what one driver compiled from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Program<'a> {
    /// The whole source.
    pub source: &'a str,
    /// Build options.
    pub options: &'a str,
    /// The driver's binary, or nothing.
    pub binary: &'a [u8],
    /// The identity of the driver and device that made the binary. Any other must build the source.
    pub built_by: &'a str,
}

impl<'a> Program<'a> {
    /// A program with no binary.
    pub const fn new(source: &'a str, options: &'a str) -> Self {
        Self { source, options, binary: &[], built_by: "" }
    }
}

/// What a buffer is for. The numbers are those of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BufferKind {
    /// Constants, filled from the plan.
    Weights = 0,
    /// Inner tensors. Nothing in it lives from one run to the next, so networks that run in turn can share it.
    Arena = 1,
    /// One input, which can be rebound.
    Input = 2,
    /// One output, which can be rebound.
    Output = 3,
    /// Memory that starts as zeros, and keeps its contents from one run to the next.
    State = 4,
}

/// The buffer behind one [`Slot`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer<'a> {
    /// What it is for.
    pub kind: BufferKind,
    /// Its size, which may be 0.
    pub bytes: usize,
    /// All of its bytes if it holds weights, and none otherwise.
    pub contents: &'a [u8],
}

impl<'a> Buffer<'a> {
    /// A buffer with undefined contents.
    pub const fn new(kind: BufferKind, bytes: usize) -> Self {
        Self { kind, bytes, contents: &[] }
    }

    /// A buffer of constants.
    pub const fn weights(contents: &'a [u8]) -> Self {
        Self { kind: BufferKind::Weights, bytes: contents.len(), contents }
    }
}

/// A tensor inside a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    /// The buffer.
    pub slot: Slot,
    /// The tensor, with its offset from the start of the buffer.
    pub info: TensorInfo,
}

/// An input or output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Port<'a> {
    /// Its name in the source model.
    pub name: &'a str,
    /// Where it lies.
    pub region: Region,
}

impl<'a> Port<'a> {
    /// Gives `region` a name.
    pub const fn new(name: &'a str, region: Region) -> Self {
        Self { name, region }
    }
}

/// An input whose values were needed while compiling. The steps are right only for these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompiledInput<'a> {
    /// Its number in the model's order.
    pub index: usize,
    /// Its little-endian bytes, in row-major order.
    pub values: &'a [u8],
}

impl<'a> CompiledInput<'a> {
    /// Fixes the input with this index.
    pub const fn new(index: usize, values: &'a [u8]) -> Self {
        Self { index, values }
    }
}

/// Bytes with a name: a per-run parameter with its first value, or an entry of the application's metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named<'a> {
    /// The name.
    pub name: &'a str,
    /// The bytes.
    pub value: &'a [u8],
}

/// An operator that runs on the CPU.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HostCall<'a> {
    /// The operator's name.
    pub operator: &'a str,
    /// The version of its settings' encoding.
    pub version: u32,
    /// Its settings.
    pub settings: &'a [u8],
    /// What it reads. It writes the step's output.
    pub inputs: heapless::Vec<Region, MAX_HOST_OPERANDS>,
}

impl<'a> HostCall<'a> {
    #[doc(hidden)] // For the lowering.
    pub fn new(
        operator: &'a str,
        version: u32,
        settings: &'a [u8],
        inputs: heapless::Vec<Region, MAX_HOST_OPERANDS>,
    ) -> Self {
        Self { operator, version, settings, inputs }
    }
}

/// What a step does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Action<'a> {
    /// Enqueues a kernel of the program with this index.
    Launch(u32, KernelDescriptor<'a>),
    /// Waits for the device, and computes on the CPU.
    Host(HostCall<'a>),
    /// Marks a part of a branch or a loop. It writes nothing, and its step's output is its condition or is empty.
    Control(Control),
}

/// One launch, host call or control. A layer is one step, or several in a row with the same output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The names of the source model's nodes that it computes, joined by ` + `.
    pub layer: &'a str,
    /// The kind of operator, such as `conv2d`.
    pub operator: &'a str,
    /// The tensor that its layer writes, named as in the source model.
    pub output: Port<'a>,
    /// Arithmetic operations; a multiply-add counts as two.
    pub operations: u64,
    /// The bytes that it must read and write at least once.
    pub traffic: u64,
    /// What it does.
    pub action: Action<'a>,
}

impl<'a> Step<'a> {
    /// A step whose cost is not known.
    pub const fn new(layer: &'a str, operator: &'a str, output: Port<'a>, action: Action<'a>) -> Self {
        Self { layer, operator, output, operations: 0, traffic: 0, action }
    }

    /// Whether it names a slot that is `wanted`, other than by writing its output there.
    #[doc(hidden)] // For the runtime and the plan writer.
    pub fn uses(&self, wanted: &dyn Fn(Slot) -> bool) -> bool {
        match &self.action {
            Action::Launch(_, kernel) => {
                kernel.arguments.iter().any(|argument| matches!(*argument, Argument::Buffer(slot) if wanted(slot)))
            }
            Action::Host(call) => call.inputs.iter().any(|input| wanted(input.slot)),
            Action::Control(control) => control.waits() && wanted(self.output.region.slot),
        }
    }

    /// Its control, if it is one.
    pub const fn control(&self) -> Option<Control> {
        if let Action::Control(control) = self.action { Some(control) } else { None }
    }
}
