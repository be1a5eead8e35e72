//! Qualifies Bamako on a board. It is one file to copy, and needs only the board's GPU driver.

mod bench;
mod folders;
mod gles;
mod probe;
mod report;
mod runtime;
mod suite;
mod weights;
mod workers;

use std::{num::NonZeroUsize, path::PathBuf, process::ExitCode};

use bamako::DeviceInfo;
use bamako_board_tests::Outcome;
use clap::{Parser, ValueEnum};

use report::Report;

/// Checks every operator, kernel variant and kind of memory on this machine's OpenCL or OpenGL ES device.
///
/// Exit status: 0 if no test failed, 1 if one did, 2 for wrong usage.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Runs only the tests whose names contain one of these
    filters: Vec<String>,
    /// Leaves out the tests whose names contain this; can be repeated
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Prints the tests' names, and runs none
    #[arg(long)]
    list: bool,
    /// The interface to the GPU
    #[arg(long, env = "BAMAKO_API", default_value = "opencl")]
    api: Api,
    /// Part of the device's name [env: BAMAKO_DEVICE]
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// Adds the model cases in this folder; can be repeated
    #[arg(long, value_name = "DIR")]
    cases: Vec<PathBuf>,
    /// Adds benchmarks: the device's ceilings, then layers and networks against them
    #[arg(long)]
    bench: bool,
    /// How long the benchmarks search for faster kernels
    #[arg(long, value_name = "MODE", default_value = "rapid")]
    tune: Tune,
    /// Adds a long run that watches results and memory
    #[arg(long, value_name = "LAUNCHES", num_args = 0..=1, require_equals = true, default_missing_value = "400000")]
    soak: Option<NonZeroUsize>,
    /// Instead of the checks, builds and launches each kernel variant, for a compiler that executes nothing
    #[arg(long)]
    launch_variants: bool,
    /// Instead of the checks, writes each OpenGL ES shader for the Mali `--target` into this folder; needs no driver
    #[arg(long, value_name = "DIR", requires = "target")]
    write_shaders: Option<PathBuf>,
    /// That Mali, such as g610
    #[arg(long, value_name = "GPU", value_parser = DeviceInfo::for_target, requires = "write_shaders")]
    target: Option<DeviceInfo>,
    /// Instead of the checks, measures cached loads, chains of launches and four networks' layers
    #[arg(long, conflicts_with = "launch_variants")]
    probe: bool,
    /// The number of worker processes. Benchmarks and the soak run alone, at the end
    #[arg(long, short, default_value = "1")]
    jobs: NonZeroUsize,
    /// A test that takes longer fails, and its worker is replaced
    #[arg(long, value_name = "SECONDS", default_value = "900", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Uses no workers, for a debugger or an emulator. A crash or hang then ends the run
    #[arg(long, conflicts_with_all = ["jobs", "timeout"])]
    in_process: bool,
    /// Writes the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Writes the device, results, timings and tuning as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Api {
    Opencl,
    Gles,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tune {
    None,
    Rapid,
    Normal,
    Exhaustive,
}

fn main() -> ExitCode {
    run(&Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run(arguments: &Arguments) -> Outcome<ExitCode> {
    // No driver has been loaded yet.
    bamako::reserved_stdout()?;
    if let Some((folder, target)) = arguments.write_shaders.as_ref().zip(arguments.target.clone()) {
        return gles::write_shaders(folder, &target.under_gles()).map(|()| ExitCode::SUCCESS);
    }
    let tests = suite::select(arguments)?;
    if arguments.worker {
        return workers::serve(&tests, arguments).map(|()| ExitCode::SUCCESS);
    }
    if arguments.list {
        return report::print_names(&tests).map(|()| ExitCode::SUCCESS);
    }
    let mut report = Report::new(arguments)?;
    workers::run(&tests, arguments, &mut report);
    Ok(if report.finish()? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
