//! Unsupported nodes behind one that has failed, where shapes are unknown.

use bamako_model::Error;

use crate::writer::{Attribute::*, *};

fn listed(file: &File) -> Vec<String> {
    match file.import() {
        Err(Error::Unsupported(nodes)) => nodes.into_iter().map(|node| node.node).collect(),
        other => panic!("{:?}", other.map(drop)),
    }
}

fn noisy() -> File {
    File::new(16).input("x", F32, &[100]).longs("one", &[], &[1]).node("noise = Mystery x", &[]).output("y")
}

#[test]
fn a_node_that_needs_a_constant_is_listed_if_it_gets_data() {
    let file = noisy()
        .node("mask = Greater noise x", &[])
        .node("places = NonZero mask", &[])
        .node("scattered = ScatterND x places x", &[])
        .node("length = ReduceMax places", &[])
        .node("ramp = OneHot one length one", &[])
        .node("short = Cast ramp", &[("to", Int(BF16))])
        .node("y = NonMaxSuppression scattered x short", &[]);
    let expected = ["noise", "ramp", "short", "y"];
    assert_eq!(listed(&file), expected);
    assert_eq!(listed(&file.field(13, declared("length", I64, &[]))), expected);
}

#[test]
fn what_follows_from_a_hidden_shape_alone_is_not_listed() {
    let file = noisy()
        .node("shape = Shape noise", &[])
        .node("ones = ConstantOfShape shape", &[])
        .node("places = NonZero ones", &[])
        .node("scattered = ScatterND noise places x", &[])
        .node("y = Reshape scattered shape", &[]);
    assert_eq!(listed(&file), ["noise"]);
}

#[test]
fn an_input_that_was_not_given_hides_only_what_it_could_mend() {
    let start = File::new(16).input("x", F32, &[100]).input("shape", I64, &[2]).output("y");
    let of_data = start.clone().node("a = Reshape x shape", &[]).node("y = Trilu x a", &[]);
    assert_eq!(listed(&of_data), ["y"]);
    let of_setting = start.node("a = ConstantOfShape shape", &[]).node("y = Trilu x a", &[]);
    assert!(matches!(of_setting.import(), Err(Error::NeedsInput { .. })));
}

#[test]
fn operators_within_loops_and_unresolved_branches_are_listed() {
    let graph = |node: &str| Graph(File::new(16).node(node, &[]).output(&node[..1]));
    let file = noisy()
        .node("a = If noise", &[("then_branch", graph("b = Det x")), ("else_branch", graph("c = Neg x"))])
        .node("y = Loop a", &[("body", graph("d = ImageDecoder x"))]);
    assert_eq!(listed(&file), ["noise", "b", "d"]);
}

#[test]
fn operators_behind_a_limit_are_listed() {
    let start = File::new(16).longs("one", &[], &[1]).longs("many", &[], &[1 << 27]).output("y");
    let file = start.node("a = Range one many one", &[]).node("b = Neg a", &[]).node("y = Det b", &[]);
    assert_eq!(listed(&file), ["a", "y"]);
}
