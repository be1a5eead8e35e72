//! Sequences and optionals whose structure is known while compiling. None of them reaches the device.

use bamako_kernels::{Concat, Gather, Value};

use super::control::{graph, set_outputs};
use crate::{
    DataType, Error, TensorId,
    graph::no_rule_for_lengths,
    import::onnx::{Node, invalid, node::axes, require, structures::Structure, tensors::extents},
};

fn elements(n: &Node, input: usize) -> Result<Vec<TensorId>, Error> {
    match n.structure(n.input(input)?) {
        Some(Structure::Sequence(elements)) => Ok(elements.clone()),
        _ => Err(invalid(format!("input {input} must be a sequence"))),
    }
}

fn sequence(n: &mut Node, elements: Vec<TensorId>) -> Result<TensorId, Error> {
    n.importer.require_tensors(&elements, "within a sequence")?;
    n.importer.handle(Structure::Sequence(elements))
}

/// The position in an input, from 0 up to `end`. A negative one counts from `length`, and none means the last.
fn position(n: &mut Node, input: usize, length: usize, end: usize) -> Result<usize, Error> {
    n.importer.require_tensors(n.optional(input).as_slice(), "as a position")?;
    let given = n.scalar(input)?.map_or(end as i64 - 1, Value::int);
    let position = usize::try_from(if given < 0 { given + length as i64 } else { given }).ok().filter(|&at| at < end);
    position.ok_or_else(|| invalid(format!("position {given} is outside a sequence of {length}")))
}

pub fn empty(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["dtype"]);
    sequence(n, Vec::new())
}

pub fn construct(n: &mut Node) -> Result<TensorId, Error> {
    sequence(n, n.all_inputs()?)
}

pub fn insert(n: &mut Node) -> Result<TensorId, Error> {
    let mut elements = elements(n, 0)?;
    elements.insert(position(n, 2, elements.len(), elements.len() + 1)?, n.input(1)?);
    sequence(n, elements)
}

pub fn erase(n: &mut Node) -> Result<TensorId, Error> {
    let mut elements = elements(n, 0)?;
    elements.remove(position(n, 1, elements.len(), elements.len())?);
    sequence(n, elements)
}

/// A position that is data can choose among elements of one shape.
pub fn at(n: &mut Node) -> Result<TensorId, Error> {
    let (elements, chosen) = (elements(n, 0)?, n.input(1)?);
    let shapes = elements.iter().map(|&element| n.extents(element)).collect::<Result<Vec<_>, _>>()?;
    if n.is_constant(chosen) || shapes.is_empty() || shapes.iter().any(|shape| *shape != shapes[0]) {
        return Ok(elements[position(n, 1, elements.len(), elements.len())?]);
    }
    let (all, chosen) = (stack(n, &elements, 0)?, n.reshape(chosen, &[])?);
    n.add(Gather::along(0), &[all, chosen])
}

pub fn length(n: &mut Node) -> Result<TensorId, Error> {
    let length = elements(n, 0)?.len();
    n.graph().scalar(DataType::I64, Value::Int(length as i64))
}

pub fn split(n: &mut Node) -> Result<TensorId, Error> {
    let (x, axis, keeps_axis) = (n.input(0)?, n.axis(0)?, n.attributes.flag("keepdims", true));
    let extent = n.extents(x)?[axis];
    let whole = extent.length.map_or(Ok(extent.bound), |_| Err(no_rule_for_lengths()))?;
    let given = n.ints(1)?.map(|sizes| extents(&sizes)).transpose()?;
    let is_list = n.optional(1).map(|sizes| n.shape(sizes)).transpose()?.is_some_and(|shape| shape.rank() > 0);
    let (mut start, mut elements) = (0, Vec::new());
    let sizes: Box<dyn Iterator<Item = usize>> = match given.clone() {
        Some(sizes) if is_list => Box::new(sizes.into_iter()),
        size => {
            let size = size.map_or(1, |size| size[0]);
            require(size > 0, "the size of the parts must be positive")?;
            Box::new((0..whole).step_by(size).map(move |start| size.min(whole - start)))
        }
    };
    for size in sizes {
        require(size <= whole - start, "the parts must add up to the axis")?;
        let is_dropped = given.is_none() && !keeps_axis;
        elements.push(if is_dropped {
            n.graph().pick(x, axis, start)
        } else {
            n.graph().narrow(x, axis, start..start + size)
        }?);
        start += size;
    }
    require(start == whole, "the parts must add up to the axis")?;
    sequence(n, elements)
}

pub fn concat(n: &mut Node) -> Result<TensorId, Error> {
    let (elements, is_new) = (elements(n, 0)?, n.attributes.flag("new_axis", false));
    let first = *elements.first().ok_or_else(|| invalid("the sequence must not be empty"))?;
    let axis = n.attributes.int("axis").ok_or_else(|| invalid("`axis` is missing"))?;
    let axis = axes(&[axis], n.shape(first)?.rank() + usize::from(is_new))?[0];
    if is_new { stack(n, &elements, axis) } else { n.add(Concat::new(axis), &elements) }
}

/// Joins tensors along a new axis.
pub fn stack(n: &mut Node, parts: &[TensorId], axis: usize) -> Result<TensorId, Error> {
    let mut slices = Vec::new();
    for &part in parts {
        let shape = n.shape(part)?;
        require(shape.rank() >= axis, "the parts must have one rank")?;
        slices.push(n.reshape(part, &[&shape[..axis], &[1], &shape[axis..]].concat())?);
    }
    n.add(Concat::new(axis), &slices)
}

/// Runs the body once for each element. An input that is a tensor goes to every run.
pub fn map(n: &mut Node) -> Result<TensorId, Error> {
    let (body, length) = (graph(n, "body")?, elements(n, 0)?.len());
    let column = |input: usize| match n.structure(n.input(input)?) {
        Some(Structure::Sequence(elements)) if elements.len() == length => Ok(elements.clone()),
        Some(Structure::Sequence(_)) => Err(invalid("the sequences must have one length")),
        _ => Ok(vec![n.input(input)?; length]),
    };
    let columns = (0..n.inputs.len()).map(column).collect::<Result<Vec<_>, _>>()?;
    let wanted: Vec<_> = (0..n.source.output.len()).collect();
    let mut results = vec![Vec::new(); wanted.len()];
    for index in 0..length {
        let arguments: Vec<_> = columns.iter().map(|column| column[index]).collect();
        let row = n.importer.call(body, &arguments, &wanted)?;
        results.iter_mut().zip(row).for_each(|(elements, element)| elements.push(element));
    }
    let results = results.into_iter().map(|elements| sequence(n, elements)).collect::<Result<Vec<_>, _>>()?;
    set_outputs(n, results.into_iter().enumerate())
}

/// What the first input holds, if anything.
fn content(n: &Node) -> Option<TensorId> {
    n.optional(0).filter(|&value| !matches!(n.structure(value), Some(Structure::EmptyOptional)))
}

pub fn optional(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["type"]);
    content(n).map_or_else(|| n.importer.handle(Structure::EmptyOptional), Ok)
}

pub fn has_element(n: &mut Node) -> Result<TensorId, Error> {
    let is_there = content(n).is_some();
    n.graph().scalar(DataType::Bool, Value::Int(is_there.into()))
}

pub fn get_element(n: &mut Node) -> Result<TensorId, Error> {
    content(n).ok_or_else(|| invalid("the optional is empty"))
}
