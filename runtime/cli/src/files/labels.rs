//! The names of a classifier's classes.

use std::path::Path;

use anyhow::Result;

/// The label of each of a model's `classes`, or all that the file has.
pub fn read(path: &Path, classes: Option<usize>) -> Result<Vec<String>> {
    Ok(bamako_model::labels::parse(&super::read(path)?, classes)?)
}
