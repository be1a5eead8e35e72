"""The cases. Each builds one node."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from one_node import Axis, OneNode

HEADS, SHARED_HEADS, DEPTH = 4, 2, 16
WIDTH = HEADS * DEPTH
POSITIONS = 40
TOTAL = "past + sequence"


def tables(m: OneNode, width: int = DEPTH) -> list[str]:
    angles = m.random.uniform(-3, 3, (POSITIONS, width // 2)).astype(np.float32)
    return [m.constant(np.cos(angles)), m.constant(np.sin(angles))]


def group_query(m: OneNode, step: str, packed: bool = False, turned: int = 0, **attributes: Any) -> None:
    """`step` says what comes before the new keys, and how many there are."""
    batch: Axis = "batch" if step in ("prompt", "ragged", "buffer") else 1
    if step in ("token", "ragged", "buffer"):
        m.sizes["sequence"] = 1
    past = 0 if step in ("prompt", "empty") else m.sizes["past"]
    m.sizes["past"], total = past, past + m.sizes["sequence"]
    lengths = {"ragged": [total - 3, total], "buffer": [past - 2, past - 4]}.get(step, [total] * m.shape((batch,))[0])

    counts = [HEADS + 2 * SHARED_HEADS] if packed else [HEADS, SHARED_HEADS, SHARED_HEADS]
    inputs = [*(m.floats(batch, "sequence", count * DEPTH) for count in counts), "", ""][:3]
    room: Axis = past if step == "buffer" else "past"
    inputs += ["", ""] if step == "prompt" else [m.floats(batch, SHARED_HEADS, room, DEPTH) for _ in range(2)]
    longest = np.array(max(lengths), np.int32)
    inputs += [m.given(np.array(lengths, np.int32) - 1, batch), (m.constant if step == "buffer" else m.given)(longest)]
    if turned:
        inputs, attributes = inputs + tables(m, turned), attributes | {"do_rotary": 1}
    attributes |= {"num_heads": HEADS, "kv_num_heads": SHARED_HEADS}
    m.node("com.microsoft.GroupQueryAttention", inputs, "y keys values", **attributes)


def padding(m: OneNode, *axes: Axis) -> str:
    """A mask that leaves each query its first key."""
    flags = m.random.integers(0, 2, m.shape(axes)).astype(np.int32)
    flags[..., 0] = 1
    return m.given(flags, *axes)


def multi_head(m: OneNode, kind: str) -> None:
    keys: Axis = "sequence" if kind == "cached" else "source"
    shared = ("batch", HEADS, keys, DEPTH) if kind == "split" else ("batch", keys, WIDTH)
    inputs = [m.floats("batch", "sequence", WIDTH), m.floats(*shared), m.floats(*shared)]
    if kind == "masked":
        inputs += [m.weights(3 * WIDTH), padding(m, "batch", keys), m.floats(1, HEADS, "sequence", keys)]
    if kind == "cached":
        inputs += ["", "", "", *(m.floats("batch", HEADS, "past", DEPTH) for _ in range(2))]
    outputs = "y keys values" if kind == "cached" else "y"
    m.node("com.microsoft.MultiHeadAttention", inputs, outputs, num_heads=HEADS, unidirectional=int(kind == "cached"))


def projecting(m: OneNode, kind: str) -> None:
    widths = [WIDTH, WIDTH, WIDTH // 2 if kind == "ends" else WIDTH]
    inputs = [m.floats(2, "sequence", 12), m.weights(12, sum(widths)), m.weights(sum(widths))]
    match kind:
        case "ends":
            inputs.append(m.integers(1, m.sizes["sequence"], 2))
        case "masked":
            inputs += [padding(m, 2, "sequence"), "", m.floats(2, HEADS, "sequence", "sequence")]
        case "cached":
            inputs += [padding(m, 2, TOTAL), m.floats(2, 2, HEADS, "past", DEPTH)]
    attributes = {"num_heads": HEADS, "qkv_hidden_sizes": widths, "unidirectional": int(kind == "cached")}
    m.node("com.microsoft.Attention", inputs, "y present" if kind == "cached" else "y", **attributes)


def standard_attention(m: OneNode, cached: bool) -> None:
    keys: Axis = "sequence" if cached else "source"
    inputs = [m.floats("batch", HEADS, "sequence", DEPTH)]
    inputs += [m.floats("batch", SHARED_HEADS, keys, DEPTH) for _ in range(2)]
    inputs.append(m.floats("sequence", TOTAL if cached else keys))
    if cached:
        inputs += [m.floats("batch", SHARED_HEADS, "past", DEPTH) for _ in range(2)]
    m.node("Attention", inputs, "y keys values" if cached else "y", is_causal=1)


def rotary(m: OneNode, kind: str, **attributes: Any) -> None:
    x = m.floats("batch", HEADS, "sequence", DEPTH) if kind == "split" else m.floats("batch", "sequence", WIDTH)
    positions = m.integers(0, 20, *([1] if kind == "first" else ["batch", "sequence"]), kind="int64")
    angles = tables(m, attributes.get("rotary_embedding_dim", DEPTH))
    if kind == "standard":
        m.node("RotaryEmbedding", [x, *angles, positions], **attributes)
    else:
        m.node("com.microsoft.RotaryEmbedding", [x, positions, *angles], **attributes)


def rows(m: OneNode, operator: str, tensors: int, vectors: int, outputs: str = "y", **attributes: Any) -> None:
    inputs = [m.floats("batch", "sequence", 12) for _ in range(tensors)] + [m.weights(12) for _ in range(vectors)]
    m.node(operator, inputs, outputs, **attributes)


def embedding(m: OneNode, segments: bool) -> None:
    inputs = [m.integers(0, 30, "batch", "sequence"), m.integers(0, 2, "batch", "sequence") if segments else ""]
    inputs += [m.weights(30, 12), m.weights(POSITIONS, 12), m.weights(2, 12) if segments else ""]
    inputs += [m.weights(12), m.weights(12)]
    if segments:
        inputs.append(m.given((np.arange(m.sizes["sequence"]) < [[2], [4]]).astype(np.int32), "batch", "sequence"))
    m.node("com.microsoft.EmbedLayerNormalization", inputs, "y counts sum")


def product(m: OneNode, left: tuple[Axis, ...], right: tuple[Axis, ...], **attributes: Any) -> None:
    m.node("com.microsoft.FusedMatMul", [m.floats(*left), m.floats(*right)], **attributes)


def gemm(m: OneNode) -> None:
    inputs = [m.floats("sequence", 12), m.weights(7, 12), m.weights(7)]
    m.node("com.microsoft.FusedGemm", inputs, transB=1, activation="LeakyRelu", activation_alpha=0.2)


def convolution(m: OneNode, adds: bool, **attributes: Any) -> None:
    inputs = [m.floats(1, 5, 7, 6), m.weights(6, 5, 3, 3), m.weights(6), *([m.floats(1, 6, 7, 6)] if adds else [])]
    m.node("com.microsoft.FusedConv", inputs, pads=[1, 1, 1, 1], **attributes)


CASES: dict[str, Callable[[OneNode], None]] = {
    "GroupQueryAttention-prompt": partial(group_query, step="prompt"),
    "GroupQueryAttention-empty": partial(group_query, step="empty", turned=DEPTH),
    "GroupQueryAttention-token": partial(group_query, step="token", packed=True, turned=DEPTH),
    "GroupQueryAttention-more": partial(group_query, step="more", turned=DEPTH, rotary_interleaved=1, softcap=2.0),
    "GroupQueryAttention-window": partial(group_query, step="more", local_window_size=3, scale=0.4),
    "GroupQueryAttention-ragged": partial(group_query, step="ragged", turned=DEPTH),
    "GroupQueryAttention-buffer": partial(group_query, step="buffer"),
    **{f"MultiHeadAttention-{kind}": partial(multi_head, kind=kind) for kind in ("masked", "split", "cached")},
    **{f"Attention-{kind}": partial(projecting, kind=kind) for kind in ("ends", "masked", "cached")},
    "Attention-standard": partial(standard_attention, cached=False),
    "Attention-standard-cached": partial(standard_attention, cached=True),
    "RotaryEmbedding-first": partial(rotary, kind="first"),
    "RotaryEmbedding-split": partial(rotary, kind="split", interleaved=1),
    "RotaryEmbedding-part": partial(rotary, kind="part", rotary_embedding_dim=8, num_heads=HEADS),
    "RotaryEmbedding-standard": partial(rotary, kind="standard", num_heads=HEADS),
    "SimplifiedLayerNormalization": lambda m: rows(m, "SimplifiedLayerNormalization", 1, 1, epsilon=0.01),
    "SkipLayerNormalization": lambda m: rows(m, "com.microsoft.SkipLayerNormalization", 2, 3, "y _ _ sum"),
    "SkipLayerNormalization-plain": lambda m: rows(m, "com.microsoft.SkipLayerNormalization", 2, 1, epsilon=0.01),
    "SkipSimplified": lambda m: rows(m, "com.microsoft.SkipSimplifiedLayerNormalization", 2, 2, "y _ _ sum"),
    "EmbedLayerNormalization": partial(embedding, segments=True),
    "EmbedLayerNormalization-plain": partial(embedding, segments=False),
    "BiasGelu": lambda m: rows(m, "com.microsoft.BiasGelu", 1, 1),
    "FastGelu": lambda m: rows(m, "com.microsoft.FastGelu", 1, 1),
    "FastGelu-plain": lambda m: rows(m, "com.microsoft.FastGelu", 1, 0),
    "Gelu": lambda m: rows(m, "com.microsoft.Gelu", 1, 0),
    "QuickGelu": lambda m: rows(m, "com.microsoft.QuickGelu", 1, 0, alpha=1.3),
    "FusedMatMul": lambda m: product(m, (2, 3, "sequence", 8), (2, 3, "source", 8), transB=1, alpha=0.3),
    "FusedMatMul-batch": lambda m: product(m, (8, 3, "sequence"), (8, 3, 6), transA=1, transBatchA=1, transBatchB=1),
    "FusedGemm": gemm,
    "FusedConv": partial(convolution, adds=False, activation="Clip", activation_params=[-0.5, 1.0]),
    "FusedConv-sum": partial(convolution, adds=True, activation="HardSigmoid", activation_params=[0.3, 0.4]),
}
