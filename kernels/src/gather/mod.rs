//! Picking slices of a tensor by indices that are data.

use core::ops::Range;

use bamako_core::{
    MAX_RANK, Shape, TensorInfo, heapless, kernel_struct,
    size::{Lengths, Size},
};

use crate::{
    Error, Expression, Follows, Layer, Operand, Operator, Sink,
    elementwise::map,
    error::require,
    lowering::{Lowering, Resource},
    operand::exactly,
    source::{Axes, LaunchBuilder, Tail, is_gles, planned},
};

/// Slices of the first input, picked by the integers of the second.
///
/// The result's axes are the data's up to `axis`, the indices' after the batch, and the data's after those indexed. A
/// negative index counts from the end. One that is still outside is clamped, so no data can make it read elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gather {
    /// The first axis that is indexed.
    pub axis: usize,
    /// This many leading axes are common to the data and the indices.
    pub batch_axes: usize,
    /// The indices' last axis holds coordinates for consecutive axes of the data.
    pub tuples: bool,
}

impl Gather {
    /// Each index picks a slice along `axis`.
    pub const fn along(axis: usize) -> Self {
        Self { axis, batch_axes: 0, tuples: false }
    }

    /// Gather-nd: each tuple picks a slice along the axes that follow the batch.
    pub const fn tuples(batch_axes: usize) -> Self {
        Self { axis: batch_axes, batch_axes, tuples: true }
    }

    /// The same as element-wise work, if the data is a table with an entry for each value of the indices' type.
    fn as_lookup(&self, data: &TensorInfo, indices: &TensorInfo) -> Option<Expression> {
        Expression::lookup(data, indices).filter(|_| *self == Self::along(0))
    }

    /// The data's axes that are indexed, and the indices' axes that the result gets.
    fn ranges(&self, data: &TensorInfo, indices: &TensorInfo) -> Result<(Range<usize>, Range<usize>), Error> {
        let counted = indices.rank().checked_sub(self.tuples.into()).filter(|&rank| rank >= self.batch_axes);
        let counted = counted.ok_or(Error::Invalid("the indices have too few dimensions"))?;
        let indexed = self.axis..self.axis.saturating_add(if self.tuples { indices.shape()[counted] } else { 1 });
        require(
            self.batch_axes <= self.axis && indexed.end <= data.rank(),
            "the indexed axes must exist and follow the batch",
        )?;
        require(data.shape()[..self.batch_axes] == indices.shape()[..self.batch_axes], "the batch axes must agree")?;
        Ok((indexed, self.batch_axes..counted))
    }

    /// The data and the indices, with the lengths that their axes have in the result.
    fn with_lengths_of(
        &self,
        result: &TensorInfo,
        data: &TensorInfo,
        indices: &TensorInfo,
    ) -> Result<[TensorInfo; 2], Error> {
        let ((indexed, counted), lengths) = (self.ranges(data, indices)?, result.lengths());
        let of_data = |axis: usize| match axis.checked_sub(indexed.end) {
            Some(within_slice) => lengths.get(self.axis + counted.len() + within_slice),
            None => lengths.get(axis).filter(|_| axis < self.axis),
        };
        let of_indices = |axis: usize| match axis.checked_sub(counted.start) {
            Some(picked) => lengths.get(self.axis + picked).filter(|_| axis < counted.end),
            None => lengths.get(axis),
        };
        Ok([data.with_lengths(Lengths::from_fn(of_data)), indices.with_lengths(Lengths::from_fn(of_indices))])
    }
}

kernel_struct! {
    /// The shape of `gather.cl`.
    struct GatherShape {
        rows: Size,
        slice_length: Size,
        outer_count: Size,
        index_count: Size,
        /// From one number of a tuple to the next.
        coordinate_stride: isize,
        data_batches: Axes,
        data_outer: Axes,
        slice: Axes,
        index_batches: Axes,
        indices: Axes,
        /// Of the data's axes that are indexed.
        extents: [usize; MAX_RANK],
        strides: [isize; MAX_RANK],
    }
}

impl Operator for Gather {
    fn name(&self) -> &'static str {
        "gather"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [data, indices] = exactly(inputs)?.map(|input| input.info);
        require(!indices.data_type().is_float(), "indices must be integers")?;
        let (indexed, counted) = self.ranges(&data, &indices)?;
        let (from, by) = (data.shape(), indices.shape());
        let shape =
            Shape::collect(from[..indexed.start].iter().chain(&by[counted]).chain(&from[indexed.end..]).copied())?;
        require(data.elements() > 0 || shape.elements() == 0, "nothing can be picked from an empty tensor")?;
        let result = TensorInfo::new(&shape, data.element())?.with_layout(data.layout());
        // Keeping the indices' order in memory lets a look-up read and write whole vectors.
        let keeps_order = self.as_lookup(&data, &indices).is_some() && indices.is_writable();
        Ok(if keeps_order { result.packed(&indices.axis_order())? } else { result })
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let [data, indices] = exactly(inputs)?;
        let (indexed, counted) = self.ranges(&data.info, &indices.info)?;
        let slice_start = self.axis + counted.len();
        for position in result.shape().positions() {
            let (mut from, mut by) = (position, [0; MAX_RANK + 1]);
            by[..self.batch_axes].copy_from_slice(&position[..self.batch_axes]);
            by[counted.clone()].copy_from_slice(&position[self.axis..slice_start]);
            from[self.axis..].fill(0);
            from[indexed.end..data.info.rank()].copy_from_slice(&position[slice_start..result.rank()]);
            for axis in indexed.clone() {
                by[counted.end] = axis - self.axis;
                let (given, extent) = (indices.get(&by).int(), data.info.shape()[axis] as i64);
                from[axis] = if given < 0 { given + extent } else { given }.clamp(0, extent - 1) as usize;
            }
            sink(&position, data.get(&from));
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Output
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let [data, indices] = &exactly(layer.inputs)?.map(|input| input.info);
        let is_usable = |lookup: &Expression| lookup.leaves_room_for(&layer.tail) && !is_gles(lowering.device);
        if let Some(lookup) = self.as_lookup(data, indices).filter(is_usable) {
            let operands = [(Resource::Operand(0), *data), (Resource::Operand(1), *indices)];
            return map(layer, &lookup, operands.into_iter(), lowering);
        }
        let (indexed, counted) = self.ranges(data, indices)?;
        let [data, indices] = &self.with_lengths_of(&layer.result, data, indices)?;
        let (outer, slice) = (Axes::new(data, self.batch_axes..self.axis), Axes::new(data, indexed.end..data.rank()));
        let picks = Axes::new(indices, counted.clone());
        let rows = (0..self.axis + counted.len()).map(|axis| layer.result.size(axis)).product();
        let tail = Tail::new(layer, &(0..layer.result.rank()).collect::<heapless::Vec<_, MAX_RANK>>(), None)?;
        let indexed_axis = |i: usize| indexed.clone().nth(i);
        let shape = GatherShape {
            rows,
            slice_length: slice.count(),
            outer_count: outer.count(),
            index_count: picks.count(),
            coordinate_stride: indices.strides().get(counted.end).copied().unwrap_or(0),
            data_batches: Axes::new(data, 0..self.batch_axes),
            data_outer: outer,
            slice,
            index_batches: Axes::new(indices, 0..self.batch_axes),
            indices: picks,
            extents: core::array::from_fn(|i| indexed_axis(i).map_or(0, |axis| data.shape()[axis])),
            strides: core::array::from_fn(|i| indexed_axis(i).map_or(0, |axis| data.strides()[axis])),
        };
        let mut launch =
            LaunchBuilder::portable("gather", &[include_str!("gather.cl")], lowering.variant).with_tail(tail);
        launch.input("data", 0, data).input("indices", 1, indices).define("COORDINATES", indexed.len());
        // Only x can be long on every device, so single elements count their rows there.
        let one = Size::fixed(1);
        let (grid, element_axis) =
            if slice.count() == one { ([rows, one, one], 1) } else { ([slice.count(), rows, one], 0) };
        launch.define("ELEMENT_AXIS", element_axis);
        launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)
    }

    fn operations(&self, _: &[Operand], result: &TensorInfo) -> u64 {
        result.elements() as u64
    }
}
