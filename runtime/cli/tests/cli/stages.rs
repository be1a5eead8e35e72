//! The input stage and the detection stage.

use image::{Rgb, RgbImage};

use crate::{Folder, npy, onnx};

fn with_detector() -> Folder {
    let folder = Folder::new();
    folder.write("detector.onnx", onnx::one_box_detector());
    RgbImage::new(80, 60).save(folder.path("photo.png")).unwrap();
    folder
}

#[test]
fn boxes_are_printed_and_drawn_in_the_photo_s_pixels() {
    let folder = with_detector();
    folder.write("labels.txt", "cat\ndog\n");
    let printed = folder.succeeds("run detector.onnx --input photo.png --detect --labels labels.txt --draw boxes.png");
    assert_eq!(printed, "  0.7500  dog, from (20, 10) to (60, 50)\n");
    let drawn = image::open(folder.path("boxes.png")).unwrap().into_rgb8();
    let is_drawn = [(20, 10), (59, 49), (60, 50), (40, 30)].map(|point| drawn[point] != Rgb([0; 3]));
    assert_eq!(is_drawn, [true, true, false, false]);
    assert_eq!(folder.succeeds("run detector.onnx --input photo.png --detect --min-score 0.8 --device host"), "");
}

#[test]
fn a_plan_gets_both_stages() {
    let folder = with_detector();
    folder.succeeds("compile detector.onnx --frame nv16:16x8 --pitch 20 --detect --max-boxes 1 --output camera.plan");
    folder.write("frame.npy", npy(1, "'|u1'", false, "(316,)", &[128; 316]));
    assert_eq!(folder.result("run camera.plan --input frame.npy"), [4.0, 0.0, 12.0, 8.0, 0.75, 1.0]);
    assert!(folder.succeeds("run camera.plan --input frame.npy --detect").contains("class 1"));
    folder.fails("run camera.plan --input photo.png --detect", 1, "does not take an RGB frame");
    folder.fails("run camera.plan --input frame.npy --detect --draw boxes.png", 2, "needs a photo");
    folder.fails("bench camera.plan --frame nv12:8x8", 2, "when it is compiled");
}

#[test]
fn crops_take_a_further_input() {
    let folder = Folder::new();
    let model = onnx::File::new(13).input("x", onnx::F32, &[1, 1, 2, 2]).node("y = GlobalAveragePool x", &[]);
    folder.write("mean.onnx", model.output("y").bytes());
    folder.write("frame.npy", npy(1, "'|u1'", false, "(3,)", &[10, 20, 90]));
    let boxes = [2f32, 0.0, 3.0, 1.0, 0.0, 0.0, 2.0, 1.0].map(f32::to_le_bytes).concat();
    folder.write("boxes.npy", npy(1, "'<f4'", false, "(2, 4)", &boxes));
    for device in ["", " --device host"] {
        let line = "run mean.onnx --frame grey:3x1 --crops 5 --std 2 --input frame.npy --input boxes.npy";
        let means = folder.result(&format!("{line}{device}"));
        assert!(means.len() == 2 && (means[0] - 45.0).abs() + (means[1] - 7.5).abs() < 1e-4, "{means:?}");
    }
}

#[test]
fn stages_that_do_not_fit_are_refused() {
    let folder = with_detector();
    folder.fails("inspect detector.onnx --frame nv13:8x8", 2, "one of nv12");
    folder.fails("inspect detector.onnx --frame nv12:8x8 --pitch 7", 1, "pitch is shorter");
    folder.fails("inspect detector.onnx --frame nv12:8x8 --crops 2", 3, "takes only one image");
    folder.fails("inspect model.tflite --detect", 1, "one grey or RGB image");
    folder.succeeds("compile detector.onnx --output plain.plan");
    folder.fails("run plain.plan --input photo.png --detect", 2, "no detection stage");
}
