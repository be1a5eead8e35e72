//! The operators that the importer knows.
//!
//! To add one, write its mapping in the file of its family, and give it a line in [`OPERATORS`] and a place in
//! `docs/operators.md`. If it has options, `schema` says how to get accessors for them.

pub(super) mod complex;
mod control;
mod custom;
mod detection;
mod fixed_point;
mod hard_swish;
mod int16;
mod layers;
mod maths;
mod movement;
mod quantized_lstm;
mod random;
mod recurrent;
mod shapes;
pub(super) mod sized;
mod slices;
mod svdf;
mod variables;
mod volumes;
mod weighted;

use bamako_kernels::{Activation, Binary, Formula, Pooling, Reduction, Unary};

use self::control::ImportSubgraph;
use crate::{
    TensorId,
    import::tflite::{error::Result, node::Node, scope::Parts},
};

/// Adds an operator to the graph, and gives its outputs.
#[derive(Clone, Copy)]
pub(super) enum Mapping {
    One(fn(&mut Node) -> Result<TensorId>),
    Many(fn(&mut Node) -> Result<Vec<TensorId>>),
    /// One that gives complex numbers.
    Complex(fn(&mut Node) -> Result<Parts>),
    /// One that runs other subgraphs.
    ControlFlow(fn(&mut Node, ImportSubgraph) -> Result<Vec<TensorId>>),
}

use Mapping::{Complex, ControlFlow, Many, One};

pub(super) fn find(name: &str) -> Option<Mapping> {
    OPERATORS.binary_search_by_key(&name, |(name, _)| name).ok().map(|index| OPERATORS[index].1)
}

/// Sorted by name.
pub(super) const OPERATORS: &[(&str, Mapping)] = &[
    ("ABS", One(maths::abs)),
    ("ADD", One(maths::add)),
    ("ADD_N", One(maths::add_n)),
    ("ARG_MAX", One(|node| maths::arg_extreme(node, true))),
    ("ARG_MIN", One(|node| maths::arg_extreme(node, false))),
    ("ASSIGN_VARIABLE", Many(variables::assign)),
    ("AVERAGE_POOL_2D", One(|node| layers::pool(node, Pooling::Average))),
    ("BATCH_MATMUL", One(layers::batch_matmul)),
    ("BATCH_TO_SPACE_ND", One(|node| movement::batch_and_space(node, true))),
    ("BIDIRECTIONAL_SEQUENCE_LSTM", Many(recurrent::bidirectional_lstm)),
    ("BIDIRECTIONAL_SEQUENCE_RNN", Many(recurrent::bidirectional_rnn)),
    ("BITWISE_XOR", One(|node| maths::binary(node, Binary::Xor))),
    ("BROADCAST_ARGS", One(shapes::broadcast_args)),
    ("BROADCAST_TO", One(|node| shapes::broadcast(node, [0, 1]))),
    ("CALL_ONCE", ControlFlow(variables::call_once)),
    ("CAST", One(|node| maths::unary(node, Formula::Cast))),
    ("CEIL", One(|node| maths::unary_lut(node, Unary::Ceil))),
    ("COMPLEX_ABS", One(complex::magnitude)),
    ("CONCATENATION", One(movement::concatenation)),
    ("CONV_2D", One(layers::conv)),
    ("CONV_3D", One(volumes::conv)),
    ("CONV_3D_TRANSPOSE", One(volumes::transposed_conv)),
    ("COS", One(|node| maths::unary_lut(node, Unary::Cos))),
    ("CUMSUM", One(maths::cumulative_sum)),
    ("Convolution2DTransposeBias", One(custom::transposed_conv_with_bias)),
    ("DENSIFY", One(|node| node.constant(0))),
    ("DEPTHWISE_CONV_2D", One(layers::depthwise)),
    ("DEPTH_TO_SPACE", One(movement::depth_to_space)),
    ("DEQUANTIZE", One(maths::convert)),
    ("DIV", One(maths::div)),
    ("DYNAMIC_UPDATE_SLICE", One(slices::update_slice)),
    ("ELU", One(|node| maths::unary_lut(node, Activation::Elu { alpha: 1.0 }))),
    ("EMBEDDING_LOOKUP", One(movement::embedding_lookup)),
    ("EQUAL", One(|node| maths::compare(node, Binary::Equal))),
    ("EXP", One(|node| maths::unary_lut(node, Unary::Exp))),
    ("EXPAND_DIMS", One(shapes::expand_dims)),
    ("FILL", One(|node| shapes::broadcast(node, [1, 0]))),
    ("FLOOR", One(|node| maths::unary_lut(node, Unary::Floor))),
    ("FLOOR_DIV", One(|node| maths::binary(node, Binary::FloorDiv))),
    ("FLOOR_MOD", One(|node| maths::binary(node, Binary::FloorRem))),
    ("FULLY_CONNECTED", One(layers::fully_connected)),
    ("GATHER", One(movement::gather)),
    ("GATHER_ND", One(movement::gather_nd)),
    ("GELU", One(maths::gelu)),
    ("GREATER", One(|node| maths::compare(node, Binary::Greater))),
    ("GREATER_EQUAL", One(|node| maths::compare(node, Binary::GreaterOrEqual))),
    ("HARD_SWISH", One(maths::hard_swish)),
    ("IF", ControlFlow(control::branch)),
    ("IMAG", One(|node| complex::part(node, 1))),
    ("L2_NORMALIZATION", One(maths::l2_normalization)),
    ("L2_POOL_2D", One(|node| layers::pool(node, Pooling::L2))),
    ("LEAKY_RELU", One(maths::leaky_relu)),
    ("LESS", One(|node| maths::compare(node, Binary::Less))),
    ("LESS_EQUAL", One(|node| maths::compare(node, Binary::LessOrEqual))),
    ("LOCAL_RESPONSE_NORMALIZATION", One(maths::local_response)),
    ("LOG", One(|node| maths::unary_lut(node, Unary::Log))),
    ("LOGICAL_AND", One(|node| maths::binary(node, Binary::And))),
    ("LOGICAL_NOT", One(|node| maths::unary(node, Unary::Not))),
    ("LOGICAL_OR", One(|node| maths::binary(node, Binary::Or))),
    ("LOGISTIC", One(|node| maths::unary_lut(node, Activation::Sigmoid))),
    ("LOG_SOFTMAX", One(|node| maths::softmax(node, true))),
    ("LSTM", One(recurrent::lstm_step)),
    ("MAXIMUM", One(|node| maths::binary(node, Binary::Max))),
    ("MAX_POOL_2D", One(|node| layers::pool(node, Pooling::Max))),
    ("MEAN", One(|node| maths::reduce(node, Reduction::Mean))),
    ("MINIMUM", One(|node| maths::binary(node, Binary::Min))),
    ("MIRROR_PAD", One(movement::mirror_pad)),
    ("MUL", One(maths::mul)),
    ("MULTINOMIAL", One(random::multinomial)),
    ("NEG", One(|node| maths::unary_lut(node, Unary::Neg))),
    ("NON_MAX_SUPPRESSION_V4", Many(|node| detection::non_max_suppression(node, false))),
    ("NON_MAX_SUPPRESSION_V5", Many(|node| detection::non_max_suppression(node, true))),
    ("NOT_EQUAL", One(|node| maths::compare(node, Binary::NotEqual))),
    ("ONE_HOT", One(shapes::one_hot)),
    ("PACK", One(movement::pack)),
    ("PAD", One(movement::pad)),
    ("PADV2", One(movement::pad)),
    ("POW", One(|node| maths::binary(node, Binary::Pow))),
    ("PRELU", One(|node| maths::binary(node, Binary::PRelu))),
    ("QUANTIZE", One(maths::convert)),
    ("RANDOM_STANDARD_NORMAL", One(random::standard_normal)),
    ("RANDOM_UNIFORM", One(random::uniform)),
    ("RANGE", One(shapes::range)),
    ("RANK", One(shapes::rank)),
    ("READ_VARIABLE", One(variables::read)),
    ("REAL", One(|node| complex::part(node, 0))),
    ("REDUCE_ALL", One(|node| maths::reduce(node, Reduction::Min))),
    ("REDUCE_ANY", One(|node| maths::reduce(node, Reduction::Max))),
    ("REDUCE_MAX", One(|node| maths::reduce(node, Reduction::Max))),
    ("REDUCE_MIN", One(|node| maths::reduce(node, Reduction::Min))),
    ("REDUCE_PROD", One(|node| maths::reduce(node, Reduction::Product))),
    ("RELU", One(|node| maths::unary(node, Activation::Relu))),
    ("RELU6", One(|node| maths::unary(node, Activation::RELU6))),
    ("RELU_0_TO_1", One(|node| maths::unary(node, Activation::Clamp { min: 0.0, max: 1.0 }))),
    ("RELU_N1_TO_1", One(|node| maths::unary(node, Activation::Clamp { min: -1.0, max: 1.0 }))),
    ("RESHAPE", One(shapes::reshape)),
    ("RESIZE_BILINEAR", One(layers::resize_bilinear)),
    ("RESIZE_NEAREST_NEIGHBOR", One(layers::resize_nearest_neighbor)),
    ("REVERSE_SEQUENCE", One(slices::reverse_sequence)),
    ("REVERSE_V2", One(slices::reverse)),
    ("RFFT2D", Complex(complex::rfft2d)),
    ("RIGHT_SHIFT", One(maths::right_shift)),
    ("RNN", One(recurrent::rnn_step)),
    ("ROUND", One(|node| maths::unary_lut(node, Unary::Round))),
    ("RSQRT", One(|node| maths::unary_lut(node, Unary::Rsqrt))),
    ("SCATTER_ND", One(movement::scatter_nd)),
    ("SELECT", One(|node| maths::select(node, true))),
    ("SELECT_V2", One(|node| maths::select(node, false))),
    ("SHAPE", One(shapes::shape)),
    ("SIGN", One(|node| maths::unary_lut(node, Unary::Sign))),
    ("SIN", One(|node| maths::unary_lut(node, Unary::Sin))),
    ("SLICE", One(slices::slice)),
    ("SOFTMAX", One(|node| maths::softmax(node, false))),
    ("SPACE_TO_BATCH_ND", One(|node| movement::batch_and_space(node, false))),
    ("SPACE_TO_DEPTH", One(movement::space_to_depth)),
    ("SPLIT", Many(movement::split)),
    ("SPLIT_V", Many(movement::split_v)),
    ("SQRT", One(|node| maths::unary_lut(node, Unary::Sqrt))),
    ("SQUARE", One(|node| maths::unary_lut(node, Activation::Square))),
    ("SQUARED_DIFFERENCE", One(|node| maths::binary(node, Binary::SquaredDifference))),
    ("SQUEEZE", One(shapes::squeeze)),
    ("STRIDED_SLICE", One(slices::strided_slice)),
    ("SUB", One(maths::sub)),
    ("SUM", One(|node| maths::reduce(node, Reduction::Sum))),
    ("SVDF", One(svdf::svdf)),
    ("TANH", One(|node| maths::unary_lut(node, Unary::Tanh))),
    ("TFLite_Detection_PostProcess", Many(custom::detection_post_process)),
    ("TILE", One(movement::tile)),
    ("TOPK_V2", Many(detection::top_k)),
    ("TRANSPOSE", One(shapes::transpose)),
    ("TRANSPOSE_CONV", One(layers::transposed_conv)),
    ("UNIDIRECTIONAL_SEQUENCE_LSTM", One(recurrent::lstm)),
    ("UNIDIRECTIONAL_SEQUENCE_RNN", One(recurrent::rnn)),
    ("UNIQUE", Many(sized::unique)),
    ("UNPACK", Many(movement::unpack)),
    ("VAR_HANDLE", One(variables::handle)),
    ("WHERE", One(sized::where_true)),
    ("WHILE", ControlFlow(control::repeat)),
    ("ZEROS_LIKE", One(shapes::zeros_like)),
];
