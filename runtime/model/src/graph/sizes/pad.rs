//! Borders around axes whose lengths a run decides.

use bamako_core::DataType;
use bamako_kernels::{Binary, Elementwise, Formula, Pad, Padding, Unary};

use super::{no_rule_for_lengths, slices::FAR};
use crate::{Error, Graph, TensorId};

impl Graph {
    pub(super) fn pad_with_lengths(&mut self, mut pad: Pad, mut x: TensorId) -> Result<TensorId, Error> {
        for (axis, extent) in self.extents(x)?.into_iter().enumerate() {
            if extent.length.is_none() || [pad.before[axis], pad.after[axis]] == [0; 2] {
                continue;
            }
            let [before, after] = [&mut pad.before, &mut pad.after].map(|side| std::mem::take(&mut side[axis]) as i64);
            let widths = [self.int(before.min(FAR))?, self.int(after.min(FAR))?];
            x = match pad.padding {
                Padding::Constant(value) => {
                    let fill = self.values(&[], self.info(x)?.element(), &[value])?;
                    self.pad_by(x, axis, widths, fill)?
                }
                repeated => self.pad_from_itself(x, axis, widths, repeated)?,
            };
        }
        let is_done = pad.before.iter().chain(&pad.after).all(|&width| width == 0);
        if is_done { Ok(x) } else { self.add_keeping(pad.into(), &[x], &self.extents(x)?) }
    }

    /// `x` with so many copies of a scalar before and after it along an axis. A negative number cuts.
    pub(crate) fn pad_by(
        &mut self,
        x: TensorId,
        axis: usize,
        widths: [TensorId; 2],
        fill: TensorId,
    ) -> Result<TensorId, Error> {
        if widths.iter().all(|&width| self.exact_value(width) == Some(0)) {
            return Ok(x);
        }
        let (length, rank) = (self.length(self.extent(x, axis)?)?, self.info(x)?.rank());
        let [before, after] =
            [self.clamped(widths[0], -FAR / 2, FAR / 2)?, self.clamped(widths[1], -FAR / 2, FAR / 2)?];
        let end = self.add(Binary::Add, &[length, before])?;
        let total = self.add(Binary::Add, &[end, after])?;
        let (extent, start) = (self.computed_extent(total)?, self.add(Unary::Neg, &[before])?);
        let moved = self.take(x, axis, start, 1, extent)?;
        let places = self.iota(extent.bound, rank - axis - 1, DataType::I32)?;
        let sides = [self.add(Binary::GreaterOrEqual, &[places, before])?, self.add(Binary::Less, &[places, end])?];
        let is_own = self.add(Binary::And, &sides)?;
        let select = Elementwise::giving(Formula::Select, self.info(x)?.element());
        self.add_giving(select.into(), &[is_own, moved, fill], &self.extents(moved)?)
    }

    /// A border that repeats the axis's own elements.
    fn pad_from_itself(
        &mut self,
        x: TensorId,
        axis: usize,
        [before, after]: [TensorId; 2],
        padding: Padding,
    ) -> Result<TensorId, Error> {
        let mut extents = self.extents(x)?;
        let length = self.length(extents[axis])?;
        let is_empty = self.with_integer(Binary::Equal, length, 0)?;
        self.fail_if(is_empty, "an empty axis has nothing to repeat")?;
        let end = self.add(Binary::Add, &[length, before])?;
        let total = self.add(Binary::Add, &[end, after])?;
        extents[axis] = self.computed_extent(total)?;
        let places = self.iota(extents[axis].bound, 0, DataType::I32)?;
        let places = self.add(Binary::Sub, &[places, before])?;
        let sources = match padding {
            Padding::Edge => self.inside(places, length)?,
            Padding::Wrap => self.add(Binary::FloorRem, &[places, length])?,
            Padding::Reflect | Padding::Symmetric => {
                let repeats_edge = i64::from(padding == Padding::Symmetric);
                let twice = self.with_integer(Binary::Mul, length, 2)?;
                let period = self.with_integer(Binary::Sub, twice, 2 - 2 * repeats_edge)?;
                let period = self.with_integer(Binary::Max, period, 1)?;
                let phase = self.add(Binary::FloorRem, &[places, period])?;
                let turn = self.with_integer(Binary::Sub, period, repeats_edge)?;
                let mirrored = self.add(Binary::Sub, &[turn, phase])?;
                self.add(Binary::Min, &[phase, mirrored])?
            }
            _ => return Err(no_rule_for_lengths()),
        };
        let padded = self.gather_padded(x, axis, sources)?;
        self.set_extents(padded, &extents)
    }
}
