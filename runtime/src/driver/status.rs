//! The names of OpenCL's error codes.

const FROM_MINUS_1: &str = "DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE \
    MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP \
    IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET \
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST";

const INVALID_FROM_MINUS_30: &str = "VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE \
    HOST_PTR MEM_OBJECT IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM PROGRAM_EXECUTABLE \
    KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS WORK_DIMENSION WORK_GROUP_SIZE \
    WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION GL_OBJECT BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE \
    PROPERTY";

/// Such as `CL_OUT_OF_RESOURCES (-5)`.
pub(crate) fn status_name(code: i32) -> String {
    let nth = |names: &'static str, first: i32| names.split(' ').nth(first.checked_sub(code)?.try_into().ok()?);
    match (nth(FROM_MINUS_1, -1), nth(INVALID_FROM_MINUS_30, -30)) {
        (Some(name), _) => format!("CL_{name} ({code})"),
        (_, Some(name)) => format!("CL_INVALID_{name} ({code})"),
        _ if code == -1001 => format!("CL_PLATFORM_NOT_FOUND_KHR ({code})"),
        _ => format!("error {code}"),
    }
}

#[test]
fn names_line_up_with_the_headers() {
    assert_eq!(status_name(cl_sys::CL_OUT_OF_RESOURCES), "CL_OUT_OF_RESOURCES (-5)");
    assert!(status_name(cl_sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST).starts_with("CL_EXEC_STATUS"));
    assert!(status_name(cl_sys::CL_INVALID_WORK_GROUP_SIZE).starts_with("CL_INVALID_WORK_GROUP_SIZE"));
    assert!(status_name(cl_sys::CL_INVALID_PROPERTY).starts_with("CL_INVALID_PROPERTY"));
    assert_eq!(status_name(i32::MIN), "error -2147483648");
}
