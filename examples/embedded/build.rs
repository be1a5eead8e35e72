//! Compiles the model for a Mali-G610. The machine that builds needs no OpenCL driver.

use std::{env, error::Error, fs, path::Path};

use bamako::{DataType, DeviceInfo, TensorInfo};
use bamako_model::{GivenInput, ImportOptions, Model, Options};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=edges.onnx");
    let mut import = ImportOptions::default();
    import.inputs.push(GivenInput::new(TensorInfo::new(&[1, 1, 3, 12], DataType::F32)?));
    let mut options = Options::default();
    options.metadata.push(("version".into(), b"edges 1.0".into()));

    let plan = Model::open("edges.onnx", &import)?.graph().plan_for(&DeviceInfo::for_target("g610")?, &options)?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("model.plan"), plan)?)
}
