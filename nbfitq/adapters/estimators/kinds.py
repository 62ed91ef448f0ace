"""What a scikit-learn or glum estimator assumes, read from its settings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...errors import FitqError, listing
from ...families import Family, Link, get_family, get_link
from ..shared.families import power_family

_POWERS = {"poisson": 1, "gamma": 2}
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
    """`link` is that of a linear model. It is `plain` if it was fitted by maximum likelihood and nothing else."""

    family: Family
    hold: dict[str, float] = field(default_factory=dict)
    link: Link | None = None
    plain: bool = False


def final_step(estimator: Any) -> Any:
    """The estimator that makes the predictions, inside any pipelines and searches."""
    while hasattr(estimator, "steps") or hasattr(estimator, "best_estimator_"):
        estimator = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator.best_estimator_
    return estimator


def is_glum(step: Any) -> bool:
    return hasattr(step, "linear_predictor") and hasattr(step, "family_instance")


def kind_of(estimator: Any) -> Kind:
    step = final_step(estimator)
    kind = (
        _glum_kind(step)
        if is_glum(step)
        else _classifier_kind(step)
        if hasattr(step, "classes_")
        else _regressor_kind(step)
    )
    return kind if not kind.plain or _only_prepares(estimator) else Kind(kind.family, kind.hold, kind.link)


def _only_prepares(estimator: Any) -> bool:
    """Whether nothing before the last step saw the response, and so spent parameters that cannot be counted."""
    if not hasattr(estimator, "steps"):
        return estimator is final_step(estimator)
    from sklearn.utils import get_tags

    inner = (
        [each for each in estimator[:-1].get_params().values() if hasattr(each, "fit")] if len(estimator) > 1 else []
    )
    supervised = (
        not hasattr(each, "__sklearn_tags__") or get_tags(each).target_tags.required or hasattr(each, "get_support")
        for each in inner
    )
    return estimator.steps[-1][1] is final_step(estimator) and not any(supervised)


def _classifier_kind(step: Any) -> Kind:
    name = type(step).__name__
    if len(step.classes_) != 2 or np.ndim(step.classes_[0]):
        raise FitqError(
            f"This {name} has the classes {listing(step.classes_)}, and nbfitq needs two. Judge one class at a time "
            "with nbfitq.from_predictions."
        )
    if not hasattr(step, "predict_proba"):
        raise FitqError(f"This {name} gives no probabilities. Wrap it in CalibratedClassifierCV.")
    if name != "LogisticRegression":
        return Kind(get_family("binomial"))
    unpenalised = getattr(step, "penalty", "") is None or np.isinf(step.C)
    return Kind(get_family("binomial"), {}, get_link("logit"), unpenalised and step.class_weight is None)


def _regressor_kind(step: Any) -> Kind:
    name, settings = type(step).__name__, step.get_params(deep=False) if hasattr(step, "get_params") else {}
    if name == "LinearRegression" and np.size(step.coef_) == step.n_features_in_:
        return Kind(get_family("gaussian"), {}, get_link("identity"), not step.positive)
    if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor"):
        power = settings.get("power", 1 if name == "PoissonRegressor" else 2)
        link = settings.get("link", "log")
        link = ("log" if power > 0 else "identity") if link == "auto" else link
        return Kind(*power_family(power), get_link(link), step.alpha == 0)
    if name in ("Ridge", "Lasso", "ElasticNet", "RidgeCV", "LassoCV", "ElasticNetCV"):
        return Kind(get_family("gaussian"), {}, get_link("identity"))
    losses = [str(settings.get(each)).rpartition(":")[2] for each in ("loss", "criterion", "objective")]
    if name == "QuantileRegressor" or {"quantile", "quantileerror"} & set(losses):
        raise FitqError(f"This {name} predicts a quantile, and nbfitq judges means. Fit it with another loss.")
    if "tweedie" in losses:
        return Kind(*power_family(settings.get("tweedie_variance_power") or 1.5))
    return Kind(*power_family(max(_POWERS.get(loss, 0) for loss in losses)))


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
