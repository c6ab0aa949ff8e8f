"""A straight line with error on both axes."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from . import _plot
from ._checks import read_predictors, read_response
from ._coding import Coding, declare
from ._columns import Floats, column_at, is_frame, numbers
from ._data import Data
from ._notes import warn
from ._scores import r_squared
from ._undilute import deming

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(kw_only=True, eq=False, repr=False)
class DemingRegressor(Coding, RegressorMixin, BaseEstimator):
    """Deming regression, with jackknife standard errors. Rows with a missing value are left out.

    Parameters
    ----------
    ratio : float, optional
        The variance of y's error over that of x's; by default 1.
    scatter : bool
        With `x_sd` and `y_sd`, whether the true points may scatter about the line.
    x : str or int, optional
        The column of X to use, if it has several.
    na, not_na, text
        What the values mean, as for `SparseRegressor`.

    Attributes
    ----------
    intercept_, coef_
        The line. `coef_` holds the slope.
    intercept_standard_error_, standard_errors_
        Their standard errors. A 95% interval reaches `interval_multiplier_` of them either way.
    scatter_ : float or None
        The standard deviation of the true y about the line, if it was estimated.
    points_ : tuple of ndarray
        The x and y of the `rows_used_` points that were fitted.
    """

    ratio: float | None = None
    scatter: bool = True
    x: str | int | None = None

    def fit(self, X: Any, y: Any, x_sd: Any = None, y_sd: Any = None) -> "DemingRegressor":
        """Fit. `x_sd` and `y_sd` are each point's standard deviations, in place of `ratio`."""
        self.__dict__.pop("coef_", None)
        data = read_predictors(self, X, fitting=True)
        if self.x is None and data.width > 1:
            raise ValueError(f"X has {data.width} columns, so say which one to use with x")
        if not isinstance(self.ratio, Real | None):
            raise ValueError(f"ratio must be a number, not {self.ratio!r}")
        if not isinstance(self.scatter, bool | np.bool_):
            raise ValueError(f"scatter must be True or False, not {self.scatter!r}")
        name = data.name_at(0) if self.x is None else data.name_of(self.x)
        if data.position_of(name) is None:
            raise ValueError(f"there is no column named '{name}'")
        declare(self.get_params(), data)
        data.refuse_unreadable(lambda other: other == name)
        response = data.add("y", read_response(y))
        deviations = data.add_optional("x_sd", x_sd), data.add_optional("y_sd", y_sd)
        line = deming(data, name, response, self.ratio, deviations, bool(self.scatter))
        warn(line.pop("notes"))
        self._x, self._y = name, response
        self.coef_: Floats = line.pop("coef_")
        self.intercept_: float = line.pop("intercept_")
        self.points_: tuple[Floats, Floats] = line.pop("points_")
        self.__dict__.update(line)
        return self

    def predict(self, X: Any) -> Floats:
        """The height of the line at each row's x, which is NaN if x is."""
        return self._heights(X)[1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², on the rows that have both x and y."""
        data, heights = self._heights(X)
        missing = partial(self._missing, data, self._y)
        return r_squared(y, heights, sample_weight, missing, allow_blanks=True)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the points and the line, with matplotlib."""
        check_is_fitted(self)
        return _plot.line(*self.points_, self.intercept_, self.coef_[0], ax)

    def _heights(self, X: Any) -> tuple[Data, Floats]:
        check_is_fitted(self)
        data = read_predictors(self, X, fitting=False)
        position = data.position_of(self._x)
        assert position is not None
        if is_frame(X):
            x = numbers(column_at(X, position), f"column '{self._x}'")[:, np.newaxis]
        else:
            x = check_array(X, accept_sparse="csc", ensure_all_finite=False)[:, [position]]
        x = check_array(x, accept_sparse=True, ensure_all_finite="allow-nan", input_name="X")
        values = np.ravel(x.toarray() if issparse(x) else x).astype(np.float64)
        values[self._missing(data, self._x, values)] = np.nan
        return data, self.intercept_ + self.coef_[0] * values

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        # scikit-learn expects a score that one column out of its ten cannot give.
        tags.regressor_tags.poor_score = True
        return tags
