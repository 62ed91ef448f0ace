"""The size of a model's errors. Residuals are observed less fitted, on the response's scale, given random effects."""

from typing import Any

import numpy as np

from ..adapters import as_model
from ..errors import FitqError
from ..formula.columns import clean, numbers
from ..model import Model
from .shared.arguments import model_on, refuse_saturated
from .shared.sums import extent
from .shared.vectors import as_series, is_vector


def mse(model: Any, *, new_data: Any = None) -> float:
    """The mean squared residual, weighted by any weights or trials, on the model's rows or on `new_data`.

    >>> import nbfitq as fq
    >>> model = fq.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 6]})
    >>> round(fq.mse(model), 3)
    1.05
    """
    model = model_on(model, new_data)
    return _squares(model) / model.observed.total(model.observed.weights)


def rmse(model: Any, normalized: bool = False, *, new_data: Any = None) -> float:
    """The root of `mse`, in the response's units or, if `normalized`, as a share of the response's range.

    >>> import nbfitq as fq
    >>> model = fq.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 6]})
    >>> round(fq.rmse(model), 3), round(fq.rmse(model, normalized=True), 3)
    (1.025, 0.205)
    >>> round(fq.rmse(model, new_data={"x": [5, 6], "y": [7.5, 6.9]}), 3)
    1.0
    """
    if not isinstance(normalized, bool | np.bool_):
        raise FitqError("normalized must be True or False. Give one model, and any held-out rows as new_data=.")
    model = model_on(model, new_data)
    if not (scale := float(np.ptp(extent(model, model.observed.y))) if normalized else 1.0):
        raise FitqError(f"{model.observed.name!r} is the same in every row, so it has no range to normalise by.")
    return mse(model) ** 0.5 / scale


def rse(model: Any, *, new_data: Any = None) -> float:
    """The residual standard error: the root of the weighted sum of squares over the residual degrees of freedom.

    With weights it is the error of a row of weight 1, as in R's `lm`.

    >>> import nbfitq as fq
    >>> round(fq.rse(fq.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 6]})), 3)
    1.449
    """
    model = model_on(model, new_data)
    refuse_saturated(model, "a residual standard error")
    return (_squares(model) / model.df_resid) ** 0.5


def cv(x: Any, *more: Any, new_data: Any = None) -> float | tuple[float, ...]:
    """The coefficient of variation: a model's RMSE over its mean response, or a vector's sample SD over its mean.

    Missing values are skipped. Several models or vectors give a tuple, with one value each.

    >>> import nbfitq as fq
    >>> fq.cv([2, 4, None, 6])
    0.5
    >>> fq.cv([2, 4, 6], [9, 10, 11])
    (0.5, 0.1)
    """
    found = tuple(
        _cv_of_vector(each, new_data) if is_vector(each) else _cv_of_model(model_on(each, new_data))
        for each in (x, *more)
    )
    return found if more else found[0]


def caic(model: Any) -> float:
    """The conditional AIC, which counts random effects as far as they are not shrunk. Without any, it is the AIC.

    >>> import nbfitq as fq
    >>> data = {"y": [1, 2, 1, 6, 7, 9, 3, 4, 4], "site": list("aaabbbccc")}
    >>> model = fq.fit("y ~ 1 + (1 | site)", data)
    >>> fq.caic(model) < model.aic
    True
    """
    return float(as_model(model).caic)


def _squares(model: Model) -> float:
    observed = model.observed
    return observed.total(observed.weights * (observed.y - model.distribution.mean) ** 2)


def _cv_of_model(model: Model) -> float:
    observed = model.observed
    weight = observed.total(observed.weights)
    mean, size = (observed.total(observed.weights * each) / weight for each in (observed.y, np.abs(observed.y)))
    return _over_mean(rmse(model), mean, size, observed.name)


def _cv_of_vector(x: Any, new_data: Any) -> float:
    if new_data is not None:
        raise FitqError("new_data is for models. Leave it out for a vector.")
    series = as_series(x, "x")
    values, missing = clean(series, name := str(series.name))
    values = values if missing is None else values[~missing]
    if len(values) < 2:
        raise FitqError(f"cv needs at least two values that are not missing, and {name!r} has {len(values)}.")
    if series.dtype.kind == "M":
        raise FitqError(f"{name!r} holds dates, which have no natural zero. Subtract a starting date.")
    values = numbers(values, repr(name), len(values))
    return _over_mean(float(values.std(ddof=1)), float(values.mean()), np.abs(values).mean(), name)


def _over_mean(spread: float, mean: float, size: float, name: str) -> float:
    if abs(mean) <= 1e-10 * size:  # centred data have a mean of zero only to rounding
        raise FitqError(f"The mean of {name!r} is zero, so it has no coefficient of variation. Use its SD or rmse.")
    return spread / mean
