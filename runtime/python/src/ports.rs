//! A plan's inputs, outputs and state, as Python sees them.

use std::collections::BTreeMap;

use bamako::{
    Framing, Plan,
    core::{
        GeometryParameter,
        plan::{self, SizeRole, SizeWord},
    },
};
use pyo3::prelude::*;

use crate::{arrays::numpy_name, errors::Result};

/// The fields of a `bamako.Port`.
#[derive(Clone, IntoPyObject)]
struct Port {
    name: String,
    shape: Vec<usize>,
    dtype: &'static str,
    quantization: Option<(f32, i32)>,
    bounded_axes: Vec<usize>,
}

#[derive(Clone, IntoPyObject)]
pub struct Ports {
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    states: Vec<Port>,
    /// The inputs that take frames, each with their height if the plan tells it.
    frames: BTreeMap<usize, Option<u32>>,
}

impl Ports {
    pub fn of(plan: &Plan) -> Result<Self> {
        let mut ports = Self {
            inputs: describe(plan.inputs())?,
            outputs: describe(plan.outputs())?,
            states: describe(plan.states())?,
            frames: frames(plan),
        };
        for size in plan.size_uses() {
            let (list, port, axis) = match size.role {
                SizeRole::Input { port, axis } => (&mut ports.inputs, port, axis),
                SizeRole::Output { port, axis } => (&mut ports.outputs, port, axis),
                SizeRole::State { port, axis } => (&mut ports.states, port, axis),
                _ => continue,
            };
            list[port].bounded_axes.push(axis);
        }
        for word in plan.size_words() {
            let SizeWord::Length { output, axis } = word else { continue };
            ports.outputs[output].bounded_axes.push(axis);
        }
        Ok(ports)
    }
}

/// An input stage has per-run parameters that are named after its input. One that makes crops has no framing.
fn frames(plan: &Plan) -> BTreeMap<usize, Option<u32>> {
    let parameter = |name: &str| plan.parameters().find(|it| it.name == name).map(|it| it.value);
    let of_input = |input| {
        let framing = parameter(&Framing::parameter_name(input)).and_then(Framing::from_parameter);
        let takes_frames = framing.is_some() || parameter(&GeometryParameter::name(input)).is_some();
        takes_frames.then_some((input, framing.map(|framing| framing.crop().height)))
    };
    (0..plan.inputs().count()).filter_map(of_input).collect()
}

fn describe<'a>(ports: impl Iterator<Item = plan::Port<'a>>) -> Result<Vec<Port>> {
    let describe = |port: plan::Port| {
        let info = port.region.info;
        Ok(Port {
            name: port.name.into(),
            shape: info.shape().to_vec(),
            dtype: numpy_name(info.data_type())?,
            quantization: info.quantization().map(|it| (it.scale, it.zero_point)),
            bounded_axes: Vec::new(),
        })
    };
    ports.map(describe).collect()
}
