//! Operators that keep some of a tensor's elements, as the data decides.

use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, require},
};

pub fn non_zero(n: &mut Node) -> Result<TensorId, Error> {
    let x = n.input(0)?;
    let rows = n.graph().non_zero(x)?;
    let columns = n.transpose(rows, &[1, 0])?;
    n.cast(columns, DataType::I64)
}

pub fn compress(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, axis), (mask, shape)) = (input_along_axis(n)?, n.input_with_shape(1)?);
    require(shape.rank() == 1, "the condition must be a vector")?;
    n.graph().compress(x, axis, mask)
}

pub fn unique(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, axis), sorted) = (input_along_axis(n)?, n.attributes.flag("sorted", true));
    let [values, positions @ ..] = n.graph().unique(x, axis, sorted)?;
    for (output, positions) in (1..).zip(positions) {
        let positions = n.cast(positions, DataType::I64)?;
        n.set_output(output, positions)?;
    }
    Ok(values)
}

/// The first input and the attribute `axis`. Without that, the input counts as a vector.
fn input_along_axis(n: &mut Node) -> Result<(TensorId, usize), Error> {
    let x = n.input(0)?;
    Ok(if n.attributes.int("axis").is_some() { (x, n.axis(0)?) } else { (n.graph().reshape_to(x, &[None])?, 0) })
}
