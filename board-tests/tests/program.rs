//! The program `bamako-board-tests`, as its user runs it. The test `kernels` runs its kernel cases.

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use bamako_board_tests::fake::{Action, Device, Fake};
use serde_json::Value;

/// Runs a copy of the program that has nothing beside it.
fn run(folder: &Path, driver: Option<&Fake>, arguments: &[&str]) -> (Output, String) {
    let program = folder.join("board tests");
    // Another thread's child could hold a file that we write open, and it would then be too busy to run.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_bamako-board-tests")).arg(&program).status().unwrap().success());
    let mut command = Command::new(program);
    command.current_dir(folder).envs(driver.map(|fake| ("BAMAKO_OPENCL_LIBRARY", fake.path())));
    let output = command.args(arguments).output().unwrap();
    let text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    (output, text)
}

fn report(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("report.json")).unwrap()).unwrap()
}

#[test]
fn the_runtime_checks_pass_on_a_mali_driver() {
    let (folder, mut device) = (tempfile::tempdir().unwrap(), Device::g610());
    device.svm_capabilities = 3;
    let arguments = ["memory/", "runtime/", "soak", "--soak=2000", "--jobs", "2", "--report", "report.json"];
    let (output, text) = run(folder.path(), Some(&Fake::forwarding(device)), &arguments);
    assert!(output.status.success(), "{text}");
    assert!(text.lines().all(|line| !line.starts_with("skipped") || line.contains("/dev/dma_heap")), "{text}");
    let report = report(folder.path());
    assert_eq!(report["device"]["target"], "G610");
    assert_eq!(
        report["tests"].as_array().unwrap().last().unwrap()["data"]["resident_bytes"].as_array().unwrap().len(),
        10
    );
}

#[test]
fn a_crash_or_hang_fails_one_test() {
    for (action, cause) in [(Action::Crash, "crashed: signal: 6"), (Action::Hang, "hung")] {
        let (folder, fake) = (tempfile::tempdir().unwrap(), Fake::dry(Device::g610()));
        fake.inject(Some("clSVMAlloc"), 0..1, action);
        let arguments = ["coarse SVM", "fine SVM", "soak", "--soak=10", "--timeout", "5", "--junit", "results.xml"];
        let (output, text) = run(folder.path(), Some(&fake), &arguments);
        assert_eq!(output.status.code(), Some(1));
        assert!(text.contains(&format!("FAILED  memory/coarse SVM: the worker {cause}")), "{text}");
        assert!(text.contains("2 passed, 1 skipped, 1 failed"), "{text}");
        let xml = fs::read_to_string(folder.path().join("results.xml")).unwrap();
        assert!(xml.contains(r#"tests="4" failures="1" skipped="1""#) && xml.contains("<failure message="), "{xml}");
    }
}

#[test]
fn wrong_answers_and_a_missing_device_fail() {
    let folder = tempfile::tempdir().unwrap();
    let (output, text) = run(folder.path(), Some(&Fake::dry(Device::g610())), &["frames/Nv12", "memory/buffer"]);
    assert!(!output.status.success() && text.contains("1 passed, 0 skipped, 3 failed"), "{text}");
    let (output, text) = run(folder.path(), Some(&Fake::without_platform()), &[]);
    assert!(!output.status.success() && text.contains("0 passed, 0 skipped, 1 failed"), "{text}");
}

#[test]
fn a_drivers_banner_stays_out_of_the_results() {
    const BANNER: &str = "arm_release_ver: g6p0-01eac0";
    let (folder, fake) = (tempfile::tempdir().unwrap(), Fake::dry(Device::g610()));
    fake.change(|settings| settings.banner = Some(BANNER.into()));
    for mode in ["--in-process", "--jobs=1"] {
        let (output, text) = run(folder.path(), Some(&fake), &[mode, "device", "--report", "/dev/stdout"]);
        let results = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && text.contains(BANNER) && !results.contains(BANNER), "{text}");
        assert!(results.contains(r#""target": "G610""#), "{results}");
    }
}

#[test]
fn listing_needs_no_driver_and_a_stray_filter_is_an_error() {
    let (folder, none) = (tempfile::tempdir().unwrap(), Fake::without_symbols());
    let (_, text) = run(folder.path(), Some(&none), &["--list", "frames/Grey", "--skip", "padded"]);
    assert_eq!(text, "device\nkernels/frames/Grey tight\n");
    let (output, text) = run(folder.path(), Some(&none), &["frams"]);
    assert!(!output.status.success() && text.contains("no test's name contains `frams`"), "{text}");
}

#[test]
fn benchmarks_report_their_tuning() {
    let (folder, fake) = (tempfile::tempdir().unwrap(), Fake::dry(Device::g610()));
    let (output, text) = run(folder.path(), Some(&fake), &["--bench", "112x112x32 in f32", "--report", "report.json"]);
    assert!(output.status.success() && text.contains("times the floor"), "{text}");
    assert_eq!(report(folder.path())["tuning"].as_str().unwrap().parse::<bamako::Tuning>().unwrap().len(), 1);
}

#[test]
fn the_probe_measures_what_the_device_has_and_skips_the_rest() {
    let (folder, fake) = (tempfile::tempdir().unwrap(), Fake::dry(Device::g610()));
    let arguments = ["--probe", "an image", "command buffer", "MobileNetV2", "--report", "report.json"];
    let (_, text) = run(folder.path(), Some(&fake), &arguments);
    assert!(text.contains("2 passed, 2 skipped, 0 failed"), "{text}");
    let layers = report(folder.path())["tests"][3]["data"]["layers"].take();
    assert!(layers.as_array().unwrap().len() > 30 && layers[0]["min_ms"].is_f64(), "{layers}");

    let (output, text) = run(folder.path(), None, &["--probe", "loads", "launches", "--report", "report.json"]);
    assert!(output.status.success(), "{text}");
    assert_eq!(report(folder.path())["tests"][1]["data"]["loads"].as_array().unwrap().len(), 15);
}

#[test]
fn case_folders_are_judged_and_their_names_stay_text() {
    let npy = |values: [f32; 4]| {
        let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1, 2, 2), }\n";
        [
            b"\x93NUMPY\x01\x00",
            &[header.len() as u8, 0][..],
            header.as_bytes(),
            values.map(f32::to_le_bytes).as_flattened(),
        ]
        .concat()
    };
    let folder = tempfile::tempdir().unwrap();
    for (name, last) in [("right", 0.0), ("<wrong & \u{1}é>", 0.1)] {
        let case = folder.path().join(name);
        fs::create_dir(&case).unwrap();
        fs::write(case.join("model.onnx"), include_bytes!("../../examples/embedded/edges.onnx")).unwrap();
        fs::write(case.join("input_0.npy"), npy([1.0, 0.0, 0.0, 0.0])).unwrap();
        fs::write(case.join("output_0.npy"), npy([0.0, 2.0, 0.0, 1.0 + last])).unwrap();
        fs::write(case.join("case.json"), r#"{"rel_l2": 0.001}"#).unwrap();
    }
    let (_, text) = run(folder.path(), None, &["--cases", ".", "cases/", "--junit", "results.xml"]);
    assert!(text.contains("ok      cases/right") && text.contains("é>: output 0: the relative error"), "{text}");
    assert!(fs::read_to_string(folder.path().join("results.xml")).unwrap().contains("\"&lt;wrong &amp;  é&gt;\""));
}
