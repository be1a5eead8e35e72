//! Shapes, strided tensors and their views.

mod common;

use std::collections::HashSet;

use bamako_core::{Border, DataType, Layout, MAX_TENSOR_BYTES, Shape, TensorError, TensorInfo};
use proptest::{collection::vec, prelude::*};

fn shape(extents: &[usize]) -> Shape {
    Shape::new(extents).unwrap()
}

fn bytes(extents: &[usize]) -> TensorInfo {
    TensorInfo::new(extents, DataType::U8).unwrap()
}

/// Where each element lies, in row-major order.
fn indices(info: &TensorInfo) -> Vec<usize> {
    info.shape().positions().map(|position| info.index(&position)).collect()
}

/// Small tensors with any strides: gaps, repeats, reversals and empty axes.
fn strided() -> impl Strategy<Value = TensorInfo> {
    vec((prop_oneof![1 => Just(0), 15 => 1..5usize], -12..=12isize), 0..=4).prop_map(|axes| {
        let (extents, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        bytes(&extents).with_strides(&strides, 150).unwrap()
    })
}

#[test]
fn shapes_are_bounded() {
    assert_eq!(Shape::new(&[1; 7]), Err(TensorError::Rank(7)));
    assert_eq!(Shape::new(&[usize::MAX, usize::MAX]), Err(TensorError::TooLarge));
    assert_eq!(Shape::new(&[0, 1 << 20, 1 << 20]), Err(TensorError::TooLarge));
    assert_eq!(bytes(&[MAX_TENSOR_BYTES]).buffer_bytes(), MAX_TENSOR_BYTES);
    assert_eq!(TensorInfo::new(&[1 << 29], DataType::F32), Err(TensorError::TooLarge));
    assert_eq!(bytes(&[1 << 29]).with_element(DataType::I64), Err(TensorError::TooLarge));
}

#[test]
fn scalars_have_one_element_and_empty_tensors_none() {
    assert_eq!((indices(&bytes(&[])), bytes(&[]).buffer_bytes()), (vec![0], 1));
    assert_eq!((indices(&bytes(&[3, 0, 2])), bytes(&[3, 0, 2]).buffer_bytes()), (vec![], 0));
}

#[test]
fn axes_count_from_either_end() {
    let axes = [-4, -3, -1, 0, 2, 3, i64::MIN, i64::MAX].map(|axis| shape(&[2, 3, 4]).axis(axis).ok());
    assert_eq!(axes, [None, Some(0), Some(2), Some(0), Some(2), None, None, None]);
}

#[test]
fn broadcasting_follows_numpy() {
    assert_eq!(shape(&[5, 1, 3]).broadcast(&shape(&[4, 1])).unwrap(), [5, 4, 3]);
    assert_eq!(shape(&[1]).broadcast(&shape(&[2, 0])).unwrap(), [2, 0]);
    assert!(shape(&[2]).broadcast(&shape(&[0])).is_err());
    assert_eq!(indices(&bytes(&[2, 1]).broadcast_to(&shape(&[2, 2, 2])).unwrap()), [0, 0, 1, 1, 0, 0, 1, 1]);
    assert!(bytes(&[2, 3]).broadcast_to(&shape(&[3])).is_err());
}

#[test]
fn strides_stay_inside_the_buffer() {
    assert_eq!(indices(&bytes(&[3]).with_strides(&[-1], 2).unwrap()), [2, 1, 0]);
    assert_eq!(bytes(&[3]).with_strides(&[-1], 1), Err(TensorError::Strides));
    assert_eq!(bytes(&[3]).with_strides(&[1, 1], 0), Err(TensorError::Strides));
    assert_eq!(bytes(&[3]).with_strides(&[isize::MIN], usize::MAX), Err(TensorError::TooLarge));
}

#[test]
fn permuting_and_changing_layout_move_no_data() {
    assert_eq!(indices(&bytes(&[2, 3]).permuted(&[1, 0]).unwrap()), [0, 3, 1, 4, 2, 5]);
    assert_eq!(bytes(&[2, 3]).permuted(&[1, 1]), Err(TensorError::Permutation));
    assert_eq!(bytes(&[2, 3]).packed(&[1, 0]).unwrap().strides(), [1, 2]);
    let image = bytes(&[2, 3, 4, 5]);
    let planar = image.viewed_as(Layout::Nchw).unwrap();
    assert_eq!((planar.shape(), planar.strides()), (shape(&[2, 5, 3, 4]), &[60, 1, 20, 5][..]));
    assert_eq!(planar.viewed_as(Layout::Nhwc), Ok(image));
}

#[test]
fn a_border_is_cut_from_rows_and_columns() {
    let border = Border { top: 1, bottom: 0, left: 1, right: 2 };
    assert_eq!(indices(&bytes(&[1, 3, 4, 1]).inside(border).unwrap()), [5, 9]);
    assert_eq!(indices(&bytes(&[1, 1, 3, 4]).with_layout(Layout::Nchw).inside(border).unwrap()), [5, 9]);
    assert!(bytes(&[1, 3, 4, 1]).inside(Border::uniform(2)).is_err());
}

#[test]
fn a_reshape_is_a_view_only_where_strides_can_express_it() {
    let rows = bytes(&[4, 8]).narrowed(1, 0..6).unwrap();
    assert_eq!(rows.reshaped(&shape(&[2, 2, 2, 3])).unwrap().strides(), [16, 8, 3, 1]);
    assert_eq!(rows.reshaped(&shape(&[24])), None);
    assert_eq!(rows.reshaped(&shape(&[4, 5])), None);
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn a_tensor_knows_its_memory(info in strided()) {
        let indices = indices(&info);
        prop_assert_eq!(info.buffer_bytes(), indices.iter().max().map_or(0, |last| last + 1));
        prop_assert_eq!(info.is_contiguous(), indices.windows(2).all(|pair| pair[1] == pair[0] + 1));
        prop_assert!(!info.is_writable() || indices.iter().collect::<HashSet<_>>().len() == indices.len());
        prop_assert!(info.contiguous().unwrap().is_writable());
    }

    #[test]
    fn a_slice_picks_its_elements(
        info in strided(), axis in 0..3usize, start in 0..4usize, count in 0..4usize, step in -2..=2isize,
    ) {
        let picked: Vec<_> = (0..count as isize).map(|index| start.wrapping_add_signed(index * step)).collect();
        let valid = info.shape().get(axis).is_some_and(|extent| picked.iter().all(|at| at < extent));
        let view = info.sliced(axis, start, count, step);
        prop_assert_eq!(view.is_ok(), valid);
        for (view, mut position) in view.iter().flat_map(|view| view.shape().positions().map(move |at| (view, at))) {
            let index = view.index(&position);
            position[axis] = picked[position[axis]];
            prop_assert_eq!(index, info.index(&position));
        }
    }

    #[test]
    fn a_reshape_keeps_the_order(info in strided(), cuts in vec(1..=6usize, 0..5)) {
        let mut extents = vec![info.elements()];
        for cut in cuts {
            if extents[0].is_multiple_of(cut) {
                extents[0] /= cut;
                extents.push(cut);
            }
        }
        let packed = info.contiguous().unwrap();
        prop_assert_eq!(indices(&packed.reshaped(&shape(&extents)).unwrap()), indices(&packed));
        if let Some(view) = info.reshaped(&shape(&extents)) {
            prop_assert_eq!(indices(&view), indices(&info));
        }
    }
}
