//! Buffers, mappings, groups, and the order of the work on them.

use std::time::Duration;

use bamako::{
    DataType, Error, TensorInfo,
    core::Border,
    kernels::{Activation, FillBorder, Padding, Unary},
};
use bamako_gles::{Buffer, Context, Function, MemoryGroup, Tensor};

use crate::{common, floats, function, vector};

#[test]
fn a_strided_view_is_written_without_touching_its_gaps() {
    let matrix = Tensor::from_values(&Context::new().unwrap(), &[2, 3], &[1f32, 2., 3., 4., 5., 6.]).unwrap();
    let reversed = matrix.view(matrix.info().sliced(1, 2, 2, -1).unwrap()).unwrap();
    assert_eq!(floats(&reversed), [3., 2., 6., 5.]);
    reversed.write(&[-3f32, -2., -6., -5.]).unwrap();
    assert_eq!(floats(&matrix), [1., -2., -3., 4., -5., -6.]);
    assert!(matches!(common(matrix.write(&[0i32; 6])), Error::WrongType { .. }));
    assert!(matches!(common(matrix.write(&[0f32; 5])), Error::WrongLength { .. }));
    assert!(matches!(common(matrix.view(vector(7))), Error::BufferTooSmall { .. }));
}

#[test]
fn empty_and_oversized_buffers() {
    let context = Context::new().unwrap();
    let empty = Tensor::new(&context, vector(0)).unwrap();
    function(&context, Unary::Neg, 0).run(&[&empty], &empty).unwrap();
    assert!(floats(&empty).is_empty() && empty.buffer().map().unwrap().is_empty());
    assert!(matches!(common(Buffer::new(&context, usize::MAX)), Error::BufferTooLarge { .. }));
}

#[test]
fn a_mapping_waits_for_work_and_excludes_every_other_use() {
    let context = Context::new().unwrap();
    let (x, mut negate) =
        (Tensor::from_values(&context, &[2], &[1f32, -2.]).unwrap(), function(&context, Unary::Neg, 2));
    negate.enqueue(&[&x], &x).unwrap();
    let mut mapping = x.buffer().map().unwrap();
    assert_eq!(mapping[..4], (-1f32).to_le_bytes());
    mapping[..4].copy_from_slice(&5f32.to_le_bytes());
    let refusals =
        [negate.run(&[&x], &x), x.write(&[0f32; 2]), x.buffer().map().map(drop), x.to_vec::<f32>().map(drop)];
    assert!(refusals.map(common).iter().all(|cause| *cause == Error::Mapped));
    drop(mapping);
    negate.run(&[&x], &x).unwrap();
    assert_eq!(floats(&x), [-5., -2.]);
}

#[test]
fn a_function_takes_tensors_anywhere_in_a_buffer_but_no_overlap_or_stranger() {
    let context = Context::new().unwrap();
    let whole = Tensor::from_values(&context, &[12], &(0..12).map(|it| it as f32).collect::<Vec<_>>()).unwrap();
    let part = |start| whole.view(whole.info().narrowed(0, start..start + 4).unwrap()).unwrap();
    let mut negate = function(&context, Unary::Neg, 4);
    negate.run(&[&part(4)], &part(0)).unwrap();
    negate.run(&[&part(8)], &part(4)).unwrap();
    assert_eq!(floats(&whole), [-4., -5., -6., -7., -8., -9., -10., -11., 8., 9., 10., 11.]);

    assert_eq!(common(negate.run(&[&part(0)], &part(2))), Error::Overlap);
    assert!(matches!(common(negate.run(&[&part(5)], &part(0))), Error::WrongTensor { .. }));
    let stranger = Tensor::new(&Context::new().unwrap(), vector(4)).unwrap();
    assert_eq!(common(negate.run(&[&stranger], &part(0))), Error::ForeignObject("tensor"));
}

#[test]
fn bytes_are_stored_in_place_beside_their_neighbours() {
    let context = Context::new().unwrap();
    let image = Tensor::from_values(&context, &[1, 1, 7, 1], &[0u8, 0, 3, 4, 5, 0, 0]).unwrap();
    let edges = FillBorder::new(Border { left: 2, right: 2, ..Border::default() }, Padding::Edge);
    let info = TensorInfo::new(&[1, 1, 7, 1], DataType::U8).unwrap();
    Function::new(&context, &edges, &[info.into()], info).unwrap().run(&[&image], &image).unwrap();
    assert_eq!(image.to_vec::<u8>().unwrap(), [3, 3, 3, 4, 5, 5, 5]);
}

#[test]
fn a_barrier_stands_only_between_launches_that_conflict() {
    let context = Context::new().unwrap();
    let [x, y, z] =
        MemoryGroup::new(&context).tensors(&[(); 3].map(|()| (vector(64), 0..=9))).unwrap().try_into().unwrap();
    x.write(&[-2f32; 64]).unwrap();
    let (mut negate, mut relu) = (function(&context, Unary::Neg, 64), function(&context, Activation::Relu, 64));
    let barriers_before = |function: &mut Function, input: &Tensor, output: &Tensor| {
        let before = context.scheduler().barriers();
        function.enqueue(&[input], output).unwrap();
        context.scheduler().barriers() - before
    };
    // All three lie in one buffer.
    assert_eq!(barriers_before(&mut negate, &x, &y), 0);
    assert_eq!(barriers_before(&mut relu, &x, &z), 0, "both only read x");
    assert_eq!(barriers_before(&mut relu, &y, &z), 1, "it reads what the first wrote");
    assert_eq!(barriers_before(&mut negate, &x, &y), 1, "it writes what the third reads");
    assert_eq!((floats(&z), context.scheduler().launches()), (vec![2.; 64], 4));
}

#[test]
fn a_fence_is_passed_and_outlives_the_tensors_of_its_work() {
    let context = Context::new().unwrap();
    let y = Tensor::new(&context, vector(3)).unwrap();
    function(&context, Unary::Abs, 3)
        .enqueue(&[&Tensor::from_values(&context, &[3], &[-1f32, 2., -3.]).unwrap()], &y)
        .unwrap();
    let fence = context.scheduler().fence().unwrap();
    fence.wait_timeout(Duration::from_secs(600)).unwrap();
    assert!(fence.is_done().unwrap() && fence.wait_timeout(Duration::ZERO).is_ok());
    assert_eq!(floats(&y), [1., 2., 3.]);
}
