//! Two networks that read one frame. The detector writes its boxes where the classifier's input stage reads them.

use anyhow::{Context as _, Result};
use bamako::{
    Context, Job, Network, Rect, Tensor,
    kernels::{Frame, Regions, Value},
};
use bamako_model::{Detector, Layout, Model, Options};

use crate::Arguments;

pub struct Stages {
    detector: Network,
    classifier: Network,
}

/// A box of the detector, with the classifier's opinion of it.
pub struct Found {
    pub area: Rect,
    pub class: usize,
}

impl Stages {
    pub fn new(context: &Context, arguments: &Arguments, frame: Frame) -> Result<Self> {
        let model = Model::from_path(&arguments.detector)?;
        let mut settings = Detector::for_model(&model, None)?;
        (settings.min_score, settings.max_boxes) = (0.5, arguments.boxes);
        let mut graph = model.into_graph();
        settings.prepare(graph.read_frames(0, frame)?);
        graph.find_boxes(&settings)?;
        let mut detector = graph.compile(context, &Options::default())?;

        let mut graph = Model::from_path(&arguments.classifier)?.into_graph();
        let (takes_floats, layout) = (graph.inputs().any(|(_, info)| info.data_type().is_float()), graph.layout());
        let stage = graph.read_crops(0, frame, Regions::Detections, arguments.boxes)?;
        // Models from PyTorch expect ImageNet's statistics, MobileNets -1 to 1, and quantized ones plain pixels.
        if takes_floats && layout == Layout::Nchw {
            stage.normalize([123.675, 116.28, 103.53], [58.395, 57.12, 57.375].map(f32::recip));
        } else if takes_floats {
            stage.normalize([127.5; 3], [1.0 / 127.5; 3]);
        }
        let mut classifier = graph.compile(context, &Options::default())?;

        let boxes = Tensor::new(context, *detector.output("detections")?.info())?;
        detector.bind_output("detections", &boxes)?;
        classifier.bind_input("regions", &boxes)?;
        Ok(Self { detector, classifier })
    }

    /// Queues both networks. The job is the classifier's, which ends last.
    pub fn submit(&mut self, frame: &Tensor) -> Result<Job> {
        self.detector.bind_input(0, frame)?;
        self.classifier.bind_input(0, frame)?;
        self.detector.submit()?;
        Ok(self.classifier.submit()?)
    }
}

/// Waits for a job. The classifier passes the boxes on, so they come back together with their scores.
pub fn results(job: &Job) -> Result<Vec<Found>> {
    let (rows, output) = (job.output("regions")?.to_vec::<f32>()?, job.output(0)?);
    let mut scores = vec![0; output.info().packed_bytes()];
    output.read_bytes(&mut scores)?;
    let classes = output.info().elements() / output.info().shape()[0];

    let mut found = Vec::new();
    for (crop, &[left, top, right, bottom, _, _]) in rows.as_chunks().0.iter().enumerate() {
        let [x, y, right, bottom] = [left, top, right, bottom].map(|at| at.round() as u32);
        // The rows behind the last box are zeros.
        if right > x && bottom > y {
            let score = |class| Value::read(output.info().data_type(), &scores, crop * classes + class).float();
            let scored = (0..classes).filter(|&class| !score(class).is_nan());
            let class = scored.max_by(|&a, &b| score(a).total_cmp(&score(b))).context("no class has a score")?;
            found.push(Found { area: Rect { x, y, width: right - x, height: bottom - y }, class });
        }
    }
    Ok(found)
}
