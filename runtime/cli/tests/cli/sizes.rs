//! `--shape` and `--dim`.

use serde_json::json;

use crate::{
    Folder,
    file::{F32, RELU, Subgraph, Tensor},
    onnx,
};

/// With `sum.onnx`, which adds `a` and `b` of [n, 3], and `relu.tflite`, whose input `t0` is [?, ?, 3].
fn folder() -> Folder {
    let (folder, mut relu) = (Folder::new(), Subgraph::default());
    let inputs = onnx::File::new(13).input("a", onnx::F32, &[-1, 3]).input("b", onnx::F32, &[-1, 3]);
    folder.write("sum.onnx", inputs.node("y = Add a b", &[]).output("y").bytes());
    let x = relu.input(Tensor { signature: vec![-1, -1, 3], ..Tensor::new(F32, &[1, 1, 3]) });
    relu.then(RELU, &[x], &[], Tensor::new(F32, &[1, 1, 3]));
    folder.write("relu.tflite", relu.file());
    folder
}

#[test]
fn sizes_are_fixed_without_an_array() {
    let folder = folder();
    let shape = |line: &str, ports: &str, index: usize| {
        folder.json(&format!("inspect --json {line}"))[ports][index]["shape"].clone()
    };
    assert_eq!(shape("sum.onnx --dim n=5", "outputs", 0), json!([5, 3]));
    assert_eq!(shape("sum.onnx --shape a=4x3", "inputs", 1), json!([4, 3]));
    assert_eq!(shape("sum.onnx --shape a=4x3 --shape b=1x3", "inputs", 1), json!([1, 3]));
    assert_eq!(shape("sum.onnx --dim b:0=7", "inputs", 0), json!([1, 3]));
    assert_eq!(shape("relu.tflite --shape t0=2x6x3", "outputs", 0), json!([2, 6, 3]));
    assert_eq!(shape("relu.tflite --dim t0:1=9", "outputs", 0), json!([1, 9, 3]));
    assert_eq!(folder.call("inspect relu.tflite --dim t0:1=1").stderr, "");
    assert!(folder.call("inspect relu.tflite --dim t0:0=2").stderr.contains("has dynamic dimensions"));

    folder.succeeds("compile sum.onnx --dim n=2 --target g610 --output m.plan");
    assert_eq!(shape("m.plan --shape a=2x3", "outputs", 0), json!([2, 3]));
    folder.fails("inspect m.plan --shape a=4x3", 1, "compiled for input `a`");
    let sums = folder.result("run sum.onnx --dim n=2 --input x.npy --input x.npy --device host");
    assert_eq!(sums, [2.0, 4.0, 6.0, 8.0, 10.0, 1.0]);
}

#[test]
fn a_wrong_size_is_told_what_the_model_has() {
    let folder = folder();
    for (line, status, cause) in [
        ("sum.onnx --shape x=2x3", 1, "no input `x`; it has `a`, `b`"),
        ("sum.onnx --dim batch=2", 1, "no dynamic dimension `batch`; it has `n`"),
        ("relu.tflite --dim t0:2=4", 1, "it has `t0:0`, `t0:1`"),
        ("model.tflite --dim n=4", 1, "it has none"),
        ("sum.onnx --shape a=2x4", 1, "the shape [n, 3], so it cannot be [2, 4]"),
        ("sum.onnx --shape a=2", 1, "cannot be [2]"),
        ("sum.onnx --shape a=2x3 --shape a=4x3", 1, "fixed at [2, 3] and [4, 3]"),
        ("sum.onnx --shape a=2x3 --dim n=4", 1, "`n` is fixed at 4"),
        ("sum.onnx --dim n=4 --input x.npy", 1, "axis 0 of input `a` is given as 2"),
        ("sum.onnx --shape a=4x3 --input x.npy", 1, "is given as [2, 3]"),
        ("sum.onnx --shape a=2x-3", 2, "images=1x3x640x640"),
        ("sum.onnx --dim n", 2, "batch=4"),
        ("sum.onnx --dim n=..8", 3, "--dim 'n=8'"),
    ] {
        folder.fails(&format!("inspect {line}"), status, cause);
    }
}
