"""Formulas, designs, survival times and repeated classes agree with the command."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score

from undilute import (
    CoxRegressor,
    MixedClassifier,
    MixedRegressor,
    Screener,
    SparseClassifier,
    SparseRegressor,
    path,
)


@pytest.fixture
def table(table):
    rng = np.random.default_rng(3)
    subject = np.arange(150) // 5
    shared = 1.5 * rng.normal(size=30)[subject]
    return table.assign(
        years=np.ceil(20 * rng.exponential(np.exp(-table.a))),
        died=rng.random(150) < 0.7,
        subject=subject,
        relapse=np.where(table.a + shared + rng.logistic(size=150) > 0, "yes", "no"),
        tries=table["count"] + 3,
    )


@pytest.fixture
def outcome(table):
    return table[["died", "years"]].to_records(index=False)


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        (
            "--formula sick~a+site+ns(b,2) --reference site=west --per a=2",
            SparseClassifier(
                formula="sick ~ a + site + ns(b, 2)", reference={"site": "west"}, per={"a": 2}
            ),
        ),
        (
            "--formula y~a*site --weights weight --cluster subject --per sd",
            SparseRegressor(formula="y ~ a * site", weights="weight", cluster="subject", per="sd"),
        ),
        (
            "--formula y~a+d --frequency tries --reliability a=0.9",
            SparseRegressor(formula="y ~ a + d", frequency="tries", reliability={"a": 0.9}),
        ),
        ("--formula count~a --trials tries", SparseClassifier(formula="count ~ a", trials="tries")),
        ("--formula cbind(count,tries)~a", SparseClassifier(formula="cbind(count, tries) ~ a")),
        (
            "--formula Surv(years,died)~a+strata(site) --ties breslow",
            CoxRegressor(formula="Surv(years, died) ~ a + strata(site)", ties="breslow"),
        ),
        ("--formula relapse~a+(1|subject)", MixedClassifier(formula="relapse ~ a + (1 | subject)")),
        (
            "--formula count~a --group subject --family poisson",
            MixedRegressor(formula="count ~ a", group="subject", family="poisson"),
        ),
    ],
)
def test_the_summary_is_the_commands_table(command, table, csv, tmp_path, flags, model):
    written = tmp_path / "written.csv"
    command("fit", csv, "--penalty", "none", "--table", written, *flags.split())
    expected = pd.read_csv(written, index_col="name", dtype={"level": str})
    found = pickle.loads(pickle.dumps(clone(model).set_params(penalty=None).fit(table))).summary()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9, atol=0)


def test_a_formula_takes_y_and_predicts_without_it(table):
    whole = SparseRegressor(formula="y ~ a * site", penalty=None).fit(table)
    X = table[["site", "a"]]
    for formula, y in [("~ a * site", table.y), ("y ~ a * site", table.y.to_numpy())]:
        model = SparseRegressor(formula=formula, penalty=None).fit(X, y)
        assert_allclose(model.predict(X), whole.predict(X))
    assert cross_val_score(model, X, table.y).min() > 0.3
    with pytest.raises(ValueError, match="drop the response 'y' from X"):
        whole.fit(table, table.d)
    with pytest.raises(ValueError, match="a data frame X with the response 'y'"):
        whole.fit(X)


def test_cox_takes_scikit_survivals_y(command, table, csv, outcome, tmp_path):
    X, saved = table[list("abc")], tmp_path / "model.json"
    flags = "--response died --time years --predictors a,b,c --save"
    report = command("fit", csv, *flags.split(), saved)
    model = CoxRegressor().fit(X, outcome)
    assert model.summary_["coefficients"] == pytest.approx(report["coefficients"])
    assert model.events_ == table.died.sum()
    assert model.score(X, outcome) == pytest.approx(model.concordance_)
    assert_allclose(model.predict(X), np.exp(model.decision_function(X)))
    risks = command("predict", saved, csv, "--at", 10)["predictions"]
    assert_allclose(model.predict(X, at=10), risks)
    assert_allclose(CoxRegressor.load(saved).predict(X, at=10), risks)
    by_column = CoxRegressor(time="years").fit(X.assign(years=table.years), table.died)
    assert_allclose(by_column.coef_[:3], model.coef_)

    assert cross_val_score(CoxRegressor(), X.to_numpy(), outcome, cv=3).min() > 0.6
    assert_allclose(path(X, outcome).lambdas, model.path_.lambdas)
    assert list(Screener(keep=1).fit(X, outcome).kept_) == [0]
    with pytest.raises(ValueError, match="load it with CoxRegressor"):
        SparseClassifier.load(saved)
    with pytest.raises(ValueError, match="a boolean event and then the time"):
        model.fit(X, table[["years", "died"]].to_records(index=False))
    with pytest.raises(ValueError, match="structured array"):
        model.fit(X, table.died)


def test_a_mixed_classifier_knows_its_subjects(table):
    X = table[["a", "b"]]
    model = MixedClassifier().fit(X, table.relapse, groups=table.subject)
    assert model.residual_variance_ is None and list(model.classes_) == ["no", "yes"]
    known, new = (model.predict_proba(X, groups)[:, 1] for groups in (table.subject, None))
    assert roc_auc_score(table.relapse, known) > roc_auc_score(table.relapse, new) + 0.05
    in_x = MixedClassifier(group="subject"), table[["a", "b", "subject"]], table.relapse
    assert cross_val_score(*in_x, groups=table.subject, cv=GroupKFold(3)).mean() > 0.5


def test_performance_is_scikit_learns(table):
    X, new, weights = table[list("abd")], table.iloc[100:], table.weight[100:]
    model = SparseClassifier().fit(X[:100], table.sick[:100])
    found, risk = model.performance(X[100:], new.sick, weights), model.predict_proba(X[100:])[:, 1]
    for key, metric in [("auc", roc_auc_score), ("brier", brier_score_loss)]:
        assert found[key] == pytest.approx(metric(new.sick == "yes", risk, sample_weight=weights))
    line = SparseRegressor(formula="y ~ a + d").fit(table[:100])
    assert line.performance(new)["r_squared"] == pytest.approx(r2_score(new.y, line.predict(new)))


def test_validation_and_groups_of_columns(command, table, csv, tmp_path):
    (tmp_path / "groups.csv").write_text("column,group\na,first\nb,first\n")
    flags = "--response y --predictors a,b,c,d --validate 3 --column-groups"
    report = command("fit", csv, *flags.split(), tmp_path / "groups.csv")
    model = SparseRegressor(validate=3, column_groups={"first": ["a", "b"]})
    model.fit(table[list("abcd")], table.y)
    assert model.performance_ == pytest.approx(report["performance"])
    assert model.coef_[1] != 0
    with pytest.raises(ValueError, match="validate must be"):
        model.set_params(validate="yes").fit(table[list("abcd")], table.y)


def test_a_transformed_response_is_scored_on_its_own_scale(table):
    model = SparseRegressor(penalty=None, formula="log(years) ~ a").fit(table[["a"]], table.years)
    expected = r2_score(np.log(table.years), model.predict(table[["a"]]))
    by_name = clone(model).fit(table).score(table)
    assert_allclose([model.score(table[["a"]], table.years), by_name], expected)
    assert np.isfinite(cross_val_score(clone(model), table, cv=3)).all()
    with pytest.raises(ValueError, match="drop the response 'years'"):
        model.fit(table, table.years)
