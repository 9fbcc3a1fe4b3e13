"""Operators that turn text, sound and columns into features."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...._autodiff.numpy_calls.table import rank, values
from ....ops import _functions as f
from ....ops._core.operands import V
from ...allowance import elements_of, reserve
from ..dtypes import dtype_numbered
from .table import choice, imports, single

imports("ai.onnx.ml.Binarizer")(lambda x, *, threshold: x > threshold)


@imports("ai.onnx.ml.ArrayFeatureExtractor")
def extract_features(x: V, indices: V) -> V:
    return f.gather(f.expand_dims(x, 0) if rank(x) == 1 else x, f.reshape(indices, -1), -1)


@imports("MelWeightMatrix", known="bands dft_length sample_rate lowest highest")
def mel_weights(bands: Any, dft_length: Any, sample_rate: Any, lowest: Any, highest: Any, *, output_datatype: int) -> V:
    bands, dft_length, sample_rate, lowest, highest = (
        single(each, "each input") for each in (bands, dft_length, sample_rate, lowest, highest)
    )
    count = dft_length // 2 + 1
    edges = lowest, highest
    fits = sample_rate > 0 and all(0 <= (dft_length + 1) * hertz / sample_rate < count for hertz in edges)
    if min(bands, dft_length) < 0 or not fits:
        raise ValueError(f"{bands} bands over {edges} Hz do not suit a DFT of {dft_length} at {sample_rate} Hz")
    reserve(4 * elements_of((count, bands + 2)))
    low, high = np.log1p(np.divide(edges, 700))  # mels, but for a factor that cancels
    hertz = 700 * np.expm1(low + np.arange(bands + 2) * (high - low) / (bands + 2))
    corners = (dft_length + 1) * hertz // sample_rate
    left, peak, right, bins = corners[:-2], corners[1:-1], corners[2:], np.arange(count)[:, None]
    slopes = np.where(bins < peak, np.maximum(peak - left, 1), np.maximum(right - peak, 1))
    return np.maximum(1 - abs(bins - peak) / slopes, 0).astype(dtype_numbered(output_datatype))


def _grams(pool: Sequence[int], starts: Sequence[int]) -> list[tuple[int, ...]]:
    """The n-grams of a pool in which those of length 1, 2 and so on begin at `starts`."""
    grams = []
    for length, (start, stop) in enumerate(itertools.pairwise([*starts, len(pool)]), 1):
        if not 0 <= start <= stop <= len(pool) or (stop - start) % length:
            raise ValueError(f"the pool's items from {start} to {stop} are not whole n-grams of length {length}")
        grams += [tuple(pool[at : at + length]) for at in range(start, stop, length)]
    return grams


def _counted(tokens: list[int], lengths: Sequence[int], most_skipped: int) -> Counter[tuple[int, ...]]:
    found: Counter[tuple[int, ...]] = Counter()
    for length in lengths:
        widest = 1 if length == 1 else min(most_skipped + 1, (len(tokens) - 1) // (length - 1))
        for step in range(1, widest + 1):
            found.update(zip(*(tokens[place * step :] for place in range(length)), strict=False))
    return found


@imports("TfIdfVectorizer")
def count_grams(
    x: V,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: Sequence[int],
    ngram_indexes: Sequence[int],
    pool_int64s: Sequence[int] = (),
    pool_strings: Sequence[str] = (),
    weights: Sequence[float] = (),
) -> V:
    choice(mode, ("TF", "IDF", "TFIDF"), "mode")
    if pool_strings:
        raise NotImplementedError("with a pool of strings")
    grams = _grams(pool_int64s, ngram_counts)
    if len(grams) != len(ngram_indexes) or min(ngram_indexes, default=-1) < 0:
        raise ValueError(f"ngram_indexes must give a column for each of the pool's {len(grams)} n-grams")
    if not 1 <= min_gram_length <= max_gram_length or max_skip_count < 0:
        raise ValueError(f"n-grams cannot be {min_gram_length} to {max_gram_length} long and skip {max_skip_count}")
    if weights and len(weights) != len(grams):
        raise ValueError(f"there are {len(weights)} weights for {len(grams)} n-grams")
    tokens, places = values(x), {gram: place for place, gram in enumerate(grams)}
    if tokens.ndim > 2:
        raise ValueError(f"expected one or more rows of tokens, not the shape {tokens.shape}")
    rows = np.atleast_2d(tokens).tolist()
    lengths = [length for length in set(map(len, grams)) if min_gram_length <= length <= max_gram_length]
    counts = np.zeros((len(rows), max(ngram_indexes) + 1), np.float32)
    for row, totals in zip(rows, counts, strict=True):
        for gram, count in _counted(row, lengths, max_skip_count).items():
            if (place := places.get(gram)) is not None:
                weight = weights[place] if weights and mode != "TF" else 1
                totals[ngram_indexes[place]] += weight if mode == "IDF" else weight * count
    return counts if tokens.ndim == 2 else counts[0]
