//! Reading a model's files, up to a limit.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use bamako::host_memory;
use bytes::Bytes;

use crate::{Error, Format};

const MAX_FILE_BYTES: u64 = 2 << 30;
/// Enough to tell a file's format.
const START_BYTES: u64 = 64;

/// A file of another kind is refused by its start, however large it is.
pub(crate) fn read_model(path: &Path) -> Result<Bytes, Error> {
    read(path, |start| Format::of(start).map(drop))
}

pub(super) fn read(path: &Path, check_start: impl FnOnce(&[u8]) -> Result<(), Error>) -> Result<Bytes, Error> {
    let unreadable = |cause| Error::Read { path: path.into(), cause };
    let too_large = || unreadable(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the limit of 2 GiB"));
    let (file, mut bytes) = (File::open(path).map_err(unreadable)?, Vec::new());
    (&file).take(START_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    check_start(&bytes)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > MAX_FILE_BYTES {
        return Err(too_large());
    }
    host_memory::reserve(&mut bytes, size as usize)?;
    // A pipe has no size.
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes.into()) }
}
