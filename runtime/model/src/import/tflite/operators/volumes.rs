//! Convolutions of volumes, which TFLite has only for floats.

use bamako_kernels::{Conv3d, Sweep3d};

use crate::{
    TensorId,
    import::tflite::{
        error::{Result, invalid},
        node::{Node, options, size},
        schema::Padding,
    },
};

/// The depth, height and width of a volume, or of a filter with its outputs first.
fn spatial_size(shape: &[usize]) -> Result<[usize; 3]> {
    let [_, depth, height, width, _] = *shape else { return invalid("a volume or a filter must have 5 dimensions") };
    Ok([depth, height, width])
}

/// How the filter moves over a volume of this size.
fn sweep(node: &Node, volume: [usize; 3], window: [usize; 3]) -> Result<Sweep3d> {
    let (options, mut sweep) = (options!(node, Conv3DOptions)?, Sweep3d::default());
    sweep.stride = [size(options.stride_d()?)?, size(options.stride_h()?)?, size(options.stride_w()?)?];
    sweep.dilation =
        [size(options.dilation_d_factor()?)?, size(options.dilation_h_factor()?)?, size(options.dilation_w_factor()?)?];
    if options.padding()? == Padding::Same {
        for axis in 0..3 {
            let padding = sweep.plane([axis; 2]).same([volume[axis]; 2], [window[axis]; 2]).padding;
            (sweep.before[axis], sweep.after[axis]) = (padding.top, padding.bottom);
        }
    }
    Ok(sweep)
}

fn apply(node: &mut Node, conv: Conv3d, [x, filter]: [TensorId; 2], bias: usize) -> Result<TensorId> {
    let inputs: Vec<_> = [x, filter].into_iter().chain(node.optional(bias)?).collect();
    let y = node.graph().conv3d(conv, &inputs)?;
    node.fused_activation(y, options!(node, Conv3DOptions)?.fused_activation_function()?)
}

/// The filter is (depth, height, width, inputs, outputs).
pub(super) fn conv(node: &mut Node) -> Result<TensorId> {
    let (x, stored) = (node.input(0)?, node.input(1)?);
    let filter = node.graph().transpose(stored, &[4, 0, 1, 2, 3])?;
    let sweep = sweep(node, spatial_size(&node.shape(x)?)?, spatial_size(&node.shape(filter)?)?)?;
    apply(node, Conv3d::new(sweep), [x, filter], 2)
}

/// The transpose of the convolution that would make the input from a volume of the given shape. The filter is (depth,
/// height, width, outputs, inputs).
pub(super) fn transposed_conv(node: &mut Node) -> Result<TensorId> {
    let (wanted, stored, x) = (spatial_size(&node.sizes(0)?)?, node.input(1)?, node.input(2)?);
    let filter = node.graph().transpose(stored, &[3, 0, 1, 2, 4])?;
    let (from, window) = (spatial_size(&node.shape(x)?)?, spatial_size(&node.shape(filter)?)?);
    let (mut sweep, mut extra) = (sweep(node, wanted, window)?, [0; 3]);
    for axis in 0..3 {
        let reach = window[axis].saturating_sub(1).saturating_mul(sweep.dilation[axis]).saturating_add(1);
        let full = from[axis].saturating_sub(1).saturating_mul(sweep.stride[axis]).saturating_add(reach);
        let end = sweep.before[axis].saturating_add(wanted[axis]);
        (sweep.after[axis], extra[axis]) = (full.saturating_sub(end), end.saturating_sub(full));
    }
    let mut conv = Conv3d::transposed(sweep);
    conv.transposed = Some(extra);
    apply(node, conv, [x, filter], 3)
}
