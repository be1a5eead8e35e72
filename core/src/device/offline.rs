//! Descriptions of Malis that are not attached, for compiling on a workstation.

use core::fmt::{self, Write};

use super::{Architecture, Capabilities, DeviceInfo, DeviceKind, Driver, Mali, Quirks, Target};
use crate::{GroupLimits, MAX_TENSOR_BYTES};

/// The text names no known Mali, or no known driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownTarget;

impl fmt::Display for UnknownTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("unknown target; expected one of")?;
        Mali::all().try_for_each(|mali| write!(f, " {},", mali.name()))?;
        f.write_str(" optionally followed by `:arm` or `:mesa`")
    }
}

impl core::error::Error for UnknownTarget {}

impl DeviceInfo {
    /// A cautious description of a Mali by name. `g610` has what both Arm's and Mesa's drivers offer;
    /// `g610:arm` and `g610:mesa` have more.
    pub fn for_target(target: &str) -> Result<Self, UnknownTarget> {
        let (model, driver) = target.split_once(':').unwrap_or((target, ""));
        let mali = Mali::named(model.strip_prefix("Mali-").unwrap_or(model)).ok_or(UnknownTarget)?;
        let (driver, capabilities) = match driver {
            "" => (Driver::Arm(None), under_arm(mali) & UNDER_MESA),
            "arm" => (Driver::Arm(None), under_arm(mali)),
            "mesa" => (Driver::Mesa, UNDER_MESA),
            _ => return Err(UnknownTarget),
        };
        let mut name = heapless::String::new();
        write!(name, "Mali-{}", mali.name()).map_err(|_| UnknownTarget)?;
        Ok(Self {
            name,
            kind: DeviceKind::Gpu,
            target: Target::Mali(mali),
            driver,
            opencl: (1, 2),
            // The SoC's maker chooses the core count. These are the usual ones on boards.
            compute_units: if mali.architecture() == Architecture::Bifrost { 2 } else { 4 },
            group_limits: GroupLimits { items: 256, extents: [256; 3], local_bytes: 32 << 10 },
            // The true limit follows the board's memory, and is often all of it. Loading a plan checks it.
            max_allocation: MAX_TENSOR_BYTES,
            capabilities: capabilities | Capabilities::UNIFIED_MEMORY,
            quirks: Quirks::of(mali.name(), Target::Mali(mali), driver),
        })
    }
}

fn under_arm(mali: Mali) -> Capabilities {
    match mali.architecture() {
        // A G52 has a dot product, but the Khadas VIM3's driver does not offer it (Arm Compute Library's issue 953).
        Architecture::Midgard | Architecture::Bifrost => Capabilities::FP16,
        _ => Capabilities::FP16 | Capabilities::ARM_DOT | Capabilities::ARM_DOT_ACCUMULATE,
    }
}

/// Before Mesa 25.2, fp16 arithmetic needs `RUSTICL_FEATURES=fp16`. The error of a plan that misses it says so.
const UNDER_MESA: Capabilities = Capabilities::FP16.union(Capabilities::DOT);
