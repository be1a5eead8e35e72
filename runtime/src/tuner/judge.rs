//! Whether a candidate gives the untuned answer.

use std::sync::Arc;

use bamako_core::{Choice, DataType};

use super::contender::Contender;
use crate::{
    Buffer, Result,
    driver::{Access, Queue},
};

/// Scratch memory that a trial may write.
pub(super) struct Watched {
    buffer: Buffer,
    data_type: DataType,
    /// For floats, a fraction of the largest magnitude. Integers must be equal.
    tolerance: f32,
    /// What it holds before a checked run. Without this, every bit is set: NaN, for floats.
    initial: Option<Vec<u8>>,
    expected: Vec<u8>,
}

impl Watched {
    /// Sums differ by their order, and more so if any of the tensors is `half`.
    pub fn new(buffer: &Buffer, data_type: DataType, any_half: bool, initial: Option<Vec<u8>>) -> Self {
        let tolerance = if any_half { 2e-2 } else { 2e-4 };
        Self { buffer: buffer.clone(), data_type, tolerance, initial, expected: Vec::new() }
    }

    fn matches(&self, actual: &[u8]) -> bool {
        actual == self.expected
            || match self.data_type {
                DataType::F32 => self.is_close(actual, f32::from_le_bytes),
                DataType::F16 => self.is_close(actual, half_from_le_bytes),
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

fn half_from_le_bytes(bytes: [u8; 2]) -> f32 {
    let bits = u32::from(u16::from_le_bytes(bytes));
    let widened = f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13);
    // The exponents' biases differ by 112.
    if bits & 0x7c00 == 0x7c00 { f32::from_bits(widened.to_bits() | 0x7f80_0000) } else { widened * 2f32.powi(112) }
}

pub(super) struct Judge {
    queue: Arc<Queue>,
    watched: Vec<Watched>,
}

impl Judge {
    /// Takes the answer of `untuned` for the right one.
    pub fn new(queue: &Arc<Queue>, watched: Vec<Watched>, untuned: &mut Contender) -> Result<Self> {
        let mut judge = Self { queue: queue.clone(), watched };
        judge.run(untuned, &untuned.variant.into())?;
        for watched in &mut judge.watched {
            watched.expected = watched.buffer.map_for(Access::Read)?.to_vec();
        }
        Ok(judge)
    }

    pub fn accepts(&self, contender: &mut Contender, choice: &Choice) -> Result<bool> {
        self.run(contender, choice)?;
        self.watched
            .iter()
            .try_fold(true, |right, watched| Ok(right && watched.matches(&watched.buffer.map_for(Access::Read)?)))
    }

    fn run(&self, contender: &mut Contender, choice: &Choice) -> Result<()> {
        for Watched { buffer, initial, .. } in &self.watched {
            match initial {
                Some(contents) => buffer.write(contents),
                None => buffer.memory.claimed(&self.queue, || self.queue.fill(&buffer.memory, buffer.bytes(), 0xff)),
            }?;
        }
        contender.enqueue(&self.queue, choice).map(drop)
    }
}

#[test]
fn halves_widen_exactly() {
    let widened = [0x3c00, 0xc500, 0x0001, 0x7bff, 0xfc00].map(|bits: u16| half_from_le_bytes(bits.to_le_bytes()));
    assert_eq!(widened, [1.0, -5.0, 2f32.powi(-24), 65504.0, f32::NEG_INFINITY]);
    assert!(half_from_le_bytes([0xff; 2]).is_nan());
}
