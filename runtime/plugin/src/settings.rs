//! The options that both plugins take. Each is also an environment variable, for applications that pass none.

use std::{env, num::NonZeroUsize, path::PathBuf};

use bamako::TuningMode;
use bamako_model::Precision;

use crate::{Error, Result};

const NAMES: [&str; 9] =
    ["device", "precision", "winograd", "tune", "tuning", "cache-dir", "max-networks", "small-partitions", "log"];
const DEFAULT_MAX_NETWORKS: NonZeroUsize = NonZeroUsize::new(8).unwrap();

const FLAGS: [(&str, bool); 4] = [("true", true), ("false", false), ("1", true), ("0", false)];
const PRECISIONS: [(&str, Precision); 2] = [("f32", Precision::F32), ("f16", Precision::F16)];
const TUNING_MODES: [(&str, TuningMode); 4] = [
    ("none", TuningMode::None),
    ("rapid", TuningMode::Rapid),
    ("normal", TuningMode::Normal),
    ("exhaustive", TuningMode::Exhaustive),
];
const VERBOSITIES: [(&str, Verbosity); 3] =
    [("quiet", Verbosity::Quiet), ("summary", Verbosity::Summary), ("nodes", Verbosity::Nodes)];

/// How much a plugin says on the standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    /// Nothing.
    Quiet,
    /// How many nodes it takes.
    Summary,
    /// Also why it leaves each of the others.
    Nodes,
}

/// The options' values.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A part of the device's name.
    pub device: Option<String>,
    /// How floats are stored.
    pub precision: Precision,
    /// Whether convolutions may use Winograd's algorithm.
    pub winograd: bool,
    /// How hard to search for each layer's fastest kernel.
    pub tune: TuningMode,
    /// The file that holds what tuning has found.
    pub tuning: Option<PathBuf>,
    /// Where built programs are kept.
    pub cache_dir: Option<PathBuf>,
    /// How many networks each partition keeps, for different shapes.
    pub max_networks: NonZeroUsize,
    /// Whether to take partitions that do not pay for their transfers. Each plugin has its own default.
    pub small_partitions: Option<bool>,
    /// What to say.
    pub log: Verbosity,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: None,
            precision: Precision::F32,
            winograd: true,
            tune: TuningMode::None,
            tuning: None,
            cache_dir: dirs::cache_dir().map(|folder| folder.join("bamako")),
            max_networks: DEFAULT_MAX_NETWORKS,
            small_partitions: None,
            log: Verbosity::Summary,
        }
    }
}

impl Settings {
    /// The defaults, as changed by variables such as `BAMAKO_CACHE_DIR` for the option `cache-dir`.
    pub fn from_environment() -> Result<Self> {
        let mut settings = Self::default();
        for name in NAMES {
            let variable = format!("BAMAKO_{}", name.to_uppercase().replace('-', "_"));
            let Some(value) = env::var_os(&variable).filter(|value| !value.is_empty()) else { continue };
            settings.set_as(name, &variable, &value.to_string_lossy())?;
        }
        Ok(settings)
    }

    /// Sets an option. Its name may have underscores for hyphens, as a keyword argument in Python must.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.set_as(&name.replace('_', "-"), name, value)
    }

    /// `given_as` is the name that an error shows.
    fn set_as(&mut self, name: &str, given_as: &str, value: &str) -> Result<()> {
        let text = Some(value).filter(|value| !value.is_empty());
        match name {
            "device" => self.device = text.map(Into::into),
            "precision" => self.precision = choice(given_as, value, &PRECISIONS)?,
            "winograd" => self.winograd = flag(given_as, value)?,
            "tune" => self.tune = choice(given_as, value, &TUNING_MODES)?,
            "tuning" => self.tuning = text.map(Into::into),
            "cache-dir" => self.cache_dir = text.map(Into::into),
            "max-networks" => {
                self.max_networks = value.parse().map_err(|_| bad_value(given_as, value, "a number above 0".into()))?;
            }
            "small-partitions" => self.small_partitions = Some(flag(given_as, value)?),
            "log" => self.log = choice(given_as, value, &VERBOSITIES)?,
            _ => return Err(Error::UnknownOption(given_as.into())),
        }
        Ok(())
    }
}

/// What the value of the option `name` selects. Its case does not matter, since Python writes `True`.
pub fn choice<T: Copy>(name: &str, value: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(value.trim()));
    found.map(|&(_, chosen)| chosen).ok_or_else(|| {
        let spellings: Vec<_> = choices.iter().map(|&(spelling, _)| spelling).collect();
        bad_value(name, value, format!("one of {}", spellings.join(", ")))
    })
}

/// The value of an option that is on or off.
pub fn flag(name: &str, value: &str) -> Result<bool> {
    choice(name, value, &FLAGS)
}

fn bad_value(name: &str, value: &str, expected: String) -> Error {
    Error::OptionValue { name: name.into(), value: value.into(), expected }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_name_is_an_option() {
        for name in NAMES {
            assert!(!matches!(Settings::default().set(name, "1"), Err(Error::UnknownOption(_))), "{name}");
        }
    }

    #[test]
    fn options_take_pythons_spelling() {
        let mut settings = Settings::default();
        settings.set("small_partitions", "True").unwrap();
        assert_eq!(settings.small_partitions, Some(true));
    }

    #[test]
    fn an_error_names_the_option_and_what_it_takes() {
        let message = |name, value| Settings::default().set(name, value).unwrap_err().to_string();
        assert_eq!(message("precision", "f8"), "`precision` must be one of f32, f16, and not `f8`");
        assert_eq!(message("max_networks", "0"), "`max_networks` must be a number above 0, and not `0`");
        assert_eq!(message("speed", "1"), "there is no option `speed`");
    }
}
