//! Single operators and their tuning, on the default device.
#![cfg(feature = "kernels")]

use std::time::Duration;

use bamako::{
    Context, DataType, DeviceInfo, Error, Function, HostTensor, MemoryGroup, Tensor, TensorInfo, Tuner, Tuning,
    TuningMode,
    core::{Choice, Features},
    kernels::{Activation, Binary, Conv2d, Elementwise, Layer, Operand, Operator, Sweep},
};

fn wave(shape: &[usize]) -> HostTensor {
    let values: Vec<f32> = (0..shape.iter().product()).map(|i| (i * 7 % 11) as f32 - 5.0).collect();
    HostTensor::from_values(shape, &values).unwrap()
}

fn upload(context: &Context, host: &HostTensor) -> Tensor {
    Tensor::from_values(context, &host.info().shape(), &host.to_vec::<f32>().unwrap()).unwrap()
}

/// The values are small integers, so every order of summing gives the same floats.
fn assert_convolves(context: &Context, image: &HostTensor, filter: &HostTensor, choice: Option<&Choice>) {
    let (convolution, inputs) = (Conv2d::new(Sweep::new(1, 1)), [(*image.info()).into(), filter.operand()]);
    let mut expected = HostTensor::new(convolution.infer(&inputs).unwrap());
    expected.compute(&convolution, &[image.operand(), filter.operand()]).unwrap();
    let output = Tensor::new(context, *expected.info()).unwrap();
    let layer = Layer::new(&convolution, &inputs, *output.info()).unwrap();
    Function::from_layer(context, &layer, choice).unwrap().run(&[&upload(context, image)], &output).unwrap();
    assert_eq!(output.to_vec::<f32>(), expected.to_vec(), "{choice:?}");
}

#[test]
fn new_input_sizes_compile_nothing() {
    let (context, filter) = (Context::new().unwrap(), wave(&[6, 3, 3, 4]));
    for size in 1..=20 {
        assert_convolves(&context, &wave(&[1, size, 2 * size + 1, 4]), &filter, None);
    }
    assert_eq!(context.programs().built_from_source(), 1);
}

#[test]
fn validation_needs_no_device() {
    let (device, add) = (DeviceInfo::for_target("g52").unwrap(), Elementwise::from(Binary::Add));
    let [three, four] = [3, 4].map(|count| TensorInfo::new(&[count], DataType::F32).unwrap());
    assert_eq!(Function::validate(&device, &add, &[three.into(), three.into()], three), Ok(()));
    assert!(matches!(Function::validate(&device, &add, &[three.into(), four.into()], four), Err(Error::Operator(_))));
}

#[test]
fn a_chain_runs_in_place_and_through_pooled_tensors() {
    let context = Context::new().unwrap();
    let x = Tensor::from_values(&context, &[5], &[-2f32, -1.0, 0.0, 1.0, 2.0]).unwrap();
    let (info, ten) = (*x.info(), HostTensor::from_values(&[5], &[10f32; 5]).unwrap());
    let mut relu = Function::new(&context, &Elementwise::from(Activation::Relu), &[info.into()], info).unwrap();
    let mut add =
        Function::new(&context, &Elementwise::from(Binary::Add), &[info.into(), ten.operand()], info).unwrap();
    let pooled = MemoryGroup::new(&context).tensors(&[(info, 0..=1), (info, 1..=2)]).unwrap();
    relu.enqueue(&[&x], &x).unwrap();
    add.enqueue(&[&x], &pooled[0]).unwrap();
    add.enqueue(&[&pooled[0]], &pooled[1]).unwrap();
    add.run(&[&pooled[1]], &x).unwrap();
    assert_eq!(x.to_vec::<f32>().unwrap(), [30.0, 30.0, 30.0, 31.0, 32.0]);

    let mut host = HostTensor::from_values(&[5], &[-2f32, -1.0, 0.0, 1.0, 2.0]).unwrap();
    host.compute_in_place(&Elementwise::from(Binary::Add), &[ten.operand()]).unwrap();
    assert_eq!(host.to_vec::<f32>().unwrap(), [8.0, 9.0, 10.0, 11.0, 12.0]);
}

#[test]
fn wrong_tensors_are_refused() {
    let context = Context::new().unwrap();
    let long = Tensor::from_values(&context, &[12], &[0f32; 12]).unwrap();
    let [first, shifted] = [0..8, 4..12].map(|range| long.view(long.info().narrowed(0, range).unwrap()).unwrap());
    let info = *first.info();
    let mut relu = Function::new(&context, &Elementwise::from(Activation::Relu), &[info.into()], info).unwrap();
    let other = Tensor::new(&context, info).unwrap();
    assert_eq!(relu.run(&[&first], &shifted), Err(Error::Overlap));
    assert!(matches!(relu.run(&[&long], &other), Err(Error::WrongTensor { respect: "shape", .. })));
    assert!(matches!(relu.run(&[], &other), Err(Error::WrongLength { .. })));
    let foreign = Tensor::new(&Context::new().unwrap(), info).unwrap();
    assert_eq!(relu.run(&[&foreign], &other), Err(Error::ForeignObject("buffer")));
    assert_eq!(relu.run(&[&shifted], &other), Ok(()));

    let short = [info.into(), Operand::constant(info, &[0; 4])];
    assert!(matches!(Function::new(&context, &Elementwise::from(Binary::Add), &short, info), Err(Error::Operator(_))));
}

#[test]
fn tuned_layers_are_right_and_measured_once() {
    let context = Context::new().unwrap();
    let (image, filter, convolution) = (wave(&[1, 5, 2, 4]), wave(&[6, 3, 3, 4]), Conv2d::new(Sweep::new(1, 1)));
    let inputs = [(*image.info()).into(), filter.operand()];
    let layer = Layer::new(&convolution, &inputs, convolution.infer(&inputs).unwrap()).unwrap();
    let layers = [layer.clone(), layer];

    let mut tuning = Tuning::default();
    let hurried = Tuner::new(&context, TuningMode::Rapid).budget(Duration::ZERO).tune_layers(&layers, &mut tuning);
    assert_eq!(hurried.unwrap()[0].choice, layers[0].variants(context.device())[0].into());
    assert!(tuning.is_empty());

    let mut reports = Vec::new();
    let tuner = Tuner::new(&context, TuningMode::Normal);
    let tuned = tuner.progress(|at| reports.push((at.done, at.total))).tune_layers(&layers, &mut tuning).unwrap();
    assert_eq!(reports, [(0, 4), (1, 4), (2, 4), (3, 4), (4, 4)]);
    assert_eq!((tuning.len(), &tuned[0], &tuned[0].rejected[..]), (1, &tuned[1], &[][..]));
    assert_convolves(&context, &image, &filter, Some(&tuned[0].choice));
    assert_convolves(&context, &image, &filter, Some(&tuned[0].choice.variant.with(Features::BAKED).into()));

    let mut tuner = Tuner::new(&context, TuningMode::Normal);
    let again = tuner.tune_layers(&layers, &mut tuning).unwrap();
    assert_eq!((again[0].choice, again[0].time), (tuned[0].choice, None));
    assert!(tuner.time_layer(&layers[0], None).unwrap() > Duration::ZERO);
}
