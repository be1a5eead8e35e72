use std::{collections::BTreeMap, io::Write};

use anyhow::Result;
use bamako::{Api, DeviceInfo, Network, Plan, TensorInfo, core::plan, kernels::Value};
use clap::Args;
use indicatif::HumanBytes;
use serde_json::{Value as Json, json};

use super::{PlanStats, printable, target_of};
use crate::{
    arguments::{ModelArguments, Settings},
    drivers::flag_of,
    ports::Port,
    workload::Source,
};

/// Of an input that is compiled in, a line shows this many values. JSON has them all.
const SHOWN_VALUES: usize = 16;

#[derive(Args)]
pub struct Inspect {
    /// The Mali for which a model's launches and memory are worked out
    #[arg(long, value_name = "GPU", default_value = "g610", value_parser = DeviceInfo::for_target)]
    target: DeviceInfo,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArguments,
}

impl Inspect {
    pub fn execute(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let result = self.describe(settings, out);
        if self.json
            && let Some(bamako_model::Error::Unsupported(nodes)) = result.as_ref().err().and_then(|e| e.downcast_ref())
        {
            let entries =
                nodes.iter().map(|it| json!({ "node": it.node, "operator": it.operator, "reason": it.reason }));
            writeln!(out, "{:#}", json!({ "unsupported": entries.collect::<Json>() }))?;
        }
        result
    }

    fn describe(&self, settings: &Settings, out: &mut dyn Write) -> Result<()> {
        let (source, _) = Source::open(&self.model)?;
        let settings = &settings.calibrated(&source, &self.model)?;
        let ([inputs, outputs], target) = (source.ports()?, &settings.target(&self.target));
        let mut operators = BTreeMap::<String, usize>::new();
        // This lowers the model too, so it comes before there is a plan in memory.
        let live_bytes = match &source {
            Source::Model(model) if self.json => Some(model.graph().live_bytes_for(target, &settings.options()?)?),
            _ => None,
        };
        let compiled;
        let plan = match &source {
            Source::Model(model) => {
                operators.extend(model.operators().map(|(name, count)| (name.into(), count)));
                compiled = model.graph().plan_for(target, &settings.options_for(model.graph(), target)?)?;
                Plan::parse(&compiled)?
            }
            Source::Plan(bytes) => {
                let plan = Plan::parse(bytes)?;
                plan.steps().for_each(|step| *operators.entry(step.operator.into()).or_default() += 1);
                plan
            }
        };
        let state = |it: plan::Port| Port { name: it.name.into(), info: it.region.info, bounded_axes: Vec::new() };
        let states: Vec<_> = plan.states().map(state).collect();
        let sizes: Vec<_> = plan.dimensions().map(|it| self.model.sizes.size_of(it.name).unwrap_or(it.size)).collect();
        let dimension = |(it, size): (plan::Dimension, _)| json!({ "name": it.name, "bound": it.bound, "size": size });
        let (stats, memory) = (PlanStats::at(&plan, &sizes), memory_needed(&plan));
        let operations = plan.steps().map(|step| step.operations).fold(0, u64::saturating_add);
        let metadata = || plan.metadata().map(|entry| (entry.name, String::from_utf8_lossy(entry.value)));
        let compiled_in = || plan.compiled_inputs().map(|it| (it.index, numbers(&inputs[it.index].info, it.values)));

        if self.json {
            let mut report = json!({
                "inputs": inputs.iter().map(port).collect::<Json>(),
                "outputs": outputs.iter().map(port).collect::<Json>(),
                "states": states.iter().map(port).collect::<Json>(),
                "dimensions": plan.dimensions().zip(&sizes).map(dimension).collect::<Json>(),
                "operators": operators,
                "unsupported": [],
                "target": plan.target(),
                "api": flag_of(plan.api()),
                "operations": operations,
                "memory_bytes": memory,
                "metadata": metadata().collect::<Json>(),
            });
            compiled_in().for_each(|(index, values)| report["inputs"][index]["compiled_in"] = values.collect());
            if let Some(live_bytes) = live_bytes {
                report["live_bytes"] = json!(live_bytes);
            }
            stats.add_to(&mut report);
            return Ok(writeln!(out, "{report:#}")?);
        }
        for (title, ports) in [("input", &inputs), ("output", &outputs), ("state", &states)] {
            for (index, Port { name, info, .. }) in ports.iter().enumerate() {
                writeln!(out, "{title} {index}: {}  {} {}", printable(name), info.element(), info.shape())?;
            }
        }
        for Port { name, bounded_axes, .. } in inputs.iter().chain(&outputs).filter(|it| !it.bounded_axes.is_empty()) {
            writeln!(out, "run-time lengths: axes {bounded_axes:?} of {}, up to the sizes above", printable(name))?;
        }
        for (dimension, size) in plan.dimensions().zip(&sizes) {
            writeln!(out, "dimension {}: up to {}, and {size} here", printable(dimension.name), dimension.bound)?;
        }
        for (index, values) in compiled_in() {
            let more = if values.len() > SHOWN_VALUES { ", ..." } else { "" };
            let shown: Vec<_> = values.take(SHOWN_VALUES).map(|value| value.to_string()).collect();
            writeln!(out, "compiled in: {} = [{}{more}]", printable(&inputs[index].name), shown.join(", "))?;
        }
        writeln!(out, "operators:")?;
        operators.iter().try_for_each(|(name, count)| writeln!(out, "{count:6}  {}", printable(name)))?;
        metadata()
            .try_for_each(|(name, value)| writeln!(out, "metadata {}: {:.80}", printable(name), printable(&value)))?;
        writeln!(out, "on {}: {stats}", target_of(&plan))?;
        Ok(writeln!(
            out,
            "{} of memory in all, {:.1} million operations a run",
            HumanBytes(memory),
            operations as f64 / 1e6
        )?)
    }
}

fn memory_needed(plan: &Plan) -> u64 {
    match plan.api() {
        // It has no staging memory of its own.
        Api::Gles => plan.buffers().map(|buffer| buffer.bytes as u64).sum(),
        _ => Network::memory_needed(plan),
    }
}

fn port(Port { name, info, bounded_axes }: &Port) -> Json {
    let quantization = info.quantization().map(|q| json!({ "scale": q.scale, "zero_point": q.zero_point }));
    let mut port =
        json!({ "name": name, "type": info.data_type().name(), "shape": *info.shape(), "quantization": quantization });
    if !bounded_axes.is_empty() {
        port["bounded_axes"] = json!(bounded_axes);
    }
    port
}

/// A tensor's stored values. JSON has no number for one that is not finite, so that is a string.
fn numbers<'a>(info: &TensorInfo, bytes: &'a [u8]) -> impl ExactSizeIterator<Item = Json> + use<'a> {
    let data_type = info.data_type();
    (0..info.elements()).map(move |index| match Value::read(data_type, bytes, index) {
        Value::Int(value) => value.into(),
        // Through its shortest spelling, 0.1 does not become 0.10000000149.
        Value::Float(value) => serde_json::from_str(&format!("{value:?}")).unwrap_or_else(|_| value.to_string().into()),
    })
}
