//! The spelled-out forms of attention and rotary embedding, merged projections, and a decoder with a cache.

use bamako::{Context, ContextOptions, DataType, DeviceInfo, Plan};
use bamako_board_tests::fake::{Device, Fake};
use bamako_core::Target;
use bamako_model::{
    Binary, Error, Extent, Graph, Layout, Options, Shape, TensorId, Unary, Weights,
    kernels::{Attention, Concat, Formula, Gather, Rotary, Softmax, View},
};

use crate::{both_sides, error, seeded, weights};

const HEADS: usize = 4;
const DEPTH: usize = 8;
/// The bound of the queries and of the keys. It is the same, so that only their lengths tell them apart.
const BOUND: usize = 6;

/// Builds on queries, keys and values of `[1, heads, positions, DEPTH]`, and numbers for each query and key.
type Form = fn(&mut Graph, [TensorId; 4]) -> Result<TensorId, Error>;

fn with(graph: &mut Graph, function: Binary, x: TensorId, value: f32) -> Result<TensorId, Error> {
    let value = graph.floats(&[], &[value])?;
    graph.add(function, &[x, value])
}

fn scores(graph: &mut Graph, queries: TensorId, keys: TensorId) -> Result<TensorId, Error> {
    let rank = graph.info(keys)?.rank();
    let keys = graph.transpose(keys, if rank == 4 { &[0, 1, 3, 2] } else { &[0, 2, 1] })?;
    graph.matmul(queries, keys)
}

fn mix(graph: &mut Graph, scores: TensorId, values: TensorId) -> Result<TensorId, Error> {
    let weights = graph.add(Softmax::along(graph.info(scores)?.rank() - 1), &[scores])?;
    graph.matmul(weights, values)
}

/// BERT's: the scale and a mask of floats come after the product.
fn scaled_and_added(graph: &mut Graph, [queries, keys, values, mask]: [TensorId; 4]) -> Result<TensorId, Error> {
    let products = scores(graph, queries, keys)?;
    let scaled = with(graph, Binary::Div, products, 3.0)?;
    let masked = graph.add(Binary::Add, &[scaled, mask])?;
    mix(graph, masked, values)
}

/// Whisper's: the heads are folded into the batch, and the queries are scaled.
fn folded_heads(graph: &mut Graph, [queries, keys, values, _]: [TensorId; 4]) -> Result<TensorId, Error> {
    let queries = with(graph, Binary::Mul, queries, 0.3)?;
    let [queries, keys, values] = [queries, keys, values].map(|x| graph.reshape(x, &[HEADS, BOUND, DEPTH]));
    let products = scores(graph, queries?, keys?)?;
    mix(graph, products, values?)
}

/// Gemma's softcap, and a mask that replaces scores.
fn capped_and_filled(graph: &mut Graph, [queries, keys, values, mask]: [TensorId; 4]) -> Result<TensorId, Error> {
    let products = scores(graph, queries, keys)?;
    let small = with(graph, Binary::Div, products, 2.0)?;
    let bent = graph.add(Unary::Tanh, &[small])?;
    let capped = with(graph, Binary::Mul, bent, 2.0)?;
    let (is_hidden, lowest) = (with(graph, Binary::Less, mask, 0.0)?, graph.floats(&[], &[f32::MIN])?);
    let masked = graph.add(Formula::Select, &[is_hidden, lowest, capped])?;
    mix(graph, masked, values)
}

/// PyTorch's for Llama: turned queries, repeated heads, a boolean mask, and zeros for a query that sees nothing.
fn grouped_and_guarded(graph: &mut Graph, [queries, keys, values, mask]: [TensorId; 4]) -> Result<TensorId, Error> {
    let [keys, values] = [keys, values].map(|x| {
        let two = graph.narrow(x, 1, 0..2)?;
        let apart = graph.reshape(two, &[1, 2, 1, BOUND, DEPTH])?;
        let repeated = graph.add(View::Broadcast(Shape::new(&[1, 2, 2, BOUND, DEPTH])?), &[apart])?;
        graph.reshape(repeated, &[1, HEADS, BOUND, DEPTH])
    });
    let queries = turned(graph, queries)?;
    let (queries, keys) = (with(graph, Binary::Mul, queries, 0.6)?, with(graph, Binary::Mul, keys?, 0.6)?);
    let (products, sees) = (scores(graph, queries, keys)?, with(graph, Binary::Greater, mask, 0.3)?);
    let (zero, hidden) = (graph.floats(&[1], &[0.0])?, graph.floats(&[1], &[f32::NEG_INFINITY])?);
    let addend = graph.add(Formula::Select, &[sees, zero, hidden])?;
    let masked = graph.add(Binary::Add, &[products, addend])?;
    let weights = graph.add(Softmax::along(3), &[masked])?;
    let is_nan = graph.add(Binary::NotEqual, &[weights, weights])?;
    let weights = graph.add(Formula::Select, &[is_nan, zero, weights])?;
    graph.matmul(weights, values?)
}

/// `x * cos + (-second half, first half) * sin`.
fn turned(graph: &mut Graph, x: TensorId) -> Result<TensorId, Error> {
    let (first, second) = (graph.narrow(x, 3, 0..DEPTH / 2)?, graph.narrow(x, 3, DEPTH / 2..DEPTH)?);
    let negated = graph.add(Unary::Neg, &[second])?;
    let swapped = graph.add(Concat::new(3), &[negated, first])?;
    let [cosines, sines] = [1, 2].map(|head| graph.narrow(x, 1, head..head + 1));
    let products = [graph.add(Binary::Mul, &[x, cosines?])?, graph.add(Binary::Mul, &[swapped, sines?])?];
    graph.add(Binary::Add, &products)
}

/// Which of the queries and the keys have a length decides the graph.
fn graph_of(form: Form, lengths: [Option<usize>; 2]) -> Result<Graph, Error> {
    let (mut graph, mut extents) = (Graph::new(Layout::Nchw), [Extent::from(BOUND); 2]);
    for (index, name) in ["queries", "keys"].into_iter().enumerate() {
        if let Some(length) = lengths[index] {
            extents[index] = graph.dimension(name, BOUND)?;
            graph.set_dimension(name, length)?;
        }
    }
    let [queries, keys, values] = [("q", 0), ("k", 1), ("v", 1)].map(|(name, index)| {
        graph.sized_input(name, &[1.into(), HEADS.into(), extents[index], DEPTH.into()], DataType::F32)
    });
    let mask = graph.sized_input("mask", &extents, DataType::F32)?;
    let result = form(&mut graph, [queries?, keys?, values?, mask])?;
    graph.output("y", result).map(|()| graph)
}

/// The kinds of operator in a plan, without repeats in a row, since a layer with lengths has several kernels.
fn operators(graph: &Graph, options: &Options) -> Vec<String> {
    let bytes = graph.plan_for(&DeviceInfo::for_target("g610").unwrap(), options).unwrap();
    let mut operators: Vec<_> = Plan::parse(&bytes).unwrap().steps().map(|step| step.operator.to_string()).collect();
    operators.dedup();
    operators
}

fn check(context: &Context, graph: &Graph, options: &Options, tolerance: f32) {
    let mut random = fastrand::Rng::with_seed(0);
    let inputs: Vec<_> = graph.input_shapes().iter().map(|shape| seeded(&mut random, shape.elements())).collect();
    let [actual, expected] = both_sides(context, graph, options, &inputs);
    assert!(error(&actual[0], &expected[0]) < tolerance, "{actual:?} is not {expected:?}");
}

#[test]
fn each_spelled_out_form_is_one_launch_behind_its_mask() {
    let (context, options) = (Context::new().unwrap(), Options::default());
    let forms: [Form; 4] = [scaled_and_added, folded_heads, capped_and_filled, grouped_and_guarded];
    for (form, launches) in forms.into_iter().zip([1, 1, 2, 2]) {
        for lengths in [[None, None], [Some(3), None], [Some(5), Some(2)]] {
            let graph = graph_of(form, lengths).unwrap();
            let operators = operators(&graph, &options);
            assert_eq!(operators[launches - 1..], ["attention"], "{operators:?} at {lengths:?}");
            // Fixed sizes would only build the same kernels again.
            if lengths[0].is_some() {
                check(&context, &graph, &options, 1e-5);
            }
        }
    }
}

#[test]
fn a_rotary_embedding_is_one_launch() {
    let graph = graph_of(|graph, [queries, ..]| turned(graph, queries), [Some(4), None]).unwrap();
    assert_eq!(operators(&graph, &Options::default()), ["rotary"]);
    check(&Context::new().unwrap(), &graph, &Options::default(), 1e-5);
}

#[test]
fn a_softmax_over_the_queries_or_one_that_is_also_read_stays_apart() {
    let over_queries: Form = |graph, [queries, keys, values, _]| {
        let products = scores(graph, queries, keys)?;
        let weights = graph.add(Softmax::along(2), &[products])?;
        graph.matmul(weights, values)
    };
    let also_read: Form = |graph, [queries, keys, values, _]| {
        let products = scores(graph, queries, keys)?;
        let weights = graph.add(Softmax::along(3), &[products])?;
        graph.output("weights", weights)?;
        graph.matmul(weights, values)
    };
    for form in [over_queries, also_read] {
        assert_eq!(
            operators(&graph_of(form, [None; 2]).unwrap(), &Options::default()),
            ["matmul", "softmax", "matmul"]
        );
    }
}

const WIDTH: usize = 128;
const TOKENS: usize = 9;

/// One layer of attention over its own past, which takes `[1, new, WIDTH]`.
fn decoder() -> Result<Graph, Error> {
    let (mut graph, mut random, depth) = (Graph::new(Layout::Nchw), fastrand::Rng::with_seed(1), WIDTH / HEADS);
    let (new, past) = (graph.dimension("new", TOKENS)?, graph.dimension("past", TOKENS)?);
    let x = graph.sized_input("x", &[1.into(), new, WIDTH.into()], DataType::F32)?;
    let (steps, first) = (graph.places(new)?, graph.length(past)?);
    let positions = graph.add(Binary::Add, &[steps, first])?;
    let angles = weights(&mut graph, &mut random, &[2 * TOKENS, depth / 2]);
    let angles = graph.add(Gather::along(0), &[angles, positions])?;
    let (cosines, sines) = (graph.add(Unary::Cos, &[angles])?, graph.add(Unary::Sin, &[angles])?);
    let mut heads = [x; 3];
    for (index, heads) in heads.iter_mut().enumerate() {
        let matrix = weights(&mut graph, &mut random, &[WIDTH, WIDTH]);
        let projected = graph.fully_connected(x, matrix, None)?;
        *heads = graph.split_heads(projected, HEADS)?;
        if index < 2 {
            *heads = graph.rotary_embedding(Rotary::halves(depth), *heads, cosines, sines)?;
        }
        if index > 0 {
            let extents = [1.into(), HEADS.into(), past, depth.into()];
            let cache = graph.state(&format!("cache {index}"), &extents, DataType::F32)?;
            *heads = graph.add(Concat::new(2), &[cache, *heads])?;
            graph.update_state(cache, *heads)?;
        }
    }
    let mixed = graph.attention(Attention::causal(0.01), heads, None)?;
    let y = graph.join_heads(mixed)?;
    graph.output("y", y).map(|()| graph)
}

#[test]
fn a_prompt_in_pieces_and_single_tokens_give_what_the_whole_text_does() {
    let (graph, text) = (decoder().unwrap(), seeded(&mut fastrand::Rng::with_seed(2), TOKENS * WIDTH));
    for target in [Target::OtherGpu, DeviceInfo::for_target("g610").unwrap().target] {
        let context = Context::with_options(&ContextOptions::default().target(target)).unwrap();
        let [_, expected] = both_sides(&context, &graph, &Options::default(), std::slice::from_ref(&text));
        let (mut network, mut actual) = (graph.compile(&context, &Options::default()).unwrap(), Vec::new());
        for tokens in [4, 1, 1, 2, 1] {
            network.fill_arena(0xff).unwrap();
            let piece = &text[actual.len()..][..tokens * WIDTH];
            network.input(0).unwrap().set_shape(&[1, tokens, WIDTH]).unwrap().write(piece).unwrap();
            network.run().unwrap();
            actual.extend(network.output(0).unwrap().to_vec::<f32>().unwrap());
        }
        assert!(actual.len() == text.len() && error(&actual, &expected[0]) < 1e-5, "on {target}");
    }
}

#[test]
fn the_projections_are_one_product_in_floats_and_when_packed() {
    let (graph, fake) = (decoder().unwrap(), Fake::dry(Device::g610_android()));
    let context = Context::with_options(&ContextOptions::default().library(fake.path())).unwrap();
    for (weights, product) in [(Weights::Unchanged, "fully_connected"), (Weights::Int8, "packed_matmul")] {
        let mut options = Options::default();
        options.weights = weights;
        let expected = [product, "rotary", "copy", "attention"].map(String::from);
        assert!(operators(&graph, &options).ends_with(&expected), "{:?}", operators(&graph, &options));
        let mut network = graph.compile(&context, &options).unwrap();
        network.set_dimension("new", 1).unwrap();
        let launches = || fake.stats().calls.get("clEnqueueNDRangeKernel").copied().unwrap_or(0) as usize;
        let before = launches();
        network.run().unwrap();
        // The positions, their angles, and the cosines and sines of those come first.
        assert_eq!(launches() - before, 4 + expected.len());
        check(&Context::new().unwrap(), &graph, &options, 0.02);
    }
}
