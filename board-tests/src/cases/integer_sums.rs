//! The parts of dynamic quantization: fitting it, and 8-bit layers that give their sums.

use bamako::kernels::{Binary, Conv2d, Depthwise, FitQuantization, FullyConnected, Sweep};
use bamako_core::DataType;

use super::{Case, Size, quantized, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let (mut dense, mut conv, mut depthwise) =
        (FullyConnected::default(), Conv2d::new(Sweep::new(2, 1)), Depthwise::new(Sweep::new(1, 1)));
    let sums = Some(DataType::I32.into());
    (dense.output, conv.output, depthwise.output) = (sums, sums, sums);
    let bytes = |shape: &[usize]| tensor(shape, DataType::U8);
    let centred = |shape: &[usize]| tensor(shape, quantized(DataType::U8, 1.0, 133));
    let (depth, width) = size.pick((1040, 9), (16, 3));
    let floats = tensor(&[3, size.pick(37, 2), size.pick(131, 9)], DataType::F32).within(-1.0, 3.0);
    let fit = |name, input| Case::new(name, FitQuantization::default(), [input]);
    vec![
        fit("fit", floats).in_every_variant(),
        fit("fit with gaps", floats.viewed(|info| info.sliced(2, 8, 4, -2))).scattered(),
        fit("fit of positive halves", tensor(&[67], DataType::F16).within(1.0, 2.0)),
        fit("fit of nothing", tensor(&[3, 0], DataType::F32)),
        Case::new("product", dense, [bytes(&[3, 3, depth]), tensor(&[13, depth], DataType::I8).constant()])
            .then(Binary::Sub, tensor(&[13], DataType::I32)),
        Case::new("padded", conv, [centred(&[3, 2, width, 8]), centred(&[5, 3, 3, 8]).constant()]),
        Case::new("first layer", conv, [bytes(&[1, 2, width, 3]), centred(&[5, 3, 3, 3]).constant()]),
        Case::new("depthwise", depthwise, [centred(&[1, 2, width, 5]), centred(&[5, 3, 3, 1]).constant()]),
    ]
}
