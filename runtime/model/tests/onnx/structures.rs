//! Functions, sequences, views of many dimensions, scattering and float64, where they meet their limits.

use bamako_model::{Error, Model};

use crate::{
    check, check_network, compiled, on_host,
    writer::{Attribute::*, *},
};

/// A model whose output `y` is `own.First` of its input. Each function is a name and the one node from `a` to `b`.
fn with_functions(functions: &[(&str, &str)]) -> Result<Model, Error> {
    let file = File::new(17).input("x", F32, &[2]).node("y = own.First x", &[]).output("y");
    let model = functions.iter().fold(Message(file.bytes()), |model, (name, node)| {
        // A graph holds a node in its field 1, and a function in its field 7.
        let mut nodes = File::new(17).node(node, &[]).graph.0;
        nodes[0] = 7 << 3 | 2;
        model.bytes(25, Message(nodes).bytes(1, name).bytes(4, "a").bytes(5, "b").bytes(10, "own"))
    });
    Model::from_bytes(model.0)
}

#[test]
fn a_function_may_call_another_but_not_itself() {
    let model = with_functions(&[("First", "b = own.Second a"), ("Second", "b = Neg a")]).unwrap();
    assert_eq!(on_host(&model, &[&[1.0, -2.0]]), [[-1.0, 2.0]]);
    let error = with_functions(&[("First", "b = own.Second a"), ("Second", "b = own.First a")]).unwrap_err();
    assert!(error.to_string().contains("call themselves"), "{error}");
}

#[test]
fn a_sequence_is_no_tensor() {
    let start = File::new(17).input("x", F32, &[2]).node("s = SequenceConstruct x x", &[]).longs("two", &[], &[2]);
    let refusal = |node: &str| start.clone().node(node, &[]).output("y").refusal();
    assert!(refusal("y = Identity s").contains("a sequence is not supported as an output"));
    assert!(refusal("y = Neg s").contains("a sequence is not supported as an input"));
    assert!(refusal("y = SequenceAt s two").contains("position 2 is outside a sequence of 2"));
    assert!(refusal("y = SequenceLength x").contains("must be a sequence"));
}

#[test]
fn a_view_of_seven_dimensions_must_collapse() {
    let start = File::new(17)
        .input("x", F32, &[128])
        .longs("seven", &[7], &[2; 7])
        .longs("flat", &[1], &[-1])
        .node("view = Reshape x seven", &[]);
    assert!(start.clone().output("view").refusal().contains("a tensor of 7 dimensions is not supported"));
    let alternating = start.clone().node("y = ReduceMax view", &[("axes", Ints(vec![1, 3, 5]))]).output("y");
    assert!(alternating.refusal().contains("cannot be merged"));

    let reversed = start.node("turned = Transpose view", &[]).node("y = Reshape turned flat", &[]).output("y");
    let [x, y] =
        [|at: u8| at, |at: u8| at.reverse_bits() >> 1].map(|it| Vec::from_iter((0..128).map(it).map(f32::from)));
    assert_eq!(on_host(&reversed.import().unwrap(), &[&x]), [y]);
}

#[test]
fn a_run_that_scatters_outside_its_axis_fails_and_the_next_does_not() {
    let file = File::new(18)
        .input("places", F32, &[3])
        .floats("x", &[2], &[10.0, 20.0])
        .floats("updates", &[3], &[1.0, 2.0, 4.0])
        .node("indices = Cast places", &[("to", Int(I64))])
        .node("y = ScatterElements x indices updates", &[("reduction", Text("add"))])
        .output("y");
    let model = file.import().unwrap();
    let mut network = compiled(&model);
    network.input(0).unwrap().write(&[0.0f32, 2.0, 0.0]).unwrap();
    let error = network.run().and_then(|()| network.output(0)?.to_vec::<f32>()).unwrap_err();
    assert!(error.to_string().contains("an index is outside its axis"), "{error}");
    check_network(&model, &mut network, &[&[0.0, -1.0, 0.0]], &[&[15.0, 22.0]]);
}

#[test]
fn float64_is_computed_in_fp32_with_a_note() {
    let start = File::new(29).input("x", F64, &[2]).field(12, declared("y", F64, &[2]));
    let model = start.clone().node("y = Neg x", &[]).import().unwrap();
    assert!(model.is_float64_output("y") && model.notes().any(|note| note.contains("computed in fp32")));
    check(&model, &[&[1.0, -2.0]], &[&[-1.0, 2.0]]);
    assert!(start.node("y = Log1p x", &[]).refusal().contains("would lose its precision"));
}
