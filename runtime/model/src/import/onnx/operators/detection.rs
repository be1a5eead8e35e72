//! The tails of detectors.

use bamako_kernels::{NonMaxSuppression, TopK, Value};

use crate::{
    DataType, Error, TensorId,
    import::onnx::{Importer, Node, attributes::Attributes, invalid, tensors::extents},
};

/// The most nodes between suppression and the slice that cuts its rows short.
const MAX_STEPS_TO_SLICE: usize = 8;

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

pub fn non_max_suppression(n: &mut Node) -> Result<TensorId, Error> {
    let (inputs, max_rows, name) = ([n.input(0)?, n.input(1)?], n.importer.options.max_rows, &n.source.output[0]);
    let limit = usize::try_from(n.scalar(2)?.map_or(0, Value::int).max(0)).unwrap_or(usize::MAX);
    // Each kept box is a round of the kernel, so it pays to stop at the last one that is looked at.
    let read = if max_rows.is_some() { None } else { rows_read(n.importer, name) };
    let mut suppression =
        NonMaxSuppression::new(limit.min(read.unwrap_or(limit)), n.scalar(3)?.map_or(0.0, Value::float));
    suppression.min_score = n.scalar(4)?.map_or(suppression.min_score, Value::float);
    suppression.centred = n.attributes.flag("center_point_box", false);
    let selected = n.graph().non_max_suppression(suppression, inputs, max_rows)?;
    if max_rows.is_some() {
        let rows = n.graph().extent(selected, 0)?;
        let count = n.graph().length(rows)?;
        n.importer.counts.push((format!("{name}.count"), count));
    }
    n.cast(selected, DataType::I64)
}

/// How many of a tensor's first rows the model reads, if it goes straight into a slice, as in PyTorch's `nms(..)[:k]`.
fn rows_read<'m>(importer: &mut Importer<'m>, mut name: &'m str) -> Option<usize> {
    for _ in 0..MAX_STEPS_TO_SLICE {
        let [reader] = importer.consumers.get(name)?[..] else { return None };
        let Some(reader) = reader else {
            name = importer.branch_results.get(name)?;
            continue;
        };
        let mut only_value = |index: usize| {
            let tensor = importer.tensor(reader.input.get(index)?).ok()??;
            importer.graph.exact_value(tensor)
        };
        let attributes = Attributes::of(reader);
        let keeps_rows = match &*reader.op_type {
            _ if reader.input.first()? != name => false,
            "Cast" | "Identity" => true,
            "Gather" => attributes.int("axis") == Some(1),
            "Squeeze" => attributes.ints("axes") == Some(&[1]) || only_value(1) == Some(1),
            "Slice" => {
                let mut is = |index: usize, default| reader.input.len() <= index || only_value(index) == Some(default);
                let takes_first = is(1, 0) && is(3, 0) && is(4, 1);
                return only_value(2).filter(|_| takes_first)?.try_into().ok();
            }
            _ => false,
        };
        name = reader.output.first().filter(|_| keeps_rows)?;
    }
    None
}
