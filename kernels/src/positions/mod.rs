//! Lists of positions that the data decides, from which gathers make selections and scatters.

use bamako_core::{DataType, TensorInfo, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::{Access, Declaration, Lowering},
    operand::exactly,
    source::{LaunchBuilder, Tail},
};

/// Each block adds up the counts of all blocks, so blocks grow rather than become more than this.
const MAX_BLOCKS: usize = 512;
const MIN_BLOCK_LENGTH: usize = 32;

/// The `I32` positions of a boolean vector's true elements, then those of its false ones, each in rising order, and
/// last the number of true ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition;

/// For each number below `count`, the last position at which an `I32` vector holds it, or -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastPosition {
    /// The length of the result. Other numbers in the vector are ignored.
    pub count: usize,
}

impl Partition {
    /// The operator, which has no settings.
    pub const fn new() -> Self {
        Self
    }
}

impl LastPosition {
    /// Looks for the numbers below `count`.
    pub const fn new(count: usize) -> Self {
        Self { count }
    }
}

kernel_struct! {
    /// The shape of `partition.cl`.
    struct PartitionShape {
        length: usize,
        stride: isize,
        blocks: usize,
        block_length: usize,
    }
}

kernel_struct! {
    /// The shape of `last_position.cl`.
    struct LastPositionShape {
        length: usize,
        stride: isize,
        count: usize,
    }
}

/// The only input, which must be a vector of this type.
fn vector(inputs: &[Operand], data_type: DataType) -> Result<TensorInfo, Error> {
    let [Operand { info, .. }] = exactly(inputs)?;
    require(info.rank() == 1, "the input must be a vector")?;
    if info.data_type() == data_type { Ok(*info) } else { Err(Error::Type(info.data_type())) }
}

impl Operator for Partition {
    fn name(&self) -> &'static str {
        "partition"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let input = vector(inputs, DataType::Bool)?;
        Ok(TensorInfo::new(&[input.elements() + 1], DataType::I32)?.with_layout(input.layout()))
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let length = inputs[0].info.elements();
        let those = |wanted: bool| (0..length).filter(move |&at| (inputs[0].get(&[at]).int() != 0) == wanted);
        for (place, value) in those(true).chain(those(false)).chain([those(true).count()]).enumerate() {
            sink(&[place, 0, 0, 0, 0, 0], Value::Int(value as i64));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (input, variant) = (&layer.inputs[0].info, lowering.variant);
        let (length, stride) = (input.elements(), input.strides()[0]);
        let block_length = length.div_ceil(MAX_BLOCKS).max(MIN_BLOCK_LENGTH);
        let shape = PartitionShape { length, stride, blocks: length.div_ceil(block_length).max(1), block_length };
        let (files, grid) = (&[include_str!("partition.cl")], [shape.blocks, 1, 1]);
        let group = lowering.device.default_work_group(grid);

        let counts = lowering.declare(Declaration::Scratch { bytes: shape.blocks * size_of::<i32>() })?;
        let mut count = LaunchBuilder::new("count_true", files, variant);
        count.input("input", 0, input).memory("counts", counts, Access::Write).flag("COUNTS", true);
        count.emit(&shape, grid, group, lowering)?;

        let mut place = LaunchBuilder::new("partition", files, variant).with_tail(Tail::new(layer, &[], Some(0))?);
        place.input("input", 0, input).memory("counts", counts, Access::Read).flag("COUNTS", false);
        place.emit(&shape, grid, group, lowering)
    }
}

impl Operator for LastPosition {
    fn name(&self) -> &'static str {
        "last_position"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let input = vector(inputs, DataType::I32)?;
        Ok(TensorInfo::new(&[self.count], DataType::I32)?.with_layout(input.layout()))
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        // One pass over the vector serves a whole stretch of numbers, whose positions fit on the stack.
        const STRETCH: usize = 4096;
        for first in (0..self.count).step_by(STRETCH) {
            let mut found = [-1; STRETCH];
            for at in 0..inputs[0].info.elements() {
                let place = usize::try_from(inputs[0].get(&[at]).int() - first as i64).ok();
                if let Some(last) = place.and_then(|place| found.get_mut(place)) {
                    *last = at as i64;
                }
            }
            (first..self.count).zip(found).for_each(|(number, at)| sink(&[number, 0, 0, 0, 0, 0], Value::Int(at)));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (input, device, variant) = (&layer.inputs[0].info, lowering.device, lowering.variant);
        let shape = LastPositionShape { length: input.elements(), stride: input.strides()[0], count: self.count };
        let (each_number, each_position) = ([self.count, 1, 1], [shape.length.max(1), 1, 1]);
        let found = lowering.declare(Declaration::Scratch { bytes: self.count * size_of::<i32>() })?;
        let stage = |entry, number: u8, access| {
            let mut launch = LaunchBuilder::new(entry, &[include_str!("last_position.cl")], variant);
            launch.define("STAGE", number).memory("found", found, access);
            launch
        };

        let clear = stage("clear_positions", 0, Access::Write);
        clear.emit(&shape, each_number, device.default_work_group(each_number), lowering)?;
        let mut claim = stage("claim_positions", 1, Access::ReadWrite);
        claim.input("input", 0, input);
        claim.emit(&shape, each_position, device.default_work_group(each_position), lowering)?;
        let store = stage("store_positions", 2, Access::Read).with_tail(Tail::new(layer, &[], Some(0))?);
        store.emit(&shape, each_number, device.default_work_group(each_number), lowering)
    }
}
