//! TFLite's 16-bit functions of one value. They interpolate in small tables, and so are often several steps from the
//! real function. Each maps steps from the zero point to steps from the zero point.

use bamako_core::Quantization;
use bamako_kernels::{Activation, Formula, Unary};

/// The lines that a function's range of inputs is cut into.
const SEGMENTS: usize = 512;

/// The ends of those lines, in the steps of the result.
pub struct Segments(Vec<i32>);

/// LiteRT samples some functions in floats and others in doubles, and that decides roundings.
macro_rules! sampler {
    ($name:ident, $float:ty) => {
        /// Each sample is moved by half the error at the middle of its line.
        pub fn $name(from: Quantization, to: Quantization, function: impl Fn($float) -> $float) -> Self {
            let ends = |it: Quantization| [-32768, 32767].map(|stored| <$float>::from(it.dequantize(stored)));
            let ([first, last], [lowest, highest]) = (ends(from), ends(to));
            let (step, per_unit) = ((last - first) / SEGMENTS as $float, 65536.0 / (highest - lowest));
            let steps = |x: $float| function(x) * per_unit;
            let sample = |index: usize| {
                let x = first + index as $float * step;
                let (own, next) = (steps(x).round(), steps(first + (index + 1) as $float * step));
                let error = ((next + own) / 2.0).round() - steps(x + step / 2.0).round();
                own - (error / 2.0).round()
            };
            Self((0..SEGMENTS).map(sample).chain([steps(last).round()]).map(|it| (it as i16).into()).collect())
        }
    };
}

impl Segments {
    sampler!(in_floats, f32);
    sampler!(in_doubles, f64);

    pub fn at(&self, x: i32) -> i32 {
        let index = (256 + (x >> 7)) as usize;
        let (start, slope) = (self.0[index], (self.0[index + 1] - self.0[index]) as i16);
        (start + ((i32::from(slope) * (x & 127) + 64) >> 7)) as i16 as i32
    }
}

/// A function from a symmetric `I16` to another, if TFLite approximates this one.
pub fn approximated(formula: Formula, from: Quantization, to: Quantization) -> Option<Box<dyn Fn(i32) -> i32>> {
    let segments = |function: &dyn Fn(f32) -> f32| {
        let segments = Segments::in_floats(from, to, function);
        Some(Box::new(move |x| segments.at(x)) as Box<dyn Fn(i32) -> i32>)
    };
    let gives_fractions = (to.scale * 32768.0 - 1.0).abs() < 1e-3;
    match formula {
        _ if from.zero_point != 0 || to.zero_point != 0 => None,
        Formula::Activation(Activation::Sigmoid) if gives_fractions => {
            let sigmoid = Sigmoid::new(from.scale, 0);
            Some(Box::new(move |x| sigmoid.logistic(x)))
        }
        Formula::Activation(Activation::Tanh { .. }) | Formula::Unary(Unary::Tanh) if gives_fractions => {
            let sigmoid = Sigmoid::new(from.scale, 1);
            Some(Box::new(move |x| sigmoid.tanh(x)))
        }
        // These two kernels are cruder: one cuts its result off, and the other ignores the scales.
        Formula::Unary(Unary::Sqrt) => Some(Box::new(move |x| (from.dequantize(x).sqrt() / to.scale) as i32)),
        Formula::Unary(Unary::Neg) => Some(Box::new(|x| (-x as i16).into())),
        Formula::Unary(Unary::Exp) => segments(&f32::exp),
        Formula::Unary(Unary::Log) => segments(&|x| if x > 0.0 { x.ln() } else { to.dequantize(-32768) }),
        Formula::Unary(Unary::Rsqrt) => segments(&|x| if x > 0.0 { 1.0 / x.sqrt() } else { to.dequantize(32767) }),
        Formula::Activation(Activation::Gelu) => {
            segments(&|x| 0.5 * x * libm::erfcf(x * -std::f32::consts::FRAC_1_SQRT_2))
        }
        Formula::Activation(Activation::GeluTanh) => {
            const ROOT_2_OVER_PI: f32 = 0.797_884_6;
            segments(&|x| 0.5 * x * (1.0 + (ROOT_2_OVER_PI * (x + 0.044_715 * x.powf(3.0))).tanh()))
        }
        _ => None,
    }
}

/// The sigmoid at each 24th from 0 on, which also gives `tanh(x) = 2 * sigmoid(2 * x) - 1`. Results are Q0.15.
struct Sigmoid {
    /// Q0.16.
    samples: [i64; 256],
    /// They bring an input to steps of `1 / (3 * 4096)`.
    factor: i64,
    shift: u32,
}

impl Sigmoid {
    /// Scales from 2^-12 up to `2^(spare_bits - 12)` that are nearly powers of two count as such.
    fn new(scale: f32, spare_bits: i32) -> Self {
        let real = |at: f64| 65536.0 / (1.0 + (-at / 24.0).exp());
        let sample = |at: f64| real(at) + (real(at + 0.5) - real(at).midpoint(real(at + 1.0))) / 2.0;
        let mut samples = std::array::from_fn(|index| sample(index as f64).round() as i64);
        samples[255] = 65535;
        if let Some(bits) = power_of_two(scale).map(|power| power + 12).filter(|bits| (0..=spare_bits).contains(bits)) {
            return Self { samples, factor: 3 << bits, shift: 0 };
        }
        let (mut factor, mut shift) = (f64::from(scale) * 4096.0 * 3.0, 0);
        while factor <= 32767.0 / 2.0 && shift <= 30 {
            (factor, shift) = (factor * 2.0, shift + 1);
        }
        Self { samples, factor: (factor as i32).into(), shift }
    }

    /// Whether the input is negative, and the sigmoid of its size with `bits` more bits, unless it is past the samples.
    fn interpolate(&self, x: i32, bits: u32) -> (bool, Option<i64>) {
        let scaled = (i64::from(x) * self.factor + (1 << self.shift >> 1)) >> self.shift;
        let (index, part) = ((scaled.abs() >> bits).min(255) as usize, scaled.abs() % (1 << bits));
        let start = self.samples[index];
        (scaled < 0, self.samples.get(index + 1).map(|end| (start << bits) + part * (end - start)))
    }

    fn logistic(&self, x: i32) -> i32 {
        let (is_negative, value) = self.interpolate(x, 9);
        let value = value.unwrap_or(32767 << 10);
        ((if is_negative { (1 << 25) - value - 1 } else { value } + (1 << 9)) >> 10) as i32
    }

    fn tanh(&self, x: i32) -> i32 {
        let (is_negative, value) = self.interpolate(x, 8);
        let value = value.unwrap_or(65535 << 8) - (1 << 23);
        ((if is_negative { -value - 1 } else { value } + (1 << 7)) >> 8) as i32
    }
}

/// The exponent, if the scale is as close to a power of two as TFLite asks.
pub fn power_of_two(scale: f32) -> Option<i32> {
    let exponent = scale.log2();
    ((exponent - exponent.round()).abs() < 1e-3).then_some(exponent.round() as i32)
}
