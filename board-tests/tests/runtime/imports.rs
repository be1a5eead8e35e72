//! Imported memory on drivers that let only kernels touch it, and that want whole cache lines.

use std::{
    fs::{self, File},
    os::fd::AsFd,
    ptr::NonNull,
};

use bamako::{
    Buffer, CacheSync, Context, DataType, Error, Function, LoadOptions, MemoryKind, Result, Tensor, TensorInfo,
    cl_sys::CL_INVALID_OPERATION, kernels::Detections,
};
use bamako_board_tests::{
    Fake,
    fake::{Device, HardwareBuffer},
};

use crate::{common::*, context, faults::fail_each_call, increment, options, replay, transfers::LARGE};

/// The bytes of a 300x300 RGB image, which end in the middle of a cache line.
const IMAGE_BYTES: usize = 300 * 300 * 3;

fn host_pages(context: &Context, bytes: usize) -> Result<Buffer> {
    Buffer::new(context, bytes, MemoryKind::Host)
}

fn import(context: &Context, file: &File, bytes: usize) -> Result<Buffer> {
    // SAFETY: the tests touch the file only while no work on it is queued.
    unsafe { Buffer::import_dma_buf(context, file.as_fd(), bytes, CacheSync::Driver) }
}

fn new_dma_buf(context: &Context, bytes: usize) -> Result<Buffer> {
    let file = tempfile::tempfile().unwrap();
    file.set_len(bytes as u64).unwrap();
    import(context, &file, bytes)
}

/// Takes turns with a kernel at a buffer of 37 floats, which is no whole number of vectors.
fn assert_host_and_kernel_agree(context: &Context, buffer: &Buffer) {
    let whole = Tensor::in_buffer(buffer, vector(37)).unwrap();
    let mut kernel = increment(context, &whole).unwrap();
    buffer.fill(0x40).unwrap();
    assert_eq!(whole.to_vec::<f32>().unwrap(), [f32::from_le_bytes([0x40; 4]); 37]);

    whole.write(&[4f32; 37]).unwrap();
    kernel.enqueue().unwrap();
    buffer.map().unwrap()[..4].copy_from_slice(&7f32.to_le_bytes());
    kernel.enqueue().unwrap();
    whole.view(vector(37).narrowed(0, 36..37).unwrap()).unwrap().write(&[-1f32]).unwrap();
    assert_eq!(whole.to_vec::<f32>().unwrap(), [&[8.0][..], &[6.0; 35], &[-1.0]].concat());
}

#[test]
fn the_host_fills_maps_reads_and_writes_each_kind_of_import() {
    for import_revision in [Device::IMPORT_1_0, Device::IMPORT_1_1] {
        let fake = Fake::forwarding(Device { import_revision, ..Device::g610_android() });
        let (context, mut pixels) = (context(&fake), vec![0f32; 37]);
        let mut handle = HardwareBuffer { address: pixels.as_mut_ptr().cast(), size: 4 * 37 };
        // SAFETY: the pixels outlive the buffer.
        let hardware = unsafe { Buffer::import_hardware_buffer(&context, NonNull::from(&mut handle).cast(), 4 * 37) };
        for buffer in [host_pages(&context, 4 * 37), new_dma_buf(&context, 4 * 37), hardware] {
            assert_host_and_kernel_agree(&context, &buffer.unwrap());
        }
        // One copy kernel serves the context, and a newer driver needs none.
        assert_eq!(fake.stats().source_builds, if import_revision == Device::IMPORT_1_0 { 2 } else { 1 });
        drop(context);
        fake.assert_no_leaks();
    }
}

#[test]
fn a_dma_buf_gets_the_hosts_writes_and_a_read_only_one_can_be_mapped() {
    let (fake, file) = (Fake::forwarding(Device::g610()), tempfile::NamedTempFile::new().unwrap());
    let context = context(&fake);
    fs::write(&file, [1; 100]).unwrap();
    import(&context, file.as_file(), 99).unwrap().fill(2).unwrap();
    assert_eq!(fs::read(&file).unwrap(), [&[2; 99][..], &[1]].concat());

    let read_only = import(&context, &File::open(&file).unwrap(), 99).unwrap();
    assert_eq!(*read_only.map().unwrap(), [2; 99]);
}

#[test]
fn an_allocator_of_imports_serves_runs_jobs_and_replays() {
    let fake = Fake::forwarding(replay::with_revision([0, 9, 0]));
    for allocator in [host_pages, new_dma_buf] {
        let context = Context::with_options(&options(&fake).allocator(allocator)).unwrap();
        for (count, load_options) in [(37, LoadOptions::default()), (LARGE / 8, replay::replaying())] {
            let mut network = load(&context, &long_plan(count, 2), &load_options).unwrap();
            let builds = fake.stats().source_builds;
            let jobs = [1.0, 2.0, 3.0].map(|x| {
                network.input(0).unwrap().write(&vec![x; count]).unwrap();
                (x, network.submit().unwrap())
            });
            assert!(infer(&mut network, 4.0).unwrap() == expected(count, 4.0 + 2.0));
            for (x, job) in jobs {
                assert!(job.output(0).unwrap().to_vec::<f32>().unwrap() == expected(count, x + 2.0));
            }
            assert_eq!(fake.stats().source_builds, builds);
        }
    }
    assert!(fake.stats().count("clEnqueueCommandBufferKHR") > 0);
    fake.assert_no_leaks();
}

#[test]
fn a_host_step_reads_and_writes_parts_of_an_import() {
    let fake = Fake::forwarding(Device::g610());
    let context = context(&fake);
    let info = |shape: &[usize]| TensorInfo::new(shape, DataType::F32).unwrap();
    let inputs = [info(&[1, 1, 4]), info(&[1, 1, 1]), info(&[1, 4])];
    let mut detect = Function::new(&context, &Detections::new(1, 1, 0.5), &inputs.map(Into::into), vector(7)).unwrap();
    for allocator in [host_pages, new_dma_buf] {
        // The encoding, the score and the anchor lie 4 floats apart, and the result comes behind them.
        let given = [[0f32; 4], [0.75; 4], [5.0, 6.0, 2.0, 4.0], [9.0; 4], [9.0; 4]].concat();
        let whole = Tensor::in_buffer(&allocator(&context, 80).unwrap(), vector(20)).unwrap();
        whole.write(&given).unwrap();
        let part = |info: TensorInfo, start| whole.view(info.with_strides(info.strides(), start).unwrap()).unwrap();
        let parts = [0, 1, 2].map(|index| part(inputs[index], 4 * index));
        detect.run(&parts.each_ref(), &part(vector(7), 12)).unwrap();
        let box_class_score_count = [4.0, 4.0, 6.0, 8.0, 0.0, 0.75, 1.0];
        assert_eq!(whole.to_vec::<f32>().unwrap(), [&given[..12], &box_class_score_count, &[9.0]].concat());
    }
}

#[test]
fn jobs_in_imported_pages_do_not_wait_for_each_other() {
    let fake = Fake::dry(Device::g610());
    let mut network = network(&Context::with_options(&options(&fake).allocator(host_pages)).unwrap(), 9);
    // A second job's memory is mapped when it is first needed, which a hung device would hold up.
    drop([network.submit().unwrap(), network.submit().unwrap()]);
    infer(&mut network, 0.0).unwrap();
    fake.stall();
    let first = network.submit().unwrap();
    network.input(0).unwrap().write(&[2f32; 9]).unwrap();
    let second = network.submit().unwrap();
    assert_eq!([first.is_done(), second.is_done()], [Ok(false), Ok(false)]);
    fake.heal();
}

#[test]
fn any_call_of_copying_to_and_from_an_import_may_fail() {
    let fake = Fake::dry(Device::g610());
    fail_each_call(&fake, |context| {
        let buffer = new_dma_buf(context, 64)?;
        buffer.fill(1)?;
        buffer.map()?.unmap()
    });
    fail_each_call(&fake, |_| {
        let mut network =
            load(&Context::with_options(&options(&fake).allocator(host_pages))?, &plan(9), &<_>::default())?;
        let first = network.submit()?;
        network.input(0)?.write(&[1f32; 9])?;
        first.output(0)?.read(&mut [0f32; 9])
    });
}

#[test]
fn our_own_pages_are_imported_in_whole_cache_lines() {
    let fake = Fake::dry(Device::g610());
    let buffer = host_pages(&context(&fake), IMAGE_BYTES).unwrap();
    assert_eq!((buffer.bytes(), buffer.map().unwrap().len()), (IMAGE_BYTES, IMAGE_BYTES));
}

#[test]
fn the_applications_partial_cache_line_needs_coherent_caches() {
    #[derive(Clone)]
    #[repr(align(4096))]
    struct Page(#[expect(dead_code, reason = "the device uses it")] [u8; 4096]);
    let import = |is_io_coherent, bytes: usize| {
        let fake = Fake::dry(Device { is_io_coherent, ..Device::g610() });
        let mut pages = vec![Page([0; 4096]); bytes.div_ceil(4096)];
        // SAFETY: the buffer owns the pages.
        let buffer =
            unsafe { Buffer::import_host(&context(&fake), NonNull::from(&mut pages[..]).cast(), bytes, pages) };
        Tensor::in_buffer(&buffer?, TensorInfo::new(&[300, 300, 3], DataType::U8)?).map(drop)
    };
    assert_eq!([import(true, IMAGE_BYTES), import(false, 270_016)], [Ok(()), Ok(())]);
    let refusal = import(false, IMAGE_BYTES).unwrap_err();
    assert_eq!(refusal, Error::PartialCacheLine { bytes: IMAGE_BYTES, line: 64, code: CL_INVALID_OPERATION });
    assert!(refusal.to_string().ends_with("cache line, 64 bytes: allocate and import 270016"), "{refusal}");
}
