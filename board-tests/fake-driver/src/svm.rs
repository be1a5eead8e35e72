//! Shared virtual memory.

use crate::codes::*;
use crate::ffi::{Handle, In, Out, Result, status_calls};
use crate::memory::Pages;
use crate::queue::{Command, Ticket};
use crate::state::{State, enter};

const FINE_GRAIN: u64 = 1 << 10;

pub struct Allocation {
    _pages: Pages,
    pub size: usize,
    pub fine: bool,
    pub mappings: usize,
    pub last_launch: Option<Ticket>,
}

impl State {
    /// The allocation that holds an address, and where it starts.
    pub fn svm_at(&mut self, address: usize) -> Option<(usize, &mut Allocation)> {
        let (&start, allocation) = self.svm.range_mut(..=address).next_back()?;
        (address < start + allocation.size).then_some((start, allocation))
    }
}

#[unsafe(no_mangle)]
extern "system" fn clSVMAlloc(context: Handle, flags: u64, size: usize, _alignment: u32) -> usize {
    let address = enter("clSVMAlloc", |mut state| {
        state.contexts.get(context)?;
        state.check_size(size)?;
        let fine = flags & FINE_GRAIN != 0;
        let offered = state.is_version_2() && state.device()?.svm_capabilities & (1 << u8::from(fine)) != 0;
        state.require(offered, INVALID_OPERATION, "this kind of SVM is not offered")?;
        let pages = Pages::zeroed(size)?;
        let address = pages.address;
        state.svm.insert(address, Allocation { _pages: pages, size, fine, mappings: 0, last_launch: None });
        Ok(address)
    });
    address.unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "system" fn clSVMFree(_context: Handle, address: usize) {
    let _: Result = enter("clSVMFree", |mut state| match state.svm.remove(&address) {
        Some(freed) => {
            let idle = freed.last_launch.is_none_or(|launch| launch.is_complete());
            state.require(idle, INVALID_OPERATION, "SVM was freed while a launch that uses it was in flight")
        }
        None => state.require(address == 0, INVALID_VALUE, "clSVMFree got an unknown address"),
    });
}

status_calls! {
    fn clEnqueueSVMMap(
        state, queue: Handle, blocking: u32, _flags: u64, address: usize, size: usize,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let command = Command(queue, count, waits, event);
        command.check(&mut state)?;
        let found = state.svm_at(address).filter(|(start, whole)| size > 0 && size <= start + whole.size - address);
        let mapped = found.map(|(_, whole)| whole.mappings += 1).is_some();
        state.require(mapped, INVALID_VALUE, "an SVM mapping is empty or leaves its allocation")?;
        command.finish(state, blocking)
    }

    fn clEnqueueSVMUnmap(state, queue: Handle, address: usize, count: u32, waits: In<Handle>, event: Out<Handle>) {
        let command = Command(queue, count, waits, event);
        command.check(&mut state)?;
        let found = state.svm_at(address).filter(|(_, whole)| whole.mappings > 0);
        let unmapped = found.map(|(_, whole)| whole.mappings -= 1).is_some();
        state.require(unmapped, INVALID_VALUE, "SVM that is not mapped was unmapped")?;
        command.finish(state, 0)
    }
}
