//! Nearest `Resize`, swept over pairs of sizes against the specification's formulas in whole numbers.

use std::ops::RangeInclusive;

use bamako_model::Model;

use crate::{
    check, on_host,
    writer::{Attribute::*, *},
};

const COORDINATES: [&str; 7] = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
];
const ROUNDINGS: [&str; 4] = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"];

/// How coordinates are transformed, and how they are rounded.
type Mode = (&'static str, &'static str);

fn modes() -> impl Iterator<Item = Mode> {
    COORDINATES.into_iter().flat_map(|coordinates| ROUNDINGS.map(|rounding| (coordinates, rounding)))
}

/// The input pixel that output pixel `x` takes.
fn source((coordinates, rounding): Mode, from: i64, to: i64, x: i64) -> i64 {
    let (numerator, denominator) = match coordinates {
        "pytorch_half_pixel" | "align_corners" if to == 1 => (0, 1),
        "tf_crop_and_resize" if to == 1 => (from - 1, 2),
        _ if from == to => (x, 1),
        "align_corners" | "tf_crop_and_resize" => (x * (from - 1), to - 1),
        "asymmetric" => (x * from, to),
        "tf_half_pixel_for_nn" => ((2 * x + 1) * from, 2 * to),
        _ => ((2 * x + 1) * from - to, 2 * to),
    };
    let (before, rest) = (numerator.div_euclid(denominator), numerator.rem_euclid(denominator));
    let takes_next = match rounding {
        "round_prefer_floor" => 2 * rest > denominator,
        "round_prefer_ceil" => 2 * rest >= denominator,
        "floor" => false,
        _ => rest > 0,
    };
    (before + i64::from(takes_next)).clamp(0, from - 1)
}

/// A model that resizes a row to each of `sizes`, and its results for a row of 0, 1, 2 and so on. With 4 dimensions
/// the kernel does it, and with any other number a gather.
fn resizing(mode: Mode, rank: usize, from: i64, sizes: RangeInclusive<i64>) -> (Model, Vec<Vec<f32>>) {
    let shape = |width| [vec![1; rank - 1], vec![width]].concat();
    let settings = [("coordinate_transformation_mode", Text(mode.0)), ("nearest_mode", Text(mode.1))];
    let (mut file, mut expected) = (File::new(19).input("x", F32, &shape(from)), Vec::new());
    for to in sizes {
        let resized = file.longs(&format!("s{to}"), &[rank as i64], &shape(to));
        file = resized.node(&format!("y{to} = Resize x _ _ s{to}"), &settings).output(&format!("y{to}"));
        expected.push((0..to).map(|x| source(mode, from, to, x) as f32).collect());
    }
    (file.import().unwrap(), expected)
}

fn ramp(count: i64) -> Vec<f32> {
    (0..count).map(|x| x as f32).collect()
}

#[test]
fn every_pair_of_sizes_takes_the_exact_pixel_on_the_host() {
    for (mode, from) in modes().flat_map(|mode| (1..=30).map(move |from| (mode, from))) {
        let (model, expected) = resizing(mode, 4, from, 1..=32);
        assert_eq!(on_host(&model, &[&ramp(from)]), expected, "{mode:?} from {from}");
    }
}

#[test]
fn the_kernel_and_the_gather_take_the_exact_pixel_on_the_device() {
    for (mode, rank) in modes().flat_map(|mode| [(mode, 4), (mode, 3)]) {
        let (model, expected) = resizing(mode, rank, 14, 17..=28);
        check(&model, &[&ramp(14)], &expected.iter().map(Vec::as_slice).collect::<Vec<_>>());
    }
}

#[test]
fn a_rounded_scale_still_finds_its_tie() {
    // Each of these pixels lies at 14.5, as 19.5 / 1.3 - 0.5 is.
    for (scale, pixel) in [(1.3, 19), (2.1, 31), (2.9, 43)] {
        for (rounding, taken) in [("round_prefer_floor", 14.0), ("round_prefer_ceil", 15.0)] {
            let file = File::new(13).input("x", F32, &[1, 1, 1, 23]).floats("s", &[4], &[1.0, 1.0, 1.0, scale]);
            let file = file.node("y = Resize x _ s", &[("nearest_mode", Text(rounding))]).output("y");
            assert_eq!(on_host(&file.import().unwrap(), &[&ramp(23)])[0][pixel], taken, "{scale} {rounding}");
        }
    }
}
