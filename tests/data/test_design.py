import numpy as np
import pandas as pd
import pytest

from popdask.data.samples.design import Design
from popdask.errors import PopdaskError

RANDOM = np.random.default_rng(1)
X, Y = RANDOM.uniform(-120, -60, 30), RANDOM.uniform(10, 50, 30)
TABLE = pd.DataFrame(
    {"longitude": X, "latitude": Y, "feet": 3.28 * Y, "soil": list("abc") * 10, "same": 1}
).astype(str)


def test_coefficients_on_the_users_scale_predict_the_same():
    design = Design.fit("trend(Longitude, latitude, 2) + soil", TABLE)
    matrix = design.matrix(TABLE)
    assert matrix[:, 1:6].mean(axis=0) == pytest.approx(0, abs=1e-12)
    assert matrix[:, 1:6].std(axis=0) == pytest.approx(1)
    beta = np.random.default_rng(2).normal(size=(4, len(design.names)))
    user = design.to_user_scale(beta)
    raw = [np.ones(30), X, Y, X**2, X * Y, Y**2, *(TABLE["soil"] == level for level in "abc")]
    assert user @ np.array(raw) == pytest.approx(beta @ matrix.T)
    assert design.user_names[-3:] == ["soil[a]", "soil[b]", "soil[c]"]
    assert user[:, -3:].sum(axis=1) == pytest.approx(0)
    assert design.matrix(TABLE[5:7]) == pytest.approx(matrix[5:7])


def test_no_covariate():
    assert Design.fit("1", TABLE).matrix(TABLE).tolist() == [[1]] * 30


def test_date_line():
    across = TABLE.assign(longitude=((X + 270 + 180) % 360 - 180).astype(str))
    formula = "trend(longitude, latitude, 2)"
    expected = Design.fit(formula, TABLE).matrix(TABLE)
    design = Design.fit(formula, across)
    assert design.matrix(across) == pytest.approx(expected)
    assert design.matrix(TABLE.assign(longitude=(X + 270).astype(str))) == pytest.approx(expected)
    unnamed = across.rename(columns={"longitude": "x"})
    with pytest.raises(PopdaskError, match="date line"):
        Design.fit("trend(x, latitude, 1)", unnamed)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("latitude + soil + feet", "effects of latitude, feet cannot"),
        ("same", "same for every individual"),
        ("lattitude", "Did you mean latitude"),
        ("latitude * soil", "not understood"),
        ("latitude +", "not understood"),
        ("trend(longitude, latitude)", "a degree from 1 to 3"),
        ("factor(latitude)", "30 coefficients for 30 individuals"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(PopdaskError, match=message):
        Design.fit(formula, TABLE)


def test_unseen_level():
    with pytest.raises(PopdaskError, match="not seen soil = d"):
        Design.fit("soil", TABLE).matrix(TABLE.assign(soil="d"))


def test_the_prior_on_a_factors_effects_is_the_same_for_every_level():
    table = pd.DataFrame({"zone": list("abcdabcd")})
    effects = Design.fit("zone", table).matrix(table)[:4, 1:]
    np.testing.assert_allclose(effects @ effects.T, np.eye(4) - 1 / 4, atol=1e-12)
