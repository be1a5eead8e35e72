//! Branches and loops.

use bamako::{Context, DeviceInfo, Plan, core::plan::Control};
use bamako_model::{DataType, Error, GivenInput, ImportOptions, Model, Options, Precision, TensorInfo};

use crate::{
    check, check_network, compiled, on_host,
    writer::{Attribute::*, *},
};

/// A graph within a node. Its inputs' types are not read.
fn graph(inputs: &str, nodes: &[&str], outputs: &str) -> File {
    let file = inputs.split_whitespace().fold(File::new(17), |file, name| file.input(name, F32, &[]));
    outputs.split(' ').fold(nodes.iter().fold(file, |file, node| file.node(node, &[])), File::output)
}

fn branches(then_graph: File, else_graph: File) -> [(&'static str, Attribute); 2] {
    [("then_branch", Graph(then_graph)), ("else_branch", Graph(else_graph))]
}

/// With the input `x` of two floats, `positive`, which says whether their sum is, and some constants.
fn start() -> File {
    let file = File::new(17).input("x", F32, &[2]).floats("zero", &[], &[0.0]).floats("hundred", &[], &[100.0]);
    file.tensor("yes", BOOL, &[], &[1]).node("sum = ReduceSum x", &[]).node("positive = Greater sum zero", &[])
}

fn controls(model: &Model) -> Vec<&'static str> {
    let bytes = model.graph().plan_for(&DeviceInfo::for_target("g610").unwrap(), &Options::default()).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    let controls: Vec<_> = plan.steps().filter_map(|step| step.control()).map(Control::name).collect();
    assert_eq!(plan.version(), if controls.is_empty() { 1 } else { 2 });
    controls
}

/// Doubles `x` until its sum is 100 or more, and counts the turns.
fn doubling() -> File {
    let nodes = ["w = Add v v", "total = ReduceSum w", "more = Less total hundred"];
    let body = graph("i go v last", &nodes, "more w turn").node("turn = Cast i", &[("to", Int(F32))]);
    start().node("y n = Loop _ positive x zero", &[("body", Graph(body))]).output("y").output("n")
}

#[test]
fn data_chooses_the_branch() {
    let inner = branches(graph("", &["c = Mul x x"], "c"), graph("", &[], "x"));
    let nested = graph("", &["large = Greater sum hundred"], "a sum").node("a = If large", &inner);
    let other = graph("", &["a = Neg x"], "a b").floats("b", &[1], &[7.0]);
    let file = start().node("p q = If positive", &branches(nested, other)).node("y = Add p x", &[]);
    let model = file.output("y").output("q").import().unwrap();
    assert_eq!(controls(&model), ["if", "if", "else", "end_if", "else", "end_if"]);
    let network = &mut compiled(&model);
    check_network(&model, network, &[&[1.0, 200.0]], &[&[2.0, 40200.0], &[201.0]]);
    check_network(&model, network, &[&[1.0, 2.0]], &[&[2.0, 4.0], &[3.0]]);
    check_network(&model, network, &[&[1.0, -2.0]], &[&[0.0, 0.0], &[7.0]]);
}

#[test]
fn data_ends_the_loop_and_passing_the_limit_is_an_error() {
    let mut options = ImportOptions::default();
    options.max_turns = Some(6);
    let model = Model::parse(doubling().bytes(), &options).unwrap();
    assert_eq!(controls(&model), ["loop", "while", "end_loop"]);
    let too_many = bamako::Error::TooManyTurns { layer: "y".into(), limit: 6 };
    let on_host = model.graph().run_on_host(&[&float_bytes(&[1.0, 0.0])]);
    assert!(matches!(on_host, Err(Error::Runtime(error)) if error == too_many));
    let network = &mut compiled(&model);
    // More runs end within the loop than loops may nest.
    for _ in 0..40 {
        network.input(0).unwrap().write(&[1f32, 0.0]).unwrap();
        assert_eq!(network.run().unwrap_err(), too_many);
    }
    check_network(&model, network, &[&[1.0, 2.0]], &[&[64.0, 128.0], &[5.0]]);
    check_network(&model, network, &[&[1.0, -2.0]], &[&[1.0, -2.0], &[0.0]]);
}

#[test]
fn a_long_loop_of_a_known_length_needs_no_wait_and_keeps_what_it_reads() {
    // Two values swap places, and `step`, which is read first in a turn, must outlast the turn's other tensors.
    let nodes = ["more = Identity go", "t = Add u step", "m = MatMul t flip", "r = MatMul m flip", "s = Softmax r"];
    let body = graph("i go a b u z", &nodes, "more b a r s").floats("flip", &[2, 2], &[0.0, 1.0, 1.0, 0.0]);
    let file = start().longs("count", &[], &[301]).node("step = Sign x", &[]).node("minus = Neg x", &[]);
    let file = file.node("p q w soft = Loop count yes x minus x x", &[("body", Graph(body))]);
    let model = ["p", "q", "w", "soft"].into_iter().fold(file, File::output).import().unwrap();
    assert_eq!(controls(&model), ["repeat", "end_loop"]);
    check(&model, &[&[1.0, -2.0]], &[&[-1.0, 2.0], &[1.0, -2.0], &[302.0, -303.0], &[1.0, 0.0]]);
}

#[test]
fn loops_nest_and_each_turn_draws_anew() {
    let draw = graph("j on v", &["noise = RandomUniformLike v", "w = Add v noise"], "on w");
    let outer = graph("i go u", &[], "go t").node("t = Loop count yes u", &[("body", Graph(draw))]);
    let file = start().node("count = Cast sum", &[("to", Int(I64))]);
    let model = file.node("y = Loop count yes x", &[("body", Graph(outer))]).output("y").import().unwrap();
    let sums = &on_host(&model, &[&[30.0, 0.0]])[0];
    // The deviation of a sum of 900 is 8.7.
    assert!((sums[0] - 480.0).abs() < 26.0 && (sums[1] - 450.0).abs() < 26.0, "{sums:?}");
    check(&model, &[&[2.0, 0.0]], &[&on_host(&model, &[&[2.0, 0.0]])[0]]);
}

#[test]
fn scans_and_loops_stack_their_rows() {
    let settings = [
        ("body", Graph(graph("total row", &["next = Add total row"], "next next"))),
        ("num_scan_inputs", Int(1)),
        ("scan_input_axes", Ints(vec![-1])),
        ("scan_input_directions", Ints(vec![1])),
        ("scan_output_axes", Ints(vec![1])),
    ];
    let file = start().input("rows", F32, &[2, 3]).longs("three", &[], &[3]).node("a b = Scan x rows", &settings);
    let file = file.node("c d = Loop three _ x", &[("body", Graph(graph("i go v", &["w = Add v v"], "go w v")))]);
    let model = file.output("a").output("b").output("d").import().unwrap();
    let expected: [&[f32]; 3] = [&[7.0, 62.0], &[4.0, 6.0, 7.0, 32.0, 52.0, 62.0], &[1.0, 2.0, 2.0, 4.0, 4.0, 8.0]];
    check(&model, &[&[1.0, 2.0], &[1.0, 2.0, 3.0, 10.0, 20.0, 30.0]], &expected);
}

#[test]
fn an_input_is_compiled_in_as_a_condition_only_where_it_must_be() {
    let import = |other: &str, last: &str| {
        let file = File::new(17).input("flag", BOOL, &[]).input("x", F32, &[2; 3]).longs("two", &[1], &[2]);
        let file = file.node("a = If flag", &branches(graph("", &[], "two"), graph("", &[other], "b")));
        let mut options = ImportOptions::default();
        options.inputs.push(GivenInput::new(TensorInfo::new(&[], DataType::Bool).unwrap()).with_data(vec![1]));
        let model = Model::parse(file.node(last, &[]).output("y").bytes(), &options).unwrap();
        (controls(&model).len(), model.notes().count())
    };
    assert_eq!(import("b = Neg two", "y = Neg a"), (3, 0));
    assert_eq!(import("b = Neg two", "y = ReduceSum x a"), (0, 1));
    assert_eq!(import("b = Det x", "y = Neg a"), (0, 1));
    assert_eq!(import("b = Tile two two", "y = Neg a"), (3, 0));
    assert_eq!(import("b = Squeeze two", "y = Neg a"), (0, 1));
}

#[test]
fn sizes_that_data_decides_are_refused_by_name() {
    let data = || {
        start()
            .input("big", F32, &[99])
            .node("peak = ReduceMax big", &[("keepdims", Int(0))])
            .node("on = Less peak sum", &[])
    };
    let refusal = |file: File| {
        let error = file.output("y").import().unwrap_err();
        assert!(error.is_unsupported(), "{error}");
        error.to_string()
    };
    let uneven = data().node("y = If on", &branches(graph("", &[], "x"), graph("", &[], "peak")));
    assert!(refusal(uneven).contains("`y` (If): the branches give f32[2] and f32[], and a rank"));
    let growing = graph("i go v", &[], "go w").node("w = Concat v v", &[("axis", Int(0))]);
    let growing = data().node("y = Loop _ on x", &[("body", Graph(growing))]);
    assert!(refusal(growing).contains("a turn starts and ends with f32[2] and f32[4]"));
    let rows = data().node("y = Loop _ on", &[("body", Graph(graph("i go", &[], "go x")))]);
    assert!(refusal(rows).contains("a scan output of a loop whose turns depend on data"));
    let endless = data().node("y = Loop _ _ x", &[("body", Graph(graph("i go v", &["w = Neg v"], "go w")))]);
    assert!(refusal(endless).contains("limit of 100000 turns"));
}

#[test]
fn verify_looks_into_a_loop() {
    let (model, mut options, mut seen) = (doubling().import().unwrap(), Options::default(), Vec::new());
    options.precision = Precision::F16;
    let mut network = model.compile(&Context::new().unwrap(), &options).unwrap();
    let mut observe = |it: &bamako_model::Comparison| seen.push((it.tensor.to_owned(), it.diverges()));
    model.graph().verify_end_to_end(&mut network, &[&float_bytes(&[1.0, 2.0])], &mut observe).unwrap();
    assert!(seen.iter().any(|(name, _)| name == "w") && seen.iter().all(|(_, diverges)| !diverges), "{seen:?}");
}

#[test]
fn run_time_lengths_enter_and_leave_a_branch() {
    let count_within = graph("", &["places = NonZero x", "count = Size places", "a = Range none count step"], "a");
    for (then_graph, taken) in
        [(count_within, [0.0, 1.0]), (graph("", &["a = Reshape outer flat"], "a"), [7.0, 4000.0])]
    {
        // The input is too large to be compiled in.
        let file = File::new(17).input("x", F32, &[5000]).floats("zero", &[], &[0.0]).node("sum = ReduceSum x", &[]);
        let file = file.longs("none", &[], &[0]).longs("step", &[], &[1]).longs("flat", &[1], &[-1]);
        let file = file.node("positive = Greater sum zero", &[]).node("outer = NonZero x", &[]);
        let file = file.node("y = If positive", &branches(then_graph, graph("", &["b = Shape x"], "b"))).output("y");
        let mut network = crate::compiled(&file.import().unwrap());
        for (value, expected) in [(1f32, &taken[..]), (-1.0, &[5000.0])] {
            let mut x = vec![0.0; 5000];
            (x[7], x[4000]) = (value, value);
            network.input(0).unwrap().write(&x).unwrap();
            network.run().unwrap();
            let y = network.output(0).unwrap().to_vec::<i64>().unwrap();
            assert!(y.iter().map(|&place| place as f32).eq(expected.iter().copied()), "{y:?}");
        }
    }
}
