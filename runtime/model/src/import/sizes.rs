//! Fixes the inputs' dynamic dimensions from [`ImportOptions::shapes`] and [`ImportOptions::dimensions`].

use std::collections::{BTreeSet, HashMap};

use super::ImportOptions;
use crate::{Error, Extent, Graph};

/// What a model says of one of its inputs.
pub(super) struct DeclaredInput<'a> {
    pub name: &'a str,
    /// There are none if even the rank is open.
    pub axes: Option<Vec<DeclaredAxis<'a>>>,
}

pub(super) struct DeclaredAxis<'a> {
    /// For a dynamic axis, the extent that it has unless an option says otherwise.
    pub extent: usize,
    pub is_dynamic: bool,
    /// What the model calls a dynamic axis, if anything.
    pub name: &'a str,
}

/// What the options make of an input.
pub(super) struct ChosenShape {
    /// There is none if the rank is open, and nothing gives it.
    pub extents: Option<Vec<usize>>,
    /// The dynamic axes that nothing has fixed.
    pub assumed: Vec<usize>,
    /// The axes that are bounded instead.
    lengths: Vec<(usize, Extent)>,
}

impl ChosenShape {
    pub fn set_length(&mut self, axis: usize, extent: Extent) {
        self.assumed.retain(|&other| other != axis);
        self.lengths.push((axis, extent));
    }

    /// `shape` with the bounded axes in their places.
    pub fn with_lengths(&self, shape: &[usize]) -> Vec<Extent> {
        let length = |axis| self.lengths.iter().find(|(other, _)| *other == axis).map(|&(_, extent)| extent);
        shape.iter().enumerate().map(|(axis, &size)| length(axis).unwrap_or(size.into())).collect()
    }
}

impl DeclaredInput<'_> {
    fn axes(&self) -> impl Iterator<Item = (usize, &DeclaredAxis<'_>)> {
        self.axes.iter().flatten().enumerate()
    }

    pub fn dynamic_axes(&self) -> impl Iterator<Item = (usize, &DeclaredAxis<'_>)> {
        self.axes().filter(|(_, axis)| axis.is_dynamic)
    }

    /// Every axis goes by `INPUT:AXIS`, whether or not it has a name too.
    pub fn position(&self, axis: usize) -> String {
        format!("{}:{axis}", self.name)
    }

    fn label(&self, index: usize, axis: &DeclaredAxis) -> String {
        if axis.name.is_empty() { self.position(index) } else { axis.name.into() }
    }

    fn check_fit(&self, shape: &[usize]) -> Result<(), Error> {
        let Some(axes) = &self.axes else { return Ok(()) };
        let agrees = |(axis, &extent): (&DeclaredAxis, &usize)| axis.is_dynamic || axis.extent == extent;
        if axes.len() == shape.len() && axes.iter().zip(shape).all(agrees) {
            return Ok(());
        }
        let spell = |(index, axis): (usize, &DeclaredAxis)| match axis.is_dynamic {
            true => self.label(index, axis),
            false => axis.extent.to_string(),
        };
        let declared = self.axes().map(spell).collect::<Vec<_>>().join(", ");
        Err(Error::Invalid(format!("input `{}` has the shape [{declared}], so it cannot be {shape:?}", self.name)))
    }
}

impl ImportOptions {
    /// The shape of each of the model's inputs, of which the first `ports` can be given. The importer checks those that
    /// are given whole.
    pub(super) fn choose_shapes(
        &self,
        graph: &mut Graph,
        inputs: &[DeclaredInput],
        ports: usize,
    ) -> Result<Vec<ChosenShape>, Error> {
        self.check_count(ports)?;
        self.check_names(inputs)?;
        // A shape also fixes the axes of other inputs that have the same names as its own.
        let mut implied = HashMap::new();
        for input in inputs {
            let Some(shape) = self.shape_of(input)? else { continue };
            for (index, axis) in input.dynamic_axes().filter(|(_, axis)| !axis.name.is_empty()) {
                implied.entry(axis.name).or_insert(shape[index]);
            }
        }
        let shapes = inputs.iter().enumerate().map(|(index, input)| self.choose_shape(index, input, &implied));
        let mut shapes = shapes.collect::<Result<Vec<_>, _>>()?;
        if !self.bounds.is_empty() {
            self.bound_axes(graph, inputs, &mut shapes)?;
        }
        Ok(shapes)
    }

    fn choose_shape(
        &self,
        index: usize,
        input: &DeclaredInput,
        implied: &HashMap<&str, usize>,
    ) -> Result<ChosenShape, Error> {
        let (named, given) = (self.shape_of(input)?, self.given(index).map(|info| info.shape().to_vec()));
        if let Some((named, given)) = named.zip(given.as_ref()).filter(|(named, given)| named != given) {
            let name = input.name;
            return Err(Error::Invalid(format!("input `{name}` is fixed at {named:?}, but is given as {given:?}")));
        }
        let whole = given.or_else(|| named.cloned());
        let (mut extents, mut assumed) = (Vec::new(), Vec::new());
        for (at, axis) in input.axes() {
            let mut size = whole.as_ref().and_then(|shape| shape.get(at).copied());
            let names_it = |name: &str| !name.is_empty() && name == axis.name || name == input.position(at);
            for (name, wanted) in self.dimensions.iter().filter(|(name, _)| axis.is_dynamic && names_it(name)) {
                if let Some(other) = size.replace(*wanted).filter(|other| other != wanted) {
                    let input = input.name;
                    return Err(Error::Invalid(format!(
                        "the dimension `{name}` is fixed at {wanted}, but axis {at} of input `{input}` is given as {other}"
                    )));
                }
            }
            size = size.or_else(|| implied.get(axis.name).copied());
            assumed.extend((axis.is_dynamic && size.is_none()).then_some(at));
            extents.push(size.unwrap_or(axis.extent));
        }
        Ok(ChosenShape { extents: whole.or(input.axes.is_some().then_some(extents)), assumed, lengths: Vec::new() })
    }

    /// The entry of `shapes` for an input.
    fn shape_of(&self, input: &DeclaredInput) -> Result<Option<&Vec<usize>>, Error> {
        let mut shapes = self.shapes.iter().filter(|(name, _)| name == input.name).map(|(_, shape)| shape);
        let Some(first) = shapes.next() else { return Ok(None) };
        match shapes.find(|other| *other != first) {
            Some(other) => Err(Error::Invalid(format!("input `{}` is fixed at {first:?} and {other:?}", input.name))),
            None => input.check_fit(first).map(|()| Some(first)),
        }
    }

    fn check_names(&self, inputs: &[DeclaredInput]) -> Result<(), Error> {
        if let Some((name, _)) = self.shapes.iter().find(|(name, _)| inputs.iter().all(|input| input.name != name)) {
            return Err(unknown("input", name, inputs.iter().map(|input| input.name.into()).collect()));
        }
        let dynamic = || inputs.iter().flat_map(|input| input.dynamic_axes().map(move |(at, axis)| (input, at, axis)));
        let exists =
            |name: &str| dynamic().any(|(input, at, axis)| name == input.label(at, axis) || name == input.position(at));
        let Some((name, _)) = self.dimensions.iter().chain(&self.bounds).find(|(name, _)| !exists(name)) else {
            return Ok(());
        };
        let labels: BTreeSet<_> = dynamic().map(|(input, at, axis)| input.label(at, axis)).collect();
        Err(unknown("dynamic dimension", name, labels.into_iter().collect()))
    }
}

pub(super) fn unknown(what: &str, name: &str, known: Vec<String>) -> Error {
    let known = if known.is_empty() { "none".into() } else { format!("`{}`", known.join("`, `")) };
    Error::Invalid(format!("the model has no {what} `{name}`; it has {known}"))
}
