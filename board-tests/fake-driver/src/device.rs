//! The platform and its one device.

use crate::codes::*;
use crate::command_buffer;
use crate::ffi::{Handle, Info, Out, Result, Text, status_calls};
use crate::protocol::Device;
use crate::state::{DEVICE, PLATFORM, State, enter};

/// Kernel batching, batch size, batch size modifier and register allocation, as on the G610.
const SCHEDULING_CONTROLS: u64 = 0b1_0111;
pub const BASE_ALIGNMENT: usize = 128;
/// Extensions that this driver does not implement, or offers only when it is asked to.
const HIDDEN: &[&str] = &["image", "cl_khr_command_buffer", "semaphore", "cl_arm_shared_virtual_memory"];

fn extensions(state: &mut State) -> Result<Info> {
    let offered = |name: &&str| !HIDDEN.iter().any(|part| name.contains(part));
    let device = state.device()?;
    let asked_for = device.command_buffer_revision.map(|_| command_buffer::EXTENSION);
    Ok(Info::text(&device.extensions.split_whitespace().filter(offered).chain(asked_for).collect::<Vec<_>>().join(" ")))
}

/// A `cl_name_version` for each extension whose version matters.
fn extension_versions(device: &Device) -> Result<Info> {
    let can_tell = device.has("cl_arm_import_memory") && *device.version >= *"OpenCL 2.1";
    let import = can_tell.then_some(("cl_arm_import_memory", device.import_revision));
    let command_buffers = device.command_buffer_revision.map(|version| (command_buffer::EXTENSION, version));
    let mut entries = Vec::new();
    for (name, version) in import.into_iter().chain(command_buffers) {
        entries.extend(version.to_ne_bytes().into_iter().chain(name.bytes()));
        entries.resize(entries.len().next_multiple_of(68), 0);
    }
    if entries.is_empty() { Err(INVALID_VALUE) } else { Ok(Info(entries)) }
}

fn device_info(state: &mut State, query: u32) -> Result<Info> {
    let device = state.device()?;
    Ok(match query {
        0x1000 => Info::ulong(1 << 2), // TYPE: GPU
        0x1001 => Info::uint(device.vendor_id),
        0x1002 => Info::uint(device.compute_units),
        0x1003 => Info::uint(3), // MAX_WORK_ITEM_DIMENSIONS
        0x1004 => Info::size(device.max_work_group_size),
        0x1005 => Info::sizes(&device.max_work_item_sizes),
        0x100C => Info::uint(device.max_clock_mhz),
        0x100D => Info::uint(usize::BITS),
        0x1010 => Info::ulong(device.max_alloc_bytes),
        0x1016 => Info::uint(0),    // IMAGE_SUPPORT
        0x1017 => Info::size(1024), // MAX_PARAMETER_SIZE
        0x1019 => Info::uint(BASE_ALIGNMENT as u32 * 8),
        0x101D => Info::uint(64),         // GLOBAL_MEM_CACHELINE_SIZE
        0x101E => Info::ulong(256 << 10), // GLOBAL_MEM_CACHE_SIZE
        0x101F => Info::ulong(device.global_mem_bytes),
        0x1020 => Info::ulong(64 << 10), // MAX_CONSTANT_BUFFER_SIZE
        0x1022 => Info::uint(2),         // LOCAL_MEM_TYPE: global
        0x1023 => Info::ulong(device.local_mem_bytes),
        0x1025 => Info::size(1000),       // PROFILING_TIMER_RESOLUTION
        0x1026..=0x1028 => Info::uint(1), // little-endian, available, has a compiler
        0x102A => Info::ulong(0b11),      // QUEUE_PROPERTIES
        0x102B => Info::text(&device.name),
        0x102C => Info::text(if device.gpu.is_empty() { "Bamako" } else { "ARM" }),
        0x102D => Info::text(&device.driver_version),
        0x102E => Info::text("FULL_PROFILE"),
        0x102F => Info::text(&device.version),
        0x1030 => extensions(state)?,
        0x1031 => Info::size(PLATFORM),
        0x1035 => Info::uint((!device.has_own_memory).into()),
        0x103D => Info::text(&device.opencl_c_version),
        0x1053 if state.is_version_2() => Info::ulong(device.svm_capabilities),
        0x1060 => extension_versions(device)?,
        0x1073 if device.has("cl_khr_integer_dot_product") => Info::ulong(0b11),
        0x41E4 if device.has("cl_arm_scheduling_controls") => Info::ulong(SCHEDULING_CONTROLS),
        0x41EB if device.has("cl_arm_scheduling_controls") => Info([32i32, 64].map(i32::to_ne_bytes).concat()),
        _ => return Err(INVALID_VALUE),
    })
}

pub fn check_device(state: &State, device: Handle) -> Result {
    state.device().ok().filter(|_| device == DEVICE).map(drop).ok_or(INVALID_DEVICE)
}

status_calls! {
    fn clGetPlatformIDs(state, _room: u32, platforms: Out<Handle>, count: Out<u32>) {
        state.settings.banner.iter().for_each(|banner| println!("{banner}"));
        count.set(u32::from(!state.settings.no_platform));
        if state.settings.no_platform {
            return Err(PLATFORM_NOT_FOUND);
        }
        platforms.set(PLATFORM);
        Ok(())
    }

    fn clGetPlatformInfo(state, platform: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        state.require(platform == PLATFORM, INVALID_PLATFORM, "unknown platform")?;
        let device = state.settings.device.clone().unwrap_or_default();
        let info = match (query, device.driver.as_str()) {
            (0x0900, _) => Info::text("FULL_PROFILE"),
            (0x0901, _) => Info::text(&device.version),
            (0x0902, "arm") => Info::text("ARM Platform"),
            (0x0902, "rusticl") => Info::text("rusticl"),
            (0x0902 | 0x0903, _) => Info::text("Bamako's fake driver"),
            (0x0904, _) => extensions(&mut state).unwrap_or(Info::text("")),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }

    fn clGetDeviceIDs(state, platform: Handle, kinds: u64, _room: u32, devices: Out<Handle>, count: Out<u32>) {
        state.require(platform == PLATFORM, INVALID_PLATFORM, "unknown platform")?;
        let found = state.settings.device.is_some() && kinds & 0b101 != 0; // DEFAULT or GPU
        count.set(found.into());
        found.then(|| devices.set(DEVICE)).ok_or(DEVICE_NOT_FOUND)
    }

    fn clGetDeviceInfo(state, device: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        check_device(&state, device)?;
        device_info(&mut state, query)?.reply(room, value, size)
    }

    fn clRetainDevice(state, device: Handle) {
        check_device(&state, device)
    }

    fn clReleaseDevice(state, device: Handle) {
        check_device(&state, device)
    }
}

#[unsafe(no_mangle)]
extern "system" fn clGetExtensionFunctionAddressForPlatform(_platform: Handle, name: Text) -> usize {
    let address = enter("clGetExtensionFunctionAddressForPlatform", |state| match name.read().as_str() {
        "clImportMemoryARM" if state.has("cl_arm_import_memory") => Ok(crate::import::entry as *const () as usize),
        "clCreateCommandQueueWithPropertiesKHR" if state.has("cl_khr_create_command_queue") => {
            Ok(crate::queue::create_khr as *const () as usize)
        }
        name if state.device()?.command_buffer_revision.is_some() => Ok(command_buffer::function(name)),
        _ => Ok(0),
    });
    address.unwrap_or(0)
}
