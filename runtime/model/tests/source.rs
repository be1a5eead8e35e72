//! Graphs that are not files: the answer for each node, and importing some of them.
#![cfg(all(feature = "onnx", feature = "tflite"))]

use bamako_model::source::{Attribute, SourceGraph, SourceInput, SourceNode, SourceTensor, Subset, Support};

const ONNX_FLOAT: i32 = 1;
const ONNX_INT64: i32 = 7;
const ONNX_DOUBLE: i32 = 11;
const TFLITE_FLOAT: i32 = 0;
const SHAPE: [usize; 2] = [2, 3];

/// Each operator reads the result of the one before it. Tensor 0 is the input.
fn chain(mut graph: SourceGraph, type_code: i32, operators: &[&str]) -> SourceGraph {
    graph.tensors =
        (0..=operators.len()).map(|index| SourceTensor::new(&format!("t{index}"), type_code, &SHAPE)).collect();
    let node = |(index, operator): (usize, &&str)| SourceNode::new(operator, &[Some(index)], &[Some(index + 1)]);
    graph.nodes = operators.iter().enumerate().map(node).collect();
    graph
}

fn onnx_chain(operators: &[&str]) -> SourceGraph {
    chain(SourceGraph::onnx(17), ONNX_FLOAT, operators)
}

fn check(graph: &SourceGraph, shape: &[usize]) -> Support {
    let nodes: Vec<_> = (0..graph.nodes.len()).collect();
    graph.check(&Subset::new(&nodes, &[SourceInput::new(0, shape)], &[nodes.len()])).unwrap()
}

/// An empty one for each supported node.
fn reasons(graph: &SourceGraph) -> Vec<String> {
    check(graph, &SHAPE).nodes.into_iter().map(|node| node.refusal.map(|it| it.reason).unwrap_or_default()).collect()
}

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn the_nodes_behind_a_refused_one_get_their_own_answers() {
    let mut graph = onnx_chain(&["Relu", "Unheard", "Tanh", "Relu", "RandomUniformLike"]);
    graph.nodes[3].attributes.push(("slope".into(), Attribute::Float(0.5)));
    let random = "its random values would be the same in every run";
    assert_eq!(
        reasons(&graph),
        ["", "the operator is not supported", "", "the attribute `slope` is not supported", random]
    );
}

#[test]
fn a_subset_is_imported_for_the_given_shape() {
    let mut graph = onnx_chain(&["Unheard", "LeakyRelu", "Neg", "Unheard"]);
    graph.nodes[1].attributes.push(("alpha".into(), Attribute::Float(0.5)));
    let model = graph.import(&Subset::new(&[1, 2], &[SourceInput::new(1, &[2])], &[3, 2])).unwrap();
    let outputs = model.graph().run_on_host(&[&bytes(&[-4.0, 1.0])]).unwrap();
    assert_eq!(outputs, [bytes(&[2.0, -1.0]), bytes(&[-2.0, 1.0])]);

    let error = graph.import(&Subset::new(&[3], &[SourceInput::new(3, &[2])], &[4])).unwrap_err();
    assert!(error.is_unsupported() && error.to_string().contains("`t4` (Unheard)"), "{error}");
}

#[test]
fn a_refused_nodes_result_takes_its_free_axes_from_its_input() {
    let mut graph = onnx_chain(&["Unheard", "Relu"]);
    graph.tensors[1].free_axes = vec![0];
    assert_eq!(check(&graph, &[5, 7]).tensors[&2].shape, [5, 3]);
}

#[test]
fn a_shape_comes_with_its_values_and_a_count_with_a_warning() {
    for (operator, values) in [("Shape", Some([2i64, 3].map(i64::to_le_bytes).concat())), ("NonZero", None)] {
        let mut graph = onnx_chain(&[operator]);
        graph.tensors[1].type_code = ONNX_INT64;
        let support = check(&graph, &SHAPE);
        assert!(support.nodes[0].refusal.is_none());
        assert_eq!((support.nodes[0].is_sized_by_data, &support.tensors[&1].values), (values.is_none(), &values));
    }
}

#[test]
fn float64_is_refused() {
    assert_eq!(reasons(&chain(SourceGraph::onnx(17), ONNX_DOUBLE, &["Neg"])), ["float64 would be computed in fp32"]);
}

#[test]
fn a_tflite_operator_is_refused_without_its_options_and_as_a_custom_namesake() {
    let mut graph = chain(SourceGraph::tflite(), TFLITE_FLOAT, &["TANH", "SOFTMAX", "TANH"]);
    graph.nodes[2].custom_options = Some(Vec::new());
    assert_eq!(reasons(&graph).iter().map(String::is_empty).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn a_wrong_index_is_an_error() {
    let message =
        |nodes, outputs| onnx_chain(&["Relu"]).check(&Subset::new(nodes, &[], outputs)).unwrap_err().to_string();
    assert_eq!(message(&[1], &[]), "the graph has no node number 1");
    assert_eq!(message(&[0], &[2]), "the graph has no tensor number 2");
}
