//! Tensors that stay on the device from one run to the next.

use std::{
    ffi::{c_char, c_void},
    mem::MaybeUninit,
    sync::Mutex,
};

use crate::{
    arguments::{array, bytes_mut, lock, non_null, text},
    info::TensorInfo,
    network::Network,
    ports::{Port, find, port},
    sizes::with_shape,
    status::{Status, create, destroy, get, with},
};

/// The whole state of one stream of a network, such as one conversation, while it is put aside.
pub struct Stream {
    inner: Mutex<bamako::Stream>,
}

/// Gets the number of state tensors.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_state_count(
    network: Option<&Network>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    get(network, count, |network| Ok(network.states.len()))
}

/// Describes a state tensor, with the largest shape that it has room for.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_state(
    network: Option<&Network>,
    index: usize,
    state: Option<&mut MaybeUninit<Port>>,
) -> Status {
    get(network, state, |network| port(&network.states, index, "state"))
}

/// Gets the index of the state tensor with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_find_state(
    network: Option<&Network>,
    name: *const c_char,
    index: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the contract.
    get(network, index, |network| find(&network.states, unsafe { text(name) }?, "state"))
}

/// Describes a state tensor as the next run will find it.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_state_shape(
    network: Option<&Network>,
    index: usize,
    info: Option<&mut MaybeUninit<TensorInfo>>,
) -> Status {
    get(network, info, |network| {
        Ok(network.lock().state(index).and_then(|state| with_shape(state.info(), &state.shape()))?)
    })
}

/// Waits for the queued runs, and gets a state tensor's values in row-major order of its present shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_read_state(
    network: Option<&Network>,
    index: usize,
    data: *mut c_void,
    bytes: usize,
) -> Status {
    with(network, |network| {
        // SAFETY: the contract.
        let data = unsafe { bytes_mut(data, bytes) }?;
        Ok(network.lock().state(index)?.tensor()?.read_bytes(data)?)
    })
}

/// Waits for the queued runs, and sets them. bamako_network_set_dimension sets the length of an axis that grows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_write_state(
    network: Option<&Network>,
    index: usize,
    data: *const c_void,
    bytes: usize,
) -> Status {
    with(network, |network| {
        // SAFETY: the contract.
        Ok(network.lock().state(index)?.tensor()?.write_bytes(unsafe { array(data.cast(), bytes, "data") }?)?)
    })
}

/// Makes the state what it was after loading: zeros, and empty where it grows.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_reset_state(network: Option<&Network>) -> Status {
    with(network, |network| Ok(network.lock().reset_state()?))
}

/// Allocates the state for one more stream of a network. Streams share everything else.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_stream_create(
    network: Option<&Network>,
    stream: Option<&mut MaybeUninit<*mut Stream>>,
) -> Status {
    create(network, stream, |network| Ok(Stream { inner: network.lock().new_stream()?.into() }))
}

/// Exchanges the network's state with the stream's, for the runs that follow. Nothing is copied or allocated.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_swap_stream(network: Option<&Network>, stream: Option<&Stream>) -> Status {
    with(network, |network| Ok(network.lock().swap_stream(&mut lock(&non_null(stream, "stream")?.inner))?))
}

/// Frees the state that it holds.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_stream_destroy(stream: Option<Box<Stream>>) {
    destroy(stream);
}
