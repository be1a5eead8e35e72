//! The host's functions. It hands them over as two tables of several hundred, which only ever grow at their ends, so each
//! of those that we call is declared with its position.

use std::{
    ffi::{c_char, c_int, c_void},
    mem,
};

use super::*;

macro_rules! table {
    ($(#[$meta:meta])* $name:ident is $header:ident { $($position:literal $function:ident($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        $(#[$meta])*
        #[allow(non_snake_case, reason = "the names are the header's")]
        pub struct $name {
            $(pub $function: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $name {
            /// # Safety
            /// `table` is the host's, for [`API_VERSION`] or a later one.
            pub unsafe fn read(table: *const *const c_void) -> Self {
                Self {$(
                    // SAFETY: since that version, the table has this function at this position.
                    $function: unsafe {
                        mem::transmute::<*const c_void, unsafe extern "C" fn($($argument),*) $(-> $result)?>(*table.add($position))
                    },
                )*}
            }

            #[cfg(test)]
            pub fn layout() -> Vec<String> {
                let header = stringify!($header);
                vec![$(format!("offsetof({header}, {}) == {} * sizeof(void *)", stringify!($function), $position)),*]
            }
        }
    };
}

table! {
    /// The functions for every user of ONNX Runtime.
    Api is OrtApi {
        0 CreateStatus(c_int, *const c_char) -> Status;
        2 GetErrorMessage(Status) -> *const c_char;
        51 GetTensorMutableData(*mut OrtValue, *mut *mut u8) -> Status;
        55 CastTypeInfoToTensorInfo(*const OrtTypeInfo, *mut *const OrtTensorTypeAndShapeInfo) -> Status;
        56 GetOnnxTypeFromTypeInfo(*const OrtTypeInfo, *mut c_int) -> Status;
        60 GetTensorElementType(*const OrtTensorTypeAndShapeInfo, *mut c_int) -> Status;
        61 GetDimensionsCount(*const OrtTensorTypeAndShapeInfo, *mut usize) -> Status;
        62 GetDimensions(*const OrtTensorTypeAndShapeInfo, *mut i64, usize) -> Status;
        65 GetTensorTypeAndShape(*const OrtValue, *mut *mut OrtTensorTypeAndShapeInfo) -> Status;
        90 KernelContext_GetInput(*const OrtKernelContext, usize, *mut *const OrtValue) -> Status;
        91 KernelContext_GetOutput(*mut OrtKernelContext, usize, *const i64, usize, *mut *mut OrtValue) -> Status;
        93 ReleaseStatus(Status);
        96 ReleaseValue(*mut OrtValue);
        99 ReleaseTensorTypeAndShapeInfo(*mut OrtTensorTypeAndShapeInfo);
        272 ReadOpAttr(*const OrtOpAttr, c_int, *mut u8, usize, *mut usize) -> Status;
        289 GetValueInfoName(*const OrtValueInfo, *mut *const c_char) -> Status;
        290 GetValueInfoTypeInfo(*const OrtValueInfo, *mut *const OrtTypeInfo) -> Status;
        298 GetKeyValuePairs(*const OrtKeyValuePairs, *mut *const *const c_char, *mut *const *const c_char, *mut usize);
        300 ReleaseKeyValuePairs(*mut OrtKeyValuePairs);
        307 HardwareDevice_Type(*const OrtHardwareDevice) -> c_int;
        317 GetEpApi() -> *const *const c_void;
        318 GetTensorSizeInBytes(*const OrtValue, *mut usize) -> Status;
        326 ValueInfo_GetInitializerValue(*const OrtValueInfo, *mut *const OrtValue) -> Status;
        328 ValueInfo_IsRequiredGraphInput(*const OrtValueInfo, *mut bool) -> Status;
        330 ValueInfo_IsGraphOutput(*const OrtValueInfo, *mut bool) -> Status;
        331 ValueInfo_IsConstantInitializer(*const OrtValueInfo, *mut bool) -> Status;
        332 ValueInfo_IsFromOuterScope(*const OrtValueInfo, *mut bool) -> Status;
        336 Graph_GetNumOperatorSets(*const OrtGraph, *mut usize) -> Status;
        337 Graph_GetOperatorSets(*const OrtGraph, *mut *const c_char, *mut i64, usize) -> Status;
        344 Graph_GetNumNodes(*const OrtGraph, *mut usize) -> Status;
        345 Graph_GetNodes(*const OrtGraph, *mut *const OrtNode, usize) -> Status;
        346 Graph_GetParentNode(*const OrtGraph, *mut *const OrtNode) -> Status;
        349 Node_GetName(*const OrtNode, *mut *const c_char) -> Status;
        350 Node_GetOperatorType(*const OrtNode, *mut *const c_char) -> Status;
        351 Node_GetDomain(*const OrtNode, *mut *const c_char) -> Status;
        353 Node_GetNumInputs(*const OrtNode, *mut usize) -> Status;
        354 Node_GetInputs(*const OrtNode, *mut *const OrtValueInfo, usize) -> Status;
        355 Node_GetNumOutputs(*const OrtNode, *mut usize) -> Status;
        356 Node_GetOutputs(*const OrtNode, *mut *const OrtValueInfo, usize) -> Status;
        357 Node_GetNumImplicitInputs(*const OrtNode, *mut usize) -> Status;
        358 Node_GetImplicitInputs(*const OrtNode, *mut *const OrtValueInfo, usize) -> Status;
        359 Node_GetNumAttributes(*const OrtNode, *mut usize) -> Status;
        360 Node_GetAttributes(*const OrtNode, *mut *const OrtOpAttr, usize) -> Status;
        362 OpAttr_GetTensorAttributeAsOrtValue(*const OrtOpAttr, *mut *mut OrtValue) -> Status;
        363 OpAttr_GetType(*const OrtOpAttr, *mut c_int) -> Status;
        364 OpAttr_GetName(*const OrtOpAttr, *mut *const c_char) -> Status;
        368 Node_GetEpName(*const OrtNode, *mut *const c_char) -> Status;
        378 GetTensorData(*const OrtValue, *mut *const u8) -> Status;
        379 GetSessionOptionsConfigEntries(*const OrtSessionOptions, *mut *mut OrtKeyValuePairs) -> Status;
    }
}

table! {
    /// The functions for providers.
    EpApi is OrtEpApi {
        0 CreateEpDevice(*mut OrtEpFactory, *const OrtHardwareDevice, Unused, Unused, *mut *mut OrtEpDevice) -> Status;
        2 EpGraphSupportInfo_AddNodesToFuse(*mut OrtEpGraphSupportInfo, *const *const OrtNode, usize, *const OrtNodeFusionOptions) -> Status;
    }
}
