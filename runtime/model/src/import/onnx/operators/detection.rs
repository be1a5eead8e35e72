//! The tails of detectors.

use bamako_kernels::{NonMaxSuppression, TopK, Value};

use crate::{
    DataType, Error, ImportOptions, TensorId,
    import::onnx::{Node, invalid, tensors::extents, unsupported},
};

pub fn top_k(n: &mut Node) -> Result<TensorId, Error> {
    // Sorted is one of the orders that an unsorted result may have.
    n.attributes.ignore(&["sorted"]);
    let k = n.attributes.int("k").or(n.scalar(1)?.map(Value::int)).ok_or_else(|| invalid("`k` is missing"))?;
    let (x, top) = (n.input(0)?, TopK::new(n.axis(-1)?, extents(&[k])?[0], n.attributes.flag("largest", true)));
    let (values, indices) = n.graph().top_k(top, x)?;
    let indices = n.cast(indices, DataType::I64)?;
    n.set_output(1, indices)?;
    Ok(values)
}

pub fn max_rows(options: &ImportOptions) -> Result<usize, Error> {
    let unbounded = || unsupported("the number of rows depends on the data; bound it with `max_rows` (--max-rows)");
    options.max_rows.ok_or_else(unbounded)
}

pub fn non_max_suppression(n: &mut Node) -> Result<TensorId, Error> {
    let rows = max_rows(n.importer.options)?;
    let (inputs, boxes) = ([n.input(0)?, n.input(1)?], n.input_with_shape(0)?.1.extent(1)?);
    let limit = n.scalar(2)?.map_or(0, Value::int).clamp(0, rows.min(boxes) as i64) as usize;
    let mut suppression = NonMaxSuppression::new(limit, n.scalar(3)?.map_or(0.0, Value::float));
    suppression.min_score = n.scalar(4)?.map_or(suppression.min_score, Value::float);
    suppression.centred = n.attributes.flag("center_point_box", false);
    let (selected, count) = n.graph().non_max_suppression(suppression, inputs, rows)?;
    n.importer.counts.push((format!("{}.count", n.source.output[0]), count));
    n.cast(selected, DataType::I64)
}
