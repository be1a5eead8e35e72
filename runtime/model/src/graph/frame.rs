//! Feeding an image input from camera frames.

use bamako_kernels::{Frame, InputStage, Op};

use super::{Graph, Node, Source, TensorId};
use crate::Error;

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
        let image = *self.inputs.get(input).ok_or_else(|| Error::Invalid(format!("the model has no input {input}")))?;
        let old = self.nodes[image.0].clone();
        if self.compiled_inputs.contains_key(&input) {
            return Err(Error::Invalid(format!("input `{}` is compiled in, so it cannot take frames", old.name)));
        }
        if !old.lengths.are_fixed() {
            return Err(Error::Invalid(format!("input `{}` needs a fixed size to take frames", old.name)));
        }
        let refuse = |cause| Error::Node { node: old.name.clone(), operator: "input_stage", cause };
        let mut stage = InputStage::new(frame, old.info).map_err(refuse)?;
        stage.input = input;

        // A tensor comes before its readers, so the frame goes first and all others move up.
        self.nodes.insert(0, Node { info: frame.info().map_err(refuse)?, ..old.clone() });
        let read = self.nodes.iter_mut().flat_map(|node| match &mut node.source {
            Source::Computed(_, inputs) | Source::Control(_, inputs) => &mut inputs[..],
            _ => &mut [],
        });
        read.chain(&mut self.inputs).chain(self.outputs.iter_mut().map(|(_, id)| id)).for_each(|id| id.0 += 1);
        self.report.iter_mut().for_each(|report| report.tensor.0 += 1);
        let states = self.states.iter_mut().flat_map(|state| state.next.iter_mut().chain([&mut state.tensor]));
        states.chain(&mut self.state_update).for_each(|id| id.0 += 1);
        self.sizes = Default::default();
        self.inputs[input] = TensorId(0);

        let node = &mut self.nodes[image.0 + 1];
        (node.name, node.layer) = (format!("{} as an image", old.name), "input stage".into());
        node.source = Source::Computed(stage.into(), vec![TensorId(0)]);
        let Source::Computed(Op::InputStage(stage), _) = &mut node.source else { unreachable!("it was just set") };
        Ok(stage)
    }
}
