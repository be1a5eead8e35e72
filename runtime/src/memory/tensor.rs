use bamako_core::TensorInfo;

#[cfg(feature = "kernels")]
use super::packing::intersect;
use super::packing::{check_values, offset_from, pack, unpack};
use crate::{Buffer, Context, MemoryKind, Result, Value, driver::MapMode, error::check_length};

/// A strided array in a [`Buffer`]. Clones and views share the memory.
///
/// Reading waits for the queued work that writes the buffer, and writing for all work on it. Both take values in
/// row-major order, whatever the strides.
///
/// ```
/// use bamako::{Context, DataType, Tensor, TensorInfo};
///
/// let context = Context::new()?;
/// let matrix = Tensor::new(&context, TensorInfo::new(&[2, 3], DataType::F32)?)?;
/// matrix.write(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
///
/// let column = matrix.view(matrix.info().narrowed(1, 2..3)?)?;
/// assert_eq!(column.to_vec::<f32>()?, [3.0, 6.0]);
/// # Ok::<(), bamako::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tensor {
    buffer: Buffer,
    info: TensorInfo,
}

impl Tensor {
    /// A zeroed tensor, from the context's allocator or else of the device's [best kind](MemoryKind::best_for).
    pub fn new(context: &Context, info: TensorInfo) -> Result<Self> {
        let buffer = match Buffer::from_allocator(context, info.buffer_bytes()).transpose()? {
            Some(buffer) => buffer.fill(0).map(|()| buffer)?,
            None => Buffer::new(context, info.buffer_bytes(), MemoryKind::best_for(context.device()))?,
        };
        Ok(Self { buffer, info })
    }

    /// A contiguous tensor that holds `values`.
    pub fn from_values<T: Value>(context: &Context, shape: &[usize], values: &[T]) -> Result<Self> {
        let tensor = Self::new(context, TensorInfo::new(shape, T::DATA_TYPES[0])?)?;
        tensor.write(values).map(|()| tensor)
    }

    /// The tensor that `info` describes in `buffer`, which must be long enough.
    pub fn in_buffer(buffer: &Buffer, info: TensorInfo) -> Result<Self> {
        let memory = buffer.tracked.memory();
        memory.check_holds(&memory.context, info.buffer_bytes())?;
        Ok(Self { buffer: buffer.clone(), info })
    }

    /// Another tensor in the same buffer, such as a part or a transpose of this one.
    pub fn view(&self, info: TensorInfo) -> Result<Self> {
        Self::in_buffer(&self.buffer, info)
    }

    /// Its shape, type and strides.
    pub fn info(&self) -> &TensorInfo {
        &self.info
    }

    /// The buffer that it lies in.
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
        let whole = self.info.is_contiguous() && bytes.len() == self.buffer.bytes();
        let mut mapped = self.buffer.tracked.map(if whole { MapMode::Overwrite } else { MapMode::Update })?;
        unpack(&self.info, bytes, &mut mapped);
        mapped.unmap()
    }

    /// Gets all its values.
    pub fn read<T: Value>(&self, values: &mut [T]) -> Result<()> {
        check_values(&self.info, values)?;
        self.read_bytes(bytemuck::cast_slice_mut(values))
    }

    /// Gets all its values as little-endian bytes.
    pub fn read_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        check_length(self.info.packed_bytes(), bytes.len(), "bytes")?;
        let mapped = self.buffer.tracked.map(MapMode::Read)?;
        pack(&self.info, &mapped, bytes);
        mapped.unmap()
    }

    /// Gets all its values in a new vector.
    pub fn to_vec<T: Value>(&self) -> Result<Vec<T>> {
        let mut values = vec![T::default(); self.info.elements()];
        self.read(&mut values).map(|()| values)
    }

    /// Whether the two have a byte in common, or lie within each other's gaps.
    #[cfg(feature = "kernels")]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.buffer.is(&other.buffer) && intersect(&self.info.span(), &other.info.span())
    }

    /// How many bytes further into its buffer this lies than `expected`, which it must otherwise match.
    pub(crate) fn offset_from(&self, expected: &TensorInfo) -> Result<usize> {
        offset_from(&self.info, expected)
    }
}
