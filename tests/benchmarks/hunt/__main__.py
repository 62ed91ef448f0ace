"""Does a fit that says it converged have the highest likelihood known?

    python -m tests.benchmarks.hunt FOLDER [--rscript PATH]

Each model is fitted by Laplace's approximation, as the peers fit it, and again from random starts. With R, lme4 and
glmmTMB fit it too, which takes half an hour; their results are kept in FOLDER, and used again.
"""

import argparse
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import nbfitq as fq
from nbfitq.engine import quietly
from nbfitq.engine.maxima import climb, laplace_objective, usual
from nbfitq.engine.regression import Regression
from nbfitq.engine.search import maximise
from nbfitq.engine.start import fit_fixed

from .cases import cases

STARTS, MARGIN = 6, 0.01


def from_random_starts(model, seed):
    """The highest maximum of searches from SDs, correlations and coefficients that are far from the usual ones."""
    rng, regression, best = np.random.default_rng(seed), Regression.of(model.spec), -np.inf
    fixed = regression.objective()
    base = fit_fixed(fixed, 1e-3)
    spread = np.minimum(np.abs(base.information.diagonal()) ** -0.5 * np.sqrt(model.nobs) / 2, fixed.max_step / 2)
    laplace = regression.layout.terms and laplace_objective(fixed, regression.layout, base.point, False)
    for _ in range(STARTS):
        x = np.clip(base.point.x + np.fmin(spread, 1e9) * rng.normal(size=fixed.size), fixed.lower, fixed.upper)
        if laplace:
            hyper = usual(laplace) * np.exp(rng.normal(0, 0.5, regression.layout.size))
            own = laplace.loading_indices
            x = np.concatenate([x, hyper])
            x[own] = laplace.max_step[own] * rng.normal(size=len(own)) * rng.choice([0.1, 1, 10])
            found = climb(laplace, x)
            found = found and found.converged and maximise(laplace, found.point, 1e-7, information=found.information)
        else:
            found = (point := fixed.evaluate(x, None)) and maximise(fixed, point, 1e-8)
        best = max(best, found.point.value) if found and found.converged else best
    return best


def attempt(number, case):
    row = {"number": number, "name": case.name, "formula": case.formula, "family": case.family, "rows": len(case.table)}
    with warnings.catch_warnings(action="ignore"):
        try:
            model = fq.fit(case.formula, case.table, case.family, integration="laplace", cov="model")
        except fq.FitqError as error:
            return row | {"outcome": "refused", "why": str(error)[:60]}
    if not model.converged or model.why_not("likelihood"):
        return row | {"outcome": "flagged", "why": (*model.problems, "exact")[0][:30], "ours": model.estimate.loglik}
    plain = [replace(each, latent=()) for each in model.spec.predictors]
    nested = fq.Model.fit(replace(model.spec, predictors=tuple(plain)), errors=False).estimate
    with quietly():
        restarts = from_random_starts(model, number)
    known = {"restarts": restarts, "nested": nested.loglik if nested.at_maximum and not nested.exact else np.nan}
    return row | {"outcome": "converged", "ours": model.loglik} | known


def peers(folder, chosen, rscript):
    if rscript:
        in_r = {number: case for number, case in enumerate(chosen) if "spatial" not in case.formula}
        for number, case in in_r.items():
            case.table.to_csv(folder / f"{number}.csv", index=False)
        listed = [(number, case.formula, case.family) for number, case in in_r.items()]
        pd.DataFrame(listed, columns=["number", "formula", "family"]).to_csv(folder / "models.csv", index=False)
        subprocess.run([rscript, Path(__file__).with_name("peers.R"), folder], check=True, stderr=subprocess.DEVNULL)
    columns = ["number", "lme4", "glmmTMB"]
    known = (folder / "peers.txt").exists()
    return pd.read_csv(folder / "peers.txt", sep=r"\s+", names=columns) if known else pd.DataFrame(columns=columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rscript")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    chosen = cases(real=1300, provocative=900)
    theirs = peers(arguments.folder, chosen, arguments.rscript)
    ours = pd.DataFrame(Parallel(n_jobs=-1)(delayed(attempt)(*each) for each in enumerate(chosen)))
    table = ours.merge(theirs, how="left", on="number")
    table.to_csv(arguments.folder / "results.csv", index=False)
    print(table.groupby(["outcome", "why"], dropna=False).size().to_string())
    fits = table.query("outcome == 'converged'")
    others = fits[["restarts", "nested", "lme4", "glmmTMB"]].astype(float)
    leads = others.sub(fits.ours, axis=0)
    print(pd.DataFrame({"fitted": others.count(), "higher": (leads > MARGIN).sum(), "lower": (leads < -MARGIN).sum()}))
    print(f"{(leads.max(axis=1) > MARGIN).sum()} of {len(fits)} converged fits are below the best known:")
    print(fits[["name", "formula", "family"]].join(leads)[leads.max(axis=1) > MARGIN].to_string())


if __name__ == "__main__":
    main()
