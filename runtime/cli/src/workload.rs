//! The model or plan that a command works on, with a value for each of its inputs.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};
use bamako::{DataType, DeviceInfo, Plan, TensorInfo, core::plan, kernels::Value};
use bamako_model::{GivenInput, Graph, ImportOptions, Model, Options};

use crate::{
    UsageError,
    arguments::ModelArguments,
    commands::printable,
    files::{self, Array, Input, path_context},
};

pub enum Source {
    Model(Box<Model>),
    Plan(Vec<u8>),
}

pub struct Workload {
    pub source: Source,
    /// The bytes of each input.
    pub inputs: Vec<Vec<u8>>,
    pub seed: Option<u64>,
}

pub type Ports = Vec<(String, TensorInfo)>;

impl Source {
    /// Opens the model with its dynamic dimensions fixed by the inputs, which are returned too.
    pub fn open(arguments: &ModelArguments) -> Result<(Self, Vec<Input>)> {
        let inputs = arguments.inputs.iter().map(|path| Input::read(path).with_context(path_context(path)));
        match inputs.collect::<Result<Vec<_>>>() {
            Ok(inputs) => Ok((Self::open_for(arguments, &inputs)?, inputs)),
            // What the model alone shows comes first: its inputs may be of a type that cannot even be read.
            Err(of_input) => match Self::open_for(arguments, &[]) {
                Err(error) if error.downcast_ref().is_some_and(bamako_model::Error::is_unsupported) => Err(error),
                _ => Err(of_input),
            },
        }
    }

    fn open_for(arguments: &ModelArguments, inputs: &[Input]) -> Result<Self> {
        let path = &arguments.model;
        if is_plan(path).with_context(path_context(path))? {
            ensure!(arguments.cut.is_empty(), UsageError("a plan cannot be cut; give the model that it was made from"));
            ensure!(
                arguments.signature.is_none(),
                UsageError("a plan has no signatures; choose one when compiling it")
            );
            let bytes = files::read(path).with_context(path_context(path))?;
            arguments.sizes.check(&Plan::parse(&bytes).with_context(path_context(path))?)?;
            return Ok(Self::Plan(bytes));
        }
        let given = |input: &Input| match input {
            Input::Array(Array { info, bytes }) => GivenInput::new(*info).with_data(bytes.clone()),
            Input::Photo(_) => GivenInput::default(),
        };
        let mut options = ImportOptions::default();
        arguments.sizes.apply(&mut options)?;
        options.inputs = inputs.iter().map(given).collect();
        options.max_turns = arguments.max_turns;
        options.outputs = arguments.cut.clone();
        (options.max_rows, options.state_ports) = (arguments.max_rows, arguments.state_ports);
        options.max_length = arguments.max_length;
        options.signature.clone_from(&arguments.signature);
        let mut model = Model::open(path, &options).map_err(|error| match error {
            bamako_model::Error::NotAModel(_) => anyhow::Error::from(error).context(path_context(path)()),
            _ => error.into(),
        })?;
        model.set_seed(arguments.seed.unwrap_or_default());
        model.notes().for_each(|note| eprintln!("note: {}", printable(note)));
        Ok(Self::Model(Box::new(model)))
    }

    /// The graph, for a `purpose` that a plan cannot serve.
    pub fn graph(&self, purpose: &str) -> Result<&Graph> {
        match self {
            Self::Model(model) => Ok(model.graph()),
            Self::Plan(_) => bail!("a plan is already compiled for a device; {purpose} needs the TFLite or ONNX file"),
        }
    }

    /// The bytes of a plan for this device. A model's weights are freed as they are packed.
    pub fn into_plan(self, device: &DeviceInfo, options: &Options) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Model(model) => model.into_graph().into_plan_for(device, options)?,
            Self::Plan(bytes) => bytes,
        })
    }

    /// The axes of an output whose lengths each run decides.
    pub fn bounded_axes(&self, output: usize) -> Result<Vec<usize>> {
        let own = |word| match word {
            plan::SizeWord::Length { output: index, axis } if index == output => Some(axis),
            _ => None,
        };
        Ok(match self {
            Self::Model(model) => model.graph().bounded_axes(output).collect(),
            Self::Plan(bytes) => Plan::parse(bytes)?.size_words().filter_map(own).collect(),
        })
    }

    /// The inputs and the outputs.
    pub fn ports(&self) -> Result<[Ports; 2]> {
        Ok(match self {
            Self::Model(model) => {
                let owned = |(name, info): (&str, TensorInfo)| (name.into(), info);
                [model.graph().inputs().map(owned).collect(), model.graph().outputs().map(owned).collect()]
            }
            Self::Plan(bytes) => {
                let (plan, owned) = (Plan::parse(bytes)?, |port: plan::Port| (port.name.into(), port.region.info));
                [plan.inputs().map(owned).collect(), plan.outputs().map(owned).collect()]
            }
        })
    }
}

impl Workload {
    /// Without any `--input`, the inputs are seeded data, or the values that a plan has compiled in.
    pub fn open(arguments: &ModelArguments) -> Result<Self> {
        let (source, given) = Source::open(arguments)?;
        if !given.is_empty() {
            return Self::new(source, given, arguments);
        }
        let ([ports, _], mut random) = (source.ports()?, fastrand::Rng::with_seed(1));
        let mut inputs: Vec<_> = ports.iter().map(|(_, info)| random_input(info, &mut random)).collect();
        if let Source::Plan(bytes) = &source {
            Plan::parse(bytes)?.compiled_inputs().for_each(|input| inputs[input.index] = input.values.into());
        }
        Ok(Self { inputs, source, seed: arguments.seed })
    }

    /// Checks that `given` is what the model takes.
    pub fn new(source: Source, given: Vec<Input>, arguments: &ModelArguments) -> Result<Self> {
        let [ports, _] = source.ports()?;
        if given.len() != ports.len() {
            let list: String = ports.iter().map(|(name, info)| format!("\n  {name}: {info}")).collect();
            bail!("the model takes {} inputs, but {} were given with --input:{list}", ports.len(), given.len());
        }
        let fit = |((input, path), port): ((Input, &Path), &(String, TensorInfo))| {
            input.into_bytes(port, arguments).with_context(path_context(path))
        };
        let paths = arguments.inputs.iter().map(AsRef::as_ref);
        let inputs = given.into_iter().zip(paths).zip(&ports).map(fit).collect::<Result<_>>()?;
        Ok(Self { inputs, source, seed: arguments.seed })
    }

    pub fn input_slices(&self) -> Vec<&[u8]> {
        self.inputs.iter().map(Vec::as_slice).collect()
    }
}

fn is_plan(path: &Path) -> Result<bool> {
    // A pipe cannot be read twice, so it is taken for a model.
    if !path.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    File::open(path)?.take(plan::MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start == plan::MAGIC)
}

/// Wide integers are often indices or masks, for which 0 and 1 are valid.
fn random_input(info: &TensorInfo, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = vec![0; info.packed_bytes()];
    for index in 0..info.elements() {
        let value = match info.data_type() {
            DataType::F32 | DataType::F16 => Value::Float(random.f32() * 2.0 - 1.0),
            DataType::I8 | DataType::U8 => Value::Int(random.u8(..).into()),
            _ => Value::Int(random.bool().into()),
        };
        value.write(info.data_type(), &mut bytes, index);
    }
    bytes
}
