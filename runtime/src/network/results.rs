use std::sync::{Arc, Mutex};

use bamako_core::{Shape, TensorInfo, plan::Findings};

use super::{ports::Port, sizes::OwnedWord};
use crate::{
    Context, Error, Event, Result,
    driver::{HoldsMemory, Queue, Staging},
    memory::packing::pack,
    sync::lock,
};

/// The outputs of one run, in host memory.
pub(super) struct Results {
    /// The last is the report of sizes, if that has any words.
    staged: Vec<Staged>,
    pub words: Arc<[OwnedWord]>,
}

pub(super) struct Staged {
    pub name: String,
    pub info: TensorInfo,
    /// The memory, and whether the run went there rather than staying in a buffer.
    state: Mutex<(Staging, bool)>,
    /// Its shape as far as the run's dimensions decide it.
    shape: Mutex<Shape>,
}

impl Results {
    pub fn new(context: &Context, outputs: &[Port], words: Arc<[OwnedWord]>) -> Result<Self> {
        let stage = |port: &Port| {
            let staging = Staging::new(context.mapping_queue(), port.info.buffer_bytes())?;
            Ok(Staged {
                name: port.name.clone(),
                info: port.info,
                state: Mutex::new((staging, true)),
                shape: port.info.shape().into(),
            })
        };
        Ok(Self { staged: outputs.iter().map(stage).collect::<Result<_>>()?, words })
    }

    /// The model's outputs.
    pub fn outputs(&self) -> &[Staged] {
        &self.staged[..self.staged.len() - usize::from(!self.words.is_empty())]
    }

    /// Fails if the run passed a bound. Otherwise it gives the message of an overflow, if there was one.
    pub fn check(&self) -> Result<Option<&str>> {
        Ok(self.findings(0, Shape::SCALAR)?.overflow)
    }

    /// What the report says about an output, unless the run passed a bound. It waits for the run, if need be.
    pub fn findings(&self, output: usize, bound: Shape) -> Result<Findings<'_>> {
        let words = self.words.iter().map(OwnedWord::borrowed);
        let found = match self.staged.get(self.outputs().len()) {
            Some(report) => Findings::read(words, lock(&report.state).0.bytes()?, output, bound),
            None => Findings::read(words, &[], output, bound),
        };
        found.failure.map_or(Ok(found), |message| Err(Error::Size { message: message.into() }))
    }

    /// Enqueues the copy of each output that is read from staging, and returns the event that ends the run.
    pub fn download(&self, queue: &Arc<Queue>, outputs: &[Port], size_values: &[i64]) -> Result<Event> {
        let mut last = None;
        for (staged, port) in self.staged.iter().zip(outputs) {
            let (staging, is_used) = &mut *lock(&staged.state);
            let present = port.present(size_values);
            *lock(&staged.shape) = present.shape();
            *is_used = port.bound.is_none() && !port.holds_result;
            if *is_used && port.info.elements() > 0 {
                staging.download_first(present.buffer_bytes(), queue, port.own.memory(), 0)?;
                last = staging.pending().map(Event::try_clone).transpose()?;
            }
        }
        last.map_or_else(|| queue.marker(), Ok)
    }
}

impl Staged {
    /// Its shape in the run, unless the data made it smaller.
    pub fn largest_shape(&self) -> Shape {
        *lock(&self.shape)
    }

    /// Reads `part` of it. It waits for the run, if need be.
    pub fn read(&self, part: &TensorInfo, packed: &mut [u8]) -> Result<()> {
        let (staging, is_used) = &mut *lock(&self.state);
        if !*is_used {
            return Err(Error::not_found("copy of the bound output", &self.name));
        }
        pack(part, staging.bytes()?, packed);
        Ok(())
    }
}
