"""Write the frozen pickles and graph names in tests/data: `python tests/compatibility/freeze.py`.

The files stand for what users of a release have on disk, so they are never written again. For another release, give
`PICKLES` and `NAMES` other file names, and test those files as well.
"""

import importlib
import io
import lzma
import pickle
import pickletools
import sys
from pathlib import Path

import numpy as np
from frozen_objects import NAMESPACES, OBJECTS, PICKLES, plain, use_op
from graph_names import current_names, keywords_of, write_names

import nd4jpy as nd

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "samediff"))
op_examples = importlib.import_module("test_registry_gradients")

# Under protocol 5, NumPy writes some arrays in a form that its older versions cannot read.
PROTOCOL = 4


def frozen(value, observe):
    """A pickle, and what its own release makes of it."""
    data = pickletools.optimize(pickle.dumps(value, PROTOCOL))
    for folder in (TESTS.parent, Path(nd.__file__).parent, Path(sys.prefix)):
        assert bytes(folder) not in data, f"the pickle of {value!r} holds the path {folder}"
    return data, plain(observe(pickle.loads(data)))


def public_names():
    for namespace in map(importlib.import_module, NAMESPACES):
        for name in namespace.__all__:
            if getattr(namespace, name) is not nd.ops:  # a module does not pickle
                yield f"{namespace.__name__}.{name}", frozen(getattr(namespace, name), lambda _: None)


def examples_of(cls):
    """Inputs for the op, each with a function that makes the op from them."""
    rng, name = np.random.default_rng(0), cls.__name__
    if name in op_examples.WITHOUT_INPUTS:
        required = {"Linspace": {"from_": 0, "to": 1}, "ExponentialDistribution": {"lambda_": 2}}.get(name, {})
        return [([], lambda: cls(shape=[2, 3], seed=5, **required))]
    cases = [([(3,), (3,)], lambda *x: cls(*x, seed=5))] if name == "Choice" else op_examples.cases_of(cls)

    def draw(shape):
        if name in op_examples.INTEGERS_ONLY:
            return np.asarray(rng.integers(1, 9, shape))
        return np.full(shape, 1 / 3) if name == "Choice" else np.asarray(rng.integers(2, 30, shape) / 32)

    return [([*map(draw, shapes)], build) for shapes, build in cases]


def ops_and_graphs():
    """Every op class, as an object on arrays and as a node of a saved graph."""
    objects, graphs = {}, {}
    for cls in op_examples.BUILT_IN:
        for number, (inputs, build) in enumerate(examples_of(cls)):
            key = f"{cls.family}-{cls.op_name}-{number}"
            op = build(*map(nd.array, inputs))
            assert {f"{name}=..." for name in op.properties} <= set(keywords_of(cls)), key
            objects[key] = frozen(op, use_op)
            if inputs:
                sd = nd.SameDiff()
                feeds = op_examples.feeds(inputs)
                sd.outputs = build(*(sd.placeholder(name, x.shape, x.dtype) for name, x in feeds.items())).outputs
                sd.save(file := io.BytesIO())
                graphs[key] = file.getvalue(), (feeds, sd.output(feeds))
    return objects, graphs


def main():
    op_objects, graphs = ops_and_graphs()
    sections = {
        "names": dict(public_names()),
        "objects": {name: frozen(make(), use) for name, (make, use) in OBJECTS.items()},
        "ops": op_objects,
        "graphs": graphs,
    }
    with open(PICKLES, "xb") as file:
        file.write(lzma.compress(pickle.dumps(sections, PROTOCOL)))
    write_names(current_names())


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
