//! The delegate's options: the plugins' own, and those of Arm NN's delegate, so that its users need only change a path.

use bamako::TuningMode;
use bamako_model::Precision;
use bamako_plugin::{Result, Settings, Verbosity, choice, flag};

/// Arm NN's options that change nothing here. Built programs are kept in `cache-dir` whatever these say.
const IGNORED: &str = "
    allow-expanded-dims backends cached-network-filepath counter-capture-period debug-data debug-data-to-file
    dynamic-backends-path enable-external-profiling enable-internal-profiling file-only-external-profiling
    gpu-enable-profiling gpu-kernel-profiling-enabled gpu-mlgo-tuning-file incoming-capture-file infer-output-shape
    internal-profiling-detail memory-import number-of-threads outgoing-capture-file profiling-file-format
    reduce-fp32-to-bf16 save-cached-network serialize-to-dot timeline-profiling";

const TUNING_LEVELS: [(&str, TuningMode); 4] =
    [("0", TuningMode::None), ("1", TuningMode::Rapid), ("2", TuningMode::Normal), ("3", TuningMode::Exhaustive)];
const SEVERITIES: [(&str, Verbosity); 6] = [
    ("trace", Verbosity::Nodes),
    ("debug", Verbosity::Nodes),
    ("info", Verbosity::Summary),
    ("warning", Verbosity::Quiet),
    ("error", Verbosity::Quiet),
    ("fatal", Verbosity::Quiet),
];

#[derive(Default)]
pub struct Options {
    pub settings: Settings,
    /// Whether it is an error if any node is left to the interpreter.
    pub needs_all: bool,
}

impl Options {
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let settings = &mut self.settings;
        match name {
            "disable-tflite-runtime-fallback" => self.needs_all = flag(name, value)?,
            "enable-fast-math" => settings.winograd = flag(name, value)?,
            // Arm NN's own file has another format, and must stay as it is.
            "gpu-tuning-file" => settings.tuning = (!value.is_empty()).then(|| format!("{value}.bamako").into()),
            "gpu-tuning-level" => settings.tune = choice(name, value, &TUNING_LEVELS)?,
            "logging-severity" => settings.log = choice(name, value, &SEVERITIES)?,
            "reduce-fp32-to-fp16" => {
                settings.precision = if flag(name, value)? { Precision::F16 } else { Precision::F32 }
            }
            _ if IGNORED.split_whitespace().any(|ignored| ignored == name) => {}
            _ => settings.set(name, value)?,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arm_nns_options_become_ours() {
        let mut options = Options::default();
        let given = [
            ("backends", "GpuAcc, CpuAcc"),
            ("reduce-fp32-to-fp16", "True"),
            ("gpu-tuning-level", "2"),
            ("gpu-tuning-file", "board.csv"),
            ("enable-fast-math", "0"),
            ("logging-severity", "error"),
        ];
        given.into_iter().for_each(|(name, value)| options.set(name, value).unwrap());
        let Settings { precision, tune, tuning, winograd, log, .. } = options.settings;
        assert_eq!((precision, tune, winograd, log), (Precision::F16, TuningMode::Normal, false, Verbosity::Quiet));
        assert_eq!(tuning, Some("board.csv.bamako".into()));
    }
}
