"""Cox regression."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ._base import LinearModel
from ._checks import split_outcome
from ._columns import Floats
from ._data import Columns, Data
from ._parameters import Column, IndependentRows
from ._path import add_outcome, add_roles


@dataclass(kw_only=True, eq=False, repr=False)
class CoxRegressor(IndependentRows, LinearModel):
    """A sparse proportional-hazards regression that tunes its own penalty.

    y is scikit-survival's structured array: its first field says whether the event happened, and
    its second is the time. Or y is the event alone, and `time` or a formula names the times.
    It has the parameters and attributes of `SparseRegressor` that apply to it, and these.

    Parameters
    ----------
    time, entry : str or int, optional
        The columns of X with the end of follow-up, and its start.
    strata : columns, optional
        The columns of X whose labels each have a baseline hazard of their own.
    ties : {"efron", "breslow"}, optional
        How events at one time are counted.
    event : optional
        The value of y that marks the event, if it is neither the larger one nor clear by its words.

    Attributes
    ----------
    events_, concordance_
        The number of events, and Harrell's concordance on the rows that were fitted.
    """

    __metadata_request__decision_function: ClassVar = {"offset": True}

    time: Column | None = None
    entry: Column | None = None
    strata: Columns | None = None
    ties: str | None = None
    event: Any = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        fold_ids: Any = None,
    ) -> "CoxRegressor":
        """Fit. `offset` is added to the log hazard, and the rest are as for `SparseRegressor`."""
        data = self._begin_fit(X)
        roles = add_roles(data, sample_weight, offset, None, fold_ids) | {"family": "cox"}
        if split_outcome(y):
            response, follow_up = add_outcome(data, y)
            roles |= follow_up
        elif self.time is None and self.formula is None:
            raise ValueError(
                "y must be a structured array of the event and the time, unless the parameter "
                "time names a column of X"
            )
        else:
            response, _ = self._response(data, y)
        self._fit(data, response, roles)
        return self

    def predict(
        self, X: Any, offset: Any = None, *, at: float | None = None, exact: bool = False
    ) -> Floats:
        """The relative hazard, or with `at` the risk of the event by that time."""
        return self._predict(self._read_new_rows(X, offset), exact=exact, at=at)

    def decision_function(self, X: Any, offset: Any = None, *, exact: bool = False) -> Floats:
        """The log of the relative hazard, which is what scikit-survival predicts."""
        return self._predict(self._read_new_rows(X, offset), exact=exact, linear=True)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """Harrell's concordance, within strata."""
        concordance = self.performance(X, y, sample_weight, offset=offset).get("concordance")
        if concordance is None:
            raise ValueError("no event can be compared with another row, so there is no score")
        return concordance

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _add_outcome(self, data: Data, y: Any) -> None:
        outcome = split_outcome(y)
        if outcome and self._model.time is not None:
            data.put(self._model.time, outcome[1])
        super()._add_outcome(data, outcome[0] if outcome else y)
