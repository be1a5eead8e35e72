//! Whole networks, and what they share with the OpenCL back end.

use std::ops::ControlFlow;

use bamako::{Api, DeviceInfo, Plan, Profiler, kernels::Detections};
use bamako_board_tests::networks;
use bamako_gles::{Context, Error, LoadOptions, MemoryGroup, Network, Tensor};
use bamako_model::{Binary, DataType, Element, Graph, Layout, Options, Precision, Unary};

use crate::{check, common, floats, vector};

fn load(context: &Context, graph: &Graph, options: &LoadOptions) -> Network {
    let bytes = graph.plan_for(context.device(), &Options::default()).unwrap();
    // SAFETY: the plan has just been compiled.
    unsafe { Network::load_with(context, &Plan::parse(&bytes).unwrap(), options) }.unwrap()
}

/// `y = -x` and `z = |x|`, which do not depend on each other.
fn two_outputs() -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[4], DataType::F32).unwrap();
    for (name, function) in [("y", Unary::Neg), ("z", Unary::Abs)] {
        let result = graph.add(function, &[x]).unwrap();
        graph.output(name, result).unwrap();
    }
    graph
}

#[test]
fn a_network_gives_the_hosts_result_in_either_precision() {
    let (context, graph, mut options) = (Context::new().unwrap(), networks::small().unwrap(), Options::default());
    for (precision, tolerance) in [(Precision::F32, 1e-4), (Precision::F16, 2e-2)] {
        options.precision = precision;
        check(&mut graph.compile_on(&context, &options).unwrap(), &graph, tolerance);
    }
}

#[test]
fn each_back_end_refuses_the_others_plan_by_name() {
    let (graph, mali) = (two_outputs(), DeviceInfo::for_target("g610").unwrap());
    let [for_opencl, for_gles] =
        [mali.clone(), mali.under_gles()].map(|it| graph.plan_for(&it, &Options::default()).unwrap());
    let [for_opencl, for_gles] = [&for_opencl, &for_gles].map(|bytes| Plan::parse(bytes).unwrap());
    assert_eq!([for_opencl.api(), for_gles.api()], [Api::OpenCl, Api::Gles]);
    // SAFETY: both plans have just been compiled.
    unsafe {
        assert_eq!(Network::load(&Context::new().unwrap(), &for_opencl).unwrap_err(), Error::WrongApi(Api::OpenCl));
        let refusal = bamako::Network::load(&bamako::Context::new().unwrap(), &for_gles).unwrap_err();
        assert!(refusal.to_string().starts_with("the plan is for OpenGL ES, not OpenCL"), "{refusal}");
        check(&mut Network::load(&Context::new().unwrap(), &for_gles).unwrap(), &graph, 0.0);
    }
}

#[test]
fn the_stored_plan_still_runs() {
    let plan = Plan::parse(include_bytes!("../fixtures/format-1-gles.plan")).unwrap();
    // SAFETY: it is our own fixture, of the model `examples/embedded/edges.onnx`.
    let mut network = unsafe { Network::load(&Context::new().unwrap(), &plan) }.unwrap();
    let mut options = bamako_model::ImportOptions::default();
    options.shapes = network.inputs().map(|(name, info)| (name.into(), info.shape().to_vec())).collect();
    let model = bamako_model::Model::parse(&include_bytes!("../../../examples/embedded/edges.onnx")[..], &options);
    check(&mut network, model.unwrap().graph(), 1e-4);
}

#[test]
fn every_node_without_a_shader_is_listed() {
    let mut graph = two_outputs();
    let bytes = graph.input("q", &[4], Element::quantized(DataType::I8, 0.5, 0).unwrap()).unwrap();
    for name in ["first", "second"] {
        graph.layer(name);
        let sum = graph.add(Binary::Add, &[bytes, bytes]).unwrap();
        graph.output(name, sum).unwrap();
    }
    let refusal = graph.plan_for(&DeviceInfo::for_target("g52").unwrap().under_gles(), &Options::default());
    let Err(bamako_model::Error::Unsupported(nodes)) = refusal else { panic!("it compiled") };
    assert_eq!(nodes.iter().map(|it| &*it.node).collect::<Vec<_>>(), ["first", "second"]);
    assert!(nodes[0].reason.contains("quantized tensors on OpenGL ES"), "{}", nodes[0]);
}

#[test]
fn bound_tensors_are_used_in_place_and_must_not_overlap() {
    let context = Context::new().unwrap();
    let mut network = load(&context, &two_outputs(), &LoadOptions::default());
    let whole = Tensor::from_values(&context, &[8], &[0f32, 0., 0., 0., 1., -2., 3., -4.]).unwrap();
    let [front, back] = [0..4, 4..8].map(|range| whole.view(whole.info().narrowed(0, range).unwrap()).unwrap());
    network.bind_input("x", &back).unwrap();
    network.bind_output("y", &front).unwrap();
    network.submit().unwrap().wait().unwrap();
    assert_eq!((floats(&front), floats(network.output("z").unwrap())), (vec![-1., 2., -3., 4.], vec![1., 2., 3., 4.]));
    assert_eq!(context.scheduler().barriers(), 0);

    network.bind_output("z", &back).unwrap();
    assert_eq!(common(network.run()), bamako::Error::Overlap);
    network.bind_input("x", None).unwrap();
    network.run().unwrap();
    assert_eq!(floats(&whole), [0.; 8]);
    assert!(matches!(
        common(network.bind_input(0, &Tensor::new(&context, vector(3)).unwrap())),
        bamako::Error::WrongTensor { .. }
    ));
    assert!(matches!(common(network.output("w")), bamako::Error::NotFound { .. }));
}

#[test]
fn a_groups_networks_share_an_arena_that_grows() {
    let context = Context::new().unwrap();
    let chain = |side| networks::Chain::new(side, 4)?.conv(8, 1, 1)?.depthwise(1)?.conv(4, 1, 1)?.finish();
    let (group, small, large) = (MemoryGroup::new(&context), chain(4).unwrap(), chain(16).unwrap());
    let mut first = load(&context, &small, &LoadOptions::default().memory_group(&group));
    let before = group.bytes();
    let mut second = load(&context, &large, &LoadOptions::default().memory_group(&group));
    assert_eq!(group.bytes(), 16 * before);
    check(&mut first, &small, 1e-4);
    check(&mut second, &large, 1e-4);
}

#[test]
fn a_profile_has_each_layer_of_each_run() {
    let (context, profiler) = (Context::new().unwrap(), Profiler::new(1000));
    let mut network = load(&context, &networks::small().unwrap(), &LoadOptions::default().name("small"));
    let mut layers = Vec::new();
    let all = network.run_layers(|layer| {
        layers.push(layer.operator.to_owned());
        ControlFlow::<()>::Continue(())
    });
    assert!(all.unwrap().is_continue() && layers.len() > 2);

    context.scheduler().set_profiler(Some(&profiler));
    (0..3).for_each(|_| network.run().unwrap());
    let report = profiler.report();
    assert_eq!(report.events()[0].label.name, "small");
    assert!(report.layers().iter().map(|layer| &layer.label.operator).eq(&layers));
    assert!(report.layers().iter().all(|layer| layer.times.count() == 3));
}

#[test]
fn a_host_step_stands_between_launches() {
    let mut graph = Graph::new(Layout::Nhwc);
    let encodings = graph.input("encodings", &[1, 6, 4], DataType::F32).unwrap();
    let logits = graph.input("logits", &[1, 6, 2], DataType::F32).unwrap();
    let anchors: Vec<_> = (0..6).flat_map(|index| [index as f32, 0.5, 1.0, 1.0]).collect();
    let (anchors, scores) = (graph.floats(&[6, 4], &anchors).unwrap(), graph.add(Unary::Sigmoid, &[logits]).unwrap());
    let found = graph.add(Detections::new(2, 3, 0.5), &[encodings, scores, anchors]).unwrap();
    let negated = graph.add(Unary::Neg, &[found]).unwrap();
    graph.output("negated", negated).unwrap();
    crate::compile_and_check(&Context::new().unwrap(), &graph);
}

#[test]
fn state_passes_from_run_to_run_until_it_is_reset() {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[2], DataType::F32).unwrap();
    let total = graph.state("total", &[2.into()], DataType::F32).unwrap();
    let sum = graph.add(Binary::Add, &[total, x]).unwrap();
    graph.update_state(total, sum).unwrap();
    graph.output("sum", sum).unwrap();
    let mut network = graph.compile_on(&Context::new().unwrap(), &Options::default()).unwrap();

    network.input("x").unwrap().write(&[1f32, 2.]).unwrap();
    (0..3).for_each(|_| network.run().unwrap());
    assert_eq!([network.output(0), network.state("total")].map(|it| floats(it.unwrap())), [[3., 6.]; 2]);
    network.reset_state().unwrap();
    network.run().unwrap();
    assert_eq!(floats(network.output(0).unwrap()), [1., 2.]);
}
