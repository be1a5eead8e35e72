//! The interfaces through which a GPU is driven, and what OpenGL ES leaves of a device.

use core::fmt;

use super::{Architecture, Capabilities, DeviceInfo, Quirks};
use crate::GroupLimits;

/// The largest shader storage buffer that OpenGL ES promises. Mesa offers no more on a Mali.
const STORAGE_BUFFER_BYTES: usize = 128 << 20;

/// The interface through which kernels reach a GPU. A plan is for one of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Api {
    /// OpenCL 1.2 or later, whose plans the crate `bamako` runs.
    #[default]
    OpenCl,
    /// OpenGL ES 3.1 or later, whose plans the crate `bamako-gles` runs.
    Gles,
}

impl Api {
    pub(crate) fn of(capabilities: Capabilities) -> Self {
        if capabilities.contains(Capabilities::GLES) { Self::Gles } else { Self::OpenCl }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OpenCl => "OpenCL",
            Self::Gles => "OpenGL ES",
        })
    }
}

impl DeviceInfo {
    /// The interface through which it is driven.
    pub fn api(&self) -> Api {
        Api::of(self.capabilities)
    }

    /// The same GPU under OpenGL ES 3.1. Whatever GPU it is, its work-groups are no larger than a Mali's.
    ///
    /// ```
    /// use bamako_core::{Api, DeviceInfo};
    ///
    /// let device = DeviceInfo::for_target("t860")?.under_gles();
    /// assert_eq!((device.api(), device.group_limits.items), (Api::Gles, 128));
    /// # Ok::<(), bamako_core::UnknownTarget>(())
    /// ```
    #[must_use]
    pub fn under_gles(self) -> Self {
        let most_items = if self.target.architecture() == Some(Architecture::Midgard) { 128 } else { 256 };
        let items = self.group_limits.items.min(most_items);
        let local_bytes = self.group_limits.local_bytes.min(32 << 10);
        Self {
            opencl: (0, 0),
            group_limits: GroupLimits { items, extents: [items; 3], local_bytes },
            max_allocation: self.max_allocation.min(STORAGE_BUFFER_BYTES),
            capabilities: self.capabilities & Capabilities::UNIFIED_MEMORY | Capabilities::GLES,
            quirks: Quirks::empty(),
            ..self
        }
    }
}
