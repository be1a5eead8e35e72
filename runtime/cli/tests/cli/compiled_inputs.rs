//! A plan with an input that is compiled in.

use serde_json::json;

use crate::{
    Folder,
    file::{F32, I32, Subgraph, Tensor},
    npy,
};

#[test]
fn a_plan_shows_the_values_and_refuses_others() {
    const SUM: i32 = 74;
    let (folder, mut model) = (Folder::new(), Subgraph::default());
    let inputs = [model.input(Tensor::new(F32, &[2, 3])), model.input(Tensor::new(I32, &[1]))];
    model.then(SUM, &inputs, &[], Tensor::new(F32, &[2]));
    folder.write("sum.tflite", model.file());
    for (name, axis) in [("last.npy", -1i32), ("first.npy", 0)] {
        folder.write(name, npy(1, "'<i4'", false, "(1,)", &axis.to_le_bytes()));
    }
    folder.succeeds("compile sum.tflite --input x.npy --input last.npy --output m.plan");

    assert!(folder.succeeds("inspect m.plan").contains("compiled in: t1 = [-1]\n"));
    let inputs = &folder.json("inspect m.plan --json")["inputs"];
    assert_eq!([&inputs[0]["compiled_in"], &inputs[1]["compiled_in"]], [&json!(null), &json!([-1])]);
    assert_eq!(folder.result("run m.plan --input x.npy --input last.npy"), [6.0, 9.5]);
    folder.fails("run m.plan --input x.npy --input first.npy --output-dir out", 1, "input `t1` differs");
    folder.succeeds("bench m.plan --runs 1");
}
