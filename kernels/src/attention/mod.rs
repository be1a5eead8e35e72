//! Scaled dot-product attention, and the rotary embedding that comes before it.

mod launch;
mod rotary;

use bamako_core::{DataType, DeviceInfo, Position, Shape, TensorInfo};
pub use rotary::Rotary;
use rotary::Rotation;

use crate::{Error, Follows, Layer, Operand, Operator, Sink, Value, Variants, error::require, lowering::Lowering};

/// The host reference sums this many columns of the result at once.
const REFERENCE_COLUMNS: usize = 128;

/// `softmax(queries * keys^T * scale + mask) * values`, in one launch that never stores the scores.
///
/// The inputs are float queries, keys and values of `[batch, heads, positions, depth]`. The keys and the values may have
/// fewer heads, each of which then serves a run of the queries' heads, and the values may have another depth.
/// A mask may follow, which broadcasts to `[batch, heads, queries, keys]`. One of floats is added to the scores, and a
/// boolean one hides keys. A mask of `I32` is true where it is positive.
/// With [`Attention::rotary`], its cosines and sines come last.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attention {
    /// Multiplies the products.
    pub scale: f32,
    /// Makes each score `softcap * tanh(score / softcap)`, before the mask.
    pub softcap: Option<f32>,
    /// The queries are the last positions, and see no later key: query `i` sees those up to `i + keys - queries`.
    pub causal: bool,
    /// The value of a boolean mask that hides a key. It is `false` at first.
    pub hides_where: bool,
    /// The score of a key that a boolean mask hides. It is minus infinity at first.
    pub hidden_score: f32,
    /// That is added to the key's own score, and does not replace it.
    pub adds_hidden_score: bool,
    /// A query whose softmax is NaN, as when all its scores are minus infinity, gives zeros. It is `true` at first.
    pub zeroes_blind_queries: bool,
    /// Turns the queries while they are read, which saves a launch. The keys must have been turned before.
    pub rotary: Option<Rotary>,
}

impl Attention {
    /// Attention in which each query sees each key. The usual scale is `1 / sqrt(depth)`.
    pub const fn new(scale: f32) -> Self {
        Self {
            scale,
            softcap: None,
            causal: false,
            hides_where: false,
            hidden_score: f32::NEG_INFINITY,
            adds_hidden_score: false,
            zeroes_blind_queries: true,
            rotary: None,
        }
    }

    /// The same under the [causal](Attention::causal) rule.
    pub const fn causal(scale: f32) -> Self {
        Self { causal: true, ..Self::new(scale) }
    }

    fn tensors<'a>(&self, inputs: &[Operand<'a>]) -> Result<Tensors<'a>, Error> {
        let tables = if self.rotary.is_some() { 2 } else { 0 };
        let (own, tables) = inputs.split_at(inputs.len().saturating_sub(tables));
        let (&[queries, keys, values] | &[queries, keys, values, _]) = own else {
            return Err(Error::InputCount(inputs.len()));
        };
        require_floats(&own[..3])?;
        let [q, k, v] = [queries, keys, values].map(|tensor| tensor.info.shape());
        require([q, k, v].iter().all(|shape| shape.rank() == 4), "queries, keys and values must have 4 dimensions")?;
        require(q[0] == k[0] && q[0] == v[0], "queries, keys and values must have one batch")?;
        let divides = |heads: usize| q[1].is_multiple_of(heads);
        require(divides(k[1]) && divides(v[1]), "the heads of the keys and values must divide those of the queries")?;
        require(q[3] == k[3], "queries and keys must have one depth")?;
        require(k[2] == v[2], "there must be a value for each key")?;
        require(self.softcap.is_none_or(|cap| cap > 0.0 && cap.is_finite()), "a softcap must be positive")?;
        let stretch = |mask: &Operand<'a>| match mask.info.data_type() {
            DataType::F32 | DataType::F16 | DataType::Bool | DataType::I32 => {
                Ok(mask.with_info(mask.info.broadcast_to(&Shape::new(&[q[0], q[1], q[2], k[2]])?)?))
            }
            other => Err(Error::Type(other)),
        };
        let mask = own.get(3).map(stretch).transpose()?;
        let rotation = self.rotary.map(|rotary| rotary.rotation(queries, tables)).transpose()?;
        Ok(Tensors { queries, keys, values, mask, rotation })
    }

    /// What the softmax gets for the query in the row at `query`, and one key.
    fn score(&self, tensors: &Tensors, query: Position, key: usize) -> f64 {
        let (shape, mut at) = (tensors.queries.info.shape(), query);
        if self.causal && key + shape[2] > query[2] + tensors.keys.info.shape()[2] {
            return f64::NEG_INFINITY;
        }
        let mut product = 0.0;
        for element in 0..shape[3] {
            at[3] = element;
            let plain = || f64::from(tensors.queries.get(&at).float());
            let turned = tensors.rotation.as_ref().map_or_else(plain, |rotation| rotation.get(&at));
            product += turned * tensors.shared(&tensors.keys, &query, key, element);
        }
        let scaled = product * f64::from(self.scale);
        let score = self.softcap.map(f64::from).map_or(scaled, |cap| cap * libm::tanh(scaled / cap));
        at[3] = key;
        // The sum is rounded, so that a huge addend swallows the score as it does in a graph of floats.
        let plus = |addend: f32| f64::from(score as f32 + addend);
        match tensors.mask.map(|mask| mask.get(&at)) {
            Some(Value::Float(addend)) => plus(addend),
            Some(Value::Int(flag)) if (flag > 0) == self.hides_where => match self.adds_hidden_score {
                true => plus(self.hidden_score),
                false => self.hidden_score.into(),
            },
            _ => score,
        }
    }
}

/// The checked inputs. The mask is stretched over the scores.
struct Tensors<'a> {
    queries: Operand<'a>,
    keys: Operand<'a>,
    values: Operand<'a>,
    mask: Option<Operand<'a>>,
    rotation: Option<Rotation<'a>>,
}

impl Tensors<'_> {
    /// How many heads of the queries share one of `tensor`, which is the keys or the values.
    fn heads_per(&self, tensor: &Operand) -> usize {
        self.queries.info.shape()[1] / tensor.info.shape()[1].max(1)
    }

    /// An element of the keys or the values, in the head that serves `query`.
    fn shared(&self, tensor: &Operand, query: &Position, key: usize, element: usize) -> f64 {
        tensor.get(&[query[0], query[1] / self.heads_per(tensor), key, element]).float().into()
    }
}

fn require_floats(inputs: &[Operand]) -> Result<(), Error> {
    let other = inputs.iter().map(|input| input.info.data_type()).find(|data_type| !data_type.is_float());
    other.map_or(Ok(()), |data_type| Err(Error::Type(data_type)))
}

impl Operator for Attention {
    fn name(&self) -> &'static str {
        "attention"
    }

    fn infer(&self, inputs: &[Operand]) -> Result<TensorInfo, Error> {
        let Tensors { queries: Operand { info, .. }, values, .. } = self.tensors(inputs)?;
        let result = TensorInfo::new(&info.shape().with_extent(3, values.info.shape()[3])?, info.data_type())?;
        // The product that follows wants a position's heads side by side.
        Ok(result.with_layout(info.layout()).packed(&[0, 2, 1, 3])?)
    }

    fn reference(&self, inputs: &[Operand], result: &TensorInfo, sink: &mut Sink) -> Result<(), Error> {
        let tensors = self.tensors(inputs)?;
        let (keys, depth) = (tensors.keys.info.shape()[2], result.shape()[3]);
        for mut at in result.shape().with_extent(3, depth.div_ceil(REFERENCE_COLUMNS))?.positions() {
            let columns = at[3] * REFERENCE_COLUMNS..depth.min((at[3] + 1) * REFERENCE_COLUMNS);
            let scores = (0..keys).map(|key| self.score(&tensors, at, key));
            let largest = scores.clone().fold(f64::NEG_INFINITY, f64::max);
            let (mut total, mut sums) = (0.0, [0.0; REFERENCE_COLUMNS]);
            for (key, weight) in scores.map(|score| libm::exp(score - largest)).enumerate() {
                total += weight;
                for (sum, column) in sums.iter_mut().zip(columns.clone()) {
                    *sum += weight * tensors.shared(&tensors.values, &at, key, column);
                }
            }
            let is_zero = keys == 0 || total.is_nan() && self.zeroes_blind_queries;
            for (sum, column) in sums.into_iter().zip(columns) {
                at[3] = column;
                sink(&at, Value::Float(if is_zero { 0.0 } else { (sum / total) as f32 }));
            }
        }
        Ok(())
    }

    fn follows(&self) -> Follows {
        Follows::Inputs
    }

    fn lower(&self, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
        launch::lower(self, &self.tensors(layer.inputs)?, layer, lowering)
    }

    fn variants(&self, layer: &Layer, device: &DeviceInfo) -> Variants {
        self.tensors(layer.inputs).map(|tensors| launch::variants(&tensors, device)).unwrap_or_default()
    }

    fn operations(&self, inputs: &[Operand], result: &TensorInfo) -> u64 {
        let (shape, keys) = (result.shape(), inputs[1].info.shape());
        let factors = [2, shape[0], shape[1], shape[2], keys[2], keys[3] + shape[3]];
        factors.into_iter().fold(1, |product: u64, factor| product.saturating_mul(factor as u64))
    }
}
