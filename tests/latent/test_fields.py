import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import nbfitq as fq

RNG = np.random.default_rng(3)
POINTS = RNG.random((700, 2))


def matern(reach, stretch=1.0, angle=0.0):
    """An exact draw, whose ranges are `reach` times and over the root of the stretch."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    places = POINTS @ [[cos, -sin], [sin, cos]] / (reach * stretch ** np.array([0.5, -0.5]))
    apart = np.sqrt(8) * np.linalg.norm(places[:, None] - places, axis=2) + 1e-9
    return np.linalg.cholesky(apart * special.k1(apart) + 1e-8 * np.eye(700)) @ RNG.normal(size=700)


DATA = pd.DataFrame({"X": POINTS[:, 0], "Y": POINTS[:, 1], "x": RNG.normal(size=700), "t": np.arange(700) % 3})
NOISE, STRETCHED, SLOPE = 0.3 * RNG.normal(size=700), matern(0.8, 4, 30), matern(0.5)
MESH = fq.make_mesh(DATA, ["X", "Y"], cutoff=0.07)


def test_anisotropy_finds_the_direction_and_turns_with_the_map():
    frame, turn = DATA.assign(y=STRETCHED + NOISE), np.array([[0.5, 0.75**0.5], [-(0.75**0.5), 0.5]])
    formula = "y ~ spatial(X, Y, mesh=mesh, anisotropy=True)"
    model = pickle.loads(pickle.dumps(fq.fit(formula, frame, scope={"mesh": MESH})))
    longest, shortest, angle = model.components["estimate"].iloc[-3:]
    assert 2.5 < longest / shortest < 6 and abs(angle - 30) < 10
    frame[["X", "Y"]] = POINTS @ turn
    turned = fq.fit(formula, frame, scope={"mesh": fq.Mesh(MESH.vertices @ turn, MESH.triangles)})
    assert_allclose(turned.components["estimate"].iloc[-3:], [longest, shortest, angle + 60], rtol=2e-3)


def test_a_mesh_too_coarse_for_the_shortest_range_is_noted():
    model = fq.fit("y ~ spatial(X, Y, mesh=MESH, anisotropy=True)", DATA.assign(y=matern(0.3, 9, 30) + NOISE))
    assert "finer mesh" in model.notes[0]


def test_a_varying_slope_is_the_field_times_the_column_in_any_unit():
    frame = DATA.assign(y=(1 + SLOPE) * DATA["x"] + NOISE, big=1000 * DATA["x"])
    model, other = (fq.fit(f"y ~ {x} + spatial(X, Y, mesh=MESH, by={x})", frame) for x in ("x", "big"))
    slopes = model.predict(frame.assign(x=1.0)) - model.predict(frame.assign(x=0.0))
    assert np.sqrt(np.mean((slopes - 1 - SLOPE) ** 2)) < 0.25
    assert_allclose(other.components["estimate"] * [1, 1000, 1], model.components["estimate"], rtol=1e-3)
    assert model.describe()[-1].title == "Spatial slope of x"


@pytest.mark.parametrize(
    ("first", "second", "parameters"),
    [
        ("", "", 5),
        ("", "share_range=False", 6),
        ("anisotropy=True", "", 7),
        ("anisotropy=True", "share_range=False", 8),
    ],
)
def test_fields_share_their_range_and_anisotropy_unless_told(first, second, parameters):
    formula = f"y ~ spatial(X, Y, cutoff=0.2, {first}) + spatiotemporal(X, Y, t, {second})"
    model = fq.fit(formula, DATA.assign(y=STRETCHED + NOISE + SLOPE * (DATA["t"] - 1)))
    assert model.df == parameters
    assert model.components.index.str.contains("angle").sum() == 2 * bool(first)


def test_the_forecast_of_a_slope_is_as_unsure_as_its_column_is_large():
    frame = DATA.assign(y=SLOPE * DATA["t"] * DATA["x"] + NOISE)
    model = fq.fit("y ~ x + spatiotemporal(X, Y, t, cutoff=0.2, process='ar1', by=x, anisotropy=True)", frame)
    new = model.spec.at(frame.iloc[[0, 0]].assign(t=5, x=[1.0, -3.0]), observed=False)
    small, large = model.estimate.posterior.latent_covariance(new.predictors)["mu", "mu"]
    assert small > 0 and large == pytest.approx(9 * small)


@pytest.mark.parametrize(
    ("names", "origin", "size", "noted"),
    [
        (["lon", "lat"], (0, 0), 5, True),
        (["decimalLatitude", "decimalLongitude"], (50, -130), 3, True),
        (["X", "Y"], (-130, 50), 3, True),
        (["X", "Y"], (0, 0), 80, False),
        (["plate", "along"], (0, 0), 80, False),
        (["lon", "lat"], (400, 5600), 200, False),
    ],
)
def test_degrees_are_not_taken_for_distances_in_silence(names, origin, size, noted):
    frame = pd.DataFrame(origin + size * POINTS, columns=names).assign(y=SLOPE + NOISE)
    mesh, both = fq.make_mesh(frame, names, n_knots=30), ", ".join(names)
    for result in (mesh, fq.fit(f"y ~ spatial({both}, mesh=mesh)", frame), fq.fit(f"y ~ s({both}, k=8)", frame)):
        assert sum("look like degrees" in note for note in result.notes) == noted


@pytest.mark.parametrize(
    ("option", "message"), [("anisotropy='yes'", "True or False"), ("by=0 * x", "one value"), ("by=f", "be numbers")]
)
def test_bad_options_name_their_cause(option, message):
    with pytest.raises(fq.FitqError, match=message):
        fq.fit(f"x ~ spatial(X, Y, mesh=MESH, {option})", DATA.assign(f=np.resize(["a", "b"], 700)))
