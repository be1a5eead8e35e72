//! Convolution, transposed convolution and fully connected layers, as products of pixels and packed weights.
//!
//! `problem.rs` checks a layer, and is its host reference. `tiles.rs` lists the tiles that a device is offered. For a
//! tile, `recipe.rs` picks the kernel and the arithmetic, `packing.rs` lays out the weights, and `launch.rs` emits the
//! launch. `winograd` computes a 3x3 layer in three launches, of which the middle one is such a product. `shaders` has
//! the kernels in GLSL.

pub(crate) mod finish;
mod launch;
mod packing;
mod problem;
mod recipe;
mod separable;
pub(crate) mod shaders;
mod tiles;
mod winograd;

use core::fmt;

use bamako_core::{DeviceInfo, Element, Layout, Shape, TensorInfo, Variant, heapless};
pub(crate) use problem::{Convolution, FilterSweep, Settings};
use recipe::Recipe;
pub use separable::Separable;
use winograd::Winograd;

use crate::{
    Error, Follows, Layer, Operand, Operator, Sink, Sweep, Variants, error::require, lowering::Lowering, source::Tail,
    sweep::pixel,
};

/// A convolution over the height and width of an image.
///
/// Its inputs are the image, the filter, and optionally a bias and then the filter's scale for each output channel. All
/// but the image are constants. The filter's axes follow the image's layout: (outputs, height, width, inputs of a
/// group) for `Nhwc`, and (outputs, inputs of a group, height, width) for `Nchw`.
///
/// With 8-bit tensors the bias is `I32`, and sums are rescaled with two roundings, as in TFLite's reference. An
/// `output` of plain `I32` gives the sums themselves, of the stored values less their zero points.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conv2d {
    /// How the filter moves.
    pub sweep: Sweep,
    /// The channels are cut into this many groups that do not mix.
    pub groups: usize,
    /// The result's type, if not the input's.
    pub output: Option<Element>,
    /// Whether a 3x3 layer of floats may use Winograd's convolution, as it may at first. That needs far fewer
    /// multiplications, but makes the packed weights up to four times as large.
    pub winograd: bool,
}

impl Conv2d {
    /// A convolution with one group.
    pub const fn new(sweep: Sweep) -> Self {
        Self { sweep, groups: 1, output: None, winograd: true }
    }

    fn problem<'a>(&self, inputs: &[Operand<'a>]) -> Result<Convolution<'a>, Error> {
        let Self { sweep, groups, output, winograd } = *self;
        Convolution::of_images(inputs, Settings { sweep, groups, output, winograd, ..Settings::default() })
    }
}

/// The transpose of a [`Conv2d`], with the same inputs. The filter's first axis is this operator's output channels.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TransposedConv2d {
    /// The stride spreads the input's pixels, and the padding is cut from the output.
    pub sweep: Sweep,
    /// The channels are cut into this many groups that do not mix.
    pub groups: usize,
    /// Rows and columns added after the output.
    pub extra: [usize; 2],
    /// The result's type, if not the input's.
    pub output: Option<Element>,
}

impl TransposedConv2d {
    /// A transposed convolution with one group.
    pub const fn new(sweep: Sweep) -> Self {
        Self { sweep, groups: 1, extra: [0; 2], output: None }
    }

    fn problem<'a>(&self, inputs: &[Operand<'a>]) -> Result<Convolution<'a>, Error> {
        let Self { sweep, groups, extra, output } = *self;
        Convolution::of_images(
            inputs,
            Settings { sweep, groups, output, transposed: Some(extra), ..Settings::default() },
        )
    }
}

fn variants(problem: &Convolution, layer: &Layer, device: &DeviceInfo) -> Variants {
    let mut variants = tiles::offered(problem, layer.output.data_type(), device);
    if problem.winograd {
        winograd::add_variants(problem, device, &mut variants);
    }
    variants
}

/// Whether two problems that differ only in their lengths pack the same weights, each with its variant.
fn packs_alike(layers: [Result<(Convolution, Variant), Error>; 2], device: &DeviceInfo) -> bool {
    let layout = |(problem, variant): (Convolution, Variant)| match Winograd::chosen(&problem, variant, device) {
        Some(winograd) => (Some(winograd.outputs), winograd.recipe(variant, device).layout()),
        None => (None, Recipe::new(&problem.flattened(), variant, device).layout()),
    };
    matches!(layers.map(|layer| layer.map(layout)), [Ok(first), Ok(second)] if first == second)
}

macro_rules! image_operator {
    ($operator:ident, $name:literal) => {
        impl Operator for $operator {
            fn name(&self) -> &'static str {
                $name
            }

            fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
                self.problem(inputs)?.result(&inputs[0].info)
            }

            fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
                self.problem(inputs)?.reference(|at, value| sink(&pixel(result.layout(), at), value));
                Ok(())
            }

            fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
                let (problem, tail) = (&self.problem(layer.inputs)?.following(&layer.result), Tail::of_image(layer)?);
                match Winograd::chosen(problem, lowering.variant, lowering.device) {
                    Some(winograd) => winograd.lower(tail, lowering),
                    None => launch::lower(problem, tail, lowering),
                }
            }

            fn variants(&self, layer: &Layer, device: &DeviceInfo) -> Variants {
                let problem = self.problem(layer.inputs).map(|problem| problem.following(&layer.result));
                problem.map(|problem| variants(&problem, layer, device)).unwrap_or_default()
            }

            fn follows(&self) -> Follows {
                Follows::Inputs
            }

            fn packs_alike(&self, layers: [(&Layer, Variant); 2], device: &DeviceInfo) -> bool {
                packs_alike(
                    layers.map(|(layer, variant)| Ok((self.problem(layer.inputs)?.following(&layer.result), variant))),
                    device,
                )
            }

            fn has_filter(&self) -> bool {
                true
            }

            fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
                self.sweep.describe(out)
            }

            fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
                self.problem(inputs).map_or(0, |problem| problem.operations())
            }
        }
    };
}

image_operator!(Conv2d, "conv2d");
image_operator!(TransposedConv2d, "transposed_conv2d");

/// Each row along the input's last axis, times a constant matrix of (outputs, inputs).
///
/// The input has 1 to 4 dimensions. A bias and scales may follow, as for [`Conv2d`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FullyConnected {
    /// The result's type, if not the input's.
    pub output: Option<Element>,
    /// Rescales quantized sums with one rounding, as TFLite does, and not with two.
    pub round_once: bool,
}

impl FullyConnected {
    /// The input is an image whose pixels are the rows.
    fn problem<'a>(&self, inputs: &[Operand<'a>]) -> Result<Convolution<'a>, Error> {
        let [input, matrix, ..] = inputs else { return Err(Error::InputCount(inputs.len())) };
        require((1..=4).contains(&input.info.rank()), "a fully connected layer's input must have 1 to 4 dimensions")?;
        require(matrix.info.rank() == 2, "a fully connected layer's weights must be a matrix")?;
        let filter = raised(&matrix.info)?.permuted(&[2, 0, 1, 3])?;
        let settings = Settings { groups: 1, output: self.output, round_once: self.round_once, ..Settings::default() };
        Convolution::new(raised(&input.info)?, filter, inputs, settings)
    }

    fn problem_of<'a>(&self, layer: &Layer<'a>) -> Result<Convolution<'a>, Error> {
        Ok(self.problem(layer.inputs)?.following(&raised(&layer.result)?))
    }
}

/// A tensor of up to four dimensions as an image whose channels are its last axis.
fn raised(info: &TensorInfo) -> Result<TensorInfo, Error> {
    let ones = core::iter::repeat_n(1, 4 - info.rank());
    Ok(info.with_layout(Layout::Nhwc).broadcast_to(&Shape::collect(ones.chain(info.shape().iter().copied()))?)?)
}

impl Operator for FullyConnected {
    fn name(&self) -> &'static str {
        "fully_connected"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let (problem, input) = (self.problem(inputs)?, inputs[0].info);
        let shape = input.shape().with_extent(input.rank() - 1, problem.outputs)?;
        Ok(TensorInfo::new(&shape, problem.element)?.with_layout(input.layout()))
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let added = 4 - result.rank();
        let lowered = |at: [usize; 4]| core::array::from_fn(|axis| at.get(added + axis).copied().unwrap_or(0));
        self.problem(inputs)?.reference(|at, value| sink(&lowered(at), value));
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let last = layer.result.rank() - 1;
        let tail = Tail::new(layer, &(0..last).collect::<heapless::Vec<_, 3>>(), Some(last))?;
        launch::lower(&self.problem_of(layer)?, tail, lowering)
    }

    fn variants(&self, layer: &Layer, device: &DeviceInfo) -> Variants {
        self.problem_of(layer).map(|problem| variants(&problem, layer, device)).unwrap_or_default()
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn packs_alike(&self, layers: [(&Layer, Variant); 2], device: &DeviceInfo) -> bool {
        packs_alike(layers.map(|(layer, variant)| Ok((self.problem_of(layer)?, variant))), device)
    }

    fn has_filter(&self) -> bool {
        true
    }

    fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
        self.problem(inputs).map_or(0, |problem| problem.operations())
    }
}
