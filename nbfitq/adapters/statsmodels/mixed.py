"""statsmodels' MixedLM."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...arrays import Array
from ...errors import FitqError
from ...families import get_family, get_link
from ...latent import Groups
from ...model import Model
from ...spec import Rows
from ..shared.adoption import PENALISED, Caveats, adopted
from ..shared.auxiliary import Auxiliary
from ..shared.encoders import ByValue
from .inputs import Inputs, has_formula
from .random_effects import GroupEffects, VarianceComponent, component
from .results import source_of
from .sources import named_source

_FAILED = (
    "This MixedLM fit failed, whatever statsmodels reports: its fixed effects are not the best ones for its variances. "
    "That happens when a variance is near zero. Fit the model with nbfitq.fit, as in 'y ~ x + (1 | group)'."
)
_PATTERNED = Caveats.of("Some parameters were held with `free`", "Write the model for nbfitq.fit.", "df", "refit")


def read_mixed(results: Any, grouping: str | None = None) -> Model:
    model = results.model
    names = [str(name) for name in model.data.exog_re_names or ()] if model.k_re else []
    slopes = dict(zip(names, model.exog_re.T, strict=False)) if model.k_re else {}
    inputs = Inputs(model, others={"groups": model.groups} | {n: x for n, x in slopes.items() if np.ptp(x)})
    groups = _grouping(inputs, names)
    if grouping is not None:
        groups = named_source(groups, grouping, inputs.rows, not has_formula(model))
    sizes, caveats = _structure(results)
    caveats |= Caveats(remarks=groups.notes)
    readers: list[GroupEffects | VarianceComponent] = [_correlated(inputs, groups, names, sizes)] if model.k_re else []
    readers += [_component(model, number, groups, inputs.rows) for number in range(model.k_vc)]
    covariances = [np.asarray(results.cov_re)] * bool(model.k_re) + [np.array([[each]]) for each in results.vcomp]
    if not all(np.isfinite(each).all() for each in covariances):
        raise FitqError(_FAILED)

    terms = [reader.term for reader in readers]
    predictor = replace(inputs.predictor(get_link("identity")), latent=readers)
    spec = replace(
        inputs.spec(get_family("gaussian"), predictor, latent=terms), reml=bool(getattr(results, "reml", False))
    )
    loadings = [term.loading_for(each) for term, each in zip(terms, covariances, strict=True)]
    coefficients, shape = np.array(results.fe_params, dtype=float), {"phi": float(np.sqrt(results.scale))}
    read = adopted(spec, coefficients, source_of(results), caveats, shape=shape, loadings=loadings)
    if not caveats.lacks and _has_failed(read, results):
        raise FitqError(_FAILED)
    return read


def _grouping(inputs: Inputs, effects: list[str]) -> Auxiliary:
    """With missing="drop" statsmodels discards the groups' column, whose name stays on the random intercept."""
    labels, rows = inputs.own(inputs.model.groups, None), inputs.rows
    name = next(iter(effects), "groups").removesuffix(" Var") if has_formula(inputs.model) else "groups"
    groups = Auxiliary.traced("grouping", labels, rows, name)
    if groups.sources or rows.dropped or name in rows.table.columns:
        return groups
    rows.table[name] = labels[np.argsort(rows.positions)]
    return replace(groups, sources={name: "itself"})


def _structure(results: Any) -> tuple[list[int], Caveats]:
    """The runs of effects that may be correlated, and how the fit departs from the plain one."""
    width, free = results.model.k_re, getattr(results, "freepat", None)
    if not hasattr(results, "hist") or results.cov_pen is not None or results.model.fe_pen is not None:
        return [width], PENALISED
    if free is None:
        return [width], Caveats()
    pattern = np.asarray(free.cov_re) != 0
    if np.all(free.fe_params) and np.all(free.vcomp):
        if pattern.all():
            return [width], Caveats()
        if np.array_equal(pattern, np.eye(width)):
            return [1] * width, Caveats()
    return [width], _PATTERNED


def _correlated(inputs: Inputs, groups: Auxiliary, names: list[str], sizes: list[int]) -> GroupEffects:
    covariates = inputs.own(inputs.model.exog_re)
    names = ["Intercept" if (column == 1).all() else name for name, column in zip(names, covariates.T, strict=True)]
    codes, levels = pd.factorize(groups.values, sort=True)
    grouping = next(iter(groups.sources), "groups")
    effects = " + ".join(["1" if "Intercept" in names else "0", *(name for name in names if name != "Intercept")])
    name = f"({effects.removeprefix('1 + ')} {'|' if len(sizes) == 1 else '||'} {grouping})"
    variables = tuple(each for each in (grouping, *names) if each in inputs.rows.table.columns)
    term = Groups.of(name, variables, grouping, codes, pd.Index(levels), covariates, names, sizes)
    return GroupEffects(term, groups, ByValue(covariates, names, inputs.rows, inputs.design, inputs.encoder))


def _component(model: Any, number: int, groups: Auxiliary, rows: Rows) -> VarianceComponent:
    """statsmodels keeps a variance component as one small design for each group."""
    given, labels = model.exog_vc, model.group_labels
    order: Array = np.concatenate([model.row_indices[label] for label in labels])
    blocks = [sparse.coo_array(block) for block in given.mats[number]]
    matrix = sparse.block_diag(blocks, format="csr")[np.argsort(order)]
    columns = [name for names in given.colnames[number] for name in names]
    found = component(given.names[number], matrix, columns, groups, rows)
    owners = [label for label, names in zip(labels, given.colnames[number], strict=True) for _ in names]
    return replace(found, term=replace(found.term, levels=pd.MultiIndex.from_arrays([owners, columns])))


def _has_failed(model: Model, results: Any) -> bool:
    """With a singular covariance statsmodels can return coefficients of zero, and an infinite likelihood."""
    estimate, design = model.estimated, model.spec.predictors[0].design
    score = design.matrix.cross(model.observed.y - estimate.etas["mu"]) / estimate.shape["phi"] ** 2
    if score @ np.nan_to_num(estimate.covariance) @ score > 0.5:
        return True
    is_singular = results.model.k_re and np.linalg.eigvalsh(results.cov_re)[0] < 1e-8 * results.scale
    return bool(is_singular and not np.isfinite(results.model.loglike(results.params_object, profile_fe=False)))
