//! Element-wise operators, reductions and normalisations.

use bamako_core::{DataType, Element, Multiplier};
use bamako_kernels::{
    Activation, ArgExtreme, AxisSet, Binary, Elementwise, Formula, LocalResponse, Normalization, Normalize, Reduce,
    Reduction, Rounding, Softmax,
};

use super::{
    hard_swish::HardSwish,
    int16::{
        self,
        functions::{approximated, power_of_two},
        is_int16,
    },
};
use crate::{
    TensorId,
    graph::{Cumulative, column, is_quantized, quantization_of},
    import::tflite::{
        error::{Result, invalid},
        node::{Node, options, size},
        schema::ActivationFunctionType,
    },
};

/// A function that is the same in integers on every device, or that takes no quantized input.
pub(super) fn unary(node: &mut Node, formula: impl Into<Formula>) -> Result<TensorId> {
    let x = node.input(0)?;
    node.add(Elementwise::giving(formula, node.output()?), &[x])
}

/// A function that is looked up for quantized tensors.
pub(super) fn unary_lut(node: &mut Node, formula: impl Into<Formula>) -> Result<TensorId> {
    let (x, output) = (node.input(0)?, node.output()?);
    let (formula, input) = (formula.into(), node.info(x)?.element());
    if is_int16(input)
        && is_int16(output)
        && let Some(function) = approximated(formula, quantization_of(input), quantization_of(output))
    {
        return Ok(node.graph().lookup_table(x, output, function)?);
    }
    Ok(node.graph().map(formula, x, output)?)
}

pub(super) fn convert(node: &mut Node) -> Result<TensorId> {
    if let Some(matrix) = node.small_result()? {
        return Ok(matrix);
    }
    let (x, output) = (node.input(0)?, node.output()?);
    let (from, to) = (node.declared(0)?, node.scope.declared(node.operator.outputs[0])?);
    // An int32 tensor's scale is not a part of its type.
    if let ([from_scale], [to_scale]) = (&from.scales[..], &to.scales[..])
        && [from.data_type()?, to.data_type()?].contains(&DataType::I32)
        && !output.data_type().is_float()
        && !node.info(x)?.data_type().is_float()
    {
        let output = Element::quantized(output.data_type(), *to_scale, to.zero_point(0)?)?;
        let stored = node.graph().cast(x, DataType::I32)?;
        let steps = node.graph().with_int(Binary::Sub, stored, from.zero_point(0)?)?;
        return Ok(node.graph().rescale(steps, f64::from(*from_scale) / f64::from(*to_scale), output)?);
    }
    if node.info(x)?.element() == output { Ok(x) } else { unary(node, Formula::Convert(Rounding::Away)) }
}

/// The input, the output's type, and both scales if both are quantized.
fn input_and_scales(node: &mut Node) -> Result<(TensorId, Element, Option<[f32; 2]>)> {
    let (x, output) = (node.input(0)?, node.output()?);
    let elements = [node.info(x)?.element(), output];
    Ok((
        x,
        output,
        elements.into_iter().all(is_quantized).then(|| elements.map(|element| quantization_of(element).scale)),
    ))
}

pub(super) fn leaky_relu(node: &mut Node) -> Result<TensorId> {
    let alpha = options!(node, LeakyReluOptions)?.alpha()?;
    let (x, output, Some([from, to])) = input_and_scales(node)? else {
        return unary(node, Activation::LeakyRelu { alpha });
    };
    let [above, below] = [1.0, alpha].map(|slope| Multiplier::new(f64::from(from) * f64::from(slope) / f64::from(to)));
    Ok(node.graph().lookup_table(x, output, |steps| if steps < 0 { below } else { above }.round_twice(steps))?)
}

pub(super) fn abs(node: &mut Node) -> Result<TensorId> {
    let (x, output, Some([from, to])) = input_and_scales(node)? else { return unary(node, bamako_kernels::Unary::Abs) };
    let factor = Multiplier::new(if is_int16(output) { f64::from(from) / f64::from(to) } else { (from / to).into() });
    Ok(node.graph().lookup_table(x, output, |steps| factor.round_twice(steps.abs()))?)
}

pub(super) fn hard_swish(node: &mut Node) -> Result<TensorId> {
    let (x, output, Some([from, to])) = input_and_scales(node)? else { return unary(node, Activation::HardSwish) };
    let Some(function) = HardSwish::new(from, to).filter(|_| !is_int16(output)) else {
        return unary_lut(node, Activation::HardSwish);
    };
    Ok(node.graph().lookup_table(x, output, |steps| function.at(steps))?)
}

pub(super) fn gelu(node: &mut Node) -> Result<TensorId> {
    let is_approximate = options!(node, GeluOptions)?.approximate()?;
    unary_lut(node, if is_approximate { Activation::GeluTanh } else { Activation::Gelu })
}

pub(super) fn binary(node: &mut Node, function: Binary) -> Result<TensorId> {
    let (operands, output) = ([node.input(0)?, node.input(1)?], node.output()?);
    Ok(node.graph().binary(function, operands, output)?)
}

/// TFLite orders 16-bit tensors by their stored values, whatever their scales are. It tests them for equality in 256ths
/// of a real unit.
pub(super) fn compare(node: &mut Node, function: Binary) -> Result<TensorId> {
    let operands = [node.input(0)?, node.input(1)?];
    if !(is_int16(node.info(operands[0])?.element()) && is_int16(node.info(operands[1])?.element())) {
        return binary(node, function);
    }
    let graph = node.graph();
    let mut comparable = |x: TensorId| {
        if !matches!(function, Binary::Equal | Binary::NotEqual) {
            return graph.cast(x, DataType::I16);
        }
        let (scale, steps) = (quantization_of(graph.info(x)?.element()).scale, graph.subtract_zero_point(x)?);
        let widened = graph.with_int(Binary::Mul, steps, 256)?;
        graph.rescale(widened, scale.into(), DataType::I32.into())
    };
    let operands = [comparable(operands[0])?, comparable(operands[1])?];
    node.add(function, &operands)
}

/// The amount is clamped, so that the top bit is never shifted out.
pub(super) fn right_shift(node: &mut Node) -> Result<TensorId> {
    let (x, bits) = (node.input(0)?, node.input(1)?);
    let most = 8 * node.info(x)?.data_type().size() as i64 - 1;
    let bits = int16::clamp(node.graph(), bits, [0, most])?;
    node.add(Binary::ShiftRight, &[x, bits])
}

fn arithmetic(node: &mut Node, function: Binary, activation: ActivationFunctionType) -> Result<TensorId> {
    let y = binary(node, function)?;
    node.fused_activation(y, activation)
}

/// Where it `may_shift` and all scales are powers of two, TFLite rounds each 16-bit operand to the result's scale first.
fn sum(node: &mut Node, function: Binary, may_shift: bool, activation: ActivationFunctionType) -> Result<TensorId> {
    let (mut operands, output) = ([node.input(0)?, node.input(1)?], node.output()?);
    let exponent = |element: Element| power_of_two(quantization_of(element).scale).filter(|_| is_int16(element));
    let exponents = [node.info(operands[0])?.element(), node.info(operands[1])?.element(), output].map(exponent);
    let graph = node.graph();
    if let (true, [Some(first), Some(second), Some(result)]) = (may_shift, exponents) {
        for (x, own) in operands.iter_mut().zip([first, second]).filter(|&(_, own)| own < result) {
            *x = int16::rounding_shift_right(graph, *x, result - own, output)?;
        }
    }
    let y = graph.binary(function, operands, output)?;
    node.fused_activation(y, activation)
}

pub(super) fn add(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, AddOptions)?;
    sum(node, Binary::Add, options.pot_scale_int16()?, options.fused_activation_function()?)
}

pub(super) fn sub(node: &mut Node) -> Result<TensorId> {
    let options = options!(node, SubOptions)?;
    sum(node, Binary::Sub, options.pot_scale_int16()?, options.fused_activation_function()?)
}

pub(super) fn mul(node: &mut Node) -> Result<TensorId> {
    arithmetic(node, Binary::Mul, options!(node, MulOptions)?.fused_activation_function()?)
}

pub(super) fn div(node: &mut Node) -> Result<TensorId> {
    arithmetic(node, Binary::Div, options!(node, DivOptions)?.fused_activation_function()?)
}

pub(super) fn add_n(node: &mut Node) -> Result<TensorId> {
    let first = node.input(0)?;
    node.inputs()?[1..].iter().try_fold(first, |sum, &term| node.add(Binary::Add, &[sum, term]))
}

/// In the first version of the operator, a vector of conditions picks whole rows.
pub(super) fn select(node: &mut Node, by_rows: bool) -> Result<TensorId> {
    let (mut condition, a, b) = (node.input(0)?, node.input(1)?, node.input(2)?);
    if let (true, &[rows], rank @ 2..) = (by_rows, &node.shape(condition)?[..], node.shape(a)?.rank()) {
        condition = node.reshape(condition, &column(rows, rank - 1))?;
    }
    node.add(Formula::Select, &[condition, a, b])
}

pub(super) fn reduce(node: &mut Node, reduction: Reduction) -> Result<TensorId> {
    let (x, output) = (node.input(0)?, node.output()?);
    let shape = node.shape(x)?;
    let axes = AxisSet::new(node.ints(1)?.into_iter().map(|axis| shape.axis(axis)).collect::<Result<Vec<_>, _>>()?);
    let y = node.graph().reduce(x, Reduce::new(reduction, axes), output)?;
    let kept: Vec<_> = (0..shape.rank()).filter(|&axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
    if options!(node, ReducerOptions)?.keep_dims()? { Ok(y) } else { node.reshape(y, &kept) }
}

pub(super) fn cumulative_sum(node: &mut Node) -> Result<TensorId> {
    let (x, output) = (node.input(0)?, node.output()?);
    let options = options!(node, CumsumOptions)?;
    let sum = Cumulative {
        function: Binary::Add,
        axis: node.axis(1, x)?,
        exclusive: options.exclusive()?,
        reverse: options.reverse()?,
    };
    let graph = node.graph();
    Ok(if is_quantized(output) {
        graph.in_floats(&[x], output, |graph, x| graph.cumulative(sum, x[0]))
    } else {
        graph.cumulative(sum, x)
    }?)
}

pub(super) fn arg_extreme(node: &mut Node, largest: bool) -> Result<TensorId> {
    let x = node.input(0)?;
    let (axis, mut shape) = (node.axis(1, x)?, node.shape(x)?.to_vec());
    shape.remove(axis);
    let mut y = node.add(ArgExtreme::new(axis, largest), &[x])?;
    if node.output()?.data_type() == DataType::I64 {
        y = node.add(Elementwise::giving(Formula::Cast, DataType::I64), &[y])?;
    }
    node.reshape(y, &shape)
}

/// The input, its last axis and the output's type.
fn input_and_last_axis(node: &mut Node) -> Result<(TensorId, usize, Element)> {
    let x = node.input(0)?;
    if !node.info(x)?.element().is_real() {
        return invalid("the input must be a float or quantized tensor");
    }
    Ok((x, node.shape(x)?.axis(-1)?, node.output()?))
}

pub(super) fn softmax(node: &mut Node, logarithm: bool) -> Result<TensorId> {
    let (x, axis, output) = input_and_last_axis(node)?;
    let mut softmax = Softmax::along(axis);
    softmax.logarithm = logarithm;
    softmax.beta = if logarithm { 1.0 } else { options!(node, SoftmaxOptions)?.beta()? };
    let gives_fractions = is_int16(output) && power_of_two(quantization_of(output).scale) == Some(-15);
    let is_short = (1..=int16::softmax::LONGEST_ROW).contains(&node.shape(x)?[axis]);
    if !logarithm && gives_fractions && is_short && is_int16(node.info(x)?.element()) {
        return Ok(int16::softmax::softmax(node.graph(), x, axis, softmax.beta, output)?);
    }
    Ok(node.graph().on_reals(softmax, x, output)?)
}

pub(super) fn l2_normalization(node: &mut Node) -> Result<TensorId> {
    let (x, axis, output) = input_and_last_axis(node)?;
    let normalize = Normalize::new(Normalization::L2, AxisSet::new([axis]), 1e-6);
    let y = node.graph().on_reals(normalize, x, output)?;
    node.fused_activation(y, options!(node, L2NormOptions)?.fused_activation_function()?)
}

pub(super) fn local_response(node: &mut Node) -> Result<TensorId> {
    let (x, axis, output) = input_and_last_axis(node)?;
    let options = options!(node, LocalResponseNormalizationOptions)?;
    let radius = size(options.radius()?)?;
    let response = LocalResponse::new(axis, [radius; 2], options.bias()?, options.alpha()?, options.beta()?);
    Ok(node.graph().on_reals(response, x, output)?)
}
