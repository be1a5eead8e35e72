//! Structs that a kernel takes by value, declared once.
//!
//! [`kernel_struct!`](crate::kernel_struct) declares a Rust struct that can list its own fields. The bytes of the
//! argument and the struct's declaration in the kernel's source both come from that list, so they cannot disagree.
//! Every number is 4 bytes wide, and so no compiler pads such a struct.

use crate::size::Size;

/// What a value is to a kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An `int`.
    Int(i32),
    /// A `uint`.
    Uint(u32),
    /// A `float`.
    Float(f32),
    /// An array, whose members are its elements. C has no empty arrays.
    Array,
    /// A struct of this name, whose members are its fields.
    Struct(&'static str),
}

/// A number, array or struct that a kernel can take by value.
pub trait ByValue {
    /// What it is.
    fn kind(&self) -> Kind;

    /// The field with this index and its name, or the element with this index.
    fn member(&self, _index: usize) -> Option<(&'static str, &dyn ByValue)> {
        None
    }

    /// The number as a size, if it is one.
    fn size(&self) -> Option<&Size> {
        None
    }
}

/// The fields of a struct, or the elements of an array.
pub fn members(value: &dyn ByValue) -> impl Iterator<Item = (&'static str, &dyn ByValue)> {
    (0..).map_while(|index| value.member(index))
}

/// Hands each number in `value` to `sink`, as little-endian bytes and in the order of memory.
pub fn encode(value: &dyn ByValue, sink: &mut dyn FnMut([u8; 4])) {
    encode_with_sizes(value, &mut |word, _| sink(word));
}

/// The same, with the size that each number is, unless it is fixed.
pub fn encode_with_sizes(value: &dyn ByValue, sink: &mut dyn FnMut([u8; 4], Option<&Size>)) {
    let size = value.size().filter(|size| !size.is_fixed());
    match value.kind() {
        Kind::Int(number) => sink(number.to_le_bytes(), size),
        Kind::Uint(number) => sink(number.to_le_bytes(), size),
        Kind::Float(number) => sink(number.to_le_bytes(), size),
        Kind::Array | Kind::Struct(_) => members(value).for_each(|(_, member)| encode_with_sizes(member, sink)),
    }
}

macro_rules! numbers {
    ($($number:ty => $kind:ident),*) => {$(
        impl ByValue for $number {
            fn kind(&self) -> Kind {
                Kind::$kind(*self as _)
            }
        }
    )*};
}
// The limit on a tensor's size keeps extents (`usize`) and strides (`isize`) within an `int`.
numbers!(i32 => Int, usize => Int, isize => Int, u32 => Uint, f32 => Float);

macro_rules! arrays {
    ($($array:ty),*) => {$(
        impl<T: ByValue, const N: usize> ByValue for $array {
            fn kind(&self) -> Kind {
                Kind::Array
            }

            fn member(&self, index: usize) -> Option<(&'static str, &dyn ByValue)> {
                Some(("", self.get(index)?))
            }
        }
    )*};
}
arrays!([T; N], heapless::Vec<T, N>);

/// Declares a struct that implements [`ByValue`]. A kernel knows it and its fields by the same names.
#[macro_export]
#[doc(hidden)] // For `bamako-kernels`.
macro_rules! kernel_struct {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty,)+
        }
    ) => {
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $type,)+
        }

        impl $crate::by_value::ByValue for $name {
            fn kind(&self) -> $crate::by_value::Kind {
                $crate::by_value::Kind::Struct(stringify!($name))
            }

            fn member(&self, index: usize) -> Option<(&'static str, &dyn $crate::by_value::ByValue)> {
                [$((stringify!($field), &self.$field as &dyn $crate::by_value::ByValue)),+].get(index).copied()
            }
        }
    };
}
