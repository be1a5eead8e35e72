use bamako::kernels::{Binary, Combine, MaxUnpool, Scatter};
use bamako_core::{DataType, Shape};

use super::{Case, Size, quantized, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    // Many updates share each place, and some indices lie outside.
    let (count, mut cases) = (size.pick(37, 11), Vec::new());
    let indices = |shape: &[usize], data_type| tensor(shape, data_type).within(-5.0, 4.0).wild();
    for combine in [Combine::Replace, Combine::Add, Combine::Mul, Combine::Min, Combine::Max, Combine::Mean] {
        let floats = |shape: &[usize]| tensor(shape, DataType::F32);
        let elements = [floats(&[3, 4, 3]), indices(&[2, count, 3], DataType::I64), floats(&[2, count, 3])];
        cases.push(Case::new(format!("scatter elements {combine:?}"), Scatter::elements(1, combine), elements));
        let integer = if combine == Combine::Mean { DataType::I64 } else { DataType::I32 };
        let tuples =
            [tensor(&[3, 2, 5], integer), indices(&[count, 2, 2], DataType::I32), tensor(&[count, 2, 5], integer)];
        cases.push(Case::new(format!("scatter tuples {combine:?}"), Scatter::tuples(combine), tuples));
    }
    let (halves, bytes) = (|shape: &[usize]| tensor(shape, DataType::F16), quantized(DataType::I8, 0.1, -7));
    let whole = [halves(&[3, 5]), indices(&[2, 0], DataType::I32), halves(&[2, 3, 5]).wild()];
    let none = [halves(&[3, 5]), indices(&[0, 1], DataType::I32), halves(&[0, 5])];
    let unpool = MaxUnpool::new(Shape::new(&[3, 4, size.pick(101, 3), 2]).expect("the cases are small"));
    let places = tensor(&[3, 2, 3, 2], DataType::I32).within(-2.0, size.pick(2430.0, 75.0)).wild();
    cases.extend([
        Case::new("scatter to the whole", Scatter::tuples(Combine::Max), whole).scattered(),
        Case::new("scatter of nothing", Scatter::tuples(Combine::Add), none).then(Binary::Mul, halves(&[5])),
        Case::new("max unpool", unpool, [tensor(&[3, 2, 3, 2], DataType::F32), places]),
        Case::new("max unpool of bytes", unpool, [tensor(&[3, 2, 3, 2], bytes), places]),
    ]);
    cases
}
