//! Consecutive operations as one network on the device.
//!
//! A network needs its shapes, weights and settings when it is compiled. NNAPI lets an execution give any of them, so
//! a stage keeps the networks for the last few that it has seen.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    ops::Range,
    sync::Mutex,
};

use bamako::Network;
use bamako_model::{Graph, Layout, Options, Precision};

use crate::{
    device::{self, lock},
    error::Result,
    model::{Definition, Value},
    operand::Tensor,
};

const CACHED_NETWORKS: usize = 4;

/// The values of an execution so far, by operand. An omitted input has none.
pub type Values<'a> = HashMap<usize, Tensor<'a>>;

pub struct DeviceStage {
    operations: Range<usize>,
    /// The operands from outside that are written to the network for each run.
    inputs: BTreeSet<usize>,
    /// Those that are compiled into it.
    fixed: BTreeSet<usize>,
    outputs: Vec<usize>,
    /// The latest first. An execution holds the lock while it runs, as the device has one queue anyway.
    networks: Mutex<VecDeque<Compiled>>,
}

struct Compiled {
    network: Network,
    /// What it was compiled for: the shapes of the stage's inputs, and the whole of its fixed operands.
    given: Values<'static>,
}

impl DeviceStage {
    /// Compiles at once, if nothing depends on the execution.
    pub fn new(model: &Definition, range: Range<usize>) -> Result<Self> {
        let operations = &model.operations[range.clone()];
        let written: BTreeSet<_> = operations.iter().flat_map(|operation| operation.outputs.clone()).collect();
        let is_outside = |index: &usize| model.is_variable(*index) && !written.contains(index);
        let fixed: BTreeSet<_> =
            operations.iter().flat_map(|operation| operation.fixed_inputs()).filter(is_outside).collect();
        let read = operations.iter().flat_map(|operation| operation.inputs.clone());
        let inputs = read.filter(|index| is_outside(index) && !fixed.contains(index)).collect();
        let later = model.operations[range.end..].iter().flat_map(|operation| &operation.inputs);
        let wanted: BTreeSet<_> = later.chain(&model.outputs).copied().collect();
        let outputs = written.intersection(&wanted).copied().collect();
        let stage = Self { operations: range, inputs, fixed, outputs, networks: Mutex::default() };

        // A missing device shows now, even if compiling must wait.
        device::context()?;
        let declared = |&index: &usize| {
            let declared = &model.operands[index].declared;
            declared.bytes().map(|_| (index, shape_only(&declared.shape)))
        };
        if let (true, Some(given)) = (stage.fixed.is_empty(), stage.inputs.iter().map(declared).collect())
            && !stage.outputs.is_empty()
        {
            let compiled = stage.compile(model, &given)?;
            lock(&stage.networks).push_front(compiled);
        }
        Ok(stage)
    }

    pub fn run(&self, model: &Definition, values: &mut Values) -> Result {
        if self.outputs.is_empty() {
            return Ok(());
        }
        let mut networks = lock(&self.networks);
        let found = networks.iter().position(|compiled| self.matches(compiled, values));
        let mut compiled =
            found.and_then(|place| networks.remove(place)).map_or_else(|| self.compile(model, values), Ok)?;

        let network = &mut compiled.network;
        for (port, input) in self.inputs.iter().filter_map(|index| values.get(index)).enumerate() {
            network.input(port)?.write_bytes(&input.bytes)?;
        }
        network.run()?;
        for (port, &index) in self.outputs.iter().enumerate() {
            let output = network.output(port)?;
            let mut bytes = vec![0; output.info().packed_bytes()];
            output.read_bytes(&mut bytes)?;
            values.insert(index, Tensor { shape: output.info().shape().to_vec(), bytes: bytes.into() });
        }
        networks.truncate(CACHED_NETWORKS - 1);
        networks.push_front(compiled);
        Ok(())
    }

    fn matches(&self, Compiled { given, .. }: &Compiled, values: &Values) -> bool {
        let same_shape = |index| given.get(index).map(|old| &old.shape) == values.get(index).map(|new| &new.shape);
        self.inputs.iter().all(same_shape) && self.fixed.iter().all(|index| given.get(index) == values.get(index))
    }

    fn compile(&self, model: &Definition, values: &Values) -> Result<Compiled> {
        let (mut graph, mut tensors, mut given) = (Graph::new(Layout::Nhwc), HashMap::new(), Values::new());
        let name = |index: usize| format!("operand {index}");
        for &index in self.inputs.union(&self.fixed) {
            let (Some(value), element) = (values.get(&index), model.operands[index].declared.element) else { continue };
            let mut kept = shape_only(&value.shape);
            let tensor = if self.fixed.contains(&index) {
                kept.bytes = value.bytes.to_vec().into();
                graph.constant(&value.shape, element, value.bytes.to_vec())?
            } else {
                graph.input(&name(index), &value.shape, element)?
            };
            tensors.insert(index, tensor);
            given.insert(index, kept);
        }
        for operation in &model.operations[self.operations.clone()] {
            for &index in &operation.inputs {
                let operand = &model.operands[index];
                if let (Value::Constant(bytes), false) = (&operand.value, tensors.contains_key(&index)) {
                    tensors.insert(
                        index,
                        graph.constant(&operand.declared.shape, operand.declared.element, bytes.clone())?,
                    );
                }
            }
            operation.add_to(&mut graph, model, &mut tensors)?;
        }
        self.outputs.iter().try_for_each(|index| graph.output(&name(*index), tensors[index]))?;

        let mut options = Options::default();
        options.precision = if model.is_relaxed { Precision::F16 } else { Precision::F32 };
        Ok(Compiled { network: graph.compile(&device::context()?, &options)?, given })
    }
}

fn shape_only(shape: &[usize]) -> Tensor<'static> {
    Tensor { shape: shape.to_vec(), bytes: Vec::new().into() }
}
