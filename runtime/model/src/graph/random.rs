//! Random tensors, and the distributions that are built from them.

use bamako_core::{DataType, Shape};
use bamako_kernels::{ArgExtreme, Binary, Concat, Distribution, Op, Random, Unary, Value};

use super::{Graph, Source, TensorId};
use crate::Error;

/// What a graph's next random operator gets.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Generator {
    seed: u64,
    stream: u32,
}

impl Generator {
    /// Gives an operator the graph's seed, and a stream of its own.
    pub fn assign(&mut self, random: &mut Random) {
        (random.seed, random.stream) = (self.seed, self.stream);
        self.stream += 1;
    }
}

impl Graph {
    /// Random floats, which are independent of all others in the graph. A seed always gives the same ones.
    pub fn random(&mut self, distribution: Distribution, shape: &[usize]) -> Result<TensorId, Error> {
        let mut random = Random::new(distribution, Shape::new(shape)?);
        self.generator.assign(&mut random);
        let turns = match self.nesting.turns.clone()[..] {
            [] => self.values(&[1], DataType::I32, &[Value::Int(0)])?,
            [turn] => turn,
            ref turns => self.add(Concat::new(0), turns)?,
        };
        self.add(random, &[turns])
    }

    /// Sets the seed of runs on the host, and the one that a network starts with. It is 0 at first.
    /// [`Network::set_seed`](bamako::Network::set_seed) changes it from run to run.
    pub fn set_seed(&mut self, seed: u64) {
        self.generator.seed = seed;
        for node in &mut self.nodes {
            if let Source::Computed(Op::Random(random), _) = &mut node.source {
                random.seed = seed;
            }
        }
    }

    /// True with the probability that each element gives.
    pub(crate) fn bernoulli(&mut self, probabilities: TensorId) -> Result<TensorId, Error> {
        let unit = self.random(Distribution::UNIT, &self.info(probabilities)?.shape())?;
        let unit = self.with_extents(unit, &self.extents(probabilities)?)?;
        let probabilities = self.cast(probabilities, DataType::F32)?;
        self.add(Binary::Less, &[unit, probabilities])
    }

    /// For each row of unnormalised log-probabilities, so many indices of its classes.
    ///
    /// The largest logit after Gumbel noise is such a sample, which needs no exponential that could overflow.
    pub(crate) fn multinomial(&mut self, logits: TensorId, samples: usize) -> Result<TensorId, Error> {
        let [rows, classes] = *self.info(logits)?.shape() else {
            return Err(Error::Invalid("the log-probabilities must be a matrix".into()));
        };
        let mut noise = self.random(Distribution::UNIT, &[rows, samples, classes])?;
        for function in [Unary::Log, Unary::Neg, Unary::Log] {
            noise = self.add(function, &[noise])?;
        }
        let logits = self.cast(logits, DataType::F32)?;
        let logits = self.reshape(logits, &[rows, 1, classes])?;
        let scores = self.add(Binary::Sub, &[logits, noise])?;
        let best = self.add(ArgExtreme::new(2, true), &[scores])?;
        self.reshape(best, &[rows, samples])
    }
}
