//! Named, bounds-checked accessors for the tables of a TFLite flatbuffer.
//!
//! planus generates them from `tflite.fbs`. They read lazily and at any alignment, so each returns a `Result`, and
//! damage in a part of the file that nothing reads does no harm.
//!
//! To read another field or table:
//! 1. Add it to `tflite.fbs`, in the position that it has in TFLite's schema. For an operator's options, also remove
//!    the `: Unread` from their line in `BuiltinOptions`.
//! 2. Run `board-tests/scripts/tflite_schema/make_accessors.py`, which rewrites `generated.rs`.
//! 3. Run `check_schema.py` in the same folder, which compares the positions, types and defaults with LiteRT's.

#[allow(unsafe_code, reason = "planus declares the reading of a vector's element unsafe; the bodies are safe code")]
#[allow(dead_code, clippy::all, reason = "it is generated")]
mod generated;

pub(super) use generated::*;

/// A flatbuffer whose root is a table with no fields: the root's offset, a bare vtable, and the table.
pub(super) const EMPTY_TABLE: &[u8] = &[8, 0, 0, 0, 4, 0, 4, 0, 4, 0, 0, 0];

/// A table in which every field has its default.
pub(super) fn defaults<T: planus::ReadAsRoot<'static>>() -> planus::Result<T> {
    T::read_as_root(EMPTY_TABLE)
}
