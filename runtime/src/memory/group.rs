use std::sync::{Arc, Mutex};

use crate::{Buffer, Context, Result, sync::lock};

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

    /// The pool's buffer at `index`, grown to `bytes`. A member asks for its buffers in order, from 0.
    pub(crate) fn reserve(&self, context: &Context, index: usize, bytes: usize) -> Result<Buffer> {
        context.check_owns(&self.context, "memory group")?;
        let mut buffers = lock(&self.buffers);
        match buffers.get_mut(index) {
            Some(buffer) if buffer.bytes() >= bytes => {}
            Some(buffer) => *buffer = Buffer::scratch(context, bytes)?,
            None => buffers.push(Buffer::scratch(context, bytes)?),
        }
        Ok(buffers[index].clone())
    }

    pub(crate) fn current(&self, index: usize) -> Buffer {
        lock(&self.buffers)[index].clone()
    }
}
