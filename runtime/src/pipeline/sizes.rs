//! Making launches follow the sizes that the caller decides.
//!
//! The plan says which sides of a grid, and which words of an argument, are terms of its table. When the terms' values
//! change, those are written anew. No kernel is built, and a launch that has no work-items is not even told.

use bamako_core::{
    Argument,
    plan::{self, Action, SizeRole, SizeUse},
    size::SizeId,
};

use super::{Pipeline, Work};
use crate::{
    Buffer, Result,
    driver::{BoundKernels, Trust},
};

/// What changes in one launch.
pub(super) struct SizedLaunch {
    pub launch: usize,
    /// The axes of its grid that follow a term.
    grid: [Option<SizeId>; 3],
    arguments: Vec<SizedArgument>,
    trust: Trust,
}

struct SizedArgument {
    index: usize,
    /// A scalar's present bytes, or the bytes of an offset without its term.
    bytes: Vec<u8>,
    /// The index of each word that is a term. An offset has one without an index, which is added to it.
    terms: Vec<(Option<usize>, SizeId)>,
    /// Whether the kernel may have other bytes.
    is_stale: bool,
}

impl Pipeline {
    /// Notes which launches follow terms. `uses` are in the order of `steps`, from which the pipeline was made.
    pub fn follow_sizes(&mut self, steps: &[plan::Step], uses: &[SizeUse], trust: Trust) {
        for uses in uses.chunk_by(|a, b| a.role.step() == b.role.step()) {
            let Some(step) = uses[0].role.step() else { continue };
            let (&Work::Launch(launch), Action::Launch(_, kernel)) = (&self.steps[step].work, &steps[step].action)
            else {
                continue;
            };
            let mut sized = SizedLaunch { launch, grid: [None; 3], arguments: Vec::new(), trust };
            for &SizeUse { term, role } in uses {
                match role {
                    SizeRole::Grid { axis, .. } => sized.grid[axis] = Some(term),
                    SizeRole::Word { argument, word, .. } => sized.add(argument, &kernel.arguments, (Some(word), term)),
                    SizeRole::Offset { argument, .. } => sized.add(argument, &kernel.arguments, (None, term)),
                    _ => {}
                }
            }
            self.sized_launches.push(sized);
        }
    }

    /// Brings the launches up to date with `size_values`.
    pub fn resize(&mut self) -> Result<()> {
        self.sized_launches.iter_mut().try_for_each(|sized| sized.resize(&self.size_values, &mut self.kernels))
    }
}

impl SizedLaunch {
    fn add(&mut self, index: usize, given: &[Argument], term: (Option<usize>, SizeId)) {
        if let Some(argument) = self.arguments.last_mut().filter(|argument| argument.index == index) {
            return argument.terms.push(term);
        }
        let bytes = match given[index] {
            Argument::Scalar(bytes) => bytes.to_vec(),
            Argument::Offset(_, bytes) => bytes.to_le_bytes().to_vec(),
            _ => return,
        };
        self.arguments.push(SizedArgument { index, bytes, terms: vec![term], is_stale: true });
    }

    fn resize(&mut self, values: &[i64], kernels: &mut BoundKernels<Buffer>) -> Result<()> {
        for (axis, term) in self.grid.iter().enumerate() {
            if let Some(term) = term {
                kernels.set_items(self.launch, axis, term.extent(values, i32::MAX as usize), self.trust);
            }
        }
        if kernels.kernels()[self.launch].is_empty() {
            return Ok(());
        }
        for SizedArgument { index, bytes, terms, is_stale } in &mut self.arguments {
            let words = bytes.as_chunks_mut::<4>().0;
            if let [(None, shift)] = terms[..] {
                let offset = u32::from_le_bytes(words[0]).wrapping_add(shift.value(values) as u32);
                kernels.set_offset(self.launch, *index, offset, self.trust)?;
                continue;
            }
            for &(word, term) in terms.iter() {
                let new = (term.value(values) as u32).to_le_bytes();
                *is_stale |= std::mem::replace(&mut words[word.unwrap_or(0)], new) != new;
            }
            if *is_stale {
                kernels.set_scalar(self.launch, *index, bytes, self.trust)?;
                *is_stale = false;
            }
        }
        Ok(())
    }
}
