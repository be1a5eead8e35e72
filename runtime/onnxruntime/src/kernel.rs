//! The node that takes a partition's place in the session.

use std::sync::Mutex;

use bamako::core::Shape;
use bamako_model::source::SourceGraph;
use bamako_plugin::{Error, HostInputs, Port, Result, Runner, lock};

use crate::host::{KernelContext, Node, ValueInfo};

pub struct Kernel {
    /// Several threads may run one session at once. They take turns here.
    runner: Mutex<Runner>,
    /// The fused node's number for each of the partition's inputs.
    inputs: Vec<usize>,
    /// The partition's number for each of the fused node's outputs.
    outputs: Vec<usize>,
}

impl Kernel {
    /// If the inputs' shapes `are_fixed`, it compiles now. Otherwise the first run with each shape does.
    pub fn new(mut runner: Runner, graph: &SourceGraph, fused: Node, are_fixed: bool) -> Result<Self> {
        let partition = runner.partition().clone();
        let name = |tensor: usize| graph.tensors[tensor].name.clone();
        let wanted: Vec<_> = partition.inputs.iter().map(|port| name(port.tensor)).collect();
        let given: Vec<_> = partition.outputs.iter().copied().map(name).collect();
        let inputs = positions(&wanted, &names(fused.inputs()?)?)?;
        let outputs = positions(&names(fused.outputs()?)?, &given)?;
        if are_fixed {
            runner.fix(&DeclaredInputs { graph, ports: &partition.inputs })?;
        }
        Ok(Self { runner: runner.into(), inputs, outputs })
    }

    pub fn compute(&self, context: &mut KernelContext) -> Result<()> {
        let mut runner = lock(&self.runner);
        let network = runner.run(&RunInputs { context, numbers: &self.inputs })?;
        for (number, &output) in self.outputs.iter().enumerate() {
            let output = network.output(output)?;
            output.read_bytes(context.output_bytes(number, &output.shape()?)?)?;
        }
        Ok(())
    }
}

pub fn names(values: Vec<Option<ValueInfo>>) -> Result<Vec<String>> {
    values.into_iter().map(|value| value.map_or(Ok(String::new()), ValueInfo::name)).collect()
}

/// Where each of `names` is among `all`.
fn positions(names: &[String], all: &[String]) -> Result<Vec<usize>> {
    let position = |name: &String| {
        let found = all.iter().position(|other| other == name);
        found.ok_or_else(|| Error::Host(format!("the fused node and its partition disagree about `{name}`")))
    };
    names.iter().map(position).collect()
}

struct RunInputs<'a> {
    context: &'a KernelContext<'a>,
    numbers: &'a [usize],
}

impl HostInputs for RunInputs<'_> {
    fn shape(&self, position: usize) -> Result<Shape> {
        self.context.input_shape(self.numbers[position])
    }

    fn bytes(&self, position: usize) -> Result<&[u8]> {
        self.context.input_bytes(self.numbers[position])
    }
}

/// The inputs as they are known before any run.
struct DeclaredInputs<'a> {
    graph: &'a SourceGraph,
    ports: &'a [Port],
}

impl HostInputs for DeclaredInputs<'_> {
    fn shape(&self, position: usize) -> Result<Shape> {
        Ok(Shape::new(&self.graph.tensors[self.ports[position].tensor].shape)?)
    }

    fn bytes(&self, _position: usize) -> Result<&[u8]> {
        Err(Error::Host("an input has no values before a run".into()))
    }
}
