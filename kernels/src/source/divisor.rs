//! Division by a size that the host knows, as a multiplication and a shift.
//!
//! GPUs have no integer division. A Mali spends about 50 instructions on one, and 16 on the prelude's `index_over`.

use bamako_core::{
    kernel_struct,
    size::{Operation, Size, Unsigned},
};

kernel_struct! {
    /// A size, with what the prelude's `index_over` needs to divide any number below 2^31 by it.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Divisor {
        value: Unsigned,
        /// 2^(31 + shift) / value, rounded up.
        multiplier: Unsigned,
        shift: Unsigned,
    }
}

impl Divisor {
    /// A size of 0 belongs to an empty tensor, which no work-item reads, and is taken as 1.
    pub fn new(size: impl Into<Size>) -> Self {
        let size = size.into();
        let (value, shift) = (size.at_least(1), size.apply(Operation::CeilLog2, 1));
        let multiplier = Size::fixed(1).apply(Operation::ShiftLeft, shift + 31).div_ceil(value);
        Self { value: Unsigned(value), multiplier: Unsigned(multiplier), shift: Unsigned(shift) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotients_are_exact_up_to_the_largest_index() {
        let largest = i32::MAX as u32;
        let near_powers = (1..31).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]);
        for size in (1..2000).chain(near_powers).chain([largest]) {
            let Divisor { multiplier, shift, .. } = Divisor::new(size as usize);
            let [multiplier, shift] = [multiplier, shift].map(|it| it.0.planned() as u32);
            let last_multiple = largest / size * size;
            for number in [0, size - 1, size, last_multiple - 1, last_multiple, largest] {
                let high = (u64::from(2 * number) * u64::from(multiplier)) >> 32;
                assert_eq!(high >> shift, u64::from(number / size), "{number} / {size}");
            }
        }
    }
}
