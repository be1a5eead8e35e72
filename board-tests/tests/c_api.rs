//! Compiles and runs the C programs of `runtime/capi/tests`.

#[path = "../../runtime/model/tests/onnx/writer.rs"]
#[expect(dead_code, reason = "the importer's tests use the rest")]
mod onnx;
#[path = "../../runtime/model/tests/tflite/file.rs"]
#[expect(dead_code, reason = "the importer's tests use the rest")]
mod tflite;

use std::{env, fs, os::unix::fs::symlink, path::Path, process::Command, time::Duration};

use bamako_board_tests::fake::{Device, Fake};
use tempfile::TempDir;

fn run(name: &str, driver: Option<&Fake>) {
    run_in(tempfile::tempdir().unwrap(), name, driver);
}

fn run_in(scratch: TempDir, name: &str, driver: Option<&Fake>) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (library, program) = (scratch.path().join("libbamako.so.1"), scratch.path().join(name));
    symlink(env::current_exe().unwrap().with_file_name("libbamako.so"), &library).unwrap();
    let mut compile = Command::new("cc");
    compile.current_dir(root.join("runtime/capi")).arg(format!("tests/{name}.c")).arg(library).arg("-o").arg(&program);
    compile.args(["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread", "-Iinclude"]);
    assert!(compile.status().unwrap().success());

    let mut test = Command::new(program);
    test.current_dir(root).args(["examples/embedded/edges.onnx", "board-tests/tests/fixtures/format-1.plan"]);
    test.arg(scratch.path()).env("LD_LIBRARY_PATH", library_path(scratch.path()));
    if let Some(fake) = driver {
        test.env("BAMAKO_OPENCL_LIBRARY", fake.path()).env_remove("BAMAKO_DEVICE");
    }
    let output = test.output().unwrap();
    assert!(output.status.success(), "{}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
}

fn library_path(first: &Path) -> std::ffi::OsString {
    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    env::join_paths([first.into()].into_iter().chain(env::split_paths(&inherited))).unwrap()
}

#[test]
fn misuse_is_refused() {
    run("misuse", None);
}

#[test]
fn networks_run() {
    run("networks", None);
}

#[test]
fn inputs_that_are_compiled_in_are_noted_and_checked() {
    run("compiled_inputs", None);
}

#[test]
fn dimensions_are_fixed_by_name() {
    run("sizes", None);
}

#[test]
fn a_seed_is_set_for_each_run() {
    run("seed", None);
}

#[test]
fn branches_and_loops_run() {
    run("control", None);
}

#[test]
fn operators_give_their_values() {
    run("operators", None);
}

#[test]
fn memory_is_shared() {
    run("memory", None);
}

#[test]
fn arms_driver_takes_priorities_and_dma_bufs() {
    run("arm_driver", Some(&Fake::forwarding(Device::g610())));
}

#[test]
fn an_allocator_serves_a_network_on_arms_driver() {
    run("allocator", Some(&Fake::forwarding(Device::g610())));
}

#[test]
fn a_forked_child_gets_errors_and_its_parent_goes_on() {
    run("fork", None);
}

#[test]
fn compile_options_of_each_release_are_read() {
    let model = onnx::File::new(13)
        .input("x", onnx::F32, &[1, 64, 28, 28])
        .floats("w", &[64, 64, 3, 3], &onnx::wave(64 * 64 * 3 * 3))
        .node("y = Conv x w", &[("pads", onnx::Attribute::Ints(vec![1; 4]))])
        .output("y");
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("convolution.onnx"), model.bytes()).unwrap();
    run_in(scratch, "compile_options", Some(&Fake::dry(Device::g610())));
}

#[test]
fn outputs_tell_their_bounds_and_present_shapes() {
    let model = onnx::File::new(13).input("end", onnx::F32, &[]).floats("one", &[], &[1.0]);
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("range.onnx"), model.node("y = Range one end one", &[]).output("y").bytes()).unwrap();
    run_in(scratch, "lengths", None);
}

#[test]
fn dimensions_are_bounded_and_state_is_kept() {
    let model = onnx::File::new(13).named_input("past", onnx::F32, &["old"]).named_input("x", onnx::F32, &["new"]);
    let model =
        model.node("present = Concat past x", &[("axis", onnx::Attribute::Int(0))]).node("y = Neg present", &[]);
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("append.onnx"), model.output("y").output("present").bytes()).unwrap();
    run_in(scratch, "state", None);
}

#[test]
fn a_detector_s_boxes_become_crops() {
    let mean = onnx::File::new(13).input("x", onnx::F32, &[1, 1, 2, 2]).node("y = GlobalAveragePool x", &[]);
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("detector.onnx"), onnx::one_box_detector()).unwrap();
    fs::write(scratch.path().join("mean.onnx"), mean.output("y").bytes()).unwrap();
    run_in(scratch, "stages", None);
}

#[test]
fn signatures_share_their_weights() {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("two.tflite"), tflite::two_signatures()).unwrap();
    run_in(scratch, "signatures", Some(&Fake::dry(Device::g610())));
}

#[test]
fn a_hung_device_gives_timeouts() {
    let fake = Fake::dry(Device::g610());
    fake.kernel_time("", Duration::from_secs(3600));
    fake.change(|settings| settings.real_time = true);
    run("hung_device", Some(&fake));
}
