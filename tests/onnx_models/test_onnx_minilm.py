"""A published sentence encoder, against onnxruntime."""

import numpy as np
import pytest
from onnx_helpers import assert_same, session_of

import nd4jpy as nd


@pytest.fixture(scope="module")
def engines():
    hub = pytest.importorskip("huggingface_hub")
    try:
        path = hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", etag_timeout=5)
    except Exception as error:  # the hub's client has many ways to say so
        pytest.skip(f"all-MiniLM-L6-v2 cannot be downloaded: {type(error).__name__}")
    with pytest.importorskip("threadpoolctl").threadpool_limits(1, "blas"):  # its threads crawl on a busy machine
        yield nd.SameDiff.from_onnx(path), session_of(path)


def sentences(batch, length):
    rng = np.random.default_rng(length)
    mask = np.arange(length) < rng.integers(1, length + 1, (batch, 1))
    words = rng.integers(1000, 30000, mask.shape) * mask
    return {"input_ids": words, "attention_mask": mask.astype(np.int64), "token_type_ids": words % 2}


@pytest.mark.parametrize(("batch", "length"), [(1, 1), (1, 12), (3, 37), (8, 128), (1, 512)])
def test_any_batch_and_length_is_within_1e_4(engines, batch, length):
    sd, session = engines
    feeds = sentences(batch, length)
    assert_same(sd.output(feeds).values(), session.run(None, feeds), rtol=0, atol=1e-4)


def test_each_layer_is_eight_products_and_at_most_eight_other_passes(engines, stats):
    sd, feeds = engines[0], sentences(4, 32)
    sd.output(feeds)
    stats.reset()
    sd.output(feeds)
    assert stats.passes <= 6 * 16 + 4 and stats.fallbacks <= 3  # the rest look up the three embeddings
