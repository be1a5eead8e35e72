//! Plans that are compiled for a named Mali, on the drivers that such boards have.

use bamako::{Capabilities, DeviceInfo, Error, LoadOptions, Plan, core::plan::BufferKind};
use bamako_board_tests::{Fake, fake::Device, networks::Chain};
use bamako_model::Options;

use crate::{common::load, context};

#[test]
fn a_target_takes_large_tensors_and_loading_checks_the_true_limit() {
    const TENSOR_BYTES: usize = 960 * 960 * 64 * 4;
    let graph = Chain::new(960, 3).and_then(|chain| chain.conv(64, 1, 1)?.conv(4, 1, 1)?.finish()).unwrap();
    let small = Fake::dry(Device { max_alloc_bytes: 128 << 20, ..Device::g610() });
    for target in ["g610", "g52:mesa", "t860:arm"] {
        let plan = graph.plan_for(&DeviceInfo::for_target(target).unwrap(), &Options::default()).unwrap();
        assert_eq!(Plan::parse(&plan).unwrap().bytes_of(BufferKind::Arena), TENSOR_BYTES as u64);
        let refusal = load(&context(&small), &plan, &LoadOptions::default()).unwrap_err();
        assert_eq!(refusal, Error::BufferTooLarge { bytes: TENSOR_BYTES, limit: 128 << 20 });
    }
}

#[test]
fn no_bifrost_target_counts_on_arms_dot_product() {
    for target in ["g31:arm", "g52:arm", "g71:arm"] {
        let promised = DeviceInfo::for_target(target).unwrap().capabilities;
        assert_eq!(promised, Capabilities::FP16 | Capabilities::UNIFIED_MEMORY, "{target}");
    }
    let message = Error::MissingCapabilities(Capabilities::ARM_DOT).to_string();
    assert!(message.contains("ARM_DOT. A plan needs no dot product if its target names no driver"), "{message}");
}
