//! What must hold for any bytes that are given as a model. The mutation tests and the fuzz targets share it.

use bamako::{DeviceInfo, Plan, core::plan::Action};
use bamako_model::{Error, ImportOptions, Model, Options, Precision};

/// Imports and compiles. Either may refuse, but a plan that comes out must be valid and fit its device.
pub fn compile(bytes: &[u8]) -> Result<Model, Error> {
    let (mut import, mut options) = (ImportOptions::default(), Options::default());
    // The length picks the settings, so that any model file is a valid input as it is.
    let choice = bytes.len() / 4;
    (import.max_rows, import.state_ports) = (Some(5), choice.is_multiple_of(5));
    options.precision = [Precision::F32, Precision::F16][choice % 2];
    let device = DeviceInfo::for_target(["g610", "g52:arm", "t860"][choice % 3]).unwrap();

    let model = Model::parse(bytes, &import)?;
    let bytes = model.graph().plan_for(&device, &options)?;
    let plan = Plan::parse(&bytes).unwrap();
    assert!(plan.outputs().map(|port| (port.name, port.region.info)).eq(model.graph().outputs()));
    for step in plan.steps() {
        if let Action::Launch(_, kernel) = step.action {
            kernel.launch_range(device.group_limits).unwrap();
        }
    }
    Ok(model)
}
