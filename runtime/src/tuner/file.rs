//! Tuning results and their file.

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::{self, Read},
    path::Path,
    str::FromStr,
};

use bamako_core::{Api, Choice, DeviceInfo, Driver, Target};

use crate::{Error, Result, write_atomically};

const HEADER: &str = "bamako tuning ";
/// The newest format. It adds features and a work-group for each launch. Only a file that has those is written in it.
const VERSION: u32 = 2;
/// About 200,000 entries.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// What the tuner has chosen, for any number of devices. It needs no driver, and displays as its file.
///
/// ```
/// use bamako::{DeviceInfo, Tuning};
///
/// let tuning: Tuning = "bamako tuning 1\n[Mali-G610 | arm | 4 cores]\nmy layer = 4x8 8x4x2 0\n".parse()?;
/// let choice = tuning.get(&DeviceInfo::for_target("g610")?, "my layer");
/// assert_eq!(choice, Some("4x8 8x4x2 0".parse()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    devices: BTreeMap<String, BTreeMap<String, Choice>>,
}

impl Tuning {
    /// Reads a tuning file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let read = || {
            let (mut file, mut text) = (File::open(&path)?.take(MAX_FILE_BYTES + 1), String::new());
            let outcome = file.read_to_string(&mut text);
            if file.limit() == 0 { Err(too_large()) } else { outcome.map(|_| text) }
        };
        read().map_err(|error| Error::io(&path, &error))?.parse()
    }

    /// Reads a tuning file, or starts afresh if there is none yet.
    pub fn load_or_default(path: impl AsRef<Path>) -> Result<Self> {
        match Self::load(path) {
            Err(Error::Io { kind: io::ErrorKind::NotFound, .. }) => Ok(Self::default()),
            loaded => loaded,
        }
    }

    /// Writes the file atomically, and returns the number of entries in it. Entries that only the file has, such as
    /// another process's, are kept. A file that is not a tuning file is an error, and is left alone.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<usize> {
        let _turn = crate::file::lock_folder_of(path.as_ref());
        let mut merged = if path.as_ref().is_file() { Self::load(&path)? } else { Self::default() };
        merged.merge(self);
        let text = merged.to_string();
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::io(path, &too_large()));
        }
        write_atomically(path, text.as_bytes()).map(|()| merged.len())
    }

    /// Takes over all entries of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (device, entries) in &other.devices {
            self.devices.entry(device.clone()).or_default().extend(entries.clone());
        }
    }

    /// The choice for a layer's or kernel's key on this device, or else on the same model with another driver or core count.
    pub fn get(&self, device: &DeviceInfo, key: impl fmt::Display) -> Option<Choice> {
        let (key, model) = (one_line(key), format!("{} |", model(device)));
        let mut relatives = self.devices.iter().filter(|(name, _)| name.starts_with(&model));
        self.get_exact(device, &key).or_else(|| relatives.find_map(|(_, entries)| entries.get(&key).copied()))
    }

    pub(super) fn get_exact(&self, device: &DeviceInfo, key: &str) -> Option<Choice> {
        self.devices.get(&section(device))?.get(&one_line(key)).copied()
    }

    pub(super) fn has_key_starting(&self, start: &str) -> bool {
        self.devices.values().flat_map(BTreeMap::keys).any(|key| key.starts_with(start))
    }

    /// Records a choice.
    pub fn insert(&mut self, device: &DeviceInfo, key: impl fmt::Display, choice: Choice) {
        self.devices.entry(section(device)).or_default().insert(one_line(key), choice);
    }

    /// The number of entries, over all devices.
    pub fn len(&self) -> usize {
        self.devices.values().map(BTreeMap::len).sum()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, "a tuning file cannot be larger than 16 MiB")
}

/// A Mali goes by its model, since drivers name the same GPU differently.
fn model(device: &DeviceInfo) -> String {
    match device.target {
        // What was measured with OpenCL's kernels says nothing about shaders.
        _ if device.api() == Api::Gles => format!("OpenGL ES on {}", one_line(&device.name)),
        Target::Mali(mali) => format!("Mali-{}", mali.name()),
        _ => one_line(&device.name),
    }
}

fn section(device: &DeviceInfo) -> String {
    let driver = match device.driver {
        Driver::Arm(_) => "arm | ",
        Driver::Mesa => "mesa | ",
        _ => "",
    };
    format!("{} | {driver}{} cores", model(device), device.compute_units)
}

/// Text that reads back as itself: on one line, and not taken for a comment.
fn one_line(text: impl fmt::Display) -> String {
    let text = text.to_string().replace(char::is_control, " ");
    text.trim_start_matches(|letter: char| letter == '#' || letter.is_whitespace()).trim_end().into()
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut choices = self.devices.values().flat_map(BTreeMap::values);
        writeln!(f, "{HEADER}{}", if choices.all(Choice::is_of_first_format) { 1 } else { VERSION })?;
        for (device, entries) in &self.devices {
            writeln!(f, "\n[{device}]")?;
            entries.iter().try_for_each(|(key, choice)| writeln!(f, "{key} = {choice}"))?;
        }
        Ok(())
    }
}

impl FromStr for Tuning {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let mut lines = numbered.filter(|(_, text)| !text.is_empty() && !text.starts_with('#'));
        let fault = |line, reason: &dyn fmt::Display| Error::TuningFile { line, reason: reason.to_string() };
        if let Some((line, header)) = lines.next() {
            match header.strip_prefix(HEADER).and_then(|version| version.trim().parse::<u32>().ok()) {
                Some(1..=VERSION) => {}
                Some(version) if version > VERSION => {
                    return Err(fault(
                        line,
                        &format_args!("format {version} is newer than this release's; upgrade Bamako"),
                    ));
                }
                _ => return Err(fault(line, &format_args!("a Bamako tuning file starts with `{HEADER}1`"))),
            }
        }
        let (mut tuning, mut entries) = (Self::default(), None);
        for (line, text) in lines {
            if let Some(name) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) {
                entries = Some(tuning.devices.entry(name.into()).or_default());
                continue;
            }
            let (key, choice) =
                text.rsplit_once('=').ok_or_else(|| fault(line, &"expected `[device]` or `key = choice`"))?;
            let choice = choice.parse().map_err(|error| fault(line, &error))?;
            let entries = entries.as_mut().ok_or_else(|| fault(line, &"an entry comes before the first `[device]`"))?;
            entries.insert(one_line(key), choice);
        }
        Ok(tuning)
    }
}
