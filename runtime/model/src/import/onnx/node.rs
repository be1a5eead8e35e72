//! One node while it is mapped: its inputs, attributes and outputs.

use bamako_core::{DataType, Element, Shape, TensorError, TensorInfo};
use bamako_kernels::{self as kernels, Op};

use super::{Importer, Value, attributes::Attributes, invalid, proto, require, structures::MAX_VIEW_RANK, unsupported};
use crate::{Error, Extent, Graph, TensorId};

/// The longest list of sizes, axes or other settings.
const MAX_LIST: usize = 1 << 20;
/// Reading a list this short is not counted.
const MAX_FREE_LIST: usize = 64;

pub struct Node<'i, 'm> {
    pub(super) importer: &'i mut Importer<'m>,
    pub source: &'m proto::Node,
    pub attributes: Attributes<'m>,
    pub inputs: Vec<Option<TensorId>>,
    /// Where the node runs on integers, the type of its result.
    pub quantized_result: Option<Element>,
    /// Where it does, its filter's scale for each output channel.
    pub filter_scales: Option<TensorId>,
    /// Where the inputs' axes have been merged, the one that the attribute `axis` now means.
    pub merged_axis: Option<usize>,
}

impl<'i, 'm> Node<'i, 'm> {
    pub(super) fn new(importer: &'i mut Importer<'m>, source: &'m proto::Node) -> Self {
        let attributes = Attributes::of(source);
        Self {
            importer,
            source,
            attributes,
            inputs: Vec::new(),
            quantized_result: None,
            filter_scales: None,
            merged_axis: None,
        }
    }

    pub fn read_inputs(&mut self) -> Result<(), Error> {
        self.inputs = (0..self.source.input.len()).map(|index| self.read(index)).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// An input as ONNX sees it: integers mean themselves.
    pub fn read(&mut self, index: usize) -> Result<Option<TensorId>, Error> {
        let Some(name) = self.source.input.get(index).filter(|name| !name.is_empty()) else { return Ok(None) };
        if self.is_4bit(index) {
            return self.read_4bit(index);
        }
        let Some(tensor) = self.importer.tensor(name)? else { return Ok(None) };
        let data_type = self.info(tensor)?.data_type();
        self.graph().cast(tensor, data_type).map(Some)
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.importer.graph
    }

    pub fn opset(&self) -> i64 {
        self.importer.opset
    }

    pub fn add(&mut self, op: impl Into<Op>, inputs: &[TensorId]) -> Result<TensorId, Error> {
        self.graph().add(op, inputs)
    }

    pub fn reshape(&mut self, x: TensorId, shape: &[usize]) -> Result<TensorId, Error> {
        if *self.shape(x)? == *shape { Ok(x) } else { self.graph().reshape(x, shape) }
    }

    pub fn transpose(&mut self, x: TensorId, order: &[usize]) -> Result<TensorId, Error> {
        self.graph().transpose(x, order)
    }

    pub fn cast(&mut self, x: TensorId, to: impl Into<Element>) -> Result<TensorId, Error> {
        self.graph().cast(x, to)
    }

    /// `function(x, value)`, with the value in the type of `x`.
    pub fn with(&mut self, function: kernels::Binary, x: TensorId, value: f32) -> Result<TensorId, Error> {
        self.graph().with_scalar(function, x, value)
    }

    pub fn info(&self, tensor: TensorId) -> Result<TensorInfo, Error> {
        self.importer.graph.info(tensor)
    }

    pub fn shape(&self, tensor: TensorId) -> Result<Shape, Error> {
        Ok(self.info(tensor)?.shape())
    }

    pub fn extents(&self, tensor: TensorId) -> Result<Vec<Extent>, Error> {
        self.importer.graph.extents(tensor)
    }

    pub fn data_type(&self, tensor: TensorId) -> Result<DataType, Error> {
        Ok(self.info(tensor)?.data_type())
    }

    pub fn is_constant(&self, tensor: TensorId) -> bool {
        self.importer.graph.is_constant(tensor)
    }

    pub fn optional(&self, index: usize) -> Option<TensorId> {
        self.inputs.get(index).copied().flatten()
    }

    pub fn input(&self, index: usize) -> Result<TensorId, Error> {
        self.optional(index).ok_or_else(|| missing(index))
    }

    /// An input with its shape.
    pub fn input_with_shape(&self, index: usize) -> Result<(TensorId, Shape), Error> {
        Ok((self.input(index)?, self.shape(self.input(index)?)?))
    }

    pub fn all_inputs(&self) -> Result<Vec<TensorId>, Error> {
        (0..self.inputs.len().max(1)).map(|index| self.input(index)).collect()
    }

    /// An input whose contents are needed while compiling.
    pub fn constant(&mut self, index: usize) -> Result<TensorId, Error> {
        self.optional_constant(index)?.ok_or_else(|| missing(index))
    }

    pub fn optional_constant(&mut self, index: usize) -> Result<Option<TensorId>, Error> {
        self.optional(index).map(|tensor| self.importer.bind(tensor)).transpose()
    }

    /// The contents of a short input, if the node has it.
    pub fn list(&mut self, index: usize) -> Result<Option<Vec<kernels::Value>>, Error> {
        let Some(tensor) = self.optional_constant(index)? else { return Ok(None) };
        self.short_list(tensor).map(Some).ok_or_else(|| unsupported(format!("input {index} is too long")))
    }

    /// The contents of a tensor, if it is a short constant.
    pub fn short_list(&self, tensor: TensorId) -> Option<Vec<kernels::Value>> {
        let (values, length) = (self.importer.graph.known(tensor)?, self.info(tensor).ok()?.elements());
        if length > MAX_FREE_LIST {
            let left = &self.importer.list_values;
            left.set(left.get().checked_sub(length).filter(|_| length <= MAX_LIST)?);
        }
        Some(values.collect())
    }

    pub fn ints(&mut self, index: usize) -> Result<Option<Vec<i64>>, Error> {
        Ok(self.list(index)?.map(|values| values.into_iter().map(kernels::Value::int).collect()))
    }

    pub fn required_ints(&mut self, index: usize) -> Result<Vec<i64>, Error> {
        self.ints(index)?.ok_or_else(|| missing(index))
    }

    pub fn floats(&mut self, index: usize) -> Result<Option<Vec<f32>>, Error> {
        Ok(self.list(index)?.map(|values| values.into_iter().map(kernels::Value::float).collect()))
    }

    pub fn scalar(&mut self, index: usize) -> Result<Option<kernels::Value>, Error> {
        match self.list(index)?.as_deref() {
            None => Ok(None),
            Some(&[value]) => Ok(Some(value)),
            Some(_) => Err(invalid(format!("input {index} must hold one value"))),
        }
    }

    /// A list that is an attribute in older opsets and an input in newer ones.
    pub fn setting(&mut self, name: &str, index: usize) -> Result<Option<Vec<i64>>, Error> {
        self.attributes.ints(name).map_or_else(|| self.ints(index), |values| Ok(Some(values.to_vec())))
    }

    /// The attribute `axis`, as an axis of the first input.
    pub fn axis(&self, default: i64) -> Result<usize, Error> {
        let (shape, axis) = (self.input_with_shape(0)?.1, self.attributes.int("axis").unwrap_or(default));
        Ok(self.merged_axis.map_or_else(|| shape.axis(axis), Ok)?)
    }

    /// Whether anything reads this output.
    pub fn is_output_used(&self, output: usize) -> bool {
        self.source.output.get(output).is_some_and(|name| self.importer.consumers.contains_key(&**name))
    }

    /// Sets an output. A mapping returns its first, and gives the others here.
    pub fn set_output(&mut self, output: usize, tensor: TensorId) -> Result<(), Error> {
        self.source.output.get(output).map_or(Ok(()), |name| self.importer.graph.name(tensor, name))?;
        self.define(output, Value::Tensor(tensor));
        Ok(())
    }

    pub fn define(&mut self, output: usize, value: Value<'m>) {
        self.importer.values.extend(self.source.output.get(output).map(|name| (name.as_str(), value)));
    }

    pub fn finish(self) -> Result<(), Error> {
        self.attributes.check_all_seen()?;
        let lacks = |&index: &usize| {
            self.is_output_used(index) && !self.importer.values.contains_key(&*self.source.output[index])
        };
        let lacking = (0..self.source.output.len()).find(lacks);
        lacking.map_or(Ok(()), |index| Err(unsupported(format!("output {index} is not supported"))))
    }
}

fn missing(index: usize) -> Error {
    invalid(format!("input {index} is missing"))
}

/// Axes that may count from the end, each at most once.
pub fn axes(list: &[i64], rank: usize) -> Result<Vec<usize>, Error> {
    if rank > MAX_VIEW_RANK {
        return Err(TensorError::Rank(rank).into());
    }
    let from_start = |&axis: &i64| usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
    let axis = |given| {
        from_start(given)
            .filter(|&axis| axis < rank)
            .ok_or_else(|| invalid(format!("there is no axis {given} among {rank}")))
    };
    let axes = list.iter().map(axis).collect::<Result<Vec<_>, _>>()?;
    require((0..axes.len()).all(|index| !axes[..index].contains(&axes[index])), "an axis is named twice")?;
    Ok(axes)
}
