use std::io::Write;

use anyhow::Result;
use clap::Args;
use serde_json::{Value as Json, json};

use crate::{
    arguments::Settings,
    drivers::{Listed, NoDevice},
};

#[derive(Args)]
pub struct Devices {
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        match settings.list_devices() {
            Ok(devices) if self.json => {
                let devices: Json = devices.into_iter().map(|device| device.json).collect();
                Ok(writeln!(out, "{:#}", json!({ "devices": devices }))?)
            }
            Ok(devices) => devices.iter().try_for_each(|device| describe(device, out)),
            Err(NoDevice { error, tried }) => {
                if self.json {
                    writeln!(out, "{:#}", json!({ "devices": [], "tried": tried }))?;
                }
                Err(error)
            }
        }
    }
}

fn describe(device: &Listed, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{}", device.name)?;
    Ok(device.lines.iter().try_for_each(|(title, text)| writeln!(out, "  {title:14}{text}"))?)
}
