#!/usr/bin/env python3
"""Compiles each model into one plan with bounded dimensions, and compares it with ONNX Runtime at several sizes."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]
Feeds = Callable[[np.random.Generator], Iterable[dict[str, Array]]]


class Case(NamedTuple):
    options: list[str]
    feeds: Feeds
    # Of the error's norm, over that of the expected output.
    tolerance: float = 1e-4


def sentences(random: np.random.Generator) -> Iterable[dict[str, Array]]:
    for length in (128, 1, 7, 33):
        mask = np.ones((1, length), np.int64)
        mask[0, length - length // 4 :] = 0
        tokens = random.integers(1000, 20000, (1, length))
        yield {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}


def pages(random: np.random.Generator) -> Iterable[dict[str, Array]]:
    for height, width in ((192, 256), (32, 32), (64, 224), (160, 96)):
        # Dark strokes on white, since noise alone gives a map of zeros.
        strokes = random.random((height // 2, width // 2)) < 0.4
        strokes[np.arange(height // 2) % 16 < 8] = False
        page = np.kron(np.where(strokes, -2, 2), np.ones((2, 2)))
        yield {"x": np.broadcast_to(page, (1, 3, height, width)).astype(np.float32)}


def whisper_steps(random: np.random.Generator) -> Iterable[dict[str, Array]]:
    for past in (447, 0, 1, 30):
        feed = {"input_ids": random.integers(0, 50000, (1, 1)), "use_cache_branch": np.array([past > 0])}
        feed["encoder_hidden_states"] = random.standard_normal((1, 1500, 384), np.float32)
        for layer in range(4):
            for side, length in (("decoder", past), ("encoder", 1500)):
                for part in ("key", "value"):
                    cache = random.standard_normal((1, 6, length, 64), np.float32)
                    feed[f"past_key_values.{layer}.{side}.{part}"] = cache
        yield feed


def utterances(random: np.random.Generator) -> Iterable[dict[str, Array]]:
    for length in (64, 5, 23):
        # These scales turn the noise off.
        scales = np.array([0, 1, 0], np.float32)
        yield {"input": random.integers(3, 120, (1, length)), "input_lengths": np.array([length]), "scales": scales}


WHISPER_FRAMES = ["--dim", "encoder_sequence_length / 2=1500", "--dim", "encoder_sequence_length_out=1500"]
CASES = {
    "minilm": Case(["--dim", "sequence_length=..128"], sentences),
    "ppocr": Case(["--dim", "x:2=..192", "--dim", "x:3=..256"], pages),
    "whisper": Case(["--dim", "past_decoder_sequence_length=..447", *WHISPER_FRAMES], whisper_steps),
    "piper": Case(["--dim", "phonemes=..64", "--max-length", "512"], utterances, 1e-3),
}


def errors(bamako: list[str], model: str, case: Case, folder: Path) -> Iterable[float]:
    """The largest error of any output, for each of the case's inputs."""
    plan, session = str(folder / "model.plan"), onnxruntime.InferenceSession(model)
    subprocess.run([*bamako, "compile", model, *case.options, "--output", plan], check=True)
    for feed in case.feeds(np.random.default_rng(0)):
        command = [*bamako, "run", plan, "--output-dir", str(folder)]
        for index, port in enumerate(session.get_inputs()):
            np.save(folder / f"input_{index}.npy", feed[port.name])
            command += ["--input", str(folder / f"input_{index}.npy")]
        subprocess.run(command, check=True)
        outputs = enumerate(session.run(None, feed))
        yield float(np.max([error(np.load(folder / f"output_{index}.npy"), want) for index, want in outputs]))


def error(got: Array, want: Array) -> float:
    if got.shape != want.shape:
        return np.inf
    return float(np.linalg.norm(got - want)) / max(float(np.linalg.norm(want)), 1e-30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="CASE=FILE", help=f"the cases are {', '.join(CASES)}")
    parser.add_argument("--bamako", required=True)
    parser.add_argument("--cache-dir")
    args = parser.parse_args()
    bamako, passed = [args.bamako, *(["--cache-dir", args.cache_dir] if args.cache_dir else [])], True
    for name, model in (entry.split("=", 1) for entry in args.models):
        with tempfile.TemporaryDirectory() as folder:
            found = list(errors(bamako, model, CASES[name], Path(folder)))
        print(f"{name}: relative errors of {', '.join(f'{value:.1e}' for value in found)}", flush=True)
        passed &= all(value <= CASES[name].tolerance for value in found)
    sys.exit(0 if passed else "error: a plan does not match ONNX Runtime")


if __name__ == "__main__":
    main()
