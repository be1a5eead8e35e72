//! Where the parts of a concatenation lie in its result.

use super::{Place, Shift};
use crate::{Error, Graph, TensorId};

/// The widest vector that a kernel loads or stores, in elements.
const WIDEST_VECTOR: isize = 16;

/// The place of each part within `whole`. A run moves those behind a part that has a length, of which there is at most one.
pub(super) fn parts<'g>(
    graph: &Graph,
    whole: &Place<'g>,
    axis: usize,
    inputs: &[TensorId],
) -> Result<Vec<Place<'g>>, Error> {
    let (mut places, mut start, mut length) = (Vec::new(), 0, None);
    for node in inputs.iter().map(|input| &graph.nodes[input.0]) {
        let extent = node.info.shape()[axis];
        let mut place = whole.with_info(whole.info.narrowed(axis, start..start + extent)?);
        if let Some(length) = length.filter(|_| place.info.elements() > 0) {
            let (stride, size) = (whole.info.strides()[axis], whole.info.data_type().size() as i64);
            // Kernels judge alignment by the offset. So that is made odd where a run may make it so, and moved back.
            let odd = usize::from(stride % WIDEST_VECTOR != 0 && place.info.offset().is_multiple_of(2));
            place.info = place.info.with_strides(place.info.strides(), place.info.offset() + odd)?;
            let (step, rest, room) = (stride as i64 * size, -(odd as i64) * size, whole.info.buffer_bytes());
            place.shift = Some(Shift { length, step, rest, room });
        }
        places.push(place);
        match node.lengths.get(axis) {
            Some(own) => length = Some(own),
            None => start += extent,
        }
    }
    Ok(places)
}

/// Whether a run moves any part.
pub(super) fn has_moving_parts(graph: &Graph, axis: usize, inputs: &[TensorId]) -> bool {
    inputs.iter().rev().skip(1).any(|input| graph.nodes[input.0].lengths.get(axis).is_some())
}
