//! What turns a convolution's sums into results: a bias, and a scale or a requantization, for each channel.
//!
//! They lie behind the packed weights, in up to three tables with a word for each channel. `finish.cl` reads them.

use core::ops::Range;

use bamako_core::{Architecture, DataType, DeviceInfo, Multiplier, kernel_struct};

use super::Convolution;
use crate::{Value, source::LaunchBuilder};

/// The header that reads the tables.
pub(crate) const FINISH: &str = include_str!("finish.cl");

/// The shifts of the multipliers that `round_twice_in_floats` takes.
const SHIFTS_IN_FLOATS: Range<i32> = -14..0;

/// The bits of a multiplier's mantissa that a float has no room for.
const LOW_BITS: i32 = 0x7f;

/// What is done to a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finish {
    Nothing,
    Bias,
    /// Weights that are halves are stored divided by a power of two, so that no sum overflows.
    ScaleAndBias,
    Requantize(Rounding),
}

/// The prelude's functions that rescale a quantized sum. The two that round twice give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Once,
    Twice,
    TwiceInFloats,
    /// For multipliers from 1 up, whose sums must first be brought within [`Multiplier::limits`].
    Limited {
        once: bool,
    },
    /// The sum itself is the result.
    Never,
}

kernel_struct! {
    /// Where the tables are, and the range of a quantized result.
    pub(crate) struct Finishing {
        /// Bytes from the start of the packed weights to the first table, and from one table to the next.
        tables: usize,
        table_bytes: usize,
        zero_point: i32,
        /// The lowest and highest stored value, less the zero point.
        fewest_steps: i32,
        most_steps: i32,
    }
}

/// The tables of one convolution.
#[derive(Clone, Copy)]
pub(crate) struct Tables {
    pub finish: Finish,
    /// Where the first one starts, in bytes.
    pub start: usize,
    /// The words in each.
    pub columns: usize,
}

impl Finish {
    /// For a kernel that finishes the sums of all these convolutions in one way.
    pub fn of(problems: &[Convolution], has_half_weights: bool, device: &DeviceInfo) -> Self {
        match problems.iter().any(Convolution::is_quantized) {
            true => Self::Requantize(Rounding::quickest(problems, device)),
            false if has_half_weights => Self::ScaleAndBias,
            false => Self::Bias,
        }
    }

    /// How many tables it takes, which is `FINISH` in the source.
    fn tables(self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Bias => 1,
            Self::ScaleAndBias => 2,
            Self::Requantize(_) => 3,
        }
    }

    /// Defines what `finish.cl` needs.
    pub fn define(self, launch: &mut LaunchBuilder) {
        launch.define("FINISH", self.tables());
        if let Self::Requantize(rounding) = self {
            let function = match rounding {
                Rounding::Once | Rounding::Limited { once: true } => "round_once",
                Rounding::Twice | Rounding::Limited { once: false } => "round_twice",
                Rounding::TwiceInFloats => "round_twice_in_floats",
                Rounding::Never => "as_it_is",
            };
            let limited = "clamp(sum, INT_MIN >> max(shift, 0), INT_MAX >> max(shift, 0))";
            match rounding {
                Rounding::Limited { .. } => {
                    launch.define("rescale(sum, factor, shift)", format_args!("{function}({limited}, factor, shift)"))
                }
                _ => launch.define("rescale", function),
            };
        }
    }
}

impl Rounding {
    pub fn quickest(problems: &[Convolution], device: &DeviceInfo) -> Self {
        // A Mali builds a 64-bit product from many slow instructions. Since Bifrost it has a fused multiply-add.
        let prefers_floats = device.target.architecture().is_some_and(|family| family != Architecture::Midgard);
        let gives_bytes = problems.iter().all(|problem| problem.element.data_type().size() == 1);
        let suits_floats = |problem: &Convolution| {
            let suits = |factor: Multiplier| factor.mantissa() > 0 && SHIFTS_IN_FLOATS.contains(&factor.shift());
            (0..problem.outputs).map(|channel| problem.multiplier(channel)).all(|f| f.mantissa() == 0 || suits(f))
        };
        let magnifies = |problem: &Convolution| (0..problem.outputs).any(|c| problem.multiplier(c).shift() > 0);
        let once = problems.iter().any(|problem| problem.round_once);
        if problems.iter().any(Convolution::gives_sums) {
            Self::Never
        } else if problems.iter().any(magnifies) {
            Self::Limited { once }
        } else if once {
            Self::Once
        } else if prefers_floats && gives_bytes && problems.iter().all(suits_floats) {
            Self::TwiceInFloats
        } else {
            Self::Twice
        }
    }

    /// The two words that its function takes for a multiplier.
    fn words(self, multiplier: Multiplier) -> [i32; 2] {
        let (mantissa, shift) = (multiplier.mantissa(), multiplier.shift());
        match self {
            Self::TwiceInFloats => [mantissa & !LOW_BITS, mantissa & LOW_BITS]
                .map(|part| libm::ldexpf(part as f32, shift - 31).to_bits() as i32),
            _ => [mantissa, shift],
        }
    }
}

impl Tables {
    /// Where the last one ends.
    pub fn end(&self) -> usize {
        self.start.saturating_add(self.columns.saturating_mul(4 * self.finish.tables()))
    }

    /// Writes a float channel's entries. Its weights were divided by `scale`.
    pub fn put_float(&self, buffer: &mut [u8], column: usize, bias: f32, scale: f32) {
        self.put(buffer, column, [bias.to_bits() as i32, scale.to_bits() as i32, 0]);
    }

    /// Writes a quantized channel's entries. `correction` is added to its bias.
    pub fn put_quantized(
        &self,
        buffer: &mut [u8],
        column: usize,
        problem: &Convolution,
        channel: usize,
        correction: i64,
    ) {
        if let Finish::Requantize(rounding) = self.finish {
            let [factor, shift] = rounding.words(problem.multiplier(channel));
            self.put(buffer, column, [(problem.bias(channel).int() + correction) as i32, factor, shift]);
        }
    }

    fn put(&self, buffer: &mut [u8], column: usize, entries: [i32; 3]) {
        for (table, &entry) in entries[..self.finish.tables()].iter().enumerate() {
            Value::Int(entry.into()).write(DataType::I32, &mut buffer[self.start..], table * self.columns + column);
        }
    }

    pub fn argument(&self, problem: &Convolution) -> Finishing {
        let ([lowest, highest], zero_point) = (problem.limits(), problem.output_quantization().zero_point);
        Finishing {
            tables: self.start,
            table_bytes: self.columns * 4,
            zero_point,
            fewest_steps: lowest - zero_point,
            most_steps: highest - zero_point,
        }
    }
}

/// The least power of two that is above `value`, within what a float can be divided by.
pub(crate) fn power_of_two_above(value: f32) -> f32 {
    libm::ldexpf(1.0, libm::frexpf(value).1.clamp(-100, 100))
}
