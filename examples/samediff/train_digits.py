"""Train a small convolutional network on scikit-learn's 8 x 8 digits, then save, reload and export it.

    python examples/samediff/train_digits.py [FOLDER]

It needs scikit-learn, onnx and onnxruntime, and writes digits.sd and digits.onnx into FOLDER.
"""

import argparse
from pathlib import Path

import numpy as np

import nd4jpy as nd


def build_network(rng: np.random.Generator) -> nd.SameDiff:
    """Two convolutions, a pooling and a dense layer, from "images" to "logits", with a loss against "labels"."""
    sd = nd.SameDiff()

    def layer(name: str, *shape: int) -> tuple[nd.SDVariable, nd.SDVariable]:
        spread = np.sqrt(2 / np.prod(shape[:-1]))
        weights = sd.var(f"{name}/weights", rng.normal(0, spread, shape), np.float32)
        return weights, sd.zero(f"{name}/bias", shape[-1], np.float32)

    images = sd.placeholder("images", ["batch", 1, 8, 8], np.float32)
    labels = sd.placeholder("labels", ["batch"], np.int64)
    x = sd.relu(sd.conv2d(images, *layer("first", 3, 3, 1, 16), padding="same"))
    x = sd.relu(sd.conv2d(x, *layer("second", 3, 3, 16, 32), padding="same"))
    x = sd.max_pooling2d(x, (2, 2), strides=(2, 2)).reshape(-1, 32 * 4 * 4)
    logits = sd.xw_plus_b(x, *layer("dense", 32 * 4 * 4, 10), name="logits")
    sd.outputs = [logits]
    sd.loss_variables = [sd.loss.sparse_softmax_cross_entropy(labels, logits)]
    return sd


def load_data(rng: np.random.Generator) -> tuple[nd.DataSet, nd.DataSet]:
    """Three quarters of the digits to train on, and the rest."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    unseen, seen = np.split(rng.permutation(len(images)), [len(images) // 4])
    return nd.DataSet(images[seen], digits.target[seen]), nd.DataSet(images[unseen], digits.target[unseen])


def main() -> None:
    """Train, and check that each copy of the network gives the same answers."""
    parser = argparse.ArgumentParser(description="Train a small convolutional network on 8 x 8 digits.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="where the two files go")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    import onnxruntime

    rng = np.random.default_rng(0)
    train, test = load_data(rng)
    sd = build_network(rng)
    sd.fit(train, nd.Adam(0.003), epochs=12, seed=rng, progress=True)
    feeds = {"images": test.features}
    logits = sd.output(feeds)["logits"]
    print(f"accuracy on {len(logits)} unseen images: {np.mean(logits.argmax(1) == test.labels):.1%}")

    sd.save(folder / "digits.sd")
    reloaded = nd.SameDiff.load(folder / "digits.sd")
    np.testing.assert_allclose(reloaded.output(feeds)["logits"], logits, rtol=1e-5, atol=1e-5)
    print(f"saved and reloaded {folder / 'digits.sd'}")

    reloaded.to_onnx(folder / "digits.onnx")
    (exported,) = onnxruntime.InferenceSession(folder / "digits.onnx").run(None, feeds)
    np.testing.assert_allclose(exported, logits, rtol=1e-4, atol=1e-4)
    print(f"onnxruntime agrees with {folder / 'digits.onnx'} to within {np.abs(exported - logits).max():.1e}")


if __name__ == "__main__":
    main()
