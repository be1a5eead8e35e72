//! The names of a classifier's classes, one on each line.

use std::path::Path;

use anyhow::{Context, Result, bail};

/// The label of each of a model's `classes`.
pub fn read(path: &Path, classes: usize) -> Result<Vec<String>> {
    let text = String::from_utf8(super::read(path)?).context("the labels are not UTF-8 text")?;
    let lines = text.trim_start_matches('\u{feff}').trim_end().lines();
    let mut labels: Vec<String> = lines.map(|line| line.trim().into()).collect();
    // TensorFlow's ImageNet models and lists begin with a class that those of PyTorch lack.
    let has_background = labels.first().is_some_and(|first| first.eq_ignore_ascii_case("background"));
    match labels.len() {
        count if count == classes => {}
        count if count == classes + 1 && has_background => drop(labels.remove(0)),
        1000 if classes == 1001 && !has_background => labels.insert(0, "background".into()),
        count => bail!("the file has {count} labels, but the model's first output has {classes} classes"),
    }
    Ok(labels)
}
