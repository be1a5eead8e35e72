//! The input stage: from a camera's frame to a network's image in one launch.

mod format;

use core::fmt;

use bamako_core::{DataType, Element, Fit, Framing, Layout, Quantization, Rect, Rotation, TensorInfo, kernel_struct};
pub use format::{ColourMatrix, ColourRange, Frame, PixelFormat, Plane};
use libm::fmaf;

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{LaunchBuilder, Tail},
    sweep::{image, new_image, pixel},
};

/// Converts, crops, turns, resizes and normalises a frame. Its one input is the frame's bytes ([`Frame::info`]).
///
/// ```
/// use bamako_core::{DataType, Fit, TensorInfo};
/// use bamako_kernels::{Frame, InputStage, Operator, PixelFormat};
///
/// let frame = Frame::new(PixelFormat::Nv12, 1280, 720).with_pitch(1536);
/// let mut stage = InputStage::new(frame, TensorInfo::new(&[1, 224, 224, 3], DataType::F16)?)?;
/// stage.fit = Fit::Letterbox;
/// stage.normalize([127.5; 3], [1.0 / 127.5; 3]);
/// assert_eq!(stage.infer(&[frame.info()?.into()])?.shape(), [1, 224, 224, 3]);
/// # Ok::<(), bamako_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InputStage {
    frame: Frame,
    /// The image's height, width and channels.
    extents: [u32; 3],
    element: Element,
    layout: Layout,
    /// For each channel, what is subtracted from a pixel and what it is then multiplied by.
    normalization: Option<[[f32; 3]; 2]>,
    /// The crop until a run sets another, if it is not the whole frame.
    pub crop: Option<Rect>,
    /// How far the crop is turned.
    pub rotation: Rotation,
    /// How the crop is fitted to the image.
    pub fit: Fit,
    /// The red, green and blue of a letterbox's bars.
    pub bars: [u8; 3],
    /// Whether the image's channels are blue, green, red.
    pub bgr: bool,
    /// Which input of a network the frame is. It tells apart the crops of several frames.
    #[doc(hidden)] // For `bamako-model`.
    pub input: usize,
}

impl InputStage {
    /// A stage that stretches the whole frame to one `image` of 3 channels, or of 1 for grey. If the image's layout
    /// does not put such channels where they are, the other layout is used.
    ///
    /// Pixels are stored as they are, from 0 to 255 (in `I8`, less 128), until [`normalize`](Self::normalize) is
    /// called.
    pub fn new(frame: Frame, image: TensorInfo) -> Result<Self, Error> {
        frame.info()?;
        let shape = image.shape();
        require(shape.rank() == 4 && shape[0] == 1, "a frame becomes one image, of 4 dimensions")?;
        require(image.elements() > 0, "a frame cannot become an empty image")?;
        let layouts = [image.layout(), Layout::Nhwc, Layout::Nchw];
        let layout = layouts.into_iter().find(|layout| matches!(shape[layout.axes()[3]], 1 | 3));
        let layout = layout.ok_or(Error::Invalid("a frame becomes an image of 1 or 3 channels"))?;
        let extents = [1, 2, 3].map(|axis| shape[layout.axes()[axis]] as u32);
        if matches!(image.data_type(), DataType::I64 | DataType::Bool) {
            return Err(Error::Type(image.data_type()));
        }
        let (normalization, crop, rotation, fit, bars, bgr, input) = Default::default();
        Ok(Self {
            frame,
            extents,
            element: image.element(),
            layout,
            normalization,
            crop,
            rotation,
            fit,
            bars,
            bgr,
            input,
        })
    }

    /// Makes the image mean `(pixel - mean) * scale`, for pixels from 0 to 255 and channels in the image's order.
    /// A quantized image stores that number by its own scale and zero point.
    pub fn normalize(&mut self, mean: [f32; 3], scale: [f32; 3]) -> &mut Self {
        self.normalization = Some([mean, scale]);
        self
    }

    /// The map between the frame and the image, for the first crop.
    pub fn framing(&self) -> Result<Framing, Error> {
        let [height, width, _] = self.extents;
        let whole = Framing::new(self.frame.size, [width, height], self.rotation, self.fit);
        let cropped = whole.and_then(|whole| self.crop.map_or(Ok(whole), |crop| whole.with_crop(crop)));
        cropped.map_err(|_| Error::Invalid("the crop must lie inside the frame, and not be empty"))
    }

    /// For each channel of the image: the weights of red, green and blue in its stored value, and a constant.
    fn to_stored(self, channels: usize) -> [[f32; 4]; 3] {
        let raw =
            Quantization { scale: 1.0, zero_point: if self.element.data_type() == DataType::I8 { -128 } else { 0 } };
        let ([mean, scale], stored) = match self.normalization {
            Some(normalization) => (normalization, self.element.quantization().unwrap_or(Quantization::IDENTITY)),
            None => ([[0.0; 3], [1.0; 3]], raw),
        };
        [0, 1, 2].map(|channel| {
            let primary = if self.bgr { 2 - channel } else { channel };
            let grey = self.frame.matrix.luma_weights();
            let shares = if channels == 1 { grey } else { [0, 1, 2].map(|other| f32::from(other == primary)) };
            let factor = scale[channel] / stored.scale;
            let [red, green, blue] = shares.map(|share| share * factor);
            [red, green, blue, stored.zero_point as f32 - mean[channel] * factor]
        })
    }

    /// The lowest and highest stored value of an integer image.
    fn limits(&self) -> Option<[i32; 2]> {
        self.element.data_type().range().map(|range| [*range.start() as i32, *range.end() as i32])
    }

    /// The colour of a pixel of the image.
    fn colour(&self, bytes: &Operand, framing: &Framing, x: u32, y: u32) -> [f32; 3] {
        let (crop, content) = (framing.crop(), framing.content());
        if x.wrapping_sub(content.x) >= content.width || y.wrapping_sub(content.y) >= content.height {
            return self.bars.map(f32::from);
        }
        let bounds = [(crop.x, crop.x + crop.width - 1), (crop.y, crop.y + crop.height - 1)];
        let [(left, right, across), (top, bottom, down)] = [0, 1].map(|axis| {
            let (row, (first, last)) = (framing.matrix()[axis], bounds[axis]);
            let centre = fmaf(x as f32 + 0.5, row[0], fmaf(y as f32 + 0.5, row[1], row[2]));
            let at = (centre - 0.5).clamp(first as f32, last as f32);
            (at as usize, (at as usize + 1).min(last as usize), at - libm::floorf(at))
        });
        let components = self.frame.format.components().map(|part| {
            let Plane { offset, pitch } = self.frame.planes[part.plane];
            let sample = |x: usize, y: usize| {
                bytes
                    .get(&[offset + part.first + (y >> part.shift[1]) * pitch + (x >> part.shift[0]) * part.step])
                    .float()
            };
            let blend = |a: f32, b: f32, weight: f32| fmaf(b - a, weight, a);
            let line = |y: usize| blend(sample(left, y), sample(right, y), across);
            blend(line(top), line(bottom), down)
        });
        transform(self.frame.to_rgb(), components).map(|value| value.clamp(0.0, 255.0))
    }
}

fn transform(matrix: [[f32; 4]; 3], [a, b, c]: [f32; 3]) -> [f32; 3] {
    matrix.map(|row| fmaf(row[0], a, fmaf(row[1], b, fmaf(row[2], c, row[3]))))
}

kernel_struct! {
    /// Where a frame has the samples of one component, in bytes, and how they are subsampled.
    struct FrameComponent {
        offset: usize,
        pitch: usize,
        step: usize,
        shift_x: usize,
        shift_y: usize,
    }
}

kernel_struct! {
    /// The shape of `frame.cl`.
    struct InputStageShape {
        width: usize,
        height: usize,
        frame_width: usize,
        frame_height: usize,
        components: [FrameComponent; 3],
        /// Affine maps, from the components to red, green and blue, and from those to the stored values.
        to_rgb: [[f32; 4]; 3],
        to_stored: [[f32; 4]; 3],
        bars: [i32; 3],
        lowest: i32,
        highest: i32,
    }
}

impl Operator for InputStage {
    fn name(&self) -> &'static str {
        "input_stage"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        let is_bytes = info.data_type() == DataType::U8 && info.rank() == 1 && info.is_contiguous();
        require(is_bytes, "a frame must be given as one row of bytes")?;
        require(info.elements() >= self.frame.info()?.elements(), "a plane of the frame does not fit its buffer")?;
        self.framing()?;
        let [height, width, channels] = self.extents.map(|extent| extent as usize);
        let finite = self.to_stored(channels).as_flattened().iter().all(|weight| weight.is_finite());
        require(finite, "the mean and scale must be finite")?;
        new_image([1, height, width, channels], self.element, self.layout)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (framing, (_, [_, height, width, channels])) = (self.framing()?, image(result)?);
        let to_stored = self.to_stored(channels);
        for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
            let stored = transform(to_stored, self.colour(&inputs[0], &framing, x as u32, y as u32));
            for (channel, &value) in stored[..channels].iter().enumerate() {
                let rounded = |[low, high]: [i32; 2]| Value::Int((libm::rintf(value) as i32).clamp(low, high).into());
                sink(&pixel(result.layout(), [0, y, x, channel]), self.limits().map_or(Value::Float(value), rounded));
            }
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (_, [_, height, width, channels]) = image(&layer.result)?;
        let components = self.frame.format.components().map(|part| {
            let (Plane { offset, pitch }, [shift_x, shift_y]) = (self.frame.planes[part.plane], part.shift);
            FrameComponent { offset: offset + part.first, pitch, step: part.step, shift_x, shift_y }
        });
        let [lowest, highest] = self.limits().unwrap_or_default();
        let shape = InputStageShape {
            width,
            height,
            frame_width: self.frame.size[0] as usize,
            frame_height: self.frame.size[1] as usize,
            components,
            to_rgb: self.frame.to_rgb(),
            to_stored: self.to_stored(channels),
            bars: self.bars.map(i32::from),
            lowest,
            highest,
        };
        let (key, framing) = (Framing::parameter_name(self.input), self.framing()?.to_argument());
        let (files, tail) = (&[include_str!("frame.cl")], Tail::of_image(layer)?);
        let mut launch = LaunchBuilder::new("input_stage", files, lowering.variant).with_tail(tail);
        launch.input("frame", 0, &layer.inputs[0].info).parameter("framing", &key, &framing);
        launch.define("CHANNELS", channels).flag("GREY_FRAME", self.frame.format == PixelFormat::Grey);
        launch.flag("INTEGER", self.limits().is_some());
        let grid = [width, height, 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        write!(out, " {:?} r{}", self.frame.format, self.rotation as u8)
    }
}
