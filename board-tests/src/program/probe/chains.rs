//! What a launch costs when it must wait for the one before it.

use bamako::{
    Context, DataType, LoadOptions, Network, Plan, TensorInfo,
    core::{
        Argument, KernelDescriptor, Slot, Window,
        plan::{Action, Buffer, BufferKind, Contents, Port, Program, Region, Step},
    },
};
use bamako_board_tests::Outcome;
use serde_json::json;

use crate::{bench::median, suite::Finding};

const SOURCE: &str =
    "kernel void next(global const int *x, global int *y) { y[get_global_id(0)] = x[get_global_id(0)] + 1; }";

/// The difference between two chains leaves out the transfers and the wait, which both have.
const LENGTHS: [usize; 2] = [20, 220];

/// One work-group, and enough to fill a Mali, which must then drain before the next launch.
const SIZES: [usize; 2] = [64, 1 << 15];

pub fn measure(context: &Context, replays: bool) -> Outcome<Finding> {
    if replays && !context.driver().has_command_buffers() {
        return Ok(Finding::skipped("the driver has no known revision of cl_khr_command_buffer"));
    }
    let (mut summary, mut entries) = (Vec::new(), Vec::new());
    for items in SIZES {
        let [short, long] = LENGTHS.map(|launches| microseconds_of_a_run(context, launches, items, replays));
        let (short, long) = (short?, long?);
        let each = (long - short) / (LENGTHS[1] - LENGTHS[0]) as f64;
        summary.push(format!("{each:.1} us a launch of {items} items"));
        entries.push(json!({ "items": items, "launch_us": each, "launches": LENGTHS, "run_us": [short, long] }));
    }
    Ok(Finding::passed(summary.join(", ")).with(json!({ "chains": entries })))
}

fn microseconds_of_a_run(context: &Context, launches: usize, items: usize, replays: bool) -> Outcome<f64> {
    let (plan, options) = (chain(launches, items)?, LoadOptions::default().replay(replays));
    // SAFETY: the kernel takes two buffers, each of which has an element for every work-item.
    let mut network = unsafe { Network::load_with(context, &Plan::parse(&plan)?, &options) }?;
    if replays && network.replayed_launches() == 0 {
        return Err("the driver has command buffers, but nothing was recorded".into());
    }
    network.run()?;
    let time = median(|| network.run())?;
    if network.output(0)?.to_vec::<i32>()?.iter().any(|&count| count != launches as i32) {
        return Err(format!("a chain of {launches} launches gave a wrong answer").into());
    }
    Ok(time.as_secs_f64() * 1e6)
}

/// The plan of launches that each add 1 to what the last one wrote, in two buffers by turns.
fn chain(launches: usize, items: usize) -> Outcome<Vec<u8>> {
    let kinds = [BufferKind::Input, BufferKind::Output, BufferKind::Arena, BufferKind::Arena];
    let [input, output, even, odd] = [0, 1, 2, 3].map(Slot);
    let info = TensorInfo::new(&[items], DataType::I32)?;
    let port = |slot| Port::new("counts", Region { slot, info });

    let inner = [even, odd].into_iter().cycle().take(launches - 1);
    let slots: Vec<_> = [input].into_iter().chain(inner).chain([output]).collect();
    let mut steps = Vec::new();
    for pair in slots.windows(2) {
        let mut kernel = KernelDescriptor::new("next", Window::grid([items, 1, 1])?);
        kernel.arguments.extend(pair.iter().copied().map(Argument::Buffer));
        steps.push(Step::new("next", "add", port(pair[1]), Action::Launch(0, kernel)));
    }

    let (programs, buffers) = ([Program::new(SOURCE, "")], kinds.map(|kind| Buffer::new(kind, info.buffer_bytes())));
    let (inputs, outputs) = ([port(input)], [port(output)]);
    let mut contents = Contents::default();
    (contents.programs, contents.buffers, contents.steps) = (&programs, &buffers, &steps);
    (contents.inputs, contents.outputs) = (&inputs, &outputs);
    let mut bytes = Vec::new();
    contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
    Ok(bytes)
}
