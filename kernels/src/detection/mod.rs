//! The tail of an SSD detector, which runs on the CPU: decoding boxes and suppressing those that overlap.

mod ranking;

use bamako_core::{DataType, TensorInfo, heapless};

use crate::{Error, Layer, Operand, Operator, Sink, Value, error::require, lowering::Lowering, operand::exactly};
use ranking::{Candidate, best_first};

const MAX_DETECTIONS: usize = 1024;

/// TFLite's `TFLite_Detection_PostProcess`, as a host step.
///
/// Its inputs are box encodings of (1, anchors, 4 or more), scores of (1, anchors, classes) with or without a first
/// column for the background, and anchors of (anchors, 4). Encodings and anchors hold (y, x, height, width).
///
/// The result is one vector of floats: [`rows`](Self::rows) boxes of (top, left, bottom, right), then as many classes,
/// then as many scores, and last the number of detections. Rows that are not used are 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detections {
    /// The number of classes, without the background.
    pub classes: u32,
    /// The most boxes to keep, up to 1024.
    pub limit: u32,
    /// Each box gets rows for this many of its best classes, unless `limit_per_class` is set.
    pub classes_per_box: u32,
    /// If set, a box suppresses only boxes of its own class, and each class keeps at most this many.
    pub limit_per_class: Option<u32>,
    /// The lowest score to keep.
    pub score_threshold: f32,
    /// A box is dropped if its intersection over union with a better one is above this.
    pub overlap_threshold: f32,
    /// What the encodings are divided by.
    pub scales: [f32; 4],
}

impl Detections {
    /// Keeps up to `limit` boxes with one class each, whatever their score. The encodings are not scaled.
    pub const fn new(classes: u32, limit: u32, overlap_threshold: f32) -> Self {
        Self {
            classes,
            limit,
            classes_per_box: 1,
            limit_per_class: None,
            score_threshold: f32::NEG_INFINITY,
            overlap_threshold,
            scales: [1.0; 4],
        }
    }

    pub(crate) const NAME: &str = "detections";
    pub(crate) const VERSION: u32 = 1;

    /// The number of boxes that the result has room for.
    pub fn rows(&self) -> usize {
        (self.limit as usize).saturating_mul(self.classes_per_box as usize)
    }

    fn encode(&self) -> [[u8; 4]; 10] {
        let Self { classes, limit, classes_per_box, limit_per_class, .. } = *self;
        let [score, overlap] = [self.score_threshold, self.overlap_threshold].map(f32::to_bits);
        let [y, x, height, width] = self.scales.map(f32::to_bits);
        [classes, limit, classes_per_box, limit_per_class.unwrap_or(0), score, overlap, y, x, height, width]
            .map(u32::to_le_bytes)
    }

    pub(crate) fn decode(settings: &[u8]) -> Result<Self, Error> {
        let words: [[u8; 4]; 10] =
            settings.as_chunks().0.try_into().map_err(|_| Error::Invalid("the settings must be ten words"))?;
        let [classes, limit, classes_per_box, per_class, floats @ ..] = words.map(u32::from_le_bytes);
        let [score_threshold, overlap_threshold, scales @ ..] = floats.map(f32::from_bits);
        let limit_per_class = (per_class > 0).then_some(per_class);
        Ok(Self { classes, limit, classes_per_box, limit_per_class, score_threshold, overlap_threshold, scales })
    }

    /// The corners of an anchor's box.
    fn corners(&self, encodings: &Operand, anchors: &Operand, anchor: usize) -> [f32; 4] {
        let offset = |i: usize| f64::from(real(encodings, &[0, anchor, i])) / f64::from(self.scales[i]);
        let prior = |i: usize| f64::from(real(anchors, &[anchor, i]));
        let [y, x] = [0, 1].map(|i| (offset(i) * prior(i + 2) + prior(i)) as f32);
        let [down, across] = [2, 3].map(|i| (0.5 * libm::exp(offset(i)) * prior(i)) as f32);
        [y - down, x - across, y + down, x + across]
    }

    /// Takes boxes from the best down, unless a better one overlaps them.
    fn keep(
        &self,
        [encodings, scores, anchors]: &[Operand; 3],
    ) -> heapless::Vec<(Candidate, [f32; 4]), MAX_DETECTIONS> {
        let all_anchors = || 0..anchors.info.shape()[0];
        let confident = |candidate: &Candidate| candidate.score >= self.score_threshold;
        let mut kept = heapless::Vec::<(Candidate, [f32; 4]), MAX_DETECTIONS>::new();
        let mut consider = |candidate: Candidate| {
            let corners = self.corners(encodings, anchors, candidate.anchor);
            let rivals = || kept.iter().filter(|(other, _)| other.class == candidate.class);
            let has_room = self.limit_per_class.is_none_or(|limit| rivals().count() < limit as usize);
            if has_room && !rivals().any(|(_, other)| overlap(other, &corners) > self.overlap_threshold) {
                let _ = kept.push((candidate, corners));
            }
            kept.len() < self.limit as usize
        };
        if self.limit_per_class.is_some() {
            best_first(|| all_anchors().flat_map(|anchor| self.row(scores, anchor)).filter(confident), &mut consider);
        } else {
            // All boxes compete as one class.
            let best = |anchor| {
                let score = self.row(scores, anchor).map(|of| of.score).fold(f32::NEG_INFINITY, f32::max);
                Candidate { score, class: 0, anchor }
            };
            best_first(|| all_anchors().map(best).filter(confident), &mut consider);
        }
        kept
    }

    /// An anchor's score for each class.
    fn row(&self, scores: &Operand, anchor: usize) -> impl Iterator<Item = Candidate> {
        let background = scores.info.shape()[2] - self.classes as usize;
        let of = move |class| Candidate { score: real(scores, &[0, anchor, background + class]), class, anchor };
        (0..self.classes as usize).map(of)
    }
}

fn real(tensor: &Operand, position: &[usize]) -> f32 {
    let stored = tensor.get(position);
    tensor.info.quantization().map_or(stored.float(), |quantization| quantization.dequantize(stored.int() as i32))
}

/// Intersection over union.
fn overlap(a: &[f32; 4], b: &[f32; 4]) -> f32 {
    let [area_a, area_b] = [a, b].map(|[top, left, bottom, right]| (bottom - top) * (right - left));
    let [rows, columns] = [0, 1].map(|i| (a[i + 2].min(b[i + 2]) - a[i].max(b[i])).max(0.0));
    if area_a <= 0.0 || area_b <= 0.0 { 0.0 } else { rows * columns / (area_a + area_b - rows * columns) }
}

impl Operator for Detections {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [encodings, scores, anchors] = exactly(inputs)?.map(|input| input.info.shape());
        let (&[batch, count, 4..=usize::MAX], &[_, _, columns]) = (&*encodings, &*scores) else {
            return Err(Error::Invalid("the encodings must be (1, anchors, 4), and the scores (1, anchors, classes)"));
        };
        require(
            anchors == [count, 4] && scores[..2] == [batch, count],
            "all inputs must have one row for each anchor",
        )?;
        let has_classes = self.classes > 0 && matches!(columns.checked_sub(self.classes as usize), Some(0 | 1));
        require(has_classes, "the scores must have a column for each class, and at most one more")?;
        require(self.rows() > 0 && self.limit_per_class != Some(0), "the limits on detections must be positive")?;
        if batch != 1 || self.limit as usize > MAX_DETECTIONS {
            return Err(Error::Unsupported("detection on a batch, or of more than 1024 boxes"));
        }
        Ok(TensorInfo::new(&[self.rows().saturating_mul(6).saturating_add(1)], DataType::F32)?)
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (rows, kept) = (self.rows(), self.keep(exactly(inputs)?));
        let mut put = |index: usize, value: f32| sink(&[index, 0, 0, 0, 0, 0], Value::Float(value));
        put(6 * rows, kept.len() as f32);
        let mut row = 0;
        let mut put_row = |row: &mut usize, corners: [f32; 4], of: Candidate| {
            corners.into_iter().enumerate().for_each(|(i, corner)| put(4 * *row + i, corner));
            put(4 * rows + *row, of.class as f32);
            put(5 * rows + *row, of.score);
            *row += 1;
        };
        for (candidate, corners) in kept {
            if self.limit_per_class.is_some() {
                put_row(&mut row, corners, candidate);
                continue;
            }
            let end = row + self.classes_per_box as usize;
            best_first(|| self.row(&inputs[1], candidate.anchor), &mut |class| {
                put_row(&mut row, corners, class);
                row < end
            });
            (row..end).for_each(|_| put_row(&mut row, [0.0; 4], Candidate::default()));
        }
        (row..rows).for_each(|_| put_row(&mut row, [0.0; 4], Candidate::default()));
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        lowering.host(layer.operands().count(), Self::NAME, Self::VERSION, self.encode().as_flattened())
    }

    fn takes_tail(&self) -> bool {
        false
    }
}
