//! Feeding an image input from camera frames.

use bamako_core::{DataType, TensorInfo, size::Lengths};
use bamako_kernels::{Frame, InputStage, Op, Regions};

use super::{Graph, Node, Source, TensorId};
use crate::Error;

/// The dimension that counts the crops of a model which has no batch of its own.
const CROPS: &str = "crops";

impl Graph {
    /// Makes the image input with this index take a frame's bytes instead, under the same name, and returns the
    /// settings of the stage that converts them. Call it on a finished graph: earlier [`TensorId`]s become invalid.
    ///
    /// ```
    /// use bamako_model::kernels::{Frame, PixelFormat};
    /// use bamako_model::{DataType, Graph, Layout};
    ///
    /// let mut graph = Graph::new(Layout::Nhwc);
    /// let image = graph.input("image", &[1, 1, 1, 3], DataType::U8)?;
    /// graph.output("same", image)?;
    ///
    /// graph.read_frames(0, Frame::new(PixelFormat::Rgb, 2, 1))?.bgr = true;
    /// assert_eq!(graph.run_on_host(&[&[10, 20, 30, 30, 40, 50]])?, [[40, 30, 20]]);
    /// # Ok::<(), bamako_model::Error>(())
    /// ```
    pub fn read_frames(&mut self, input: usize, frame: Frame) -> Result<&mut InputStage, Error> {
        let image = self.image_for_frames(input)?;
        if !image.lengths.are_fixed() {
            return Err(Error::Invalid(format!("input `{}` needs a fixed size to take frames", image.name)));
        }
        let stage = InputStage::new(frame, image.info).map_err(|cause| refusal(&image, cause))?;
        let bytes = frame_node(&image, frame)?;
        let image = self.insert_stage(input, stage, vec![bytes]);
        Ok(self.stage_of(image))
    }

    /// Makes an image input take a frame's bytes too, but show up to `count` crops of it as a batch. A further input,
    /// `regions`, says where those lie. [Detections](Regions::Detections) also become a last output of that name, so
    /// that one job has the boxes with their results.
    ///
    /// A model that takes one image is rebuilt for a batch, whose size is the [dimension](Self::dimension) `crops`. Any
    /// other must already have a batch of `count`, fixed or bounded.
    ///
    /// ```
    /// use bamako_model::kernels::{Frame, PixelFormat, Regions};
    /// use bamako_model::{DataType, Graph, Layout};
    ///
    /// let mut graph = Graph::new(Layout::Nhwc);
    /// let image = graph.input("image", &[1, 1, 1, 1], DataType::U8)?;
    /// graph.output("same", image)?;
    ///
    /// graph.read_crops(0, Frame::new(PixelFormat::Grey, 3, 1), Regions::Boxes, 2)?;
    /// let boxes = [[2f32, 0.0, 3.0, 1.0], [0.0, 0.0, 2.0, 1.0]].concat();
    /// let boxes: Vec<u8> = boxes.into_iter().flat_map(f32::to_le_bytes).collect();
    /// assert_eq!(graph.run_on_host(&[&[10, 20, 90], &boxes])?, [[90, 15]]);
    /// # Ok::<(), bamako_model::Error>(())
    /// ```
    pub fn read_crops(
        &mut self,
        input: usize,
        frame: Frame,
        regions: Regions,
        count: usize,
    ) -> Result<&mut InputStage, Error> {
        let mut image = self.image_for_frames(input)?;
        InputStage::for_crops(frame, image.info, regions).map_err(|cause| refusal(&image, cause))?;
        if image.lengths.iter().any(|(axis, _)| axis > 0) {
            return Err(Error::Invalid(format!("the images of `{}` need a fixed size to take crops", image.name)));
        }
        match image.info.shape()[0] {
            batch if batch == count => {}
            1 if count > 1 => {
                *self = self.batched(input, CROPS, count)?;
                image = self.image_for_frames(input)?;
            }
            batch => return Err(Error::Invalid(format!("`{}` takes {batch} images, and not {count}", image.name))),
        }
        let stage = InputStage::for_crops(frame, image.info, regions).map_err(|cause| refusal(&image, cause))?;
        let info = TensorInfo::new(&[&[count], regions.shape()].concat(), DataType::F32)?.with_layout(self.layout);
        let inputs = vec![frame_node(&image, frame)?, Node { name: "regions".into(), info, ..image }];
        let image = self.insert_stage(input, stage, inputs);
        if regions == Regions::Detections {
            self.outputs.extend(self.inputs.last().map(|&id| ("regions".into(), id)));
        }
        Ok(self.stage_of(image))
    }

    fn image_for_frames(&self, input: usize) -> Result<Node, Error> {
        let id = self.inputs.get(input).ok_or_else(|| Error::Invalid(format!("the model has no input {input}")))?;
        let image = self.nodes[id.0].clone();
        if self.compiled_inputs.contains_key(&input) {
            return Err(Error::Invalid(format!("input `{}` is compiled in, so it cannot take frames", image.name)));
        }
        if self.nodes.iter().any(|node| matches!(node.op(), Some(Op::PickBoxes(_)))) {
            return Err(Error::Invalid("the input stage must be added before the detection stage".into()));
        }
        Ok(image)
    }

    /// Computes an input from new ones. The first of those takes its place, and the others follow the graph's own.
    fn insert_stage(&mut self, input: usize, mut stage: InputStage, sources: Vec<Node>) -> TensorId {
        // A tensor comes before its readers, so the new ones go first and all others move up.
        let added = sources.len();
        self.nodes.splice(..0, sources);
        let read = self.nodes.iter_mut().flat_map(|node| match &mut node.source {
            Source::Computed(_, inputs) | Source::Control(_, inputs) => &mut inputs[..],
            _ => &mut [],
        });
        let ports = self.inputs.iter_mut().chain(self.outputs.iter_mut().map(|(_, id)| id));
        let report = self.report.iter_mut().map(|report| &mut report.tensor);
        let states = self.states.iter_mut().flat_map(|state| state.next.iter_mut().chain([&mut state.tensor]));
        read.chain(ports).chain(report).chain(states).chain(&mut self.state_update).for_each(|id| id.0 += added);
        self.sizes = Default::default();
        let image = std::mem::replace(&mut self.inputs[input], TensorId(0));
        self.inputs.extend((1..added).map(TensorId));

        stage.input = input;
        let node = &mut self.nodes[image.0];
        (node.name, node.layer) = (format!("{} as an image", node.name), "input stage".into());
        node.source = Source::Computed(stage.into(), (0..added).map(TensorId).collect());
        image
    }

    fn stage_of(&mut self, image: TensorId) -> &mut InputStage {
        let source = &mut self.nodes[image.0].source;
        let Source::Computed(Op::InputStage(stage), _) = source else { unreachable!("a stage computes the image") };
        stage
    }
}

/// The input that holds a frame's bytes in the place of an image.
fn frame_node(image: &Node, frame: Frame) -> Result<Node, Error> {
    let info = frame.info().map_err(|cause| refusal(image, cause))?;
    Ok(Node { info, lengths: Lengths::FIXED, ..image.clone() })
}

fn refusal(image: &Node, cause: bamako_kernels::Error) -> Error {
    Error::Node { node: image.name.clone(), operator: "input_stage", cause }
}
