//! Kernels whose packed weights do not depend on the size of the batch.
//!
//! How weights are packed follows from a tile's columns and its arithmetic, and the best tile for many rows is not
//! always the best for one. So that two networks can share a layer, both take a tile that packs as the untuned one for a
//! single row does. That is the case of decoding, whose speed depends most on it.

use bamako_core::{Choice, DeviceInfo, Features, TensorInfo, Variant};
use bamako_kernels::{Layer, Op};

use super::Task;

/// The `tuned` choice if it packs in that way, or else the best variant that does.
pub(super) fn choice(task: &Task, layer: &Layer, device: &DeviceInfo, tuned: Option<Choice>) -> Option<Choice> {
    let Some(wanted) = variant_for_one(task, device).map(packing) else { return tuned };
    let untuned = layer.variants(device).into_iter().map(Choice::from);
    tuned.into_iter().chain(untuned).find(|choice| packing(choice.variant) == wanted).or(tuned)
}

/// What of a variant bears on its weights.
fn packing(variant: Variant) -> (u8, Features) {
    (variant.columns, variant.without(Features::SPLIT | Features::BAKED | Features::REGISTERS).features)
}

/// The untuned variant of a layer with packed weights, if it had one row or one image.
fn variant_for_one(task: &Task, device: &DeviceInfo) -> Option<Variant> {
    let batch_axes = match task.op {
        Op::FullyConnected(_) => task.output.info.rank() - 1,
        Op::Conv2d(_) | Op::TransposedConv2d(_) => 1,
        _ => return None,
    };
    let first = |info: TensorInfo| (0..batch_axes).try_fold(info, |info, axis| info.narrowed(axis, 0..1)).ok();
    let mut operands = task.operands();
    operands.truncate(task.arity);
    operands[0] = operands[0].with_info(first(operands[0].info)?);
    let mut output = task.op.operator().infer(&operands).ok()?;
    if output.data_type().is_float() && task.output.info.data_type().is_float() {
        output = output.with_element(task.output.info.element()).ok()?;
    }
    Layer::new(task.op.operator(), &operands, output).ok()?.variants(device).first().copied()
}
