//! Midgard's own tiles, work-groups and spellings.

use bamako::ContextOptions;
use bamako_board_tests::cases::{FAMILIES, Size};
use bamako_core::DeviceInfo;

use super::check_for;

/// A case of each thing that is spelled differently there, and of each kind of work-group.
const CASES: &[&str] = &[
    "conv_tiles/f16",
    "depthwise/3x3 i8",
    "elementwise/Less f32",
    "elementwise/Pow i64",
    "elementwise/quantize",
    "elementwise/quotient of wild longs",
    "frames/to grey i8",
    "rows/mean of longs",
];

/// The spellings apply where the compiler takes SPIR-V, as the lab's Intel device does.
#[test]
#[ignore = "the CI step `mali` runs it on a driver with half arithmetic"]
fn the_mali_tiles_and_spellings_for_midgard() {
    let named = |&name: &&str| {
        let (family, name) = name.split_once('/').unwrap();
        let (_, cases) = FAMILIES.iter().find(|(other, _)| *other == family).unwrap();
        cases(Size::Usual).into_iter().find(|case| case.name == name).unwrap()
    };
    let cases: Vec<_> = CASES.iter().map(named).collect();
    check_for(&[DeviceInfo::for_target("t860").unwrap().target], &cases, &ContextOptions::default());
}
