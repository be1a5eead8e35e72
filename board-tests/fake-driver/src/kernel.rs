//! Kernels and their arguments.

use std::collections::BTreeMap;

use crate::backend::Real;
use crate::codes::*;
use crate::ffi::{Handle, In, Info, Out, Result, Text, create_calls, status_calls};
use crate::state::{State, was_handle};

pub struct Kernel {
    pub context: Handle,
    program: Handle,
    pub name: String,
    pub real: Option<Real>,
    /// Unknown for a kernel that a macro declares, unless it is really compiled.
    pub parameters: Option<usize>,
    pub arguments: BTreeMap<u32, Argument>,
    pub batch_modifier: i32,
}

#[derive(Clone)]
pub enum Argument {
    Buffer(Handle),
    Svm(usize),
    Local(usize),
    Bytes(Vec<u8>),
}

impl State {
    pub fn kernel_group_limit(&self) -> Result<usize> {
        Ok(self.device()?.max_work_group_size.min(self.settings.kernel_group_limit.unwrap_or(usize::MAX)))
    }

    fn set_argument(&mut self, kernel: Handle, index: u32, argument: Argument) -> Result {
        let exists = self.kernels.get(kernel)?.parameters.is_none_or(|count| (index as usize) < count);
        self.require(exists, INVALID_ARG_INDEX, "a kernel got more arguments than it takes")?;
        self.kernels.get_mut(kernel)?.arguments.insert(index, argument);
        Ok(())
    }
}

create_calls! {
    fn clCreateKernel(state, handle: Handle, name: Text) {
        let (name, program) = (name.read(), state.programs.get(handle)?);
        if !program.built {
            return Err(INVALID_PROGRAM_EXECUTABLE);
        }
        let (real, parameters) = match state.backend.as_ref().zip(program.real.as_ref()) {
            Some((backend, real)) => backend.kernel(real, &name).map(|(real, count)| (Some(real), Some(count)))?,
            None => (None, program.code.signatures().find(|(found, _)| *found == name).map(|(_, count)| count)),
        };
        let context = program.context;
        state.stats.compiles += u64::from(state.programs.get_mut(handle)?.code.compiled.insert(name.clone()));
        let arguments = BTreeMap::new();
        Ok(state.kernels.add(Kernel { context, program: handle, name, real, parameters, arguments, batch_modifier: 0 }))
    }
}

status_calls! {
    fn clSetKernelArg(state, kernel: Handle, index: u32, size: usize, value: In<u8>) {
        let argument = match value.list(size).try_into().map(usize::from_ne_bytes) {
            Ok(buffer) if was_handle(buffer) => state.buffers.get(buffer).map(|_| Argument::Buffer(buffer))?,
            _ if value.given() => Argument::Bytes(value.list(size).into()),
            _ => Argument::Local(size),
        };
        state.set_argument(kernel, index, argument)
    }

    fn clSetKernelArgSVMPointer(state, kernel: Handle, index: u32, address: usize) {
        let known = state.svm_at(address).is_some();
        state.require(known, INVALID_ARG_VALUE, "an SVM argument is in no allocation")?;
        state.set_argument(kernel, index, Argument::Svm(address))
    }

    fn clSetKernelExecInfo(state, kernel: Handle, key: u32, size: usize, value: In<u8>) {
        state.kernels.get(kernel)?;
        let controls = state.is_version_2() && state.has("cl_arm_scheduling_controls");
        match (key, value.list(size).try_into().map(i32::from_ne_bytes)) {
            (0x11B6, _) if state.is_version_2() => {} // SVM_PTRS
            (0x41E5, Ok(_)) if controls => {}         // WORKGROUP_BATCH_SIZE_ARM
            (0x41E6, Ok(modifier @ -31..=31)) if controls => state.kernels.get_mut(kernel)?.batch_modifier = modifier,
            _ => state.require(false, INVALID_VALUE, &format!("execution info {key:#x} or its value is not offered"))?,
        }
        Ok(())
    }

    fn clGetKernelInfo(state, handle: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        let kernel = state.kernels.get(handle)?;
        let info = match query {
            0x1190 => Info::text(&kernel.name),
            0x1191 => Info::uint(kernel.parameters.ok_or(INVALID_VALUE)? as u32),
            0x1192 => Info::uint(state.kernels.references(handle)),
            0x1193 => Info::size(kernel.context),
            0x1194 => Info::size(kernel.program),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }

    fn clGetKernelWorkGroupInfo(
        state, kernel: Handle, _device: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>,
    ) {
        let real = state.backend.as_ref().zip(state.kernels.get(kernel)?.real.as_ref());
        let required = real.map_or([0; 3], |(backend, kernel)| backend.required_group(kernel));
        let info = match query {
            0x11B0 => Info::size(state.kernel_group_limit()?),
            0x11B1 => Info::sizes(&required),
            0x11B2 | 0x11B4 => Info::ulong(0), // local and private memory
            0x11B3 => Info::size(state.device()?.preferred_work_group_multiple),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }

    fn clRetainKernel(state, kernel: Handle) {
        state.kernels.retain(kernel)
    }

    fn clReleaseKernel(state, kernel: Handle) {
        state.kernels.release(kernel)
    }
}
