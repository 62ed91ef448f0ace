"""What an estimator assumes, read from its settings."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...errors import FitqError, listing
from ...families import Family, Link, get_family, get_link
from ..shared.families import power_family
from .boosters import library_of, objective_of
from .wrappers import final_step, is_untuned, members

_POWERS = {"poisson": 1, "gamma": 2}
_QUANTILE_LOSSES = {"absolute_error": "a median", "median": "a median", "quantile": "a quantile"}
_GLUM_LINKS = {"IdentityLink": "identity", "LogLink": "log", "LogitLink": "logit", "CloglogLink": "cloglog"}
_GLUM_POWERS = {
    "NormalDistribution": 0,
    "PoissonDistribution": 1,
    "GammaDistribution": 2,
    "InverseGaussianDistribution": 3,
}
_GLUM_RESTRAINTS = ("lower_bounds", "upper_bounds", "A_ineq", "monotonic_constraints")


@dataclass(frozen=True)
class Kind:
    """`link` is that of a linear predictor. It is `plain` if it was fitted by maximum likelihood and nothing else.

    With a `balance` of p, its loss makes the in-sample residuals add up to nothing once divided by mean^(p - 1).
    """

    family: Family
    hold: dict[str, float] = field(default_factory=dict)
    link: Link | None = None
    plain: bool = False
    balance: float | None = None


def is_glum(step: Any) -> bool:
    return hasattr(step, "linear_predictor") and hasattr(step, "family_instance")


def kind_of(estimator: Any) -> Kind:
    kind = _step_kind(final_step(estimator))
    return replace(kind, plain=kind.plain and is_untuned(estimator))


def _step_kind(step: Any) -> Kind:
    if is_glum(step):
        return _glum_kind(step)
    if hasattr(step, "classes_"):
        _check_classifier(step)
    if library_of(step):
        return _booster_kind(step)
    if hasattr(step, "classes_"):
        return _classifier_kind(step)
    if inner := members(step):
        return _shared_kind([kind_of(each) for each in inner], step)
    return _regressor_kind(step)


def _check_classifier(step: Any) -> None:
    name = type(step).__name__
    if len(step.classes_) != 2 or np.ndim(step.classes_[0]):
        raise FitqError(
            f"This {name} has the classes {listing(step.classes_)}, and nbfitq needs two. Judge one class at a time "
            "with nbfitq.from_predictions."
        )
    if not hasattr(step, "predict_proba"):
        raise FitqError(f"This {name} gives no probabilities. Wrap it in CalibratedClassifierCV.")


def _classifier_kind(step: Any) -> Kind:
    if type(step).__name__ != "LogisticRegression":
        return Kind(get_family("binomial"))
    # scikit-learn has spelt it in each of these ways.
    spellings = {"penalty": None, "C": np.inf, "alpha": 0}
    unpenalised = any(getattr(step, name, "") == value for name, value in spellings.items())
    return Kind(get_family("binomial"), {}, get_link("logit"), unpenalised and step.class_weight is None)


def _booster_kind(step: Any) -> Kind:
    loss, tweedie_power, reweighted = objective_of(step)
    _refuse_quantile(step, [loss])
    if loss == "log_loss" or hasattr(step, "classes_"):
        link = get_link("logit") if loss == "log_loss" else None
        return Kind(get_family("binomial"), {}, link, balance=None if reweighted else 1)
    if loss == "custom":
        return Kind(get_family("gaussian"))
    power = tweedie_power if loss == "tweedie" else _POWERS.get(loss, 0)
    link = get_link("log" if power else "identity")
    return Kind(*power_family(power), link, balance=None if loss == "huber" else max(power, 1))


def _shared_kind(kinds: list[Kind], wrapper: Any) -> Kind:
    """The family that a wrapper's members agree on. A shift of the response leaves only the gaussian."""
    first = kinds[0]
    is_shifted = hasattr(wrapper, "transformer_") and wrapper.transformer_.inverse_transform(np.zeros((1, 1))).any()
    if is_shifted or any((each.family, each.hold) != (first.family, first.hold) for each in kinds):
        return Kind(get_family("gaussian"))
    return Kind(first.family, first.hold)


def _regressor_kind(step: Any) -> Kind:
    name, settings = type(step).__name__, step.get_params(deep=False) if hasattr(step, "get_params") else {}
    if name == "LinearRegression" and np.size(step.coef_) == step.n_features_in_:
        return Kind(get_family("gaussian"), {}, get_link("identity"), not step.positive)
    if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor"):
        power = settings.get("power", 1 if name == "PoissonRegressor" else 2)
        link = settings.get("link", "log")
        link = ("log" if power > 0 else "identity") if link == "auto" else link
        balance = power if link == "log" and step.fit_intercept else None
        return Kind(*power_family(power), get_link(link), step.alpha == 0, balance)
    if name in ("Ridge", "Lasso", "ElasticNet", "RidgeCV", "LassoCV", "ElasticNetCV"):
        return Kind(get_family("gaussian"), {}, get_link("identity"), balance=1 if step.fit_intercept else None)
    losses = [str(settings[each]) for each in ("loss", "criterion", "strategy") if each in settings]
    _refuse_quantile(step, ["quantile"] if name == "QuantileRegressor" else losses)
    power = _POWERS.get(losses[0], 0) if losses else 0
    is_balanced = name.startswith("HistGradientBoosting") or power > 0
    return Kind(*power_family(power), balance=max(power, 1) if is_balanced else None)


def _refuse_quantile(step: Any, losses: list[str]) -> None:
    if target := next((_QUANTILE_LOSSES[loss] for loss in losses if loss in _QUANTILE_LOSSES), None):
        raise FitqError(
            f"This {type(step).__name__} predicts {target}, and nbfitq judges means. Fit it with another loss."
        )


def _glum_kind(step: Any) -> Kind:
    theirs, link = step.family_instance, step.link_instance
    name, link_name = type(theirs).__name__, _GLUM_LINKS.get(type(link).__name__)
    if type(link).__name__ == "TweedieLink":  # mu^(1 - power)
        link_name = {0.5: "sqrt", 2: "inverse", 3: "inverse_squared"}.get(link.power)
    if name == "BinomialDistribution":
        family, hold = get_family("binomial"), dict[str, float]()
    elif name == "NegativeBinomialDistribution":
        family, hold = get_family("nbinom2"), {"phi": 1 / theirs.theta}
    elif name in (*_GLUM_POWERS, "TweedieDistribution"):
        family, hold = power_family(theirs.power if name == "TweedieDistribution" else _GLUM_POWERS[name])
    else:
        link_name = None
    if link_name is None:
        raise FitqError(
            f"nbfitq does not know glum's {name} with its {type(link).__name__}. Pass the model's predictions to "
            "nbfitq.from_predictions."
        )
    penalised = hasattr(step, "alpha_") or step.alpha_search or np.any(step.alpha)
    restrained = any(getattr(step, each, None) is not None for each in _GLUM_RESTRAINTS)
    return Kind(family, hold, get_link(link_name), not penalised and not restrained)
