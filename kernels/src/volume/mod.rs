//! Convolution and pooling over the depth, height and width of a volume.
//!
//! A volume's axes follow its layout: (batch, depth, height, width, channels) for `Nhwc`, and (batch, channels, depth,
//! height, width) for `Nchw`. A tensor of four dimensions is a volume of depth 1, and one of three has a height of 1 too.

mod conv;
mod pool;

use core::{array, fmt};

use bamako_core::{Element, Layout, MAX_RANK, Position, TensorInfo, heapless, kernel_struct};
pub use conv::Conv3d;
pub use pool::{MaxPoolIndices, Pool3d};

use crate::{Error, Layer, Sweep, error::require, source::Tail};

const VOLUME: &str = include_str!("volume.cl");

/// How a window moves through a volume. Triples are (depth, height, width).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sweep3d {
    /// The distance between windows.
    pub stride: [usize; 3],
    /// The distance between a window's taps.
    pub dilation: [usize; 3],
    /// The padding before the input.
    pub before: [usize; 3],
    /// The padding after it.
    pub after: [usize; 3],
}

impl Default for Sweep3d {
    fn default() -> Self {
        Self::new(1, 0)
    }
}

impl Sweep3d {
    /// The same stride and padding on each axis, with no dilation.
    pub const fn new(stride: usize, padding: usize) -> Self {
        Self { stride: [stride; 3], dilation: [1; 3], before: [padding; 3], after: [padding; 3] }
    }

    /// How the window moves along two of the axes.
    pub fn plane(&self, axes: [usize; 2]) -> Sweep {
        let ([top, left], [bottom, right]) = (axes.map(|axis| self.before[axis]), axes.map(|axis| self.after[axis]));
        Sweep::default()
            .with_stride(axes.map(|axis| self.stride[axis]))
            .with_dilation(axes.map(|axis| self.dilation[axis]))
            .with_padding(bamako_core::Border { top, bottom, left, right })
    }

    fn check(&self, window: [usize; 3]) -> Result<(), Error> {
        (0..3).try_for_each(|axis| self.plane([axis; 2]).check([window[axis]; 2]))
    }

    fn output_size(&self, size: [usize; 3], window: [usize; 3]) -> Result<[usize; 3], Error> {
        let along = |axis: usize| self.plane([axis; 2]).output_size([size[axis]; 2], [window[axis]; 2]);
        Ok([along(0)?[0], along(1)?[0], along(2)?[0]])
    }

    /// Where a tap of an output's window lies in the input. It is negative in the padding before it.
    fn source(&self, axis: usize, output: usize, tap: usize) -> i64 {
        (output * self.stride[axis] + tap * self.dilation[axis]) as i64 - self.before[axis] as i64
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let ([sz, sy, sx], [dz, dy, dx]) = (self.stride, self.dilation);
        write!(out, " s{sz}x{sy}x{sx} d{dz}x{dy}x{dx}")
    }
}

kernel_struct! {
    /// A number for each of depth, height and width.
    #[derive(Clone, Copy)]
    struct Triple {
        z: isize,
        y: isize,
        x: isize,
    }
}

impl From<[usize; 3]> for Triple {
    fn from(values: [usize; 3]) -> Self {
        let [z, y, x] = values.map(|value| value as isize);
        Self { z, y, x }
    }
}

kernel_struct! {
    /// The distances between a volume's elements.
    struct VolumeStrides {
        batch: isize,
        voxel: Triple,
        channel: isize,
    }
}

kernel_struct! {
    /// The windows of a convolution or a pool.
    struct Windows {
        /// The voxels of the whole output.
        count: usize,
        output: Triple,
        input: Triple,
        taps: Triple,
        stride: Triple,
        dilation: Triple,
        before: Triple,
    }
}

impl Windows {
    fn new(input: &Volume, output: &Volume, taps: [usize; 3], sweep: &Sweep3d) -> Self {
        Self {
            count: output.batch * output.size.iter().product::<usize>(),
            output: output.size.into(),
            input: input.size.into(),
            taps: taps.into(),
            stride: sweep.stride.into(),
            dilation: sweep.dilation.into(),
            before: sweep.before.into(),
        }
    }
}

/// A tensor as a volume. Of a filter, the batch counts the output channels.
#[derive(Clone, Copy)]
struct Volume {
    info: TensorInfo,
    batch: usize,
    size: [usize; 3],
    channels: usize,
    /// The tensor's axes for depth, height and width, where it has them.
    spatial_axes: [Option<usize>; 3],
    channel_axis: usize,
}

impl Volume {
    fn new(info: &TensorInfo, layout: Layout) -> Result<Self, Error> {
        let (shape, rank) = (info.shape(), info.rank());
        require((3..=5).contains(&rank), "a volume or its filter must have 3 to 5 dimensions")?;
        let (first, channel_axis) = if layout == Layout::Nchw { (2, 1) } else { (1, rank - 1) };
        let spatial_axes = array::from_fn(|axis| Some(first + (axis + rank).checked_sub(5)?));
        let size = spatial_axes.map(|axis: Option<usize>| axis.map_or(1, |axis| shape[axis]));
        let info = info.with_layout(layout);
        Ok(Self { info, batch: shape[0], size, channels: shape[channel_axis], spatial_axes, channel_axis })
    }

    fn of(info: &TensorInfo) -> Result<Self, Error> {
        Self::new(info, info.layout())
    }

    /// The batch's axis and the spatial ones.
    fn voxel_axes(&self) -> heapless::Vec<usize, MAX_RANK> {
        [0].into_iter().chain(self.spatial_axes.into_iter().flatten()).collect()
    }

    fn position(&self, batch: usize, voxel: [usize; 3], channel: usize) -> Position {
        let mut position = [batch, 0, 0, 0, 0, 0];
        position[self.channel_axis] = channel;
        for (axis, at) in self.spatial_axes.into_iter().zip(voxel) {
            axis.into_iter().for_each(|axis| position[axis] = at);
        }
        position
    }

    /// The batch, the voxel and the channel of a position.
    fn parts(&self, position: &Position) -> (usize, [usize; 3], usize) {
        (position[0], self.spatial_axes.map(|axis| axis.map_or(0, |axis| position[axis])), position[self.channel_axis])
    }

    fn strides(&self) -> VolumeStrides {
        let strides = self.info.strides();
        let [z, y, x] = self.spatial_axes.map(|axis| axis.map_or(0, |axis| strides[axis]));
        VolumeStrides { batch: strides[0], voxel: Triple { z, y, x }, channel: strides[self.channel_axis] }
    }

    /// A new volume of the same rank and batch, with its channels adjacent in memory.
    fn resized(&self, size: [usize; 3], channels: usize, element: Element) -> Result<TensorInfo, Error> {
        let is_kept = |axis: usize| self.spatial_axes[axis].is_some() || size[axis] == 1;
        require((0..3).all(is_kept), "an axis that the input lacks cannot be padded")?;
        let (shape, mut order) = (self.position(self.batch, size, channels), self.voxel_axes());
        order.extend([self.channel_axis]);
        Ok(TensorInfo::new(&shape[..self.info.rank()], element)?.packed(&order)?.with_layout(self.info.layout()))
    }

    /// The tail of a layer with this result, whose rows are voxels and whose columns are channels.
    fn tail(&self, layer: &Layer) -> Result<Tail, Error> {
        Tail::new(layer, &self.voxel_axes(), Some(self.channel_axis))
    }
}

/// The taps of a window in row-major order.
fn taps([depth, height, width]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [z, y, x])))
}

/// A place as a voxel, unless it lies outside a volume of this size.
fn inside(place: [i64; 3], size: [usize; 3]) -> Option<[usize; 3]> {
    (0..3).all(|axis| (0..size[axis] as i64).contains(&place[axis])).then(|| place.map(|at| at as usize))
}
