//! Finds the tied embeddings, and decides what becomes of each constant matrix.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use bamako_kernels::{Gather, MatrixFormat, Op, Operand};

use crate::{Graph, Options, Precision, TensorId, Weights, graph::Node};

/// A smaller matrix is neither quantized nor shared, since it would save next to nothing.
const FEWEST_WEIGHTS: usize = 1 << 14;

/// Shorter rows would be mostly scales and padding.
const SHORTEST_QUANTIZED_ROW: usize = 32;

/// The values that a fingerprint is made of.
const SAMPLES: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Treatment {
    /// It is tied, and is packed as it is.
    Share(MatrixFormat),
    /// It is tied, and is packed as halves if it fits them.
    Halve(MatrixFormat),
    Quantize {
        bits: usize,
    },
}

/// What is known of a graph's matrices, each by its [`fingerprint`].
#[derive(Default)]
pub(crate) struct Census {
    tied: HashMap<u64, Treatment>,
    bits: Option<usize>,
}

impl Census {
    pub fn new(graph: &Graph, options: &Options) -> Self {
        let (mut tables, mut products, mut kept) = (HashSet::new(), HashMap::new(), HashSet::new());
        for (node, _) in graph.nodes.iter().zip(graph.uses()).filter(|&(_, uses)| uses > 0) {
            let Some((matrix, format)) = matrix_of(graph, node) else { continue };
            let Some(print) = fingerprint(&matrix) else { continue };
            match format {
                Some(format) => drop(products.insert(print, format)),
                None => drop(tables.insert(print)),
            }
            let names_it = |name: &String| *name == node.name || name.split(" + ").any(|part| *part == *node.layer);
            if options.precision == Precision::F32 || options.keep_f32.iter().any(names_it) {
                kept.insert(print);
            }
        }
        let treat = |(print, format)| {
            (print, if kept.contains(&print) { Treatment::Share(format) } else { Treatment::Halve(format) })
        };
        let bits = match options.weights {
            Weights::Unchanged => None,
            Weights::Int8 => Some(8),
            Weights::Int4 => Some(4),
        };
        Self { tied: products.into_iter().filter(|(print, _)| tables.contains(print)).map(treat).collect(), bits }
    }

    pub(super) fn treatment(&self, matrix: &Operand) -> Option<Treatment> {
        let print = fingerprint(matrix)?;
        let can_quantize = matrix.info.data_type().is_float() && matrix.info.shape()[1] >= SHORTEST_QUANTIZED_ROW;
        let quantized = self.bits.filter(|_| can_quantize).map(|bits| Treatment::Quantize { bits });
        quantized.or_else(|| self.tied.get(&print).copied())
    }

    /// If a node's matrix will be packed, the least bytes that it then takes, and a number that equal matrices share.
    pub fn packed_size(&self, graph: &Graph, node: &Node) -> Option<(u64, u64)> {
        let (matrix, _) = matrix_of(graph, node)?;
        let stored_bits = 8 * matrix.info.data_type().size();
        let bits = match self.treatment(&matrix) {
            Some(Treatment::Quantize { bits }) => bits,
            Some(Treatment::Halve(_)) => stored_bits.min(16),
            Some(Treatment::Share(_)) => stored_bits,
            None => matches!(node.op(), Some(Op::Dequantize(_))).then_some(stored_bits)?,
        };
        Some((matrix.info.elements() as u64 * bits as u64 / 8, fingerprint(&matrix)?))
    }
}

/// The constant that a node multiplies by, with its format, or that it looks rows up in.
fn matrix_of<'g>(graph: &'g Graph, node: &Node) -> Option<(Operand<'g>, Option<MatrixFormat>)> {
    let input = |index: usize| graph.nodes[node.inputs()[index].0].operand();
    match node.op()? {
        Op::Gather(gather) if *gather == Gather::along(0) => Some((input(0), None)),
        Op::Dequantize(dequantize) if !dequantize.format.nibbles => Some((input(0), Some(dequantize.format))),
        op @ Op::FullyConnected(_) if is_of_floats(graph, op, node.inputs()) => {
            Some((input(1), Some(MatrixFormat::new(input(1).info.shape()[1]))))
        }
        _ => None,
    }
}

/// Whether a fully connected layer takes floats, and gives the type that it takes.
pub(super) fn is_of_floats(graph: &Graph, op: &Op, inputs: &[TensorId]) -> bool {
    let data_type = |id: &TensorId| graph.nodes[id.0].info.data_type();
    let Op::FullyConnected(layer) = op else { return false };
    let keeps_type = layer.output.is_none_or(|output| output.data_type() == data_type(&inputs[0]));
    keeps_type && inputs.len() <= 3 && inputs.iter().all(|id| data_type(id).is_float())
}

/// A number that large constant matrices share if they are equal, whatever their strides. If others share it too, they
/// only get other kernels than they need, so a sample of the values is enough.
fn fingerprint(matrix: &Operand) -> Option<u64> {
    let [rows, depth] = *matrix.info.shape() else { return None };
    if matrix.data.is_none() || rows * depth < FEWEST_WEIGHTS {
        return None;
    }
    let mut hasher = DefaultHasher::new();
    (rows, depth, matrix.info.data_type()).hash(&mut hasher);
    for sample in 0..SAMPLES {
        let row = (sample as u64 * rows as u64 / SAMPLES as u64) as usize;
        matrix.get(&[row, sample * 7 % depth]).float().to_bits().hash(&mut hasher);
    }
    Some(hasher.finish())
}
