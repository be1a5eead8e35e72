//! What a detector ends in: picking the best values, and dropping boxes that overlap.

use bamako_core::DataType;
use bamako_kernels::{AxisSet, Binary, Concat, Formula, Gather, NonMaxSuppression, Reduce, Reduction, TopK, Value};

use super::{Graph, TensorId};
use crate::Error;

impl Graph {
    /// The best values along an axis, and their `I32` indices.
    pub fn top_k(&mut self, top: TopK, x: TensorId) -> Result<(TensorId, TensorId), Error> {
        let indices = self.add(top, &[x])?;
        Ok((self.gather_elements(x, indices, top.axis)?, indices))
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

    /// The boxes that survive, as `rows` rows of `I32` (image, class, box), and the number of valid rows, of shape (1).
    ///
    /// The valid rows come first, by image, then by class, then best first. The others hold -1. Boxes that do not fit
    /// are left out, and there are fewer rows if no more can be filled.
    pub(crate) fn non_max_suppression(
        &mut self,
        suppression: NonMaxSuppression,
        [boxes, scores]: [TensorId; 2],
        rows: usize,
    ) -> Result<(TensorId, TensorId), Error> {
        let kept = self.add(suppression, &[boxes, scores])?;
        let shape = self.info(kept)?.shape();
        let column = self.reshape(kept, &[shape.elements(), 1])?;
        let used = self.with_scalar(Binary::GreaterOrEqual, column, 0.0)?;
        let slots = self.add(TopK::new(0, rows.min(shape.elements()), true), &[used])?;
        let indices = self.gather_elements(column, slots, 0)?;
        let valid = self.with_scalar(Binary::GreaterOrEqual, indices, 0.0)?;

        let mut constant = |value: i64| self.scalar(DataType::I32, Value::Int(value));
        let (classes, limit, none) = (constant(shape[1] as i64)?, constant(shape[2] as i64)?, constant(-1)?);
        let mut coordinate = |function| {
            let list = self.add(Binary::Div, &[slots, limit])?;
            let coordinate = self.add(function, &[list, classes])?;
            self.add(Formula::Select, &[valid, coordinate, none])
        };
        let columns = [coordinate(Binary::Div)?, coordinate(Binary::Rem)?, indices];
        let count = self.add(Reduce::new(Reduction::Sum, AxisSet::new([0])), &[valid])?;
        Ok((self.add(Concat::new(1), &columns)?, self.reshape(count, &[1])?))
    }
}
