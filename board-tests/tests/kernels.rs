//! Every operator and kernel variant against the host reference. Each case has a batch of 3 or odd sizes (row 17), and
//! NaN around every tensor (row 20).

use std::collections::HashSet;

use bamako::{Capabilities, Context, ContextOptions};
use bamako_board_tests::{
    cases::{Case, FAMILIES, small_products},
    fake::{Device, Fake},
};
use bamako_core::{DeviceInfo, Target};

/// Checks the cases with this device's own tiles, and with those of the other kinds of device.
fn check(cases: &[Case], options: &ContextOptions) {
    let mali = DeviceInfo::for_target("g610").unwrap().target;
    let (mut failures, mut checked) = (Vec::new(), HashSet::new());
    for target in [mali, Target::OtherGpu, Target::Cpu] {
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
            check(&cases(), &ContextOptions::default());
        })*

        #[test]
        fn every_family_has_a_test() {
            assert!(FAMILIES.iter().map(|(name, _)| *name).eq([$(stringify!($name)),*]));
        }
    };
}

families!(conv_tiles, conv_shapes, depthwise, detection, elementwise, frames, movement, rows);

#[test]
fn row_14_small_products_on_a_device_with_no_extensions() {
    check(&small_products(), &ContextOptions::default().without(Capabilities::all()));
}

/// The fake refuses a work-group that does not divide its range, as such a device does.
#[test]
fn row_15_every_case_runs_on_opencl_1_2_with_no_extensions() {
    let fake = Fake::forwarding(Device::bare());
    let context = Context::with_options(&ContextOptions::default().library(fake.path())).unwrap();
    for case in FAMILIES.iter().flat_map(|(_, cases)| cases()) {
        let untuned = case.choices(context.device()).unwrap()[0];
        case.check(&context, &untuned).unwrap_or_else(|error| panic!("{}: {error}", case.name));
    }
}
