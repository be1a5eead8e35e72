//! Running a device beside the host, to find the layer that is wrong.
//!
//! The host runs first, and keeps every named tensor. The device then runs a layer at a time, and results are matched
//! by name, since fusion leaves the two with different nodes. Each result is overwritten with the host's once it is
//! compared, so errors do not add up and the tolerance can be that of one layer. That hides what does add up, so a whole
//! run can follow, whose outputs are compared too.

mod subject;

use std::collections::{HashMap, HashSet};

use bamako::Network;
use bamako_core::{DataType, TensorInfo};
use bamako_kernels::{Operand, Value};
pub use subject::{LayerResult, Subject};

use crate::{Error, Graph, HostRun};

/// The relative error that halves explain, in one layer or in a whole network.
const F16_TOLERANCE: f64 = 2e-2;

/// What comparing the layers has shown about a network.
struct LayerSummary {
    host_outputs: HostRun,
    has_f16: bool,
    /// Whether a quantized or other integer result differed at all, which the layers behind it may magnify.
    has_flipped: bool,
}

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
    /// values the largest difference in steps, and for other integers the share that differs. It is infinite for
    /// outputs of different shapes.
    pub error: f64,
    /// The largest error that rounding explains.
    pub tolerance: f64,
    /// Whether it is an output of a whole run, whose error is that of all the layers before it.
    pub is_end_to_end: bool,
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
        self.verify_layers(network, inputs, observe).map(drop)
    }

    /// [`Graph::verify`], and then one whole run, whose outputs `observe` sees beside those that the host computed in
    /// the model's own precision. This finds errors that add up, and those of layers that have no name.
    pub fn verify_end_to_end(
        &self,
        network: &mut Network,
        inputs: &[&[u8]],
        observe: &mut dyn FnMut(&Comparison),
    ) -> Result<(), Error> {
        self.verify_subject(network, inputs, observe)
    }

    /// The same for a network of any back end.
    #[doc(hidden)] // For the command.
    pub fn verify_subject(
        &self,
        network: &mut dyn Subject,
        inputs: &[&[u8]],
        observe: &mut dyn FnMut(&Comparison),
    ) -> Result<(), Error> {
        let summary = self.verify_layers(network, inputs, observe)?;
        network.start_as_on_host(self, inputs)?;
        network.run_whole()?;
        for index in 0..self.outputs.len() {
            let is_rough = summary.has_f16 || summary.has_flipped;
            self.compare_output(network, index, &summary.host_outputs, is_rough, &mut |comparison| {
                let tolerance = match comparison.host.info.quantization() {
                    Some(_) if is_rough => (F16_TOLERANCE * 255.0).floor(),
                    _ => comparison.tolerance.max(1e-3),
                };
                observe(&Comparison { tolerance, is_end_to_end: true, ..*comparison });
            })?;
        }
        Ok(())
    }

    fn verify_layers(
        &self,
        network: &mut dyn Subject,
        inputs: &[&[u8]],
        observe: &mut dyn FnMut(&Comparison),
    ) -> Result<LayerSummary, Error> {
        // Of a tensor within a loop, only the first turn is compared.
        let (mut expected, mut seen, mut repeated) = (HashMap::new(), HashSet::new(), HashSet::new());
        let reseeded = network.seed().map(|seed| {
            let mut graph = self.clone();
            graph.set_seed(seed);
            graph
        });
        let host_outputs = reseeded.as_ref().unwrap_or(self).trace_on_host(inputs, &mut |id, tensor| {
            let name = &self.nodes[id.0].name;
            if name.is_empty() {
                return;
            }
            if !seen.insert(id) {
                repeated.insert(name.as_str());
                return;
            }
            let values = (self.nodes[id.0].info.shape(), tensor.info, tensor.data.unwrap_or_default().to_vec());
            // A name that two tensors share identifies neither.
            expected.entry(name.to_string()).and_modify(|known| *known = None).or_insert(Some(values));
        })?;
        network.start_as_on_host(self, inputs)?;

        let (mut has_f16, mut has_flipped, mut compared) = (false, false, HashSet::new());
        network.run_by_layers(&mut |layer| {
            let [.., name] = layer.names;
            has_f16 |= layer.info.data_type() == DataType::F16;
            let is_later_turn = repeated.contains(name) && compared.contains(name);
            let known = expected.get(name).and_then(Option::as_ref).filter(|_| !is_later_turn);
            let Some((_, host_info, host)) = known.filter(|(bound, ..)| *bound == layer.info.shape()) else {
                return Ok(());
            };
            let part = layer.info.first_part(host_info.shape())?;
            let info = part.contiguous()?;
            let (host, mut bytes) = (Operand::constant(*host_info, host), vec![0; info.packed_bytes()]);
            (layer.read)(part, &mut bytes)?;
            let comparison = compare(layer.names, Operand::constant(info, &bytes), host, has_f16);
            has_flipped |= !info.data_type().is_float() && comparison.error > 0.0;
            observe(&comparison);
            compared.insert(name.to_string());
            values(host).enumerate().for_each(|(index, value)| value.write(info.data_type(), &mut bytes, index));
            (layer.write)(part, &bytes)
        })?;

        for (index, (name, _)) in self.outputs.iter().enumerate() {
            if !compared.contains(name) {
                self.compare_output(network, index, &host_outputs, has_f16, observe)?;
            }
        }
        Ok(LayerSummary { host_outputs, has_f16, has_flipped })
    }

    fn compare_output(
        &self,
        network: &mut dyn Subject,
        index: usize,
        host: &HostRun,
        has_f16: bool,
        observe: &mut dyn FnMut(&Comparison),
    ) -> Result<(), Error> {
        let (name, id) = &self.outputs[index];
        let (node, (shape, bytes)) = (&self.nodes[id.0], network.result(index)?);
        let describe = |shape: &[usize]| {
            TensorInfo::new(shape, node.info.element()).map(|info| info.with_layout(node.info.layout()))
        };
        let (info, expected) = (describe(&shape)?, describe(&host.shapes[index])?);
        let (device, host) = (Operand::constant(info, &bytes), Operand::constant(expected, &host.outputs[index]));
        let comparison = compare([&node.layer, "output", name], device, host, has_f16);
        observe(&if info == expected { comparison } else { Comparison { error: f64::INFINITY, ..comparison } });
        Ok(())
    }
}

fn values(tensor: Operand) -> impl Iterator<Item = Value> {
    tensor.info.shape().positions().map(move |position| tensor.get(&position))
}

fn compare<'a>(names: [&'a str; 3], device: Operand<'a>, host: Operand<'a>, has_f16: bool) -> Comparison<'a> {
    let ([layer, operator, tensor], pairs) = (names, values(device).zip(values(host)));
    let (error, tolerance) = match host.info {
        info if info.data_type().is_float() => (relative_error(pairs), if has_f16 { F16_TOLERANCE } else { 1e-4 }),
        info if info.quantization().is_some() => {
            (pairs.map(|(a, b)| a.int().abs_diff(b.int())).max().unwrap_or(0) as f64, 1.0)
        }
        // Such as an arg-max, where rounding decides a near tie.
        info => (fraction(pairs.filter(|(a, b)| a != b).count(), &info), if has_f16 { F16_TOLERANCE } else { 1e-3 }),
    };
    Comparison { layer, operator, tensor, device, host, error, tolerance, is_end_to_end: false }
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
