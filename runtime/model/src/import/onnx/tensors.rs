//! ONNX's types, shapes and stored tensors.

use std::{
    collections::HashMap,
    fs,
    path::{Component, Path, PathBuf},
};

use bamako_core::{DataType, TensorInfo};
use bytes::Bytes;

use super::{invalid, proto, unsupported};
use crate::{Error, GivenInput};

const EXTERNAL: i32 = 1;

pub fn data_type(code: impl Into<i64>) -> Result<DataType, Error> {
    let name = match code.into() {
        1 => return Ok(DataType::F32),
        2 => return Ok(DataType::U8),
        3 => return Ok(DataType::I8),
        6 => return Ok(DataType::I32),
        7 => return Ok(DataType::I64),
        9 => return Ok(DataType::Bool),
        10 => return Ok(DataType::F16),
        ..=0 => return Err(invalid("a tensor has no type")),
        4 => "uint16",
        5 => "int16",
        8 => "string",
        11 => "float64",
        12 => "uint32",
        13 => "uint64",
        14 | 15 => "complex",
        16 => "bfloat16",
        _ => "8-bit float and sub-byte",
    };
    Err(unsupported(format!("{name} tensors are not supported")))
}

pub fn extents(values: &[i64]) -> Result<Vec<usize>, Error> {
    let extent = |&value: &i64| usize::try_from(value).map_err(|_| invalid(format!("{value} is not a size")));
    values.iter().map(extent).collect()
}

/// What a model says of a tensor. A dynamic dimension is `None`, and so is a shape of unknown rank.
pub struct Declared {
    data_type: DataType,
    shape: Option<Vec<Option<usize>>>,
}

impl Declared {
    pub fn of(value: &proto::ValueInfo) -> Result<Self, Error> {
        let tensor = value.kind.as_ref().and_then(|kind| kind.tensor_type.as_ref());
        let tensor = tensor.ok_or_else(|| unsupported("sequences, maps and optional values are not supported"))?;
        // Some exporters write -1 for a dynamic dimension.
        let fixed = |dimension: &proto::Dimension| usize::try_from(dimension.value?).ok();
        let shape = tensor.shape.as_ref().map(|shape| shape.dim.iter().map(fixed).collect());
        Ok(Self { data_type: data_type(tensor.elem_type)?, shape })
    }

    /// The tensor as it is given, or else with 1 for each dynamic dimension.
    pub fn fixed(&self, given: Option<&GivenInput>) -> Result<TensorInfo, Error> {
        let Some(GivenInput { info, .. }) = given else {
            let shape =
                self.shape.as_ref().ok_or_else(|| invalid("the model leaves its shape open; give the input"))?;
            let shape: Vec<_> = shape.iter().map(|extent| extent.unwrap_or(1)).collect();
            return Ok(TensorInfo::new(&shape, self.data_type)?);
        };
        let agrees = |(declared, &given): (&Option<usize>, &usize)| declared.is_none_or(|declared| declared == given);
        let fits = |shape: &Vec<_>| shape.len() == info.rank() && shape.iter().zip(info.shape().iter()).all(agrees);
        if info.data_type() == self.data_type && self.shape.as_ref().is_none_or(fits) {
            return Ok(TensorInfo::new(&info.shape(), self.data_type)?);
        }
        let spell = |extent: &Option<usize>| extent.map_or("?".into(), |extent| extent.to_string());
        let shape = self.shape.as_ref().map_or("...".into(), |it| it.iter().map(spell).collect::<Vec<_>>().join(", "));
        Err(invalid(format!("the model takes {}[{shape}], not {info}", self.data_type)))
    }

    /// The tensor, if none of its dimensions is dynamic.
    pub fn exact(&self) -> Option<TensorInfo> {
        let shape = self.shape.as_ref()?.iter().copied().collect::<Option<Vec<_>>>()?;
        TensorInfo::new(&shape, self.data_type).ok()
    }
}

/// Reads stored tensors, from the model's file or from others in its folder.
pub struct Store<'m> {
    folder: Option<&'m Path>,
    files: HashMap<PathBuf, Bytes>,
}

impl<'m> Store<'m> {
    pub fn new(folder: Option<&'m Path>) -> Self {
        Self { folder, files: HashMap::new() }
    }

    pub fn read(&mut self, tensor: &proto::Tensor) -> Result<(TensorInfo, Bytes), Error> {
        let info = TensorInfo::new(&extents(&tensor.dims)?, data_type(tensor.data_type)?)?;
        let bytes = match info.data_type() {
            _ if tensor.data_location == EXTERNAL => self.external(tensor, info.packed_bytes())?,
            _ if !tensor.raw_data.is_empty() => tensor.raw_data.clone(),
            DataType::F32 => joined(&tensor.float_data, f32::to_le_bytes),
            DataType::I64 => joined(&tensor.int64_data, i64::to_le_bytes),
            DataType::I32 => joined(&tensor.int32_data, i32::to_le_bytes),
            DataType::F16 => joined(&tensor.int32_data, |bits| (bits as u16).to_le_bytes()),
            _ => joined(&tensor.int32_data, |value| [value as u8]),
        };
        if bytes.len() != info.packed_bytes() {
            let (name, size) = (&tensor.name, bytes.len());
            return Err(proto::damaged(format!("tensor `{name}` is {info}, but holds {size} bytes")));
        }
        Ok((info, bytes))
    }

    fn external(&mut self, tensor: &proto::Tensor, size: usize) -> Result<Bytes, Error> {
        let entry = |key: &str| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| &*entry.value);
        let location = entry("location").unwrap_or_default();
        let number = |key, default| entry(key).map_or(Some(default), |text| text.parse::<usize>().ok());
        let file = self.file(location)?;
        let range = number("offset", 0).and_then(|start| Some(start..start.checked_add(number("length", size)?)?));
        let range = range.filter(|range| range.end <= file.len());
        let outside = || proto::damaged(format!("tensor `{}` does not lie within `{location}`", tensor.name));
        Ok(file.slice(range.ok_or_else(outside)?))
    }

    fn file(&mut self, location: &str) -> Result<Bytes, Error> {
        let folder =
            self.folder.ok_or_else(|| invalid(format!("the weights are in `{location}`; open the model by path")))?;
        let escapes = || proto::damaged(format!("its external data `{location}` is not a file in the model's folder"));
        if !Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(escapes());
        }
        let unreadable = |cause| Error::Read { path: folder.join(location), cause };
        // Links are resolved first, so that none can lead outside.
        let root = Path::new(".").join(folder).canonicalize().map_err(unreadable)?;
        let path = root.join(location).canonicalize().map_err(unreadable)?;
        if !(path.starts_with(&root) && path.is_file()) {
            return Err(escapes());
        }
        if !self.files.contains_key(&path) {
            self.files.insert(path.clone(), fs::read(&path).map_err(unreadable)?.into());
        }
        Ok(self.files[&path].clone())
    }
}

pub fn joined<T: Copy, const N: usize>(values: &[T], bytes: impl Fn(T) -> [u8; N]) -> Bytes {
    values.iter().map(|&value| bytes(value)).collect::<Vec<_>>().into_flattened().into()
}
