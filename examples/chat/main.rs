//! Talks with SmolLM2-135M-Instruct, which is built in code from downloaded weights.
//!
//!     cargo run --release --features language --example chat [-- "A QUESTION"]

#[path = "../classify/hub.rs"]
mod hub;
mod llama;

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    time::Instant,
};

use anyhow::{Context as _, Error, Result, ensure};
use bamako::{Context, Network};
use bamako_model::{Options, Precision, Weights};
use clap::{Parser, builder::TypedValueParser};
use tokenizers::Tokenizer;

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const SYSTEM: &str = "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face";
const END_OF_TURN: &str = "<|im_end|>";

/// Talks with SmolLM2-135M-Instruct.
#[derive(Parser)]
struct Arguments {
    /// What to ask. Without it, each line of the standard input is a turn of one conversation.
    question: Option<String>,
    /// The most tokens of one answer.
    #[arg(long, default_value_t = 256)]
    tokens: usize,
    /// The most tokens of the whole conversation.
    #[arg(long, default_value_t = 2048)]
    context: usize,
    /// Computes in fp16.
    #[arg(long)]
    f16: bool,
    /// Quantizes the weights to so many bits.
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(["4", "8"]).map(weights))]
    bits: Option<Weights>,
    /// Continues each line as it is, on its own, and holds no conversation.
    #[arg(long)]
    complete: bool,
    /// A folder with the config.json, tokenizer.json and model.safetensors of another small Llama.
    #[arg(long)]
    model: Option<PathBuf>,
}

fn weights(bits: String) -> Weights {
    if bits == "4" { Weights::Int4 } else { Weights::Int8 }
}

struct Chat {
    network: Network,
    tokenizer: Tokenizer,
    /// The token that ends an answer.
    end: Option<u64>,
    /// The last token of an answer that was cut short, which the network has not read yet.
    unread: Option<u32>,
    /// How many more tokens the cache has room for.
    room: usize,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut chat = Chat::new(&arguments)?;
    let questions: Box<dyn Iterator<Item = io::Result<String>>> = match &arguments.question {
        Some(question) => Box::new([Ok(question.clone())].into_iter()),
        None => Box::new(io::stdin().lines()),
    };
    let mut opening = SYSTEM;
    for question in questions {
        let mut text = question?;
        if arguments.complete {
            chat.network.reset_state()?;
            (chat.unread, chat.room) = (None, arguments.context);
        } else {
            text = format!("{opening}{END_OF_TURN}\n<|im_start|>user\n{text}{END_OF_TURN}\n<|im_start|>assistant\n");
            opening = "";
        }
        chat.answer(&text, arguments.tokens)?;
    }
    Ok(())
}

impl Chat {
    fn new(arguments: &Arguments) -> Result<Self> {
        let file = |name: &str| match &arguments.model {
            Some(folder) => fs::read(folder.join(name)).with_context(|| folder.join(name).display().to_string()),
            None => hub::fetch(MODEL, name),
        };
        let context = Context::new()?;
        let config: serde_json::Value = serde_json::from_slice(&file("config.json")?)?;
        let tokenizer = Tokenizer::from_bytes(file("tokenizer.json")?).map_err(Error::from_boxed)?;
        let graph = llama::build(&config, &file("model.safetensors")?, arguments.context)?;

        let mut options = Options::default();
        options.precision = if arguments.f16 { Precision::F16 } else { Precision::F32 };
        options.weights = arguments.bits.unwrap_or_default();
        let network = graph.compile(&context, &options)?;
        eprintln!("Ready on {}.", context.device().name);
        Ok(Self { network, tokenizer, end: config["eos_token_id"].as_u64(), unread: None, room: arguments.context })
    }

    /// Reads `text`, and prints up to `limit` tokens as they come.
    fn answer(&mut self, text: &str, limit: usize) -> Result<()> {
        let encoded = self.tokenizer.encode(text, false).map_err(Error::from_boxed)?;
        let prompt: Vec<_> = self.unread.take().iter().chain(encoded.get_ids()).copied().collect();
        ensure!(!prompt.is_empty(), "there is no text to continue");
        ensure!(prompt.len() <= self.room, "the conversation is too long; raise --context");
        self.room -= prompt.len();

        let start = Instant::now();
        let mut token = read(&mut self.network, &prompt)?;
        let (prompt_time, start) = (start.elapsed(), Instant::now());
        let (mut words, mut steps) = (self.tokenizer.decode_stream(true), 0);
        while limit > 0 && self.end != Some(token.into()) {
            print!("{}", words.step(token).map_err(Error::from_boxed)?.unwrap_or_default());
            io::stdout().flush()?;
            if steps + 1 == limit || self.room == 0 {
                self.unread = Some(token);
                break;
            }
            token = read(&mut self.network, &[token])?;
            (steps, self.room) = (steps + 1, self.room - 1);
        }
        println!();
        let rate = steps as f64 / start.elapsed().as_secs_f64();
        eprintln!("[{} tokens of prompt in {prompt_time:.1?}, then {steps} at {rate:.1} tokens/s]", prompt.len());
        Ok(())
    }
}

/// Adds tokens to the network's cache, and returns the one that is likeliest to follow.
fn read(network: &mut Network, tokens: &[u32]) -> Result<u32> {
    for chunk in tokens.chunks(llama::CHUNK) {
        let chunk: Vec<_> = chunk.iter().map(|&token| token as i32).collect();
        network.input("tokens")?.set_shape(&[1, chunk.len()])?.write(&chunk)?;
        network.run()?;
    }
    let mut next = [0i32];
    network.output("next")?.read(&mut next)?;
    Ok(next[0] as u32)
}
