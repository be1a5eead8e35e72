//! The callbacks of a session's provider, and of its fused nodes.

use std::{
    ffi::c_char,
    ptr,
    sync::{Arc, Mutex},
};

use bamako_plugin::{free, lock};

use super::NAME;
use crate::{
    abi::*,
    host::{Graph, Host, KernelContext, Node},
    kernel::Kernel,
    provider::Provider,
};

#[repr(C)]
pub struct ProviderHandle {
    interface: OrtEp,
    host: Arc<Host>,
    provider: Mutex<Provider>,
}

#[repr(C)]
struct KernelHandle {
    interface: OrtNodeComputeInfo,
    host: Arc<Host>,
    kernel: Kernel,
}

impl ProviderHandle {
    pub fn new(host: Arc<Host>, provider: Provider) -> Self {
        let interface = OrtEp {
            ort_version_supported: API_VERSION,
            GetName: name,
            GetCapability: choose_nodes,
            Compile: compile,
            ReleaseNodeComputeInfos: release_kernels,
            later_fields: Default::default(),
        };
        Self { interface, host, provider: provider.into() }
    }
}

impl KernelHandle {
    fn new(host: Arc<Host>, kernel: Kernel) -> Self {
        let interface = OrtNodeComputeInfo {
            ort_version_supported: API_VERSION,
            CreateState: no_state,
            Compute: compute,
            ReleaseState: release_no_state,
            later_fields: Default::default(),
        };
        Self { interface, host, kernel }
    }
}

extern "C" fn name(_provider: *const OrtEp) -> *const c_char {
    NAME.as_ptr()
}

unsafe extern "C" fn choose_nodes(
    this: *mut OrtEp,
    graph: *const OrtGraph,
    support: *mut OrtEpGraphSupportInfo,
) -> Status {
    // SAFETY: the provider is ours, and the graph and the place for the answer last for this call.
    unsafe {
        let ProviderHandle { host, provider, .. } = &*this.cast();
        let graph = Graph::new(host, graph);
        host.callback(|| {
            let partitions = lock(provider).choose_nodes(graph)?;
            partitions.into_iter().try_for_each(|nodes| graph.fuse(nodes.into_iter(), support))
        })
    }
}

unsafe extern "C" fn compile(
    this: *mut OrtEp,
    _graphs: Unused,
    fused: *const *const OrtNode,
    count: usize,
    kernels: *mut *mut OrtNodeComputeInfo,
    _context_nodes: Unused,
) -> Status {
    // SAFETY: the provider is ours, and both of the host's arrays have `count` entries.
    unsafe {
        let ProviderHandle { host, provider, .. } = &*this.cast();
        host.callback(|| {
            let fused: Vec<_> = (0..count).map(|index| Node::new(host, *fused.add(index))).collect();
            for (index, kernel) in lock(provider).compile(&fused)?.into_iter().enumerate() {
                *kernels.add(index) = Box::into_raw(Box::new(KernelHandle::new(host.clone(), kernel))).cast();
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn release_kernels(_provider: *mut OrtEp, kernels: *const *mut OrtNodeComputeInfo, count: usize) {
    // SAFETY: they are what `compile` gave, and the host releases each once.
    (0..count).for_each(|index| unsafe { free((*kernels.add(index)).cast::<KernelHandle>()) });
}

unsafe extern "C" fn compute(this: *mut OrtNodeComputeInfo, _state: Unused, context: *mut OrtKernelContext) -> Status {
    // SAFETY: the kernel is ours, and the context lasts for this call.
    unsafe {
        let KernelHandle { host, kernel, .. } = &*this.cast();
        host.callback(|| kernel.compute(&mut KernelContext::new(host, context)))
    }
}

/// A kernel holds all its state itself.
unsafe extern "C" fn no_state(_kernel: *mut OrtNodeComputeInfo, _context: Unused, state: *mut Unused) -> Status {
    // SAFETY: it is the host's place for the result.
    unsafe { *state = 0 };
    ptr::null_mut()
}

extern "C" fn release_no_state(_kernel: *mut OrtNodeComputeInfo, _state: Unused) {}
