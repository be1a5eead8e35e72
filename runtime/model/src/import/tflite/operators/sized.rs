//! Operators that meet run-time lengths.
//!
//! An ordinary mapping reads shapes as fixed, so it would take a bound for the length. An operator with such an input,
//! or with a size that is computed, therefore gets a mapping from here, or its ordinary one if that never looks at an
//! axis's size, or else it is refused.

use bamako_core::DataType;
use bamako_kernels::{Gather, Value};

use super::{
    Mapping::{self, Many, One},
    shapes,
};
use crate::{
    TensorId,
    graph::{Extent, Span, no_rule_for_lengths},
    import::tflite::{
        error::{Result, invalid},
        node::{Node, options},
    },
};

/// The operators whose ordinary mappings leave all sizes to the graph's rules.
const BLIND_TO_SIZES: &str = "
    ABS ADD ADD_N ARG_MAX ARG_MIN AVERAGE_POOL_2D BATCH_MATMUL BITWISE_XOR CAST CEIL CONCATENATION CONV_2D COS CUMSUM
    DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE DIV ELU EMBEDDING_LOOKUP EQUAL EXP EXPAND_DIMS FLOOR FLOOR_DIV
    FLOOR_MOD FULLY_CONNECTED GATHER GATHER_ND GELU GREATER GREATER_EQUAL HARD_SWISH L2_NORMALIZATION L2_POOL_2D
    LEAKY_RELU LESS LESS_EQUAL LOCAL_RESPONSE_NORMALIZATION LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC
    LOG_SOFTMAX MAXIMUM MAX_POOL_2D MEAN MINIMUM MIRROR_PAD MUL NEG NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5
    NOT_EQUAL ONE_HOT PACK PAD PADV2 POW PRELU QUANTIZE RANK REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD
    RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 RIGHT_SHIFT ROUND RSQRT SELECT SELECT_V2 SIGN SIN SOFTMAX SPACE_TO_DEPTH SPLIT
    SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE SUB SUM TANH TRANSPOSE UNIQUE UNPACK WHERE";

/// The mapping of an operator, given the one that it has where all sizes are fixed.
pub(in crate::import::tflite) fn mapping(node: &Node, ordinary: Mapping) -> Mapping {
    let inputs: Vec<_> = node.operator.inputs.iter().map(|&number| node.scope.computed(number)).collect();
    let (importer, input) = (&*node.importer, |index: usize| inputs.get(index).copied().flatten());
    let is_computed = |x: &TensorId| {
        !importer.graph.is_constant(*x) && !node.operator.inputs.iter().any(|&number| node.scope.is_poisoned(number))
    };
    // An input of the model can be compiled in instead. That is the first choice only for a whole shape.
    let is_data = |index: usize| input(index).filter(is_computed).is_some_and(|x| !importer.is_model_input(x));
    let varies = |index: usize| {
        is_data(index) || input(index).filter(is_computed).is_some() && importer.options.settings.stay_inputs()
    };
    let has_lengths = inputs.iter().flatten().any(|&x| importer.graph.has_lengths(x));
    let (mapping, has_computed_size) = match &*node.operator.name {
        "BROADCAST_TO" => (One(|node| broadcast(node, [0, 1])), is_data(1)),
        "FILL" => (One(|node| broadcast(node, [1, 0])), is_data(0)),
        "RANGE" => (One(range), (0..3).any(varies)),
        "RESHAPE" => (One(reshape), is_data(1)),
        "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" | "TRANSPOSE_CONV" => (ordinary, false),
        "REVERSE_V2" => (One(reverse), false),
        "SHAPE" => (One(shape), false),
        "SLICE" => (One(slice), varies(1) || varies(2)),
        "STRIDED_SLICE" => (One(strided_slice), varies(1) || varies(2)),
        "TILE" => (One(tile), is_data(1)),
        "TOPK_V2" => (Many(top_k), varies(1)),
        "ZEROS_LIKE" => (One(zeros_like), false),
        _ if !has_lengths => return ordinary,
        name if BLIND_TO_SIZES.split_whitespace().any(|blind| blind == name) => (ordinary, false),
        _ => (One(|_| Err(no_rule_for_lengths().into())), false),
    };
    if has_computed_size || has_lengths { mapping } else { ordinary }
}

pub(super) fn where_true(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let rows = node.graph().non_zero(x)?;
    as_declared(node, rows)
}

pub(super) fn unique(node: &mut Node) -> Result<Vec<TensorId>> {
    let (x, declared) = (node.input(0)?, node.scope.declared(node.operator.outputs.get(1).copied().unwrap_or(-1))?);
    let ([values, _, inverse, _], element) = (node.graph().unique(x, 0, false)?, declared.element()?);
    Ok(vec![values, node.graph().cast(inverse, element)?])
}

fn as_declared(node: &mut Node, integers: TensorId) -> Result<TensorId> {
    let element = node.output()?;
    Ok(node.graph().cast(integers, element)?)
}

fn scalars(node: &mut Node, input: usize) -> Result<Vec<TensorId>> {
    let list = node.input(input)?;
    Ok(node.graph().elements(list)?)
}

fn shape(node: &mut Node) -> Result<TensorId> {
    let x = node.input(0)?;
    let extents = node.graph().extents(x)?;
    let lengths = node.graph().lengths(&extents)?;
    as_declared(node, lengths)
}

fn broadcast(node: &mut Node, [x, shape]: [usize; 2]) -> Result<TensorId> {
    let (x, shape) = (node.input(x)?, node.input(shape)?);
    let extents = node.graph().extents_in(shape)?;
    Ok(node.graph().expand_to(x, extents)?)
}

fn zeros_like(node: &mut Node) -> Result<TensorId> {
    let (x, zeros) = (node.input(0)?, shapes::zeros_like(node)?);
    let extents = node.graph().extents(x)?;
    Ok(node.graph().with_extents(zeros, &extents)?)
}

fn range(node: &mut Node) -> Result<TensorId> {
    let inputs = [node.input(0)?, node.input(1)?, node.input(2)?];
    Ok(node.graph().range_by(inputs)?)
}

fn reshape(node: &mut Node) -> Result<TensorId> {
    let (x, given) = (node.input(0)?, node.optional(1)?);
    let shape = match given.filter(|&shape| !node.importer.is_model_input(shape) && !node.graph().is_constant(shape)) {
        Some(computed) => computed,
        None => {
            let wanted = shapes::new_shape(node)?;
            node.graph().generate(&[wanted.len()], DataType::I64, |axis| Value::Int(wanted[axis]))?
        }
    };
    Ok(node.graph().reshape_by(x, shape, false)?)
}

fn reverse(node: &mut Node) -> Result<TensorId> {
    let mut x = node.input(0)?;
    let [start, end] = [-1, i32::MIN].map(|place| node.graph().scalar(DataType::I32, Value::Int(place.into())));
    let span = Span { start: start?, end: end?, step: -1, starts_inside: false };
    for axis in node.ints(1)? {
        let axis = node.shape(x)?.axis(axis)?;
        x = node.graph().slice_by(x, axis, span)?;
    }
    Ok(x)
}

fn tile(node: &mut Node) -> Result<TensorId> {
    let (x, repeats) = (node.input(0)?, node.input(1)?);
    Ok(node.graph().tile_by(x, repeats)?)
}

fn top_k(node: &mut Node) -> Result<Vec<TensorId>> {
    let (x, k) = (node.input(0)?, node.input(1)?);
    let axis = node.shape(x)?.axis(-1)?;
    let (values, indices) = node.graph().top_k_by(x, axis, k, true)?;
    Ok(vec![values, indices])
}

fn slice(node: &mut Node) -> Result<TensorId> {
    let (x, starts, counts) = (node.input(0)?, scalars(node, 1)?, scalars(node, 2)?);
    if [starts.len(), counts.len()] != [node.shape(x)?.rank(); 2] {
        return invalid("there must be a start and a size for each axis");
    }
    Ok((0..starts.len()).try_fold(x, |x, axis| node.graph().window(x, axis, starts[axis], counts[axis]))?)
}

fn strided_slice(node: &mut Node) -> Result<TensorId> {
    let (mut x, begins, ends, steps) = (node.input(0)?, scalars(node, 1)?, scalars(node, 2)?, node.ints(3)?);
    let options = options!(node, StridedSliceOptions)?;
    let masks = [options.begin_mask()?, options.end_mask()?, options.shrink_axis_mask()?, options.ellipsis_mask()?];
    let (new_axis_mask, ends_are_lengths) = (options.new_axis_mask()?, options.offset()?);
    if ends.len() != begins.len() || steps.len() != begins.len() {
        return invalid("the begins, ends and strides must be equally many");
    }
    let (graph, is_new) = (node.graph(), |entry: usize| new_axis_mask >> entry & 1 == 1);
    let mut axis = 0;
    for (entry, &step) in steps.iter().enumerate() {
        let [open_begin, open_end, single, ellipsis] = masks.map(|mask| mask >> entry & 1 == 1);
        let mut far = |sign: i64| graph.scalar(DataType::I32, Value::Int(sign * i64::from(i32::MAX)));
        let start = if open_begin { far(if single { -1 } else { -step.signum() })? } else { begins[entry] };
        let end = if open_end { far(step.signum())? } else { ends[entry] };
        if ellipsis {
            let later = (entry + 1..steps.len()).filter(|&entry| !is_new(entry)).count();
            axis = graph.info(x)?.rank().saturating_sub(later).max(axis);
        } else if is_new(entry) {
            let mut extents: Vec<_> = graph.extents(x)?.into_iter().map(Some).collect();
            extents.insert(axis, Some(Extent::ONE));
            (x, axis) = (graph.reshape_to(x, &extents)?, axis + 1);
        } else if single {
            x = graph.add(Gather::along(axis), &[x, start])?;
        } else if step == 0 {
            return invalid("a stride cannot be 0");
        } else if ends_are_lengths && !open_end {
            return Err(no_rule_for_lengths().into());
        } else {
            (x, axis) = (graph.slice_by(x, axis, Span { start, end, step, starts_inside: false })?, axis + 1);
        }
    }
    Ok(x)
}
