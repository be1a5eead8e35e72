//! Finding a wrong layer.

use bamako::{Context, Network, Plan};
use bamako_core::plan::{Contents, Program};
use bamako_model::{DataType, Graph, Layout, Options, Unary, kernels::Softmax};

/// Three layers that cannot be fused, the second of which takes a sine.
fn graph() -> Graph {
    let mut graph = Graph::new(Layout::Nhwc);
    let mut x = graph.input("x", &[4, 5], DataType::F32).unwrap();
    for name in ["first", "second", "third"] {
        x = graph.layer(name).add(Softmax::along(1), &[x]).unwrap();
        if name == "second" {
            x = graph.add(Unary::Sin, &[x]).unwrap();
        }
        graph.name(x, name).unwrap();
    }
    graph.output("y", x).unwrap();
    graph
}

/// The layers that diverge once `edit` has changed each program's source, and how many were compared.
fn diverging(edit: impl Fn(&str) -> String) -> (Vec<String>, usize) {
    let (graph, context) = (graph(), Context::new().unwrap());
    let bytes = graph.plan(&context, &Options::default()).unwrap();
    let plan = Plan::parse(&bytes).unwrap();
    let sources: Vec<_> = plan.programs().map(|program| (edit(program.source), program.options)).collect();
    let programs: Vec<_> = sources.iter().map(|(source, options)| Program::new(source, options)).collect();
    let (buffers, steps): (Vec<_>, Vec<_>) = (plan.buffers().collect(), plan.steps().collect());
    let (inputs, outputs): (Vec<_>, Vec<_>) = (plan.inputs().collect(), plan.outputs().collect());
    let (mut contents, mut edited) = (Contents::default(), Vec::new());
    (contents.programs, contents.buffers, contents.steps) = (&programs, &buffers, &steps);
    (contents.inputs, contents.outputs) = (&inputs, &outputs);
    contents.write(&mut |chunk| edited.extend_from_slice(chunk));
    // SAFETY: the edits change only what the kernels compute.
    let mut network = unsafe { Network::load(&context, &Plan::parse(&edited).unwrap()) }.unwrap();

    let x: Vec<u8> = (0..20).flat_map(|i| (i as f32 * 0.7 % 3.0).to_le_bytes()).collect();
    let (mut wrong, mut count) = (Vec::new(), 0);
    let mut observe = |layer: &bamako_model::Comparison| {
        wrong.extend(layer.diverges().then(|| layer.layer.to_string()));
        count += 1;
    };
    graph.verify(&mut network, &[&x], &mut observe).unwrap();
    (wrong, count)
}

#[test]
fn right_kernels_agree_with_the_host() {
    let (wrong, count) = diverging(str::to_string);
    assert!(wrong.is_empty() && count >= 3, "{wrong:?} of {count}");
}

#[test]
fn a_planted_kernel_is_named_and_the_layers_behind_it_are_not() {
    assert_eq!(diverging(|source| source.replace("sin(", "cos(")).0, ["second"]);
}
