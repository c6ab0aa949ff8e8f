"""Model files, plots and the documentation's examples."""

import re

import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from undilute import DemingRegressor, Screener, SparseClassifier, SparseRegressor, path


def test_loading_a_classifier(table, tmp_path):
    X, file = table[["a", "d"]], tmp_path / "model.json"
    model = SparseClassifier().fit(X, table.sick)
    model.save(file)
    assert_array_equal(SparseClassifier.load(file).predict(table), model.predict(X) == "yes")
    assert_array_equal(SparseClassifier.load(file, ["yes", "no"]).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="the event 'yes' and one other"):
        SparseClassifier.load(file, [0, 1])
    with pytest.raises(ValueError, match="load it with SparseClassifier"):
        SparseRegressor.load(file)
    file.write_text("{}")
    with pytest.raises(ValueError, match="not a usable model"):
        SparseClassifier.load(file)


def test_a_failed_save_leaves_nothing(xy, tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(OSError):
        SparseRegressor().fit(*xy).save(tmp_path / "taken")
    assert [entry.name for entry in tmp_path.iterdir()] == ["taken"]


def axes():
    return Figure().subplots()


@pytest.mark.parametrize(("options", "axis"), [({}, "λ"), ({"radius": [1, 2, 3]}, "radius")])
def test_plots_of_a_path(table, options, axis):
    model = SparseRegressor(tune="cv-min", **options).fit(table[list("abcd")], table.y)
    ax = model.plot(axes())
    lines, names = ax.get_legend_handles_labels()
    assert (ax.get_xlabel(), names[:2]) == (axis, ["a", "d"])
    assert_allclose(lines[0].get_ydata(), model.path_.coef.toarray()[:, 0] * table.a.std(ddof=0))
    assert_array_equal(model.plot_tuning(axes()).containers[0][0].get_ydata(), model.path_.cv_mean)


def test_other_plots(xy):
    assert_array_equal(DemingRegressor(x=0).fit(*xy).plot(axes()).lines[0].get_ydata(), xy[1])
    screener = Screener().fit(*xy)
    assert screener.plot(axes()).lines[0].get_ydata()[0] == screener.scores_.max()
    with pytest.raises(ValueError, match="no tuning curve"):
        path(*xy).plot_tuning(axes())


@pytest.mark.parametrize("page", ["crates/python/README.md", "docs/python.md"])
def test_examples(root, page, tmp_path, monkeypatch):
    """A page's examples run in order, as if from the repository's root."""
    (tmp_path / "docs").symlink_to(root / "docs")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (root / page).read_text("utf-8"), re.DOTALL)
    assert examples
    exec(compile("\n".join(examples), page, "exec"), {"__name__": "__main__"})
