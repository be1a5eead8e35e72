//! One file for each command.

mod bench;
mod boxes;
mod compile;
mod devices;
mod inspect;
mod profile;
mod run;
mod sensors;
mod stats;
mod tune;
mod verify;

use bamako::{Api, Plan};
pub use bench::Bench;
pub use compile::Compile;
pub use devices::Devices;
pub use inspect::Inspect;
pub use profile::Profile;
pub use run::Run;
use stats::PlanStats;
pub use tune::Tune;
pub use verify::Verify;

/// A name from a model, which must not move the terminal's cursor.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, " ")
}

/// What a plan is for.
fn target_of(plan: &Plan) -> String {
    let target = printable(plan.target());
    if plan.api() == Api::OpenCl { target } else { format!("{target} under {}", plan.api()) }
}
