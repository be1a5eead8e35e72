use std::{fs, io::ErrorKind, time::Duration};

use bamako::{
    Context, DataType, DeviceInfo, Error, Kernel, Tensor, TensorInfo, Tuned, Tuner, Tuning, TuningMode,
    core::{Argument, Choice, Features, KernelDescriptor, Slot, Window, WorkGroup, plan::Program},
    kernels::{Conv2d, Layer, Operand, Operator, Sweep},
};
use bamako_board_tests::{
    Fake,
    fake::{Device, KernelTime},
};

use crate::{common::*, context, increment};

fn tune(context: &Context, tuner: Tuner) -> Tuned {
    let mut kernel = increment(context, &Tensor::new(context, vector(960)).unwrap()).unwrap();
    { tuner }.tune_kernel(&mut kernel, &mut Tuning::default()).unwrap()
}

fn script(fake: &Fake, local: Option<[usize; 3]>, batch_modifier: Option<i32>, microseconds: u64) {
    let time = Duration::from_micros(microseconds);
    fake.change(|settings| settings.times.push(KernelTime { local, batch_modifier, time, ..KernelTime::default() }));
}

#[test]
fn tuning_leaves_the_data_alone() {
    let context = Context::new().unwrap();
    let zeros = Tensor::new(&context, vector(24)).unwrap();
    let (mut kernel, mut tuning) = (increment(&context, &zeros).unwrap(), Tuning::default());
    let tuned = Tuner::new(&context, TuningMode::Exhaustive).tune_kernel(&mut kernel, &mut tuning).unwrap();
    assert_eq!((tuning.get(context.device(), kernel.key()), tuned.rejected), (Some(tuned.choice), vec![]));
    kernel.run().unwrap();
    assert_eq!(zeros.to_vec::<f32>().unwrap(), [1.0; 24]);
}

#[test]
fn noise_does_not_sway_the_choice() {
    let fake = Fake::dry(Device::g610());
    fake.change(|settings| settings.noise = 0.2);
    let context = context(&fake);
    let choices = || [(); 10].map(|()| tune(&context, Tuner::new(&context, TuningMode::Exhaustive)).choice.to_string());
    script(&fake, None, None, 100);
    assert_eq!(choices(), ["1x1 default 0"; 10]);
    script(&fake, Some([48, 1, 1]), None, 70);
    assert_eq!(choices(), ["1x1 48x1x1 0"; 10]);
    script(&fake, Some([48, 1, 1]), Some(-2), 45);
    assert_eq!(choices(), ["1x1 48x1x1 -2"; 10]);
}

#[test]
fn the_budget_bounds_the_trials() {
    let fake = Fake::dry(Device::g610());
    fake.change(|settings| settings.real_time = true);
    script(&fake, None, None, 10_000);
    let context = context(&fake);
    let tuned = tune(&context, Tuner::new(&context, TuningMode::Exhaustive).budget(Duration::from_millis(200)));
    // Twenty launches fill the budget. One may straddle its end, and checking the answer takes another.
    assert!(fake.stats().launches.len() <= 22, "{}", fake.stats().launches.len());
    assert_eq!(tuned.choice, Choice::default());
}

#[test]
fn a_faster_work_group_with_a_wrong_answer_is_rejected() {
    let fake = Fake::forwarding(Device::bare());
    script(&fake, Some([32, 1, 1]), None, 1);
    let context = context(&fake);
    let values = Tensor::new(&context, vector(64)).unwrap();
    let program = Program::new("kernel void k(global float *x) { x[get_global_id(0)] = get_local_size(0) == 32; }", "");
    let mut descriptor = KernelDescriptor::new("k", Window::grid([64, 1, 1]).unwrap());
    descriptor.push(Argument::Buffer(Slot(0))).unwrap();
    descriptor.work_group = Some(WorkGroup([64, 1, 1]));
    // SAFETY: the kernel takes one buffer, and writes one element for each point of the window.
    let mut kernel = unsafe { Kernel::new(&context, &program, &descriptor, &[&values], &[]) }.unwrap();
    let tuned = Tuner::new(&context, TuningMode::Normal).tune_kernel(&mut kernel, &mut Tuning::default()).unwrap();
    assert_eq!((tuned.choice, tuned.rejected.len()), (Choice::default(), 1));
}

#[test]
fn the_fastest_variant_of_a_layer_wins_in_few_programs() {
    let fake = Fake::dry(Device::g610());
    let (context, convolution, weights) = (context(&fake), Conv2d::new(Sweep::default()), [0; 4 * 16 * 16]);
    let info = |shape: [usize; 4]| TensorInfo::new(&shape, DataType::F32).unwrap();
    let inputs =
        [8, 9, 10].map(|size| [info([1, size, size, 16]).into(), Operand::constant(info([16, 1, 1, 16]), &weights)]);
    let layers =
        inputs.each_ref().map(|inputs| Layer::new(&convolution, inputs, convolution.infer(inputs).unwrap()).unwrap());
    let variants = layers[0].variants(context.device());
    // The fake matches parts of names, and a split kernel's is part of no other.
    let favourite = *variants.iter().rfind(|variant| variant.has(Features::SPLIT)).unwrap();
    bamako::Function::from_layer(&context, &layers[0], Some(&favourite.into()))
        .and_then(|mut function| {
            function.run(&[&Tensor::new(&context, inputs[0][0].info)?], &Tensor::new(&context, *layers[0].output())?)
        })
        .unwrap();
    fake.kernel_time(&fake.stats().launches[0].kernel, Duration::from_micros(5));

    let tuned =
        Tuner::new(&context, TuningMode::Normal).bake(false).tune_layers(&layers, &mut Tuning::default()).unwrap();
    assert!(tuned.iter().all(|tuned| tuned.choice.variant.without(Features::REGISTERS) == favourite), "{tuned:?}");
    assert_eq!(
        (tuned[0].time, tuned[0].untuned_time),
        (Some(Duration::from_micros(5)), Some(Duration::from_micros(10)))
    );
    assert!(context.programs().built_from_source() <= 2 * variants.len());
}

fn sample() -> (DeviceInfo, Tuning) {
    let (device, mut tuning) = (DeviceInfo::for_target("g610").unwrap(), Tuning::default());
    tuning.insert(&device, "pool", "1x1 default 0".parse().unwrap());
    tuning.insert(&device, "conv a=b", "4x8+split+baked 8x4x2 -1".parse().unwrap());
    (device, tuning)
}

#[test]
fn saving_counts_entries_and_reports_failure() {
    let (folder, (device, tuning)) = (tempfile::tempdir().unwrap(), sample());
    let path = folder.path().join("mön tuning.txt");
    assert_eq!(tuning.save(&path), Ok(2));
    let text =
        "bamako tuning 1\n\n[Mali-G610 | arm | 4 cores]\nconv a=b = 4x8+split+baked 8x4x2 -1\npool = 1x1 default 0\n";
    assert_eq!(fs::read_to_string(&path).unwrap(), text);

    let mut other = Tuning::default();
    other.insert(&device, "# two\nlines", Choice::default());
    assert_eq!(
        (other.save(&path), Tuning::load(&path).unwrap().get(&device, "# two\nlines")),
        (Ok(3), Some(Choice::default()))
    );
    assert!(matches!(tuning.save(folder.path().join("no/folder")), Err(Error::Io { kind: ErrorKind::NotFound, .. })));
    fs::write(&path, "my notes").unwrap();
    assert!(matches!(tuning.save(&path), Err(Error::TuningFile { line: 1, .. })));
    assert_eq!(
        (fs::read_to_string(&path).unwrap(), fs::read_dir(folder.path()).unwrap().count()),
        ("my notes".into(), 1)
    );
}

#[test]
fn a_tuning_file_reads_the_same_after_an_editor() {
    let (_, tuning) = sample();
    let edited = format!("\u{feff}{}\r\n  \r\n# a note\r\n", tuning.to_string().replace('\n', " \r\n"));
    assert_eq!(edited.parse(), Ok(tuning.clone()));
    let get = |target| tuning.get(&DeviceInfo::for_target(target).unwrap(), "pool");
    assert_eq!([get("g610:mesa"), get("g615")], [Some(Choice::default()), None]);

    let error = |text: &str| text.parse::<Tuning>().unwrap_err().to_string();
    assert!(error("bamako tuning 3").contains("newer"));
    assert!(error("bamako tuning 1\n[d]\n\nk = 4x4 0x1x1 0").starts_with("line 4 "));
    assert!(error("bamako tuning 1\nk = 1x1 default 0").contains("before the first"));
}
