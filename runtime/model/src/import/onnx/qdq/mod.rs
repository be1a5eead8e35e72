//! Runs the operators between `DequantizeLinear` and `QuantizeLinear` on the integers.
//!
//! Dequantizing is put off. A node that has an integer kernel takes the integers, and leaves its result as if it were
//! dequantized, so that the `QuantizeLinear` behind it has nothing to do. Any other node gets floats.

mod lookahead;
mod movement;

use bamako_core::{DataType, Element};
use bamako_kernels::{self as kernels, Binary, Elementwise, Formula, Rounding};

use super::{Node, Value, operators::Mapping};
use crate::{Error, Graph, TensorId, graph::column};

/// The share of an output step by which rounding may move a bias.
const BIAS_TOLERANCE: f64 = 1.0 / 16.0;

/// Real numbers, held as integers.
#[derive(Clone, Copy)]
pub struct Quantized {
    /// It carries the zero point, and the scale if there is only one.
    pub integers: TensorId,
    /// An axis, and the scales along it.
    pub channels: Option<(usize, TensorId)>,
    pub real: DataType,
}

impl Quantized {
    pub fn dequantize(self, graph: &mut Graph) -> Result<TensorId, Error> {
        let convert = |to| Elementwise::giving(Formula::Convert(Rounding::Even), to);
        let Some((axis, scales)) = self.channels else { return graph.add(convert(self.real), &[self.integers]) };
        let steps = graph.add(convert(DataType::F32), &[self.integers])?;
        let shape = column(graph.info(scales)?.elements(), graph.info(steps)?.rank() - axis - 1);
        let scales = graph.reshape(scales, &shape)?;
        graph.add(Elementwise::giving(Binary::Mul, self.real), &[steps, scales])
    }
}

impl Node<'_, '_> {
    /// Adds the node on integers, and returns whether that was possible.
    pub(super) fn add_quantized(&mut self, mapping: Mapping) -> Result<bool, Error> {
        let operator = &*self.source.op_type;
        if operator == "DequantizeLinear" {
            let Some(quantized) = self.deferred_dequantize()? else { return Ok(false) };
            self.define(0, Value::Dequantized(quantized, None));
            return Ok(true);
        }
        let Some(x) = self.quantized(0).filter(|x| x.channels.is_none()) else { return self.move_stored(mapping) };
        let element = self.info(x.integers)?.element();
        let operands = match operator {
            _ if element.data_type().size() != 1 => None,
            "QuantizeLinear" if self.quantized_type(self.source)? == Some(element) => {
                self.attributes.ignore(&["axis", "saturate", "output_dtype", "block_size", "precision"]);
                return self.set_output(0, x.integers).map(|()| true);
            }
            _ if operator == "Relu" || self.only_moves_values() => Some(vec![x.integers]),
            "Clip" if self.has_constant_bounds(self.source)? && self.consumer_quantization()? == Some(element) => {
                Some(vec![x.integers])
            }
            "Concat" => self.parts_on_one_scale(element)?,
            "Add" | "Sub" | "Mul" => {
                self.quantized_result = self.consumer_quantization()?;
                self.quantized_result.and(self.all_quantized(|other| other.data_type().size() == 1))
            }
            "Conv" | "Gemm" | "MatMul" => self.weighted_operands(x.integers)?,
            _ => None,
        };
        let Some(operands) = operands else {
            (self.quantized_result, self.filter_scales) = (None, None);
            return Ok(false);
        };
        let integers = self.map_with(mapping, &operands)?;
        self.define(0, Value::Dequantized(Quantized { integers, ..x }, None));
        for (output, name) in self.source.output.iter().enumerate().filter(|_| operator == "Split") {
            if let Some(&Value::Tensor(integers)) = self.importer.values.get(&**name) {
                self.define(output, Value::Dequantized(Quantized { integers, ..x }, None));
            }
        }
        Ok(true)
    }

    /// Runs the mapping with `operands` in place of the first inputs.
    fn map_with(&mut self, mapping: Mapping, operands: &[TensorId]) -> Result<TensorId, Error> {
        let count = self.source.input.len();
        let input = |index| operands.get(index).map_or_else(|| self.read(index), |&operand| Ok(Some(operand)));
        self.inputs = (0..count).map(input).collect::<Result<_, _>>()?;
        mapping(self)
    }

    /// What a `DequantizeLinear` stands for, if an integer kernel could use it.
    fn deferred_dequantize(&mut self) -> Result<Option<Quantized>, Error> {
        let name = self.source.input.first().filter(|_| !self.is_4bit(0));
        let (Some(name), Some(scales)) = (name, self.read(1)?) else { return Ok(None) };
        let (Some(x), zeros) = (self.importer.tensor(name)?, self.read(2)?) else { return Ok(None) };
        let axis = self.attributes.int("axis").unwrap_or(1);
        if self.attributes.flag("block_size", false) || self.attributes.flag("output_dtype", false) {
            return Ok(None);
        }
        self.as_quantized(x, scales, zeros, axis)
    }

    /// `x` with constant scales, and zero points that are all the same.
    pub fn as_quantized(
        &mut self,
        x: TensorId,
        scales: TensorId,
        zeros: Option<TensorId>,
        axis: i64,
    ) -> Result<Option<Quantized>, Error> {
        let (info, shape, real) = (self.info(x)?, self.shape(scales)?, self.data_type(scales)?);
        let axis = info.shape().axis(axis).ok().filter(|&axis| shape == [info.shape()[axis]] && shape.elements() > 1);
        if !real.is_float() || shape.elements() != 1 && (axis.is_none() || !self.is_constant(x)) {
            return Ok(None);
        }
        let zero = zeros.map_or(Some(0), |zeros| self.uniform(zeros).map(|zero| zero.int() as i32));
        let valid = |scale: f32| Element::quantized(info.data_type(), scale, zero?).ok();
        let element = match axis {
            Some(_) => {
                self.short_list(scales).filter(|all| all.iter().all(|it| valid(it.float()).is_some())).and(valid(1.0))
            }
            None => self.uniform(scales).and_then(|scale| valid(scale.float())),
        };
        let Some(element) = element else { return Ok(None) };
        Ok(Some(Quantized { integers: self.cast(x, element)?, channels: axis.map(|axis| (axis, scales)), real }))
    }

    /// The integer operands of a node with weights, which also sets its result's type and its filter's scales.
    fn weighted_operands(&mut self, x: TensorId) -> Result<Option<Vec<TensorId>>, Error> {
        let Some(filter) = self.quantized(1).filter(|filter| self.is_constant(filter.integers)) else {
            return Ok(None);
        };
        let info = self.info(filter.integers)?;
        let is_conv = self.source.op_type == "Conv";
        let axis = usize::from(!is_conv && !self.attributes.flag("transB", false));
        let scaled =
            ["alpha", "beta"].iter().any(|name| self.attributes.float(name).is_some_and(|factor| factor != 1.0));
        let fits = (info.rank() == 2 || is_conv && info.rank() > 2) && info.data_type().size() == 1;
        if scaled || !fits || filter.channels.is_some_and(|(along, _)| along != axis) {
            return Ok(None);
        }
        (self.quantized_result, self.filter_scales) =
            (self.consumer_quantization()?, filter.channels.map(|(_, scales)| scales));
        let mut operands = vec![x, filter.integers];
        if let Some(bias) = self.read(2)? {
            let Some(bias) = self.integer_bias(bias, x, filter.integers, info.shape()[axis])? else { return Ok(None) };
            operands.push(bias);
        }
        Ok(self.quantized_result.map(|_| operands))
    }

    /// A real bias in the steps of the integer sums, whatever scale it was stored with. There is none if those steps
    /// are too fine to count it in, or so coarse that the result would show its rounding.
    fn integer_bias(
        &mut self,
        bias: TensorId,
        x: TensorId,
        filter: TensorId,
        outputs: usize,
    ) -> Result<Option<TensorId>, Error> {
        let Some(reals) = self.short_list(bias).filter(|reals| reals.len() == outputs) else { return Ok(None) };
        let scale = |tensor| Ok::<_, Error>(self.info(tensor)?.quantization().map_or(1.0, |it| f64::from(it.scale)));
        let (step, scales) =
            (scale(x)? * scale(filter)?, self.filter_scales.and_then(|scales| self.short_list(scales)));
        if scales.is_some() != self.filter_scales.is_some() {
            return Ok(None);
        }
        let result_step = self.quantized_result.and_then(|it| it.quantization()).map_or(1.0, |it| f64::from(it.scale));
        let steps = reals.iter().enumerate().map(|(channel, real)| {
            let step = step * scales.as_ref().map_or(1.0, |scales| scales[channel].float().into());
            let steps = (f64::from(real.float()) / step).round();
            let is_precise = (steps * step - f64::from(real.float())).abs() <= BIAS_TOLERANCE * result_step;
            (is_precise && steps.abs() < f64::from(1 << 30)).then_some(kernels::Value::Int(steps as i64))
        });
        let is_row = self.shape(bias)?.last() == Some(&outputs);
        let steps = steps.collect::<Option<Vec<_>>>().filter(|_| is_row);
        steps.map(|steps| self.graph().values(&[outputs], DataType::I32, &steps)).transpose()
    }

    fn quantized(&self, index: usize) -> Option<Quantized> {
        let value = self.importer.values.get(&**self.source.input.get(index)?)?;
        if let Value::Dequantized(quantized, _) = value { Some(*quantized) } else { None }
    }

    fn all_quantized(&self, accepts: impl Fn(Element) -> bool) -> Option<Vec<TensorId>> {
        let integers = |index| {
            let Quantized { integers, channels, .. } = self.quantized(index)?;
            (channels.is_none() && accepts(self.info(integers).ok()?.element())).then_some(integers)
        };
        (0..self.source.input.len()).map(integers).collect()
    }
}
