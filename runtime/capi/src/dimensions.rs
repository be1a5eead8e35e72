//! The sizes that the caller decides.

use std::{ffi::c_char, mem::MaybeUninit};

use crate::{
    arguments::{array, non_null, text},
    info::TensorInfo,
    network::Network,
    sizes::with_shape,
    status::{Status, get, with},
};

/// A size that may change from run to run.
#[repr(C)]
pub struct BoundedDimension {
    /// What the model calls it, which lives as long as the network.
    pub name: *const c_char,
    /// The most that it can be.
    pub bound: usize,
    /// Its size in the next run.
    pub size: usize,
}

/// Gets the number of the sizes that may change from run to run.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_dimension_count(
    network: Option<&Network>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    get(network, count, |network| Ok(network.dimensions.len()))
}

/// Describes one of them.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_dimension(
    network: Option<&Network>,
    index: usize,
    dimension: Option<&mut MaybeUninit<BoundedDimension>>,
) -> Status {
    get(network, dimension, |network| {
        let found = network.lock().dimensions().nth(index).map(|dimension| (dimension.bound, dimension.size));
        let (bound, size) = found.ok_or_else(|| Status::NotFound.because(format!("there is no dimension {index}")))?;
        Ok(BoundedDimension { name: network.dimensions[index].as_ptr(), bound, size })
    })
}

/// Sets a dimension for the runs that follow. A size past its bound is an invalid argument. The inputs whose shapes
/// this changes must then be written again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_set_dimension(
    network: Option<&Network>,
    name: *const c_char,
    size: usize,
) -> Status {
    // SAFETY: the contract.
    with(network, |network| Ok(network.lock().set_dimension(non_null(unsafe { text(name) }?, "name")?, size)?))
}

/// Sets the dimensions that are an input's axes. Set all shapes before writing any input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_set_input_shape(
    network: Option<&Network>,
    index: usize,
    extents: *const usize,
    rank: usize,
) -> Status {
    with(network, |network| {
        // SAFETY: the contract.
        Ok(network.lock().input(index)?.set_shape(unsafe { array(extents, rank, "extents") }?).map(drop)?)
    })
}

/// Describes an input as the next run takes it. The input's port has its bounds.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_input_shape(
    network: Option<&Network>,
    index: usize,
    info: Option<&mut MaybeUninit<TensorInfo>>,
) -> Status {
    get(network, info, |network| {
        Ok(network.lock().input(index).and_then(|input| with_shape(input.info(), &input.shape()))?)
    })
}
