"""Cross-validation gives real scores, and selectors keep the columns that were chosen."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from undilute import DemingRegressor, MixedRegressor, SparseClassifier, SparseRegressor, path

FOLDS = KFold(3, shuffle=True, random_state=0)
SUBJECT = np.arange(150) // 6


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def by_hand(model, X, y, **arrays):
    """Each fold's score, from fit and predict alone."""
    metric = accuracy_score if is_classifier(model) else r2_score
    for train, test in FOLDS.split(X):
        test = test[(X.notna().all(axis=1) & y.notna()).iloc[test]]
        fitted = clone(model).fit(X.iloc[train], y[train], **rows(arrays, train))
        yield metric(y[test], fitted.predict(X.iloc[test], **rows(arrays, test)))


def rows(arrays, which):
    return {name: values[which] for name, values in arrays.items()}


CASES = [
    (SparseRegressor(family="poisson"), "count", {}),
    (SparseClassifier(), "sick", {}),
    (MixedRegressor(), "y", {"groups": SUBJECT}),
]


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize(("model", "response", "arrays"), CASES)
def test_offsets_and_subjects_are_routed(table, model, response, arrays):
    X, y, arrays = table[["a", "d"]], table[response], arrays | {"offset": table.b.to_numpy()}
    expected = list(by_hand(model, X, y, **arrays))
    assert_allclose(cross_val_score(model, X, y, cv=FOLDS, params=arrays), expected)
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {}, cv=FOLDS)
    assert search.fit(X, y, **arrays).best_score_ == pytest.approx(np.mean(expected), rel=1e-4)


@pytest.mark.parametrize(("model", "response"), [case[:2] for case in CASES[:2]])
def test_an_offset_in_x_serves_any_scorer(table, model, response):
    X, y = table[["a", "d", "b"]], table[response]
    expected = list(by_hand(model, X[["a", "d"]], y, offset=table.b.to_numpy()))
    by_column = clone(model).set_params(offset="b")
    for scoring in (None, "accuracy" if is_classifier(model) else "r2"):
        assert_allclose(cross_val_score(by_column, X, y, cv=FOLDS, scoring=scoring), expected)
    with pytest.raises(ValueError, match="give the offset once"):
        by_column.fit(X, y, offset=table.b)


def test_a_path_takes_its_offset_from_x(table):
    expected = path(table[["a", "d"]], table.y, offset=table.b).intercepts
    assert_array_equal(path(table[["a", "d", "b"]], table.y, offset="b").intercepts, expected)


def test_an_offset_that_cannot_reach_the_score_says_what_to_do(xy):
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_val_score(SparseRegressor(), *xy, params={"offset": xy[0][:, 1]}, error_score="raise")


@pytest.mark.usefixtures("routing")
def test_subjects_in_x_leave_groups_to_the_splitter(table):
    X, folds = table[["a", "d"]], {"cv": GroupKFold(3), "params": {"groups": SUBJECT}}
    by_column = cross_val_score(MixedRegressor(group="id"), X.assign(id=SUBJECT), table.y, **folds)
    assert_allclose(by_column, cross_val_score(MixedRegressor(), X, table.y, **folds))
    assert by_column.min() > 0.5


@pytest.mark.parametrize(
    ("model", "response", "columns"),
    [
        (SparseRegressor(drop_incomplete=True), "y", ["a", "d"]),
        (SparseRegressor(screen=2, missing="drop"), "y", ["a", "d"]),
        (SparseClassifier(drop_incomplete=True), "sick", ["a", "d"]),
        (MixedRegressor(drop_incomplete=True, group="id"), "y", ["a", "d", "id"]),
        (DemingRegressor(), "y", ["a"]),
    ],
)
def test_incomplete_rows_are_not_scored(table, model, response, columns):
    X = table.assign(a=table.a.mask(table.index % 10 == 0), id=SUBJECT)[columns]
    y = table[response].mask(table.index % 10 == 1)
    assert_allclose(cross_val_score(model, X, y, cv=FOLDS), list(by_hand(model, X, y)))


def test_rows_whose_blanks_are_modelled_are_scored(table):
    X = table.assign(a=table.a.mask(table.index % 10 == 0))[["a", "d"]]
    y = table.y.mask(table.index % 10 == 1)
    model, answered = SparseRegressor(screen=2).fit(X, y), y.notna()
    assert model.score(X, y) == pytest.approx(r2_score(y[answered], model.predict(X)[answered]))


def test_scores_take_weights_and_refuse_unexpected_blanks(table):
    X = table[["a", "d"]]
    model = SparseRegressor().fit(X, table.y)
    expected = r2_score(table.y, model.predict(X), sample_weight=table.weight)
    assert model.score(X, table.y, table.weight) == pytest.approx(expected)
    with pytest.raises(ValueError, match="row 3 has NaN"):
        model.score(X, table.y.mask(table.index == 2))
    with pytest.raises(ValueError, match="no row has both"):
        model.set_params(drop_incomplete=True).score(X, table.y * np.nan)


@pytest.fixture
def mixed_types(table):
    """One more predictor for the text and one fewer for the replicates, so the widths agree."""
    return table[["site", "b", "a", "c", "d", "again"]]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(("kind", "response"), [(SparseRegressor, "y"), (SparseClassifier, "sick")])
def test_selectors_keep_the_chosen_columns(mixed_types, table, library, kind, response):
    X, model = library(mixed_types), kind(replicates={"A": ["a", "again"]}, tune="ebic")
    selector = SelectFromModel(model, threshold=1e-9).fit(X, table[response])
    assert selector.get_feature_names_out().tolist() == ["a", "d", "again"]
    assert_array_equal(selector.transform(X), mixed_types[["a", "d", "again"]])
    assert selector.estimator_.coef_names_ == ["site=north", "site=west", "b", "A", "c", "d"]
    assert np.flatnonzero(selector.estimator_.coef_).tolist() == [3, 5]


def test_elimination_among_text_columns(mixed_types, table):
    X, y = mixed_types.drop(columns="again"), table.y + 3 * (table.site == "west")
    selector = RFE(SparseRegressor(), n_features_to_select=3).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["site", "a", "d"]


def test_importances_are_sizes_of_effects(mixed_types, table):
    model = SparseRegressor(replicates={"A": ["a", "again"]}, penalty=None)
    north, west, b, a, c, d = model.fit(mixed_types, table.y).coef_
    assert_allclose(model.feature_importances_, np.abs([np.ptp([0, north, west]), b, a, c, d, a]))
