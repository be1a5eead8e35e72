//! Tensors and values as the host sees them.

use bamako_core::{DataType, Quantization, TensorInfo};
use half::f16;

use crate::Error;

/// One stored value. A quantized or boolean one is its integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Of `F32` or `F16`.
    Float(f32),
    /// Of any other type.
    Int(i64),
}

impl Value {
    /// The nearest float.
    #[inline]
    pub fn float(self) -> f32 {
        match self {
            Self::Float(value) => value,
            Self::Int(value) => value as f32,
        }
    }

    /// The integer part, saturated. NaN gives 0.
    #[inline]
    pub fn int(self) -> i64 {
        match self {
            Self::Float(value) => value as i64,
            Self::Int(value) => value,
        }
    }

    /// The element with this index in a buffer of `data_type`, or 0 if the buffer ends before it.
    #[inline]
    pub fn read(data_type: DataType, buffer: &[u8], index: usize) -> Self {
        fn bytes<const N: usize>(buffer: &[u8], index: usize) -> [u8; N] {
            buffer.as_chunks().0.get(index).copied().unwrap_or([0; N])
        }
        match data_type {
            DataType::F32 => Self::Float(f32::from_le_bytes(bytes(buffer, index))),
            DataType::F16 => Self::Float(f16::from_le_bytes(bytes(buffer, index)).to_f32()),
            DataType::I8 => Self::Int(i8::from_le_bytes(bytes(buffer, index)).into()),
            DataType::I32 => Self::Int(i32::from_le_bytes(bytes(buffer, index)).into()),
            DataType::I16 => Self::Int(i16::from_le_bytes(bytes(buffer, index)).into()),
            DataType::U16 => Self::Int(u16::from_le_bytes(bytes(buffer, index)).into()),
            DataType::U32 => Self::Int(u32::from_le_bytes(bytes(buffer, index)).into()),
            DataType::I64 | DataType::U64 => Self::Int(i64::from_le_bytes(bytes(buffer, index))),
            _ => Self::Int(u8::from_le_bytes(bytes(buffer, index)).into()),
        }
    }

    /// Stores this as the element with this index in a buffer of `data_type`, if the buffer reaches that far.
    #[inline]
    pub fn write(self, data_type: DataType, buffer: &mut [u8], index: usize) {
        fn put<const N: usize>(buffer: &mut [u8], index: usize, bytes: [u8; N]) {
            if let Some(place) = buffer.as_chunks_mut().0.get_mut(index) {
                *place = bytes;
            }
        }
        match data_type {
            DataType::F32 => put(buffer, index, self.float().to_le_bytes()),
            DataType::F16 => put(buffer, index, f16::from_f32(self.float()).to_le_bytes()),
            DataType::I16 | DataType::U16 => put(buffer, index, (self.int() as i16).to_le_bytes()),
            DataType::I32 | DataType::U32 => put(buffer, index, (self.int() as i32).to_le_bytes()),
            DataType::I64 | DataType::U64 => put(buffer, index, self.int().to_le_bytes()),
            _ => put(buffer, index, [self.int() as u8]),
        }
    }

    /// This value in another type. Integers wrap; a float is cut to its integer part, and saturates at 32 or 64 bits.
    pub fn cast(self, data_type: DataType) -> Self {
        let narrow = match self {
            Self::Float(value) => value as i32,
            Self::Int(value) => value as i32,
        };
        match data_type {
            DataType::F32 => Self::Float(self.float()),
            DataType::F16 => Self::Float(f16::from_f32(self.float()).to_f32()),
            DataType::I8 => Self::Int((narrow as i8).into()),
            DataType::U8 => Self::Int((narrow as u8).into()),
            DataType::I16 => Self::Int((narrow as i16).into()),
            DataType::U16 => Self::Int((narrow as u16).into()),
            DataType::U32 => Self::Int((self.int() as u32).into()),
            DataType::I32 => Self::Int(narrow.into()),
            DataType::Bool => Self::Int((self.float() != 0.0).into()),
            _ => Self::Int(self.int()),
        }
    }
}

/// An operator's input.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operand<'a> {
    /// Its shape, type and place in its buffer.
    pub info: TensorInfo,
    /// That buffer, if its contents are known: weights while lowering, and every input on the host.
    pub data: Option<&'a [u8]>,
}

impl<'a> Operand<'a> {
    /// An input whose contents are known.
    pub const fn constant(info: TensorInfo, data: &'a [u8]) -> Self {
        Self { info, data: Some(data) }
    }

    /// The element at `position`, or 0 if the contents are not known.
    #[inline]
    pub fn get(&self, position: &[usize]) -> Value {
        self.at(self.info.index(position))
    }

    /// The element with this index in the buffer.
    #[inline]
    pub(crate) fn at(&self, index: usize) -> Value {
        Value::read(self.info.data_type(), self.data.unwrap_or_default(), index)
    }

    /// The same buffer under another description.
    pub fn with_info(&self, info: TensorInfo) -> Self {
        Self { info, data: self.data }
    }

    /// The value of a constant with one element.
    pub(crate) fn scalar(&self) -> Option<Value> {
        (self.is_known() && self.info.elements() == 1).then(|| self.get(&[]))
    }

    pub(crate) fn quantization(&self) -> Quantization {
        self.info.quantization().unwrap_or(Quantization::IDENTITY)
    }

    fn is_known(&self) -> bool {
        self.data.is_some_and(|data| data.len() >= self.info.buffer_bytes())
    }
}

impl From<TensorInfo> for Operand<'_> {
    fn from(info: TensorInfo) -> Self {
        Self { info, data: None }
    }
}

/// The inputs of an operator that takes exactly `N`.
pub(crate) fn exactly<'s, 'a, const N: usize>(inputs: &'s [Operand<'a>]) -> Result<&'s [Operand<'a>; N], Error> {
    inputs.try_into().map_err(|_| Error::InputCount(inputs.len()))
}

/// Checks that the contents of every input from `first` on are known.
pub(crate) fn known_from(inputs: &[Operand], first: usize) -> Result<(), Error> {
    (first..inputs.len())
        .find(|&index| !inputs[index].is_known())
        .map_or(Ok(()), |index| Err(Error::NotConstant(index)))
}
