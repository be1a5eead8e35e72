use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, and no files written.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
