use std::time::Duration;

use bamako::{
    Buffer, Context, Error, Kernel, LoadOptions, MemoryKind, Profiler, Result, SchedulerOptions, Tensor, Tuner, Tuning,
    TuningMode,
    cl_sys::{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES},
    core::{KernelDescriptor, Window, plan::Program},
    kernels::{Activation, Elementwise, Layer},
};
use bamako_board_tests::{Fake, fake::Device};

use crate::{common::*, context, increment, options};

/// Fails each call of `work` in turn. It must give a typed error or get by, work again afterwards, and leak nothing.
fn fail_each_call(fake: &Fake, work: impl Fn(&Context) -> Result<()>) {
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
            assert!(was_reached && error.to_string().contains("CL_OUT_OF_HOST_MEMORY"), "call {n}: {error}");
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
fn any_call_of_tuning_may_fail() {
    fail_each_call(&Fake::dry(Device::bare()), |context| {
        let (relu, inputs) = (Elementwise::from(Activation::Relu), [vector(2).into()]);
        let mut tuner = Tuner::new(context, TuningMode::Rapid).bake(false);
        tuner.tune_layers(&[Layer::new(&relu, &inputs, vector(2))?], &mut Tuning::default()).map(drop)
    });
}

#[test]
fn a_network_stays_right_whichever_call_of_a_run_failed() {
    let fake = Fake::forwarding(Device::g610());
    let context = context(&fake);
    let mut network = network(&context, 4);
    let frame = Tensor::in_buffer(&Buffer::new(&context, 16, MemoryKind::Buffer).unwrap(), vector(4)).unwrap();
    for n in 0..60 {
        network.bind_input(0, (n % 2 == 0).then_some(&frame)).unwrap();
        fake.fail_nth(n / 2, CL_OUT_OF_RESOURCES);
        let result = infer(&mut network, n as f32);
        fake.heal();
        assert!(result.is_err() || result == Ok(expected(4, n as f32)), "call {}", n / 2);
        assert_right(&mut network, -(n as f32));
    }
}

#[test]
fn a_lost_device_is_an_error() {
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
