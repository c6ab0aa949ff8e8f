"""What regressions share, and what classifiers share, whether or not their rows are grouped."""

import os
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target

from ._base import LinearModel, complete
from ._columns import BLANK, Floats, Labels, column, distinct, label, labels
from ._data import Data
from ._scores import accuracy, r_squared
from ._undilute import Formula, Model

MOST_SHOWN = 6

Self = TypeVar("Self", bound="Classification")


@dataclass(kw_only=True, eq=False, repr=False)
class Regression(RegressorMixin, LinearModel):
    """A model of a numeric response."""

    family: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family not in (None, "gaussian")
        return tags

    def _fit_response(self, data: Data, y: Any, roles: dict[str, Any]) -> None:
        if self.family in ("binomial", "cox"):
            raise ValueError(
                "family must be gaussian, poisson or gamma; for binomial, use SparseClassifier or "
                "MixedClassifier, and for survival times CoxRegressor"
            )
        response, y = self._response(data, y)
        # Only if no family is named does the engine remark on counts or categories. It would then
        # take two values for classes, and leaving rows out can leave two.
        if self.family is None and self._has_three_numbers(data, response, y):
            self._fit(data, response, roles)
            if self._model.event is None:
                return
        self._fit(data, response, roles | {"family": self.family or "gaussian"})

    def _has_three_numbers(self, data: Data, name: str, y: Any) -> bool:
        y = column(y, "y")
        return not isinstance(y, Labels) and np.unique(y[~self._missing(data, name, y)]).size > 2

    def _r_squared(self, data: Data, y: Any, weights: Any) -> float:
        # Only the engine knows the scale of a formula's response.
        if y is None or self._model.transforms_response:
            return self._performance(data, y, weights).get("r_squared", np.nan)
        missing = partial(self._missing, data, self._model.response)
        allow_blanks = self._fits_around_blanks()
        return r_squared(y, self._evaluate(data), weights, missing, allow_blanks=allow_blanks)

    def _adopt(self, model: Model) -> None:
        self.family = model.family


class Classification(ClassifierMixin, LinearModel):
    """A model of two classes."""

    __metadata_request__decision_function: ClassVar = {"offset": True}
    __metadata_request__predict_proba: ClassVar = {"offset": True}

    @classmethod
    def load(cls: type[Self], file: str | os.PathLike[str], classes: Any = None) -> Self:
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

    def _fit_response(self, data: Data, y: Any, roles: dict[str, Any]) -> None:
        has_trials = self._has_trials()
        response, y = self._response(data, y, as_labels=not has_trials)
        if has_trials:
            self.classes_ = np.array([False, True])
        else:
            self.classes_ = _classes(y, self._missing(data, response, labels(y, "y")))
            roles = roles | {"event": label(self.classes_.tolist()[-1])}
        self._fit(data, response, roles | {"family": "binomial"})
        self._as_one_row()

    def _has_trials(self) -> bool:
        in_formula = self.formula is not None and Formula(self.formula).has_trials
        return getattr(self, "trials", None) is not None or in_formula

    def _probabilities(self, data: Data, *, exact: bool) -> Floats:
        event = self._predict(data, exact=exact)
        return np.column_stack([1 - event, event])

    def _classify(self, log_odds: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_.take((complete(log_odds) > 0).astype(np.intp)))

    def _accuracy(self, data: Data, y: Any, weights: Any) -> float:
        if self._has_trials():
            raise ValueError("a row of several trials has no one class; use performance")
        y = data.series(self._model.response) if y is None else y
        log_odds = self._evaluate(data, linear=True)
        missing = partial(self._missing, data, self._model.response)
        allow_blanks = self._fits_around_blanks()
        return accuracy(y, log_odds, self.classes_, weights, missing, allow_blanks=allow_blanks)

    def _adopt(self, model: Model) -> None:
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
