//! The built-in operators that detectors end in.

use bamako_core::DataType;
use bamako_kernels::{AxisSet, Binary, Formula, Gather, NonMaxSuppression, Reduce, Reduction, TopK, Value};

use crate::{
    TensorId,
    import::tflite::{
        error::{Result, unsupported},
        node::{Node, size},
    },
};

pub(super) fn top_k(node: &mut Node) -> Result<Vec<TensorId>> {
    let (x, k) = (node.input(0)?, size(node.value(1)?.int())?);
    let top = TopK::new(node.shape(x)?.axis(-1)?, k, true);
    let (values, indices) = node.graph().top_k(top, x)?;
    Ok(vec![values, indices])
}

/// Gives the indices of the kept boxes, their scores if asked, and their number. The unused places hold 0.
pub(super) fn non_max_suppression(node: &mut Node, gives_scores: bool) -> Result<Vec<TensorId>> {
    let (boxes, scores, limit, overlap) = (node.input(0)?, node.input(1)?, size(node.value(2)?.int())?, node.float(3)?);
    if overlap <= 0.0 || gives_scores && node.float(5)? != 0.0 {
        return unsupported("soft suppression, or an overlap threshold of 0");
    }
    // TFLite also drops a box whose overlap equals the threshold.
    let mut suppression = NonMaxSuppression::new(limit, overlap.next_down());
    suppression.min_score = node.float(4)?;
    let count = node.shape(scores)?.elements();
    let inputs = [node.reshape(boxes, &[1, count, 4])?, node.reshape(scores, &[1, 1, count])?];
    let kept = node.add(suppression, &inputs)?;
    let (kept, graph) = (node.reshape(kept, &[limit])?, node.graph());

    let valid = graph.with_scalar(Binary::GreaterOrEqual, kept, 0.0)?;
    let mut results = vec![graph.with_scalar(Binary::Max, kept, 0.0)?];
    if gives_scores {
        // The unused places pick the first score, which is padding if there are no boxes.
        let scores = graph.padded(scores)?;
        let (picked, zero) =
            (graph.add(Gather::along(0), &[scores, results[0]])?, graph.scalar(DataType::F32, Value::Int(0))?);
        results.push(graph.add(Formula::Select, &[valid, picked, zero])?);
    }
    let number = graph.add(Reduce::new(Reduction::Sum, AxisSet::new([0])), &[valid])?;
    results.push(graph.reshape(number, &[])?);
    Ok(results)
}
