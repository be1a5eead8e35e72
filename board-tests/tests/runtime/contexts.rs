use std::{
    env,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
    sync::{Mutex, OnceLock},
    thread,
};

use bamako::{
    Capabilities, Context, ContextOptions, Error, LoadOptions, Tensor,
    core::{Architecture, Driver, Target},
};
use bamako_board_tests::{
    Fake,
    fake::{Device, Settings},
};

use crate::{common::*, context, increment, options, raw};

/// Runs one ignored test of this program in a process of its own.
fn passes_alone(test: &str, configure: impl FnOnce(&mut Command) -> &mut Command) {
    let output =
        configure(Command::new(env::current_exe().unwrap()).args([test, "--exact", "--ignored"])).output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
}

#[test]
fn a_context_outlives_another() {
    let [mut first, mut second] = [(); 2].map(|()| network(&Context::new().unwrap(), 100));
    assert_right(&mut first, 1.0);
    assert_right(&mut second, 2.0);
    drop(second);
    assert_right(&mut first, 3.0);
}

#[test]
fn eight_threads_build_one_kernel_once() {
    let fake = Fake::forwarding(Device::g610());
    let context = context(&fake);
    thread::scope(|scope| {
        for start in 0..8 {
            let context = &context;
            scope.spawn(move || {
                let values = Tensor::from_values(context, &[33], &[start as f32; 33]).unwrap();
                (0..200).for_each(|_| increment(context, &values).unwrap().run().unwrap());
                assert_eq!(values.to_vec::<f32>().unwrap(), [start as f32 + 200.0; 33]);
            });
        }
    });
    assert_eq!((fake.stats().source_builds, context.programs().built_from_source()), (1, 1));
}

#[test]
fn things_drop_in_any_order() {
    let fake = Fake::dry(Device::g610());
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let context = context(&fake);
        let tensor = Tensor::new(&context, vector(9)).unwrap();
        increment(&context, &tensor).unwrap().enqueue().unwrap();
        let scheduler = context.scheduler().clone();
        let mut things: [Option<Box<dyn Send>>; 3] =
            [Some(Box::new(context)), Some(Box::new(scheduler)), Some(Box::new(tensor))];
        order.into_iter().for_each(|index| things[index] = None);
        fake.assert_no_leaks();
    }
}

#[test]
fn a_process_exits_with_work_queued() {
    passes_alone("contexts::leaves_work_queued", |command| command);
}

#[test]
#[ignore = "`a_process_exits_with_work_queued` runs it in a process of its own"]
fn leaves_work_queued() {
    static TENSOR: OnceLock<Tensor> = OnceLock::new();
    let context = Context::new().unwrap();
    let tensor = TENSOR.get_or_init(|| Tensor::new(&context, vector(1 << 20)).unwrap());
    let mut kernel = increment(&context, tensor).unwrap();
    kernel.run().unwrap();
    assert_eq!(tensor.to_vec::<f32>().unwrap()[0], 1.0);
    (0..200).for_each(|_| kernel.run().unwrap());
}

#[test]
fn the_search_goes_on_past_broken_drivers() {
    let fakes =
        [Fake::without_symbols(), Fake::without_platform(), Fake::new(Settings::default()), Fake::dry(Device::g610())];
    let among = |fakes: &[Fake]| {
        let missing = ContextOptions::default().device("").library("/nowhere/libOpenCL.so");
        Context::with_options(&fakes.iter().fold(missing, |options, fake| options.library(fake.path())))
    };
    assert_eq!(among(&fakes).unwrap().driver().library(), fakes[3].path());

    let message = among(&fakes[..3]).unwrap_err().to_string();
    assert!(message.contains("/nowhere/libOpenCL.so: ") && message.contains("No such file"), "{message}");
    for (fake, reason) in fakes.iter().zip(["it has no clGetPlatformIDs", "it has no platform", "it has no device"]) {
        assert!(message.contains(&format!("{}: {reason}", fake.path().display())), "{message}");
    }
}

#[test]
fn a_lone_versioned_library_is_found() {
    let fake = Fake::dry(Device::g610());
    passes_alone("contexts::finds_a_mali_by_default", |command| {
        command
            .env("LD_LIBRARY_PATH", fake.path().parent().unwrap())
            .env_remove("BAMAKO_OPENCL_LIBRARY")
            .env_remove("BAMAKO_DEVICE")
    });
}

#[test]
#[ignore = "`a_lone_versioned_library_is_found` runs it in a process of its own"]
fn finds_a_mali_by_default() {
    let context = Context::new().unwrap();
    assert_eq!(
        (context.driver().library().to_str(), &*context.device().name),
        (Some("libOpenCL.so.1"), "Mali-LODX r0p0")
    );
}

#[test]
fn the_rk3588_is_a_g610() {
    let device = context(&Fake::dry(Device::g610())).device().clone();
    assert_eq!((device.target.to_string(), device.target.architecture()), ("G610".into(), Some(Architecture::Valhall)));
    assert!(matches!(device.driver, Driver::Arm(Some(release)) if release.to_string() == "g6p0"));
}

#[test]
fn a_network_loads_and_runs_on_every_reported_mali() {
    let fake = Fake::dry(Device::bare());
    for device in Device::malis() {
        fake.change(|settings| settings.device = Some(device));
        infer(&mut network(&context(&fake), 300), 0.0).unwrap();
        fake.assert_no_leaks();
    }
}

#[test]
fn a_mali_comes_first_unless_another_device_is_named() {
    let (plain, mali) = (Fake::dry(Device::bare()), Fake::dry(Device::g610()));
    let named = |text| Context::with_options(&options(&plain).library(mali.path()).device(text));
    assert!(named("").unwrap().device().target.is_mali() && named("g610").unwrap().device().target.is_mali());
    assert_eq!(named("FAKE gpu").unwrap().device().name, "Fake GPU");
    assert!(matches!(named("adreno"), Err(Error::NoSuchDevice { available, .. }) if available.len() == 2));

    let overridden = Context::with_options(&options(&mali).target(Target::Cpu).without(Capabilities::FP16)).unwrap();
    assert_eq!((overridden.device().target, overridden.device().has(Capabilities::FP16)), (Target::Cpu, false));
}

#[test]
fn an_applications_context_is_adopted() {
    let fake = Fake::forwarding(Device::bare());
    let owner = context(&fake);
    // SAFETY: the context is live, and of this library.
    let adopted = unsafe { Context::from_raw(owner.as_raw(), &options(&fake)) }.unwrap();
    assert!(adopted.as_raw() == owner.as_raw() && adopted.scheduler().as_raw() != owner.scheduler().as_raw());
    drop(owner);
    assert_right(&mut load(&adopted, &plan(7), &LoadOptions::default()).unwrap(), 1.0);
    drop(adopted);
    fake.assert_no_leaks();
}

#[test]
fn an_applications_queue_is_adopted() {
    let fake = Fake::forwarding(Device::bare());
    let owner = context(&fake);
    let queue = raw::new_queue(&owner, 0);
    // SAFETY: the queue is live, and of this library.
    let adopted = unsafe { Context::from_raw_queue(queue, &options(&fake)) }.unwrap();
    raw::release(&owner, "clReleaseCommandQueue", queue);
    assert_eq!((adopted.as_raw(), adopted.scheduler().as_raw()), (owner.as_raw(), queue));
    drop(owner);
    assert_right(&mut load(&adopted, &plan(7), &LoadOptions::default()).unwrap(), 1.0);
    drop(adopted);
    fake.assert_no_leaks();
}

#[test]
fn printf_reaches_the_callback() {
    static PRINTED: Mutex<String> = Mutex::new(String::new());
    let fake = Fake::dry(Device::g610());
    fake.change(|settings| settings.printed = Some("hello\n".into()));
    let context = Context::with_options(&options(&fake).printf(|text| PRINTED.lock().unwrap().push_str(text))).unwrap();
    network(&context, 1).run().unwrap();
    assert_eq!(*PRINTED.lock().unwrap(), "hello\nhello\n");
}

#[test]
fn a_panic_in_the_printf_callback_loses_only_that_text() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let fake = Fake::forwarding(Device::g610());
    fake.change(|settings| settings.printed = Some("hello\n".into()));
    let panics = |_: &str| panic!("call {}", CALLS.fetch_add(1, Ordering::Relaxed));
    assert_right(&mut network(&Context::with_options(&options(&fake).printf(panics)).unwrap(), 4), 1.0);
    assert_eq!(CALLS.load(Ordering::Relaxed), 2);
}
