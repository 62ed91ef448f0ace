"""How often each test flags a true model, and how often it finds a fault. It prints figures for docs/error-rates.md.

python -m tests.benchmarks.error_rates [--sets 100] [--rows 1000] [--only TEXT] [--seed 1]
"""

import argparse
import warnings
import zlib
from contextlib import suppress

import numpy as np
import pandas as pd

import nbfitq as fq

from .designs import FAULTY, TRUE

ALPHA, TARGET = 0.05, 0.07
OTHERS = ["hoslem_gof", "chisq_gof", "bins", "calibration()"]


def label(design):
    return ", ".join(filter(None, [design.family, design.name]))


def outcomes(design, sets, seed=0, others=True):
    """A row for each data set that could be fitted, and a column for each test: 1 if it rejects, NaN if skipped."""
    stream = zlib.crc32(f"{label(design)} {design.rows}".encode())
    trials = (one_set(design, np.random.default_rng([stream, seed, number]), others) for number in range(sets))
    with warnings.catch_warnings(action="ignore", category=fq.FitqWarning):
        return pd.DataFrame([each for each in trials if each], dtype=float)


def one_set(design, rng, others):
    data = design.data(rng)
    if not data["y"].any():  # there is no model without an event
        return None
    model = fq.fit(design.formula, data, design.family, link=design.fitted_link)
    new = {"new_data": design.data(rng)} if design.held_out else {}
    result = fq.check(model, **design.options, **new)
    tests = [each for each in result.findings if each.p_value >= 0]
    found = {f"{each.check}|{each.part}|{'' if each.searched else each.term}": each.p_value < ALPHA for each in tests}
    found["verdict"] = not result.ok
    found["any test"] = any(each.significant(ALPHA) for each in tests)  # even if tiny
    found["unfitted"] = not model.converged
    if design.finds:
        named = (each for each in tests if (each.check, each.term)[: len(design.finds)] == design.finds)
        found["named"] = any(each.flagged(ALPHA) for each in named)
    elif others and not new:
        found["bins"] = 1 - fq.binned_resid(model).share_inside
        found["calibration()"] = fq.calibration(model).p_value < ALPHA
    for test in (fq.hoslem_gof, fq.chisq_gof) if others and design.family == "binomial" and not new else ():
        with suppress(fq.FitqError):  # a test that does not apply says so, and is not counted
            found[test.__name__] = test(model).p_value < ALPHA
    return found


def rates(frame):
    """Each test's rate among the data sets where it ran. A check that runs once a term or part is pooled over them."""
    kinds = frame.columns.str.partition("|").get_level_values(0)
    return frame.sum().groupby(kinds).sum() / frame.count().groupby(kinds).sum()


def cell(rate, limit=1.0):
    text = "" if np.isnan(rate) else f"{100 * rate:.1f}"
    return f"**{text}**" if round(rate, 9) > limit else text


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*names):
    print_row(*names)
    print_row("---", *["--:"] * (len(names) - 1))


def levels(heading, designs, sets, seed):
    """One row of the table, then each design's tests that exceed the target by more than chance."""
    frames = [outcomes(design, sets or design.sets, seed) for design in designs]
    pooled = rates(pd.concat(frames))
    tests = pooled.drop(["verdict", "any test", "unfitted", *OTHERS], errors="ignore")
    others = (cell(pooled.get(name, np.nan), TARGET) for name in OTHERS)
    sizes, worst = (str(len(frames)), f"{sum(map(len, frames)):,}"), f"{cell(tests.max(), TARGET)} ({tests.idxmax()})"
    print_row(heading, *sizes, cell(pooled["verdict"], TARGET), worst, *others)
    for design, frame in zip(designs, frames, strict=True):
        found = rates(frame)
        for name, rate in found[found > TARGET + np.sqrt(ALPHA * (1 - ALPHA) / len(frame))].items():
            print(f"  {label(design)}, {design.rows:,} rows: {name} is {cell(rate)}% of {len(frame)}", flush=True)


def powers(designs, sets, seed):
    print_head("Fault", "Rows", "Sets", "Check", "named", "±", "verdict", *OTHERS[:2])
    for design in designs:
        frame = outcomes(design, sets or design.sets, seed)
        found = rates(frame)
        error = np.sqrt(found["named"] * (1 - found["named"]) / len(frame))
        cells = [
            cell(found["named"]),
            cell(error),
            *(cell(found.get(name, np.nan)) for name in ["verdict", *OTHERS[:2]]),
        ]
        print_row(label(design), f"{design.rows:,}", f"{len(frame):,}", " of ".join(design.finds), *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, help="data sets for each design, in place of its own number")
    parser.add_argument("--rows", type=float, default=np.inf, help="leave out the designs with more rows")
    parser.add_argument("--only", default="", help="run the designs with this text in their name or heading")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print_head("Models", "Designs", "Sets", "`check` fails", "Its highest test", *OTHERS)
    for heading, designs in {**TRUE, "Power": FAULTY}.items():
        chosen = [each for each in designs if arguments.only in f"{heading} {label(each)}"]
        chosen = [each for each in chosen if each.rows <= arguments.rows]
        if chosen and designs is FAULTY:
            powers(chosen, arguments.sets, arguments.seed)
        elif chosen:
            levels(heading, chosen, arguments.sets, arguments.seed)


if __name__ == "__main__":
    main()
