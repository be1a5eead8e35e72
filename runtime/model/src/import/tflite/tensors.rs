//! What a tensor of the file means: its type, its quantization and its values.

use bamako::host_memory;
use bamako_core::{DataType, Element, Shape, TensorInfo};
use bamako_kernels::Value;
use bytes::Bytes;

use super::{
    error::{ImportError, Result, damaged, invalid, unsupported},
    names,
    reader::Tensor,
    schema::TensorType,
    sparse::densify,
};
use crate::{Graph, TensorId, graph::joined};

impl Tensor {
    pub fn data_type(&self) -> Result<DataType> {
        match self.blocks {
            Some(_) => unsupported("block-wise quantization outside an embedding or a fully connected layer of floats"),
            None => self.stored_type(),
        }
    }

    /// Whether it is the handle of a variable.
    pub fn is_resource(&self) -> bool {
        TensorType::try_from(self.type_code).is_ok_and(|kind| kind == TensorType::Resource)
    }

    /// The type of its stored values, however they are quantized.
    pub fn stored_type(&self) -> Result<DataType> {
        if let Some(storage) = &self.unreadable {
            return unsupported(format!("tensors with {storage}"));
        }
        Ok(match TensorType::try_from(self.type_code) {
            Ok(TensorType::Float32) => DataType::F32,
            Ok(TensorType::Float16) => DataType::F16,
            Ok(TensorType::Int32) => DataType::I32,
            Ok(TensorType::Uint8) => DataType::U8,
            Ok(TensorType::Int64) => DataType::I64,
            Ok(TensorType::Bool) => DataType::Bool,
            Ok(TensorType::Int8) => DataType::I8,
            Ok(TensorType::Int16) => DataType::I16,
            Ok(TensorType::Uint16) => DataType::U16,
            Ok(TensorType::Uint32) => DataType::U32,
            Ok(TensorType::Uint64) => DataType::U64,
            Ok(TensorType::Int4) if !self.data.is_empty() => DataType::I8,
            _ => return unsupported(format!("{} tensors", names::tensor_type(self.type_code))),
        })
    }

    /// Only 8-bit and int16 tensors keep their quantization: that of a bias follows from its layer's.
    pub fn element(&self) -> Result<Element> {
        let data_type = self.data_type()?;
        match self.scales[..] {
            _ if self.is_per_channel()? => unsupported("per-channel quantization of a tensor that is not constant"),
            [scale] if scale != 0.0 && is_quantizable(data_type) => {
                let element = Element::quantized(data_type, scale, self.zero_point(0)?);
                element
                    .or_else(|_| invalid(format!("the tensor `{}` has an impossible scale or zero point", self.name)))
            }
            _ => Ok(data_type.into()),
        }
    }

    pub fn extents(&self) -> Result<Shape> {
        let extents: Option<Vec<usize>> = self.shape.iter().map(|&extent| extent.try_into().ok()).collect();
        let Some(extents) = extents else {
            return invalid(format!("the tensor `{}` has a negative extent", self.name));
        };
        Ok(Shape::new(&extents)?)
    }

    pub fn is_per_channel(&self) -> Result<bool> {
        Ok(self.scales.len() > 1 && is_quantizable(self.data_type()?))
    }

    /// The axis along which the scales run.
    pub fn channel_axis(&self) -> Result<usize> {
        let shape = self.extents()?;
        // Some converters give a vector the axis of the filter that it belongs to.
        let axis = if shape.rank() == 1 { Some(0) } else { usize::try_from(self.quantized_axis).ok() };
        axis.filter(|&axis| shape.get(axis) == Some(&self.scales.len())).map_or_else(
            || {
                let (name, count, axis) = (&self.name, self.scales.len(), self.quantized_axis);
                invalid(format!("the tensor `{name}` of {shape} cannot have {count} scales along axis {axis}"))
            },
            Ok,
        )
    }

    pub fn zero_point(&self, channel: usize) -> Result<i32> {
        let zero_point = self.zero_points.get(channel).or(self.zero_points.first()).copied().unwrap_or(0);
        let narrow = i16::try_from(zero_point).map(i32::from);
        narrow.or_else(|_| invalid(format!("the tensor `{}` has an impossible zero point", self.name)))
    }

    /// The constant with its stored values read as `element`.
    pub fn stored(&self, graph: &mut Graph, element: Element) -> Result<TensorId> {
        let bytes = self.dense_bytes(graph)?;
        Ok(graph.shared_constant(&self.extents()?, element, bytes)?)
    }

    /// The real numbers that a quantized constant means.
    pub fn dequantized(&self, graph: &mut Graph) -> Result<TensorId> {
        let (shape, data_type, bytes) = (self.extents()?, self.data_type()?, self.dense_bytes(graph)?);
        let run = if self.is_per_channel()? { &shape[self.channel_axis()? + 1..] } else { &shape[..] };
        let size = TensorInfo::new(&shape, DataType::F32)?.packed_bytes();
        graph.budget.spend(size as u64)?;
        let mut reals = Vec::new();
        host_memory::reserve(&mut reals, size)?;
        let channels = self.scales.iter().enumerate().cycle();
        for (stored, (channel, scale)) in
            bytes.chunks(run.iter().product::<usize>().max(1) * data_type.size()).zip(channels)
        {
            let zero_point = self.zero_point(channel)?;
            let steps = (0..stored.len() / data_type.size())
                .map(|index| Value::read(data_type, stored, index).int() as i32 - zero_point);
            reals.extend(steps.flat_map(|steps| (scale * steps as f32).to_le_bytes()));
        }
        Ok(graph.shared_constant(&shape, DataType::F32, reals.into())?)
    }

    /// Every value, in whole bytes and row-major order.
    fn dense_bytes(&self, graph: &mut Graph) -> Result<Bytes> {
        let info = TensorInfo::new(&self.extents()?, self.stored_type()?)?;
        let needed = info.packed_bytes();
        match &self.sparsity {
            _ if self.type_code == TensorType::Int4 as i8 => {
                let stored = self.data.get(..needed.div_ceil(2)).ok_or_else(|| self.size_mismatch())?;
                graph.budget.spend(needed as u64)?;
                let halves = stored.iter().flat_map(|&byte| [(byte << 4) as i8 >> 4, byte as i8 >> 4]);
                Ok(joined(needed, halves.take(needed).map(i8::to_le_bytes))?.into())
            }
            Some(sparsity) => {
                graph.budget.spend(needed as u64)?;
                let mut dense = host_memory::zeroed(needed)?;
                // Each stored value has an offset at two levels, in vectors that double.
                host_memory::check_room(
                    (self.data.len() / info.data_type().size()).saturating_mul(4 * size_of::<usize>()),
                )?;
                let filled = densify(sparsity, &info.shape(), &self.data, info.data_type().size(), &mut dense);
                filled.map(|()| dense.into()).ok_or_else(|| self.size_mismatch())
            }
            // Old converters round a buffer's size up.
            None if needed <= self.data.len() => Ok(self.data.slice(..needed)),
            None => Err(self.size_mismatch()),
        }
    }

    fn size_mismatch(&self) -> ImportError {
        damaged(format!("the data of `{}` does not fill its shape", self.name)).into()
    }
}

fn is_quantizable(data_type: DataType) -> bool {
    matches!(data_type, DataType::I8 | DataType::U8 | DataType::I16)
}
