"""Every form of the same data gives the same fit, and bad input is a ValueError with its cause."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

import undilute
from undilute import DemingRegressor, SparseClassifier, SparseRegressor, path
from undilute._undilute import column_major


def unaligned(X):
    copy = np.zeros(X.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(X.shape, order="F")
    copy[:] = X
    return copy


def with_duplicate_entries(X):
    half = sparse.csc_array(X / 2)
    entries = (half.data.repeat(2), half.indices.repeat(2).astype(np.int64), 2 * half.indptr)
    return sparse.csc_array(entries, shape=X.shape)


FORMS = {
    "c-order": np.ascontiguousarray,
    "strided": lambda X: X.repeat(2, axis=0)[::2],
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "int8": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "objects": lambda X: pd.DataFrame(X).astype(object),
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "duplicates": with_duplicate_entries,
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_x(xy, form):
    X, y = np.asfortranarray(xy[0].round()), xy[1]
    options = {"lambdas": [0.5, 0.05], "tolerance": 1e-10}
    expected = path(X, y, **options).coef.toarray()
    assert_allclose(path(FORMS[form](X), y, **options).coef.toarray(), expected, atol=1e-8)
    model = SparseRegressor(**options).fit(FORMS[form](X), y)
    assert_allclose(model.predict(FORMS[form](X)), model.intercept_ + X @ expected[-1], atol=1e-7)


@pytest.mark.parametrize("shape", [(1, 1), (2, 70), (32, 64), (1100, 33)])
def test_transposing(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    assert column_major(matrix).flags.f_contiguous
    assert_array_equal(column_major(matrix), matrix)


@pytest.mark.parametrize(("order", "copies"), [("F", 0), ("C", 1)])
def test_copies_of_x(order, copies):
    X = np.asarray(np.random.default_rng(0).normal(size=(500, 1000)), order=order)
    tracemalloc.start()
    SparseRegressor(lambdas=0.5).fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak // X.nbytes == copies


def test_forms_of_stated_error(table):
    X, variances = table[list("abc")], np.array([0.2, 0.0, 0.1])
    matrix = pd.DataFrame(np.diag(variances), index=X.columns, columns=X.columns)
    forms = [
        {"error_variance": {"a": 0.2, 2: 0.1}},
        {"error_variance": variances},
        {"error_variance": pd.Series({"c": 0.1, "a": 0.2})},
        {"error_covariance": np.diag(variances)},
        {"error_covariance": matrix[::-1]},
    ]
    first, *rest = (SparseRegressor(penalty="none", **form).fit(X, table.y) for form in forms)
    assert first.reliability_[1] == 1 > first.reliability_[0]
    assert all(np.array_equal(model.coef_, first.coef_) for model in rest)


@pytest.mark.parametrize("dtype", ["object", "boolean", "Float64", "category"])
def test_blanks_in_classes(table, dtype):
    y = (table.y > 0).astype(dtype).mask(table.index < 5)
    model = SparseClassifier(drop_incomplete=True).fit(table[["a"]], y)
    assert (model.rows_used_, list(model.classes_)) == (145, [False, True])
    assert model.coef_[0, 0] > 0


def test_nan_in_a_list_is_not_a_class(xy):
    model = SparseClassifier(drop_incomplete=True).fit(xy[0], ["no", "yes", np.nan] * 50)
    assert (model.rows_used_, list(model.classes_)) == (100, ["no", "yes"])


def test_masked_values_are_missing(xy):
    X = np.ma.masked_greater(xy[0], 2)
    model = SparseRegressor(drop_incomplete=True).fit(X, xy[1])
    assert model.rows_used_ == len(np.ma.compress_rows(X)) < len(X)


def test_a_predictor_may_be_called_y(table):
    X = table[["a", "d"]].rename(columns={"a": "y"})
    assert SparseRegressor().fit(X, table.y).coef_names_ == ["y", "d"]


def test_notes_are_warnings(xy):
    with pytest.warns(undilute.FitNote, match="constant: '6'"):
        path(np.column_stack([xy[0], np.ones(150)]), xy[1])


def test_distance_correlation_follows_its_definition(xy):
    def centred(values):
        distances = cdist(values[:, None], values[:, None])
        return distances - distances.mean(0) - distances.mean(1)[:, None] + distances.mean()

    X, y = xy
    a, b = centred(X[:, 3]), centred(y)
    square = (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())
    assert undilute.distance_correlation(X[:, 3], y) == pytest.approx(np.sqrt(square))
    assert undilute.distance_correlation(X, y, squared=True)[3] == pytest.approx(square)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"penalty": "laso"}, "penalty: unknown variant `laso`"),
        ({"penality": "lasso"}, "unknown field `penality`"),
        ({"alpha": 0.5}, "alpha needs the elastic-net penalty"),
        ({"folds": -1}, "folds"),
        ({"folds": 2.5}, "folds"),
        ({"tolerance": "tight"}, "tolerance"),
        ({"standardize": "no"}, "standardize: 'no' is not True or False"),
        ({"lambdas": [1, np.nan]}, "lambda must be zero or more, not NaN"),
        ({"lambdas": []}, "lambdas"),
        ({"unpenalized": 6}, "unpenalized: 6 is not a name, or a position"),
        ({"exclude": "age"}, "no column named 'age'"),
        ({"error_variance": [0.1, 0.2]}, "X has 6 columns, but 2 values"),
        ({"error_variance": 5}, "no signal would be left"),
        ({"replicates": [0, 1]}, "replicates: it must map"),
        ({"sample_weight": [1, 2]}, "sample_weight has 2 rows, but X has 150"),
    ],
)
def test_bad_options(xy, options, cause):
    with pytest.raises(ValueError, match=cause):
        path(*xy, **options)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X: X[:, 0], "must be a matrix"),
        (lambda X: X[:0], "must be a matrix"),
        (lambda X: X + 1j, "real numbers"),
        (lambda X: pd.DataFrame(X + 1j), "real numbers"),
        (lambda X: X.astype(str), "real numbers"),
        (lambda X: np.where(X > 2, np.inf, X), "holds inf in row"),
        (lambda X: pd.DataFrame(X, columns=list("aabcde")), "two columns are named 'a'"),
        (lambda X: pd.DataFrame({"day": pd.date_range("2020", periods=150)}), "column 'day'"),
    ],
)
def test_bad_predictors(xy, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        path(spoil(xy[0]), xy[1])


def test_blanks_in_a_sparse_matrix(xy):
    X, y = np.where(xy[0] > 2, np.nan, xy[0]), xy[1]
    assert_allclose(path(sparse.csc_array(X), y).coef.toarray(), path(X, y).coef.toarray())
    with pytest.raises(ValueError, match="holds NaN in row"):
        path(sparse.csc_array(X), y, radius=1)


def test_bad_rows_to_predict(table):
    X = table[["a", "d"]]
    model = SparseRegressor().fit(X, table.y, offset=table["shift"])
    with pytest.raises(ValueError, match="so pass offset"):
        model.predict(X)
    with pytest.raises(ValueError, match="row 3 has NaN"):
        model.predict(X.assign(a=X.a.mask(X.index == 2)), table["shift"])
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(X[["d", "a"]], table["shift"])


def test_bad_lines(xy):
    X, y = xy
    with pytest.raises(ValueError, match="X has 6 columns"):
        DemingRegressor().fit(X, y)
    with pytest.raises(ValueError, match="both x_sd and y_sd"):
        DemingRegressor(x=0).fit(X, y, x_sd=np.ones(150))
    with pytest.raises(ValueError, match="infinity"):
        DemingRegressor(x=0).fit(X, y).predict(X * np.inf)


def test_a_failed_fit_leaves_no_model(xy):
    model = SparseRegressor().fit(*xy).set_params(alpha=2)
    with pytest.raises(ValueError, match="alpha"):
        model.fit(*xy)
    with pytest.raises(NotFittedError):
        model.predict(xy[0])
