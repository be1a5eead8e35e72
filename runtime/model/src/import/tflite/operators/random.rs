//! Random operators. The seed is the caller's, so those in the options are not read.

use bamako_kernels::Distribution;

use crate::{
    TensorId,
    import::tflite::{
        error::Result,
        node::{Node, size},
    },
};

pub(super) fn standard_normal(node: &mut Node) -> Result<TensorId> {
    draw(node, Distribution::Normal { mean: 0.0, deviation: 1.0 })
}

pub(super) fn uniform(node: &mut Node) -> Result<TensorId> {
    draw(node, Distribution::UNIT)
}

pub(super) fn multinomial(node: &mut Node) -> Result<TensorId> {
    let (logits, samples, element) = (node.input(0)?, size(node.value(1)?.int())?, node.output()?);
    let classes = node.graph().multinomial(logits, samples)?;
    Ok(node.graph().cast(classes, element)?)
}

fn draw(node: &mut Node, distribution: Distribution) -> Result<TensorId> {
    let shape = node.sizes(0)?;
    Ok(node.graph().random(distribution, &shape)?)
}
