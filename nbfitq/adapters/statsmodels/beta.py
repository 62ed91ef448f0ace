"""statsmodels' BetaModel."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...families.beta import Beta
from ...model import Model
from .glm import link_of
from .inputs import Inputs
from .results import read


def read_beta(results: Any) -> Model:
    model, params = results.model, np.array(results.params, dtype=float)
    covariates, link = np.asarray(model.exog_precision, dtype=float), link_of(model.link_precision)
    width = len(params) - covariates.shape[1]
    if covariates.shape[1] == 1 and not np.ptp(covariates):
        inputs, phi = Inputs(model), float(link.mean(covariates[0, 0] * params[-1]))
        return read(results, inputs, inputs.spec(Beta(), inputs.predictor(link_of(model.link))), {"phi": phi})
    names = [name.removeprefix("precision-") for name in model.exog_names[width:]]
    names = [f"z{name}" if name.isdigit() else name for name in names]
    inputs = Inputs(model, others={name: x for name, x in zip(names, covariates.T, strict=True) if np.ptp(x)})
    precision = replace(inputs.second_predictor(covariates, names, link), parameter="phi")
    return read(results, inputs, inputs.spec(Beta(), inputs.predictor(link_of(model.link)), precision))
