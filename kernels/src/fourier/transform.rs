//! What both operators share: the checks and the host reference.

use core::f64::consts::TAU;

use bamako_core::{DataType, Position, TensorInfo};

use crate::{Error, Operand, Sink, Value, error::require};

/// The real and the imaginary part.
pub(super) type Complex = [f64; 2];

/// The transform of each signal along `axis` of the input. [`Fft`](super::Fft) explains the settings.
pub(super) struct Transform<'a> {
    pub input: Operand<'a>,
    /// A factor for each sample.
    pub window: Option<Operand<'a>>,
    pub axis: usize,
    pub length: usize,
    pub inverse: bool,
    pub one_sided: bool,
}

impl Transform<'_> {
    pub fn checked(self) -> Result<Self, Error> {
        let info = &self.input.info;
        if !info.data_type().is_float() {
            return Err(Error::Type(info.data_type()));
        }
        require(matches!(info.shape().last(), Some(1 | 2)), "the last axis must hold one real or two complex parts")?;
        require(self.axis < self.part_axis(), "a signal cannot lie along the last axis, which holds the parts")?;
        require(self.length > 0, "a transform's length must be positive")?;
        let fits = |window: Operand| window.info.shape() == [self.length] && window.info.data_type().is_float();
        require(self.window.is_none_or(fits), "the window must have a float for each sample of a frame")?;
        self.spectra().map(|_| self)
    }

    pub fn part_axis(&self) -> usize {
        self.input.info.rank() - 1
    }

    pub fn is_complex(&self) -> bool {
        self.input.info.shape()[self.part_axis()] == 2
    }

    /// Whether the input is half of a spectrum, whose signal is real.
    pub fn is_mirrored(&self) -> bool {
        self.inverse && self.one_sided
    }

    /// The values that the input has of each signal.
    pub fn given(&self) -> usize {
        self.input.info.shape()[self.axis]
    }

    /// The values that the result has of each.
    pub fn kept(&self) -> usize {
        if self.one_sided && !self.inverse { self.length / 2 + 1 } else { self.length }
    }

    /// What each result is multiplied by.
    pub fn scale(&self) -> f64 {
        if self.inverse { 1.0 / self.length as f64 } else { 1.0 }
    }

    /// Every signal's whole transform, as it lies between two passes.
    pub fn spectra(&self) -> Result<TensorInfo, Error> {
        let shape = self.input.info.shape().with_extent(self.part_axis(), 2)?.with_extent(self.axis, self.length)?;
        Ok(TensorInfo::new(&shape, DataType::F32)?)
    }

    pub fn result(&self) -> Result<TensorInfo, Error> {
        let (input, parts) = (&self.input.info, if self.is_mirrored() { 1 } else { 2 });
        let shape = input.shape().with_extent(self.part_axis(), parts)?.with_extent(self.axis, self.kept())?;
        Ok(TensorInfo::new(&shape, input.element())?.with_layout(input.layout()))
    }

    /// `step` of `steps` parts of a turn around the unit circle, in the transform's direction.
    pub fn root(&self, step: usize, steps: usize) -> Complex {
        let (sine, cosine) = libm::sincos(TAU * step as f64 / steps as f64);
        [cosine, if self.inverse { sine } else { -sine }]
    }

    /// Adds up the definition's terms for each result.
    pub fn reference(&self, result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let (part_axis, shape) = (self.part_axis(), result.shape());
        for mut position in shape.with_extent(part_axis, 1)?.positions() {
            let step = self.root(position[self.axis], self.length);
            let (mut sum, mut root) = ([0.0; 2], [1.0, 0.0]);
            for index in 0..self.length {
                let [real, imaginary] = product(self.value(position, index), root);
                (sum, root) = ([sum[0] + real, sum[1] + imaginary], product(root, step));
            }
            for (part, value) in sum.into_iter().enumerate().take(shape[part_axis]) {
                position[part_axis] = part;
                sink(&position, Value::Float((value * self.scale()) as f32));
            }
        }
        Ok(())
    }

    /// The value with this index in the signal that `position` lies on.
    fn value(&self, mut position: Position, index: usize) -> Complex {
        let is_reflection = self.is_mirrored() && index > self.length / 2;
        position[self.axis] = if is_reflection { self.length - index } else { index };
        if position[self.axis] >= self.given() {
            return [0.0; 2];
        }
        let factor = self.window.map_or(1.0, |window| f64::from(window.get(&[index]).float()));
        let real = f64::from(self.input.get(&position).float());
        position[self.part_axis()] = 1;
        let imaginary = if self.is_complex() { f64::from(self.input.get(&position).float()) } else { 0.0 };
        [real * factor, if is_reflection { -imaginary } else { imaginary } * factor]
    }
}

fn product([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}
