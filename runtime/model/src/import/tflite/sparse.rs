//! Tensors that store only some of their elements.
//!
//! TFLite stores them as a tree with one level for each axis, in the order `traversal`. A level is dense, or compressed
//! as the rows of a CSR matrix are. Block sparsity splits an axis in two, and the axes within a block are numbered
//! after the tensor's own.

use bamako_core::Shape;

use super::reader::{Level, Sparsity};

/// Writes the stored values into the zeros of `dense`.
///
/// Each level turns every entry so far into all the elements of an axis, or into those that are stored.
pub(super) fn densify(sparsity: &Sparsity, shape: &Shape, data: &[u8], size: usize, dense: &mut [u8]) -> Option<()> {
    let Sparsity { traversal, block_axes, levels } = sparsity;
    let index = |number: &i32| usize::try_from(*number).ok();
    let mut strides: Vec<usize> = (0..shape.rank()).map(|axis| shape[axis + 1..].iter().product()).collect();
    if levels.len() != traversal.len() || levels.len() > 2 * shape.rank() {
        return None;
    }
    for (block, axis) in block_axes.iter().enumerate() {
        let level = traversal.iter().position(|axis| index(axis) == Some(shape.rank() + block))?;
        let (Level::Dense(side), inner) = (&levels[level], *strides.get(index(axis)?)?) else { return None };
        strides[index(axis)?] = inner.checked_mul(index(side)?)?;
        strides.push(inner);
    }
    // Each entry of a level is a stored value, leads to some, or has a segment of its own.
    let segments = |level: &Level| if let Level::Compressed { segments, .. } = level { segments.len() } else { 0 };
    let most = levels.iter().map(segments).fold(data.len(), usize::max).min(shape.elements());
    let mut offsets = vec![0usize];
    for (level, axis) in levels.iter().zip(traversal) {
        let (stride, mut next) = (*strides.get(index(axis)?)?, Vec::new());
        for (entry, offset) in offsets.iter().enumerate() {
            let mut push = |at: usize| {
                next.push(at.checked_mul(stride)?.checked_add(*offset)?);
                (next.len() <= most).then_some(())
            };
            match level {
                Level::Dense(extent) => (0..index(extent)?).try_for_each(&mut push)?,
                Level::Compressed { segments, indices } => {
                    let stored = indices.get(index(segments.get(entry)?)?..index(segments.get(entry + 1)?)?)?;
                    stored.iter().try_for_each(|at| push(index(at)?))?;
                }
            }
        }
        offsets = next;
    }
    for (offset, value) in offsets.iter().zip(data.get(..offsets.len() * size)?.chunks(size)) {
        dense.chunks_mut(size).nth(*offset)?.copy_from_slice(value);
    }
    Some(())
}
