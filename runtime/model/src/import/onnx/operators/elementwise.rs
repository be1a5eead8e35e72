//! Arithmetic, logic, activations and casts.

use bamako_kernels::{Activation, Binary, Elementwise, Formula, Op, Unary, Value};

use crate::{
    DataType, Error, TensorId,
    import::onnx::{Node, invalid, tensors, unsupported},
};

pub fn unary(n: &mut Node, op: impl Into<Op>) -> Result<TensorId, Error> {
    n.add(op, &n.all_inputs()?)
}

pub fn binary(n: &mut Node, function: Binary) -> Result<TensorId, Error> {
    let mut op = Elementwise::from(function);
    op.output = n.quantized_result;
    n.add(op, &n.all_inputs()?)
}

pub fn variadic(n: &mut Node, function: Binary) -> Result<TensorId, Error> {
    let inputs = n.all_inputs()?;
    inputs[1..].iter().try_fold(inputs[0], |total, &next| n.add(function, &[total, next]))
}

pub fn mean(n: &mut Node) -> Result<TensorId, Error> {
    let sum = variadic(n, Binary::Add)?;
    n.with(Binary::Div, sum, n.inputs.len() as f32)
}

pub fn modulo(n: &mut Node) -> Result<TensorId, Error> {
    binary(n, if n.attributes.flag("fmod", false) { Binary::Rem } else { Binary::FloorRem })
}

pub fn pow(n: &mut Node) -> Result<TensorId, Error> {
    let (base, exponent) = (n.input(0)?, n.input(1)?);
    let data_type = n.data_type(base)?;
    if n.shape(exponent)?.rank() == 0 && n.short_list(exponent).is_some_and(|values| values[0].float() == 2.0) {
        return n.add(Binary::Mul, &[base, base]);
    }
    if !data_type.is_float() && n.data_type(exponent)?.is_float() {
        return Err(unsupported("an integer's power of a float is not supported"));
    }
    let exponent = n.cast(exponent, if data_type.is_float() { DataType::F32 } else { data_type })?;
    n.add(Binary::Pow, &[base, exponent])
}

pub fn bitwise_not(n: &mut Node) -> Result<TensorId, Error> {
    n.with(Binary::Xor, n.input(0)?, -1.0)
}

/// A model asks for this in float64 to keep the last digits of its argument, and fp32 may round that to the pole.
pub fn log1p(n: &mut Node) -> Result<TensorId, Error> {
    if n.importer.has_float64 {
        return Err(unsupported("it would lose its precision in a model of float64, which is computed in fp32"));
    }
    unary(n, Unary::Log1p)
}

pub fn bit_shift(n: &mut Node) -> Result<TensorId, Error> {
    let directions = [("", None), ("LEFT", Some(Binary::ShiftLeft)), ("RIGHT", Some(Binary::ShiftRight))];
    binary(n, n.attributes.choice("direction", &directions)?.ok_or_else(|| invalid("`direction` is missing"))?)
}

pub fn select(n: &mut Node) -> Result<TensorId, Error> {
    n.add(Formula::Select, &n.all_inputs()?)
}

pub fn is_nan(n: &mut Node) -> Result<TensorId, Error> {
    n.add(Binary::NotEqual, &[n.input(0)?; 2])
}

pub fn is_inf(n: &mut Node) -> Result<TensorId, Error> {
    let mut equals = |name, infinity| {
        // Nothing equals NaN.
        n.with(Binary::Equal, n.input(0)?, if n.attributes.flag(name, true) { infinity } else { f32::NAN })
    };
    let sides = [equals("detect_negative", f32::NEG_INFINITY)?, equals("detect_positive", f32::INFINITY)?];
    n.add(Binary::Or, &sides)
}

/// The activation of this name, with ONNX's defaults for the parameters that `parameter` does not give.
pub fn activation_named(name: &str, mut parameter: impl FnMut(&str) -> Option<f32>) -> Result<Activation, Error> {
    let mut or = |name, default| parameter(name).unwrap_or(default);
    Ok(match name.to_ascii_lowercase().as_str() {
        "affine" => Activation::Linear { alpha: or("alpha", 1.0), beta: or("beta", 0.0) },
        "elu" => Activation::Elu { alpha: or("alpha", 1.0) },
        "hardsigmoid" => Activation::HardSigmoid { alpha: or("alpha", 0.2), beta: or("beta", 0.5) },
        "leakyrelu" => Activation::LeakyRelu { alpha: or("alpha", 0.01) },
        "relu" => Activation::Relu,
        "scaledtanh" => Activation::Tanh { alpha: or("alpha", 1.0), beta: or("beta", 1.0) },
        "selu" => Activation::Selu { alpha: or("alpha", 1.673_263_2), gamma: or("gamma", 1.050_701) },
        "sigmoid" => Activation::Sigmoid,
        "softplus" => Activation::Softplus,
        "swish" => Activation::Swish { beta: or("alpha", 1.0) },
        "tanh" => Activation::Tanh { alpha: 1.0, beta: 1.0 },
        _ => return Err(unsupported(format!("the activation `{name}` is not supported"))),
    })
}

pub fn activation(n: &mut Node) -> Result<TensorId, Error> {
    let activation = match &*n.source.op_type {
        "Gelu" => n.attributes.choice("approximate", &[("none", Activation::Gelu), ("tanh", Activation::GeluTanh)])?,
        name => activation_named(name, |name| n.attributes.float(name))?,
    };
    unary(n, activation)
}

pub fn celu(n: &mut Node) -> Result<TensorId, Error> {
    let (x, alpha) = (n.input(0)?, n.attributes.float("alpha").unwrap_or(1.0));
    let scaled = n.with(Binary::Div, x, alpha)?;
    let curve = n.add(Unary::Expm1, &[scaled])?;
    let (below, positive) = (n.with(Binary::Mul, curve, alpha)?, n.with(Binary::Greater, x, 0.0)?);
    n.add(Formula::Select, &[positive, x, below])
}

pub fn mish(n: &mut Node) -> Result<TensorId, Error> {
    let soft = unary(n, Unary::Softplus)?;
    let gate = n.add(Unary::Tanh, &[soft])?;
    n.add(Binary::Mul, &[n.input(0)?, gate])
}

pub fn softsign(n: &mut Node) -> Result<TensorId, Error> {
    let size = unary(n, Unary::Abs)?;
    let divisor = n.with(Binary::Add, size, 1.0)?;
    n.add(Binary::Div, &[n.input(0)?, divisor])
}

pub fn thresholded_relu(n: &mut Node) -> Result<TensorId, Error> {
    let x = n.input(0)?;
    let above = n.with(Binary::Greater, x, n.attributes.float("alpha").unwrap_or(1.0))?;
    or_zero(n, above, x)
}

pub fn shrink(n: &mut Node) -> Result<TensorId, Error> {
    let (x, data_type) = (n.cast(n.input(0)?, DataType::F32)?, n.data_type(n.input(0)?)?);
    let (size, sign) = (n.add(Unary::Abs, &[x])?, n.add(Unary::Sign, &[x])?);
    let outside = n.with(Binary::Greater, size, n.attributes.float("lambd").unwrap_or(0.5))?;
    let pull = n.with(Binary::Mul, sign, n.attributes.float("bias").unwrap_or(0.0))?;
    let pulled = n.add(Binary::Sub, &[x, pull])?;
    let result = or_zero(n, outside, pulled)?;
    n.cast(result, data_type)
}

/// `x` where `condition` holds, and 0 elsewhere.
pub fn or_zero(n: &mut Node, condition: TensorId, x: TensorId) -> Result<TensorId, Error> {
    let data_type = n.data_type(x)?;
    let zero = n.graph().scalar(data_type, Value::Int(0))?;
    n.add(Formula::Select, &[condition, x, zero])
}

pub fn clip(n: &mut Node) -> Result<TensorId, Error> {
    let mut x = n.input(0)?;
    let fixed = |index, name, default| match n.optional(index) {
        Some(bound) => n.short_list(bound).filter(|values| values.len() == 1).map(|values| values[0].float()),
        None => Some(n.attributes.float(name).unwrap_or(default)),
    };
    if n.info(x)?.element().is_real()
        && let (Some(min), Some(max)) = (fixed(1, "min", f32::NEG_INFINITY), fixed(2, "max", f32::INFINITY))
    {
        return n.add(Activation::Clamp { min, max }, &[x]);
    }
    for (index, function) in [(1, Binary::Max), (2, Binary::Min)] {
        if let Some(bound) = n.optional(index) {
            let bound = n.reshape(bound, &[])?;
            x = n.add(function, &[x, bound])?;
        }
    }
    Ok(x)
}

/// These bear only on 8-bit floats.
const CAST_SETTINGS: &[&str] = &["saturate", "round_mode"];

pub fn cast(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(CAST_SETTINGS);
    let (x, to) = (n.input(0)?, n.attributes.int("to").ok_or_else(|| invalid("`to` is missing"))?);
    n.cast(x, tensors::data_type(to)?)
}

pub fn cast_like(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(CAST_SETTINGS);
    n.cast(n.input(0)?, n.data_type(n.input(1)?)?)
}

pub fn dropout(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["ratio", "seed"]);
    if n.scalar(2)?.is_some_and(|training| training.int() != 0) && n.scalar(1)?.is_none_or(|ratio| ratio.float() != 0.0)
    {
        return Err(unsupported("training is not supported"));
    }
    let (x, shape) = n.input_with_shape(0)?;
    let mask_type = if n.opset() < 10 { n.data_type(x)? } else { DataType::Bool };
    let mask = n.graph().filled(&shape, mask_type, Value::Int(1))?;
    let extents = n.extents(x)?;
    let mask = n.graph().with_extents(mask, &extents)?;
    n.set_output(1, mask)?;
    Ok(x)
}
