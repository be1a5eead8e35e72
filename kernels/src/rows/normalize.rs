use bamako_core::{DataType, TensorInfo};

use super::{AxisSet, MOST_PASSES, Rows};
use crate::{Error, Follows, Layer, Operand, Operator, Sink, Value, lowering::Lowering, operand::exactly};

/// Softmax over the elements along some axes. A quantized input gives `F32`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Softmax {
    /// The axes of a row.
    pub axes: AxisSet,
    /// Multiplies the input.
    pub beta: f32,
    /// Gives the logarithm.
    pub logarithm: bool,
}

impl Softmax {
    /// Plain softmax along one axis.
    pub fn along(axis: usize) -> Self {
        Self { axes: AxisSet::new([axis]), beta: 1.0, logarithm: false }
    }

    /// What multiplies the differences of stored values. A zero point cancels out of them.
    fn factor(&self, input: &Operand) -> f32 {
        self.beta * input.quantization().scale
    }
}

impl Operator for Softmax {
    fn name(&self) -> &'static str {
        "softmax"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let [Operand { info, .. }] = exactly(inputs)?;
        let bytes = info.quantization().is_some() && info.data_type().size() == 1;
        like_input(
            &[if bytes { info.packed(&info.axis_order())?.with_element(DataType::F32)? } else { *info }.into()],
            self.axes,
        )
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        for (_, positions) in Rows::new(&inputs[0].info, self.axes)?.each()? {
            let row = || positions().map(|position| f64::from(inputs[0].get(&position).float()));
            let largest = row().fold(f64::NEG_INFINITY, f64::max);
            let exponents = || row().map(|x| f64::from(self.factor(&inputs[0])) * (x - largest));
            let sum: f64 = exponents().map(libm::exp).sum();
            for (position, exponent) in positions().zip(exponents()) {
                let value = if self.logarithm { exponent - libm::log(sum) } else { libm::exp(exponent) / sum };
                sink(&position, Value::Float(value as f32));
            }
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let rows = Rows::new(&layer.inputs[0].info, self.axes)?;
        let mut launch = rows.launch(
            "softmax",
            &[include_str!("rows.cl"), include_str!("softmax.cl")],
            layer,
            true,
            lowering.variant,
        )?;
        launch.flag("LOGARITHM", self.logarithm);
        rows.emit(&launch, self.factor(&layer.inputs[0]), MOST_PASSES, lowering)
    }

    fn works_in_place(&self) -> bool {
        true
    }
}

/// What a row is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Normalization {
    /// `(x - mean) / sqrt(variance + epsilon)`: layer and instance normalisation, before their scale and bias.
    Standard,
    /// `x / max(sqrt(sum of squares), epsilon)`.
    L2,
    /// `x / sqrt(mean of squares + epsilon)`: RMS normalisation, before its scale.
    RootMeanSquare,
}

/// Normalisation of floats, over the elements along some axes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Normalize {
    /// What a row is divided by.
    pub normalization: Normalization,
    /// The axes of a row.
    pub axes: AxisSet,
    /// Keeps the divisor above 0.
    pub epsilon: f32,
}

impl Normalize {
    /// Normalises the rows that `axes` span.
    pub const fn new(normalization: Normalization, axes: AxisSet, epsilon: f32) -> Self {
        Self { normalization, axes, epsilon }
    }
}

impl Operator for Normalize {
    fn name(&self) -> &'static str {
        "normalize"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        like_input(inputs, self.axes)
    }

    fn reference(&self, inputs: &[Operand], _: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let rows = Rows::new(&inputs[0].info, self.axes)?;
        let (length, epsilon) = (rows.squashed(false)?.elements() as f64, f64::from(self.epsilon));
        let centred = self.normalization == Normalization::Standard;
        for (_, positions) in rows.each()? {
            let row = || positions().map(|position| f64::from(inputs[0].get(&position).float()));
            let mean = if centred { row().sum::<f64>() / length } else { 0.0 };
            let squares: f64 = row().map(|x| (x - mean) * (x - mean)).sum();
            let size = match self.normalization {
                Normalization::L2 => libm::sqrt(squares).max(epsilon),
                _ => libm::sqrt(squares / length + epsilon),
            };
            positions().zip(row()).for_each(|(position, x)| sink(&position, Value::Float(((x - mean) / size) as f32)));
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        let rows = Rows::new(&layer.inputs[0].info, self.axes)?;
        let files = &[include_str!("rows.cl"), include_str!("normalize.cl")];
        let mut launch = rows.launch("normalize_rows", files, layer, true, lowering.variant)?;
        launch.flag("CENTRED", self.normalization == Normalization::Standard);
        launch.flag("UNIT_LENGTH", self.normalization == Normalization::L2);
        rows.emit(&launch, self.epsilon, MOST_PASSES, lowering)
    }

    fn works_in_place(&self) -> bool {
        true
    }
}

fn like_input(inputs: &[Operand], axes: AxisSet) -> Result<TensorInfo, Error> {
    let [Operand { info, .. }] = exactly(inputs)?;
    Rows::new(info, axes)?;
    if info.data_type().is_float() { Ok(info.packed(&info.axis_order())?) } else { Err(Error::Type(info.data_type())) }
}
