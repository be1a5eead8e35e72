//! What can be said of a node without its inputs' shapes, which an earlier failure has hidden.
//!
//! Its operator may be missing. Or it needs an input while compiling, and that input is computed from data. To tell,
//! each hidden tensor keeps its [`Origin`]. That is never overstated, so a node that is reported here stays unsupported
//! whatever inputs are given.

use super::{
    FIRST_OPSET, Importer, Value, attributes::Attributes, is_standard, operators, order, proto, tensors, unsupported,
    values::computed_at_run_time,
};
use crate::{Error, TensorId};

/// What a tensor's values depend on, at the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Constants,
    /// Inputs whose values could be given while compiling.
    SmallInputs,
    Data,
}

/// The inputs that an operator's mapping needs while compiling, in every opset and whatever its attributes are.
fn settings(operator: &str) -> &'static [usize] {
    match operator {
        "CumProd" | "CumSum" | "OneHot" | "Split" | "Squeeze" | "Trilu" | "Unsqueeze" | "Upsample" => &[1],
        "ConvInteger" => &[1],
        "AffineGrid" | "CenterCropPad" | "SplitToSequence" => &[1],
        "Col2Im" => &[1, 2],
        "MaxUnpool" => &[2],
        "DynamicQuantizeLSTM" | "GRU" | "LSTM" | "RNN" => &[1, 2, 3],
        "BlackmanWindow" | "HammingWindow" | "HannWindow" => &[0],
        "DFT" => &[1, 2],
        "MelWeightMatrix" => &[0, 1, 2, 3, 4],
        "STFT" => &[1, 3],
        "Pad" => &[3],
        "Slice" => &[3, 4],
        "Dropout" => &[2],
        "Resize" => &[2, 3],
        "NonMaxSuppression" => &[2, 3, 4],
        "QLinearConv" => &[3, 7],
        _ if operator.starts_with("Reduce") => &[1],
        _ => &[],
    }
}

impl<'m> Importer<'m> {
    /// The mapping of a node's operator.
    pub(super) fn mapping(&self, node: &proto::Node) -> Result<operators::Mapping, Error> {
        if node.domain == operators::contrib::DOMAIN {
            return operators::contrib::find(&node.op_type).ok_or_else(|| unsupported("the operator is not supported"));
        }
        if !is_standard(&node.domain) {
            return Err(unsupported(format!("operators of the domain `{}` are not supported", node.domain)));
        }
        let mapping = operators::find(&node.op_type).ok_or_else(|| unsupported("the operator is not supported"))?;
        if self.opset < FIRST_OPSET && operators::changed_in_opset_7(node) {
            return Err(unsupported(format!("opset {} is older than {FIRST_OPSET}", self.opset)));
        }
        Ok(mapping)
    }

    /// Fails if a node with hidden inputs is unsupported whatever their shapes are.
    pub(super) fn screen(&self, node: &'m proto::Node) -> Result<(), Error> {
        if let ("Cast", Some(to)) = (&*node.op_type, Attributes::of(node).int("to")) {
            tensors::data_type(to)?;
        }
        let is_data = |&index: &usize| self.setting_is_data(node, index);
        if settings(&node.op_type).iter().any(is_data) { Err(computed_at_run_time()) } else { Ok(()) }
    }

    /// Reports the missing operators in the graphs within a node, which are not walked.
    pub(super) fn screen_graphs_within(&mut self, node: &'m proto::Node) {
        for inner in node.attribute.iter().filter_map(|attribute| attribute.g.as_deref()).flat_map(|graph| &graph.node)
        {
            let mapping = self.mapping(inner);
            self.diagnostics.record(order::label(inner), &inner.op_type, mapping);
            self.screen_graphs_within(inner);
        }
    }

    /// Does that for a node with hidden inputs, unless it is a branch that given inputs could decide.
    pub(super) fn screen_graphs_that_run(&mut self, node: &'m proto::Node) {
        if node.op_type != "If" || self.setting_is_data(node, 0) {
            self.screen_graphs_within(node);
        }
    }

    /// The origin of the outputs of a node that was not added.
    pub(super) fn output_origin(&self, node: &proto::Node) -> Origin {
        let counted = match &*node.op_type {
            "EyeLike" | "Shape" | "Size" => 0,
            "CastLike" => 1,
            "Bernoulli" | "Multinomial" => return Origin::Data,
            operator if operator.starts_with("Random") => return Origin::Data,
            _ => node.input.len(),
        };
        let of_input = |index: usize| match settings(&node.op_type).contains(&index) {
            // Any other setting becomes a constant once the inputs are given.
            true if self.setting_is_data(node, index) => Origin::Data,
            true => Origin::Constants,
            false => self.input_origin(node, index),
        };
        (0..counted).map(of_input).max().unwrap_or(Origin::Constants)
    }

    fn setting_is_data(&self, node: &proto::Node, index: usize) -> bool {
        match self.input_value(node, index) {
            // An input of any size can be given if it is the setting itself.
            Some(Value::Tensor(tensor)) => self.steps_to(tensor).is_none(),
            Some(Value::Unknown(origin)) => origin == Origin::Data,
            _ => false,
        }
    }

    fn input_origin(&self, node: &proto::Node, index: usize) -> Origin {
        let tensor = match self.input_value(node, index) {
            Some(Value::Tensor(tensor)) => tensor,
            Some(Value::Dequantized(quantized, _)) => quantized.integers,
            Some(Value::Unknown(origin)) => return origin,
            Some(Value::Stored(_)) | None => return Origin::Constants,
        };
        let Some(steps) = self.steps_to(tensor) else { return Origin::Data };
        let sources = steps.into_iter().filter(|step| self.graph.nodes[step.0].op().is_none());
        sources.map(|source| self.source_origin(source)).max().unwrap_or(Origin::Constants)
    }

    /// The tensor behind an input, unless that is weights that nothing has read yet.
    pub(super) fn input_tensor(&self, node: &proto::Node, index: usize) -> Option<TensorId> {
        match self.input_value(node, index)? {
            Value::Tensor(tensor) => Some(tensor),
            Value::Dequantized(quantized, _) => Some(quantized.integers),
            Value::Stored(_) | Value::Unknown(_) => None,
        }
    }

    fn input_value(&self, node: &proto::Node, index: usize) -> Option<Value<'m>> {
        self.values.get(&**node.input.get(index).filter(|name| !name.is_empty())?).copied()
    }
}
