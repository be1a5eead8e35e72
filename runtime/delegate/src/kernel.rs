//! The node that takes a partition's place in the interpreter.

use bamako::core::{MAX_RANK, Shape, TensorError};
use bamako_plugin::{HostInputs, Port, Result, Runner};

use crate::host::Subgraph;

pub struct Kernel {
    runner: Runner,
    inputs: Vec<Port>,
    outputs: Vec<usize>,
}

impl Kernel {
    pub fn new(runner: Runner) -> Self {
        Self { inputs: runner.partition().inputs.clone(), outputs: runner.partition().outputs.clone(), runner }
    }

    /// How many of the model's nodes it replaces.
    pub fn node_count(&self) -> usize {
        self.runner.partition().nodes.len()
    }

    /// Compiles for the inputs' present shapes, and sizes the outputs. LiteRT calls it again after a resize.
    pub fn prepare(&mut self, subgraph: &mut Subgraph) -> Result<()> {
        // A setting has no values before a run. A failure waits for the run too, since many applications allocate for a
        // model's placeholder shapes, and only then resize its inputs.
        let can_compile = !self.runner.partition().has_settings();
        let inputs = Inputs { subgraph, ports: &self.inputs };
        let network = if can_compile { self.runner.prepare(&inputs).ok() } else { None };
        for (output, &tensor) in self.outputs.iter().enumerate() {
            match network {
                Some(network) if network.bounded_axes(output)?.next().is_none() => {
                    if subgraph.tensor(tensor)?.is_known_early() {
                        subgraph.make_dynamic(tensor)?;
                    }
                    subgraph.resize(tensor, &network.output(output)?.info().shape())?;
                }
                _ => subgraph.make_dynamic(tensor)?,
            }
        }
        Ok(())
    }

    pub fn invoke(&mut self, subgraph: &mut Subgraph) -> Result<()> {
        let network = self.runner.run(&Inputs { subgraph, ports: &self.inputs })?;
        for (output, &index) in self.outputs.iter().enumerate() {
            let (output, tensor) = (network.output(output)?, subgraph.tensor(index)?);
            let shape = output.shape()?;
            if !tensor.extents().eq(shape.iter().copied()) || tensor.is_dynamic() && !tensor.has_memory() {
                subgraph.resize(index, &shape)?;
            }
            output.read_bytes(subgraph.output_bytes(index)?)?;
        }
        Ok(())
    }
}

struct Inputs<'a> {
    subgraph: &'a Subgraph<'a>,
    ports: &'a [Port],
}

impl HostInputs for Inputs<'_> {
    fn shape(&self, position: usize) -> Result<Shape> {
        let (given, mut extents) = (self.subgraph.tensor(self.ports[position].tensor)?.extents(), [0; MAX_RANK]);
        let rank = given.len();
        let extents = extents.get_mut(..rank).ok_or(TensorError::Rank(rank))?;
        extents.iter_mut().zip(given).for_each(|(extent, given)| *extent = given);
        Ok(Shape::new(extents)?)
    }

    fn bytes(&self, position: usize) -> Result<&[u8]> {
        self.subgraph.tensor(self.ports[position].tensor)?.bytes()
    }
}
