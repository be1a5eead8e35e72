//! Stored tensors, in the model's file or in others in its folder.

use std::path::Path;

use bamako_core::{DataType, TensorError, TensorInfo};
use bamako_kernels::Value;
use bytes::Bytes;

use super::{
    external::ExternalFiles,
    proto,
    tensors::{DOUBLE, data_type},
};
use crate::{Error, Graph, TensorId};

const EXTERNAL: i32 = 1;

pub struct Initializers<'m> {
    files: ExternalFiles<'m>,
}

impl<'m> Initializers<'m> {
    pub fn new(model: Option<&'m Path>) -> Self {
        Self { files: ExternalFiles::new(model) }
    }

    pub fn read(&mut self, tensor: &proto::Tensor, shape: &[usize], graph: &mut Graph) -> Result<TensorId, Error> {
        // Until it is narrowed, a float64 stands in an integer of its size.
        let is_double = tensor.data_type == DOUBLE;
        let stored_as = if is_double { DataType::I64 } else { data_type(tensor.data_type)? };
        let info = TensorInfo::new(shape, stored_as).map_err(|error| match error {
            // No model's own file can hold it.
            TensorError::TooLarge if tensor.data_location != EXTERNAL => {
                proto::damaged(format!("`{}` cannot be stored in it: {error}", tensor.name))
            }
            _ => error.into(),
        })?;
        let bytes = self.contents(tensor, &info, graph)?;
        if is_double {
            let narrow = |index: usize| Value::Float(f64::from_le_bytes(bytes.as_chunks().0[index]) as f32);
            return graph.generate(&info.shape(), DataType::F32, narrow);
        }
        graph.shared_constant(&info.shape(), info.element(), bytes)
    }

    /// The bytes of a tensor of 4-bit values, which hold two each.
    pub fn read_pairs(&mut self, tensor: &proto::Tensor, shape: &[usize], graph: &mut Graph) -> Result<Bytes, Error> {
        let pairs = TensorInfo::new(shape, DataType::U8)?.elements().div_ceil(2);
        self.contents(tensor, &TensorInfo::new(&[pairs], DataType::U8)?, graph)
    }

    fn contents(&mut self, tensor: &proto::Tensor, info: &TensorInfo, graph: &mut Graph) -> Result<Bytes, Error> {
        let bytes = match info.data_type() {
            _ if tensor.data_location == EXTERNAL => self.external(tensor, info.packed_bytes(), graph)?,
            _ if !tensor.raw_data.is_empty() => tensor.raw_data.clone(),
            listed_as => tensor.listed_values((tensor.data_type != DOUBLE).then_some(listed_as))?,
        };
        if bytes.len() != info.packed_bytes() {
            let (name, size) = (&tensor.name, bytes.len());
            return Err(proto::damaged(format!("tensor `{name}` is {info}, but holds {size} bytes")));
        }
        Ok(bytes)
    }

    fn external(&mut self, tensor: &proto::Tensor, size: usize, graph: &mut Graph) -> Result<Bytes, Error> {
        let entry = |key: &str| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| &*entry.value);
        let location = entry("location").unwrap_or_default();
        let number = |key, default| entry(key).map_or(Some(default), |text| text.parse::<usize>().ok());
        let file = self.files.contents(location, graph)?;
        let range = number("offset", 0).and_then(|start| Some(start..start.checked_add(number("length", size)?)?));
        let range = range.filter(|range| range.end <= file.len());
        let outside = || proto::damaged(format!("tensor `{}` does not lie within `{location}`", tensor.name));
        Ok(file.slice(range.ok_or_else(outside)?))
    }
}
