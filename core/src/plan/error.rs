use core::fmt;

/// Why bytes are not a plan that this release can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanError {
    /// The bytes do not start as a plan does.
    NotAPlan,
    /// A later release wrote it; holds its format version.
    NewerFormat(u32),
    /// A later release wrote it, with a section that must be understood; holds the section's tag.
    UnknownSection([u8; 4]),
    /// It is shorter than its header says.
    Truncated,
    /// The checksum does not match.
    Damaged,
    /// The checksum matches, but the named part is invalid.
    Malformed(&'static str),
}

impl fmt::Display for PlanError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAPlan => f.write_str("not a Bamako plan"),
            Self::NewerFormat(version) => {
                write!(f, "the plan has format {version}, newer than this release's {}; upgrade Bamako", super::VERSION)
            }
            Self::UnknownSection(tag) => {
                write!(f, "the plan's section {} is newer than this release; upgrade Bamako", tag.escape_ascii())
            }
            Self::Truncated => f.write_str("the plan is truncated"),
            Self::Damaged => f.write_str("the plan is damaged: its checksum does not match"),
            Self::Malformed(part) => write!(f, "the plan is malformed: invalid {part}"),
        }
    }
}

impl core::error::Error for PlanError {}
