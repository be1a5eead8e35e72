//! What each operator does with inputs that have lengths. One that is not listed here is refused.

use bamako_core::DataType;
use bamako_kernels::{AxisSet, Binary, Formula, Gather, Op, Value, View};

use super::{Extent, no_rule_for_lengths, slices::FAR};
use crate::{Error, Graph, TensorId};

const MISMATCH: &str = "the lengths of its inputs do not agree";

impl Graph {
    pub(crate) fn add_with_lengths(&mut self, op: Op, inputs: &[TensorId]) -> Result<TensorId, Error> {
        let first = self.extents(inputs[0])?;
        let is_fixed = |axis: usize| first.get(axis).is_none_or(|extent| extent.length.is_none());
        let only_first = !inputs[1..].iter().any(|&x| self.has_lengths(x));
        match (&op, inputs) {
            (Op::Elementwise(_), _) => {
                let shapes = inputs.iter().map(|&x| self.extents(x)).collect::<Result<Vec<_>, _>>()?;
                let common = self.broadcast_extents(&shapes)?;
                let stretched = inputs.iter().map(|&x| self.stretch(x, &common)).collect::<Result<Vec<_>, _>>()?;
                self.add_giving(op, &stretched, &common)
            }
            (Op::View(View::Transpose(order)), _) => {
                let moved: Vec<_> = order.iter().filter_map(|&axis| first.get(axis).copied()).collect();
                self.add_giving(op, inputs, &moved)
            }
            (&Op::View(View::Reshape(shape)), &[x]) => self.reshape_with_lengths(x, shape),
            (Op::View(View::Broadcast(shape)), _) if shape.rank() >= first.len() => {
                let added = shape.rank() - first.len();
                self.add_keeping(op, inputs, &[&vec![Extent::ONE; added], &first[..]].concat())
            }
            (&Op::View(View::Slice { axis, .. }), _) if is_fixed(axis) => self.add_keeping(op, inputs, &first),
            (Op::FullyConnected(_), _) if only_first && is_fixed(first.len() - 1) => {
                self.add_keeping(op, inputs, &first)
            }
            (Op::Conv2d(_) | Op::Depthwise(_) | Op::TransposedConv2d(_) | Op::Pool2d(_), _) if only_first => {
                self.window_with_lengths(op, inputs)
            }
            (Op::PackedMatMul(_), _) if only_first && is_fixed(first.len() - 1) => self.add_keeping(op, inputs, &first),
            (Op::PackedGather(_), _) if only_first => self.add_keeping(op, inputs, &first),
            (Op::FitQuantization(_), &[x]) => self.fit_quantization_with_lengths(x),
            (&Op::Fft(fft), &[x]) => self.fft_with_lengths(fft, x),
            (&Op::Stft(stft), _) if only_first => self.stft_with_lengths(stft, inputs),
            (&Op::Pad(pad), &[x]) => self.pad_with_lengths(pad, x),
            (&Op::Resize(resize), &[x]) => self.resize_with_lengths(resize, x),
            (Op::LocalResponse(response), _) if is_fixed(response.axis) => self.add_keeping(op, inputs, &first),
            (&Op::Normalize(normalize), &[x]) => self.normalize_with_lengths(normalize, x),
            (Op::Concat(concat), _) => self.concat_with_lengths(concat.axis, inputs),
            (&Op::Gather(gather), &[x, indices]) => self.gather_with_lengths(gather, x, indices),
            (&Op::Reduce(reduce), &[x]) => self.reduce_with_lengths(reduce, x),
            (&Op::ArgExtreme(search), &[x]) => self.arg_extreme_with_lengths(search, x),
            (&Op::Softmax(softmax), &[x]) => self.softmax_with_lengths(softmax, x),
            (Op::TopK(top), &[x]) => self.best_positions(x, top.axis, Extent::fixed(top.k), top.largest),
            (Op::MatMul(_), &[a, b]) => self.matmul_with_lengths(a, b),
            (&Op::Attention(attention), _) => self.attention_with_lengths(attention, inputs),
            (&Op::Rotary(rotary), &[x, cosines, sines]) => self.rotary_with_lengths(rotary, [x, cosines, sines]),
            (Op::Conv3d(_) | Op::Pool3d(_), _) if only_first && (1..first.len()).all(is_fixed) => {
                self.add_keeping(op, inputs, &first)
            }
            (Op::RoiAlign(_) | Op::RoiPool(_) | Op::CropAndResize(_), &[images, boxes, numbers]) => {
                self.regions_with_lengths(op, [images, boxes, numbers])
            }
            (Op::NonMaxSuppression(_), &[boxes, scores]) => {
                let [batch, classes, count] = self.extents(scores)?[..] else { return Err(no_rule_for_lengths()) };
                let boxes = self.conform(boxes, &[batch, count, Extent::fixed(4)])?;
                // No box with this score is ever kept.
                let scores = self.masked(scores, AxisSet::new(0..3), Value::Float(f32::NEG_INFINITY))?;
                self.add_keeping(op, &[boxes, scores], &[batch, classes])
            }
            _ => Err(no_rule_for_lengths()),
        }
    }

    /// Applies an operator at the bounds, where that gives a result of these extents.
    pub(super) fn add_giving(&mut self, op: Op, inputs: &[TensorId], extents: &[Extent]) -> Result<TensorId, Error> {
        let result = self.add_at_bounds(op, inputs)?;
        self.set_extents(result, extents)
    }

    /// The same where the result has the lengths among `kept` on the same axes, and is fixed elsewhere.
    pub(super) fn add_keeping(&mut self, op: Op, inputs: &[TensorId], kept: &[Extent]) -> Result<TensorId, Error> {
        let result = self.add_at_bounds(op, inputs)?;
        let mut extents = self.extents(result)?;
        for (axis, &extent) in kept.iter().enumerate().filter(|(_, extent)| extent.length.is_some()) {
            *extents.get_mut(axis).filter(|own| own.bound == extent.bound).ok_or_else(no_rule_for_lengths)? = extent;
        }
        self.set_extents(result, &extents)
    }

    /// `x` under extents that it must have in every run, though that may not be provable.
    pub(crate) fn conform(&mut self, x: TensorId, extents: &[Extent]) -> Result<TensorId, Error> {
        let own = self.extents(x)?;
        if own.len() != extents.len() {
            return Err(Error::Invalid(format!("an input must have {} dimensions", extents.len())));
        }
        for (&own, &wanted) in own.iter().zip(extents).filter(|(own, wanted)| own != wanted) {
            let differs = self.compare_lengths(Binary::NotEqual, own, wanted)?;
            self.fail_if(differs, MISMATCH)?;
        }
        self.with_extents(x, extents)
    }

    pub(in crate::graph) fn compare_lengths(
        &mut self,
        function: Binary,
        a: Extent,
        b: Extent,
    ) -> Result<TensorId, Error> {
        let lengths = [self.length(a)?, self.length(b)?];
        self.add(function, &lengths)
    }

    /// Whether two different extents that meet are taken to be equal, which the host checks, rather than to broadcast.
    ///
    /// A model computes one size in two ways all the time, and means no broadcast by it. Keeping that open would cost a
    /// copy of both tensors. So it stays open only between the dimensions themselves, and for a length of at most 1.
    fn must_agree(&mut self, a: Extent, b: Extent) -> Result<bool, Error> {
        let mut is_computed = false;
        for extent in [a, b] {
            let length = self.length(extent)?;
            let Some(term) = self.term_of_value(length).filter(|_| self.symbol(length).is_ok_and(|it| it.high > 1))
            else {
                return Ok(false);
            };
            is_computed |= extent.length.is_some() && self.dimensions.index_of(term).is_none();
        }
        Ok(is_computed)
    }

    /// NumPy's rule, under which a length that turns out to be 1 broadcasts too.
    pub(super) fn broadcast_extents(&mut self, shapes: &[Vec<Extent>]) -> Result<Vec<Extent>, Error> {
        let mut common = vec![Extent::ONE; shapes.iter().map(Vec::len).max().unwrap_or(0)];
        for shape in shapes {
            for (common, &own) in common.iter_mut().rev().zip(shape.iter().rev()) {
                *common = match (*common, own) {
                    (a, b) if a == b || b == Extent::ONE => a,
                    (a @ Extent { length: None, .. }, _) if a != Extent::ONE => a,
                    (a, b) if a == Extent::ONE || b.length.is_none() => b,
                    (a, b) if self.must_agree(a, b)? => {
                        if b.bound < a.bound {
                            b
                        } else {
                            a
                        }
                    }
                    (a, b) => {
                        let is_one = self.compare_lengths(Binary::Equal, a, Extent::ONE)?;
                        let operands = [is_one, self.length(b)?, self.length(a)?];
                        let length = self.add(Formula::Select, &operands)?;
                        self.computed_extent(length)?
                    }
                };
            }
        }
        Ok(common)
    }

    /// `x` with each axis made either 1 or the one in `common` that it lines up with.
    pub(super) fn stretch(&mut self, mut x: TensorId, common: &[Extent]) -> Result<TensorId, Error> {
        let mut extents = self.extents(x)?;
        for (axis, &wanted) in common[common.len() - extents.len()..].iter().enumerate() {
            let own = std::mem::replace(&mut extents[axis], wanted);
            if own == wanted || own == Extent::ONE {
                extents[axis] = own;
                continue;
            }
            if self.must_agree(own, wanted)? {
                x = self.conform(x, &extents)?;
                continue;
            }
            self.require_broadcast(own, wanted)?;
            let (positions, length) = (self.iota(wanted.bound, 0, DataType::I32)?, self.length(own)?);
            let positions = self.inside(positions, length)?;
            let stretched = self.gather_padded(x, axis, positions)?;
            x = self.set_extents(stretched, &extents)?;
        }
        Ok(x)
    }

    pub(super) fn require_broadcast(&mut self, own: Extent, wanted: Extent) -> Result<(), Error> {
        let differs = self.compare_lengths(Binary::NotEqual, own, wanted)?;
        let is_not_one = self.compare_lengths(Binary::NotEqual, own, Extent::ONE)?;
        let clashes = self.add(Binary::And, &[differs, is_not_one])?;
        self.fail_if(clashes, MISMATCH)
    }

    /// Positions that are clamped to those of an axis of this length.
    pub(super) fn inside(&mut self, positions: TensorId, length: TensorId) -> Result<TensorId, Error> {
        let last = self.with_integer(Binary::Sub, length, 1)?;
        let below = self.add(Binary::Min, &[positions, last])?;
        self.with_integer(Binary::Max, below, 0)
    }

    /// The number of boxes and that of the images may be lengths. Padding becomes empty boxes, which take little work.
    fn regions_with_lengths(&mut self, op: Op, [images, boxes, numbers]: [TensorId; 3]) -> Result<TensorId, Error> {
        if self.extents(images)?.iter().skip(1).any(|extent| extent.length.is_some()) {
            return Err(no_rule_for_lengths());
        }
        let (count, batch) = (self.extent(boxes, 0)?, self.length(self.extent(images, 0)?)?);
        let (boxes, numbers) = (self.conform(boxes, &[count, Extent::fixed(4)])?, self.conform(numbers, &[count])?);
        let (boxes, numbers) = (self.masked(boxes, AxisSet::new([0]), Value::Int(0))?, self.clamped(numbers, 0, FAR)?);
        let numbers = self.inside(numbers, batch)?;
        self.add_keeping(op, &[images, boxes, numbers], &[count])
    }

    fn gather_with_lengths(&mut self, gather: Gather, x: TensorId, mut indices: TensorId) -> Result<TensorId, Error> {
        let (mut data, mut picks) = (self.extents(x)?, self.extents(indices)?);
        let depth = if gather.tuples { picks.pop() } else { Some(Extent::ONE) };
        let depth = depth.filter(|depth| depth.length.is_none()).ok_or_else(no_rule_for_lengths)?.bound;
        let (batch, indexed) = (gather.batch_axes, gather.axis..gather.axis.saturating_add(depth));
        if indexed.end > data.len() || batch > gather.axis.min(picks.len()) {
            return Err(Error::Invalid("the indexed axes must exist and follow the batch".into()));
        }
        for axis in 0..batch {
            let is_short = self.compare_lengths(Binary::Less, data[axis], picks[axis])?;
            self.fail_if(is_short, MISMATCH)?;
            data[axis] = picks[axis];
        }
        let x = self.with_extents(x, &data)?;
        let result = [&data[..indexed.start], &picks[batch..], &data[indexed.end..]].concat();
        // The kernel counts back from the bound and clamps to it, so the indices are first brought inside the lengths.
        if data[indexed.clone()].iter().any(|extent| extent.length.is_some()) {
            let (available, wanted) = (self.element_count(&data[indexed.clone()])?, self.element_count(&result)?);
            let faults =
                [self.with_integer(Binary::Equal, available, 0)?, self.with_integer(Binary::Greater, wanted, 0)?];
            let picks_from_nothing = self.add(Binary::And, &faults)?;
            self.fail_if(picks_from_nothing, "nothing can be picked from an empty tensor")?;
            let lengths = if gather.tuples { self.lengths(&data[indexed])? } else { self.length(data[gather.axis])? };
            indices = self.clamped(indices, -(1 << 30), 1 << 30)?;
            indices = self.count_from_end(indices, lengths)?;
            indices = self.inside(indices, lengths)?;
        }
        self.add_giving(gather.into(), &[x, indices], &result)
    }
}
