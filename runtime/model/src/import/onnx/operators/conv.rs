//! Convolutions, and the window settings that they share with pooling.

use bamako_kernels::{Conv2d, Conv3d, Sweep3d, TransposedConv2d, Value};

use crate::{
    Border, DataType, Error, Shape, Sweep, TensorId,
    graph::no_rule_for_lengths,
    import::onnx::{Node, invalid, require, tensors, unsupported},
};

/// Above this, sums and products of settings could overflow.
const MAX_SETTING: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub enum AutoPad {
    Explicit,
    Valid,
    SameUpper,
    SameLower,
}

impl AutoPad {
    pub fn is_same(self) -> bool {
        matches!(self, Self::SameUpper | Self::SameLower)
    }
}

/// How a window moves along one axis.
#[derive(Clone, Copy)]
pub struct WindowAxis {
    pub size: usize,
    pub window: usize,
    pub stride: usize,
    pub dilation: usize,
    pub padding: [usize; 2],
}

impl WindowAxis {
    /// An axis of one pixel, which makes a line into an image.
    pub const FLAT: Self = Self { size: 1, window: 1, stride: 1, dilation: 1, padding: [0; 2] };

    /// The window axes of a node whose window has this size, with only explicit padding.
    pub fn all(n: &Node, window: &[usize]) -> Result<(Vec<Self>, AutoPad), Error> {
        Self::over(n, &n.input_with_shape(0)?.1, window)
    }

    /// The same over an image of this shape.
    pub fn over(n: &Node, shape: &Shape, window: &[usize]) -> Result<(Vec<Self>, AutoPad), Error> {
        let rank = window.len();
        require(
            rank > 0 && shape.rank() == rank + 2,
            "the window must have one size for each axis after the channels",
        )?;
        let (strides, dilations) = (list(n, "strides", rank, 1)?, list(n, "dilations", rank, 1)?);
        require(!strides.contains(&0) && !window.contains(&0), "strides and window sizes must be positive")?;
        let modes = [
            ("NOTSET", AutoPad::Explicit),
            ("VALID", AutoPad::Valid),
            ("SAME_UPPER", AutoPad::SameUpper),
            ("SAME_LOWER", AutoPad::SameLower),
        ];
        let (mode, pads) = (n.attributes.choice("auto_pad", &modes)?, list(n, "pads", 2 * rank, 0)?);
        let window_axis = |axis: usize| Self {
            size: shape[2 + axis],
            window: window[axis],
            stride: strides[axis],
            dilation: dilations[axis],
            padding: if mode == AutoPad::Explicit { [pads[axis], pads[rank + axis]] } else { [0; 2] },
        };
        Ok(((0..rank).map(window_axis).collect(), mode))
    }

    /// The window axes of a convolution or a pool, with automatic padding worked out.
    pub fn padded(n: &Node, window: &[usize]) -> Result<(Vec<Self>, AutoPad), Error> {
        let (mut window_axes, mode) = Self::all(n, window)?;
        for window_axis in window_axes.iter_mut().filter(|_| mode.is_same()) {
            let last_start = window_axis.size.saturating_sub(1) / window_axis.stride * window_axis.stride;
            window_axis.split_padding(
                last_start.saturating_add(window_axis.dilated_window()).saturating_sub(window_axis.size),
                mode,
            );
        }
        Ok((window_axes, mode))
    }

    /// How many windows fit.
    pub fn count(&self) -> Result<usize, Error> {
        require(self.dilation > 0, "dilations must be positive")?;
        let room = (self.size + self.padding[0] + self.padding[1]).checked_sub(self.dilated_window());
        room.map(|room| room / self.stride + 1).ok_or_else(|| invalid("the window must fit in the padded input"))
    }

    pub fn dilated_window(&self) -> usize {
        (self.window - 1).saturating_mul(self.dilation).saturating_add(1)
    }

    fn split_padding(&mut self, padding: usize, mode: AutoPad) {
        let before = if mode == AutoPad::SameUpper { padding / 2 } else { padding.div_ceil(2) };
        self.padding = [before, padding - before];
    }
}

pub fn sweep([rows, columns]: [WindowAxis; 2]) -> Sweep {
    let ([top, bottom], [left, right]) = (rows.padding, columns.padding);
    Sweep::default()
        .with_stride([rows.stride, columns.stride])
        .with_dilation([rows.dilation, columns.dilation])
        .with_padding(Border { top, bottom, left, right })
}

pub fn sweep3d(axes: [WindowAxis; 3]) -> Sweep3d {
    let mut sweep = Sweep3d::default();
    (sweep.stride, sweep.dilation) = (axes.map(|axis| axis.stride), axes.map(|axis| axis.dilation));
    (sweep.before, sweep.after) = (axes.map(|axis| axis.padding[0]), axes.map(|axis| axis.padding[1]));
    sweep
}

/// An attribute with `length` small sizes.
pub fn list(n: &Node, name: &str, length: usize, default: usize) -> Result<Vec<usize>, Error> {
    let values = n.attributes.ints(name).filter(|values| !values.is_empty());
    let values = values.map_or(Ok(vec![default; length]), tensors::extents)?;
    let fits = values.len() == length && values.iter().all(|&value| value <= MAX_SETTING);
    if fits { Ok(values) } else { Err(invalid(format!("`{name}` must hold {length} sizes of at most {MAX_SETTING}"))) }
}

pub fn conv(n: &mut Node) -> Result<TensorId, Error> {
    let (window, groups) = window_and_groups(n)?;
    let (window_axes, mode) = WindowAxis::padded(n, &window)?;
    if !has_packed_filter(n, &window)? {
        let conv = Conv3d::new(sweep3d(triple(&window_axes, WindowAxis::FLAT)?));
        return conv3d(n, conv, n.input(1)?, groups);
    }
    let filter = n.constant(1)?;
    let mut conv = Conv2d::new(sweep(pair(&window_axes, WindowAxis::FLAT)?));
    (conv.groups, conv.output) = (groups, n.quantized_result);
    let mut inputs = operands(n, filter)?;
    if mode.is_same() {
        let (window, odd_behind) = (pair(&window, 1)?, mode == AutoPad::SameUpper);
        inputs[0] = n.graph().keep_same_padding(inputs[0], &mut conv.sweep, window, None, odd_behind)?;
    }
    let image = n.graph().conv2d(conv, &inputs)?;
    like_input(n, image)
}

pub fn conv_transpose(n: &mut Node) -> Result<TensorId, Error> {
    let (window, groups) = window_and_groups(n)?;
    let is_packed = has_packed_filter(n, &window)?;
    let filter = if is_packed { n.constant(1)? } else { n.input(1)? };
    let (mut window_axes, mode) = WindowAxis::all(n, &window)?;
    let mut extra = list(n, "output_padding", window_axes.len(), 0)?;
    let wanted = match n.attributes.ints("output_shape").filter(|sizes| !sizes.is_empty()) {
        Some(_) if has_sized_plane(n)? => return Err(no_rule_for_lengths()),
        // Some exporters list the batch and the channels too.
        Some(sizes) => tensors::extents(&sizes[sizes.len().saturating_sub(window_axes.len())..])?,
        None if matches!(mode, AutoPad::Explicit | AutoPad::Valid) => Vec::new(),
        None => window_axes.iter().map(|window_axis| window_axis.size.saturating_mul(window_axis.stride)).collect(),
    };
    for ((window_axis, extra), wanted) in window_axes.iter_mut().zip(&mut extra).zip(wanted) {
        let whole = window_axis
            .size
            .saturating_sub(1)
            .saturating_mul(window_axis.stride)
            .saturating_add(window_axis.dilated_window())
            .saturating_add(*extra);
        window_axis.split_padding(whole.saturating_sub(wanted), mode);
        *extra += wanted.saturating_sub(whole);
    }

    // ONNX has (inputs, outputs of a group, ..), and the kernel (outputs, inputs of a group, ..).
    let shape = n.shape(filter)?;
    let (depth, taps) = (shape[0] / groups, window.iter().product());
    let grouped = n.reshape(filter, &[groups, depth, shape[1], taps])?;
    let swapped = n.transpose(grouped, &[0, 2, 1, 3])?;
    let filter = n.reshape(swapped, &[&[groups * shape[1], depth], &window[..]].concat())?;
    if !is_packed {
        let mut conv = Conv3d::transposed(sweep3d(triple(&window_axes, WindowAxis::FLAT)?));
        conv.transposed = Some(triple(&extra, 0)?);
        return conv3d(n, conv, filter, groups);
    }
    let mut conv = TransposedConv2d::new(sweep(pair(&window_axes, WindowAxis::FLAT)?));
    (conv.groups, conv.extra) = (groups, pair(&extra, 0)?);
    let inputs = operands(n, filter)?;
    let image = n.add(conv, &inputs)?;
    like_input(n, image)
}

/// Whether the layer is one of the convolutions of images, which pack their weights while compiling.
///
/// Weights that are inputs of the model are compiled in, if they are given and settings are no longer kept as inputs.
fn has_packed_filter(n: &Node, window: &[usize]) -> Result<bool, Error> {
    let can_be_bound = |&x: &TensorId| {
        n.importer.steps_to(x).is_some_and(|steps| steps.is_empty() || !n.importer.options.settings.stay_inputs())
    };
    let is_float = n.data_type(n.input(0)?)?.is_float();
    Ok(!is_float || window.len() <= 2 && n.inputs.iter().skip(1).flatten().all(can_be_bound))
}

fn conv3d(n: &mut Node, mut conv: Conv3d, filter: TensorId, groups: usize) -> Result<TensorId, Error> {
    conv.groups = groups;
    let inputs: Vec<_> = [n.input(0)?, filter].into_iter().chain(n.optional(2)).collect();
    n.graph().conv3d(conv, &inputs)
}

/// Whether any axis after the channels has a run-time length.
pub fn has_sized_plane(n: &Node) -> Result<bool, Error> {
    Ok(n.extents(n.input(0)?)?.iter().skip(2).any(|extent| extent.length.is_some()))
}

/// A constant filter of at most two dimensions, its window and the number of groups.
pub fn filter(n: &mut Node) -> Result<(TensorId, Vec<usize>, usize), Error> {
    let (window, groups) = window_and_groups(n)?;
    pair(&window, 1)?;
    Ok((n.constant(1)?, window, groups))
}

pub fn window_and_groups(n: &Node) -> Result<(Vec<usize>, usize), Error> {
    let window = n.input_with_shape(1)?.1.get(2..).unwrap_or_default().to_vec();
    let declared = n.attributes.ints("kernel_shape").map(tensors::extents).transpose()?;
    require(declared.is_none_or(|declared| declared == window), "`kernel_shape` must match the filter")?;
    Ok((window, n.attributes.int("group").map_or(Ok(1), |_| n.attributes.positive("group"))?))
}

/// Values for (depth, height, width), of which the first may be missing.
pub fn triple<T: Copy>(values: &[T], flat: T) -> Result<[T; 3], Error> {
    match *values {
        [depth, height, width] => Ok([depth, height, width]),
        [_, _, _, _, ..] => Err(unsupported("windows of more than three dimensions are not supported")),
        _ => pair(values, flat).map(|[height, width]| [flat, height, width]),
    }
}

/// Values for (height, width). A line is an image of one row.
pub fn pair<T: Copy>(values: &[T], flat: T) -> Result<[T; 2], Error> {
    match *values {
        [] => Err(invalid("there must be an axis after the channels")),
        [width] => Ok([flat, width]),
        [height, width] => Ok([height, width]),
        _ => Err(unsupported("integers are not supported under a window of more than two dimensions")),
    }
}

fn operands(n: &mut Node, filter: TensorId) -> Result<Vec<TensorId>, Error> {
    let mut operands = vec![as_image(n, n.input(0)?)?, as_image(n, filter)?];
    let bias = n.optional_constant(2)?;
    operands.extend(bias_and_scales(n, bias, n.shape(filter)?[0])?);
    Ok(operands)
}

/// The operands that follow a filter. Scales cannot come without a bias.
pub fn bias_and_scales(n: &mut Node, mut bias: Option<TensorId>, outputs: usize) -> Result<Vec<TensorId>, Error> {
    if bias.is_none() && n.filter_scales.is_some() {
        bias = Some(n.graph().filled(&[outputs], DataType::I32, Value::Int(0))?);
    }
    Ok(bias.into_iter().chain(n.filter_scales).collect())
}

pub fn as_image(n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
    if let [batch, channels, width] = *n.shape(x)? { n.reshape(x, &[batch, channels, 1, width]) } else { Ok(x) }
}

/// Undoes [`as_image`], if the node's input is a line.
pub fn like_input(n: &mut Node, image: TensorId) -> Result<TensorId, Error> {
    if n.input_with_shape(0)?.1.rank() == 3 { n.graph().pick(image, 2, 0) } else { Ok(image) }
}
