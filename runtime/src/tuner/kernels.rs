//! Tuning the application's own kernels.

use bamako_core::{DataType, Slot, Variant};

use super::{
    Tuned, Tuner, Tuning,
    answer::{AnswerCheck, CheckedBuffer},
    prepared::PreparedVariant,
    search::Search,
    timer::{Deadline, Timer},
};
use crate::{Buffer, Kernel, Result, driver::MapMode};

impl Tuner<'_> {
    /// Finds the kernel's work-group, in `tuning` or by trials on copies of its tensors, and applies it.
    pub fn tune_kernel(&mut self, kernel: &mut Kernel, tuning: &mut Tuning) -> Result<Tuned> {
        self.context.check_owns(&kernel.pipeline.context, "kernel")?;
        let mut tuned = Tuned::from(tuning.get(self.context.device(), kernel.key()).unwrap_or_default());
        if self.wants(tuning, kernel.key()) {
            self.report(0, 1, kernel.key());
            let place = |slot| kernel.pipeline.kernels().place(slot).map(|(buffer, at)| (buffer.clone(), at));
            let real: Vec<_> = (0..kernel.infos.len() as u32).map(Slot).map(place).collect::<Result<_>>()?;
            let measured = self.search_on_copies(kernel, &real);
            for (slot, (buffer, offset)) in (0..).map(Slot).zip(&real) {
                kernel.pipeline.bind(slot, buffer, *offset)?;
            }
            let measured = measured?;
            if measured.time.is_some() {
                self.record(tuning, kernel.key(), measured.choice)?;
                tuned = measured;
            }
            self.report(1, 1, "");
        }
        kernel.apply(&tuned.choice).map(|()| tuned)
    }

    fn search_on_copies(&self, kernel: &mut Kernel, real: &[(Buffer, usize)]) -> Result<Tuned> {
        let deadline = Deadline::after(self.budget);
        let any_half = kernel.infos.iter().any(|info| info.data_type() == DataType::F16);
        let (mut copies, mut checked) = (Vec::<Buffer>::new(), Vec::new());
        for (index, (buffer, offset)) in real.iter().enumerate() {
            // Tensors that share a buffer share its copy.
            let copy = match real[..index].iter().position(|(earlier, _)| earlier.is(buffer)) {
                Some(earlier) => copies[earlier].clone(),
                None => {
                    let copy = Buffer::undefined(&self.context, buffer.bytes())?;
                    let contents = buffer.tracked.map(MapMode::Read)?.to_vec();
                    checked.push(CheckedBuffer::new(&copy, kernel.infos[index].data_type(), any_half, Some(contents)));
                    copy
                }
            };
            kernel.pipeline.bind(Slot(index as u32), &copy, *offset)?;
            copies.push(copy);
        }
        let timer = Timer::new(&self.context)?;
        let mut variants = [PreparedVariant::new(Variant::default(), &mut kernel.pipeline)];
        let searched = AnswerCheck::new(&timer.queue, checked, &mut variants[0]).and_then(|answer| {
            Search { mode: self.mode, timer: &timer, answer: &answer, variants: &mut variants, deadline }.run()
        });
        variants[0].apply(&Variant::default().into())?;
        Ok(searched?.0)
    }
}
