use bamako::kernels::{Binary, NonMaxSuppression, TopK};
use bamako_core::DataType;

use super::{Case, Size, tensor};

pub(super) fn cases(size: Size) -> Vec<Case> {
    let top = TopK::new;
    // Each round of suppression is costly on a simulator, whatever the number of boxes.
    let [batch, classes, count, rounds] = size.pick([3, 2, 131, 131], [1, 2, 67, 2]);
    let (boxes, scores) = (tensor(&[batch, count, 4], DataType::F32), tensor(&[batch, classes, count], DataType::F32));
    let mut centred = NonMaxSuppression::new(rounds.min(70), 0.2);
    (centred.centred, centred.min_score) = (true, 0.25);
    // Halves this close together are often equal.
    let tied =
        tensor(&[batch, count, classes], DataType::F16).within(1.0, 1.02).viewed(|info| info.permuted(&[0, 2, 1]));
    let few = size.pick(67, 7);
    let nine_boxes = [tensor(&[1, 9, 4], DataType::F32).wild(), tensor(&[1, 1, 9], DataType::F32).wild()];
    vec![
        Case::new("largest floats", top(2, 7, true), [scores]).in_every_variant(),
        Case::new("smallest of many ties", top(1, few, false), [tensor(&[3, few, 5], DataType::U8).within(0.0, 9.0)])
            .then(Binary::Add, tensor(&[5], DataType::I32))
            .scattered(),
        Case::new("largest long", top(0, 1, true), [tensor(&[37], DataType::I64).wild()]),
        Case::new("boxes by corners", NonMaxSuppression::new(rounds.min(9), 0.3), [boxes, scores]),
        Case::new("boxes by centres", centred, [boxes.within(0.0, 1.0), scores]).scattered(),
        Case::new("boxes with equal scores", NonMaxSuppression::new(rounds, 0.5), [boxes, tied]),
        Case::new("wild boxes and scores", NonMaxSuppression::new(11, 0.3), nine_boxes),
        Case::new("largest of wild floats", top(2, 7, true), [scores.wild()]),
    ]
}
