//! The buffers of constants, in which equal contents are stored once.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use bamako_core::planner::ALIGNMENT;

use super::Location;

/// Contents are looked up by their length and this many bytes of each end, and only then compared whole.
const SAMPLE_BYTES: usize = 256;

/// Only a single constant makes a buffer larger than this, which is the least allocation limit that OpenCL 1.2 allows.
/// So a plan that was compiled without its device does not fail to load merely for the sum of its weights.
const SHARED_BUFFER_BYTES: usize = 128 << 20;

pub(super) struct Weights {
    pub buffers: Vec<Vec<u8>>,
    /// All that was asked for, whether it was stored or not.
    pub requested_bytes: usize,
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
            requested_bytes: 0,
            buffer_limit: buffer_limit.min(SHARED_BUFFER_BYTES),
            room: Some(total_limit),
            hasher: RandomState::new(),
            stored: HashMap::new(),
        }
    }

    /// Whether everything could be stored.
    pub fn is_complete(&self) -> bool {
        self.room.is_some()
    }

    /// Stores what `fill` writes into `bytes` zeros.
    pub fn store(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Location {
        self.requested_bytes = self.requested_bytes.saturating_add(bytes);
        let room_before = self.room;
        self.room = self.room.and_then(|room| room.checked_sub(bytes as u64));
        if self.room.is_none() {
            return Location::Weights { buffer: 0, offset: 0 };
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
        let (buffer, offset) = match self.stored.get(&key) {
            Some(&(earlier, start)) if self.buffers[earlier][start..start + bytes] == *contents => {
                self.buffers[index].truncate(before);
                self.room = room_before;
                (earlier, start)
            }
            _ => *self.stored.entry(key).insert_entry((index, offset)).get(),
        };
        Location::Weights { buffer, offset }
    }
}
