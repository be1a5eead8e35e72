//! Values that are no tensor of the graph: sequences, empty optionals, and tensors of more than six dimensions.
//!
//! Each exists only while the model is imported. A scalar that nothing computes with is its *handle*, so it passes like
//! any tensor through the branches and loops that are resolved then. An optional that holds something is just that thing.

use bamako_core::{DataType, MAX_RANK, TensorError};
use bamako_kernels::Value;

use super::{Importer, Node, invalid, operators, proto, unsupported};
use crate::{Error, TensorId, graph::no_rule_for_lengths};

/// The most dimensions of a view.
pub const MAX_VIEW_RANK: usize = 12;
/// The elements that all sequences may have together, since each insertion makes a new one.
const MAX_SEQUENCE_ELEMENTS: usize = 1 << 22;

/// These look at no more than the structure of their inputs.
const STRUCTURAL: &str = "
    ConcatFromSequence Identity Loop Optional OptionalGetElement OptionalHasElement SequenceAt SequenceErase
    SequenceInsert SequenceLength SequenceMap";

#[derive(Clone)]
pub enum Structure {
    Sequence(Vec<TensorId>),
    EmptyOptional,
    /// A tensor of any shape whose elements, in row-major order, are those of one with these extents.
    HighRank(TensorId, Vec<usize>),
}

impl Structure {
    fn kind(&self) -> String {
        match self {
            Self::Sequence(_) => "a sequence".into(),
            Self::EmptyOptional => "an empty optional".into(),
            Self::HighRank(_, extents) => format!("a tensor of {} dimensions", extents.len()),
        }
    }
}

impl<'m> Importer<'m> {
    pub(super) fn handle(&mut self, structure: Structure) -> Result<TensorId, Error> {
        if let Structure::Sequence(elements) = &structure {
            self.sequence_elements += elements.len();
        }
        if self.sequence_elements > MAX_SEQUENCE_ELEMENTS {
            return Err(Error::Limit("sequences"));
        }
        let handle = self.graph.scalar(DataType::Bool, Value::Int(0))?;
        self.structures.insert(handle, structure);
        Ok(handle)
    }

    /// Refuses handles in a place that needs tensors of the graph.
    pub(super) fn require_tensors(&self, values: &[TensorId], place: &str) -> Result<(), Error> {
        let structure = values.iter().find_map(|value| self.structures.get(value));
        structure.map_or(Ok(()), |structure| Err(unsupported(format!("{} is not supported {place}", structure.kind()))))
    }

    /// The mapping for a node that reads a handle, or `None` for any other.
    pub(super) fn structured_mapping(
        &mut self,
        node: &'m proto::Node,
        ordinary: operators::Mapping,
    ) -> Result<Option<operators::Mapping>, Error> {
        for name in &node.input {
            if matches!(self.values.get(&**name), Some(super::Value::Stored(stored)) if stored.dims.len() > MAX_RANK) {
                self.tensor(name)?;
            }
        }
        let inputs: Vec<_> = (0..node.input.len()).filter_map(|index| self.input_tensor(node, index)).collect();
        let structures = || inputs.iter().filter_map(|input| self.structures.get(input));
        if structures().next().is_none() {
            return Ok(None);
        }
        if STRUCTURAL.split_whitespace().any(|name| name == node.op_type) {
            return Ok(Some(ordinary));
        }
        if inputs.iter().any(|&input| self.graph.has_lengths(input)) {
            return Err(no_rule_for_lengths());
        }
        let are_views = structures().all(|structure| matches!(structure, Structure::HighRank(..)));
        match operators::high_rank::mapping(&node.op_type).filter(|_| are_views) {
            Some(mapping) => Ok(Some(mapping)),
            None => self.require_tensors(&inputs, "as an input of this operator").map(|()| None),
        }
    }

    /// The elements of a tensor under other extents, of which there may be more than six.
    pub(super) fn view(&mut self, x: TensorId, extents: &[usize]) -> Result<TensorId, Error> {
        let x = if let Some(Structure::HighRank(inner, _)) = self.structures.get(&x) { *inner } else { x };
        let info = self.graph.info(x)?;
        if extents.len() <= MAX_RANK {
            return if *info.shape() == *extents { Ok(x) } else { self.graph.reshape(x, extents) };
        }
        if extents.len() > MAX_VIEW_RANK || info.quantization().is_some() || self.graph.has_lengths(x) {
            return Err(TensorError::Rank(extents.len()).into());
        }
        if element_count(extents)? != info.elements() {
            return Err(invalid(format!("a tensor of {} cannot be reshaped to {extents:?}", info.shape())));
        }
        self.handle(Structure::HighRank(x, extents.into()))
    }
}

impl Node<'_, '_> {
    pub fn structure(&self, value: TensorId) -> Option<&Structure> {
        self.importer.structures.get(&value)
    }

    /// The shape of a tensor that may have more than six dimensions.
    pub fn dimensions(&self, x: TensorId) -> Result<Vec<usize>, Error> {
        match self.structure(x) {
            Some(Structure::HighRank(_, extents)) => Ok(extents.clone()),
            _ => Ok(self.shape(x)?.to_vec()),
        }
    }

    /// See [`Importer::view`].
    pub fn view(&mut self, x: TensorId, extents: &[usize]) -> Result<TensorId, Error> {
        self.importer.view(x, extents)
    }
}

/// The product of any number of extents. Those that are not 0 must not overflow either, as in a shape.
pub fn element_count(extents: &[usize]) -> Result<usize, Error> {
    let room = extents.iter().try_fold(1usize, |room, &extent| room.checked_mul(extent.max(1)));
    room.filter(|&room| i32::try_from(room).is_ok()).ok_or(TensorError::TooLarge)?;
    Ok(extents.iter().product())
}
