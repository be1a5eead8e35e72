//! What to launch, over which range, and in which work-groups.

mod choice;
mod descriptor;
mod search;
mod window;
mod work_group;

use core::fmt;

pub use choice::{Choice, Features, ParseChoiceError, Variant};
pub use descriptor::{Argument, Grouping, KernelDescriptor, LaunchRange, MAX_ARGUMENTS, Slot};
pub use search::TuningMode;
pub use window::{Span, Window};
pub use work_group::{GroupLimits, WorkGroup};

/// Why a launch cannot be described or does not fit a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LaunchError {
    /// A span ends before it starts, has a step of 0, or starts between two steps.
    Span,
    /// A window has more than six dimensions, or more than three when it is launched.
    Dimensions,
    /// The dimensions to merge do not exist, do not start at 0 with step 1, or are too long together.
    Collapse,
    /// More than [`MAX_ARGUMENTS`].
    TooManyArguments,
    /// The kernel needs this work-group, and the device or the window does not allow it.
    WorkGroup(WorkGroup),
}

impl fmt::Display for LaunchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Span => f.write_str("a span needs start <= end, a positive step, and a start that the step divides"),
            Self::Dimensions => f.write_str("a window has up to 6 dimensions, and up to 3 when it is launched"),
            Self::Collapse => f.write_str("these dimensions of the window cannot be merged"),
            Self::TooManyArguments => write!(f, "a kernel takes at most {MAX_ARGUMENTS} arguments"),
            Self::WorkGroup(group) => write!(f, "a work-group of {group} does not fit this kernel and device"),
        }
    }
}

impl core::error::Error for LaunchError {}
