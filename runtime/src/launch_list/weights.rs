//! The buffers of constants, in which equal contents are stored once.
//!
//! They lie end to end in one vector, as they do in a plan, so that the vector can become the plan without a copy.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use bamako_core::planner::ALIGNMENT;

use super::Location;
use crate::{Error, host_memory};

/// Contents are looked up by their length and this many bytes of each end, and only then compared whole.
const SAMPLE_BYTES: usize = 256;

/// Only a single constant makes a buffer larger than this, which is the least allocation limit that OpenCL 1.2 allows.
/// So a plan that was compiled without its device does not fail to load merely for the sum of its weights.
const SHARED_BUFFER_BYTES: usize = 128 << 20;

/// Where networks share weights, a constant of this size has a buffer to itself. Smaller ones would waste their pages.
const SEPARATE_BYTES: usize = 16 << 10;

pub(super) struct Weights {
    pub bytes: Vec<u8>,
    /// Where each buffer starts in `bytes`.
    pub starts: Vec<usize>,
    /// All that was asked for, whether it was stored or not.
    pub requested_bytes: usize,
    /// Set once memory has run out. Nothing is stored after that.
    pub failure: Option<Error>,
    /// Whether large constants are kept apart, since only whole buffers can be shared with another network.
    pub is_shareable: bool,
    buffer_limit: usize,
    /// Whether the last buffer takes no more constants.
    is_closed: bool,
    /// The bytes that may still be stored, or `None` once more was asked for.
    room: Option<u64>,
    hasher: RandomState,
    stored: HashMap<(usize, u64), (usize, usize)>,
}

impl Weights {
    pub fn new(buffer_limit: usize, total_limit: u64) -> Self {
        Self {
            bytes: Vec::new(),
            starts: Vec::new(),
            requested_bytes: 0,
            failure: None,
            is_shareable: false,
            is_closed: false,
            buffer_limit: buffer_limit.min(SHARED_BUFFER_BYTES),
            room: Some(total_limit),
            hasher: RandomState::new(),
            stored: HashMap::new(),
        }
    }

    /// Whether everything was within the limit.
    pub fn is_complete(&self) -> bool {
        self.room.is_some()
    }

    pub fn buffers(&self) -> impl Iterator<Item = &[u8]> {
        let ends = self.starts.iter().copied().skip(1).chain([self.bytes.len()]);
        self.starts.iter().zip(ends).map(|(&start, end)| &self.bytes[start..end])
    }

    /// Stores what `fill` writes into `bytes` zeros.
    pub fn store(&mut self, bytes: usize, fill: &mut dyn FnMut(&mut [u8])) -> Location {
        self.requested_bytes = self.requested_bytes.saturating_add(bytes);
        let room_before = self.room;
        self.room = self.room.and_then(|room| room.checked_sub(bytes as u64));
        if self.room.is_some() && self.failure.is_none() {
            self.failure = host_memory::grow(&mut self.bytes, bytes.saturating_add(ALIGNMENT)).err();
        }
        if self.room.is_none() || self.failure.is_some() {
            return Location::Weights { buffer: 0, offset: 0 };
        }
        let before = self.bytes.len();
        let (index, offset) = self.next_place(bytes);
        let start = self.starts[index] + offset;
        self.bytes.resize(start + bytes, 0);
        fill(&mut self.bytes[start..]);

        let (contents, sample) = (&self.bytes[start..], SAMPLE_BYTES.min(bytes));
        let key = (bytes, self.hasher.hash_one((&contents[..sample], &contents[bytes - sample..])));
        let (buffer, offset) = match self.stored.get(&key) {
            Some(&(earlier, at)) if self.bytes[self.starts[earlier] + at..][..bytes] == *contents => {
                self.bytes.truncate(before);
                self.room = room_before;
                (earlier, at)
            }
            _ => *self.stored.entry(key).insert_entry((index, offset)).get(),
        };
        Location::Weights { buffer, offset }
    }

    /// The buffer and the offset for so many more bytes. It starts a buffer if the last one cannot take them.
    fn next_place(&mut self, bytes: usize) -> (usize, usize) {
        let end = self.starts.last().map(|start| (self.bytes.len() - start).next_multiple_of(ALIGNMENT));
        let is_separate = self.is_shareable && bytes >= SEPARATE_BYTES;
        let can_join = !is_separate && !self.is_closed;
        let offset = end.filter(|&end| end == 0 || can_join && end.saturating_add(bytes) <= self.buffer_limit);
        self.is_closed = is_separate;
        if offset.is_none() {
            self.starts.push(self.bytes.len());
        }
        (self.starts.len() - 1, offset.unwrap_or(0))
    }
}
