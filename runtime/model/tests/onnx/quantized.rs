//! Graphs of `QuantizeLinear` and `DequantizeLinear`.

use bamako::{Plan, core::DeviceInfo};
use bamako_model::{DataType, Model, Options};

use crate::{
    assert_close, check, compiled, on_host,
    writer::{Attribute::*, *},
};

const OUTPUT_STEP: f32 = 0.05;

/// A convolution with a scale for each channel, a ReLU, a pool and a Gemm.
pub fn network(filter_zeros: [u8; 3]) -> File {
    let bytes = |count| wave(count).into_iter().map(|value| (value * 127.0) as i8 as u8).collect::<Vec<_>>();
    File::new(13)
        .input("x", F32, &[1, 2, 4, 4])
        .floats("fine", &[], &[0.01])
        .floats("coarse", &[], &[OUTPUT_STEP])
        .tensor("zero", U8, &[], &[120])
        .tensor("w", I8, &[3, 2, 3, 3], &bytes(54))
        .floats("scales", &[3], &[0.001, 0.01, 0.004])
        .tensor("zeros", I8, &[3], &filter_zeros)
        .floats("bias", &[3], &[0.5, -0.25, 0.1])
        .tensor("m", I8, &[3, 2], &bytes(6))
        .node("xq = QuantizeLinear x fine zero", &[])
        .node("xd = DequantizeLinear xq fine zero", &[])
        .node("wd = DequantizeLinear w scales zeros", &[("axis", Int(0))])
        .node("conv = Conv xd wd bias", &[])
        .node("relu = Relu conv", &[])
        .node("rq = QuantizeLinear relu coarse zero", &[])
        .node("rd = DequantizeLinear rq coarse zero", &[])
        .node("pool = MaxPool rd", &[("kernel_shape", Ints(vec![2, 2]))])
        .node("row = Flatten pool", &[])
        .node("md = DequantizeLinear m fine", &[])
        .node("gemm = Gemm row md", &[])
        .node("gq = QuantizeLinear gemm coarse zero", &[])
        .node("y = DequantizeLinear gq coarse zero", &[])
        .output("y")
}

/// Whether each of the plan's convolution programs multiplies integers.
fn integer_products(model: &Model) -> Vec<bool> {
    let bytes = model.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    let products = plan.programs().filter(|program| program.source.contains("TILED(multiply_lines)"));
    products.map(|program| program.source.contains("typedef int result_t")).collect()
}

#[test]
fn layers_between_dequantize_and_quantize_run_on_integers() {
    let integers = network([0; 3]).import().unwrap();
    assert_eq!(integer_products(&integers), [true, true]);
    // A result that is also read as floats must be computed in floats. Gemm then unpacks its weights as it goes.
    let floats = network([0; 3]).output("conv").output("gemm").import().unwrap();
    assert_eq!(integer_products(&floats), [false]);

    let x = wave(32);
    let (exact, rounded) = (&on_host(&floats, &[&x])[0], &on_host(&integers, &[&x])[0]);
    assert!(exact.iter().all(|value| value.abs() > 4.0 * OUTPUT_STEP), "{exact:?}");
    assert_close(rounded, exact, 1.01 * OUTPUT_STEP);
    check(&integers, &[&x], &[rounded]);
}

#[test]
fn zero_points_that_differ_between_channels_are_left_to_floats() {
    let (uneven, even) = (network([0, 60, 0]).import().unwrap(), network([0; 3]).import().unwrap());
    assert_eq!(integer_products(&uneven), [false, true]);
    assert_ne!(on_host(&uneven, &[&wave(32)]), on_host(&even, &[&wave(32)]));
}

#[test]
fn quantizing_rounds_halves_to_even_and_gives_plain_integers() {
    let file = File::new(13)
        .input("x", F32, &[5])
        .floats("scale", &[], &[2.0])
        .tensor("zero", I8, &[], &[1])
        .node("q = QuantizeLinear x scale zero", &[])
        .node("twice = Add q q", &[])
        .output("twice");
    let model = file.import().unwrap();
    assert_eq!(model.graph().outputs().next().unwrap().1.element(), DataType::I8.into());
    check(&model, &[&[1.0, 3.0, 5.0, -1.0, -3.0]], &[&[2.0, 6.0, 6.0, 2.0, -2.0]]);
}

#[test]
fn a_bias_finer_than_the_steps_of_the_sums_is_not_lost() {
    let file = File::new(13)
        .input("x", F32, &[1, 1, 1, 2])
        .floats("huge", &[], &[1e7])
        .floats("step", &[], &[OUTPUT_STEP])
        .tensor("zero", U8, &[], &[100])
        .tensor("w", U8, &[1, 1, 1, 1], &[120])
        .floats("bias", &[1], &[1.5])
        .node("xq = QuantizeLinear x huge zero", &[])
        .node("xd = DequantizeLinear xq huge zero", &[])
        .node("wd = DequantizeLinear w step zero", &[])
        .node("conv = Conv xd wd bias", &[])
        .node("q = QuantizeLinear conv step zero", &[])
        .node("y = DequantizeLinear q step zero", &[])
        .output("y");
    check(&file.import().unwrap(), &[&[0.0, -1e9]], &[&[1.5, -5.0]]);
}

/// A convolution and its SiLU, in the two formats of ONNX Runtime's quantizer.
fn convolutions_with_silu() -> [File; 2] {
    let bytes: Vec<_> = wave(16).into_iter().map(|value| (value * 127.0) as i8 as u8).collect();
    let start = File::new(13)
        .input("x", I8, &[1, 4, 3, 5])
        .floats("fine", &[], &[0.01])
        .floats("coarse", &[], &[OUTPUT_STEP])
        .tensor("zero", I8, &[], &[0])
        .tensor("w", I8, &[4, 4, 1, 1], &bytes)
        .output("y");
    let pairs = (start.clone())
        .node("xd = DequantizeLinear x fine zero", &[])
        .node("wd = DequantizeLinear w fine zero", &[])
        .node("conv = Conv xd wd", &[])
        .node("cq = QuantizeLinear conv coarse zero", &[])
        .node("cd = DequantizeLinear cq coarse zero", &[])
        .node("gate = Sigmoid cd", &[])
        .node("gq = QuantizeLinear gate fine zero", &[])
        .node("gd = DequantizeLinear gq fine zero", &[])
        .node("silu = Mul cd gd", &[])
        .node("y = QuantizeLinear silu coarse zero", &[]);
    let operators = start
        .node("conv = QLinearConv x fine zero w fine zero coarse zero", &[])
        .node("gate = com.microsoft.QLinearSigmoid conv coarse zero fine zero", &[])
        .node("y = com.microsoft.QLinearMul conv coarse zero gate fine zero coarse zero", &[]);
    [pairs, operators]
}

#[test]
fn a_convolution_with_silu_is_one_launch_in_either_format() {
    let x: Vec<_> = wave(60).into_iter().map(|value| (value * 127.0) as i8 as u8).collect();
    for file in convolutions_with_silu() {
        let model = file.import().unwrap();
        let bytes = model.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
        assert_eq!(Plan::parse(&bytes).unwrap().steps().count(), 1);

        let (mut network, mut found) = (compiled(&model), [0; 60]);
        network.input(0).unwrap().write_bytes(&x).unwrap();
        network.run().unwrap();
        network.output(0).unwrap().read_bytes(&mut found).unwrap();
        assert_eq!(found[..], model.graph().run_on_host(&[&x]).unwrap()[0]);
    }
}
