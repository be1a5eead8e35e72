//! The rules of attention and rotary embedding. Their kernels follow the batch, the queries and the keys.

use bamako_kernels::{Attention, Rotary};

use super::{Extent, no_rule_for_lengths};
use crate::{Error, Graph, TensorId};

impl Graph {
    pub(super) fn attention_with_lengths(
        &mut self,
        attention: Attention,
        inputs: &[TensorId],
    ) -> Result<TensorId, Error> {
        let tables = inputs.len().saturating_sub(if attention.rotary.is_some() { 2 } else { 0 });
        if !(3..=4).contains(&tables) {
            // The operator says what is wrong.
            return self.add_at_bounds(attention.into(), inputs);
        }
        let [batch, heads, queries, _] = self.head_extents(inputs[0])?;
        let keys = self.head_extents(inputs[1])?[2];
        // The softmax must know where the keys end, and the causal rule where the queries do.
        if self.is_decided_by_data(keys) || attention.causal && self.is_decided_by_data(queries) {
            return Err(no_rule_for_lengths());
        }
        let mut operands = inputs.to_vec();
        for shared in &mut operands[1..3] {
            let [_, heads, _, depth] = self.head_extents(*shared)?;
            *shared = self.conform(*shared, &[batch, heads, keys, depth])?;
        }
        for mask in &mut operands[3..tables] {
            *mask = self.stretch_within(*mask, &[batch, heads, queries, keys])?;
        }
        for table in &mut operands[tables..] {
            *table = self.table_over(*table, &[batch, heads, queries])?;
        }
        self.add_keeping(attention.into(), &operands, &[batch, heads, queries])
    }

    pub(super) fn rotary_with_lengths(
        &mut self,
        rotary: Rotary,
        [x, cosines, sines]: [TensorId; 3],
    ) -> Result<TensorId, Error> {
        let extents = self.extents(x)?;
        let [rows @ .., Extent { length: None, .. }] = &extents[..] else { return Err(no_rule_for_lengths()) };
        let operands = [x, self.table_over(cosines, rows)?, self.table_over(sines, rows)?];
        self.add_giving(rotary.into(), &operands, &extents)
    }

    /// Those of `[batch, heads, positions, depth]`, where the heads and the depth are fixed.
    fn head_extents(&self, x: TensorId) -> Result<[Extent; 4], Error> {
        match self.extents(x)?[..] {
            [batch, heads, positions, depth] if heads.length.or(depth.length).is_none() => {
                Ok([batch, heads, positions, depth])
            }
            [_, _, _, _] => Err(no_rule_for_lengths()),
            _ => Err(Error::Invalid("queries, keys and values must have 4 dimensions".into())),
        }
    }

    /// Cosines or sines that broadcast to these rows.
    fn table_over(&mut self, table: TensorId, rows: &[Extent]) -> Result<TensorId, Error> {
        let entries = self.extents(table)?.pop().filter(|entries| entries.length.is_none());
        self.stretch_within(table, &[rows, &[entries.ok_or_else(no_rule_for_lengths)?]].concat())
    }

    fn stretch_within(&mut self, x: TensorId, whole: &[Extent]) -> Result<TensorId, Error> {
        if self.info(x)?.rank() > whole.len() {
            return Err(Error::Invalid(format!("an input must have at most {} dimensions", whole.len())));
        }
        self.stretch(x, whole)
    }
}
