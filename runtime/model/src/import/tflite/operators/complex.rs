//! The Fourier transform, and what takes its complex result back to real numbers.
//!
//! A complex tensor is held as its two parts, which are views of the transform's result. An operator that only moves
//! values is applied to each part. Any other refuses the type, and so does a model's input or output.

use bamako_kernels::{Binary, Fft, Unary};

use crate::{
    TensorId,
    import::tflite::{
        error::{Result, invalid, unsupported},
        names,
        node::Node,
        scope::Parts,
    },
};

/// These move the values of their first input, and their other inputs are settings.
const MOVEMENTS: [&str; 7] = ["EXPAND_DIMS", "GATHER", "RESHAPE", "SLICE", "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE"];

/// Adds an operator whose one output is complex.
pub(in crate::import::tflite) fn import(node: &mut Node, map: impl FnOnce(&mut Node) -> Result<Parts>) -> Result<()> {
    let parts = map(node)?;
    let [number] = node.operator.outputs[..] else { return invalid("it gives one output") };
    match &*names::tensor_type(node.scope.declared(number)?.type_code) {
        "complex64" => _ = node.scope.complex.insert(number, parts),
        other => return unsupported(format!("a complex result as {other}")),
    }
    Ok(())
}

/// Whether the operator only moves complex values.
pub(in crate::import::tflite) fn is_moved(node: &Node) -> bool {
    MOVEMENTS.contains(&&*node.operator.name) && first_input(node).is_some()
}

/// Applies such an operator's mapping to each part.
pub(in crate::import::tflite) fn moved(node: &mut Node, map: fn(&mut Node) -> Result<TensorId>) -> Result<Parts> {
    let ([real, imaginary], number) = (parts(node)?, node.operator.inputs[0]);
    let mut apply = |part| {
        node.scope.set(number, Some(part));
        let result = map(node);
        node.scope.unset(number);
        result
    };
    Ok([apply(real)?, apply(imaginary)?])
}

pub(super) fn rfft2d(node: &mut Node) -> Result<Parts> {
    let x = node.input(0)?;
    let (shape, lengths) = (node.shape(x)?, node.sizes(1)?);
    let (&[.., given_height, _], &[height, width]) = (&shape[..], &lengths[..]) else {
        return invalid("the input must have at least two axes, and there must be a length for the last two");
    };
    let rank = shape.rank();
    let (mut across, mut down) = (Fft::along(rank - 1), Fft::along(rank - 2));
    (across.length, across.one_sided, down.length) = (Some(width), true, Some(height));
    let reals = node.reshape(x, &[&shape[..], &[1]].concat())?;
    let mut spectra = node.add(across, &[reals])?;
    // The converter writes a transform along one axis as this one, with a height of 1.
    if [given_height, height] != [1, 1] {
        spectra = node.add(down, &[spectra])?;
    }
    Ok([node.graph().pick(spectra, rank, 0)?, node.graph().pick(spectra, rank, 1)?])
}

/// The real part for 0, and the imaginary one for 1.
pub(super) fn part(node: &mut Node, index: usize) -> Result<TensorId> {
    Ok(parts(node)?[index])
}

pub(super) fn magnitude(node: &mut Node) -> Result<TensorId> {
    let [real, imaginary] = parts(node)?;
    let squares = [node.add(Binary::Mul, &[real, real])?, node.add(Binary::Mul, &[imaginary, imaginary])?];
    let power = node.add(Binary::Add, &squares)?;
    node.add(Unary::Sqrt, &[power])
}

fn first_input(node: &Node) -> Option<Parts> {
    node.scope.complex.get(node.operator.inputs.first()?).copied()
}

fn parts(node: &mut Node) -> Result<Parts> {
    // A complex tensor from elsewhere is refused by the name of its type.
    first_input(node).map_or_else(|| node.input(0).and_then(|_| invalid("the input must be complex")), Ok)
}
