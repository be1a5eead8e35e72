//! Arrays, as they cross between `bamako/_arrays.py` and Rust: as their bytes in row-major order.

use bamako::{DataType, Shape, TensorInfo};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::errors::{Error, Result};

/// NumPy's name for each type.
const TYPES: [(&str, DataType); 11] = [
    ("float32", DataType::F32),
    ("float16", DataType::F16),
    ("bool", DataType::Bool),
    ("int8", DataType::I8),
    ("int16", DataType::I16),
    ("int32", DataType::I32),
    ("int64", DataType::I64),
    ("uint8", DataType::U8),
    ("uint16", DataType::U16),
    ("uint32", DataType::U32),
    ("uint64", DataType::U64),
];

pub fn numpy_name(data_type: DataType) -> Result<&'static str> {
    let found = TYPES.iter().find(|(_, known)| *known == data_type);
    found.map(|(name, _)| *name).ok_or_else(|| Error::unsupported(format!("NumPy has no type for {data_type}")))
}

/// An array that Python lends for one call: the name of its type, its shape and its bytes.
#[derive(FromPyObject)]
pub struct Lent<'py>(String, Vec<usize>, PyReadonlyArray1<'py, u8>);

/// The same in a form that can be read without the GIL.
pub struct View<'a> {
    type_name: &'a str,
    pub shape: &'a [usize],
    pub bytes: &'a [u8],
}

impl Lent<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        Ok(View { type_name: &self.0, shape: &self.1, bytes: self.2.as_slice()? })
    }
}

pub fn views<'a>(arrays: &'a [Lent]) -> PyResult<Vec<View<'a>>> {
    arrays.iter().map(Lent::view).collect()
}

impl View<'_> {
    pub fn info(&self) -> Result<TensorInfo> {
        match TYPES.iter().find(|(name, _)| *name == self.type_name) {
            Some(&(_, data_type)) => Ok(TensorInfo::new(self.shape, data_type)?),
            None => Err(Error::argument(format!("a network takes no arrays of {}", self.type_name))),
        }
    }
}

/// An array for Python, which takes its memory over without a copy.
#[derive(Clone)]
pub struct Array {
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Array {
    /// An array that `read` fills.
    pub fn read<E: From<bamako::Error>>(
        shape: Shape,
        data_type: DataType,
        read: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut bytes = bamako::host_memory::zeroed(shape.elements() * data_type.size())?;
        read(&mut bytes)?;
        Ok(Self { shape, bytes })
    }
}

impl<'py> IntoPyObject<'py> for Array {
    type Target = pyo3::types::PyTuple;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let bytes: Bound<PyArray1<u8>> = self.bytes.into_pyarray(py);
        (&self.shape[..], bytes).into_pyobject(py)
    }
}
