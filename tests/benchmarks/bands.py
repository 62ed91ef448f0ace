"""How much of the true curve a smooth's 95% band holds, on average over the rows and over simulated data.

python -m tests.benchmarks.bands [SETS]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import nbfitq as fq
from nbfitq.latent.layout import Z95
from nbfitq.model.smooths import band, smooths_of
from tests.simulate import distribution

CURVES = {
    "line": lambda x: 2 * x,
    "slight bend": lambda x: np.exp(x),
    "hump": lambda x: 1.5 * np.sin(np.pi * x),
    "wave": lambda x: np.sin(2 * np.pi * x),
    "plateau": lambda x: np.tanh(8 * (x - 0.4)),
}
DESIGNS = [("gaussian", 60, ""), ("gaussian", 400, " + (1 | g)"), ("binomial", 400, ""), ("nbinom2", 300, "")]


def covered(seed, curve, family, rows, terms):
    """The shares for the band of the centred curve, and for that of the whole predictor."""
    rng = np.random.default_rng(seed)
    x, z, g = rng.random(rows), rng.random(rows), np.arange(rows) % 20
    truth = curve(x) - curve(x).mean()
    eta = 0.3 + truth + 0.5 * np.cos(4 * z) + (0.5 * rng.normal(size=20)[g] if terms else 0)
    table = {"x": x, "z": z, "g": g, "y": distribution(family, eta).sample(rng)}
    model = fq.fit(f"y ~ s(x) + s(z){terms}", table, family)
    values, reach = band(model, smooths_of(model)[0], x[:, None])
    whole = np.sqrt(model.estimate.posterior.variance(model.spec.predictors, {"mu": 1.0}))
    return np.mean(abs(values - truth) < reach), np.mean(abs(model.estimate.etas["mu"] - eta) < Z95 * whole)


def main(sets):
    found = {
        (f"{family}, {rows} rows{terms}", name): np.mean(
            [covered(seed, curve, family, rows, terms) for seed in range(sets)], 0
        )
        for family, rows, terms in DESIGNS
        for name, curve in CURVES.items()
    }
    table = 100 * pd.DataFrame(found, ["curve", "predictor"]).T
    print(table.round(1), table.groupby(level=0).mean().round(1), table.mean().round(1), sep="\n\n")


if __name__ == "__main__":
    warnings.simplefilter("always", fq.FitqWarning)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
