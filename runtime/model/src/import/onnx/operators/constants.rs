//! Operators whose results are known while compiling.

use std::ops::Range;

use bamako_kernels::Value;

use crate::{
    DataType, Error, TensorId,
    graph::joined,
    import::onnx::{Node, invalid, require, tensors, unsupported},
};

pub fn constant(n: &mut Node) -> Result<TensorId, Error> {
    if let Some(tensor) = n.attributes.tensor("value") {
        n.importer.stored(tensor)
    } else if let Some(value) = n.attributes.float("value_float") {
        n.graph().floats(&[], &[value])
    } else if let Some(values) = n.attributes.floats("value_floats") {
        n.graph().floats(&[values.len()], values)
    } else if let Some(value) = n.attributes.int("value_int") {
        n.graph().scalar(DataType::I64, Value::Int(value))
    } else if let Some(values) = n.attributes.ints("value_ints") {
        let bytes = joined(values.len(), values.iter().map(|value| value.to_le_bytes()))?;
        n.graph().shared_constant(&[values.len()], DataType::I64, bytes.into())
    } else {
        Err(unsupported("strings and sparse tensors are not supported"))
    }
}

pub fn constant_of_shape(n: &mut Node) -> Result<TensorId, Error> {
    let (shape, value) = (tensors::extents(&n.required_ints(0)?)?, fill_value(n)?);
    super::shapes::broadcast(n, value, shape)
}

/// The scalar that `ConstantOfShape` repeats.
pub fn fill_value(n: &mut Node) -> Result<TensorId, Error> {
    let value = match n.attributes.tensor("value") {
        Some(tensor) => n.importer.stored(tensor)?,
        None => n.graph().floats(&[], &[0.0])?,
    };
    n.reshape(value, &[])
}

/// The axes that `Shape` asks for.
pub fn shape_axes(n: &Node, rank: usize) -> Range<usize> {
    let rank = rank as i64;
    let bound =
        |name, default| n.attributes.int(name).map_or(default, |at| if at < 0 { at + rank } else { at }.clamp(0, rank));
    bound("start", 0) as usize..bound("end", rank) as usize
}

pub fn shape(n: &mut Node) -> Result<TensorId, Error> {
    let shape = n.dimensions(n.input(0)?)?;
    let extents = shape.get(shape_axes(n, shape.len())).unwrap_or_default();
    n.graph().generate(&[extents.len()], DataType::I64, |axis| Value::Int(extents[axis] as i64))
}

pub fn size(n: &mut Node) -> Result<TensorId, Error> {
    let elements: usize = n.dimensions(n.input(0)?)?.iter().product();
    n.graph().scalar(DataType::I64, Value::Int(elements as i64))
}

pub fn range(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["stash_type"]);
    let (Some(start), Some(limit), Some(step)) = (n.scalar(0)?, n.scalar(1)?, n.scalar(2)?) else {
        return Err(invalid("a range needs a start, a limit and a step"));
    };
    require(step.float() != 0.0, "the step must not be 0")?;
    let data_type = n.data_type(n.input(0)?)?;
    let wide = |value: Value| if data_type.is_float() { f64::from(value.float()) } else { value.int() as f64 };
    let count = ((wide(limit) - wide(start)) / wide(step)).ceil() as usize;
    n.graph().generate(&[count], data_type, |index| match start {
        Value::Float(start) => Value::Float(start + index as f32 * step.float()),
        Value::Int(start) => Value::Int(start.wrapping_add(step.int().wrapping_mul(index as i64))),
    })
}

/// That of a constant is a constant, which old exports of `arange` rely on.
pub fn non_zero(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    let values = n.short_list(x).filter(|_| shape.rank() > 0);
    let Some(values) = values else { return super::selection::non_zero(n) };
    let found: Vec<_> = shape.positions().zip(values).filter(|(_, value)| value.float() != 0.0).collect();
    let coordinate = |index: usize| Value::Int(found[index % found.len()].0[index / found.len()] as i64);
    n.graph().generate(&[shape.rank(), found.len()], DataType::I64, coordinate)
}

pub fn eye_like(n: &mut Node) -> Result<TensorId, Error> {
    let (x, shape) = n.input_with_shape(0)?;
    require(shape.rank() == 2, "the input must be a matrix")?;
    let data_type = n.attributes.int("dtype").map_or(n.data_type(x), tensors::data_type)?;
    let diagonal = n.attributes.int("k").unwrap_or(0);
    let on_diagonal = |index: usize| (index % shape[1]) as i64 - (index / shape[1]) as i64 == diagonal;
    n.graph().generate(&shape, data_type, |index| Value::Int(on_diagonal(index).into()))
}
