//! NumPy's `.npy` files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bamako::{
    DataType, TensorInfo,
    kernels::{Operand, Value},
};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder, half::f16};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
/// An array of numbers needs two.
const MAX_BRACKETS: usize = 8;

/// A tensor as little-endian bytes in row-major order.
pub struct Array {
    pub info: TensorInfo,
    pub bytes: Vec<u8>,
}

impl Array {
    /// Takes either order of axes and of bytes. Doubles, which NumPy makes by default, become floats.
    pub fn parse(mut file: &[u8]) -> Result<Self> {
        check_header(file)?;
        let header = NpyHeader::from_reader(&mut file).context("the .npy header is damaged")?;
        let DType::Plain(stored) = header.dtype() else { bail!("the array holds records, not numbers") };
        let size = stored.size_field() as usize;
        let data_type = match (stored.type_char(), size) {
            (TypeChar::Float, 4 | 8) => DataType::F32,
            (TypeChar::Float, 2) => DataType::F16,
            (TypeChar::Int, 1) => DataType::I8,
            (TypeChar::Uint, 1) => DataType::U8,
            (TypeChar::Int, 2) => DataType::I16,
            (TypeChar::Uint, 2) => DataType::U16,
            (TypeChar::Uint, 4) => DataType::U32,
            (TypeChar::Uint, 8) => DataType::U64,
            (TypeChar::Int, 4) => DataType::I32,
            (TypeChar::Int, 8) => DataType::I64,
            (TypeChar::Bool, 1) => DataType::Bool,
            _ => bail!(
                "the array's type `{stored}` is none of float64, float32, float16, the integers of 8 to 64 bits and bool"
            ),
        };
        let shape = header.shape().iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>()?;
        let info = TensorInfo::new(&shape, data_type)?;
        ensure!(file.len() / size >= info.elements(), "the file is cut short: it lacks some of the values of {info}");

        let mut order: Vec<_> = (0..shape.len()).collect();
        if header.order() == Order::Fortran {
            order.reverse();
        }
        let in_file = info.packed(&order)?;
        let mut bytes = Vec::with_capacity(info.packed_bytes());
        for position in info.shape().positions() {
            let mut value = [0; 8];
            value[..size].copy_from_slice(&file[in_file.index(&position) * size..][..size]);
            if stored.endianness() == Endianness::Big {
                value[..size].reverse();
            }
            if size == data_type.size() {
                bytes.extend_from_slice(&value[..size]);
            } else {
                bytes.extend((f64::from_le_bytes(value) as f32).to_le_bytes());
            }
        }
        Ok(Self { info, bytes })
    }

    /// Replaces the file atomically. With `as_doubles`, floats are widened.
    pub fn save(tensor: Operand, as_doubles: bool, path: &Path) -> Result<()> {
        let file = match tensor.info.data_type() {
            DataType::F32 if as_doubles => encode(tensor, |value| f64::from(value.float())),
            DataType::F32 => encode(tensor, Value::float),
            DataType::F16 => encode(tensor, |value| f16::from_f32(value.float())),
            DataType::I8 => encode(tensor, |value| value.int() as i8),
            DataType::U8 => encode(tensor, |value| value.int() as u8),
            DataType::I16 => encode(tensor, |value| value.int() as i16),
            DataType::U16 => encode(tensor, |value| value.int() as u16),
            DataType::U32 => encode(tensor, |value| value.int() as u32),
            DataType::U64 => encode(tensor, |value| value.int() as u64),
            DataType::I32 => encode(tensor, |value| value.int() as i32),
            DataType::Bool => encode(tensor, |value| value.int() != 0),
            _ => encode(tensor, Value::int),
        };
        Ok(bamako::write_atomically(path, &file?)?)
    }
}

/// The parser allocates the length that a header claims, and takes exponential time over nested brackets.
fn check_header(file: &[u8]) -> Result<()> {
    let header = match file[MAGIC.len()..] {
        [1, _, a, b, ref rest @ ..] => rest.get(..u16::from_le_bytes([a, b]).into()),
        [_, _, a, b, c, d, ref rest @ ..] => rest.get(..u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let header = header.filter(|header| header.len() <= MAX_HEADER_BYTES).context("the .npy header is damaged")?;
    let brackets = header.iter().filter(|letter| b"([{".contains(letter)).count();
    ensure!(brackets <= MAX_BRACKETS, "the array holds records, not numbers, or its header is damaged");
    Ok(())
}

fn encode<T: npyz::AutoSerialize>(tensor: Operand, convert: impl Fn(Value) -> T) -> Result<Vec<u8>> {
    let (shape, mut file) = (tensor.info.shape(), Vec::new());
    let extents: Vec<_> = shape.iter().map(|&extent| extent as u64).collect();
    let mut writer = WriteOptions::new().default_dtype().shape(&extents).writer(&mut file).begin_nd()?;
    writer.extend(shape.positions().map(|position| convert(tensor.get(&position))))?;
    writer.finish()?;
    Ok(file)
}
