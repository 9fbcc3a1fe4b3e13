"""Whole ONNX models, beside onnxruntime: a published sentence encoder, and ResNet-18 with random weights."""

import functools
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..engines import is_installed
from ..options import Options, choose
from ..report import Table
from ..timing import in_own_process, progress, steady_time, timed

Feeds = dict[str, np.ndarray]
Run = Callable[[Feeds], np.ndarray]

# Each row's model, its batch, and the tokens in a sentence or the side of an image.
ROWS = {
    "minilm_8x128": ("minilm", 8, 128),
    "minilm_1x16": ("minilm", 1, 16),
    "minilm_32x32": ("minilm", 32, 32),
    "minilm_2x512": ("minilm", 2, 512),
    "resnet18_1x224": ("resnet18", 1, 224),
    "resnet18_8x224": ("resnet18", 8, 224),
}
TOLERANCE = 1e-4
# A run takes a good part of a second, so the usual time would give only three of them.
_TIME_FACTOR = 8


def _minilm(folder: Path) -> str:
    from huggingface_hub import hf_hub_download

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def _resnet18(folder: Path) -> str:
    """The network as exporters write it, with batch normalisation folded into the convolutions."""
    import onnx
    from onnx import helper

    rng, nodes, weights = np.random.default_rng(0), [], []

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def weight(*shape: int) -> str:
        values = rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape[1:] or shape)))
        weights.append(onnx.numpy_helper.from_array(values, f"w{len(weights)}"))
        return weights[-1].name

    def convolution(x: str, before: int, after: int, side: int, stride: int) -> str:
        return node(
            "Conv", x, weight(after, before, side, side), weight(after), pads=[side // 2] * 4, strides=[stride] * 2
        )

    x = node("MaxPool", node("Relu", convolution("x", 3, 64, 7, 2)), kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for before, after in itertools.pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]):
        stride = after // before
        branch = convolution(node("Relu", convolution(x, before, after, 3, stride)), after, after, 3, 1)
        x = node("Relu", node("Add", branch, x if stride == 1 else convolution(x, before, after, 1, stride)))
    y = node("Gemm", node("Flatten", node("GlobalAveragePool", x)), weight(1000, 512), weight(1000), transB=1)
    images = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 3, 224, 224])
    scores = helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, ["batch", 1000])
    graph, path = helper.make_graph(nodes, "resnet18", [images], [scores], weights), str(folder / "resnet18.onnx")
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def _feeds(model: str, batch: int, size: int) -> Feeds:
    rng = np.random.default_rng(0)
    if model == "resnet18":
        return {"x": rng.standard_normal((batch, 3, size, size), np.float32)}
    words = rng.integers(1000, 30000, (batch, size))
    return {"input_ids": words, "attention_mask": np.ones_like(words), "token_type_ids": np.zeros_like(words)}


def _nd4jpy(path: str, threads: int | None) -> Run:
    import nd4jpy as nd

    sd = nd.SameDiff.from_onnx(path)
    return sd[sd.outputs[0]].eval


def _onnxruntime(path: str, threads: int | None) -> Run:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads or 0
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    return lambda feeds: session.run(None, feeds)[0]


MODELS = {"minilm": _minilm, "resnet18": _resnet18}
ENGINES = {"nd4jpy": _nd4jpy, "onnxruntime": _onnxruntime}


def _measure(engine: str, path: str, row: str, options: Options) -> tuple[np.ndarray, float, float]:
    """The model's result, the time to load it with the engine's imports, and that of a run."""
    progress(f"models: {engine} {row}")
    model, loading = timed(functools.partial(ENGINES[engine], path, options.threads))
    call = functools.partial(model, _feeds(*ROWS[row]))
    return call(), loading, steady_time(call, options.seconds * _TIME_FACTOR)


def _row(name: str, path: str, engines: list[str], options: Options) -> dict[str, Any]:
    measured = {engine: in_own_process(_measure, engine, path, name, options) for engine in engines}
    row: dict[str, Any] = {"model": name, **{f"{engine}, ms": found[2] * 1e3 for engine, found in measured.items()}}
    if len(measured) == 2:
        (ours, _, our_time), (theirs, _, their_time) = measured.values()
        difference = float(np.abs(ours - theirs).max())
        if not difference <= TOLERANCE:
            raise AssertionError(f"{name} differs from onnxruntime by {difference:.3g}")
        row |= {"nd4jpy / onnxruntime": our_time / their_time, "largest difference": difference}
    return row | {f"{engine} load, s": found[1] for engine, found in measured.items()}


def run(options: Options) -> list[Table]:
    """Steady times in float32, with each engine in its own process."""
    names = choose(options.rows, ROWS, "row")
    engines = [name for name in choose(options.engines, ENGINES, "engine") if is_installed(name)]
    rows, notes = [], ["onnxruntime runs with all its graph optimisations. A ratio below 1 means nd4jpy is faster."]
    with tempfile.TemporaryDirectory() as folder:
        for model, chosen in itertools.groupby(names, lambda name: ROWS[name][0]):
            try:
                path = MODELS[model](Path(folder))
            except (ImportError, OSError) as error:
                notes.append(f"{model} is left out, as it could not be had: {type(error).__name__}.")
            else:
                rows += [_row(name, path, engines, options) for name in chosen]
    return [Table("ONNX models", rows or [{"model": "none"}], notes)]
