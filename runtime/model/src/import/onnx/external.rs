//! The files of a model's external data.
//!
//! A model names them itself, so it could name any file that the process may read. Once links are resolved, a file must
//! therefore lie in or below one of the model's two folders: the one that it was opened in, and the one that its own
//! file really lies in. They differ in Hugging Face's cache, where the model and its data are links into `blobs/`.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use bytes::Bytes;

use super::invalid;
use crate::{Error, Graph, import::files};

pub struct ExternalFiles<'m> {
    /// The path that the model was opened by.
    model: Option<&'m Path>,
    read: HashMap<PathBuf, Bytes>,
}

impl<'m> ExternalFiles<'m> {
    pub fn new(model: Option<&'m Path>) -> Self {
        Self { model, read: HashMap::new() }
    }

    /// The contents of a file, which add to the graph's budget when they are first read.
    pub fn contents(&mut self, location: &str, graph: &mut Graph) -> Result<Bytes, Error> {
        let in_memory = || invalid(format!("the weights are in `{location}`; open the model by path"));
        let path = resolve(self.model.ok_or_else(in_memory)?, location)?;
        if !self.read.contains_key(&path) {
            let bytes = files::read(&path, |_| Ok(()))?;
            graph.budget.add_file(bytes.len());
            self.read.insert(path.clone(), bytes);
        }
        Ok(self.read[&path].clone())
    }
}

/// The real path of a file that the model may read.
fn resolve(model: &Path, location: &str) -> Result<PathBuf, Error> {
    let refuse = |cause: String| Err(Error::ExternalData { location: location.into(), cause });
    if let Some(cause) = way_out(Path::new(location)) {
        return refuse(cause.into());
    }
    let folder = model.parent().unwrap_or(model);
    let unreadable = |cause| Error::Read { path: folder.join(location), cause };
    let opened_in = Path::new(".").join(folder).canonicalize().map_err(unreadable)?;
    let path = opened_in.join(location).canonicalize().map_err(unreadable)?;
    let is_beside_real_model =
        || model.canonicalize().is_ok_and(|real| real.parent().is_some_and(|it| path.starts_with(it)));
    if !path.starts_with(&opened_in) && !is_beside_real_model() {
        return refuse(format!("a link leads out of it, to {}", path.display()));
    }
    if path.is_file() { Ok(path) } else { refuse("it is a folder, a pipe or a device".into()) }
}

/// How a path leaves its folder by its spelling alone. That is refused before the file system is asked anything.
fn way_out(location: &Path) -> Option<&'static str> {
    let mut depth = 0usize;
    for part in location.components() {
        match part {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            Component::ParentDir => return Some("`..` leads out of it"),
            Component::RootDir | Component::Prefix(_) => return Some("an absolute path leads out of it"),
        }
    }
    None
}
