//! A filter as Winograd's products take it.

use core::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use bamako_core::DataType;

use super::Winograd;
use crate::{
    Value,
    conv::{finish::power_of_two_above, packing::Packing},
};

/// The most values in a transformed tile.
const MAX_PLANES: usize = 36;

/// The matrix G, whose rows evaluate three taps at one point each: 0, 1, -1 and infinity.
const FOR_TWO: &[[f32; 3]] = &[[1.0, 0.0, 0.0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0.0, 0.0, 1.0]];

/// The same at 0, ±√½, ±√2 and infinity. In halves, these points have half the error of the usual ±1 and ±2.
const FOR_FOUR: &[[f32; 3]] = &[
    [1.0, 0.0, 0.0],
    at(FRAC_1_SQRT_2, -1.5),
    at(-FRAC_1_SQRT_2, -1.5),
    at(SQRT_2, 6.0),
    at(-SQRT_2, 6.0),
    [0.0, 0.0, 1.0],
];

const ONE_ROW: &[[f32; 3]] = &[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// `divisor` is the product of the point's distances from the other finite ones.
const fn at(point: f32, divisor: f32) -> [f32; 3] {
    [1.0 / divisor, point / divisor, point * point / divisor]
}

impl Winograd<'_> {
    /// Writes each plane's weights as one group of `packing`.
    pub(super) fn pack(&self, packing: &Packing, buffer: &mut [u8]) {
        for channel in 0..self.problem.outputs {
            let factor = 1.0 / self.weight_scale(channel);
            let column = |plane: usize| packing.column(plane * packing.group_columns + channel);
            let columns: [_; MAX_PLANES] = core::array::from_fn(column);
            for input in 0..self.depth() {
                for (column, weight) in columns.iter().zip(self.transformed(channel, input)) {
                    column.put(buffer, input, Value::Float(weight * factor));
                }
            }
        }
    }

    /// Writes each output channel's bias, and the factor that undoes the scaling of its inputs and weights.
    pub(super) fn write_tables(&self, buffer: &mut [u8]) {
        for channel in 0..self.problem.outputs {
            let factor = Value::Float(self.weight_scale(channel) / self.input_scale());
            self.problem.bias(channel).write(DataType::F32, buffer, 2 * channel);
            factor.write(DataType::F32, buffer, 2 * channel + 1);
        }
    }

    /// What an output channel's weights are divided by, so that no sum in halves can exceed its largest input.
    fn weight_scale(&self, channel: usize) -> f32 {
        if self.stored == DataType::F32 {
            return 1.0;
        }
        let mut sizes = [0.0; MAX_PLANES];
        for input in 0..self.depth() {
            sizes.iter_mut().zip(self.transformed(channel, input)).for_each(|(size, weight)| *size += weight.abs());
        }
        power_of_two_above(sizes.into_iter().fold(0.0, f32::max))
    }

    /// G g Gᵀ, row by row, for the 3x3 filter g at one place in the products' depth. Where that depth counts through
    /// the filter's rows too, the first G only picks the row.
    fn transformed(&self, channel: usize, place: usize) -> impl Iterator<Item = f32> {
        let (filter, row, input) = (&self.problem.filter, place / self.problem.depth, place % self.problem.depth);
        let taps = [0, 1, 2].map(|x| [0, 1, 2].map(|y| filter.get(&[channel, y, x, input]).float()));
        let [downs, acrosses] = self.outputs.map(|side| match side {
            1 => &ONE_ROW[row..=row],
            2 => FOR_TWO,
            _ => FOR_FOUR,
        });
        let dot = |a: &[f32; 3], b: &[f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        downs.iter().flat_map(move |down| {
            let row = taps.map(|column| dot(down, &column));
            acrosses.iter().map(move |across| dot(across, &row))
        })
    }
}
