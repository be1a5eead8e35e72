use std::time::Duration;

use bamako::{
    Buffer, Capabilities, Context, DataType, Error, Function, Kernel, LoadOptions, MemoryKind, Profiler, Result,
    SchedulerOptions, Tensor, TensorInfo, Tuner, Tuning, TuningMode,
    cl_sys::{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES},
    core::{KernelDescriptor, Window, plan::Program},
    kernels::{Activation, Conv2d, Elementwise, Layer, Operand, RunningSum, Sweep},
};
use bamako_board_tests::{Fake, fake::Device};

use crate::{common::*, context, increment, options, replay, transfers::LARGE};

/// Fails each call of `work` in turn. It must give a typed error or get by, work again afterwards, and leak nothing.
pub fn fail_each_call(fake: &Fake, work: impl Fn(&Context) -> Result<()>) {
    let mut errors = 0;
    for n in 0.. {
        let before = fake.stats().fallible_calls;
        fake.fail_nth(n, CL_OUT_OF_HOST_MEMORY);
        let scheduler = SchedulerOptions::default().profiler(&Profiler::new(64)).in_flight_limit(3);
        let context = Context::with_options(&options(fake).scheduler(scheduler).timeout(Duration::from_secs(60)));
        let result = context.as_ref().map_err(Error::clone).and_then(&work);
        let was_reached = fake.stats().fallible_calls > before + n;
        fake.heal();
        if let Err(error) = result {
            // The look-up of an extension's function has no code to give.
            let causes = ["CL_OUT_OF_HOST_MEMORY", "has no clImportMemoryARM"];
            assert!(was_reached && causes.iter().any(|it| error.to_string().contains(it)), "call {n}: {error}");
            context.iter().for_each(|context| work(context).unwrap_or_else(|error| panic!("after call {n}: {error}")));
            errors += 1;
        }
        drop(context);
        assert_eq!((fake.stats().live, fake.take_violations()), Default::default(), "after call {n}");
        if !was_reached {
            return assert!(errors > n / 3, "only {errors} of {n} faults were reported");
        }
    }
}

#[test]
fn any_call_of_a_load_and_run_may_fail() {
    fail_each_call(&Fake::dry(Device::g610()), |context| {
        let mut network = load(context, &plan(9), &LoadOptions::default())?;
        infer(&mut network, 1.0)?;
        let frame = Tensor::new(context, vector(9))?;
        frame.write(&[1f32; 9])?;
        network.bind_input(0, &frame)?;
        let jobs = [network.submit()?, network.submit()?];
        jobs.iter().try_for_each(|job| job.output(0)?.read(&mut [0f32; 9]))
    });
}

#[test]
fn any_call_of_moving_large_tensors_may_fail() {
    // The least that a Mali moves without staging.
    let count = LARGE / 8;
    let plan = plan(count);
    fail_each_call(&Fake::dry(Device::g610()), |context| {
        let mut network = load(context, &plan, &LoadOptions::default())?;
        (0..2).try_for_each(|_| infer(&mut network, 1.0).map(drop))
    });
}

#[test]
fn any_call_of_recording_and_replaying_may_fail() {
    fail_each_call(&Fake::dry(replay::with_revision([0, 9, 0])), |context| {
        let unwatched = context.with_scheduler(&SchedulerOptions::default())?;
        let mut network = load(&unwatched, &long_plan(9, 2), &replay::replaying())?;
        (0..2).try_for_each(|_| infer(&mut network, 1.0).map(drop))?;
        network.submit().map(drop)
    });
}

#[test]
fn any_call_of_tuning_may_fail() {
    fail_each_call(&Fake::dry(Device::bare()), |context| {
        let (relu, inputs) = (Elementwise::from(Activation::Relu), [vector(2).into()]);
        let mut tuner = Tuner::new(context, TuningMode::Rapid).bake(false);
        tuner.tune_layers(&[Layer::new(&relu, &inputs, vector(2))?], &mut Tuning::default()).map(drop)
    });
}

/// Arm's driver has batch modifiers to try, and a convolution has variants and weights.
#[test]
fn any_call_of_tuning_a_convolution_or_a_users_kernel_may_fail() {
    let fake = Fake::dry(Device { max_work_group_size: 1, ..Device::g610() });
    fail_each_call(&fake, |context| tune_convolution(&mut Tuner::new(context, TuningMode::Rapid)));
    fail_each_call(&fake, |context| {
        let mut kernel = increment(context, &Tensor::new(context, vector(2))?)?;
        Tuner::new(context, TuningMode::Rapid).tune_kernel(&mut kernel, &mut Tuning::default())?;
        kernel.run()
    });
}

#[test]
fn any_call_of_a_function_on_any_kind_of_memory_may_fail() {
    fail_each_call(&Fake::dry(Device { svm_capabilities: 3, ..Device::g610() }), |context| {
        let other = context.with_scheduler(&SchedulerOptions::default())?;
        let mut relu = Function::new(&other, &Elementwise::from(Activation::Relu), &[vector(2).into()], vector(2))?;
        // A device that fails the query for its SVM is taken to have none.
        let has_svm = context.device().capabilities.contains(Capabilities::FINE_SVM);
        let kinds = [MemoryKind::Buffer, MemoryKind::Host, MemoryKind::CoarseSvm, MemoryKind::FineSvm];
        kinds.into_iter().take(if has_svm { 4 } else { 2 }).try_for_each(|kind| {
            let tensor = Tensor::in_buffer(&Buffer::new(context, 8, kind)?, vector(2))?;
            tensor.write(&[1f32; 2])?;
            relu.run(&[&tensor], &tensor)?;
            tensor.read(&mut [0f32; 2])
        })
    });
}

#[test]
fn any_call_of_timing_and_running_several_launches_may_fail() {
    fail_each_call(&Fake::dry(Device { max_work_group_size: 1, ..Device::bare() }), |context| {
        let (sum, info) = (RunningSum { carries: true }, TensorInfo::new(&[1, 2], DataType::F32)?);
        let inputs = [info.into()];
        Tuner::new(context, TuningMode::Rapid).time_layer(&Layer::new(&sum, &inputs, info)?, None)?;
        Function::new(context, &sum, &inputs, info)?.run(&[&Tensor::new(context, info)?], &Tensor::new(context, info)?)
    });
}

fn tune_convolution(tuner: &mut Tuner) -> Result<()> {
    let info = TensorInfo::new(&[1; 4], DataType::F32)?;
    let (convolution, inputs) = (Conv2d::new(Sweep::default()), [info.into(), Operand::constant(info, &[0; 4])]);
    tuner.tune_layers(&[Layer::new(&convolution, &inputs, info)?], &mut Tuning::default()).map(drop)
}

#[test]
fn a_hung_or_lost_device_ends_a_load_a_tuning_and_a_run() {
    const MOMENT: Duration = Duration::from_millis(20);
    let fake = Fake::dry(Device::g610());
    let hang: fn(&Fake) = Fake::stall;
    let lose: fn(&Fake) = |fake| fake.change(|settings| settings.command_error = Some(CL_OUT_OF_RESOURCES));
    for (spoil, error) in [(hang, Error::Timeout(MOMENT)), (lose, Error::Execution { code: CL_OUT_OF_RESOURCES })] {
        let context = Context::with_options(&options(&fake).timeout(MOMENT)).unwrap();
        let (mut network, tensor) = (network(&context, 4), Tensor::new(&context, vector(4)).unwrap());
        let (mut kernel, tuner) = (increment(&context, &tensor).unwrap(), || Tuner::new(&context, TuningMode::Rapid));
        // This one is spoilt halfway, before the second round.
        let halfway = tune_convolution(&mut tuner().progress(|at| {
            if at.done == 3 {
                spoil(&fake)
            }
        }));
        let results = [
            halfway,
            tune_convolution(&mut tuner()),
            tuner().tune_kernel(&mut kernel, &mut Tuning::default()).map(drop),
            load(&context, &plan(4), &LoadOptions::default()).map(drop),
            network.run(),
        ];
        assert_eq!(results, [(); 5].map(|()| Err(error.clone())));
        fake.heal();
        infer(&mut network, 1.0).unwrap();
        drop((network, kernel, tensor, context));
        fake.assert_no_leaks();
    }
}

#[test]
fn a_network_stays_right_whichever_call_of_a_run_failed() {
    let fake = Fake::forwarding(Device::g610());
    let context = context(&fake);
    let mut network = network(&context, 4);
    let frame = Tensor::in_buffer(&Buffer::new(&context, 16, MemoryKind::Buffer).unwrap(), vector(4)).unwrap();
    for bound in [None, Some(&frame)] {
        for n in 0.. {
            // Binding anew makes the run set its arguments.
            [None, Some(&frame), bound].into_iter().for_each(|tensor| network.bind_input(0, tensor).unwrap());
            let before = fake.stats().fallible_calls;
            fake.fail_nth(n, CL_OUT_OF_RESOURCES);
            let result = infer(&mut network, n as f32);
            let was_reached = fake.stats().fallible_calls > before + n;
            fake.heal();
            assert!(was_reached && result.is_err() || result == Ok(expected(4, n as f32)), "call {n}");
            assert_right(&mut network, -(n as f32));
            if !was_reached {
                break;
            }
        }
    }
}

#[test]
fn a_lost_device_is_an_error_with_no_timeout_too() {
    let fake = Fake::dry(Device::g610());
    let mut network = network(&context(&fake), 4);
    fake.change(|settings| settings.command_error = Some(CL_OUT_OF_RESOURCES));
    assert_eq!(network.run(), Err(Error::Execution { code: CL_OUT_OF_RESOURCES }));
    drop(network);
    fake.assert_no_leaks();
}

#[test]
fn a_bad_kernel_is_named() {
    let context = Context::new().unwrap();
    let message = |source, entry| {
        let descriptor = KernelDescriptor::new(entry, Window::grid([1; 3]).unwrap());
        // SAFETY: none of these gets as far as running.
        unsafe { Kernel::new(&context, &Program::new(source, ""), &descriptor, &[], &[]) }.unwrap_err().to_string()
    };
    let unbuilt = message("kernel void broken() { undeclared = 1; }", "broken");
    assert!(unbuilt.contains("`broken` failed to build") && unbuilt.contains("undeclared"), "{unbuilt}");
    assert_eq!(message(SOURCE, "absent"), "there is no kernel `absent`");

    let fake = Fake::dry(Device::g610());
    let context = crate::context(&fake);
    let mut kernel = increment(&context, &Tensor::new(&context, vector(1)).unwrap()).unwrap();
    fake.fail("clEnqueueNDRangeKernel", CL_OUT_OF_RESOURCES);
    let expected = "the kernel `increment`: clEnqueueNDRangeKernel failed with CL_OUT_OF_RESOURCES (-5)";
    assert_eq!(kernel.run().unwrap_err().to_string(), expected);
}
