//! The commands, and the options that they share.

use std::path::PathBuf;

use bamako::{Api, TuningMode};
use bamako_model::{Precision, Weights};
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};

use crate::{
    commands::{Bench, Compile, Devices, Inspect, Profile, Run, Tune, Verify},
    sizes::Sizes,
    stages::{Detection, Frames},
};

/// Runs neural networks on Arm Mali GPUs, and on any other OpenCL or OpenGL ES device.
#[derive(Parser)]
#[command(name = "bamako", version, after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 unsupported model.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Subcommand)]
pub enum Command {
    /// Lists the devices, or why there are none
    Devices(Devices),
    /// Shows a model's inputs, outputs, operators and memory; needs no driver
    Inspect(Inspect),
    /// Runs a model once, and writes its outputs or prints the top classes
    Run(Run),
    /// Times a model: writing its inputs, running it and reading its outputs
    Bench(Bench),
    /// Times each layer on the device
    Profile(Profile),
    /// Searches for each layer's fastest kernel, and writes a tuning file
    Tune(Tune),
    /// Writes a plan, for this device or for a named Mali
    Compile(Compile),
    /// Compares each layer on the device with the host, then the outputs of a whole run, and names the first that diverges
    Verify(Verify),
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Shared options")]
pub struct Settings {
    /// The interface to the GPU: OpenCL, or OpenGL ES 3.1 where that is missing
    #[arg(long, global = true, env = "BAMAKO_API", default_value = "opencl", value_parser = one_of(&[("opencl", Api::OpenCl), ("gles", Api::Gles)]))]
    pub api: Api,
    /// Part of a device's name, or `host` for the slow reference on the CPU
    #[arg(long, global = true, env = "BAMAKO_DEVICE", value_name = "TEXT")]
    pub device: Option<String>,
    /// How float tensors are stored
    #[arg(long, global = true, default_value = "f32", value_parser = one_of(&[("f32", Precision::F32), ("f16", Precision::F16)]))]
    pub precision: Precision,
    /// Keeps this layer in fp32 within an fp16 network; can be repeated
    #[arg(long, global = true, value_name = "LAYER")]
    pub keep_f32: Vec<String>,
    /// Quantizes the large matrices of a float model to this many bits
    #[arg(long, global = true, value_name = "BITS", value_parser = one_of(&[("8", Weights::Int8), ("4", Weights::Int4)]))]
    pub weights: Option<Weights>,
    /// Computes every convolution directly, for smaller weights and less scratch memory
    #[arg(long)]
    pub no_winograd: bool,
    /// Lays weights out so that a plan can share them with another, such as one of the same file's other signatures
    #[arg(long, global = true)]
    pub share_weights: bool,
    /// How hard to search for each layer's fastest kernel [default: none, and normal in `tune`]
    #[arg(long, global = true, value_name = "MODE", value_parser = tuning_modes())]
    pub tune: Option<TuningMode>,
    /// The file that holds what tuning has found
    #[arg(long, global = true, value_name = "FILE")]
    pub tuning: Option<PathBuf>,
    /// Where built programs are kept [default: `bamako` in the user's cache folder]
    #[arg(long, global = true, env = "BAMAKO_CACHE_DIR", value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
    /// Builds every program from its source, and keeps none
    #[arg(long, global = true)]
    pub no_cache: bool,
}

/// A model and what is fed to it.
#[derive(Args)]
pub struct ModelArguments {
    /// A TFLite, ONNX or plan file
    pub model: PathBuf,
    /// A .npy file or a photo for each input, in the model's order
    #[arg(long = "input", value_name = "FILE")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub sizes: Sizes,
    /// A sample input, from which an fp16 network learns which layers to keep in fp32; can be repeated
    #[arg(long, value_name = "FILE")]
    pub calibrate: Vec<PathBuf>,
    /// Takes this signature of a TFLite file, with its own names and order of inputs and outputs
    #[arg(long, value_name = "NAME")]
    pub signature: Option<String>,
    /// Ends the model at this tensor, which becomes an output; can be repeated
    #[arg(long, value_name = "TENSOR")]
    pub cut: Vec<String>,
    /// Gives ONNX's NonMaxSuppression at most N rows, and adds an output that counts the valid ones
    #[arg(long, value_name = "N")]
    pub max_rows: Option<usize>,
    /// The bound of a length that the data decides, where the model gives none
    #[arg(long, value_name = "N")]
    pub max_length: Option<usize>,
    /// Feeds an output to an input of the next run, on the device; can be repeated
    #[arg(long, value_name = "OUTPUT=INPUT", value_parser = state_pair)]
    pub state: Vec<(String, String)>,
    /// Does that for a decoder's present.* outputs and past_key_values.* inputs
    #[arg(long)]
    pub cache: bool,
    /// Makes the state of TFLite's recurrent layers further inputs and outputs
    #[arg(long)]
    pub state_ports: bool,
    /// Keeps that state on the device from run to run instead
    #[arg(long, conflicts_with = "state_ports")]
    pub keep_state: bool,
    /// The most turns of a loop that is decided at run time; needing more is an error [default: 100000]
    #[arg(long, value_name = "N")]
    pub max_turns: Option<usize>,
    /// The seed of random operators [default: 0, or the one that a plan was compiled with]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Subtracted from a photo's values, which are 0 to 255: one number, or one for each channel
    #[arg(long, value_name = "R,G,B", value_delimiter = ',', allow_negative_numbers = true)]
    pub mean: Vec<f32>,
    /// Divides a photo's values after that
    #[arg(long, value_name = "R,G,B", value_delimiter = ',')]
    pub std: Vec<f32>,
    #[command(flatten)]
    pub frames: Frames,
    #[command(flatten)]
    pub detection: Detection,
}

fn state_pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(output, input)| (output.into(), input.into())).ok_or("expected OUTPUT=INPUT")
}

/// Takes one of these names, and gives its value.
pub fn one_of<T: Copy + Send + Sync>(choices: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |name: String| choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1);
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(move |name| value(name).ok_or("unknown"))
}

fn tuning_modes() -> impl TypedValueParser<Value = TuningMode> {
    let modes = || TuningMode::ALL.iter().copied();
    PossibleValuesParser::new(modes().map(TuningMode::name))
        .map(move |name| modes().find(|mode| mode.name() == name).unwrap_or_default())
}
