//! An operator that tests the whole of the lowering contract: three launches, scratch between them, and state.

use bamako_core::{DataType, DeviceInfo, TensorInfo, Variant, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value, Variants,
    error::require,
    lowering::{Access, Declaration, Lowering},
    operand::exactly,
    source::{LaunchBuilder, Tail},
};

/// The running sum along each row of a float matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunningSum {
    /// Whether each run goes on from where the last one ended. The host reference gives the first run's result.
    pub carries: bool,
}

kernel_struct! {
    /// The shape of the kernels in `running_sum.cl`.
    struct RunningSumShape {
        rows: usize,
        length: usize,
        /// Blocks in a row.
        blocks: usize,
        row_stride: isize,
        stride: isize,
    }
}

impl Operator for RunningSum {
    fn name(&self) -> &'static str {
        "running_sum"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        require(info.rank() == 2 && info.data_type().is_float(), "a running sum needs a matrix of floats")?;
        Ok(info.contiguous()?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let mut sum = 0.0;
        for position in result.shape().positions() {
            sum = inputs[0].get(&position).float() + if position[1] == 0 { 0.0 } else { sum };
            sink(&position, Value::Float(sum));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (input, device, variant) = (&layer.inputs[0].info, lowering.device, lowering.variant);
        let (rows, length) = (input.shape()[0], input.shape()[1]);
        let blocks = length.div_ceil(variant.columns.into());
        let shape =
            RunningSumShape { rows, length, blocks, row_stride: input.strides()[0], stride: input.strides()[1] };
        let (each_block, each_row) = ([blocks, rows, 1], [rows, 1, 1]);
        let stage = |entry, number: u8| {
            let mut launch = LaunchBuilder::new(entry, &[include_str!("running_sum.cl")], variant);
            launch.define("STAGE", number).define("BLOCK", variant.columns);
            launch
        };

        let bytes = TensorInfo::new(&[rows, blocks], DataType::F32)?.packed_bytes();
        let totals = lowering.declare(Declaration::Scratch { bytes })?;
        let mut first = stage("sum_blocks", 0);
        first.input("input", 0, input).memory("totals", totals, Access::Write);
        first.emit(&shape, each_block, device.default_work_group(each_block), lowering)?;

        let mut second = stage("sum_totals", 1);
        second.memory("totals", totals, Access::ReadWrite).flag("CARRIES", self.carries);
        if self.carries {
            let carried = lowering.declare(Declaration::State { bytes: rows * size_of::<f32>() })?;
            second.memory("carried", carried, Access::ReadWrite);
        }
        second.emit(&shape, each_row, device.default_work_group(each_row), lowering)?;

        let mut third = stage("sum_elements", 2).with_tail(Tail::new(layer, &[0], Some(1))?);
        third.input("input", 0, input).memory("totals", totals, Access::Read);
        third.emit(&shape, each_block, device.default_work_group(each_block), lowering)
    }

    /// A variant's columns are the elements in a block.
    fn variants(&self, _: &Layer, _: &DeviceInfo) -> Variants {
        [Variant::tile(1, 4), Variant::tile(1, 16)].into_iter().collect()
    }
}
