"""Chemistry: spots grow from a few seeds in the Gray-Scott reaction. Usage: reaction_diffusion.py [STEPS]"""

import sys

import numpy as np

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 600
size, feed, kill = 600, 0.035, 0.062


def laplacian(field):
    """On a periodic grid."""
    return np.roll(field, 1, 0) + np.roll(field, -1, 0) + np.roll(field, 1, 1) + np.roll(field, -1, 1) - 4 * field


rng = np.random.default_rng(0)
u, v = np.ones((size, size)), np.zeros((size, size))
for row, column in rng.integers(0, size - 10, (40, 2)):
    u[row : row + 10, column : column + 10] = 0.5
    v[row : row + 10, column : column + 10] = 0.25

for step in range(1, steps + 1):
    reaction = u * v * v
    u, v = u + 0.16 * laplacian(u) - reaction + feed * (1 - u), v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
    if step % 200 == 0 or step == steps:
        print(f"step {step}: spots cover {np.mean(v > 0.1):.2%} of the dish")
