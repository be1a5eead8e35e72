//! Every operator and tile that has a shader against the host reference, with NaN around every tensor.

use std::collections::HashSet;

use bamako_board_tests::cases::{Case, FAMILIES, Size, small_products};
use bamako_core::{DeviceInfo, Target};
use bamako_gles::{Context, ContextOptions};

fn cases_of(families: &[&str]) -> Vec<Case> {
    FAMILIES.iter().filter(|(name, _)| families.contains(name)).flat_map(|(_, cases)| cases(Size::Usual)).collect()
}

/// Checks those that have a shader with the tiles of each target, and returns the reasons of the others.
fn check(cases: &[Case], targets: &[Target]) -> HashSet<String> {
    let (mut failures, mut refusals) = (Vec::new(), HashSet::new());
    for &target in targets {
        let context = Context::with_options(&ContextOptions::default().target(target)).unwrap();
        for case in cases {
            if let Some(reason) = case.refusal(context.device()).unwrap() {
                refusals.insert(reason);
                continue;
            }
            for choice in case.choices(context.device()).unwrap() {
                let failure = case.check(&context, &choice).err();
                failures.extend(failure.map(|error| format!("{} on {target} as {choice}: {error}", case.name)));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    refusals
}

fn mali(name: &str) -> Target {
    DeviceInfo::for_target(name).unwrap().target
}

fn reasons<const N: usize>(whats: [&str; N]) -> HashSet<String> {
    whats.map(|what| format!("there is no kernel for {what} on OpenGL ES")).into()
}

#[test]
fn conv_shaders_of_each_kind_of_gpu() {
    let cases = cases_of(&["conv_tiles", "conv_products", "conv_shallow", "conv_winograd"]);
    assert_eq!(check(&cases, &[mali("g610"), Target::OtherGpu]), reasons(["quantized tensors"]));
}

#[test]
fn conv_shaders_of_every_shape() {
    // Only tuning joins a depthwise layer to the next, so that operator is the one without a shader.
    let refusals = check(&cases_of(&["conv_shapes", "depthwise"]), &[mali("g610"), mali("t860")]);
    assert_eq!(refusals, reasons(["quantized tensors", "this operator"]));
    assert_eq!(check(&small_products(), &[mali("g610")]), reasons([]));
}

#[test]
fn portable_kernels() {
    let refusals = check(&cases_of(&["elementwise", "movement"]), &[mali("g610")]);
    assert_eq!(refusals, reasons(["quantized tensors"]));
    let refusals = check(&cases_of(&["rows", "detection"]), &[mali("g610"), mali("t860")]);
    assert_eq!(refusals, reasons(["quantized tensors", "this operator", "this operator's 64-bit integers"]));
}

#[test]
fn the_operators_with_shaders_are_those_that_the_manual_lists() {
    let device = DeviceInfo::for_target("g610").unwrap().under_gles();
    let cases = FAMILIES.iter().flat_map(|(_, cases)| cases(Size::Tiny));
    let with_shader = cases.filter(|case| case.refusal(&device).unwrap().is_none());
    let names: HashSet<_> = with_shader.map(|case| case.op().operator().name()).collect();

    let page = include_str!("../../../docs/gles.md");
    let row = page.lines().find(|line| line.starts_with("| operators with shaders |")).unwrap();
    assert_eq!(row.split('`').skip(1).step_by(2).collect::<HashSet<_>>(), names);
}
