//! The sizes that the caller decides.
//!
//! A length that follows from them alone is a *term* of the plan's table, which the host evaluates. Kernels then follow
//! it themselves, so it needs no mask and a short input is quick. Shape arithmetic on such lengths never reaches the
//! device: its results are words of a table that the runtime uploads.

use std::collections::HashMap;

use bamako::launch_list::SizeTable;
use bamako_core::{
    DataType, Element, Shape, TensorInfo,
    plan::Dimension,
    size::{SizeId, SizeTerm},
};

use super::{Extent, LARGEST_BOUND, bounds};
use crate::{Error, Graph, TensorId, graph::Source};

#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub name: String,
    pub bound: usize,
    /// The size at which the graph is tuned and run on the host, and with which a network starts.
    pub size: usize,
    /// If it belongs to state, its size after a run.
    pub next: Option<SizeId>,
}

/// All that a plan needs to know of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dimensions {
    pub declared: Vec<Declared>,
    pub terms: SizeTable,
    /// The terms that kernels read as data. Each [`Source::Sizes`] is a stretch of them.
    pub words: Vec<SizeId>,
    stretches: HashMap<Vec<SizeId>, usize>,
    /// The terms that must be 0 in a run, each with what to say if it is not.
    pub failures: Vec<(SizeId, String)>,
}

impl Dimensions {
    /// Each as a first run has it, in which state is empty.
    pub fn at_first(&self) -> impl ExactSizeIterator<Item = Dimension<'_>> {
        self.declared.iter().map(|it| Dimension::new(&it.name, it.bound, if it.next.is_some() { 0 } else { it.size }))
    }

    /// The value of each term in that run.
    pub fn first_values(&self) -> Vec<i64> {
        self.terms.evaluate(&self.at_first().map(|dimension| dimension.size).collect::<Vec<_>>())
    }

    /// The index of the dimension that a term is, if it is one.
    pub fn index_of(&self, term: SizeId) -> Option<usize> {
        if let SizeTerm::Dimension(index) = self.terms.terms()[term.0 as usize] { Some(index) } else { None }
    }
}

impl Graph {
    /// Declares a size that may be anything from 0 to `bound` in each run, or finds the one that has this name already.
    ///
    /// Memory is planned for the bound, and the work follows the true size. The graph's methods take shapes at the
    /// bounds, and keep track of which axes have lengths.
    ///
    /// ```
    /// use bamako_model::kernels::{AxisSet, Reduce, Reduction};
    /// use bamako_model::{DataType, Graph, Layout};
    ///
    /// let mut graph = Graph::new(Layout::Nhwc);
    /// let samples = graph.dimension("samples", 1000)?;
    /// let x = graph.sized_input("x", &[samples], DataType::I32)?;
    /// let total = graph.add(Reduce::new(Reduction::Sum, AxisSet::new([0])), &[x])?;
    /// graph.output("total", total)?;
    ///
    /// graph.set_dimension("samples", 3)?;
    /// let three = [1i32, 2, 4].map(i32::to_le_bytes).concat();
    /// assert_eq!(graph.run_on_host(&[&three])?, [7i32.to_le_bytes()]);
    /// # Ok::<(), bamako_model::Error>(())
    /// ```
    pub fn dimension(&mut self, name: &str, bound: usize) -> Result<Extent, Error> {
        if !(1..=LARGEST_BOUND as usize).contains(&bound) {
            return Err(Error::Invalid(format!("the bound of `{name}` must be from 1 to {LARGEST_BOUND}")));
        }
        let declared = &mut self.dimensions.declared;
        let index = declared.iter().position(|known| known.name == name).unwrap_or_else(|| {
            declared.push(Declared { name: name.into(), bound, size: bound, next: None });
            declared.len() - 1
        });
        if declared[index].bound != bound {
            let other = declared[index].bound;
            return Err(Error::Invalid(format!("the dimension `{name}` is bounded at {other} and at {bound}")));
        }
        let term = self.dimensions.terms.intern(SizeTerm::Dimension(index));
        let length = self.table_words(&Shape::SCALAR, DataType::I32, vec![term])?;
        self.assume_dimension(length, term, bound);
        self.bounded_extent(length, bound)
    }

    /// Declares the next input, with extents that may be [dimensions](Self::dimension).
    pub fn sized_input(
        &mut self,
        name: &str,
        extents: &[Extent],
        element: impl Into<Element>,
    ) -> Result<TensorId, Error> {
        self.check_followed(name, extents)?;
        let input = self.input(name, &bounds(extents)?, element)?;
        self.set_extents(input, extents)
    }

    /// The sizes that may change from run to run, as a first run has them.
    pub fn dimensions(&self) -> impl ExactSizeIterator<Item = Dimension<'_>> {
        self.dimensions.at_first()
    }

    /// Sets the size at which the host reference runs, [`Graph::tune`] measures and a network starts. At first that is
    /// the bound. A dimension that belongs to state starts at 0 all the same, and only its tuning changes.
    pub fn set_dimension(&mut self, name: &str, size: usize) -> Result<(), Error> {
        let found = self.dimensions.declared.iter_mut().find(|declared| declared.name == name);
        let declared = found.ok_or_else(|| Error::Invalid(format!("there is no bounded dimension `{name}`")))?;
        if size > declared.bound {
            let message = format!("the dimension `{name}` is {size}, above its bound of {}", declared.bound);
            return Err(bamako::Error::Size { message }.into());
        }
        declared.size = size;
        Ok(())
    }

    /// The shape of each input for the present [dimensions](Self::set_dimension).
    pub fn input_shapes(&self) -> Vec<Shape> {
        let values = self.dimensions.first_values();
        self.inputs.iter().map(|id| self.nodes[id.0].sized_info().present(&values).shape()).collect()
    }

    pub(in crate::graph) fn check_followed(&mut self, name: &str, extents: &[Extent]) -> Result<(), Error> {
        match extents.iter().any(|&extent| self.is_decided_by_data(extent)) {
            true => Err(Error::Invalid(format!("the shape of `{name}` must follow from the graph's dimensions alone"))),
            false => Ok(()),
        }
    }

    /// The term that is an axis's length, if it has one that the host knows.
    pub(crate) fn term_of(&mut self, extent: Extent) -> Option<SizeId> {
        self.term_of_value(extent.length?)
    }

    /// Whether it has a length that only the device knows.
    pub(crate) fn is_decided_by_data(&mut self, extent: Extent) -> bool {
        extent.length.is_some() && self.term_of(extent).is_none()
    }

    /// A tensor of integers whose elements are these terms.
    pub(super) fn table_words(
        &mut self,
        shape: &Shape,
        data_type: DataType,
        terms: Vec<SizeId>,
    ) -> Result<TensorId, Error> {
        let Dimensions { words, stretches, .. } = &mut self.dimensions;
        let first = *stretches.entry(terms).or_insert_with_key(|terms| {
            words.extend(terms);
            words.len() - terms.len()
        });
        self.push(TensorInfo::new(shape, data_type)?, Source::Sizes(first))
    }
}
