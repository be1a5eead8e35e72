//! Reshaping and repeating to extents that a run decides.

use bamako_core::{DataType, Shape};
use bamako_kernels::{Binary, Formula, View};

use super::{Extent, bounds, no_rule_for_lengths, symbols::Term};
use crate::{Error, Graph, TensorId};

/// The extents with each stretch of fixed axes merged.
fn merged(extents: &[Extent]) -> Vec<Extent> {
    let mut merged: Vec<Extent> = Vec::new();
    for &extent in extents.iter().filter(|&&extent| extent != Extent::ONE) {
        match merged.last_mut() {
            Some(last) if last.length.or(extent.length).is_none() => {
                last.bound = last.bound.saturating_mul(extent.bound)
            }
            _ => merged.push(extent),
        }
    }
    merged
}

/// Whether all padding comes after all true elements.
fn is_dense(extents: &[Extent]) -> bool {
    merged(extents).iter().skip(1).all(|extent| extent.length.is_none())
}

/// Both lists without the lengths that they share.
fn cancelled(a: &[Extent], b: &[Extent]) -> [Vec<Extent>; 2] {
    let (mut a, mut b) = (a.to_vec(), b.to_vec());
    a.retain(|own| {
        let shared = b.iter().position(|other| other == own && own.length.is_some());
        shared.map(|index| b.remove(index)).is_none()
    });
    [a, b]
}

impl Graph {
    /// `x` under a shape at the bounds. That says where a length goes only if its axis stays whole, alone or merged with
    /// its neighbours.
    pub(super) fn reshape_with_lengths(&mut self, x: TensorId, shape: Shape) -> Result<TensorId, Error> {
        let (own, own_shape) = (self.extents(x)?, self.info(x)?.shape());
        // The products of the axes before an axis, without and with itself.
        let span = |shape: &Shape, axis: usize| [axis, axis + 1].map(|end| shape[..end].iter().product::<usize>());
        let mut wanted: Vec<_> = shape.iter().map(|&bound| Extent::fixed(bound)).collect();
        for axis in (0..own.len()).filter(|&axis| own[axis].length.is_some()) {
            let [start, end] = span(&own_shape, axis);
            let is_same = |&at: &usize| shape[at] == own[axis].bound && span(&shape, at)[0] == start;
            if let Some(at) = (0..shape.rank()).find(is_same) {
                wanted[at] = own[axis];
                continue;
            }
            let covers = |&at: &usize| span(&shape, at)[0] <= start && end <= span(&shape, at)[1];
            let at = (0..shape.rank()).find(covers).ok_or_else(no_rule_for_lengths)?;
            let [first, last] = span(&shape, at);
            let is_part = |&part: &usize| first <= span(&own_shape, part)[0] && span(&own_shape, part)[1] <= last;
            let parts: Vec<_> = (0..own.len()).filter(is_part).map(|part| own[part]).collect();
            if bounds(&parts)?.elements() != shape[at] {
                return Err(no_rule_for_lengths());
            }
            let count = self.element_count(&parts)?;
            wanted[at] = self.computed_extent(count)?;
        }
        if merged(&own) == merged(&wanted) || shape.elements() != own_shape.elements() {
            return self.add_giving(View::Reshape(shape).into(), &[x], &wanted);
        }
        self.reshape_to(x, &wanted.into_iter().map(Some).collect::<Vec<_>>())
    }

    /// Each element of a short vector of fixed size, as a scalar.
    pub(crate) fn elements(&mut self, list: TensorId) -> Result<Vec<TensorId>, Error> {
        let count = self.info(list)?.elements();
        if self.has_lengths(list) || count > super::symbols::MAX_ELEMENTS {
            return Err(no_rule_for_lengths());
        }
        let list = self.reshape(list, &[count])?;
        (0..count).map(|index| self.pick(list, 0, index)).collect()
    }

    /// The extents that a shape in a tensor names.
    pub(crate) fn extents_in(&mut self, shape: TensorId) -> Result<Vec<Extent>, Error> {
        self.elements(shape)?.into_iter().map(|length| self.computed_extent(length)).collect()
    }

    /// `x` under the shape that a tensor holds. There -1 takes what is left, and 0 may stand for the axis of `x`.
    pub(crate) fn reshape_by(&mut self, x: TensorId, shape: TensorId, copies_zeros: bool) -> Result<TensorId, Error> {
        let (mut wanted, most) = (Vec::new(), self.info(x)?.elements());
        for (axis, length) in self.elements(shape)?.into_iter().enumerate() {
            wanted.push(match self.exact_value(length) {
                Some(-1) => None,
                Some(0) if copies_zeros => Some(self.extent(x, axis)?),
                _ if self.symbol(length)?.high <= super::LARGEST_BOUND => Some(self.computed_extent(length)?),
                _ => Some(self.bounded_extent(length, most)?),
            });
        }
        self.reshape_to(x, &wanted)
    }

    /// The true elements of `x` in row-major order under other extents, of which one may be left open.
    pub(crate) fn reshape_to(&mut self, x: TensorId, wanted: &[Option<Extent>]) -> Result<TensorId, Error> {
        let (own, given): (_, Vec<_>) = (self.extents(x)?, wanted.iter().flatten().copied().collect());
        let [have, want] = cancelled(&own, &given);
        let (have, mut want) = (self.element_count(&have)?, self.element_count(&want)?);
        let open = match wanted.len() - given.len() {
            0 => Extent::ONE,
            1 => {
                let length = self.add(Binary::Div, &[have, want])?;
                want = self.add(Binary::Mul, &[want, length])?;
                self.bounded_extent(length, self.info(x)?.elements())?
            }
            _ => return Err(Error::Invalid("only one size can be left open".into())),
        };
        let differs = self.add(Binary::NotEqual, &[have, want])?;
        self.fail_if(differs, "a reshape must keep the number of elements")?;

        let wanted: Vec<_> = wanted.iter().map(|extent| extent.unwrap_or(open)).collect();
        let shape = bounds(&wanted)?;
        if self.blocks(&own)? == self.blocks(&wanted)? {
            return self.add_giving(View::Reshape(shape).into(), &[x], &wanted);
        }
        let mut flat = self.without_gaps(x)?;
        if is_dense(&wanted) {
            flat = self.with_extents(flat, &[Extent::fixed(shape.elements())])?;
        } else {
            let mut sources = self.int(0)?;
            for (axis, &extent) in wanted.iter().enumerate() {
                let (places, length) =
                    (self.iota(extent.bound, wanted.len() - axis - 1, DataType::I32)?, self.length(extent)?);
                let starts = self.add(Binary::Mul, &[sources, length])?;
                sources = self.add(Binary::Add, &[starts, places])?;
            }
            let sources = self.reshape(sources, &[shape.elements()])?;
            flat = self.gather_padded(flat, 0, sources)?;
        }
        self.add_giving(View::Reshape(shape).into(), &[flat], &wanted)
    }

    /// The bound and the true size of each length together with the fixed axes behind it. Tensors that agree in this
    /// have their padding in the same places.
    fn blocks(&mut self, extents: &[Extent]) -> Result<Vec<(usize, Term)>, Error> {
        let merged = merged(extents);
        let block = |block: &[Extent]| {
            let count = self.element_count(block)?;
            Ok((bounds(block)?.elements(), self.symbol(count)?.term))
        };
        merged.chunk_by(|_, next| next.length.is_none()).map(block).collect()
    }

    /// A vector of fixed size that starts with the true elements of `x`.
    fn without_gaps(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let (extents, count, whole) = (self.extents(x)?, self.info(x)?.elements(), self.padded(x)?);
        let flat = self.reshape(whole, &[count])?;
        if is_dense(&extents) {
            return Ok(flat);
        }
        let (mut rest, mut sources, mut stride) = (self.iota(count, 0, DataType::I32)?, self.int(0)?, 1);
        for &extent in merged(&extents).iter().rev() {
            let length = self.length(extent)?;
            let coordinate = self.add(Binary::Rem, &[rest, length])?;
            let offset = self.with_integer(Binary::Mul, coordinate, stride)?;
            (sources, rest) = (self.add(Binary::Add, &[sources, offset])?, self.add(Binary::Div, &[rest, length])?);
            stride *= extent.bound as i64;
        }
        self.gather_padded(flat, 0, sources)
    }

    /// `x` repeated under NumPy's rule, as far as it and these extents need.
    pub(crate) fn expand_to(&mut self, x: TensorId, extents: Vec<Extent>) -> Result<TensorId, Error> {
        let common = self.broadcast_extents(&[self.extents(x)?, extents.clone()])?;
        for (&own, &wanted) in extents.iter().rev().zip(common.iter().rev()) {
            self.require_broadcast(own, wanted)?;
        }
        let x = self.stretch(x, &common)?;
        self.add_giving(View::Broadcast(bounds(&common)?).into(), &[x], &common)
    }

    /// `x` repeated along each axis as often as a tensor says.
    pub(crate) fn tile_by(&mut self, mut x: TensorId, repeats: TensorId) -> Result<TensorId, Error> {
        let (mut extents, repeats) = (self.extents(x)?, self.extents_in(repeats)?);
        if repeats.len() != extents.len() {
            return Err(Error::Invalid("there must be a number of repeats for each axis".into()));
        }
        for (axis, times) in repeats.into_iter().enumerate().filter(|&(_, times)| times != Extent::ONE) {
            let (period, total) = (self.length(extents[axis])?, self.element_count(&[extents[axis], times])?);
            extents[axis] = self.bounded_extent(total, bounds(&[extents[axis], times])?.elements())?;
            let places = self.iota(extents[axis].bound, 0, DataType::I32)?;
            let sources = self.add(Binary::Rem, &[places, period])?;
            let tiled = self.gather_padded(x, axis, sources)?;
            x = self.set_extents(tiled, &extents)?;
        }
        Ok(x)
    }

    /// One of two tensors of one rank, each with its own extents, as a boolean scalar decides.
    pub(crate) fn choose(&mut self, condition: TensorId, options: [TensorId; 2]) -> Result<TensorId, Error> {
        let (first, second) = (self.extents(options[0])?, self.extents(options[1])?);
        if first.len() != second.len() {
            return Err(crate::import::unsupported("the branches give results of different ranks"));
        }
        let mut extents = Vec::new();
        for (a, b) in first.into_iter().zip(second) {
            let operands = [condition, self.length(a)?, self.length(b)?];
            let length = self.add(Formula::Select, &operands)?;
            extents.push(self.bounded_extent(length, a.bound.max(b.bound))?);
        }
        let operands = [condition, self.with_extents(options[0], &extents)?, self.with_extents(options[1], &extents)?];
        self.add(Formula::Select, &operands)
    }
}
