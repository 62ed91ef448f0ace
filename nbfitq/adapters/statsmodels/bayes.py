"""statsmodels' BinomialBayesMixedGLM and PoissonBayesMixedGLM."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ...model import Model
from ..shared.adoption import Caveats, adopted, with_covariance
from .glm import family_of, link_of
from .inputs import Inputs
from .random_effects import component
from .results import source_of

_POSTERIOR = Caveats.of(
    "The estimates are Bayesian, and shrunk by their priors",
    "nbfitq.fit gives the maximum-likelihood fit.",
    "likelihood",
    "df",
    "refit",
)
_VARIATIONAL = Caveats(
    remarks=("There are no standard errors, because fit_vb's ignore the uncertainty of the random effects.",)
)


def read_bayes(results: Any) -> Model:
    model, inputs = results.model, Inputs(results.model)
    matrix, names = sparse.csc_array(model.exog_vc), np.array(model.vc_names or range(model.k_vc), dtype=str)
    places = [np.flatnonzero(model.ident == number) for number in range(model.k_vcp)]
    readers = [
        component(name, matrix[:, place], names[place].tolist(), None, inputs.rows)
        for name, place in zip(model.vcp_names, places, strict=True)
    ]
    predictor = replace(inputs.predictor(link_of(model.family.link)), latent=readers)
    spec = inputs.spec(family_of(model.family)[0], predictor, latent=[reader.term for reader in readers])
    spreads = np.exp(results.vcp_mean)
    coefficients, loadings = np.array(results.fe_mean, dtype=float), list(spreads.reshape(-1, 1, 1))
    is_variational = np.ndim(joint := np.asarray(results.cov_params())) == 1
    caveats = _POSTERIOR | _VARIATIONAL if is_variational else _POSTERIOR
    read = adopted(spec, coefficients, source_of(results), caveats, loadings=loadings)
    read = with_covariance(read, None if is_variational else joint[: model.k_fep, : model.k_fep].copy(), "posterior")

    # The random effects are the model's own posterior means, and not the modes that the engine found.
    effects = [np.array(results.vc_mean[place], dtype=float)[:, None] for place in places]
    posterior = read.estimated.posterior
    root = posterior.root.copy()
    root[-len(spreads) :] = 0
    root = np.hstack([root, np.eye(len(root))[:, -len(spreads) :] * spreads * results.vcp_sd])
    estimate = replace(read.estimated, effects=effects, posterior=replace(posterior, root=root))
    return read.with_estimate(estimate.on(spec.predictors))
