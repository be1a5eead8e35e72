//! A network that overflows in fp16: how that shows, and what mends it.

use crate::{
    Folder, npy,
    onnx::{self, F32, float_bytes},
};

const RUN: &str = "run large.onnx --precision f16 --input large.npy";

/// `large.onnx` gives its input back through a tensor 1024 times as large, which overflows for `large.npy` alone.
fn folder() -> Folder {
    let folder = Folder::new();
    let model = onnx::File::new(13)
        .input("x", F32, &[1, 2])
        .floats("up", &[2, 2], &[1024.0, 0.0, 0.0, 1024.0])
        .floats("down", &[2, 2], &[1.0 / 1024.0, 0.0, 0.0, 1.0 / 1024.0])
        .node("wide = MatMul x up", &[])
        .node("positive = Relu wide", &[])
        .node("y = MatMul positive down", &[])
        .output("y");
    folder.write("large.onnx", model.bytes());
    for (name, values) in [("small.npy", [1.0, 2.0]), ("large.npy", [100.0, 200.0])] {
        folder.write(name, npy(1, "'<f4'", false, "(1, 2)", &float_bytes(&values)));
    }
    folder
}

#[test]
fn run_warns_of_an_output_that_is_not_finite() {
    let folder = folder();
    let outcome = folder.call(&format!("{RUN} --output-dir out"));
    assert_eq!(outcome.status, 0);
    assert!(outcome.stderr.contains("warning: output `y` is not finite: 2 of its 2 values"), "{}", outcome.stderr);
    assert_eq!(folder.call("run large.onnx --precision f16 --input small.npy --output-dir out").stderr, "");
}

#[test]
fn calibration_names_the_layer_that_it_keeps_and_a_plan_remembers_it() {
    let (folder, samples) = (folder(), "--calibrate small.npy --calibrate large.npy");
    assert_eq!(folder.result(&format!("{RUN} {samples}")), [100.0, 200.0]);
    let outcome = folder.call(&format!("compile large.onnx --precision f16 {samples} --output large.plan"));
    let notes: Vec<_> = outcome.stderr.lines().collect();
    assert!(matches!(notes[..], [note] if note.contains("positive` stays in fp32")), "{notes:?}");
    assert_eq!(folder.result("run large.plan --input large.npy"), [100.0, 200.0]);

    folder.fails("inspect large.onnx --calibrate large.npy", 2, "--precision f16");
    folder.fails("inspect large.onnx --precision f16 --calibrate x.npy", 1, "x.npy: the file holds");
    folder.fails("inspect large.plan --precision f16 --calibrate large.npy", 1, "calibrating needs");
}

#[test]
fn verify_finds_an_error_that_only_a_whole_run_has() {
    let folder = folder();
    // Each of these layers is right for its own input, and magnifies the error of the one before.
    let mut model = onnx::File::new(13).input("t0", F32, &[64, 1]).floats("factor", &[1, 1], &[8.0]);
    for layer in 1..=6 {
        model = model.node(&format!("angle{layer} = MatMul t{} factor", layer - 1), &[]);
        model = model.node(&format!("t{layer} = Sin angle{layer}"), &[]);
    }
    folder.write("chaos.onnx", model.output("t6").bytes());
    folder.fails("verify chaos.onnx --precision f16", 1, "after a whole run the output `t6` diverges");
    folder.fails("verify large.onnx --precision f16 --input large.npy", 1, "diverges");
    let report = folder.succeeds("verify large.onnx --precision f16 --input large.npy --calibrate large.npy");
    assert!(report.lines().any(|line| line.contains("whole run") && line.ends_with(" y")), "{report}");
}
