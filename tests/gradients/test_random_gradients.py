"""Random programs of views, writes, plain buffers, Python numbers and loops, against finite differences."""

import math
import os
import random

import numpy as np
import pytest
from conftest import TINY, tuned
from finite_differences import check_gradients, weighted_loss

import nd4jpy as nd

PROGRAMS = int(os.environ.get("ND4JPY_RANDOM_STEPS", 900)) // 12
X = np.random.default_rng(0).uniform(-1, 1, (4, 4))
TABLE = np.cos(np.arange(16.0)).reshape(4, 4)

# a, b and c are 4 x 4, u and v have 4 elements, and s is a number. i and j are indices.
MATRICES = """
a * b; np.tanh(a) + u; a @ b / 4; a.T; a[::-1]; a[:, ::-1].T; np.asarray(a); np.array(a); a.copy(); np.zeros((4, 4))
np.ones_like(a); TABLE.copy(); np.asfortranarray(a); np.outer(u, v); np.roll(a, i + 1, j % 2); np.where(TABLE > 0, a, b)
np.array([u, v, u * s, TABLE[i]]); np.cumsum(a, 0) / 3; np.diag(u) + a; np.fft.fft(a).imag.copy(); a[[i, j, i, 3]]
np.exp(1j * a).real * b; np.full((4, 4), s); np.linalg.inv(a @ a.T + 3 * np.eye(4)); np.sqrt(a**2 + 1); s * TABLE
np.einsum("ij,kj->ik", a, b) / 4; np.pad(a[1:], ((0, 1), (0, 0))); np.tile(u, (4, 1)); np.hstack([a[:, :1], b[:, 1:]])
nd.checkpoint(lambda m: np.sin(m) * b)(a)
"""
VECTORS = """
a[i]; a[:, j]; a[i, ::-1]; u[::-1]; a.sum(0) / 2; np.zeros(4); TABLE.dot(u) / 2; u * v; np.sin(u) + s; a.T[j]
np.ones(4); np.array([s, 1.0, u[i], a[i, j]]); np.r_[u[1:], s]; a[range(4), [i, j, j, 0]]; np.linspace(0, s, 4)
a.mean(axis=1); u.copy(); np.array([math.cos(each) for each in u])
"""
NUMBERS = """
a[i, j]; float(u[i]); math.sin(s); u @ v / 4; a.mean(); s * u[j]; np.linalg.norm(u + 3) / 6; u.tolist()[i]; 0.5
sum(u) / 4
"""
STATEMENTS = """
a[i] = u; a[:, j] += v; a *= np.cos(b); u[i] = s; u += a[j] / 2; a[i, j] *= s; a[1:] -= b[:-1] / 2; a[...] = b; u[:] = 0
a[TABLE > 0.3] = s; np.multiply(u, v, out=u); np.add.at(u, [i, j, i], v[:3]); np.fill_diagonal(a, u); u.fill(s)
a[[i, j]] = b[:2]; a.flat[i + j] = s; np.copyto(a, u); u[1:] = u[:-1]; str(a), int(s), np.argsort(u); np.tanh(a, a)
a[TABLE < 0] *= b[TABLE < 0]; for k in range(3): u[k + 1] += u[k] * v[k] / 2
"""


def program_for(seed):
    rng = random.Random(seed)

    def pick(choices):
        return rng.choice(choices.strip().replace("\n", "; ").split("; "))

    lines = ["a, b, c, u, v, s = x.copy(), np.zeros((4, 4)), TABLE.copy(), x[0] * 1, np.ones(4), x[1, 2]"]
    for _ in range(12):
        lines.append(f"i, j = {rng.randrange(4)}, {rng.randrange(4)}")
        lines.append(rng.choice(["a, b, c = b, c, a", "u, v = v, u", "a, b = b, a"]))
        target, choices = rng.choice(
            [("c = ", MATRICES), ("v = ", VECTORS), ("s = ", NUMBERS), *[("", STATEMENTS)] * 2]
        )
        lines.append(target + pick(choices))
    return "\n    ".join(["def program(x):", *lines, "return a, b, c, u, v, s"])


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_gradients_agree_with_numpy(seed):
    names = {"np": np, "nd": nd, "math": math, "TABLE": TABLE}
    print(source := program_for(seed))
    exec(source, names)
    with tuned(**[{}, {"small_size": 0}, TINY][seed % 3]):
        check_gradients(weighted_loss(names["program"]), [X])
