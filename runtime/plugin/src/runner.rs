//! Runs a partition, with a network for each of the last few sets of input shapes.

use std::sync::Arc;

use bamako::{Network, core::Shape};
use bamako_model::source::{SourceGraph, SourceInput, Subset};

use crate::{Engine, Error, Partition, Port, Result};

/// The host's present tensors for a partition's inputs, by their positions in [`Partition::inputs`].
pub trait HostInputs {
    /// An input's extents.
    fn shape(&self, position: usize) -> Result<Shape>;

    /// Its values in row-major order.
    fn bytes(&self, position: usize) -> Result<&[u8]>;
}

struct Compiled {
    inputs: Vec<SourceInput>,
    network: Network,
}

/// A partition and its networks.
pub struct Runner {
    engine: Arc<Engine>,
    partition: Partition,
    /// There is none once the shapes are fixed for good.
    graph: Option<Arc<SourceGraph>>,
    /// The one that was used last comes first.
    networks: Vec<Compiled>,
    /// The shapes of the inputs that are being looked up. It is kept so that a run allocates nothing.
    shapes: Vec<Shape>,
}

impl Runner {
    /// It compiles nothing yet.
    pub fn new(engine: Arc<Engine>, graph: Arc<SourceGraph>, partition: Partition) -> Self {
        Self { engine, partition, graph: Some(graph), networks: Vec::new(), shapes: Vec::new() }
    }

    /// What it runs.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// Finds or compiles the network for these inputs. Only the values of settings are read.
    pub fn prepare(&mut self, host: &impl HostInputs) -> Result<&Network> {
        if let Some(graph) = &self.graph {
            self.shapes.clear();
            for position in 0..self.partition.inputs.len() {
                self.shapes.push(host.shape(position)?);
            }
            match self.networks.iter().position(|compiled| self.fits(compiled, host)) {
                Some(found) => self.networks[..=found].rotate_right(1),
                None => {
                    let graph = graph.clone();
                    self.compile(&graph, host).map_err(|cause| self.naming_shapes(&graph, cause))?;
                }
            }
        }
        Ok(&self.networks[0].network)
    }

    /// Compiles for inputs whose shapes can never change, and lets go of the graph with its copy of the weights.
    pub fn fix(&mut self, host: &impl HostInputs) -> Result<()> {
        self.prepare(host)?;
        self.graph = None;
        Ok(())
    }

    /// Runs on these inputs. The network's outputs have the order of [`Partition::outputs`].
    pub fn run(&mut self, host: &impl HostInputs) -> Result<&Network> {
        self.prepare(host)?;
        let network = &mut self.networks[0].network;
        let data = self.partition.inputs.iter().enumerate().filter(|(_, port)| !port.is_setting);
        for (input, (position, _)) in data.enumerate() {
            network.input(input)?.write_bytes(host.bytes(position)?)?;
        }
        network.run()?;
        Ok(network)
    }

    fn fits(&self, compiled: &Compiled, host: &impl HostInputs) -> bool {
        compiled.inputs.iter().zip(&self.shapes).enumerate().all(|(position, (input, shape))| {
            let has_values = |values: &Vec<u8>| host.bytes(position).is_ok_and(|present| present == values);
            input.shape == **shape && input.values.as_ref().is_none_or(has_values)
        })
    }

    /// A partition's inputs may lie deep in the model, so the user cannot tell their shapes from those that were given.
    fn naming_shapes(&self, graph: &SourceGraph, cause: Error) -> Error {
        let described = |(port, shape): (&Port, &Shape)| format!("`{}` as {shape}", graph.tensors[port.tensor].name);
        let inputs: Vec<_> = self.partition.inputs.iter().zip(&self.shapes).map(described).collect();
        if inputs.is_empty() { cause } else { Error::Shapes { inputs: inputs.join(", "), cause: cause.into() } }
    }

    fn compile(&mut self, graph: &SourceGraph, host: &impl HostInputs) -> Result<()> {
        let input = |(position, port): (usize, &Port)| {
            let mut input = SourceInput::new(port.tensor, &self.shapes[position]);
            input.values = port.is_setting.then(|| host.bytes(position).map(Vec::from)).transpose()?;
            Ok::<_, Error>(input)
        };
        let inputs = self.partition.inputs.iter().enumerate().map(input).collect::<Result<Vec<_>>>()?;
        let model = graph.import(&Subset::new(&self.partition.imported, &inputs, &self.partition.outputs))?;
        // Most models never see a second shape, and sharing weights narrows the choice of kernels.
        let share_weights = !self.networks.is_empty();
        self.networks.truncate(self.engine.settings().max_networks.get() - 1);
        let network = self.engine.compile(&model, share_weights)?;
        self.networks.insert(0, Compiled { inputs, network });
        Ok(())
    }
}

#[cfg(all(test, feature = "onnx"))]
mod tests {
    use bamako_model::source::{SourceNode, SourceTensor};

    use super::*;
    use crate::{Contexts, Settings};

    const ONNX_FLOAT: i32 = 1;

    /// A vector of floats.
    struct Vector(Vec<u8>);

    impl HostInputs for Vector {
        fn shape(&self, _position: usize) -> Result<Shape> {
            Ok(Shape::new(&[self.0.len() / size_of::<f32>()])?)
        }

        fn bytes(&self, _position: usize) -> Result<&[u8]> {
            Ok(&self.0)
        }
    }

    #[test]
    fn the_network_that_has_waited_longest_makes_room() {
        let mut graph = SourceGraph::onnx(17);
        graph.tensors = ["x", "y"].map(|name| SourceTensor::new(name, ONNX_FLOAT, &[1])).into();
        graph.nodes.push(SourceNode::new("Neg", &[Some(0)], &[Some(1)]));
        let inputs = vec![Port { tensor: 0, is_setting: false }];
        let partition = Partition { nodes: vec![0], inputs, outputs: vec![1], imported: vec![0] };
        let settings = Settings { max_networks: 2.try_into().unwrap(), cache_dir: None, ..Settings::default() };
        let mut runner = Runner::new(Engine::new(&Contexts::new(), settings).unwrap().into(), graph.into(), partition);

        for length in [3, 4, 3, 5] {
            let network = runner.run(&Vector(2f32.to_le_bytes().repeat(length))).unwrap();
            assert_eq!(network.output(0).unwrap().to_vec::<f32>().unwrap(), vec![-2.0; length]);
        }
        let kept: Vec<_> = runner.networks.iter().map(|compiled| compiled.inputs[0].shape[0]).collect();
        assert_eq!(kept, [5, 3]);
    }
}
