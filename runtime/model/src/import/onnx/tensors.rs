//! ONNX's types and shapes.

use bamako_core::{DataType, TensorInfo};

use super::{invalid, proto, unsupported};
use crate::{
    Error,
    import::sizes::{DeclaredAxis, DeclaredInput},
};

/// The code of float64, which is read and computed as fp32.
pub const DOUBLE: i32 = 11;

pub fn data_type(code: impl Into<i64>) -> Result<DataType, Error> {
    let name = match code.into() {
        1 | 11 => return Ok(DataType::F32),
        2 => return Ok(DataType::U8),
        3 => return Ok(DataType::I8),
        4 => return Ok(DataType::U16),
        5 => return Ok(DataType::I16),
        6 => return Ok(DataType::I32),
        7 => return Ok(DataType::I64),
        9 => return Ok(DataType::Bool),
        10 => return Ok(DataType::F16),
        12 => return Ok(DataType::U32),
        13 => return Ok(DataType::U64),
        ..=0 => return Err(invalid("a tensor has no type")),
        8 => "string",
        14 | 15 => "complex",
        16 => "bfloat16",
        _ => "8-bit float and sub-byte",
    };
    Err(unsupported(format!("{name} tensors are not supported")))
}

/// The type that holds one value of uint4 or int4, if the code is one of those.
pub fn holding_4bit(code: i32) -> Option<DataType> {
    match code {
        21 => Some(DataType::U8),
        22 => Some(DataType::I8),
        _ => None,
    }
}

pub fn is_double(value: &proto::ValueInfo) -> bool {
    value.kind.as_ref().and_then(|kind| kind.tensor_type.as_ref()).is_some_and(|tensor| tensor.elem_type == DOUBLE)
}

/// Whether a node names float64 as the type of its result.
pub fn asks_for_double(node: &proto::Node) -> bool {
    node.attribute
        .iter()
        .any(|attribute| matches!(&*attribute.name, "to" | "dtype") && attribute.i == i64::from(DOUBLE))
}

pub fn extents(values: &[i64]) -> Result<Vec<usize>, Error> {
    let extent = |&value: &i64| usize::try_from(value).map_err(|_| invalid(format!("{value} is not a size")));
    values.iter().map(extent).collect()
}

/// An input's name and axes, whatever its type is.
pub fn declared_input(value: &proto::ValueInfo) -> DeclaredInput<'_> {
    fn axis(dimension: &proto::Dimension) -> DeclaredAxis<'_> {
        let extent = fixed_extent(dimension);
        let name = str::from_utf8(&dimension.name).ok().filter(|_| extent.is_none()).unwrap_or_default();
        DeclaredAxis { extent: extent.unwrap_or(1), is_dynamic: extent.is_none(), name }
    }
    let shape = value.kind.as_ref().and_then(|kind| kind.tensor_type.as_ref()?.shape.as_ref());
    DeclaredInput { name: &value.name, axes: shape.map(|shape| shape.dim.iter().map(axis).collect()) }
}

/// Some exporters write -1 for a dynamic dimension.
fn fixed_extent(dimension: &proto::Dimension) -> Option<usize> {
    usize::try_from(dimension.value?).ok()
}

/// What a model says of a tensor. A dynamic dimension is `None`, and so is a shape of unknown rank.
pub struct Declared {
    data_type: DataType,
    shape: Option<Vec<Option<usize>>>,
}

impl Declared {
    pub fn of(value: &proto::ValueInfo) -> Result<Self, Error> {
        let tensor = value.kind.as_ref().and_then(|kind| kind.tensor_type.as_ref());
        let tensor = tensor
            .ok_or_else(|| unsupported("sequences, maps and optionals are not supported as inputs of the model"))?;
        let shape = tensor.shape.as_ref().map(|shape| shape.dim.iter().map(fixed_extent).collect());
        Ok(Self { data_type: data_type(tensor.elem_type)?, shape })
    }

    /// The tensor as it is given, or else with the extents that were chosen for it.
    pub fn fixed(&self, given: Option<&TensorInfo>, chosen: Option<&[usize]>) -> Result<TensorInfo, Error> {
        let Some(info) = given else {
            let shape =
                chosen.ok_or_else(|| invalid("the model leaves its shape open; give the input or its shape"))?;
            return Ok(TensorInfo::new(shape, self.data_type)?);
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
