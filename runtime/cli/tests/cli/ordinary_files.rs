//! Files as people save them give the result of a clean one.

use std::io::Cursor;

use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, Luma, codecs::jpeg::JpegEncoder};

use crate::{
    Folder, X, Y,
    file::{F32, RELU, Subgraph, Tensor},
    npy, onnx,
};

#[test]
fn arrays_in_any_order_version_and_width() {
    let folder = Folder::new();
    let by_columns = [0, 3, 1, 4, 2, 5].map(|index| X[index].to_le_bytes()).concat();
    for file in [
        npy(1, "'<f4'", true, "(2, 3)", &by_columns),
        npy(2, "'<f4'", false, "(2, 3)", &X.map(f32::to_le_bytes).concat()),
        npy(1, "'>f4'", false, "(2, 3)", &X.map(f32::to_be_bytes).concat()),
        npy(1, "'<f8'", false, "(2, 3)", &X.map(|x| f64::from(x).to_le_bytes()).concat()),
    ] {
        folder.write("x.npy", file);
        assert_eq!(folder.result("run model.tflite --device host --input x.npy"), Y);
    }
}

#[test]
fn labels_from_any_editor() {
    let (folder, line) = (Folder::new(), "run model.tflite --device host --input x.npy --labels labels.txt --top 3");
    for text in ["a\nb\nc\nd", "a\r\nb\r\nc\r\nd\r\n", "\u{feff}a\nb\nc\nd\n\n \n", "background\na\nb\nc\nd\n"] {
        folder.write("labels.txt", text);
        assert_eq!(folder.succeeds(line), "  9.0000  c\n  4.0000  d\n  3.0000  a\n");
    }
    folder.write("labels.txt", "a\nb\nc\n");
    folder.fails(line, 1, "3 labels, but the model's first output has 4 classes");
    folder.write("labels.txt", b"\xff\xfea\0");
    folder.fails(line, 1, "not UTF-8");
}

#[test]
fn numbered_labels_are_matched_by_their_number() {
    let folder = Folder::new();
    for text in ["3 d\n0 a\n2 c\n1 b\n", "train: images\nval: images\nnc: 4\nnames: [a, b, c, d]\n"] {
        folder.write("labels", text);
        let top = folder.succeeds("run model.tflite --device host --input x.npy --labels labels --top 2");
        assert_eq!(top, "  9.0000  c\n  4.0000  d\n");
    }
}

#[test]
fn nan_ranks_last() {
    let folder = Folder::new();
    folder.write("same.onnx", onnx::File::new(13).input("x", onnx::F32, &[3]).output("x").bytes());
    folder.write(
        "x.npy",
        npy(1, "'<f4'", false, "(3,)", &[f32::NAN, f32::NEG_INFINITY, 2.0].map(f32::to_le_bytes).concat()),
    );
    folder.write("labels", "a\nb\nc\n");
    let top = folder.succeeds("run same.onnx --device host --input x.npy --labels labels");
    assert_eq!(top, "  2.0000  c\n    -inf  b\n     NaN  a\n");
}

/// Writes a model that gives back an image of this shape, unless it is negative.
fn write_image_model(folder: &Folder, input: Tensor) {
    let mut model = Subgraph::default();
    let x = model.input(input.clone());
    model.then(RELU, &[x], &[], input);
    folder.write("image.tflite", model.file());
}

/// 16 x 8 pixels, dark on the left and light on the right.
fn halves() -> DynamicImage {
    GrayImage::from_fn(16, 8, |x, _| Luma([if x < 8 { 40 } else { 200 }])).into()
}

fn png(photo: DynamicImage) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    photo.write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

#[test]
fn photos_in_grey_with_alpha_in_16_bits_and_on_their_side() {
    let folder = Folder::new();
    write_image_model(&folder, Tensor::new(F32, &[1, 8, 16, 3]));
    // One entry: the orientation, which says that a viewer must turn the photo clockwise.
    let exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let mut turned = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut turned, 100);
    encoder.set_exif_metadata(exif.into()).unwrap();
    halves().rotate270().write_with_encoder(encoder).unwrap();

    folder.write("photo", &turned[..turned.len() - 8]);
    folder.fails("run image.tflite --device host --input photo --output-dir out", 1, "cut short");

    let photos = [halves(), halves().to_rgb8().into(), halves().to_rgba8().into(), halves().to_rgb16().into()];
    for file in photos.map(png).into_iter().chain([turned]) {
        folder.write("photo", file);
        let expected: Vec<f32> = halves().to_rgb8().iter().map(|&pixel| pixel.into()).collect();
        assert_eq!(folder.result("run image.tflite --device host --input photo --mean 0 --std 1"), expected);
    }
}

#[test]
fn a_photo_is_cropped_to_its_middle_and_normalised_by_channel() {
    let folder = Folder::new();
    write_image_model(&folder, Tensor::new(F32, &[1, 3, 8, 2]));
    folder.write("photo", png(halves()));
    let planes = folder.result("run image.tflite --device host --input photo --mean 0,20,40 --std 2");
    assert_eq!(planes, [[20.0, 100.0].repeat(8), [10.0, 90.0].repeat(8), [0.0, 80.0].repeat(8)].concat());
    folder.fails("run model.tflite --input photo --output-dir out", 1, "not one grey or RGB image");
}

#[test]
fn a_tuning_file_from_any_editor() {
    let folder = Folder::new();
    let plan = |tuning: &str| {
        folder.write("board.tuning", tuning);
        folder.succeeds("compile model.tflite --target g610 --tuning board.tuning --output m.plan");
        std::fs::read(folder.path("m.plan")).unwrap()
    };
    let clean =
        "bamako tuning 1\n[Mali-G610 | arm | 4 cores]\nfully_connected f32:2x3 f32:2x3 to f32:2x2 = 1x4 2x1x1 0\n";
    assert_ne!(plan(clean), plan(""));
    assert_eq!(plan(&format!("\u{feff}{clean}\n \n").replace('\n', "\r\n")), plan(clean));
}
