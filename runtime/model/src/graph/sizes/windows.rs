//! The rules of convolutions and pools. Their kernels find an image's edge themselves if the host knows it, and
//! otherwise the padding behind it is first filled with a value that changes nothing.

use bamako_core::{DataType, Element};
use bamako_kernels::{AxisSet, Binary, Op, Pool2d, Pooling, Sweep, Value};

use super::{Extent, bounds, no_rule_for_lengths, reductions::worst};
use crate::{Error, Graph, TensorId};

/// How a window moves along one axis.
#[derive(Clone, Copy)]
struct Movement {
    /// The pixels from its first tap to its last.
    reach: i64,
    stride: i64,
    padding: [i64; 2],
}

impl Movement {
    /// Down (0) or across (1).
    fn of(sweep: &Sweep, window: usize, direction: usize) -> Self {
        let border = sweep.padding;
        let padding = [[border.top, border.bottom], [border.left, border.right]][direction];
        let reach = window.saturating_sub(1).saturating_mul(sweep.dilation[direction]).saturating_add(1);
        Self {
            reach: reach as i64,
            stride: sweep.stride[direction] as i64,
            padding: padding.map(|pixels| pixels as i64),
        }
    }
}

/// The stored value that adds nothing to a convolution or a pool.
fn neutral(element: Element, pooling: Option<Pooling>) -> Value {
    match pooling {
        Some(Pooling::Max) => worst(element.data_type(), true),
        _ => Value::Int(element.quantization().map_or(0, |quantization| quantization.zero_point.into())),
    }
}

impl Graph {
    pub(super) fn window_with_lengths(&mut self, op: Op, inputs: &[TensorId]) -> Result<TensorId, Error> {
        let ([_, height, width, channels], mut extents) = (self.layout.axes(), self.extents(inputs[0])?);
        let plane = AxisSet::new([height, width]);
        if self.extent(inputs[0], channels)?.length.is_some() {
            return Err(no_rule_for_lengths());
        }
        let pooling = if let Op::Pool2d(pool) = op { Some(pool.pooling) } else { None };
        let fill = neutral(self.info(inputs[0])?.element(), pooling);
        let image = self.masked_where_needed(inputs[0], plane, fill)?;
        let mut result = self.add_at_bounds(op.clone(), &[&[image], &inputs[1..]].concat())?;
        let shape = self.info(result)?.shape();
        for (direction, axis) in [height, width].into_iter().enumerate() {
            extents[axis] = match extents[axis].length {
                Some(length) => self.output_extent(&op, inputs, direction, length, shape[axis])?,
                None => Extent::fixed(shape[axis]),
            };
        }
        extents[channels] = Extent::fixed(shape[channels]);
        // The kernel takes the lengths of its result, so this node must have them, even where the bounds differ.
        let own: Vec<_> =
            extents.iter().zip(shape.iter()).map(|(&extent, &bound)| Extent { bound, ..extent }).collect();
        result = self.set_extents(result, &own)?;
        if let Op::Pool2d(pool) = op
            && image != inputs[0]
            && pool.pooling != Pooling::Max
            && (pool.ceil || !pool.count_padding)
        {
            result = self.without_masked_taps(pool, inputs[0], result)?;
        }
        if shape == bounds(&extents)? { Ok(result) } else { self.with_extents(result, &extents) }
    }

    /// Makes `sweep`, which has the `SAME` padding of the bounds, keep to that rule at every length of `image`, and gives
    /// the image to use it on. With a stride, how much goes before the image depends on its length, so that part
    /// becomes a border of `fill`. An odd pixel goes behind the image if `odd_behind`.
    #[cfg(any(feature = "onnx", feature = "tflite"))]
    pub(crate) fn keep_same_padding(
        &mut self,
        mut image: TensorId,
        sweep: &mut Sweep,
        window: [usize; 2],
        pooling: Option<Pooling>,
        odd_behind: bool,
    ) -> Result<TensorId, Error> {
        for (direction, taps) in window.into_iter().enumerate() {
            let axis = self.layout.axes()[1 + direction];
            let Movement { reach, stride, .. } = Movement::of(sweep, taps, direction);
            let Some(length) = self.extent(image, axis)?.length.filter(|_| stride > 1) else { continue };
            // The last window starts this far before the last pixel.
            let last = self.with_integer(Binary::Add, length, stride - 1)?;
            let lag = self.with_integer(Binary::Rem, last, stride)?;
            let spare = self.int(reach - 1 + i64::from(!odd_behind))?;
            let total = self.add(Binary::Sub, &[spare, lag])?;
            let total = self.with_integer(Binary::Max, total, 0)?;
            let before = self.with_integer(Binary::Div, total, 2)?;
            let mut padding = [0, (reach - i64::from(!odd_behind)) as usize / 2];
            match (self.exact_value(before), pooling) {
                (Some(fixed), _) => padding[0] = fixed as usize,
                (None, None | Some(Pooling::Max)) => {
                    let element = self.info(image)?.element();
                    let fill = self.values(&[], element, &[neutral(element, pooling)])?;
                    let widths = [before, self.int(0)?];
                    image = self.pad_by(image, axis, widths, fill)?;
                }
                _ => return Err(no_rule_for_lengths()),
            }
            let border = &mut sweep.padding;
            match direction {
                0 => [border.top, border.bottom] = padding,
                _ => [border.left, border.right] = padding,
            }
        }
        Ok(image)
    }

    fn output_extent(
        &mut self,
        op: &Op,
        inputs: &[TensorId],
        direction: usize,
        length: TensorId,
        bound: usize,
    ) -> Result<Extent, Error> {
        let (sweep, window) = match op {
            Op::Pool2d(pool) => (pool.sweep, pool.window[direction]),
            Op::Conv2d(bamako_kernels::Conv2d { sweep, .. })
            | Op::Depthwise(bamako_kernels::Depthwise { sweep, .. })
            | Op::TransposedConv2d(bamako_kernels::TransposedConv2d { sweep, .. }) => {
                (*sweep, self.info(inputs[1])?.shape()[self.layout.axes()[1 + direction]])
            }
            _ => return Err(no_rule_for_lengths()),
        };
        let Movement { reach, stride, padding: [before, after] } = Movement::of(&sweep, window, direction);
        let is_empty = self.with_integer(Binary::Equal, length, 0)?;
        self.fail_if(is_empty, "an image must not be empty")?;
        let size = match op {
            Op::TransposedConv2d(conv) => {
                let spread = self.with_integer(Binary::Mul, length, stride)?;
                self.with_integer(Binary::Add, spread, reach + conv.extra[direction] as i64 - stride - before - after)?
            }
            _ => {
                let rounds_up = matches!(op, Op::Pool2d(pool) if pool.ceil);
                let slack = if rounds_up { stride - 1 } else { 0 };
                let room = self.with_integer(Binary::Add, length, before + after + slack + stride - reach)?;
                let is_short = self.with_integer(Binary::Less, room, stride)?;
                self.fail_if(is_short, "the window must fit in the padded input")?;
                let windows = self.with_integer(Binary::Div, room, stride)?;
                // The last window must start inside the image or the padding before it.
                let starts = self.with_integer(Binary::Add, length, before + stride - 1)?;
                let starts = self.with_integer(Binary::Div, starts, stride)?;
                if rounds_up { self.add(Binary::Min, &[windows, starts])? } else { windows }
            }
        };
        self.bounded_extent(size, bound)
    }

    /// Corrects a mean whose window has counted the zeros behind the image's true edge.
    fn without_masked_taps(&mut self, pool: Pool2d, image: TensorId, mean: TensorId) -> Result<TensorId, Error> {
        if pool.pooling != Pooling::Average || pool.count_padding || !self.info(mean)?.data_type().is_float() {
            return Err(no_rule_for_lengths());
        }
        let ([batch, height, width, channels], mut plane) = (self.layout.axes(), self.extents(image)?);
        let mut shares = self.extents(mean)?;
        for extents in [&mut plane, &mut shares] {
            (extents[batch], extents[channels]) = (Extent::ONE, Extent::ONE);
        }
        let one = self.scalar(DataType::F32, Value::Int(1))?;
        let ones = self.expand_to(one, plane)?;
        let inside = self.masked_where_needed(ones, AxisSet::new([height, width]), Value::Int(0))?;
        let share = self.add_giving(pool.into(), &[inside], &shares)?;
        self.add(Binary::Div, &[mean, share])
    }
}
