"""Maximum likelihood for every model. One without random effects or fields is the case with no latent terms."""

from .assembly import adopt, estimate_spec, labelled, quadrature_obstacle
from .estimate import Estimate, Problem
from .fitting import Known
from .posterior import Posterior
from .predictive import log_predictive
from .threads import one_thread, quietly

__all__ = [
    "Estimate",
    "Known",
    "Posterior",
    "Problem",
    "adopt",
    "estimate_spec",
    "labelled",
    "log_predictive",
    "one_thread",
    "quadrature_obstacle",
    "quietly",
]
