use std::io::Write;

use anyhow::{Result, ensure};
use bamako::TuningMode;
use clap::Args;

use crate::{
    UsageError,
    arguments::{ModelArguments, Settings},
    workload::Source,
};

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    model: ModelArguments,
}

impl Tune {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let path = settings.tuning.as_ref().ok_or(UsageError("`tune` needs --tuning FILE, for its results"))?;
        let settings = Settings { tune: settings.tune.or(Some(TuningMode::Normal)), ..settings.clone() };
        ensure!(settings.is_tuning(), UsageError("`tune` has nothing to do with --tune none"));
        let (source, _) = Source::open(&self.model)?;
        let settings = &settings.calibrated(&source, &self.model)?;
        let (graph, driver) = (source.graph("tuning")?, &*settings.driver(&source)?);
        let entries = settings.tuned_options(graph, driver)?.tuning.len();
        Ok(writeln!(out, "tuned on {}; {} has {entries} entries", driver.device().name, path.display())?)
    }
}
