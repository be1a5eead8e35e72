//! The buffers of constants, in which equal contents are stored once.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use bamako_core::planner::ALIGNMENT;

use crate::Error;

/// Contents are looked up by their length and this many bytes of each end, and only then compared whole.
const SAMPLE_BYTES: usize = 256;

pub(super) struct Weights {
    pub buffers: Vec<Vec<u8>>,
    buffer_limit: usize,
    /// The bytes that may still be stored, or `None` once more was asked for.
    room: Option<u64>,
    hasher: RandomState,
    stored: HashMap<(usize, u64), (usize, usize)>,
}

impl Weights {
    pub fn new(buffer_limit: usize, total_limit: u64) -> Self {
        Self {
            buffers: Vec::new(),
            buffer_limit,
            room: Some(total_limit),
            hasher: RandomState::new(),
            stored: HashMap::new(),
        }
    }

    /// Fails if anything could not be stored.
    pub fn check(&self) -> Result<(), Error> {
        self.room.map(drop).ok_or(Error::Limit("the size of packed weights"))
    }

    /// Stores what `fill` writes into `bytes` zeros, and returns the buffer and the offset.
    pub fn store(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> (usize, usize) {
        let room_before = self.room;
        self.room = self.room.and_then(|room| room.checked_sub(bytes as u64));
        if self.room.is_none() {
            return (0, 0);
        }
        let end_of = |buffer: &Vec<u8>| buffer.len().next_multiple_of(ALIGNMENT);
        if self
            .buffers
            .last()
            .is_none_or(|last| !last.is_empty() && end_of(last).saturating_add(bytes) > self.buffer_limit)
        {
            self.buffers.push(Vec::new());
        }
        let index = self.buffers.len() - 1;
        let (before, offset) = (self.buffers[index].len(), end_of(&self.buffers[index]));
        self.buffers[index].resize(offset + bytes, 0);
        fill(&mut self.buffers[index][offset..]);

        let (contents, sample) = (&self.buffers[index][offset..], SAMPLE_BYTES.min(bytes));
        let key = (bytes, self.hasher.hash_one((&contents[..sample], &contents[bytes - sample..])));
        match self.stored.get(&key) {
            Some(&(earlier, start)) if self.buffers[earlier][start..start + bytes] == *contents => {
                self.buffers[index].truncate(before);
                self.room = room_before;
                (earlier, start)
            }
            _ => *self.stored.entry(key).insert_entry((index, offset)).get(),
        }
    }
}
