use bamako::kernels::{Activation, Binary, Elementwise, Formula, Rounding, Unary};
use bamako_core::{DataType, Multiplier};

use super::{Case, Size, quantized, tensor};

const SHAPE: &[usize] = &[3, 5, 7];

const ACTIVATIONS: &[Activation] = &[
    Activation::Identity,
    Activation::Relu,
    Activation::Clamp { min: -0.5, max: 2.0 },
    Activation::LeakyRelu { alpha: 0.1 },
    Activation::Elu { alpha: 0.7 },
    Activation::Selu { alpha: 1.67, gamma: 1.05 },
    Activation::Sigmoid,
    Activation::HardSigmoid { alpha: 0.2, beta: 0.5 },
    Activation::Swish { beta: 1.3 },
    Activation::HardSwish,
    Activation::Tanh { alpha: 2.0, beta: 0.5 },
    Activation::Softplus,
    Activation::Gelu,
    Activation::GeluTanh,
    Activation::Square,
    Activation::Linear { alpha: 2.0, beta: -1.0 },
];

pub(super) fn cases(_: Size) -> Vec<Case> {
    let floats = tensor(SHAPE, DataType::F32).within(-4.0, 4.0);
    let mut cases: Vec<_> =
        ACTIVATIONS.iter().map(|&function| Case::new(format!("{function:?}"), function, [floats])).collect();
    for &function in Unary::ALL {
        let input = match function {
            Unary::Not => tensor(SHAPE, DataType::Bool),
            Unary::Tan => floats.within(-1.2, 1.2),
            _ => floats,
        };
        cases.push(Case::new(format!("{function:?}"), function, [input]));
    }
    for &function in Binary::ALL {
        // Small divisors bring in 0 and -1, and make some pairs equal.
        let integer = if matches!(function, Binary::Pow | Binary::FloorDiv | Binary::Add | Binary::ShiftRight) {
            DataType::I64
        } else {
            DataType::I32
        };
        let pair = [tensor(SHAPE, integer).within(-9.0, 9.0), tensor(&[5, 1], integer).within(-2.0, 3.0)];
        cases.push(Case::new(format!("{function:?} {integer}"), function, pair));
        if !matches!(function, Binary::And | Binary::Or | Binary::Xor | Binary::ShiftLeft | Binary::ShiftRight) {
            cases.push(Case::new(
                format!("{function:?} f32"),
                function,
                [floats, tensor(&[7], DataType::F32).within(0.5, 2.0)],
            ));
        }
    }
    // A whole exponent takes a negative base, and an odd one keeps its sign.
    cases.push(Case::new("Pow f32 cubes", Binary::Pow, [floats, tensor(&[7], DataType::F32).within(3.0, 3.0)]));
    for function in [Unary::Sin, Unary::Cos] {
        for limit in [1e5, 1e9, 1e17, 1e38] {
            cases.push(Case::new(format!("{function:?} up to {limit:e}"), function, [floats.within(-limit, limit)]));
        }
    }
    let casts = [
        DataType::F32,
        DataType::I8,
        DataType::F16,
        DataType::U8,
        DataType::I64,
        DataType::Bool,
        DataType::I32,
        DataType::U16,
        DataType::U32,
        DataType::I16,
        DataType::U64,
    ];
    for (&from, &to) in casts.iter().zip(casts.iter().cycle().skip(1)) {
        let input = if from.is_float() { tensor(SHAPE, from).within(-100.0, 100.0) } else { tensor(SHAPE, from) };
        cases.push(Case::new(format!("cast {from} to {to}"), Elementwise::giving(Formula::Cast, to), [input]));
    }
    let (signed, unsigned) = (quantized(DataType::I8, 0.03, -5), quantized(DataType::U8, 0.07, 100));
    let [a, b] = [signed, quantized(DataType::I8, 0.02, 9)].map(|element| tensor(&[3, 5, 8], element));
    let convert = |rounding, output| Elementwise::giving(Formula::Convert(rounding), output);
    let transposed = tensor(&[2, 3, 2, 3, 2, 4], DataType::F32).viewed(|info| info.permuted(&[4, 1, 3, 0, 2, 5]));
    cases.extend([
        Case::new("quantized sum", Binary::Add, [a, b]).in_every_variant(),
        Case::new("quantized sum with a column", Binary::Add, [tensor(SHAPE, unsigned), tensor(&[5, 1], unsigned)]),
        Case::new(
            "sum of shorts",
            Binary::Add,
            [0.003, 0.002].map(|it| tensor(SHAPE, quantized(DataType::I16, it, 0))),
        ),
        Case::new(
            "cast f32 to u64",
            Elementwise::giving(Formula::Cast, DataType::U64),
            [tensor(SHAPE, DataType::F32).within(0.0, 1.8e19)],
        ),
        Case::new("quantized product, then a difference", Binary::Mul, [a, b]).then(Binary::Sub, b),
        Case::new("quantized clamp", Elementwise::giving(Activation::RELU6, unsigned), [a]),
        Case::new("quantize", convert(Rounding::Even, signed), [floats]),
        Case::new("requantize", convert(Rounding::Away, unsigned), [a]).scattered(),
        Case::new("dequantize", convert(Rounding::Away, DataType::F16.into()), [a]),
        Case::new(
            "rescale",
            Elementwise::giving(Formula::Rescale(Multiplier::new(0.13)), signed),
            [tensor(SHAPE, DataType::I32)],
        ),
        Case::new(
            "select",
            Formula::Select,
            [tensor(&[3, 1, 1], DataType::Bool), floats, tensor(&[], DataType::F32).constant()],
        ),
        Case::new("six axes", Binary::Add, [transposed, tensor(&[3, 1, 2, 1, 4], DataType::F32)]).scattered(),
        Case::new(
            "quotient of wild longs",
            Binary::Div,
            [tensor(SHAPE, DataType::I64).wild(), tensor(SHAPE, DataType::I64).within(-9.0, 9.0).wild()],
        ),
        Case::new(
            "quotient of unsigned longs",
            Binary::Div,
            [tensor(SHAPE, DataType::U64).within(-9.0, 9.0).wild(); 2],
        ),
        Case::new("scalar", Unary::Abs, [tensor(&[], DataType::I64)]),
        Case::new("empty", Unary::Abs, [tensor(&[3, 0], DataType::F32)]),
    ]);
    cases
}
