//! Division by a size that is known while compiling, as a multiplication and a shift.
//!
//! GPUs have no integer division. A Mali spends about 50 instructions on one, and 16 on the prelude's `index_over`.

use bamako_core::kernel_struct;

kernel_struct! {
    /// A size, with what the prelude's `index_over` needs to divide any number below 2^31 by it.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Divisor {
        value: u32,
        /// 2^(31 + shift) / value, rounded up.
        multiplier: u32,
        shift: u32,
    }
}

impl Divisor {
    /// A size of 0 belongs to an empty tensor, which no work-item reads, and is taken as 1.
    pub fn new(size: usize) -> Self {
        let value = size.clamp(1, i32::MAX as usize) as u32;
        let shift = value.next_power_of_two().ilog2();
        Self { value, multiplier: (1u64 << (31 + shift)).div_ceil(value.into()) as u32, shift }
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
            let last_multiple = largest / size * size;
            for number in [0, size - 1, size, last_multiple - 1, last_multiple, largest] {
                let high = (u64::from(2 * number) * u64::from(multiplier)) >> 32;
                assert_eq!(high >> shift, u64::from(number / size), "{number} / {size}");
            }
        }
    }
}
