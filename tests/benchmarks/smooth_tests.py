"""How often `anova` rejects a smooth that the truth lacks: `python -m tests.benchmarks.smooth_tests [data sets]`."""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import special

import nbfitq as fq

RESPONSES = {
    "gaussian": lambda rng, eta: rng.normal(eta),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "binomial": lambda rng, eta: rng.binomial(1, special.expit(eta)),
    "gamma": lambda rng, eta: rng.lognormal(eta),  # heavier in the tail than the family allows
}
CASES = [  # the family, the rows, and the terms of the true model and the larger one
    ("gaussian", 50, "z", "z + s(x)"),
    ("gaussian", 200, "z", "s(z)"),
    ("gaussian", 200, "z", "z + te(x, w)"),
    ("poisson", 200, "z + f", "z + f + s(x, by=f)"),
    ("binomial", 300, "z", "z + s(x)"),
    ("gamma", 300, "z", "z + s(x)"),
]


def p_value(family, rows, small, large, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=list("xzw")).assign(f=rng.choice(list("ab"), rows))
    table["y"] = RESPONSES[family](rng, 0.5 + table.z)
    models = (fq.fit(f"y ~ {terms}", table, family) for terms in (small, large))
    return fq.anova(*models).to_frame().p_value.iloc[0]


if __name__ == "__main__":
    warnings.simplefilter("ignore", fq.FitqWarning)
    for case in CASES:
        found = np.array([p_value(*case, seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 600)])
        rates = f"{np.mean(found < 0.05):.1%} at 5%, {np.mean(found < 0.01):.1%} at 1%"
        print(*case, rates, f"{np.isnan(found).sum()} blank", sep=" | ", flush=True)
