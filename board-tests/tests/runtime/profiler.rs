use std::time::Duration;

use bamako::{Context, Profiler, Report, SchedulerOptions};
use bamako_board_tests::{Fake, fake::Device};
use serde_json::Value;

use crate::{common::*, options};

fn profile(fake: &Fake, events: usize, runs: usize) -> Report {
    let profiler = Profiler::new(events);
    let context =
        Context::with_options(&options(fake).scheduler(SchedulerOptions::default().profiler(&profiler))).unwrap();
    let mut network = network(&context, 4);
    network.run().unwrap();
    profiler.clear();
    (0..runs).for_each(|_| network.run().unwrap());
    profiler.report()
}

#[test]
fn layers_show_device_time_with_no_added_wait() {
    let [plain, profiled] = [(); 2].map(|()| Fake::dry(Device::g610()));
    profiled.kernel_time("increment", Duration::from_millis(50));
    profiled.kernel_time("scale", Duration::from_millis(150));
    let report = profile(&profiled, 100, 3);
    let rows: Vec<_> =
        report.layers().iter().map(|layer| (layer.times.count(), layer.times.mean(), layer.share)).collect();
    assert_eq!(rows, [(3, 50_000_000, 0.25), (3, 150_000_000, 0.75)]);

    let mut network = network(&crate::context(&plain), 4);
    (0..4).for_each(|_| network.run().unwrap());
    let waits = |fake: &Fake| ["clFinish", "clWaitForEvents"].map(|call| fake.stats().count(call));
    assert_eq!(waits(&profiled), waits(&plain));
}

#[test]
fn reports_are_valid_json_whatever_the_names() {
    let report = profile(&Fake::dry(Device::g610()), 100, 2);
    let table: Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(
        (&table["layers"][0]["name"], &table["layers"][0]["mean_ms"]),
        (&"first \"layer\"".into(), &0.01.into())
    );
    let trace: Value = serde_json::from_str(&report.to_chrome_trace()).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert_eq!((slices.clone().count(), slices.filter(|slice| slice["tid"] == 0).count()), (10, 4));
    assert_eq!(report.to_string().lines().count(), 4);
}

#[test]
fn only_the_latest_events_are_kept() {
    let report = profile(&Fake::dry(Device::g610()), 8, 20);
    assert_eq!((report.events().len(), report.layers()[0].times.count()), (8, 2));
    let [.., run, first, second] = report.events() else { unreachable!() };
    assert_eq!([run.parent, first.parent, second.parent], [None, Some(run.id), Some(run.id)]);
}

#[test]
fn a_driver_whose_profiling_queues_hang_gets_none() {
    let fake = Fake::dry(Device { version: "OpenCL 1.2 v1.r6p0-02rel0".into(), ..Device::mali("T860") });
    assert!(profile(&fake, 100, 1).layers().iter().map(|layer| layer.on_device).eq([false, false]));
    assert_eq!(fake.stats().count("clGetEventProfilingInfo"), 0);
}
