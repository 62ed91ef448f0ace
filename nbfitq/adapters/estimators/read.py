"""`from_estimator`: scikit-learn and glum models, which keep none of their data."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...arrays import Array
from ...engine import one_thread
from ...errors import FitqError
from ...families.power_variance import PowerVariance
from ...frames import as_frame
from ...model import Model
from ...spec import Design, Matrix, Spec, Term
from ..shared.adoption import QUASI, Caveats, adopted, confirmed, with_estimate
from ..shared.auxiliary import Auxiliary
from ..shared.black_box import black_box, predictions_model
from ..shared.dataset import Dataset
from ..shared.encoders import variables_in
from ..shared.families import family_named
from ..shared.reader import PredictorReader, Refusal
from ..shared.response import Response
from .calls import Calls
from .kinds import Kind, final_step, is_glum, kind_of

_NOT_ITS_ROWS = (
    "This estimator is not the best fit to these X and y. Pass the `offset` and `weights` that it was fitted with, "
    "which it does not keep. If these rows are held out, pass in_sample=False. If it did not converge, raise max_iter."
)


def from_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    family: str | None = None,
    weights: Any = None,
    freq_weights: Any = None,
    offset: Any = None,
    hold: Mapping[str, float] | None = None,
    in_sample: bool = True,
) -> Model:
    """A model from a fitted scikit-learn estimator, pipeline or search, or a glum one, and the data it was fitted to.

    X: its features. A frame may have further columns, which residuals can then be binned by.
    y, weights, freq_weights, offset: each one value a row, or the name of a column of X. Give `sample_weight` as
        `weights` if it is trials, exposure or precision, and as `freq_weights` if it counts repeats.
    family: by default binomial for a classifier, that of the estimator's loss, or else gaussian.
    hold: shape parameters that are known, such as `{"p": 1.5}`. The rest are estimated from these rows.
    in_sample: false if the estimator was not fitted to these rows.

    Only a linear model without a penalty has an AIC and can be refitted.

    >>> import nbfitq as fq
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[1], [2], [3], [4]], [1.0, 3.0, 2.0, 6.0]
    >>> fq.from_estimator(LinearRegression().fit(X, y), X, y).coef.round(2).to_dict()
    {'Intercept': -0.5, 'x0': 1.4}
    """
    kind = _kind(estimator, family, hold)
    step, table = final_step(estimator), _table(X, estimator)
    dataset = Dataset(table)
    passed = [each for each in (y, weights, freq_weights, offset) if isinstance(each, str)]
    calls = _calls(estimator, table, passed, by_name=isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas"))
    response, caveats = _response(dataset, dataset.add(y, "y"), kind, step)
    both = dataset.auxiliary(weights, "weights", 1.0), dataset.auxiliary(freq_weights, "freq_weights", 1.0)
    shift = dataset.auxiliary(offset, "offset", 0.0)
    if offset is not None and (table is None or kind.link is None or not is_glum(step)):
        raise FitqError("Only a glum model of a table or dense array takes an offset. Use nbfitq.from_predictions.")

    source = f"{type(step).__module__.partition('.')[0].replace('sklearn', 'scikit-learn')} {type(step).__name__}"
    is_plain = kind.plain and in_sample and table is not None
    if not is_plain:
        cause = (
            "The fit is penalised or tuned"
            if kind.link and not kind.plain
            else f"A {type(step).__name__} is known only by its predictions"
        )
        caveats |= black_box(in_sample, cause, "Judge it on new data, or fit a linear model without a penalty.")
    if isinstance(kind.family, PowerVariance):
        caveats |= QUASI
    how = _how(calls, kind, is_plain, shift, dataset.table) if table is not None else lambda _: calls.predict(X)
    terms = str(getattr(step, "formula", None) or " + ".join(calls.features) or "X").rpartition("~")[2].strip()
    formula = f"{response.name} ~ {terms}" + " + offset" * (offset is not None)
    more = {"hold": kind.hold, "fitted_to_rows": bool(in_sample), "inputs": tuple(calls.features)}
    with one_thread():
        spec = dataset.spec(formula, kind.family, response, both, how, **more)
        if table is None:
            spec = replace(
                spec, reader=Refusal("X was not a table. Call from_estimator on new rows, with in_sample=False.")
            )
        if not spec.predictors:
            return predictions_model(spec, source, caveats)
        return _plain(spec, calls, source, caveats) if is_plain else _restrained(spec, calls, source, caveats)


def _kind(estimator: Any, family: str | None, hold: Mapping[str, float] | None) -> Kind:
    name, step = type(estimator).__name__, final_step(estimator)
    if isinstance(estimator, type) or not hasattr(step, "predict") or not hasattr(step, "get_params"):
        raise FitqError(
            f"A {name} is not a fitted scikit-learn or glum estimator. Pass a statsmodels result as it is, and the "
            "predictions of anything else to nbfitq.from_predictions."
        )
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(step)
    except NotFittedError:
        raise FitqError(f"This {name} has not been fitted. Call its fit method first.") from None
    kind = kind_of(estimator)
    if family is not None and (chosen := family_named(family)) != kind.family:
        kind = Kind(chosen)
    known = kind.hold | kind.family.checked_hold(hold)
    # A quasi-likelihood's dispersion enters no result, but the engine needs a value for it.
    return replace(kind, hold={"phi": 1.0} | known if isinstance(kind.family, PowerVariance) else known)


def _table(X: Any, estimator: Any) -> pd.DataFrame | None:
    """X as a table, unless it is sparse or is not rows of features at all, such as a list of texts."""
    if isinstance(X, pd.DataFrame | Mapping) or (hasattr(X, "to_pandas") and len(X.shape) == 2):
        return as_frame(X)
    if sparse.issparse(X) or np.ndim(X) != 2:
        return None
    names = list(getattr(estimator, "feature_names_in_", ()))
    width = np.shape(X)[1]
    return pd.DataFrame(
        np.array(X), columns=names if len(names) == width else [f"x{k}" for k in range(width)], copy=False
    )


def _calls(estimator: Any, table: pd.DataFrame | None, passed: list[str], by_name: bool) -> Calls:
    """A copy, so that fitting the user's estimator again does not change this model."""
    own = copy.deepcopy(estimator)
    if table is None:
        return Calls(own, (), False)
    columns = [str(label) for label in table.columns]
    if hasattr(own, "feature_names_in_") and not getattr(own, "formula", None):
        return Calls(own, [str(name) for name in own.feature_names_in_], True)
    if is_glum(own) and (used := variables_in(own.term_names_, table)) and by_name:
        return Calls(own, used, True)
    return Calls(own, [name for name in columns if name not in passed], by_name and is_glum(own))


def _response(dataset: Dataset, name: str, kind: Kind, step: Any) -> tuple[Response, Caveats]:
    if not hasattr(step, "classes_"):
        fixed = [
            f"The estimator fixed {each} at {value:g}."
            for each, value in kind.hold.items()
            if each in kind.family.deviance_depends_on
        ]
        return dataset.response(name, kind.family), Caveats(remarks=tuple(fixed))
    other, event = (str(each) for each in step.classes_)
    if (other, event) in (("0", "1"), ("0.0", "1.0")):
        return Response((name,)), Caveats(remarks=(f"The event is {name} = 1.",))
    return Response((name,), (event, other)), Caveats()


def _how(calls: Calls, kind: Kind, is_plain: bool, offset: Auxiliary, table: pd.DataFrame) -> Any:
    """The linear predictor if there are coefficients to read or an offset to keep, and otherwise the means."""
    if kind.link is None or not (is_plain or is_glum(calls.step)):
        return calls.means
    whole = Term("linear predictor", (0,), frozenset(["linear predictor"]), tuple(calls.features))
    names, terms = calls.describe(table) if is_plain else ((whole.name,), (whole,))
    design = Design(Matrix.of(np.empty((0, len(names)))), names, terms)
    return [PredictorReader(design, kind.link, calls.design if is_plain else calls.linear_predictor, [offset])]


def _plain(spec: Spec, calls: Calls, source: str, caveats: Caveats) -> Model:
    model = adopted(spec, calls.coefficients, source, caveats)
    if not np.any(spec.predictors[0].offset):
        few = model.scored(spec.take(slice(1000)))
        confirmed(few, calls.means(few.rows.frame()))
    if not model.problems or model.estimates[0].separated:
        return model
    # These libraries stop at a tolerance on the average row, which in many rows adds up.
    if model.refit(spec).estimates[0].loglik - model.estimates[0].loglik > _slack(spec):
        raise FitqError(_NOT_ITS_ROWS)
    return with_estimate(model, problem="")


def _restrained(spec: Spec, calls: Calls, source: str, caveats: Caveats) -> Model:
    """glum leaves the intercept unpenalised, so its score shows whether the offset and weights were forgotten."""
    model = adopted(spec, np.ones(1), source, caveats)
    if spec.fitted_to_rows and calls.step.fit_intercept:
        observed, link, eta = spec.observed, spec.predictors[0].link, model.estimates[0].eta
        slope: Array = link.slopes(eta)[0] / model.distribution.variance
        score, information = (
            observed.total(slope * (observed.y - link.mean(eta))),
            observed.total(slope * link.slopes(eta)[0]),
        )
        if score**2 / information > 2 * _slack(spec):
            raise FitqError(_NOT_ITS_ROWS)
    return model


def _slack(spec: Spec) -> float:
    return 0.02 + 1e-6 * spec.observed.total(spec.observed.weights)
