//! A tensor whose values are a list of numbers, such as `float_data`, and not `raw_data`.
//!
//! prost would decode the list into a vector that doubles as it grows, and aborts if memory runs out. So the list stays
//! as it is in the file until the tensor is read. Floats are then little-endian bytes already, and need no copy.

use std::ops::Deref;

use bamako::host_memory;
use bamako_core::DataType;
use bytes::{Buf, BufMut, Bytes};
use prost::{
    DecodeError, Message,
    encoding::{self, DecodeContext, WireType},
};

use super::proto::{TensorFields, damaged};
use crate::Error;

const FLOAT_DATA: u32 = 4;
const INT32_DATA: u32 = 5;
const INT64_DATA: u32 = 7;
const DOUBLE_DATA: u32 = 10;
const UINT64_DATA: u32 = 11;

#[derive(Clone, Debug, Default)]
pub struct Tensor {
    fields: TensorFields,
    /// The field that the values are in.
    list: u32,
    /// The values, if one packed run has them all, as every usual writer does it.
    packed: Bytes,
    /// Otherwise, the same encoding put together from the pieces.
    pieces: Vec<u8>,
}

impl Tensor {
    /// The listed values as little-endian bytes of `data_type`, or of float64 if there is none.
    pub fn listed_values(&self, data_type: Option<DataType>) -> Result<Bytes, Error> {
        let list = match data_type {
            None => DOUBLE_DATA,
            Some(DataType::F32) => FLOAT_DATA,
            Some(DataType::I64) => INT64_DATA,
            Some(DataType::U32 | DataType::U64) => UINT64_DATA,
            Some(_) => INT32_DATA,
        };
        let mut encoded = match &self.pieces[..] {
            _ if list != self.list => Bytes::new(),
            [] => self.packed.clone(),
            pieces => host_memory::copy(pieces)?.into(),
        };
        let Some(size) = data_type.filter(|_| list != FLOAT_DATA).map(DataType::size) else { return Ok(encoded) };
        let (count, mut values) = (encoded.iter().filter(|&&byte| byte < 0x80).count(), Vec::new());
        host_memory::reserve(&mut values, count.saturating_mul(size))?;
        while !encoded.is_empty() {
            values.extend_from_slice(&encoding::decode_varint(&mut encoded).map_err(damaged)?.to_le_bytes()[..size]);
        }
        Ok(values.into())
    }

    pub fn name_mut(&mut self) -> &mut String {
        &mut self.fields.name
    }

    /// About the memory that a copy takes.
    pub fn footprint(&self) -> usize {
        let entries = self.external_data.iter().map(|entry| size_of_val(entry) + entry.key.len() + entry.value.len());
        size_of::<Self>() + self.name.len() + size_of_val(&self.dims[..]) + self.pieces.len() + entries.sum::<usize>()
    }

    fn append(&mut self, piece: &[u8]) {
        self.pieces.extend_from_slice(&std::mem::take(&mut self.packed));
        self.pieces.extend_from_slice(piece);
    }
}

impl From<TensorFields> for Tensor {
    fn from(fields: TensorFields) -> Self {
        Self { fields, ..Self::default() }
    }
}

impl Deref for Tensor {
    type Target = TensorFields;

    fn deref(&self) -> &TensorFields {
        &self.fields
    }
}

impl Message for Tensor {
    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        if !matches!(tag, FLOAT_DATA | INT32_DATA | INT64_DATA | DOUBLE_DATA | UINT64_DATA) {
            return self.fields.merge_field(tag, wire_type, buffer, context);
        }
        if tag != self.list {
            (self.list, self.packed, self.pieces) = (tag, Bytes::new(), Vec::new());
        }
        let mut number = 0;
        match (wire_type, tag) {
            (WireType::LengthDelimited, _) => {
                let mut run = Bytes::new();
                encoding::bytes::merge(wire_type, &mut run, buffer, context)?;
                if self.packed.is_empty() && self.pieces.is_empty() { self.packed = run } else { self.append(&run) }
            }
            (_, FLOAT_DATA) => {
                let mut bits = 0;
                encoding::fixed32::merge(wire_type, &mut bits, buffer, context)?;
                self.append(&bits.to_le_bytes());
            }
            (_, DOUBLE_DATA) => {
                encoding::fixed64::merge(wire_type, &mut number, buffer, context)?;
                self.append(&number.to_le_bytes());
            }
            _ => {
                encoding::uint64::merge(wire_type, &mut number, buffer, context)?;
                self.append(&[]);
                encoding::encode_varint(number, &mut self.pieces);
            }
        }
        Ok(())
    }

    fn encode_raw(&self, buffer: &mut impl BufMut) {
        self.fields.encode_raw(buffer);
        if self.list != 0 {
            encoding::bytes::encode(self.list, &[&self.packed[..], &self.pieces].concat(), buffer);
        }
    }

    fn encoded_len(&self) -> usize {
        let mut encoded = Vec::new();
        self.encode_raw(&mut encoded);
        encoded.len()
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}
