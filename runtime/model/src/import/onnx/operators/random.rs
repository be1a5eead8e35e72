//! Random operators. The seed is the caller's, so a node's own is ignored.

use bamako_kernels::Distribution;

use crate::{
    DataType, Error, Extent, TensorId,
    import::onnx::{Node, invalid, require, tensors},
};

pub fn normal(n: &mut Node) -> Result<TensorId, Error> {
    let [mean, deviation] = [("mean", 0.0), ("scale", 1.0)].map(|(name, or)| n.attributes.float(name).unwrap_or(or));
    draw(n, Distribution::Normal { mean, deviation })
}

pub fn uniform(n: &mut Node) -> Result<TensorId, Error> {
    let [low, high] = [("low", 0.0), ("high", 1.0)].map(|(name, or)| n.attributes.float(name).unwrap_or(or));
    draw(n, Distribution::Uniform { low, high })
}

pub fn bernoulli(n: &mut Node) -> Result<TensorId, Error> {
    let probabilities = n.input(0)?;
    let data_type = result_type(n, n.data_type(probabilities)?)?;
    let hits = n.graph().bernoulli(probabilities)?;
    n.cast(hits, data_type)
}

pub fn multinomial(n: &mut Node) -> Result<TensorId, Error> {
    let (logits, data_type) = (n.input(0)?, result_type(n, DataType::I32)?);
    let samples = tensors::extents(&[n.attributes.int("sample_size").unwrap_or(1)])?[0];
    let classes = n.graph().multinomial(logits, samples)?;
    n.cast(classes, data_type)
}

/// The forms that end in `Like` take their shape and type from an input.
fn draw(n: &mut Node, distribution: Distribution) -> Result<TensorId, Error> {
    let (extents, usual_type) = match n.optional(0) {
        Some(like) => (n.extents(like)?, n.data_type(like)?),
        None => {
            let shape = n.attributes.ints("shape").ok_or_else(|| invalid("the shape is missing"))?;
            (tensors::extents(shape)?.into_iter().map(Extent::fixed).collect(), DataType::F32)
        }
    };
    let data_type = result_type(n, usual_type)?;
    require(data_type.is_float(), "the result must be of floats")?;
    let values = n.graph().random(distribution, &extents.iter().map(|extent| extent.bound).collect::<Vec<_>>())?;
    let values = n.graph().with_extents(values, &extents)?;
    n.cast(values, data_type)
}

fn result_type(n: &Node, usual: DataType) -> Result<DataType, Error> {
    n.attributes.ignore(&["seed"]);
    n.attributes.int("dtype").map_or(Ok(usual), tensors::data_type)
}
