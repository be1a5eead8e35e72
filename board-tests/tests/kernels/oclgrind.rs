//! The tiny cases on Oclgrind, with no guards: each tensor ends where its buffer does.
//!
//! The fake driver stands in between, and emulates the extensions that Oclgrind lacks.

use std::{
    collections::{BTreeSet, HashSet},
    mem,
};

use bamako::{Capabilities, Context, ContextOptions, kernels::Op};
use bamako_board_tests::{
    cases::{Case, Kernel, Size, large_layers},
    fake::{Device, Fake},
};
use bamako_core::{Architecture, Choice, DeviceInfo, Mali, Target};

use crate::{all_cases, by_operator};

const DOTS: [Capabilities; 3] = [Capabilities::ARM_DOT_ACCUMULATE, Capabilities::ARM_DOT, Capabilities::DOT];

/// Each kind of device with each of the extensions that kernels use, and with none.
fn contexts(fake: &Fake) -> Vec<Context> {
    let mali = |name| Target::Mali(Mali::named(name).unwrap());
    let mut contexts = Vec::new();
    for target in [mali("g610"), mali("t860"), Target::OtherGpu, Target::Cpu] {
        for kept in [Capabilities::empty(), Capabilities::FP16].into_iter().chain(DOTS) {
            let options = ContextOptions::default().library(fake.path()).device("");
            contexts.push(Context::with_options(&options.target(target).without(!kept)).unwrap());
        }
    }
    contexts
}

fn device() -> Device {
    let g610 = Device::g610_android();
    Device { extensions: format!("{} cl_khr_integer_dot_product", g610.extensions), ..g610 }
}

/// Each variant of each case on each device.
fn runs<'a>(cases: &'a [Case], contexts: &'a [Context]) -> Vec<(&'a Case, &'a Context, Choice)> {
    let mut runs = Vec::new();
    for (case, context) in cases.iter().flat_map(|case| contexts.iter().map(move |context| (case, context))) {
        let mut choices = case.choices(context.device()).unwrap();
        choices.dedup_by_key(|choice| choice.variant);
        runs.extend(choices.into_iter().map(|choice| (case, context, choice)));
    }
    runs
}

#[test]
#[ignore = "the CI step `oclgrind` runs it on that driver"]
fn no_kernel_strays_races_or_reads_what_is_not_set() {
    assert!(Context::new().unwrap().device().name.starts_with("Oclgrind"));
    let fake = Fake::forwarding(device());
    let (cases, contexts): (Vec<_>, _) =
        (all_cases(Size::Tiny).into_iter().map(Case::unguarded).collect(), contexts(&fake));
    let (mut seen, mut failures) = (HashSet::new(), Vec::new());
    for (case, context, choice) in runs(&cases, &contexts) {
        // Each program for Midgard is its own, but an element-wise one reads and writes just as a G610's does.
        let is_midgard = context.device().target.architecture() == Some(Architecture::Midgard);
        if is_midgard && matches!(case.op(), Op::Elementwise(_)) {
            continue;
        }
        // Most devices get the same kernels as an earlier one.
        if !seen.insert((&case.name, case.kernels(context.device(), &choice).unwrap())) {
            continue;
        }
        // Oclgrind's reports follow this line.
        let run = format!("{} on {} as {choice}", case.name, context.device().target);
        eprintln!("{run}");
        failures.extend(case.check(context, &choice).err().map(|error| format!("{run}: {error}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_runs_leave_out_no_operator_and_no_variant() {
    let fake = Fake::dry(device());
    let (cases, contexts) = (all_cases(Size::Tiny), contexts(&fake));
    for (operator, cases) in by_operator(&cases) {
        assert!(!cases.is_empty(), "no case of {operator}");
    }
    let variants = |case: &Case, device: &DeviceInfo, choice: &Choice| {
        let (kernels, target) = (case.kernels(device, choice).unwrap(), mem::discriminant(&device.target));
        kernels.into_iter().map(move |Kernel { entry, data_type, requires, .. }| (entry, data_type, requires, target))
    };
    let runs = runs(&cases, &contexts);
    let covered: HashSet<_> =
        runs.iter().flat_map(|(case, context, choice)| variants(case, context.device(), choice)).collect();
    let mut left_out = BTreeSet::new();
    for case in all_cases(Size::Usual).iter().chain(&large_layers()) {
        for device in contexts.iter().map(Context::device) {
            for variant in case.offered(device).unwrap().iter().flat_map(|choice| variants(case, device, choice)) {
                if !covered.contains(&variant) {
                    left_out.insert(format!("{variant:?} on {}", device.target));
                }
            }
        }
    }
    assert!(left_out.is_empty(), "these are left out: {left_out:#?}");
}
