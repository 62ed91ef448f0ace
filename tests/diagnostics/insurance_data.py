"""Simulated policies, each with its claims over some years."""

import numpy as np
import pandas as pd


def policies(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"x": rng.normal(size=rows), "years": rng.uniform(0.1, 2, rows), "g": rng.integers(3, size=rows)}
    )
    data["claims"] = rng.poisson(data["years"] * np.exp(0.6 * data["x"] - 0.5))
    return data.assign(rate=data["claims"] / data["years"])
