//! Products of bytes that give their `I32` sums.
//!
//! With constant weights they run on the 8-bit kernels, which take one constant zero point for each side. Any other is
//! taken off afterwards, in the kernel's tail. For inputs `x` and weights `w` with the zero points `a` and `b`:
//!
//! `sum((x - a) w) = sum(x w) - a sum(w)`, where `sum(w)` is a constant for each output channel, and
//! `sum((x - a)(w - b)) = sum((x - a) w) - b sum(x - a)`, where the last sum is a second product, with ones.

use bamako_core::{Border, Element};
use bamako_kernels::{AxisSet, Binary, Conv2d, FullyConnected, Gather, Pad, Padding, Reduce, Reduction, Value};

use super::{
    conv::{WindowAxis, as_image, filter, has_sized_plane, like_input, pair, sweep},
    matrices::as_column,
};
use crate::{
    DataType, Error, TensorId,
    graph::column,
    import::onnx::{Node, require, unsupported},
};

/// One side of a product.
#[derive(Clone, Copy)]
pub struct Integers {
    pub values: TensorId,
    pub zero: Option<TensorId>,
}

impl Integers {
    /// From the node's inputs with these indices.
    pub fn of(n: &Node, values: usize, zero: usize) -> Result<Self, Error> {
        Ok(Self { values: n.input(values)?, zero: n.optional(zero) })
    }

    fn are_bytes(self, n: &Node) -> Result<bool, Error> {
        let (data_type, zero) = (n.data_type(self.values)?, self.zero.unwrap_or(self.values));
        Ok(matches!(data_type, DataType::I8 | DataType::U8) && n.data_type(zero)? == data_type)
    }

    /// Moves a zero point that is one constant into the type of the values, where the kernels look for it.
    fn absorbing_zero(self, n: &mut Node) -> Result<Self, Error> {
        let Some(zero) = self.zero.and_then(|zero| n.uniform(zero)) else { return Ok(self) };
        let element = Element::quantized(n.data_type(self.values)?, 1.0, zero.int() as i32)?;
        Ok(Self { values: if zero.int() == 0 { self.values } else { n.cast(self.values, element)? }, zero: None })
    }
}

pub fn matmul(n: &mut Node) -> Result<TensorId, Error> {
    integer_product(n, Integers::of(n, 0, 2)?, Integers::of(n, 1, 3)?)
}

/// The matrix product of two sides. The left may have a zero point for each row, and the right for each column.
pub fn integer_product(n: &mut Node, mut a: Integers, b: Integers) -> Result<TensorId, Error> {
    a.zero = a.zero.map(|zero| as_column(n, zero)).transpose()?;
    let (left, right) = (n.shape(a.values)?, n.shape(b.values)?);
    let is_layer = n.is_constant(b.values) && right.rank() == 2 && (1..=4).contains(&left.rank());
    if !(is_layer && a.are_bytes(n)? && b.are_bytes(n)?) {
        let (a, b) = (centred(n, a)?, centred(n, b)?);
        return n.graph().matmul(a, b);
    }
    if let Some(zero) = a.zero {
        let shape = n.shape(zero)?;
        let fits = shape.last().is_none_or(|&last| last == 1) && left.broadcast(&shape) == Ok(left);
        require(fits, "the first operand needs one zero point, or one for each row")?;
    }
    let a = Integers { values: row_major(n, a.values)?, ..a }.absorbing_zero(n)?;
    let weights = Integers { values: n.transpose(b.values, &[1, 0])?, ..b };
    let mut layer = FullyConnected::default();
    layer.output = Some(DataType::I32.into());
    Product { groups: 1, pixel_axes: 0, multiply: &|n, operands| n.add(layer, operands) }.sums(n, a, weights)
}

pub fn conv(n: &mut Node) -> Result<TensorId, Error> {
    let (weights, window, groups) = filter(n)?;
    let (mut x, weights) = (Integers::of(n, 0, 2)?, Integers { values: as_image(n, weights)?, zero: n.optional(3) });
    require(x.are_bytes(n)? && weights.are_bytes(n)?, "each operand and its zero point must be of one 8-bit type")?;
    if let Some(zero) = x.zero {
        require(n.shape(zero)?.elements() == 1, "the image must have one zero point")?;
        x.zero = Some(if n.importer.fitted.contains_key(&zero) { zero } else { n.reshape(zero, &[])? });
    }
    let (window_axes, mode) = WindowAxis::padded(n, &window)?;
    if mode.is_same() && has_sized_plane(n)? && window_axes.iter().any(|axis| axis.stride > 1) {
        return Err(unsupported("`auto_pad` with a stride needs an image whose size is known while compiling"));
    }
    let mut conv = Conv2d::new(sweep(pair(&window_axes, WindowAxis::FLAT)?));
    (conv.groups, conv.output) = (groups, Some(DataType::I32.into()));

    x = x.absorbing_zero(n)?;
    // The kernel can pad only with a constant.
    if let Some(zero) = x.zero.filter(|_| conv.sweep.padding != Border::default()) {
        x.values = padded_with(n, x.values, zero, &window_axes)?;
        conv.sweep.padding = Border::default();
    }
    let image = as_image(n, x.values)?;
    let pixels = n.transpose(image, &[0, 2, 3, 1])?;
    let pixels = row_major(n, pixels)?;
    x.values = n.transpose(pixels, &[0, 3, 1, 2])?;
    let product = Product { groups, pixel_axes: 2, multiply: &|n, operands| n.graph().conv2d(conv, operands) };
    let sums = product.sums(n, x, weights)?;
    like_input(n, sums)
}

/// Gives the sums for an input and a filter.
type Multiply<'a> = dyn Fn(&mut Node, &[TensorId]) -> Result<TensorId, Error> + 'a;

/// A layer whose filter has its output channels first.
struct Product<'a> {
    groups: usize,
    /// How many axes of the result follow its channels.
    pixel_axes: usize,
    multiply: &'a Multiply<'a>,
}

impl Product<'_> {
    fn sums(&self, n: &mut Node, x: Integers, weights: Integers) -> Result<TensorId, Error> {
        let shape = n.shape(weights.values)?;
        let zeros = weights.zero.map_or(Ok(1), |zero| n.shape(zero).map(|shape| shape.elements()))?;
        require(zeros == 1 || zeros == shape[0], "the weights need one zero point, or one for each output channel")?;
        let weights = weights.absorbing_zero(n)?;
        let sums = self.with_centred_input(n, x, weights.values)?;
        let Some(zero) = weights.zero else { return Ok(sums) };

        let ones = n.graph().filled(&shape.with_extent(0, self.groups)?, DataType::I8, Value::Int(1))?;
        let mut inputs = self.with_centred_input(n, x, ones)?;
        if self.groups > 1 {
            let group = |channel: usize| Value::Int((channel / (shape[0] / self.groups)) as i64);
            let groups = n.graph().generate(&[shape[0]], DataType::I32, group)?;
            inputs = n.add(Gather::along(1), &[inputs, groups])?;
        }
        let zero = n.reshape(zero, &column(zeros, self.pixel_axes))?;
        less_product(n, sums, zero, inputs)
    }

    fn with_centred_input(&self, n: &mut Node, x: Integers, filter: TensorId) -> Result<TensorId, Error> {
        let sums = (self.multiply)(n, &[x.values, filter])?;
        let Some(zero) = x.zero else { return Ok(sums) };
        let info = n.info(filter)?;
        let (outputs, depth) = (info.shape()[0], info.shape()[1..].iter().product::<usize>());
        let stored = n.add(Reduce::new(Reduction::Sum, AxisSet::new(1..info.rank())), &[filter])?;
        let stored = n.reshape(stored, &column(outputs, self.pixel_axes))?;
        let excess = info.quantization().map_or(0, |it| it.zero_point.wrapping_mul(depth as i32));
        let excess = n.graph().scalar(DataType::I32, Value::Int(excess.into()))?;
        let totals = n.add(Binary::Sub, &[stored, excess])?;
        less_product(n, sums, zero, totals)
    }
}

/// `sums - zero * totals`.
fn less_product(n: &mut Node, sums: TensorId, zero: TensorId, totals: TensorId) -> Result<TensorId, Error> {
    // A fitted zero point is read where it was found, which spares the launch that would make it a byte.
    let zero = n.importer.fitted.get(&zero).map_or(zero, |fitted| fitted.zero);
    let zero = n.cast(zero, DataType::I32)?;
    let excess = n.add(Binary::Mul, &[zero, totals])?;
    n.add(Binary::Sub, &[sums, excess])
}

/// The values less their zero point, in `I32`.
fn centred(n: &mut Node, side: Integers) -> Result<TensorId, Error> {
    let values = n.cast(side.values, DataType::I32)?;
    let Some(zero) = side.zero else { return Ok(values) };
    let zero = n.cast(zero, DataType::I32)?;
    n.add(Binary::Sub, &[values, zero])
}

/// An image with a zero point that each run decides as its padding.
fn padded_with(n: &mut Node, x: TensorId, zero: TensorId, window_axes: &[WindowAxis]) -> Result<TensorId, Error> {
    let mut pad = Pad::new(Default::default(), Default::default(), Padding::Constant(Value::Int(0)));
    for (axis, window_axis) in (2..).zip(window_axes) {
        [pad.before[axis], pad.after[axis]] = window_axis.padding;
    }
    // A real 0 becomes the zero point, so one launch can both pad and quantize.
    if let Some(fitted) = n.importer.fitted.get(&zero).copied().filter(|fitted| fitted.integers == x) {
        let padded = n.add(pad, &[fitted.reals])?;
        return fitted.quantize(n, padded);
    }
    let flipped = n.add(Binary::Xor, &[x, zero])?;
    let padded = n.add(pad, &[flipped])?;
    n.add(Binary::Xor, &[padded, zero])
}

/// `x`, laid out with no gaps. Only then do the kernels multiply whole words of bytes, and keep their weights as bytes.
///
/// No other layout can be seen as a vector, so placement has the producer write this one.
fn row_major(n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
    let (shape, extents, whole) = (n.shape(x)?, n.extents(x)?, n.graph().padded(x)?);
    let vector = n.reshape(whole, &[shape.elements()])?;
    let whole = n.reshape(vector, &shape)?;
    n.graph().with_extents(whole, &extents)
}
