use std::{fs, io::Write, path::PathBuf};

use anyhow::{Context, Result, ensure};
use bamako::{DeviceInfo, Plan};
use bamako_model::Options;
use clap::Args;
use indicatif::HumanBytes;

use super::{PlanStats, target_of};
use crate::{
    UsageError,
    arguments::{ModelArguments, Settings},
    files::path_context,
    workload::Source,
};

#[derive(Args)]
pub struct Compile {
    /// The plan file to write
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Compiles for this Mali, such as g610, g610:arm or g52:mesa, with no device present
    #[arg(long, value_name = "GPU", value_parser = DeviceInfo::for_target)]
    target: Option<DeviceInfo>,
    /// Leaves out the device's binaries
    #[arg(long)]
    no_binaries: bool,
    /// An entry for the plan to carry, as NAME=TEXT or NAME=@FILE; can be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = entry)]
    metadata: Vec<(String, String)>,
    #[command(flatten)]
    model: ModelArguments,
}

impl Compile {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let is_the_model = |output: PathBuf| fs::canonicalize(&self.model.model).is_ok_and(|model| model == output);
        ensure!(
            !fs::canonicalize(&self.output).is_ok_and(is_the_model),
            UsageError("--output would replace the model")
        );
        let (source, _) = Source::open(&self.model)?;
        let settings = &settings.calibrated(&source, &self.model)?;
        let (graph, mut metadata) = (source.graph("compiling")?, Vec::new());
        for (name, value) in &self.metadata {
            let file = value.strip_prefix('@').map(|path| fs::read(path).with_context(path_context(path.as_ref())));
            metadata.push((name.clone(), file.unwrap_or_else(|| Ok(value.as_bytes().into()))?));
        }
        let carrying = |mut options: Options| {
            options.metadata = metadata;
            options
        };
        let bytes = if let Some(target) = &self.target.as_ref().map(|named| settings.target(named)) {
            ensure!(
                !settings.is_tuning(),
                UsageError("--tune measures on a device, so it cannot go with --target; use --tuning FILE")
            );
            let options = carrying(settings.options_for(graph, target)?);
            source.into_plan(target, &options)?
        } else {
            let driver = &*settings.driver(&source)?;
            let options = carrying(settings.tuned_options(graph, driver)?);
            let bytes = source.into_plan(driver.device(), &options)?;
            if self.no_binaries { bytes } else { driver.embed(bytes)? }
        };
        bamako::write_atomically(&self.output, &bytes)?;
        let (plan, size) = (Plan::parse(&bytes)?, HumanBytes(bytes.len() as u64));
        Ok(writeln!(out, "{}: {size}, for {}\n{}", self.output.display(), target_of(&plan), PlanStats::of(&plan))?)
    }
}

fn entry(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=TEXT or NAME=@FILE")
}
