//! Convolutions of volumes as convolutions of images, whose kernels pack their weights and are tuned.
//!
//! The depth joins the batch. Each tap along the depth is then a convolution of some of the input's planes, and fusion
//! adds the results up without a launch of its own.

use bamako_core::{Layout, Position};
use bamako_kernels::{Binary, Concat, Conv2d, Conv3d, Pad, Padding, TransposedConv2d, Value, View};

use super::{Graph, TensorId};
use crate::Error;

/// With more taps along the depth, their launches would cost more than packing gains.
const MAX_DEPTH_TAPS: usize = 32;

/// A tap along the depth, and the first of the input's planes that it meets. That is negative in the padding.
type Tap = (usize, i64);

/// The operands with their channels last.
#[derive(Clone, Copy)]
struct Operands {
    x: TensorId,
    filter: TensorId,
    bias: Option<TensorId>,
}

impl Graph {
    /// A convolution of `inputs`, which [`Conv3d`] describes. With a constant filter it is made of [`Conv2d`]s.
    pub fn conv3d(&mut self, conv: Conv3d, inputs: &[TensorId]) -> Result<TensorId, Error> {
        // This checks the inputs and finds the shape. Unless it is the result, nothing reads it, and it is dropped.
        let direct = self.add(conv, inputs)?;
        let has_constant_weights = inputs[1..].iter().all(|&input| self.is_constant(input));
        let is_empty = [direct, inputs[0]].iter().any(|id| self.nodes[id.0].info.elements() == 0);
        if self.info(direct)?.rank() != 5 || !has_constant_weights || is_empty || self.has_lengths(direct) {
            return Ok(direct);
        }
        let (inward, outward) = if self.layout == Layout::Nchw {
            ([0, 2, 3, 4, 1], [0, 4, 1, 2, 3])
        } else {
            ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4])
        };
        let (x, filter) = (self.transpose(inputs[0], &inward)?, self.transpose(inputs[1], &inward)?);
        let (operands, window) = (Operands { x, filter, bias: inputs.get(2).copied() }, self.info(filter)?.shape());
        let shape = self.info(direct)?.permuted(&inward)?.shape();

        let (sweep, extra) = (conv.sweep, conv.transposed.unwrap_or_default());
        let is_pointwise = |axis: usize| {
            [window[1 + axis], sweep.stride[axis]] == [1; 2]
                && [sweep.before[axis], sweep.after[axis], extra[axis]] == [0; 3]
        };
        let result = if is_pointwise(1) && is_pointwise(2) {
            self.conv_along_depth(conv, operands)?
        } else if let Some(phases) = phases(&conv, window[1]) {
            self.conv_by_planes(conv, operands, &phases, shape[1])?
        } else {
            return Ok(direct);
        };
        let result = self.reshape(result, &shape)?;
        self.transpose(result, &outward)
    }

    /// A filter that spans only the depth sees an image with a row for each plane.
    fn conv_along_depth(&mut self, conv: Conv3d, operands: Operands) -> Result<TensorId, Error> {
        let mut as_image = |x| {
            let shape = self.info(x)?.shape();
            self.reshape(x, &[shape[0], shape[1], shape[2] * shape[3], shape[4]])
        };
        let images = Operands { x: as_image(operands.x)?, filter: as_image(operands.filter)?, ..operands };
        self.conv_in_plane(conv, [0, 2], images)
    }

    /// The first `depth` planes of the result. Those of each phase are computed together, and then interleaved.
    fn conv_by_planes(
        &mut self,
        conv: Conv3d,
        operands: Operands,
        phases: &[Vec<Tap>],
        depth: usize,
    ) -> Result<TensorId, Error> {
        let (shape, count) = (self.info(operands.x)?.shape(), depth.div_ceil(phases.len()));
        let step = if conv.transposed.is_some() { 1 } else { conv.sweep.stride[0] };
        let starts = || phases.iter().flatten().map(|&(_, start)| start);
        let (first, last) = (starts().min().unwrap_or(0), starts().max().unwrap_or(0) + ((count - 1) * step) as i64);
        let mut pad = Pad::new(Position::default(), Position::default(), Padding::Constant(Value::Int(0)));
        (pad.before[1], pad.after[1]) = ((-first).max(0) as usize, (last + 1 - shape[1] as i64).max(0) as usize);
        let x = if pad.before[1] + pad.after[1] > 0 { self.add(pad, &[operands.x])? } else { operands.x };

        let mut parts = Vec::new();
        for taps in phases {
            let mut total = None;
            for &(tap, start) in taps {
                let start = (start + pad.before[1] as i64) as usize;
                let planes = self.add(View::Slice { axis: 1, start, count, step: step as isize }, &[x])?;
                let x = self.reshape(planes, &[shape[0] * count, shape[2], shape[3], shape[4]])?;
                let (filter, bias) = (self.pick(operands.filter, 1, tap)?, operands.bias.filter(|_| total.is_none()));
                let term = self.conv_in_plane(conv, [1, 2], Operands { x, filter, bias })?;
                total = Some(total.map_or(Ok(term), |total| self.add(Binary::Add, &[term, total]))?);
            }
            parts.extend(total);
        }
        let plane = self.info(parts[0])?.shape();
        let mut whole = parts[0];
        if parts.len() > 1 {
            let rows = parts.iter().map(|&part| self.reshape(part, &[plane[0], 1, plane[1], plane[2], plane[3]]));
            let rows = rows.collect::<Result<Vec<_>, _>>()?;
            whole = self.add(Concat::new(1), &rows)?;
        }
        let whole = self.reshape(whole, &[shape[0], count * parts.len(), plane[1], plane[2], plane[3]])?;
        if count * parts.len() > depth { self.narrow(whole, 1, 0..depth) } else { Ok(whole) }
    }

    /// The convolution of images whose rows and columns are these axes of the volume.
    fn conv_in_plane(&mut self, conv: Conv3d, axes: [usize; 2], operands: Operands) -> Result<TensorId, Error> {
        let (order, sweep) = (self.layout.arrange([0, 1, 2, 3]), conv.sweep.plane(axes));
        let mut inputs = vec![self.transpose(operands.x, &order)?, self.transpose(operands.filter, &order)?];
        inputs.extend(operands.bias);
        let image = match conv.transposed {
            Some(extra) => {
                let mut flat = TransposedConv2d::new(sweep);
                (flat.groups, flat.extra) = (conv.groups, axes.map(|axis| extra[axis]));
                self.add(flat, &inputs)?
            }
            None => {
                let mut flat = Conv2d::new(sweep);
                flat.groups = conv.groups;
                self.conv2d(flat, &inputs)?
            }
        };
        self.transpose(image, &self.layout.axes())
    }
}

/// The taps that reach the result's planes. A transposed convolution has a *phase* for each plane within a stride, and
/// any other has one. There are none if a phase would have no tap.
fn phases(conv: &Conv3d, taps: usize) -> Option<Vec<Vec<Tap>>> {
    let [stride, dilation, before] = [conv.sweep.stride, conv.sweep.dilation, conv.sweep.before].map(|it| it[0] as i64);
    let offsets = || (0..taps).map(|tap| (tap, tap as i64 * dilation - before));
    let reaching = |phase: i64| {
        let own = offsets().filter(|(_, offset)| (phase - offset) % stride == 0);
        Some(own.map(|(tap, offset)| (tap, (phase - offset) / stride)).collect::<Vec<_>>())
            .filter(|own| !own.is_empty())
    };
    match conv.transposed {
        _ if taps > MAX_DEPTH_TAPS => None,
        Some(_) => (0..stride).map(reaching).collect(),
        None => Some(vec![offsets().collect()]),
    }
}
