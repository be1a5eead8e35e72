//! What must hold for any bytes that are given as a stored file. The mutation tests and the fuzz targets share it.
//!
//! Each function returns whether the bytes were accepted.

#[path = "../../../runtime/src/programs/entry.rs"]
mod entry;

use bamako::{
    DataType, DeviceInfo, Network, Plan, TensorInfo, Tuning,
    core::plan::{Action, Contents, Program, Region},
    kernels::{
        Conv2d, Layer, Operand, Operator, Sweep,
        lowering::{Declaration, Emitter, Launch},
        run_host_step,
    },
};

/// The bytes with the checksum and the length that a writer would give them, so that damage reaches the parser.
fn sealed(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    if let Some((header, body)) = bytes.split_at_mut_checked(24) {
        header[12..16].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
        header[16..].copy_from_slice(&(24 + body.len() as u64).to_le_bytes());
    }
    bytes
}

fn mali() -> DeviceInfo {
    DeviceInfo::for_target("g610:arm").unwrap()
}

/// Whatever parses stays inside its buffers, and can be sized and launched.
pub fn plan(bytes: &[u8]) -> bool {
    let (_, bytes, device) = (Plan::parse(bytes), sealed(bytes), mali());
    let Ok(plan) = Plan::parse(&bytes) else { return false };
    let check = |region: &Region| assert!(region.info.buffer_bytes() <= plan.buffer(region.slot).unwrap().bytes);
    plan.inputs().chain(plan.outputs()).for_each(|port| check(&port.region));
    assert!(Network::memory_needed(&plan) >= plan.buffers().map(|buffer| buffer.bytes as u64).sum());
    let steps: Vec<_> = plan.steps().collect();
    for step in &steps {
        check(&step.output.region);
        match &step.action {
            Action::Launch(program, kernel) => {
                assert!(plan.programs().nth(*program as usize).is_some());
                let group = kernel.launch_range(device.group_limits).ok().and_then(|range| range.local);
                assert!(group.is_none_or(|group| group.items() <= device.group_limits.items));
            }
            Action::Host(call) => {
                call.inputs.iter().for_each(check);
                let (ones, mut result) = ([1; 1024], [0; 1024]);
                let small = call.inputs.iter().filter(|input| input.info.elements() <= ones.len());
                let inputs: Vec<_> = small.map(|input| Operand::constant(input.info, &ones)).collect();
                let output = &step.output.region.info;
                let _ = run_host_step(call.operator, call.version, call.settings, &inputs, output, &mut result);
            }
            _ => {}
        }
    }
    let (buffers, programs, parameters): (Vec<_>, Vec<_>, Vec<_>) =
        (plan.buffers().collect(), plan.programs().collect(), plan.parameters().collect());
    let mut copy = Contents::default();
    (copy.buffers, copy.programs, copy.parameters, copy.steps) = (&buffers, &programs, &parameters, &steps);
    assert!(Plan::parse(&entry::write(&copy)).unwrap().steps().eq(steps), "the steps do not read back");
    true
}

/// Only the program that was asked for comes back, and only from an entry that is intact.
pub fn cache_entry(bytes: &[u8]) -> bool {
    let intact = sealed(bytes);
    let stored = Plan::parse(&intact).ok().and_then(|plan| plan.programs().next()).unwrap_or_default();
    let Some(binary) = entry::binary(&intact, &stored) else { return false };
    assert_eq!(entry::binary(&entry::encode(&[stored]), &stored), Some(binary));
    assert!(entry::binary(bytes, &stored).is_none_or(|found| found == binary));

    let other = format!("{} ", stored.built_by);
    let mut wanted: Program = stored;
    wanted.built_by = &other;
    assert_eq!(entry::binary(&intact, &wanted), None);
    true
}

/// Whatever parses is saved as itself, and no choice in it keeps a layer from launching.
pub fn tuning(bytes: &[u8]) -> bool {
    let Some(tuning) = str::from_utf8(bytes).ok().and_then(|text| text.parse::<Tuning>().ok()) else { return false };
    let text = tuning.to_string();
    assert_eq!(text.parse().as_ref(), Ok(&tuning));

    let (device, convolution, weights) = (mali(), Conv2d::new(Sweep::default()), [0; 4 * 8 * 8]);
    let info = |shape: [usize; 4]| TensorInfo::new(&shape, DataType::F32).unwrap();
    let inputs = [info([1, 5, 7, 8]).into(), Operand::constant(info([8, 1, 1, 8]), &weights)];
    let layer = Layer::new(&convolution, &inputs, convolution.infer(&inputs).unwrap()).unwrap();
    for (key, _) in text.lines().filter_map(|line| line.rsplit_once('=')).take(4) {
        layer.lower(&device, tuning.get(&device, key).as_ref(), &mut Launcher(&device)).unwrap();
    }
    true
}

struct Launcher<'a>(&'a DeviceInfo);

impl Emitter for Launcher<'_> {
    fn declare(&mut self, declaration: Declaration) {
        if let Declaration::Constant { bytes, fill } = declaration {
            fill(&mut vec![0; bytes]);
        }
    }

    fn launch(&mut self, launch: &Launch) {
        launch.kernel.launch_range(self.0.group_limits).unwrap();
    }

    fn host(&mut self, _: &str, _: u32, _: &[u8]) {
        unreachable!("a convolution has no host step");
    }
}
