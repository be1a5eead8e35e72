//! An operation's inputs, while it is added to a graph.

use bamako_model::{Activation, Element, Graph, Op, Shape, TensorId, kernels::Value};

use super::layers::RELU1;
use crate::error::{Result, bad_data};

/// Inputs are named by their place, and there are as many as the operation's table entry says.
pub struct Node<'a> {
    pub graph: &'a mut Graph,
    /// `None` where one is omitted.
    pub inputs: Vec<Option<TensorId>>,
    /// The type of the first output.
    pub output: Element,
}

impl Node<'_> {
    pub fn input(&self, place: usize) -> Result<TensorId> {
        self.inputs[place].map_or_else(|| bad_data(format_args!("input {place} cannot be omitted")), Ok)
    }

    pub fn last(&self) -> usize {
        self.inputs.len() - 1
    }

    pub fn shape(&self, place: usize) -> Result<Shape> {
        Ok(self.graph.info(self.input(place)?)?.shape())
    }

    pub fn extents<const RANK: usize>(&self, place: usize) -> Result<[usize; RANK]> {
        self.shape(place)?[..].try_into().or_else(|_| bad_data(format_args!("input {place} needs {RANK} dimensions")))
    }

    fn values(&self, place: usize) -> Result<Vec<Value>> {
        let known = self.graph.known(self.input(place)?);
        known.map_or_else(|| bad_data(format_args!("input {place} is not known")), |values| Ok(values.collect()))
    }

    pub fn ints(&self, place: usize) -> Result<Vec<i64>> {
        Ok(self.values(place)?.into_iter().map(Value::int).collect())
    }

    pub fn int(&self, place: usize) -> Result<i64> {
        Ok(self.values(place)?[0].int())
    }

    pub fn float(&self, place: usize) -> Result<f32> {
        Ok(self.values(place)?[0].float())
    }

    pub fn sizes(&self, place: usize) -> Result<Vec<usize>> {
        let size = |value| usize::try_from(value).or_else(|_| bad_data(format_args!("input {place} is negative")));
        self.ints(place)?.into_iter().map(size).collect()
    }

    pub fn size(&self, place: usize) -> Result<usize> {
        Ok(self.sizes(place)?[0])
    }

    /// A width and then a height, as (height, width).
    pub fn height_width(&self, place: usize) -> Result<[usize; 2]> {
        Ok([self.size(place + 1)?, self.size(place)?])
    }

    /// A list of the first input's axes.
    pub fn axes(&self, place: usize) -> Result<Vec<usize>> {
        let shape = self.shape(0)?;
        self.ints(place)?.into_iter().map(|axis| Ok(shape.axis(axis)?)).collect()
    }

    pub fn add(&mut self, op: impl Into<Op>, inputs: &[TensorId]) -> Result<TensorId> {
        Ok(self.graph.add(op, inputs)?)
    }

    /// Applies an operator to the first input.
    pub fn apply(&mut self, op: impl Into<Op>) -> Result<TensorId> {
        self.add(op, &[self.input(0)?])
    }

    pub fn reshape(&mut self, x: TensorId, shape: &[usize]) -> Result<TensorId> {
        Ok(self.graph.reshape(x, shape)?)
    }

    pub fn fuse_code(&self, place: usize) -> Result<Activation> {
        match self.int(place)? {
            0 => Ok(Activation::Identity),
            1 => Ok(Activation::Relu),
            2 => Ok(RELU1),
            3 => Ok(Activation::RELU6),
            code => bad_data(format_args!("{code} is no activation")),
        }
    }

    /// Applies the activation that the last input names.
    pub fn fused_activation(&mut self, x: TensorId) -> Result<TensorId> {
        match self.fuse_code(self.last())? {
            Activation::Identity => Ok(x),
            clamp => self.add(clamp, &[x]),
        }
    }
}
