//! Typed slices as bytes.

use std::slice;

use bamako_core::DataType;

mod sealed {
    pub trait Plain: Copy + Default {}
}

/// A Rust type that holds a tensor's values. `u16` holds the bits of `f16`, and `u8` also holds `bool`.
pub trait Value: sealed::Plain {
    /// The tensors' types that it stands for.
    const DATA_TYPES: &'static [DataType];
}

macro_rules! values {
    ($($value:ty: $($data_type:ident)|*),*) => {$(
        impl sealed::Plain for $value {}

        impl Value for $value {
            const DATA_TYPES: &'static [DataType] = &[$(DataType::$data_type),*];
        }
    )*};
}
values!(f32: F32, u16: F16, i8: I8, u8: U8 | Bool, i32: I32, i64: I64);

const _: () = assert!(cfg!(target_endian = "little"), "tensors and plans are little-endian");

pub(crate) fn bytes_of<T: Value>(values: &[T]) -> &[u8] {
    // SAFETY: each `Value` is a number without padding.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

pub(crate) fn bytes_of_mut<T: Value>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: each `Value` is a number without padding, for which any bits are valid.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}
