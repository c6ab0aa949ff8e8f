"""A straight line with error on both axes."""

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from . import _plot
from ._checks import read_predictors, read_response
from ._data import Floats, is_pandas
from ._undilute import deming

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(kw_only=True, eq=False, repr=False)
class DemingRegressor(RegressorMixin, BaseEstimator):
    """Deming regression, with jackknife standard errors. Rows with a missing value are left out.

    Parameters
    ----------
    ratio : float, optional
        The variance of y's error over that of x's; by default 1.
    x : str or int, optional
        The column of X to use, if it has several.

    Attributes
    ----------
    intercept_, coef_
        The line. `coef_` holds the slope.
    intercept_standard_error_, standard_errors_
        Their standard errors. A 95% interval reaches `interval_multiplier_` of them either way.
    points_ : tuple of ndarray
        The x and y of the `rows_used_` points that were fitted.
    """

    ratio: float | None = None
    x: str | int | None = None

    def fit(self, X: Any, y: Any, x_sd: Any = None, y_sd: Any = None) -> "DemingRegressor":
        """Fit. `x_sd` and `y_sd` are each point's standard deviations, in place of `ratio`."""
        self.__dict__.pop("coef_", None)
        data = read_predictors(self, X, fitting=True)
        if self.x is None and data.width > 1:
            raise ValueError(f"X has {data.width} columns, so say which one to use with x")
        if not isinstance(self.ratio, Real | None):
            raise ValueError(f"ratio must be a number, not {self.ratio!r}")
        name, names = data.name_of(self.x or 0), [data.name_of(j) for j in range(data.width)]
        if name not in names:
            raise ValueError(f"there is no column named '{name}'")
        response = data.add("y", read_response(y))
        deviations = data.add_optional("x_sd", x_sd), data.add_optional("y_sd", y_sd)
        line = deming(data, name, response, self.ratio, *deviations)
        self._position = names.index(name)
        self.coef_: Floats = line.pop("coef_")
        self.intercept_: float = line.pop("intercept_")
        self.points_: tuple[Floats, Floats] = line.pop("points_")
        self.__dict__.update(line)
        return self

    def predict(self, X: Any) -> Floats:
        """The height of the line at each row's x, which is NaN if x is."""
        check_is_fitted(self)
        read_predictors(self, X, fitting=False)
        if not is_pandas(X):
            X = check_array(X, accept_sparse="csc", ensure_all_finite=False)
        x = (X.iloc if is_pandas(X) else X)[:, [self._position]]
        x = check_array(x, accept_sparse=True, ensure_all_finite="allow-nan", input_name="X")
        return np.asarray(self.intercept_ + x @ self.coef_)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the points and the line, with matplotlib."""
        check_is_fitted(self)
        return _plot.line(*self.points_, self.intercept_, self.coef_[0], ax)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        # scikit-learn expects a score that one column out of its ten cannot give.
        tags.regressor_tags.poor_score = True
        return tags
