"""The `%%fitq` cell magic. Loading it imports nothing heavy: that waits for the first cell."""

from typing import Any


def load_ipython_extension(shell: Any) -> None:
    """Register `%%fitq`. IPython calls this for `%load_ext nbfitq`; then `%%fitq?` explains the magic.

    >>> from IPython import InteractiveShell
    >>> shell = InteractiveShell(user_ns={"__name__": "example", "counts": {"x": [1, 2, 3, 4], "y": [0, 1, 4, 9]}})
    >>> _ = shell.run_line_magic("load_ext", "nbfitq")
    >>> shell.run_cell_magic("fitq", "counts --family poisson --out models", "trend: y ~ x")
    Model comparison
    'trend' explains ... and has the lowest AIC...
    >>> list(shell.user_ns["models"])
    ['trend', 'null']
    """
    from IPython.core.magic import no_var_expand

    @no_var_expand  # the data may be any expression, braces and all; option values are expanded one by one
    def fitq(line: str, cell: str) -> None:
        """Fit one model a line, add the intercept-only model, and show them in one table.

        ::

            %%fitq pcod --family tweedie --out models
            # The name before the colon is optional.
            depth:   density ~ depth + I(depth**2)
            spatial: density ~ depth + I(depth**2) + spatial(X, Y, cutoff=10)
            hurdle:  density ~ depth; density ~ 1  --family delta_gamma
            spread:  density ~ depth
                     phi ~ depth
            earlier_fit

        The data is a variable or an expression, such as `pcod[pcod.year > 2011]`. A line is a formula, or a model
        fitted earlier by nbfitq or statsmodels. A line that ends in + goes on to the next, and one that begins with
        zi ~ or phi ~ belongs to the model above. Formulas run as Python code.

        For every model, or after a formula for that one:

          --family NAME        gaussian (the default), binomial, poisson, nbinom2, gamma, tweedie, beta, delta_gamma
                               or any other of `fit`
          --link NAME          such as probit; for a delta model, poisson or a name for each part
          --weights COLUMN     trials, exposure or precision
          --freq-weights COLUMN
                               how many times each row was observed
          --hold p=1.5         shape parameters to fix
          --reml               fit by REML; the table still compares by ML
          --integration NAME   of random effects: laplace or quadrature
          --cov NAME           of the coefficients: model or robust
          --cluster COLUMN     clustered standard errors

        On the first line only:

          --out NAME           store the comparison; NAME["depth"] is then that model
          --new-data DATA      rank the models on held-out rows
          --by [COLUMN ...]    show where each model wins, by default among the predictors
          --check              also show `check` for the best model
          --improve [COLUMNS]  add what `improve` makes of the model with the lowest AIC; it may use those columns
          --cv [FOLDS]         also cross-validate, on random folds unless one of these is given:
          --cv-group COLUMN    hold out whole groups
          --cv-blocks X Y      hold out spatial blocks
          --cv-time COLUMN     predict each period from the earlier ones
          --cv-ahead STEPS     with --cv-time, forecast that far ahead
          --report FILE.html   also write all of it as one HTML file

        In a value that is not quoted, $name and {name} stand for the notebook's variables. A model that fails is
        reported and the rest are compared. Interrupting keeps the models fitted so far.
        """
        from .cell import run

        run(shell, line, cell)

    shell.register_magic_function(fitq, "cell")
