//! Every operator and kernel variant against the host reference, with NaN around every tensor.

mod midgard;
mod oclgrind;

use std::collections::HashSet;

use bamako::{
    Capabilities, Context, ContextOptions, DataType, TensorInfo,
    kernels::{Frame, InputStage, PixelFormat},
};
use bamako_board_tests::{
    cases::{Case, FAMILIES, Size, small_products},
    fake::{Device, Fake},
};
use bamako_core::{DeviceInfo, Target};

fn all_cases(size: Size) -> Vec<Case> {
    FAMILIES.iter().flat_map(|(_, cases)| cases(size)).collect()
}

/// The operators that run on the device, each with its cases.
fn by_operator(cases: &[Case]) -> Vec<(&'static str, Vec<&Case>)> {
    let (_, list) = include_str!("../../../kernels/src/list.rs").split_once("\noperators! {").unwrap();
    let names = list.split_once('}').unwrap().0.split_whitespace().filter_map(|name| name.strip_suffix(','));
    let of = |name| cases.iter().filter(|case| format!("{:?}", case.op()).starts_with(&format!("{name}("))).collect();
    names.filter(|&name| name != "Detections").map(|name| (name, of(name))).collect()
}

/// Checks the cases with this device's own tiles, and with those of the other kinds of device.
fn check(cases: &[Case], options: &ContextOptions) {
    check_for(&[mali(), Target::OtherGpu, Target::Cpu], cases, options);
}

fn mali() -> Target {
    DeviceInfo::for_target("g610").unwrap().target
}

fn check_for(targets: &[Target], cases: &[Case], options: &ContextOptions) {
    let (mut failures, mut checked) = (Vec::new(), HashSet::new());
    for &target in targets {
        let context = Context::with_options(&options.clone().target(target)).unwrap();
        for case in cases {
            let choices = case.choices(context.device()).unwrap_or_else(|error| panic!("{}: {error}", case.name));
            for choice in choices.into_iter().filter(|&choice| checked.insert((&case.name, choice))) {
                failures.extend(
                    case.check(&context, &choice).err().map(|error| format!("{} as {choice}: {error}", case.name)),
                );
            }
        }
    }
    assert!(checked.len() >= cases.len(), "two cases have one name");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! families {
    ($($name:ident),*) => {
        $(#[test]
        fn $name() {
            let (_, cases) = FAMILIES.iter().find(|(name, _)| *name == stringify!($name)).unwrap();
            check(&cases(Size::Usual), &ContextOptions::default());
        })*

        #[test]
        fn every_family_has_a_test() {
            assert!(FAMILIES.iter().map(|(name, _)| *name).eq([$(stringify!($name)),*]));
        }
    };
}

families!(
    attention,
    conv_tiles,
    conv_products,
    conv_shallow,
    conv_winograd,
    conv_shapes,
    depthwise,
    detection,
    elementwise,
    fourier,
    integer_sums,
    frames,
    movement,
    packed_matrices,
    random,
    positions,
    regions,
    rows,
    scatter,
    volumes
);

#[test]
#[ignore = "the CI step `mali` runs it on a driver with half arithmetic"]
fn the_mali_tiles_that_multiply_halves() {
    assert!(Context::new().unwrap().device().has(Capabilities::FP16));
    let families = FAMILIES.iter().filter(|(name, _)| name.starts_with("conv") || *name == "depthwise");
    let mut cases: Vec<_> = families.flat_map(|(_, cases)| cases(Size::Usual)).collect();
    cases.retain(|case| case.name.ends_with("f16") || case.name.ends_with("to halves"));
    check_for(&[mali()], &cases, &ContextOptions::default());
}

#[test]
fn small_products_on_a_device_with_no_extensions() {
    check(&small_products(), &ContextOptions::default().without(Capabilities::all()));
}

/// The fake refuses a work-group that does not divide its range, as such a device does.
#[test]
fn every_case_runs_on_opencl_1_2_with_no_extensions() {
    let fake = Fake::forwarding(Device::bare());
    let context = Context::with_options(&ContextOptions::default().library(fake.path())).unwrap();
    for case in all_cases(Size::Usual) {
        let untuned = case.choices(context.device()).unwrap()[0];
        case.check(&context, &untuned).unwrap_or_else(|error| panic!("{}: {error}", case.name));
    }
}

/// The input stage and the detection stage each work on one frame.
#[test]
fn every_operator_is_right_at_batch_3() {
    let (context, cases) = (Context::new().unwrap(), all_cases(Size::Usual));
    for (operator, cases) in
        by_operator(&cases).into_iter().filter(|(operator, _)| !["InputStage", "PickBoxes"].contains(operator))
    {
        let case = cases.iter().find(|case| case.batch() == Some(3)).unwrap_or_else(|| panic!("no case of {operator}"));
        let untuned = case.choices(context.device()).unwrap()[0];
        case.check(&context, &untuned).unwrap_or_else(|error| panic!("{}: {error}", case.name));
    }
    let three_images = TensorInfo::new(&[3, 2, 2, 3], DataType::F32).unwrap();
    assert!(InputStage::new(Frame::new(PixelFormat::Rgb, 2, 2), three_images).is_err());
}
