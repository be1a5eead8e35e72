use bamako::kernels::{
    ArgExtreme, AxisSet, Binary, LocalResponse, Normalization, Normalize, Reduce, Reduction, RunningSum, Softmax,
};
use bamako_core::DataType;

use super::{Case, Size, quantized, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let shape = size.pick([3, 37, 5, 129], [1, 5, 2, 9]);
    let floats = tensor(&shape, DataType::F32).within(-3.0, 3.0);
    let reduce = |reduction, axes: &[usize]| Reduce::new(reduction, AxisSet::new(axes.iter().copied()));
    let normalize =
        |normalization, axes: &[usize]| Normalize::new(normalization, AxisSet::new(axes.iter().copied()), 1e-3);
    let arg = |axis, largest, last| ArgExtreme::new(axis, largest).preferring_last(last);
    let mut log_softmax = Softmax::along(1);
    (log_softmax.logarithm, log_softmax.beta) = (true, 0.5);
    let few = |data_type| tensor(&[3, size.pick(67, 9), 5], data_type).within(0.0, 9.0);
    vec![
        Case::new("mean of an image", reduce(Reduction::Mean, &[1, 2]), [floats]).in_every_variant(),
        Case::new("sum of split axes", reduce(Reduction::Sum, &[1, 3]), [floats]).scattered(),
        Case::new("L2 of everything", reduce(Reduction::L2, &[0, 1]), [tensor(&[3, 127], DataType::F16)]),
        Case::new("sum of bytes", reduce(Reduction::Sum, &[1]), [tensor(&[3, 127], DataType::U8)]),
        Case::new("mean of integers", reduce(Reduction::Mean, &[0]), [tensor(&[3, 127], DataType::I32).wild()]),
        Case::new("mean of longs", reduce(Reduction::Mean, &[1]), [tensor(&[3, 127], DataType::I64)]),
        Case::new("minimum", reduce(Reduction::Min, &[1]), [tensor(&[3, 127], DataType::I64)]),
        Case::new("maximum of u32", reduce(Reduction::Max, &[1]), [tensor(&[3, 127], DataType::U32).wild()]),
        Case::new("maximum of nothing", reduce(Reduction::Max, &[1]), [tensor(&[3, 0], DataType::F32)]),
        Case::new("product", reduce(Reduction::Product, &[2]), [floats]),
        Case::new("sum of squares", reduce(Reduction::SumOfSquares, &[3]), [floats]),
        Case::new("first arg-max", arg(1, true, false), [few(DataType::U8)]),
        Case::new("last arg-min", arg(1, false, true), [few(DataType::I64)]),
        Case::new("arg-max of floats", arg(3, true, false), [floats]),
        Case::new(
            "arg-max of a vocabulary",
            arg(1, true, true),
            [tensor(&size.pick([3, 9001], [1, 4097]), DataType::U8)],
        ),
        Case::new("softmax", Softmax::along(3), [floats]).in_every_variant(),
        Case::new("quantized softmax", Softmax::along(1), [tensor(&[3, 127], quantized(DataType::I8, 0.05, 9))]),
        Case::new("log-softmax", log_softmax, [floats]).scattered(),
        Case::new("layer norm", normalize(Normalization::Standard, &[3]), [floats])
            .then(Binary::Mul, tensor(&shape[3..], DataType::F32)),
        Case::new(
            "instance norm",
            normalize(Normalization::Standard, &[1, 2]),
            [tensor(&size.pick([3, 7, 9, 5], [2, 2, 3, 5]), DataType::F16)],
        ),
        Case::new("L2 norm", normalize(Normalization::L2, &[1]), [floats]),
        Case::new("RMS norm", normalize(Normalization::RootMeanSquare, &[3]), [floats]),
        Case::new("local response", LocalResponse::new(2, [1, 2], 1.0, 0.3, 0.75), [floats]),
        Case::new("running sum", RunningSum { carries: true }, [tensor(&[3, size.pick(131, 19)], DataType::F32)])
            .then(Binary::Add, tensor(&[3, 1], DataType::F32))
            .in_every_variant(),
    ]
}
