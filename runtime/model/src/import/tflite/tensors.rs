//! What a tensor of the file means: its type, its quantization and its values.

use std::borrow::Cow;

use bamako_core::{DataType, Element, Shape};
use bamako_kernels::Value;

use super::{
    Refusal, Result, invalid, names,
    schema::{Level, Sparsity, Tensor, damaged},
    unsupported,
};
use crate::{Graph, TensorId};

const INT4: i8 = 17;

/// A sparse tensor may be this many times its stored size, and a little more.
const MAX_SPARSE_GROWTH: usize = 64;

impl Tensor<'_> {
    pub fn data_type(&self) -> Result<DataType> {
        if let Some(storage) = self.unreadable {
            return unsupported(format!("tensors with {storage}"));
        }
        Ok(match self.type_code {
            0 => DataType::F32,
            1 => DataType::F16,
            2 => DataType::I32,
            3 => DataType::U8,
            4 => DataType::I64,
            6 => DataType::Bool,
            9 => DataType::I8,
            INT4 if !self.data.is_empty() => DataType::I8,
            code => return unsupported(format!("{} tensors", names::tensor_type(code))),
        })
    }

    /// Only 8-bit tensors keep their quantization: that of a bias follows from its layer's.
    pub fn element(&self) -> Result<Element> {
        let data_type = self.data_type()?;
        match self.scales[..] {
            _ if self.is_per_channel()? => unsupported("per-channel quantization of a tensor that is not constant"),
            [scale] if scale != 0.0 && matches!(data_type, DataType::I8 | DataType::U8) => {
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
        Ok(self.scales.len() > 1 && matches!(self.data_type()?, DataType::I8 | DataType::U8))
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
        Ok(graph.constant(&self.extents()?, element, self.dense_bytes()?.into())?)
    }

    /// The real numbers that a quantized constant means.
    pub fn dequantized(&self, graph: &mut Graph) -> Result<TensorId> {
        let (shape, data_type, bytes) = (self.extents()?, self.data_type()?, self.dense_bytes()?);
        let run = if self.is_per_channel()? { &shape[self.channel_axis()? + 1..] } else { &shape[..] };
        let mut reals = Vec::with_capacity(4 * bytes.len());
        let channels = self.scales.iter().enumerate().cycle();
        for (stored, (channel, scale)) in bytes.chunks(run.iter().product::<usize>().max(1)).zip(channels) {
            let zero_point = self.zero_point(channel)?;
            let steps = (0..stored.len()).map(|index| Value::read(data_type, stored, index).int() as i32 - zero_point);
            reals.extend(steps.flat_map(|steps| (scale * steps as f32).to_le_bytes()));
        }
        Ok(graph.constant(&shape, DataType::F32, reals)?)
    }

    /// Every value, in whole bytes and row-major order.
    fn dense_bytes(&self) -> Result<Cow<'_, [u8]>> {
        let (shape, size) = (self.extents()?, self.data_type()?.size());
        let needed = shape.elements().saturating_mul(size);
        let bytes: Cow<[u8]> = match &self.sparsity {
            _ if self.type_code == INT4 => {
                let halves = self.data.iter().flat_map(|&byte| [(byte << 4) as i8 >> 4, byte as i8 >> 4]);
                halves.take(needed).map(|value| value as u8).collect()
            }
            Some(_) if needed / MAX_SPARSE_GROWTH > self.data.len() + 1024 => return unsupported("so sparse a tensor"),
            Some(sparsity) => densify(sparsity, &shape, self.data, size).ok_or_else(|| self.misfit())?.into(),
            // Old converters round a buffer's size up.
            None => self.data.get(..needed).ok_or_else(|| self.misfit())?.into(),
        };
        Ok(bytes)
    }

    fn misfit(&self) -> Refusal {
        damaged(format!("the data of `{}` does not fill its shape", self.name)).into()
    }
}

/// Each level turns every entry so far into all the elements of an axis, or into those that are stored.
fn densify(sparsity: &Sparsity, shape: &Shape, data: &[u8], size: usize) -> Option<Vec<u8>> {
    let Sparsity { traversal, block_axes, levels } = sparsity;
    let index = |number: &i32| usize::try_from(*number).ok();
    let mut strides: Vec<usize> = (0..shape.rank()).map(|axis| shape[axis + 1..].iter().product()).collect();
    if levels.len() != traversal.len() || levels.len() > 2 * shape.rank() {
        return None;
    }
    for (block, axis) in block_axes.iter().enumerate() {
        let level = traversal.iter().position(|axis| index(axis) == Some(shape.rank() + block))?;
        let (Level::Dense(side), inner) = (&levels[level], *strides.get(index(axis)?)?) else { return None };
        strides[index(axis)?] = inner.checked_mul(index(side)?)?;
        strides.push(inner);
    }
    let mut offsets = vec![0usize];
    for (level, axis) in levels.iter().zip(traversal) {
        let (stride, mut next) = (*strides.get(index(axis)?)?, Vec::new());
        for (entry, offset) in offsets.iter().enumerate() {
            let mut push = |at: usize| {
                next.push(at.checked_mul(stride)?.checked_add(*offset)?);
                (next.len() <= shape.elements()).then_some(())
            };
            match level {
                Level::Dense(extent) => (0..index(extent)?).try_for_each(&mut push)?,
                Level::Compressed { segments, indices } => {
                    let stored = indices.get(index(segments.get(entry)?)?..index(segments.get(entry + 1)?)?)?;
                    stored.iter().try_for_each(|at| push(index(at)?))?;
                }
            }
        }
        offsets = next;
    }
    let mut dense = vec![0; shape.elements() * size];
    for (offset, value) in offsets.iter().zip(data.get(..offsets.len() * size)?.chunks(size)) {
        dense.chunks_mut(size).nth(*offset)?.copy_from_slice(value);
    }
    Some(dense)
}
