use bamako::kernels::{Binary, LastPosition, Partition};
use bamako_core::DataType;

use super::{Case, Size, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let mask = |length| tensor(&[length], DataType::Bool);
    let numbers = tensor(&[size.pick(300, 21)], DataType::I32).within(-3.0, 40.0).wild();
    vec![
        Case::new("partition", Partition::new(), [mask(size.pick(20_001, 67))]),
        Case::new("partition backwards", Partition::new(), [mask(9).viewed(|info| info.sliced(0, 8, 5, -2))])
            .then(Binary::Add, tensor(&[6], DataType::I32))
            .scattered(),
        Case::new("partition of nothing", Partition::new(), [mask(0)]),
        Case::new("last positions", LastPosition::new(37), [numbers]),
        Case::new("partition of three", Partition::new(), [mask(3)]),
        Case::new("last positions of three", LastPosition::new(5), [tensor(&[3], DataType::I32).within(0.0, 4.0)]),
    ]
}
