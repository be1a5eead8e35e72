//! The `bamako` command. `docs/cli.md` is its manual.
//!
//! `arguments` parses the command line, and each command has a file in `commands`. Most take the same two steps:
//! `workload` opens a model or a plan together with its inputs, because their shapes fix the model's dynamic
//! dimensions, and `engine` compiles it for a device or for the host. `drivers` hides whether that device is OpenCL's
//! or OpenGL ES's. `files` reads and writes arrays, photos and labels.
//!
//! A command writes its results to the stream that it is given, and returns its errors. Only `run` prints those, and
//! it picks the exit status from the error's type, so that a script can tell an unsupported model from a failure.

mod arguments;
mod calibration;
mod commands;
mod drivers;
mod engine;
mod files;
mod ports;
mod sizes;
mod stages;
mod workload;

use std::{
    ffi::OsString,
    io::{self, Write},
    time::Instant,
};

use clap::Parser;

use arguments::{Arguments, Command};

const DONE: u8 = 0;
const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const UNSUPPORTED: u8 = 3;

/// Options that contradict each other, in a way that the parser cannot see.
#[derive(Debug)]
struct UsageError(&'static str);

impl std::fmt::Display for UsageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for UsageError {}

/// Runs a command line, which starts with the program's name, and returns the exit status.
///
/// It is all that its process does: it takes the standard output for itself, and exits after `--help` or wrong usage.
#[doc(hidden)] // For the program, and for the Python package.
pub fn run(command_line: Vec<OsString>) -> u8 {
    let started = Instant::now();
    let Err(error) = execute(Arguments::parse_from(command_line), started) else { return DONE };
    let reader_left = error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
    if !reader_left {
        // The message may quote a model's names, which must not move the terminal's cursor.
        let message = format!("{error:#}").replace(|letter: char| letter.is_control() && letter != '\n', " ");
        let _ = writeln!(io::stderr(), "error: {message}");
    }
    match error.downcast_ref::<bamako_model::Error>() {
        Some(error) if error.is_unsupported() => UNSUPPORTED,
        _ if error.is::<UsageError>() => WRONG_USAGE,
        _ => FAILED,
    }
}

fn execute(Arguments { command, settings }: Arguments, started: Instant) -> anyhow::Result<()> {
    let out = &mut io::LineWriter::new(bamako::reserved_stdout()?);
    match &command {
        Command::Devices(devices) => devices.execute(&settings, out),
        Command::Inspect(inspect) => inspect.execute(&settings, out),
        Command::Run(run) => run.execute(&settings, out),
        Command::Bench(bench) => bench.execute(&settings, started, out),
        Command::Profile(profile) => profile.execute(&settings, out),
        Command::Tune(tune) => tune.execute(&settings, out),
        Command::Compile(compile) => compile.execute(&settings, out),
        Command::Verify(verify) => verify.execute(&settings, out),
    }
}
