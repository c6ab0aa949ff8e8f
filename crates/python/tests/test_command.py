"""Python and the command give the same answers, and read each other's models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from undilute import DemingRegressor, Screener, SparseClassifier, SparseRegressor

PREDICTORS = list("abcdef")


def same(expected):
    return pytest.approx(expected, rel=1e-12, abs=1e-12)


def named(model, values):
    pairs = zip(model.coef_names_, np.ravel(values), strict=True)
    return {name: value for name, value in pairs if value}


def assert_same_fit(model, report):
    assert set(report) - set(model.summary_) == {"path", "seconds"}
    assert model.summary_["coefficients"] == same(report["coefficients"])
    assert model.summary_["notes"] == report["notes"]
    assert named(model, model.coef_) == same(report["coefficients"])
    assert np.ravel(model.intercept_)[0] == same(report["intercept"])
    assert (model.rows_used_, model.lambda_) == (report["rows_used"], report["lambda"])
    assert len(model.path_) == len(report["path"])
    for row, point in zip(model.path_.coef.toarray(), report["path"], strict=True):
        assert named(model, row) == same(point["coefficients"])
    for attribute, key in [
        (model.naive_coef_, "naive_coefficients"),
        (model.standard_errors_, "standard_errors"),
    ]:
        assert (
            named(model, attribute) == same(report[key]) if report.get(key) else attribute is None
        )


def test_nhanes(command, root, tmp_path):
    file, saved = root / "docs/data/nhanes.csv", tmp_path / "model.json"
    suffixes = ["--replicate-suffixes", "_day1,_day2", "--replicate-suffixes", "_1,_2,_3"]
    report = command("fit", file, "--response", "diabetes", *suffixes, "--save", saved)
    X = pd.read_csv(file)
    y = X.pop("diabetes")
    model = SparseClassifier(replicate_suffixes=[["_day1", "_day2"], ["_1", "_2", "_3"]]).fit(X, y)
    assert_same_fit(model, report)
    predictions = np.array(command("predict", saved, file)["predictions"], dtype=float)
    assert_allclose(model.predict_proba(X)[:, 1], predictions, rtol=1e-12)


@pytest.mark.parametrize(
    ("response", "flags", "model"),
    [
        ("y", "", SparseRegressor()),
        ("y", "--penalty none", SparseRegressor(penalty=None)),
        ("y", "--solver lars --tune bic", SparseRegressor(solver="lars", tune="bic")),
        ("y", "--folds 3 --seed 7", SparseRegressor(folds=np.int64(3), seed=7)),
        ("y", "--screen 3 --refit", SparseRegressor(screen=3, refit=True)),
        ("y", "--penalty mcp --concavity 4", SparseRegressor(penalty="mcp", concavity=4)),
        (
            "y",
            "--penalty adaptive --gamma 1,2 --initial ridge",
            SparseRegressor(penalty="adaptive", gamma=(1, 2), initial="ridge"),
        ),
        (
            "y",
            "--lambda 0.5,0.1 --unpenalized b --penalty-factor a=2 --no-intercept",
            SparseRegressor(
                lambdas=[0.5, 0.1], unpenalized=1, penalty_factors={"a": 2}, intercept=False
            ),
        ),
        (
            "y",
            "--error-variance 0.1 --error-variance a=0.2 --error-free b",
            SparseRegressor(error_variance={None: 0.1, "a": 0.2}, error_free="b"),
        ),
        ("count", "--family poisson", SparseRegressor(family="poisson")),
        ("sick", "--reliability 0.9", SparseClassifier(reliability=0.9)),
        ("sick", "--tune pivot --pivot-c 1.2", SparseClassifier(tune="pivot", pivot_c=1.2)),
    ],
)
def test_options(command, table, csv, response, flags, model):
    arguments = ["--response", response, "--predictors", ",".join(PREDICTORS), *flags.split()]
    assert_same_fit(model.fit(table[PREDICTORS], table[response]), command("fit", csv, *arguments))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--penalty none --reliability a=0.9", {"penalty": None, "reliability": {"a": 0.9}}),
        ("--penalty adaptive --gamma 1,2", {"penalty": "adaptive", "gamma": [1, 2]}),
        ("--text fold --na fold=3", {"text": "fold", "na": {"fold": 3}}),
        ("--na fold=3 --missing drop", {"na": {"fold": 3}, "drop_incomplete": True}),
        ("--na fold=3 --missing drop", {"na": {"fold": 3}, "missing": "drop"}),
    ],
)
def test_the_summary_is_the_commands_json(command, table, csv, flags, options):
    report = command("fit", csv, "--response", "y", "--predictors", "a,d,fold", *flags.split())
    del report["path"], report["seconds"]
    model = SparseRegressor(**options).fit(table[["a", "d", "fold"]], table.y)
    assert pickle.loads(pickle.dumps(model)).summary_ == report


def test_the_adaptive_lassos_curves(table):
    model = SparseRegressor(penalty="adaptive", gamma=[1, 2]).fit(table[PREDICTORS], table.y)
    assert [curve["gamma"] for curve in model.cv_grid_] == [1, 2]
    errors = np.concatenate([curve["cv_mean"] for curve in model.cv_grid_])
    assert errors.tolist() == [cell["cv_mean"] for cell in model.summary_["cv_grid"]]


def test_roles_text_and_saved_models(command, table, csv, tmp_path):
    ours, theirs = tmp_path / "ours.json", tmp_path / "theirs.json"
    flags = """--response y --predictors A,d,site --replicates A=a,again --unpenalized site
        --weights weight --offset shift --fold-column fold --tune cv-min --save"""
    report = command("fit", csv, *flags.split(), theirs)
    X = table[["a", "d", "site", "again"]]
    model = SparseRegressor(replicates={"A": ["a", "again"]}, unpenalized="site", tune="cv-min")
    model.fit(X, table.y, table.weight, table["shift"], table.fold).save(ours)
    assert_same_fit(model, report)
    assert_allclose(model.path_.cv_se, [point["cv_se"] for point in report["path"]], rtol=1e-12)
    assert ours.read_text() == theirs.read_text()

    loaded = SparseRegressor.load(theirs)
    assert named(loaded, loaded.coef_) == same(report["coefficients"])
    for exact in (False, True):
        expected = command("predict", ours, csv, *["--exact"] * exact)["predictions"]
        assert model.predict(X, table["shift"], exact=exact).tolist() == same(expected)
        assert loaded.predict(table, exact=exact).tolist() == same(expected)


def test_screen(command, table, csv):
    table.loc[table.b > 0.5, "y"] = np.nan
    table.to_csv(csv, index=False)
    X = table[[*PREDICTORS, "site"]]
    flags = ["--response", "y", "--keep", 2, "--explain", "--predictors", ",".join(X)]
    report = command("screen", csv, *flags)
    screener = Screener(keep=2, explain=True).fit(X, table.y)
    assert dict(zip(X, screener.scores_, strict=True)) == same(report["scores"])
    for key in ("kept", "kept_for_missingness", "kept_on_complete_rows"):
        assert list(X.columns[getattr(screener, key + "_")]) == report[key]
    assert set(screener.get_feature_names_out()) == set(report["kept"])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--ratio 2", {"ratio": 2}),
        ("--x-sd weight --y-sd fold --no-scatter", {"scatter": False}),
        ("--x-sd weight --y-sd fold", {}),
    ],
)
def test_deming(command, table, csv, flags, options):
    table.weight /= 5
    table.to_csv(csv, index=False)
    report = command("deming", csv, "--x", "a", "--y", "y", *flags.split())
    deviations = {} if "ratio" in options else {"x_sd": table.weight, "y_sd": table.fold}
    X = table[["site", "a"]]
    line = DemingRegressor(x="a", **options).fit(X, table.y, **deviations)
    assert line.scatter_ == report["scatter"]
    assert (line.scatter_ is None) == bool(options)
    assert (line.intercept_, line.coef_[0]) == same((report["intercept"], report["slope"]))
    assert line.standard_errors_[0] == same(report["standard_errors"]["slope"])
    assert_allclose(line.predict(X), report["intercept"] + report["slope"] * table.a)
