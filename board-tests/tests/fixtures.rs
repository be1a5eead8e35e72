//! Files of each format, which every later release must still run. They are never made again.

use bamako::{Context, DeviceInfo, Network, Plan, Rect, Tuning, core::WorkGroup, core::plan::Action};
use bamako_model::{
    Graph, ImportOptions, Model, Options,
    kernels::{Frame, PixelFormat},
};

/// What the plan was made from: the vertical edges of a 2x2 part of a 4x2 grey frame.
fn graph() -> Graph {
    let mut options = ImportOptions::default();
    let info = bamako::TensorInfo::new(&[1, 1, 2, 2], bamako::DataType::F32).unwrap();
    options.inputs.push(bamako_model::GivenInput::new(info));
    let mut graph =
        Model::parse(include_bytes!("../../examples/embedded/edges.onnx"), &options).unwrap().graph().clone();
    graph.read_frames(0, Frame::new(PixelFormat::Grey, 4, 2)).unwrap();
    graph
}

fn assert_finds_edges(plan: &Plan) {
    // SAFETY: Bamako made the plan.
    let mut network = unsafe { Network::load(&Context::new().unwrap(), plan) }.unwrap();
    network.input("image").unwrap().write(&[9u8, 9, 1, 0, 9, 9, 0, 0]).unwrap();
    let framing = network.set_crop("image", Rect { x: 2, y: 0, width: 2, height: 2 }).unwrap();
    network.run().unwrap();
    assert_eq!(network.output("edges").unwrap().to_vec::<f32>().unwrap(), [0.0, 2.0, 0.0, 1.0]);
    assert_eq!(framing.to_frame([0.0, 0.0]), [2.0, 0.0]);
}

#[test]
fn a_plan_of_format_1_runs() {
    assert_finds_edges(&Plan::parse(include_bytes!("fixtures/format-1.plan")).unwrap());
}

/// It is ONNX's `NonZero` of a 2x3 matrix.
#[test]
fn a_plan_of_format_2_reports_its_lengths() {
    let plan = Plan::parse(include_bytes!("fixtures/format-2-sizes.plan")).unwrap();
    // SAFETY: Bamako made the plan.
    let mut network = unsafe { Network::load(&Context::new().unwrap(), &plan) }.unwrap();
    network.input("x").unwrap().write(&[0f32, 0.0, 1.0, 0.0, 2.0, 0.0]).unwrap();
    network.run().unwrap();
    assert_eq!((plan.version(), network.output("y").unwrap().to_vec::<i64>().unwrap()), (2, vec![0, 1, 2, 1]));
}

/// It appends `x`, of up to 2 values, to the state `past`, and gives the negative of the whole.
#[test]
fn a_plan_of_format_2_follows_its_dimensions_and_keeps_its_state() {
    let plan = Plan::parse(include_bytes!("fixtures/format-2-state.plan")).unwrap();
    // SAFETY: Bamako made the plan.
    let mut network = unsafe { Network::load(&Context::new().unwrap(), &plan) }.unwrap();
    for x in [&[1f32][..], &[2.0, 3.0]] {
        network.input("x").unwrap().set_shape(&[x.len()]).unwrap().write(x).unwrap();
        network.run().unwrap();
    }
    assert_eq!((plan.version(), network.output("y").unwrap().to_vec::<f32>().unwrap()), (2, vec![-1.0, -2.0, -3.0]));
}

#[test]
fn a_tuning_file_of_format_1_chooses_the_launch() {
    let mut options = Options::default();
    options.tuning = include_str!("fixtures/format-1.tuning").parse::<Tuning>().unwrap();
    let bytes = graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &options).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    let Action::Launch(_, first) = plan.steps().next().unwrap().action else { panic!("a host step") };
    assert_eq!((first.work_group, first.batch_modifier), (Some(WorkGroup([2, 16, 1])), -1));
    assert_finds_edges(&plan);
}

#[test]
fn a_tuning_file_of_format_2_has_a_work_group_for_each_launch() {
    let text = include_str!("fixtures/format-2.tuning");
    let tuning: Tuning = text.parse().unwrap();
    let choice = tuning.get(&DeviceInfo::for_target("g610").unwrap(), "running_sum f32:70x130 to f32:70x130").unwrap();
    let groups = [Some(WorkGroup([2, 16, 1])), None, Some(WorkGroup([8, 8, 1])), Some(WorkGroup([8, 8, 1]))];
    assert_eq!(([0, 1, 2, 9].map(|launch| choice.work_group_of(launch)), choice.batch_modifier), (groups, -1));
    assert_eq!(tuning.to_string(), text);
}
