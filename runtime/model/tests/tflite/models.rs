//! The models that the tests run, and then damage.

use crate::file::{
    self, ADD, BOOL, DEPTHWISE_CONV_2D, F32, FULLY_CONNECTED, I8, I32, RELU, SOFTMAX, STRIDED_SLICE, Subgraph, Tensor,
    U8, WHILE,
};

const LOGISTIC: i32 = 14;
pub const RESHAPE: i32 = 22;
const MEAN: i32 = 40;
const LESS: i32 = 58;

fn bytes(shape: &[i32], values: &[i8]) -> Tensor {
    Tensor { data: values.iter().map(|&value| value as u8).collect(), ..Tensor::new(I8, shape) }
}

/// Two channels times 100 and 2, whose filter has scales of 0.001 and 1 along `axis`.
pub fn depthwise(axis: i32) -> Subgraph {
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(I8, &[1, 1, 2, 2]).scaled(&[1.0], 0));
    let filter = model.tensor(Tensor { axis, ..bytes(&[1, 1, 1, 2], &[100, 2]).scaled(&[0.001, 1.0], 0) });
    model.then(DEPTHWISE_CONV_2D, &[x, filter, -1], &[0, 1, 1, 1], Tensor::new(I8, &[]).scaled(&[1.0], 3));
    model
}

/// Floats of any batch through 8-bit weights, a bias and a fused ReLU.
pub fn hybrid() -> Subgraph {
    let mut model = Subgraph::default();
    let x = model.input(Tensor { signature: vec![-1, 2], ..Tensor::new(F32, &[1, 2]) });
    let weights = model.tensor(bytes(&[2, 2], &[2, 4, -1, 1]).scaled(&[0.5, 2.0], 0));
    let bias = model.tensor(Tensor::floats(&[2], &[0.25, 0.0]));
    model.then(FULLY_CONNECTED, &[x, weights, bias], &[1], Tensor::new(F32, &[1, 2]));
    model
}

/// The mean of each pair of bytes, and its logistic function.
pub fn mean_and_table() -> Subgraph {
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(I8, &[3, 2]).scaled(&[0.1], -10));
    let axes = model.tensor(Tensor::ints(&[1], &[-1]));
    let mean = model.then(MEAN, &[x, axes], &[], Tensor::new(I8, &[3]).scaled(&[0.05], 0));
    model.then(LOGISTIC, &[mean], &[], Tensor::new(I8, &[3]).scaled(&[1.0 / 256.0], -128));
    model.outputs.push(mean);
    model
}

/// `x[1, None, ::-2]`, and its softmax.
pub fn slicing() -> Subgraph {
    let mut model = Subgraph::default();
    let x = model.input(Tensor::new(F32, &[2, 4]));
    let [begin, end, step] = [[1, 0, 0], [2, 0, 0], [1, 1, -2]].map(|list| model.tensor(Tensor::ints(&[3], &list)));
    let picked = model.then(STRIDED_SLICE, &[x, begin, end, step], &[4, 4, 0, 2, 1], Tensor::new(F32, &[1, 2]));
    model.then(SOFTMAX, &[picked], &[1f32.to_bits()], Tensor::new(F32, &[1, 2]));
    model.outputs.push(picked);
    model
}

/// Three anchors, of which the first two overlap, with scores for the background and two classes.
pub fn detector(by_class: bool) -> Subgraph {
    let mut options = flexbuffers::Builder::default();
    let mut map = options.start_map();
    [("num_classes", 2), ("max_detections", 3), ("max_classes_per_detection", 1)]
        .into_iter()
        .for_each(|(key, n)| map.push(key, n));
    ["y_scale", "x_scale", "h_scale", "w_scale"].into_iter().for_each(|key| map.push(key, 10f32));
    ["nms_score_threshold", "nms_iou_threshold"].into_iter().for_each(|key| map.push(key, 0.3f32));
    map.push("use_regular_nms", by_class);
    map.end_map();

    let mut model = Subgraph::default();
    let boxes = model.input(Tensor::new(F32, &[1, 3, 4]));
    let scores = model.input(Tensor::new(U8, &[1, 3, 3]).scaled(&[0.125], 0));
    let anchors = [[0.25, 0.25, 0.5, 0.5], [0.25, 0.375, 0.5, 0.5], [0.75, 0.75, 0.25, 0.25]];
    let anchors = model.tensor(Tensor::floats(&[3, 4], anchors.as_flattened()));
    let results = vec![Tensor::new(F32, &[]); 4];
    model.custom("TFLite_Detection_PostProcess", &[boxes, scores, anchors], options.take_buffer(), results);
    model
}

/// Doubles its input while a counter, which goes up by `step`, is below 3. The body is subgraph number `body`.
pub fn doubling_loop(step: i32, body: u32) -> Vec<u8> {
    let (counter, state) = (Tensor::new(I32, &[]), Tensor::new(F32, &[2]));
    let mut main = Subgraph::default();
    let first = [main.tensor(Tensor::ints(&[], &[0])), main.input(state.clone())];
    main.then(WHILE, &first, &[1, body], counter.clone());
    main.outputs = vec![main.tensor(state.clone())];
    main.operators[0].outputs.extend(&main.outputs);

    let [mut condition, mut pass] = [(); 2].map(|()| Subgraph {
        tensors: vec![counter.clone(), state.clone()],
        inputs: vec![0, 1],
        ..Subgraph::default()
    });
    let (limit, step) = (condition.tensor(Tensor::ints(&[], &[3])), pass.tensor(Tensor::ints(&[], &[step])));
    condition.then(LESS, &[0, limit], &[], Tensor::new(BOOL, &[]));
    pass.outputs = vec![pass.then(ADD, &[0, step], &[], counter), pass.then(ADD, &[1, 1], &[], state)];
    // The main graph with a second input, so that it can be its own body.
    let recursive = Subgraph { inputs: first.into(), ..main.clone() };
    file::file(&[&main, &condition, &pass, &recursive])
}

/// A ReLU, and then two operators that Bamako lacks with one that it has between them.
pub fn exotic() -> Subgraph {
    const HASHTABLE_FIND: i32 = 137;
    let (mut model, floats) = (Subgraph::default(), Tensor::new(F32, &[2]));
    let mut x = model.input(floats.clone());
    for code in [RELU, HASHTABLE_FIND, RELU] {
        x = model.then(code, &[x], &[], floats.clone());
    }
    model.custom("Mystery", &[x], Vec::new(), vec![floats]);
    model
}
