//! Tuning the application's own kernels.

use bamako_core::{DataType, Slot, Variant};

use super::{
    Tuned, Tuner, Tuning,
    contender::Contender,
    judge::{Judge, Watched},
    race::Race,
    stopwatch::{Deadline, Stopwatch},
};
use crate::{Buffer, Kernel, Result, driver::Access};

impl Tuner<'_> {
    /// Finds the kernel's work-group, in `tuning` or by trials on copies of its tensors, and applies it.
    pub fn tune_kernel(&mut self, kernel: &mut Kernel, tuning: &mut Tuning) -> Result<Tuned> {
        self.context.check_owns(&kernel.pipeline.context, "kernel")?;
        let mut tuned = Tuned::from(tuning.get(self.context.device(), kernel.key()).unwrap_or_default());
        if self.wants(tuning, kernel.key()) {
            self.report(0, 1, kernel.key());
            let real: Vec<_> = kernel.pipeline.slots().iter().map(|slot| (slot.buffer.clone(), slot.offset)).collect();
            let raced = self.race_on_copies(kernel, &real);
            for (slot, (buffer, offset)) in (0..).map(Slot).zip(&real) {
                // SAFETY: this is what the slot held before.
                unsafe { kernel.pipeline.bind(slot, buffer, *offset) };
            }
            let raced = raced?;
            if raced.time.is_some() {
                tuning.insert(self.context.device(), kernel.key(), raced.choice);
                tuned = raced;
            }
            self.report(1, 1, "");
        }
        kernel.apply(&tuned.choice).map(|()| tuned)
    }

    fn race_on_copies(&self, kernel: &mut Kernel, real: &[(Buffer, usize)]) -> Result<Tuned> {
        let deadline = Deadline::after(self.budget);
        let any_half = kernel.infos.iter().any(|info| info.data_type() == DataType::F16);
        let (mut copies, mut watched) = (Vec::<Buffer>::new(), Vec::new());
        for (index, (buffer, offset)) in real.iter().enumerate() {
            // Tensors that share a buffer share its copy.
            let copy = match real[..index].iter().position(|(earlier, _)| earlier.is(buffer)) {
                Some(earlier) => copies[earlier].clone(),
                None => {
                    let (copy, contents) =
                        (Buffer::scratch(&self.context, buffer.bytes())?, buffer.map_for(Access::Read)?);
                    watched.push(Watched::new(
                        &copy,
                        kernel.infos[index].data_type(),
                        any_half,
                        Some(contents.to_vec()),
                    ));
                    copy
                }
            };
            // SAFETY: the copy is as long as the buffer that it replaces.
            unsafe { kernel.pipeline.bind(Slot(index as u32), &copy, *offset) };
            copies.push(copy);
        }
        let stopwatch = Stopwatch::new(&self.context)?;
        let mut contenders = [Contender::new(Variant::default(), &mut kernel.pipeline, |_| true)];
        let raced = Judge::new(&stopwatch.queue, watched, &mut contenders[0]).and_then(|judge| {
            Race { mode: self.mode, stopwatch: &stopwatch, judge: &judge, contenders: &mut contenders, deadline }.run()
        });
        contenders[0].apply(&Variant::default().into())?;
        Ok(raced?.0)
    }
}
