//! Every public report of a Mali is identified.

use bamako_board_tests::fake::Device;
use bamako_core::{Architecture, Capabilities, DeviceInfo, DeviceReport, Driver, Mali, Quirks, Target};

fn identify(device: &Device) -> DeviceInfo {
    let mut report = DeviceReport::default();
    (report.name, report.vendor_id) = (&device.name, device.vendor_id);
    (report.version, report.extensions) = (&device.version, &device.extensions);
    report.svm_capabilities = device.svm_capabilities;
    DeviceInfo::new(&report)
}

fn named(name: &str, vendor_id: u32) -> Target {
    identify(&Device { name: name.into(), vendor_id, ..Device::bare() }).target
}

#[test]
fn each_report_gives_its_model_architecture_and_driver() {
    assert!(Device::malis().len() > 20);
    for device in Device::malis() {
        let info = identify(&device);
        let architecture = match device.gpu.as_str() {
            "T628" | "T860" => Architecture::Midgard,
            "G31" | "G52" | "G71" => Architecture::Bifrost,
            "G57" | "G78" | "G610" | "G710" | "G715" => Architecture::Valhall,
            _ => Architecture::FifthGeneration,
        };
        assert_eq!((info.target.to_string(), info.target.architecture()), (device.gpu.clone(), Some(architecture)));
        assert_eq!(info.driver == Driver::Mesa, device.driver == "rusticl", "{}", device.name);
        assert_eq!(info.quirks.contains(Quirks::COMPILES_ON_CREATE_KERNEL), device.driver == "arm");
        assert_eq!(info.has(Capabilities::IMPORT_DMA_BUF), device.has("cl_arm_import_memory"), "{}", device.name);
        if device.vendor_id != 0 {
            assert_eq!(named("", device.vendor_id).architecture(), Some(architecture), "{:#x}", device.vendor_id);
        }
    }
}

#[test]
fn the_rk3588_is_a_g610_under_driver_g6p0() {
    let info = identify(&Device::g610());
    let Driver::Arm(Some(release)) = info.driver else { panic!("{:?}", info.driver) };
    assert_eq!((info.target.to_string(), release.to_string(), info.opencl), ("G610".into(), "g6p0".into(), (2, 1)));
    assert!(info.has(Capabilities::FP16 | Capabilities::ARM_DOT_ACCUMULATE | Capabilities::COARSE_SVM));
    assert!(!info.capabilities.intersects(Capabilities::DOT | Capabilities::FINE_SVM));
}

#[test]
fn the_khronos_dot_product_is_used_only_on_opencl_3() {
    let listing = |device| identify(&Device { extensions: "cl_khr_integer_dot_product".into(), ..device });
    assert!(!listing(Device::g610()).has(Capabilities::DOT));
    assert!(listing(Device::g610_android()).has(Capabilities::DOT));
}

#[test]
fn the_vendor_id_outranks_the_name_and_nothing_is_guessed() {
    assert_eq!(named("Mali-G52", 0xa867_0000).to_string(), "G610");
    assert_eq!(named("Mali-G610 MC4 (Panfrost)", 0x13b5).to_string(), "G610");
    assert_eq!(named("Mali-G999", 0), Target::UnknownMali);
    assert_eq!(named("NVIDIA H100", 0x10de), Target::OtherGpu);
}

#[test]
fn an_offline_target_promises_only_what_its_boards_report() {
    for device in
        Device::malis().iter().filter(|device| device.has("cl_arm_scheduling_controls") && device.has("cl_arm_printf"))
    {
        let promised = DeviceInfo::for_target(&format!("{}:arm", device.gpu)).unwrap().capabilities;
        assert!(identify(device).has(promised - Capabilities::UNIFIED_MEMORY), "{}", device.name);
    }
    assert!(Mali::all().all(|mali| DeviceInfo::for_target(mali.name()).unwrap().target == Target::Mali(mali)));
    assert!(DeviceInfo::for_target("g611").is_err() && DeviceInfo::for_target("g610:other").is_err());
}
