//! Recording the steps that mark branches and loops.

use bamako_core::{TensorInfo, plan::Control};

use super::{LaunchList, RecordedLayer, RecordedStep, Storage};

impl LaunchList {
    /// Appends a control, with its condition or else with an empty tensor.
    pub fn record_control(&mut self, control: Control, layer: &str, storage: Storage, info: TensorInfo) {
        let step = self.steps.len();
        match control {
            Control::Loop { .. } | Control::Repeat { .. } => self.open_loops.push(step),
            // The next turn reads again whatever this one took from before the loop.
            Control::EndLoop => self.lifetimes.keep_through(self.open_loops.pop().unwrap_or(0), step),
            _ => {}
        }
        let output = (self.locate(storage, &info, step), info);
        self.steps.push(RecordedStep::Control(control));
        self.layers.push(RecordedLayer {
            name: layer.into(),
            operator: control.name(),
            tensor: String::new(),
            output,
            operations: 0,
            traffic: 0,
            steps: step..step + 1,
        });
    }
}
