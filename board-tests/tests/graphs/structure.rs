//! How many launches and programs a graph becomes.

use std::time::Duration;

use bamako::{Context, ContextOptions, DataType, DeviceInfo, Layout, Plan, Tuner, TuningMode};
use bamako_board_tests::fake::{Device, Fake};
use bamako_model::{
    Activation, Binary, Error, Graph, Options, Precision, Sweep, TensorId, Unary,
    kernels::{AxisSet, Concat, Conv2d, Reduce, Reduction, Softmax},
};

/// The operator of each step, and the number of programs.
fn compiled(graph: &Graph, device: &DeviceInfo, options: &Options) -> (Vec<String>, usize) {
    let bytes = graph.plan_for(device, options).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    (plan.steps().map(|step| step.operator.into()).collect(), plan.programs().count())
}

fn on_g610(graph: &Graph) -> Vec<String> {
    compiled(graph, &DeviceInfo::for_target("g610").unwrap(), &Options::default()).0
}

fn conv(graph: &mut Graph, x: TensorId, [outputs, side, stride, groups]: [usize; 4]) -> Result<TensorId, Error> {
    let shape = [outputs, graph.info(x)?.shape()[1] / groups, side, side];
    let filter = graph.floats(&shape, &vec![0.01; shape.iter().product()])?;
    let mut conv = Conv2d::new(Sweep::new(stride, side / 2));
    conv.groups = groups;
    graph.conv2d(conv, &[x, filter])
}

fn mobilenet_v2(size: usize) -> Result<Graph, Error> {
    let mut graph = Graph::new(Layout::Nchw);
    let activated =
        |graph: &mut Graph, x, settings| conv(graph, x, settings).and_then(|y| graph.add(Activation::RELU6, &[y]));
    let image = graph.input("image", &[1, 3, size, size], DataType::F32)?;
    let mut x = activated(&mut graph, image, [32, 3, 2, 1])?;
    let stages =
        [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 3, 2], [6, 64, 4, 2], [6, 96, 3, 1], [6, 160, 3, 2], [6, 320, 1, 1]];
    for [expansion, outputs, blocks, stride] in stages {
        for block in 0..blocks {
            let wide = graph.info(x)?.shape()[1] * expansion;
            let expanded = if expansion > 1 { activated(&mut graph, x, [wide, 1, 1, 1])? } else { x };
            let filtered = activated(&mut graph, expanded, [wide, 3, if block == 0 { stride } else { 1 }, wide])?;
            let projected = conv(&mut graph, filtered, [outputs, 1, 1, 1])?;
            x = if block > 0 { graph.add(Binary::Add, &[x, projected])? } else { projected };
        }
    }
    let features = activated(&mut graph, x, [1280, 1, 1, 1])?;
    let pooled = graph.global_average_pool(features)?;
    let logits = conv(&mut graph, pooled, [1000, 1, 1, 1])?;
    let scores = graph.add(Softmax::along(1), &[logits])?;
    graph.output("scores", scores)?;
    Ok(graph)
}

#[test]
fn mobilenet_v2_takes_few_launches_and_programs() {
    let (graph, mut options) = (mobilenet_v2(224).unwrap(), Options::default());
    for (target, precision) in [("g610", Precision::F32), ("g52", Precision::F16)] {
        options.precision = precision;
        let (steps, programs) = compiled(&graph, &DeviceInfo::for_target(target).unwrap(), &options);
        assert!(steps.len() <= 56 && programs <= 12, "{target}: {} launches, {programs} programs", steps.len());
    }
}

#[test]
fn where_launches_are_all_that_costs_tuning_joins_depthwise_and_pointwise() {
    let fake = Fake::dry(Device::g610());
    fake.kernel_time("", Duration::from_micros(40));
    let context = Context::with_options(&ContextOptions::default().library(fake.path())).unwrap();
    let (graph, mut options) = (mobilenet_v2(32).unwrap(), Options::default());
    graph.tune(&mut Tuner::new(&context, TuningMode::Normal).bake(false), &mut options).unwrap();
    let (steps, _) = compiled(&graph, context.device(), &options);
    assert!(steps.len() <= 40, "{steps:?}");
}

#[test]
fn batch_norm_gelu_and_concatenation_cost_no_launch() -> Result<(), Error> {
    let mut graph = Graph::new(Layout::Nchw);
    let x = graph.input("x", &[1, 4, 6, 6], DataType::F32)?;
    let (left, right) = (conv(&mut graph, x, [4, 3, 1, 1])?, conv(&mut graph, x, [8, 1, 1, 1])?);
    let ones = graph.floats(&[4], &[1.0; 4])?;
    let left = graph.batch_norm(left, 1, [ones; 4], 1e-5)?;
    let half = graph.floats(&[], &[0.5])?;
    let mut gate = graph.add(Binary::Mul, &[right, half])?;
    gate = graph.add(Unary::Erf, &[gate])?;
    let right = graph.add(Binary::Mul, &[right, gate])?;
    let joined = graph.add(Concat::new(1), &[left, right])?;
    let flat = graph.reshape(joined, &[1, 12 * 36])?;
    graph.add(Unary::Exp, &[flat])?;
    graph.output("y", flat)?;
    assert_eq!(on_g610(&graph), ["conv2d", "conv2d"]);
    Ok(())
}

#[test]
fn a_decomposed_layer_norm_is_one_launch() -> Result<(), Error> {
    let mut graph = Graph::new(Layout::Nhwc);
    let mean = Reduce::new(Reduction::Mean, AxisSet::new([1]));
    let (x, two, epsilon) =
        (graph.input("x", &[3, 8], DataType::F32)?, graph.floats(&[], &[2.0])?, graph.floats(&[], &[1e-5])?);
    let centre = graph.add(mean, &[x])?;
    let centred = graph.add(Binary::Sub, &[x, centre])?;
    let mut spread = graph.add(Binary::Pow, &[centred, two])?;
    spread = graph.add(mean, &[spread])?;
    spread = graph.add(Binary::Add, &[spread, epsilon])?;
    spread = graph.add(Unary::Sqrt, &[spread])?;
    let (normal, gain) = (graph.add(Binary::Div, &[centred, spread])?, graph.floats(&[8], &[3.0; 8])?);
    let y = graph.add(Binary::Mul, &[normal, gain])?;
    graph.output("y", y)?;
    assert_eq!(on_g610(&graph), ["normalize"]);
    Ok(())
}

#[test]
fn winograd_is_chosen_for_a_wide_3x3_layer_and_can_be_turned_off() {
    let mut graph = Graph::new(Layout::Nchw);
    let image = graph.input("image", &[1, 128, 28, 28], DataType::F32).unwrap();
    let y = conv(&mut graph, image, [128, 3, 1, 1]).unwrap();
    graph.output("y", y).unwrap();
    assert_eq!(on_g610(&graph), ["conv2d"; 3]);

    let (device, mut options) = (DeviceInfo::for_target("g610").unwrap(), Options::default());
    let with_winograd = graph.plan_for(&device, &options).unwrap().len();
    options.no_winograd = true;
    assert_eq!(compiled(&graph, &device, &options).0, ["conv2d"]);
    assert!(graph.plan_for(&device, &options).unwrap().len() * 3 < with_winograd);
}
