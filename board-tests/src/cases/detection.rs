use bamako::kernels::{Binary, NonMaxSuppression, TopK};
use bamako_core::DataType;

use super::{Case, tensor};

pub(super) fn cases() -> Vec<Case> {
    let top = |axis, k, largest| TopK { axis, k, largest };
    let (boxes, scores) = (tensor(&[3, 131, 4], DataType::F32), tensor(&[3, 2, 131], DataType::F32));
    let mut centred = NonMaxSuppression::new(70, 0.2);
    (centred.centred, centred.min_score) = (true, 0.25);
    // Halves this close together are often equal.
    let tied = tensor(&[3, 131, 2], DataType::F16).within(1.0, 1.02).viewed(|info| info.permuted(&[0, 2, 1]));
    vec![
        Case::new("largest floats", top(2, 7, true), [scores]).in_every_variant(),
        Case::new("smallest of many ties", top(1, 67, false), [tensor(&[3, 67, 5], DataType::U8).within(0.0, 9.0)])
            .then(Binary::Add, tensor(&[5], DataType::I32))
            .scattered(),
        Case::new("largest long", top(0, 1, true), [tensor(&[37], DataType::I64)]),
        Case::new("boxes by corners", NonMaxSuppression::new(9, 0.3), [boxes, scores]),
        Case::new("boxes by centres", centred, [boxes.within(0.0, 1.0), scores]).scattered(),
        Case::new("boxes with equal scores", NonMaxSuppression::new(131, 0.5), [boxes, tied]),
    ]
}
