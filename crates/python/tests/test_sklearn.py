"""The estimators are at home in scikit-learn."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from undilute import DemingRegressor, MixedRegressor, Screener, SparseClassifier, SparseRegressor

# With these options no check needs an exception.
UNTUNED = {"penalty": "elastic-net", "lambdas": 0.02, "tolerance": 1e-10}


class InPairs(MixedRegressor):
    """The checks name no subjects, so this pairs the rows at random."""

    def fit(self, X, y):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, np.random.default_rng(0).permutation(rows) // 2)


def exceptions(estimator):
    parameters, failures = estimator.get_params(), {}
    if parameters.get("penalty") == "lasso":
        for form in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{form}_data"] = (
                "a weighted row lies in one fold, while its copies spread over several"
            )
        failures["check_regressors_train"] = "it sets alpha, which only the elastic net accepts"
        if isinstance(estimator, MixedRegressor):
            failures["check_regressors_no_decision_function"] = "its y is a column of X"
    return failures


@parametrize_with_checks(
    [
        SparseRegressor(),
        SparseClassifier(),
        DemingRegressor(x=0),
        Screener(),
        InPairs(),
        InPairs(**UNTUNED),
        SparseRegressor(**UNTUNED),
        SparseClassifier(**UNTUNED),
    ],
    expected_failed_checks=exceptions,
)
def test_conventions(estimator, check):
    check(estimator)


def test_search_over_a_pipeline(table):
    pipeline = make_pipeline(Screener(), SparseClassifier(reliability={"a": 0.9}))
    pipeline.set_output(transform="pandas")
    grid = {"screener__keep": [1, 3], "sparseclassifier__penalty": ["lasso", "mcp"]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss", error_score="raise")
    search.fit(table[list("abcdef")], table.sick)
    assert search.best_params_["screener__keep"] == 3
    assert {"a", "d"} <= set(search.best_estimator_[-1].coef_names_)


def test_coefficients_line_up_with_x_when_columns_are_left_out(xy):
    selector = SelectFromModel(SparseRegressor(exclude=1, screen=2), threshold=1e-9).fit(*xy)
    assert_array_equal(selector.get_support(indices=True), [0, 3])


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickle_keeps_the_path(xy, protocol):
    model = SparseRegressor(error_variance=0.1, tune="ebic").fit(*xy)
    assert len(model.path_)
    copy = pickle.loads(pickle.dumps(model, protocol))
    assert_array_equal(copy.predict(xy[0], exact=True), model.predict(xy[0], exact=True))
    assert np.array_equal(copy.path_.coef.toarray(), model.path_.coef.toarray())
