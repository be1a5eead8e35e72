//! Nodes that meet run-time lengths.
//!
//! An ordinary mapping reads shapes as fixed, so it would take a bound for the length. A node with such an input, or
//! with a size that is computed, therefore goes through this file. It gets a mapping from here, or its ordinary one if
//! that never looks at an axis's size, or else it is refused.

use bamako_kernels::{Gather, Unary, Value};

use super::{Mapping, constants, control, indexing, resize, scatter, shapes};
use crate::{
    DataType, Error, TensorId,
    graph::{Extent, Span, no_rule_for_lengths},
    import::onnx::{Importer, Node, invalid, node::axes, proto, require},
};

/// The operators whose ordinary mappings leave all sizes to the graph's rules.
const BLIND_TO_SIZES: &str = "
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Bernoulli BitwiseAnd
    BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil Celu Clip Compress Concat Conv ConvInteger ConvTranspose Cos
    Cosh CumProd CumSum DFT DepthToSpace DequantizeLinear Div Dropout DynamicQuantizeLinear DynamicQuantizeMatMul
    Einsum Elu Equal Erf Exp Expm1 Floor GRU GatherBlockQuantized GatherND Gelu Gemm GlobalAveragePool GlobalLpPool
    GlobalMaxPool Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Identity InstanceNormalization IsInf
    IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log Log1p LogSoftmax LpNormalization LpPool MatMul
    MatMulInteger MatMulIntegerToFloat MatMulNBits Max MaxPool Mean MeanVarianceNormalization Min Mish Mod Mul Neg
    NonMaxSuppression NonZero Not OneHot Or PRelu Pow QLinearConv QLinearMatMul QuantizeLinear RMSNormalization RNN
    RandomNormalLike RandomUniformLike Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean
    ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Round STFT Selu Shrink Sigmoid Sign
    SimplifiedLayerNormalization Sin Sinh Softmax Softplus Softsign SpaceToDepth Sqrt Sub Sum Swish Tan Tanh
    ThresholdedRelu Transpose Unique Unsqueeze Where Xor";

/// ONNX Runtime's quantized operators, which take the sizes that their float forms take.
const QUANTIZED_FORMS: &str = "
    DynamicQuantizeLSTM QAttention QEmbedLayerNormalization QGemm QLinearAdd QLinearAveragePool QLinearConcat
    QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul QLinearSigmoid QLinearSoftmax QLinearWhere";

/// The layers of transformers, whose ordinary mappings work with extents.
const FOLLOWING_LENGTHS: &str = "
    Attention BiasGelu EmbedLayerNormalization FastGelu FusedGemm FusedMatMul GroupQueryAttention MultiHeadAttention
    QuickGelu RMSNormalization RotaryEmbedding SimplifiedLayerNormalization SkipLayerNormalization
    SkipSimplifiedLayerNormalization";

/// Those on boxes, indices and structures that do so too.
const ALSO_FOLLOWING: &str = "
    BitShift MaxRoiPool Optional OptionalGetElement OptionalHasElement RoiAlign Scatter ScatterElements
    SequenceConstruct SplitToSequence";

fn keeps_ordinary_mapping(operator: &str) -> bool {
    let lists = [BLIND_TO_SIZES, QUANTIZED_FORMS, FOLLOWING_LENGTHS, ALSO_FOLLOWING];
    lists.into_iter().flat_map(str::split_whitespace).any(|known| known == operator)
}

impl<'m> Importer<'m> {
    /// The mapping for a node that meets run-time lengths, or `None` for any other.
    pub(in crate::import::onnx) fn sized_mapping(&self, node: &proto::Node, ordinary: Mapping) -> Option<Mapping> {
        let input = |index: usize| self.input_tensor(node, index);
        // A small input can be compiled in instead. That is the first choice only for a whole shape.
        let is_data = |index: usize| input(index).is_some_and(|x| self.steps_to(x).is_none());
        let varies = |index: usize| {
            let is_input = |x| self.steps_to(x).is_some_and(|steps| !steps.is_empty());
            is_data(index) || input(index).is_some_and(is_input) && self.options.settings.stay_inputs()
        };
        let has_lengths = (0..node.input.len()).filter_map(input).any(|x| self.graph.has_lengths(x));
        let (mapping, has_computed_size): (Mapping, bool) = match &*node.op_type {
            "ConstantOfShape" => (constant_of_shape, is_data(0)),
            "Col2Im" | "DeformConv" | "GridSample" => (for_each_of_batch, false),
            "Expand" => (expand, is_data(1)),
            "Flatten" => (flatten, false),
            "Gather" => (gather, false),
            "GatherElements" => (gather_elements, false),
            "If" => (branch, input(0).is_some_and(|x| !self.graph.source_lengths(x).is_empty())),
            "Pad" => (pad, is_data(1)),
            "Range" => (range, (0..3).any(varies)),
            "Reshape" => (reshape, is_data(1)),
            "Resize" | "Upsample" => (resize::resize_with_lengths, is_data(3)),
            "ScatterND" => (scatter::tuples, varies(1)),
            "Shape" => (shape, false),
            "Size" => (size, false),
            "Slice" => (slice, varies(1) || varies(2)),
            "Split" => (split, is_data(1)),
            "Squeeze" => (squeeze, false),
            "Tile" => (|n| with_second(n, crate::Graph::tile_by), is_data(1)),
            "TopK" => (top_k, varies(1)),
            "Trilu" => (trilu, false),
            _ if !has_lengths => return None,
            name if keeps_ordinary_mapping(name) => (ordinary, false),
            _ => (|_| Err(no_rule_for_lengths()), false),
        };
        (has_lengths || has_computed_size).then_some(mapping)
    }
}

/// An operator that treats the items of a batch apart, where only the batch has a length.
fn for_each_of_batch(n: &mut Node) -> Result<TensorId, Error> {
    let batch = *extents(n)?.first().ok_or_else(no_rule_for_lengths)?;
    let batched: &[usize] = match &*n.source.op_type {
        "DeformConv" => &[0, 2, 4],
        "GridSample" => &[0, 1],
        _ => &[0],
    };
    for (index, x) in n.inputs.clone().into_iter().enumerate().filter_map(|(index, x)| Some((index, x?))) {
        let (mut own, skipped) = (n.extents(x)?, usize::from(batched.contains(&index)));
        if own.iter().skip(skipped).any(|extent| extent.length.is_some()) {
            return Err(no_rule_for_lengths());
        }
        own.iter_mut().take(skipped).for_each(|first| *first = batch);
        let x = n.graph().conform(x, &own)?;
        n.inputs[index] = Some(n.graph().padded(x)?);
    }
    let whole = n.importer.mapping(n.source)?(n)?;
    let extents = [&[batch], &n.extents(whole)?[1..]].concat();
    n.graph().with_extents(whole, &extents)
}

fn with_second(
    n: &mut Node,
    apply: impl FnOnce(&mut crate::Graph, TensorId, TensorId) -> Result<TensorId, Error>,
) -> Result<TensorId, Error> {
    let (x, second) = (n.input(0)?, n.input(1)?);
    apply(n.graph(), x, second)
}

fn extents(n: &Node) -> Result<Vec<Extent>, Error> {
    n.extents(n.input(0)?)
}

/// The scalars of a list that is an attribute in older opsets and an input in newer ones.
fn scalars(n: &mut Node, name: &str, index: usize) -> Result<Vec<TensorId>, Error> {
    let list = match n.attributes.ints(name) {
        Some(values) => n.graph().generate(&[values.len()], DataType::I64, |index| Value::Int(values[index]))?,
        None => n.input(index)?,
    };
    n.graph().elements(list)
}

fn shape(n: &mut Node) -> Result<TensorId, Error> {
    let extents = extents(n)?;
    let wanted = extents.get(constants::shape_axes(n, extents.len())).unwrap_or_default();
    let lengths = n.graph().lengths(wanted)?;
    n.cast(lengths, DataType::I64)
}

fn size(n: &mut Node) -> Result<TensorId, Error> {
    let extents = extents(n)?;
    let count = n.graph().element_count(&extents)?;
    n.cast(count, DataType::I64)
}

fn constant_of_shape(n: &mut Node) -> Result<TensorId, Error> {
    let (shape, value) = (n.input(0)?, constants::fill_value(n)?);
    let extents = n.graph().extents_in(shape)?;
    n.graph().expand_to(value, extents)
}

fn expand(n: &mut Node) -> Result<TensorId, Error> {
    with_second(n, |graph, x, shape| graph.extents_in(shape).and_then(|extents| graph.expand_to(x, extents)))
}

fn range(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["stash_type"]);
    let inputs = [n.input(0)?, n.input(1)?, n.input(2)?];
    n.graph().range_by(inputs)
}

fn reshape(n: &mut Node) -> Result<TensorId, Error> {
    let copies_zeros = !n.attributes.flag("allowzero", false);
    let (x, mut shape) = (n.input(0)?, n.input(1)?);
    // What -1 and 0 stand for must be known now.
    if n.importer.steps_to(shape).is_some() {
        shape = n.constant(1)?;
    }
    n.graph().reshape_by(x, shape, copies_zeros)
}

fn flatten(n: &mut Node) -> Result<TensorId, Error> {
    let ((x, shape), extents, axis) = (n.input_with_shape(0)?, extents(n)?, n.attributes.int("axis").unwrap_or(1));
    let (outer, inner) = extents.split_at(if axis == shape.rank() as i64 { shape.rank() } else { shape.axis(axis)? });
    let mut merge = |part| {
        let count = n.graph().element_count(part)?;
        n.graph().computed_extent(count).map(Some)
    };
    let wanted = [merge(outer)?, merge(inner)?];
    n.graph().reshape_to(x, &wanted)
}

/// Without a list of axes it keeps those with lengths, since the rank cannot depend on the run.
fn squeeze(n: &mut Node) -> Result<TensorId, Error> {
    let (x, extents) = (n.input(0)?, extents(n)?);
    let named = axes(&n.setting("axes", 1)?.unwrap_or_default(), extents.len())?;
    let stays = |&axis: &usize| if named.is_empty() { extents[axis] != Extent::ONE } else { !named.contains(&axis) };
    let wanted: Vec<_> = (0..extents.len()).filter(stays).map(|axis| Some(extents[axis])).collect();
    n.graph().reshape_to(x, &wanted)
}

fn split(n: &mut Node) -> Result<TensorId, Error> {
    let (x, axis, parts) = (n.input(0)?, n.axis(0)?, n.source.output.len());
    let (extent, is_computed) = (extents(n)?[axis], n.optional(1).is_some_and(|sizes| !n.is_constant(sizes)));
    if extent.length.is_none() && !is_computed {
        return indexing::split(n);
    }
    require(n.attributes.int("num_outputs").is_none_or(|count| count == parts as i64), "`num_outputs` is wrong")?;
    let has_sizes = n.optional(1).is_some() || n.attributes.ints("split").is_some();
    let sizes = if has_sizes { Some(scalars(n, "split", 1)?) } else { None };
    require(sizes.as_ref().is_none_or(|sizes| sizes.len() == parts), "there must be a size for each part")?;
    let pieces = n.graph().split_by(x, axis, parts, sizes.as_deref())?;
    control::set_outputs(n, pieces.into_iter().enumerate())
}

fn gather(n: &mut Node) -> Result<TensorId, Error> {
    let axis = n.axis(0)?;
    if extents(n)?[axis].length.is_some() { n.add(Gather::along(axis), &n.all_inputs()?) } else { indexing::gather(n) }
}

fn gather_elements(n: &mut Node) -> Result<TensorId, Error> {
    let axis = n.axis(0)?;
    with_second(n, |graph, x, indices| graph.gather_elements(x, indices, axis))
}

fn slice(n: &mut Node) -> Result<TensorId, Error> {
    let ((mut x, shape), starts, ends) = (n.input_with_shape(0)?, scalars(n, "starts", 1)?, scalars(n, "ends", 2)?);
    let (list, steps) = indexing::slice_axes_and_steps(n, [starts.len(), ends.len()])?;
    for (index, axis) in axes(&list, shape.rank())?.into_iter().enumerate() {
        let span = Span { start: starts[index], end: ends[index], step: steps[index], starts_inside: true };
        x = n.graph().slice_by(x, axis, span)?;
    }
    Ok(x)
}

fn pad(n: &mut Node) -> Result<TensorId, Error> {
    let ((mut x, shape), widths) = (n.input_with_shape(0)?, scalars(n, "pads", 1)?);
    let only_adds = widths.iter().all(|&width| n.graph().exact_value(width).is_some_and(|width| width >= 0));
    if only_adds && n.inputs[1..].iter().flatten().all(|&setting| n.is_constant(setting)) {
        return shapes::pad(n);
    }
    n.attributes.choice("mode", &[("constant", ())])?;
    let padded = n.ints(3)?.map_or(Ok((0..shape.rank()).collect()), |list| axes(&list, shape.rank()))?;
    require(widths.len() == 2 * padded.len(), "there must be two pads for each axis")?;
    let (data_type, value) = (n.data_type(x)?, n.attributes.float("value").unwrap_or(0.0));
    let fill = n.optional(2).map_or_else(|| n.graph().scalar(data_type, Value::Float(value)), Ok)?;
    let fill = n.reshape(fill, &[])?;
    for (index, &axis) in padded.iter().enumerate() {
        x = n.graph().pad_by(x, axis, [widths[index], widths[padded.len() + index]], fill)?;
    }
    Ok(x)
}

fn top_k(n: &mut Node) -> Result<TensorId, Error> {
    n.attributes.ignore(&["sorted"]);
    let k = n.attributes.int("k").map(|k| n.graph().scalar(DataType::I64, Value::Int(k))).unwrap_or(n.input(1))?;
    let (x, axis, largest) = (n.input(0)?, n.axis(-1)?, n.attributes.flag("largest", true));
    let (values, indices) = n.graph().top_k_by(x, axis, k, largest)?;
    let indices = n.cast(indices, DataType::I64)?;
    n.set_output(1, indices)?;
    Ok(values)
}

/// An element's fate depends only on its own row and column.
fn trilu(n: &mut Node) -> Result<TensorId, Error> {
    let (x, extents) = (n.input(0)?, extents(n)?);
    n.inputs[0] = Some(n.graph().padded(x)?);
    let whole = indexing::trilu(n)?;
    n.graph().with_extents(whole, &extents)
}

/// A branch on a length, such as PyTorch's test for no boxes. Unless the host knows the length, both sides run, and one
/// result is chosen.
fn branch(n: &mut Node) -> Result<TensorId, Error> {
    let holds = n.reshape(n.input(0)?, &[])?;
    if n.graph().term_of_value(holds).is_some() {
        return control::branch(n);
    }
    let (fails, layer) = (n.add(Unary::Not, &[holds])?, n.graph().current_layer().to_string());
    let mut side = |name, condition| {
        let graph = n.attributes.graph(name).ok_or_else(|| invalid("a branch is missing"))?;
        let outputs = graph.output.iter().zip(&n.source.output);
        n.importer.branch_results.extend(outputs.map(|(inner, outer)| (&*inner.name, &**outer)));
        let first = n.graph().check_count();
        let results = n.importer.call(graph, &[], &(0..graph.output.len()).collect::<Vec<_>>());
        graph.output.iter().for_each(|inner| _ = n.importer.branch_results.remove(&*inner.name));
        let end = n.graph().check_count();
        n.graph().layer(&layer).check_only_if(first..end, condition)?;
        results.and_then(|results| {
            n.importer.require_tensors(&results, "as the result of a branch on data").map(|()| results)
        })
    };
    let (taken, other) = (side("then_branch", holds)?, side("else_branch", fails)?);
    require(!taken.is_empty() && taken.len() == other.len(), "the branches must give equally many results")?;
    let chosen = taken.into_iter().zip(other).map(|pair| n.graph().choose(holds, pair.into()));
    let chosen = chosen.collect::<Result<Vec<_>, _>>()?;
    chosen.iter().enumerate().try_for_each(|(index, &result)| n.set_output(index, result))?;
    Ok(chosen[0])
}
