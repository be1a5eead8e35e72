//! Reads a node's attributes.

use std::{ffi::c_int, ptr};

use bamako_model::source::Attribute;
use bamako_plugin::{Error, Result};

use super::Host;
use crate::abi::*;

impl Host {
    /// Its name and value. The error of one that has no [`Attribute`] is the reason to leave its node.
    ///
    /// # Safety
    /// `attribute` is valid.
    pub(super) unsafe fn attribute(&self, attribute: *const OrtOpAttr) -> Result<(String, Attribute)> {
        // SAFETY: the caller's promise. A tensor is a copy that is ours to release.
        unsafe {
            let (name, kind) =
                (self.text(self.api.OpAttr_GetName, attribute)?, self.get(self.api.OpAttr_GetType, attribute)?);
            let value = match kind {
                ORT_OP_ATTR_GRAPH => return Err(Error::Host("loops and branches stay with ONNX Runtime".into())),
                ORT_OP_ATTR_TENSOR => {
                    let value = self.get(self.api.OpAttr_GetTensorAttributeAsOrtValue, attribute)?;
                    let tensor = self.constant(value);
                    (self.api.ReleaseValue)(value);
                    Some(Attribute::Tensor(tensor?))
                }
                _ => decode(kind, &self.attribute_bytes(attribute, kind)?),
            };
            let value = value.ok_or_else(|| Error::Host(format!("the attribute `{name}` is of an unknown kind")))?;
            Ok((name, value))
        }
    }

    /// # Safety
    /// `attribute` is valid.
    unsafe fn attribute_bytes(&self, attribute: *const OrtOpAttr, kind: c_int) -> Result<Vec<u8>> {
        let mut size = usize::MAX;
        // SAFETY: the host writes no more than the length that it is given. The words are aligned for any kind.
        unsafe {
            // Asking for the size counts as a failure, which is a real one only if it leaves the size unset.
            let asked = self.check((self.api.ReadOpAttr)(attribute, kind, ptr::null_mut(), 0, &mut size));
            if size == 0 || size == usize::MAX {
                return asked.map(|()| Vec::new());
            }
            let mut words = vec![0u64; size.div_ceil(size_of::<u64>())];
            self.check((self.api.ReadOpAttr)(attribute, kind, words.as_mut_ptr().cast(), size, &mut size))?;
            Ok(words.into_iter().flat_map(u64::to_ne_bytes).take(size).collect())
        }
    }
}

fn decode(kind: c_int, bytes: &[u8]) -> Option<Attribute> {
    let mut ints = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes);
    let mut floats = bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes);
    // Each string of a list ends in a zero.
    let mut texts = bytes.split_inclusive(|&byte| byte == 0).map(|text| text.strip_suffix(&[0]).unwrap_or(text).into());
    Some(match kind {
        ORT_OP_ATTR_INT => Attribute::Int(ints.next()?),
        ORT_OP_ATTR_INTS => Attribute::Ints(ints.collect()),
        ORT_OP_ATTR_FLOAT => Attribute::Float(floats.next()?),
        ORT_OP_ATTR_FLOATS => Attribute::Floats(floats.collect()),
        ORT_OP_ATTR_STRING => Attribute::Text(texts.next().unwrap_or_default()),
        ORT_OP_ATTR_STRINGS => Attribute::Texts(texts.collect()),
        _ => return None,
    })
}
