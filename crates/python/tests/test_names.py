"""Where columns are named by numbers, a number is a name and not a position."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from undilute import DemingRegressor, MixedRegressor, SparseRegressor, path


@pytest.fixture
def lettered(table):
    return pd.DataFrame({"a": table.a + 5, "b": table.again + 5, "c": table.d, "d": table.fold})


def covariance(*names):
    return pd.DataFrame([[0.3, 0.1], [0.1, 0.2]], index=names, columns=names)


MODELS = [
    lambda a, b, c, d: SparseRegressor(error_variance={a: 0.03}),
    lambda a, b, c, d: SparseRegressor(error_variance=[0, 0, 0.3, 0]),
    lambda a, b, c, d: SparseRegressor(reliability=pd.Series({c: 0.8})),
    lambda a, b, c, d: SparseRegressor(reliability=0.9, error_free=[a, b]),
    lambda a, b, c, d: SparseRegressor(error_covariance=covariance(c, d)),
    lambda a, b, c, d: SparseRegressor(error_covariance=np.diag([0, 0, 0.3, 0])),
    lambda a, b, c, d: SparseRegressor(replicates={"mean": [a, b]}),
    lambda a, b, c, d: SparseRegressor(predictors=[a, c], log=a),
    lambda a, b, c, d: SparseRegressor(exclude=a, log1p=b, offset=c),
    lambda a, b, c, d: SparseRegressor(unpenalized=d, penalty_factors={a: 9}),
    lambda a, b, c, d: MixedRegressor(group=d, random_slopes=c, penalty=None),
    lambda a, b, c, d: DemingRegressor(x=a),
]


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize("names", [[1, 2, 3, 4], [3, 0, 1, 2], [400.0, 402.5, 405.0, 407.5]])
def test_every_parameter_takes_numbers_as_names(lettered, table, make, names):
    X = lettered.set_axis(names, axis=1)
    model, expected = make(*names).fit(X, table.y), make(*"abcd").fit(lettered, table.y)
    assert_array_equal(model.coef_, expected.coef_)
    for rows in (X, X[names[::-1]], X.to_numpy()):
        assert_array_equal(model.predict(rows), expected.predict(lettered))


@pytest.mark.parametrize("library", [pd, pl])
def test_text_that_reads_as_a_position_is_a_name(xy, library):
    X = library.DataFrame({"1": xy[0][:, 0], "2": xy[0][:, 1], "3": xy[0][:, 3]})
    model = SparseRegressor(error_variance={1: 0.3}).fit(X, xy[1])
    assert (model.reliability_ < 1).tolist() == [True, False, False]


def test_positions_serve_among_other_names(xy):
    X = pd.DataFrame(xy[0][:, :3], columns=["age", "2019", "2020"])
    model = SparseRegressor(error_variance={0: 0.3, 2020: 0.1}).fit(X, xy[1])
    assert (model.reliability_ < 1).tolist() == [True, False, True]


def test_results_keep_the_names(xy, tmp_path):
    X, y = pd.DataFrame(xy[0], columns=range(1, 7)), xy[1]
    model = SparseRegressor().fit(X, y)
    assert model.coef_names_ == path(X, y).names == list("123456")
    model.save(tmp_path / "model.json")
    loaded = SparseRegressor.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict(X.iloc[:, ::-1]), model.predict(X))
    with pytest.raises(ValueError, match="lacks the column '6'"):
        model.predict(pd.DataFrame(xy[0]))
    with pytest.raises(ValueError, match="no column named '0'"):
        SparseRegressor(exclude=0).fit(X, y)
    with pytest.raises(ValueError, match="not a mask"):
        SparseRegressor(exclude=X.columns > 3).fit(X, y)
