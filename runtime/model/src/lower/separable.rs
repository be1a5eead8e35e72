//! Joins a depthwise layer to the pointwise one behind it, where tuning has found that faster.

use std::collections::HashMap;

use bamako::Tuning;
use bamako_core::{DeviceInfo, Features};
use bamako_kernels::{Op, Separable};

use super::{Storage, Task};
use crate::Error;

/// Each task that can replace two, with the index of the first of them.
pub(crate) fn candidates<'g>(tasks: &[Task<'g>]) -> Vec<(usize, Task<'g>)> {
    let mut mentions = HashMap::<usize, usize>::new();
    for place in tasks.iter().flat_map(|task| task.operands.iter().chain([&task.output])) {
        if let Storage::Block(id) = place.storage {
            *mentions.entry(id).or_default() += 1;
        }
    }
    let join = |(index, pair): (usize, &[Task<'g>])| {
        let [first, second] = pair else { return None };
        let (Op::Depthwise(depthwise), Op::Conv2d(pointwise)) = (&first.op, &second.op) else { return None };
        let (inner, read) = (&first.output, &second.operands[0]);
        let private = matches!(inner.storage, Storage::Block(id) if mentions[&id] == 2);
        // The joined kernel has no place to change the type or the quantization between its halves.
        let unchanged = inner.info.element() == depthwise.output.unwrap_or(first.operands[0].info.element());
        let is_fixed = first.operands[0].info.lengths().are_fixed();
        if !(private && unchanged && is_fixed && inner.info == read.info && inner.coincides(read)) {
            return None;
        }
        let task = Task {
            layer: crate::passes::join_layers([&*first.layer, &*second.layer]),
            op: Separable::new(*depthwise, first.arity, first.tail.bounds()?, *pointwise).into(),
            operands: [&first.operands[..first.arity], &second.operands[1..]].concat(),
            arity: first.arity + second.arity - 1,
            ..second.clone()
        };
        task.as_layer(&task.operands()).is_ok().then_some((index, task))
    };
    tasks.windows(2).enumerate().filter_map(join).collect()
}

/// The tasks with those pairs joined that `tuning` has a kernel for.
pub(crate) fn join_tuned<'g>(
    tasks: Vec<Task<'g>>,
    tuning: &Tuning,
    device: &DeviceInfo,
) -> Result<Vec<Task<'g>>, Error> {
    let candidates = candidates(&tasks);
    let mut tasks: Vec<_> = tasks.into_iter().map(Some).collect();
    for (index, joined) in candidates {
        let choice = tuning.get(device, joined.as_layer(&joined.operands())?.key());
        if choice.is_some_and(|choice| !choice.variant.has(Features::APART)) {
            (tasks[index], tasks[index + 1]) = (None, Some(joined));
        }
    }
    Ok(tasks.into_iter().flatten().collect())
}
