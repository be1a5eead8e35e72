//! Running a device beside the host, to find the layer that is wrong.
//!
//! The host runs first, and keeps every named tensor. The device then runs a layer at a time, and results are matched
//! by name, since fusion leaves the two with different nodes. Each result is overwritten with the host's once it is
//! compared, so errors do not add up and the tolerance can be that of one layer.

use std::{collections::HashMap, ops::ControlFlow};

use bamako::{LayerOutput, Network};
use bamako_core::{DataType, TensorInfo};
use bamako_kernels::{Operand, Value};

use crate::{Error, Graph};

/// One tensor as the device and the host computed it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Comparison<'a> {
    /// The source model's nodes that the layer computes, joined by ` + `.
    pub layer: &'a str,
    /// The kind of operator.
    pub operator: &'a str,
    /// The tensor's name in the source model.
    pub tensor: &'a str,
    /// The device's values.
    pub device: Operand<'a>,
    /// The host's values.
    pub host: Operand<'a>,
    /// For floats the relative L2 error, which is infinite if only one side has a NaN or an infinity. For quantized
    /// values the largest difference in steps, and for other integers the share that differs.
    pub error: f64,
    /// The largest error that rounding explains.
    pub tolerance: f64,
}

impl Comparison<'_> {
    /// Whether the error is above the tolerance.
    pub fn diverges(&self) -> bool {
        self.error > self.tolerance
    }
}

impl Graph {
    /// Runs `network`, which was compiled from this graph, a layer at a time beside the host. `observe` sees each
    /// layer whose result has a name, and then each output that none of them was.
    ///
    /// After a layer is compared, the host's values replace the device's, so each error is that layer's own. Name
    /// tensors with [`Graph::name`]; the importers do.
    pub fn verify(
        &self,
        network: &mut Network,
        inputs: &[&[u8]],
        observe: &mut dyn FnMut(&Comparison),
    ) -> Result<(), Error> {
        let mut expected = HashMap::new();
        let outputs = self.trace_on_host(inputs, &mut |name, tensor| {
            let values = (tensor.info, tensor.data.unwrap_or_default().to_vec());
            // A name that two tensors share identifies neither.
            expected.entry(name.to_string()).and_modify(|known| *known = None).or_insert(Some(values));
        })?;
        for (index, bytes) in inputs.iter().enumerate() {
            network.input(index)?.write_bytes(bytes)?;
        }

        let (mut has_f16, mut compared) = (false, Vec::new());
        let mut check = |layer: LayerOutput| {
            let info = layer.tensor.info().contiguous()?;
            has_f16 |= info.data_type() == DataType::F16;
            let known = expected.get(layer.name).and_then(Option::as_ref);
            let Some((host_info, host)) = known.filter(|(host, _)| host.shape() == info.shape()) else { return Ok(()) };
            let (host, mut bytes) = (Operand::constant(*host_info, host), vec![0; info.packed_bytes()]);
            layer.tensor.read_bytes(&mut bytes)?;
            observe(&compare(
                [layer.layer, layer.operator, layer.name],
                Operand::constant(info, &bytes),
                host,
                has_f16,
            ));
            compared.push(layer.name.to_string());
            values(host).enumerate().for_each(|(index, value)| value.write(info.data_type(), &mut bytes, index));
            Ok::<_, Error>(layer.tensor.write_bytes(&bytes)?)
        };
        let flow = network.run_layers(|layer| check(layer).map_or_else(ControlFlow::Break, ControlFlow::Continue))?;
        if let ControlFlow::Break(error) = flow {
            return Err(error);
        }

        for (index, ((name, info), host)) in self.outputs().zip(&outputs).enumerate() {
            if !compared.iter().any(|done| done == name) {
                let mut bytes = vec![0; host.len()];
                network.output(index)?.read_bytes(&mut bytes)?;
                let (layer, of) = (&self.nodes[self.outputs[index].1.0].layer, |bytes| Operand::constant(info, bytes));
                observe(&compare([layer, "output", name], of(&bytes), of(host), has_f16));
            }
        }
        Ok(())
    }
}

fn values(tensor: Operand) -> impl Iterator<Item = Value> {
    tensor.info.shape().positions().map(move |position| tensor.get(&position))
}

fn compare<'a>(names: [&'a str; 3], device: Operand<'a>, host: Operand<'a>, has_f16: bool) -> Comparison<'a> {
    let ([layer, operator, tensor], pairs) = (names, values(device).zip(values(host)));
    let (error, tolerance) = match host.info {
        info if info.data_type().is_float() => (relative_error(pairs), if has_f16 { 2e-2 } else { 1e-4 }),
        info if info.quantization().is_some() => {
            (pairs.map(|(a, b)| a.int().abs_diff(b.int())).max().unwrap_or(0) as f64, 1.0)
        }
        // Such as an arg-max, where rounding decides a near tie.
        info => (fraction(pairs.filter(|(a, b)| a != b).count(), &info), if has_f16 { 2e-2 } else { 1e-3 }),
    };
    Comparison { layer, operator, tensor, device, host, error, tolerance }
}

fn fraction(count: usize, of: &TensorInfo) -> f64 {
    count as f64 / of.elements().max(1) as f64
}

fn relative_error(pairs: impl Iterator<Item = (Value, Value)>) -> f64 {
    let (mut error, mut size) = (0.0, 0.0);
    for (device, host) in pairs.map(|(device, host)| (f64::from(device.float()), f64::from(host.float()))) {
        if device.is_finite() && host.is_finite() {
            error += (device - host).powi(2);
            size += host.powi(2);
        } else if device != host && !(device.is_nan() && host.is_nan()) {
            return f64::INFINITY;
        }
    }
    // A result that is all but zero has only rounding noise to be compared with.
    (error / f64::max(size, 1e-12)).sqrt()
}
