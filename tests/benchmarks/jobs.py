"""The jobs on which nbfitq is timed against its peers."""

from dataclasses import dataclass

from .tables import FIXED

DEPTH = "density ~ depth_scaled + depth_scaled2"
FIELD = f"{DEPTH} + spatial(X, Y, mesh=mesh)"
# sdmTMB is on neither PyPI nor conda-forge. Its times were recorded on a machine where glmmTMB took this long on
# salamanders-nbinom2, and are scaled by what glmmTMB takes now.
GLMMTMB_WHEN_RECORDED = 0.243


@dataclass(frozen=True)
class Job:
    table: str
    formula: str
    family: str
    peers: tuple[str, ...]
    target: float  # times faster than the fastest peer
    diagnostic: str = ""  # timed in place of the fit
    sdmtmb: tuple[float, float] | None = None  # its recorded seconds and log-likelihood
    tolerance: float = 1e-5  # relative, on the answer


def in_time(process):
    return f"{FIELD} + spatiotemporal(X, Y, year, mesh=mesh, process='{process}')"


JOBS = {
    "pcod-tweedie": Job("pcod_2011", DEPTH, "tweedie", ("mgcv", "glmmTMB"), 2),
    "tweedie-50k": Job("50k", f"y_tweedie ~ {FIXED}", "tweedie", ("mgcv", "glmmTMB"), 5),
    "nbinom2-50k": Job("50k", f"y_count ~ {FIXED}", "nbinom2", ("statsmodels", "MASS"), 3),
    "logistic-1k": Job("1k", f"y_binary ~ {FIXED}", "binomial", ("statsmodels", "glum"), 2),
    "logistic-1m": Job("1m", f"y_binary ~ {FIXED}", "binomial", ("statsmodels", "glum"), 2),
    "sleepstudy-slopes": Job("sleepstudy", "Reaction ~ Days + (Days | Subject)", "gaussian", ("lme4",), 1),
    "salamanders-nbinom2": Job("Salamanders", "count ~ mined + spp + (1 | site)", "nbinom2", ("glmmTMB",), 4),
    "salamanders-zinb": Job(
        "Salamanders", "count ~ spp + mined + (1 | site); zi ~ spp + mined", "nbinom2", ("glmmTMB",), 5
    ),
    "zinb-50k": Job("50k", f"y_inflated ~ {FIXED} + (1 | g); zi ~ x1", "nbinom2", ("glmmTMB",), 100),
    "slopes-50k": Job("50k", f"y_mixed ~ {FIXED} + (x1 | g) + (1 | h)", "gaussian", ("lme4",), 3),
    "crossed-binary-50k": Job(  # gpboost estimates its log determinant by simulation
        "50k", f"y_mixed_binary ~ {FIXED} + (1 | g) + (1 | h)", "binomial", ("gpboost", "glmmTMB"), 2, tolerance=1e-3
    ),
    "pcod-spatial": Job("pcod_2011", FIELD, "tweedie", (), 30, sdmtmb=(1.37, -2947.73796)),
    "pcod-spatial-delta": Job("pcod", FIELD, "delta_gamma", (), 25, sdmtmb=(3.92, -6215.093908)),
    "pcod-spatiotemporal-iid": Job("pcod", in_time("iid"), "tweedie", (), 15, sdmtmb=(8.12, -6277.624055)),
    "pcod-spatiotemporal-ar1": Job("pcod_2011", in_time("ar1"), "tweedie", (), 15, sdmtmb=(2.32, -2923.979247)),
    "hoslem-1m": Job("1m", f"y_binary ~ {FIXED}", "binomial", ("performance",), 8, "hoslem", tolerance=1e-3),
    "binned-50k": Job("50k", f"y_binary ~ {FIXED}", "binomial", ("performance",), 15, "binned", tolerance=1e-3),
    "quantile-residuals-50k": Job(  # both are randomised
        "50k", f"y_count ~ {FIXED}", "nbinom2", ("DHARMa",), 30, "quantile", tolerance=0.01
    ),
}
