//! Operators on tensors of more than six dimensions, as RAFT's upsampling and windowed attention make them.
//!
//! Neighbouring axes that an operator treats alike are one axis to it. So each mapping here merges those, applies the
//! ordinary operator, and gives the result its full shape again.

use bamako_core::MAX_RANK;
use bamako_kernels::View;

use super::Mapping;
use crate::{
    Error, Shape, TensorId,
    import::onnx::{Node, Value, invalid, node::axes, require, structures::element_count, unsupported},
};

/// Their ordinary mappings take any rank.
const ANY_RANK: &str = "Expand Flatten Reshape Shape Size Slice Squeeze Transpose Unsqueeze";
/// They work along the one axis that their attribute `axis` names.
const ALONG_AXIS: &str = "ArgMax ArgMin Concat Gather Hardmax LogSoftmax Softmax Split";
const ELEMENTWISE: &str = "
    Abs Add And BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast Ceil Celu Clip Cos Div Elu Equal Erf Exp Floor
    Gelu Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul
    Neg Not Or PRelu Pow Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum Swish Tan Tanh Where
    Xor";

pub fn mapping(operator: &str) -> Option<Mapping> {
    let is_among = |list: &str| list.split_whitespace().any(|name| name == operator);
    if is_among(ANY_RANK) || operator.starts_with("Reduce") {
        Some(|n| {
            let settings: Vec<_> = n.inputs.iter().skip(1).flatten().copied().collect();
            n.importer.require_tensors(&settings, "as a setting")?;
            apply_ordinary(n)
        })
    } else if is_among(ALONG_AXIS) {
        Some(along_axis)
    } else {
        is_among(ELEMENTWISE).then_some(elementwise)
    }
}

fn apply_ordinary(n: &mut Node) -> Result<TensorId, Error> {
    n.importer.mapping(n.source)?(n)
}

/// The runs of neighbouring axes with equal keys. Axes of one element belong to none.
pub fn runs<Key: PartialEq>(extents: &[usize], key: impl Fn(usize) -> Key) -> Result<Vec<Vec<usize>>, Error> {
    let long: Vec<_> = (0..extents.len()).filter(|&axis| extents[axis] != 1).collect();
    let runs: Vec<_> = long.chunk_by(|&a, &b| key(a) == key(b)).map(<[_]>::to_vec).collect();
    if runs.len() > MAX_RANK { Err(too_many(extents.len())) } else { Ok(runs) }
}

fn too_many(rank: usize) -> Error {
    unsupported(format!("its {rank} dimensions cannot be merged into {MAX_RANK}"))
}

/// The extent of each run.
pub fn merged(extents: &[usize], runs: &[Vec<usize>]) -> Vec<usize> {
    runs.iter().map(|run| run.iter().map(|&axis| extents[axis]).product()).collect()
}

/// The shape that several broadcast to, and each of them with merged axes that broadcast alike.
fn broadcast(shapes: &[Vec<usize>]) -> Result<(Vec<usize>, Vec<Vec<usize>>), Error> {
    let rank = shapes.iter().map(Vec::len).max().unwrap_or(0);
    let shapes: Vec<_> = shapes.iter().map(|shape| [&vec![1; rank - shape.len()], &shape[..]].concat()).collect();
    let along = |axis: usize| shapes.iter().map(move |shape| shape[axis]);
    let common: Vec<_> = (0..rank).map(|axis| along(axis).find(|&extent| extent != 1).unwrap_or(1)).collect();
    let fits = (0..rank).all(|axis| along(axis).all(|extent| extent == 1 || extent == common[axis]));
    require(fits, "the shapes cannot be broadcast together")?;
    element_count(&common)?;
    let runs = runs(&common, |axis| along(axis).map(|extent| extent == 1).collect::<Vec<_>>())?;
    Ok((common, shapes.iter().map(|shape| merged(shape, &runs)).collect()))
}

fn elementwise(n: &mut Node) -> Result<TensorId, Error> {
    let shapes = n.inputs.iter().map(|input| input.map_or(Ok(Vec::new()), |x| n.dimensions(x)));
    let shapes = shapes.collect::<Result<Vec<_>, _>>()?;
    let (common, merged) = broadcast(&shapes)?;
    for index in (0..shapes.len()).filter(|&index| !shapes[index].is_empty()) {
        n.inputs[index] = Some(n.view(n.input(index)?, &merged[index])?);
    }
    let result = apply_ordinary(n)?;
    n.view(result, &common)
}

pub fn expand(n: &mut Node, x: TensorId, wanted: Vec<usize>) -> Result<TensorId, Error> {
    let (common, merged) = broadcast(&[n.dimensions(x)?, wanted])?;
    let (x, whole) = (n.view(x, &merged[0])?, Shape::new(&merged[0])?.broadcast(&Shape::new(&merged[1])?)?);
    let result = n.add(View::Broadcast(whole), &[x])?;
    n.view(result, &common)
}

pub fn transpose(n: &mut Node, x: TensorId, order: &[usize]) -> Result<TensorId, Error> {
    let extents = n.dimensions(x)?;
    require(order.len() == extents.len(), "the order must name each axis")?;
    // Axes stay together if only axes of one element lie between them, both before and after.
    let long: Vec<_> = order.iter().copied().filter(|&axis| extents[axis] != 1).collect();
    let are_neighbours = |&a: &usize, &b: &usize| a < b && extents[a + 1..b].iter().all(|&extent| extent == 1);
    let moved: Vec<_> = long.chunk_by(are_neighbours).map(<[_]>::to_vec).collect();
    let mut runs = moved.clone();
    runs.sort_unstable();
    let mut result = x;
    // Beyond six runs, each step brings the next one behind those that are in place.
    while runs.len() > MAX_RANK && runs != moved {
        let placed = runs.iter().zip(&moved).take_while(|(own, wanted)| own == wanted).count();
        let next = runs.iter().position(|run| *run == moved[placed]).unwrap_or(placed);
        let parts = [&runs[..placed], &runs[placed..next], &runs[next..=next], &runs[next + 1..]].map(<[_]>::concat);
        let parted = n.view(result, &merged(&extents, &parts))?;
        result = n.transpose(parted, &[0, 2, 1, 3])?;
        runs[placed..=next].rotate_right(1);
    }
    if runs != moved {
        let order: Vec<_> = moved.iter().filter_map(|run| runs.binary_search(run).ok()).collect();
        let parted = n.view(x, &merged(&extents, &runs))?;
        result = n.transpose(parted, &order)?;
    }
    n.view(result, &order.iter().map(|&axis| extents[axis]).collect::<Vec<_>>())
}

/// `x` as (all axes before this one, this one, all after it).
fn around(n: &mut Node, x: TensorId, axis: usize) -> Result<TensorId, Error> {
    let extents = n.dimensions(x)?;
    let own = *extents.get(axis).ok_or_else(|| invalid("the inputs must have one rank"))?;
    n.view(x, &[extents[..axis].iter().product(), own, extents[axis + 1..].iter().product()])
}

/// Undoes [`around`] for a tensor of these extents, in a result that has any axes in place of the middle one.
fn restored(n: &mut Node, result: TensorId, extents: &[usize], axis: usize) -> Result<TensorId, Error> {
    let shape = n.shape(result)?;
    n.view(result, &[&extents[..axis], &shape[1..shape.rank() - 1], &extents[axis + 1..]].concat())
}

/// `x` cut along an axis.
pub fn slice(n: &mut Node, x: TensorId, axis: usize, cut: impl Fn(usize) -> View) -> Result<TensorId, Error> {
    let extents = n.dimensions(x)?;
    if extents.len() <= MAX_RANK {
        return n.add(cut(axis), &[x]);
    }
    let x = around(n, x, axis)?;
    let part = n.add(cut(1), &[x])?;
    restored(n, part, &extents, axis)
}

fn along_axis(n: &mut Node) -> Result<TensorId, Error> {
    let (operator, extents) = (&*n.source.op_type, n.dimensions(n.input(0)?)?);
    let default = match operator {
        "Hardmax" | "LogSoftmax" | "Softmax" if n.opset() >= 13 => -1,
        "Concat" | "Hardmax" | "LogSoftmax" | "Softmax" => 1,
        _ => 0,
    };
    let axis = axes(&[n.attributes.int("axis").unwrap_or(default)], extents.len())?[0];
    for index in 0..if operator == "Concat" { n.inputs.len() } else { 1 } {
        let own = n.dimensions(n.input(index)?)?;
        let agrees =
            own.len() == extents.len() && (0..own.len()).all(|other| other == axis || own[other] == extents[other]);
        require(agrees, "the inputs must agree on the other axes")?;
        n.inputs[index] = Some(around(n, n.input(index)?, axis)?);
    }
    let inputs: Vec<_> = n.inputs.iter().flatten().copied().collect();
    n.importer.require_tensors(&inputs, "as indices or as a setting")?;
    n.merged_axis = Some(1);
    let first = apply_ordinary(n)?;
    for (output, name) in n.source.output.iter().enumerate().skip(1) {
        if let Some(&Value::Tensor(part)) = n.importer.values.get(&**name) {
            let part = restored(n, part, &extents, axis)?;
            n.set_output(output, part)?;
        }
    }
    restored(n, first, &extents, axis)
}
