//! Binaries on disk. A file holds its whole source, options and driver identity, which are compared in full: the hash in
//! its name only finds it.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
};

use bamako_core::plan::Program;

use super::entry::{binary, encode, key};
use crate::{Error, Result, write_atomically};

/// A trait, so that an application that names no folder links none of this.
pub trait Store: Send + Sync {
    /// The binary with the source, options and maker of `wanted`.
    fn read(&self, wanted: &Program) -> Option<Vec<u8>>;

    /// Keeps a program that has a binary.
    fn write(&self, program: &Program) -> Result<()>;
}

/// A cache folder.
pub struct Folder(pub PathBuf);

impl Folder {
    fn path(&self, program: &Program) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        key(program).hash(&mut hasher);
        self.0.join(format!("{:016x}.program", hasher.finish()))
    }
}

impl Store for Folder {
    fn read(&self, wanted: &Program) -> Option<Vec<u8>> {
        binary(&fs::read(self.path(wanted)).ok()?, wanted).map(Vec::from)
    }

    fn write(&self, program: &Program) -> Result<()> {
        fs::create_dir_all(&self.0).map_err(|error| Error::io(&self.0, &error))?;
        write_atomically(self.path(program), &encode(&[*program]))
    }
}
