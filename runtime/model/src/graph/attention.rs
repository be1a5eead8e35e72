//! The layers of a transformer.

use bamako_kernels::{Attention, AxisSet, Binary, Normalization, Normalize, Rotary};

use super::{Extent, Graph, TensorId};
use crate::Error;

impl Graph {
    /// [`Attention`] over queries, keys and values of `[batch, heads, positions, depth]`. The keys and values may have
    /// fewer heads. A mask of floats is added to the scores, and a boolean one is true where a key can be seen.
    ///
    /// ```
    /// use bamako_model::{DataType, Graph, Layout, kernels::{Attention, Rotary}};
    ///
    /// let mut graph = Graph::new(Layout::Nchw);
    /// let x = graph.input("x", &[1, 5, 32], DataType::F32)?;
    /// let cosines = graph.input("cosines", &[5, 4], DataType::F32)?;
    /// let sines = graph.input("sines", &[5, 4], DataType::F32)?;
    /// let weight = graph.floats(&[32], &[1.0; 32])?;
    ///
    /// let normal = graph.rms_norm(x, weight, 1e-5)?;
    /// let heads = graph.split_heads(normal, 4)?;
    /// let turned = graph.rotary_embedding(Rotary::halves(8), heads, cosines, sines)?;
    /// let mixed = graph.attention(Attention::causal(8f32.sqrt().recip()), [turned, turned, heads], None)?;
    /// let y = graph.join_heads(mixed)?;
    /// assert_eq!(graph.info(y)?.shape(), [1, 5, 32]);
    /// # Ok::<(), bamako_model::Error>(())
    /// ```
    pub fn attention(
        &mut self,
        attention: Attention,
        [queries, keys, values]: [TensorId; 3],
        mask: Option<TensorId>,
    ) -> Result<TensorId, Error> {
        self.add(attention, &[queries, keys, values].into_iter().chain(mask).collect::<Vec<_>>())
    }

    /// [`Rotary`] position embedding along the last axis of `x`. For heads of `[batch, heads, positions, depth]`, the
    /// tables are usually `[positions, depth / 2]`. Compiling moves that of the queries into the attention behind it.
    pub fn rotary_embedding(
        &mut self,
        rotary: Rotary,
        x: TensorId,
        cosines: TensorId,
        sines: TensorId,
    ) -> Result<TensorId, Error> {
        self.add(rotary, &[x, cosines, sines])
    }

    /// `x / sqrt(mean(x^2) + epsilon) * weight` along the last axis, in one launch.
    pub fn rms_norm(&mut self, x: TensorId, weight: TensorId, epsilon: f32) -> Result<TensorId, Error> {
        let row = AxisSet::new([self.info(x)?.shape().axis(-1)?]);
        let normal = self.add(Normalize::new(Normalization::RootMeanSquare, row, epsilon), &[x])?;
        self.add(Binary::Mul, &[normal, weight])
    }

    /// `[batch, positions, heads * depth]` as `[batch, heads, positions, depth]`. It takes no launch.
    pub fn split_heads(&mut self, x: TensorId, heads: usize) -> Result<TensorId, Error> {
        let split = match self.extents(x)?[..] {
            [batch, positions, Extent { bound, length: None }] if heads > 0 && bound.is_multiple_of(heads) => {
                self.regroup(x, &[batch, positions, Extent::fixed(heads), Extent::fixed(bound / heads)])?
            }
            _ => return Err(Error::Invalid(format!("{} cannot be split into {heads} heads", self.info(x)?.shape()))),
        };
        self.transpose(split, &[0, 2, 1, 3])
    }

    /// Undoes [`Graph::split_heads`].
    pub fn join_heads(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let [batch, Extent { bound: heads, length: None }, positions, Extent { bound: depth, length: None }] =
            self.extents(x)?[..]
        else {
            return Err(Error::Invalid(format!("{} is not [batch, heads, positions, depth]", self.info(x)?.shape())));
        };
        let x = self.transpose(x, &[0, 2, 1, 3])?;
        self.regroup(x, &[batch, positions, Extent::fixed(heads * depth)])
    }

    /// A reshape that says where the lengths go, if `x` has any.
    pub(crate) fn regroup(&mut self, x: TensorId, extents: &[Extent]) -> Result<TensorId, Error> {
        match self.has_lengths(x) {
            true => self.reshape_to(x, &extents.iter().copied().map(Some).collect::<Vec<_>>()),
            false => self.reshape(x, &extents.iter().map(|extent| extent.bound).collect::<Vec<_>>()),
        }
    }
}
