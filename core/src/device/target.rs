//! Which kind of device it is, and whose driver it runs under.

use core::fmt;

use super::{Architecture, Mali};

/// Whose defaults a device gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A known Mali.
    Mali(Mali),
    /// A Mali that is not in our table. It gets small tiles, and is never taken for the newest model.
    UnknownMali,
    /// Any other GPU or accelerator.
    OtherGpu,
    /// A processor.
    Cpu,
}

impl Target {
    /// The architecture of a known Mali.
    pub fn architecture(self) -> Option<Architecture> {
        match self {
            Self::Mali(mali) => Some(mali.architecture()),
            _ => None,
        }
    }

    /// Whether this is a Mali, known or not.
    pub fn is_mali(self) -> bool {
        matches!(self, Self::Mali(_) | Self::UnknownMali)
    }

    /// The untuned launch settings: (items in a work-group, items that keep one core busy).
    ///
    /// The Mali rows follow Arm's guidance (groups of at most 64) and its datasheet (threads per core at 64 registers,
    /// halved). No row comes from a measurement; the last two have only been used, on PoCL and on an NVIDIA H100.
    pub(super) fn defaults(self) -> (usize, usize) {
        match (self, self.architecture()) {
            (_, Some(Architecture::Midgard)) => (32, 64),
            (_, Some(Architecture::Bifrost)) | (Self::UnknownMali, _) => (64, 192),
            (_, Some(Architecture::Valhall)) => (64, 384),
            (_, Some(Architecture::FifthGeneration)) => (64, 512),
            (Self::Cpu, _) => (32, 4),
            _ => (128, 256),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mali(mali) => mali.name(),
            Self::UnknownMali => "unknown Mali",
            Self::OtherGpu => "other GPU",
            Self::Cpu => "CPU",
        })
    }
}

/// A release of Arm's driver, such as `r32p1` or `g6p0`. Numbers of different series cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Release {
    /// `'r'` or `'g'`.
    pub series: char,
    /// The number after the series.
    pub major: u16,
    /// The number after `p`.
    pub patch: u16,
}

impl Release {
    pub(super) fn find(version: &str) -> Option<Self> {
        version.split(|letter: char| !letter.is_ascii_alphanumeric()).find_map(|word| {
            let (major, patch) = word.strip_prefix(['r', 'g'])?.split_once('p')?;
            Some(Self { series: word.chars().next()?, major: major.parse().ok()?, patch: patch.parse().ok()? })
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}p{}", self.series, self.major, self.patch)
    }
}

/// Who wrote the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Driver {
    /// Arm, with the release if the version string has one.
    Arm(Option<Release>),
    /// Mesa's Rusticl on Panfrost.
    Mesa,
    /// The device is not a Mali.
    Other,
}
