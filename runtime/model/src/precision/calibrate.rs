//! Finding from sample inputs the layers whose results do not fit a half.

use std::fmt;

use bamako_core::DataType;
use bamako_kernels::{Binary, Formula, Op, Operand, Value};

use super::{LARGEST_HALF, SMALLEST_NORMAL_HALF, halved, viewed};
use bamako_core::Api;

use crate::{
    Error, Graph, Options, TensorId,
    passes::{self, fusion::fuse},
};

/// Other inputs will give somewhat larger values than the samples do.
const HEADROOM: f32 = 4.0;

/// If a tensor's largest value is below this, its ordinary ones lose precision.
const SMALLEST_PEAK: f32 = 16.0 * SMALLEST_NORMAL_HALF;

/// Of a tensor that is normalised, at most one value in this many may be too small for a half.
const VALUES_PER_SUBNORMAL: usize = 100;

/// Why a layer's result does not fit a half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Misfit {
    /// It passes 65504, or comes within a factor of four of it.
    Overflows,
    /// Its values, or those of rows that are normalised later, are so small that they lose their precision.
    Vanishes,
}

/// A layer that [`Graph::calibrate`] keeps in fp32.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeptLayer {
    /// Its name, as [`Options::keep_f32`] takes it.
    pub layer: String,
    /// What would happen to its result.
    pub misfit: Misfit,
    /// The largest magnitude in its result, for the first sample that does not fit.
    pub largest: f32,
}

impl fmt::Display for KeptLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.misfit == Misfit::Overflows { "could overflow" } else { "would vanish" };
        write!(f, "`{}` stays in fp32: its values, of up to {:.1e}, {verb} in fp16", self.layer, self.largest)
    }
}

impl Graph {
    /// Runs each sample on the host, and adds to `options.keep_f32` the layers whose results would overflow or vanish
    /// as halves. It returns those layers, in the order in which they run. A layer that `options` or the rules of
    /// [`Precision::F16`](crate::Precision::F16) already keep is not among them, so in fp32 there are none.
    ///
    /// A sample has the bytes of each input, as [`Graph::run_on_host`] takes them, and takes as long as that.
    pub fn calibrate(&self, samples: &[&[&[u8]]], options: &mut Options) -> Result<Vec<KeptLayer>, Error> {
        let graph = passes::simplify(self, options, Api::OpenCl)?;
        let layers = fuse(&graph, Api::OpenCl);
        let (halved, is_normalised) = (halved(&graph, &layers, options)?, normalised(&graph));
        let mut is_stored_half = vec![false; graph.nodes.len()];
        for id in layers.iter().map(|layer| layer.result.0) {
            is_stored_half[id] = halved[id] && graph.nodes[id].info.data_type() == DataType::F32;
        }
        let mut misfits = vec![None; graph.nodes.len()];
        for sample in samples {
            graph.trace_on_host(sample, &mut |id, tensor| {
                if is_stored_half[id.0] && misfits[id.0].is_none() {
                    misfits[id.0] = misfit(tensor, is_normalised[id.0]);
                }
            })?;
        }
        let mut kept = Vec::new();
        for layer in layers {
            // A view is kept with its source.
            let is_covered = viewed(&graph, layer.result).is_some_and(|source| misfits[source.0].is_some());
            if let Some((misfit, largest)) = misfits[layer.result.0].filter(|_| !is_covered) {
                kept.push(KeptLayer { layer: layer.layer, misfit, largest });
            }
        }
        options.keep_f32.extend(kept.iter().map(|kept| kept.layer.clone()));
        Ok(kept)
    }
}

/// For each tensor, whether it is divided by something that varies, which may magnify its smallest values.
fn normalised(graph: &Graph) -> Vec<bool> {
    let mut is_normalised = vec![false; graph.nodes.len()];
    for node in &graph.nodes {
        let divided: TensorId = match (node.op(), node.inputs()) {
            (Some(Op::Normalize(_)), &[x]) => x,
            (Some(Op::Elementwise(op)), &[x, by])
                if op.formula == Formula::Binary(Binary::Div) && !graph.is_constant(by) =>
            {
                x
            }
            _ => continue,
        };
        is_normalised[divided.0] = true;
    }
    is_normalised
}

/// Why a tensor of `F32` with no gaps does not fit, and its largest magnitude. Zeros and infinities always fit.
fn misfit(tensor: Operand, is_normalised: bool) -> Option<(Misfit, f32)> {
    let (data, mut largest, mut count, mut subnormal) = (tensor.data?, 0f32, 0, 0);
    let sizes = (0..tensor.info.elements()).map(|index| Value::read(DataType::F32, data, index).float().abs());
    for size in sizes.filter(|size| size.is_finite() && *size > 0.0) {
        largest = largest.max(size);
        count += 1;
        subnormal += usize::from(size < SMALLEST_NORMAL_HALF);
    }
    if largest > LARGEST_HALF / HEADROOM {
        return Some((Misfit::Overflows, largest));
    }
    let vanishes = largest < SMALLEST_PEAK || is_normalised && subnormal > count / VALUES_PER_SUBNORMAL;
    (count > 0 && vanishes).then_some((Misfit::Vanishes, largest))
}
