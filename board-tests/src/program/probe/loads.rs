//! What a cached load costs, by its width and by the number of cache lines that a warp's lanes touch.

use std::time::{Duration, Instant};

use bamako::{
    Context, DataType, Tensor, TensorInfo,
    cl_sys::{CL_DEVICE_IMAGE_SUPPORT, CL_DEVICE_MAX_CLOCK_FREQUENCY, CL_FLOAT, CL_HALF_FLOAT, CL_UNORM_INT8},
};
use bamako_board_tests::Outcome;
use serde_json::json;

use super::opencl::{Object, OpenCl};
use crate::suite::Finding;

const WIDTHS: [usize; 3] = [4, 8, 16];
const LINES: [i32; 5] = [1, 2, 4, 8, 16];

// As in `loads.cl`.
const ROWS: usize = 8;
const ROW_BYTES: usize = 1024;
const WARP: usize = 16;

const GROUP: usize = 64;
/// Twice the threads that a G610's core holds.
const ITEMS_PER_CORE: usize = 4096;
/// A launch this long hides the cost of starting it and waiting for it.
const LEAST_TIME: Duration = Duration::from_millis(20);
/// It keeps the sums within the integers that a float holds exactly.
const MOST_ROUNDS: i32 = 1 << 16;
const REPEATS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Buffer,
    Image,
}

pub fn measure(context: &Context, source: Source) -> Outcome<Finding> {
    let opencl = OpenCl::of(context)?;
    if source == Source::Image && opencl.device_word(CL_DEVICE_IMAGE_SUPPORT)? == 0 {
        return Ok(Finding::skipped("the device has no images"));
    }
    let (mut summary, mut entries) = (format!("ns of a core for a warp's load, over {LINES:?} lines"), Vec::new());
    for bytes in WIDTHS {
        let loads = Loads::new(context, &opencl, source, bytes)?;
        summary += &format!("\n{bytes:12} bytes:");
        for lines in LINES {
            let nanoseconds = loads.nanoseconds_of_a_warps_load(lines)?;
            summary += &format!(" {nanoseconds:8.2}");
            entries.push(json!({ "bytes": bytes, "lines": lines, "nanoseconds": nanoseconds }));
        }
    }
    let megahertz = opencl.device_word(CL_DEVICE_MAX_CLOCK_FREQUENCY)?;
    Ok(Finding::passed(summary).with(json!({ "max_clock_mhz": megahertz, "loads": entries })))
}

/// The kernel for one width, with its memory.
struct Loads<'a> {
    context: &'a Context,
    opencl: &'a OpenCl<'a>,
    kernel: Object,
    data: Object,
    sums: Tensor,
    /// What a load adds to a work-item's sum.
    increment: f32,
}

impl<'a> Loads<'a> {
    fn new(context: &'a Context, opencl: &'a OpenCl, source: Source, bytes: usize) -> Outcome<Self> {
        let ones = |one: &[u8]| one.repeat(ROWS * ROW_BYTES / one.len());
        let size = [ROW_BYTES / bytes, ROWS];
        let data = match (source, bytes) {
            (Source::Buffer, _) => opencl.buffer(&ones(&1f32.to_ne_bytes())),
            (Source::Image, 4) => opencl.image(CL_UNORM_INT8, size, &ones(&[u8::MAX])),
            (Source::Image, 8) => opencl.image(CL_HALF_FLOAT, size, &ones(&0x3c00u16.to_ne_bytes())),
            (Source::Image, _) => opencl.image(CL_FLOAT, size, &ones(&1f32.to_ne_bytes())),
        }?;
        let options = format!("-DBYTES={bytes}{}", if source == Source::Image { " -DIMAGE" } else { "" });
        let items = ITEMS_PER_CORE * context.device().compute_units.max(1);
        Ok(Self {
            context,
            opencl,
            kernel: opencl.kernel(include_str!("loads.cl"), &options, c"loads")?,
            data,
            sums: Tensor::new(context, TensorInfo::new(&[items], DataType::F32)?)?,
            increment: if source == Source::Image || bytes == 16 { 2.0 } else { 1.0 },
        })
    }

    fn nanoseconds_of_a_warps_load(&self, lines: i32) -> Outcome<f64> {
        // The first launch may compile, and the ones that find the length also raise the GPU's clock.
        self.time(lines, 1)?;
        let mut rounds = 1;
        while rounds < MOST_ROUNDS && self.time(lines, rounds)? < LEAST_TIME {
            rounds *= 2;
        }
        let mut fastest = Duration::MAX;
        for _ in 0..REPEATS {
            fastest = fastest.min(self.time(lines, rounds)?);
        }
        let loads = ROWS as f32 * rounds as f32;
        if self.sums.to_vec::<f32>()?.iter().any(|&sum| sum != loads * self.increment) {
            return Err(format!("the loads over {lines} lines gave a wrong sum").into());
        }
        Ok(fastest.as_secs_f64() * 1e9 / (f64::from(loads) * (ITEMS_PER_CORE / WARP) as f64))
    }

    fn time(&self, lines: i32, rounds: i32) -> Outcome<Duration> {
        let (memories, drift) = ([self.data.as_raw(), self.sums.buffer().as_raw()?], 0);
        let start = Instant::now();
        // SAFETY: these are the kernel's arguments. With no drift and at most 16 lines it stays inside the data, and
        // there is a sum for each work-item. The work is on the scheduler's queue, as a shared buffer's must be.
        unsafe {
            self.opencl.launch(&self.kernel, &memories, &[lines, rounds, drift], self.sums.info().elements(), GROUP)
        }?;
        self.context.scheduler().sync()?;
        Ok(start.elapsed())
    }
}
