//! The model or plan that a command works on, with a value for each of its inputs.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};
use bamako::{DataType, DeviceInfo, Plan, TensorInfo, core::plan, kernels::Value};
use bamako_model::{GivenInput, Graph, ImportOptions, Model, Options, Shape};

use crate::{
    UsageError,
    arguments::ModelArguments,
    commands::printable,
    files::{self, Array, Input, path_context},
    ports::Port,
    sizes::Sizes,
    stages,
};

pub enum Source {
    Model(Box<Model>),
    Plan(Vec<u8>),
}

pub struct Workload {
    pub source: Source,
    /// The bytes of each input. Seeded data has enough for its bound.
    inputs: Vec<Vec<u8>>,
    /// The shape of each, if the user has given one.
    pub shapes: Vec<Option<Shape>>,
    pub sizes: Sizes,
    pub seed: Option<u64>,
}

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
            ensure!(arguments.frames.frame().is_none(), UsageError("a plan gets its input stage when it is compiled"));
            let bytes = files::read(path).with_context(path_context(path))?;
            let plan = Plan::parse(&bytes).with_context(path_context(path))?;
            ensure!(
                arguments.state.is_empty() && !arguments.cache && !arguments.keep_state
                    || plan.states().next().is_some(),
                UsageError("this plan has no state; give --state, --cache or --keep-state when compiling it")
            );
            let [inputs, outputs] = Port::of_plan(&plan);
            ensure!(
                !arguments.detection.detect || outputs.first().is_some_and(|port| port.name == "detections"),
                UsageError("this plan has no detection stage; give --detect when compiling it")
            );
            arguments.sizes.check(&plan, &inputs)?;
            return Ok(Self::Plan(bytes));
        }
        let given = |input: &Input| match input {
            Input::Array(Array { info, bytes }) => GivenInput::new(*info).with_data(bytes.clone()),
            Input::Photo(_) => GivenInput::default(),
        };
        let mut options = ImportOptions::default();
        arguments.sizes.apply(&mut options);
        options.keep_state = arguments.keep_state;
        (options.state, options.cache) = (arguments.state.clone(), arguments.cache);
        options.inputs = inputs.iter().map(given).collect();
        // A frame and its regions go to the input stage, and not to the model.
        if arguments.frames.adds_regions() {
            options.inputs.pop();
        }
        if let Some((image, _)) = options.inputs.first_mut().zip(arguments.frames.frame()) {
            *image = GivenInput::default();
        }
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
        stages::add_to(&mut model, arguments, inputs)?;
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

    /// The inputs and the outputs.
    pub fn ports(&self) -> Result<[Vec<Port>; 2]> {
        Ok(match self {
            Self::Model(model) => Port::of_graph(model.graph()),
            Self::Plan(bytes) => Port::of_plan(&Plan::parse(bytes)?),
        })
    }

    /// The shape of each input where no array gives it one.
    pub fn input_shapes(&self, sizes: &Sizes) -> Result<Vec<Shape>> {
        if let Self::Model(model) = self {
            return Ok(model.graph().input_shapes());
        }
        let [inputs, _] = self.ports()?;
        let shape = |port: &Port| sizes.shape_of(&port.name).map_or(Ok(port.info.shape()), Shape::new);
        Ok(inputs.iter().map(shape).collect::<Result<_, _>>()?)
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
        let mut inputs: Vec<_> = ports.iter().map(|port| random_input(&port.info, &mut random)).collect();
        if let Source::Plan(bytes) = &source {
            Plan::parse(bytes)?.compiled_inputs().for_each(|input| inputs[input.index] = input.values.into());
        }
        let shapes = ports.iter().map(|port| arguments.sizes.shape_of(&port.name).map(Shape::new).transpose());
        let shapes = shapes.collect::<Result<_, _>>()?;
        Ok(Self { inputs, shapes, source, sizes: arguments.sizes.clone(), seed: arguments.seed })
    }

    /// Checks that `given` is what the model takes.
    pub fn new(source: Source, given: Vec<Input>, arguments: &ModelArguments) -> Result<Self> {
        let ([ports, _], usual) = (source.ports()?, source.input_shapes(&arguments.sizes)?);
        if given.len() != ports.len() {
            let list: String = ports.iter().map(|port| format!("\n  {}: {}", port.name, port.info)).collect();
            bail!("the model takes {} inputs, but {} were given with --input:{list}", ports.len(), given.len());
        }
        let (mut inputs, mut shapes) = (Vec::new(), Vec::new());
        for (index, (input, path)) in given.into_iter().zip(&arguments.inputs).enumerate() {
            let (port, shape) = (&ports[index], input.shape().filter(|shape| ports[index].may_have(shape)));
            let wanted = TensorInfo::new(&shape.unwrap_or(usual[index]), port.info.element())?;
            let wanted = wanted.with_layout(port.info.layout());
            inputs.push(input.into_bytes(&port.name, &wanted, arguments).with_context(path_context(path))?);
            shapes.push(Some(wanted.shape()));
        }
        Ok(Self { inputs, shapes, source, sizes: arguments.sizes.clone(), seed: arguments.seed })
    }

    /// The bytes of each input for a first run of the model's graph.
    pub fn first_inputs(&self, graph: &Graph) -> Result<Vec<&[u8]>> {
        let inputs = graph.inputs().zip(graph.input_shapes()).enumerate();
        inputs.map(|(index, ((name, info), shape))| self.input(index, name, &info, shape)).collect()
    }

    /// The bytes of an input, which the network needs in this shape.
    pub fn input(&self, index: usize, name: &str, info: &TensorInfo, shape: Shape) -> Result<&[u8]> {
        if let Some(given) = self.shapes[index].filter(|&given| given != shape) {
            bail!("the input `{name}` is given as {given}, but the dimensions make it {shape}");
        }
        Ok(&self.inputs[index][..shape.elements() * info.data_type().size()])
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
            DataType::I16 | DataType::U16 => Value::Int(random.u16(..).into()),
            _ => Value::Int(random.bool().into()),
        };
        value.write(info.data_type(), &mut bytes, index);
    }
    bytes
}
