//! The `bamako` program. The command is in the library, so that the Python package can carry it too.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    bamako_cli::run(env::args_os().collect()).into()
}
