//! The 38 operations: their operands, and what computes them.

use bamako_model::{Activation, Binary, Pooling, Unary};

use self::Role::{Bias, Data, Float, Int, Ints, Of, Weights};
use super::{
    Mapping::{self, Host, Many, One},
    host, layers, movement, recurrent,
};
use crate::operand::Kind::{self, TensorFloat32, TensorInt32, TensorQuant8};

/// What an operand is to its operation.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// A tensor of the operation's own type.
    Data,
    /// A tensor of this type.
    Of(Kind),
    Weights,
    Bias,
    /// A list of settings, such as axes.
    Ints,
    Int,
    Float,
}

impl Role {
    pub fn kind(self, data: Kind) -> Kind {
        match self {
            Bias if data == TensorQuant8 => TensorInt32,
            Data | Weights | Bias => data,
            Of(kind) => kind,
            Ints => TensorInt32,
            Int => Kind::Int32,
            Float => Kind::Float32,
        }
    }

    pub fn is_fixed(self) -> bool {
        !matches!(self, Data | Of(_))
    }
}

pub struct Entry {
    pub name: &'static str,
    /// The types that its data may have.
    pub kinds: &'static [Kind],
    pub inputs: Vec<Role>,
    pub outputs: &'static [Role],
    pub mapping: Mapping,
}

impl Entry {
    fn with_outputs(self, outputs: &'static [Role]) -> Self {
        Self { outputs, ..self }
    }
}

const FLOAT: &[Kind] = &[TensorFloat32];
const REAL: &[Kind] = &[TensorFloat32, TensorQuant8];
const ANY: &[Kind] = &[TensorFloat32, TensorQuant8, TensorInt32];
const INDICES: Role = Of(TensorInt32);
const ARITHMETIC: &[Role] = &[Data, Data, Int];

/// The operation with this code, in its form with `count` inputs if it has several.
pub fn find(code: i32, count: usize) -> Option<Entry> {
    let entry = |name, kinds, inputs: &[Role], mapping| Entry {
        name,
        kinds,
        inputs: inputs.to_vec(),
        outputs: &[Data],
        mapping,
    };
    // The padding is one code or four widths.
    let windowed = |tensors: &[Role], settings: usize| {
        let padding = if count == tensors.len() + 4 + settings { 4 } else { 1 };
        [tensors, &vec![Int; padding + settings]].concat()
    };
    let (pool, layer) = (&windowed(&[Data], 5), &[Data, Weights, Bias]);
    let joined = &[vec![Data; count.max(2) - 1], vec![Int]].concat();
    let lstm = &[&[Data][..], &[Weights; 17], &[Data, Data, Int, Float, Float]].concat();
    let lsh = &[Of(TensorFloat32), Data, Of(TensorFloat32), Int];
    let svdf = &[Data, Weights, Weights, Bias, Data, Int, Int];
    Some(match code {
        0 => entry("ADD", REAL, ARITHMETIC, One(|node| layers::arithmetic(node, Binary::Add))),
        1 => entry("AVERAGE_POOL_2D", REAL, pool, One(|node| layers::pool(node, Pooling::Average))),
        2 => entry("CONCATENATION", REAL, joined, One(movement::concatenation)),
        3 => entry("CONV_2D", REAL, &windowed(layer, 3), One(layers::conv)),
        4 => entry("DEPTHWISE_CONV_2D", REAL, &windowed(layer, 4), One(layers::depthwise)),
        5 => entry("DEPTH_TO_SPACE", REAL, &[Data, Int], One(movement::depth_to_space)),
        6 => entry("DEQUANTIZE", &[TensorQuant8], &[Data], One(layers::dequantize)).with_outputs(&[Of(TensorFloat32)]),
        7 => entry("EMBEDDING_LOOKUP", ANY, &[INDICES, Data], One(movement::embedding_lookup)),
        8 => entry("FLOOR", FLOAT, &[Data], One(|node| layers::unary(node, Unary::Floor))),
        9 => entry("FULLY_CONNECTED", REAL, &[Data, Weights, Bias, Int], One(layers::fully_connected)),
        10 => entry("HASHTABLE_LOOKUP", ANY, &[INDICES, INDICES, Data], Host(host::hashtable_lookup))
            .with_outputs(&[Data, Of(TensorQuant8)]),
        11 => entry("L2_NORMALIZATION", FLOAT, &[Data], One(layers::l2_normalization)),
        12 => entry("L2_POOL_2D", FLOAT, pool, One(|node| layers::pool(node, Pooling::L2))),
        13 => entry(
            "LOCAL_RESPONSE_NORMALIZATION",
            FLOAT,
            &[Data, Int, Float, Float, Float],
            One(layers::local_response_normalization),
        ),
        14 => entry("LOGISTIC", REAL, &[Data], One(|node| layers::unary_lut(node, Activation::Sigmoid))),
        15 => entry("LSH_PROJECTION", ANY, lsh, Host(host::lsh_projection)).with_outputs(&[INDICES]),
        16 => entry("LSTM", FLOAT, lstm, Many(recurrent::lstm)).with_outputs(&[Data; 4]),
        17 => entry("MAX_POOL_2D", REAL, pool, One(|node| layers::pool(node, Pooling::Max))),
        18 => entry("MUL", REAL, ARITHMETIC, One(|node| layers::arithmetic(node, Binary::Mul))),
        19 => entry("RELU", REAL, &[Data], One(|node| layers::unary(node, Activation::Relu))),
        20 => entry("RELU1", REAL, &[Data], One(|node| layers::unary(node, layers::RELU1))),
        21 => entry("RELU6", REAL, &[Data], One(|node| layers::unary(node, Activation::RELU6))),
        22 => entry("RESHAPE", REAL, &[Data, Ints], One(movement::reshape)),
        23 => entry("RESIZE_BILINEAR", FLOAT, &[Data, Int, Int], One(layers::resize)),
        24 => entry("RNN", FLOAT, &[Data, Weights, Weights, Bias, Data, Int], Many(recurrent::rnn))
            .with_outputs(&[Data; 2]),
        25 => entry("SOFTMAX", REAL, &[Data, Float], One(layers::softmax)),
        26 => entry("SPACE_TO_DEPTH", REAL, &[Data, Int], One(movement::space_to_depth)),
        27 => entry("SVDF", FLOAT, svdf, Many(recurrent::svdf)).with_outputs(&[Data; 2]),
        28 => entry("TANH", FLOAT, &[Data], One(|node| layers::unary_lut(node, Unary::Tanh))),
        29 => entry("BATCH_TO_SPACE_ND", REAL, &[Data, Ints], One(movement::batch_to_space)),
        30 => entry("DIV", FLOAT, ARITHMETIC, One(|node| layers::arithmetic(node, Binary::Div))),
        31 => entry("MEAN", REAL, &[Data, Ints, Int], One(layers::mean)),
        32 => entry("PAD", REAL, &[Data, Ints], One(movement::pad)),
        33 => entry("SPACE_TO_BATCH_ND", REAL, &[Data, Ints, Ints], One(movement::space_to_batch)),
        34 => entry("SQUEEZE", REAL, &[Data, Ints], One(movement::squeeze)),
        35 => entry("STRIDED_SLICE", REAL, &[Data, Ints, Ints, Ints, Int, Int, Int], One(movement::strided_slice)),
        36 => entry("SUB", FLOAT, ARITHMETIC, One(|node| layers::arithmetic(node, Binary::Sub))),
        37 => entry("TRANSPOSE", REAL, &[Data, Ints], One(movement::transpose)),
        _ => return None,
    })
}
