//! Small files that ask for much are refused, by a process that cannot get more than 256 MB.

use std::fs;

use crate::{
    Folder,
    file::{self, Subgraph, Tensor},
    npy,
    onnx::{Attribute::*, F32, File, Message},
};

const HUGE: i64 = 1 << 20;

#[track_caller]
fn refused(folder: &Folder, line: &str, cause: &str) {
    let outcome = folder.call_after("ulimit -v 250000", line);
    assert!(matches!(outcome.status, 1 | 3) && outcome.stderr.contains(cause), "{cause}: {}", outcome.stderr);
}

/// Each model is also kept for measuring, if a folder is named.
fn all_refused(format: &str, models: impl IntoIterator<Item = (Vec<u8>, &'static str)>) {
    let folder = Folder::new();
    for (index, (model, cause)) in models.into_iter().enumerate() {
        if let Ok(kept) = std::env::var("BAMAKO_SEED_DIR") {
            fs::write(format!("{kept}/{index}.{format}"), &model).unwrap();
        }
        folder.write("model", model);
        refused(&folder, "inspect model", cause);
    }
}

#[test]
fn onnx_models() {
    let start = || File::new(14).output("y").floats("one", &[1, 1, 1], &[1.0]).longs("huge", &[3], &[HUGE; 3]);
    let filled = |shape: [i64; 2]| start().longs("shape", &[2], &shape).node("w = ConstantOfShape shape", &[]);
    let ramp =
        |count| start().longs("step", &[], &[1]).longs("end", &[], &[count]).node("y = Range step end step", &[]);
    let doubled = |file: File, n: i32| file.node(&format!("t{} = Concat t{n} t{n}", n + 1), &[("axis", Int(0))]);
    let nested = |inner, _| start().node("y = If one", &[("then_branch", Graph(inner))]);
    let models = [
        (start().input("y", F32, &[HUGE, HUGE]), "larger than the limit"),
        (start().input("y", F32, &[1; 7]), "7 dimensions"),
        (start().floats("y", &[1 << 28], &[1.0]), "holds 4 bytes"),
        (start().node("y = ConstantOfShape huge", &[]), "larger than the limit"),
        (start().node("y = Expand one huge", &[]), "larger than the limit"),
        (start().node("y = Tile one huge", &[]), "larger than the limit"),
        (ramp(1 << 27), "computed constants"),
        ((0..40).fold(start().node("t0 = Neg one", &[]), doubled).node("y = Neg t40", &[]), "larger than the limit"),
        ((0..9).fold(filled([1 << 14; 2]).node("y = Neg w", &[]), |file, _| file.output("w")), "tensors together"),
        (filled([4_000_000, 1]).input("x", F32, &[1, 4_000_000]).node("y = MatMul x w", &[]), "packed weights"),
        (start().input("x", F32, &[1 << 24, 1, 1]).node("y = RNN x one one", &[]), "number of tensors"),
        ((0..200).fold(start(), nested), "nested too deeply"),
        (File { graph: Message([1 << 3 | 2, 0].repeat(1 << 20)), opset: 13 }, "than the limit"),
        (start().node("y = Neg z", &[]).node("z = Neg y", &[]), "cycle"),
    ];
    all_refused("onnx", models.map(|(file, cause)| (file.bytes(), cause)));
}

#[test]
fn tflite_models() {
    const FILL: i32 = 94;
    const RANGE: i32 = 96;
    const WHILE: i32 = 119;
    let (scalar, float) = (|value| Tensor::ints(&[], &[value]), || Tensor::new(file::F32, &[1]));
    let single = |code, operands: &[Tensor], result| {
        let mut model = Subgraph::default();
        let operand = |it: &Tensor| if it.data.is_empty() { model.input(it.clone()) } else { model.tensor(it.clone()) };
        let operands: Vec<_> = operands.iter().map(operand).collect();
        model.then(code, &operands, &[], result);
        model
    };
    let looping = |body| {
        let mut model = Subgraph::default();
        let x = model.input(float());
        model.then(WHILE, &[x], &[1, body], float());
        model
    };
    let truth = Tensor { data: vec![1], ..Tensor::new(file::BOOL, &[]) };
    let always = Subgraph { tensors: vec![float(), truth], inputs: vec![0], outputs: vec![1], ..Subgraph::default() };
    let mut long = single(file::RELU, &[float()], float());
    (1..100).for_each(|x| _ = long.then(file::RELU, &[x], &[], float()));

    let huge = [1 << 20; 2];
    let models = [
        (single(file::RELU, &[Tensor::new(file::F32, &huge)], float()).file(), "larger than the limit"),
        (single(file::RELU, &[Tensor::floats(&[1 << 28], &[1.0])], float()).file(), "does not fill"),
        (single(FILL, &[Tensor::ints(&[2], &huge), float()], float()).file(), "larger than the limit"),
        (single(RANGE, &[0, 1 << 28, 1].map(scalar), Tensor::new(file::I32, &[])).file(), "computed constants"),
        (file::file(&[&looping(2), &always, &long]), "number of tensors"),
        (file::file(&[&looping(0), &always]), "nested more than"),
    ];
    all_refused("tflite", models);
}

#[test]
fn large_files() {
    let folder = Folder::new();
    let files: [(&[u8], _, _); 5] = [
        (b"\0\0\0\0TFL3", "inspect large", "limit of 2 GiB"),
        (b"a film", "inspect large", "neither"),
        (b"BMKPLAN\0", "inspect large", "limit of 4 GiB"),
        (b"", "inspect model.tflite --input large", "limit of 4 GiB"),
        (b"", "inspect model.tflite --tuning large", "16 MiB"),
    ];
    for (start, line, cause) in files {
        folder.write("large", start);
        fs::File::options().write(true).open(folder.path("large")).unwrap().set_len(5 << 30).unwrap();
        refused(&folder, line, cause);
    }
}

#[test]
fn inputs() {
    let (folder, mut photo) = (Folder::new(), Vec::new());
    image::codecs::jpeg::JpegEncoder::new(&mut photo).encode_image(&image::GrayImage::new(8, 8)).unwrap();
    let frame = photo.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    photo[frame + 5..][..4].fill(0xf0);
    let files = [
        (photo, "over the limit"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "header is damaged"),
        (npy(1, &"[".repeat(5000), false, "()", &[]), "header is damaged"),
    ];
    for (contents, cause) in files {
        folder.write("input", contents);
        refused(&folder, "run model.tflite --input input --output-dir out", cause);
    }
}

#[test]
fn a_tensor_over_2_gib_is_unsupported_like_the_other_limits() {
    let start = || File::new(14).output("y").input("x", F32, &[1 << 15, 1]).longs("huge", &[2], &[1 << 15; 2]);
    let mut tflite = Subgraph::default();
    let [column, row] = [[1 << 15, 1], [1, 1 << 15]].map(|shape| tflite.input(Tensor::new(file::F32, &shape)));
    tflite.then(file::ADD, &[column, row], &[], Tensor::new(file::F32, &[]));
    let models = [
        start().input("y", F32, &[1 << 29]).bytes(),
        start().node("y = Expand x huge", &[]).bytes(),
        start().node("row = Transpose x", &[]).node("y = MatMul x row", &[]).bytes(),
        tflite.file(),
    ];
    let folder = Folder::new();
    for model in models {
        folder.write("model", model);
        folder.fails("inspect model", 3, "larger than the limit");
    }
}
