#!/usr/bin/env python3
"""Prints ONNX Runtime's transcript of a mono 16-bit WAV file of up to 30 seconds, as `transcribe` should give it."""

import argparse
import json
import wave
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]
RATE, FRAME, HOP, BANDS = 16_000, 400, 160, 80
MAX_TOKENS = 224


def read_sound(path: Path) -> Array:
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
        length = len(samples) * RATE // file.getframerate()
    return np.asarray(np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples))


def mel_filters() -> Array:
    """Slaney's scale is linear up to 15 mels, which is 1 kHz. Each filter has an area of 1."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, BANDS + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    triangles = (corners[band : band + 3] for band in range(BANDS))
    return np.array([np.interp(hertz, it, [0, 2 / (it[2] - it[0]), 0]) for it in triangles])


def log_mels(samples: Array) -> Array:
    padded = np.pad(np.pad(samples, (0, 30 * RATE - len(samples))), FRAME // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, FRAME)[::HOP][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(FRAME + 1)[:-1])) ** 2
    logs = np.log10(np.maximum(mel_filters() @ power.T, 1e-10))
    return np.asarray((np.maximum(logs, logs.max() - 8)[None] + 4) / 4, np.float32)


def greedy_tokens(folder: Path, features: Array) -> list[int]:
    config = json.loads((folder / "generation_config.json").read_text())
    encoder = onnxruntime.InferenceSession(folder / "onnx/encoder_model.onnx")
    decoder = onnxruntime.InferenceSession(folder / "onnx/decoder_model_merged.onnx")
    cache = [port.name for port in decoder.get_inputs() if port.name.startswith("past_key_values")]
    inputs: dict[str, Array] = {name: np.zeros((1, 6, 0, 64), np.float32) for name in cache}
    (inputs["encoder_hidden_states"],) = encoder.run(["last_hidden_state"], {"input_features": features})
    new, end = [config["decoder_start_token_id"], config["no_timestamps_token_id"]], config["eos_token_id"]
    tokens: list[int] = []
    while len(tokens) < MAX_TOKENS:
        inputs |= {"input_ids": np.array([new]), "use_cache_branch": np.array([bool(tokens)])}
        # Only the first run gives the keys and values of the sound.
        renewed = [name for name in cache if "decoder" in name or not tokens]
        logits, *present = decoder.run(
            ["logits"] + [it.replace("past_key_values", "present") for it in renewed], inputs
        )
        inputs |= dict(zip(renewed, present, strict=True))
        logits[0, -1, config["suppress_tokens"] + ([] if tokens else config["begin_suppress_tokens"])] = -np.inf
        new = [int(logits[0, -1, : end + 1].argmax())]
        if new == [end]:
            break
        tokens += new
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder that `transcribe` has downloaded Whisper into")
    parser.add_argument("wav", type=Path)
    args = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)
    vocabulary = json.loads((args.model / "tokenizer.json").read_text())["model"]["vocab"]
    pieces = {token: piece for piece, token in vocabulary.items()}
    text = "".join(pieces[token] for token in greedy_tokens(args.model, log_mels(read_sound(args.wav))))
    # In ASCII text, only the space is spelled as another letter.
    print(text.replace("\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}", " ").strip())


if __name__ == "__main__":
    main()
