//! `Scan`, whose turns follow from a shape, and are all unrolled.

use super::{control::set_outputs, loops::Body};
use crate::{
    Error, TensorId,
    import::onnx::{Node, invalid, require, unsupported},
};

pub fn scan(n: &mut Node) -> Result<TensorId, Error> {
    let scanned = n.attributes.positive("num_scan_inputs")?;
    // Opset 8 has the sequences' lengths first, and a batch axis in front of every tensor.
    let has_batches = n.opset() < 9;
    if has_batches && n.optional(0).is_some() {
        return Err(unsupported("sequences of different lengths are not supported"));
    }
    let inputs = (has_batches.into()..n.inputs.len()).map(|index| n.input(index)).collect::<Result<Vec<_>, _>>()?;
    let carried = inputs.len().checked_sub(scanned).ok_or_else(|| invalid("`num_scan_inputs` is too large"))?;
    let mut body = Body::new(n, carried, 0)?;
    let results = if has_batches { scan_batches(n, &mut body, &inputs)? } else { scan_once(n, &mut body, &inputs)? };
    set_outputs(n, body.wanted.iter().copied().zip(results))
}

fn scan_batches<'m>(n: &mut Node<'_, 'm>, body: &mut Body<'m>, inputs: &[TensorId]) -> Result<Vec<TensorId>, Error> {
    let (batch, mut results) = (n.shape(inputs[0])?.first().copied().unwrap_or(0), vec![Vec::new(); body.wanted.len()]);
    require(batch > 0, "the inputs must have a batch")?;
    for item in 0..batch {
        let inputs = inputs.iter().map(|&input| n.graph().pick(input, 0, item)).collect::<Result<Vec<_>, _>>()?;
        results.iter_mut().zip(scan_once(n, body, &inputs)?).for_each(|(items, result)| items.push(result));
    }
    body.wanted.iter().zip(results).map(|(&output, items)| body.stack(n, output, &items, 0)).collect()
}

/// Gives the body's wanted outputs.
fn scan_once<'m>(n: &mut Node<'_, 'm>, body: &mut Body<'m>, inputs: &[TensorId]) -> Result<Vec<TensorId>, Error> {
    let directions = if n.opset() < 9 { "directions" } else { "scan_input_directions" };
    let [input_axes, input_directions, output_axes, output_directions] =
        ["scan_input_axes", directions, "scan_output_axes", "scan_output_directions"]
            .map(|name| n.attributes.ints(name).unwrap_or_default());
    let setting = |list: &[i64], index: usize| list.get(index).copied().unwrap_or(0);

    let (mut state, mut sequences) = (inputs[..body.carried].to_vec(), Vec::new());
    for (index, &input) in inputs[body.carried..].iter().enumerate() {
        let axis = n.shape(input)?.axis(setting(input_axes, index))?;
        sequences.push((input, axis, n.shape(input)?[axis], setting(input_directions, index) != 0));
    }
    let length = sequences[0].2;
    require(sequences.iter().all(|&(_, _, other, _)| other == length), "the scanned inputs must have one length")?;
    for turn in 0..length {
        for &(input, axis, _, is_reversed) in &sequences {
            state.push(n.graph().pick(input, axis, if is_reversed { length - 1 - turn } else { turn })?);
        }
        state = body.turn(n, &state)?;
    }
    for (output, mut rows) in body.take_rows() {
        if setting(output_directions, output - body.carried) != 0 {
            rows.reverse();
        }
        state.push(body.stack(n, output, &rows, setting(output_axes, output - body.carried))?);
    }
    Ok(state)
}
