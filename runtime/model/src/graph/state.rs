//! Tensors that stay on the device from one run to the next.
//!
//! A state is a variable, as those of a loop are, whose memory outlives the run. All are assigned at the end of the run,
//! or else at the end of the branch that alone reads them. An axis of a state may be a dimension, which then takes the
//! length of the new value after each run.

use bamako_core::{Element, Shape, TensorInfo};
use bamako_kernels::Binary;

use super::{Extent, Flow, Graph, Source, TensorId, sizes::bounds};
use crate::{Error, import::unsupported};

#[derive(Clone, Debug)]
pub(crate) struct State {
    /// Its value at the start of a run.
    pub tensor: TensorId,
    /// The shape of its memory, which holds that and each value that is assigned to it.
    pub room: Shape,
    /// Its value for the next run.
    pub next: Option<TensorId>,
}

impl Graph {
    /// Declares a tensor that keeps its value from run to run. It starts as zeros, and an axis that is a
    /// [dimension](Self::dimension) starts empty.
    ///
    /// A state whose [next value](Self::update_state) is itself with more joined to its end, as a language model's cache
    /// is, grows in place.
    ///
    /// ```no_run
    /// use bamako_model::kernels::Concat;
    /// use bamako_model::{DataType, Graph, Layout, Options};
    ///
    /// let mut graph = Graph::new(Layout::Nhwc);
    /// let past = graph.dimension("past", 100)?;
    /// let history = graph.state("history", &[past, 4.into()], DataType::F32)?;
    /// let row = graph.input("row", &[1, 4], DataType::F32)?;
    /// let longer = graph.add(Concat::new(0), &[history, row])?;
    /// graph.update_state(history, longer)?;
    ///
    /// let mut network = graph.compile(&bamako::Context::new()?, &Options::default())?;
    /// network.run()?;
    /// network.run()?;
    /// assert_eq!(network.state("history")?.shape(), [2, 4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn state(&mut self, name: &str, extents: &[Extent], element: impl Into<Element>) -> Result<TensorId, Error> {
        self.check_followed(name, extents)?;
        let info = TensorInfo::new(&bounds(extents)?, element)?;
        let tensor = self.push(info, Source::Control(Flow::State(self.states.len()), Vec::new()))?;
        self.nodes[tensor.0].name = name.into();
        self.states.push(State { tensor, room: info.shape(), next: None });
        self.set_extents(tensor, extents)
    }

    /// Makes `value` what `state` is in the next run. All of this run sees the old value.
    pub fn update_state(&mut self, state: TensorId, value: TensorId) -> Result<(), Error> {
        self.set_next_state(state, value)?;
        self.finish()
    }

    /// The tensors that pass from one run to the next, each with the largest shape that it has room for.
    pub fn states(&self) -> impl ExactSizeIterator<Item = (&str, TensorInfo)> {
        (0..self.states.len())
            .map(|index| (self.nodes[self.states[index].tensor.0].name.as_str(), self.state_info(index)))
    }

    /// The whole memory of a state.
    pub(crate) fn state_info(&self, index: usize) -> TensorInfo {
        let State { tensor, room, .. } = &self.states[index];
        let info = self.nodes[tensor.0].info;
        // `make_room` has checked it.
        TensorInfo::new(room, info.element()).map_or(info, |whole| whole.with_layout(info.layout()))
    }

    pub(crate) fn state_index(&self, tensor: TensorId) -> Option<usize> {
        if let Source::Control(Flow::State(index), _) = self.nodes.get(tensor.0)?.source { Some(index) } else { None }
    }

    pub(crate) fn set_next_state(&mut self, state: TensorId, value: TensorId) -> Result<(), Error> {
        let name = self.node(state)?.name.clone();
        let index = self.state_index(state).ok_or_else(|| Error::Invalid(format!("`{name}` is no state")))?;
        let value = self.fit_state(state, value)?;
        for (own, next) in self.extents(state)?.into_iter().zip(self.extents(value)?) {
            if own.length.is_some() {
                self.set_next_size(&name, own, next)?;
            }
        }
        self.states[index].next = Some(value);
        Ok(())
    }

    /// `value` with the fixed extents of `state`, which then has room for it.
    pub(super) fn fit_state(&mut self, state: TensorId, value: TensorId) -> Result<TensorId, Error> {
        let (own, given, name) = (self.info(state)?, self.info(value)?, &self.node(state)?.name);
        let (own_extents, mut extents) = (self.extents(state)?, self.extents(value)?);
        let clashes = |(own, given): (&Extent, &Extent)| own.length.or(given.length).is_none() && own != given;
        if own.data_type() != given.data_type()
            || own.rank() != given.rank()
            || own_extents.iter().zip(&extents).any(clashes)
        {
            let advice = "an axis of a state can grow only if it has a bound";
            return Err(Error::Invalid(format!(
                "the state `{name}` is {own}, but its next value is {given}; {advice}"
            )));
        }
        extents
            .iter_mut()
            .zip(own_extents)
            .filter(|(_, own)| own.length.is_none())
            .for_each(|(extent, own)| *extent = own);
        let value = self.conform(value, &extents)?;
        self.make_room(state, value).map(|()| value)
    }

    fn set_next_size(&mut self, state: &str, own: Extent, next: Extent) -> Result<(), Error> {
        let dimension = self.term_of(own).and_then(|term| self.dimensions.index_of(term));
        let length = self.length(next)?;
        let Some((dimension, term)) = dimension.zip(self.term_of_value(length)) else {
            let rule = "a dimension of its own, whose next size follows from the dimensions";
            return Err(unsupported(format!("each axis of the state `{state}` must be fixed, or be {rule}")));
        };
        self.dimensions.declared[dimension].next.get_or_insert(term);
        // States that share a dimension must grow alike.
        let first = *self.sizes.next_extents.entry(dimension).or_insert(next);
        let differs = self.compare_lengths(Binary::NotEqual, first, next)?;
        self.fail_if(differs, "states that share a dimension do not grow alike")
    }

    /// Completes what follows from the outputs and the states. It can be done again when the graph has grown.
    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        let (states, values): (Vec<_>, Vec<_>) =
            self.states.iter().filter_map(|state| Some((state.tensor, state.next?))).unzip();
        if !states.is_empty() {
            let layer = self.layer.replace("state".into());
            self.state_update = Some(self.assign(&states, &values)?);
            self.layer = layer;
        }
        if self.sizes.is_empty() { Ok(()) } else { self.finish_sizes() }
    }
}
