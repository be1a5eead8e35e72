//! Moving pixels between an image's area and its batch.

use bamako_core::Shape;
use bamako_kernels::{Pad, Padding, Value, View};

use super::{Graph, TensorId, quantized::quantization_of};
use crate::Error;

impl Graph {
    /// Pads the axes after the first with zeros, `[before, after]` each, and deals the elements of each `block` along
    /// them out to batches of their own. The axes are taken as they are, whatever the graph's layout.
    pub fn space_to_batch(&mut self, x: TensorId, block: &[usize], padding: &[[usize; 2]]) -> Result<TensorId, Error> {
        let info = self.info(x)?;
        check(&info.shape(), block, padding)?;
        let zero = Value::Int(quantization_of(info.element()).zero_point.into());
        let mut pad = Pad::new(Default::default(), Default::default(), Padding::Constant(zero));
        for (axis, &[before, after]) in (1..).zip(padding) {
            (pad.before[axis], pad.after[axis]) = (before, after);
        }
        let x = if padding.as_flattened().iter().any(|&count| count > 0) { self.add(pad, &[x])? } else { x };

        let mut shape = self.info(x)?.shape().to_vec();
        let mut split = vec![shape[0]];
        for (axis, &side) in (1..).zip(block) {
            if !shape[axis].is_multiple_of(side) {
                return Err(Error::Invalid(format!("an axis of {} cannot be cut into blocks of {side}", shape[axis])));
            }
            (shape[0], shape[axis]) = (shape[0].saturating_mul(side), shape[axis] / side);
            split.extend([shape[axis], side]);
        }
        split.push(shape[1 + block.len()..].iter().product());
        let (parts, order) = (self.reshape(x, &split)?, batch_order(block.len()));
        let transposed = self.transpose(parts, &order)?;
        self.reshape(transposed, &shape)
    }

    /// Undoes [`Graph::space_to_batch`], with `crops` in the place of its padding.
    pub fn batch_to_space(&mut self, x: TensorId, block: &[usize], crops: &[[usize; 2]]) -> Result<TensorId, Error> {
        let given = self.info(x)?.shape();
        check(&given, block, crops)?;
        let (blocks, mut shape) = (Shape::new(block)?.elements(), given.to_vec());
        if !shape[0].is_multiple_of(blocks) {
            return Err(Error::Invalid(format!("a batch of {} cannot fill blocks of {blocks}", shape[0])));
        }
        shape[0] /= blocks;
        let (area, rest) = shape.split_at(1 + block.len());
        let parts = self.reshape(x, &[block, area, &[rest.iter().product()]].concat())?;
        let forward = batch_order(block.len());
        let mut order: Vec<_> = (0..forward.len()).collect();
        order.sort_by_key(|&axis| forward[axis]);
        let transposed = self.transpose(parts, &order)?;

        (1..).zip(block).for_each(|(axis, &side)| shape[axis] = shape[axis].saturating_mul(side));
        let mut x = self.reshape(transposed, &shape)?;
        for (axis, &[start, after]) in (1..).zip(crops) {
            let count = shape[axis].checked_sub(start.saturating_add(after));
            let count = count.ok_or_else(|| Error::Invalid(format!("the crops are longer than axis {axis}")))?;
            x = self.add(View::Slice { axis, start, count, step: 1 }, &[x])?;
        }
        Ok(x)
    }
}

/// The transpose from (batch, blocks, side, blocks, side, rest) to (side, side, batch, blocks, blocks, rest).
fn batch_order(axes: usize) -> Vec<usize> {
    let (sides, blocks) = ((1..=axes).map(|axis| 2 * axis), (1..=axes).map(|axis| 2 * axis - 1));
    sides.chain([0]).chain(blocks).chain([2 * axes + 1]).collect()
}

fn check(shape: &Shape, block: &[usize], margins: &[[usize; 2]]) -> Result<(), Error> {
    let fits = block.len() < shape.rank() && margins.len() == block.len() && !block.contains(&0);
    fits.then_some(()).ok_or_else(|| Error::Invalid(format!("blocks of {block:?} with {margins:?} do not fit {shape}")))
}
