"""Looking through scikit-learn's pipelines, searches and other wrappers."""

from typing import Any

import numpy as np

from ...errors import FitqError


def unfrozen(estimator: Any) -> Any:
    while type(estimator).__name__ == "FrozenEstimator":
        estimator = estimator.estimator
    return estimator


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """The transformers that the features pass through, and the estimator that then predicts."""
    estimator = unfrozen(estimator)
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    if not hasattr(estimator, "steps"):
        return [], estimator
    own = [step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")]
    inner, last = unwrap(estimator.steps[-1][1])
    return own + inner, last


def final_step(estimator: Any) -> Any:
    return unwrap(estimator)[1]


def first_step(estimator: Any) -> Any:
    """The step that is given the user's features."""
    transformers, last = unwrap(estimator)
    return first_step(transformers[0]) if transformers else last


def members(step: Any) -> list[Any]:
    """The fitted regressors whose predictions a wrapper passes on or averages."""
    name = type(step).__name__
    if name == "TransformedTargetRegressor":
        _refuse_curved_target(step)
        return [step.regressor_]
    if name == "StackingRegressor":
        return [step.final_estimator_]
    if name in ("RFE", "RFECV"):
        return [step.estimator_]
    return step.estimators_ if name in ("BaggingRegressor", "VotingRegressor") else []


def _refuse_curved_target(step: Any) -> None:
    """Only a change of units carries a mean back to a mean: exp of the mean of logs is a geometric mean."""
    with np.errstate(all="ignore"):
        steps = np.diff(np.ravel(step.transformer_.inverse_transform(np.linspace(0.1, 2.1, 9)[:, None])))
    if not np.allclose(steps, steps[0], rtol=1e-6, atol=0):
        raise FitqError(
            "This TransformedTargetRegressor predicts the mean of a transformed response, and turning that back gives "
            "something like a median, not the mean. Judge its `regressor_` on the transformed response, or use a loss "
            "with a log link, such as gamma."
        )


def is_untuned(estimator: Any) -> bool:
    """Whether nothing before the last step saw the response, and so spent parameters that cannot be counted."""
    from sklearn.utils import get_tags

    transformers, _ = unwrap(estimator)
    nested = [each for step in transformers if hasattr(step, "get_params") for each in step.get_params().values()]
    supervised = (
        not hasattr(each, "__sklearn_tags__") or get_tags(each).target_tags.required or hasattr(each, "get_support")
        for each in transformers + nested
        if hasattr(each, "fit")
    )
    return not _has_search(estimator) and not any(supervised)


def _has_search(estimator: Any) -> bool:
    estimator = unfrozen(estimator)
    return _has_search(estimator.steps[-1][1]) if hasattr(estimator, "steps") else hasattr(estimator, "best_estimator_")
