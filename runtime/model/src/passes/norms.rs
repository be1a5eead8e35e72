//! Normalisations that exporters spell out. As one kernel they take fewer launches, and never store their squares.

use std::collections::BTreeSet;

use bamako_kernels::{Activation, AxisSet, Binary, Formula, Normalization, Normalize, Op, Reduce, Reduction, Unary};

use super::{Rewriter, join_layers, patterns::binary};
use crate::{Error, TensorId};

/// `mean(squares) + epsilon`, whose root a normalisation divides by.
struct MeanSquare {
    squares: TensorId,
    axes: AxisSet,
    epsilon: f32,
}

/// `normalize(x) * scale + offset`.
struct Norm {
    x: TensorId,
    normalize: Normalize,
    scale: Option<TensorId>,
    offset: Option<TensorId>,
}

impl Rewriter {
    pub(super) fn fold_norm(&mut self, op: &Op, inputs: &[TensorId]) -> Result<Option<TensorId>, Error> {
        let found = match (binary(op), inputs) {
            (Some(Binary::Div), &[value, root]) => self.root_of(root).and_then(|size| self.divided(value, size)),
            (Some(Binary::Mul), &[a, b]) => {
                either(a, b, |value, factor| self.divided(value, self.inverse_root_of(factor)?))
            }
            (Some(Binary::Add), &[a, b]) => either(a, b, |scaled, shift| self.distributed(scaled, shift)),
            _ => None,
        };
        let Some(norm) = found else { return Ok(None) };
        self.inherit_layer_names(inputs, &norm);
        let mut result = self.graph.add(norm.normalize, &[norm.x])?;
        for (function, operand) in [(Binary::Mul, norm.scale), (Binary::Add, norm.offset)] {
            if let Some(operand) = operand {
                result = self.graph.add(function, &[result, operand])?;
            }
        }
        Ok(Some(result))
    }

    /// `value / sqrt(size)`: layer normalisation if the value is `x - mean(x)`, and RMS normalisation if it is not.
    fn divided(&self, value: TensorId, size: MeanSquare) -> Option<Norm> {
        if let Some(&[x, mean]) = self.inputs_if_produced_by(value, Binary::Sub)
            && self.is_variance(&size, x, mean)
        {
            return self.norm(Normalization::Standard, x, &size);
        }
        self.norm(Normalization::RootMeanSquare, value, &size).filter(|_| self.squared(size.squares) == Some(value))
    }

    /// `x * factor + (offset - mean(x) * factor)` with `factor = scale / sqrt(variance + epsilon)`, as TensorFlow spells
    /// layer normalisation. The scale and the offset may be absent.
    fn distributed(&self, scaled: TensorId, shift: TensorId) -> Option<Norm> {
        let &[a, b] = self.inputs_if_produced_by(scaled, Binary::Mul)? else { return None };
        either(a, b, |x, factor| {
            let (size, scale) = self.inverse_root_of(factor).map(|size| (size, None)).or_else(|| {
                let &[a, b] = self.inputs_if_produced_by(factor, Binary::Mul)? else { return None };
                either(a, b, |inverse, scale| Some((self.inverse_root_of(inverse)?, Some(scale))))
            })?;
            let (mean, offset) = match self.inputs_if_produced_by(shift, Binary::Sub) {
                Some(&[offset, drift]) => (self.cofactor(drift, factor)?, Some(offset)),
                _ => (self.inputs_if_produced_by(self.cofactor(shift, factor)?, Unary::Neg)?[0], None),
            };
            let norm = self.norm(Normalization::Standard, x, &size).filter(|_| self.is_variance(&size, x, mean))?;
            Some(Norm { scale, offset, ..norm })
        })
    }

    fn norm(&self, normalization: Normalization, x: TensorId, size: &MeanSquare) -> Option<Norm> {
        let normalize = Normalize::new(normalization, size.axes, size.epsilon);
        self.graph.nodes[x.0].info.data_type().is_float().then_some(Norm { x, normalize, scale: None, offset: None })
    }

    /// Whether `mean` is the mean of `x`, and `size` its variance along the same axes.
    fn is_variance(&self, size: &MeanSquare, x: TensorId, mean: TensorId) -> bool {
        let difference = match self.squared(size.squares) {
            Some(centred) => self.inputs_if_produced_by(centred, Binary::Sub),
            None => self.inputs_if_produced_by(size.squares, Binary::SquaredDifference),
        };
        (difference == Some(&[x, mean]) || difference == Some(&[mean, x])) && self.mean_of(mean) == Some((x, size.axes))
    }

    fn inverse_root_of(&self, id: TensorId) -> Option<MeanSquare> {
        if let Some(padded) = self.power_of(id, Unary::Rsqrt, -0.5) {
            return self.mean_square(padded);
        }
        match self.inputs_if_produced_by(id, Binary::Div) {
            Some(&[one, root]) if self.scalar(one, root) == Some(1.0) => self.root_of(root),
            _ => self.root_of(self.power_of(id, Unary::Reciprocal, -1.0)?),
        }
    }

    fn root_of(&self, id: TensorId) -> Option<MeanSquare> {
        self.mean_square(self.power_of(id, Unary::Sqrt, 0.5)?)
    }

    fn mean_square(&self, padded: TensorId) -> Option<MeanSquare> {
        let &[a, b] = self.inputs_if_produced_by(padded, Binary::Add)? else { return None };
        either(a, b, |mean, epsilon| {
            let (squares, axes) = self.mean_of(mean)?;
            Some(MeanSquare { squares, axes, epsilon: self.scalar(epsilon, mean)? })
        })
    }

    /// What `id` is the square of.
    fn squared(&self, id: TensorId) -> Option<TensorId> {
        match self.inputs_if_produced_by(id, Binary::Mul) {
            Some(&[a, b]) => (a == b).then_some(a),
            _ => self.power_of(id, Activation::Square, 2.0),
        }
    }

    /// What `id` is a power of, by its own `function` or by `Pow` with this exponent.
    fn power_of(&self, id: TensorId, function: impl Into<Formula>, exponent: f32) -> Option<TensorId> {
        match self.inputs_if_produced_by(id, Binary::Pow) {
            Some(&[base, given]) => (self.scalar(given, base) == Some(exponent)).then_some(base),
            _ => self.inputs_if_produced_by(id, function).map(|inputs| inputs[0]),
        }
    }

    /// What `factor` is multiplied by to give `product`.
    fn cofactor(&self, product: TensorId, factor: TensorId) -> Option<TensorId> {
        let &[a, b] = self.inputs_if_produced_by(product, Binary::Mul)? else { return None };
        either(a, b, |other, given| (given == factor).then_some(other))
    }

    fn mean_of(&self, id: TensorId) -> Option<(TensorId, AxisSet)> {
        match self.producer(id)? {
            (&Op::Reduce(Reduce { reduction: Reduction::Mean, axes, .. }), &[x]) => Some((x, axes)),
            _ => None,
        }
    }

    /// The value of a constant with one element, if broadcasting it adds no axis to `beside`.
    pub(super) fn scalar(&self, id: TensorId, beside: TensorId) -> Option<f32> {
        let [info, beside] = [id, beside].map(|id| self.graph.nodes[id.0].info);
        let first = self.graph.known(id)?.next()?;
        (info.elements() == 1 && info.rank() <= beside.rank()).then(|| first.float())
    }

    /// Lets what is added next carry the names of the layers between the norm's operands and `inputs`.
    fn inherit_layer_names(&mut self, inputs: &[TensorId], norm: &Norm) {
        let (mut replaced, mut pending) = (BTreeSet::new(), inputs.to_vec());
        while let Some(id) = pending.pop() {
            let is_operand = [Some(norm.x), norm.scale, norm.offset].contains(&Some(id));
            if let Some((_, inputs)) = self.producer(id).filter(|_| !is_operand && replaced.insert(id)) {
                pending.extend(inputs);
            }
        }
        let names = replaced.iter().map(|id| &*self.graph.nodes[id.0].layer);
        let layer = join_layers(names.chain([self.graph.current_layer()]));
        self.graph.layer(&layer);
    }
}

/// Matches the operands of a sum or a product in either order.
pub(super) fn either<T>(a: TensorId, b: TensorId, matches: impl Fn(TensorId, TensorId) -> Option<T>) -> Option<T> {
    matches(a, b).or_else(|| matches(b, a))
}
