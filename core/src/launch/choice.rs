//! What tuning decides, and its text form in a tuning file.

use core::{fmt, str::FromStr};

use super::WorkGroup;

bitflags::bitflags! {
    /// The ways in which kernels for one operator differ, besides their tile.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Features: u16 {
        /// The items of a work-group each sum a part of the reduction.
        const SPLIT = 1;
        /// Products are formed in half precision.
        const HALF = 1 << 1;
        /// Shapes are compile-time constants, so the program serves one layer only.
        const BAKED = 1 << 2;
        /// Built with Arm's flag for 64 registers per thread.
        const REGISTERS = 1 << 3;
        /// Not a kernel: the layers that this one would fuse run faster apart.
        const APART = 1 << 4;
        /// With `HALF`: the sums are halves too, which leaves registers for a larger tile.
        const HALF_SUMS = 1 << 5;
        /// Winograd's convolution, for output tiles of 2x2 pixels. The variant's tile is that of its products.
        const WINOGRAD_2 = 1 << 6;
        /// The same for 4x4 pixels or, with `HALF`, for 2 rows of 4.
        const WINOGRAD_4 = 1 << 7;
        /// The same for 1 row of 2 pixels, which needs the smallest weights.
        const WINOGRAD_ROWS = 1 << 8;
    }
}

/// One of the kernels that can compute a layer. All of them give the same answer, up to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Variant {
    /// Output pixels, or matrix rows, per work-item.
    pub rows: u8,
    /// Output channels, or matrix columns, per work-item.
    pub columns: u8,
    /// Everything else.
    pub features: Features,
}

impl Variant {
    /// A tile with no features.
    pub const fn tile(rows: u8, columns: u8) -> Self {
        Self { rows, columns, features: Features::empty() }
    }

    /// This variant with more features.
    pub const fn with(self, features: Features) -> Self {
        Self { features: self.features.union(features), ..self }
    }

    /// This variant with fewer features.
    pub const fn without(self, features: Features) -> Self {
        Self { features: self.features.difference(features), ..self }
    }

    /// Whether it has all of these features.
    pub const fn has(self, features: Features) -> bool {
        self.features.contains(features)
    }
}

impl Default for Variant {
    fn default() -> Self {
        Self::tile(1, 1)
    }
}

/// The launches of a layer that can each have a work-group of their own. Any further ones follow the last of these.
const OWN_GROUPS: usize = 4;

/// How to run one layer or kernel.
///
/// A layer of several launches can have a work-group for each. As text they are joined by commas, and the last one
/// also serves all later launches.
///
/// ```
/// use bamako_core::{Choice, Features, WorkGroup};
///
/// let choice: Choice = "4x8+split 8x4x2 -1".parse()?;
/// assert!(choice.variant.has(Features::SPLIT));
/// assert_eq!(choice.work_group, Some(WorkGroup([8, 4, 2])));
/// assert_eq!(choice.to_string(), "4x8+split 8x4x2 -1");
///
/// let choice: Choice = "4x8 default,64x1x1 0".parse()?;
/// assert_eq!([0, 2].map(|launch| choice.work_group_of(launch)), [None, Some(WorkGroup([64, 1, 1]))]);
/// # Ok::<(), bamako_core::ParseChoiceError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Choice {
    /// The kernel.
    pub variant: Variant,
    /// The work-group, or `None` for the kernel's default. Of several, this is the first launch's.
    pub work_group: Option<WorkGroup>,
    /// Arm's work-group batch size modifier.
    pub batch_modifier: i8,
    /// The work-groups from the second launch on, each only if it differs from the one before.
    changes: [Option<Option<WorkGroup>>; OWN_GROUPS - 1],
}

impl Choice {
    /// How many launches of a layer can differ in their work-groups.
    #[doc(hidden)] // For the tuner.
    pub const OWN_GROUPS: usize = OWN_GROUPS;

    /// The work-group of a layer's launch, counted from 0, or `None` for that kernel's default.
    pub fn work_group_of(&self, launch: usize) -> Option<WorkGroup> {
        self.changes.iter().take(launch).flatten().last().copied().unwrap_or(self.work_group)
    }

    /// This choice with a work-group for each launch, in order. The last of them also serves all later launches.
    #[doc(hidden)] // For the tuner.
    pub fn with_work_groups(self, groups: &[Option<WorkGroup>]) -> Self {
        let change = |before: usize| groups.get(before + 1).copied().filter(|&group| group != groups[before]);
        Self { work_group: groups.first().copied().flatten(), changes: core::array::from_fn(change), ..self }
    }

    /// Whether the first format of tuning files can hold it.
    #[doc(hidden)] // For the tuner.
    pub fn is_of_first_format(&self) -> bool {
        self.listed_work_groups() == 1 && self.variant.features.bits() < Features::HALF_SUMS.bits()
    }

    /// How many work-groups its text lists.
    fn listed_work_groups(&self) -> usize {
        self.changes.iter().rposition(Option::is_some).map_or(1, |last| last + 2)
    }
}

impl From<Variant> for Choice {
    fn from(variant: Variant) -> Self {
        Self { variant, ..Self::default() }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.columns)?;
        for (name, _) in self.features.iter_names() {
            f.write_str("+")?;
            name.chars().try_for_each(|letter| write!(f, "{}", letter.to_ascii_lowercase()))?;
        }
        Ok(())
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.variant.fmt(f)?;
        for launch in 0..self.listed_work_groups() {
            f.write_str(if launch == 0 { " " } else { "," })?;
            match self.work_group_of(launch) {
                Some(group) => write!(f, "{group}")?,
                None => f.write_str("default")?,
            }
        }
        write!(f, " {}", self.batch_modifier)
    }
}

/// The text is not a [`Choice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseChoiceError;

impl fmt::Display for ParseChoiceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected a variant, a work-group and a batch modifier, such as `4x8+split 8x4x2 0`")
    }
}

impl core::error::Error for ParseChoiceError {}

impl FromStr for Choice {
    type Err = ParseChoiceError;

    fn from_str(text: &str) -> Result<Self, ParseChoiceError> {
        parse_choice(text).ok_or(ParseChoiceError)
    }
}

fn parse_choice(text: &str) -> Option<Choice> {
    let mut words = text.split_whitespace();
    let mut parts = words.next()?.split('+');
    let [rows, columns] = parse_extents(parts.next()?)?;
    let mut variant = Variant::tile(rows.try_into().ok()?, columns.try_into().ok()?);
    for part in parts {
        variant = variant.with(Features::all().iter_names().find(|(name, _)| name.eq_ignore_ascii_case(part))?.1);
    }
    let mut groups = heapless::Vec::<_, OWN_GROUPS>::new();
    for group in words.next()?.split(',') {
        groups.push(if group == "default" { None } else { Some(WorkGroup(parse_extents(group)?)) }).ok()?;
    }
    let batch_modifier = words.next()?.parse().ok().filter(|modifier| (-31..=31).contains(modifier))?;
    words.next().is_none().then_some(Choice { batch_modifier, ..variant.into() }.with_work_groups(&groups))
}

fn parse_extents<const N: usize>(text: &str) -> Option<[usize; N]> {
    let mut parts = text.split('x');
    let mut extents = [0; N];
    for extent in &mut extents {
        *extent = parts.next()?.parse::<core::num::NonZeroU16>().ok()?.get().into();
    }
    parts.next().is_none().then_some(extents)
}
