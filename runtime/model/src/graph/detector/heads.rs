//! The forms in which detectors give their boxes.

use bamako_core::DataType;
use bamako_kernels::{ArgExtreme, AxisSet, Binary, BoxForm, Reduce, Reduction};

use super::Detector;
use crate::{Error, Graph, TensorId};

/// More rows than an end-to-end head gives, and fewer than a raw one has.
const MOST_FINAL_ROWS: usize = 1000;

/// A YOLOv5 has three boxes for each cell of the grids with these strides.
const STRIDES: [u32; 3] = [8, 16, 32];

/// What a detector's outputs hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Head {
    /// (1, 4 + classes, boxes): each box's centre and size, and a score for each class, as YOLOv8 and YOLO11 give.
    Raw,
    /// (1, boxes, 5 + classes): the same with a factor for all scores behind the box, as YOLOv5 and YOLOv7 give.
    Objectness,
    /// (1, boxes, 6): left, top, right, bottom, score and class, as YOLOv10, YOLO26 and exports with `nms=True` give.
    /// Further columns are ignored.
    EndToEnd,
    /// The boxes, classes, scores and count of `TFLite_Detection_PostProcess`, in either of their orders.
    Ssd,
}

/// All of a head's boxes, as (boxes, 4), with a vector each of their scores and classes.
pub(super) struct Candidates {
    pub form: BoxForm,
    pub boxes: TensorId,
    pub scores: TensorId,
    pub classes: TensorId,
}

impl Head {
    /// The head that the shapes of a graph's outputs show.
    pub(super) fn of(graph: &Graph) -> Result<Self, Error> {
        if graph.ssd_outputs().is_some() {
            return Ok(Self::Ssd);
        }
        let [width, height] = graph.image_size()?;
        let cells: usize = STRIDES.iter().map(|stride| (width / stride) as usize * (height / stride) as usize).sum();
        match graph.head_output()?.1 {
            [rows, _] if rows == 3 * cells => Ok(Self::Objectness),
            [_, columns] if columns == cells => Ok(Self::Raw),
            [..=MOST_FINAL_ROWS, 6] => Ok(Self::EndToEnd),
            [rows, columns] if rows < columns => Ok(Self::Raw),
            [rows, columns] => Err(Error::Invalid(format!(
                "an output of 1x{rows}x{columns} does not show which head the detector has; name it (--head)"
            ))),
        }
    }

    /// Whether its boxes are yet to be suppressed.
    pub(super) fn is_raw(self) -> bool {
        matches!(self, Self::Raw | Self::Objectness)
    }
}

impl Graph {
    pub(super) fn candidates(&mut self, detector: &Detector) -> Result<Candidates, Error> {
        if detector.head == Head::Ssd {
            let wrong = || Error::Invalid("the model's outputs are not boxes, classes, scores and a count".into());
            let [boxes, classes, scores] = self.ssd_outputs().ok_or_else(wrong)?.map(|output| self.only_image(output));
            return Ok(Candidates { form: BoxForm::CornersYFirst, boxes: boxes?, scores: scores?, classes: classes? });
        }
        let mut rows = self.only_image(self.head_output()?.0)?;
        if detector.head == Head::Raw {
            rows = self.transpose(rows, &[1, 0])?;
        }
        let (columns, first_score) = (self.info(rows)?.shape()[1], if detector.head == Head::Raw { 4 } else { 5 });
        let classes = match detector.head {
            Head::EndToEnd => 1,
            _ => detector.classes.unwrap_or(columns.saturating_sub(first_score + self.mask_coefficients())),
        };
        if classes == 0 || classes > columns.saturating_sub(first_score) {
            let wanted = first_score.saturating_add(classes.max(1));
            return Err(Error::Invalid(format!("the head has {columns} values for each box, but needs {wanted}")));
        }
        let boxes = self.narrow(rows, 1, 0..4)?;
        if detector.head == Head::EndToEnd {
            let (scores, classes) = (self.pick(rows, 1, 4)?, self.pick(rows, 1, 5)?);
            return Ok(Candidates { form: BoxForm::Corners, boxes, scores, classes });
        }
        let all = self.narrow(rows, 1, first_score..first_score + classes)?;
        let (best, classes) = (Reduce::new(Reduction::Max, AxisSet::new([1])), ArgExtreme::new(1, true));
        let (best, classes) = (self.add(best, &[all])?, self.add(classes, &[all])?);
        let (mut scores, classes) = (self.pick(best, 1, 0)?, self.pick(classes, 1, 0)?);
        if detector.head == Head::Objectness {
            let objectness = self.pick(rows, 1, 4)?;
            scores = self.add(Binary::Mul, &[scores, objectness])?;
        }
        Ok(Candidates { form: BoxForm::Centred, boxes, scores, classes })
    }

    /// The first output with three axes, and the last two of those.
    fn head_output(&self) -> Result<(TensorId, [usize; 2]), Error> {
        let as_head = |&(_, id): &(String, TensorId)| match self.nodes[id.0].info.shape()[..] {
            [1, rows, columns] => Some((id, [rows, columns])),
            _ => None,
        };
        let none =
            || Error::Invalid("the model has no output of three axes with a batch of 1, as a YOLO's head is".into());
        self.outputs.iter().find_map(as_head).ok_or_else(none)
    }

    /// The boxes, classes and scores. Models from TensorFlow 1 and 2 list them in different orders.
    fn ssd_outputs(&self) -> Option<[TensorId; 3]> {
        let order = match self.outputs().map(|(_, info)| info.rank()).collect::<Vec<_>>()[..] {
            [3, 2, 2, 1] => [0, 1, 2],
            [2, 3, 1, 2] => [1, 3, 0],
            _ => return None,
        };
        Some(order.map(|index| self.outputs[index].1))
    }

    /// A segmentation model's boxes end in a coefficient for each channel of its other output, the prototype masks.
    fn mask_coefficients(&self) -> usize {
        let shapes: Vec<_> = self.outputs().map(|(_, info)| info.shape()).collect();
        let prototypes = shapes.iter().find(|shape| shapes.len() == 2 && shape.rank() == 4);
        prototypes.map_or(0, |shape| shape[self.layout.axes()[3]])
    }

    /// An output as floats, without its batch.
    fn only_image(&mut self, output: TensorId) -> Result<TensorId, Error> {
        self.in_floats(&[output], DataType::F32, |graph, reals| graph.pick(reals[0], 0, 0))
    }
}
