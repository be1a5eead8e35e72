use std::io::Write;

use anyhow::Result;
use bamako::{Device, Error};
use clap::Args;
use indicatif::HumanBytes;
use serde_json::{Value as Json, json};

#[derive(Args)]
pub struct Devices {
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn execute(&self, out: &mut dyn Write) -> Result<()> {
        let found = bamako::devices();
        match &found {
            Ok(devices) if self.json => {
                writeln!(out, "{:#}", json!({ "devices": devices.iter().map(to_json).collect::<Json>() }))?;
            }
            Ok(devices) => devices.iter().try_for_each(|device| describe(device, out))?,
            Err(Error::NoDevice(attempts)) if self.json => {
                let tried: Json = attempts.iter().map(ToString::to_string).collect();
                writeln!(out, "{:#}", json!({ "devices": [], "tried": tried }))?;
            }
            Err(_) => {}
        }
        Ok(found.map(drop)?)
    }
}

/// The names of the capabilities and of the quirks.
fn flags(device: &Device) -> [Vec<&'static str>; 2] {
    let (capabilities, quirks) = (device.info().capabilities.iter_names(), device.info().quirks.iter_names());
    [capabilities.map(|(name, _)| name).collect(), quirks.map(|(name, _)| name).collect()]
}

fn to_json(device: &Device) -> Json {
    let (info, [capabilities, quirks]) = (device.info(), flags(device));
    json!({
        "name": info.name.as_str(),
        "target": info.target.to_string(),
        "platform": device.platform(),
        "version": device.version(),
        "driver_version": device.driver_version(),
        "library": device.library().to_string_lossy(),
        "compute_units": info.compute_units,
        "max_allocation_bytes": info.max_allocation,
        "capabilities": capabilities,
        "quirks": quirks,
    })
}

fn describe(device: &Device, out: &mut dyn Write) -> Result<()> {
    let info = device.info();
    let [capabilities, quirks] =
        flags(device).map(|names| if names.is_empty() { "none".into() } else { names.join(" ") });
    writeln!(out, "{}", info.name)?;
    writeln!(out, "  target        {}, {} compute units", info.target, info.compute_units)?;
    writeln!(out, "  driver        {} {}, {}", device.platform(), device.driver_version(), device.version())?;
    writeln!(out, "  library       {}", device.library().display())?;
    writeln!(out, "  buffers       up to {}", HumanBytes(info.max_allocation as u64))?;
    writeln!(out, "  capabilities  {capabilities}")?;
    Ok(writeln!(out, "  quirks        {quirks}")?)
}
