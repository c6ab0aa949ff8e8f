"""Blanks, validation, each row's own error, misclassification, and the posterior."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import get_tags

from undilute import MixedRegressor, SparseClassifier, SparseRegressor, path


@pytest.fixture
def study(rng):
    """y depends on the true dose, on age and on true smoking."""
    dose, age, spare = rng.normal(size=(3, 300))
    smokes, se = rng.random(300) < 0.4, rng.uniform(0.3, 0.7, 300)
    y = 2 * dose - age + 1.5 * smokes + rng.normal(size=300)
    return pd.DataFrame(
        {
            "se": se,
            "assay": dose + 0.3 * rng.normal(size=300),
            "dose": dose + se * rng.normal(size=300),
            "spare": spare,
            "gappy": np.where(rng.random(300) < 0.2, np.nan, dose),
            "age": age,
            "smoker": (smokes ^ (rng.random(300) < 0.1)).astype(int),
            "y": y,
            "sick": (y > 0).astype(int),
        }
    )


def assert_agrees(model, X, y, flags, command, folder):
    file, saved = folder / "study.csv", folder / "model.json"
    X.join(y).to_csv(file, index=False)
    report = command("fit", file, "--response", y.name, "--save", saved, *flags.split())
    names = model.fit(X, y).coef_names_
    assert names == list(X)

    def dense(key, rest):
        return [report[key].get(name, rest) for name in names]

    assert_allclose(np.ravel(model.coef_), dense("coefficients", 0), rtol=1e-9)
    assert model.blanks_ == report["blanks"]
    for attribute, key in [(model.inclusion_, "inclusion"), (model.intervals_, "intervals")]:
        assert (attribute is None) == (key not in report)
    if "intervals" in report:
        assert_allclose(model.intervals_, dense("intervals", [np.nan] * 2), rtol=1e-9)
        assert_allclose(model.intercept_interval_, report["intercept_interval"], rtol=1e-9)
    if "inclusion" in report:
        assert_allclose(model.inclusion_, dense("inclusion", 0), rtol=1e-9)
        assert model.credible_sets_ == report["credible_sets"] != []
        assert model.expected_false_picks_ == pytest.approx(report["expected_false_picks"])
    means = model.predict_proba(X)[:, 1] if y.name == "sick" else model.predict(X)
    assert_allclose(means, command("predict", saved, file)["predictions"], rtol=1e-9)


@pytest.mark.parametrize(("kind", "response"), [(SparseRegressor, "y"), (SparseClassifier, "sick")])
@pytest.mark.parametrize(
    ("columns", "flags", "options"),
    [
        ("gappy age", "", {}),
        ("gappy age", "--missing model --penalty none", {"missing": "model", "penalty": None}),
        ("spare dose age", "--tune posterior", {"tune": "posterior"}),
        ("spare dose age", "--reliability dose=0.8", {"reliability": {"dose": 0.8}}),
        ("se spare dose age", "--error-sd dose=se", {"error_sd": {"dose": "se"}}),
        ("assay spare gappy age", "--auxiliary assay", {"auxiliary": "assay"}),
        ("dose age smoker", "--misclassified smoker=0.9,0.85", {"misclassified": {2: (0.9, 0.85)}}),
    ],
)
def test_the_command_agrees(command, study, tmp_path, kind, response, columns, flags, options):
    X = study[columns.split()]
    assert_agrees(kind(**options), X, study[response], flags, command, tmp_path)


def test_replicates_in_rows(command, study, tmp_path):
    twice = pd.concat([study, study.assign(dose=study.assay)]).reset_index(names="subject")
    # As floats, these would be far fewer subjects.
    twice["subject"] += 2**60
    model, X = SparseRegressor(replicates_by="subject"), twice[["subject", "spare", "dose", "age"]]
    assert_agrees(model, X, twice.y, "--replicates-by subject", command, tmp_path)
    assert model.rows_used_ == 300


def test_arrays_line_up_around_columns_that_are_not_predictors(study):
    X = study[["se", "dose", "assay", "spare", "age"]].to_numpy()
    model = SparseRegressor(error_sd={1: 0}, auxiliary=2).fit(X, study.y)
    assert_allclose(model.coef_, [0, 2, 0, 0, -1], atol=0.25)
    assert_array_equal(model.inclusion_ > 0.5, model.coef_ != 0)
    assert_array_equal(np.isfinite(model.intervals_).all(axis=1), model.coef_ != 0)
    assert_allclose(model.feature_importances_, np.abs(model.coef_))
    assert model.naive_coef_.shape == model.reliability_.shape == (5,)


def test_a_model_fitted_with_blanks_predicts_them(study, tmp_path):
    X = study[["gappy", "age"]]
    model = SparseRegressor(penalty=None).fit(X, study.y)
    assert model.rows_used_ == 300
    assert model.blanks_ == pytest.approx({"gappy": X.gappy.isna().mean()})
    blank, typical = model.predict(pd.DataFrame({"gappy": [np.nan, X.gappy.mean()], "age": 0}))
    assert blank == pytest.approx(typical, abs=0.2)
    model.save(tmp_path / "model.json")
    assert_allclose(SparseRegressor.load(tmp_path / "model.json").predict(X), model.predict(X))


@pytest.mark.parametrize("options", [{"missing": "drop"}, {"drop_incomplete": True}])
def test_dropping_rows(study, options):
    X, complete = study[["gappy", "age"]], study.gappy.notna()
    model = SparseRegressor(**options).fit(X, study.y)
    expected = SparseRegressor().fit(X[complete], study.y[complete])
    assert_allclose(model.coef_, expected.coef_)
    assert model.blanks_ == {}
    assert_array_equal(np.isfinite(model.predict(X)), complete)
    assert model.score(X, study.y) == pytest.approx(expected.score(X[complete], study.y[complete]))


def test_rows_without_a_response(study):
    X, y = study[["assay", "gappy", "age"]], study.y.mask(study.index < 30)
    with pytest.raises(ValueError, match="'y'"):
        SparseRegressor().fit(X, y)
    assert SparseRegressor(drop_incomplete=True, missing="auto").fit(X, y).rows_used_ == 270
    validated = SparseRegressor(auxiliary="assay").fit(X, y)
    assert validated.summary_["external_rows"] == 30
    assert validated.score(X, y) == pytest.approx(validated.score(X[30:], y[30:]))


@pytest.mark.parametrize(
    ("model", "allowed"),
    [
        (SparseRegressor(), True),
        (SparseRegressor(penalty="adaptive"), True),
        (SparseRegressor(penalty="mcp", reliability=0.9), True),
        (SparseRegressor(solver="lars"), False),
        (SparseRegressor(solver="lars", missing="drop"), True),
        (SparseRegressor(solver="lars", drop_incomplete=True), True),
        (SparseRegressor(radius=[1, 2]), False),
        (SparseRegressor(reliability=0.9, tune="elbow"), False),
        (SparseRegressor(reliability=0.9, start="lasso"), False),
        (SparseClassifier(tune="pivot"), False),
        (SparseClassifier(loss="weighted-score"), False),
        (MixedRegressor(group="ward"), True),
    ],
    ids=str,
)
def test_the_tag_says_whether_blanks_are_allowed(study, model, allowed):
    X = study[["gappy", "age"]].assign(ward=study.index % 20)
    assert get_tags(model).input_tags.allow_nan is allowed
    if allowed:
        assert np.ravel(model.fit(X, study.sick).coef_)[0] > 0
    else:
        with pytest.raises(ValueError, match="'gappy'"):
            model.fit(X, study.sick)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": "guess"}, "missing: unknown variant `guess`"),
        ({"missing": "model", "solver": "lars"}, "LARS"),
        ({"error_sd": "se"}, "error_sd: it must map"),
        ({"error_sd": {"dose": "age"}}, "'age'"),
        ({"error_sd": {"dose": "when"}, "exclude": "when"}, "'when'.*convert it"),
        ({"auxiliary": "when", "predictors": "dose"}, "'when'.*convert it"),
        ({"misclassified": {"smoker": 0.9}}, "misclassified: it must map each predictor to a pair"),
        ({"misclassified": {"smoker": (0.4, 0.5)}}, "sum of a sensitivity"),
    ],
)
def test_refusals(study, options, message):
    X = study[["dose", "age", "smoker"]].assign(when=pd.Timestamp("2020-01-01"))
    with pytest.raises(ValueError, match=message):
        SparseRegressor(**{"predictors": ["dose", "smoker"]} | options).fit(X, study.y)


def test_a_posterior_has_no_path(xy):
    with pytest.raises(ValueError, match="no path"):
        path(*xy, tune="posterior")


def test_the_plot_of_a_posterior(study):
    model = SparseRegressor(reliability={"dose": 0.8}).fit(study[["dose", "age", "spare"]], study.y)
    figure = Figure()
    bars, forest = model.plot(figure.subplots()), figure.axes[-1]
    assert [label.get_text() for label in bars.get_yticklabels()][:2] == ["dose", "age"]
    assert [bar.get_width() for bar in bars.patches] == [p for p in model.inclusion_ if p]
    drawn = {line.get_label(): line.get_xdata() for line in forest.lines}
    true_sd = np.array([study.dose.std() * 0.8**0.5, study.age.std()])
    assert_allclose(drawn["corrected"], model.coef_[:2] * true_sd, rtol=0.01)
    assert_allclose(drawn["naive"], model.naive_coef_[:2] * true_sd, rtol=0.01)
    ends = np.array(forest.collections[0].get_segments())[:, :, 0]
    assert_allclose(ends, model.intervals_[:2] * true_sd[:, np.newaxis], rtol=0.01)


def test_the_plot_of_an_empty_posterior(study):
    model = SparseRegressor(tune="posterior").fit(study[["spare", "se"]], study.age)
    figure = model.plot(Figure().subplots()).figure
    assert not model.coef_.any() and not figure.axes[-1].collections
