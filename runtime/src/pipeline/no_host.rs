//! What stands in for `host.rs` without the feature `kernels`: a host step is refused by name.

use std::sync::Arc;

use bamako_core::plan::{HostCall, Region};

use crate::{
    Buffer, Context, Error, Result,
    driver::{BoundKernels, Queue},
};

pub(crate) enum HostStep {}

impl HostStep {
    pub fn new(_: &Context, call: &HostCall, _: &Region) -> Result<Self> {
        let reason = "this build of Bamako lacks the feature `kernels`".into();
        Err(Error::HostStep { operator: call.operator.into(), reason })
    }

    pub fn run(&mut self, _: &Arc<Queue>, _: &BoundKernels<Buffer>) -> Result<()> {
        match *self {}
    }
}
