//! Resizing from or to sizes that a run decides.
//!
//! The kernel's table of positions is made while compiling, so it serves only where they do not depend on the lengths.
//! Elsewhere the device computes the positions, as fractions of integers, and gathers along one axis after another.

use bamako_core::DataType;
use bamako_kernels::{Binary, Coordinates, Resize, Sampling};

use super::{Extent, no_rule_for_lengths};
use crate::{Error, Graph, TensorId, graph::sequences::column};

/// The largest denominator of a scale.
const MAX_DENOMINATOR: i64 = 1024;

/// What becomes of an axis.
#[derive(Clone, Copy)]
pub(crate) enum Resized {
    By(f32),
    To(Extent),
}

#[derive(Clone, Copy)]
struct Change {
    axis: usize,
    from: Extent,
    to: Extent,
    /// As a numerator and a denominator, if the model gives one or the sizes always have this ratio.
    scale: Option<[i64; 2]>,
}

impl Graph {
    pub(super) fn resize_with_lengths(&mut self, resize: Resize, x: TensorId) -> Result<TensorId, Error> {
        let ([_, height, width, _], extents) = (self.layout.axes(), self.extents(x)?);
        if [height, width].iter().all(|&axis| extents.get(axis).is_none_or(|extent| extent.length.is_none())) {
            return self.add_keeping(resize.into(), &[x], &extents);
        }
        let wanted =
            [0, 1].map(|side| resize.scale.map_or(Resized::To(resize.size[side].into()), |it| Resized::By(it[side])));
        self.resize_to(x, &[(height, wanted[0]), (width, wanted[1])], resize)
    }

    /// Resizes these axes, with the coordinates and the sampling of `method`.
    pub(crate) fn resize_to(
        &mut self,
        x: TensorId,
        axes: &[(usize, Resized)],
        method: Resize,
    ) -> Result<TensorId, Error> {
        let mut changes = Vec::new();
        for &(axis, wanted) in axes {
            changes.push(self.change(axis, self.extent(x, axis)?, wanted)?);
        }
        changes.retain(|change| change.from != change.to || change.scale.is_some_and(|[up, down]| up != down));
        if let Some((resize, extents)) = self.kernel_for(x, &changes, method)? {
            return self.add_giving(resize.into(), &[x], &extents);
        }
        let along_each = |graph: &mut Self, x| changes.iter().try_fold(x, |x, &it| graph.resize_axis(x, it, method));
        match (method.sampling, self.info(x)?.element()) {
            (Sampling::Linear, element) if !element.is_real() => Err(no_rule_for_lengths()),
            (Sampling::Linear, element) => self.in_floats(&[x], element, |graph, x| along_each(graph, x[0])),
            _ => along_each(self, x),
        }
    }

    fn change(&mut self, axis: usize, from: Extent, wanted: Resized) -> Result<Change, Error> {
        let mut scaled = |[up, down]: [i64; 2]| {
            let length = self.length(from)?;
            let product = self.with_integer(Binary::Mul, length, up)?;
            let quotient = self.with_integer(Binary::Div, product, down)?;
            self.computed_extent(quotient)
        };
        let (to, scale) = match wanted {
            Resized::By(scale) => {
                let scale = fraction(scale, from.bound).ok_or_else(no_rule_for_lengths)?;
                (scaled(scale)?, Some(scale))
            }
            Resized::To(to) if from.length.or(to.length).is_none() => (to, Some([to.bound as i64, from.bound as i64])),
            Resized::To(to) => {
                let scale = [(to.bound / from.bound.max(1)) as i64, 1];
                (to, (scaled(scale)? == to).then_some(scale))
            }
        };
        let (length, wanted) = (self.length(from)?, self.length(to)?);
        let faults = [self.with_integer(Binary::Equal, length, 0)?, self.with_integer(Binary::Greater, wanted, 0)?];
        let grows_from_nothing = self.add(Binary::And, &faults)?;
        self.fail_if(grows_from_nothing, "an empty image cannot be resized")?;
        Ok(Change { axis, from, to, scale })
    }

    /// The operator and the extents of its result, if its table holds for every length.
    fn kernel_for(
        &mut self,
        x: TensorId,
        changes: &[Change],
        mut resize: Resize,
    ) -> Result<Option<(Resize, Vec<Extent>)>, Error> {
        let ([_, height, width, _], mut extents, mut scales) = (self.layout.axes(), self.extents(x)?, [1.0; 2]);
        if extents.len() != 4 || changes.is_empty() {
            return Ok(None);
        }
        for &Change { axis, from, to, scale } in changes {
            let side = [height, width].iter().position(|&other| other == axis);
            let Some((side, [up, down])) = side.zip(scale) else { return Ok(None) };
            let is_steady = match resize.coordinates {
                Coordinates::Asymmetric | Coordinates::HalfPixel | Coordinates::TfHalfPixel => true,
                Coordinates::PytorchHalfPixel => up >= 2 * down,
                _ => false,
            };
            if from.length.is_some() && !is_steady || self.is_decided_by_data(from) {
                return Ok(None);
            }
            (extents[axis], scales[side]) = (to, up as f32 / down as f32);
        }
        resize.size = [extents[height].bound, extents[width].bound];
        resize.scale = Some(scales).filter(|_| resize.coordinates != Coordinates::AlignCorners);
        Ok(Some((resize, extents)))
    }

    fn resize_axis(&mut self, x: TensorId, change: Change, method: Resize) -> Result<TensorId, Error> {
        let (mut extents, length) = (self.extents(x)?, self.length(change.from)?);
        extents[change.axis] = change.to;
        let [position, unit] = self.positions(change, method.coordinates)?;
        let lines = |graph: &mut Self, lines| {
            let lines = graph.inside(lines, length)?;
            let picked = graph.gather_padded(x, change.axis, lines)?;
            graph.set_extents(picked, &extents)
        };
        let half = self.with_integer(Binary::Div, unit, 2)?;
        let added = match method.sampling {
            Sampling::Ceil => self.with_integer(Binary::Sub, unit, 1)?,
            Sampling::HalfDown => self.with_integer(Binary::Sub, half, 1)?,
            Sampling::HalfUp => half,
            _ => self.int(0)?,
        };
        let rounded = self.add(Binary::Add, &[position, added])?;
        let before = self.add(Binary::Div, &[rounded, unit])?;
        let first = lines(self, before)?;
        if method.sampling != Sampling::Linear {
            return Ok(first);
        }
        let after = self.with_integer(Binary::Add, before, 1)?;
        let (second, rest) = (lines(self, after)?, self.add(Binary::Rem, &[position, unit])?);
        let fraction = [self.cast(rest, DataType::F32)?, self.cast(unit, DataType::F32)?];
        let weight = self.add(Binary::Div, &fraction)?;
        let weight = self.with_extents(weight, &[change.to])?;
        let weight = self.reshape(weight, &column(change.to.bound, extents.len() - change.axis - 1))?;
        let step = self.add(Binary::Sub, &[second, first])?;
        let part = self.add(Binary::Mul, &[step, weight])?;
        self.add(Binary::Add, &[first, part])
    }

    /// Where each output line lies in the input, as numerators of at least 0 over one even denominator.
    fn positions(&mut self, change: Change, coordinates: Coordinates) -> Result<[TensorId; 2], Error> {
        let Change { from, to, scale, .. } = change;
        let [most_up, most_down] = scale.unwrap_or([0; 2]).map(|part| part as usize);
        if (to.bound.max(most_up) + 1).saturating_mul(from.bound.max(most_down) + 1) > i32::MAX as usize / 4 {
            return Err(no_rule_for_lengths());
        }
        let lengths = [self.length(to)?, self.length(from)?];
        let [up, down] = match (coordinates, scale) {
            (Coordinates::AlignCorners, _) => {
                [self.with_integer(Binary::Sub, lengths[0], 1)?, self.with_integer(Binary::Sub, lengths[1], 1)?]
            }
            (Coordinates::HalfPixelSymmetric, Some([_, down])) if down > 1 => return Err(no_rule_for_lengths()),
            (_, Some([up, down])) => [self.int(up)?, self.int(down)?],
            (_, None) => lengths,
        };
        let at_corners = matches!(coordinates, Coordinates::Asymmetric | Coordinates::AlignCorners);
        let places = self.iota(to.bound, 0, DataType::I32)?;
        let halves = self.with_integer(Binary::Mul, places, 2)?;
        let halves = self.with_integer(Binary::Add, halves, (!at_corners).into())?;
        let mut position = self.add(Binary::Mul, &[halves, down])?;
        if !at_corners && coordinates != Coordinates::TfHalfPixel {
            position = self.add(Binary::Sub, &[position, up])?;
        }
        if coordinates == Coordinates::PytorchHalfPixel {
            let has_several = self.with_integer(Binary::Greater, lengths[0], 1)?;
            let has_several = self.cast(has_several, DataType::I32)?;
            position = self.add(Binary::Mul, &[position, has_several])?;
        }
        let up = self.with_integer(Binary::Max, up, 1)?;
        Ok([self.with_integer(Binary::Max, position, 0)?, self.with_integer(Binary::Mul, up, 2)?])
    }
}

/// A scale as a fraction that gives each length up to `bound` the size that fp32 gives it.
fn fraction(scale: f32, bound: usize) -> Option<[i64; 2]> {
    let candidates = (1..=MAX_DENOMINATOR).map(|down| [(scale * down as f32).round() as i64, down]);
    let is_exact = |&[up, down]: &[i64; 2]| (1..1 << 20).contains(&up) && up as f32 / down as f32 == scale;
    let agrees =
        |&[up, down]: &[i64; 2]| (0..=bound as i64).all(|size| (scale * size as f32) as i64 == size * up / down);
    candidates.into_iter().find(is_exact).filter(agrees)
}
