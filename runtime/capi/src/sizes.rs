//! Outputs whose shapes a run decides.

use std::mem::MaybeUninit;

use crate::{
    info::TensorInfo,
    job::Job,
    network::Network,
    status::{Status, get},
};

/// A port's description with its present shape.
pub fn with_shape(port: &bamako::TensorInfo, shape: &[usize]) -> bamako::Result<TensorInfo> {
    Ok((&bamako::TensorInfo::new(shape, port.element())?.with_layout(port.layout())).into())
}

fn present(output: &bamako::Output) -> bamako::Result<TensorInfo> {
    with_shape(output.info(), &output.shape()?)
}

/// Gets a bit for each axis of an output whose length each run decides, with axis 0 as the lowest bit. The output's
/// port has the bounds of those axes.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_bounded_axes(
    network: Option<&Network>,
    index: usize,
    axes: Option<&mut MaybeUninit<u32>>,
) -> Status {
    get(network, axes, |network| Ok(network.lock().bounded_axes(index)?.fold(0, |bits, axis| bits | 1 << axis)))
}

/// Describes an output as the latest run left it. Reading it gives these values first, and takes any size from theirs
/// up to the port's.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_output_shape(
    network: Option<&Network>,
    index: usize,
    info: Option<&mut MaybeUninit<TensorInfo>>,
) -> Status {
    get(network, info, |network| Ok(present(&network.lock().output(index)?)?))
}

/// The same for a job's run, which it waits for if that decides any size.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_job_output_shape(
    job: Option<&Job>,
    index: usize,
    info: Option<&mut MaybeUninit<TensorInfo>>,
) -> Status {
    get(job, info, |job| job.with_run(|run| present(&run.output(index)?)))
}

/// Tells whether the latest run had more rows than `max_rows` allows, and so kept only the best.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_network_overflowed(
    network: Option<&Network>,
    overflowed: Option<&mut MaybeUninit<bool>>,
) -> Status {
    get(network, overflowed, |network| Ok(network.lock().overflow()?.is_some()))
}

/// The same for a job's run.
#[unsafe(no_mangle)]
pub extern "C" fn bamako_job_overflowed(job: Option<&Job>, overflowed: Option<&mut MaybeUninit<bool>>) -> Status {
    get(job, overflowed, |job| job.with_run(|run| Ok(run.overflow()?.is_some())))
}
