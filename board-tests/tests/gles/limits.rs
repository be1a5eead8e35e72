//! A Mali's limits, which llvmpipe does not have, and llvmpipe's own limit on loops.

use bamako::{
    DeviceInfo, Plan,
    core::{Argument, plan::Action},
    kernels::{AxisSet, Conv2d, FullyConnected, MatMul, Pool2d, Reduce, Reduction, Softmax},
};
use bamako_board_tests::{
    cases::{FAMILIES, Size},
    networks,
};
use bamako_gles::{Context, Network};
use bamako_model::{Binary, DataType, Error, Graph, Layout, Op, Options, Pooling, Precision, Sweep};

use crate::{check, compile_and_check};

/// One operator over inputs of these shapes.
fn single(op: impl Into<Op>, shapes: &[&[usize]]) -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let inputs: Vec<_> = shapes
        .iter()
        .enumerate()
        .map(|(i, shape)| graph.input(&format!("x{i}"), shape, DataType::F32).unwrap())
        .collect();
    let y = graph.add(op, &inputs).unwrap();
    graph.output("y", y).unwrap();
    graph
}

/// A convolution to which each of many inputs is added.
fn many_inputs(count: usize) -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let (image, filter) =
        (graph.input("image", &[1, 3, 5, 4], DataType::F32).unwrap(), graph.floats(&[4, 1, 1, 4], &[0.5; 16]).unwrap());
    let mut y = graph.conv2d(Conv2d::new(Sweep::default()), &[image, filter]).unwrap();
    for index in 0..count {
        let x = graph.input(&format!("x{index}"), &[1, 3, 5, 4], DataType::F32).unwrap();
        y = graph.add(if index % 2 == 0 { Binary::Add } else { Binary::Mul }, &[y, x]).unwrap();
    }
    graph.output("y", y).unwrap();
    graph
}

#[test]
fn no_launch_has_more_buffers_or_work_items_than_a_mali_takes() {
    let graphs = [many_inputs(20), networks::mobilenet_v2().unwrap(), single(Softmax::along(0), &[&[2_000_000]])];
    for (target, most_items) in [("t860", 128), ("g610", 256)] {
        let device = DeviceInfo::for_target(target).unwrap().under_gles();
        for graph in &graphs {
            let bytes = graph.plan_for(&device, &Options::default()).unwrap();
            let plan = Plan::parse(&bytes).unwrap();
            for step in plan.steps() {
                let Action::Launch(program, kernel) = step.action else { panic!("{} is no launch", step.layer) };
                let buffers = kernel.arguments.iter().filter(|it| matches!(it, Argument::Buffer(_))).count();
                let (items, source) =
                    (kernel.work_group.unwrap().items(), plan.programs().nth(program as usize).unwrap().source);
                assert!(buffers <= 8 && items <= most_items, "{}: {buffers} buffers, {items} items", step.layer);
                assert_eq!(source.matches(" buffer Buffer").count(), buffers);
                assert!(source.contains(&format!("layout(local_size_x = {items}) in;")));
            }
        }
    }
}

#[test]
fn no_shader_asks_for_more_than_opengl_es_3_1() {
    // Integers of other widths exist only in extensions.
    let device = DeviceInfo::for_target("g610").unwrap().under_gles();
    let cases = FAMILIES.iter().flat_map(|(_, cases)| cases(Size::Tiny));
    for case in cases.filter(|case| case.refusal(&device).unwrap().is_none()) {
        for (_, source) in case.sources(&device, &case.offered(&device).unwrap()[0]).unwrap() {
            assert!(source.starts_with("#version 310 es\n") && !source.contains("#extension"), "{}", case.name);
        }
    }
}

#[test]
fn a_layer_of_many_inputs_is_cut_into_shaders_that_fit() {
    compile_and_check(&Context::new().unwrap(), &many_inputs(20));
}

#[test]
fn a_plan_with_groups_beyond_the_devices_is_refused_by_name() {
    let midgard = bamako_gles::ContextOptions::default().target(DeviceInfo::for_target("t860").unwrap().target);
    let later = DeviceInfo::for_target("g610").unwrap().under_gles();
    let bytes = single(Softmax::along(0), &[&[4_000_000]]).plan_for(&later, &Options::default()).unwrap();
    // SAFETY: the plan has just been compiled.
    let refusal = unsafe { Network::load(&Context::with_options(&midgard).unwrap(), &Plan::parse(&bytes).unwrap()) };
    assert_eq!(
        refusal.unwrap_err().to_string(),
        "the shader `softmax` needs 256 items in a work-group, and the limit is 128"
    );
}

#[test]
fn a_grid_of_more_than_65535_groups_is_whole() {
    compile_and_check(&Context::new().unwrap(), &single(MatMul::new(), &[&[70_000, 1, 2], &[70_000, 2, 1]]));
}

#[test]
fn long_sums_are_not_cut_short() {
    const LONG: usize = 300_001;
    let context = Context::new().unwrap();
    let with_weights = |rows, depth| {
        let mut graph = Graph::new(Layout::Nhwc);
        let x = graph.input("x", &[rows, depth], DataType::F32).unwrap();
        let weights = graph.floats(&[2, depth], &vec![0.25; 2 * depth]).unwrap();
        let y = graph.add(FullyConnected::default(), &[x, weights]).unwrap();
        graph.output("y", y).unwrap();
        graph
    };
    for graph in [
        single(Reduce::new(Reduction::Sum, AxisSet::new([0])), &[&[3 * LONG, 2]]),
        single(Softmax::along(1), &[&[2, LONG]]),
        single(MatMul::new(), &[&[2, LONG], &[LONG, 3]]),
        with_weights(1, LONG),
        with_weights(5, LONG - 1),
    ] {
        check(&mut graph.compile_on(&context, &Options::default()).unwrap(), &graph, 1e-3);
    }
}

#[test]
fn a_loop_that_cannot_be_shared_out_is_refused() {
    let pool = single(Pool2d::new(Pooling::Max, [300, 300], Sweep::default()), &[&[1, 301, 301, 1]]);
    let mut options = Options::default();
    options.precision = Precision::F16;
    let Err(Error::Unsupported(nodes)) = pool.compile_on(&Context::new().unwrap(), &options) else {
        panic!("it compiled")
    };
    assert_eq!(nodes[0].reason, "there is no kernel for a sum, row or window this long on OpenGL ES");
}

#[test]
fn a_remainder_behind_a_long_row_is_not_cut_short() {
    let mut graph = Graph::new(Layout::Nhwc);
    let x = graph.input("x", &[1_000_000], DataType::F32).unwrap();
    let (shares, divisor) = (graph.add(Softmax::along(0), &[x]).unwrap(), graph.floats(&[], &[1e-30]).unwrap());
    let rest = graph.add(Binary::Rem, &[shares, divisor]).unwrap();
    // The remainders follow the shares' last bits, so all that can be checked is that each was stored.
    let y = graph.add(Binary::Less, &[rest, divisor]).unwrap();
    graph.output("y", y).unwrap();
    let mut network = graph.compile_on(&Context::new().unwrap(), &Options::default()).unwrap();
    network.input(0).unwrap().write(&vec![0f32; 1_000_000]).unwrap();
    network.run().unwrap();
    let mut stored = vec![0; 1_000_000];
    network.output(0).unwrap().read_bytes(&mut stored).unwrap();
    assert!(stored.iter().all(|&byte| byte == 1));
}

#[test]
fn a_tensor_beyond_the_largest_buffer_is_refused_with_its_node() {
    let device = DeviceInfo::for_target("g52").unwrap().under_gles();
    let plan = |rows| single(Softmax::along(1), &[&[rows, 1024]]).plan_for(&device, &Options::default());
    plan(32 << 10).unwrap();
    let Err(Error::Unsupported(nodes)) = plan((32 << 10) + 1) else { panic!("it compiled") };
    assert!(nodes[0].reason.contains("over 128 MiB"), "{}", nodes[0].reason);
}
