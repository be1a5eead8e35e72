//! One session's provider: it chooses the nodes of each graph, and makes a kernel for each partition of them.

use std::{collections::HashSet, sync::Arc};

use bamako_plugin::{Assignment, Contexts, Engine, Error, Policy, Result, Runner, Settings};

use crate::{
    description::Description,
    grouping::groups,
    host::{Graph, Host, Node},
    kernel::{Kernel, names},
};

/// How ONNX Runtime files this provider's options in a session's configuration.
const OPTION_PREFIX: &str = "ep.bamakoexecutionprovider.";
const NO_FALLBACK: &str = "session.disable_cpu_ep_fallback";
/// Earlier releases give the same name to the fused nodes of different graphs, and then refuse the session.
const FIRST_RELEASE_FOR_SEVERAL_GRAPHS: u32 = 25;
/// In earlier releases, a loop's body can pass for the model.
const FIRST_RELEASE_WITH_PARENTS: u32 = 24;

pub struct Provider {
    engine: Arc<Engine>,
    needs_all: bool,
    release: u32,
    /// What it has asked for last. The host compiles that before it asks about another graph, or else never.
    chosen: Option<Chosen>,
    has_announced: bool,
    has_compiled: bool,
}

struct Chosen {
    assignment: Assignment,
    fixed_inputs: HashSet<usize>,
}

impl Provider {
    pub fn new(host: &Host, contexts: &Contexts, configuration: &[(String, String)]) -> Result<Self> {
        let mut settings = Settings::from_environment()?;
        for (key, value) in configuration {
            key.strip_prefix(OPTION_PREFIX).map_or(Ok(()), |name| settings.set(name, value))?;
        }
        Ok(Self {
            engine: Engine::new(contexts, settings)?.into(),
            needs_all: configuration.iter().any(|(key, value)| key == NO_FALLBACK && value == "1"),
            release: host.minor_version,
            chosen: None,
            has_announced: false,
            has_compiled: false,
        })
    }

    /// The nodes of each partition that it wants.
    pub fn choose_nodes<'a>(&mut self, graph: Graph<'a>) -> Result<Vec<Vec<Node<'a>>>> {
        self.chosen = None;
        let (nodes, is_nested) = (graph.nodes()?, graph.is_nested()?);
        if self.release < FIRST_RELEASE_FOR_SEVERAL_GRAPHS && (is_nested || self.has_compiled) {
            return Ok(Vec::new());
        }
        let Description { graph, outputs, mut fixed_inputs, .. } =
            Description::new(&nodes, graph.opset()?.unwrap_or(0))?;
        if is_nested || self.release < FIRST_RELEASE_WITH_PARENTS {
            // Nothing checks that a loop's values keep their declared shapes.
            fixed_inputs.clear();
        }
        // A provider is expected to take what it supports, but a loop would wait for the device in every turn.
        let small_partitions = self.engine.settings().small_partitions.unwrap_or(!is_nested);
        let policy = Policy { small_partitions, is_nested, needs_all: self.needs_all };
        let assignment = Assignment::new(graph, policy, |graph, taken| Ok(groups(graph, &outputs, taken)))?;
        let wanted =
            assignment.partitions.iter().map(|partition| partition.nodes.iter().map(|&node| nodes[node]).collect());
        let wanted: Vec<_> = wanted.collect();
        if !wanted.is_empty() {
            self.chosen = Some(Chosen { assignment, fixed_inputs });
        } else if !is_nested && !self.has_announced {
            self.announce(&assignment);
        }
        Ok(wanted)
    }

    /// A kernel for each node that the host has made of the chosen partitions.
    pub fn compile(&mut self, fused: &[Node]) -> Result<Vec<Kernel>> {
        let unasked = || Error::Host("ONNX Runtime has fused nodes that were not asked for".into());
        let Chosen { assignment, fixed_inputs } = self.chosen.take().ok_or_else(unasked)?;
        self.announce(&assignment);
        self.has_compiled = true;
        let Assignment { graph, partitions, .. } = &assignment;
        let kernel = |&node: &Node| {
            let outputs = names(node.outputs()?)?;
            let gives = |tensor: &usize| outputs.contains(&graph.tensors[*tensor].name);
            let partition =
                partitions.iter().find(|partition| partition.outputs.iter().any(gives)).ok_or_else(unasked)?;
            let are_fixed = partition.inputs.iter().all(|port| fixed_inputs.contains(&port.tensor));
            Kernel::new(Runner::new(self.engine.clone(), graph.clone(), partition.clone()), graph, node, are_fixed)
        };
        fused.iter().map(kernel).collect()
    }

    fn announce(&mut self, assignment: &Assignment) {
        self.engine.announce(assignment);
        self.has_announced = true;
    }
}
