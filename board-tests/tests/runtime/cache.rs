use std::{fs, path::Path};

use bamako::{Context, Error, LoadOptions, Plan};
use bamako_board_tests::{Fake, fake::Device};

use crate::{common::*, context, options};

/// Starts afresh with this cache, and returns how many programs were compiled.
fn start(fake: &Fake, folder: &Path) -> usize {
    let context = Context::with_options(&options(fake).cache_dir(folder)).unwrap();
    network(&context, 5).run().unwrap();
    context.programs().built_from_source()
}

#[test]
fn a_warm_start_builds_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for expected in [1, 0] {
        let context =
            Context::with_options(&bamako::ContextOptions::default().cache_dir(folder.path().join("né w"))).unwrap();
        assert_right(&mut network(&context, 5), 1.0);
        assert_eq!(context.programs().built_from_source(), expected);
    }
}

#[test]
fn binaries_are_read_after_the_kernels_exist() {
    let (fake, folder) = (Fake::dry(Device::g610()), tempfile::tempdir().unwrap());
    start(&fake, folder.path());
    assert_eq!(fake.stats().compiles, 2);
    start(&fake, folder.path());
    assert_eq!((fake.stats().compiles, fake.stats().binary_builds), (2, 1));
}

#[test]
fn damaged_entries_never_reach_the_driver() {
    let (fake, folder) = (Fake::dry(Device::g610()), tempfile::tempdir().unwrap());
    start(&fake, folder.path());
    let entry = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let good = fs::read(&entry).unwrap();
    let changed = |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    let mut damaged = vec![Vec::new(), good[..good.len() - 1].to_vec(), changed(16, &[0xff; 8])];
    damaged.extend((0..good.len()).step_by(41).map(|at| changed(at, &[good[at] ^ 4])));
    for bytes in damaged {
        fs::write(&entry, bytes).unwrap();
        assert_eq!(start(&fake, folder.path()), 1);
    }
    assert_eq!(fake.stats().count("clCreateProgramWithBinary"), 0);
    assert_eq!(start(&fake, folder.path()), 0);
}

fn update_driver(fake: &Fake) {
    fake.change(|settings| settings.device.as_mut().unwrap().version.push('7'));
}

#[test]
fn a_driver_update_is_a_miss() {
    let (fake, folder) = (Fake::dry(Device::g610()), tempfile::tempdir().unwrap());
    assert_eq!(start(&fake, folder.path()), 1);
    update_driver(&fake);
    assert_eq!([start(&fake, folder.path()), start(&fake, folder.path())], [1, 0]);
}

#[test]
fn an_unwritable_folder_is_not_fatal() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(start(&Fake::dry(Device::g610()), &file.path().join("cache")), 1);
}

#[test]
fn the_cache_round_trips_as_bytes() {
    let fake = Fake::forwarding(Device::g610());
    let bytes = network(&context(&fake), 5).context().programs().export().unwrap();
    let warm = context(&fake);
    // SAFETY: our own bytes.
    let import = |context: &Context, bytes: &[u8]| unsafe { context.programs().import(bytes) };
    assert!(matches!(import(&warm, &bytes[..bytes.len() - 1]), Err(Error::Plan(_))));
    assert_eq!(import(&warm, &bytes), Ok(1));
    assert_right(&mut network(&warm, 5), 2.0);
    assert_eq!(warm.programs().built_from_source(), 0);
    update_driver(&fake);
    assert_eq!(import(&context(&fake), &bytes), Ok(0));
}

#[test]
fn a_stale_binary_in_a_plan_is_reported_or_refused() {
    let fake = Fake::dry(Device::g610());
    // SAFETY: our own plan.
    let embedded = unsafe { context(&fake).programs().embed(&Plan::parse(&plan(5)).unwrap()) }.unwrap();
    let stale = |strict| {
        load(&context(&fake), &embedded, &LoadOptions::default().strict(strict)).map(|network| network.stale_binaries())
    };
    assert_eq!((stale(true), fake.stats().compiles), (Ok(0), 2));

    fake.fail("clCreateProgramWithBinary", bamako::cl_sys::CL_INVALID_BINARY);
    assert!(stale(false) == Ok(1) && matches!(stale(true), Err(Error::StaleBinary { .. })));
    fake.heal();
    update_driver(&fake);
    assert!(stale(false) == Ok(1) && matches!(stale(true), Err(Error::StaleBinary { .. })));
}
