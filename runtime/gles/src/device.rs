//! What a driver says about its device.

use std::fmt;

use bamako::{
    Capabilities, DeviceInfo,
    core::{DeviceKind, DeviceReport, MAX_TENSOR_BYTES, Target},
};

use crate::driver::{Current, MAX_BUFFERS};

/// What the renderers that run on the CPU have in their names.
const SOFTWARE_RENDERERS: [&str; 4] = ["llvmpipe", "softpipe", "swrast", "SwiftShader"];

/// `GL_SM_COUNT_NV`, which the driver answers although it lists the extension only for desktop OpenGL.
const NVIDIA_CORE_COUNT: u32 = 0x933b;

/// A kind of EGL display that needs no window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Platform {
    /// Each of the devices that EGL lists, as Mesa and NVIDIA offer them.
    Device,
    /// Mesa's surfaceless platform.
    Surfaceless,
    /// GBM on each node in `/dev/dri`, as Arm's driver for Linux offers it.
    Gbm,
    /// The default display, as on Android.
    Default,
}

impl Platform {
    /// In the order in which they are tried.
    pub(crate) const ALL: [Self; 4] = [Self::Device, Self::Surfaceless, Self::Gbm, Self::Default];
}

/// A GPU, or a software renderer, with an OpenGL ES 3.1 driver.
#[derive(Clone, Debug)]
pub struct Device {
    pub(crate) info: DeviceInfo,
    vendor: String,
    version: String,
    display: String,
    pub(crate) max_buffers: usize,
    pub(crate) has_timer: bool,
}

impl Device {
    pub(crate) fn describe(gl: &Current, display: String) -> Self {
        let (renderer, version) = (gl.text(glow::RENDERER), gl.text(glow::VERSION));
        let is_software = SOFTWARE_RENDERERS.iter().any(|name| renderer.contains(name));
        let name = if is_software { format!("{renderer}, a software renderer") } else { renderer };

        let mut report = DeviceReport::default();
        (report.name, report.version) = (&name, &version);
        report.kind = if is_software { DeviceKind::Cpu } else { DeviceKind::Gpu };
        report.max_work_group_size = gl.limit(glow::MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
        report.local_mem_size = gl.limit(glow::MAX_COMPUTE_SHARED_MEMORY_SIZE) as u64;
        let mut info = DeviceInfo::new(&report).under_gles();
        info.capabilities.set(Capabilities::UNIFIED_MEMORY, is_software || info.target.is_mali());
        // Buffers grow to whole vectors.
        info.max_allocation = gl.limit(glow::MAX_SHADER_STORAGE_BLOCK_SIZE).min(MAX_TENSOR_BYTES) / 16 * 16;
        let vendor = gl.text(glow::VENDOR);
        let counted = vendor.starts_with("NVIDIA").then(|| gl.limit_if_known(NVIDIA_CORE_COUNT)).flatten();
        info.compute_units = counted.filter(|&cores| cores > 0).unwrap_or_else(|| likely_cores(&info));
        Self {
            info,
            vendor,
            version,
            display,
            max_buffers: gl.limit(glow::MAX_COMPUTE_SHADER_STORAGE_BLOCKS).min(MAX_BUFFERS),
            // llvmpipe's timer leaves compute shaders out.
            has_timer: gl.has_extension("GL_EXT_disjoint_timer_query") && !is_software,
        }
    }

    /// What plans are compiled for. A software renderer's name says that it is one.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Whether shaders run on the CPU, which is right for tests and far too slow for work.
    pub fn is_software(&self) -> bool {
        self.info.kind == DeviceKind::Cpu
    }

    /// The driver's maker.
    pub fn vendor(&self) -> &str {
        &self.vendor
    }

    /// The versions of OpenGL ES and of the driver.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Through which display it was found, for people to read.
    pub fn display(&self) -> &str {
        &self.display
    }

    /// What must match for a program's binary to be tried.
    pub(crate) fn identity(&self) -> String {
        format!("{} | {} | {}", self.vendor, self.info.name, self.version)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info.name)
    }
}

/// OpenGL ES does not count cores. A Mali's name may, as in `Mali-G52 MC2`; otherwise it gets the usual number on boards.
fn likely_cores(info: &DeviceInfo) -> usize {
    let named = info.name.split_whitespace().find_map(|word| word.strip_prefix("MC")?.parse().ok());
    let usual = match info.target {
        Target::Mali(mali) => DeviceInfo::for_target(mali.name()).map_or(2, |usual| usual.compute_units),
        _ => 2,
    };
    named.filter(|&cores| cores > 0).unwrap_or(usual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malis_cores_come_from_its_name_or_its_model() {
        let cores = |name| {
            let mut report = DeviceReport::default();
            report.name = name;
            likely_cores(&DeviceInfo::new(&report))
        };
        assert_eq!(["Mali-G610 MC3 (Panfrost)", "Mali-T860 (Panfrost)", "Mali-G31"].map(cores), [3, 4, 2]);
    }
}
