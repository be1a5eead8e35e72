//! Inputs whose values were needed while compiling. The launches have those built in, so any others are refused.

use super::ports::Port;
use crate::{Error, Result, host_memory};

pub(super) struct CompiledValues {
    pub values: Vec<u8>,
    /// Room for the values of a bound tensor, so that checking them allocates nothing.
    bound: Vec<u8>,
}

impl CompiledValues {
    /// How many copies of the values it holds.
    pub const COPIES: u64 = 2;

    pub fn new(values: &[u8]) -> Result<Self> {
        Ok(Self { values: host_memory::copy(values)?, bound: host_memory::zeroed(values.len())? })
    }

    pub fn check(&self, port: &Port, given: &[u8]) -> Result<()> {
        if given == self.values { Ok(()) } else { Err(Error::CompiledInput { input: port.name.clone() }) }
    }

    /// The application can change a bound tensor at any time, so each run looks at it.
    pub fn check_binding(&mut self, port: &Port) -> Result<()> {
        let Some(tensor) = &port.bound else { return Ok(()) };
        tensor.read_bytes(&mut self.bound)?;
        self.check(port, &self.bound)
    }
}
