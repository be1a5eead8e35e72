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
    folder.write("y.npy", crate::npy(1, "'<f4'", false, "(1, 2, 3)", &[0; 24]));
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
fn one_plan_takes_any_size_within_its_bound() {
    let folder = folder();
    folder.succeeds("compile sum.onnx --dim n=..3 --output m.plan");
    let report = folder.json("inspect --json m.plan --dim n=2");
    assert_eq!(report["dimensions"], json!([{ "name": "n", "bound": 3, "size": 2 }]));
    assert_eq!([&report["inputs"][0]["bounded_axes"], &report["outputs"][0]["bounded_axes"]], [&json!([0]); 2]);
    for rows in [0, 1, 3, 4] {
        let values = vec![1.5f32.to_le_bytes(); 3 * rows].concat();
        folder.write(&format!("{rows}.npy"), crate::npy(1, "'<f4'", false, &format!("({rows}, 3)"), &values));
    }
    for source in ["m.plan", "sum.onnx --dim n=..3", "sum.onnx --dim a:0=..3 --device host"] {
        for rows in [0, 1, 3] {
            assert_eq!(
                folder.result(&format!("run {source} --input {rows}.npy --input {rows}.npy")),
                vec![3.0; 3 * rows]
            );
        }
    }
    folder.fails("run m.plan --input 4.npy --input 4.npy --output-dir out", 1, "`n` is 4, above its bound of 3");
    folder.fails("run m.plan --input 1.npy --input 3.npy --output-dir out", 1, "`a` is given as [1, 3]");
    assert_eq!(folder.result("run relu.tflite --dim t0:1=..5 --shape t0=1x2x3 --input y.npy").len(), 6);
}

#[test]
fn every_command_works_at_a_size_below_the_bound() {
    let folder = folder();
    for command in ["bench --runs 2", "profile --runs 1", "verify", "tune --tune rapid --tuning t.txt"] {
        folder.succeeds(&format!("{command} sum.onnx --dim n=..50 --dim n=7"));
    }
    assert!(std::fs::read_to_string(folder.path("t.txt")).unwrap().contains("7x3"));
    assert_eq!(folder.json("bench sum.onnx --dim n=..50 --dim n=0 --runs 1 --json")["dispatches"], 0);
}

#[test]
fn state_is_listed_and_is_no_input() {
    let folder = folder();
    let report = folder.json("inspect --json sum.onnx --dim n=2 --state y=b");
    assert_eq!((&report["states"][0]["name"], &report["inputs"][1]), (&json!("b"), &json!(null)));
    folder.fails("inspect sum.onnx --state y", 2, "OUTPUT=INPUT");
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
        ("sum.onnx --dim m=..8", 1, "no dynamic dimension `m`; it has `n`"),
        ("sum.onnx --dim n=..0", 1, "the bound of `n` must be from 1"),
        ("sum.onnx --dim n=..1 --input x.npy", 1, "`n` is 2, above its bound of 1"),
        ("sum.onnx --dim n=..4 --dim n=..5", 1, "bounded at 4 and at 5"),
        ("sum.onnx --dim n=..4 --shape a=2x3 --shape b=3x3", 1, "`n` is given as 2 and as 3"),
    ] {
        folder.fails(&format!("inspect {line}"), status, cause);
    }
}
