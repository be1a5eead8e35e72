//! Lengths that the data decides.

use bamako::{Context, Plan, Tensor};
use bamako_model::{DataType, Error, GivenInput, ImportOptions, Model, Options, TensorInfo};

use crate::{
    on_host,
    writer::{Attribute::*, *},
};

fn import(file: &File, change: impl FnOnce(&mut ImportOptions)) -> Model {
    let mut options = ImportOptions::default();
    change(&mut options);
    Model::parse(file.bytes(), &options).unwrap()
}

fn failure(model: &Model, inputs: &[&[f32]]) -> String {
    let inputs: Vec<_> = inputs.iter().map(|values| float_bytes(values)).collect();
    match model.graph().run_on_host(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>()) {
        Err(Error::Runtime(bamako::Error::Size { message })) => message,
        other => panic!("{other:?}"),
    }
}

/// `kept` is the positive values of `x`.
fn positive(count: i64) -> File {
    File::new(18)
        .input("x", F32, &[count])
        .floats("nought", &[], &[0.0])
        .node("mask = Greater x nought", &[])
        .node("kept = Compress x mask", &[])
}

/// Boxes that lie apart, except that the second covers the first.
const BOXES: [f32; 16] = [0., 0., 1., 1., 0., 0., 1., 1.1, 4., 4., 5., 5., 8., 8., 9., 9.];

/// `rows` is what suppression keeps, and `best` their scores, sorted.
fn detector() -> File {
    File::new(18)
        .input("boxes", F32, &[1, 4, 4])
        .input("scores", F32, &[1, 2, 4])
        .longs("most", &[1], &[i64::MAX])
        .floats("overlap", &[1], &[0.5])
        .floats("least", &[1], &[0.25])
        .node("rows = NonMaxSuppression boxes scores most overlap least", &[])
        .node("kept = GatherND scores rows", &[])
        .node("count = Shape kept", &[])
        .node("best order = TopK kept count", &[])
}

#[test]
fn what_follows_suppression_sees_only_true_rows() {
    let model = detector().output("best").output("count").import().unwrap();
    assert_eq!(on_host(&model, &[&BOXES, &[0.5, 0.4, 0.1, 0.9, 0.0, 0.0, 0.6, 0.0]]), [vec![0.9, 0.6, 0.5], vec![3.0]]);
    assert_eq!(on_host(&model, &[&BOXES, &[0.1; 8]]), [vec![], vec![0.0]]);
}

#[test]
fn max_rows_keeps_its_layout_and_the_best_boxes() {
    let model = import(&detector().output("rows").output("best"), |options| options.max_rows = Some(2));
    let empty = on_host(&model, &[&BOXES, &[0.1; 8]]);
    assert_eq!(empty, [vec![-1.0; 6], vec![-1.0; 2], vec![0.0]]);

    let mut network = model.compile(&Context::new().unwrap(), &Options::default()).unwrap();
    network.input("boxes").unwrap().write(&BOXES).unwrap();
    let crowded = ([0.3f32, 0.0, 0.31, 0.3, 0.0, 0.0, 0.0, 0.99], [0, 0, 2, 0, 1, 3], [0.99, 0.31], 2);
    let single = ([0.0, 0.0, 0.0, 0.0, 0.7, 0.8, 0.0, 0.0], [0, 1, 1, -1, -1, -1], [0.8, -1.0], 1);
    for (scores, rows, best, count) in [crowded, single] {
        network.input("scores").unwrap().write(&scores).unwrap();
        network.run().unwrap();
        assert_eq!(network.output("rows").unwrap().to_vec::<i64>().unwrap(), rows);
        assert_eq!(network.output("best").unwrap().to_vec::<f32>().unwrap(), best);
        assert_eq!(network.output("rows.count").unwrap().to_vec::<i32>().unwrap(), [count]);
        assert_eq!(network.overflow().unwrap().is_some(), count == 2);
    }
    // Exactly full is no overflow.
    let inputs = [float_bytes(&BOXES), float_bytes(&[0.0, 0.0, 0.5, 0.5, 0.0, 0.0, 0.0, 0.0])];
    assert_eq!(model.graph().run_on_host_with_shapes(&[&inputs[0], &inputs[1]]).unwrap().overflow, None);
}

/// The boxes of `x > 0.5` go through suppression, and `keep` is the first two that survive, as PyTorch exports it.
fn selected_boxes(suppress: impl FnOnce(File, File) -> File) -> File {
    let start = File::new(17).input("boxes", F32, &[4, 4]).input("x", F32, &[4]).floats("half", &[], &[0.5]).longs(
        "most",
        &[1],
        &[i64::MAX],
    );
    let start = (0..3).fold(start, |file, value| file.longs(&format!("l{value}"), &[1], &[value]));
    let start = start
        .node("mask = Greater x half", &[])
        .node("a = NonZero mask", &[])
        .node("b = Transpose a", &[])
        .node("box = GatherND boxes b", &[])
        .node("c = NonZero mask", &[])
        .node("d = Transpose c", &[])
        .node("score = GatherND x d", &[]);
    let suppression = File::new(17)
        .node("e = Unsqueeze box l0", &[])
        .node("f = Unsqueeze score l0", &[])
        .node("g = Unsqueeze f l0", &[])
        .node("rows = NonMaxSuppression e g most half", &[])
        .node("column = Gather rows l2", &[("axis", Int(1))])
        .node("survivors = Squeeze column l1", &[]);
    suppress(start, suppression).node("keep = Slice all l0 l2 l0 l1", &[]).node("best = Gather score keep", &[])
}

#[test]
fn a_tail_like_yolos_pads_its_rows_to_a_fixed_size() {
    let inline = |start: File, rest: File| {
        File { graph: Message([start.graph.0, rest.graph.0].concat()), ..start }.node("all = Identity survivors", &[])
    };
    let file = selected_boxes(inline)
        .node("count = Shape best", &[])
        .node("missing = Sub l2 count", &[])
        .node("pads = Concat l0 missing", &[("axis", Int(0))])
        .node("y = Pad best pads", &[]);
    let model = file.output("y").import().unwrap();
    assert_eq!(model.graph().bounded_axes(0).count(), 0);
    assert_eq!(on_host(&model, &[&BOXES, &[0.8, 0.9, 0.6, 0.7]]), [[0.9, 0.7]]);
    assert_eq!(on_host(&model, &[&BOXES, &[0.8, 0.9, 0.0, 0.0]]), [[0.9, 0.0]]);
    assert_eq!(on_host(&model, &[&BOXES, &[0.0; 4]]), [[0.0, 0.0]]);
}

#[test]
fn a_tail_like_ssds_branches_on_having_no_boxes() {
    let branch = |start: File, rest: File| {
        // The checks of a branch that is not taken must not count.
        let busy = rest.node("top = ArgMax score", &[]).node("naught = Mul top l0", &[]);
        let busy = busy.node("shifted = Add survivors naught", &[]).output("shifted");
        let empty = File::new(17).longs("none", &[0], &[]).output("none");
        let branches = [("then_branch", Graph(empty)), ("else_branch", Graph(busy))];
        start.node("size = Size box", &[]).node("is_empty = Equal size l0", &[]).node("all = If is_empty", &branches)
    };
    let model = selected_boxes(branch).output("best").import().unwrap();
    assert_eq!(on_host(&model, &[&BOXES, &[0.8, 0.9, 0.6, 0.7]]), [[0.9, 0.7]]);
    assert_eq!(on_host(&model, &[&BOXES, &[0.0; 4]]), [[0f32; 0]]);
}

#[test]
fn a_length_from_clipped_floats_needs_no_max_length() {
    let file = |limit: f32| {
        File::new(17)
            .input("x", F32, &[100])
            .floats("zero", &[], &[0.0])
            .floats("limit", &[], &[limit])
            .longs("first", &[1], &[0])
            .node("clipped = Clip x zero limit", &[])
            .node("side = Gather clipped first", &[])
            .node("size = Cast side", &[("to", Int(I64))])
            .node("y = ConstantOfShape size", &[])
            .output("y")
    };
    let model = file(5.5).import().unwrap();
    assert_eq!(model.graph().outputs().next().unwrap().1.shape()[..], [6]);
    assert_eq!(crate::on_host(&model, &[&[3.7; 100]]), [[0.0; 3]]);
    assert!(file(1e6).refusal().contains("give `max_length`"));
}

#[test]
fn passing_max_length_is_an_error_and_the_next_run_is_right() {
    let file = File::new(13).input("end", F32, &[]).floats("one", &[], &[1.0]).node("y = Range one end one", &[]);
    let model = import(&file.output("y"), |options| options.max_length = Some(3));
    let expected = "node `y`: a length is above its bound of 3; raise `max_length` (--max-length)";
    assert_eq!(failure(&model, &[&[4.5]]), expected);

    let mut network = model.compile(&Context::new().unwrap(), &Options::default()).unwrap();
    let mut submit = |end: f32| {
        network.input(0).unwrap().write(&[end]).unwrap();
        network.submit().unwrap()
    };
    let [long, short] = [submit(1e20), submit(2.5)];
    assert_eq!(long.wait().unwrap_err().to_string(), expected);
    assert_eq!(long.output(0).unwrap().to_vec::<f32>().unwrap_err().to_string(), expected);
    assert_eq!(short.output(0).unwrap().to_vec::<f32>().unwrap(), [1.0, 2.0]);
    network.input(0).unwrap().write(&[5f32]).unwrap();
    assert!(matches!(network.run(), Err(bamako::Error::Size { .. })));
}

#[test]
fn an_output_is_read_in_its_present_shape_even_if_it_is_bound() {
    let file = File::new(13).input("x", F32, &[2, 2]).node("y = NonZero x", &[]).output("y");
    let (context, model) = (Context::new().unwrap(), file.import().unwrap());
    let mut network = model.compile(&context, &Options::default()).unwrap();
    assert!(network.outputs().len() == 1 && network.bounded_axes("y").unwrap().eq([1]));
    network.input(0).unwrap().write(&[0f32, 3.0, f32::NAN, 0.0]).unwrap();
    let tensor = Tensor::new(&context, TensorInfo::new(&[2, 4], DataType::I64).unwrap()).unwrap();
    for binding in [None, Some(&tensor)] {
        network.bind_output(0, binding).unwrap();
        network.run().unwrap();
        let (output, mut values) = (network.output(0).unwrap(), [9i64; 9]);
        assert!(output.info().shape() == [2, 4] && output.shape().unwrap() == [2, 2]);
        output.read(&mut values[..8]).unwrap();
        assert_eq!(values, [0, 1, 1, 0, 9, 9, 9, 9, 9]);
        assert!(output.read(&mut values[..3]).is_err() && output.read(&mut values).is_err());
    }
    let mut agree = |comparison: &bamako_model::Comparison| assert!(!comparison.diverges());
    model.graph().verify_end_to_end(&mut network, &[&float_bytes(&[1.0, 0.0, 0.0, 0.0])], &mut agree).unwrap();
}

#[test]
fn only_a_plan_that_reports_sizes_has_format_2() {
    let device = bamako::DeviceInfo::for_target("g610").unwrap();
    for (output, version) in [("mask", 1), ("kept", 2)] {
        let bytes =
            positive(3).output(output).import().unwrap().graph().plan_for(&device, &Options::default()).unwrap();
        assert_eq!(Plan::parse(&bytes).unwrap().version(), version);
    }
}

#[test]
fn unique_counts_true_values_only() {
    for (sorted, expected) in [
        (1, [&[1.0, 2.0, 5.0][..], &[2.0, 1.0, 0.0], &[2.0, 1.0, 0.0, 2.0], &[1.0, 1.0, 2.0]]),
        (0, [&[5.0, 2.0, 1.0], &[0.0, 1.0, 2.0], &[0.0, 1.0, 2.0, 0.0], &[2.0, 1.0, 1.0]]),
    ] {
        let file = positive(6).node("y first inverse counts = Unique kept", &[("sorted", Int(sorted))]);
        let model = file.output("y").output("first").output("inverse").output("counts").import().unwrap();
        assert_eq!(on_host(&model, &[&[5.0, -1.0, 2.0, 1.0, -3.0, 5.0]]), expected);
        assert_eq!(on_host(&model, &[&[0.0; 6]]), [[0f32; 0]; 4]);
    }
}

#[test]
fn scattering_takes_its_indices_at_run_time() {
    let file = positive(4)
        .floats("old", &[3], &[7.0, 8.0, 9.0])
        .longs("two", &[1], &[2])
        .longs("one", &[1], &[1])
        .node("a = Cast kept", &[("to", Int(I64))])
        .node("b = Sub a two", &[])
        .node("indices = Unsqueeze b one", &[])
        .node("y = ScatterND old indices kept", &[]);
    let model = file.output("y").import().unwrap();
    assert_eq!(on_host(&model, &[&[2.25, -5.0, 1.5, 2.5]]), [[2.5, 8.0, 1.5]]);
    assert_eq!(on_host(&model, &[&[0.0; 4]]), [[7.0, 8.0, 9.0]]);
    assert_eq!(failure(&model, &[&[5.0, 0.0, 0.0, 0.0]]), "node `y`: an index is outside its axis");
}

#[test]
fn lengths_that_differ_broadcast_from_1_or_fail() {
    let file = positive(4).node("rest = Not mask", &[]).node("others = Compress x rest", &[]);
    let model = file.node("y = Add kept others", &[]).output("y").import().unwrap();
    assert_eq!(on_host(&model, &[&[1.0, -10.0, 2.0, -20.0]]), [[-9.0, -18.0]]);
    assert_eq!(on_host(&model, &[&[1.0, -10.0, 2.0, 3.0]]), [[-9.0, -8.0, -7.0]]);
    assert_eq!(failure(&model, &[&[1.0; 4]]), "node `y`: the lengths of its inputs do not agree");
}

#[test]
fn an_operator_without_a_rule_is_refused_by_name() {
    for (node, operator) in [("y = Hardmax kept", "Hardmax"), ("y = ReverseSequence kept x", "ReverseSequence")] {
        let error = positive(4).node(node, &[]).output("y").import().unwrap_err();
        assert!(error.is_unsupported(), "{error}");
        assert!(error.to_string().contains(&format!("`y` ({operator}): an input has a run-time length")), "{error}");
    }
}

#[test]
fn the_end_of_a_slice_is_compiled_in_only_if_what_follows_needs_that() {
    let file = File::new(13).input("x", F32, &[4]).input("end", I64, &[1]).longs("start", &[1], &[0]);
    let file = file.node("part = Slice x start end", &[]).node("y = Hardmax part", &[]);
    let end = GivenInput::new(TensorInfo::new(&[1], DataType::I64).unwrap()).with_data(Vec::from(3i64.to_le_bytes()));
    let open = |output| import(&file.clone().output(output), |it| it.inputs = vec![GivenInput::default(), end.clone()]);
    assert_eq!(open("y").notes().count(), 1);
    let (x, other_end) = (float_bytes(&[1.0, 2.0, 3.0, 4.0]), (-2i64).to_le_bytes());
    assert_eq!(open("part").graph().run_on_host(&[&x, &other_end]).unwrap(), [&x[..8]]);
}
