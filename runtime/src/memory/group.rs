use std::{
    ops::RangeInclusive,
    sync::{Arc, Mutex},
};

use bamako_core::TensorInfo;

use super::arena::place_tensors;
use crate::{Buffer, Context, Result, Tensor, sync::lock};

/// Working memory shared by networks and functions that run in turn. It is as large as its largest member needs.
///
/// Members may run on any thread or queue: their runs are then put in order, not overlapped. When a new member makes
/// the pool grow, the others move over at their next run; load the largest first to avoid that.
#[derive(Clone, Debug)]
pub struct MemoryGroup {
    context: Context,
    buffers: Arc<Mutex<Vec<Buffer>>>,
}

impl MemoryGroup {
    /// A group with no memory yet.
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), buffers: Arc::default() }
    }

    /// The size of the pool.
    pub fn bytes(&self) -> u64 {
        lock(&self.buffers).iter().map(|buffer| buffer.bytes() as u64).sum()
    }

    /// Tensors in the pool, for passing results from function to function. Each comes with the steps, by any numbering,
    /// from its first writer to its last reader; tensors whose steps do not meet share memory.
    ///
    /// Their contents are undefined at first, and after any other member of the group has run.
    ///
    /// ```
    /// use bamako::{Context, DataType, MemoryGroup, TensorInfo};
    ///
    /// let group = MemoryGroup::new(&Context::new()?);
    /// let kilobyte = TensorInfo::new(&[256], DataType::F32)?;
    /// let tensors = group.tensors(&[(kilobyte, 0..=1), (kilobyte, 1..=2), (kilobyte, 2..=3)])?;
    /// assert_eq!((tensors.len(), group.bytes()), (3, 2048));
    /// # Ok::<(), bamako::Error>(())
    /// ```
    pub fn tensors(&self, wanted: &[(TensorInfo, RangeInclusive<usize>)]) -> Result<Vec<Tensor>> {
        let reserve = &mut |index, bytes| self.reserve(&self.context, index, bytes);
        let placed = place_tensors(wanted, self.context.device().max_allocation, reserve)?;
        placed.iter().map(|(buffer, info)| Tensor::in_buffer(buffer, *info)).collect()
    }

    /// The pool's buffer at `index`, grown to `bytes`. A member asks for its buffers in order, from 0.
    pub(crate) fn reserve(&self, context: &Context, index: usize, bytes: usize) -> Result<Buffer> {
        context.check_owns(&self.context, "memory group")?;
        let mut buffers = lock(&self.buffers);
        match buffers.get_mut(index) {
            Some(buffer) if buffer.bytes() >= bytes => {}
            Some(buffer) => *buffer = Buffer::undefined(context, bytes)?,
            None => buffers.push(Buffer::undefined(context, bytes)?),
        }
        Ok(buffers[index].clone())
    }

    pub(crate) fn current(&self, index: usize) -> Buffer {
        lock(&self.buffers)[index].clone()
    }
}
