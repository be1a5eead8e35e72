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

/// The same tensor, `bytes` further into its buffer.
pub fn moved(info: &TensorInfo, bytes: usize) -> Result<TensorInfo, TensorError> {
    info.with_strides(info.strides(), info.offset() + bytes / info.data_type().size())
}

/// How many bytes further into its buffer `given` lies than `expected`, which it must otherwise match.
pub fn offset_from(given: &TensorInfo, expected: &TensorInfo) -> Result<usize> {
    /// Kernels choose their vector accesses by the alignment that they see when they are lowered.
    const ALIGNMENT: usize = 16;
    let same_stride = |axis: usize| given.shape()[axis] == 1 || given.strides()[axis] == expected.strides()[axis];
    let shift = given.offset().checked_sub(expected.offset()).map(|shift| shift * given.data_type().size());
    let respect = match shift {
        _ if given.shape() != expected.shape() => "shape",
        _ if given.data_type() != expected.data_type() => "type",
        _ if given.quantization().is_some_and(|own| Some(own) != expected.quantization()) => "quantization",
        _ if given.elements() > 0 && !(0..given.rank()).all(same_stride) => "strides",
        Some(shift) if shift % ALIGNMENT == 0 => return Ok(shift),
        _ => "offset, which may only be greater by a multiple of 16 bytes",
    };
    Err(Error::WrongTensor { expected: Box::new(*expected), given: Box::new(*given), respect })
}

/// Whether two tensors in one buffer are the same memory, element for element.
pub fn coincide(a: &TensorInfo, b: &TensorInfo) -> bool {
    (a.shape(), a.strides(), a.offset(), a.data_type().size())
        == (b.shape(), b.strides(), b.offset(), b.data_type().size())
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
