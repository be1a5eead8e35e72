//! Your own OpenCL kernel, tuned and profiled by Bamako.
//!
//! `cargo run --example custom_kernel`

use bamako::{
    Context, ContextOptions, Kernel, Profiler, SchedulerOptions, Tensor, Tuner, Tuning, TuningMode,
    core::{
        Argument, Grouping, KernelDescriptor, Slot, Window,
        plan::{Named, Program},
    },
};

const SOURCE: &str = "
kernel void threshold(global const uchar *image, global uchar *mask, uint count, uchar level) {
    const uint i = get_global_id(0);
    if (i < count) mask[i] = image[i] > level ? 255 : 0;
}";
const PIXELS: usize = 640 * 480;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let profiler = Profiler::new(100);
    let options = ContextOptions::default().scheduler(SchedulerOptions::default().profiler(&profiler));
    let context = Context::with_options(&options)?;
    println!("device: {}", context.device().name);

    let image = Tensor::from_values(&context, &[PIXELS], &(0..PIXELS).map(|i| i as u8).collect::<Vec<_>>())?;
    let mask = Tensor::new(&context, *image.info())?;

    let count = (PIXELS as u32).to_le_bytes();
    let mut descriptor = KernelDescriptor::new("threshold", Window::grid([PIXELS, 1, 1])?);
    let [from, to] = [Slot(0), Slot(1)].map(Argument::Buffer);
    descriptor.arguments.extend([from, to, Argument::Scalar(&count), Argument::Parameter(0)]);
    // The kernel checks its bounds, so the tuner may try any work-group.
    descriptor.grouping = Grouping::Guarded;
    let (program, level) = (Program::new(SOURCE, ""), Named { name: "level", value: &[0] });
    // SAFETY: these are the kernel's arguments, and both tensors have `count` bytes.
    let mut threshold = unsafe { Kernel::new(&context, &program, &descriptor, &[&image, &mask], &[level]) }?;
    threshold.set_cost(PIXELS as u64, 2 * PIXELS as u64);

    // `Tuning::save` and `Tuning::load` would keep the result for the next start.
    let tuned = Tuner::new(&context, TuningMode::Rapid).tune_kernel(&mut threshold, &mut Tuning::default())?;
    println!("work-group: {}", tuned.choice.work_group.map_or("the driver's".into(), |group| group.to_string()));

    for level in [63, 127, 191] {
        threshold.set_parameter("level", &[level])?;
        threshold.run()?;
        let bright = mask.to_vec::<u8>()?.iter().filter(|&&pixel| pixel != 0).count();
        println!("above {level}: {}%", 100 * bright / PIXELS);
    }
    println!("{}", profiler.report());
    Ok(())
}
