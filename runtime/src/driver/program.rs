use std::{ffi::CString, ptr, sync::Arc};

use bamako_core::{Capabilities, GroupLimits};
use cl_sys::*;

use super::{ClContext, Memory, Raw, Trust, api::optional, call, check, create, list, query, release, scalar, text};
use crate::{Error, Result};

const CL_KERNEL_EXEC_INFO_WORKGROUP_BATCH_SIZE_MODIFIER_ARM: cl_kernel_exec_info = 0x41E6;

/// Owns a built `cl_program`.
pub(crate) struct Program {
    raw: Raw,
    context: Arc<ClContext>,
}

impl Program {
    /// `name` is for the error message.
    pub fn from_source(context: &Arc<ClContext>, name: &str, source: &str, options: &str) -> Result<Self> {
        // A length of 0 would mean a terminated string.
        let source = if source.is_empty() { "\n" } else { source };
        let (text, length) = (source.as_ptr().cast(), source.len());
        // SAFETY: one string of that length, which the driver copies.
        let raw = unsafe { create!(context.api(), clCreateProgramWithSource(context.raw.0, 1, &text, &length)) }?;
        Self { raw, context: context.clone() }.build(name, options)
    }

    /// `binary` is output of [`Program::binary`] on the same driver, which checks nothing.
    pub fn from_binary(context: &Arc<ClContext>, name: &str, binary: &[u8], options: &str, _: Trust) -> Result<Self> {
        let (api, device, bytes) = (context.api(), context.device.as_raw(), binary.as_ptr());
        // SAFETY: one trusted binary of that length, which the driver copies.
        let raw = unsafe {
            create!(api, clCreateProgramWithBinary(context.raw.0, 1, &device, &binary.len(), &bytes, ptr::null_mut()))
        }?;
        // Arm's driver refuses this option for a binary.
        let options: Vec<_> = options.split(' ').filter(|word| !word.starts_with("-fregister-allocation")).collect();
        Self { raw, context: context.clone() }.build(name, &options.join(" "))
    }

    fn build(self, name: &str, options: &str) -> Result<Self> {
        let (api, device) = (self.context.api(), self.context.device.as_raw());
        let failure = |log| Error::Build { kernel: name.into(), options: options.into(), log };
        let terminated = CString::new(options).map_err(|_| failure("the options hold a NUL character".into()))?;
        // SAFETY: one device, and terminated options.
        match unsafe { call!(api, clBuildProgram(self.raw.0, 1, &device, terminated.as_ptr(), None, ptr::null_mut())) }
        {
            Err(error @ Error::Driver { code: CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS, .. }) => {
                let log = text(query!(api, clGetProgramBuildInfo(self.raw.0, device, CL_PROGRAM_BUILD_LOG)));
                Err(failure(log.ok().filter(|log| !log.is_empty()).unwrap_or_else(|| error.to_string())))
            }
            result => result.map(|()| self),
        }
    }

    /// Arm's driver generates code in `clCreateKernel`, so this is worth keeping only once the kernels exist.
    pub fn binary(&self) -> Result<Vec<u8>> {
        let api = self.context.api();
        // A caller's context may have several devices. The program was built for ours alone.
        let sizes = list::<usize>(query!(api, clGetProgramInfo(self.raw.0, CL_PROGRAM_BINARY_SIZES)))?;
        let mut binaries: Vec<Vec<u8>> = sizes.iter().map(|&size| vec![0; size]).collect();
        let room = |binary: &mut Vec<u8>| if binary.is_empty() { ptr::null_mut() } else { binary.as_mut_ptr() };
        let mut pointers: Vec<*mut u8> = binaries.iter_mut().map(room).collect();
        let (size, value) = (size_of_val(&*pointers), pointers.as_mut_ptr().cast());
        // SAFETY: each pointer has room for the size that the driver gave.
        unsafe { call!(api, clGetProgramInfo(self.raw.0, CL_PROGRAM_BINARIES, size, value, ptr::null_mut())) }?;
        Ok(binaries.into_iter().find(|binary| !binary.is_empty()).unwrap_or_default())
    }

    pub fn kernel(&self, entry: &str) -> Result<Kernel> {
        let missing = || Error::NotFound { what: "kernel", name: entry.into() };
        let name = CString::new(entry).map_err(|_| missing())?;
        // SAFETY: the name is terminated.
        match unsafe { create!(self.context.api(), clCreateKernel(self.raw.0, name.as_ptr())) } {
            Err(Error::Driver { code: CL_INVALID_KERNEL_NAME, .. }) => Err(missing()),
            raw => Ok(Kernel { raw: raw?, context: self.context.clone(), batch_modifier: 0 }),
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference; kernels hold their own.
        unsafe { release!(self.context.api(), clReleaseProgram(self.raw.0)) };
    }
}

/// Owns a `cl_kernel`.
pub(crate) struct Kernel {
    pub(super) raw: Raw,
    context: Arc<ClContext>,
    batch_modifier: i8,
}

impl Kernel {
    /// The device's limits, lowered to this kernel's own.
    pub(super) fn limits(&self) -> Result<GroupLimits> {
        let (api, device) = (self.context.api(), &self.context.device);
        let items: usize =
            scalar(query!(api, clGetKernelWorkGroupInfo(self.raw.0, device.as_raw(), CL_KERNEL_WORK_GROUP_SIZE)))?;
        Ok(device.info.group_limits.for_kernel(items.max(1)))
    }

    /// # Safety
    /// The kernel must take this argument by value: the driver would read the bytes of a pointer as a handle.
    pub(super) unsafe fn set_value(&mut self, index: u32, value: &[u8]) -> Result<()> {
        // SAFETY: the driver copies the bytes.
        unsafe { call!(self.context.api(), clSetKernelArg(self.raw.0, index, value.len(), value.as_ptr().cast())) }
    }

    pub(super) fn set_memory(&mut self, index: u32, memory: &Memory) -> Result<()> {
        let handle = memory.as_raw();
        // SAFETY: the driver copies the handle.
        unsafe {
            call!(
                self.context.api(),
                clSetKernelArg(self.raw.0, index, size_of::<cl_mem>(), (&raw const handle).cast())
            )
        }
    }

    pub(super) fn set_local(&mut self, index: u32, bytes: usize) -> Result<()> {
        // SAFETY: a null value asks for local memory.
        unsafe { call!(self.context.api(), clSetKernelArg(self.raw.0, index, bytes, ptr::null())) }
    }

    /// Does nothing on a device without Arm's batch size modifier.
    pub(super) fn set_batch_modifier(&mut self, modifier: i8) -> Result<()> {
        if modifier == self.batch_modifier || !self.context.device.info.has(Capabilities::BATCH_MODIFIER) {
            return Ok(());
        }
        let set = optional(self.context.api().clSetKernelExecInfo, "clSetKernelExecInfo")?;
        let (name, value) = (CL_KERNEL_EXEC_INFO_WORKGROUP_BATCH_SIZE_MODIFIER_ARM, cl_int::from(modifier));
        // SAFETY: the driver copies the integer.
        check("clSetKernelExecInfo", unsafe { set(self.raw.0, name, size_of::<cl_int>(), (&raw const value).cast()) })?;
        self.batch_modifier = modifier;
        Ok(())
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this gives up our one reference; queued launches hold their own.
        unsafe { release!(self.context.api(), clReleaseKernel(self.raw.0)) };
    }
}
