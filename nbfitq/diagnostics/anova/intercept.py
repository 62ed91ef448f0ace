"""An intercept that a model's columns span, as those of `0 + C(year)` do, and that no smaller model may lose."""

from dataclasses import replace

import numpy as np

from ...spec import INTERCEPT, Design, Spec, Term


def with_intercepts(spec: Spec, fitted: Spec) -> Spec:
    """The spec with an intercept column in each part where the columns of `fitted` span one without having it."""
    pairs = zip(spec.predictors, fitted.predictors, strict=True)
    predictors = [
        replace(own, design=_with_intercept(own.design))
        if INTERCEPT not in own.term_names and whole.design.spans_intercept
        else own
        for own, whole in pairs
    ]
    return replace(spec, predictors=tuple(predictors))


def _with_intercept(design: Design) -> Design:
    old = design.matrix
    dense = np.vstack([np.ones(old.shape[0]), old.dense.T]).T
    matrix = replace(old, dense=dense, columns=np.append(0, old.columns + 1))
    terms = [replace(term, columns=tuple(column + 1 for column in term.columns)) for term in design.terms]
    return Design(matrix, (INTERCEPT, *design.names), (Term(INTERCEPT, (0,)), *terms))
