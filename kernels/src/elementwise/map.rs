//! The launch of a kernel that is nothing but a tail.

use bamako_core::{Choice, DeviceInfo, Slot, TensorInfo, heapless};

use super::{Class, Expression, Link};
use crate::{
    Emitter, Error, Layer, MAX_SIDE_INPUTS,
    source::{Axes, Launch, Tail},
};

/// Stores `expression` of up to three `inputs` through the layer's tail.
pub(crate) fn map(
    layer: &Layer,
    expression: &Expression,
    inputs: impl ExactSizeIterator<Item = (Slot, TensorInfo)>,
    device: &DeviceInfo,
    choice: &Choice,
    emitter: &mut dyn Emitter,
) -> Result<(), Error> {
    // Input 0 of a tail is the kernel's result, which this kernel does not have.
    let first_side = inputs.len();
    let own = Expression::empty().then(expression, |input| Link::input(input + 1))?;
    let whole =
        own.then(&layer.tail, |input| if input == 0 { own.value() } else { Link::input(first_side + input) })?;
    let tensors = [(layer.output_slot(), layer.output)].into_iter().chain(inputs).chain(layer.slotted_sides());
    launch(whole, tensors, device, choice, emitter)
}

/// Copies between two tensors of one shape.
pub(crate) fn copy(
    from: (Slot, TensorInfo),
    to: (Slot, TensorInfo),
    device: &DeviceInfo,
    choice: &Choice,
    emitter: &mut dyn Emitter,
) -> Result<(), Error> {
    let expression = Expression::empty().then(&Expression::identity(from.1.element()), |_| Link::input(1))?;
    launch(expression, [to, from].into_iter(), device, choice, emitter)
}

/// `tensors` are the output, and then the expression's inputs from 1 on.
fn launch(
    expression: Expression,
    tensors: impl Iterator<Item = (Slot, TensorInfo)>,
    device: &DeviceInfo,
    choice: &Choice,
    emitter: &mut dyn Emitter,
) -> Result<(), Error> {
    let mut stretched = heapless::Vec::<(Slot, TensorInfo), { 4 + MAX_SIDE_INPUTS }>::new();
    for (slot, info) in tensors {
        let shape = stretched.first().map_or(info.shape(), |output| output.1.shape());
        stretched.push((slot, info.broadcast_to(&shape)?)).map_err(|_| Error::TooComplex)?;
    }
    // The columns are as many of the output's innermost axes as merge in every tensor.
    let order = stretched[0].1.axis_order();
    let merges = |axes: &[usize]| stretched.iter().all(|(_, info)| Axes::new(info, axes.iter().copied()).rank == 1);
    let (rows, columns) = order.split_at((0..order.len()).find(|&first| merges(&order[first..])).unwrap_or(0));
    let tail = Tail::over(expression, Class::Int, stretched.into_iter(), rows, columns)?;
    let (grid, size) = ([tail.columns.div_ceil(4), tail.rows, 1], [tail.columns, tail.rows]);
    let mut launch = Launch::new("map", &[include_str!("map.cl")], tail, choice);
    launch.shape.sizes(size);
    launch.emit(grid, device.default_work_group(grid), emitter)
}
