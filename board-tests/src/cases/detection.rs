use bamako::kernels::{Binary, BoxForm, NonMaxSuppression, PickBoxes, TopK};
use bamako_core::{DataType, Fit, Framing, Rotation};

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
    let labels = tensor(&[batch, count], DataType::I32).within(0.0, 2.0);
    let (kept, nine) = (tensor(&[13], DataType::I32).within(-2.0, 10.0), tensor(&[9], DataType::F32));
    let found = [kept, tensor(&[4, 9], DataType::F32).viewed(|info| info.permuted(&[1, 0])), nine, nine];
    let mut framed = PickBoxes::new(BoxForm::Centred, [6, 4]);
    framed.frame =
        Framing::new([5, 9], framed.image, Rotation::Quarter, Fit::Letterbox).ok().map(|framing| (0, framing));
    framed.in_shares = true;
    vec![
        Case::new("boxes with labels", NonMaxSuppression::new(rounds, 0.1), [boxes, scores, labels]),
        Case::new("boxes in a frame", framed, found).scattered().with_wild_parameters(),
        Case::new("boxes with y first", PickBoxes::new(BoxForm::CornersYFirst, [1, 2]), found),
        Case::new(
            "wild kept boxes",
            PickBoxes::new(BoxForm::Corners, [1, 1]),
            [kept.wild(), found[1], nine, tensor(&[9], DataType::I32)],
        ),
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
