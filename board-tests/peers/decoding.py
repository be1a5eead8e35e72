#!/usr/bin/env python3
"""Times the `chat` example beside PyTorch on an NVIDIA GPU, in fp32, and checks that both pick the same tokens.

The model has the sizes of SmolLM2-135M and seeded weights. PyTorch replays one CUDA graph for each token, over a static
cache that is just long enough. Both engines pick the token on the device, and wait for it before the next step.

usage: decoding.py CHAT     (the example's program, from `cargo build --release --features language --example chat`)
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import common
import torch
import torch.nn.functional as F
from run_torch import ABOUT, capture
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

LAYERS, WIDTH, WIDE, HEADS, SHARED_HEADS, DEPTH, WORDS = 30, 576, 1536, 9, 3, 64, 49152
THETA, EPSILON = 100000.0, 1e-5
PROMPT, TOKENS = list(range(1000, 1032)), 256
# The engines take turns. Each turn has several answers, of which the first only warms up.
ROUNDS, ANSWERS = 3, 4

Weights = dict[str, Any]


def seeded_weights() -> Weights:
    torch.manual_seed(0)
    # A small embedding keeps the model from repeating the token that it has just read.
    weights = {"model.embed_tokens": torch.randn(WORDS, WIDTH) * 0.05, "model.norm": torch.rand(WIDTH) + 0.5}
    shared = SHARED_HEADS * DEPTH
    matrices = {"self_attn.q": (WIDTH, WIDTH), "self_attn.k": (shared, WIDTH), "self_attn.v": (shared, WIDTH)}
    matrices |= {"self_attn.o": (WIDTH, WIDTH), "mlp.gate": (WIDE, WIDTH), "mlp.up": (WIDE, WIDTH)}
    for layer in range(LAYERS):
        for name, (rows, depth) in (matrices | {"mlp.down": (WIDTH, WIDE)}).items():
            gain = 0.2 if name == "self_attn.o" else 1.0
            weights[f"model.layers.{layer}.{name}_proj"] = torch.randn(rows, depth) * gain / depth**0.5
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"model.layers.{layer}.{name}"] = torch.rand(WIDTH) + 0.5
    return weights


def write_model(folder: Path, weights: Weights) -> None:
    """The files that `chat` reads. Each word of its tokenizer is that token's number."""
    save_file({f"{name}.weight": values for name, values in weights.items()}, folder / "model.safetensors")
    config = {"model_type": "llama", "num_hidden_layers": LAYERS, "hidden_size": WIDTH, "tie_word_embeddings": True}
    config |= {"num_attention_heads": HEADS, "num_key_value_heads": SHARED_HEADS}
    (folder / "config.json").write_text(json.dumps(config | {"rope_theta": THETA, "rms_norm_eps": EPSILON}))
    tokenizer = Tokenizer(models.WordLevel({str(token): token for token in range(WORDS)}, "0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))


class Decoder:
    """One step of the model as a CUDA graph. It moves its own token and position on."""

    def __init__(self, weights: Weights) -> None:
        self.weights = {name.removeprefix("model."): values.cuda() for name, values in weights.items()}
        self.places = torch.arange(len(PROMPT) + TOKENS, device="cuda")
        angles = torch.outer(self.places.float(), THETA ** -(torch.arange(0, DEPTH, 2, device="cuda") / DEPTH))
        self.cosines, self.sines = angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], 1)
        self.cache = torch.zeros(LAYERS, 2, 1, SHARED_HEADS, len(self.places), DEPTH, device="cuda")
        self.token, self.position = (torch.zeros(1, dtype=torch.int64, device="cuda") for _ in range(2))
        self.graph, _ = capture(self.step)

    def norm(self, x: Any, name: str) -> Any:
        return F.rms_norm(x, [WIDTH], self.weights[name], EPSILON)

    def linear(self, x: Any, name: str) -> Any:
        return F.linear(x, self.weights[f"{name}_proj"])

    def step(self) -> None:
        x = self.weights["embed_tokens"][self.token]
        cosines, sines = self.cosines[self.position], self.sines[self.position]
        mask = torch.where(self.places <= self.position, 0.0, -torch.inf)
        for index, (keys, values) in enumerate(self.cache):
            layer = f"layers.{index}"
            normal = self.norm(x, f"{layer}.input_layernorm")
            q, k, v = (self.linear(normal, f"{layer}.self_attn.{name}").view(1, -1, 1, DEPTH) for name in "qkv")
            q, k = (torch.addcmul(heads * cosines, heads.roll(DEPTH // 2, -1), sines) for heads in (q, k))
            keys.index_copy_(2, self.position, k)
            values.index_copy_(2, self.position, v)
            # The heads that share keys are rows of one product, so that nothing repeats the cache.
            scores = torch.baddbmm(mask, q.view(SHARED_HEADS, -1, DEPTH), keys[0].mT, alpha=DEPTH**-0.5)
            mixed = scores.softmax(-1) @ values[0]
            x = x + self.linear(mixed.view(1, WIDTH), f"{layer}.self_attn.o")
            normal = self.norm(x, f"{layer}.post_attention_layernorm")
            gated = F.silu(self.linear(normal, f"{layer}.mlp.gate")) * self.linear(normal, f"{layer}.mlp.up")
            x = x + self.linear(gated, f"{layer}.mlp.down")
        self.token.copy_(F.linear(self.norm(x, "norm"), self.weights["embed_tokens"]).argmax(-1))
        self.position += 1

    def answer(self) -> tuple[list[int], float]:
        """The tokens behind the prompt, and how many a second came after the first."""
        self.position.zero_()
        for token in PROMPT:
            self.token.fill_(token)
            self.graph.replay()
        tokens, start = [self.token.item()], time.perf_counter()
        for _ in range(TOKENS - 1):
            self.graph.replay()
            tokens.append(self.token.item())
        return tokens, (TOKENS - 1) / (time.perf_counter() - start)


def chat_answers(chat: str, model: Path) -> list[tuple[list[int], float]]:
    lines = (" ".join(map(str, PROMPT)) + "\n") * ANSWERS
    command = [chat, "--model", str(model), "--complete", "--tokens", str(TOKENS)]
    done = subprocess.run(command, input=lines, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"error: {chat} failed: {done.stderr}")
    answers = [[int(word) for word in line.split()] for line in done.stdout.splitlines()]
    return list(zip(answers, map(float, re.findall(r"([\d.]+) tokens/s", done.stderr)), strict=True))


def main(chat: str) -> None:
    weights = seeded_weights()
    decoder, rates = Decoder(weights), dict[str, list[float]](bamako=[], pytorch=[])
    expected = decoder.answer()[0]
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), weights)
        for _ in range(ROUNDS):
            turns = {"bamako": chat_answers(chat, Path(folder)), "pytorch": [decoder.answer() for _ in range(ANSWERS)]}
            for engine, answers in turns.items():
                if [tokens for tokens, _ in answers] != [expected] * ANSWERS:
                    sys.exit(f"error: {engine} picked other tokens")
                rates[engine] += [rate for _, rate in answers[1:]]
    for engine, measured in rates.items():
        spread = {"slowest": round(min(measured)), "fastest": round(max(measured))}
        common.report(engine=engine, tokens_per_second=round(statistics.median(measured)), **spread)
    common.report(**ABOUT, tokens=TOKENS, distinct_tokens=len(set(expected)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
