//! One launch of a plan, as bindings, uniforms and dispatches.
//!
//! A launch's first argument says which bytes it may touch through each buffer. The others go into its uniform words,
//! behind a header; `docs/plans.md` has the layout.

use std::ops::Range;

use bamako::core::{Argument, KernelDescriptor, PlanError, Slot, WorkGroup, heapless};

use super::Slots;
use crate::{
    Device, Error, Result, Scheduler,
    driver::{BufferName, Current, MAX_BUFFERS, ProgramName},
    hazards::Access,
};

/// The most work-groups along an axis that OpenGL ES promises, and that a Mali takes.
const MAX_GROUPS: usize = 65_535;

/// The header has the first group of a dispatch, and the base-2 logarithms of a group's sides, each in a vector of four.
const FIRST_GROUP: Range<usize> = 0..3;
const GROUP_BITS: Range<usize> = 4..7;
const HEADER_WORDS: usize = 8;

const MALFORMED: PlanError = PlanError::Malformed("launch of a shader");

pub(super) struct Launch {
    program: ProgramName,
    /// In the order of their bindings.
    buffers: Vec<BufferUse>,
    words: Vec<i32>,
    /// Along x, y and z.
    groups: [usize; 3],
}

struct BufferUse {
    slot: Slot,
    /// What may be touched, and the argument's offset, both from the start of the slot's contents.
    bytes: Range<usize>,
    offset: u32,
    is_written: bool,
    /// The word that tells the shader the offset.
    word: usize,
}

/// What a run has bound so far, so that it is not bound again.
#[derive(Default)]
pub(super) struct Bound {
    program: Option<ProgramName>,
    buffers: [Option<BufferName>; MAX_BUFFERS],
}

impl Launch {
    pub fn new(program: ProgramName, kernel: &KernelDescriptor, device: &Device) -> Result<Self> {
        let (buffers, mut words) = arguments(kernel).ok_or(MALFORMED)?;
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
        words[GROUP_BITS].copy_from_slice(&group.0.map(|side| side.ilog2() as i32));
        Ok(Self { program, buffers, words, groups: [0, 1, 2].map(|axis| items[axis].div_ceil(group.0[axis])) })
    }

    pub fn enqueue(&mut self, gl: &Current, scheduler: Scheduler, slots: &Slots, bound: &mut Bound) -> Result<()> {
        let mut accesses = heapless::Vec::<Access, MAX_BUFFERS>::new();
        for (index, used) in self.buffers.iter().enumerate() {
            let (buffer, start) = slots.place(used.slot)?;
            if bound.buffers[index].replace(buffer.name()) != Some(buffer.name()) {
                gl.bind_storage(index, buffer.name());
            }
            if !slots.is_constant(used.slot) {
                let bytes = start + used.bytes.start..start + used.bytes.end;
                accesses.extend([Access { buffer: buffer.name().0.get(), bytes, is_written: used.is_written }]);
            }
            buffer.use_in(scheduler.launches() + 1);
            self.words[used.word] = (start + used.offset as usize) as i32;
        }
        scheduler.admit(gl, &accesses);
        if bound.program.replace(self.program) != Some(self.program) {
            gl.use_program(self.program);
        }
        for (first, groups) in pieces(self.groups) {
            self.words[FIRST_GROUP].copy_from_slice(&first.map(u32::cast_signed));
            gl.dispatch(&self.words, groups);
        }
        Ok(())
    }
}

/// The buffers, and the uniform words with room for the header and the offsets.
fn arguments(kernel: &KernelDescriptor) -> Option<(Vec<BufferUse>, Vec<i32>)> {
    fn words_of(bytes: &[u8]) -> impl Iterator<Item = i32> {
        bytes.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word))
    }
    let [Argument::Scalar(reaches), rest @ ..] = &kernel.arguments[..] else { return None };
    let (mut reaches, mut buffers, mut words) = (words_of(reaches), Vec::new(), vec![0; HEADER_WORDS]);
    for argument in rest {
        match *argument {
            // Its offset follows.
            Argument::Buffer(_) => {}
            Argument::Offset(slot, offset) => {
                let mut next_byte = || offset.checked_add_signed(reaches.next()?).map(|byte| byte as usize);
                let (bytes, is_written) = (next_byte()?..next_byte()?, reaches.next()? != 0);
                buffers.push(BufferUse { slot, bytes, offset, is_written, word: words.len() });
                words.push(0);
            }
            Argument::Scalar(bytes) => words.extend(words_of(bytes)),
            _ => return None,
        }
    }
    words.resize(words.len().next_multiple_of(4), 0);
    Some((buffers, words))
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
