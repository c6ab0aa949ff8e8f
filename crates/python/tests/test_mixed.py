"""Mixed models agree with the command, however their subjects are named."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold

from undilute import MixedRegressor, SparseRegressor

PREDICTORS = list("abcdef")


@pytest.fixture
def table(table):
    subject = np.arange(150) // 6
    intercepts, slopes = np.random.default_rng(3).normal(size=(2, 25))
    return table.assign(
        subject=subject, y=table.y + intercepts[subject] + slopes[subject] * table.b
    )


def test_agrees_with_the_command(command, table, csv, tmp_path):
    file, X = tmp_path / "model.json", table[PREDICTORS]
    flags = ["--response", "y", "--group", "subject", "--random-slope", "b", "--reml"]
    report = command("fit", csv, *flags, "--predictors", ",".join(X), "--save", file)
    model = MixedRegressor(random_slopes="b", reml=True).fit(X, table.y, table.subject)
    components, effects = report["variance_components"], report["random_effects"]
    predictions = command("predict", file, csv)["predictions"]
    for ours, theirs in [
        (model.coef_, [report["coefficients"].get(name, 0) for name in X]),
        (model.residual_variance_, components["residual"]),
        (model.random_covariance_, components["random"]),
        (model.random_effects_, [effects[subject] for subject in model.subjects_]),
        (model.log_likelihood_, report["log_likelihood"]),
        (model.predict(X, table.subject), predictions),
        (MixedRegressor.load(file).predict(table), predictions),
    ]:
        assert_allclose(ours, theirs, rtol=1e-12)


def test_margins_are_those_of_the_commands_intervals(command, table, csv):
    flags = ["--response", "y", "--group", "subject", "--penalty", "none"]
    intervals = command("fit", csv, *flags, "--predictors", ",".join(PREDICTORS))["intervals"]
    model = MixedRegressor(penalty="none").fit(table[PREDICTORS], table.y, table.subject)
    assert_allclose(model.coef_ + model.margins_, [intervals[name][1] for name in PREDICTORS])


def test_subjects_as_a_column_or_an_argument(table):
    X, both = table[PREDICTORS], table[["subject", *PREDICTORS]]
    model = MixedRegressor().fit(X, table.y, table.subject)
    by_column = MixedRegressor(group=0).fit(both.to_numpy(), table.y)
    assert_array_equal(by_column.predict(both.to_numpy()), model.predict(X, table.subject * 1.0))
    assert_allclose(model.predict(X), model.intercept_ + X @ model.coef_)
    assert_array_equal(model.predict(X, ["new"] * 150), model.predict(X))


def test_search_over_subjects(table):
    search = GridSearchCV(MixedRegressor(group="subject"), {"lambdas": [5, 0.01]}, cv=GroupKFold(3))
    search.fit(table[["subject", *PREDICTORS]], table.y, groups=table.subject)
    assert search.best_params_ == {"lambdas": 0.01}


def test_subjects_are_needed(xy, tmp_path):
    with pytest.raises(ValueError, match="name the subjects once"):
        MixedRegressor().fit(*xy)
    SparseRegressor().fit(*xy).save(tmp_path / "model.json")
    with pytest.raises(ValueError, match="not a mixed model"):
        MixedRegressor.load(tmp_path / "model.json")
