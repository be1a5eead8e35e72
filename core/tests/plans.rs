//! The plan format: round trips, damage, and plans from later releases.

use bamako_core::plan::{
    Action, Buffer, BufferKind, CompiledInput, Contents, HostCall, Named, Port, Program, Region, Step, VERSION,
};
use bamako_core::{
    Argument, Capabilities, DataType, Element, Grouping, KernelDescriptor, Layout, Plan, PlanError, Slot, TensorInfo,
    Window, WorkGroup,
};

/// A plan's parts, with every kind of record.
struct Parts {
    programs: [Program<'static>; 1],
    buffers: Vec<Buffer<'static>>,
    ports: [Port<'static>; 2],
    steps: [Step<'static>; 2],
}

const PARAMETERS: &[Named] = &[Named { name: "gain", value: &[0, 0, 128, 63] }];
const METADATA: &[Named] = &[Named { name: "étiquettes", value: b"cat\ndog" }];

impl Parts {
    fn new() -> Self {
        let element = Element::quantized(DataType::I8, 0.5, -3).unwrap();
        let info = TensorInfo::new(&[1, 2, 3, 4], element).unwrap().with_layout(Layout::Nchw);
        let port = |name, slot, info| Port::new(name, Region { slot: Slot(slot), info });
        let (input, output, inner) =
            (port("x", 0, info), port("y", 1, info), port("t", 2, info.sliced(3, 3, 4, -1).unwrap()));

        let mut kernel = KernelDescriptor::new("scale", Window::grid([24, 1, 1]).unwrap().with_step(0, 4).unwrap());
        (kernel.grouping, kernel.work_group, kernel.batch_modifier) =
            (Grouping::Shared(1), Some(WorkGroup([2, 8, 1])), -2);
        kernel.arguments.extend([Argument::Buffer(Slot(3)), Argument::Offset(Slot(3), 2), Argument::Scalar(&[7, 0])]);
        kernel.arguments.extend([Argument::Parameter(0), Argument::Local { fixed: 16, per_item: 4 }]);
        let mut launch = Step::new("conv + relu", "conv2d", inner, Action::Launch(0, kernel));
        (launch.operations, launch.traffic) = (1 << 40, 48);
        let call = HostCall::new("nms", 2, &[5], [inner.region].into_iter().collect());

        let mut program = Program::new("kernel void scale() {}", "-DN=4");
        (program.binary, program.built_by) = (&[0xff, 0, 1], "a driver");
        let mut buffers =
            [BufferKind::Input, BufferKind::Output, BufferKind::Arena].map(|kind| Buffer::new(kind, 24)).to_vec();
        buffers.extend([Buffer::weights(&[1, 2, 3]), Buffer::weights(&[]), Buffer::weights(&[4, 5])]);
        let steps = [launch, Step::new("detect", "nms", output, Action::Host(call))];
        Self { programs: [program], buffers, ports: [input, output], steps }
    }

    fn bytes(&self) -> Vec<u8> {
        let mut contents = Contents::default();
        (contents.target, contents.capabilities) = ("Mali-G610", Capabilities::FP16 | Capabilities::DOT);
        (contents.programs, contents.buffers, contents.steps) = (&self.programs, &self.buffers, &self.steps);
        (contents.inputs, contents.outputs) = self.ports.split_at(1);
        (contents.parameters, contents.metadata) = (PARAMETERS, METADATA);
        let mut bytes = Vec::new();
        contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
        bytes
    }

    fn assert_read_from(&self, bytes: &[u8]) {
        let plan = Plan::parse(bytes).unwrap();
        assert_eq!((plan.target(), plan.capabilities()), ("Mali-G610", Capabilities::FP16 | Capabilities::DOT));
        assert_eq!(plan.programs().collect::<Vec<_>>(), self.programs);
        assert_eq!(plan.buffers().collect::<Vec<_>>(), self.buffers);
        assert_eq!(plan.inputs().chain(plan.outputs()).collect::<Vec<_>>(), self.ports);
        assert_eq!(plan.steps().collect::<Vec<_>>(), self.steps);
        assert_eq!(plan.parameters().chain(plan.metadata()).collect::<Vec<_>>(), [PARAMETERS, METADATA].concat());
        assert_eq!(plan.bytes_of(BufferKind::Weights), 5);
    }

    fn kernel(&mut self) -> (&mut u32, &mut KernelDescriptor<'static>) {
        let Action::Launch(program, kernel) = &mut self.steps[0].action else { unreachable!() };
        (program, kernel)
    }
}

/// Sets the header's checksum and length, as a writer would.
fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let (checksum, length) = (crc32fast::hash(&bytes[24..]), bytes.len() as u64);
    bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    bytes[16..24].copy_from_slice(&length.to_le_bytes());
    bytes
}

fn with_section(tag: &[u8; 4], version: u16, flags: u16) -> Vec<u8> {
    let mut bytes = Parts::new().bytes();
    bytes
        .splice(24..24, [&tag[..], &version.to_le_bytes(), &flags.to_le_bytes(), &3u64.to_le_bytes(), b"new"].concat());
    sealed(bytes)
}

#[test]
fn a_plan_reads_back_at_any_alignment_and_before_other_bytes() {
    let parts = Parts::new();
    for shift in 0..16 {
        parts.assert_read_from(&[vec![0; shift], parts.bytes(), vec![0xff; shift]].concat()[shift..]);
    }
}

#[test]
fn format_1_is_still_read() {
    Parts::new().assert_read_from(include_bytes!("fixtures/format-1.plan"));
}

/// A release that knows no state refuses that version of the table by name, and still runs every other plan.
#[test]
fn only_a_slot_table_with_state_has_version_2() {
    let version_of = |bytes: &[u8]| bytes[bytes.windows(4).position(|tag| tag == b"BUFS").unwrap() + 4];
    let mut parts = Parts::new();
    assert_eq!(version_of(&parts.bytes()), 1);
    parts.buffers.push(Buffer::new(BufferKind::State, 12));
    assert_eq!(version_of(&parts.bytes()), 2);
    parts.assert_read_from(&parts.bytes());
}

#[test]
fn every_truncation_and_flipped_bit_is_refused() {
    let bytes = Parts::new().bytes();
    for length in 0..bytes.len() {
        let expected = if length < 8 { PlanError::NotAPlan } else { PlanError::Truncated };
        assert_eq!(Plan::parse(&bytes[..length]).unwrap_err(), expected);
    }
    for bit in 0..bytes.len() * 8 {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        let error = Plan::parse(&damaged).unwrap_err();
        assert!(bit / 8 < 24 || error == PlanError::Damaged);
    }
}

#[test]
fn damage_under_a_good_checksum_is_refused_or_stays_in_range() {
    let bytes = Parts::new().bytes();
    for (at, value) in (24..bytes.len()).flat_map(|at| [0, 1, 7, 0x7f, 0x80, 0xff].map(|value| (at, value))) {
        let mut damaged = bytes.clone();
        damaged[at] = value;
        let damaged = sealed(damaged);
        let Ok(plan) = Plan::parse(&damaged) else { continue };
        for port in plan.inputs().chain(plan.outputs()).chain(plan.steps().map(|step| step.output)) {
            assert!(port.region.info.buffer_bytes() <= plan.buffer(port.region.slot).unwrap().bytes);
        }
    }
}

#[test]
fn references_out_of_range_are_named() {
    let error = |spoil: fn(&mut Parts)| {
        let mut parts = Parts::new();
        spoil(&mut parts);
        let Err(PlanError::Malformed(part)) = Plan::parse(&parts.bytes()) else { return "nothing" };
        part
    };
    assert_eq!(error(|parts| parts.buffers[0].bytes = 23), "input");
    assert_eq!(error(|parts| parts.ports[1].region.slot = Slot(0)), "output");
    assert_eq!(error(|parts| parts.buffers[5].bytes = 3), "range of weights");
    assert_eq!(error(|parts| *parts.kernel().0 = 1), "step");
    assert_eq!(error(|parts| parts.kernel().1.arguments[0] = Argument::Buffer(Slot(6))), "step");
    assert_eq!(error(|parts| parts.kernel().1.arguments[0] = Argument::Offset(Slot(3), 4)), "step");
    assert_eq!(error(|parts| parts.kernel().1.arguments[0] = Argument::Parameter(1)), "step");
}

#[test]
fn compiled_values_must_fill_an_input_that_exists() {
    let (parts, values) = (Parts::new(), [7; 24]);
    let read_back = |compiled: &[CompiledInput]| {
        let (mut contents, mut bytes) = (Contents::default(), Vec::new());
        (contents.buffers, contents.inputs, contents.compiled_inputs) = (&parts.buffers, &parts.ports[..1], compiled);
        contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
        Plan::parse(&bytes).map(|plan| plan.compiled_inputs().eq(compiled.iter().copied()))
    };
    let whole = CompiledInput::new(0, &values);
    assert_eq!(read_back(&[whole]), Ok(true));
    for wrong in [&[CompiledInput::new(1, &values)][..], &[CompiledInput::new(0, &values[1..])], &[whole, whole]] {
        assert_eq!(read_back(wrong), Err(PlanError::Malformed("compiled input")));
    }
}

#[test]
fn unknown_sections_are_skipped_unless_required() {
    Parts::new().assert_read_from(&with_section(b"XTRA", 1, 0));
    Parts::new().assert_read_from(&with_section(b"STEP", 2, 0));
    assert_eq!(Plan::parse(&with_section(b"XTRA", 1, 1)).unwrap_err(), PlanError::UnknownSection(*b"XTRA"));
    assert_eq!(Plan::parse(&with_section(b"STEP", 2, 1)).unwrap_err(), PlanError::UnknownSection(*b"STEP"));
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let mut bytes = Parts::new().bytes();
    bytes[8..12].copy_from_slice(&(VERSION + 1).to_le_bytes());
    let error = Plan::parse(&bytes[..12]).unwrap_err();
    assert_eq!(error, PlanError::NewerFormat(VERSION + 1));
    assert!(error.to_string().contains("upgrade"));
}
