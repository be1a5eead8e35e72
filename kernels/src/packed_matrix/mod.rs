//! Constant matrices that stay small on the device: block-quantized ones, and embeddings that a product shares.
//!
//! `matrix.rs` checks a matrix and says what it means. `packing.rs` lays it out in one way for every kernel, tile and
//! number of rows. So a product (`product.rs`) and a look-up (`lookup.rs`) of one matrix declare equal constants, which
//! a plan stores once.

mod lookup;
mod matrix;
mod packing;
mod product;

pub use lookup::{Dequantize, PackedGather};
pub use matrix::MatrixFormat;
pub use product::PackedMatMul;
