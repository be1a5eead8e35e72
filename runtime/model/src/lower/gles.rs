//! Finds all that OpenGL ES cannot run of a graph, before any weight is packed.

use bamako_core::DeviceInfo;
use bamako_kernels::lowering::Discard;

use super::Task;
use crate::{Error, Graph, Options, UnsupportedNode, Weights};

/// `graph` is the one from before the passes.
pub(crate) fn check_for_gles(
    graph: &Graph,
    tasks: &[Task],
    device: &DeviceInfo,
    options: &Options,
) -> Result<(), Error> {
    let mut refused = Vec::new();
    let mut refuse = |node: &str, operator: &str, reason: &str| {
        let node = UnsupportedNode { node: node.into(), operator: operator.into(), reason: reason.into() };
        if !refused.contains(&node) {
            refused.push(node);
        }
    };
    if options.weights != Weights::Unchanged {
        refuse("weights", "option", "there is no kernel for quantized weights on OpenGL ES");
    }
    for dimension in graph.dimensions() {
        refuse(dimension.name, "dimension", "OpenGL ES takes no run-time sizes; give it a fixed size");
    }
    if graph.report.is_some() {
        refuse("sizes", "output", "OpenGL ES takes no run-time sizes, and the data decides some of this model's");
    }
    for task in tasks {
        if task.control.is_some() {
            refuse(&task.layer, "control flow", "OpenGL ES takes no branch or loop that is decided at run time");
            continue;
        }
        match task.as_layer(&task.operands())?.lower(device, None, &mut Discard) {
            Err(cause) if cause.is_unsupported() => refuse(&task.layer, task.op.operator().name(), &cause.to_string()),
            outcome => outcome.map_err(|cause| task.error(cause))?,
        }
    }
    if refused.is_empty() { Ok(()) } else { Err(Error::Unsupported(refused)) }
}
