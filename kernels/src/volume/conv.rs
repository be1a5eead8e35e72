//! Convolution of volumes, and of anything whose filter is data.

use core::{array, fmt};

use bamako_core::{TensorInfo, kernel_struct};

use super::{Sweep3d, VOLUME, Volume, VolumeStrides, Windows, inside, taps};
use crate::{Error, Layer, Operand, Operator, Sink, Value, error::require, lowering::Lowering, source::LaunchBuilder};

/// A convolution of floats over the depth, height and width of a volume, or the transpose of one.
///
/// Its inputs are the volume, the filter, and optionally a bias. The filter's axes follow the volume's layout:
/// (outputs, depth, height, width, inputs of a group) for `Nhwc`, and (outputs, inputs of a group, depth, height, width)
/// for `Nchw`. Both may lack the depth, or the depth and the height.
///
/// No input need be a constant, since the filter is not packed. Where it is one, [`Conv2d`](crate::Conv2d) does far
/// more with each load, and a graph's `conv3d` is made of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conv3d {
    /// How the filter moves. If it is transposed, the stride spreads the input, and the padding is cut from the output.
    pub sweep: Sweep3d,
    /// The channels are cut into this many groups that do not mix.
    pub groups: usize,
    /// If it is transposed, the voxels that are added after the output on each axis.
    pub transposed: Option<[usize; 3]>,
}

kernel_struct! {
    /// The shape of `conv.cl`.
    struct Conv3dShape {
        windows: Windows,
        outputs: usize,
        group_outputs: usize,
        group_inputs: usize,
        input: VolumeStrides,
        filter: VolumeStrides,
        bias_stride: isize,
    }
}

impl Conv3d {
    /// A convolution with one group.
    pub const fn new(sweep: Sweep3d) -> Self {
        Self { sweep, groups: 1, transposed: None }
    }

    /// A transposed convolution with one group. The filter's first axis is still the output channels.
    pub const fn transposed(sweep: Sweep3d) -> Self {
        Self { sweep, groups: 1, transposed: Some([0; 3]) }
    }

    fn output_size(&self, size: [usize; 3], window: [usize; 3]) -> Result<[usize; 3], Error> {
        let (Some(extra), sweep) = (self.transposed, &self.sweep) else { return self.sweep.output_size(size, window) };
        sweep.check(window)?;
        require(!size.contains(&0), "a volume must not be empty")?;
        let along = |axis: usize| {
            let spread = (size[axis] - 1).checked_mul(sweep.stride[axis])?.checked_add(extra[axis])?;
            let whole = spread.checked_add((window[axis] - 1) * sweep.dilation[axis] + 1)?;
            let kept = whole.checked_sub(sweep.before[axis] + sweep.after[axis]);
            kept.filter(|&kept| kept > 0)
        };
        let size = [0, 1, 2].map(|axis| along(axis).unwrap_or(0));
        require(!size.contains(&0), "the padding must leave some of the output").map(|()| size)
    }

    /// Where the input lies that meets a tap for an output, or a negative number.
    fn source(&self, axis: usize, output: usize, tap: usize) -> i64 {
        if self.transposed.is_none() {
            return self.sweep.source(axis, output, tap);
        }
        let spread = (output + self.sweep.before[axis]) as i64 - (tap * self.sweep.dilation[axis]) as i64;
        let stride = self.sweep.stride[axis] as i64;
        if spread % stride == 0 { spread / stride } else { -1 }
    }
}

/// The input and the filter.
fn volumes(inputs: &[Operand]) -> Result<[Volume; 2], Error> {
    let ([input, filter] | [input, filter, _]) = inputs else { return Err(Error::InputCount(inputs.len())) };
    require(input.info.rank() == filter.info.rank(), "the input and the filter must have one rank")?;
    Ok([Volume::of(&input.info)?, Volume::new(&filter.info, input.info.layout())?])
}

impl Operator for Conv3d {
    fn name(&self) -> &'static str {
        "conv3d"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [input, filter] = volumes(inputs)?;
        if let Some(other) = inputs.iter().find(|operand| !operand.info.data_type().is_float()) {
            return Err(Error::Type(other.info.data_type()));
        }
        let fits = self.groups > 0 && filter.channels.checked_mul(self.groups) == Some(input.channels);
        require(fits && filter.batch.is_multiple_of(self.groups), "the channels must fit the filter and the groups")?;
        let has_bias_for_each = inputs.get(2).is_none_or(|bias| bias.info.shape() == [filter.batch]);
        require(has_bias_for_each, "the bias must have a value for each output channel")?;
        input.resized(self.output_size(input.size, filter.size)?, filter.batch, input.info.element())
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let ([input, filter], output) = (volumes(inputs)?, Volume::of(result)?);
        for position in result.shape().positions() {
            let (batch, voxel, channel) = output.parts(&position);
            let first = channel / (filter.batch / self.groups) * filter.channels;
            let mut sum = inputs.get(2).map_or(0.0, |bias| bias.get(&[channel]).float());
            for tap in taps(filter.size) {
                let place = array::from_fn(|axis| self.source(axis, voxel[axis], tap[axis]));
                let Some(source) = inside(place, input.size) else { continue };
                for within in 0..filter.channels {
                    let weight = inputs[1].get(&filter.position(channel, tap, within)).float();
                    sum += inputs[0].get(&input.position(batch, source, first + within)).float() * weight;
                }
            }
            sink(&position, Value::Float(sum));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let ([input, filter], output) = (volumes(layer.inputs)?, Volume::of(&layer.result)?);
        lowering.refuse_in_shaders(layer.inputs[1].data.is_none(), "a filter that is no constant on OpenGL ES")?;
        let bias = layer.inputs.get(2).map(|bias| &bias.info);
        let shape = Conv3dShape {
            windows: Windows::new(&input, &output, filter.size, &self.sweep),
            outputs: filter.batch,
            group_outputs: filter.batch / self.groups,
            group_inputs: filter.channels,
            input: input.strides(),
            filter: filter.strides(),
            bias_stride: bias.map_or(0, |bias| bias.strides()[0]),
        };
        let is_vector = shape.group_outputs.is_multiple_of(4) || self.groups == 1 && shape.outputs > 1;
        let (lanes, files) = (if is_vector { 4 } else { 1 }, &[VOLUME, include_str!("conv.cl")]);
        let mut launch = LaunchBuilder::new("conv3d", files, lowering.variant).with_tail(output.tail(layer)?);
        launch.input("input", 0, &input.info).input("filter", 1, &filter.info).define("LANES", lanes);
        launch.flag("TRANSPOSED", self.transposed.is_some()).flag("BIAS", bias.is_some());
        if let Some(bias) = bias {
            launch.input("bias", 2, bias);
        }
        let grid = [shape.windows.count, shape.outputs.div_ceil(lanes), 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.sweep.describe(out)
    }

    fn operations(&self, inputs: &[Operand], result: &TensorInfo) -> u64 {
        let Ok([input, filter]) = volumes(inputs) else { return 0 };
        let voxels = match self.transposed {
            Some(_) => input.info.elements() / input.channels.max(1),
            None => result.elements() / filter.batch.max(1),
        };
        (2 * voxels as u64).saturating_mul(filter.info.elements() as u64)
    }
}
