//! Reads a WAV file as one channel at a given rate.

use std::{
    io::{Cursor, ErrorKind},
    ops::RangeInclusive,
};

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
pub fn read(file: Vec<u8>, rate: usize) -> Result<Vec<f32>> {
    let (samples, own_rate) = decode(file)?;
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
fn decode(file: Vec<u8>) -> Result<(Vec<f32>, u32)> {
    let stream = MediaSourceStream::new(Box::new(Cursor::new(file)), Default::default());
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

#[cfg(test)]
mod tests {
    use super::*;

    const INTEGERS: u16 = 1;
    const FLOATS: u16 = 3;

    /// A tenth of a second of 440 Hz.
    fn tone(rate: u32) -> impl Iterator<Item = f64> {
        (0..rate / 10).map(move |at| (f64::from(at) / f64::from(rate) * 440.0 * std::f64::consts::TAU).sin() / 2.0)
    }

    fn wav(encoding: u16, bits: u16, channels: u16, rate: u32) -> Vec<u8> {
        let bytes = |value: f64| match (encoding, bits) {
            (FLOATS, 32) => (value as f32).to_le_bytes().to_vec(),
            (FLOATS, _) => value.to_le_bytes().to_vec(),
            (_, 8) => vec![(value * 128.0 + 128.5) as u8],
            _ => ((value * 2f64.powi(31)) as i32).to_le_bytes()[4 - usize::from(bits) / 8..].to_vec(),
        };
        let data: Vec<u8> = tone(rate).flat_map(|value| bytes(value).repeat(channels.into())).collect();
        let (frame, length) = (channels * bits / 8, data.len() as u32);
        let pair = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
        let format = [16, pair(encoding, channels), rate, rate * u32::from(frame), pair(frame, bits)];
        let format = format.map(u32::to_le_bytes).concat();
        [b"RIFF", &(36 + length).to_le_bytes()[..], b"WAVEfmt ", &format, b"data", &length.to_le_bytes(), &data]
            .concat()
    }

    #[track_caller]
    fn assert_is_tone(file: Vec<u8>) {
        let samples = read(file, 16_000).unwrap();
        assert!(samples.len().abs_diff(1600) <= 1, "{} samples", samples.len());
        // A resampler blurs the ends, and may be a part of a sample late.
        let errors = samples.iter().zip(tone(16_000)).map(|(&actual, expected)| (f64::from(actual) - expected).abs());
        let worst = errors.take(1400).skip(200).fold(0.0, f64::max);
        assert!(worst < 0.15, "{worst}");
    }

    #[test]
    fn each_usual_format_gives_the_same_sound() {
        assert_is_tone(wav(INTEGERS, 16, 1, 16_000));
        assert_is_tone(wav(INTEGERS, 8, 1, 8_000));
        assert_is_tone(wav(INTEGERS, 24, 2, 44_100));
        assert_is_tone(wav(INTEGERS, 32, 6, 48_000));
        assert_is_tone(wav(FLOATS, 32, 2, 96_000));
        assert_is_tone(wav(FLOATS, 64, 1, 22_050));
    }

    #[test]
    fn a_header_that_was_written_before_the_length_was_known_is_enough() {
        // What ffmpeg and arecord write to a pipe.
        for [whole, data] in [[u32::MAX; 2], [0x8000_0024, 0x8000_0000]] {
            let mut file = wav(INTEGERS, 16, 1, 16_000);
            file[4..8].copy_from_slice(&whole.to_le_bytes());
            file[40..44].copy_from_slice(&data.to_le_bytes());
            assert_is_tone(file);
        }
    }

    #[test]
    fn any_other_file_is_refused_with_its_cause() {
        const MP3: u16 = 0x55;
        let cause = |file: &[u8]| format!("{:#}", read(file.into(), 16_000).unwrap_err());
        assert!(cause(b"ID3 and so on").contains("no WAV file"));
        assert!(cause(&wav(MP3, 16, 1, 16_000)).contains("unsupported wave format"));
        assert!(cause(&wav(INTEGERS, 16, 1, 16_000)[..44]).contains("no sound"));
        assert!(cause(&wav(INTEGERS, 16, 1, 100)).contains("rate of 100"));
    }
}
