//! Lengths that the data decides.

use std::fs;

use crate::{Folder, npy, onnx};

fn write_floats(folder: &Folder, name: &str, shape: &str, values: &[f32]) {
    folder.write(name, npy(1, "'<f4'", false, shape, &onnx::float_bytes(values)));
}

#[test]
fn outputs_are_written_in_their_true_shapes_up_to_max_length() {
    let folder = Folder::new();
    let model = onnx::File::new(13).input("end", onnx::F32, &[]).floats("one", &[], &[1.0]);
    folder.write("range.onnx", model.node("y = Range one end one", &[]).output("y").bytes());
    [("none.npy", 0.0), ("two.npy", 3.0), ("many.npy", 9.0)]
        .iter()
        .for_each(|(name, end)| write_floats(&folder, name, "()", &[*end]));

    folder.succeeds("compile range.onnx --max-length 4 --output range.plan");
    assert_eq!(folder.json("inspect range.plan --json")["outputs"][0]["bounded_axes"][0], 0);
    for source in ["range.plan", "range.onnx --max-length 4 --device host"] {
        assert_eq!(folder.result(&format!("run {source} --input two.npy")), [1.0, 2.0]);
        assert_eq!(folder.result(&format!("run {source} --input none.npy")), [0f32; 0]);
        folder.fails(&format!("run {source} --input many.npy --output-dir cut"), 1, "above its bound of 4");
        assert!(!fs::exists(folder.path("cut")).unwrap());
    }
}

#[test]
fn an_overflow_of_max_rows_is_a_warning() {
    let folder = Folder::new();
    let model =
        onnx::File::new(13).input("scores", onnx::F32, &[1, 2, 1]).floats("boxes", &[1, 1, 4], &[0.0, 0.0, 1.0, 1.0]);
    let model = model.longs("most", &[1], &[9]).node("rows = NonMaxSuppression boxes scores most", &[]);
    folder.write("tail.onnx", model.output("rows").bytes());
    write_floats(&folder, "scores.npy", "(1, 2, 1)", &[0.3, 0.9]);
    for (rows, overflows) in [(1, true), (2, false)] {
        let outcome =
            folder.call(&format!("run tail.onnx --input scores.npy --max-rows {rows} --device host --output-dir out"));
        assert_eq!((outcome.status, outcome.stderr.contains("only the best 1 are kept")), (0, overflows));
    }
}
