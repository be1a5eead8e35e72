//! What Bamako's tests share. [`Fake`] stands in for a Mali's OpenCL driver.

pub mod cases;
pub mod fake;

pub use fake::Fake;
