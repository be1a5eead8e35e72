//! Quantization scales that lie many powers of ten apart.

use bamako::{Context, DataType, Layout, core::Multiplier};
use bamako_model::{
    Binary, Element, Graph, Op, Options, Sweep, TensorId,
    kernels::{Conv2d, Depthwise, Elementwise, Formula, FullyConnected, Rounding, Value},
};

use super::both_sides;

const ZERO: i32 = 100;

fn element(scale: f32) -> Element {
    Element::quantized(DataType::U8, scale, ZERO).unwrap()
}

/// A graph, and its input as five pixels of one channel in steps of 0.02.
fn quantized_input() -> (Graph, TensorId) {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[1, 1, 5, 1], DataType::F32).unwrap();
    let x = graph.add(Elementwise::giving(Formula::Convert(Rounding::Away), element(0.02)), &[x]).unwrap();
    (graph, x)
}

fn constant(graph: &mut Graph, shape: &[usize], steps: i32, scale: f32) -> TensorId {
    graph.values(shape, element(scale), &[Value::Int((ZERO + steps).into())]).unwrap()
}

/// Checks that each output holds these stored values for the inputs -2, -0.5, 0, 0.5 and 2.
#[track_caller]
fn check(graph: &Graph, expected: [f32; 5]) {
    let input = vec![-2.0, -0.5, 0.0, 0.5, 2.0];
    for side in both_sides(&Context::new().unwrap(), graph, &Options::default(), &[input]) {
        side.iter().zip(graph.outputs()).for_each(|(output, (name, _))| assert_eq!(output, &expected, "{name}"));
    }
}

#[test]
fn results_far_above_their_scale_saturate_at_their_own_end() {
    let (mut graph, x) = quantized_input();
    let (image, matrix) = (constant(&mut graph, &[1; 4], 100, 0.02), constant(&mut graph, &[1; 2], 100, 0.02));
    let nothing = constant(&mut graph, &[], 0, 0.02);
    let stored = graph.cast(x, DataType::I32).unwrap();
    let zero = graph.values(&[], DataType::I32, &[Value::Int(ZERO.into())]).unwrap();
    let steps = graph.add(Binary::Sub, &[stored, zero]).unwrap();
    for scale in [1e-7, 1e-10, 3e-12, 1e-30] {
        let output = element(scale);
        let (mut conv, mut depthwise) = (Conv2d::new(Sweep::default()), Depthwise::new(Sweep::default()));
        let [mut once, mut twice] = [FullyConnected::default(); 2];
        [conv.output, depthwise.output, once.output, twice.output] = [Some(output); 4];
        once.round_once = true;
        let giving = |formula: Formula| Op::from(Elementwise::giving(formula, output));
        let layers: [(&str, Op, &[TensorId]); 8] = [
            ("product", giving(Binary::Mul.into()), &[x, image]),
            ("sum", giving(Binary::Add.into()), &[x, nothing]),
            ("requantized", giving(Formula::Convert(Rounding::Away)), &[x]),
            // What ends a product of two run-time matrices, and a mean.
            ("rescaled", giving(Formula::Rescale(Multiplier::new(0.02 / f64::from(scale)))), &[steps]),
            ("convolution", conv.into(), &[x, image]),
            ("depthwise", depthwise.into(), &[x, image]),
            ("rounded once", once.into(), &[x, matrix]),
            ("rounded twice", twice.into(), &[x, matrix]),
        ];
        for (name, op, inputs) in layers {
            let y = graph.add(op, inputs).unwrap();
            graph.output(&format!("{name} at {scale:e}"), y).unwrap();
        }
    }
    check(&graph, [0.0, 0.0, 100.0, 255.0, 255.0]);
}

#[test]
fn an_operand_comes_through_beside_a_zero_of_a_huge_scale() {
    for (function, expected) in [
        (Binary::Add, [60.0, 90.0, 100.0, 110.0, 140.0]),
        (Binary::Sub, [60.0, 90.0, 100.0, 110.0, 140.0]),
        (Binary::SquaredDifference, [180.0, 105.0, 100.0, 105.0, 180.0]),
    ] {
        let (mut graph, x) = quantized_input();
        for scale in [3e4, 1e7, 1e30] {
            let nothing = constant(&mut graph, &[], 0, scale);
            let y = graph.binary(function, [x, nothing], element(0.05)).unwrap();
            graph.output(&format!("{function:?} at {scale:e}"), y).unwrap();
        }
        check(&graph, expected);
    }
}
