//! The parts of ONNX Runtime's C interface that the provider uses, under the names that its headers give them.
//!
//! The structs here are those that we fill. Each starts with the version that it was written for, and ends in zeros for
//! the callbacks that we do without.

mod functions;

use std::ffi::{c_char, c_int, c_void};

pub use functions::{Api, EpApi};

/// The first version in which a plugin can compile nodes: that of ONNX Runtime 1.23.
pub const API_VERSION: u32 = 23;

macro_rules! opaque {
    ($($name:ident)*) => { $(#[repr(C)] pub struct $name([u8; 0]);)* };
}
opaque! {
    OrtEpDevice OrtEpGraphSupportInfo OrtGraph OrtHardwareDevice OrtKernelContext OrtKeyValuePairs OrtNode OrtOpAttr
    OrtSessionOptions OrtStatus OrtTensorTypeAndShapeInfo OrtTypeInfo OrtValue OrtValueInfo
}

/// Null means success.
pub type Status = *mut OrtStatus;
/// A pointer that the provider never follows, or a callback that it leaves null.
pub type Unused = usize;

bamako_plugin::c_constants! {
    ORT_INVALID_ARGUMENT: c_int = 2;
    ORT_EP_FAIL: c_int = 11;
    OrtHardwareDeviceType_CPU: c_int = 0;
    ONNX_TYPE_TENSOR: c_int = 1;
    ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING: c_int = 8;
    ORT_OP_ATTR_INT: c_int = 1;
    ORT_OP_ATTR_INTS: c_int = 2;
    ORT_OP_ATTR_FLOAT: c_int = 3;
    ORT_OP_ATTR_FLOATS: c_int = 4;
    ORT_OP_ATTR_STRING: c_int = 5;
    ORT_OP_ATTR_STRINGS: c_int = 6;
    ORT_OP_ATTR_GRAPH: c_int = 7;
    ORT_OP_ATTR_TENSOR: c_int = 8;
}

bamako_plugin::c_structs! {
    /// The way to all of the host's functions.
    struct OrtApiBase {
        GetApi: unsafe extern "C" fn(u32) -> *const *const c_void,
        GetVersionString: unsafe extern "C" fn() -> *const c_char,
    }

    struct OrtEpFactory {
        ort_version_supported: u32,
        GetName: extern "C" fn(*const OrtEpFactory) -> *const c_char,
        GetVendor: extern "C" fn(*const OrtEpFactory) -> *const c_char,
        GetSupportedDevices: unsafe extern "C" fn(
            *mut OrtEpFactory, *const *const OrtHardwareDevice, usize, *mut *mut OrtEpDevice, usize, *mut usize,
        ) -> Status,
        CreateEp: unsafe extern "C" fn(
            *mut OrtEpFactory, Unused, Unused, usize, *const OrtSessionOptions, Unused, *mut *mut OrtEp,
        ) -> Status,
        ReleaseEp: unsafe extern "C" fn(*mut OrtEpFactory, *mut OrtEp),
        GetVendorId: extern "C" fn(*const OrtEpFactory) -> u32,
        GetVersion: extern "C" fn(*const OrtEpFactory) -> *const c_char,
        ValidateCompiledModelCompatibilityInfo: Unused,
        CreateAllocator: unsafe extern "C" fn(*mut OrtEpFactory, Unused, Unused, *mut Unused) -> Status,
        ReleaseAllocator: extern "C" fn(*mut OrtEpFactory, Unused),
        CreateDataTransfer: unsafe extern "C" fn(*mut OrtEpFactory, *mut Unused) -> Status,
        IsStreamAware: extern "C" fn(*const OrtEpFactory) -> bool;
        later_fields: [usize; 32]
    }

    struct OrtEp {
        ort_version_supported: u32,
        GetName: extern "C" fn(*const OrtEp) -> *const c_char,
        GetCapability: unsafe extern "C" fn(*mut OrtEp, *const OrtGraph, *mut OrtEpGraphSupportInfo) -> Status,
        Compile: unsafe extern "C" fn(
            *mut OrtEp, Unused, *const *const OrtNode, usize, *mut *mut OrtNodeComputeInfo, Unused,
        ) -> Status,
        ReleaseNodeComputeInfos: unsafe extern "C" fn(*mut OrtEp, *const *mut OrtNodeComputeInfo, usize);
        later_fields: [usize; 32]
    }

    struct OrtNodeComputeInfo {
        ort_version_supported: u32,
        CreateState: unsafe extern "C" fn(*mut OrtNodeComputeInfo, Unused, *mut Unused) -> Status,
        Compute: unsafe extern "C" fn(*mut OrtNodeComputeInfo, Unused, *mut OrtKernelContext) -> Status,
        ReleaseState: extern "C" fn(*mut OrtNodeComputeInfo, Unused);
        later_fields: [usize; 8]
    }

    struct OrtNodeFusionOptions {
        ort_version_supported: u32,
        drop_constant_initializers: bool;
        later_fields: [u8; 32]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "it needs ONNX Runtime's headers, which `.ci/run plugins` fetches"]
    fn declarations_match_the_hosts_headers() {
        let whole = [
            format!("sizeof(OrtEpFactory) <= {}", size_of::<OrtEpFactory>()),
            format!("sizeof(OrtEp) <= {}", size_of::<OrtEp>()),
            format!("sizeof(OrtNodeComputeInfo) <= {}", size_of::<OrtNodeComputeInfo>()),
            format!("sizeof(OrtNodeFusionOptions) <= {}", size_of::<OrtNodeFusionOptions>()),
        ];
        let conditions = [layout(), values(), Api::layout(), EpApi::layout(), whole.into()].concat();
        assert!(bamako_plugin::layout::holds_in_c(&["onnxruntime_c_api.h"], &conditions).unwrap());
    }
}
