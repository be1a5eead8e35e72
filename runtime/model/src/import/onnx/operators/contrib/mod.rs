//! ONNX Runtime's own operators, as its optimizer and its model builder write them.

mod fused;
mod group_query;
mod multi_head;
mod normalize;
mod quantized;
mod rotary;

use bamako_kernels::{Activation, Binary, Normalization, Pooling, Reduction, Unary};

use super::{Mapping, blocks, dynamic_quantization, pool, quantize, recurrent};
use crate::{
    Error,
    import::onnx::{Node, unsupported},
};

pub const DOMAIN: &str = "com.microsoft";

/// In alphabetical order, each under its domain, since some share their names with standard operators.
const OPERATORS: &[(&str, Mapping)] = &[
    ("com.microsoft.Attention", multi_head::with_projections),
    ("com.microsoft.BiasGelu", |n| fused::biased(n, Activation::Gelu)),
    ("com.microsoft.DequantizeLinear", quantize::dequantize),
    ("com.microsoft.DynamicQuantizeLSTM", recurrent::quantized_lstm),
    ("com.microsoft.DynamicQuantizeMatMul", dynamic_quantization::quantize_and_multiply),
    ("com.microsoft.EmbedLayerNormalization", normalize::embed),
    ("com.microsoft.FastGelu", |n| fused::biased(n, Activation::GeluTanh)),
    ("com.microsoft.FusedConv", fused::conv),
    ("com.microsoft.FusedGemm", fused::gemm),
    ("com.microsoft.FusedMatMul", fused::matmul),
    ("com.microsoft.GatherBlockQuantized", blocks::gather),
    ("com.microsoft.Gelu", |n| fused::biased(n, Activation::Gelu)),
    ("com.microsoft.GroupQueryAttention", group_query::attention),
    ("com.microsoft.MatMulIntegerToFloat", dynamic_quantization::multiply_to_floats),
    ("com.microsoft.MatMulNBits", blocks::matmul),
    ("com.microsoft.MultiHeadAttention", multi_head::attention),
    ("com.microsoft.QAttention", multi_head::with_quantized_projections),
    ("com.microsoft.QEmbedLayerNormalization", normalize::quantized_embed),
    ("com.microsoft.QGemm", quantized::gemm),
    ("com.microsoft.QLinearAdd", |n| quantized::binary(n, Binary::Add)),
    ("com.microsoft.QLinearAveragePool", |n| quantized::pool(n, |n| pool::pool(n, Pooling::Average))),
    ("com.microsoft.QLinearConcat", quantized::concat),
    ("com.microsoft.QLinearGlobalAveragePool", |n| quantized::pool(n, |n| pool::global(n, Reduction::Mean))),
    ("com.microsoft.QLinearLeakyRelu", quantized::leaky_relu),
    ("com.microsoft.QLinearMul", |n| quantized::binary(n, Binary::Mul)),
    ("com.microsoft.QLinearSigmoid", |n| quantized::unary(n, |n| n.add(Unary::Sigmoid, &[n.input(0)?]))),
    ("com.microsoft.QLinearSoftmax", quantized::softmax),
    ("com.microsoft.QLinearWhere", quantized::select),
    ("com.microsoft.QuantizeLinear", quantize::quantize),
    ("com.microsoft.QuickGelu", fused::quick_gelu),
    ("com.microsoft.RotaryEmbedding", rotary::embedding),
    ("com.microsoft.SkipLayerNormalization", |n| normalize::skip(n, Normalization::Standard)),
    ("com.microsoft.SkipSimplifiedLayerNormalization", |n| normalize::skip(n, Normalization::RootMeanSquare)),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    OPERATORS.iter().map(|&(name, _)| name)
}

pub fn find(operator: &str) -> Option<Mapping> {
    OPERATORS.iter().find(|(name, _)| name[DOMAIN.len() + 1..] == *operator).map(|&(_, mapping)| mapping)
}

/// Refuses a node that has one of these inputs, or sets one of these attributes to more than 0.
fn refuse_extras(n: &Node, inputs: impl IntoIterator<Item = usize>, attributes: &[&str]) -> Result<(), Error> {
    if let Some(index) = inputs.into_iter().find(|&index| n.optional(index).is_some()) {
        return Err(unsupported(format!("input {index} is not supported")));
    }
    let set = attributes.iter().find(|name| n.attributes.int(name).is_some_and(|value| value > 0));
    set.map_or(Ok(()), |name| Err(unsupported(format!("the attribute `{name}` is not supported"))))
}

/// The factor of attention's scores. 0 stands for the usual one.
fn scale(n: &Node, depth: usize) -> f32 {
    n.attributes.float("scale").filter(|&scale| scale != 0.0).unwrap_or((depth as f32).sqrt().recip())
}
