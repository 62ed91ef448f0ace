"""XGBoost and LightGBM, as estimators or as their own Boosters."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import FitqError
from ...families import Link

# Other objectives predict a score, a rank or a time, which is no mean. LightGBM's names are its canonical ones.
_LOSSES = {
    "squared_error": ("reg:squarederror", "reg:linear", "regression"),
    "huber": ("reg:pseudohubererror", "huber", "fair"),
    "poisson": ("count:poisson", "poisson"),
    "gamma": ("reg:gamma", "gamma"),
    "tweedie": ("reg:tweedie", "tweedie"),
    "log_loss": ("binary:logistic", "reg:logistic", "binary", "cross_entropy"),
    "absolute_error": ("reg:absoluteerror", "regression_l1", "mape"),
    "quantile": ("reg:quantileerror", "quantile"),
    "custom": ("custom",),
}


class BoosterLoss(NamedTuple):
    """`loss` is in scikit-learn's words. A `reweighted` one favours a class, so its total is not the observed one."""

    loss: str
    power: float
    reweighted: bool


def library_of(step: Any) -> str:
    """'xgboost' or 'lightgbm', for their models and subclasses of them."""
    roots = (kind.__module__.partition(".")[0] for kind in type(step).__mro__)
    return next((root for root in roots if root in ("xgboost", "lightgbm")), "")


def is_native(step: Any) -> bool:
    return bool(library_of(step)) and not hasattr(step, "get_params")


def objective_of(step: Any) -> BoosterLoss:
    """Read from the trained booster, where every alias and default has been resolved."""
    name, settings = _xgboost_objective(step) if library_of(step) == "xgboost" else _lightgbm_objective(step)
    loss = next((loss for loss, names in _LOSSES.items() if name in names), None)
    if loss is None:
        raise FitqError(
            f"The objective {name!r} of this {type(step).__name__} does not predict the mean of one response. Use "
            "another, or turn its predictions into means and pass those to nbfitq.from_predictions."
        )
    favours = float(settings.get("scale_pos_weight", 1)) != 1 or settings.get("is_unbalance") == "1"
    reweighted = favours or getattr(step, "class_weight", None) is not None
    return BoosterLoss(loss, round(float(settings.get("tweedie_variance_power", 1.5)), 6), reweighted)


def _xgboost_objective(step: Any) -> tuple[str, dict[str, Any]]:
    objective = json.loads(_booster(step).save_config())["learner"]["objective"]
    groups = [each for each in objective.values() if isinstance(each, dict)]
    settings = {name: value for group in groups for name, value in group.items()}
    return "custom" if callable(getattr(step, "objective", None)) else objective["name"], settings


def _lightgbm_objective(step: Any) -> tuple[str, dict[str, Any]]:
    """From the text of the model, since a Booster's `params` keep aliases and do not always survive a copy."""
    text = _booster(step).model_to_string(num_iteration=1)
    settings = dict(re.findall(r"(?m)^\[(\w+): (.*)\]$", text))
    return f"{settings['objective']}{' with reg_sqrt' * int(settings['reg_sqrt'])}", settings


def _booster(step: Any) -> Any:
    if is_native(step):
        return step
    return step.get_booster() if library_of(step) == "xgboost" else step.booster_


def feature_names(step: Any) -> list[str]:
    """There are none if it was trained on an array. LightGBM's have an underscore for each space."""
    if library_of(step) == "xgboost":
        return _booster(step).feature_names or []
    names = _booster(step).feature_name()
    return [] if names == [f"Column_{k}" for k in range(len(names))] else names


def native_predictions(booster: Any, inputs: Any) -> Array:
    return booster.predict(_dmatrix(inputs) if library_of(booster) == "xgboost" else inputs)


def _dmatrix(inputs: Any, **more: Any) -> Any:
    from xgboost import DMatrix

    return DMatrix(inputs, enable_categorical=True, **more)


def margin(step: Any, inputs: Any, link: Link) -> Array:
    """What the trees add to the offset. Given no base_margin, XGBoost would put its own intercept in that place."""
    if library_of(step) == "xgboost":
        zeros = np.zeros(np.shape(inputs)[0])
        if is_native(step):
            return step.predict(_dmatrix(inputs, base_margin=zeros), output_margin=True)
        return step.predict(inputs, output_margin=True, base_margin=zeros)
    if float(_lightgbm_objective(step)[1]["sigmoid"]) != 1:
        raise FitqError("LightGBM's `sigmoid` rescales the offset. Pass the predictions to nbfitq.from_predictions.")
    return link.predictor(_booster(step).predict(inputs))  # its raw score is a sum even where the trees are averaged
