//! Large inputs and outputs, which move without staging where that takes no waiting.

use std::time::Duration;

use bamako::{Context, Error, Network};
use bamako_board_tests::{Fake, fake::Device};

use crate::{common::*, context, options};

/// 2 MiB of floats, which is large for either kind of device.
pub const LARGE: usize = 1 << 19;

pub fn discrete() -> Device {
    Device { has_own_memory: true, ..Device::bare() }
}

/// The calls that move data in a frame after the first: writes, reads and maps.
fn transfers_of_a_frame(fake: &Fake, network: &mut Network) -> [u64; 3] {
    assert_right(network, 1.0);
    let before = fake.stats();
    assert_right(network, 2.0);
    let calls = ["clEnqueueWriteBuffer", "clEnqueueReadBuffer", "clEnqueueMapBuffer"];
    calls.map(|call| fake.stats().count(call) - before.count(call))
}

#[test]
fn a_mali_copies_nothing_of_a_large_frame() {
    let fake = Fake::forwarding(Device::g610());
    let context = context(&fake);
    assert_eq!(transfers_of_a_frame(&fake, &mut network(&context, LARGE)), [0, 0, 2]);
    assert_eq!(transfers_of_a_frame(&fake, &mut network(&context, 100)), [1, 1, 0]);
}

#[test]
fn a_discrete_gpu_gets_the_callers_slice_only_if_no_timeout_is_set() {
    let fake = Fake::forwarding(discrete());
    let with_timeout = Context::with_options(&options(&fake).timeout(Duration::from_secs(60))).unwrap();
    for (context, blocking) in [(context(&fake), 2), (with_timeout, 0)] {
        let before = fake.stats().blocking_transfers;
        let mut network = network(&context, LARGE);
        assert_right(&mut network, 0.0);
        let first = fake.stats().blocking_transfers;
        assert_right(&mut network, 1.0);
        assert_eq!(fake.stats().blocking_transfers - first, blocking);
        assert!(blocking > 0 || first == before);
    }
}

#[test]
fn a_large_write_does_not_wait_for_the_job_before_it() {
    for device in [Device::g610(), discrete()] {
        let fake = Fake::dry(device);
        let mut network = network(&context(&fake), LARGE);
        // A second job's memory is mapped when it is first needed, which a hung device would hold up.
        drop([network.submit().unwrap(), network.submit().unwrap()]);
        infer(&mut network, 0.0).unwrap();
        network.input(0).unwrap().write(&vec![1f32; LARGE]).unwrap();
        fake.stall();
        let first = network.submit().unwrap();
        network.input(0).unwrap().write(&vec![2f32; LARGE]).unwrap();
        let second = network.submit().unwrap();
        assert_eq!([first.is_done(), second.is_done()], [Ok(false), Ok(false)]);
        fake.heal();
    }
}

#[test]
fn large_jobs_and_runs_keep_their_own_values() {
    let mut network = network(&Context::new().unwrap(), LARGE);
    assert_right(&mut network, 0.0);
    let jobs = [1.0, 2.0, 3.0].map(|x| {
        network.input(0).unwrap().write(&vec![x; LARGE]).unwrap();
        (x, network.submit().unwrap())
    });
    assert!(network.output(0).unwrap().to_vec::<f32>().unwrap() == expected(LARGE, 3.0));
    assert_right(&mut network, 4.0);
    for (x, job) in jobs {
        assert!(job.output(0).unwrap().to_vec::<f32>().unwrap() == expected(LARGE, x));
    }
}

#[test]
fn a_large_read_after_a_timeout_times_out_too() {
    const MOMENT: Duration = Duration::from_millis(20);
    for device in [Device::g610(), discrete()] {
        let fake = Fake::dry(device);
        let mut network = network(&Context::with_options(&options(&fake).timeout(MOMENT)).unwrap(), LARGE);
        fake.stall();
        assert_eq!(network.run(), Err(Error::Timeout(MOMENT)));
        assert_eq!(network.output(0).unwrap().to_vec::<f32>(), Err(Error::Timeout(MOMENT)));
        fake.heal();
        infer(&mut network, 1.0).unwrap();
    }
}
