//! Programs, from source and from the driver's binaries.

use glow::HasContext;

use super::{Current, failed};
use crate::{Error, Result};

pub(crate) type ProgramName = glow::NativeProgram;

/// A program that the driver may still be building, on threads of its own.
pub(crate) struct Building {
    program: ProgramName,
    shader: glow::NativeShader,
}

impl Current<'_> {
    pub fn start_building(&self, source: &str) -> Result<Building> {
        // SAFETY: the context is current, and these objects are new. Building runs nothing.
        unsafe {
            let shader = self.gl.create_shader(glow::COMPUTE_SHADER).map_err(failed("glCreateShader"))?;
            let program = self.gl.create_program().map_err(failed("glCreateProgram"))?;
            self.gl.shader_source(shader, source);
            self.gl.compile_shader(shader);
            self.gl.attach_shader(program, shader);
            self.gl.program_binary_retrievable_hint(program, true);
            self.gl.link_program(program);
            Ok(Building { program, shader })
        }
    }

    /// Waits for the program. `name` is for the error.
    pub fn finish_building(&self, Building { program, shader }: Building, name: &str) -> Result<ProgramName> {
        // SAFETY: the context is current, and `start_building` made these objects.
        unsafe {
            let log = || self.gl.get_shader_info_log(shader) + &self.gl.get_program_info_log(program);
            let failure = (!self.gl.get_program_link_status(program)).then(log);
            self.gl.detach_shader(program, shader);
            self.gl.delete_shader(shader);
            failure.map_or(Ok(program), |log| {
                self.delete_program(program);
                Err(Error::Build { shader: name.into(), log })
            })
        }
    }

    /// The program of what [`Current::binary_of`] gave, if the driver still takes it.
    pub fn program_from(&self, binary: &[u8]) -> Option<ProgramName> {
        let (format, buffer) = binary.split_first_chunk()?;
        let binary = glow::ProgramBinary { format: u32::from_le_bytes(*format), buffer: buffer.into() };
        // SAFETY: the context is current. The binary has passed its checksum, and names this driver.
        unsafe {
            let program = self.gl.create_program().ok()?;
            let is_known = self.checked("glProgramBinary", || self.gl.program_binary(program, &binary)).is_ok();
            if is_known && self.gl.get_program_link_status(program) {
                return Some(program);
            }
            self.delete_program(program);
            None
        }
    }

    /// The number of the binary's format, and then its bytes. It is empty if the driver has no such format.
    pub fn binary_of(&self, program: ProgramName) -> Vec<u8> {
        if self.limit(glow::NUM_PROGRAM_BINARY_FORMATS) == 0 {
            return Vec::new();
        }
        // SAFETY: the context is current, and the program is linked.
        let binary = self.checked("glGetProgramBinary", || unsafe { self.gl.get_program_binary(program) });
        binary.ok().flatten().map(|it| [&it.format.to_le_bytes()[..], &it.buffer].concat()).unwrap_or_default()
    }

    pub fn delete_program(&self, program: ProgramName) {
        // SAFETY: the context is current, and the driver keeps the program for the work that is queued.
        unsafe { self.gl.delete_program(program) }
    }
}
