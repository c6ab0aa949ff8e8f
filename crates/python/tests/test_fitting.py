"""Ordinary data that are hard to fit: far rows, separation, weights, units and few replicates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from undilute import FitNote, SparseClassifier, SparseRegressor, path

PAIRS = ["_1", "_2"]


def chosen(model):
    return np.flatnonzero(model.coef_).tolist()


def skewed(rng):
    x = rng.lognormal(0, 3, 300)
    return x[:, None], rng.binomial(1, expit(2 * x - 2))


def far_row(_):
    return np.array([[1, 2, 3, 4, 5, 6, 7, 8, 500.0]]).T, np.array([0, 0, 1, 0, 1, 0, 1, 1, 1])


@pytest.mark.parametrize("make", [skewed, far_row])
def test_a_large_predictor_is_not_separation(rng, make):
    X, y = make(rng)
    model = SparseClassifier(penalty=None).fit(X, y)
    residuals = y - expit(model.intercept_ + X @ model.coef_[0])
    assert_allclose([residuals.sum(), *residuals @ X], 0, atol=1e-5)


def test_a_criterion_keeps_a_skewed_predictor(rng):
    assert chosen(SparseClassifier(tune="ebic").fit(*skewed(rng))) == [0]


def test_a_perfect_sign_gets_firths_penalty(rng):
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    X.insert(0, "sign", np.arange(400) % 5 == 0)
    y = X.sign | (rng.uniform(size=400) < expit(1.5 * X.a - 1))
    with pytest.warns(FitNote, match="separation by 'sign'.*Firth"):
        assert chosen(SparseClassifier(tune="ebic").fit(X, y)) == [0, 1]


def test_separation_names_the_label(table):
    X = table[["b", "site"]].copy()
    X.loc[table.index[table.sick == "yes"][:2], "site"] = "south"
    with pytest.raises(ValueError, match="site=south"):
        SparseClassifier(penalty=None).fit(X, table.sick)


def test_a_separated_fold_does_not_stop_cross_validation(rng):
    x = np.linspace(-2, 2, 40)
    y = (x > 0) ^ (np.arange(40) == 14)
    model = SparseClassifier(penalty="mcp").fit(np.column_stack([x, rng.normal(size=40)]), y)
    assert model.tune_ == "cv-1se" and model.coef_[0, 0] > 0


def readings(rng, rows=400):
    truth = rng.normal(size=rows)
    X = pd.DataFrame({f"w{suffix}": truth + rng.normal(size=rows) for suffix in PAIRS})
    return X, truth + rng.normal(0, 0.5, rows)


@pytest.mark.parametrize("name", ["w_mean", "w"])
def test_a_mean_of_the_readings_is_set_aside(rng, name):
    X, y = readings(rng)
    model = SparseRegressor(replicate_suffixes=PAIRS)
    expected = model.fit(X, y).summary_["coefficients"]
    with pytest.warns(FitNote, match=f"set aside '{name}'"):
        model.fit(X.assign(**{name: X.mean(axis=1).round(1)}), y)
    assert model.summary_["coefficients"] == pytest.approx(expected)
    assert_allclose(model.feature_importances_, [expected["w"], expected["w"], 0])


def test_few_pairs_widen_intervals_or_are_refused(rng):
    X, y = readings(rng)

    def with_pairs(pairs):
        some = X.assign(w_2=X.w_2.where(X.index < pairs))
        return SparseRegressor(replicate_suffixes=PAIRS, penalty=None).fit(some, y)

    with pytest.raises(ValueError, match="--reliability"):
        with_pairs(3)
    few, many = with_pairs(40), with_pairs(400)
    assert few.summary_["repeated_rows"] == {"w": 40}
    assert few.margins_ / few.standard_errors_ > many.margins_ / many.standard_errors_


def test_bic_refits_under_error(rng):
    truth = rng.normal(size=(300, 30))
    X, y = truth + rng.normal(0, 0.5, truth.shape), truth[:, 0] + rng.normal(size=300)
    model = SparseRegressor(reliability=0.8, tune="bic").fit(X, y)
    assert model.refitted_ and model.coef_[0] == pytest.approx(1, abs=0.25)
    assert not model.set_params(refit=False).fit(X, y).refitted_


def test_the_pivot_holds_in_any_units(rng):
    X = rng.normal(size=(100, 41)) * [1, *[100] * 40]
    model = SparseRegressor(tune="pivot", standardize=False).fit(X, rng.normal(size=100))
    assert chosen(model) == []


def test_forced_columns_do_not_raise_the_pivot(rng):
    X = rng.normal(size=(400, 20))
    y = X[:, :18].sum(axis=1) + 0.5 * X[:, 19] + rng.normal(size=400)
    model = SparseRegressor(tune="pivot", unpenalized=range(18)).fit(X, y)
    assert chosen(model) == [*range(18), 19]


@pytest.mark.parametrize(
    "options",
    [{"reliability": 0.8}, {"reliability": 0.8, "tune": "ebic"}, {"tune": "ebic"}],
)
def test_searches_honour_penalty_factors(xy, options):
    assert chosen(SparseRegressor(**options).fit(*xy)) == [0, 3]
    assert chosen(SparseRegressor(penalty_factors={3: 1000}, **options).fit(*xy)) == [0]


def test_penalty_factors_act_on_a_posteriors_odds(xy):
    def with_factor(factor):
        return SparseRegressor(reliability=0.8, penalty_factors={3: factor}).fit(
            xy[0][:40], xy[1][:40]
        )

    assert chosen(with_factor(1)) == [0, 3]
    assert chosen(with_factor(1e12)) == chosen(with_factor(np.inf)) == [0]


def test_ridge_under_error_is_not_sparse(xy):
    assert SparseRegressor(reliability=0.8, penalty="elastic-net", alpha=0).fit(*xy).coef_.all()


def test_rows_of_zero_weight_are_as_if_deleted(xy):
    (X, y), used = xy, np.arange(150) < 60
    y = np.where(used, y, 20 * X[:, 1])
    weighted = SparseRegressor(screen=1).fit(X, y, sample_weight=used)
    assert (chosen(weighted), weighted.rows_used_) == ([0], 60)
    assert_allclose(weighted.coef_, SparseRegressor(screen=1).fit(X[used], y[used]).coef_)


def test_unequal_weights_bring_in_no_noise(rng):
    false_picks = 0
    for _ in range(8):
        X = rng.normal(size=(1000, 30))
        y, weights = rng.binomial(1, expit(1.5 * X[:, 0])), rng.lognormal(0, 1.2, 1000)
        model = SparseClassifier(tune="ebic").fit(X, y, weights)
        assert model.coef_[0, 0] > 0
        false_picks += len(chosen(model)) - 1
    assert false_picks <= 1


def test_a_column_of_ones_serves_as_the_intercept(xy):
    X, y = np.column_stack([xy[0], np.ones(150)]), xy[1] + 5
    fits = path(X, y, intercept=False, lambdas=0, tolerance=1e-10)
    assert_allclose(fits.coef.toarray()[0], np.linalg.lstsq(X, y, rcond=None)[0], atol=1e-6)


def test_a_column_that_is_constant_up_to_rounding_is_left_out(xy):
    X = np.column_stack([np.resize([0.3, 0.1 + 0.2], 150), xy[0]])
    with pytest.warns(FitNote, match="constant: '0'"):
        model = SparseRegressor(penalty=None).fit(X, xy[1])
    assert_array_equal(chosen(model), range(1, 7))


def test_a_typo_is_named(table):
    X = pd.DataFrame({"bmi": (27 + 4 * table.a).mask(table.index == 6, 271.3), "d": table.d})
    with pytest.warns(FitNote, match="row 7 dominates column 'bmi'"):
        SparseRegressor().fit(X, table.y)
