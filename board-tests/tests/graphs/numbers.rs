//! Rounding, overflow and scales.

use bamako::{Context, DataType, Layout, Plan};
use bamako_model::{
    Activation, Binary, Element, Graph, Options, Precision, Sweep, Unary,
    kernels::{Depthwise, Elementwise, Formula, Rounding, Value},
};

use super::{both_sides, error};

fn convert(rounding: Rounding, scale: f32) -> Elementwise {
    Elementwise::giving(Formula::Convert(rounding), Element::quantized(DataType::I8, scale, 0).unwrap())
}

#[test]
fn half_sums_may_pass_65504_on_their_way() {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[3, 256], DataType::F32).unwrap();
    let halves = graph.add(Activation::Relu, &[x]).unwrap();
    let signs: Vec<f32> = (0..4 * 256).map(|i| if i % 256 < 129 { 0.5 } else { -0.5 }).collect();
    let weights = graph.floats(&[4, 256], &signs).unwrap();
    let y = graph.fully_connected(halves, weights, None).unwrap();
    graph.output("y", y).unwrap();

    let mut options = Options::default();
    options.precision = Precision::F16;
    let [actual, expected] = both_sides(&Context::new().unwrap(), &graph, &options, &[vec![32768.0; 3 * 256]]);
    assert_eq!(expected[0], [32768.0; 12]);
    assert_eq!(actual, expected);
}

#[test]
fn halfway_values_round_as_documented() {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[6], DataType::F32).unwrap();
    for (name, rounding) in [("away", Rounding::Away), ("even", Rounding::Even)] {
        let y = graph.add(convert(rounding, 1.0), &[x]).unwrap();
        graph.output(name, y).unwrap();
    }
    let input = vec![0.5, -0.5, 1.5, -1.5, 2.5, -2.5];
    for side in both_sides(&Context::new().unwrap(), &graph, &Options::default(), &[input]) {
        assert_eq!(side, [[1.0, -1.0, 2.0, -2.0, 3.0, -3.0], [0.0, 0.0, 2.0, -2.0, 2.0, -2.0]]);
    }
}

#[test]
fn depthwise_scales_belong_to_their_channels() {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[1, 1, 1, 2], DataType::F32).unwrap();
    let x = graph.add(convert(Rounding::Away, 1.0), &[x]).unwrap();
    let filter = graph.values(&[2, 1, 1, 1], DataType::I8, &[Value::Int(100), Value::Int(1)]).unwrap();
    let bias = graph.values(&[2], DataType::I32, &[Value::Int(0); 2]).unwrap();
    let [scales, too_many] =
        [&[0.001, 1.0][..], &[1.0; 3]].map(|scales| graph.floats(&[scales.len()], scales).unwrap());
    let depthwise = Depthwise::new(Sweep::default());
    let refusal = graph.add(depthwise, &[x, filter, bias, too_many]).unwrap_err();
    assert!(refusal.to_string().contains("one value for each output channel"), "{refusal}");

    let y = graph.add(depthwise, &[x, filter, bias, scales]).unwrap();
    graph.output("y", y).unwrap();
    for side in both_sides(&Context::new().unwrap(), &graph, &Options::default(), &[vec![70.0, 70.0]]) {
        assert_eq!(side, [[7.0, 70.0]]);
    }
}

#[test]
fn a_named_layer_stays_in_fp32() {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[1, 4], DataType::F32).unwrap();
    let [up, down] = [1e3, 1e-3].map(|factor| graph.floats(&[4, 4], &[factor; 16]).unwrap());
    let large = graph.layer("up").fully_connected(x, up, None).unwrap();
    let y = graph.layer("down").fully_connected(large, down, None).unwrap();
    graph.output("y", y).unwrap();

    let (context, mut options) = (Context::new().unwrap(), Options::default());
    options.precision = Precision::F16;
    let [overflowed, _] = both_sides(&context, &graph, &options, &[vec![100.0; 4]]);
    assert!(!overflowed[0][0].is_finite());
    options.keep_f32.push("up".into());
    let [actual, expected] = both_sides(&context, &graph, &options, &[vec![100.0; 4]]);
    assert!(error(&actual[0], &expected[0]) < 1e-5);
}

#[test]
fn a_table_is_looked_up_in_the_tail_of_the_layer_before_it() {
    for (data_type, zero_point) in [(DataType::I8, -20), (DataType::U8, 110)] {
        let element = |scale| Element::quantized(data_type, scale, zero_point).unwrap();
        let mut graph = Graph::new(Layout::Nhwc);
        let x = graph.input("x", &[1, 5, 7, 9], DataType::F32).unwrap();
        let x = graph.add(Elementwise::giving(Formula::Convert(Rounding::Away), element(0.04)), &[x]).unwrap();
        // One table behind an element-wise layer, and a SiLU behind a convolution.
        let x = graph.map(Unary::Tanh, x, element(0.01)).unwrap();
        let taps: Vec<_> = (0..81).map(|tap| Value::Int(tap * 37 % 100)).collect();
        let filter = graph.values(&[9, 3, 3, 1], element(0.004), &taps).unwrap();
        let mut depthwise = Depthwise::new(Sweep::new(1, 1));
        depthwise.output = Some(element(0.03));
        let y = graph.add(depthwise, &[x, filter]).unwrap();
        let gate = graph.map(Unary::Sigmoid, y, element(0.008)).unwrap();
        let y = graph.binary(Binary::Mul, [y, gate], element(0.02)).unwrap();
        graph.output("y", y).unwrap();

        let (context, options) = (Context::new().unwrap(), Options::default());
        let plan = graph.plan(&context, &options).unwrap();
        let operators: Vec<_> = Plan::parse(&plan).unwrap().steps().map(|step| step.operator).collect();
        assert_eq!(operators, ["elementwise", "depthwise"]);
        let input = (0..315).map(|index| (index * 29 % 315) as f32 / 30.0 - 5.0).collect();
        let [actual, expected] = both_sides(&context, &graph, &options, &[input]);
        assert!(expected[0].iter().any(|&value| value > zero_point as f32 + 10.0));
        assert_eq!(actual, expected);
    }
}
