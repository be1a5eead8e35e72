//! A network's inputs and outputs.

use std::{
    ffi::{CString, c_char, c_void},
    mem::MaybeUninit,
};

use crate::{
    arguments::{array, bytes_mut, non_null, text},
    info::{Framing, Rect, TensorInfo},
    network::Network,
    status::{Result, Status, get, with},
    tensor::Tensor,
};

/// An input or an output.
#[repr(C)]
pub struct Port {
    /// Its name in the model, which lives as long as the network.
    pub name: *const c_char,
    /// The size of all its values.
    pub bytes: usize,
    pub info: TensorInfo,
}

pub fn port(ports: &[(CString, bamako::TensorInfo)], index: usize, what: &str) -> Result<Port> {
    let (name, info) =
        ports.get(index).ok_or_else(|| Status::NotFound.because(format!("there is no {what} {index}")))?;
    Ok(Port { name: name.as_ptr(), bytes: info.packed_bytes(), info: info.into() })
}

pub fn find(ports: &[(CString, bamako::TensorInfo)], wanted: Option<&str>, what: &str) -> Result<usize> {
    let wanted = non_null(wanted, "name")?;
    ports.iter().position(|(name, _)| name.as_bytes() == wanted.as_bytes()).ok_or_else(|| {
        let names: Vec<_> = ports.iter().map(|(name, _)| name.to_string_lossy()).collect();
        Status::NotFound.because(format!("there is no {what} `{wanted}`; there are: {}", names.join(", ")))
    })
}

/// Gets the number of inputs.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_input_count(
    network: Option<&Network>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    get(network, count, |network| Ok(network.inputs.len()))
}

/// Gets the number of outputs.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_output_count(
    network: Option<&Network>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Status {
    get(network, count, |network| Ok(network.outputs.len()))
}

/// Describes an input. Inputs and outputs are numbered from 0, in the model's order.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_input(
    network: Option<&Network>,
    index: usize,
    input: Option<&mut MaybeUninit<Port>>,
) -> Status {
    get(network, input, |network| port(&network.inputs, index, "input"))
}

/// Describes an output.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_output(
    network: Option<&Network>,
    index: usize,
    output: Option<&mut MaybeUninit<Port>>,
) -> Status {
    get(network, output, |network| port(&network.outputs, index, "output"))
}

/// Gets the index of the input with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_find_input(
    network: Option<&Network>,
    name: *const c_char,
    index: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the contract.
    get(network, index, |network| find(&network.inputs, unsafe { text(name) }?, "input"))
}

/// Gets the index of the output with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_find_output(
    network: Option<&Network>,
    name: *const c_char,
    index: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the contract.
    get(network, index, |network| find(&network.outputs, unsafe { text(name) }?, "output"))
}

/// Sets all values of an input, in row-major order. It keeps them from run to run, and queued runs keep theirs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_write_input(
    network: Option<&Network>,
    index: usize,
    data: *const c_void,
    bytes: usize,
) -> Status {
    with(network, |network| {
        // SAFETY: the contract.
        Ok(network.lock().input(index)?.write_bytes(unsafe { array(data.cast(), bytes, "data") }?)?)
    })
}

/// Gets all values of an output of the latest run, in row-major order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bamako_network_read_output(
    network: Option<&Network>,
    index: usize,
    data: *mut c_void,
    bytes: usize,
) -> Status {
    // SAFETY: the contract.
    with(network, |network| Ok(network.lock().output(index)?.read_bytes(unsafe { bytes_mut(data, bytes) }?)?))
}

/// Makes the following runs read an input from `tensor`, or with null from the network's own memory again. The tensor
/// has the input's shape, type and strides, and starts a multiple of 16 bytes into its buffer, which is kept.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_bind_input(
    network: Option<&Network>,
    index: usize,
    tensor: Option<&Tensor>,
) -> Status {
    with(network, |network| Ok(network.lock().bind_input(index, tensor.map(|tensor| &tensor.inner))?))
}

/// The same for an output, which must not overlap an input or another output.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_bind_output(
    network: Option<&Network>,
    index: usize,
    tensor: Option<&Tensor>,
) -> Status {
    with(network, |network| Ok(network.lock().bind_output(index, tensor.map(|tensor| &tensor.inner))?))
}

/// Makes the following runs look at this part of the frames of an input. Queued runs keep their crop.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_set_crop(network: Option<&Network>, index: usize, crop: Rect) -> Status {
    with(network, |network| Ok(network.lock().set_crop(index, crop.into()).map(drop)?))
}

/// How large a frame is, and where its planes lie in its buffer.
#[repr(C)]
pub struct FrameGeometry {
    pub width: u32,
    pub height: u32,
    /// Each plane's distance between rows, and its start, in bytes. Planes that the pixel format lacks are ignored.
    pub pitches: [usize; 3],
    pub offsets: [usize; 3],
}

/// Makes the following runs take frames of another size or with other planes, and look at the whole of each. The input
/// keeps its pixel format and its number of bytes, which the frame must fit in.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_set_frame(
    network: Option<&Network>,
    index: usize,
    frame: Option<&FrameGeometry>,
) -> Status {
    with(network, |network| {
        let &FrameGeometry { width, height, pitches, offsets } = non_null(frame, "frame")?;
        Ok(network.lock().set_frame(index, bamako::FrameGeometry::new([width, height], offsets, pitches))?)
    })
}

/// Gets an input's present crop, and the map from results back to the frame.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_framing(
    network: Option<&Network>,
    index: usize,
    framing: Option<&mut MaybeUninit<Framing>>,
) -> Status {
    get(network, framing, |network| Ok(network.lock().framing(index)?.into()))
}
