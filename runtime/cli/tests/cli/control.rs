//! The commands on a model with a loop that data ends.

use crate::{
    Folder, X,
    onnx::{Attribute::Graph, F32, File},
};

#[test]
fn each_command_follows_a_loop_and_its_wait_is_counted() {
    let mut body = ["i", "go", "v"].into_iter().fold(File::new(17), |body, name| body.input(name, F32, &[]));
    for node in ["w = Add v v", "peak = ReduceMax w", "more = Less peak bound"] {
        body = body.node(node, &[]);
    }
    let model = File::new(17).input("x", F32, &[2, 3]).floats("bound", &[], &[1000.0]).output("y");
    let folder = Folder::new();
    folder.write("m.onnx", model.node("y = Loop _ _ x", &[("body", Graph(body.output("more").output("w")))]).bytes());

    folder.succeeds("compile m.onnx --tune rapid --output m.plan");
    assert_eq!(folder.result("run m.plan --input x.npy"), X.map(|x| x * 256.0));
    folder.fails("run m.onnx --input x.npy --max-turns 7 --output-dir out", 1, "`y` has not ended after 7 turns");
    folder.succeeds("verify m.onnx --input x.npy --max-turns 8");
    for line in ["inspect m.onnx --json", "bench m.plan --input x.npy --runs 1 --device-time --json"] {
        let report = folder.json(line);
        assert_eq!([&report["host_steps"], &report["conditions"]], [1, 1], "{line}");
    }
    let profile = folder.json("profile m.plan --input x.npy --runs 1 --json");
    assert!(profile["layers"].as_array().unwrap().iter().any(|layer| layer["operator"] == "while"));
}
