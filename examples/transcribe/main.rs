//! Turns English speech in a WAV file into text, with Whisper tiny.
//!
//!     cargo run --release --features language --example transcribe SPEECH.wav [--f16]

mod front_end;
#[path = "../classify/hub.rs"]
mod hub;
mod sound;
mod whisper;

use std::{fs, path::PathBuf, time::Instant};

use anyhow::{Context as _, Result};
use bamako::Context;
use bamako_model::{Options, Precision};
use clap::Parser;
use front_end::{RATE, SAMPLES};
use whisper::Whisper;

/// Turns English speech into text
#[derive(Parser)]
struct Arguments {
    /// A WAV file of any length, rate and number of channels
    wav: PathBuf,
    /// Computes in half precision
    #[arg(long)]
    f16: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let file = fs::read(&arguments.wav).map_err(Into::into);
    let samples = file.and_then(|file| sound::read(file, RATE)).with_context(|| arguments.wav.display().to_string())?;
    let (context, mut options) = (Context::new()?, Options::default());
    options.precision = if arguments.f16 { Precision::F16 } else { Precision::F32 };
    let mut whisper = Whisper::new(&context, &options)?;

    let (start, mut rest) = (Instant::now(), &samples[..]);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(piece_length(rest));
        println!("{}", whisper.transcribe(piece)?.trim());
    }
    let seconds = samples.len() as f32 / RATE as f32;
    eprintln!("{}: {seconds:.1} s of sound in {:.1?}", context.device().name, start.elapsed());
    Ok(())
}

/// Whisper hears 30 seconds at a time. A longer sound is cut at the quietest moment of the last 5, to spare its words.
fn piece_length(samples: &[f32]) -> usize {
    const MOMENT: usize = RATE / 10;
    if samples.len() <= SAMPLES {
        return samples.len();
    }
    let energy = |start: usize| samples[start..][..MOMENT].iter().map(|sample| sample * sample).sum::<f32>();
    let starts = (SAMPLES - 5 * RATE..SAMPLES).step_by(MOMENT);
    starts.min_by(|&a, &b| energy(a).total_cmp(&energy(b))).map_or(SAMPLES, |start| start + MOMENT / 2)
}
