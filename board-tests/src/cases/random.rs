use bamako::kernels::{Binary, Distribution, Random};
use bamako_core::{DataType, Shape};

use super::{Case, Size, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let shape = Shape::new(&[3, size.pick(67, 3), 5]).expect("the cases are small");
    let mut uniform = Random::new(Distribution::Uniform { low: -2.0, high: 5.0 }, shape);
    (uniform.stream, uniform.seed) = (7, 0xfedc_ba98_7654_3210);
    let normal = Random::new(Distribution::Normal { mean: 1.0, deviation: 3.0 }, shape);
    vec![
        Case::new("uniform within three loops", uniform, [tensor(&[3], DataType::I32).wild()]).in_every_variant(),
        Case::new("normal", normal, [tensor(&[1], DataType::I32).constant()])
            .then(Binary::Mul, tensor(&[5], DataType::F32))
            .scattered(),
    ]
}
