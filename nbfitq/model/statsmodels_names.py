"""What a user of statsmodels types. Each name works, or says what to type; completion shows only nbfitq's own."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from .tables import with_tests

_SAME = {"params": "coef", "bse": "se", "llf": "loglik", "fittedvalues": "fitted", "resid": "residuals"}
_SAME |= {"resid_response": "residuals"}
_INSTEAD = {
    "get_prediction": "model.predict(new, interval='confidence')",
    "get_margeff": "nbfitq.effects(model)",
    "rsquared": "nbfitq.r2(model).marginal",
    "rsquared_adj": "nbfitq.r2(model).marginal, or model.aic to allow for the number of terms",
    "prsquared": "nbfitq.compare_deviance(model)",
    "pseudo_rsquared": "nbfitq.compare_deviance(model)",
    "null_deviance": "nbfitq.compare_deviance(model).deviance_reduced",
    "llnull": "model.update('. ~ 1').loglik",
    "scale": "model.shape",
    "df_model": "model.df, which counts every parameter",
    "resid_pearson": "nbfitq.quantile_residuals(model)",
    "resid_deviance": "nbfitq.quantile_residuals(model)",
    "cov_re": "model.components",
    "fe_params": "model.coef",
    "wald_test_terms": "nbfitq.anova(model)",
    "compare_lr_test": "nbfitq.anova(smaller, model)",
    "t_test_pairwise": "nbfitq.effects(model, term).contrasts()",
}


class StatsmodelsNames:
    """A part of `Model`."""

    def _other_name(self, name: str) -> Any:
        if name in _SAME:
            return getattr(self, _SAME[name])
        if hasattr(type(self), name):  # a property that raised this error itself, which is not to be hidden
            return object.__getattribute__(self, name)
        advice = f". Use {_INSTEAD[name]}." if name in _INSTEAD else ""
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}{advice}", name=name, obj=self)

    if not TYPE_CHECKING:  # where it would pass every misspelt attribute
        __getattr__ = _other_name

    def summary(self) -> Any:
        """The model itself, which prints and displays as its summary."""
        return self

    @property
    def pvalues(self: Any) -> pd.Series:
        return self.to_frame()["p_value"]

    @property
    def tvalues(self: Any) -> pd.Series:
        return self.to_frame()["statistic"]

    def cov_params(self: Any) -> pd.DataFrame:
        return self.cov

    def conf_int(self: Any, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals of the coefficients, in columns 0 and 1."""
        table = with_tests(self.spec, self.estimated, 1 - alpha)
        return pd.DataFrame({0: table["lower"], 1: table["upper"]})
