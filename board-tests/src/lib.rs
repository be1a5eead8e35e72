//! What Bamako's tests, benchmarks and the program `bamako-board-tests` share. [`Fake`] stands in for a Mali's driver.

pub mod cases;
pub mod fake;
pub mod networks;
pub mod soak;

pub use fake::Fake;

/// A result whose error is only ever shown.
pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
