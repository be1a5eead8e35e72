use bamako::{
    TensorInfo, Value,
    backend::{check_length, check_values, intersect, pack, unpack},
};

use crate::{Buffer, Context, Result};

/// A strided array in a [`Buffer`]. Clones and views share the memory.
///
/// Reading waits for the queued work that uses the buffer, and writing comes after it. Both take values in row-major
/// order, whatever the strides.
///
/// ```
/// use bamako_gles::{Context, Tensor};
///
/// let matrix = Tensor::from_values(&Context::new()?, &[2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// let column = matrix.view(matrix.info().narrowed(1, 2..3)?)?;
/// assert_eq!(column.to_vec::<f32>()?, [3.0, 6.0]);
/// # Ok::<(), bamako_gles::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tensor {
    buffer: Buffer,
    info: TensorInfo,
}

impl Tensor {
    /// A tensor of zeros, in a buffer of its own.
    pub fn new(context: &Context, info: TensorInfo) -> Result<Self> {
        Ok(Self { buffer: Buffer::new(context, info.buffer_bytes())?, info })
    }

    /// A contiguous tensor that holds `values`.
    pub fn from_values<T: Value>(context: &Context, shape: &[usize], values: &[T]) -> Result<Self> {
        let info = TensorInfo::new(shape, T::DATA_TYPES[0])?;
        check_values(&info, values)?;
        Ok(Self { buffer: Buffer::holding(context, bytemuck::cast_slice(values))?, info })
    }

    /// The tensor that `info` describes in `buffer`, which must be long enough.
    pub fn in_buffer(buffer: &Buffer, info: TensorInfo) -> Result<Self> {
        match (buffer.bytes(), info.buffer_bytes()) {
            (bytes, needs) if bytes < needs => Err(bamako::Error::BufferTooSmall { bytes, needs }.into()),
            _ => Ok(Self { buffer: buffer.clone(), info }),
        }
    }

    /// Another tensor in the same buffer, such as a part or a transpose of this one.
    pub fn view(&self, info: TensorInfo) -> Result<Self> {
        Self::in_buffer(&self.buffer, info)
    }

    /// Its shape, type and strides.
    pub fn info(&self) -> &TensorInfo {
        &self.info
    }

    /// The buffer that it lies in, which can be [mapped](Buffer::map).
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Sets all its values.
    pub fn write<T: Value>(&self, values: &[T]) -> Result<()> {
        check_values(&self.info, values)?;
        self.write_bytes(bytemuck::cast_slice(values))
    }

    /// Sets all its values from little-endian bytes.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        check_length(self.info.packed_bytes(), bytes.len(), "bytes")?;
        if self.info.is_contiguous() {
            return self.buffer.upload(self.info.span().start, bytes);
        }
        unpack(&self.within_span()?, bytes, &mut self.buffer.map_range(self.info.span(), true)?);
        Ok(())
    }

    /// Gets all its values.
    pub fn read<T: Value>(&self, values: &mut [T]) -> Result<()> {
        check_values(&self.info, values)?;
        self.read_bytes(bytemuck::cast_slice_mut(values))
    }

    /// Gets all its values as little-endian bytes.
    pub fn read_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        check_length(self.info.packed_bytes(), bytes.len(), "bytes")?;
        pack(&self.within_span()?, &self.buffer.map_range(self.info.span(), false)?, bytes);
        Ok(())
    }

    /// Gets all its values in a new vector.
    pub fn to_vec<T: Value>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::default(); self.info.elements()];
        self.read(&mut values).map(|()| values)
    }

    /// Whether the two have a byte in common, or lie within each other's gaps.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.buffer.is(&other.buffer) && intersect(&self.info.span(), &other.info.span())
    }

    /// The tensor in a mapping of only the bytes that it spans, since a driver may copy all that is mapped.
    fn within_span(&self) -> Result<TensorInfo> {
        let skipped = self.info.span().start / self.info.data_type().size();
        Ok(self.info.with_strides(self.info.strides(), self.info.offset() - skipped)?)
    }
}
