//! `RESIZE_NEAREST_NEIGHBOR` has no specification but its kernel, which finds pixels in fp32.

use bamako_model::Model;

use crate::{
    check,
    file::{F32, RESIZE_NEAREST_NEIGHBOR, Subgraph, Tensor},
    floats,
};

/// The options `align_corners` and `half_pixel_centers`.
const MODES: [[u32; 2]; 3] = [[0, 0], [1, 0], [0, 1]];

fn source(mode: [u32; 2], from: i32, to: i32, x: i32) -> f32 {
    let corners = i32::from(mode[0] == 1 && to > 1);
    let at = (x as f32 + mode[1] as f32 / 2.0) * ((from - corners) as f32 / (to - corners) as f32);
    if mode[0] == 1 { at.round() } else { at.floor() }.min((from - 1) as f32)
}

/// A model that resizes a row to each size up to 48, a row of 0, 1, 2 and so on, and the results for it.
fn resizing(mode: [u32; 2], from: i32) -> (Model, Vec<u8>, Vec<Vec<u8>>) {
    let (mut model, mut outputs, mut expected) = (Subgraph::default(), Vec::new(), Vec::new());
    let row = model.input(Tensor::new(F32, &[1, 1, from, 1]));
    for to in 1..=48 {
        let size = model.tensor(Tensor::ints(&[2], &[1, to]));
        outputs.push(model.then(RESIZE_NEAREST_NEIGHBOR, &[row, size], &mode, Tensor::new(F32, &[])));
        expected.push(floats(&(0..to).map(|x| source(mode, from, to, x)).collect::<Vec<_>>()));
    }
    model.outputs = outputs;
    let ramp: Vec<_> = (0..from).map(|x| x as f32).collect();
    (Model::from_bytes(model.file()).unwrap(), floats(&ramp), expected)
}

#[test]
fn every_pair_of_sizes_takes_the_pixel_that_tflite_does() {
    // LiteRT takes pixel 6 here, though the position is exactly 7.
    assert_eq!(source([0, 0], 14, 46, 23), 6.0);
    for mode in MODES {
        for from in 1..=30 {
            let (model, row, expected) = resizing(mode, from);
            assert_eq!(model.graph().run_on_host(&[&row]).unwrap(), expected, "{mode:?} from {from}");
        }
        let (model, row, expected) = resizing(mode, 14);
        check(&model, &[&row], &expected);
    }
}
