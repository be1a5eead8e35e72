//! One operator of the file, as its mapping sees it.

use bamako_core::{DataType, Element, Shape, TensorInfo};
use bamako_kernels::{Activation, Op, Value, View};

use super::{
    error::{ImportError, Result, invalid, unsupported},
    importer::Importer,
    reader::{Operator, Tensor},
    schema::ActivationFunctionType,
    scope::Scope,
};
use crate::{Graph, TensorId};

/// The longest list of sizes or axes that an operator is given.
const MAX_LIST: usize = 4096;

pub(super) struct Node<'n, 'a> {
    pub importer: &'n mut Importer<'a>,
    pub scope: &'n mut Scope<'a>,
    pub operator: &'a Operator<'a>,
}

impl<'a> Node<'_, 'a> {
    pub fn graph(&mut self) -> &mut Graph {
        &mut self.importer.graph
    }

    pub fn add(&mut self, op: impl Into<Op>, inputs: &[TensorId]) -> Result<TensorId> {
        Ok(self.graph().add(op, inputs)?)
    }

    pub fn reshape(&mut self, x: TensorId, shape: &[usize]) -> Result<TensorId> {
        Ok(self.graph().reshape(x, shape)?)
    }

    pub fn slice(&mut self, x: TensorId, axis: usize, start: usize, count: usize) -> Result<TensorId> {
        self.add(View::Slice { axis, start, count, step: 1 }, &[x])
    }

    pub fn info(&self, x: TensorId) -> Result<TensorInfo> {
        Ok(self.importer.graph.info(x)?)
    }

    pub fn shape(&self, x: TensorId) -> Result<Shape> {
        Ok(self.info(x)?.shape())
    }

    pub fn has(&self, input: usize) -> bool {
        self.operator.inputs.get(input).is_some_and(|&tensor| tensor >= 0)
    }

    /// What the file says of an input.
    pub fn declared(&self, input: usize) -> Result<&'a Tensor> {
        Ok(self.scope.declared(self.number(input)?)?)
    }

    /// An input. A constant with a scale for each channel comes as floats.
    pub fn input(&mut self, input: usize) -> Result<TensorId> {
        self.scope.value(self.number(input)?, &mut self.importer.graph)
    }

    pub fn optional(&mut self, input: usize) -> Result<Option<TensorId>> {
        self.has(input).then(|| self.input(input)).transpose()
    }

    pub fn inputs(&mut self) -> Result<Vec<TensorId>> {
        (0..self.operator.inputs.len()).map(|input| self.input(input)).collect()
    }

    /// An input that must be known while compiling. One of the model's own is bound to its given value.
    pub fn constant(&mut self, input: usize) -> Result<TensorId> {
        let x = self.input(input)?;
        self.importer.constant(x)?.ok_or(ImportError::NotConstant(input))
    }

    /// Weights as floats, however they are stored.
    pub fn float_constant(&mut self, input: usize) -> Result<TensorId> {
        let x = self.constant(input)?;
        self.dequantize(x)
    }

    pub fn dequantize(&mut self, x: TensorId) -> Result<TensorId> {
        Ok(self.graph().in_floats(&[x], DataType::F32, |_, x| Ok(x[0]))?)
    }

    /// The stored values of a short constant input.
    pub fn values(&mut self, input: usize) -> Result<Vec<Value>> {
        let x = self.constant(input)?;
        if self.info(x)?.elements() > MAX_LIST {
            return invalid(format!("input {input} is too long for a list of settings"));
        }
        self.importer.charge(self.info(x)?.elements())?;
        Ok(self.graph().known(x).into_iter().flatten().collect())
    }

    pub fn value(&mut self, input: usize) -> Result<Value> {
        let [value] = self.values(input)?[..] else { return invalid(format!("input {input} must be one value")) };
        Ok(value)
    }

    pub fn float(&mut self, input: usize) -> Result<f32> {
        Ok(self.value(input)?.float())
    }

    pub fn ints(&mut self, input: usize) -> Result<Vec<i64>> {
        Ok(self.values(input)?.into_iter().map(Value::int).collect())
    }

    pub fn sizes(&mut self, input: usize) -> Result<Vec<usize>> {
        self.ints(input)?.into_iter().map(size).collect()
    }

    /// A list of (before, after).
    pub fn paddings(&mut self, input: usize) -> Result<Vec<[usize; 2]>> {
        Ok(self.sizes(input)?.as_chunks().0.into())
    }

    /// An input that names an axis of `x`.
    pub fn axis(&mut self, input: usize, x: TensorId) -> Result<usize> {
        Ok(self.shape(x)?.axis(self.value(input)?.int())?)
    }

    /// The type of the first output.
    pub fn output(&self) -> Result<Element> {
        self.scope.declared(self.operator.outputs.first().copied().unwrap_or(-1))?.element()
    }

    /// Applies the activation that the operator's options fuse into it.
    pub fn fused_activation(&mut self, x: TensorId, function: ActivationFunctionType) -> Result<TensorId> {
        match activation(function) {
            Activation::Identity => Ok(x),
            // TFLite's layers only clamp, and ignore any other activation. Only its recurrent cells apply one.
            Activation::Tanh { .. } => unsupported("a fused tanh"),
            clamp => self.add(clamp, &[x]),
        }
    }

    fn number(&self, input: usize) -> Result<i32> {
        if self.has(input) { Ok(self.operator.inputs[input]) } else { invalid(format!("input {input} is missing")) }
    }
}

pub(super) fn size(value: impl Into<i64>) -> Result<usize> {
    let value = value.into();
    let size = i32::try_from(value).ok().and_then(|value| value.try_into().ok());
    size.map_or_else(|| invalid(format!("{value} is not a valid size")), Ok)
}

pub(super) fn activation(function: ActivationFunctionType) -> Activation {
    match function {
        ActivationFunctionType::None => Activation::Identity,
        ActivationFunctionType::Relu => Activation::Relu,
        ActivationFunctionType::ReluN1To1 => Activation::Clamp { min: -1.0, max: 1.0 },
        ActivationFunctionType::Relu6 => Activation::RELU6,
        ActivationFunctionType::Tanh => Activation::Tanh { alpha: 1.0, beta: 1.0 },
    }
}

/// A node's options as the named table of the schema, as in `options!(node, Conv2DOptions)?.stride_w()?`.
///
/// An operator that has no options, or those of another operator, gets the defaults. LiteRT ignores those too.
macro_rules! options {
    ($node:expr, $table:ident) => {
        match $node.operator.options {
            Some($crate::import::tflite::schema::BuiltinOptionsRef::$table(options)) => Ok(options),
            _ => planus::ReadAsRoot::read_as_root($node.operator.other_options),
        }
    };
}
pub(super) use options;
