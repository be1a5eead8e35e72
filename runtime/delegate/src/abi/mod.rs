//! The parts of LiteRT's C interface that the delegate uses, under the names that its headers give them.
//!
//! LiteRT promises only that structs grow at their ends. Those that we fill therefore end in zeros for later fields, and
//! those that it fills end with the last field that we read. Its libraries export no function, so none is declared.

pub mod params;

use std::ffi::{c_char, c_int, c_void};

pub type Status = c_int;
/// A pointer that the delegate never follows.
type Unused = usize;
type NodeFunction = unsafe extern "C" fn(*mut TfLiteContext, *mut TfLiteNode) -> Status;

bamako_plugin::c_constants! {
    kTfLiteOk: Status = 0;
    kTfLiteError: Status = 1;
    kTfLiteFloat32: c_int = 1;
    kTfLiteInt32: c_int = 2;
    kTfLiteInt16: c_int = 7;
    kTfLiteInt8: c_int = 9;
    kTfLiteFloat16: c_int = 10;
    kTfLiteFloat64: c_int = 11;
    kTfLiteInt4: c_int = 18;
    kTfLiteNoQuantization: c_int = 0;
    kTfLiteAffineQuantization: c_int = 1;
    kTfLiteMmapRo: c_int = 1;
    kTfLiteArenaRw: c_int = 2;
    kTfLiteDynamic: c_int = 4;
    kTfLitePersistentRo: c_int = 5;
    kTfLiteNullBufferHandle: c_int = -1;
    kTfLiteBuiltinCustom: i32 = 32;
    kTfLiteBuiltinDelegate: i32 = 51;
    kTfLiteDelegateFlagsAllowDynamicTensors: i64 = 1;
}

bamako_plugin::c_structs! {
    /// Its `size` values follow it in memory.
    struct TfLiteIntArray { size: c_int }

    /// The same for floats.
    struct TfLiteFloatArray { size: c_int }

    struct TfLiteQuantization { r#type: c_int, params: *const TfLiteAffineQuantization }

    struct TfLiteAffineQuantization {
        scale: *const TfLiteFloatArray,
        zero_point: *const TfLiteIntArray,
        quantized_dimension: i32,
    }

    /// A context holds an array of these, so its size matters too.
    struct TfLiteTensor {
        r#type: c_int,
        data: *mut u8,
        dims: *const TfLiteIntArray,
        params: [u32; 2],
        allocation_type: c_int,
        bytes: usize,
        allocation: Unused,
        name: *const c_char,
        delegate: *const TfLiteDelegate,
        buffer_handle: c_int,
        data_is_stale: bool,
        is_variable: bool,
        quantization: TfLiteQuantization,
        sparsity: *const c_void,
        dims_signature: *const TfLiteIntArray,
    }

    struct TfLiteNode {
        inputs: *const TfLiteIntArray,
        outputs: *const TfLiteIntArray,
        intermediates: Unused,
        temporaries: Unused,
        user_data: *mut c_void,
        builtin_data: *const c_void,
        custom_initial_data: *const u8,
        custom_initial_data_size: c_int,
    }

    struct TfLiteRegistration {
        init: Option<unsafe extern "C" fn(*mut TfLiteContext, *const c_char, usize) -> *mut c_void>,
        free: Option<unsafe extern "C" fn(*mut TfLiteContext, *mut c_void)>,
        prepare: Option<NodeFunction>,
        invoke: Option<NodeFunction>,
        profiling_string: Unused,
        builtin_code: i32,
        custom_name: *const c_char,
        version: c_int;
        later_fields: [usize; 16]
    }

    struct TfLiteDelegate {
        data_: Unused,
        Prepare: unsafe extern "C" fn(*mut TfLiteContext, *mut TfLiteDelegate) -> Status,
        CopyFromBufferHandle: Unused,
        CopyToBufferHandle: Unused,
        FreeBufferHandle: Unused,
        flags: i64;
        later_fields: [usize; 16]
    }

    struct TfLiteDelegateParams {
        delegate: *mut TfLiteDelegate,
        nodes_to_replace: *const TfLiteIntArray,
        input_tensors: *const TfLiteIntArray,
        output_tensors: *const TfLiteIntArray,
    }

    struct TfLiteContext {
        tensors_size: usize,
        GetExecutionPlan: unsafe extern "C" fn(*mut TfLiteContext, *mut *const TfLiteIntArray) -> Status,
        tensors: *mut TfLiteTensor,
        impl_: Unused,
        ResizeTensor: unsafe extern "C" fn(*mut TfLiteContext, *mut TfLiteTensor, *mut TfLiteIntArray) -> Status,
        ReportError: unsafe extern "C" fn(*mut TfLiteContext, *const c_char, ...),
        AddTensors: Unused,
        GetNodeAndRegistration:
            unsafe extern "C" fn(*mut TfLiteContext, c_int, *mut *const TfLiteNode, *mut *const TfLiteRegistration) -> Status,
        ReplaceNodeSubsetsWithDelegateKernels:
            unsafe extern "C" fn(*mut TfLiteContext, TfLiteRegistration, *const TfLiteIntArray, *mut TfLiteDelegate) -> Status,
        recommended_num_threads: c_int,
        GetExternalContext: Unused,
        SetExternalContext: Unused,
        allow_fp32_relax_to_fp16: bool,
        profiler: Unused,
        AllocatePersistentBuffer: Unused,
        AllocateBufferForEval: Unused,
        RequestScratchBufferInArena: Unused,
        GetScratchBuffer: Unused,
        ResizeTensorExplicit: Unused,
        PreviewDelegatePartitioning:
            unsafe extern "C" fn(*mut TfLiteContext, *const TfLiteIntArray, *mut *const TfLiteDelegateParams, *mut c_int) -> Status,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "it needs LiteRT's headers, which `.ci/run plugins` fetches"]
    fn declarations_match_the_hosts_headers() {
        let whole = [
            format!("sizeof(TfLiteTensor) == {}", size_of::<TfLiteTensor>()),
            format!("sizeof(TfLiteDelegateParams) == {}", size_of::<TfLiteDelegateParams>()),
            format!("sizeof(TfLiteRegistration) <= {}", size_of::<TfLiteRegistration>()),
            format!("sizeof(TfLiteDelegate) <= {}", size_of::<TfLiteDelegate>()),
            format!("offsetof(TfLiteIntArray, data) == {}", size_of::<TfLiteIntArray>()),
            format!("offsetof(TfLiteFloatArray, data) == {}", size_of::<TfLiteFloatArray>()),
        ];
        let conditions = [layout(), values(), params::layout(), params::values(), whole.into()].concat();
        let headers = ["tensorflow/lite/core/c/builtin_op_data.h", "tensorflow/lite/builtin_ops.h"];
        assert!(bamako_plugin::layout::holds_in_c(&headers, &conditions).unwrap());
    }
}
