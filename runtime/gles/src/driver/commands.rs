//! Dispatches, barriers, fences and timers.

use std::time::Duration;

use glow::HasContext;

use super::{BufferName, Current, ProgramName, failed};
use crate::Result;

/// `GL_TIME_ELAPSED_EXT`.
const TIME_ELAPSED: u32 = 0x88bf;

pub(crate) type SyncObject = glow::NativeFence;

/// Who is to see what shaders have written.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Barrier {
    Shaders = glow::SHADER_STORAGE_BARRIER_BIT,
    /// Through copies and mappings.
    Host = glow::BUFFER_UPDATE_BARRIER_BIT,
    /// The application may draw from its buffers in any way.
    Everyone = glow::ALL_BARRIER_BITS,
}

impl Current<'_> {
    pub fn use_program(&self, program: ProgramName) {
        // SAFETY: the context is current, and keeps its programs as long as it lives.
        unsafe { self.gl.use_program(Some(program)) }
    }

    pub fn bind_storage(&self, index: usize, buffer: BufferName) {
        // SAFETY: the context is current, and the caller holds the buffer.
        unsafe { self.gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, index as u32, Some(buffer)) }
    }

    /// Runs so many groups of the program in use, with `words` as its uniform array of vectors.
    pub fn dispatch(&self, words: &[i32], [x, y, z]: [u32; 3]) {
        // SAFETY: the shader is Bamako's own or comes from a plan that the caller of `Network::load` answers for, and the
        // pipeline has bound buffers of the sizes that it was compiled for.
        unsafe {
            self.gl.uniform_4_i32_slice(Some(&glow::NativeUniformLocation(0)), words);
            self.gl.dispatch_compute(x, y, z);
        }
    }

    pub fn barrier(&self, barrier: Barrier) {
        // SAFETY: the context is current.
        unsafe { self.gl.memory_barrier(barrier as u32) }
    }

    pub fn flush(&self) {
        // SAFETY: the context is current.
        unsafe { self.gl.flush() }
    }

    /// A fence behind all that is queued.
    pub fn fence(&self) -> Result<SyncObject> {
        // SAFETY: the context is current.
        let fence =
            unsafe { self.gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0) }.map_err(failed("glFenceSync"))?;
        if fence.0.is_null() { Err(failed("glFenceSync")("the context may be lost".into())) } else { Ok(fence) }
    }

    /// Waits up to `timeout`, or two seconds if that is less, and tells whether the fence has been passed.
    pub fn wait(&self, fence: SyncObject, timeout: Duration) -> Result<bool> {
        let nanoseconds = timeout.as_nanos().try_into().unwrap_or(i32::MAX);
        // SAFETY: the context is current, and the fence's owner has not deleted it.
        match unsafe { self.gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, nanoseconds) } {
            glow::ALREADY_SIGNALED | glow::CONDITION_SATISFIED => Ok(true),
            glow::TIMEOUT_EXPIRED => Ok(false),
            _ => Err(failed("glClientWaitSync")("the context may be lost".into())),
        }
    }

    pub fn delete_fence(&self, fence: SyncObject) {
        // SAFETY: the context is current, and the fence's owner is being dropped.
        unsafe { self.gl.delete_sync(fence) }
    }

    /// How long the device takes for what `enqueue` queues, up to about four seconds. `wait` comes before the answer is
    /// read. The driver must have `GL_EXT_disjoint_timer_query`.
    pub fn time(&self, enqueue: impl FnOnce() -> Result<()>, wait: impl FnOnce() -> Result<()>) -> Result<Duration> {
        // SAFETY: the context is current, and the query is new.
        unsafe {
            let query = self.gl.create_query().map_err(failed("glGenQueries"))?;
            self.gl.begin_query(TIME_ELAPSED, query);
            let enqueued = enqueue();
            self.gl.end_query(TIME_ELAPSED);
            let nanoseconds =
                enqueued.and_then(|()| wait()).map(|()| self.gl.get_query_parameter_u32(query, glow::QUERY_RESULT));
            self.gl.delete_query(query);
            Ok(Duration::from_nanos(nanoseconds?.into()))
        }
    }
}
