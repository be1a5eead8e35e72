//! Whether a candidate gives the untuned answer.

use std::sync::Arc;

use bamako_core::{Choice, DataType};
use half::f16;

use super::prepared::PreparedVariant;
use crate::{
    Buffer, Result,
    driver::{MapMode, Queue},
};

/// Memory that a trial may write.
pub(super) struct CheckedBuffer {
    buffer: Buffer,
    data_type: DataType,
    /// For floats, a fraction of the largest magnitude. Integers must be equal.
    tolerance: f32,
    /// What it holds before a checked run. Without this, every bit is set: NaN, for floats.
    initial: Option<Vec<u8>>,
    expected: Vec<u8>,
}

impl CheckedBuffer {
    /// Sums differ by their order, and more so if any of the tensors is `half`.
    pub fn new(buffer: &Buffer, data_type: DataType, any_half: bool, initial: Option<Vec<u8>>) -> Self {
        let tolerance = if any_half { 2e-2 } else { 2e-4 };
        Self { buffer: buffer.clone(), data_type, tolerance, initial, expected: Vec::new() }
    }

    fn matches(&self, actual: &[u8]) -> bool {
        actual == self.expected
            || match self.data_type {
                DataType::F32 => self.is_close(actual, f32::from_le_bytes),
                DataType::F16 => self.is_close(actual, |bytes| f16::from_le_bytes(bytes).to_f32()),
                _ => false,
            }
    }

    fn is_close<const N: usize>(&self, actual: &[u8], decode: impl Fn([u8; N]) -> f32) -> bool {
        let expected = self.expected.as_chunks().0.iter().map(|&bytes| decode(bytes));
        let slack = self.tolerance * expected.clone().filter(|x| x.is_finite()).fold(0.0, |most, x| x.abs().max(most));
        let mut pairs = expected.zip(actual.as_chunks().0.iter().map(|&bytes| decode(bytes)));
        pairs.all(|(a, b)| (a - b).abs() <= slack || a == b || a.is_nan() && b.is_nan())
    }
}

/// The untuned answer, to compare others with.
pub(super) struct AnswerCheck {
    queue: Arc<Queue>,
    buffers: Vec<CheckedBuffer>,
}

impl AnswerCheck {
    /// Takes the answer of `untuned` for the right one.
    pub fn new(queue: &Arc<Queue>, buffers: Vec<CheckedBuffer>, untuned: &mut PreparedVariant) -> Result<Self> {
        let mut check = Self { queue: queue.clone(), buffers };
        check.run(untuned, &untuned.variant.into())?;
        for checked in &mut check.buffers {
            checked.expected = crate::host_memory::copy(&checked.buffer.tracked.map(MapMode::Read)?)?;
        }
        Ok(check)
    }

    pub fn is_given_by(&self, variant: &mut PreparedVariant, choice: &Choice) -> Result<bool> {
        self.run(variant, choice)?;
        for checked in &self.buffers {
            if !checked.matches(&checked.buffer.tracked.map(MapMode::Read)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn run(&self, variant: &mut PreparedVariant, choice: &Choice) -> Result<()> {
        for CheckedBuffer { buffer, initial, .. } in &self.buffers {
            match initial {
                Some(contents) => buffer.write(contents)?,
                None => buffer.fill_on(&self.queue, 0xff)?,
            }
        }
        variant.reset(&self.queue)?;
        variant.enqueue(&self.queue, choice).map(drop)
    }
}
