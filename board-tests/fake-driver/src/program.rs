//! Programs. As in Arm's driver, code is generated in `clCreateKernel`, and a binary holds only what exists so far.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::backend::Real;
use crate::codes::*;
use crate::ffi::{Handle, In, Info, Out, Result, Text, create_calls, status_calls};
use crate::state::{DEVICE, State};

const REGISTER_OPTION: &str = "-fregister-allocation=";
/// The extensions of the kernel language that `emulation.cl` stands in for.
const EMULATED: &[&str] = &[
    "cl_khr_fp16",
    "cl_khr_integer_dot_product",
    "cl_arm_integer_dot_product_int8",
    "cl_arm_integer_dot_product_accumulate_int8",
];

pub struct Program {
    pub context: Handle,
    pub code: Code,
    pub real: Option<Real>,
    pub built: bool,
    from_binary: bool,
    log: String,
}

/// A binary is this as JSON, after its checksum.
#[derive(Default, Serialize, Deserialize)]
pub struct Code {
    driver: String,
    pub source: String,
    options: String,
    pub compiled: BTreeSet<String>,
}

impl Code {
    fn binary(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("code is plain data");
        [&crc32fast::hash(&json).to_le_bytes(), json.as_slice()].concat()
    }

    fn parse(binary: &[u8]) -> Option<Self> {
        let (checksum, json) = binary.split_first_chunk()?;
        serde_json::from_slice(json).ok().filter(|_| *checksum == crc32fast::hash(json).to_le_bytes())
    }

    /// The name and the number of parameters of each kernel that has no macro for either.
    pub fn signatures(&self) -> impl Iterator<Item = (&str, usize)> {
        self.source.split("kernel ").skip(1).filter_map(|rest| {
            let (name, rest) = rest.split_once('{')?.0.split_once("void ")?.1.split_once('(')?;
            let parameters = rest.rsplit_once(')')?.0.split(',').filter(|text| !matches!(text.trim(), "" | "void"));
            let is_macro = |text: &str| text.split_whitespace().count() == 1 || text.contains(['(', '#']);
            (!parameters.clone().any(is_macro)).then(|| (name.trim(), parameters.count()))
        })
    }
}

fn driver_identity(state: &State) -> Result<String> {
    state.device().map(|device| format!("{} {} {}", device.name, device.version, device.driver_version))
}

fn add(state: &mut State, context: Handle, code: Code, from_binary: bool) -> Result<Handle> {
    state.contexts.get(context)?;
    Ok(state.programs.add(Program { context, code, real: None, built: false, from_binary, log: String::new() }))
}

fn check_options(state: &mut State, options: &str, from_binary: bool) -> Result {
    for option in options.split_whitespace() {
        let allowed = match option {
            "-cl-arm-non-uniform-work-group-size" => state.has("cl_arm_non_uniform_work_group_size"),
            "-cl-std=CL2.0" => state.is_version_2(),
            "-cl-std=CL3.0" => state.device()?.version.starts_with("OpenCL 3."),
            _ => option.strip_prefix(REGISTER_OPTION).is_none_or(|count| {
                state.has("cl_arm_scheduling_controls") && !from_binary && matches!(count, "32" | "64")
            }),
        };
        state.require(allowed, INVALID_BUILD_OPTIONS, &format!("this build cannot take {option}"))?;
    }
    Ok(())
}

/// The text that goes before a program's source.
fn emulation(state: &State) -> String {
    let listed = EMULATED.iter().filter(|name| state.has(name));
    let switches: String = listed.map(|name| format!("#define FAKE_{name}\n")).collect();
    if switches.is_empty() { switches } else { switches + include_str!("emulation.cl") }
}

fn build(state: &mut State, handle: Handle, options: String) -> Result {
    let from_binary = state.programs.get(handle)?.from_binary;
    check_options(state, &options, from_binary)?;
    *if from_binary { &mut state.stats.binary_builds } else { &mut state.stats.source_builds } += 1;
    state.stats.build_options.push(options.clone());
    if !from_binary {
        state.programs.get_mut(handle)?.code.options = options;
    }
    if state.settings.forward {
        let Code { source, options, .. } = &state.programs.get(handle)?.code;
        let portable =
            |option: &&str| ![REGISTER_OPTION, "-cl-arm", "-cl-std"].iter().any(|own| option.starts_with(own));
        let options = options.split_whitespace().filter(portable).collect::<Vec<_>>().join(" ");
        let source = emulation(state) + source;
        let (real, log) = state.backend()?.build(&source, &options);
        let program = state.programs.get_mut(handle)?;
        program.log = log;
        program.real = Some(real?);
    }
    state.programs.get_mut(handle)?.built = true;
    Ok(())
}

create_calls! {
    fn clCreateProgramWithSource(state, context: Handle, count: u32, strings: In<usize>, lengths: In<usize>) {
        let mut source = Vec::new();
        for (index, &string) in strings.list(count as usize).iter().enumerate() {
            // SAFETY: by OpenCL's contract, each string has its length, or a terminator if that is 0 or missing.
            source.extend(unsafe {
                match lengths.list(count as usize).get(index) {
                    None | Some(0) => std::ffi::CStr::from_ptr(string as *const _).to_bytes(),
                    Some(&length) => std::slice::from_raw_parts(string as *const u8, length),
                }
            });
        }
        let source = String::from_utf8_lossy(&source).into();
        let code = Code { driver: driver_identity(&state)?, source, ..Code::default() };
        add(&mut state, context, code, false)
    }

    fn clCreateProgramWithBinary(
        state, context: Handle, count: u32, _devices: In<Handle>, lengths: In<usize>, binaries: In<usize>,
        binary_status: Out<i32>,
    ) {
        let (&[length], &[binary]) = (lengths.list(count as usize), binaries.list(count as usize)) else {
            return Err(INVALID_VALUE);
        };
        binary_status.set(INVALID_BINARY);
        // SAFETY: by OpenCL's contract, the binary has this length.
        let code = Code::parse(unsafe { std::slice::from_raw_parts(binary as *const u8, length) });
        state.require(code.is_some(), INVALID_BINARY, "a damaged binary reached the driver")?;
        let driver = driver_identity(&state)?;
        let code = code.filter(|code| code.driver == driver).ok_or(INVALID_BINARY)?;
        binary_status.set(0);
        add(&mut state, context, code, true)
    }
}

status_calls! {
    fn clBuildProgram(
        state, program: Handle, _count: u32, _devices: In<Handle>, options: Text, notify: usize, _data: usize,
    ) {
        state.require(notify == 0, INVALID_VALUE, "this driver builds only synchronously")?;
        build(&mut state, program, options.read())
    }

    fn clGetProgramInfo(state, handle: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>) {
        let program = state.programs.get(handle)?;
        let names = || program.code.signatures().map(|(name, _)| name).collect::<Vec<_>>();
        let info = match query {
            0x1160 => Info::uint(state.programs.references(handle)),
            0x1161 => Info::size(program.context),
            0x1162 => Info::uint(1),
            0x1163 => Info::size(DEVICE),
            0x1164 => Info::text(&program.code.source),
            0x1165 => Info::size(program.code.binary().len()),
            0x1166 => {
                size.set(size_of::<usize>());
                let binary = program.code.binary();
                // SAFETY: for CL_PROGRAM_BINARIES, `value` points at a pointer to room for the binary.
                return unsafe { value.indirect() }.map_or(Ok(()), |to| Info(binary).reply(usize::MAX, to, Out::NONE));
            }
            0x1167 => Info::size(names().len()),
            0x1168 => Info::text(&names().join(";")),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }

    fn clGetProgramBuildInfo(
        state, program: Handle, _device: Handle, query: u32, room: usize, value: Out<u8>, size: Out<usize>,
    ) {
        let program = state.programs.get(program)?;
        let info = match query {
            0x1181 => Info::uint(if program.built { 0 } else { -2i32 as u32 }),
            0x1182 => Info::text(&program.code.options),
            0x1183 => Info::text(&program.log),
            _ => return Err(INVALID_VALUE),
        };
        info.reply(room, value, size)
    }

    fn clRetainProgram(state, program: Handle) {
        state.programs.retain(program)
    }

    fn clReleaseProgram(state, program: Handle) {
        state.programs.release(program)
    }
}
