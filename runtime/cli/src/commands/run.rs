use std::{fs, io::Write, path::PathBuf};

use anyhow::{Context, Result, bail};
use bamako::{TensorInfo, kernels::Operand};
use bamako_model::Precision;
use clap::{ArgGroup, Args};

use super::{boxes, printable};
use crate::{
    UsageError,
    arguments::{ModelArguments, Settings},
    engine::Engine,
    files::{Array, Input, labels, path_context},
    workload::{Source, Workload},
};

#[derive(Args)]
#[command(group(ArgGroup::new("results").arg("detect").required(true).multiple(true)))]
pub struct Run {
    /// Writes output_0.npy, output_1.npy and so on into this folder
    #[arg(long, value_name = "DIR", group = "results")]
    output_dir: Option<PathBuf>,
    /// Prints the top classes of the first output, or the boxes of --detect, with the names in this text, CSV, JSON or YAML file
    #[arg(long, value_name = "FILE", group = "results")]
    labels: Option<PathBuf>,
    /// How many classes to print
    #[arg(long, value_name = "N", default_value_t = 5, requires = "labels")]
    top: usize,
    /// Draws the boxes of --detect on the photo, and writes that to this PNG or JPEG file
    #[arg(long, value_name = "FILE", requires = "detect")]
    draw: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
}

impl Run {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let (source, given) = Source::open(&self.model)?;
        let photo = match (&self.draw, given.first()) {
            (Some(path), Some(Input::Photo(photo))) => Some((path, photo.to_rgb8())),
            (Some(_), _) => bail!(UsageError("--draw needs a photo as the first --input")),
            (None, _) => None,
        };
        let workload = Workload::new(source, given, &self.model)?;
        let settings = &settings.calibrated(&workload.source, &self.model)?;
        let [_, ports] = workload.source.ports()?;
        let detects = self.model.detection.detect;
        let classes = (!detects).then(|| ports.first().map_or(0, |port| port.info.elements()));
        let labels = self
            .labels
            .as_ref()
            .map(|path| labels::read(path, classes).with_context(path_context(path)))
            .transpose()?;

        let mut engine = Engine::new(&workload, settings)?;
        engine.run()?;
        engine.results.overflow.iter().for_each(|message| eprintln!("warning: {}", printable(message)));
        let outputs = ports.iter().zip(&engine.results.shapes).zip(&engine.results.outputs);
        let outputs = outputs
            .map(|((port, shape), bytes)| Ok(Operand::constant(TensorInfo::new(shape, port.info.element())?, bytes)));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        ports.iter().zip(&outputs).for_each(|(port, output)| warn_unless_finite(&port.name, output, settings));

        if let Some(folder) = &self.output_dir {
            fs::create_dir_all(folder).with_context(path_context(folder))?;
            for (index, &output) in outputs.iter().enumerate() {
                let name = &ports[index].name;
                let is_double = matches!(&workload.source, Source::Model(model) if model.is_float64_output(name));
                Array::save(output, is_double, &folder.join(format!("output_{index}.npy")))?;
            }
        }
        if let Some(rows) = outputs.first().filter(|_| detects) {
            let rows = boxes::found(&real_values(rows).collect::<Vec<_>>());
            boxes::print(&rows, &labels.unwrap_or_default(), out)?;
            if let Some((path, mut photo)) = photo {
                boxes::draw(&rows, &mut photo);
                photo.save(path).with_context(path_context(path))?;
            }
        } else if let Some((labels, scores)) = labels.zip(outputs.first()) {
            let mut ranked: Vec<_> = real_values(scores).zip(labels).collect();
            // NaN is no score, so it comes last.
            ranked.sort_by(|a, b| a.0.is_nan().cmp(&b.0.is_nan()).then(b.0.total_cmp(&a.0)));
            for (score, label) in ranked.iter().take(self.top) {
                writeln!(out, "{score:8.4}  {}", printable(label))?;
            }
        }
        Ok(())
    }
}

fn warn_unless_finite(name: &str, output: &Operand, settings: &Settings) {
    let count = real_values(output).filter(|value| !value.is_finite()).count();
    if count > 0 {
        let is_halved = settings.precision == Precision::F16 && !settings.on_host();
        let advice = if is_halved { "; if fp32 gives none, --calibrate finds the layers that overflow" } else { "" };
        let (name, all) = (printable(name), output.info.elements());
        eprintln!("warning: output `{name}` is not finite: {count} of its {all} values are infinite or NaN{advice}");
    }
}

fn real_values(tensor: &Operand) -> impl Iterator<Item = f32> {
    let stored = tensor.info.shape().positions().map(|position| tensor.get(&position));
    stored.map(|value| tensor.info.quantization().map_or(value.float(), |q| q.dequantize(value.int() as i32)))
}
