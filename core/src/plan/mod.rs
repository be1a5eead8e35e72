//! A compiled network as plain data: programs, buffers, and steps in launch order.
//!
//! [`Plan::parse`] checks little-endian bytes at any alignment and reads them in place, so a plan can sit in flash or
//! in `include_bytes!`. [`Contents::write`] makes such bytes. `docs/plans.md` describes the format.
//!
//! A plan holds code. Parsing checks its structure, not what its kernels do, so it must come from a trusted source.

mod codec;
mod control;
mod dimensions;
mod error;
mod read;
mod records;
mod sizes;
mod write;

pub use control::{Control, OpenLoops, TurnLimit};
pub use dimensions::{Dimension, SizeRole, SizeUse};
pub use error::PlanError;
pub use read::Plan;
pub use records::{
    Action, Buffer, BufferKind, CompiledInput, HostCall, MAX_HOST_OPERANDS, Named, Port, Program, Region, Step,
};
pub use sizes::{Findings, SizeReport, SizeWord};
pub use write::Contents;

/// The first bytes of every plan.
pub const MAGIC: &[u8; 8] = b"BMKPLAN\0";

/// The newest format that this release reads. A plan is written in the oldest that can hold it.
pub const VERSION: u32 = 2;

/// The name of the per-run parameter that seeds random operators. It is a little-endian `u64`.
pub const SEED_PARAMETER: &str = "seed";

/// The magic, the version, the checksum of everything after the header, and the length of the whole plan.
const HEADER_BYTES: usize = 24;

/// The first version of every section.
const SECTION_VERSION: u16 = 1;

/// The version of a slot table that holds state. Only such a table has it, so that other plans run on older releases.
const BUFFERS_WITH_STATE: u16 = 2;

/// The flag of a section that a reader must understand.
const REQUIRED: u16 = 1;

/// The bit in the first byte of the hints that asks for replay from command buffers.
const HINT_REPLAY: u8 = 1;

/// The sections that this release knows.
#[derive(Clone, Copy, Debug)]
enum Section {
    Target,
    Programs,
    Buffers,
    Weights,
    Inputs,
    Outputs,
    Parameters,
    Steps,
    Metadata,
    Hints,
    CompiledInputs,
    Sizes,
    Dimensions,
    SizeTerms,
    SizeUses,
    States,
}

impl Section {
    const TAGS: [&[u8; 4]; 16] = [
        b"TRGT", b"PROG", b"BUFS", b"WGHT", b"INPS", b"OUTS", b"PRMS", b"STEP", b"META", b"HINT", b"CINP", b"SIZE",
        b"DIMS", b"TERM", b"USES", b"STAT",
    ];

    /// The index of the section with this tag, if this release reads that version of it.
    fn find(tag: [u8; 4], version: u16) -> Option<usize> {
        let index = Self::TAGS.iter().position(|known| **known == tag)?;
        (version == SECTION_VERSION || version == BUFFERS_WITH_STATE && index == Self::Buffers as usize)
            .then_some(index)
    }
}
