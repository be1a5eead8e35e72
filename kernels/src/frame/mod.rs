//! The input stage: from a camera's frame to a network's image in one launch.

mod format;
mod launch;
mod regions;

use core::fmt;

use bamako_core::{DataType, Element, Fit, Framing, Layout, Quantization, Rect, Rotation, Shape, TensorInfo};
pub use format::{ColourMatrix, ColourRange, Frame, PixelFormat, Plane};
use libm::fmaf;
pub use regions::Regions;

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    sweep::{image, new_image, pixel},
};

/// Converts, crops, turns, resizes and normalises a frame. Its input is the frame's bytes ([`Frame::info`]). A stage
/// [for crops](Self::for_crops) has a second, which holds their [`Regions`].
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
    /// How many images there are, and what names their crops if a tensor does.
    images: usize,
    regions: Option<Regions>,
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
    /// The red, green and blue of a letterbox's bars, and of what a crop shows beyond the frame's edge.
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
        require(image.rank() == 4 && image.shape()[0] == 1, "a frame becomes one image, of 4 dimensions")?;
        Self::with_regions(frame, image, None)
    }

    /// The same for a batch of `images`, each of which shows its own region of the frame.
    pub fn for_crops(frame: Frame, images: TensorInfo, regions: Regions) -> Result<Self, Error> {
        require(images.rank() == 4, "crops become a batch of images, of 4 dimensions")?;
        Self::with_regions(frame, images, Some(regions))
    }

    fn with_regions(frame: Frame, image: TensorInfo, regions: Option<Regions>) -> Result<Self, Error> {
        frame.info()?;
        let shape = image.shape();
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
            images: shape[0],
            regions,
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
        let whole = Framing::new(self.frame.size, self.image_size(), self.rotation, self.fit);
        let cropped = whole.and_then(|whole| self.crop.map_or(Ok(whole), |crop| whole.with_crop(crop)));
        cropped.map_err(|_| Error::Invalid("the crop must lie inside the frame, and not be empty"))
    }

    fn image_size(&self) -> [u32; 2] {
        [self.extents[1], self.extents[0]]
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
        let blend = |a: [f32; 3], b: [f32; 3], weight: f32| [0, 1, 2].map(|i| fmaf(b[i] - a[i], weight, a[i]));
        let line = |y: usize| blend(self.components_at(bytes, left, y), self.components_at(bytes, right, y), across);
        self.to_colour(blend(line(top), line(bottom), down))
    }

    /// The three components of a pixel of the frame.
    fn components_at(&self, bytes: &Operand, x: usize, y: usize) -> [f32; 3] {
        self.frame.format.components().map(|part| {
            let Plane { offset, pitch } = self.frame.planes[part.plane];
            bytes.get(&[offset + part.first + (y >> part.shift[1]) * pitch + (x >> part.shift[0]) * part.step]).float()
        })
    }

    fn to_colour(self, components: [f32; 3]) -> [f32; 3] {
        transform(self.frame.to_rgb(), components).map(|value| value.clamp(0.0, 255.0))
    }
}

fn transform(matrix: [[f32; 4]; 3], [a, b, c]: [f32; 3]) -> [f32; 3] {
    matrix.map(|row| fmaf(row[0], a, fmaf(row[1], b, fmaf(row[2], c, row[3]))))
}

impl Operator for InputStage {
    fn name(&self) -> &'static str {
        "input_stage"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let info = match self.regions {
            Some(kind) => {
                let [frame, regions] = exactly(inputs)?;
                self.check_regions(kind, &regions.info).map(|()| frame.info)?
            }
            None => exactly::<1>(inputs)?[0].info,
        };
        let is_bytes = info.data_type() == DataType::U8 && info.rank() == 1 && info.is_contiguous();
        require(is_bytes, "a frame must be given as one row of bytes")?;
        require(info.elements() >= self.frame.info()?.elements(), "a plane of the frame does not fit its buffer")?;
        self.framing()?;
        let [height, width, channels] = self.extents.map(|extent| extent as usize);
        let finite = self.to_stored(channels).as_flattened().iter().all(|weight| weight.is_finite());
        require(finite, "the mean and scale must be finite")?;
        new_image([self.images, height, width, channels], self.element, self.layout)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (framing, (_, [images, height, width, channels])) = (self.framing()?, image(result)?);
        let to_stored = self.to_stored(channels);
        for [index, y, x, ..] in Shape::new(&[images, height, width])?.positions() {
            let colour = match self.regions {
                Some(_) => self.crop_colour(inputs, index, [x as f32, y as f32]),
                None => self.colour(&inputs[0], &framing, x as u32, y as u32),
            };
            let stored = transform(to_stored, colour);
            for (channel, &value) in stored[..channels].iter().enumerate() {
                let rounded = |[low, high]: [i32; 2]| Value::Int((libm::rintf(value) as i32).clamp(low, high).into());
                sink(
                    &pixel(result.layout(), [index, y, x, channel]),
                    self.limits().map_or(Value::Float(value), rounded),
                );
            }
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        launch::lower(self, layer, lowering)
    }

    fn follows(&self) -> Follows {
        Follows::Output
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        write!(out, " {:?} r{}", self.frame.format, self.rotation as u8)?;
        self.regions.map_or(Ok(()), |regions| write!(out, " {regions:?}"))
    }
}
