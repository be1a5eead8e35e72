//! A cache entry: a plan with nothing but programs in it, so that it has a plan's version and checksum.

use bamako_core::{
    Plan,
    plan::{Contents, Program},
};

/// What must match in full for a binary to be used.
pub fn key<'a>(program: &Program<'a>) -> [&'a str; 3] {
    [program.built_by, program.source, program.options]
}

pub fn encode(programs: &[Program]) -> Vec<u8> {
    let mut contents = Contents::default();
    contents.programs = programs;
    write(&contents)
}

/// The binary in `bytes`, if they are intact and it is the one that is `wanted`.
pub fn binary<'a>(bytes: &'a [u8], wanted: &Program) -> Option<&'a [u8]> {
    let stored = Plan::parse(bytes).ok()?.programs().next()?;
    (key(&stored) == key(wanted) && !stored.binary.is_empty()).then_some(stored.binary)
}

pub fn write(contents: &Contents) -> Vec<u8> {
    let mut bytes = Vec::new();
    contents.write(&mut |chunk| bytes.extend_from_slice(chunk));
    bytes
}
