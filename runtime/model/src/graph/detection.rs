//! What a detector ends in: picking the best values.

use bamako_kernels::{Gather, TopK};

use super::{Graph, TensorId};
use crate::Error;

impl Graph {
    /// The best values along an axis, and their `I32` indices.
    pub fn top_k(&mut self, top: TopK, x: TensorId) -> Result<(TensorId, TensorId), Error> {
        let indices = self.add(top, &[x])?;
        Ok((self.gather_elements(x, indices, top.axis)?, indices))
    }

    /// The same where `k` is a tensor with one integer.
    pub(crate) fn top_k_by(
        &mut self,
        x: TensorId,
        axis: usize,
        k: TensorId,
        largest: bool,
    ) -> Result<(TensorId, TensorId), Error> {
        let k = self.bounded_extent(k, self.extent(x, axis)?.bound)?;
        let indices = self.best_positions(x, axis, k, largest)?;
        Ok((self.gather_elements(x, indices, axis)?, indices))
    }

    /// For each index, the element of `x` at the same position, except along `axis`, where the index says which.
    pub(crate) fn gather_elements(&mut self, x: TensorId, indices: TensorId, axis: usize) -> Result<TensorId, Error> {
        let shape = self.info(x)?.shape();
        shape.extent(axis)?;
        // With the axis last, all the others are a batch.
        let (mut order, last): (Vec<_>, _) = ((0..shape.rank()).collect(), shape.rank() - 1);
        order.swap(axis, last);
        let (inputs, mut gather) =
            ([self.transpose(x, &order)?, self.transpose(indices, &order)?], Gather::along(last));
        gather.batch_axes = last;
        let picked = self.add(gather, &inputs)?;
        self.transpose(picked, &order)
    }
}
