//! Non-maximum suppression of a detector's boxes.

use bamako_core::{DataType, Grouping, TensorInfo, WorkGroup, heapless, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::{Lowering, Resource},
    source::{LaunchBuilder, Tail},
};

/// The most boxes that one class can keep. The reference holds them on its stack.
const MAX_KEPT: usize = 4096;
/// The work-items that share a class.
const PARTS: usize = 64;

/// Keeps each class's best boxes, and drops those that overlap a better one which was kept.
///
/// The inputs are floats: boxes of (batch, boxes, 4) and scores of (batch, classes, boxes). The result is `I32` of
/// (batch, classes, `limit`): the indices of the kept boxes, best first, and then -1. Of equal scores the first wins.
///
/// A third input of (batch, boxes) may give each box an `I32` label. A box then drops only those with its own label.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NonMaxSuppression {
    /// The most boxes to keep for each class, up to 4,096.
    pub limit: usize,
    /// A box is dropped where its intersection over union with a kept one is above this.
    pub max_overlap: f32,
    /// Only a score above this counts.
    pub min_score: f32,
    /// A box is its centre and its size, and not two opposite corners.
    pub centred: bool,
}

impl NonMaxSuppression {
    /// For boxes that are given by their corners, with any score.
    pub const fn new(limit: usize, max_overlap: f32) -> Self {
        Self { limit, max_overlap, min_score: f32::NEG_INFINITY, centred: false }
    }

    /// The low and high edge of a box along each axis.
    fn edges(&self, boxes: &Operand, image: usize, index: usize) -> [(f32, f32); 2] {
        [0, 1].map(|axis| {
            let [a, b] = [axis, axis + 2].map(|value| boxes.get(&[image, index, value]).float());
            if self.centred { (a - 0.5 * b, a + 0.5 * b) } else { (a.min(b), a.max(b)) }
        })
    }

    fn overlaps(&self, a: [(f32, f32); 2], b: [(f32, f32); 2]) -> bool {
        let common = [0, 1].map(|axis| (a[axis].0.max(b[axis].0), a[axis].1.min(b[axis].1)));
        let area = |[(left, right), (top, bottom)]: [(f32, f32); 2]| (right - left) * (bottom - top);
        common.iter().all(|(low, high)| high > low)
            && area(common) / (area(a) + area(b) - area(common)) > self.max_overlap
    }
}

/// The boxes and the scores, and the labels if there are any.
fn operands<'a, 'b>(inputs: &'a [Operand<'b>]) -> Result<(&'a [Operand<'b>; 2], Option<&'a Operand<'b>>), Error> {
    inputs
        .split_first_chunk()
        .filter(|(_, rest)| rest.len() <= 1)
        .map(|(pair, rest)| (pair, rest.first()))
        .ok_or(Error::InputCount(inputs.len()))
}

kernel_struct! {
    /// The shape of `suppression.cl`.
    struct SuppressionShape {
        classes: usize,
        boxes: usize,
        limit: usize,
        max_overlap: f32,
        min_score: f32,
        box_strides: [isize; 3],
        score_strides: [isize; 3],
        kept_strides: [isize; 3],
        label_strides: [isize; 2],
    }
}

impl Operator for NonMaxSuppression {
    fn name(&self) -> &'static str {
        "non_max_suppression"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let ([boxes, scores], labels) = operands(inputs)?;
        let (boxes, scores) = (boxes.info, scores.info);
        let [batch, classes, count] = *scores.shape() else {
            return Err(Error::Invalid("the scores must have 3 dimensions"));
        };
        require(boxes.shape() == [batch, count, 4], "there must be four coordinates for each box that has scores")?;
        let fits = |labels: &Operand| labels.info.shape() == [batch, count] && labels.info.data_type() == DataType::I32;
        require(labels.is_none_or(fits), "each box must have one label, of the type `I32`")?;
        if let Some(other) = [boxes, scores].iter().map(TensorInfo::data_type).find(|data_type| !data_type.is_float()) {
            return Err(Error::Type(other));
        }
        if self.limit > MAX_KEPT {
            return Err(Error::Unsupported("keeping more than 4,096 boxes of a class"));
        }
        Ok(TensorInfo::new(&[batch, classes, self.limit], DataType::I32)?.with_layout(scores.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let ([boxes, scores], labels) = operands(inputs)?;
        let precedes = |a: &(f32, usize), b: &(f32, usize)| a.0 > b.0 || a.0 == b.0 && a.1 < b.1;
        for [image, class, ..] in result.shape().with_extent(2, 1)?.positions() {
            let best_after = |last: Option<&(f32, usize)>| {
                let all = (0..boxes.info.shape()[1]).map(|index| (scores.get(&[image, class, index]).float(), index));
                let left = all.filter(|next| next.0 > self.min_score && last.is_none_or(|last| precedes(last, next)));
                left.reduce(|best, next| if precedes(&next, &best) { next } else { best })
            };
            let edges = |index: u32| self.edges(boxes, image, index as usize);
            let label = |index: u32| labels.map(|labels| labels.get(&[image, index as usize]).int());
            let drops = |a: u32, b: u32| label(a) == label(b) && self.overlaps(edges(a), edges(b));
            let mut kept = heapless::Vec::<u32, MAX_KEPT>::new();
            for (_, index) in core::iter::successors(best_after(None), |last| best_after(Some(last))) {
                if kept.len() == self.limit {
                    break;
                }
                if !kept.iter().any(|&better| drops(index as u32, better)) {
                    let _ = kept.push(index as u32);
                }
            }
            for rank in 0..self.limit {
                sink(&[image, class, rank, 0, 0, 0], Value::Int(kept.get(rank).map_or(-1, |&index| index.into())));
            }
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let ([Operand { info: boxes, .. }, Operand { info: scores, .. }], labels) = operands(layer.inputs)?;
        let strides = |info: &TensorInfo| [0, 1, 2].map(|axis| info.strides()[axis]);
        let shape = SuppressionShape {
            classes: scores.shape()[1],
            boxes: scores.shape()[2],
            limit: self.limit,
            max_overlap: self.max_overlap,
            min_score: self.min_score,
            box_strides: strides(boxes),
            score_strides: strides(scores),
            kept_strides: strides(&layer.output),
            label_strides: [0, 1].map(|axis| labels.map_or(0, |labels| labels.info.strides()[axis])),
        };
        let limits = lowering.device.group_limits;
        let parts = PARTS.min(limits.extents[0]).min(limits.items);
        let tail = Tail::new(layer, &[0, 1], Some(2))?;
        let grid = [tail.rows.saturating_mul(parts), 1, 1];
        let files = &[include_str!("suppression.cl")];
        let mut launch = LaunchBuilder::new("suppress", files, lowering.variant).with_tail(tail);
        launch.input("boxes", 0, boxes).input("scores", 1, scores).tensor("kept", Resource::Output, &layer.output);
        if let Some(labels) = labels {
            launch.input("labels", 2, &labels.info);
        }
        launch.define("PARTS", parts).flag("CENTRED", self.centred).flag("LABELLED", labels.is_some());
        launch.grouping = Grouping::Fixed;
        launch.emit(&shape, grid, WorkGroup([parts, 1, 1]), lowering)
    }

    fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
        inputs[1].info.elements() as u64 * inputs[0].info.shape()[1] as u64
    }

    fn takes_tail(&self) -> bool {
        false
    }
}
