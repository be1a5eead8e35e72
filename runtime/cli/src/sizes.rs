//! The options that fix or bound a model's dynamic dimensions.

use anyhow::{Result, bail, ensure};
use bamako::Plan;
use bamako_model::ImportOptions;
use clap::Args;

use crate::ports::Port;

#[derive(Args, Clone)]
pub struct Sizes {
    /// Fixes an input's shape, as in images=1x3x640x640; can be repeated
    #[arg(long = "shape", value_name = "INPUT=SHAPE", value_parser = named_shape)]
    shapes: Vec<(String, Vec<usize>)>,
    /// Fixes the dimension that the model calls NAME, or the axis INPUT:AXIS, or with NAME=..N lets it be up to N in
    /// each run; can be repeated
    #[arg(long = "dim", value_name = "NAME=N", value_parser = named_size)]
    dimensions: Vec<(String, Size)>,
}

#[derive(Clone, Copy)]
enum Size {
    Fixed(usize),
    AtMost(usize),
}

impl Sizes {
    pub fn apply(&self, options: &mut ImportOptions) {
        options.shapes = self.shapes.clone();
        for (name, size) in self.dimensions.iter().cloned() {
            match size {
                Size::Fixed(extent) => options.dimensions.push((name, extent)),
                Size::AtMost(bound) => options.bounds.push((name, bound)),
            }
        }
    }

    /// A plan's fixed sizes and its bounds are settled, so the options can only agree with them.
    pub fn check(&self, plan: &Plan, inputs: &[Port]) -> Result<()> {
        for (name, shape) in &self.shapes {
            let Some(port) = inputs.iter().find(|port| port.name == *name) else {
                let names: Vec<_> = inputs.iter().map(|port| &*port.name).collect();
                bail!("the plan has no input `{name}`; it has `{}`", names.join("`, `"));
            };
            let compiled = port.info.shape();
            ensure!(port.may_have(shape), "the plan was compiled for input `{name}` as {compiled}, not {shape:?}");
        }
        let applies = |(name, size): &(String, Size)| {
            plan.dimensions().any(|it| it.name == name && !matches!(*size, Size::AtMost(bound) if bound != it.bound))
        };
        if !self.dimensions.iter().all(applies) {
            eprintln!("note: a plan keeps the sizes that it was compiled with, whatever --dim says");
        }
        Ok(())
    }

    pub fn shape_of(&self, input: &str) -> Option<&[usize]> {
        self.shapes.iter().find(|(name, _)| name == input).map(|(_, shape)| &shape[..])
    }

    /// The size that is asked for, if a plan has this name for a dimension.
    pub fn size_of(&self, dimension: &str) -> Option<usize> {
        self.dimensions.iter().find_map(|(name, size)| match size {
            Size::Fixed(size) if name == dimension => Some(*size),
            _ => None,
        })
    }
}

/// A name may hold `=` itself, but a size cannot.
fn named_shape(text: &str) -> Result<(String, Vec<usize>), &'static str> {
    let parse = |(name, shape): (&str, &str)| {
        let extents = shape.split(['x', 'X', ',']).filter(|_| !shape.is_empty());
        Some((name.into(), extents.map(|extent| extent.trim().parse().ok()).collect::<Option<_>>()?))
    };
    text.rsplit_once('=').and_then(parse).ok_or("expected an input's name and its extents, as in images=1x3x640x640")
}

fn named_size(text: &str) -> Result<(String, Size), &'static str> {
    let parse = |(name, size): (&str, &str)| match size.trim().strip_prefix("..") {
        Some(bound) => Some((name.into(), Size::AtMost(bound.parse().ok()?))),
        None => Some((name.into(), Size::Fixed(size.trim().parse().ok()?))),
    };
    text.rsplit_once('=')
        .and_then(parse)
        .ok_or("expected a dimension's name and a whole number or a bound, as in batch=4 or batch=..4")
}
