"""Reading models that other libraries fitted. None of those libraries is imported for a model that is not its own."""

from .estimators.read import from_estimator
from .predictions import from_predictions
from .statsmodels.dispatch import as_model

__all__ = ["as_model", "from_estimator", "from_predictions"]
