//! Stockham's fast Fourier transform, with a launch for each factor of the length.
//!
//! The passes go back and forth between two blocks of scratch, since a Mali has no local memory on the chip. Stockham's
//! form needs no pass to sort the result. The first pass reads the input, and the last stores through the tail.

use bamako_core::{DataType, MAX_RANK, heapless, kernel_struct, size::Size};

use super::Transform;
use crate::{
    Error, Layer, Value,
    lowering::{Access, Declaration, Lowering},
    source::{Axes, Divisor, LaunchBuilder, Tail, planned},
};

/// Up to this radix, a work-item holds a whole butterfly in its registers.
const MAX_BUTTERFLY: usize = 8;

/// A length is below 2^31, so it has fewer factors than this.
const MAX_PASSES: usize = 32;

kernel_struct! {
    /// The shape of `fourier.cl`.
    struct FourierShape {
        signals: Size,
        length: usize,
        /// The values of a signal that the input has, and that the output has.
        given: Size,
        kept: usize,
        /// Where each signal starts in the input, and the steps to its next value and to a value's imaginary part.
        starts: Axes,
        stride: isize,
        part_stride: isize,
        window_stride: isize,
        scale: f32,
        /// This pass joins `radix` transforms of the length `span` into one, `blocks` times for each signal.
        radix: usize,
        span: Divisor,
        blocks: usize,
        /// `length / radix`.
        butterflies: Divisor,
        /// The roots of unity of a radix that is held in registers.
        cosines: [f32; MAX_BUTTERFLY],
        sines: [f32; MAX_BUTTERFLY],
    }
}

/// The factors of a length: the largest that fit a butterfly, and then primes.
fn radices(length: usize) -> heapless::Vec<usize, MAX_PASSES> {
    let (mut radices, mut rest) = (heapless::Vec::new(), length);
    while rest > 1 || radices.is_empty() {
        let small = (2..=MAX_BUTTERFLY).rev();
        let large = MAX_BUTTERFLY + 1..=rest.isqrt();
        let radix = small.chain(large).find(|&radix| rest.is_multiple_of(radix)).unwrap_or(rest);
        radices.extend([radix]);
        rest /= radix;
    }
    radices
}

/// Each value of a pass takes a complex multiply-add for each of its radix.
pub(super) fn operations(transform: &Transform) -> u64 {
    let values = transform.spectra().map_or(0, |spectra| spectra.elements() as u64 / 2);
    (8 * values).saturating_mul(radices(transform.length).iter().sum::<usize>() as u64)
}

pub(super) fn lower(transform: &Transform, layer: &Layer, lowering: &mut Lowering) -> Result<(), Error> {
    let (input, length, part_axis) = (&transform.input.info, transform.length, transform.part_axis());
    let mut axes: heapless::Vec<_, MAX_RANK> = (0..part_axis).filter(|&axis| axis != transform.axis).collect();
    let starts = Axes::new(&input.with_lengths(layer.result.lengths()), axes.iter().copied());
    axes.extend([transform.axis]);

    let roots = lowering.constant(length * size_of::<[f32; 2]>(), &mut |buffer| {
        for (index, part) in (0..length).flat_map(|step| transform.root(step, length)).enumerate() {
            Value::Float(part as f32).write(DataType::F32, buffer, index);
        }
    })?;
    let (radices, bytes) = (radices(length), transform.spectra()?.packed_bytes());
    let mut scratch = heapless::Vec::<_, 2>::new();
    for _ in 1..radices.len().min(3) {
        scratch.extend([lowering.declare(Declaration::Scratch { bytes })?]);
    }

    let mut span = 1;
    for (pass, &radix) in radices.iter().enumerate() {
        let (is_first, is_last, is_butterfly) = (pass == 0, pass + 1 == radices.len(), radix <= MAX_BUTTERFLY);
        let mut launch = LaunchBuilder::new("fourier", &[include_str!("fourier.cl")], lowering.variant);
        launch.flag("FIRST", is_first).flag("LAST", is_last).define("RADIX", if is_butterfly { radix } else { 0 });
        launch.memory("roots", roots, Access::Read);
        if is_first {
            read_input(transform, layer, &mut launch);
        } else {
            launch.memory("source", scratch[(pass - 1) % 2], Access::Read);
        }
        if is_last {
            launch.flag("COMPLEX_RESULT", !transform.is_mirrored());
            launch = launch.with_tail(Tail::new(layer, &axes, Some(part_axis))?);
        } else {
            launch.memory("target", scratch[pass % 2], Access::Write);
        }
        let root_parts = |part: usize| core::array::from_fn(|step| transform.root(step, radix)[part] as f32);
        let shape = FourierShape {
            signals: starts.count(),
            length,
            given: input.size(transform.axis),
            kept: transform.kept(),
            starts,
            stride: input.strides()[transform.axis],
            part_stride: input.strides()[part_axis],
            window_stride: transform.window.map_or(0, |window| window.info.strides()[0]),
            scale: transform.scale() as f32,
            radix,
            span: Divisor::new(span),
            blocks: length / (span * radix),
            butterflies: Divisor::new(length / radix),
            cosines: root_parts(0),
            sines: root_parts(1),
        };
        let grid = [Size::fixed(if is_butterfly { length / radix } else { length }), shape.signals, 1.into()];
        launch.emit(&shape, grid, lowering.device.default_work_group(planned(&grid)), lowering)?;
        span *= radix;
    }
    Ok(())
}

/// Gives the first pass the layer's own tensors.
fn read_input(transform: &Transform, layer: &Layer, launch: &mut LaunchBuilder) {
    launch.input("input", 0, &layer.inputs[0].info).flag("COMPLEX_INPUT", transform.is_complex());
    launch.flag("MIRRORED", transform.is_mirrored()).flag("WINDOWED", transform.window.is_some());
    if let Some(window) = transform.window {
        launch.input("window", 1, &window.info);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_cut_into_butterflies_and_then_primes() {
        assert_eq!(radices(1), [1]);
        assert_eq!(radices(400), [8, 5, 5, 2]);
        assert_eq!(radices(512), [8, 8, 8]);
        assert_eq!(radices(2 * 11 * 11 * 13), [2, 11, 11, 13]);
        assert_eq!(radices(i32::MAX as usize), [i32::MAX as usize]);
    }
}
