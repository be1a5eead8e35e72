//! What Linux tells of the load.

use std::{fs, path::Path, time::Duration};

use rustix::time::{ClockId, clock_gettime};

/// The time that all threads of this process, the driver's among them, have spent on a CPU.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

pub fn gpu_megahertz() -> Option<f64> {
    Some(of_gpu("/sys/class/devfreq", "name", "cur_freq")? / 1e6)
}

pub fn gpu_celsius() -> Option<f64> {
    Some(of_gpu("/sys/class/thermal", "type", "temp")? / 1e3)
}

/// The number in the file `value_file` of the entry of `class` whose file `name` speaks of a GPU.
fn of_gpu(class: impl AsRef<Path>, name: &str, value_file: &str) -> Option<f64> {
    fs::read_dir(class).ok()?.flatten().find_map(|entry| {
        let text = |file: &str| fs::read_to_string(entry.path().join(file)).ok();
        let name = text(name)?.to_lowercase();
        ["gpu", "mali"].iter().any(|word| name.contains(word)).then(|| text(value_file)?.trim().parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_gpus_zone_among_others() {
        let class = tempfile::tempdir().unwrap();
        assert_eq!(of_gpu(&class, "type", "temp"), None);
        for (zone, name, temperature) in [("0", "soc-thermal\n", "41000\n"), ("5", "gpu-thermal\n", "52500\n")] {
            let zone = class.path().join(zone);
            fs::create_dir(&zone).unwrap();
            fs::write(zone.join("type"), name).unwrap();
            fs::write(zone.join("temp"), temperature).unwrap();
        }
        assert_eq!(of_gpu(&class, "type", "temp"), Some(52500.0));
    }
}
