"""Marginal screening."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from . import _plot
from ._checks import read_predictors, read_response, split_outcome
from ._coding import Coding
from ._columns import Floats, Indices, numbers
from ._data import Columns, Data
from ._notes import warn
from ._options import translate
from ._path import add_outcome
from ._undilute import DEFAULTS, screen

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(kw_only=True, eq=False, repr=False)
class Screener(Coding, SelectorMixin, BaseEstimator):
    """Keeps the columns on which y depends most. Both X and y may have missing values.

    For survival times, y is a structured array as for `CoxRegressor`.

    Parameters
    ----------
    keep : int, optional
        How many to keep; by default n / ln n.
    statistic : {"dcor", "dcor-corrected", "pearson", "spearman"}
        What to rank them by.
    impute : {"combined", "mean", "zero", "drop"}
        What stands in for a missing response.
    explain : bool
        Whether to rank them for the missingness and on the complete rows too.
    predictors : columns, optional
        The columns to rank; by default all but those that only name or number the rows.
    entry, strata : columns, optional
        For survival times, as for `CoxRegressor`.
    na, not_na, text
        What the values mean, as for `SparseRegressor`.

    Attributes
    ----------
    scores_ : ndarray
        Each column's squared correlation, or 0 if it was not ranked.
    kept_, kept_for_missingness_, kept_on_complete_rows_ : ndarray
        Positions, best first. The last two are None without `explain`.
    rows_used_, missing_ : int
        The rows that were screened, and those without a response.
    """

    keep: int | None = None
    statistic: str = DEFAULTS["statistic"]
    impute: str = DEFAULTS["impute"]
    explain: bool = DEFAULTS["explain"]
    predictors: Columns | None = None
    entry: str | int | None = None
    strata: Columns | None = None

    def fit(self, X: Any, y: Any) -> "Screener":
        """Rank the columns of X."""
        self.__dict__.pop("kept_", None)
        data = read_predictors(self, X, fitting=True)
        response, follow_up = add_outcome(data, y if split_outcome(y) else read_response(y))
        found = screen(data, response, translate(self.get_params(), data) | follow_up)
        warn(found.pop("notes"))
        self.scores_: Floats = found.pop("scores_")
        self.kept_: Indices = found.pop("kept_")
        self.__dict__.update(found)
        return self

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the scores from best to worst, with matplotlib."""
        check_is_fitted(self)
        return _plot.scores(self.scores_, len(self.kept_), ax)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "kept_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self.kept_)


def distance_correlation(x: Any, y: Any, *, squared: bool = False) -> float | Floats:
    """The distance correlation of y with x, or with each column if x is a matrix.

    It takes O(n log n) time for a column. `Screener` ranks by its square.
    Numbers are taken as they come: none is a code for a missing value, or a row counter.
    """
    x, y = numbers(x, "x"), numbers(y, "y")
    if np.isnan(x).any() or np.isnan(y).any():
        raise ValueError("x and y must not hold NaN; Screener allows for missing values")
    data = Data(x[:, np.newaxis] if x.ndim == 1 else x)
    data.coding["unchecked"] = True
    squares: Floats = screen(data, data.add("y", y), {"statistic": "dcor"})["scores_"]
    values = squares if squared else np.sqrt(squares)
    return float(values[0]) if x.ndim == 1 else values
