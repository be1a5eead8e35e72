//! `--signature`.

use serde_json::json;

use crate::{Folder, file, onnx};

#[test]
fn a_signature_is_chosen_by_name() {
    let folder = Folder::new();
    folder.write("two.tflite", file::two_signatures());
    folder.succeeds("compile two.tflite --signature decode --share-weights --target g610 --output decode.plan");
    let input = &folder.json("inspect --json decode.plan")["inputs"][0];
    assert_eq!([&input["name"], &input["shape"]], [&json!("in0"), &json!([1, 256])]);

    assert!(folder.call("inspect two.tflite").stderr.contains("signatures `prefill`, `decode`"));
    folder.fails("inspect model.tflite --signature decode", 1, "the file has none");
    folder.fails("inspect decode.plan --signature decode", 2, "a plan has no signatures");
    folder.write("x.onnx", onnx::File::new(13).input("x", onnx::F32, &[1]).output("x").bytes());
    folder.fails("inspect x.onnx --signature decode", 1, "an ONNX model has no signatures");
}
