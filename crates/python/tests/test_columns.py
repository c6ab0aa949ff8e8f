"""Each column is read by its type, in pandas and polars."""

import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from undilute import (
    DemingRegressor,
    MixedRegressor,
    Screener,
    SparseClassifier,
    SparseRegressor,
    path,
)


def in_pandas(dtype):
    return lambda cells: pd.Series(cells, dtype=dtype)


def in_polars(dtype):
    return lambda cells: pl.Series(cells, dtype=dtype)


def as_decimals(make):
    return lambda cells: make([None if cell is None else Decimal(cell) for cell in cells])


def frame(**columns):
    """A frame of the library that its series come from."""
    is_polars = any(isinstance(values, pl.Series) for values in columns.values())
    return (pl if is_polars else pd).DataFrame(columns)


WHOLE_NUMBERS = {
    "pandas Int64": in_pandas("Int64"),
    "pandas UInt64": in_pandas("UInt64"),
    "pandas arrow": in_pandas("int64[pyarrow]"),
    "pandas objects": in_pandas(object),
    "pandas Decimal": as_decimals(in_pandas(object)),
    "pandas arrow decimal": as_decimals(in_pandas(pd.ArrowDtype(pa.decimal128(20, 2)))),
    "pandas array": lambda cells: pd.array(cells, dtype="Int64"),
    "polars Int64": in_polars(pl.Int64),
    "polars Int128": in_polars(pl.Int128),
    "polars Decimal": as_decimals(in_polars(pl.Decimal(20, 2))),
    "polars objects": in_polars(pl.Object),
}
IDENTIFIERS = WHOLE_NUMBERS | {
    "pandas category": lambda cells: pd.Series(cells, dtype="Int64").astype("category"),
    "polars text": lambda cells: pl.Series(cells).cast(str),
}
SUBJECT = np.arange(150) // 5
LONG_IDS = (10**16 + SUBJECT).tolist()


@pytest.fixture
def repeated(xy):
    return xy[0][:, 0], xy[1] + 3 * np.random.default_rng(4).normal(size=30)[SUBJECT]


@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_long_integers_name_distinct_subjects(repeated, kind):
    (x, y), options = repeated, {"penalty": None, "drop_incomplete": True}
    short = [None, *SUBJECT[1:]]
    reference = MixedRegressor(**options).fit(x[:, None], y, short)
    expected = reference.predict(x[:, None], short)
    ids = IDENTIFIERS[kind]([None, *LONG_IDS[1:]])

    X = frame(x=x, id=ids)
    by_column = MixedRegressor(group="id", **options).fit(X, y)
    assert by_column.subjects_ == [str(10**16 + subject) for subject in range(30)]
    assert_allclose(by_column.predict(X), expected)
    by_argument = MixedRegressor(**options).fit(x[:, None], y, ids)
    assert_allclose(by_argument.predict(x[:, None], ids), expected)


def test_long_integers_in_arrays_lists_and_saved_models(repeated, tmp_path):
    x, y = repeated[0].round(), repeated[1]
    rows = [[value, subject] for value, subject in zip(x.tolist(), LONG_IDS, strict=True)]
    for X in (rows, np.array(rows, dtype=object), np.column_stack([x.astype(int), LONG_IDS])):
        assert len(MixedRegressor(group=1).fit(X, y).subjects_) == 30
    model = MixedRegressor(drop_incomplete=True).fit(x[:, None], y, [np.nan, *LONG_IDS[1:]])
    assert len(model.subjects_) == 30

    X = pd.DataFrame({"x": x, "id": LONG_IDS})
    model = MixedRegressor(group="ID").fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = MixedRegressor.load(tmp_path / "model.json")
    assert len(model.subjects_) == 30
    assert_array_equal(loaded.predict(pl.from_pandas(X)), model.predict(X))


def test_subjects_that_have_lost_digits_are_refused(repeated):
    X = pd.DataFrame({"x": repeated[0], "id": np.array(LONG_IDS, dtype=float)})
    with pytest.raises(ValueError, match=r"column 'id' holds 1e\+16 as a float"):
        MixedRegressor(group="id").fit(X, repeated[1])


@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_long_integers_name_distinct_folds(xy, kind):
    folds = np.arange(150) % 3
    ids = IDENTIFIERS[kind]([None, *(10**17 + folds[1:]).tolist()])
    found = path(*xy, fold_ids=ids, tune="cv-min", drop_incomplete=True)
    expected = path(xy[0][1:], xy[1][1:], fold_ids=folds[1:], tune="cv-min")
    assert_allclose(found.cv_mean, expected.cv_mean)


@pytest.mark.parametrize("kind", WHOLE_NUMBERS)
def test_exact_numbers_are_numbers_in_every_role(kind):
    values = np.random.default_rng(0).integers(1, 9, size=(4, 60))
    cells = [[*row[:at], None, *row[at + 1 :]] for at, row in enumerate(values.tolist())]
    x, *others = map(WHOLE_NUMBERS[kind], cells)
    model = SparseRegressor(penalty=None, drop_incomplete=True).fit(frame(x=x), *others)
    x, y, weights, offset = values[:, 4:]
    expected = np.polyfit(x, y - offset, 1, w=np.sqrt(weights))
    assert_allclose([*model.coef_, model.intercept_], expected)


@pytest.mark.parametrize("make", [in_pandas("boolean"), in_pandas(object), in_polars(pl.Boolean)])
def test_booleans_are_numbers(xy, make):
    flags, y = xy[0][:, 0] > 0, xy[1]
    X = frame(flag=make([None, *flags[1:].tolist()]))
    model = SparseRegressor(penalty=None, drop_incomplete=True).fit(X, y)
    assert model.coef_names_ == ["flag"]
    assert_allclose(model.coef_, np.polyfit(flags[1:], y[1:], 1)[:1])


DOSES = ["unused", "low", "medium", "high"]
OWN_ORDER, SORTED = ["low", "medium", "high"], ["high", "low", "medium"]


@pytest.mark.parametrize(
    ("make", "order"),
    [
        (in_pandas(pd.CategoricalDtype(DOSES)), OWN_ORDER),
        (in_pandas(pd.CategoricalDtype(DOSES, ordered=True)), OWN_ORDER),
        (
            lambda cells: pd.arrays.ArrowExtensionArray(pa.array(pd.Categorical(cells, DOSES))),
            OWN_ORDER,
        ),
        (in_polars(pl.Enum(DOSES)), OWN_ORDER),
        (in_pandas("string"), SORTED),
        (in_pandas(object), SORTED),
        (in_polars(pl.String), SORTED),
        (in_polars(pl.Categorical), SORTED),
    ],
)
def test_order_of_labels(xy, make, order):
    cells, y = ["medium", "low", "high", None, "low"] * 30, xy[1]
    X = frame(dose=make(cells))
    model = SparseRegressor(penalty=None, drop_incomplete=True).fit(X, y)
    means = {dose: y[np.array(cells) == dose].mean() for dose in order}
    assert model.coef_names_ == [f"dose={dose}" for dose in order[1:]]
    assert_allclose(model.coef_, [means[dose] - means[order[0]] for dose in order[1:]])
    assert_allclose(model.predict(X), [means.get(cell, np.nan) for cell in cells])


@pytest.mark.parametrize("levels", [[3, 1, 2], [True, False], [10**17 + 1, 10**17]])
def test_categories_of_numbers_are_labels(xy, levels):
    plain = pd.DataFrame({"site": levels * (150 // len(levels))})
    X = plain.astype(pd.CategoricalDtype(levels))
    model = SparseRegressor(penalty=None).fit(X, xy[1])
    assert model.coef_names_ == [f"site={level}" for level in levels[1:]]
    assert_array_equal(model.predict(plain), model.predict(X))


@pytest.mark.parametrize(
    ("make", "classes"),
    [
        (in_polars(pl.Boolean), [False, True]),
        (in_polars(pl.Int64), [2, 10]),
        (in_polars(pl.Enum(["yes", "maybe", "no"])), ["no", "yes"]),
        (in_pandas(pd.CategoricalDtype(["yes", "maybe", "no"])), ["no", "yes"]),
        (as_decimals(in_pandas(object)), [0, 1]),
        (lambda cells: pl.DataFrame({"sick": cells}), ["no", "yes"]),
    ],
)
def test_classes_are_sorted_whatever_their_type(xy, make, classes):
    X, events = xy[0], xy[1] > 0
    y = make([None, *(classes[event] for event in events[1:].tolist())])
    model = SparseClassifier(drop_incomplete=True).fit(X, y)
    expected = SparseClassifier().fit(X[1:], events[1:])
    assert model.classes_.tolist() == classes
    assert_allclose(model.coef_, expected.coef_)
    assert model.score(X, y) == expected.score(X[1:], events[1:])


DAYS = [date(2020, 1, 1) + timedelta(days=day) for day in SUBJECT.tolist()]
OTHER_TYPES = {
    "pandas dates": in_pandas(object)(DAYS),
    "pandas times": pd.Series(pd.to_datetime(DAYS, utc=True)),
    "pandas durations": pd.Series(pd.to_timedelta(SUBJECT, "D")),
    "pandas periods": pd.Series(pd.PeriodIndex(DAYS, freq="D")),
    "pandas lists": pd.Series([[1, 2]] * 150),
    "polars dates": pl.Series(DAYS),
    "polars durations": pl.Series(DAYS) - DAYS[0],
    "polars lists": pl.Series([[1, 2]] * 150),
    "polars structs": pl.Series([{"a": 1}] * 150),
}


@pytest.mark.parametrize("kind", OTHER_TYPES)
def test_other_types_are_refused_only_if_used(xy, kind):
    x, y, other = xy[0][:, 0], xy[1], OTHER_TYPES[kind]
    X = frame(x=x, when=other)
    for model in (
        SparseRegressor(exclude="when"),
        SparseRegressor(predictors="x"),
        DemingRegressor(x="x"),
    ):
        alone = type(model)().fit(x[:, None], y)
        assert_array_equal(model.fit(X, y).predict(X), alone.predict(x[:, None]))
    for model in (
        SparseRegressor(),
        SparseRegressor(screen=1),
        SparseRegressor(predictors="x", unpenalized="when"),
        Screener(),
        DemingRegressor(x="when"),
    ):
        with pytest.raises(ValueError, match="column 'when' must hold real numbers or labels"):
            model.fit(X, y)
    with pytest.raises(ValueError, match="column 'x' must hold real numbers or labels"):
        SparseRegressor().fit(frame(x=x), y).predict(frame(x=other))
    with pytest.raises(ValueError, match="offset must hold real numbers or labels"):
        SparseRegressor().fit(frame(x=x), y, offset=other)


def test_repeated_dates_are_excluded_by_their_stem(table):
    X = pd.DataFrame({"a_1": table.a, "a_2": table.again, "day_1": DAYS, "day_2": DAYS})
    model = SparseRegressor(replicate_suffixes=["_1", "_2"], exclude="day").fit(X, table.y)
    assert model.coef_names_ == ["a"]


@pytest.mark.parametrize("kind", ["pandas times", "polars dates"])
def test_dates_may_name_subjects(repeated, kind):
    (x, y), options = repeated, {"penalty": None}
    X = frame(x=x, day=OTHER_TYPES[kind])
    expected = MixedRegressor(**options).fit(x[:, None], y, SUBJECT).predict(x[:, None], SUBJECT)
    assert_allclose(MixedRegressor(group="day", **options).fit(X, y).predict(X), expected)


def test_neither_library_is_needed():
    program = """
import sys
sys.modules.update(pandas=None, polars=None, pyarrow=None)
import undilute
X, y = [[0.0], [1.0], [2.0], [3.0]], ["a", "b", "a", "b"]
print(*undilute.SparseClassifier(penalty=None).fit(X, y).predict(X))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "a a b b\n"
