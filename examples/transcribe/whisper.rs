//! Whisper as two networks: the spectrogram with the encoder, and a decoder whose cache stays on the device.

use anyhow::{Context as _, Result, anyhow};
use bamako::{Context, Network, Tensor};
use bamako_model::{DataType, Graph, ImportOptions, Layout, Model, Options};
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::{
    front_end::{self, SAMPLES},
    hub,
};

const MODEL: &str = "Xenova/whisper-tiny.en";

/// The steps that the encoder makes of 30 seconds.
const STEPS: usize = 1500;

/// Whisper gives at most so many tokens for one piece of sound.
const MAX_TOKENS: usize = 224;

pub struct Whisper {
    encoder: Network,
    decoder: Network,
    tokenizer: Tokenizer,
    /// The tokens that start a transcript with no timestamps, and the one that ends it.
    prompt: [i64; 2],
    end: i64,
    /// The tokens that are never chosen, and those that are not chosen first.
    banned: Vec<i64>,
    banned_first: Vec<i64>,
}

impl Whisper {
    pub fn new(context: &Context, options: &Options) -> Result<Self> {
        let (mut encoder, mut decoder) = (encoder()?.compile(context, options)?, decoder()?.compile(context, options)?);
        // The one writes where the other reads, so the encoded sound never leaves the device.
        let encoded = Tensor::new(context, *encoder.output(0)?.info())?;
        encoder.bind_output(0, &encoded)?;
        decoder.bind_input("encoder_hidden_states", &encoded)?;

        let tokenizer = Tokenizer::from_bytes(hub::fetch(MODEL, "tokenizer.json")?).map_err(|error| anyhow!(error))?;
        let config: Value = serde_json::from_slice(&hub::fetch(MODEL, "generation_config.json")?)?;
        let token = |name: &str| config[name].as_i64().with_context(|| format!("the model's settings lack `{name}`"));
        let tokens = |name: &str| config[name].as_array().into_iter().flatten().filter_map(Value::as_i64).collect();
        Ok(Self {
            encoder,
            decoder,
            tokenizer,
            prompt: [token("decoder_start_token_id")?, token("no_timestamps_token_id")?],
            end: token("eos_token_id")?,
            banned: tokens("suppress_tokens"),
            banned_first: tokens("begin_suppress_tokens"),
        })
    }

    /// The words in at most 30 seconds of sound.
    pub fn transcribe(&mut self, samples: &[f32]) -> Result<String> {
        let mut padded = samples.to_vec();
        padded.resize(SAMPLES, 0.0);
        self.encoder.input(0)?.write(&padded)?;
        self.encoder.run()?;

        self.decoder.reset_state()?;
        self.prompt.into_iter().try_for_each(|token| self.feed(token))?;
        let mut tokens = Vec::new();
        while tokens.len() < MAX_TOKENS {
            let next = self.likeliest(tokens.is_empty())?;
            if next == self.end {
                break;
            }
            tokens.push(next as u32);
            self.feed(next)?;
        }
        self.tokenizer.decode(&tokens, true).map_err(|error| anyhow!(error))
    }

    /// Adds a token to the decoder's cache, and scores those that may follow it.
    fn feed(&mut self, token: i64) -> bamako::Result<()> {
        self.decoder.input("input_ids")?.write(&[token])?;
        self.decoder.run()
    }

    fn likeliest(&self, is_first: bool) -> Result<i64> {
        let mut logits: Vec<f32> = self.decoder.output("logits")?.to_vec()?;
        // Past the end of the text there are only tokens for languages, tasks and timestamps.
        logits.truncate(self.end as usize + 1);
        for &token in self.banned.iter().chain(self.banned_first.iter().filter(|_| is_first)) {
            if let Some(logit) = logits.get_mut(token as usize) {
                *logit = f32::NEG_INFINITY;
            }
        }
        Ok((0..).zip(logits).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(self.end, |(token, _)| token))
    }
}

fn encoder() -> Result<Graph> {
    let mut graph = Graph::new(Layout::Nchw);
    let samples = graph.input("samples", &[SAMPLES], DataType::F32)?;
    let features = front_end::log_mels(graph.layer("log-mel"), samples)?;

    let mut import = ImportOptions::default();
    import.shapes = vec![("input_features".into(), graph.info(features)?.shape().to_vec())];
    import.outputs = vec!["last_hidden_state".into()];
    let model = Model::parse(hub::fetch(MODEL, "onnx/encoder_model.onnx")?, &import)?;
    let encoded = graph.inline(model.graph(), &[features])?;
    graph.output("encoded", encoded[0])?;
    Ok(graph)
}

/// A run takes one token. The first after a reset also fills the cache with the keys and values of the sound.
fn decoder() -> Result<Model> {
    let mut import = ImportOptions::default();
    import.cache = true;
    import.outputs = vec!["logits".into()];
    import.bounds = vec![("past_decoder_sequence_length".into(), 2 + MAX_TOKENS)];
    import.dimensions =
        vec![("encoder_sequence_length / 2".into(), STEPS), ("encoder_sequence_length_out".into(), STEPS)];
    Ok(Model::parse(hub::fetch(MODEL, "onnx/decoder_model_merged.onnx")?, &import)?)
}
