//! Takes down what one layer emits.

use bamako_core::{
    by_value::{self, ByValue},
    plan::{SizeRole, SizeUse},
    size::{Operation, SizeId},
};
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
    /// The term that is 1 in the runs that these launches are for, and 0 in all others.
    guard: Option<SizeId>,
    /// For an alternative, what the layer itself declared, if their constants are the same.
    beside: Option<&'r [(Location, usize)]>,
}

impl<'r, 'a> Recorder<'r, 'a> {
    pub fn new(list: &'r mut LaunchList, layer: &'r Layer<'r>, site: Site<'r, 'a>, guard: Option<SizeId>) -> Self {
        Self { list, layer, site, declared: Vec::new(), guard, beside: None }
    }

    /// Makes it the recorder of an alternative, which takes its constants from `declared` as far as that reaches.
    pub fn beside(self, declared: &'r [(Location, usize)]) -> Self {
        Self { beside: Some(declared), ..self }
    }

    pub fn into_declared(self) -> Vec<(Location, usize)> {
        self.declared
    }

    /// Notes what in the launch that is being recorded follows from the dimensions.
    fn record_sizes(&mut self, launch: &Launch) {
        let (step, LaunchList { sizes, size_uses, .. }) = (self.list.steps.len(), &mut *self.list);
        for (axis, side) in launch.grid.iter().enumerate() {
            let mut term = sizes.of_size(side);
            if let Some(guard) = self.guard.filter(|_| axis == 0) {
                let items = term.unwrap_or_else(|| sizes.constant(side.planned() as i64));
                term = Some(sizes.apply(Operation::Mul, items, guard));
            }
            size_uses.extend(term.map(|term| SizeUse { term, role: SizeRole::Grid { step, axis } }));
        }
        let mut argument = 0;
        for given in launch.arguments {
            match given.value {
                ArgumentValue::Memory { resource, .. } => {
                    // The offset follows the pointer.
                    argument += 1;
                    let shift = match resource {
                        Resource::Operand(index) => self.site.shifts.get(index),
                        Resource::Output => self.site.shifts.get(self.site.operands.len()),
                        Resource::Declared(_) => None,
                    };
                    let role = SizeRole::Offset { step, argument };
                    size_uses.extend(shift.copied().flatten().map(|term| SizeUse { term, role }));
                }
                ArgumentValue::Struct(value) => {
                    let mut word = 0;
                    by_value::encode_with_sizes(value, &mut |_, size| {
                        let role = SizeRole::Word { step, argument, word };
                        size_uses.extend(size.and_then(|size| sizes.of_size(size)).map(|term| SizeUse { term, role }));
                        word += 1;
                    });
                }
                _ => {}
            }
            argument += 1;
        }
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
            // A layer's cost is that of its bounds.
            _ if self.beside.is_some() => 0,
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
        let earlier = self.beside.and_then(|declared| declared.get(self.declared.len()).copied());
        self.declared.push(match declaration {
            Declaration::Constant { bytes, fill } => {
                let shared = earlier.filter(|&(at, size)| matches!(at, Location::Weights { .. }) && size == bytes);
                shared.unwrap_or_else(|| (self.list.weights.store(bytes, fill), bytes))
            }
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
        self.record_sizes(launch);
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
