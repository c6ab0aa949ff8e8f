"""The command's checks on what columns mean run here too, and `na`, `not_na` and `text` answer."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

import undilute
from undilute import (
    DemingRegressor,
    FitNote,
    MixedRegressor,
    Screener,
    SparseClassifier,
    SparseRegressor,
    path,
)

SOME = np.arange(150) % 10 == 4


def test_clean_data_raise_no_note(table):
    X = table[["a", "d", "site"]]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        SparseRegressor().fit(X, table.y).score(X, table.y)
        SparseClassifier().fit(X, table.sick).score(X, table.sick)
        Screener().fit(X, table.y)
        DemingRegressor(x="a").fit(X, table.y)


def test_a_path_infers_the_event_and_a_classifier_remarks_on_its_own(table):
    X, y = table[["a"]], np.where(table.y > 0, "case", "control")
    assert path(X, y).coef.toarray()[-1, 0] > 0
    with pytest.warns(FitNote, match="the event is 'control'") as caught:
        model = SparseClassifier().fit(X, y)
    assert caught[0].filename == __file__
    assert model.classes_[1] == "control" and model.coef_[0, 0] < 0
    cases = (y == "case").sum()
    counts = {"event": "control", "events": 150 - cases, "others": ["case"], "non_events": cases}
    assert model.summary_["classes"] == counts
    with pytest.warns(FitNote, match="coded 1 and 2"):
        path(X, 1 + (table.y > 0))


def test_codes_in_the_response(table):
    X, y = table[["a", "d"]], (table.y > 0).astype(int).mask(SOME, 9).rename("ill")
    for fit in (path, SparseRegressor().fit):
        with pytest.raises(ValueError, match="--na 'ill=9'"):
            fit(X, y)
    with pytest.raises(ValueError, match=r"multiclass, with the values .*9"):
        SparseClassifier().fit(X, y)
    for kind in (SparseClassifier, SparseRegressor):
        model = kind(na={"ill": 9}, drop_incomplete=True).fit(X, y)
        expected = kind().fit(X[~SOME], y[~SOME])
        assert_allclose(model.coef_, expected.coef_)
        assert model.score(X, y.to_numpy()) == pytest.approx(expected.score(X[~SOME], y[~SOME]))


ESTIMATORS = [
    lambda **coding: SparseRegressor(penalty=None, drop_incomplete=True, **coding),
    lambda **coding: MixedRegressor(group="fold", penalty=None, drop_incomplete=True, **coding),
    lambda **coding: DemingRegressor(x="a", **coding),
    Screener,
]


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize("na", [-9999, [7777, -9999.0], {"a": -9999}, {0: ["-9999"], None: 7777}])
def test_a_large_code_stops_every_estimator_until_it_is_declared(table, make, na):
    blank = table[["a", "d", "fold"]].assign(a=table.a.mask(SOME))
    coded = blank.fillna(-9999)
    with pytest.raises(ValueError, match="--na 'a=-9999'"):
        make().fit(coded, table.y)
    model, expected = make(na=na).fit(coded, table.y), make().fit(blank, table.y)
    if make is Screener:
        assert_array_equal(model.scores_, expected.scores_)
    else:
        assert_array_equal(model.predict(coded), expected.predict(blank))
    assert make(not_na=na).fit(coded, table.y).rows_used_ == 150


@pytest.mark.parametrize("codes", [[7, 9], [-1, -8]])
def test_small_codes_stop_a_fit(table, codes):
    smoker = np.where(np.arange(150) % 5 == 0, np.resize(codes, 150), 1 + (table.b > 0))
    X, y = table[["a"]].assign(smoker=smoker), table.y - 2 * (table.b > 0)
    with pytest.raises(ValueError, match="--na 'smoker="):
        path(X, y)
    model = SparseRegressor(penalty=None, na={"smoker": codes}, drop_incomplete=True).fit(X, y)
    assert model.rows_used_ == 120 and abs(model.coef_[1] + 2) < model.margins_[1]


def test_codes_that_are_labels_or_single_precision(table):
    X = pd.DataFrame({"a": table.a.mask(SOME, 999.9).astype("float32"), "site": table.site})
    model = SparseRegressor(na=[999.9, "west"], drop_incomplete=True).fit(X, table.y)
    assert model.rows_used_ == (~SOME & (table.site != "west")).sum()


@pytest.mark.parametrize(
    ("coding", "cause"),
    [
        ({"na": {"age": 9}}, "no column named 'age'"),
        ({"na": [None]}, "na: None is not a number or a label"),
        ({"not_na": {6: 9}}, "not_na: 6 is not a name"),
        ({"text": "age"}, "no column named 'age'"),
        ({"text": 2.5}, "text: 2.5 is not a name"),
    ],
)
def test_bad_codings(xy, coding, cause):
    with pytest.raises(ValueError, match=cause):
        path(*xy, **coding)


@pytest.mark.parametrize("name", ["Unnamed: 0", "id", "name"])
def test_identifiers_are_set_aside_and_arrays_line_up_with_x(table, name):
    table = table.sort_values("y")
    plain = table[["b", "a", "d"]]
    X = plain.copy()
    X.insert(1, name, [f"person {row}" if name == "name" else row for row in range(150)])
    with pytest.warns(FitNote, match=f"set aside '{name}'"):
        model = SparseRegressor().fit(X, table.y)
    assert model.coef_names_ == list(X) and model.path_.coef[:, [1]].nnz == 0
    assert_array_equal(model.coef_, np.insert(SparseRegressor().fit(plain, table.y).coef_, 1, 0))
    assert_array_equal(model.feature_importances_, abs(model.coef_))
    with pytest.warns(FitNote, match=f"set aside '{name}'"):
        screener = Screener(keep=2).fit(X, table.y)
    assert_array_equal(screener.scores_, np.insert(Screener().fit(plain, table.y).scores_, 1, 0))
    assert screener.kept_.tolist() == [2, 3]
    assert screener.get_feature_names_out().tolist() == ["a", "d"]


def test_a_counter_is_used_on_request(table):
    X, y = pd.DataFrame({"b": table.b, "id": range(150)}), np.sort(table.y)
    assert SparseRegressor(predictors=["b", "id"]).fit(X, y).coef_[1] > 0
    assert Screener(keep=1, predictors=["b", "id"]).fit(X, y).kept_.tolist() == [1]


def test_distance_correlation_takes_numbers_as_they_come(xy):
    y = np.sort(xy[1])
    X = np.column_stack([rankdata(y), np.where(SOME, -9999, y)])
    # It does not depend on the scale, and no check would look twice at these.
    assert_allclose(undilute.distance_correlation(X, y), undilute.distance_correlation(X / 1e5, y))


def test_deming_regression_passes_its_notes_on(table):
    with pytest.warns(FitNote, match="dropped 15 rows"):
        DemingRegressor().fit(table[["a"]], table.y.mask(SOME))


def test_spellings_of_a_label_are_one_unless_it_is_text(table):
    sex = pd.Series(np.where(table.b > 0, "male", "female"))
    X = table[["a"]].assign(sex=sex.mask(SOME & (sex == "male"), "Male"))
    with pytest.warns(FitNote, match="'Male' was read as 'male'"):
        model = SparseRegressor(penalty=None).fit(X, table.y)
    assert model.coef_names_ == ["a", "sex=male"]
    assert_array_equal(model.predict(X), model.predict(X.assign(sex=sex)))
    assert path(X, table.y, text="sex").names == ["a", "sex=female", "sex=male"]
    genotypes = table[["a"]].assign(gene=["AA", "Aa", "aa"] * 50)
    assert path(genotypes, table.y).names == ["a", "gene=Aa", "gene=aa"]


def test_spellings_of_a_subject_are_one(table):
    subjects = [f"Site {row // 6}" for row in range(150)]
    subjects[0] = "Site\N{NO-BREAK SPACE}0"
    with pytest.warns(FitNote, match="differ only in case, spacing"):
        assert len(MixedRegressor().fit(table[["a"]], table.y, subjects).subjects_) == 25


def test_text_makes_labels_of_numbers(table):
    X = pd.DataFrame({"ward": 10**17 + table.fold})
    model = SparseRegressor(text="ward", penalty=None).fit(X, table.y)
    assert_allclose(model.predict(X), table.y.groupby(table.fold).transform("mean"))


def test_readings_pair_in_any_case(table):
    X = pd.DataFrame({"Chol_1": table.a, "chol_2": table.again})
    model = SparseRegressor(replicate_suffixes=["_1", "_2"]).fit(X, table.y)
    assert len(model.coef_names_) == 1 and model.reliability_[0] < 1


def test_the_response_has_no_reliability(table):
    with pytest.raises(ValueError, match="'y'"):
        SparseRegressor(reliability={"y": 0.8}).fit(table[["a"]], table.y)


def test_the_summary_shows_a_transform(table):
    model = SparseRegressor(log="weight").fit(table[["a", "weight"]], table.y)
    assert model.summary_["transforms"] == {"weight": "log"}


@pytest.mark.parametrize(("most", "note"), [(None, "--family poisson"), (2, "only three values")])
def test_counts_and_categories_get_a_note_unless_the_family_is_named(table, most, note):
    X, y = table[["a"]], table["count"].clip(upper=most)
    for fit in (path, SparseRegressor().fit):
        with pytest.warns(FitNote, match=note):
            fit(X, y)
    assert SparseRegressor(family="gaussian").fit(X, y).path_.notes == []


def test_a_regressor_stays_gaussian_when_two_values_are_left(table):
    y = (table.y > 0).astype(float).mask(SOME, 0.5)
    assert SparseRegressor().fit(table[["a"]], y, ~SOME).summary_["family"] == "gaussian"


def test_a_bare_reliability_that_takes_in_age_gets_a_note(table):
    X = table[["a"]].assign(age=(50 + 10 * table.b).round())
    with pytest.warns(FitNote, match="'age'.*--error-free"):
        SparseRegressor(reliability=0.8).fit(X, table.y)
