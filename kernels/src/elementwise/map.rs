//! The launch of a kernel that is nothing but a tail.

use bamako_core::{TensorInfo, heapless, kernel_struct, size::Size};

use super::{Class, Expression, Link, bytes::ByteFunction};
use crate::{
    Error, Layer, MAX_SIDE_INPUTS,
    lowering::{Lowering, Resource},
    source::{Axes, LaunchBuilder, Tail, is_gles, planned, stretched_like},
};

kernel_struct! {
    /// The shape of `map.cl`.
    struct MapShape {
        columns: Size,
        rows: Size,
    }
}

/// Stores `expression` of up to three `inputs` through the layer's tail.
pub(crate) fn map(
    layer: &Layer,
    expression: &Expression,
    inputs: impl ExactSizeIterator<Item = (Resource, TensorInfo)>,
    lowering: &mut Lowering,
) -> Result<(), Error> {
    // Input 0 of a tail is the kernel's result, which this kernel does not have.
    let first_side = inputs.len();
    let own = Expression::empty().then(expression, |input| Link::input(input + 1))?;
    let whole =
        own.then(&layer.tail, |input| if input == 0 { own.value() } else { Link::input(first_side + input) })?;
    let tensors = [(Resource::Output, layer.output)].into_iter().chain(inputs).chain(layer.side_resources());
    launch(whole, tensors, Some(layer), lowering)
}

/// Copies between two tensors of one shape.
pub(crate) fn copy(
    from: (Resource, TensorInfo),
    to: (Resource, TensorInfo),
    lowering: &mut Lowering,
) -> Result<(), Error> {
    let expression = Expression::empty().then(&Expression::identity(from.1.element()), |_| Link::input(1))?;
    launch(expression, [to, from].into_iter(), None, lowering)
}

/// `tensors` are the output, and then the expression's inputs from 1 on.
fn launch(
    expression: Expression,
    tensors: impl Iterator<Item = (Resource, TensorInfo)>,
    layer: Option<&Layer>,
    lowering: &mut Lowering,
) -> Result<(), Error> {
    let is_elementwise = |input: usize| !expression.looks_up(input);
    let mut stretched = heapless::Vec::<(Resource, TensorInfo), { 4 + MAX_SIDE_INPUTS }>::new();
    for (input, (resource, info)) in tensors.enumerate() {
        let output = stretched.first().map_or(info, |output| output.1);
        let info = if is_elementwise(input) { stretched_like(&info, &output)? } else { info };
        stretched.push((resource, info)).map_err(|_| Error::TooComplex)?;
    }
    // The columns are as many of the output's innermost axes as merge in every tensor.
    let order = stretched[0].1.axis_order();
    let merges = |axes: &[usize]| {
        let mut elementwise = stretched.iter().enumerate().filter(|&(input, _)| is_elementwise(input));
        elementwise.all(|(_, (_, info))| Axes::new(info, axes.iter().copied()).rank == 1)
    };
    let (rows, columns) = order.split_at((0..order.len()).find(|&first| merges(&order[first..])).unwrap_or(0));
    if let Some(function) = ByteFunction::of(&expression, &stretched, layer).filter(|_| !is_gles(lowering.device)) {
        return function.lower(rows, columns, lowering);
    }
    let tail = Tail::over(expression, Class::Int, stretched.into_iter(), rows, columns)?;
    let [rows, columns] = tail.present;
    let grid = [columns.div_ceil(4), rows, 1.into()];
    let mut launch = LaunchBuilder::portable("map", &[include_str!("map.cl")], lowering.variant).with_tail(tail);
    launch.storing(4);
    launch.emit(&MapShape { columns, rows }, grid, lowering.device.default_work_group(planned(&grid)), lowering)
}
