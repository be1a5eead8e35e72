//! All of a context's state that this crate changes, so that a borrowed context gets it back.

use glow::HasContext;

use super::{Current, MAX_BUFFERS};

/// A kind of indexed binding: its target, and the names of its buffer, start and size.
type Indexed = [u32; 4];

const STORAGE: Indexed = [
    glow::SHADER_STORAGE_BUFFER,
    glow::SHADER_STORAGE_BUFFER_BINDING,
    glow::SHADER_STORAGE_BUFFER_START,
    glow::SHADER_STORAGE_BUFFER_SIZE,
];
const UNIFORM: Indexed =
    [glow::UNIFORM_BUFFER, glow::UNIFORM_BUFFER_BINDING, glow::UNIFORM_BUFFER_START, glow::UNIFORM_BUFFER_SIZE];

/// Binding to an index changes the plain binding of its target too.
const PLAIN: [[u32; 2]; 3] =
    [[STORAGE[0], STORAGE[1]], [UNIFORM[0], UNIFORM[1]], [glow::COPY_WRITE_BUFFER, glow::COPY_WRITE_BUFFER_BINDING]];

pub(super) struct Bindings {
    program: Option<glow::Program>,
    plain: [Option<glow::Buffer>; PLAIN.len()],
    /// The buffer, start and size at each index.
    storage: [[i32; 3]; MAX_BUFFERS],
    uniform: [i32; 3],
}

impl Current<'_> {
    pub(super) fn bindings(&self) -> Bindings {
        // SAFETY: the context is current, and each of these has a single value. OpenGL ES 3.1 has at least 4 storage
        // bindings, and asking beyond them is prevented.
        unsafe {
            let count = self.limit(glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS);
            let range = |[_, names @ ..]: Indexed, index: usize| {
                names.map(|name| self.gl.get_parameter_indexed_i64(name, index as u32) as i32)
            };
            Bindings {
                program: self.gl.get_parameter_program(glow::CURRENT_PROGRAM),
                plain: PLAIN.map(|[_, name]| self.gl.get_parameter_buffer(name)),
                storage: std::array::from_fn(|index| if index < count { range(STORAGE, index) } else { [0; 3] }),
                uniform: range(UNIFORM, 0),
            }
        }
    }

    pub(super) fn restore(&self, bindings: &Bindings) {
        // SAFETY: the context is current, and these are the objects that the application had bound a moment ago.
        unsafe {
            let bind = |[target, ..]: Indexed, index: usize, [name, start, size]: [i32; 3]| {
                let buffer = std::num::NonZeroU32::new(name as u32).map(glow::NativeBuffer);
                match size {
                    0 => self.gl.bind_buffer_base(target, index as u32, buffer),
                    _ => self.gl.bind_buffer_range(target, index as u32, buffer, start, size),
                }
            };
            let count = self.limit(glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS);
            bindings.storage.iter().take(count).enumerate().for_each(|(index, &range)| bind(STORAGE, index, range));
            bind(UNIFORM, 0, bindings.uniform);
            PLAIN.iter().zip(bindings.plain).for_each(|(&[target, _], buffer)| self.gl.bind_buffer(target, buffer));
            self.gl.use_program(bindings.program);
        }
    }
}
