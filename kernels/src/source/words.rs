use core::fmt;

use bamako_core::{Argument, heapless};

use super::Axes;
use crate::Error;

/// The `int` fields of a struct that a kernel takes by value.
#[derive(Clone, Default)]
pub(crate) struct Words {
    words: heapless::Vec<[u8; 4], 160>,
    overflowed: bool,
}

impl Words {
    pub fn ints(&mut self, values: impl IntoIterator<Item = i32>) -> &mut Self {
        for value in values {
            self.overflowed |= self.words.push(value.to_le_bytes()).is_err();
        }
        self
    }

    /// Extents and counts, which a tensor's size limit keeps within an `int`.
    pub fn sizes(&mut self, values: impl IntoIterator<Item = usize>) -> &mut Self {
        self.ints(values.into_iter().map(|value| value as i32))
    }

    pub fn strides(&mut self, values: &[isize]) -> &mut Self {
        self.ints(values.iter().map(|&value| value as i32))
    }

    /// A float, which the kernel reads with `as_float`.
    pub fn float(&mut self, value: f32) -> &mut Self {
        self.ints([value.to_bits() as i32])
    }

    /// An `Axes` struct.
    pub fn axes(&mut self, axes: &Axes) -> &mut Self {
        self.sizes([axes.rank]).sizes(axes.extents).strides(&axes.strides)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub(super) fn argument(&self) -> Result<Argument<'_>, Error> {
        if self.overflowed { Err(Error::TooComplex) } else { Ok(Argument::Scalar(self.words.as_flattened())) }
    }

    /// Defines `name` as the argument, or as an initializer with the same numbers.
    pub(super) fn define(&self, f: &mut fmt::Formatter<'_>, name: &str, argument: &str, baked: bool) -> fmt::Result {
        if !baked {
            return writeln!(f, "#define {name} {argument}");
        }
        write!(f, "#define {name} {{")?;
        self.words.iter().try_for_each(|word| write!(f, "{}, ", i32::from_le_bytes(*word)))?;
        f.write_str("}\n")
    }
}
