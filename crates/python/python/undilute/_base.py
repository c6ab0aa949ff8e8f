"""What the penalised estimators share: fitting, predicting, saving and loading."""

import os
import pathlib
import uuid
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _undilute
from ._checks import read_predictors
from ._data import Data, Floats, column
from ._options import translate
from ._path import Path, assemble

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Self = TypeVar("Self", bound="LinearModel")


class LinearModel(BaseEstimator):
    """An estimator whose parameters are the options of the engine's `fit`."""

    coef_: Floats
    coef_names_: list[str]
    intercept_: Any
    path_: Path
    lambda_: float | None
    radius_: float | None
    tune_: str
    refitted_: bool
    rows_used_: int
    naive_coef_: Floats | None
    naive_intercept_: float | None
    reliability_: Floats | None
    standard_errors_: Floats | None
    intercept_standard_error_: float | None
    margins_: Floats | None
    intercept_margin_: float | None
    log_likelihood_: float | None
    gamma_: float | None
    initial_: str | None
    penalty_factors_: Floats | None
    cv_grid_: list[dict[str, Any]] | None
    _model: _undilute.Model

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model file that `undilute predict` reads, whole or not at all."""
        check_is_fitted(self)
        target = pathlib.Path(file)
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            with draft.open("x", encoding="utf-8") as stream:
                stream.write(self._model.to_json())
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls: type[Self], file: str | os.PathLike[str]) -> Self:
        """Read a model file, from `save` or from `undilute fit --save`.

        The file holds what predicts: `intercept_`, and the non-zero `coef_` with their
        `coef_names_`. Columns are found by name, and blanks are treated as the command does.
        """
        model = _undilute.Model(pathlib.Path(file).read_text(encoding="utf-8"))
        estimator = cls(drop_incomplete=True)
        estimator._model = model
        estimator.intercept_, terms = model.coefficients()
        estimator.coef_names_ = [name for name, _ in terms]
        estimator.coef_ = np.array([value for _, value in terms])
        estimator._adopt(model)
        return estimator

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the coefficients along the path, with matplotlib."""
        return self._path().plot(ax)

    def plot_tuning(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the cross-validated loss or the information criterion, with matplotlib."""
        return self._path().plot_tuning(ax)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tolerant = ("drop_incomplete", "screen", "replicates", "replicate_suffixes")
        tags.input_tags.allow_nan = any(getattr(self, name, None) for name in tolerant)
        tags.input_tags.sparse = self.screen is None
        return tags

    def _adopt(self, model: _undilute.Model) -> None:
        """Refuse a loaded model that is of another kind, or take what it says of itself."""
        raise NotImplementedError

    def _path(self) -> Path:
        check_is_fitted(self)
        if not hasattr(self, "path_"):
            raise ValueError("a model file holds no path to draw")
        return self.path_

    def _begin_fit(self, X: Any) -> Data:
        # If this fit fails, the last one must not predict under the new columns' names.
        self.__dict__.pop("_model", None)
        return read_predictors(self, X, fitting=True)

    def _fit(self, data: Data, response: str, more_options: dict[str, Any]) -> None:
        options = translate(self.get_params(deep=False), data) | more_options
        path, attributes = _undilute.fit(data, response, options)
        self.path_ = assemble(path, data, stacklevel=4)
        self.coef_names_ = self.path_.names
        self.__dict__.update(attributes)

    def _read_new_rows(self, X: Any, offset: Any) -> Data:
        check_is_fitted(self)
        data, name = read_predictors(self, X, fitting=False), self._model.offset
        if offset is not None:
            if name is None:
                raise ValueError("offset is given, but the model was fitted without one")
            data.roles.append((name, column(offset, "offset")))
        elif name is not None and name not in (data.names or map(str, range(data.width))):
            raise ValueError(f"the model was fitted with the offset '{name}', so pass offset")
        return data

    def _predict(self, data: Data, *, exact: bool, linear: bool = False) -> Floats:
        predictions = self._model.predict(data, exact=exact, linear=linear)
        return predictions if self.drop_incomplete else complete(predictions)


def complete(predictions: Floats) -> Floats:
    """The predictions, unless a row has none."""
    blank = np.flatnonzero(np.isnan(predictions))
    if blank.size:
        raise ValueError(f"row {blank[0] + 1} has NaN in place of a value that the model needs")
    return predictions
