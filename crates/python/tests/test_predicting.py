"""New rows are checked as the command checks them, and a model is saved as it saves one."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from undilute import FitNote, MixedRegressor, SparseClassifier, SparseRegressor

posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's kinds of file")


@pytest.fixture
def people(table):
    return pd.DataFrame({"height": 170 + 9 * table.d, "w_1": table.a, "w_2": table.again})


@pytest.fixture
def model(people, table):
    return SparseRegressor(replicate_suffixes=["_1", "_2"]).fit(people, table.y)


@pytest.fixture
def loaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return SparseRegressor.load(tmp_path / "model.json")


def test_a_model_needs_only_its_own_predictors(table, tmp_path):
    X = table[list("abcdef")].assign(b=table.again + table.b)
    model = SparseRegressor(reliability=0.9).fit(X, table.y)
    assert list(model.summary_["coefficients"]) == ["a", "d"]
    model.save(tmp_path / "model.json")
    loaded = SparseRegressor.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict(X[["a", "d"]]), model.predict(X))
    assert not hasattr(loaded, "summary_")


def test_a_model_of_the_first_format_predicts(tmp_path):
    term = {"kind": "number", "name": "x", "readings": ["x"], "transform": None}
    saved = {
        "format": "undilute-model",
        "version": 1,
        "family": "gaussian",
        "response": "y",
        "intercept": {"exact": 0.0, "noisy": 1.0},
        "inputs": [term | {"effect": {"exact": 3.0, "noisy": 2.0}}],
    }
    (tmp_path / "old.json").write_text(json.dumps(saved))
    assert SparseRegressor.load(tmp_path / "old.json").predict(pd.DataFrame({"x": [5]})) == [11]


def test_a_blank_row_keeps_its_place(loaded, people):
    rows = people[:3].copy()
    rows.iloc[1] = np.nan
    assert_allclose(loaded.predict(rows), loaded.predict(people[:3]) * [1, np.nan, 1])


def test_other_units_get_a_note(model, people, table):
    metres, classifier = people.assign(height=people.height / 100), SparseClassifier()
    classifier.fit(people, table.sick)
    for predict in (model.predict, classifier.predict, classifier.predict_proba):
        with pytest.warns(FitNote, match="'height' lies far outside") as caught:
            predict(metres)
        assert [warning.filename for warning in caught] == [__file__]


def test_an_absent_reading_gets_a_note(loaded, people):
    with pytest.warns(FitNote, match="no column 'w_2'"):
        loaded.predict(people.drop(columns="w_2"))


def test_new_subjects_get_a_note(table):
    model = MixedRegressor().fit(table[["a"]], table.y, table.fold)
    with pytest.warns(FitNote, match="37 of 150 rows have no 'fold'"):
        model.predict(table[["a"]], table.fold.replace(3, 4))


def test_codes_in_new_rows(loaded, people):
    is_coded = people.index < 3
    rows = people.assign(height=people.height.mask(is_coded, -9999))
    with pytest.raises(ValueError, match="--na 'height=-9999'"):
        loaded.predict(rows)
    assert np.isfinite(loaded.set_params(not_na=-9999).predict(rows)).all()
    loaded.set_params(not_na=None, na={"height": -9999, "y": 9})
    assert_array_equal(np.isnan(loaded.predict(rows)), is_coded)


def test_importances_of_readings_text_and_an_offset(table):
    X = table[["shift", "d", "site", "a", "again"]]
    model = SparseRegressor(replicates={"a": ["a", "again"]}, offset="shift", penalty=None)
    terms = model.fit(X, table.y).summary_["coefficients"]
    site = np.ptp([0, terms["site=north"], terms["site=west"]])
    assert_allclose(model.feature_importances_, [0, -terms["d"], site, terms["a"], terms["a"]])


@posix
def test_saving_follows_a_link_and_keeps_the_mode(model, tmp_path):
    private, link = tmp_path / "private.json", tmp_path / "link.json"
    private.touch(0o600)
    link.symlink_to(private)
    model.save(link)
    assert link.is_symlink() and private.stat().st_mode & 0o777 == 0o600
    assert json.loads(private.read_text())["response"] == "y"


@posix
def test_saving_writes_through_a_named_pipe(model, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        text = pool.submit(pipe.read_text)
        model.save(pipe)
    assert pipe.is_fifo() and json.loads(text.result())["response"] == "y"


def test_an_unwritable_path_is_named(model, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        model.save(tmp_path / "nowhere" / "model.json")
