use bamako::kernels::{Binary, Fft, Stft};
use bamako_core::DataType;

use super::{Case, Size, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let fft = |axis, length, inverse, one_sided| {
        let mut fft = Fft::along(axis);
        (fft.length, fft.inverse, fft.one_sided) = (length, inverse, one_sided);
        fft
    };
    let floats = |shape: &[usize]| tensor(shape, DataType::F32);
    let (frame, hop) = size.pick((400, 160), (40, 16));
    let backwards = floats(&[frame]).viewed(|info| info.sliced(0, frame - 1, frame, -1));
    vec![
        Case::new("a power of two", Fft::along(1), [floats(&[3, size.pick(2048, 256), 2])]),
        Case::new("sevens and sixes, inverse", fft(1, None, true, false), [floats(&[3, 42, size.pick(5, 1), 2])])
            .then(Binary::Mul, floats(&[42, 1, 2]))
            .scattered()
            .in_every_variant(),
        Case::new("a prime, cut", fft(0, Some(size.pick(127, 11)), false, true), [tensor(&[131, 3, 1], DataType::F16)]),
        Case::new("two primes, padded", fft(0, Some(3 * 11 * 13), false, false), [floats(&[200, 1])]),
        Case::new("half a spectrum, odd", fft(1, Some(15), true, true), [floats(&[3, 7, 2])]),
        Case::new("one value", Fft::along(1), [floats(&[3, 1, 2])]),
        Case::new("windowed frames", Stft::new(frame, hop), [floats(&[3, 3 * frame + 7, 1]), backwards]),
    ]
}
