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
    /// With the conditions.
    host_steps: usize,
    /// The places at which the host waits for the condition of a branch or a loop.
    conditions: usize,
    arena_bytes: u64,
    weight_bytes: u64,
}

impl PlanStats {
    fn of(plan: &Plan) -> Self {
        let count = |is_wanted: fn(&Action) -> bool| plan.steps().filter(|step| is_wanted(&step.action)).count();
        let conditions = count(|action| matches!(action, Action::Control(control) if control.waits()));
        Self {
            dispatches: count(|action| matches!(action, Action::Launch(..))),
            host_steps: count(|action| matches!(action, Action::Host(_))) + conditions,
            conditions,
            arena_bytes: plan.bytes_of(BufferKind::Arena),
            weight_bytes: plan.bytes_of(BufferKind::Weights),
        }
    }

    fn add_to(&self, report: &mut Json) {
        report["dispatches"] = json!(self.dispatches);
        report["host_steps"] = json!(self.host_steps);
        report["conditions"] = json!(self.conditions);
        report["arena_bytes"] = json!(self.arena_bytes);
        report["weight_bytes"] = json!(self.weight_bytes);
    }
}

impl std::fmt::Display for PlanStats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [arena, weights] = [self.arena_bytes, self.weight_bytes].map(indicatif::HumanBytes);
        write!(f, "{} dispatches, {} host steps", self.dispatches, self.host_steps)?;
        if self.conditions > 0 {
            write!(f, " ({} waiting for a condition)", self.conditions)?;
        }
        write!(f, ", arena {arena}, weights {weights}")
    }
}

/// A name from a model, which must not move the terminal's cursor.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, " ")
}
