"""Whether the responses vary as much as the model says, where that was not estimated from these rows."""

from collections.abc import Iterator

import numpy as np

from ...display.formats import number
from ...display.parts import Text
from ..shared.residuals.pictures import qq_plot
from .advice import adding, refit
from .finding import Finding, Outcome, Skipped
from .moments import YES_OR_NO
from .submodel import Submodel

TINY_RATIO = 1.1


def dispersion(sub: Submodel) -> Iterator[Outcome]:
    if sub.binary:
        yield Skipped("dispersion", YES_OR_NO)
        return
    if sub.scaled and sub.model.in_sample:
        yield Skipped("dispersion", "the model estimates it from these rows")
        return
    test = sub.moments.test("spread", shape=False, widening=sub.estimation_error if sub.family.shapes else 1.0)
    if test is None:
        yield Skipped("dispersion", "the counts are too sparse to show it")
        return
    ratio, name = sub.pearson / sub.df_resid, sub.observed.name
    effect = f"{number(np.exp(abs(np.log(ratio))) ** 0.5, 2)} times too {'narrow' if ratio > 1 else 'wide'}"
    yield Finding(
        "dispersion",
        "",
        test.p_value,
        f"{name} varies {'more' if test.z > 0 else 'less'} than the model allows",
        f"The variance of {name} about its predictions is {number(ratio, 2)} times the model's, so intervals are about "
        f"{effect}.",
        brief=f"variance × {number(ratio, 2)}",
        tiny=bool(ratio < TINY_RATIO if test.z > 0 else ratio > 1 / TINY_RATIO),
        advice=[_mend(sub, test.z > 0)],
        figure=qq_plot(sub.residuals),
    )


def _mend(sub: Submodel, over: bool) -> Text:
    if any(each.name in sub.model.spec.hold for each in sub.family.shapes):
        return refit(sub, "Estimate the dispersion, which was held fixed:")
    if sub.family.shapes and over:
        return Text("The model was surer than these rows allow. Refit it to rows like them.")
    if not over:
        return Text("The intervals are cautious. Look for repeated rows, a cap on the response, or overfitting.")
    if sub.plain_counts:
        return refit(sub, "Let the counts vary more:", family="nbinom2")
    data = "data.assign(row_id=range(len(data)))"
    return refit(sub, "Give each row a random effect of its own:", formula=adding(sub, "(1 | row_id)"), data=data)
