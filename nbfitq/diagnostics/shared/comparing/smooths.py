"""An AIC that is fair between smooths and fixed terms.

The marginal likelihood charges a curve about log n for each df that it uses, where AIC charges a polynomial 2.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ....errors import FitqError
from ....model import Model
from ....spec import Predictor, Spec
from .refits import at_maximum


def aic_column(models: Mapping[str, Model]) -> str:
    """The criterion to rank by. Where there are only smooths, the fair one is the conditional AIC."""
    if not any(model.has_smooths and model.in_sample for model in models.values()):
        return "aic"
    return "smooth_aic" if any(model.has_random for model in models.values()) else "caic"


def smooth_aic(model: Model) -> float:
    """With random effects and fields integrated out, and each smooth at its estimate and its effective df."""
    if not (model.has_smooths and model.has_random):
        return model.caic if model.has_smooths else model.aic
    given = model.refit(_given_smooths(model), errors=False)
    if not at_maximum(given):
        raise FitqError("Its refit with the smooths held did not converge.")
    return -2 * given.loglik + 2 * (model.df + model.smooth_df)


def _given_smooths(model: Model) -> Spec:
    """The spec with the curved parts as offsets."""
    effects = iter(model.estimated.effects)

    def given(predictor: Predictor) -> Predictor:
        pairs = [(term, next(effects)) for term in predictor.latent]
        curves = np.sum([term.design.times(own) for term, own in pairs if not term.is_random], axis=0)
        random = tuple(term for term in predictor.latent if term.is_random)
        return replace(predictor, offset=predictor.offset + curves, latent=random)

    return replace(model.spec, predictors=tuple(map(given, model.spec.predictors)))
