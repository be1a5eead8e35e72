//! The Rust types that stand for a tensor's values.

use bamako_core::DataType;

mod sealed {
    pub trait Plain: bytemuck::Pod + Default {}
}

/// A Rust type that holds a tensor's values. `u16` also holds the bits of `f16`, and `u8` also holds `bool`.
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
values!(f32: F32, i8: I8, u8: U8 | Bool, i16: I16, u16: F16 | U16, i32: I32, u32: U32, i64: I64, u64: U64);

const _: () = assert!(cfg!(target_endian = "little"), "tensors and plans are little-endian");
