//! One file for each command.

mod bench;
mod compile;
mod devices;
mod inspect;
mod profile;
mod run;
mod sensors;
mod tune;
mod verify;

use bamako::{
    Plan,
    core::plan::{Action, BufferKind},
};
use serde_json::{Value as Json, json};

pub use bench::Bench;
pub use compile::Compile;
pub use devices::Devices;
pub use inspect::Inspect;
pub use profile::Profile;
pub use run::Run;
pub use tune::Tune;
pub use verify::Verify;

/// What a plan costs.
#[derive(Default)]
struct PlanStats {
    dispatches: usize,
    host_steps: usize,
    arena_bytes: u64,
    weight_bytes: u64,
}

impl PlanStats {
    fn of(plan: &Plan) -> Self {
        let host_steps = plan.steps().filter(|step| matches!(step.action, Action::Host(_))).count();
        Self {
            dispatches: plan.steps().count() - host_steps,
            host_steps,
            arena_bytes: plan.bytes_of(BufferKind::Arena),
            weight_bytes: plan.bytes_of(BufferKind::Weights),
        }
    }

    fn add_to(&self, report: &mut Json) {
        report["dispatches"] = json!(self.dispatches);
        report["host_steps"] = json!(self.host_steps);
        report["arena_bytes"] = json!(self.arena_bytes);
        report["weight_bytes"] = json!(self.weight_bytes);
    }
}

impl std::fmt::Display for PlanStats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [arena, weights] = [self.arena_bytes, self.weight_bytes].map(indicatif::HumanBytes);
        write!(f, "{} dispatches, {} host steps, arena {arena}, weights {weights}", self.dispatches, self.host_steps)
    }
}

/// A name from a model, which must not move the terminal's cursor.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, " ")
}
