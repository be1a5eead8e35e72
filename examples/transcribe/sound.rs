//! Reads a WAV file as one channel at a given rate.

use std::{fs::File, io::ErrorKind, ops::RangeInclusive, path::Path};

use anyhow::{Context, Result, ensure};
use rubato::{
    Async, FixedAsync, Resampler, SincInterpolationParameters, WindowFunction,
    audioadapter_buffers::direct::InterleavedSlice,
};
use symphonia::{
    core::{
        errors::Error,
        formats::{FormatReader, TrackType},
        io::MediaSourceStream,
    },
    default::{formats::WavReader, get_codecs},
};

/// Any other rate is a sign of a damaged header.
const RATES: RangeInclusive<u32> = 1_000..=768_000;

/// The mean of the file's channels, from -1 to 1, at `rate` samples a second.
pub fn read(path: &Path, rate: usize) -> Result<Vec<f32>> {
    let (samples, own_rate) = decode(File::open(path)?)?;
    ensure!(!samples.is_empty(), "it holds no sound");
    ensure!(samples.iter().all(|sample| sample.is_finite()), "it holds samples that are infinite or no numbers");
    ensure!(RATES.contains(&own_rate), "its rate of {own_rate} samples a second is not that of a recording");
    if own_rate as usize == rate {
        return Ok(samples);
    }
    let (ratio, filter) =
        (rate as f64 / f64::from(own_rate), SincInterpolationParameters::new(128, WindowFunction::Hann2));
    let mut resampler = Async::new_sinc(ratio, 1.0, &filter, 4096, 1, FixedAsync::Input)?;
    Ok(resampler.process_all(&InterleavedSlice::new(&samples, 1, samples.len())?, samples.len(), None)?.take_data())
}

/// The mean of the channels, and its rate.
fn decode(file: File) -> Result<(Vec<f32>, u32)> {
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let mut reader = WavReader::try_new(stream, Default::default())
        .context("it is no WAV file that can be read; `ffmpeg -i FILE speech.wav` converts most kinds of sound")?;
    let track = reader.default_track(TrackType::Audio).and_then(|track| track.codec_params.as_ref()?.audio());
    let track = track.context("it holds no sound")?;
    let rate = track.sample_rate.unwrap_or(0);
    let mut decoder = get_codecs().make_audio_decoder(track, &Default::default())?;

    let (mut mono, mut interleaved) = (Vec::new(), Vec::<f32>::new());
    loop {
        let packet = match reader.next_packet() {
            // A recorder that wrote to a pipe, or was stopped, leaves a header that promises more.
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => None,
            packet => packet?,
        };
        let Some(packet) = packet else { return Ok((mono, rate)) };
        let sound = decoder.decode(&packet)?;
        sound.copy_to_vec_interleaved(&mut interleaved);
        let channels = sound.num_planes().max(1);
        mono.extend(interleaved.chunks_exact(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32));
    }
}
