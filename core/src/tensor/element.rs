use core::{fmt, ops::RangeInclusive};

use super::TensorError;

/// How one value is stored, always little-endian. The numbers are those of the plan format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// IEEE single precision.
    F32 = 0,
    /// IEEE half precision.
    F16 = 1,
    /// Signed 8 bits.
    I8 = 2,
    /// Unsigned 8 bits.
    U8 = 3,
    /// Signed 32 bits.
    I32 = 4,
    /// Signed 64 bits.
    I64 = 5,
    /// One byte, 0 or 1.
    Bool = 6,
    /// Signed 16 bits.
    I16 = 7,
    /// Unsigned 16 bits.
    U16 = 8,
    /// Unsigned 32 bits.
    U32 = 9,
    /// Unsigned 64 bits. Where a value is given as an `i64`, one from 2^63 up has the same bits and so is negative.
    U64 = 10,
}

impl DataType {
    /// Every type.
    pub const ALL: &'static [Self] = &[
        Self::F32,
        Self::F16,
        Self::I8,
        Self::U8,
        Self::I32,
        Self::I64,
        Self::Bool,
        Self::I16,
        Self::U16,
        Self::U32,
        Self::U64,
    ];

    /// Bytes per value.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Bool => 1,
            Self::F16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::I64 | Self::U64 => 8,
        }
    }

    /// Whether this is `F32` or `F16`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16)
    }

    /// The values that an integer or boolean type holds, as far as an `i64` reaches; `None` for floats.
    pub const fn range(self) -> Option<RangeInclusive<i64>> {
        match self {
            Self::F32 | Self::F16 => None,
            Self::I8 => Some(-128..=127),
            Self::U8 => Some(0..=255),
            Self::I32 => Some(i32::MIN as i64..=i32::MAX as i64),
            Self::I64 => Some(i64::MIN..=i64::MAX),
            Self::Bool => Some(0..=1),
            Self::I16 => Some(-32768..=32767),
            Self::U16 => Some(0..=65535),
            Self::U32 => Some(0..=u32::MAX as i64),
            Self::U64 => Some(0..=i64::MAX),
        }
    }

    /// The short lower-case name, such as `f32`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::Bool => "bool",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The meaning of a stored integer `q`: the real number `scale * (q - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// The size of one step.
    pub scale: f32,
    /// The stored value that means 0.
    pub zero_point: i32,
}

impl Quantization {
    /// Stored values mean themselves.
    pub const IDENTITY: Self = Self { scale: 1.0, zero_point: 0 };

    /// The real number that `stored` means.
    pub fn dequantize(self, stored: i32) -> f32 {
        self.scale * (i64::from(stored) - i64::from(self.zero_point)) as f32
    }
}

/// A data type together with its quantization, if it has one. A plain [`DataType`] converts into it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    data_type: DataType,
    quantization: Option<Quantization>,
}

impl Element {
    /// A quantized `I8`, `U8`, `I16`, `U16` or (for biases) `I32`.
    pub fn quantized(data_type: DataType, scale: f32, zero_point: i32) -> Result<Self, TensorError> {
        let integer = matches!(data_type, DataType::I8 | DataType::U8 | DataType::I16 | DataType::U16 | DataType::I32);
        let holds_zero = data_type.range().is_some_and(|range| range.contains(&zero_point.into()));
        if !(integer && holds_zero && scale > 0.0 && scale.is_finite()) {
            return Err(TensorError::Quantization);
        }
        Ok(Self { data_type, quantization: Some(Quantization { scale, zero_point }) })
    }

    /// How a value is stored.
    #[inline]
    pub const fn data_type(self) -> DataType {
        self.data_type
    }

    /// What a stored value means, if not itself.
    pub const fn quantization(self) -> Option<Quantization> {
        self.quantization
    }

    /// Whether values stand for real numbers: floats and quantized integers do.
    pub const fn is_real(self) -> bool {
        self.data_type.is_float() || self.quantization.is_some()
    }
}

impl From<DataType> for Element {
    fn from(data_type: DataType) -> Self {
        Self { data_type, quantization: None }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.quantization {
            Some(q) => write!(f, "{}(scale {}, zero point {})", self.data_type, q.scale, q.zero_point),
            None => self.data_type.fmt(f),
        }
    }
}
