//! How much of a graph a tuning file covers.

use std::fmt;

use bamako_core::DeviceInfo;

use crate::{
    Error, Graph, Options,
    lower::{self, separable},
    passes,
};

/// How many of a plan's layers find an entry in [`Options::tuning`]. The others get the device's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TuningCoverage {
    /// The layers that find one.
    pub tuned: usize,
    /// All layers, after fusion. Those that run on the host never have an entry.
    pub layers: usize,
}

impl Graph {
    /// Counts the layers for which a plan with these options would take a tuned choice. An entry serves only the GPU
    /// model, the shapes and the precision that it was measured with, so a file can easily match nothing.
    pub fn tuning_coverage(&self, device: &DeviceInfo, options: &Options) -> Result<TuningCoverage, Error> {
        let graph = passes::simplify(self, options, device.api())?;
        let mut tasks =
            separable::join_tuned(lower::schedule(&graph, options, device.api())?, &options.tuning, device)?;
        tasks.retain(|task| task.control.is_none());
        let (tasks, mut tuned) = (lower::at_tuned_size(&graph, tasks), 0);
        for task in &tasks {
            tuned += usize::from(options.tuning.get(device, task.as_layer(&task.operands())?.key()).is_some());
        }
        Ok(TuningCoverage { tuned, layers: tasks.len() })
    }
}

impl TuningCoverage {
    /// Whether there are layers, and the tuning has an entry for none of them.
    pub fn matches_nothing(&self) -> bool {
        self.tuned == 0 && self.layers > 0
    }
}

impl fmt::Display for TuningCoverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} layers found an entry in the tuning file", self.tuned, self.layers)?;
        if self.matches_nothing() {
            f.write_str("; an entry serves only the GPU model, shapes and precision that it was measured with")?;
        }
        Ok(())
    }
}
