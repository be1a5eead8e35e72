//! The parts of the runtime that depend on the driver: memory, imports, jobs, the cache and the tuner.

use std::{
    fs::{self, File},
    io,
    os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
    time::Duration,
};

use bamako::{
    Buffer, CacheSync, Capabilities, Context, Function, Job, LoadOptions, MemoryKind, Network, Plan, Priority,
    SchedulerOptions, Tensor, Tuner, TuningMode, kernels::View,
};
use bamako_board_tests::{Outcome, networks};
use bamako_model::{Graph, Options, Precision};

use crate::suite::{Board, Finding, Test};

/// Holds the small network's input or output, and is a whole number of pages of any size.
const BYTES: usize = 64 << 10;

pub fn tests() -> Vec<Test> {
    let kinds = [
        ("buffer", MemoryKind::Buffer, Capabilities::empty()),
        ("coarse SVM", MemoryKind::CoarseSvm, Capabilities::COARSE_SVM),
        ("fine SVM", MemoryKind::FineSvm, Capabilities::FINE_SVM),
        ("imported pages", MemoryKind::Host, Capabilities::empty()),
    ];
    let memory = |(name, kind, needs)| Test::new(format!("memory/{name}"), move |board| memory(board, kind, needs));
    let mut tests = Vec::from(kinds.map(memory));
    tests.extend([
        Test::new("memory/imported dma-buf", dma_buf),
        Test::new("memory/the host's access to imported pages", imported_pages_on_host),
        Test::new("memory/the host's access to a dma-buf", dma_buf_on_host),
        Test::new("memory/a network in imported pages", network_in_imported_pages),
        Test::new("runtime/network in f32", |board| network(board, Precision::F32, 1e-4)),
        Test::new("runtime/network in f16", |board| network(board, Precision::F16, 2e-2)),
        Test::new("runtime/jobs", |board| jobs(&board.context)),
        Test::new("runtime/queues that share a frame", shared_frame),
        Test::new("runtime/dropping a tensor that is in use", dropped_in_use),
        Test::new("runtime/program cache", cache),
        Test::new("runtime/plan with binaries", binaries),
        Test::new("runtime/tuner", tuner),
    ]);
    tests
}

/// A small network, with an input and the host's result for it.
pub struct Sample {
    pub graph: Graph,
    pub input: Vec<u8>,
    pub expected: Vec<u8>,
}

impl Sample {
    fn new(graph: Graph, seed: u64) -> Outcome<Self> {
        let (mut random, elements) = (fastrand::Rng::with_seed(seed), graph.inputs().map(|(_, info)| info.elements()));
        let input: Vec<u8> = (0..elements.sum()).flat_map(|_: usize| random.f32().to_le_bytes()).collect();
        Ok(Self { expected: graph.run_on_host(&[&input])?.remove(0), graph, input })
    }

    pub fn small(seed: u64) -> Outcome<Self> {
        Self::new(networks::small()?, seed)
    }

    /// Fails unless `result` starts with the host's, within a relative L2 error.
    pub fn compare(&self, result: &[u8], tolerance: f32) -> Outcome<Finding> {
        let floats =
            |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect::<Vec<_>>();
        let pairs = floats(result).into_iter().zip(floats(&self.expected));
        let (off, size) = pairs.fold((0.0, 0.0), |(off, size), (a, b)| (off + (a - b) * (a - b), size + b * b));
        match (off / size).sqrt() {
            error if error <= tolerance => Ok(Finding::passed("")),
            error => Err(format!("the result is off by {error:e} of the host's").into()),
        }
    }

    fn compare_job(&self, job: &Job) -> Outcome<()> {
        let mut result = vec![0; self.expected.len()];
        job.output(0)?.read_bytes(&mut result)?;
        self.compare(&result, 1e-4).map(drop)
    }

    fn run(&self, network: &mut Network, tolerance: f32) -> Outcome<Finding> {
        let mut result = vec![0; self.expected.len()];
        network.input(0)?.write_bytes(&self.input)?;
        network.run()?;
        network.output(0)?.read_bytes(&mut result)?;
        self.compare(&result, tolerance)
    }
}

/// The small network, reading and writing these buffers.
fn bound(context: &Context, input: &Buffer, output: &Buffer) -> Outcome<Network> {
    let mut network = networks::small()?.compile(context, &Options::default())?;
    let (given, made) = (*network.input(0)?.info(), *network.output(0)?.info());
    network.bind_input(0, &Tensor::in_buffer(input, given)?)?;
    network.bind_output(0, &Tensor::in_buffer(output, made)?)?;
    Ok(network)
}

/// A second frame shows a cache that is not kept in step.
fn memory(Board { context, .. }: &Board, kind: MemoryKind, needs: Capabilities) -> Outcome<Finding> {
    if !context.device().has(needs) {
        return Ok(Finding::skipped("the device lacks it"));
    }
    let (input, output) = (Buffer::new(context, BYTES, kind)?, Buffer::new(context, BYTES, kind)?);
    let mut network = bound(context, &input, &output)?;
    for sample in [Sample::small(1)?, Sample::small(2)?] {
        input.map()?[..sample.input.len()].copy_from_slice(&sample.input);
        network.run()?;
        sample.compare(&output.map()?, 1e-4)?;
    }
    Ok(Finding::passed(""))
}

/// The heap of dma-bufs, or why a test that needs one is skipped.
fn dma_heap(context: &Context) -> Result<File, String> {
    if !context.device().has(Capabilities::IMPORT_DMA_BUF) {
        return Err("the device lacks it".into());
    }
    File::open("/dev/dma_heap/system").map_err(|error| format!("/dev/dma_heap/system: {error}"))
}

fn dma_buf(Board { context, .. }: &Board) -> Outcome<Finding> {
    let heap = match dma_heap(context) {
        Ok(heap) => heap,
        Err(reason) => return Ok(Finding::skipped(reason)),
    };
    let descriptor = allocate(&heap)?;
    // SAFETY: the dma-buf is ours, and the mapping writes to it only between runs.
    let (input, mut pixels) = unsafe {
        let mapping = memmap2::MmapOptions::new().len(BYTES).map_mut(&descriptor)?;
        (Buffer::import_dma_buf(context, descriptor.as_fd(), BYTES, CacheSync::Driver)?, mapping)
    };
    let output = Buffer::new(context, BYTES, MemoryKind::Buffer)?;
    let mut network = bound(context, &input, &output)?;
    for sample in [Sample::small(1)?, Sample::small(2)?] {
        pixels[..sample.input.len()].copy_from_slice(&sample.input);
        network.run()?;
        sample.compare(&output.map()?, 1e-4)?;
    }
    Ok(Finding::passed(""))
}

/// The size is that of a 300x300 RGB image, which is no whole number of cache lines.
fn imported_pages_on_host(Board { context, .. }: &Board) -> Outcome<Finding> {
    host_access(context, &Buffer::new(context, 300 * 300 * 3, MemoryKind::Host)?)
}

fn dma_buf_on_host(Board { context, .. }: &Board) -> Outcome<Finding> {
    let descriptor = match dma_heap(context) {
        Ok(heap) => allocate(&heap)?,
        Err(reason) => return Ok(Finding::skipped(reason)),
    };
    // SAFETY: nothing else knows the dma-buf.
    host_access(context, &unsafe { Buffer::import_dma_buf(context, descriptor.as_fd(), BYTES, CacheSync::Driver) }?)
}

/// Fills, maps, writes and reads a buffer, in turns with a network that reads or writes it.
fn host_access(context: &Context, buffer: &Buffer) -> Outcome<Finding> {
    let other = Buffer::new(context, BYTES, MemoryKind::Buffer)?;
    let (mut reader, mut writer) = (bound(context, buffer, &other)?, bound(context, &other, buffer)?);
    for sample in [Sample::small(1)?, Sample::small(2)?] {
        buffer.fill(0x5a)?;
        if buffer.map()?.iter().any(|&byte| byte != 0x5a) {
            return Err("a fill did not set every byte".into());
        }
        reader.input(0)?.write_bytes(&sample.input)?;
        reader.run()?;
        sample.compare(&other.map()?, 1e-4)?;
        sample.run(&mut writer, 1e-4)?;
    }
    Ok(Finding::passed(""))
}

/// Weights, arena, inputs and outputs are all imported, as with the C API's allocator.
fn network_in_imported_pages(board: &Board) -> Outcome<Finding> {
    let pages = |context: &Context, bytes| Buffer::new(context, bytes, MemoryKind::Host);
    let context = Context::with_options(&board.options.clone().allocator(pages))?;
    Sample::small(4)?.run(&mut networks::small()?.compile(&context, &Options::default())?, 1e-4)?;
    jobs(&context)
}

/// `DMA_HEAP_IOCTL_ALLOC` of `linux/dma-heap.h`.
fn allocate(heap: &File) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Allocation(u64, i32, i32, u64);
    let mut allocation = Allocation(BYTES as u64, 0, libc::O_RDWR | libc::O_CLOEXEC, 0);
    // SAFETY: this is the request's struct, and on success it holds a new descriptor.
    unsafe {
        match libc::ioctl(heap.as_raw_fd(), 0xc018_4800u32 as _, &mut allocation) {
            0 => Ok(OwnedFd::from_raw_fd(allocation.1)),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

fn network(board: &Board, precision: Precision, tolerance: f32) -> Outcome<Finding> {
    let (sample, mut options) = (Sample::small(1)?, Options::default());
    options.precision = precision;
    let mut network = sample.graph.compile(&board.context, &options)?;
    network.fill_arena(0xff)?;
    sample.run(&mut network, tolerance)
}

fn jobs(context: &Context) -> Outcome<Finding> {
    let (mut network, mut jobs) = (networks::small()?.compile(context, &Options::default())?, Vec::new());
    for sample in [Sample::small(1)?, Sample::small(2)?, Sample::small(3)?] {
        network.input(0)?.write_bytes(&sample.input)?;
        jobs.push((network.submit()?, sample));
    }
    for (job, sample) in jobs {
        let descriptor = job.done().file_descriptor()?;
        let mut watch = libc::pollfd { fd: descriptor.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it is given one entry.
        if unsafe { libc::poll(&mut watch, 1, -1) } != 1 || !job.is_done()? {
            return Err("a job's descriptor became readable before the job was done".into());
        }
        sample.compare_job(&job)?;
    }
    Ok(Finding::passed(""))
}

/// One queue overwrites a frame as soon as it may, while two others read it. Nothing waits on the host in between.
fn shared_frame(Board { context, .. }: &Board) -> Outcome<Finding> {
    let samples = [Sample::small(1)?, Sample::small(2)?];
    let info = samples[0].graph.inputs().next().ok_or("the network has no input")?.1;
    let (frame, mut sources, mut networks) = (Tensor::new(context, info)?, Vec::new(), Vec::new());
    for (sample, priority) in samples.iter().zip([Priority::Low, Priority::High]) {
        let source = Tensor::new(context, info)?;
        source.write_bytes(&sample.input)?;
        sources.push(source);
        let own_queue = context.with_scheduler(&SchedulerOptions::default().priority(priority))?;
        let mut network = sample.graph.compile(&own_queue, &Options::default())?;
        network.bind_input(0, &frame)?;
        networks.push(network);
    }
    let mut copy = Function::new(context, &View::Broadcast(info.shape()), &[info.into()], info)?;
    let mut jobs = Vec::new();
    for (sample, source) in samples.iter().zip(&sources).cycle().take(12) {
        copy.enqueue(&[source], &frame)?;
        for network in &mut networks {
            jobs.push((network.submit()?, sample));
        }
    }
    jobs.iter().try_for_each(|(job, sample)| sample.compare_job(job))?;
    Ok(Finding::passed(""))
}

/// Memory that was freed too early would be given out again, and overwritten before its job has read it.
fn dropped_in_use(Board { context, .. }: &Board) -> Outcome<Finding> {
    let (samples, mut jobs) = ([Sample::small(1)?, Sample::small(2)?], Vec::new());
    let mut network = samples[0].graph.compile(context, &Options::default())?;
    let svm = context.device().has(Capabilities::COARSE_SVM).then_some(MemoryKind::CoarseSvm);
    for kind in [MemoryKind::best_for(context.device()), MemoryKind::Host].into_iter().chain(svm) {
        for sample in samples.iter().cycle().take(6) {
            let frame = Tensor::in_buffer(&Buffer::new(context, BYTES, kind)?, *network.input(0)?.info())?;
            frame.write_bytes(&sample.input)?;
            network.bind_input(0, &frame)?;
            jobs.push((network.submit()?, sample));
            network.bind_input(0, None)?;
        }
    }
    jobs.iter().try_for_each(|(job, sample)| sample.compare_job(job))?;
    Ok(Finding::passed(""))
}

fn cache(board: &Board) -> Outcome<Finding> {
    let (sample, folder) = (Sample::small(1)?, tempfile::tempdir()?);
    let start = || -> Outcome<usize> {
        let context = Context::with_options(&board.options.clone().cache_dir(folder.path()))?;
        sample.run(&mut sample.graph.compile(&context, &Options::default())?, 1e-4)?;
        Ok(context.programs().built_from_source())
    };
    match (start()?, start()?, fs::read_dir(&folder)?.count()) {
        (1.., 0, files) => Ok(Finding::passed(format!("{files} files"))),
        (cold, warm, _) => Err(format!("a cold start built {cold} programs, and a warm one {warm}").into()),
    }
}

fn binaries(Board { context, options, .. }: &Board) -> Outcome<Finding> {
    let sample = Sample::small(1)?;
    let sources = sample.graph.plan(context, &Options::default())?;
    // SAFETY: the plan was just made from our own kernels.
    let mut network = unsafe {
        let bytes = context.programs().embed(&Plan::parse(&sources)?)?;
        let strict = LoadOptions::default().strict(true);
        Network::load_with(&Context::with_options(options)?, &Plan::parse(&bytes)?, &strict)
    }?;
    sample.run(&mut network, 1e-4)
}

fn tuner(Board { context, .. }: &Board) -> Outcome<Finding> {
    let (sample, mut options) =
        (Sample::new(networks::Chain::new(16, 8)?.depthwise(1)?.finish()?, 1)?, Options::default());
    sample.graph.tune(&mut Tuner::new(context, TuningMode::Rapid).budget(Duration::from_secs(300)), &mut options)?;
    if options.tuning.is_empty() {
        return Err("the tuner recorded no choice".into());
    }
    options.tuning = options.tuning.to_string().parse()?;
    sample.run(&mut sample.graph.compile(context, &options)?, 1e-4)
}
