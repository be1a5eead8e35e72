//! Matrix products.

use bamako_kernels::{AxisSet, Binary, FullyConnected, Reduce, Reduction};

use super::conv::bias_and_scales;
use crate::{
    Error, TensorId,
    import::onnx::{Node, invalid, require, unsupported},
};

pub fn matmul(n: &mut Node) -> Result<TensorId, Error> {
    product(n, n.input(0)?, n.input(1)?, None)
}

pub fn gemm(n: &mut Node) -> Result<TensorId, Error> {
    require(n.input_with_shape(1)?.1.rank() == 2, "the second operand must be a matrix")?;
    let mut side = |index, name| {
        let (x, shape) = n.input_with_shape(index)?;
        let (true, Some(rows)) = (n.attributes.flag(name, false), shape.rank().checked_sub(2)) else { return Ok(x) };
        n.transpose(x, &(0..rows).chain([rows + 1, rows]).collect::<Vec<_>>())
    };
    let (a, b) = (side(0, "transA")?, side(1, "transB")?);
    let [alpha, beta] = ["alpha", "beta"].map(|name| n.attributes.float(name).unwrap_or(1.0));
    if n.quantized_result.is_some() {
        return product(n, a, b, n.optional(2));
    }
    if !n.data_type(a)?.is_float() && [alpha, beta].iter().any(|factor| factor.fract() != 0.0) {
        return Err(unsupported("integers cannot be scaled by a fraction"));
    }
    let scaled = |n: &mut Node, x, factor| if factor == 1.0 { Ok(x) } else { n.with(Binary::Mul, x, factor) };
    let result = product(n, a, b, None)?;
    let result = scaled(n, result, alpha)?;
    let Some(addend) = n.optional(2).filter(|_| beta != 0.0) else { return Ok(result) };
    let addend = scaled(n, addend, beta)?;
    n.add(Binary::Add, &[result, addend])
}

/// `a` times `b`. Only a node on integers has a bias here; compiling folds that of floats.
fn product(n: &mut Node, a: TensorId, b: TensorId, bias: Option<TensorId>) -> Result<TensorId, Error> {
    if n.quantized_result.is_none() {
        return n.graph().matmul(a, b);
    }
    let (shape, weights) = (n.shape(a)?, n.transpose(b, &[1, 0])?);
    let (&depth, leading) = shape.split_last().ok_or_else(|| invalid("a scalar has no matrix product"))?;
    let outputs = n.shape(weights)?[0];
    // Axes with run-time lengths could not be parted again.
    let rows = if n.graph().has_lengths(a) { a } else { n.reshape(a, &[leading.iter().product(), depth])? };
    let mut operands = vec![rows, weights];
    operands.extend(bias_and_scales(n, bias, outputs)?);
    let mut layer = FullyConnected::default();
    (layer.output, layer.round_once) = (n.quantized_result, true);
    let rows = n.add(layer, &operands)?;
    n.reshape(rows, &[leading, &[outputs]].concat())
}

/// A vector with a value for each row of a matrix, shaped to broadcast over it.
pub fn as_column(n: &mut Node, x: TensorId) -> Result<TensorId, Error> {
    if let [rows @ 2..=usize::MAX] = *n.shape(x)? { n.reshape(x, &[rows, 1]) } else { Ok(x) }
}

const MAX_TERMS: usize = 16;

/// A tensor whose axes have letters.
struct Term {
    tensor: TensorId,
    letters: Vec<u8>,
}

pub fn einsum(n: &mut Node) -> Result<TensorId, Error> {
    let equation = n.attributes.text("equation").unwrap_or_default().replace(' ', "");
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(left, right)| (left, Some(right)));
    require(left.split(',').count() == n.inputs.len(), "the equation must have a term for each input")?;
    if n.inputs.len() > MAX_TERMS {
        return Err(unsupported(format!("more than {MAX_TERMS} terms are not supported")));
    }
    // The axes of an ellipsis are named by digits, counted from its end.
    let spelled = |term: &str, hidden: usize| term.replace("...", &"543210"[6 - hidden..]).into_bytes();
    let (mut terms, mut most_hidden) = (Vec::new(), 0);
    for (term, tensor) in left.split(',').zip(n.all_inputs()?) {
        let rank = n.shape(tensor)?.rank();
        let hidden = rank.saturating_sub(spelled(term, 0).len());
        let letters = spelled(term, hidden);
        require(letters.len() == rank, "each axis must have a letter")?;
        if (0..rank).any(|axis| letters[..axis].contains(&letters[axis])) {
            return Err(unsupported("diagonals are not supported"));
        }
        most_hidden = most_hidden.max(hidden);
        terms.push(Term { tensor, letters });
    }
    let once = (b'A'..=b'z').filter(|&letter| left.bytes().filter(|&other| other == letter).count() == 1);
    let wanted = right.map_or_else(
        || spelled("...", most_hidden).into_iter().chain(once).collect(),
        |term| spelled(term, most_hidden),
    );

    let mut total = terms.pop().ok_or_else(|| invalid("there is no input"))?;
    while let Some(next) = terms.pop() {
        let needed = |letter: &u8| wanted.contains(letter) || terms.iter().any(|term| term.letters.contains(letter));
        total = contract(n, &next, &total, &needed)?;
    }
    permuted_and_summed(n, &total, &wanted)
}

/// One batched matrix product that sums over the letters which both have and nothing later needs.
fn contract(n: &mut Node, a: &Term, b: &Term, needed: &dyn Fn(&u8) -> bool) -> Result<Term, Error> {
    let select = |term: &Term, other: &Term, shared: bool, kept: bool| -> Vec<u8> {
        term.letters.iter().filter(|it| other.letters.contains(it) == shared && needed(it) == kept).copied().collect()
    };
    let (batch, summed) = (select(a, b, true, true), select(a, b, true, false));
    let (rows, columns) = (select(a, b, false, true), select(b, a, false, true));
    let mut matrices = |term, down: &[u8], across: &[u8]| {
        let tensor = permuted_and_summed(n, term, &[&batch, down, across].concat())?;
        let shape = n.shape(tensor)?;
        let (leading, matrix) = shape.split_at(batch.len());
        let (down, across) = matrix.split_at(down.len());
        let flat = n.reshape(tensor, &[leading, &[down.iter().product(), across.iter().product()]].concat())?;
        Ok::<_, Error>((flat, down.to_vec(), across.to_vec()))
    };
    let ((left, height, depth), (right, other_depth, width)) =
        (matrices(a, &rows, &summed)?, matrices(b, &summed, &columns)?);
    if depth != other_depth {
        return Err(unsupported("axes that are summed over cannot be broadcast"));
    }
    let flat = n.graph().matmul(left, right)?;
    let tensor = n.reshape(flat, &[&n.shape(flat)?[..batch.len()], &height, &width].concat())?;
    Ok(Term { tensor, letters: [batch, rows, columns].concat() })
}

/// The term with the axes `wanted`, in that order, summed over its others.
fn permuted_and_summed(n: &mut Node, term: &Term, wanted: &[u8]) -> Result<TensorId, Error> {
    let kept = wanted.iter().map(|letter| term.letters.iter().position(|other| other == letter));
    let mut order = kept.collect::<Option<Vec<_>>>().ok_or_else(|| invalid("a letter of the result is in no input"))?;
    order.extend((0..term.letters.len()).filter(|&axis| !wanted.contains(&term.letters[axis])));
    let x = n.transpose(term.tensor, &order)?;
    if order.len() == wanted.len() {
        return Ok(x);
    }
    let sum = n.add(Reduce::new(Reduction::Sum, AxisSet::new(wanted.len()..order.len())), &[x])?;
    n.reshape(sum, &n.shape(x)?[..wanted.len()])
}
