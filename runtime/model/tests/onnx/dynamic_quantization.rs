//! Products of activations that each run quantizes. The same graphs in floats give the expected values.

use bamako::{
    Context, Plan,
    core::{DeviceInfo, plan::BufferKind},
};
use bamako_model::{ImportOptions, Model, Options};

use crate::{
    check, on_host,
    writer::{Attribute::*, *},
};

fn bytes(count: usize) -> Vec<u8> {
    wave(count).into_iter().map(|value| (value * 127.0) as i8 as u8).collect()
}

/// The launches of a model's plan, and the bytes of its weights.
fn cost(model: &Model) -> (usize, u64) {
    let bytes = model.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    (plan.steps().count(), plan.bytes_of(BufferKind::Weights))
}

/// Quantizes the input `x` into `q`, with its `scale` and `zero`.
fn quantizing(shape: &[i64]) -> File {
    File::new(13).input("x", F32, shape).node("q scale zero = DynamicQuantizeLinear x", &[])
}

/// Checks `operator` on `q` and the weights `w` against its float form, and gives the model. The weights' zero points
/// `wz` lie along `axis`. Floats hold these sums exactly.
#[track_caller]
fn check_sums(file: File, operator: &str, attributes: &[(&str, Attribute)], axis: i64, zeros: usize) -> Model {
    let shape = if zeros == 1 { vec![] } else { vec![zeros as i64] };
    let floats = (file.clone().floats("one", &[], &[1.0]).floats("ones", &shape, &vec![1.0; zeros]))
        .node("a = DequantizeLinear q one zero", &[])
        .node("b = DequantizeLinear w ones wz", &[("axis", Int(axis))])
        .node(&format!("y = {operator} a b"), attributes);
    let floats = floats.output("y").import().unwrap();
    let model = file.node(&format!("y = {operator}Integer q w zero wz"), attributes).output("y").import().unwrap();
    let x = wave(model.graph().inputs().next().unwrap().1.elements());
    check(&model, &[&x], &[&on_host(&floats, &[&x])[0]]);
    model
}

#[test]
fn a_fitted_quantization_covers_the_values_and_zero() {
    let model = quantizing(&[4]).output("q").output("scale").output("zero").import().unwrap();
    check(&model, &[&[-10.0, 500.0, 3.0, 5.0]], &[&[0.0, 255.0, 7.0, 7.0], &[2.0], &[5.0]]);
    assert_eq!(on_host(&model, &[&[510.0, 2.0, 4.0, 6.0]]), [&[255.0, 1.0, 2.0, 3.0][..], &[2.0], &[0.0]]);
    assert_eq!(on_host(&model, &[&[0.0; 4]]), [&[0.0; 4][..], &[1.0], &[0.0]]);
}

#[test]
fn weights_may_have_one_zero_point_or_one_for_each_column() {
    for (code, zeros) in [(U8, &[131][..]), (I8, &[0, 7, 200, 7, 1])] {
        let shape = if zeros.len() == 1 { vec![] } else { vec![5] };
        let file = quantizing(&[2, 3, 8]).tensor("w", code, &[8, 5], &bytes(40)).tensor("wz", code, &shape, zeros);
        check_sums(file, "MatMul", &[], 1, zeros.len());
    }
}

#[test]
fn a_convolution_pads_with_the_zero_point_of_the_run() {
    let filter = |file: File, shape| file.tensor("w", U8, shape, &bytes(3072)).tensor("wz", U8, &[], &[120]);
    let attributes = [("pads", Ints(vec![2, 1])), ("strides", Ints(vec![2]))];
    check_sums(filter(quantizing(&[1, 32, 9]), &[32, 32, 3]), "Conv", &attributes, 0, 1);
    let planes = filter(quantizing(&[1, 32, 2, 5]), &[32, 32, 1, 3]);
    let (launches, weights) = cost(&check_sums(planes, "Conv", &[("pads", Ints(vec![0, 1, 0, 1]))], 0, 1));
    assert!(launches == 3 && weights < 4000, "{launches} launches, and {weights} bytes");

    let attributes = [("pads", Ints(vec![1, 0, 1, 2])), ("group", Int(2))];
    let grouped = |file: File| file.tensor("w", I8, &[4, 2, 2, 3], &bytes(48)).tensor("wz", I8, &[4], &[1, 2, 250, 0]);
    check_sums(grouped(quantizing(&[2, 4, 3, 3])), "Conv", &attributes, 0, 4);
    // A zero point from elsewhere.
    let other = File::new(13).input("x", F32, &[2, 4, 3, 3]).node("q scale first = DynamicQuantizeLinear x", &[]);
    let other = other.tensor("three", U8, &[], &[3]).node("zero = Add first three", &[]);
    check_sums(grouped(other), "Conv", &attributes, 0, 4);
}

const DEPTH: usize = 64;

/// Weights `w` with `scales` and a `bias` for each column.
fn with_layer(file: File) -> File {
    let depth = DEPTH as i64;
    let scales: Vec<_> = wave(DEPTH).iter().map(|value| (value + 2.0) * 1e-4).collect();
    let file = file.tensor("w", I8, &[depth, depth], &bytes(DEPTH * DEPTH));
    file.floats("scales", &[depth], &scales).floats("bias", &[depth], &wave(DEPTH))
}

fn layer_in_floats(x: &[f32]) -> Vec<f32> {
    let file = with_layer(quantizing(&[3, DEPTH as i64]))
        .node("a = DequantizeLinear q scale zero", &[])
        .node("b = DequantizeLinear w scales", &[])
        .node("y = Gemm a b bias", &[]);
    on_host(&file.output("y").import().unwrap(), &[x]).remove(0)
}

#[test]
fn products_share_two_launches_and_scale_their_sums_in_their_tails() {
    let layer = |file: File, name: &str| {
        file.node(&format!("{name}.step = Mul scale scales"), &[])
            .node(&format!("{name}.sums = MatMulInteger q w zero"), &[])
            .node(&format!("{name}.floats = Cast {name}.sums"), &[("to", Int(F32))])
            .node(&format!("{name}.product = Mul {name}.floats {name}.step"), &[])
            .node(&format!("{name} = Add bias {name}.product"), &[])
    };
    let file = ["plain", "inner"].into_iter().fold(with_layer(quantizing(&[3, DEPTH as i64])), layer);
    let model = file.node("residual = Add inner x", &[]).output("plain").output("residual").import().unwrap();
    let (launches, weights) = cost(&model);
    assert!(launches == 4 && weights < 2 * (DEPTH * DEPTH) as u64, "{launches} launches, and {weights} bytes");

    let x = wave(3 * DEPTH);
    let plain = layer_in_floats(&x);
    let residual: Vec<_> = plain.iter().zip(&x).map(|(y, x)| y + x).collect();
    check(&model, &[&x], &[&plain, &residual]);
}

#[test]
fn onnx_runtimes_fused_products_give_the_same() {
    let x = wave(3 * DEPTH);
    for (operator, inputs) in [
        ("DynamicQuantizeMatMul", &["x", "w", "scales", "", "bias"][..]),
        ("MatMulIntegerToFloat", &["q", "w", "scale", "scales", "zero", "", "bias"]),
    ] {
        let node = Message::default().bytes(2, "y").bytes(4, operator).bytes(7, "com.microsoft");
        let node = inputs.iter().fold(node, |node, input| node.bytes(1, input));
        let model = with_layer(quantizing(&[3, DEPTH as i64])).field(1, node).output("y").import().unwrap();
        assert_eq!(cost(&model).0, 3);
        check(&model, &[&x], &[&layer_in_floats(&x)]);
    }
}

#[test]
fn zero_points_that_fit_no_axis_are_refused() {
    let file = quantizing(&[2, 4]).tensor("w", I8, &[4, 3], &bytes(12)).tensor("wz", I8, &[2], &[1, 2]);
    let refusal = file.node("y = MatMulInteger q w zero wz", &[]).output("y").refusal();
    assert!(refusal.contains("one for each output channel"), "{refusal}");
}

#[test]
fn a_bounded_length_gives_the_sums_of_that_fixed_size_from_as_few_weights() {
    let file = quantizing(&[1, 32, -1]).tensor("filter", I8, &[DEPTH as i64, 32, 3], &bytes(DEPTH * 96));
    let file = (file.node("sums = ConvInteger q filter zero", &[("pads", Ints(vec![1, 1]))]))
        .node("floats = Cast sums", &[("to", Int(F32))])
        .node("rows = Transpose floats", &[("perm", Ints(vec![0, 2, 1]))])
        .node("r step r_zero = DynamicQuantizeLinear rows", &[]);
    let file = with_layer(file).node("y = MatMulInteger r w r_zero", &[]).output("y").bytes();
    let import = |size: usize, is_bound: bool| {
        let mut options = ImportOptions::default();
        *if is_bound { &mut options.bounds } else { &mut options.dimensions } = vec![("x:2".into(), size)];
        Model::parse(file.clone(), &options).unwrap()
    };
    let bounded = import(20, true);
    // Padding a run-time length adds a few short constants, of 128 bytes each. The matrices take 4,096 and 6,144.
    assert_eq!(cost(&bounded).1, cost(&import(20, false)).1 + 3 * 128);

    let mut network = bounded.compile(&Context::new().unwrap(), &Options::default()).unwrap();
    for length in [20, 7] {
        let x: Vec<_> = wave(32 * length).iter().map(|value| value * length as f32).collect();
        network.input(0).unwrap().set_shape(&[1, 32, length]).unwrap().write(&x).unwrap();
        network.run().unwrap();
        let sums: Vec<_> = network.output(0).unwrap().to_vec::<i32>().unwrap().iter().map(|&sum| sum as f32).collect();
        assert_eq!(sums, on_host(&import(length, false), &[&x])[0]);
    }
}
