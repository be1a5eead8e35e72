//! The detection stage: from a detector's head to its best boxes, on the device.

mod heads;

use bamako_core::{Fit, Framing};
use bamako_kernels::{InputStage, NonMaxSuppression, Op, PickBoxes};
pub use heads::Head;

use super::Graph;
use crate::{Error, Format, Model};

/// The grey around a letterbox that YOLOs are trained with.
const YOLO_BARS: [u8; 3] = [114; 3];

/// The settings of [`Graph::find_boxes`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detector {
    /// What the model's outputs hold.
    pub head: Head,
    /// Whether its boxes are shares of the image's sides, and not pixels.
    pub in_shares: bool,
    /// How many of a raw head's values behind the box are scores. By default all are, but for a mask's coefficients.
    pub classes: Option<usize>,
    /// Only a box with a higher score counts. It is 0.25 at first.
    pub min_score: f32,
    /// A box is dropped where its intersection over union with a better one of its class is above this. It is 0.7 at
    /// first, and does not apply to a head that has suppressed already.
    pub max_overlap: f32,
    /// The most boxes that are kept, up to 4,096. It is 100 at first.
    pub max_boxes: usize,
    takes_floats: bool,
}

impl Detector {
    /// The usual settings for a head, whose boxes are in pixels unless it is an SSD's.
    pub fn new(head: Head) -> Self {
        let (in_shares, classes, takes_floats) = (head == Head::Ssd, None, true);
        Self { head, in_shares, classes, min_score: 0.25, max_overlap: 0.7, max_boxes: 100, takes_floats }
    }

    /// The usual settings for a model. Without a `head`, the shapes of its outputs must show which it has. The boxes of
    /// a TFLite file are taken for shares, as Ultralytics exports them.
    pub fn for_model(model: &Model, head: Option<Head>) -> Result<Self, Error> {
        let graph = model.graph();
        let mut detector = Self::new(head.map_or_else(|| Head::of(graph), Ok)?);
        detector.in_shares |= model.format() == Format::Tflite;
        detector.takes_floats = graph.inputs().next().is_some_and(|(_, image)| image.data_type().is_float());
        Ok(detector)
    }

    /// Makes an input stage give the image that such a detector is usually trained on. That is a letterbox with values
    /// from 0 to 1 for a YOLO. An SSD gets a stretched image, with floats from -1 to 1 or with plain bytes.
    pub fn prepare(&self, stage: &mut InputStage) {
        if self.head != Head::Ssd {
            (stage.fit, stage.bars) = (Fit::Letterbox, YOLO_BARS);
            stage.normalize([0.0; 3], [1.0 / 255.0; 3]);
        } else if self.takes_floats {
            stage.normalize([127.5; 3], [1.0 / 127.5; 3]);
        }
    }

    fn check(&self) -> Result<(), Error> {
        let faults = [
            (self.min_score >= 0.0, "the lowest score must be 0 or more"),
            (self.max_overlap >= 0.0, "the largest overlap must be 0 or more"),
            ((1..=4096).contains(&self.max_boxes), "a detection stage keeps from 1 to 4,096 boxes"),
        ];
        faults.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, fault)| Err(Error::Invalid(fault.into())))
    }
}

impl Graph {
    /// Replaces a detector's outputs with one, `detections`, that has a row of (left, top, right, bottom, score, class)
    /// for each of its best boxes. The best comes first, and rows of zeros follow the last.
    ///
    /// If the graph [reads frames](Self::read_frames), boxes are in the frame's pixels, whatever the run's crop is.
    /// Otherwise they are in those of the image that is its first input.
    ///
    /// ```no_run
    /// use bamako_model::kernels::{Frame, PixelFormat};
    /// use bamako_model::{Detector, Model};
    ///
    /// let model = Model::from_path("yolo11n.onnx")?;
    /// let detector = Detector::for_model(&model, None)?;
    /// let mut graph = model.into_graph();
    /// detector.prepare(graph.read_frames(0, Frame::new(PixelFormat::Nv12, 1920, 1080))?);
    /// graph.find_boxes(&detector)?;
    /// # Ok::<(), bamako_model::Error>(())
    /// ```
    pub fn find_boxes(&mut self, detector: &Detector) -> Result<(), Error> {
        detector.check()?;
        if (0..self.outputs.len()).any(|output| self.bounded_axes(output).next().is_some()) {
            return Err(Error::Invalid("a detection stage needs outputs of fixed sizes".into()));
        }
        let (image, frame) = (self.image_size()?, self.first_framing()?);
        self.layer("detection stage");
        let found = self.candidates(detector)?;
        let count = self.info(found.scores)?.elements();

        // A head that has suppressed already only needs its boxes sorted and counted.
        let max_overlap = if detector.head.is_raw() { detector.max_overlap } else { f32::INFINITY };
        let mut suppression = NonMaxSuppression::new(detector.max_boxes, max_overlap);
        (suppression.min_score, suppression.centred) = (detector.min_score, detector.head.is_raw());
        let mut operands =
            vec![self.reshape(found.boxes, &[1, count, 4])?, self.reshape(found.scores, &[1, 1, count])?];
        if detector.head.is_raw() {
            operands.push(self.reshape(found.classes, &[1, count])?);
        }
        let kept = self.add(suppression, &operands)?;
        let kept = self.reshape(kept, &[detector.max_boxes])?;

        let mut pick = PickBoxes::new(found.form, image);
        (pick.in_shares, pick.frame) = (detector.in_shares, frame);
        let rows = self.add(pick, &[kept, found.boxes, found.scores, found.classes])?;
        self.outputs.clear();
        self.push_output("detections", rows)
    }

    /// The first input that takes frames, and its framing.
    fn first_framing(&self) -> Result<Option<(usize, Framing)>, Error> {
        for node in &self.nodes {
            let Some(Op::InputStage(stage)) = node.op() else { continue };
            if node.inputs().len() > 1 {
                return Err(Error::Invalid("a detection stage cannot follow a batch of crops".into()));
            }
            return Ok(Some((stage.input, stage.framing().map_err(|cause| node.error(cause))?)));
        }
        Ok(None)
    }

    /// The width and height of the image that the detector looks at.
    fn image_size(&self) -> Result<[u32; 2], Error> {
        if let Some((_, framing)) = self.first_framing()? {
            return Ok(framing.image_size());
        }
        match self.inputs().next().map(|(_, image)| image.shape().to_vec()).as_deref() {
            Some(&[1, 1 | 3, height, width] | &[1, height, width, 1 | 3]) => Ok([width as u32, height as u32]),
            _ => Err(Error::Invalid("a detector's first input must be one grey or RGB image".into())),
        }
    }
}
