//! The model's inputs and outputs, and the pairs of them that are state.

use bamako_core::{DataType, TensorInfo};
use bamako_kernels::Binary;

use super::{Declared, Importer, Origin, Value, proto, tensors};
use crate::{
    Error, Extent, TensorId,
    import::{dynamic_note, sizes::ChosenShape},
};

/// The input by which a merged decoder, as `optimum` exports it, learns whether its cache holds anything.
const CACHE_FLAG: &str = "use_cache_branch";

pub(super) struct State<'m> {
    input: &'m str,
    output: &'m str,
    /// There is none if a recorded error hides it.
    pub tensor: Option<TensorId>,
}

impl<'m> Importer<'m> {
    pub(super) fn declare_inputs(&mut self, source: &'m proto::Graph) -> Result<(), Error> {
        // Old exporters list the weights among the inputs too.
        let all: Vec<_> = source.input.iter().filter(|input| !self.values.contains_key(&*input.name)).collect();
        let input_names: Vec<_> = all.iter().map(|input| &*input.name).collect();
        let output_names: Vec<_> = source.output.iter().map(|output| &*output.name).collect();
        let pairs = self.options.state_pairs(&input_names, &output_names)?;
        let flag = input_names.iter().position(|&name| self.options.cache && name == CACHE_FLAG);

        let is_port = |&index: &usize| Some(index) != flag && pairs.iter().all(|pair| pair.input != index);
        let ports: Vec<_> = (0..all.len()).filter(is_port).map(|index| all[index]).collect();
        let in_order = ports.iter().copied().chain(pairs.iter().map(|pair| all[pair.input]));
        let declared: Vec<_> = in_order.map(tensors::declared_input).collect();
        let shapes = self.options.choose_shapes(&mut self.graph, &declared, ports.len())?;

        for (index, (input, chosen)) in ports.iter().zip(&shapes).enumerate() {
            let tensor = self.extents_of(input, self.options.given(index), chosen);
            let tensor =
                tensor.and_then(|(extents, data_type)| self.graph.sized_input(&input.name, &extents, data_type));
            self.define_input(&input.name, tensor);
        }
        for (pair, chosen) in pairs.iter().zip(&shapes[ports.len()..]) {
            let (input, output) = (input_names[pair.input], output_names[pair.output]);
            let tensor = self.extents_of(all[pair.input], None, chosen);
            let tensor = tensor.and_then(|(extents, data_type)| self.graph.state(input, &extents, data_type));
            let tensor = self.define_input(input, tensor);
            self.states.push(State { input, output, tensor });
        }
        if flag.is_some() {
            let is_filled = self.cache_is_filled();
            self.define_input(CACHE_FLAG, is_filled);
        }
        Ok(())
    }

    /// The tensors that the network gives, and then the next value of each state.
    pub(super) fn wanted_outputs(&self, source: &'m proto::Graph) -> Vec<&'m str> {
        let states = || self.states.iter().map(|state| state.output);
        let own = source.output.iter().map(|output| &*output.name).filter(|&name| states().all(|other| other != name));
        match &self.options.outputs[..] {
            [] => own.chain(states()).collect(),
            names => names.iter().map(String::as_str).chain(states()).collect(),
        }
    }

    /// The state that an output of a branch can be written straight into, since nothing else reads either of them.
    pub(super) fn state_written_by(&self, branch: &proto::Node, output: &str) -> Option<TensorId> {
        let state = self.states.iter().find(|state| state.output == output)?;
        let readers = |name| self.consumers.get(name).map_or(&[][..], Vec::as_slice);
        let is_branch = |reader: &Option<&proto::Node>| reader.is_some_and(|reader| std::ptr::eq(reader, branch));
        state.tensor.filter(|_| matches!(readers(output), [None]) && readers(state.input).iter().all(is_branch))
    }

    fn extents_of(
        &mut self,
        input: &proto::ValueInfo,
        given: Option<&TensorInfo>,
        chosen: &ChosenShape,
    ) -> Result<(Vec<Extent>, DataType), Error> {
        let info = Declared::of(input)?.fixed(given, chosen.extents.as_deref())?;
        self.assumed.extend(dynamic_note(&input.name, &info, &chosen.assumed));
        Ok((chosen.with_lengths(&info.shape()), info.data_type()))
    }

    fn define_input(&mut self, name: &'m str, tensor: Result<TensorId, Error>) -> Option<TensorId> {
        let tensor = self.diagnostics.record(name, "input", tensor);
        self.values.insert(name, tensor.map_or(Value::Unknown(Origin::SmallInputs), Value::Tensor));
        tensor
    }

    /// A vector of one boolean.
    fn cache_is_filled(&mut self) -> Result<TensorId, Error> {
        let axes = self.states.iter().filter_map(|state| self.graph.extents(state.tensor?).ok()).flatten();
        let Some(length) = axes.into_iter().find_map(|extent| extent.length) else {
            return Err(Error::Invalid("the cache must have a bound on the axis along which it grows".into()));
        };
        let is_filled = self.graph.with_integer(Binary::Greater, length, 0)?;
        self.graph.reshape(is_filled, &[1])
    }
}
