//! Gives the inputs' dynamic axes the dimensions that [`ImportOptions::bounds`] asks for.

use std::collections::HashMap;

use bamako_kernels::Binary;

use super::{
    ImportOptions,
    sizes::{ChosenShape, DeclaredInput},
};
use crate::{Error, Extent, Graph};

/// What is known of a name that the model gives to axes.
#[derive(Clone, Copy)]
struct Named {
    extent: Extent,
    /// The size with which a network starts.
    size: usize,
}

impl ImportOptions {
    /// Declares the bounded dimensions in `graph`, and puts them on the axes of `shapes` that they are.
    pub(super) fn bound_axes(
        &self,
        graph: &mut Graph,
        inputs: &[DeclaredInput],
        shapes: &mut [ChosenShape],
    ) -> Result<(), Error> {
        let (mut given, mut named, mut sums) = (HashMap::new(), HashMap::new(), Vec::new());
        for (index, (input, shape)) in inputs.iter().zip(shapes.iter_mut()).enumerate() {
            for (at, axis) in input.dynamic_axes() {
                let Some(&size) = shape.extents.as_ref().and_then(|extents| extents.get(at)) else { continue };
                let Some((name, bound)) = self.bound_of(inputs, input, at, axis.name)? else {
                    named.entry(axis.name).or_insert(Named { extent: size.into(), size });
                    sums.extend(axis.name.contains('+').then_some((index, at, axis.name, size)));
                    continue;
                };
                let extent = graph.dimension(name, bound)?;
                if shape.assumed.contains(&at) {
                    named.entry(axis.name).or_insert(Named { extent, size: bound });
                } else if let Some(other) = given.insert(name, size).filter(|&other| other != size) {
                    return Err(Error::Invalid(format!("the dimension `{name}` is given as {other} and as {size}")));
                } else {
                    graph.set_dimension(name, size)?;
                    named.insert(axis.name, Named { extent, size });
                }
                shape.set_length(at, extent);
            }
        }
        for (index, at, name, size) in sums {
            let Some(sum) = sum_of_parts(graph, name, &named)? else { continue };
            // A name may be inexact, as `past + 1` is for a mask that covers a whole prompt.
            if shapes[index].assumed.contains(&at) || sum.size == size {
                shapes[index].set_length(at, sum.extent);
            }
        }
        Ok(())
    }

    /// The entry for an axis: one that names its place, or else its name or the place of an axis with that name.
    fn bound_of(
        &self,
        inputs: &[DeclaredInput],
        input: &DeclaredInput,
        at: usize,
        name: &str,
    ) -> Result<Option<(&str, usize)>, Error> {
        let is_namesake = |place: &str| {
            inputs.iter().any(|it| it.dynamic_axes().any(|(at, axis)| axis.name == name && it.position(at) == place))
        };
        let entries = || self.bounds.iter().map(|(name, bound)| (name.as_str(), *bound));
        let by_name = || entries().find(|&(other, _)| !name.is_empty() && (other == name || is_namesake(other)));
        let Some((name, bound)) = entries().find(|&(other, _)| other == input.position(at)).or_else(by_name) else {
            return Ok(None);
        };
        match entries().find(|&(same, other)| same == name && other != bound) {
            Some((_, other)) => {
                Err(Error::Invalid(format!("the dimension `{name}` is bounded at {bound} and at {other}")))
            }
            None => Ok(Some((name, bound))),
        }
    }
}

/// The size of an axis with a name such as `past + 1`, if any of its parts is bounded.
fn sum_of_parts(graph: &mut Graph, name: &str, named: &HashMap<&str, Named>) -> Result<Option<Named>, Error> {
    let number = |part: &str| part.parse::<u16>().ok().map(usize::from).map(|size| Named { extent: size.into(), size });
    let parts = name.split('+').map(str::trim).map(|part| number(part).or_else(|| named.get(part).copied()));
    let parts = parts.collect::<Option<Vec<_>>>().unwrap_or_default();
    if parts.iter().all(|part| part.extent.length.is_none()) {
        return Ok(None);
    }
    let mut total = graph.length(0.into())?;
    for part in &parts {
        let length = graph.length(part.extent)?;
        total = graph.add(Binary::Add, &[total, length])?;
    }
    Ok(Some(Named { extent: graph.computed_extent(total)?, size: parts.iter().map(|part| part.size).sum() }))
}
