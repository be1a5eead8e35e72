//! All of a context's state that this crate changes, so that a borrowed context gets it back.

use std::num::NonZeroU32;

use glow::HasContext;

use super::{Current, MAX_BUFFERS};

/// Each target, with the name by which its buffer is asked for. Binding to an index changes the plain binding too.
const TARGETS: [[u32; 2]; 2] = [
    [glow::SHADER_STORAGE_BUFFER, glow::SHADER_STORAGE_BUFFER_BINDING],
    [glow::COPY_WRITE_BUFFER, glow::COPY_WRITE_BUFFER_BINDING],
];

const RANGE: [u32; 3] =
    [glow::SHADER_STORAGE_BUFFER_BINDING, glow::SHADER_STORAGE_BUFFER_START, glow::SHADER_STORAGE_BUFFER_SIZE];

pub(super) struct Bindings {
    program: Option<glow::Program>,
    plain: [Option<glow::Buffer>; TARGETS.len()],
    /// The buffer, start and size at each storage index that the driver has.
    storage: [Option<[i32; 3]>; MAX_BUFFERS],
}

impl Current<'_> {
    pub(super) fn bindings(&self) -> Bindings {
        let count = self.limit(glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS);
        // SAFETY: the context is current, and each of these has a single value.
        unsafe {
            let range = |index: usize| RANGE.map(|name| self.gl.get_parameter_indexed_i64(name, index as u32) as i32);
            Bindings {
                program: self.gl.get_parameter_program(glow::CURRENT_PROGRAM),
                plain: TARGETS.map(|[_, name]| self.gl.get_parameter_buffer(name)),
                storage: std::array::from_fn(|index| (index < count).then(|| range(index))),
            }
        }
    }

    pub(super) fn restore(&self, bindings: &Bindings) {
        // SAFETY: the context is current, and these are the objects that the application had bound a moment ago.
        unsafe {
            for (index, &[name, start, size]) in (0..).zip(bindings.storage.iter().flatten()) {
                let buffer = NonZeroU32::new(name as u32).map(glow::NativeBuffer);
                match size {
                    0 => self.gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, index, buffer),
                    _ => self.gl.bind_buffer_range(glow::SHADER_STORAGE_BUFFER, index, buffer, start, size),
                }
            }
            TARGETS.iter().zip(bindings.plain).for_each(|(&[target, _], buffer)| self.gl.bind_buffer(target, buffer));
            if self.gl.get_parameter_program(glow::CURRENT_PROGRAM) != bindings.program {
                // One that the application had deleted has gone for good, now that it is out of use.
                self.gl.use_program(bindings.program.filter(|&program| self.gl.is_program(program)));
            }
        }
    }
}
