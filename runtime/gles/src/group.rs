use std::{cell::RefCell, ops::RangeInclusive, rc::Rc};

use bamako::{TensorInfo, backend::place_tensors};

use crate::{Buffer, Context, Result, Tensor};

/// Working memory shared by networks and functions that run in turn. It is as large as its largest member needs.
///
/// When a new member makes the pool grow, the others move over at their next run; load the largest first to avoid that.
#[derive(Clone, Debug)]
pub struct MemoryGroup {
    context: Context,
    buffers: Rc<RefCell<Vec<Buffer>>>,
}

impl MemoryGroup {
    /// A group with no memory yet.
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), buffers: Rc::default() }
    }

    /// The size of the pool.
    pub fn bytes(&self) -> u64 {
        self.buffers.borrow().iter().map(|buffer| buffer.bytes() as u64).sum()
    }

    /// Tensors in the pool, for passing results from function to function. Each comes with the steps, by any numbering,
    /// from its first writer to its last reader; tensors whose steps do not meet share memory.
    ///
    /// Their contents are undefined at first, and after any other member of the group has run.
    ///
    /// ```
    /// use bamako::{DataType, TensorInfo};
    ///
    /// let group = bamako_gles::MemoryGroup::new(&bamako_gles::Context::new()?);
    /// let row = TensorInfo::new(&[128], DataType::F32)?;
    /// let [first, last] = &group.tensors(&[(row, 0..=1), (row, 2..=3)])?[..] else { unreachable!() };
    /// assert_eq!((first.info(), group.bytes()), (last.info(), 512));
    /// # Ok::<(), bamako_gles::Error>(())
    /// ```
    pub fn tensors(&self, wanted: &[(TensorInfo, RangeInclusive<usize>)]) -> Result<Vec<Tensor>> {
        let limit = self.context.device().max_allocation;
        let placed = place_tensors(wanted, limit, &mut |index, bytes| self.reserve(&self.context, index, bytes))?;
        placed.iter().map(|(buffer, info)| Tensor::in_buffer(buffer, *info)).collect()
    }

    /// The pool's buffer at `index`, grown to `bytes`. A member asks for its buffers in order, from 0.
    pub(crate) fn reserve(&self, context: &Context, index: usize, bytes: usize) -> Result<Buffer> {
        context.check_owns(&self.context, "memory group")?;
        let mut buffers = self.buffers.borrow_mut();
        if buffers.get(index).is_none_or(|buffer| buffer.bytes() < bytes) {
            let replaced = index..buffers.len().min(index + 1);
            buffers.splice(replaced, [Buffer::undefined(context, bytes)?]);
        }
        Ok(buffers[index].clone())
    }
}
