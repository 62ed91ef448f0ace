"""The likelihood-ratio test of all of a model's fixed predictors."""

from ...errors import FitqError
from ...model import Model
from ...spec.design import INTERCEPT
from ..shared.arguments import spans_intercept


def likelihood_ratio(model: Model, null: Model) -> tuple[float, float]:
    """The statistic and its degrees of freedom, or an error that says why there is no such test."""
    if not model.in_sample:
        raise FitqError("It is for the rows that a model was fitted to.")
    model.require("likelihood", "df")
    if not spans_intercept(model):
        raise FitqError("The model has no intercept, so the null model is not a special case of it.")
    if not all(term.is_random for term in model.latent_terms):
        raise FitqError("A smooth has no fixed degrees of freedom. Test its terms with anova(model).")
    if model.has_latent:
        null = model.refit(model.spec.keeping([INTERCEPT, *(term.name for term in model.latent_terms)]), errors=False)
        if not null.converged:
            raise FitqError(f"The model without fixed predictors failed. {null.problems[0]}")
    if (df := model.df - null.df) <= 0:
        raise FitqError("The model has no fixed predictors to test.")
    observed = model.observed
    if min(observed.total(observed.weights * side) for side in (observed.y, 1 - observed.y)) <= df:
        raise FitqError("It needs more events, and more non-events, than the predictors have coefficients.")
    return max(2 * (model.loglik - null.loglik), 0.0), df
