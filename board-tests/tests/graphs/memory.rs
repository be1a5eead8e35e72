//! What the reuse of memory must not change.

use bamako::{Context, DataType, Layout};
use bamako_model::{
    Activation, Binary, Error, Graph, Options, Pooling, Sweep,
    kernels::{Concat, Conv2d, Depthwise},
};
use fastrand::Rng;

use super::{both_sides, error, seeded, weights};

#[test]
fn nan_in_the_arena_reaches_no_result() -> Result<(), Error> {
    let (context, random) = (Context::new()?, &mut Rng::with_seed(20));
    for channels in 1..=9 {
        let mut graph = Graph::new(Layout::Nhwc);
        let x = graph.input("x", &[1, 3, 5, channels], DataType::F32)?;
        let [filter, depthwise] = [channels, 1].map(|depth| weights(&mut graph, random, &[channels, 3, 3, depth]));
        let mut y = graph.pool2d(x, Pooling::Average, 2, Sweep::new(1, 1))?;
        y = graph.add(Depthwise::new(Sweep::new(1, 1)), &[y, depthwise])?;
        y = graph.add(Conv2d::new(Sweep::new(1, 1)), &[y, filter])?;
        y = graph.pool2d(y, Pooling::Average, 2, Sweep::default())?;
        graph.output("y", y)?;

        let input = [seeded(random, 15 * channels)];
        let [over_nan, expected] = both_sides(&context, &graph, &Options::default(), &input);
        assert!(error(&over_nan[0], &expected[0]) < 1e-5, "{channels} channels");
        let mut network = graph.compile(&context, &Options::default())?;
        network.fill_arena(0)?;
        network.input(0)?.write(&input[0])?;
        network.run()?;
        assert_eq!(network.output(0)?.to_vec::<f32>()?, over_nan[0], "{channels} channels");
    }
    Ok(())
}

/// Each output would otherwise be fused away, written over in place, or reused by a later layer.
#[test]
fn outputs_that_feed_other_nodes_keep_their_values() -> Result<(), Error> {
    let (mut graph, random) = (Graph::new(Layout::Nhwc), &mut Rng::with_seed(23));
    let x = graph.input("x", &[1, 3, 5, 4], DataType::F32)?;
    let (conv, filter) = (Conv2d::new(Sweep::new(1, 1)), weights(&mut graph, random, &[4, 3, 3, 4]));
    let sums = graph.add(conv, &[x, filter])?;
    let activated = graph.add(Activation::Relu, &[sums])?;
    let residual = graph.add(Binary::Add, &[activated, x])?;
    let deeper = (0..3).try_fold(residual, |y, _| graph.add(conv, &[y, filter]))?;
    let joined = graph.add(Concat::new(3), &[residual, deeper])?;
    for (index, tensor) in [x, sums, activated, residual, joined, sums].into_iter().enumerate() {
        graph.output(&format!("y{index}"), tensor)?;
    }
    let [actual, expected] = both_sides(&Context::new()?, &graph, &Options::default(), &[seeded(random, 60)]);
    assert!(expected[1].iter().any(|&sum| sum < 0.0), "the activation changes nothing");
    for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert!(error(actual, expected) < 1e-5, "output {index}");
    }
    Ok(())
}
