//! What the scheduler costs: an enqueue next to a bare `clEnqueueNDRangeKernel`, and the CPU that waiting threads use.

use std::{
    error::Error,
    ptr::{null, null_mut},
    thread,
    time::{Duration, Instant},
};

use bamako::{
    Context, Kernel, Tensor,
    cl_sys::*,
    core::{
        Argument, KernelDescriptor, Slot, Window, WorkGroup,
        plan::{Named, Program},
    },
};
use libloading::{Library, Symbol};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCE: &str = "kernel void work(global float *x, int rounds) {
    float value = x[get_global_id(0)];
    for (int round = 0; round < rounds; ++round) value = value * 0.999f + 0.5f;
    x[get_global_id(0)] = value;
}";
const ITEMS: [usize; 3] = [32, 1, 1];
const LAUNCHES: u32 = 200;
const THREADS: usize = 8;

fn main() -> Result<()> {
    let context = Context::new()?;
    println!("device: {}", context.device().name);
    enqueue_cost(&context)?;
    waiting_cost(&context)
}

fn kernel(context: &Context, values: &Tensor) -> Result<Kernel> {
    let mut descriptor = KernelDescriptor::new("work", Window::grid(ITEMS)?);
    descriptor.arguments.extend([Argument::Buffer(Slot(0)), Argument::Parameter(0)]);
    descriptor.work_group = Some(WorkGroup(ITEMS));
    let rounds = Named { name: "rounds", value: &[0; 4] };
    // SAFETY: these are the kernel's arguments, and the tensor has an element for each work-item.
    Ok(unsafe { Kernel::new(context, &Program::new(SOURCE, ""), &descriptor, &[values], &[rounds]) }?)
}

fn enqueue_cost(context: &Context) -> Result<()> {
    let values = Tensor::from_values(context, &ITEMS, &[0f32; 32])?;
    let mut ours = kernel(context, &values)?;
    // SAFETY: the context has loaded this library already.
    let library = unsafe { Library::new(context.driver().library()) }?;
    let mut bare = bare_enqueue(&library, context, values.buffer().as_raw()?)?;
    let mut through_scheduler = || ours.enqueue().expect("the launch is accepted");

    let mut times = [Vec::new(), Vec::new()];
    for round in 0..2 * 301 {
        let enqueue: &mut dyn FnMut() = if round % 2 == 0 { &mut bare } else { &mut through_scheduler };
        let start = Instant::now();
        (0..LAUNCHES).for_each(|_| enqueue());
        times[round % 2].push(start.elapsed() / LAUNCHES);
        context.scheduler().sync()?;
    }
    let [bare, ours] = times.map(|mut times| *times.select_nth_unstable(150).1);
    println!("enqueue: bare {bare:.2?}, through the scheduler {ours:.2?}, ratio {:.3}", ours.div_duration_f64(bare));
    Ok(())
}

/// The same launch on the same queue, with nothing of Bamako's in between.
fn bare_enqueue<'a>(library: &'a Library, context: &Context, buffer: cl_mem) -> Result<impl FnMut() + use<'a>> {
    type Handle = *mut c_void;
    type Sizes = *const usize;
    type Enqueue = extern "C" fn(Handle, Handle, u32, Sizes, Sizes, Sizes, u32, Handle, Handle) -> cl_int;
    let (queue, none) = (context.scheduler().as_raw(), null_mut());
    // SAFETY: each symbol is given its type from the OpenCL specification.
    unsafe {
        let create: Symbol<extern "C" fn(Handle, u32, &*const u8, &usize, Handle) -> Handle> =
            library.get(b"clCreateProgramWithSource")?;
        let build: Symbol<extern "C" fn(Handle, u32, Handle, Handle, Handle, Handle) -> cl_int> =
            library.get(b"clBuildProgram")?;
        let named: Symbol<extern "C" fn(Handle, *const c_char, Handle) -> Handle> = library.get(b"clCreateKernel")?;
        let set: Symbol<extern "C" fn(Handle, u32, usize, *const c_void) -> cl_int> = library.get(b"clSetKernelArg")?;
        let enqueue: Symbol<Enqueue> = library.get(b"clEnqueueNDRangeKernel")?;

        let program = create(context.as_raw(), 1, &SOURCE.as_ptr(), &SOURCE.len(), none);
        assert_eq!(build(program, 0, none, none, none, none), CL_SUCCESS);
        let kernel = named(program, c"work".as_ptr(), none);
        assert_eq!(set(kernel, 0, size_of::<cl_mem>(), (&raw const buffer).cast()), CL_SUCCESS);
        assert_eq!(set(kernel, 1, 4, [0i32].as_ptr().cast()), CL_SUCCESS);
        Ok(move || {
            assert_eq!(enqueue(queue, kernel, 3, null(), ITEMS.as_ptr(), ITEMS.as_ptr(), 0, none, none), CL_SUCCESS)
        })
    }
}

fn waiting_cost(context: &Context) -> Result<()> {
    let values = Tensor::from_values(context, &ITEMS, &[0f32; 32])?;
    let mut kernel = kernel(context, &values)?;
    // Finds how many rounds keep the device busy for a tenth of a second.
    for rounds in (10..31).map(|power| 1i32 << power) {
        kernel.set_parameter("rounds", &rounds.to_le_bytes())?;
        let start = Instant::now();
        kernel.run()?;
        context.scheduler().sync()?;
        if start.elapsed() > Duration::from_millis(100) {
            break;
        }
    }
    (0..20).try_for_each(|_| kernel.run())?;
    let start = Instant::now();
    let wait = || {
        let before = thread_cpu_time();
        context.scheduler().sync().expect("the device finishes");
        thread_cpu_time() - before
    };
    let used: Duration = thread::scope(|scope| {
        [(); THREADS].map(|()| scope.spawn(wait)).into_iter().map(|thread| thread.join().expect("no panic")).sum()
    });
    let waited = start.elapsed();
    println!(
        "waiting: {THREADS} threads for {waited:.2?} used {:.2}% of one core in all",
        100.0 * used.div_duration_f64(waited)
    );
    Ok(())
}

fn thread_cpu_time() -> Duration {
    // SAFETY: all zeros is a valid `timespec`, which the call fills.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
