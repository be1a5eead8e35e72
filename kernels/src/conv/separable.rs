//! A depthwise and a pointwise convolution as one launch.

use core::fmt;

use bamako_core::{DeviceInfo, TensorInfo, kernel_struct};

use super::{
    Conv2d, Convolution,
    finish::{FINISH, Finish},
    launch::{self, ConvShape},
    packing::Packing,
    recipe::{Arithmetic, Recipe},
    tiles,
};
use crate::{
    Depthwise, Error, Layer, Operand, Operator, Sink, Sweep, Value, Variants,
    depthwise::{self, DepthwiseShape},
    error::require,
    lowering::Lowering,
    source::{LaunchBuilder, Tail},
    sweep::{image, pixel},
};

const FILES: &[&str] = &[
    FINISH,
    include_str!("../depthwise/reading.cl"),
    launch::ARITHMETIC,
    include_str!("between.cl"),
    concat!(include_str!("../depthwise/filter.cl"), include_str!("tile.cl"), include_str!("separable.cl")),
];

/// A [`Depthwise`], a clamp and a 1x1 [`Conv2d`], whose inner image never reaches memory.
///
/// It saves a launch and repeats some arithmetic, so a network uses it only where tuning finds it faster. The inputs
/// are those of the depthwise convolution, and then the constants of the other.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Separable {
    depthwise: Depthwise,
    depthwise_inputs: usize,
    bounds: [f32; 2],
    pointwise: Conv2d,
}

impl Separable {
    /// Joins a depthwise convolution of so many inputs, whose stored values are clamped to `bounds`, to `pointwise`.
    #[doc(hidden)] // For `bamako-model`.
    pub const fn new(depthwise: Depthwise, depthwise_inputs: usize, bounds: [f32; 2], pointwise: Conv2d) -> Self {
        Self { depthwise, depthwise_inputs, bounds, pointwise }
    }

    fn halves<'a>(&self, inputs: &[Operand<'a>]) -> Result<[Convolution<'a>; 2], Error> {
        let split = inputs.split_at_checked(self.depthwise_inputs).filter(|(_, constants)| constants.len() < 4);
        let (own, constants) = split.ok_or(Error::InputCount(inputs.len()))?;
        let first = self.depthwise.problem(own)?;
        let mut later = [Operand::from(first.result(&own[0].info)?); 4];
        later[1..=constants.len()].copy_from_slice(constants);
        let second = self.pointwise.problem(&later[..=constants.len()])?;
        let pointwise = second.taps() == 1 && second.groups == 1 && second.sweep == Sweep::default();
        require(
            pointwise && first.outputs.is_multiple_of(4),
            "only a plain 1x1 convolution of whole vectors can be joined",
        )?;
        require(!second.gives_sums(), "a convolution that gives its sums cannot be joined")?;
        require(self.bounds[0] <= self.bounds[1], "the bounds must be in order")?;
        Ok([first, second])
    }
}

kernel_struct! {
    /// The shape of `separable.cl`.
    struct SeparableShape {
        depthwise: DepthwiseShape,
        conv: ConvShape,
        /// The bounds of the values between the two.
        lowest: f32,
        highest: f32,
    }
}

impl Operator for Separable {
    fn name(&self) -> &'static str {
        "separable"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        self.halves(inputs)?[1].result(&inputs[0].info)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let [first, second] = self.halves(inputs)?;
        let [input_zero, weight_zero] =
            [second.input, second.filter].map(|side| f64::from(side.quantization().zero_point));
        for [n, y, x, channel, ..] in image(result)?.0.shape().positions() {
            let product = |(inner, weight): (usize, Value)| {
                let clamped = first.element_at(n, y, x, inner).float().clamp(self.bounds[0], self.bounds[1]);
                let stored = Value::Float(clamped).cast(first.element.data_type());
                (f64::from(stored.float()) - input_zero) * (f64::from(weight.float()) - weight_zero)
            };
            let sum = second.weights(channel).enumerate().map(product).sum();
            sink(&pixel(result.layout(), [n, y, x, channel]), second.finish(sum, channel));
        }
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let ([first, second], device, tile) = (self.halves(layer.inputs)?, lowering.device, lowering.variant);
        let recipe = Recipe::of_four_channels(&second, tile, device);
        let finish = Finish::of(&[first, second], recipe.arithmetic == Arithmetic::Halves, device);
        let tail = Tail::of_image(layer)?;
        let mut launch = LaunchBuilder::new("separable", FILES, launch::suited(tile, device)).with_tail(tail);
        let depthwise = depthwise::prepare(&first, finish, launch.tiled(&[]), lowering)?;
        let packing = Packing::new(&second, recipe, finish)?;
        let packed = lowering.constant(packing.bytes, &mut |buffer| packing.fill(buffer))?;
        finish.define(&mut launch);
        // An integer's bounds may be infinite, and must convert.
        let limit = if first.is_quantized() { 256.0 } else { f32::INFINITY };
        let shape = SeparableShape {
            depthwise,
            conv: launch::prepare(&second, recipe, &packing, packed, &mut launch, device),
            lowest: self.bounds[0].max(-limit),
            highest: self.bounds[1].min(limit),
        };
        launch.emit(&shape, tiles::grid(&second, recipe), tiles::work_group(&second, recipe, device), lowering)
    }

    fn variants(&self, _: &Layer, device: &DeviceInfo) -> Variants {
        tiles::separable(device).iter().copied().collect()
    }

    fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self.depthwise.sweep.describe(out)
    }

    fn operations(&self, inputs: &[Operand], _: &TensorInfo) -> u64 {
        self.halves(inputs).map_or(0, |[first, second]| first.operations() + second.operations())
    }
}
