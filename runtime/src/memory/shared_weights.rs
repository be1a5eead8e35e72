//! The buffers of weights that a context's networks have offered to share.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{Arc, Mutex, Weak},
};

use super::hazards::Tracked;
use crate::{Buffer, Context, Result, sync::lock};

/// Finds buffers by their contents. It keeps none of them alive.
///
/// Reading weights back would wait for the networks that use them, so contents are told apart by their length and a
/// 64-bit hash. Its key is random, so no file can be made to collide.
#[derive(Default)]
pub(crate) struct SharedWeights {
    hasher: RandomState,
    buffers: Mutex<Vec<(Fingerprint, Weak<Tracked>)>>,
}

type Fingerprint = (usize, u64);

impl SharedWeights {
    /// A buffer that holds `contents`: that of another network, or else a new one.
    pub fn buffer(&self, context: &Context, contents: &[u8]) -> Result<Buffer> {
        let wanted = (contents.len(), self.hasher.hash_one(contents));
        // It is held during the upload, so that two threads which load at once do not both make the buffer.
        let mut buffers = lock(&self.buffers);
        buffers.retain(|(_, buffer)| buffer.strong_count() > 0);
        let mut equal = buffers.iter().filter(|(fingerprint, _)| *fingerprint == wanted);
        if let Some(tracked) = equal.find_map(|(_, buffer)| buffer.upgrade()) {
            return Ok(Buffer { tracked });
        }
        let buffer = Buffer::constant(context, contents)?;
        buffers.push((wanted, Arc::downgrade(&buffer.tracked)));
        Ok(buffer)
    }
}
