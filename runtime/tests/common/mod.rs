//! A small plan written by hand: `y = (x + 1) * gain + bias`, in two launches with a tensor in the arena between them.
#![allow(dead_code, reason = "each test uses a part")]

use bamako::{
    Context, DataType, LoadOptions, Network, Plan, Result, TensorInfo,
    core::{
        Argument, Grouping, KernelDescriptor, Slot, Window, WorkGroup,
        plan::{Action, Buffer, BufferKind, Contents, Named, Port, Program, Region, Step},
    },
};

pub const SOURCE: &str = "
#define AT(name) ((global float *)(name + name##_at))[get_global_id(0)]
kernel void increment(global uchar *x, uint x_at, global uchar *y, uint y_at, uint count) {
    if (get_global_id(0) < count) AT(y) = AT(x) + 1.0f;
}
kernel void scale(global uchar *x, uint x_at, global uchar *y, uint y_at, uint count,
                  global uchar *bias, uint bias_at, float gain) {
    if (get_global_id(0) < count) AT(y) = AT(x) * gain + AT(bias);
}";

pub fn vector(count: usize) -> TensorInfo {
    TensorInfo::new(&[count], DataType::F32).unwrap()
}

/// The bias of element `i` is `i`, and the gain starts as 2.
pub fn plan(count: usize) -> Vec<u8> {
    long_plan(count, 0)
}

/// The same with further launches in the middle, each of which adds 1 to the tensor in the arena.
pub fn long_plan(count: usize, further: usize) -> Vec<u8> {
    let [input, arena, output, bias] = [0, 1, 2, 3].map(Slot);
    let port = |name, slot| Port::new(name, Region { slot, info: vector(count) });
    let length = (count as u32).to_le_bytes();
    let tensor = |slot| [Argument::Buffer(slot), Argument::Offset(slot, 0)];
    let launch = |entry, from, to| {
        let mut kernel = KernelDescriptor::new(entry, Window::grid([count, 1, 1]).unwrap());
        kernel.arguments.extend([tensor(from), tensor(to)].concat().into_iter().chain([Argument::Scalar(&length)]));
        (kernel.grouping, kernel.work_group) = (Grouping::Guarded, Some(WorkGroup([256, 1, 1])));
        kernel
    };
    let mut scale = launch("scale", arena, output);
    scale.arguments.extend(tensor(bias).into_iter().chain([Argument::Parameter(0)]));
    let mut steps = vec![
        Step::new("first \"layer\"", "add", port("t", arena), Action::Launch(0, launch("increment", input, arena))),
        Step::new("second", "scale", port("y", output), Action::Launch(0, scale)),
    ];
    let inner = Step::new("inner", "add", port("u", arena), Action::Launch(0, launch("increment", arena, arena)));
    steps.splice(1..1, vec![inner; further]);
    let biases: Vec<u8> = (0..count).flat_map(|i| (i as f32).to_le_bytes()).collect();
    let [a, b, c] = [BufferKind::Input, BufferKind::Arena, BufferKind::Output].map(|kind| Buffer::new(kind, 4 * count));
    let (buffers, programs) = ([a, b, c, Buffer::weights(&biases)], [Program::new(SOURCE, "")]);
    let (inputs, outputs, gain) = ([port("x", input)], [port("y", output)], 2f32.to_le_bytes());
    let parameters = [Named { name: "gain", value: &gain }];

    let mut contents = Contents::default();
    (contents.programs, contents.buffers, contents.steps) = (&programs, &buffers, &steps);
    (contents.inputs, contents.outputs, contents.parameters) = (&inputs, &outputs, &parameters);
    let mut bytes = Vec::new();
    contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
    bytes
}

pub fn load(context: &Context, plan: &[u8], options: &LoadOptions) -> Result<Network> {
    // SAFETY: the kernels above stay inside their tensors.
    unsafe { Network::load_with(context, &Plan::parse(plan)?, options) }
}

pub fn network(context: &Context, count: usize) -> Network {
    load(context, &plan(count), &LoadOptions::default()).unwrap()
}

/// The outputs when every input is `x`.
pub fn expected(count: usize, x: f32) -> Vec<f32> {
    (0..count).map(|i| (x + 1.0) * 2.0 + i as f32).collect()
}

pub fn infer(network: &mut Network, x: f32) -> Result<Vec<f32>> {
    let count = network.input(0)?.info().elements();
    network.input(0)?.write(&vec![x; count])?;
    network.run()?;
    network.output(0)?.to_vec()
}

#[track_caller]
pub fn assert_right(network: &mut Network, x: f32) {
    let outputs = infer(network, x).unwrap();
    assert_eq!(outputs, expected(outputs.len(), x));
}
