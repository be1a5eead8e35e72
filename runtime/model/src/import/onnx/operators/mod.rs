//! The ONNX operators that are imported. Adding one takes a line in the table.

mod attention;
mod audio;
mod blocks;
mod bounded_loop;
mod columns;
mod constants;
pub mod contrib;
mod control;
mod conv;
mod detection;
mod dynamic_quantization;
mod elementwise;
mod grid;
pub mod high_rank;
mod indexing;
mod integer_products;
mod loops;
mod matrices;
mod normalize;
mod pool;
mod quantize;
mod random;
mod recurrent;
mod reduce;
mod regions;
mod resize;
mod sampling;
mod scan;
mod scatter;
mod selection;
mod sequences;
mod shapes;
mod sized;

use bamako_kernels::{Activation, Binary, Pooling, Reduction, Unary};

pub use self::dynamic_quantization::Fitted;
use self::elementwise::{binary, unary, variadic};
use super::{Node, proto};
use crate::{Cell, Coupling, Error, TensorId};

/// Adds a node to the graph, and returns its first output.
pub type Mapping = fn(&mut Node) -> Result<TensorId, Error>;

/// In alphabetical order.
const OPERATORS: &[(&str, Mapping)] = &[
    ("Abs", |n| unary(n, Unary::Abs)),
    ("Acos", |n| unary(n, Unary::Acos)),
    ("Acosh", |n| unary(n, Unary::Acosh)),
    ("Add", |n| binary(n, Binary::Add)),
    ("AffineGrid", grid::affine),
    ("And", |n| binary(n, Binary::And)),
    ("ArgMax", |n| reduce::arg_extreme(n, true)),
    ("ArgMin", |n| reduce::arg_extreme(n, false)),
    ("Asin", |n| unary(n, Unary::Asin)),
    ("Asinh", |n| unary(n, Unary::Asinh)),
    ("Atan", |n| unary(n, Unary::Atan)),
    ("Atanh", |n| unary(n, Unary::Atanh)),
    ("Attention", attention::attention),
    ("AveragePool", |n| pool::pool(n, Pooling::Average)),
    ("BatchNormalization", normalize::batch),
    ("Bernoulli", random::bernoulli),
    ("BitShift", elementwise::bit_shift),
    ("BitwiseAnd", |n| binary(n, Binary::And)),
    ("BitwiseNot", elementwise::bitwise_not),
    ("BitwiseOr", |n| binary(n, Binary::Or)),
    ("BitwiseXor", |n| binary(n, Binary::Xor)),
    ("BlackmanWindow", |n| audio::window(n, &[0.42, -0.5, 0.08])),
    ("Cast", elementwise::cast),
    ("CastLike", elementwise::cast_like),
    ("Ceil", |n| unary(n, Unary::Ceil)),
    ("Celu", elementwise::celu),
    ("CenterCropPad", shapes::center_crop_pad),
    ("Clip", elementwise::clip),
    ("Col2Im", columns::col2im),
    ("Compress", selection::compress),
    ("Concat", shapes::concat),
    ("ConcatFromSequence", sequences::concat),
    ("Constant", constants::constant),
    ("ConstantOfShape", constants::constant_of_shape),
    ("Conv", conv::conv),
    ("ConvInteger", integer_products::conv),
    ("ConvTranspose", conv::conv_transpose),
    ("Cos", |n| unary(n, Unary::Cos)),
    ("Cosh", |n| unary(n, Unary::Cosh)),
    ("CumProd", |n| reduce::cumulative(n, Binary::Mul)),
    ("CumSum", |n| reduce::cumulative(n, Binary::Add)),
    ("DFT", audio::dft),
    ("DeformConv", columns::deform_conv),
    ("DepthToSpace", shapes::depth_to_space),
    ("DequantizeLinear", quantize::dequantize),
    ("Div", |n| binary(n, Binary::Div)),
    ("Dropout", elementwise::dropout),
    ("DynamicQuantizeLinear", dynamic_quantization::quantize),
    ("Einsum", matrices::einsum),
    ("Elu", elementwise::activation),
    ("Equal", |n| binary(n, Binary::Equal)),
    ("Erf", |n| unary(n, Unary::Erf)),
    ("Exp", |n| unary(n, Unary::Exp)),
    ("Expand", shapes::expand),
    ("Expm1", |n| unary(n, Unary::Expm1)),
    ("EyeLike", constants::eye_like),
    ("Flatten", shapes::flatten),
    ("Floor", |n| unary(n, Unary::Floor)),
    ("GRU", |n| recurrent::recurrent(n, Cell::Gru { reset_after: false })),
    ("Gather", indexing::gather),
    ("GatherElements", indexing::gather_elements),
    ("GatherND", indexing::gather_nd),
    ("Gelu", elementwise::activation),
    ("Gemm", matrices::gemm),
    ("GlobalAveragePool", |n| pool::global(n, Reduction::Mean)),
    ("GlobalLpPool", pool::global_lp),
    ("GlobalMaxPool", |n| pool::global(n, Reduction::Max)),
    ("Greater", |n| binary(n, Binary::Greater)),
    ("GreaterOrEqual", |n| binary(n, Binary::GreaterOrEqual)),
    ("GridSample", grid::sample),
    ("GroupNormalization", normalize::group),
    ("HammingWindow", audio::hamming_window),
    ("HannWindow", |n| audio::window(n, &[0.5, -0.5])),
    ("HardSigmoid", elementwise::activation),
    ("HardSwish", |n| unary(n, Activation::HardSwish)),
    ("Hardmax", reduce::hardmax),
    ("Identity", |n| n.input(0)),
    ("If", control::branch),
    ("InstanceNormalization", normalize::instance),
    ("IsInf", elementwise::is_inf),
    ("IsNaN", elementwise::is_nan),
    ("LRN", normalize::local_response),
    ("LSTM", |n| recurrent::recurrent(n, Cell::Lstm(Coupling::Separate))),
    ("LayerNormalization", normalize::layer),
    ("LeakyRelu", elementwise::activation),
    ("Less", |n| binary(n, Binary::Less)),
    ("LessOrEqual", |n| binary(n, Binary::LessOrEqual)),
    ("Log", |n| unary(n, Unary::Log)),
    ("Log1p", elementwise::log1p),
    ("LogSoftmax", |n| normalize::softmax(n, true)),
    ("Loop", loops::repeat),
    ("LpNormalization", normalize::lp),
    ("LpPool", pool::lp),
    ("MatMul", matrices::matmul),
    ("MatMulInteger", integer_products::matmul),
    ("Max", |n| variadic(n, Binary::Max)),
    ("MaxPool", |n| pool::pool(n, Pooling::Max)),
    ("MaxRoiPool", regions::max_pool),
    ("MaxUnpool", scatter::max_unpool),
    ("Mean", elementwise::mean),
    ("MeanVarianceNormalization", normalize::mean_variance),
    ("MelWeightMatrix", audio::mel_matrix),
    ("Min", |n| variadic(n, Binary::Min)),
    ("Mish", elementwise::mish),
    ("Mod", elementwise::modulo),
    ("Mul", |n| binary(n, Binary::Mul)),
    ("Multinomial", random::multinomial),
    ("Neg", |n| unary(n, Unary::Neg)),
    ("NonMaxSuppression", detection::non_max_suppression),
    ("NonZero", constants::non_zero),
    ("Not", |n| unary(n, Unary::Not)),
    ("OneHot", indexing::one_hot),
    ("Optional", sequences::optional),
    ("OptionalGetElement", sequences::get_element),
    ("OptionalHasElement", sequences::has_element),
    ("Or", |n| binary(n, Binary::Or)),
    ("PRelu", |n| binary(n, Binary::PRelu)),
    ("Pad", shapes::pad),
    ("Pow", elementwise::pow),
    ("QLinearConv", quantize::conv),
    ("QLinearMatMul", quantize::matmul),
    ("QuantizeLinear", quantize::quantize),
    ("RMSNormalization", normalize::root_mean_square),
    ("RNN", |n| recurrent::recurrent(n, Cell::Plain)),
    ("RandomNormal", random::normal),
    ("RandomNormalLike", random::normal),
    ("RandomUniform", random::uniform),
    ("RandomUniformLike", random::uniform),
    ("Range", constants::range),
    ("Reciprocal", |n| unary(n, Unary::Reciprocal)),
    ("ReduceL1", reduce::l1),
    ("ReduceL2", |n| reduce::plain(n, Reduction::L2)),
    ("ReduceLogSum", reduce::log_sum),
    ("ReduceLogSumExp", reduce::log_sum_exp),
    ("ReduceMax", |n| reduce::plain(n, Reduction::Max)),
    ("ReduceMean", |n| reduce::plain(n, Reduction::Mean)),
    ("ReduceMin", |n| reduce::plain(n, Reduction::Min)),
    ("ReduceProd", |n| reduce::plain(n, Reduction::Product)),
    ("ReduceSum", |n| reduce::plain(n, Reduction::Sum)),
    ("ReduceSumSquare", |n| reduce::plain(n, Reduction::SumOfSquares)),
    ("Relu", |n| unary(n, Activation::Relu)),
    ("Reshape", shapes::reshape),
    ("Resize", resize::resize),
    ("ReverseSequence", indexing::reverse_sequence),
    ("RoiAlign", regions::align),
    ("RotaryEmbedding", attention::rotary_embedding),
    ("Round", |n| unary(n, Unary::Round)),
    ("STFT", audio::stft),
    ("Scan", scan::scan),
    ("Scatter", scatter::elements),
    ("ScatterElements", scatter::elements),
    ("ScatterND", scatter::known_tuples),
    ("Selu", elementwise::activation),
    ("SequenceAt", sequences::at),
    ("SequenceConstruct", sequences::construct),
    ("SequenceEmpty", sequences::empty),
    ("SequenceErase", sequences::erase),
    ("SequenceInsert", sequences::insert),
    ("SequenceLength", sequences::length),
    ("SequenceMap", sequences::map),
    ("Shape", constants::shape),
    ("Shrink", elementwise::shrink),
    ("Sigmoid", |n| unary(n, Unary::Sigmoid)),
    ("Sign", |n| unary(n, Unary::Sign)),
    ("SimplifiedLayerNormalization", normalize::root_mean_square),
    ("Sin", |n| unary(n, Unary::Sin)),
    ("Sinh", |n| unary(n, Unary::Sinh)),
    ("Size", constants::size),
    ("Slice", indexing::slice),
    ("Softmax", |n| normalize::softmax(n, false)),
    ("Softplus", |n| unary(n, Unary::Softplus)),
    ("Softsign", elementwise::softsign),
    ("SpaceToDepth", shapes::space_to_depth),
    ("Split", indexing::split),
    ("SplitToSequence", sequences::split),
    ("Sqrt", |n| unary(n, Unary::Sqrt)),
    ("Squeeze", shapes::squeeze),
    ("Sub", |n| binary(n, Binary::Sub)),
    ("Sum", |n| variadic(n, Binary::Add)),
    ("Swish", elementwise::activation),
    ("Tan", |n| unary(n, Unary::Tan)),
    ("Tanh", |n| unary(n, Unary::Tanh)),
    ("ThresholdedRelu", elementwise::thresholded_relu),
    ("Tile", shapes::tile),
    ("TopK", detection::top_k),
    ("Transpose", shapes::transpose),
    ("Trilu", indexing::trilu),
    ("Unique", selection::unique),
    ("Unsqueeze", shapes::unsqueeze),
    ("Upsample", resize::resize),
    ("Where", elementwise::select),
    ("Xor", |n| binary(n, Binary::Xor)),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    OPERATORS.iter().map(|&(name, _)| name).chain(contrib::names())
}

pub fn find(name: &str) -> Option<Mapping> {
    OPERATORS.binary_search_by_key(&name, |&(name, _)| name).ok().map(|index| OPERATORS[index].1)
}

/// Whether a node meant something else in earlier opsets. The other old forms have attributes that no mapping reads.
pub fn changed_in_opset_7(node: &proto::Node) -> bool {
    matches!(
        &*node.op_type,
        "BatchNormalization" | "Dropout" | "GRU" | "LSTM" | "PRelu" | "Pad" | "RNN" | "Tile" | "Upsample"
    )
}
