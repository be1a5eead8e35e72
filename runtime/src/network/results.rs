use std::sync::{Arc, Mutex};

use bamako_core::TensorInfo;

use super::ports::Port;
use crate::{
    Context, Error, Event, Result,
    driver::{HoldsMemory, Queue, Staging},
    memory::packing::pack,
    sync::lock,
};

/// The outputs of one run, in host memory.
pub(super) struct Results(pub Vec<Staged>);

pub(super) struct Staged {
    pub name: String,
    pub info: TensorInfo,
    /// The memory, and whether the run went there rather than staying in a buffer.
    state: Mutex<(Staging, bool)>,
}

impl Results {
    pub fn new(context: &Context, outputs: &[Port]) -> Result<Self> {
        let stage = |port: &Port| {
            let staging = Staging::new(context.mapping_queue(), port.info.buffer_bytes())?;
            Ok(Staged { name: port.name.clone(), info: port.info, state: Mutex::new((staging, true)) })
        };
        outputs.iter().map(stage).collect::<Result<_>>().map(Self)
    }

    /// Enqueues the copy of each output that is read from staging, and returns the event that ends the run.
    pub fn download(&self, queue: &Arc<Queue>, outputs: &[Port]) -> Result<Event> {
        let mut last = None;
        for (staged, port) in self.0.iter().zip(outputs) {
            let (staging, is_used) = &mut *lock(&staged.state);
            *is_used = port.bound.is_none() && !port.holds_result;
            if *is_used && port.info.elements() > 0 {
                staging.download(queue, port.own.memory(), 0)?;
                last = staging.pending().map(Event::try_clone).transpose()?;
            }
        }
        last.map_or_else(|| queue.marker(), Ok)
    }
}

impl Staged {
    /// Waits for the run, if need be.
    pub fn read(&self, packed: &mut [u8]) -> Result<()> {
        let (staging, is_used) = &mut *lock(&self.state);
        if !*is_used {
            return Err(Error::not_found("copy of the bound output", &self.name));
        }
        pack(&self.info, staging.bytes()?, packed);
        Ok(())
    }
}
