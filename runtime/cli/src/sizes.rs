//! The options that fix a model's dynamic dimensions.

use std::fmt;

use anyhow::{Result, bail, ensure};
use bamako::Plan;
use bamako_model::ImportOptions;
use clap::Args;

#[derive(Args)]
pub struct Sizes {
    /// Fixes an input's shape, as in images=1x3x640x640; can be repeated
    #[arg(long = "shape", value_name = "INPUT=SHAPE", value_parser = named_shape)]
    shapes: Vec<(String, Vec<usize>)>,
    /// Fixes the dimension that the model calls NAME, or the axis INPUT:AXIS; can be repeated
    #[arg(long = "dim", value_name = "NAME=N", value_parser = named_size)]
    dimensions: Vec<(String, Size)>,
}

#[derive(Clone, Copy)]
enum Size {
    Fixed(usize),
    AtMost(usize),
}

/// A dimension was given a bound, which is a valid request that Bamako cannot meet.
#[derive(Debug)]
pub struct UnsupportedBound {
    name: String,
    bound: usize,
}

impl fmt::Display for UnsupportedBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, bound } = self;
        write!(f, "a dimension that changes from run to run is not supported; fix it, as in --dim '{name}={bound}'")
    }
}

impl std::error::Error for UnsupportedBound {}

impl Sizes {
    pub fn apply(&self, options: &mut ImportOptions) -> Result<()> {
        options.shapes = self.shapes.clone();
        for (name, size) in self.dimensions.iter().cloned() {
            match size {
                Size::Fixed(extent) => options.dimensions.push((name, extent)),
                Size::AtMost(bound) => bail!(UnsupportedBound { name, bound }),
            }
        }
        Ok(())
    }

    /// A plan's sizes are settled, so the options can only agree with them.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        self.apply(&mut ImportOptions::default())?;
        for (name, shape) in &self.shapes {
            let Some(port) = plan.inputs().find(|port| port.name == name) else {
                let names: Vec<_> = plan.inputs().map(|port| port.name).collect();
                bail!("the plan has no input `{name}`; it has `{}`", names.join("`, `"));
            };
            let compiled = port.region.info.shape();
            ensure!(*compiled == **shape, "the plan was compiled for input `{name}` as {compiled}, not {shape:?}");
        }
        if !self.dimensions.is_empty() {
            eprintln!("note: a plan keeps the sizes that it was compiled with, whatever --dim says");
        }
        Ok(())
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
    text.rsplit_once('=').and_then(parse).ok_or("expected a dimension's name and a whole number, as in batch=4")
}
