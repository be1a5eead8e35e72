//! The numbers in a FlexBuffers map. The `flexbuffers` crate's own reader panics on damaged bytes.

const INT: u8 = 1;
const UINT: u8 = 2;
const FLOAT: u8 = 3;
const MAP: u8 = 9;
const BOOL: u8 = 26;

/// No operator has more options.
const MAX_ENTRIES: usize = 256;

/// The number or flag under `key` in the map that `bytes` hold.
pub(super) fn number(bytes: &[u8], key: &str) -> Option<f64> {
    let &[.., root_type, root_width] = bytes else { return None };
    let word = |at: usize, width: usize| {
        let stored = bytes.get(at..)?.get(..width).filter(|_| matches!(width, 1 | 2 | 4 | 8))?;
        Some(stored.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
    };
    let size = |at: usize, width: usize| usize::try_from(word(at, width)?).ok();
    // Offsets point backwards.
    let follow = |at: usize, width: usize| at.checked_sub(size(at, width)?);

    let root = bytes.len().checked_sub(2 + usize::from(root_width)).filter(|_| root_type >> 2 == MAP)?;
    let (values, width) = (follow(root, root_width.into())?, 1 << (root_type & 3));
    // Before the values lie the offset of the keys, their width and their number; after them, their types.
    let keys = follow(values.checked_sub(3 * width)?, width)?;
    let (key_width, count) = (size(values - 2 * width, width)?.min(16), size(values - width, width)?);
    if count > MAX_ENTRIES {
        return None;
    }
    let is_key = |at: usize| bytes[at..].strip_prefix(key.as_bytes()).is_some_and(|rest| rest.starts_with(&[0]));
    let entry = (0..count).find(|entry| follow(keys + entry * key_width, key_width).is_some_and(is_key))?;

    let (stored, spare_bits) = (word(values + entry * width, width)?, 64 - 8 * width);
    match (bytes.get(values + count * width + entry)? >> 2, width) {
        (INT, _) => Some(((stored << spare_bits) as i64 >> spare_bits) as f64),
        (UINT | BOOL, _) => Some(stored as f64),
        (FLOAT, 4) => Some(f32::from_bits(stored as u32).into()),
        (FLOAT, 8) => Some(f64::from_bits(stored)),
        _ => None,
    }
}
