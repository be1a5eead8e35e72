//! Moving values between a caller's row-major slice and a strided tensor.

use std::ops::Range;

use bamako_core::{Shape, TensorError, TensorInfo};

use crate::{Error, Result, Value, error::check_length};

/// Checks that `values` has the tensor's type and length.
pub fn check_values<T: Value>(info: &TensorInfo, values: &[T]) -> Result<()> {
    if !T::DATA_TYPES.contains(&info.data_type()) {
        return Err(Error::WrongType { expected: info.data_type(), given: T::DATA_TYPES[0] });
    }
    check_length(info.elements(), values.len(), "values")
}

/// The bytes of its buffer from the tensor's lowest element to its highest.
pub fn span(info: &TensorInfo) -> Range<usize> {
    let backwards = |(&extent, &stride): (&usize, &isize)| extent.saturating_sub(1) * stride.min(0).unsigned_abs();
    let lowest = info.offset().saturating_sub(info.shape().iter().zip(info.strides()).map(backwards).sum());
    (lowest * info.data_type().size()).min(info.buffer_bytes())..info.buffer_bytes()
}

/// The same tensor, `bytes` further into its buffer.
pub fn moved(info: &TensorInfo, bytes: usize) -> Result<TensorInfo, TensorError> {
    info.with_strides(info.strides(), info.offset() + bytes / info.data_type().size())
}

/// Whether two ranges of one buffer have a byte in common.
pub fn intersect(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Copies the tensor in `buffer` into `packed`.
pub fn pack(info: &TensorInfo, buffer: &[u8], packed: &mut [u8]) {
    for_each_run(info, &mut |strided, dense| packed[dense].copy_from_slice(&buffer[strided]));
}

/// Copies `packed` into the tensor in `buffer`, and leaves the gaps alone.
pub fn unpack(info: &TensorInfo, packed: &[u8], buffer: &mut [u8]) {
    for_each_run(info, &mut |strided, dense| buffer[strided].copy_from_slice(&packed[dense]));
}

/// Calls `copy` with each run of adjacent bytes: where it lies in the buffer, and where in row-major order.
fn for_each_run(info: &TensorInfo, copy: &mut dyn FnMut(Range<usize>, Range<usize>)) {
    if info.elements() == 0 {
        return;
    }
    let (shape, size) = (info.shape(), info.data_type().size());
    let (mut outer, mut run) = (info.rank(), 1);
    while outer > 0 && (shape[outer - 1] == 1 || info.strides()[outer - 1] == run as isize) {
        outer -= 1;
        run *= shape[outer];
    }
    for (number, position) in Shape::new(&shape[..outer]).unwrap_or_default().positions().enumerate() {
        let start = info.index(&position) * size;
        copy(start..start + run * size, number * run * size..(number + 1) * run * size);
    }
}
