//! Operators that make a small image of each of many boxes: ROI align, ROI pooling, and crop and resize.
//!
//! Each takes a batch of images, a matrix with four floats for each box, and an integer vector with each box's image.
//! The result is a batch with one image for each box. An image number that does not exist is clamped.

mod align;
mod crop;
mod pool;

pub use align::RoiAlign;
use bamako_core::{DataType, Element, TensorInfo, kernel_struct};
pub use crop::CropAndResize;
pub use pool::RoiPool;

use crate::{
    Error, Layer, Operand, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{CHANNELS, LaunchBuilder, Tail, is_aligned},
    sweep::{ImageStrides, image, new_image, pixel},
};

const REGIONS: &str = include_str!("regions.cl");

kernel_struct! {
    /// The shape of the kernels here.
    struct RegionsShape {
        pixels: usize,
        channels: usize,
        output_height: usize,
        output_width: usize,
        images: usize,
        height: usize,
        width: usize,
        strides: ImageStrides,
        box_stride: isize,
        coordinate_stride: isize,
        number_stride: isize,
        settings: RegionSettings,
    }
}

kernel_struct! {
    /// What the operators' own kernels need. Each leaves those of the others at 0.
    #[derive(Default)]
    struct RegionSettings {
        scale: f32,
        samples: usize,
        shift: f32,
        outside: f32,
    }
}

/// The images, as (batch, height, width, channels).
fn images(inputs: &[Operand]) -> Result<(TensorInfo, [usize; 4]), Error> {
    image(&exactly::<3>(inputs)?[0].info)
}

/// Checks the inputs. The result has the images' type if they hold floats, and otherwise `F32`.
fn infer(inputs: &[Operand], size: [usize; 2]) -> Result<TensorInfo, Error> {
    let ([input, boxes, numbers], (_, [batch, height, width, channels])) = (exactly(inputs)?, images(inputs)?);
    let [count, 4] = *boxes.info.shape() else { return Err(Error::Invalid("a box must be a row of four numbers")) };
    require(boxes.info.data_type().is_float(), "the boxes must be floats")?;
    let is_integer = matches!(numbers.info.data_type(), DataType::I32 | DataType::I64);
    require(is_integer && numbers.info.shape() == [count], "each box must have the integer number of its image")?;
    require(batch * height * width > 0 && !size.contains(&0), "the images must not be empty")?;
    let element = if input.info.data_type().is_float() { input.info.element() } else { Element::from(DataType::F32) };
    new_image([count, size[0], size[1], channels], element, input.info.layout())
}

/// The same for an operator that takes only floats.
fn infer_floats(inputs: &[Operand], size: [usize; 2]) -> Result<TensorInfo, Error> {
    let (result, data_type) = (infer(inputs, size)?, inputs[0].info.data_type());
    if data_type.is_float() { Ok(result) } else { Err(Error::Type(data_type)) }
}

/// One channel of the image that a box lies in.
struct Plane<'a> {
    images: Operand<'a>,
    number: usize,
    channel: usize,
    size: [usize; 2],
}

impl Plane<'_> {
    fn get(&self, y: usize, x: usize) -> f32 {
        self.images.get(&[self.number, y, x, self.channel]).float()
    }

    /// The four pixels around a place within the image, each times its bilinear weight.
    fn corners(&self, [y, x]: [f32; 2]) -> [f32; 4] {
        let [top, left] = [y as usize, x as usize];
        let [bottom, right] = [(top + 1).min(self.size[0] - 1), (left + 1).min(self.size[1] - 1)];
        let [down, across] = [y - top as f32, x - left as f32];
        [
            (1.0 - down) * (1.0 - across) * self.get(top, left),
            (1.0 - down) * across * self.get(top, right),
            down * (1.0 - across) * self.get(bottom, left),
            down * across * self.get(bottom, right),
        ]
    }
}

/// Computes each element of the result from its plane, its box, and its row and column.
fn reference(
    inputs: &[Operand],
    result: &TensorInfo,
    sink: &mut Sink,
    value: impl Fn(&Plane, [f32; 4], [usize; 2]) -> f32,
) -> Result<(), Error> {
    let (view, [batch, height, width, _]) = images(inputs)?;
    for [index, y, x, channel, ..] in image(result)?.0.shape().positions() {
        let number = inputs[2].get(&[index]).int().clamp(0, batch as i64 - 1) as usize;
        let plane = Plane { images: inputs[0].with_info(view), number, channel, size: [height, width] };
        let corners = [0, 1, 2, 3].map(|coordinate| inputs[1].get(&[index, coordinate]).float());
        sink(&pixel(result.layout(), [index, y, x, channel]), Value::Float(value(&plane, corners, [y, x])));
    }
    Ok(())
}

/// Emits the kernel `entry` of the file `source`.
fn lower(
    [entry, source]: [&'static str; 2],
    settings: RegionSettings,
    flag: Option<(&str, bool)>,
    layer: &Layer,
    lowering: &mut Lowering,
) -> Result<(), Error> {
    let ((input, [images, height, width, channels]), tail) = (images(layer.inputs)?, Tail::of_image(layer)?);
    let (_, [_, output_height, output_width, _]) = image(&layer.result)?;
    let (boxes, numbers) = (&layer.inputs[1].info, &layer.inputs[2].info);
    let shape = RegionsShape {
        pixels: tail.rows,
        channels,
        output_height,
        output_width,
        images,
        height,
        width,
        strides: ImageStrides::of(&input),
        box_stride: boxes.strides()[0],
        coordinate_stride: boxes.strides()[1],
        number_stride: numbers.strides()[0],
        settings,
    };
    let files = &[CHANNELS, REGIONS, source];
    // Only its header is portable: GLSL cannot keep a product from being fused into a sum.
    lowering.refuse_shaders()?;
    let mut launch = LaunchBuilder::portable(entry, files, lowering.variant).with_tail(tail);
    launch.input("input", 0, &input).input("boxes", 1, boxes).input("numbers", 2, numbers);
    launch.flag("VECTOR", is_aligned(&input, 3, 4));
    if let Some((name, is_set)) = flag {
        launch.flag(name, is_set);
    }
    let grid = [channels.div_ceil(4), shape.pixels, 1];
    launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
}
