"""Biology: finds the populations in a flow cytometer's events with a mixture. Usage: cell_populations.py [CELLS]"""

import sys

import numpy as np


class Mixture:
    """Normal distributions in two channels, fitted by expectation-maximisation."""

    def __init__(self, centres):
        self.centres = np.array(centres, float)
        self.spreads = np.ones_like(self.centres)
        self.shares = np.full(len(centres), 1 / len(centres))

    def densities(self, x, y):
        return [
            share / (2 * np.pi * sx * sy) * np.exp(-0.5 * (((x - cx) / sx) ** 2 + ((y - cy) / sy) ** 2))
            for share, (cx, cy), (sx, sy) in zip(self.shares, self.centres, self.spreads, strict=True)
        ]

    def improve(self, x, y):
        densities = self.densities(x, y)
        total = sum(densities)
        for k, density in enumerate(densities):
            weight = density / total
            count = weight.sum()
            centre = np.array([np.sum(weight * x), np.sum(weight * y)]) / count
            squares = np.array([np.sum(weight * x**2), np.sum(weight * y**2)]) / count
            self.shares[k], self.centres[k], self.spreads[k] = count / len(x), centre, np.sqrt(squares - centre**2)
        return np.log(total).mean()


cells = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
rng = np.random.default_rng(2)
kind = rng.choice(4, cells, p=[0.45, 0.3, 0.2, 0.05])
cd4 = np.arcsinh(np.array([5.0, 2500, 10, 1500])[kind] * rng.lognormal(0, 0.5, cells) / 5)
cd8 = np.arcsinh(np.array([8.0, 12, 4000, 2000])[kind] * rng.lognormal(0, 0.5, cells) / 5)

mixture = Mixture([(2, 2), (5, 2), (2, 5), (5, 5)])
for _ in range(40):
    likelihood = mixture.improve(cd4, cd8)

print(f"mean log likelihood {likelihood:.4f}")
for name, share in zip(("neither", "CD4", "CD8", "both"), mixture.shares, strict=True):
    print(f"{name:>8}: {share:.1%}")
