//! From fused layers to a plan: where each tensor lies, which layers run, and their launches.

mod arena;
mod emitter;
mod placement;
mod schedule;
pub(crate) mod separable;
mod weights;
mod writer;

use bytes::Bytes;

pub(crate) use arena::Arena;
use bamako::Tuning;
use bamako_core::{Choice, DeviceInfo, TensorInfo};
use bamako_kernels::{Expression, Layer, Op, Operand};
pub(crate) use schedule::schedule;
pub(crate) use writer::write_plan;

use crate::Error;

/// The memory that a tensor lies in.
#[derive(Clone, Debug)]
pub(crate) enum Storage {
    Input(usize),
    Output(usize),
    /// A block of the arena. The number only tells blocks apart.
    Block(usize),
    Constant(Bytes),
}

/// A tensor, with its offset from the start of its storage.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub storage: Storage,
    pub info: TensorInfo,
}

impl Place {
    fn with_info(&self, info: TensorInfo) -> Self {
        Self { storage: self.storage.clone(), info }
    }

    fn operand(&self) -> Operand<'_> {
        match &self.storage {
            Storage::Constant(data) => Operand::constant(self.info, data),
            _ => self.info.into(),
        }
    }

    /// Whether two tensors of one shape are the same memory, element for element.
    fn coincides(&self, other: &Self) -> bool {
        let same_storage = match (&self.storage, &other.storage) {
            (Storage::Output(a), Storage::Output(b)) | (Storage::Block(a), Storage::Block(b)) => a == b,
            _ => false,
        };
        let (a, b) = (&self.info, &other.info);
        let same_steps = (0..a.rank()).all(|axis| a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis]);
        same_storage && a.offset() == b.offset() && same_steps
    }
}

/// A layer that runs on the device, with the places of its tensors.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub layer: String,
    /// The name of the tensor that it writes.
    pub tensor: String,
    pub op: Op,
    /// The operator's inputs, and then the tail's.
    pub operands: Vec<Place>,
    pub arity: usize,
    pub tail: Expression,
    pub output: Place,
}

impl Task {
    pub fn operands(&self) -> Vec<Operand<'_>> {
        self.operands.iter().map(Place::operand).collect()
    }

    /// The layer over this task's own [`Task::operands`].
    pub fn as_layer<'a>(&'a self, operands: &'a [Operand<'a>]) -> Result<Layer<'a>, Error> {
        let (inputs, sides) = operands.split_at(self.arity);
        Layer::fused(self.op.operator(), inputs, self.tail.clone(), sides, self.output.info)
            .map_err(|cause| self.error(cause))
    }

    pub fn choice(&self, tuning: &Tuning, device: &DeviceInfo) -> Result<Option<Choice>, Error> {
        Ok(tuning.get(device, self.as_layer(&self.operands())?.key()))
    }

    fn error(&self, cause: bamako_kernels::Error) -> Error {
        Error::Node { node: self.layer.clone(), operator: self.op.operator().name(), cause }
    }
}
