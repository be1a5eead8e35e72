//! Operators that are a standard one with element-wise work around it.

use bamako_kernels::{Activation, Binary};

use crate::{
    Error, TensorId,
    import::onnx::{
        Node, invalid,
        operators::{conv, elementwise::activation_named, matrices},
    },
};

/// `x` plus the input with this index, if the node has it.
pub fn plus_input(n: &mut Node, x: TensorId, index: usize) -> Result<TensorId, Error> {
    n.optional(index).map_or(Ok(x), |addend| n.add(Binary::Add, &[x, addend]))
}

pub fn biased(n: &mut Node, activation: Activation) -> Result<TensorId, Error> {
    let x = plus_input(n, n.input(0)?, 1)?;
    n.add(activation, &[x])
}

pub fn quick_gelu(n: &mut Node) -> Result<TensorId, Error> {
    n.add(Activation::Swish { beta: n.attributes.float("alpha").unwrap_or(1.702) }, &[n.input(0)?])
}

pub fn conv(n: &mut Node) -> Result<TensorId, Error> {
    let image = conv::conv(n)?;
    let sum = plus_input(n, image, 3)?;
    let given = n.attributes.floats("activation_params").unwrap_or_default();
    activated(n, sum, [0, 1].map(|index| given.get(index).copied()))
}

pub fn gemm(n: &mut Node) -> Result<TensorId, Error> {
    let product = matrices::gemm(n)?;
    let [alpha, beta, gamma] =
        ["activation_alpha", "activation_beta", "activation_gamma"].map(|name| n.attributes.float(name));
    activated(n, product, [alpha, beta.or(gamma)])
}

/// Applies the attribute `activation`, whose parameters are given in their order.
fn activated(n: &mut Node, x: TensorId, [first, second]: [Option<f32>; 2]) -> Result<TensorId, Error> {
    let activation = match (n.attributes.text("activation").unwrap_or_default(), first.zip(second)) {
        ("", _) => return Ok(x),
        ("Clip", Some((min, max))) => Activation::Clamp { min, max },
        ("Clip", None) => return Err(invalid("`Clip` needs both of its bounds")),
        ("HardSwish", _) => Activation::HardSwish,
        (name, _) => activation_named(name, |parameter| if parameter == "alpha" { first } else { second })?,
    };
    n.add(activation, &[x])
}

pub fn matmul(n: &mut Node) -> Result<TensorId, Error> {
    let mut side = |index: usize, transposes: &str, moves_rows: &str| {
        let (x, shape) = n.input_with_shape(index)?;
        let [transposes, moves_rows] = [transposes, moves_rows].map(|name| n.attributes.flag(name, false));
        let Some(rows) = shape.rank().checked_sub(2).filter(|_| transposes || moves_rows) else { return Ok(x) };
        let mut order: Vec<_> = (0..shape.rank()).collect();
        // The rows are then the first axis, ahead of the batch.
        order[..=rows].rotate_left(moves_rows.into());
        order[rows..].rotate_left(transposes.into());
        n.transpose(x, &order)
    };
    let (a, b) = (side(0, "transA", "transBatchA")?, side(1, "transB", "transBatchB")?);
    let product = n.graph().matmul(a, b)?;
    let alpha = n.attributes.float("alpha").filter(|&alpha| alpha != 1.0);
    alpha.map_or(Ok(product), |alpha| n.with(Binary::Mul, product, alpha))
}
