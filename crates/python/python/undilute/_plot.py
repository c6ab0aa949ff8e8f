"""Drawing results. Only this module needs matplotlib, and only once it is asked to draw."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ._columns import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._path import Path

MOST_ROWS = 20


def coefficients(path: "Path", ax: "Axes | None") -> "Axes":
    """A line for each predictor that ever enters, per standard deviation. The model's are named."""
    ax, grid = _along(path, ax)
    entered = np.unique(path.coef.indices)
    values = path.coef[:, entered].toarray() * path.sds[entered]
    sizes = np.abs(values[-1 if path.chosen is None else path.chosen])
    named = min(int(np.count_nonzero(sizes)), MOST_ROWS)
    for rank, line in enumerate(np.argsort(-sizes)):
        if rank < named:
            ax.plot(grid, values[:, line], label=path.names[entered[line]])
        else:
            ax.plot(grid, values[:, line], color="lightgrey", zorder=1)
    if named:
        is_all = named == np.count_nonzero(sizes)
        ax.legend(fontsize="small", title=None if is_all else f"the {named} largest")
    ax.set_ylabel("coefficient for one standard deviation")
    return ax


def tuning(path: "Path", ax: "Axes | None") -> "Axes":
    """The curve from which a point was chosen."""
    curve = path.criterion if path.cv_mean is None else path.cv_mean
    if curve is None:
        raise ValueError("this path has no tuning curve: tune by cv-min, cv-1se, bic or ebic")
    ax, grid = _along(path, ax)
    ax.errorbar(grid, curve, path.cv_se, marker=".", ecolor="lightgrey")
    ax.set_ylabel("criterion" if path.cv_mean is None else "cross-validated deviance")
    return ax


def posterior(summary: dict[str, Any], ax: "Axes | None") -> "Axes":
    """The likeliest predictors' probabilities, and on new axes beside them their effects."""
    ax, inclusion = _axes(ax), summary["inclusion"]
    ranked = sorted(inclusion, key=inclusion.get, reverse=True)
    names = ranked[:MOST_ROWS]
    ax.barh(range(len(names)), [inclusion[name] for name in names])
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="probability of an effect", xlim=(0, 1), ylim=(max(len(names), 1) - 0.5, -0.5))
    if len(names) < len(ranked):
        ax.set_title(f"the {len(names)} likeliest of {len(ranked)}")
    _forest(summary, names, _beside(ax))
    return ax


def _forest(summary: dict[str, Any], names: list[str], ax: "Axes") -> None:
    """The effects of those that were chosen, for a standard deviation of their true values."""
    rows = [row for row, name in enumerate(names) if name in summary["intervals"]]
    chosen, spread = [names[row] for row in rows], summary["standard_deviations"]

    def scaled(values: dict[str, Any]) -> Floats:
        return np.array([np.multiply(values.get(name, 0.0), spread[name]) for name in chosen])

    ax.axvline(0, color="grey", linestyle=":")
    ax.set_xlabel("effect per standard deviation")
    if not chosen:
        return
    low, high = scaled(summary["intervals"]).T
    ax.hlines(rows, low, high, label="95% interval")
    label = "corrected" if "reliability" in summary else "estimate"
    ax.plot(scaled(summary["coefficients"]), rows, "o", label=label)
    if naive := summary.get("naive_coefficients"):
        ax.plot(scaled(naive), rows, "x", label="naive")
    ax.legend(fontsize="small")


def _beside(ax: "Axes") -> "Axes":
    """New axes with the same rows, which take the right half of these axes' place."""
    from mpl_toolkits.axes_grid1 import make_axes_locatable

    right: Axes = make_axes_locatable(ax).append_axes("right", "100%", pad=0.25, sharey=ax)
    right.tick_params(labelleft=False)
    return right


def line(x: Floats, y: Floats, intercept: float, slope: float, ax: "Axes | None") -> "Axes":
    """Points, and a line through them."""
    ax = _axes(ax)
    ends = np.array([x.min(), x.max()])
    ax.plot(x, y, ".", ends, intercept + slope * ends)
    return ax


def scores(values: Floats, kept: int, ax: "Axes | None") -> "Axes":
    """Screening scores from best to worst, with the cut."""
    ax = _axes(ax)
    ax.semilogx(np.arange(1, len(values) + 1), np.sort(values)[::-1], ".")
    ax.axvline(kept + 0.5, color="grey", linestyle=":")
    ax.set(xlabel="rank", ylabel="score")
    return ax


def _along(path: "Path", ax: "Axes | None") -> tuple["Axes", Floats]:
    """Axes on which the model grows to the right, and each point's place on them."""
    if not len(path):
        raise ValueError("there is no path to draw, because the fit has no penalty")
    ax, by_radius = _axes(ax), path.radii[0] != path.radii[-1]
    grid = path.radii if by_radius else path.lambdas
    ax.set(xlabel="radius" if by_radius else "λ", xscale="log" if grid.min() > 0 else "linear")
    ax.xaxis.set_inverted(not by_radius)
    if path.chosen is not None:
        ax.axvline(grid[path.chosen], color="grey", linestyle=":")
    return ax, grid


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plotting needs matplotlib: pip install matplotlib") from error
    return pyplot.subplots()[1]
