use bamako_core::{DataType, Target, TensorInfo, WorkGroup};

use super::{AxisSet, Rows, RowsShape};
use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value, lowering::Lowering, operand::exactly, source::Tail,
};

/// The highest `U8`.
const STEPS: f32 = 255.0;

/// One work-group reads the whole tensor, so it is as large as most GPUs allow.
const GROUP_ITEMS: usize = 256;

/// The scale and the zero point with which `U8` covers a float tensor's values and 0, as two `F32`.
///
/// They are those of ONNX's `DynamicQuantizeLinear`. A tensor of zeros gets the scale 1, and NaN is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FitQuantization;

impl Operator for FitQuantization {
    fn name(&self) -> &'static str {
        "fit_quantization"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        if !info.data_type().is_float() {
            return Err(Error::Type(info.data_type()));
        }
        Ok(TensorInfo::new(&[2], DataType::F32)?.with_layout(info.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let values = inputs[0].info.shape().positions().map(|position| inputs[0].get(&position).float());
        let (low, high) = values.fold((0f32, 0f32), |(low, high), value| (low.min(value), high.max(value)));
        let scale = if high == low { 1.0 } else { (high - low) / STEPS };
        let zero_point = libm::rintf(libm::fminf(low.abs() / scale, STEPS));
        for (position, value) in result.shape().positions().zip([scale, zero_point]) {
            sink(&position, Value::Float(value));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        // Only its header is portable.
        lowering.refuse_shaders()?;
        let (input, device) = (&layer.inputs[0].info, lowering.device);
        let rows = Rows::new(input, AxisSet::new(0..input.rank()))?;
        let files =
            &[include_str!("../elementwise/helpers.cl"), include_str!("rows.cl"), include_str!("quantization.cl")];
        let launch = rows.launch("fit_quantization", files, layer, false, lowering.variant)?;
        let (starts, elements) = rows.axes();
        let shape = RowsShape { count: 1.into(), size: elements.count(), starts, elements, setting: STEPS };
        let parts = if device.target == Target::Cpu { 1 } else { GROUP_ITEMS.min(device.group_limits.items) };
        let mut group = WorkGroup([1; 3]);
        group.0[usize::from(rows.part_axis())] = 1 << parts.max(1).ilog2();
        launch.with_tail(Tail::new(layer, &[], Some(0))?).emit(&shape, [1; 3], group, lowering)
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn takes_tail(&self) -> bool {
        false
    }
}
