//! One launch of a plan, as bindings, uniform blocks and dispatches.
//!
//! A launch's first argument says which bytes it may touch through each buffer. The others go into its uniform block,
//! behind a header; `docs/plans.md` has the layout.

use std::ops::Range;

use bamako::core::{Argument, KernelDescriptor, PlanError, Slot, WorkGroup};

use crate::{Device, Error, Result, driver::ProgramName};

/// The most work-groups along an axis that OpenGL ES promises, and that a Mali takes.
const MAX_GROUPS: usize = 65_535;

/// The first group of a dispatch and the base-2 logarithms of a group's sides, each in a vector of four words.
const HEADER_BYTES: usize = 32;

const MALFORMED: PlanError = PlanError::Malformed("launch of a shader");

pub(super) struct Launch {
    pub program: ProgramName,
    /// In the order of their bindings.
    pub buffers: Vec<BufferUse>,
    pub dispatches: Vec<Dispatch>,
}

pub(super) struct BufferUse {
    pub slot: Slot,
    /// What may be touched, and the argument's offset, both from the start of the slot's contents.
    pub bytes: Range<usize>,
    pub offset: u32,
    pub is_written: bool,
    /// The byte of each uniform block at which the offset lies.
    pub place: usize,
}

pub(super) struct Dispatch {
    /// Its uniform block, within the pipeline's buffer of them.
    pub block: Range<usize>,
    pub groups: [u32; 3],
}

impl Launch {
    /// Appends its uniform blocks to `blocks`.
    pub fn new(program: ProgramName, kernel: &KernelDescriptor, device: &Device, blocks: &mut Vec<u8>) -> Result<Self> {
        let (buffers, mut block) = arguments(kernel).ok_or(MALFORMED)?;
        let is_shifted = |group: &WorkGroup| group.0.iter().all(|side| side.is_power_of_two());
        let (items, group) = kernel.window.items().ok().zip(kernel.work_group.filter(is_shifted)).ok_or(MALFORMED)?;
        for (what, needs, limit) in [
            ("storage buffers", buffers.len(), device.max_buffers),
            ("items in a work-group", group.items(), device.info.group_limits.items),
        ] {
            if needs > limit {
                return Err(Error::Limit { shader: kernel.entry.into(), what, needs, limit });
            }
        }
        let mut dispatches = Vec::new();
        for (first, groups) in pieces([0, 1, 2].map(|axis| items[axis].div_ceil(group.0[axis]))) {
            let [x, y, z] = group.0.map(usize::ilog2);
            block[..HEADER_BYTES].copy_from_slice(bytemuck::cast_slice(&[first[0], first[1], first[2], 0, x, y, z, 0]));
            let start = blocks.len().next_multiple_of(device.uniform_alignment);
            blocks.resize(start, 0);
            blocks.extend(&block);
            dispatches.push(Dispatch { block: start..blocks.len(), groups });
        }
        Ok(Self { program, buffers, dispatches })
    }
}

/// The buffers, and the uniform block with room for its header.
fn arguments(kernel: &KernelDescriptor) -> Option<(Vec<BufferUse>, Vec<u8>)> {
    let [Argument::Scalar(reaches), rest @ ..] = &kernel.arguments[..] else { return None };
    let mut reaches = reaches.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word));
    let (mut buffers, mut block) = (Vec::new(), vec![0; HEADER_BYTES]);
    for argument in rest {
        match *argument {
            // Its offset follows.
            Argument::Buffer(_) => {}
            Argument::Offset(slot, offset) => {
                let mut next_byte = || offset.checked_add_signed(reaches.next()?).map(|byte| byte as usize);
                let (bytes, is_written) = (next_byte()?..next_byte()?, reaches.next()? != 0);
                buffers.push(BufferUse { slot, bytes, offset, is_written, place: block.len() });
                block.extend(offset.to_le_bytes());
            }
            Argument::Scalar(bytes) => block.extend(bytes),
            _ => return None,
        }
    }
    block.resize(block.len().next_multiple_of(16), 0);
    Some((buffers, block))
}

/// The first group and the number of groups of each dispatch that a grid takes.
fn pieces([x, y, z]: [usize; 3]) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    let along = |groups: usize| {
        (0..groups).step_by(MAX_GROUPS).map(move |first| (first as u32, (groups - first).min(MAX_GROUPS) as u32))
    };
    along(z).flat_map(move |z| along(y).flat_map(move |y| along(x).map(move |x| ([x.0, y.0, z.0], [x.1, y.1, z.1]))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_dispatch_has_more_groups_on_an_axis_than_a_mali_takes() {
        let all = |groups| pieces(groups).collect::<Vec<_>>();
        assert_eq!(all([65_535, 2, 1]), [([0, 0, 0], [65_535, 2, 1])]);
        assert_eq!(all([3, 65_536, 1]), [([0, 0, 0], [3, 65_535, 1]), ([0, 65_535, 0], [3, 1, 1])]);
        assert_eq!(all([3, 0, 1]), []);
    }
}
