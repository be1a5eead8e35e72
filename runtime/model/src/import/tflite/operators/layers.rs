//! Operators with weights or windows.

use bamako_kernels::{
    Binary, Conv2d, Coordinates, Depthwise, FullyConnected, Pool2d, Pooling, Resize, Sampling, Sweep, TransposedConv2d,
};

use super::{
    int16::{
        is_int16,
        products::{Rounding, matmul_sums, requantize},
    },
    weighted::{Weighted, operands, weighted},
};
use crate::{
    Extent, TensorId,
    graph::{Resized, no_rule_for_lengths, quantization_of},
    import::tflite::{
        error::{Result, invalid, unsupported},
        node::{Node, options, size},
        schema::{FullyConnectedOptionsWeightsFormat, Padding},
    },
};

const CORNERS_AND_CENTRES: &str = "aligned corners together with half-pixel centres";

/// The height and width of an image or a filter.
pub(super) fn spatial_size(node: &Node, x: TensorId) -> Result<[usize; 2]> {
    let [_, height, width, _] = node.shape(x)?[..] else {
        return invalid("an image or a filter must have 4 dimensions");
    };
    Ok([height, width])
}

fn height_width(height: i32, width: i32) -> Result<[usize; 2]> {
    Ok([size(height)?, size(width)?])
}

/// `sweep` with the padding for a window over `image`, which gains a border if that depends on a run-time length.
fn with_padding(
    node: &mut Node,
    image: &mut TensorId,
    window: [usize; 2],
    padding: Padding,
    mut sweep: Sweep,
    pooling: Option<Pooling>,
) -> Result<Sweep> {
    if padding == Padding::Same {
        sweep = sweep.same(spatial_size(node, *image)?, window);
        *image = node.graph().keep_same_padding(*image, &mut sweep, window, pooling, true)?;
    }
    Ok(sweep)
}

/// The sizes in an input, which may follow from run-time lengths.
fn extents_in(node: &mut Node, input: usize) -> Result<Vec<Extent>> {
    let sizes = node.input(input)?;
    if node.graph().is_sized_at_run_time(sizes) {
        return Ok(node.graph().extents_in(sizes)?);
    }
    Ok(node.sizes(input)?.into_iter().map(Extent::fixed).collect())
}

pub(super) fn conv(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let mut operands = operands(node, x, [1, 2], 0)?;
    let options = options!(node, Conv2DOptions)?;
    let window = spatial_size(node, operands[1])?;
    let dilation = height_width(options.dilation_h_factor()?, options.dilation_w_factor()?)?;
    let stride = height_width(options.stride_h()?, options.stride_w()?)?;
    let sweep = Sweep::default().with_stride(stride).with_dilation(dilation);
    let mut conv = Conv2d::new(with_padding(node, &mut operands[0], window, options.padding()?, sweep, None)?);
    conv.groups = node.shape(x)?.extent(3)? / node.shape(operands[1])?[3].max(1);
    let y = weighted(node, Weighted::Conv(conv), &operands, 2, options.quantized_bias_type()?)?;
    node.fused_activation(y, options.fused_activation_function()?)
}

pub(super) fn depthwise(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let mut operands = operands(node, x, [1, 2], 3)?;
    let options = options!(node, DepthwiseConv2DOptions)?;
    let window = spatial_size(node, operands[1])?;
    let dilation = height_width(options.dilation_h_factor()?, options.dilation_w_factor()?)?;
    let stride = height_width(options.stride_h()?, options.stride_w()?)?;
    let sweep = Sweep::default().with_stride(stride).with_dilation(dilation);
    let depthwise = Depthwise::new(with_padding(node, &mut operands[0], window, options.padding()?, sweep, None)?);
    operands[1] = node.graph().transpose(operands[1], &[3, 1, 2, 0])?;
    let y = weighted(node, Weighted::Depthwise(depthwise), &operands, 2, 0)?;
    node.fused_activation(y, options.fused_activation_function()?)
}

pub(super) fn transposed_conv(node: &mut Node) -> Result<TensorId> {
    let [_, height, width, _] = extents_in(node, 0)?[..] else {
        return invalid("the output's shape must have 4 entries");
    };
    let x = node.input(2)?;
    let plane = node.graph().extents(x)?.into_iter().skip(1).zip([height, width]);
    if plane.into_iter().any(|(from, to)| from.length.is_some() && to.length.is_none()) {
        return Err(no_rule_for_lengths().into());
    }
    let options = options!(node, TransposeConvOptions)?;
    let stride = height_width(options.stride_h()?, options.stride_w()?)?;
    let y =
        transposed_conv_to_size(node, x, 3, stride, options.padding()? == Padding::Same, [height.bound, width.bound])?;
    let own = node.graph().extents(y)?;
    let y = node.graph().conform(y, &[own[0], height, width, own[3]])?;
    node.fused_activation(y, options.fused_activation_function()?)
}

/// The transpose of the convolution that would make `x` from an image of `size`. The filter is input 1.
pub(super) fn transposed_conv_to_size(
    node: &mut Node,
    x: TensorId,
    bias: usize,
    stride: [usize; 2],
    same: bool,
    size: [usize; 2],
) -> Result<TensorId> {
    let operands = operands(node, x, [1, bias], 0)?;
    let (from, window, plain) =
        (spatial_size(node, x)?, spatial_size(node, operands[1])?, Sweep::default().with_stride(stride));
    let padding = if same { plain.same(size, window).padding } else { plain.padding };
    let full =
        [0, 1].map(|axis| from[axis].saturating_sub(1).saturating_mul(stride[axis]).saturating_add(window[axis]));
    let end = [padding.top.saturating_add(size[0]), padding.left.saturating_add(size[1])];

    let mut conv = TransposedConv2d::new(plain.with_padding(padding));
    [conv.sweep.padding.bottom, conv.sweep.padding.right] = [0, 1].map(|axis| full[axis].saturating_sub(end[axis]));
    conv.extra = [0, 1].map(|axis| end[axis].saturating_sub(full[axis]));
    weighted(
        node,
        Weighted::Transposed(conv),
        &operands,
        bias,
        options!(node, TransposeConvOptions)?.quantized_bias_type()?,
    )
}

pub(super) fn fully_connected(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, FullyConnectedOptions)?;
    if options.weights_format()? != FullyConnectedOptionsWeightsFormat::Default {
        return unsupported("shuffled weights");
    }
    let x = node.input(0)?;
    let (info, is_stored) = (node.info(x)?, !node.declared(1)?.data.is_empty());
    let small = if info.data_type().is_float() { node.small_matrix(1, 0)? } else { None };
    let computed = if is_stored { small } else { Some(node.input(1)?) };
    let matrix = computed.map_or_else(|| node.declared(1)?.extents(), |weights| node.shape(weights))?;
    let [outputs, depth @ 1..=usize::MAX] = matrix[..] else { return invalid("the weights must be a matrix") };
    // Axes with run-time lengths could not be parted again.
    let keeps_axes = node.graph().has_lengths(x) && options.keep_num_dims()?;
    let rows = if keeps_axes { x } else { node.reshape(x, &[info.elements() / depth, depth])? };

    let bias = node.optional(2)?;
    let y = if computed.into_iter().chain(bias).all(|x| node.graph().known(x).is_some()) || !info.data_type().is_float()
    {
        let operands = operands(node, rows, [1, 2], 0)?;
        weighted(node, Weighted::FullyConnected, &operands, 2, options.quantized_bias_type()?)?
    } else {
        let weights = computed.map_or_else(|| node.input(1), Ok)?;
        let weights = node.dequantize(weights)?;
        let columns = node.graph().transpose(weights, &[1, 0])?;
        let product = node.graph().matmul(rows, columns)?;
        bias.map_or(Ok(product), |bias| node.add(Binary::Add, &[product, bias]))?
    };
    let y = node.fused_activation(y, options.fused_activation_function()?)?;
    if !options.keep_num_dims()? {
        return Ok(y);
    }
    node.reshape(y, &info.shape().with_extent(info.rank().saturating_sub(1), outputs)?)
}

pub(super) fn batch_matmul(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, BatchMatMulOptions)?;
    let mut operand = |index: usize, is_transposed: bool| {
        let is_weights = index == 1 && node.declared(0)?.data_type()?.is_float();
        let small = if is_weights { node.small_matrix(index, usize::from(!is_transposed))? } else { None };
        let x = small.map_or_else(|| node.input(index), Ok)?;
        let Some(rows) = node.shape(x)?.rank().checked_sub(2) else { return invalid("a matrix needs 2 dimensions") };
        let swapped: Vec<_> = (0..rows).chain([rows + 1, rows]).collect();
        Ok(if is_transposed { node.graph().transpose(x, &swapped)? } else { x })
    };
    let (a, b, output) = (operand(0, options.adj_x()?)?, operand(1, options.adj_y()?)?, node.output()?);
    let [left, right] = [node.info(a)?, node.info(b)?];
    if left.data_type().is_float() || right.data_type().is_float() {
        return Ok(node.graph().in_floats(&[a, b], output, |graph, x| graph.matmul(x[0], x[1]))?);
    }
    if is_int16(left.element()) || is_int16(right.element()) {
        let [left, right, result] = [left.element(), right.element(), output].map(|it| quantization_of(it).scale);
        let sums = matmul_sums(node.graph(), a, b)?;
        return Ok(requantize(
            node.graph(),
            sums,
            &[f64::from(left * right) / f64::from(result)],
            Rounding::Wide,
            output,
        )?);
    }
    if node.graph().known(b).is_none() || right.rank() != 2 || left.rank() > 4 || output.data_type().size() != 1 {
        return Ok(node.graph().quantized_matmul(a, b, output)?);
    }
    let (mut layer, weights) = (FullyConnected::default(), node.graph().transpose(b, &[1, 0])?);
    layer.output = Some(output);
    node.add(layer, &[a, weights])
}

pub(super) fn pool(node: &mut Node, pooling: Pooling) -> Result<TensorId> {
    let mut x = node.input(0)?;
    let options = options!(node, Pool2DOptions)?;
    let window = height_width(options.filter_height()?, options.filter_width()?)?;
    let stride = height_width(options.stride_h()?, options.stride_w()?)?;
    let sweep =
        with_padding(node, &mut x, window, options.padding()?, Sweep::default().with_stride(stride), Some(pooling))?;
    let y = node.add(Pool2d::new(pooling, window, sweep), &[x])?;
    node.fused_activation(y, options.fused_activation_function()?)
}

pub(super) fn resize_bilinear(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, ResizeBilinearOptions)?;
    let coordinates = match (options.align_corners()?, options.half_pixel_centers()?) {
        (true, true) => return unsupported(CORNERS_AND_CENTRES),
        (true, false) => Coordinates::AlignCorners,
        (false, true) => Coordinates::HalfPixel,
        (false, false) => Coordinates::Asymmetric,
    };
    resize(node, coordinates, Sampling::Linear)
}

pub(super) fn resize_nearest_neighbor(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, ResizeNearestNeighborOptions)?;
    match (options.align_corners()?, options.half_pixel_centers()?) {
        (true, true) => unsupported(CORNERS_AND_CENTRES),
        (true, false) => resize(node, Coordinates::AlignCorners, Sampling::HalfUp),
        (false, true) => resize(node, Coordinates::TfHalfPixel, Sampling::Floor),
        (false, false) => resize(node, Coordinates::Asymmetric, Sampling::Floor),
    }
}

fn resize(node: &mut Node, coordinates: Coordinates, sampling: Sampling) -> Result<TensorId> {
    let (x, &[height, width]) = (node.input(0)?, &extents_in(node, 1)?[..]) else {
        return invalid("the size must have 2 entries");
    };
    let mut resize = Resize::new([height.bound, width.bound], coordinates, sampling);
    resize.like_tflite = true;
    if height.length.or(width.length).is_some() {
        return Ok(node.graph().resize_to(x, &[(1, Resized::To(height)), (2, Resized::To(width))], resize)?);
    }
    if spatial_size(node, x)? == resize.size && node.graph().extents(x)?[1..3] == [height, width] {
        return Ok(x);
    }
    node.add(resize, &[x])
}
