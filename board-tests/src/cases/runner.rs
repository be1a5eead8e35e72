//! Running one layer on either back end.

use bamako::{
    Buffer, Context, Function, MemoryKind, Tensor,
    kernels::{Layer, Operand},
};
use bamako_core::{Choice, TensorInfo};

use crate::Outcome;

/// Words that are extreme as an integer or as a float.
const WILD_WORDS: [u32; 8] = [0, 1, u32::MAX, 1 << 31, i32::MAX as u32, 0x7f80_0000, 0xff80_0000, 0x7000_0000];

/// The runs with such words among the parameters, before the run that counts.
const WILD_RUNS: usize = 48;

/// A layer with its tensors' whole buffers.
pub struct Run<'a> {
    pub(super) layer: &'a Layer<'a>,
    pub(super) choice: &'a Choice,
    pub(super) inputs: Vec<Operand<'a>>,
    pub(super) output: Vec<u8>,
    pub(super) wild_parameters: bool,
}

/// A context that cases can run on.
pub trait Runner {
    /// Gives the output's whole buffer afterwards.
    fn run_layer(&self, run: Run) -> Outcome<Vec<u8>>;
}

impl Run<'_> {
    /// The inputs and the output, as `upload` makes them of a description and a buffer.
    fn tensors<T>(&self, upload: impl Fn(TensorInfo, &[u8]) -> Outcome<T>) -> Outcome<(Vec<T>, T)> {
        let inputs = self.inputs.iter().map(|input| upload(input.info, input.data.unwrap_or_default()));
        Ok((inputs.collect::<Outcome<_>>()?, upload(*self.layer.output(), &self.output)?))
    }
}

impl Runner for Context {
    fn run_layer(&self, run: Run) -> Outcome<Vec<u8>> {
        let (inputs, output) = run.tensors(|info, bytes| {
            let buffer = Buffer::new(self, bytes.len(), MemoryKind::Buffer)?;
            buffer.map()?.copy_from_slice(bytes);
            Ok(Tensor::in_buffer(&buffer, info)?)
        })?;
        let mut function = Function::from_layer(self, run.layer, Some(run.choice))?;
        let run_once = |function: &mut Function| function.run(&inputs.iter().collect::<Vec<_>>(), &output);
        if run.wild_parameters {
            with_wild_parameters(&mut function, run_once)?;
        }
        run_once(&mut function)?;
        Ok(output.buffer().map()?.to_vec())
    }
}

impl Runner for bamako_gles::Context {
    fn run_layer(&self, run: Run) -> Outcome<Vec<u8>> {
        let (inputs, output) = run.tensors(|info, bytes| {
            let whole = bamako_gles::Tensor::from_values(self, &[bytes.len()], bytes)?;
            Ok(whole.view(info)?)
        })?;
        let mut function = bamako_gles::Function::from_layer(self, run.layer, Some(run.choice))?;
        function.run(&inputs.iter().collect::<Vec<_>>(), &output)?;
        Ok(output.buffer().map()?.to_vec())
    }
}

/// Runs the function with some words of each parameter spoilt, and then restores them.
fn with_wild_parameters(function: &mut Function, run: impl Fn(&mut Function) -> bamako::Result<()>) -> Outcome<()> {
    let parameters: Vec<_> = function.parameters().map(|(name, value)| (name.to_owned(), value.to_vec())).collect();
    assert!(!parameters.is_empty(), "the case has no parameter");
    let mut random = fastrand::Rng::with_seed(0);
    for (name, value) in parameters {
        for _ in 0..WILD_RUNS {
            let spoil = |word: &[u8; 4]| {
                WILD_WORDS.get(random.usize(..4 * WILD_WORDS.len())).map_or(*word, |wild| wild.to_le_bytes())
            };
            function.set_parameter(&name, &value.as_chunks().0.iter().flat_map(spoil).collect::<Vec<_>>())?;
            run(function)?;
        }
        function.set_parameter(&name, &value)?;
    }
    Ok(())
}
