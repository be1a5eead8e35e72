//! Lays blocks of memory out by their lifetimes, in as little memory as the planner can.

use std::{collections::BTreeMap, ops::RangeInclusive};

use bamako_core::{
    TensorInfo,
    planner::{self, Block, PlannerError},
};

use super::packing::moved;
use crate::Error;

/// When each block is in use. `K` tells blocks apart.
pub struct Lifetimes<K>(BTreeMap<K, Lifetime>);

struct Lifetime {
    bytes: usize,
    first: usize,
    last: usize,
}

/// Where each block lies.
pub struct Arena<K> {
    /// The most bytes that are alive at once. No arena can be smaller.
    #[cfg_attr(not(feature = "kernels"), expect(dead_code, reason = "only the launch list reads it"))]
    pub live_bytes: u64,
    /// The size of each buffer.
    pub buffers: Vec<usize>,
    places: BTreeMap<K, (usize, usize)>,
}

impl<K> Default for Lifetimes<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Copy + Ord> Lifetimes<K> {
    /// Notes that the first `bytes` of a block are in use at this step.
    pub fn touch(&mut self, block: K, bytes: usize, step: usize) {
        let life = self.0.entry(block).or_insert(Lifetime { bytes, first: step, last: step });
        *life = Lifetime { bytes: life.bytes.max(bytes), first: life.first.min(step), last: life.last.max(step) };
    }

    /// Keeps each block that is in use across the step `first` until the step `last`.
    #[cfg(feature = "kernels")]
    pub(crate) fn keep_through(&mut self, first: usize, last: usize) {
        let across = self.0.values_mut().filter(|life| life.first < first && first < life.last);
        across.for_each(|life| life.last = life.last.max(last));
    }

    /// Lets blocks share memory if they are never in use together. No buffer grows beyond `buffer_limit` bytes.
    pub fn place(&self, buffer_limit: usize) -> Result<Arena<K>, PlannerError> {
        let mut blocks: Vec<_> = self.0.values().map(|life| Block::new(life.bytes, life.first..=life.last)).collect();
        let mut scratch = vec![0; blocks.len() * planner::SCRATCH_PER_BLOCK];
        let live_bytes = planner::place(&mut blocks, &mut scratch, buffer_limit)?.lower_bound;
        let mut buffers = vec![0; blocks.iter().map(|block| block.buffer() + 1).max().unwrap_or(0)];
        blocks.iter().for_each(|block| buffers[block.buffer()] = block.end().max(buffers[block.buffer()]));
        let places = blocks.iter().map(|block| (block.buffer(), block.offset()));
        Ok(Arena { live_bytes, buffers, places: self.0.keys().copied().zip(places).collect() })
    }

    /// Gives each block a buffer of its own, of just its size.
    #[cfg(feature = "kernels")]
    pub(crate) fn place_apart(&self) -> Arena<K> {
        let buffers: Vec<_> = self.0.values().map(|life| life.bytes).collect();
        let places = self.0.keys().copied().zip((0..).map(|buffer| (buffer, 0))).collect();
        Arena { live_bytes: buffers.iter().map(|&bytes| bytes as u64).sum(), buffers, places }
    }
}

impl<K: Ord> Arena<K> {
    /// The buffer and the offset of a block that was in use at some step.
    pub fn locate(&self, block: K) -> (usize, usize) {
        self.places[&block]
    }
}

/// Lays out tensors by the steps at which each is in use. `reserve` gives the buffer with an index, of so many bytes,
/// which are never above `limit`. The result has each tensor's buffer, and its description there.
pub fn place_tensors<B: Clone, E: From<Error>>(
    wanted: &[(TensorInfo, RangeInclusive<usize>)],
    limit: usize,
    reserve: &mut dyn FnMut(usize, usize) -> Result<B, E>,
) -> Result<Vec<(B, TensorInfo)>, E> {
    let mut lifetimes = Lifetimes::default();
    for (index, (info, steps)) in wanted.iter().enumerate() {
        lifetimes.touch(index, info.buffer_bytes(), *steps.start());
        lifetimes.touch(index, info.buffer_bytes(), *steps.end());
    }
    let largest = wanted.iter().map(|(info, _)| info.buffer_bytes()).fold(0, usize::max);
    let arena = lifetimes.place(limit).map_err(|_| Error::BufferTooLarge { bytes: largest, limit })?;
    let buffers = arena.buffers.iter().enumerate().map(|(index, &bytes)| reserve(index, bytes));
    let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
    let place = |(index, (info, _)): (usize, &(TensorInfo, _))| {
        let (buffer, start) = arena.locate(index);
        Ok((buffers[buffer].clone(), moved(info, start).map_err(Error::from)?))
    };
    wanted.iter().enumerate().map(place).collect()
}
