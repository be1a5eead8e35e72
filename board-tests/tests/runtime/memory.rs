use std::{
    io::Write,
    os::{fd::AsFd, unix::fs::FileExt},
    ptr::NonNull,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use bamako::{
    Buffer, CacheSync, Capabilities, Context, DataType, Error, Function, LoadOptions, MemoryKind, Network, Plan,
    Tensor, TensorInfo,
    core::Slot,
    kernels::{Activation, Elementwise},
};
use bamako_board_tests::{
    Fake,
    fake::{Device, HardwareBuffer},
};

use crate::{common::*, context, increment, options, raw};

fn assert_runs_a_kernel(context: &Context, kind: MemoryKind) {
    let tensor = Tensor::in_buffer(&Buffer::new(context, 4 * 37, kind).unwrap(), vector(37)).unwrap();
    assert_eq!(tensor.to_vec::<f32>().unwrap(), [0.0; 37]);
    tensor.write(&[4f32; 37]).unwrap();
    let mut kernel = increment(context, &tensor).unwrap();
    kernel.run().unwrap();
    assert_eq!(tensor.to_vec::<f32>().unwrap(), [5.0; 37], "{kind:?}");
    // Dropped with work queued.
    kernel.enqueue().unwrap();
}

#[test]
fn each_kind_of_memory_runs_a_kernel() {
    let fake = Fake::forwarding(Device { svm_capabilities: 3, ..Device::g610() });
    let kinds = [
        (MemoryKind::Buffer, Capabilities::empty()),
        (MemoryKind::Host, Capabilities::empty()),
        (MemoryKind::CoarseSvm, Capabilities::COARSE_SVM),
        (MemoryKind::FineSvm, Capabilities::FINE_SVM),
    ];
    for context in [Context::new().unwrap(), context(&fake), context(&Fake::forwarding(Device::bare()))] {
        for (kind, needs) in kinds {
            match context.device().has(needs) {
                true => assert_runs_a_kernel(&context, kind),
                false => assert_eq!(Buffer::new(&context, 4, kind).unwrap_err(), Error::MissingCapabilities(needs)),
            }
        }
    }
    fake.assert_no_leaks();
}

#[test]
fn old_drivers_import_host_memory_that_they_cannot_map() {
    let fake = Fake::forwarding(Device::mali("T860"));
    assert_runs_a_kernel(&context(&fake), MemoryKind::Host);
    assert_eq!(fake.stats().count("clImportMemoryARM"), 1);
}

#[test]
fn a_foreign_frame_is_used_where_it_lies() {
    let fake = Fake::forwarding(Device::bare());
    let (context, stranger) = (context(&fake), context(&fake));
    let frame = TensorInfo::new(&[5, 7], DataType::F32).unwrap().with_strides(&[16, 1], 3).unwrap();
    let handle = raw::new_buffer(&context, &(-2f32).to_le_bytes().repeat(80));
    // SAFETY: the buffer is live, and the application leaves it alone.
    let [buffer, foreign] = [&context, &stranger].map(|context| unsafe { Buffer::from_raw(context, handle) });
    raw::release(&context, "clReleaseMemObject", handle);
    assert_eq!(foreign.unwrap_err(), Error::ForeignObject("buffer"));

    let buffer = buffer.unwrap();
    let tensor = Tensor::in_buffer(&buffer, frame).unwrap();
    let mut relu = Function::new(&context, &Elementwise::from(Activation::Relu), &[frame.into()], frame).unwrap();
    relu.run(&[&tensor], &tensor).unwrap();
    assert_eq!(
        ["clEnqueueWriteBuffer", "clEnqueueReadBuffer", "clEnqueueMapBuffer"].map(|call| fake.stats().count(call)),
        [0; 3]
    );
    let inside = |index: usize| index >= 3 && (index - 3) % 16 < 7;
    let expected: Vec<f32> = (0..80).map(|index| if inside(index) { 0.0 } else { -2.0 }).collect();
    assert_eq!(tensor.view(vector(80)).unwrap().to_vec::<f32>().unwrap(), expected);
    assert_eq!(buffer.as_raw(), Ok(handle));

    let too_long = frame.with_strides(&[16, 1], 10).unwrap();
    assert_eq!(Tensor::in_buffer(&buffer, too_long).unwrap_err(), Error::BufferTooSmall { bytes: 320, needs: 324 });
}

#[test]
fn dma_bufs_serve_as_input_and_output() {
    let fake = Fake::forwarding(Device::g610());
    let context = context(&fake);
    let mut network = network(&context, 4);
    let files = [3f32, 0.0].map(|value| {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&value.to_le_bytes().repeat(1024)).map(|()| file).unwrap()
    });
    // SAFETY: the files are touched only before and after the run.
    let import = |context: &Context, index: usize, bytes, sync| unsafe {
        Buffer::import_dma_buf(context, files[index].as_fd(), bytes, sync)
    };
    let tensor = |index, sync| Tensor::in_buffer(&import(&context, index, 4096, sync).unwrap(), vector(4)).unwrap();
    network.bind_input(0, &tensor(0, CacheSync::Application)).unwrap();
    network.bind_output(0, &tensor(1, CacheSync::Driver)).unwrap();
    network.submit().unwrap().wait().unwrap();
    let mut last = [0; 4];
    files[1].read_exact_at(&mut last, 12).unwrap();
    assert_eq!(f32::from_le_bytes(last), expected(4, 3.0)[3]);

    assert!(matches!(
        import(&context, 0, 1 << 20, CacheSync::Driver),
        Err(Error::Driver { call: "clImportMemoryARM", .. })
    ));
    fake.take_violations();
    let refusal = import(&crate::context(&Fake::dry(Device::bare())), 0, 4096, CacheSync::Driver).unwrap_err();
    assert_eq!(refusal, Error::MissingCapabilities(Capabilities::IMPORT_DMA_BUF));
}

#[test]
fn a_hardware_buffer_is_imported() {
    let fake = Fake::forwarding(Device::g610_android());
    let (context, mut pixels) = (context(&fake), vec![1f32; 1024]);
    let mut handle = HardwareBuffer { address: pixels.as_mut_ptr().cast(), size: 4096 };
    // SAFETY: the pixels outlive the buffer.
    let buffer = unsafe { Buffer::import_hardware_buffer(&context, NonNull::from(&mut handle).cast(), 4096) }.unwrap();
    increment(&context, &Tensor::in_buffer(&buffer, vector(1024)).unwrap()).unwrap().run().unwrap();
    drop(buffer);
    assert_eq!(pixels, [2.0; 1024]);
}

#[test]
fn imported_memory_outlives_a_hung_device() {
    #[repr(align(4096))]
    struct Page(#[expect(dead_code, reason = "the device uses it")] [u8; 4096], Arc<()>);
    let fake = Fake::dry(Device::g610());
    let context = Context::with_options(&options(&fake).timeout(Duration::from_millis(20))).unwrap();
    for (hangs, owners_left) in [(false, 1), (true, 2)] {
        let alive = Arc::new(());
        let mut page = Box::new(Page([0; 4096], alive.clone()));
        assert_eq!(Arc::strong_count(&page.1), 2);
        // SAFETY: the buffer owns the page.
        let buffer = unsafe { Buffer::import_host(&context, NonNull::from(&mut *page).cast(), 4096, page) }.unwrap();
        fake.change(|settings| settings.stalled = hangs);
        increment(&context, &Tensor::in_buffer(&buffer, vector(8)).unwrap()).unwrap().run().unwrap();
        drop(buffer);
        assert_eq!(Arc::strong_count(&alive), owners_left);
    }
}

#[test]
fn host_memory_that_vectors_cannot_be_loaded_from_is_refused() {
    let (context, mut words) = (Context::new().unwrap(), vec![0u64; 9]);
    let address = NonNull::from(&mut words[..]).cast::<u8>();
    // SAFETY: the buffer would own the words, and starts 4 bytes into them.
    let refusal = unsafe { Buffer::import_host(&context, address.add(4), 64, words) }.unwrap_err();
    assert_eq!(refusal, Error::Misaligned { needs: 64 });
}

#[test]
fn a_mapping_excludes_every_other_use() {
    let context = Context::new().unwrap();
    let tensor = Tensor::new(&context, vector(2)).unwrap();
    let (mut kernel, mut mapping) = (increment(&context, &tensor).unwrap(), tensor.buffer().map().unwrap());
    mapping[4..].copy_from_slice(&7f32.to_le_bytes());
    let uses = [kernel.run(), tensor.write(&[0f32; 2]), tensor.buffer().fill(0), tensor.buffer().map().map(drop)];
    assert_eq!(uses, [const { Err(Error::Mapped) }; 4]);
    drop(mapping);
    kernel.run().unwrap();
    assert_eq!(tensor.to_vec::<f32>().unwrap(), [1.0, 8.0]);
}

#[test]
fn a_kernel_moves_to_another_tensor_of_its_kind() {
    let context = Context::new().unwrap();
    let whole = Tensor::new(&context, vector(8)).unwrap();
    let [first, second] = [0..4, 4..8].map(|range| whole.view(whole.info().narrowed(0, range).unwrap()).unwrap());
    let mut kernel = increment(&context, &first).unwrap();
    kernel.enqueue().unwrap();
    kernel.bind(Slot(0), &second).unwrap();
    assert!(kernel.bind(Slot(0), &whole).is_err() && kernel.bind(Slot(1), &first).is_err());
    (0..2).for_each(|_| kernel.run().unwrap());
    assert_eq!(whole.to_vec::<f32>().unwrap(), [[1.0; 4], [2.0; 4]].concat());
}

#[test]
fn strided_tensors_read_and_write_in_row_major_order() {
    let whole = Tensor::from_values(&Context::new().unwrap(), &[2, 3], &[1u8, 2, 3, 4, 5, 6]).unwrap();
    let turned = whole.view(whole.info().permuted(&[1, 0]).unwrap().sliced(0, 2, 2, -2).unwrap()).unwrap();
    assert_eq!(turned.to_vec::<u8>().unwrap(), [3, 6, 1, 4]);
    turned.write(&[30u8, 60, 10, 40]).unwrap();
    assert_eq!(whole.to_vec::<u8>().unwrap(), [10, 2, 30, 40, 5, 60]);
}

#[test]
fn an_allocator_supplies_a_networks_memory() {
    let (fake, total) = (Fake::forwarding(Device::g610()), Arc::new(AtomicUsize::new(0)));
    let counter = total.clone();
    let counting = options(&fake).allocator(move |context: &Context, bytes| {
        counter.fetch_add(bytes, Ordering::Relaxed);
        Buffer::new(context, bytes + 64, MemoryKind::CoarseSvm)
    });
    assert_right(&mut network(&Context::with_options(&counting).unwrap(), 10), 1.0);
    assert_eq!(total.load(Ordering::Relaxed), 4 * 40);

    let stingy = options(&fake).allocator(|context: &Context, _| Buffer::new(context, 1, MemoryKind::Buffer));
    assert!(matches!(
        Tensor::new(&Context::with_options(&stingy).unwrap(), vector(1)),
        Err(Error::BufferTooSmall { .. })
    ));
}

#[test]
fn an_allocator_that_keeps_its_buffers_goes_with_its_context() {
    let (fake, pool) = (Fake::dry(Device::g610()), Arc::new(Mutex::new(Vec::new())));
    let is_alive = Arc::downgrade(&pool);
    let pooling = options(&fake).allocator(move |context: &Context, bytes| {
        let buffer = Buffer::new(context, bytes, MemoryKind::Buffer)?;
        pool.lock().unwrap().push(buffer.clone());
        Ok(buffer)
    });
    let context = Context::with_options(&{ pooling }).unwrap();
    let (mut network, tensor) = (network(&context, 4), Tensor::new(&context, vector(4)).unwrap());
    tensor.buffer().as_raw().unwrap();
    network.run().unwrap();
    drop((context, network));
    assert_eq!((is_alive.strong_count(), tensor.to_vec::<f32>()), (0, Ok(vec![0.0; 4])));
    drop(tensor);
    fake.assert_no_leaks();
}

#[test]
fn a_budget_is_checked_before_anything_is_allocated() {
    let (fake, plan) = (Fake::dry(Device { max_alloc_bytes: 8000, ..Device::g610() }), plan(1000));
    let (context, needs) = (context(&fake), Network::memory_needed(&Plan::parse(&plan).unwrap()));
    let under = |budget| load(&context, &plan, &LoadOptions::default().memory_budget(budget));
    assert_eq!(under(needs - 1).unwrap_err(), Error::OverBudget { needs, budget: needs - 1 });
    let huge = load(&context, &crate::common::plan(2001), &LoadOptions::default());
    assert_eq!(huge.unwrap_err(), Error::BufferTooLarge { bytes: 8004, limit: 8000 });
    assert_eq!((fake.stats().count("clCreateBuffer"), fake.stats().source_builds), (0, 0));

    let mut network = under(needs).unwrap();
    // Writing behind a queued upload takes the spare staging memory.
    for _ in 0..3 {
        network.input(0).unwrap().write(&[1f32; 1000]).unwrap();
    }
    network.submit().unwrap();
    infer(&mut network, 1.0).unwrap();
    assert_eq!(fake.stats().buffer_bytes, needs);
}

#[test]
fn the_applications_own_work_on_a_buffer_is_waited_for() {
    let fake = Fake::dry(Device::g610());
    let context = context(&fake);
    let other = context.with_scheduler(&Default::default()).unwrap();
    let tensor = Tensor::in_buffer(&Buffer::new(&context, 16, MemoryKind::CoarseSvm).unwrap(), vector(4)).unwrap();
    tensor.buffer().as_raw().unwrap();
    let mut kernel = increment(&other, &tensor).unwrap();
    kernel.run().unwrap();

    // The last use is on the other queue now, but the application may have queued more on its own.
    let count = |call| fake.stats().count(call);
    let barriers = count("clEnqueueBarrierWithWaitList");
    kernel.run().unwrap();
    assert_eq!(count("clEnqueueBarrierWithWaitList"), barriers + 1);

    tensor.write(&[0f32; 4]).unwrap();
    let markers = count("clEnqueueMarkerWithWaitList");
    drop((kernel, tensor));
    assert_eq!(count("clEnqueueMarkerWithWaitList"), markers + 1);
}
