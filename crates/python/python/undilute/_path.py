"""Regularisation paths, without an estimator around them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from . import _plot, _undilute
from ._checks import split_outcome
from ._columns import Floats, Indices
from ._data import Data
from ._notes import warn
from ._options import translate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """The fits along a grid. Each array but `sds` has an entry for each point.

    Attributes
    ----------
    lambdas, radii : ndarray
        The penalty and the radius of the ℓ1 ball, in standardised units.
    intercepts : ndarray
        The intercepts, in the data's units.
    kkt : ndarray
        The largest violation of the optimality conditions, relative to λ.
    cv_mean, cv_se, criterion : ndarray or None
        The tuning curve, if there is one, with NaN at the points that it does not reach.
    chosen : int or None
        The model's place on the path, if it is on it.
    ended : str or None
        Why the path ends before its grid does, if it could not go on.
    notes : list of str
        What a reader of the result should know.
    sds : ndarray
        The standard deviation of the true values of each column of `coef`.
    """

    lambdas: Floats
    radii: Floats
    intercepts: Floats
    kkt: Floats
    cv_mean: Floats | None
    cv_se: Floats | None
    criterion: Floats | None
    chosen: int | None
    ended: str | None
    notes: list[str]
    sds: Floats
    _compressed: tuple[Floats, Indices, Indices]
    _width: int
    _names: list[str] | None

    @cached_property
    def coef(self) -> csr_array:
        """The coefficients in the data's units, with a row for each point."""
        return csr_array(self._compressed, shape=(len(self), self._width))

    @cached_property
    def names(self) -> list[str]:
        """The name of each column of `coef`."""
        return self._names or [str(position) for position in range(self._width)]

    def __len__(self) -> int:
        return len(self.lambdas)

    def __repr__(self) -> str:
        return f"<Path of {len(self)} points in {self._width} predictors>"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the coefficients along the path, with matplotlib."""
        return _plot.coefficients(self, ax)

    def plot_tuning(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the cross-validated loss or the information criterion, with matplotlib."""
        return _plot.tuning(self, ax)


def path(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    groups: Any = None,
    fold_ids: Any = None,
    tune: str | None = "none",
    **options: Any,
) -> Path:
    """Compute a regularisation path, at almost no cost beyond the engine's.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        The predictors. A Fortran-ordered array of doubles is not copied.
    y : array
        The response, or for Cox regression a structured array of the event and the time.
    sample_weight, offset, groups, fold_ids : array, optional
        As for the estimators' `fit`. `offset` may also be a column of X.
    tune : str
        A rule that adds its curve to the path, and marks a point as chosen.
    **options
        Any parameter of an estimator, and `event`. Without `family`, a response with two
        values is binomial and any other is Gaussian. Without `event`, it is the label that
        people would expect, such as `case`.
    """
    if tune == "posterior":
        raise ValueError("a posterior has no path; use SparseRegressor or SparseClassifier")
    if np.isscalar(offset):
        options["offset"], offset = offset, None
    data = Data(X)
    roles = add_roles(data, sample_weight, offset, groups, fold_ids)
    response, follow_up = add_outcome(data, y)
    roles |= follow_up
    arguments = translate({**options, "tune": tune}, data) | roles
    return assemble(_undilute.path(data, response, arguments), data)


def add_outcome(data: Data, y: Any) -> tuple[str, dict[str, Any]]:
    """Add y, and return its name, and the option that names its times if it has any."""
    if outcome := split_outcome(y):
        event, time = map(data.add, y.dtype.names, outcome)
        return event, {"time": time}
    return data.add("y", y), {}


def add_roles(data: Data, weights: Any, offset: Any, groups: Any, fold_ids: Any) -> dict[str, Any]:
    """Add the columns that accompany X and y, and return the options that name them."""
    names = {
        "weights": data.add_optional("sample_weight", weights),
        "offset": data.add_optional("offset", offset),
        "group": data.add_optional("groups", groups, as_labels=True),
        "fold_column": data.add_optional("fold_ids", fold_ids, as_labels=True),
    }
    return {option: name for option, name in names.items() if name is not None}


def assemble(fields: dict[str, Any], data: Data) -> Path:
    """Make a path of the engine's result, and pass its notes on as warnings."""
    warn(fields["notes"])
    fields["_names"] = fields["_names"] or data.names
    return Path(**fields)
