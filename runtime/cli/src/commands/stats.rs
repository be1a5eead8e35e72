//! What a plan costs, as several commands report it.

use std::collections::HashSet;

use bamako::{
    Plan,
    core::{
        plan::{Action, BufferKind, Control, SizeRole, SizeUse},
        size,
    },
};
use serde_json::{Value as Json, json};

#[derive(Default)]
pub struct PlanStats {
    dispatches: usize,
    /// With the conditions.
    host_steps: usize,
    /// The places at which the host waits for the condition of a branch or a loop.
    conditions: usize,
    arena_bytes: u64,
    weight_bytes: u64,
}

impl PlanStats {
    /// For a first run.
    pub fn of(plan: &Plan) -> Self {
        Self::at(plan, &plan.dimensions().map(|dimension| dimension.size).collect::<Vec<_>>())
    }

    /// For a run with these sizes of the dimensions.
    pub fn at(plan: &Plan, sizes: &[usize]) -> Self {
        let actions = actions_at(plan, sizes);
        let count = |is_wanted: fn(&Action) -> bool| actions.iter().filter(|action| is_wanted(action)).count();
        let conditions = count(|action| matches!(action, Action::Control(control) if control.waits()));
        Self {
            dispatches: count(|action| matches!(action, Action::Launch(..))),
            host_steps: count(|action| matches!(action, Action::Host(_))) + conditions,
            conditions,
            arena_bytes: plan.bytes_of(BufferKind::Arena),
            weight_bytes: plan.bytes_of(BufferKind::Weights),
        }
    }

    pub fn on_host(host_steps: usize) -> Self {
        Self { host_steps, ..Self::default() }
    }

    pub fn add_to(&self, report: &mut Json) {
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

/// The steps without the launches that are empty at these sizes of the dimensions, and the branches that they rule out.
fn actions_at<'a>(plan: &Plan<'a>, sizes: &[usize]) -> Vec<Action<'a>> {
    let terms: Vec<_> = plan.size_terms().collect();
    let mut values = vec![0; terms.len()];
    size::evaluate(&terms, sizes, &mut values);
    let is_empty_grid = |used: &SizeUse| matches!(used.role, SizeRole::Grid { .. }) && used.term.value(&values) <= 0;
    let empty: HashSet<_> = plan.size_uses().filter(is_empty_grid).filter_map(|used| used.role.step()).collect();
    // For each open branch, whether its present side runs, if the sizes decide that.
    let (mut branches, mut actions) = (Vec::<Option<bool>>::new(), Vec::new());
    for (index, step) in plan.steps().enumerate() {
        match (step.control(), branches.last_mut()) {
            (Some(Control::If), _) => branches.push(None),
            (Some(control @ Control::IfSize { .. }), _) => branches.push(Some(control.holds_for(&values))),
            (Some(Control::Else), Some(Some(runs))) => *runs = !*runs,
            (Some(Control::EndIf), _) => _ = branches.pop(),
            _ => {}
        }
        if !empty.contains(&index) && !branches.contains(&Some(false)) {
            actions.push(step.action);
        }
    }
    actions
}
