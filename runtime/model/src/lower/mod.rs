//! From fused layers to a plan: where each tensor lies, which layers run, and their launches.
//!
//! `placement.rs` gives each tensor a storage and strides, so that views and concatenations need no copy.
//! `schedule/` lists the tasks that are left to run, and `separable.rs` joins some pairs of them. `writer.rs` lowers
//! each task into the runtime's launch list, which plans the memory once it has them all, and writes the plan.
//! `owned.rs` lets it free each constant once that is packed. For run-time lengths, `concat.rs` finds where the parts of
//! a concatenation go, and `alternatives.rs` gives a layer further kernels for short inputs.
//! `sharing.rs` picks kernels whose weights other networks can use too. `gles.rs` lists what OpenGL ES cannot run.

mod alternatives;
mod concat;
mod gles;
mod owned;
mod placement;
mod schedule;
pub(crate) mod separable;
mod sharing;
mod writer;

pub(crate) use alternatives::at_tuned_size;
use bamako::launch_list::{Lifetimes, Storage};
use bamako_core::{
    MAX_TENSOR_BYTES, TensorInfo,
    plan::Control,
    size::{Lengths, SizeId},
};
use bamako_kernels::{Expression, Layer, Op, Operand};
pub(crate) use gles::check_for_gles;
pub(crate) use owned::OwnedTask;
pub(crate) use schedule::schedule;
pub(crate) use writer::{live_bytes_for, write_plan};

use crate::Error;

/// A tensor, with its offset from the start of its storage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place<'g> {
    pub storage: Storage<'g>,
    pub info: TensorInfo,
    /// How a run moves it, if it lies behind a part of a concatenation that has a run-time length.
    pub shift: Option<Shift>,
}

/// A distance of `length * step + rest` bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shift {
    length: SizeId,
    step: i64,
    rest: i64,
    /// The size of the storage within which the tensor moves.
    room: usize,
}

impl<'g> Place<'g> {
    fn new(storage: Storage<'g>, info: TensorInfo) -> Self {
        Self { storage, info, shift: None }
    }

    fn with_info(&self, info: TensorInfo) -> Self {
        Self { info, ..*self }
    }

    fn with_lengths(&self, lengths: Lengths) -> Self {
        self.with_info(self.info.with_lengths(lengths))
    }

    /// Whether both lie in one storage that layers write.
    fn shares_storage(&self, other: &Self) -> bool {
        match (&self.storage, &other.storage) {
            (Storage::Output(a), Storage::Output(b))
            | (Storage::Block(a), Storage::Block(b))
            | (Storage::State(a), Storage::State(b)) => a == b,
            _ => false,
        }
    }

    fn operand(&self) -> Operand<'g> {
        match self.storage {
            Storage::Constant(data) => Operand::constant(self.info, data),
            _ => self.info.into(),
        }
    }

    /// Whether two tensors of one shape are the same memory, element for element.
    fn coincides(&self, other: &Self) -> bool {
        let (a, b) = (&self.info, &other.info);
        let same_steps = (0..a.rank()).all(|axis| a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis]);
        self.shares_storage(other) && self.shift == other.shift && a.offset() == b.offset() && same_steps
    }
}

/// A layer that runs on the device, with the places of its tensors.
#[derive(Clone, Debug)]
pub(crate) struct Task<'g> {
    pub layer: String,
    /// The name of the tensor that it writes.
    pub tensor: String,
    pub op: Op,
    /// The operator's inputs, and then the tail's.
    pub operands: Vec<Place<'g>>,
    pub arity: usize,
    pub tail: Expression,
    pub output: Place<'g>,
    /// If it is one, the task computes nothing, and its operand is the condition.
    pub control: Option<Control>,
}

impl Task<'_> {
    pub fn operands(&self) -> Vec<Operand<'_>> {
        self.operands.iter().map(Place::operand).collect()
    }

    /// The layer over this task's own [`Task::operands`].
    pub fn as_layer<'a>(&'a self, operands: &'a [Operand<'a>]) -> Result<Layer<'a>, Error> {
        let (inputs, sides) = operands.split_at(self.arity);
        Layer::fused(self.op.operator(), inputs, self.tail.clone(), sides, self.output.info)
            .map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: bamako_kernels::Error) -> Error {
        Error::Node { node: self.layer.clone(), operator: self.op.operator().name(), cause }
    }
}

/// The most bytes of inner tensors that are alive at once.
pub(crate) fn live_bytes(tasks: &[Task]) -> Result<u64, Error> {
    let mut lifetimes = Lifetimes::default();
    for (step, task) in tasks.iter().enumerate() {
        for place in task.operands.iter().chain([&task.output]) {
            if let Storage::Block(id) = place.storage {
                lifetimes.touch(id, place.info.buffer_bytes(), step);
            }
        }
    }
    Ok(lifetimes.place(MAX_TENSOR_BYTES)?.live_bytes)
}
