use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use bamako::Plan;
use bamako_model::Comparison;
use clap::Args;

use super::printable;
use crate::{
    arguments::{ModelArguments, Settings},
    drivers::load,
    files::{Array, path_context},
    workload::Workload,
};

#[derive(Args)]
pub struct Verify {
    /// Writes each layer's tensor into this folder, as the device and as the host computed it
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
}

impl Verify {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let workload = Workload::open(&self.model)?;
        let settings = &settings.calibrated(&workload.source, &self.model)?;
        let (graph, driver) = (workload.source.graph("comparing with the host")?, &*settings.driver(&workload.source)?);
        let mut network = load(driver, &Plan::parse(&settings.plan(&workload.source, driver)?)?)?;
        if let Some(folder) = &self.dump {
            fs::create_dir_all(folder).with_context(path_context(folder))?;
        }

        writeln!(out, "{}\n         error tolerance  operator           layer", driver.device().name)?;
        let (mut rows, mut layers, mut first_wrong, mut written) = (0, 0, None, Ok(()));
        graph.verify_subject(&mut *network, &workload.first_inputs(graph)?, &mut |comparison| {
            if comparison.diverges() {
                first_wrong.get_or_insert_with(|| verdict(comparison));
            }
            if written.is_ok() {
                written = self.report(rows, comparison, out);
            }
            rows += 1;
            layers += usize::from(!comparison.is_end_to_end);
        })?;
        written?;
        match first_wrong {
            Some(verdict) => bail!(verdict),
            None => Ok(writeln!(out, "all {layers} layers agree with the host, and so do the outputs of a whole run")?),
        }
    }

    fn report(&self, index: usize, comparison: &Comparison, out: &mut dyn Write) -> Result<()> {
        let Comparison { error, tolerance, .. } = comparison;
        let (operator, layer) = match comparison.is_end_to_end {
            true => ("whole run", comparison.tensor),
            false => (comparison.operator, comparison.layer),
        };
        let (layer, mark) = (printable(layer), if comparison.diverges() { "  DIVERGES" } else { "" });
        writeln!(out, "{index:4} {error:9.1e} {tolerance:9.0e}  {operator:18} {layer}{mark}")?;
        self.dump.as_ref().map_or(Ok(()), |folder| dump(index, comparison, folder))
    }
}

/// What to say of the first comparison that diverges.
fn verdict(comparison: &Comparison) -> String {
    match comparison.is_end_to_end {
        true => format!(
            "each named layer agrees with the host, but after a whole run the output `{}` diverges",
            printable(comparison.tensor)
        ),
        false => format!("the first layer that diverges is `{}`", printable(comparison.layer)),
    }
}

fn dump(index: usize, comparison: &Comparison, folder: &Path) -> Result<()> {
    // The name comes from the model, so it must not be able to leave the folder.
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let name: String = comparison.tensor.chars().map(plain).take(100).collect();
    Array::save(comparison.device, false, &folder.join(format!("{index:04}_{name}.npy")))?;
    Array::save(comparison.host, false, &folder.join(format!("{index:04}_{name}.host.npy")))
}
