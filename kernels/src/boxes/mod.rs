//! The last step of a detection stage: the boxes that suppression has kept, as rows in the frame's pixels.

use bamako_core::{DataType, Framing, Rect, TensorInfo, kernel_struct};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{LaunchBuilder, Tail},
};

/// What the four values of a box are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BoxForm {
    /// The centre's x and y, the width and the height.
    Centred,
    /// Left, top, right and bottom.
    Corners,
    /// Top, left, bottom and right.
    CornersYFirst,
}

/// Gives a row of (left, top, right, bottom, score, class) for each index of a box, and zeros for any other index.
///
/// The inputs are a vector of `I32` indices, boxes of (boxes, 4), and a vector each of scores and classes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PickBoxes {
    /// What the input's boxes are.
    pub form: BoxForm,
    /// The width and height of the network's image. Without a frame, boxes are clipped to it.
    pub image: [u32; 2],
    /// Whether the input's boxes are shares of the image's sides, and not pixels.
    pub in_shares: bool,
    /// The input that takes frames, and its first framing. Boxes are then mapped to the frame, and clipped to the crop.
    pub frame: Option<(usize, Framing)>,
}

impl PickBoxes {
    /// For boxes in the pixels of an image of this width and height.
    pub const fn new(form: BoxForm, image: [u32; 2]) -> Self {
        Self { form, image, in_shares: false, frame: None }
    }

    fn scale(&self) -> [f32; 2] {
        self.image.map(|side| if self.in_shares { side as f32 } else { 1.0 })
    }

    fn whole_image(&self) -> Rect {
        Rect { x: 0, y: 0, width: self.image[0], height: self.image[1] }
    }

    /// Left, top, right and bottom.
    fn edges(&self, values: [f32; 4]) -> [f32; 4] {
        let y_first = usize::from(self.form == BoxForm::CornersYFirst);
        let [first, second] = [0, 2].map(|i| [0, 1].map(|axis| values[i + (axis ^ y_first)] * self.scale()[axis]));
        let corners = match self.form {
            BoxForm::Centred => [-0.5, 0.5].map(|side| [0, 1].map(|axis| first[axis] + side * second[axis])),
            _ => [first, second],
        };
        let ([a, b], limits) = match self.frame {
            Some((_, framing)) => (corners.map(|corner| framing.to_frame(corner)), framing.crop()),
            None => (corners, self.whole_image()),
        };
        let across = |x: f32| x.max(limits.x as f32).min((limits.x + limits.width) as f32);
        let down = |y: f32| y.max(limits.y as f32).min((limits.y + limits.height) as f32);
        [across(a[0].min(b[0])), down(a[1].min(b[1])), across(a[0].max(b[0])), down(a[1].max(b[1]))]
    }
}

kernel_struct! {
    /// The shape of `boxes.cl`.
    struct PickBoxesShape {
        rows: usize,
        boxes: usize,
        scale: [f32; 2],
        image: Rect,
        kept_stride: isize,
        box_strides: [isize; 2],
        score_stride: isize,
        class_stride: isize,
    }
}

impl Operator for PickBoxes {
    fn name(&self) -> &'static str {
        "pick_boxes"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [kept, boxes, scores, classes] = exactly(inputs)?.map(|input| input.info);
        require(kept.rank() == 1 && kept.data_type() == DataType::I32, "the indices must be a vector of `I32`")?;
        let agree = scores.rank() == 1 && classes.shape() == scores.shape() && boxes.shape() == [scores.elements(), 4];
        require(agree, "each box must have four values, a score and a class")?;
        require(boxes.data_type().is_float() && scores.data_type().is_float(), "boxes and scores must be floats")?;
        Ok(TensorInfo::new(&[kept.elements(), 6], DataType::F32)?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let [kept, boxes, scores, classes] = exactly(inputs)?;
        for row in 0..result.shape()[0] {
            let index = usize::try_from(kept.get(&[row]).int()).ok().filter(|&index| index < scores.info.elements());
            let values = index.map_or([0.0; 6], |index| {
                let [left, top, right, bottom] = self.edges([0, 1, 2, 3].map(|i| boxes.get(&[index, i]).float()));
                [left, top, right, bottom, scores.get(&[index]).float(), classes.get(&[index]).float()]
            });
            (0..).zip(values).for_each(|(column, value)| sink(&[row, column, 0, 0, 0, 0], Value::Float(value)));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let [kept, boxes, scores, classes] = &exactly(layer.inputs)?.map(|input| input.info);
        let shape = PickBoxesShape {
            rows: kept.elements(),
            boxes: scores.elements(),
            scale: self.scale(),
            image: self.whole_image(),
            kept_stride: kept.strides()[0],
            box_strides: [0, 1].map(|axis| boxes.strides()[axis]),
            score_stride: scores.strides()[0],
            class_stride: classes.strides()[0],
        };
        let framing = self.frame.map(|(input, framing)| (Framing::parameter_name(input), framing.to_argument()));
        let (files, tail) = (&[include_str!("boxes.cl")], Tail::new(layer, &[0], Some(1))?);
        let mut launch = LaunchBuilder::new("pick_boxes", files, lowering.variant).with_tail(tail);
        launch.input("kept", 0, kept).input("boxes", 1, boxes).input("scores", 2, scores).input("classes", 3, classes);
        launch.flag("CENTRED", self.form == BoxForm::Centred).flag("Y_FIRST", self.form == BoxForm::CornersYFirst);
        launch.flag("FRAMED", framing.is_some());
        if let Some((key, framing)) = &framing {
            launch.parameter("framing", key, framing);
        }
        let grid = [shape.rows, 1, 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }

    fn takes_tail(&self) -> bool {
        false
    }
}
