//! Axes whose lengths are known only at run time. `docs/sizes.md` describes the design.
//!
//! Such an axis has a *bound*, which is its extent in the tensor's description, and a *length*, which is an `I32`
//! scalar of the graph like any other. The elements past the length are *padding*. [`Graph::add`] hands each operator
//! that meets a length to its rule in `rules.rs`, which keeps padding out of the result by masking or gathering, or
//! else refuses it. What comes out is an ordinary graph over the bounds. A length that the caller decides needs no mask,
//! since kernels follow it themselves: each node lists those of its axes, and `dimensions.rs` has the rest.
//!
//! `symbols.rs` finds the bounds of computed lengths, and which lengths are equal. Where it finds none, `intervals.rs`
//! tries. `report.rs` gathers the outputs' lengths and the checks of a run into one last output. The other files hold
//! the operators that make or change lengths.

mod attention;
mod concat;
mod dimensions;
mod intervals;
mod pad;
mod reductions;
mod report;
mod reshape;
mod resize;
mod rules;
mod scatter;
mod selection;
mod signals;
mod slices;
mod symbols;
mod terms;
mod unique;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

use bamako_core::{DataType, Shape, size::Lengths};
use bamako_kernels::{Binary, Concat, Formula, Gather, Value, View};
pub(crate) use dimensions::Dimensions;
pub(crate) use report::Report;
#[cfg(any(feature = "onnx", feature = "tflite"))]
pub(crate) use {resize::Resized, slices::Span};

use self::{
    report::Check,
    symbols::{Symbols, Term},
};
use super::{Graph, Source, TensorId};
use crate::{Error, import::unsupported};

/// A bound above this only reflects the range of a type, so the model gives none.
const LARGEST_BOUND: i128 = 1 << 28;

/// The size of one axis, which is either a number or a [dimension](Graph::dimension) that a run decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// At least 2 if there is a length, so that an axis of 1 always broadcasts and can always be dropped.
    pub(crate) bound: usize,
    /// From 0 to the bound, whatever the run's inputs are. Without one, the axis always has the bound.
    pub(crate) length: Option<TensorId>,
}

impl Extent {
    pub(crate) const ONE: Self = Self::fixed(1);

    pub(crate) const fn fixed(bound: usize) -> Self {
        Self { bound, length: None }
    }
}

impl From<usize> for Extent {
    fn from(size: usize) -> Self {
        Self::fixed(size)
    }
}

/// What a graph knows about lengths while it is built.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sizes {
    /// The bound of a length for which the model gives none.
    pub max_length: Option<usize>,
    /// Of the tensors that have any length.
    extents: BTreeMap<TensorId, Vec<Extent>>,
    /// Lengths that are provably equal are one tensor, so that rules can tell by comparing.
    by_value: BTreeMap<Term, Extent>,
    lengths: BTreeSet<TensorId>,
    /// The true positions of each mask, since exporters ask for them once for each tensor that they select from.
    selections: BTreeMap<TensorId, TensorId>,
    /// For each dimension of state, its extent after a run.
    pub next_extents: BTreeMap<usize, Extent>,
    symbols: Symbols,
    checks: Vec<Check>,
}

impl Sizes {
    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty() && self.checks.is_empty()
    }
}

/// What rules reuse of a graph, as it was before a branch or a loop.
pub(crate) struct Scope {
    by_value: BTreeMap<Term, Extent>,
    selections: BTreeMap<TensorId, TensorId>,
}

/// The refusal of something that has no rule for lengths.
pub(crate) fn no_rule_for_lengths() -> Error {
    unsupported("an input has a run-time length, which this operator does not support there")
}

impl Graph {
    pub(crate) fn open_scope(&self) -> Scope {
        Scope { by_value: self.sizes.by_value.clone(), selections: self.sizes.selections.clone() }
    }

    /// Forgets the lengths that the device has computed since, which it does only in some runs.
    pub(crate) fn close_scope(&mut self, scope: &Scope) {
        let is_table =
            |extent: &Extent| extent.length.is_some_and(|id| matches!(self.nodes[id.0].source, Source::Sizes(_)));
        self.sizes.by_value.retain(|term, extent| scope.by_value.contains_key(term) || is_table(extent));
        self.sizes.selections.clone_from(&scope.selections);
    }

    pub(crate) fn has_lengths(&self, x: TensorId) -> bool {
        self.sizes.extents.contains_key(&x)
    }

    /// Whether it has lengths, is one, or is computed from dimensions.
    pub(crate) fn is_sized_at_run_time(&self, x: TensorId) -> bool {
        self.has_lengths(x) || self.sizes.lengths.contains(&x) || matches!(self.nodes[x.0].source, Source::Sizes(_))
    }

    /// The size of each axis of a tensor.
    pub fn extents(&self, x: TensorId) -> Result<Vec<Extent>, Error> {
        let fixed = || Ok(self.info(x)?.shape().iter().map(|&extent| Extent::fixed(extent)).collect());
        self.sizes.extents.get(&x).cloned().map_or_else(fixed, Ok)
    }

    pub(crate) fn extent(&self, x: TensorId, axis: usize) -> Result<Extent, Error> {
        self.info(x)?.shape().extent(axis)?;
        Ok(self.extents(x)?[axis])
    }

    /// The present length of an axis, as an `I32` scalar.
    pub fn length(&mut self, extent: Extent) -> Result<TensorId, Error> {
        extent.length.map_or_else(|| self.int(extent.bound as i64), Ok)
    }

    /// Present lengths as an `I32` vector.
    pub(crate) fn lengths(&mut self, extents: &[Extent]) -> Result<TensorId, Error> {
        let lengths = extents.iter().map(|&extent| self.length(extent)).collect::<Result<Vec<_>, _>>()?;
        self.stack(&lengths)
    }

    /// The number of elements as an `I32` scalar.
    pub(crate) fn element_count(&mut self, extents: &[Extent]) -> Result<TensorId, Error> {
        extents.iter().try_fold(self.int(1)?, |count, &extent| {
            let length = self.length(extent)?;
            self.add(Binary::Mul, &[count, length])
        })
    }

    /// An axis whose length is an integer that the graph computes, with the bound that follows from how it does.
    pub(crate) fn computed_extent(&mut self, length: TensorId) -> Result<Extent, Error> {
        match self.symbol(length)?.high {
            high if high <= LARGEST_BOUND => self.bounded_extent(length, high.max(0) as usize),
            _ => self.extent_within_max_length(length),
        }
    }

    fn extent_within_max_length(&mut self, length: TensorId) -> Result<Extent, Error> {
        if let Some(bound) = self.sizes.max_length.is_none().then(|| self.estimate_bound(length)).flatten() {
            return self.bounded_extent(length, bound);
        }
        let reason = "a length is computed from data, and the model gives no bound; give `max_length` (--max-length)";
        let bound = self.sizes.max_length.ok_or_else(|| unsupported(reason))?;
        self.checked_extent(length, bound.min(LARGEST_BOUND as usize), "; raise `max_length` (--max-length)")
    }

    /// The same with a given bound. A run in which the length is negative or above the bound fails.
    pub(crate) fn bounded_extent(&mut self, length: TensorId, bound: usize) -> Result<Extent, Error> {
        self.checked_extent(length, bound, "")
    }

    fn checked_extent(&mut self, length: TensorId, bound: usize, advice: &str) -> Result<Extent, Error> {
        let length = self.reshape(length, &[])?;
        let is_negative = self.with_integer(Binary::Less, length, 0)?;
        self.fail_if(is_negative, "a length is negative")?;
        let is_long = self.with_integer(Binary::Greater, length, bound as i64)?;
        self.fail_if(is_long, &format!("a length is above its bound of {bound}{advice}"))?;
        let length = self.clamped(length, 0, bound as i64)?;
        let symbol = self.symbol(length)?;
        if let Some(value) = symbol.exact() {
            return Ok(Extent::fixed(value as usize));
        }
        let new = Extent { bound: (symbol.high as usize).max(2), length: Some(length) };
        self.sizes.lengths.insert(length);
        Ok(*self.sizes.by_value.entry(symbol.term).or_insert(new))
    }

    /// The whole of `x` with its padding, as a tensor of fixed size.
    pub(crate) fn padded(&mut self, x: TensorId) -> Result<TensorId, Error> {
        if self.has_lengths(x) { self.alias(x) } else { Ok(x) }
    }

    /// The first elements of `x` along each axis, as a tensor of these extents. Where `x` is shorter, padding is added.
    pub(crate) fn with_extents(&mut self, x: TensorId, extents: &[Extent]) -> Result<TensorId, Error> {
        if self.extents(x)? == extents {
            return Ok(x);
        }
        let mut x = self.padded(x)?;
        for (axis, &Extent { bound, .. }) in extents.iter().enumerate() {
            let info = self.info(x)?;
            x = match info.shape().extent(axis)? {
                extent if extent == bound => x,
                extent if extent > bound => self.narrow(x, axis, 0..bound)?,
                _ => {
                    let positions = self.iota(bound, 0, DataType::I32)?;
                    self.gather_padded(x, axis, positions)?
                }
            };
        }
        let x = self.alias(x)?;
        self.set_extents(x, extents)
    }

    /// Picks from the whole of `x` by a vector of fixed size. An empty `x` gives zeros.
    fn gather_padded(&mut self, x: TensorId, axis: usize, positions: TensorId) -> Result<TensorId, Error> {
        let info = self.info(x)?;
        if info.elements() > 0 {
            return self.add_at_bounds(Gather::along(axis).into(), &[x, positions]);
        }
        let shape = info.shape().with_extent(axis, self.info(positions)?.elements())?;
        let zero = self.values(&[], info.element(), &[Value::Int(0)])?;
        self.add(View::Broadcast(shape), &[zero])
    }

    /// Gives lengths to a tensor that has just been made at their bounds.
    pub(in crate::graph) fn set_extents(&mut self, x: TensorId, extents: &[Extent]) -> Result<TensorId, Error> {
        if extents.iter().all(|extent| extent.length.is_none()) {
            return Ok(x);
        }
        // Importers read a constant whole, so one must never have padding.
        let x = if self.is_constant(x) { self.alias(x)? } else { x };
        let terms: Vec<_> = extents.iter().map(|&extent| self.term_of(extent)).collect();
        self.nodes[x.0].lengths = Lengths::from_fn(|axis| *terms.get(axis)?);
        self.sizes.extents.insert(x, extents.into());
        Ok(x)
    }

    /// A new tensor with the same elements and no lengths, which is never folded.
    fn alias(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let info = self.info(x)?.contiguous()?;
        self.push(info, Source::Computed(View::Reshape(info.shape()).into(), vec![x]))
    }

    fn int(&mut self, value: i64) -> Result<TensorId, Error> {
        self.scalar(DataType::I32, Value::Int(value))
    }

    /// `function(x, value)`, with the value in the type of `x`.
    pub(crate) fn with_integer(&mut self, function: Binary, x: TensorId, value: i64) -> Result<TensorId, Error> {
        let result = self.with_int(function, x, value)?;
        // A clamp that cannot act, or a step of 1, then costs no launch.
        let terms = [x, result].map(|x| self.symbol(x).ok().map(|symbol| symbol.term));
        Ok(if terms[0].is_some() && terms[0] == terms[1] && self.info(x)? == self.info(result)? { x } else { result })
    }

    /// Integers of any width, brought into a range and then into `I32`.
    pub(crate) fn clamped(&mut self, x: TensorId, low: i64, high: i64) -> Result<TensorId, Error> {
        let x = if self.info(x)?.data_type() == DataType::I64 { x } else { self.cast(x, DataType::I32)? };
        let above = self.with_integer(Binary::Max, x, low)?;
        let within = self.with_integer(Binary::Min, above, high)?;
        self.cast(within, DataType::I32)
    }

    /// Positions in which a negative one counts from the end of `length`.
    fn count_from_end(&mut self, positions: TensorId, length: TensorId) -> Result<TensorId, Error> {
        let is_negative = self.with_integer(Binary::Less, positions, 0)?;
        let wrapped = self.add(Binary::Add, &[positions, length])?;
        self.add(Formula::Select, &[is_negative, wrapped, positions])
    }

    /// `I32` scalars as a vector.
    fn stack(&mut self, scalars: &[TensorId]) -> Result<TensorId, Error> {
        let parts = scalars.iter().map(|&scalar| self.reshape(scalar, &[1])).collect::<Result<Vec<_>, _>>()?;
        if parts.is_empty() { self.values(&[0], DataType::I32, &[]) } else { self.add(Concat::new(0), &parts) }
    }
}

pub(super) fn bounds(extents: &[Extent]) -> Result<Shape, Error> {
    Ok(Shape::collect(extents.iter().map(|extent| extent.bound))?)
}
