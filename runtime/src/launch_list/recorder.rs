//! Takes down what one layer emits.

use bamako_core::by_value::{self, ByValue};
use bamako_kernels::{
    Layer,
    lowering::{ArgumentValue, Declaration, Emitter, Launch, Resource},
};

use super::{BlockId, LaunchList, Location, RecordedArgument, RecordedLaunch, RecordedStep, Site};

pub(super) struct Recorder<'r, 'a> {
    list: &'r mut LaunchList,
    layer: &'r Layer<'r>,
    site: Site<'r, 'a>,
    /// What the layer has declared, each with its size.
    declared: Vec<(Location, usize)>,
}

impl<'r, 'a> Recorder<'r, 'a> {
    pub fn new(list: &'r mut LaunchList, layer: &'r Layer<'r>, site: Site<'r, 'a>) -> Self {
        Self { list, layer, site, declared: Vec::new() }
    }

    /// Where a resource starts, for the step that is being recorded.
    fn locate(&mut self, resource: Resource) -> Location {
        let step = self.list.steps.len();
        match resource {
            Resource::Operand(index) => {
                let operand = self.layer.operands().nth(index).expect("an operator uses only its own operands");
                self.list.locate(self.site.operands[index], &operand.info, step)
            }
            Resource::Output => self.list.locate(self.site.output, self.layer.output(), step),
            Resource::Declared(index) => {
                let (location, bytes) = self.declared[index];
                if let Location::Block(block) = location {
                    self.list.lifetimes.touch(block, bytes, step);
                }
                location
            }
        }
    }

    fn traffic(&self, value: ArgumentValue) -> usize {
        match value {
            ArgumentValue::Memory { bytes: Some(bytes), .. } => bytes,
            ArgumentValue::Memory { resource: Resource::Declared(index), .. } => self.declared[index].1,
            _ => 0,
        }
    }

    fn argument(&mut self, value: ArgumentValue) -> RecordedArgument {
        match value {
            ArgumentValue::Memory { resource, offset, .. } => {
                RecordedArgument::Memory { location: self.locate(resource), offset }
            }
            ArgumentValue::Struct(value) => RecordedArgument::Struct(bytes_of(value)),
            ArgumentValue::Parameter { key, first_value } => {
                self.list.parameters.push((key.into(), bytes_of(first_value)));
                RecordedArgument::Parameter(self.list.parameters.len() as u32 - 1)
            }
            ArgumentValue::Local { bytes_per_item, .. } => RecordedArgument::Local { bytes_per_item },
        }
    }
}

impl Emitter for Recorder<'_, '_> {
    fn declare(&mut self, declaration: Declaration) {
        self.declared.push(match declaration {
            Declaration::Constant { bytes, fill } => (self.list.weights.store(bytes, fill), bytes),
            Declaration::Scratch { bytes } => {
                (Location::Block(BlockId::Scratch(self.list.layers.len(), self.declared.len())), bytes)
            }
            Declaration::State { bytes } => {
                self.list.state_bytes.push(bytes);
                (Location::State(self.list.state_bytes.len() - 1), bytes)
            }
        });
    }

    fn launch(&mut self, launch: &Launch) {
        let next_program = self.list.programs.len() as u32;
        let program = (launch.source.to_string(), launch.options.into());
        let recorded = RecordedLaunch {
            program: *self.list.programs.entry(program).or_insert(next_program),
            entry: launch.kernel.entry.into(),
            arguments: launch.arguments.iter().map(|argument| self.argument(argument.value)).collect(),
            window: Box::new(launch.kernel.window),
            grouping: launch.kernel.grouping,
            work_group: launch.kernel.work_group,
            batch_modifier: launch.kernel.batch_modifier,
            traffic: launch.arguments.iter().map(|argument| self.traffic(argument.value) as u64).sum(),
        };
        self.list.capabilities |= launch.requires;
        self.list.steps.push(RecordedStep::Launch(recorded));
    }

    fn host(&mut self, operator: &str, version: u32, settings: &[u8]) {
        let operands = self.layer.operands().enumerate();
        let inputs = operands.map(|(index, operand)| (self.locate(Resource::Operand(index)), operand.info)).collect();
        self.locate(Resource::Output);
        let (operator, settings) = (operator.into(), settings.into());
        self.list.steps.push(RecordedStep::Host { operator, version, settings, inputs });
    }
}

fn bytes_of(value: &dyn ByValue) -> Vec<u8> {
    let mut bytes = Vec::new();
    by_value::encode(value, &mut |word| bytes.extend(word));
    bytes
}
