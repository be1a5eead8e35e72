//! Allocations that grow with a model. When one fails, the result is [`Error::OutOfHostMemory`] and not an abort.

use std::hint::black_box;

use crate::{Error, Result};

/// What is left free for the small allocations that follow a large one, since those cannot fail gently.
const MARGIN_BYTES: usize = 1 << 20;
/// After an allocation below this size, the margin is not checked.
const SMALL_BYTES: usize = 16 << 10;

/// Makes room for exactly `additional` more items.
pub fn reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    let bytes = items.len().saturating_add(additional).saturating_mul(size_of::<T>());
    items.try_reserve_exact(additional).map_err(|_| Error::OutOfHostMemory { bytes })?;
    if bytes < SMALL_BYTES { Ok(()) } else { check_room(0) }
}

/// Makes room for at least `additional` more items, in a vector that will go on growing. It grows by an eighth, since
/// doubling would waste as much as a model's size.
pub fn grow<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    if additional <= items.capacity() - items.len() {
        return Ok(());
    }
    reserve(items, additional.max(items.len() / 8))
}

/// So many zeros.
pub fn zeroed(length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reserve(&mut bytes, length)?;
    bytes.resize(length, 0);
    Ok(bytes)
}

/// A copy of `source`.
pub fn copy(source: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reserve(&mut bytes, source.len())?;
    bytes.extend_from_slice(source);
    Ok(bytes)
}

/// Fails unless this many bytes could be allocated now. It goes before work that makes many small allocations, such as
/// maps and names, which have no fallible form. No page is touched.
pub fn check_room(bytes: usize) -> Result<()> {
    let (bytes, mut trial) = (bytes.saturating_add(MARGIN_BYTES), Vec::<u8>::new());
    trial.try_reserve_exact(bytes).map_err(|_| Error::OutOfHostMemory { bytes })?;
    // The compiler would remove an allocation that nothing uses.
    black_box(&trial);
    // Once it has freed a large block, glibc keeps later ones of that size for reuse, and no longer gives them back.
    trial.shrink_to(1);
    black_box(&trial);
    Ok(())
}
