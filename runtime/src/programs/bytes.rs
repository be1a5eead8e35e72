//! Binaries as bytes, on their own or in a plan.

use bamako_core::{Plan, plan};

use super::{Programs, entry::encode};
use crate::{
    Result,
    driver::Trust,
    host_memory,
    plan_parts::{PlanParts, with_head},
    sync::lock,
};

impl Programs {
    /// The binaries of all programs in memory, for an application that has its own storage.
    pub fn export(&self) -> Result<Vec<u8>> {
        let entries = lock(&self.cached).clone();
        let binaries: Vec<_> = entries.iter().map(|entry| lock(&entry.state).binary()).collect::<Result<_>>()?;
        let built = entries.iter().zip(&binaries).filter(|(_, binary)| !binary.is_empty());
        Ok(encode(&built.map(|(entry, binary)| self.record(&entry.source, &entry.options, binary)).collect::<Vec<_>>()))
    }

    /// Takes the binaries that [`export`](Self::export) gave, and returns how many of them this driver made.
    /// Damaged bytes are an error, and change nothing.
    ///
    /// # Safety
    /// The bytes hold code. Damage is detected, but they must come from a trusted source.
    #[expect(unsafe_code)]
    pub unsafe fn import(&self, bytes: &[u8]) -> Result<usize> {
        let usable = Plan::parse(bytes)?.programs().filter(|program| self.can_use(program));
        Ok(usable.map(|program| lock(&self.find_or_add(&program).state).imported = program.binary.into()).count())
    }

    /// The plan with this driver's binaries in it, so that loading it compiles nothing. The sources stay, as a fallback.
    ///
    /// # Safety
    /// As for [`Network::load`](crate::Network::load).
    #[expect(unsafe_code)]
    pub unsafe fn embed(&self, plan: &Plan) -> Result<Vec<u8>> {
        // SAFETY: the caller's promise.
        let mut bytes = self.head_with_binaries(plan, unsafe { Trust::promised() })?;
        host_memory::reserve(&mut bytes, weight_bytes(plan))?;
        plan.buffers().for_each(|buffer| bytes.extend_from_slice(buffer.contents));
        Ok(bytes)
    }

    /// The same without a copy of the weights, for a plan as this release writes it.
    ///
    /// # Safety
    /// As for [`Network::load`](crate::Network::load).
    #[doc(hidden)] // For the command.
    #[expect(unsafe_code)]
    pub unsafe fn embed_in_place(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let plan = Plan::parse(&bytes)?;
        // SAFETY: the caller's promise.
        let head = self.head_with_binaries(&plan, unsafe { Trust::promised() })?;
        let weights_start = bytes.len().saturating_sub(weight_bytes(&plan));
        with_head(bytes, weights_start, &head)
    }

    fn head_with_binaries(&self, plan: &Plan, trust: Trust) -> Result<Vec<u8>> {
        let steps: Vec<_> = plan.steps().collect();
        self.kernels_of(&plan.programs().collect::<Vec<_>>(), &steps, false, trust)?;
        let binary = |program| lock(&self.find_or_add(&program).state).binary();
        let binaries: Vec<_> = plan.programs().map(binary).collect::<Result<_>>()?;
        let with_binary = |(program, binary): (_, _)| {
            let plan::Program { source, options, .. } = program;
            self.record(source, options, Vec::as_slice(binary))
        };
        let programs = plan.programs().zip(&binaries).map(with_binary).collect();
        PlanParts { programs, ..PlanParts::of(plan) }.head()
    }
}

fn weight_bytes(plan: &Plan) -> usize {
    plan.buffers().map(|buffer| buffer.contents.len()).sum()
}
