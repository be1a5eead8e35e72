/// A real factor as `mantissa * 2^(shift - 31)`, for rescaling integers exactly as TFLite's reference kernels do.
///
/// ```
/// use bamako_core::Multiplier;
///
/// let quarter = Multiplier::new(0.25);
/// assert_eq!(quarter.round_twice(5), 2); // 5 / 2 rounds to 3, and 3 / 2 to 2
/// assert_eq!(quarter.round_once(5), 1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiplier {
    mantissa: i32,
    shift: i32,
}

impl Multiplier {
    /// The nearest representable factor. One below 2^-32 becomes 0, and one from 2^30 up saturates.
    pub fn new(real: f64) -> Self {
        const FRACTION_BITS: u32 = 52;
        let bits = real.abs().to_bits();
        let mut shift = (bits >> FRACTION_BITS) as i32 - 1022;
        let significand = bits & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS;
        let mut mantissa = (significand + (1 << 21)) >> 22;
        if mantissa == 1 << 31 {
            mantissa /= 2;
            shift += 1;
        }
        let (magnitude, shift) = match shift {
            ..-31 => (0, 0),
            31.. => (i32::MAX, 30),
            _ => (mantissa as i32, shift),
        };
        Self { mantissa: if real < 0.0 { -magnitude } else { magnitude }, shift }
    }

    /// This factor divided by `count`, with the rounding that TFLite's quantized mean uses.
    #[doc(hidden)] // For `bamako-model`.
    pub fn divided_by(self, count: u32) -> Self {
        let count = count.max(1);
        let headroom = (count.ilog2() as i32).min(31 + self.shift);
        let mantissa = (i64::from(self.mantissa) << headroom) / i64::from(count);
        Self { mantissa: mantissa as i32, shift: self.shift - headroom }
    }

    /// The Q31 mantissa.
    pub const fn mantissa(self) -> i32 {
        self.mantissa
    }

    /// The power of two, from -31 to 30.
    pub const fn shift(self) -> i32 {
        self.shift
    }

    /// The lowest and highest value that can be rescaled within 32 bits. Both roundings take these in place of any
    /// beyond them, so that a result which would overflow keeps its sign and is at least 2^29 in size.
    #[doc(hidden)] // For `bamako-kernels`.
    pub fn limits(self) -> [i32; 2] {
        [i32::MIN, i32::MAX].map(|limit| limit >> self.shift.max(0))
    }

    /// A rounding doubling high multiply, then a right shift with halves away from zero. A product too large for 32
    /// bits gives a result of its sign and at least 2^29 in size.
    pub fn round_twice(self, value: i32) -> i32 {
        let widened = self.limited(value) << self.shift.max(0);
        let high = (i64::from(widened) * i64::from(self.mantissa) + (1 << 30)) >> 31;
        let right = (-self.shift).max(0);
        let half = (1 << right) >> 1;
        (high.signum() * ((high.abs() + half) >> right)) as i32
    }

    /// One rounding of the full product, halves upward. It saturates as [`round_twice`](Self::round_twice) does.
    pub fn round_once(self, value: i32) -> i32 {
        let right = 31 - self.shift;
        ((i64::from(self.limited(value)) * i64::from(self.mantissa) + (1 << (right - 1))) >> right) as i32
    }

    fn limited(self, value: i32) -> i32 {
        let [lowest, highest] = self.limits();
        value.clamp(lowest, highest)
    }
}
