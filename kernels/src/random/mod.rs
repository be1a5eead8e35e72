//! Random numbers from a counter-based generator, Philox4x32-10.
//!
//! The key is the seed. The counter is the element's block of four, the stream, and two words for the turns of the
//! loops around the operator. So nothing is kept between runs, and every device and the host draw the same bits.

use core::f32::consts::TAU;

use bamako_core::{DataType, MAX_RANK, Shape, TensorInfo, heapless, kernel_struct, plan::SEED_PARAMETER};

use crate::{
    Error, Layer, Operand, Operator, Sink, Value,
    error::require,
    lowering::Lowering,
    operand::exactly,
    source::{LaunchBuilder, Tail},
};

const GOLDEN_RATIO: u32 = 0x9e37_79b9;

/// How random numbers are spread.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distribution {
    /// Evenly between two bounds.
    Uniform {
        /// The lower bound.
        low: f32,
        /// The upper bound.
        high: f32,
    },
    /// A Gaussian.
    Normal {
        /// Its mean.
        mean: f32,
        /// Its standard deviation.
        deviation: f32,
    },
}

impl Distribution {
    /// Between 0 and 1, and never either.
    pub const UNIT: Self = Self::Uniform { low: 0.0, high: 1.0 };

    /// What a standard value is multiplied by, and what is then added.
    fn scale_and_offset(self) -> (f32, f32) {
        match self {
            Self::Uniform { low, high } => (high - low, low),
            Self::Normal { mean, deviation } => (deviation, mean),
        }
    }

    fn is_normal(self) -> bool {
        matches!(self, Self::Normal { .. })
    }
}

/// A tensor of random floats. They follow from the seed, the stream and the input alone.
///
/// The input is a vector of integers, which gives other values for each turn of the loops around the operator.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Random {
    /// How the values are spread.
    pub distribution: Distribution,
    /// The result's shape.
    pub shape: Shape,
    /// Operators of different streams are independent.
    pub stream: u32,
    /// The seed on the host, and on a device the first value of the per-run parameter `seed`.
    pub seed: u64,
}

impl Random {
    /// Draws from stream 0 with the seed 0.
    pub const fn new(distribution: Distribution, shape: Shape) -> Self {
        Self { distribution, shape, stream: 0, seed: 0 }
    }

    fn key(&self) -> RandomSeed {
        RandomSeed { low: self.seed as u32, high: (self.seed >> 32) as u32 }
    }

    fn block(&self, counter: [u32; 4]) -> [f32; 4] {
        let RandomSeed { low, high } = self.key();
        // With 23 bits, the middle of each interval is a float.
        let mut unit = philox(counter, [low, high]).map(|bits| ((bits >> 9) as f32 + 0.5) / (1 << 23) as f32);
        if self.distribution.is_normal() {
            let ([x, z], [y, w]) = (box_muller(unit[0], unit[1]), box_muller(unit[2], unit[3]));
            unit = [x, y, z, w];
        }
        let (scale, offset) = self.distribution.scale_and_offset();
        unit.map(|value| value * scale + offset)
    }
}

fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (first, second) = (u64::from(counter[0]) * 0xd251_1f53, u64::from(counter[2]) * 0xcd9e_8d57);
        let [first_high, second_high] = [first, second].map(|product| (product >> 32) as u32);
        counter = [second_high ^ counter[1] ^ key[0], second as u32, first_high ^ counter[3] ^ key[1], first as u32];
        key = [key[0].wrapping_add(GOLDEN_RATIO), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

/// Two independent standard normal values from two uniform ones.
fn box_muller(first: f32, second: f32) -> [f32; 2] {
    let (radius, angle) = (libm::sqrtf(-2.0 * libm::logf(first)), (second - 0.5) * TAU);
    [radius * libm::cosf(angle), radius * libm::sinf(angle)]
}

kernel_struct! {
    /// The shape of `random.cl`.
    struct RandomShape {
        elements: usize,
        blocks: usize,
        stream: u32,
        turn_count: usize,
        turn_stride: isize,
        scale: f32,
        offset: f32,
    }
}

kernel_struct! {
    /// A little-endian `u64`.
    struct RandomSeed {
        low: u32,
        high: u32,
    }
}

impl Operator for Random {
    fn name(&self) -> &'static str {
        "random"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        require(info.rank() == 1 && !info.data_type().is_float(), "the turns must be a vector of integers")?;
        Ok(TensorInfo::new(&self.shape, DataType::F32)?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let turns = (0..inputs[0].info.elements()).map(|index| inputs[0].get(&[index]).int() as u32);
        let push = |[inner, outer]: [u32; 2], turn| [turn, outer.wrapping_mul(GOLDEN_RATIO).wrapping_add(inner)];
        let [inner, outer] = turns.fold([0; 2], push);
        let values = (0..).flat_map(|block| self.block([block, self.stream, inner, outer]));
        result.shape().positions().zip(values).for_each(|(position, value)| sink(&position, Value::Float(value)));
        Ok(())
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let (turns, elements, seed) = (&layer.inputs[0].info, layer.result.elements(), self.key());
        let (scale, offset) = self.distribution.scale_and_offset();
        let shape = RandomShape {
            elements,
            blocks: elements.div_ceil(4),
            stream: self.stream,
            turn_count: turns.elements(),
            turn_stride: turns.strides()[0],
            scale,
            offset,
        };
        let tail = Tail::new(layer, &(0..layer.result.rank()).collect::<heapless::Vec<_, MAX_RANK>>(), None)?;
        let mut launch = LaunchBuilder::new("draw", &[include_str!("random.cl")], lowering.variant).with_tail(tail);
        launch.input("turns", 0, turns).parameter("seed", SEED_PARAMETER, &seed);
        launch.flag("NORMAL", self.distribution.is_normal());
        let grid = [shape.blocks, 1, 1];
        launch.emit(&shape, grid, lowering.device.default_work_group(grid), lowering)
    }

    fn describe(&self, out: &mut dyn core::fmt::Write) -> core::fmt::Result {
        out.write_str(if self.distribution.is_normal() { " normal" } else { " uniform" })
    }
}

#[cfg(test)]
mod tests {
    /// The known answers that the generator's authors publish with their library, Random123.
    #[test]
    fn philox_gives_its_known_answers() {
        assert_eq!(super::philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(super::philox([u32::MAX; 4], [u32::MAX; 2]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
    }
}
