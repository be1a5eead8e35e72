//! Refusing a network that cannot fit [`Options::memory_budget`] before its weights are packed.
//!
//! What a network needs is known exactly only from its plan, which takes as much memory to make. So the budget is first
//! compared with a lower bound that the graph alone gives, then with the weights after each layer, and last with the
//! plan. None of these refuses a network that would fit.

use std::collections::HashSet;

use bamako_kernels::Op;

use crate::{Error, Graph, Options, Precision, graph::Node, passes::weights::Census};

/// Constants count as equal, and so as stored once, if they agree in their size and in this many values.
const SAMPLE_VALUES: usize = 64;

impl Options {
    pub(crate) fn check_budget(&self, at_least: u64) -> Result<(), Error> {
        match self.memory_budget {
            Some(budget) if at_least > budget => Err(Error::OverBudget { at_least, budget }),
            _ => Ok(()),
        }
    }
}

impl Graph {
    /// Fails if the inputs, the outputs and the large constants alone are above the budget.
    pub(crate) fn check_budget(&self, options: &Options) -> Result<(), Error> {
        if options.memory_budget.is_none() {
            return Ok(());
        }
        let ports = self.inputs().chain(self.outputs()).map(|(_, info)| info.packed_bytes() as u64).sum::<u64>();
        let running = self.nodes.iter().zip(self.uses()).filter(|(node, uses)| *uses > 0 && node.info.elements() > 0);
        let census = Census::new(self, options);
        let packed = |node| census.packed_size(self, node).map(|(bytes, print)| (bytes, vec![print as u32]));
        let weights = running.filter_map(|(node, _)| packed(node).or_else(|| self.weights_of(node, options)));
        let distinct: HashSet<_> = weights.collect();
        options.check_budget(ports + distinct.iter().map(|(bytes, _)| bytes).sum::<u64>())
    }

    /// The least size in a plan of a node's filter or table, and a sample of its values.
    fn weights_of(&self, node: &Node, options: &Options) -> Option<(u64, Vec<u32>)> {
        match (node.op()?, &self.operands(node)[..]) {
            (Op::Conv2d(_) | Op::Depthwise(_) | Op::TransposedConv2d(_) | Op::FullyConnected(_), [x, filter, ..]) => {
                let widest = if options.precision == Precision::F16 { 2 } else { x.info.data_type().size() };
                let bytes = filter.info.elements() as u64 * filter.info.data_type().size().min(widest) as u64;
                let first_values = self.known(node.inputs()[1])?.take(SAMPLE_VALUES);
                Some((bytes, first_values.map(|value| value.float().to_bits()).collect()))
            }
            // The buffer is stored as it is, whichever view of it is read.
            (Op::Gather(_), [table, _]) => {
                let data = table.data?;
                Some((data.len() as u64, data.iter().take(SAMPLE_VALUES).map(|&byte| byte.into()).collect()))
            }
            _ => None,
        }
    }
}
