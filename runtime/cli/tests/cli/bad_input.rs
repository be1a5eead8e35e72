use std::fs;

use crate::{
    Folder,
    file::{F32, Subgraph, Tensor},
    npy,
};

#[test]
fn a_bad_model_is_named_for_what_it_is() {
    let folder = Folder::new();
    folder.fails("inspect absent.onnx", 1, "absent.onnx: No such file");
    folder.fails("inspect .", 1, "directory");
    folder.succeeds("compile model.tflite --output m.plan --target g610");
    let [model, mut plan] = ["model.tflite", "m.plan"].map(|name| fs::read(folder.path(name)).unwrap());
    *plan.last_mut().unwrap() ^= 1;
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    let files: [(&[u8], _); 5] =
        [(b"", "empty"), (b"<html>", "neither"), (pointer, "Git LFS"), (&model[..99], "truncated"), (&plan, "damaged")];
    for (contents, cause) in files {
        folder.write("bad", contents);
        folder.fails("inspect bad", 1, cause);
    }
}

#[test]
fn an_unsupported_model_is_told_before_its_inputs_are_read() {
    let (folder, mut model) = (Folder::new(), Subgraph::default());
    let x = model.input(Tensor::new(F32, &[2]));
    let y = model.custom("First", &[x], Vec::new(), vec![Tensor::new(F32, &[2])]);
    model.custom("Second", &[y], Vec::new(), vec![Tensor::new(F32, &[2])]);
    folder.write("odd.tflite", model.file());
    folder.fails("run odd.tflite --input absent.npy --output-dir out", 3, "(First)");
    folder.fails("run odd.tflite --input x.npy --output-dir out", 3, "(Second)");

    let outcome = folder.call("inspect odd.tflite --json");
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((outcome.status, report["unsupported"][1]["operator"].as_str()), (3, Some("Second")));
}

#[test]
fn a_bad_input_is_named_for_what_it_is() {
    let folder = Folder::new();
    let files = [
        (npy(1, "'<f4'", false, "(3, 2)", &[0; 24]), "takes f32[2, 3], but f32[3, 2]"),
        (npy(1, "'<i4'", false, "(2, 3)", &[0; 24]), "but i32[2, 3]"),
        (npy(1, "'<f4'", false, "(2, 3)", &[0; 23]), "cut short"),
        (npy(1, "'<f4'", false, "(400000000,)", &[]), "cut short"),
        (npy(1, "'<f4'", false, "(4000000000, 4000000000, 4000000000)", &[]), "bad: "),
        (npy(1, "'<c8'", false, "(2, 3)", &[0; 48]), "`<c8`"),
        (npy(1, "[('a', '<f4')]", false, "(2, 3)", &[0; 24]), "records"),
        (b"\x93NUMPY\x01\x00\xff".into(), "header is damaged"),
        (b"1,2,3".into(), "not a .npy file"),
        (b"\x89PNG\r\n\x1a\n".into(), "bad: "),
    ];
    for (contents, cause) in files {
        folder.write("bad", contents);
        folder.fails("run model.tflite --device host --input bad --output-dir out", 1, cause);
    }
    folder.fails("run model.tflite --output-dir out", 1, "t0: f32[2, 3]");
    folder.fails("run model.tflite --input x.npy --input x.npy --output-dir out", 1, "takes 1 inputs");
    assert!(!folder.path("out").exists());
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::new();
    folder.fails("run model.tflite --input x.npy", 2, "--output-dir");
    folder.fails("bench model.tflite --runs 0", 2, "--runs");
    folder.fails("bench model.tflite --fps 0", 2, "--fps");
    folder.fails("bench model.tflite --precision f8", 2, "f32, f16");
    folder.fails("tune model.tflite", 2, "--tuning");
    folder.fails("profile model.tflite --device host", 2, "needs an OpenCL device");
    folder.fails("compile model.tflite --output p --target g999", 2, "G610");
    folder.fails("compile model.tflite --output p --target g610 --tune rapid", 2, "--tuning");
}

#[test]
fn a_name_that_matches_nothing_is_an_error() {
    let folder = Folder::new();
    folder.fails("bench model.tflite --device abacus", 1, "no device has `abacus`");
    folder.fails("inspect model.tflite --cut t9", 1, "`t9`");
    folder.fails("inspect model.tflite --precision f16 --keep-f32 t9", 1, "`t9`");
    folder.fails("bench model.tflite --tuning absent.tuning", 1, "absent.tuning");
}

#[test]
fn tuning_does_not_replace_another_kind_of_file() {
    let folder = Folder::new();
    folder.write("notes.txt", "my notes");
    folder.fails("tune model.tflite --tuning notes.txt", 1, "tuning file");
    assert_eq!(fs::read(folder.path("notes.txt")).unwrap(), b"my notes");
}

#[test]
fn a_plan_does_not_replace_its_model() {
    Folder::new().fails("compile model.tflite --target Mali-G610 --output ./model.tflite", 2, "replace the model");
}
