"""Penalised regression and classification, corrected for measurement error if it is stated."""

import os
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target

from ._base import LinearModel, complete
from ._checks import read_response
from ._columns import BLANK, Floats, Labels, distinct, label, labels
from ._data import Data
from ._parameters import IndependentRows
from ._path import add_roles
from ._scores import accuracy
from ._undilute import Model

MOST_SHOWN = 6


@dataclass(kw_only=True, eq=False, repr=False)
class SparseRegressor(IndependentRows, RegressorMixin, LinearModel):
    """A sparse Gaussian, Poisson or Gamma regression that tunes its own penalty.

    The parameters are the options of `undilute fit`, with `lambdas` for `--lambda`. Columns
    are given by name or position. With no parameters, this is a cross-validated lasso.
    Without `family` it is Gaussian, with a note if y looks like counts or categories.

    Attributes
    ----------
    coef_, intercept_
        The model, in the data's units. `coef_names_` names the coefficients.
    feature_importances_
        The size of the effect of each column of X, for scikit-learn's selectors.
    summary_ : dict
        The command's JSON for the fit, without the path.
    path_ : Path
        The path and the tuning curve. `lambda_` and `radius_` are the chosen point's.
    naive_coef_, naive_intercept_, reliability_
        Under measurement error: the fit that ignores it, and each predictor's share of signal.
    inclusion_, credible_sets_, expected_false_picks_
        For a selection by posterior probability, which is the default under measurement error.
    intervals_, intercept_interval_
        The 95% bounds of a posterior or an unpenalised fit, with NaN for a predictor left out.
    blanks_ : dict
        Each predictor whose blanks were modelled, with the share of rows in which it is blank.
    standard_errors_, intercept_standard_error_, margins_, intercept_margin_, log_likelihood_
        Without a penalty. A 95% interval reaches its margin either way.
    """

    family: str | None = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, fold_ids: Any = None
    ) -> "SparseRegressor":
        """Fit. `offset` is added to the linear predictor, and `fold_ids` names each row's fold."""
        if self.family == "binomial":
            raise ValueError(
                "family must be gaussian, poisson or gamma; for binomial, use SparseClassifier"
            )
        data = self._begin_fit(X)
        response = data.add("y", read_response(y))
        roles = add_roles(data, sample_weight, offset, None, fold_ids)
        # Only if no family is named does the engine remark on counts or categories. It would then
        # take two values for classes, and leaving rows out can leave two.
        if self.family is None and self._has_three_numbers(data, response):
            self._fit(data, response, roles)
            if self._model.event is None:
                return self
        self._fit(data, response, roles | {"family": self.family or "gaussian"})
        return self

    def predict(self, X: Any, offset: Any = None, *, exact: bool = False) -> Floats:
        """The mean response, for rows as noisy as those fitted or, if `exact`, free of error."""
        data = self._read_new_rows(X, offset)
        return self._predict(data, exact=exact)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """R². If the fit leaves out incomplete rows, so does this."""
        return self._r_squared(self._read_new_rows(X, offset), y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family not in (None, "gaussian")
        return tags

    def _adopt(self, model: Model) -> None:
        if model.event is not None:
            raise ValueError("this model is binomial, so load it with SparseClassifier")
        self.family = model.family

    def _has_three_numbers(self, data: Data, name: str) -> bool:
        y = dict(data.roles)[name]
        return not isinstance(y, Labels) and np.unique(y[~self._missing(data, name, y)]).size > 2


@dataclass(kw_only=True, eq=False, repr=False)
class SparseClassifier(IndependentRows, ClassifierMixin, LinearModel):
    """A sparse logistic regression for two classes that tunes its own penalty.

    The parameters and attributes are those of `SparseRegressor`, with `loss` for `family`.
    The event is `classes_[1]`. As in scikit-learn, `coef_` has one row and `intercept_` one entry.
    """

    __metadata_request__decision_function: ClassVar = {"offset": True}
    __metadata_request__predict_proba: ClassVar = {"offset": True}

    loss: str | None = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, fold_ids: Any = None
    ) -> "SparseClassifier":
        """Fit. `offset` is added to the log-odds, and `fold_ids` names each row's fold."""
        data, y = self._begin_fit(X), read_response(y)
        response = data.add("y", y, as_labels=True)
        self.classes_ = _classes(y, self._missing(data, response, dict(data.roles)[response]))
        options = add_roles(data, sample_weight, offset, None, fold_ids)
        event = label(self.classes_.tolist()[-1])
        self._fit(data, response, options | {"family": "binomial", "event": event})
        self._as_one_row()
        return self

    def decision_function(self, X: Any, offset: Any = None, *, exact: bool = False) -> Floats:
        """The log-odds, for rows as noisy as those fitted or, if `exact`, free of error."""
        data = self._read_new_rows(X, offset)
        return self._predict(data, exact=exact, linear=True)

    def predict_proba(self, X: Any, offset: Any = None, *, exact: bool = False) -> Floats:
        """The probability of each class, with the arguments of `decision_function`."""
        event = self._predict(self._read_new_rows(X, offset), exact=exact)
        return np.column_stack([1 - event, event])

    def predict(self, X: Any, offset: Any = None, *, exact: bool = False) -> NDArray[Any]:
        """The more probable class, with the arguments of `decision_function`."""
        is_event = complete(self.decision_function(X, offset, exact=exact)) > 0
        return np.asarray(self.classes_.take(is_event.astype(np.intp)))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy. If the fit leaves out incomplete rows, so does this."""
        data = self._read_new_rows(X, offset)
        log_odds = self._evaluate(data, linear=True)
        missing = partial(self._missing, data, self._model.response)
        allow_blanks = self._fits_around_blanks()
        return accuracy(
            y, log_odds, self.classes_, sample_weight, missing, allow_blanks=allow_blanks
        )

    @classmethod
    def load(cls, file: str | os.PathLike[str], classes: Any = None) -> "SparseClassifier":
        """Read a model file, as `SparseRegressor.load` does.

        The file names only the event, so `predict` says whether a row is one, unless the two
        `classes` are given.
        """
        estimator = super().load(file)
        if classes is not None:
            (levels, codes), event = labels(classes, "classes"), estimator._model.event
            names = [None if code == BLANK else levels[code] for code in codes]
            if len(names) != 2 or names.count(event) != 1:
                raise ValueError(f"classes must be the event '{event}' and one other, not {names}")
            estimator.classes_ = np.asarray(classes)[:: 1 if names[1] == event else -1]
        return estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _adopt(self, model: Model) -> None:
        if model.event is None:
            raise ValueError(f"this model is {model.family}, so load it with SparseRegressor")
        self.classes_ = np.array([False, True])
        self._as_one_row()

    def _as_one_row(self) -> None:
        self.coef_, self.intercept_ = self.coef_[np.newaxis], np.array([self.intercept_])


def _classes(y: Any, is_missing: NDArray[np.bool_]) -> NDArray[Any]:
    """The sorted labels that occur, which must be of the kind that scikit-learn calls binary."""
    cells, codes = distinct(y, "y")
    cells = [cells[code] for code in np.unique(codes[~is_missing])]
    if not cells:
        raise ValueError("y holds only NaN, None or codes in na")
    if isinstance(y.dtype, np.dtype) and y.dtype != object:
        present = np.array(cells, dtype=y.dtype)
    elif any(isinstance(cell, str) for cell in cells):
        present = np.array(cells, dtype=object)
    else:
        # scikit-learn cannot class numbers or booleans that are held as objects.
        present = np.array([float(cell) if isinstance(cell, Decimal) else cell for cell in cells])
    try:
        kind = type_of_target(present, input_name="y", raise_unknown=True)
    except TypeError as error:
        raise ValueError(f"y must hold labels of one type: {error}") from None
    if kind != "binary":
        shown = ", ".join(map(repr, cells[:MOST_SHOWN])) + ", …" * (len(cells) > MOST_SHOWN)
        raise ValueError(
            f"Only binary classification is supported, but y is {kind}, with the values {shown}; "
            "give each class one spelling, and list any codes for a missing value in na"
        )
    return np.unique(present)
