//! `--calibrate`: keeping in fp32 the layers that sample inputs show not to fit a half.

use anyhow::{Context, Result, ensure};
use bamako_model::{Options, Precision};

use crate::{
    UsageError,
    arguments::{ModelArguments, Settings},
    commands::printable,
    files::{Input, path_context},
    workload::Source,
};

impl Settings {
    /// These settings with the layers added to `keep_f32` that the samples call for. Each is named on stderr.
    pub fn calibrated(&self, source: &Source, arguments: &ModelArguments) -> Result<Self> {
        let files = &arguments.calibrate;
        if files.is_empty() {
            return Ok(self.clone());
        }
        ensure!(self.precision == Precision::F16, UsageError("--calibrate needs --precision f16"));
        let (graph, [ports, _]) = (source.graph("calibrating")?, source.ports()?);
        ensure!(
            files.len().is_multiple_of(ports.len()),
            UsageError("each sample needs one --calibrate FILE for each of the model's inputs, in their order")
        );
        let mut inputs = Vec::new();
        for (path, (port, shape)) in files.iter().zip(ports.iter().zip(graph.input_shapes()).cycle()) {
            let wanted = port.info.first_part(shape)?;
            let bytes = Input::read(path).and_then(|input| input.into_bytes(&port.name, &wanted, arguments));
            inputs.push(bytes.with_context(path_context(path))?);
        }
        let inputs: Vec<&[u8]> = inputs.iter().map(Vec::as_slice).collect();

        let mut options = Options::default();
        (options.precision, options.keep_f32) = (self.precision, self.keep_f32.clone());
        let kept = graph.calibrate(&inputs.chunks(ports.len()).collect::<Vec<_>>(), &mut options)?;
        kept.iter().for_each(|layer| eprintln!("note: {}", printable(&layer.to_string())));
        if kept.is_empty() {
            eprintln!("note: the samples call for no further layer in fp32");
        }
        Ok(Self { keep_f32: options.keep_f32, ..self.clone() })
    }
}
