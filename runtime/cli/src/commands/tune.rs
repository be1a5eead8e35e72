use std::io::Write;

use anyhow::{Result, ensure};
use bamako::TuningMode;
use clap::Args;

use crate::{
    Usage,
    arguments::{ModelArguments, Settings},
    subject::Source,
};

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    model: ModelArguments,
}

impl Tune {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let path = settings.tuning.as_ref().ok_or(Usage("`tune` needs --tuning FILE, for its results"))?;
        let settings = Settings { tune: settings.tune.or(Some(TuningMode::Normal)), ..settings.clone() };
        ensure!(settings.measures(), Usage("`tune` has nothing to do with --tune none"));
        let (source, _) = Source::open(&self.model)?;
        let (graph, context) = (source.graph("tuning")?, settings.context()?);
        let entries = settings.tuned_options(graph, &context)?.tuning.len();
        Ok(writeln!(out, "tuned on {}; {} has {entries} entries", context.device().name, path.display())?)
    }
}
